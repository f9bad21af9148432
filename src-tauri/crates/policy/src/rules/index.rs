//! Finds the few rules that could match, so that the number of rules hardly matters.
//!
//! Each rule is filed under keys that whatever it matches is sure to produce.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::matching::{Matcher, Subject};
use crate::arg::has_marker;
use crate::conditions::{COMMAND_FIELD, Check, Test, URL_FIELD};
use crate::document::Rule;
use crate::paths::Access;
use crate::step::Command;
use crate::tool::{FILE_CHANGERS, FILE_READERS, SHELLS, server_of};
use crate::truth::Breadth;
use crate::wildcard::fold;
use crate::words::pieces;

#[derive(Clone, Copy)]
enum Kind {
    Tool,
    Server,
    EveryCall,
    Script,
    Program,
    /// All wide rules about a program, for when its arguments are not known.
    WholeProgram,
    EveryCommand,
    Class,
    Name,
    /// All wide rules about paths, for when the path is not one known file.
    AnyName,
    EveryFile,
    Host,
    AnyHost,
    Value,
    AnyValue,
}

/// Keys ignore case and punctuation, which rules tell apart later if they care.
fn key(kind: Kind, parts: &[&str]) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    parts.iter().fold(mix(0xcbf2_9ce4_8422_2325, kind as u8), |hash, part| {
        let letters =
            part.as_bytes()[..part.len().min(256)].iter().filter(|byte| byte.is_ascii_alphanumeric());
        mix(letters.fold(hash, |hash, byte| mix(hash, byte | 0x20)), 0)
    })
}

fn opening(script: &str) -> &str {
    &script.trim()[..script.trim().floor_char_boundary(24)]
}

fn class_key(position: u8) -> u64 {
    key(Kind::Class, &[]).wrapping_add(position.into())
}

const END: u32 = u32::MAX;

#[derive(Debug, Clone, Default)]
pub struct Index {
    heads: FxHashMap<u64, u32>,
    /// A rule, and the next link under the same key.
    links: Vec<(u32, u32)>,
    /// One bit for each kind of key in use.
    kinds: u16,
}

impl Index {
    pub fn new(rules: &[Rule]) -> Self {
        let mut index = Self::default();
        index.heads.reserve(rules.len());
        index.links.reserve(rules.len() * 3 / 2);
        (0..).zip(rules).for_each(|(at, rule)| index.file(at, rule));
        index
    }

    fn link(&mut self, at: u32, kind: Kind, key: u64) {
        let next = self.heads.insert(key, self.links.len() as u32).unwrap_or(END);
        self.links.push((at, next));
        self.kinds |= 1 << kind as u8;
    }

    fn put(&mut self, at: u32, kind: Kind, parts: &[&str]) {
        self.link(at, kind, key(kind, parts));
    }

    fn file(&mut self, at: u32, rule: &Rule) {
        let is_wide = rule.breadth() == Breadth::Wide;
        let most_telling = |is_on: fn(&Check) -> bool| {
            let tests = rule.checks().filter(|check| is_on(check)).map(|check| &check.test);
            tests.max_by_key(|test| matches!(test, Test::Runs(_) | Test::Path(_) | Test::Is(_)))
        };
        let (on_command, on_path) = (most_telling(Check::is_on_command), most_telling(Check::is_on_path));
        let covers_files = rule.focus.reads || rule.focus.changes;
        for test in [on_command.filter(|_| rule.focus.commands), on_path.filter(|_| covers_files)]
            .into_iter()
            .flatten()
        {
            if let Test::Is(classes) = test {
                classes.iter().for_each(|class| self.link(at, Kind::Class, class_key(*class as u8)));
            }
        }
        match on_command.filter(|_| rule.focus.commands) {
            Some(Test::Runs(patterns)) => patterns.iter().for_each(|pattern| {
                if !is_wide && pattern.is_exact() && pattern.text() != pattern.source {
                    self.put(at, Kind::Script, &[opening(&pattern.source)]);
                }
                match pattern.landmarks().filter(|_| rule.focus.bash && rule.tool.len() == 1 || is_wide) {
                    Some((program, Some(word))) => {
                        self.put(at, Kind::Program, &[&program, word]);
                        is_wide.then(|| self.put(at, Kind::WholeProgram, &[&program]));
                    }
                    Some((program, None)) => self.put(at, Kind::Program, &[&program]),
                    None => self.put(at, Kind::EveryCommand, &[]),
                }
            }),
            Some(Test::Is(_)) | None => {}
            Some(_) => self.put(at, Kind::EveryCommand, &[]),
        }
        match on_path {
            _ if !covers_files => {}
            Some(Test::Is(_)) => {}
            Some(Test::Path(patterns)) => {
                is_wide.then(|| self.put(at, Kind::AnyName, &[]));
                patterns.iter().filter(|pattern| !pattern.negated).for_each(|pattern| {
                    match pattern.landmark() {
                        Some(name) => self.put(at, Kind::Name, &[&fold(name)]),
                        None => self.put(at, Kind::EveryFile, &[]),
                    }
                });
            }
            _ => self.put(at, Kind::EveryFile, &[]),
        }
        for tool in rule.tool.iter().map(|name| &*name.0) {
            let is_filed = match tool {
                _ if SHELLS.contains(&tool) => matches!(on_command, Some(Test::Runs(_) | Test::Is(_))),
                _ if FILE_READERS.contains(&tool) => rule.focus.reads,
                _ => FILE_CHANGERS.contains(&tool) && rule.focus.changes,
            };
            if !is_filed {
                self.file_by_tool(at, rule, tool);
            }
        }
    }

    fn file_by_tool(&mut self, at: u32, rule: &Rule, tool: &str) {
        let tool = tool.strip_prefix("custom:").unwrap_or(tool);
        let (server, is_pattern) = (server_of(tool), tool.contains('*'));
        let is_server = server.is_some_and(|server| tool.len() == server.len());
        let is_plain_key =
            |check: &Check| !check.is_on_path() && !check.is_on_command() && !check.field.starts_with('/');
        let telling = rule.checks().find(|check| match &check.test {
            Test::Domain(patterns) => {
                check.field == URL_FIELD && patterns.iter().all(|it| it.landmark().is_some())
            }
            Test::OneOf(values) => is_plain_key(check) && values.iter().all(Value::is_string),
            _ => false,
        });
        match (telling.map(|check| (&check.field, &check.test)), server) {
            (Some((_, Test::Domain(patterns))), _) => {
                patterns
                    .iter()
                    .filter_map(|it| it.landmark())
                    .for_each(|host| self.put(at, Kind::Host, &[host]));
                self.put(at, Kind::AnyHost, &[]);
            }
            (Some((field, Test::OneOf(values))), _) => {
                values
                    .iter()
                    .filter_map(Value::as_str)
                    .for_each(|value| self.put(at, Kind::Value, &[field, value]));
                self.put(at, Kind::AnyValue, &[field]);
            }
            (_, Some(server)) if (is_server || is_pattern) && !server.contains('*') => {
                self.put(at, Kind::Server, &[server])
            }
            _ if is_pattern => self.put(at, Kind::EveryCall, &[]),
            _ => self.put(at, Kind::Tool, &[tool]),
        }
    }

    fn uses(&self, kind: Kind) -> bool {
        self.kinds >> kind as u8 & 1 == 1
    }

    fn follow(&self, key: u64, found: &mut Vec<u32>) {
        let mut next = self.heads.get(&key).copied().unwrap_or(END);
        while let Some((rule, after)) = self.links.get(next as usize) {
            found.push(*rule);
            next = *after;
        }
    }

    fn get(&self, kind: Kind, parts: &[&str], found: &mut Vec<u32>) {
        if self.uses(kind) {
            self.follow(key(kind, parts), found);
        }
    }

    pub fn look_up(&self, matcher: &Matcher, subject: Subject, found: &mut Vec<u32>) {
        subject.step.classes.possible().for_each(|position| self.follow(class_key(position), found));
        if subject.is_whole_call {
            self.look_up_call(matcher, found);
        }
        match &subject.step.action {
            crate::step::Action::Run(command) => self.look_up_command(command, found),
            crate::step::Action::File(access) => self.look_up_file(access, found),
            _ => {}
        }
    }

    fn look_up_call(&self, matcher: &Matcher, found: &mut Vec<u32>) {
        let call = matcher.call;
        let tool = call.tool.name();
        self.get(Kind::EveryCall, &[], found);
        self.get(Kind::Tool, &[tool.strip_prefix("custom:").unwrap_or(tool)], found);
        call.tool.also_named().iter().for_each(|name| self.get(Kind::Tool, &[name], found));
        if self.uses(Kind::Server) && tool.contains("mcp__") {
            let tool = tool.strip_prefix("custom:").unwrap_or(tool);
            tool.match_indices("__")
                .skip(1)
                .take(8)
                .for_each(|(at, _)| self.get(Kind::Server, &[&tool[..at]], found));
        }
        call.input
            .string(COMMAND_FIELD)
            .into_iter()
            .for_each(|script| self.get(Kind::Script, &[opening(script)], found));
        if self.uses(Kind::Host) && call.input.value().get(URL_FIELD).is_some() {
            let destination = matcher.analysis.destination.as_ref();
            crate::domain::is_dubious(destination).then(|| self.get(Kind::AnyHost, &[], found));
            let host = destination.map_or("", |it| &it.host);
            let ends = [0].into_iter().chain(host.rmatch_indices('.').take(128).map(|(at, _)| at));
            ends.for_each(|at| self.get(Kind::Host, &[&host[at..]], found));
        }
        for (field, value) in
            call.input.value().as_object().into_iter().flatten().filter(|_| self.uses(Kind::Value))
        {
            match value.as_str() {
                Some(_) if !self.heads.contains_key(&key(Kind::AnyValue, &[field])) => {}
                Some(text) => self.get(Kind::Value, &[field, text], found),
                None => self.get(Kind::AnyValue, &[field], found),
            }
        }
    }

    fn look_up_command(&self, command: &Command, found: &mut Vec<u32>) {
        self.get(Kind::EveryCommand, &[], found);
        if !self.uses(Kind::Program) {
            return;
        }
        self.get(Kind::Program, &[&command.program], found);
        let args = command.args.get(1..).unwrap_or_default();
        for word in args.iter().filter(|arg| !arg.is_flag()).filter_map(|arg| arg.text.split(' ').next()) {
            self.get(Kind::Program, &[&command.program, word], found);
        }
        if args.iter().any(|arg| !arg.is_exact()) {
            self.get(Kind::WholeProgram, &[&command.program], found);
        }
    }

    fn look_up_file(&self, access: &Access, found: &mut Vec<u32>) {
        self.get(Kind::EveryFile, &[], found);
        let is_one_file = access.search.is_none() || (access.is_fully_listed && access.inside.is_empty());
        if !is_one_file || access.forms().any(has_marker) {
            self.get(Kind::AnyName, &[], found);
        }
        for path in access.forms().filter(|_| self.uses(Kind::Name)).map(fold) {
            for name in pieces(&path, b'/').skip(1) {
                self.get(Kind::Name, &[name], found);
                name.rfind('.').into_iter().for_each(|at| self.get(Kind::Name, &[&name[at..]], found));
            }
        }
    }
}
