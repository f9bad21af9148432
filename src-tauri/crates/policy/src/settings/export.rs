//! Projects a policy back to Claude Code's permission strings.

use serde::Serialize;
use ts_rs::TS;

use super::export_entry::contents;
use crate::conditions::{Check, Test, URL_FIELD};
use crate::document::Rule;
use crate::paths::PathPattern;
use crate::tool::{FILE_CHANGERS, FILE_READERS, built_in_names, is_known};
use crate::tool_fields::has_field;
use crate::wildcard::matches;
use crate::{Call, Effect, Policy, Source, Surroundings};

#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(export)]
pub struct Permissions {
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
}

/// Something that the settings cannot express.
#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct ExportNote {
    /// A rule's id, a preset's name, or `default`.
    pub subject: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(export)]
pub struct Export {
    pub permissions: Permissions,
    pub notes: Vec<ExportNote>,
}

/// What one rule says about one tool.
struct Group<'r> {
    rule: &'r Rule,
    effect: Effect,
    tool: String,
    /// What stands in the parentheses. Empty for the whole tool.
    contents: Vec<String>,
}

impl Group<'_> {
    fn has_exceptions(&self) -> bool {
        self.contents.iter().any(|it| self.is_exception(it))
    }

    fn is_exception(&self, content: &str) -> bool {
        content.starts_with('!') && matches!(&*self.tool, "Read" | "Edit")
    }

    fn ends_with_exception(&self, content: &str) -> bool {
        self.contents.iter().rev().take_while(|it| self.is_exception(it)).any(|it| it == content)
    }
}

impl Export {
    fn note(&mut self, subject: &str, message: impl Into<String>) {
        let note = ExportNote { subject: subject.to_owned(), message: message.into() };
        let is_same = |other: &ExportNote| (&other.subject, &other.message) == (&note.subject, &note.message);
        if !self.notes.iter().any(is_same) {
            self.notes.push(note);
        }
    }

    fn add(&mut self, effect: Effect, entry: String) {
        let list = match effect {
            Effect::Allow => &mut self.permissions.allow,
            Effect::Deny => &mut self.permissions.deny,
            _ => &mut self.permissions.ask,
        };
        // After an exception, a repeated pattern takes its files in again.
        let tool = entry.split('(').next().unwrap_or_default();
        let exception = format!("{tool}(!");
        let mut since_exception = list.iter().rev().take_while(|it| !it.starts_with(&exception));
        if !since_exception.any(|it| *it == entry) {
            list.push(entry);
        }
    }

    fn groups<'r>(&mut self, rule: &'r Rule) -> Vec<Group<'r>> {
        let (id, is_allow) = (&*rule.id, rule.effect == Effect::Allow);
        let sources = rule.scope.as_ref().map_or(&[][..], |scope| &scope.source);
        if !sources.is_empty() && !sources.contains(&Source::ClaudeCode) {
            self.note(id, "Left out: its scope is other agents.");
            return Vec::new();
        }
        // Left out, a deny would let the exported allows through, so it goes without what narrows it.
        match narrowing(rule) {
            Some(what) if is_allow => {
                self.note(id, format!("Left out: settings have no `{what}`."));
                return Vec::new();
            }
            Some(what) => {
                self.note(id, format!("Exported without its `{what}`, which settings do not have."))
            }
            None => {}
        }
        let mut groups = Vec::new();
        for tool in tools(rule) {
            if !is_known(&tool) && !tool.starts_with("mcp__") && !tool.contains('*') {
                self.note(id, format!("Left out for `{tool}`: Claude Code has no such tool."));
                continue;
            }
            let (effect, written) = written(rule, &tool);
            let contents: Vec<String> = written.iter().flatten().cloned().collect();
            if written.is_empty() || !contents.is_empty() {
                if is_allow && tool == "Edit" && rule.focus.changes && !rule.focus.reads {
                    self.note(id, "Exported, and in Claude Code it also allows reading those files.");
                }
                if rule.input.0.len() > 1 {
                    self.note(
                        id,
                        "Exported as an ask with one of its conditions, since an entry holds only one.",
                    );
                }
                if contents.iter().any(|it| it.starts_with("//**/")) && climbs(rule) {
                    self.note(
                        id,
                        "Exported for every folder of that name: Claude Code does not follow `..`.",
                    );
                }
                let looks_absolute =
                    |it: &&String| PathPattern::parse(it).is_ok_and(|it| it.looks_absolute());
                if let Some(path) =
                    contents.iter().find(looks_absolute).filter(|_| rule.checks().any(Check::is_on_path))
                {
                    self.note(id, format!("In Claude Code `{path}` holds only in the project. An absolute path is `/{path}`."));
                }
                groups.push(Group { rule, effect, tool: tool.clone(), contents });
            }
            match written.into_iter().find_map(Result::err) {
                Some(why) if is_allow => self.note(id, format!("Left out: {why}.")),
                Some(why) => {
                    self.note(id, format!("Exported as an ask on every `{tool}` call: {why}."));
                    let is_of_files =
                        matches!(&*tool, "Read" | "Edit") && rule.checks().any(Check::is_on_path);
                    let contents = Vec::from_iter(is_of_files.then(|| "//**".to_owned()));
                    groups.push(Group { rule, effect: Effect::Ask, tool, contents });
                    // Claude Code holds a command to a denied path, but not to an asked one.
                    if is_of_files && rule.effect == Effect::Deny {
                        self.note(
                            id,
                            "Every `Bash` call is asked too, since a command could reach its files.",
                        );
                        groups.push(Group {
                            rule,
                            effect: Effect::Ask,
                            tool: "Bash".to_owned(),
                            contents: Vec::new(),
                        });
                    }
                }
                None => {}
            }
        }
        groups
    }
}

impl Policy {
    pub fn export(&self) -> Export {
        let mut export = Export::default();
        let mut groups: Vec<Group> = self.rules().authored().flat_map(|rule| export.groups(rule)).collect();
        // A `!` works on all that is earlier in its list, whichever rule that came from.
        groups.sort_by_key(|group| !group.has_exceptions());
        for (at, group) in groups.iter().enumerate() {
            let Group { rule, effect, tool, contents } = group;
            if contents.is_empty() {
                export.add(*effect, tool.clone());
            }
            for content in contents {
                let mut earlier = groups[..at].iter().filter(|it| it.effect == *effect && it.tool == *tool);
                if group.is_exception(content) && !earlier.all(|it| it.ends_with_exception(content)) {
                    export.note(
                        &rule.id,
                        format!("Exported without `{content}`, which would weaken another rule."),
                    );
                    continue;
                }
                // In Claude Code an exact ask beats a deny that has a wildcard.
                let is_denied = *effect == Effect::Ask && tool == "Bash" && self.denies_command(content);
                export.add(if is_denied { Effect::Deny } else { *effect }, format!("{tool}({content})"));
            }
        }
        for include in self.includes() {
            export.note(
                include.preset.name(),
                "Left out: a preset rests on what Sayso knows about each program.",
            );
        }
        if self.default_effect() != Effect::Inherit {
            export.note("default", "Left out: Claude Code's permission mode decides such calls.");
        }
        export
    }

    fn denies_command(&self, command: &str) -> bool {
        !command.contains('*')
            && Call::of_command(command).is_ok_and(|call| {
                let verdict = self.judge(&call, &Surroundings::default());
                verdict.effect == Effect::Deny && !verdict.is_default()
            })
    }
}

fn narrowing(rule: &Rule) -> Option<&'static str> {
    let is_scoped =
        rule.scope.as_ref().is_some_and(|scope| !scope.project.is_empty() || !scope.agent.is_empty());
    let keys =
        [("except", !rule.except.is_empty()), ("scope", is_scoped), ("reviewers", rule.reviewers.is_some())];
    keys.into_iter().find(|(_, is_present)| *is_present).map(|(key, _)| key)
}

fn climbs(rule: &Rule) -> bool {
    rule.checks().any(|check| match &check.test {
        Test::Path(patterns) => patterns.iter().any(|pattern| pattern.climbs()),
        Test::OneOf(values) => values.iter().filter_map(|it| it.as_str()).any(|it| it.contains("..")),
        _ => false,
    })
}

fn is_on_main_field(check: &Check) -> bool {
    check.is_on_command() || check.is_on_path() || check.field == URL_FIELD
}

/// The rule's tools under the names that settings give them.
fn tools(rule: &Rule) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for name in rule.tool.iter().map(|name| &*name.0) {
        if name.starts_with("mcp__") {
            all.push(name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-*".contains(c), "_"));
        } else if name.contains('*') && !rule.input.0.is_empty() {
            // A condition is written tool by tool.
            let has_fields = |tool: &&str| {
                rule.checks().any(|it| has_field(tool, &it.field).unwrap_or(!is_on_main_field(it)))
            };
            all.extend(built_in_names().filter(|it| matches(name, it)).filter(has_fields).map(str::to_owned));
            all.push(if name == "*" { "mcp__*" } else { name }.to_owned());
        } else {
            all.push(name.to_owned());
        }
    }
    if let [check] = rule.input.0.as_slice() {
        all.retain(|tool| !is_on_main_field(check) || has_field(tool, &check.field) != Some(false));
    }
    // A path on `Read` or `Edit` stands for the other file tools.
    for tool in all.iter_mut().filter(|_| rule.checks().any(Check::is_on_path)) {
        if rule.focus.reads && FILE_READERS.contains(&tool.as_str()) {
            "Read".clone_into(tool);
        } else if rule.focus.changes && FILE_CHANGERS.contains(&tool.as_str()) {
            "Edit".clone_into(tool);
        }
    }
    all
}

/// The rule's conditions on this tool, and the list that they go in.
fn written(rule: &Rule, tool: &str) -> (Effect, Vec<Result<String, &'static str>>) {
    let too_many = || vec![Err("an entry holds only one condition")];
    match rule.input.0.as_slice() {
        [] => (rule.effect, Vec::new()),
        [check] => (rule.effect, contents(tool, check, rule.effect)),
        _ if rule.effect == Effect::Allow => (rule.effect, too_many()),
        checks => {
            let mut each = checks.iter().map(|check| contents(tool, check, Effect::Ask));
            (Effect::Ask, each.find(|it| it.iter().all(Result::is_ok)).unwrap_or_else(too_many))
        }
    }
}
