//! The rules that a call suggests, narrowest first.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ts_rs::TS;

use crate::conditions::{COMMAND_FIELD, PATH_FIELDS, URL_FIELD};
use crate::domain::Destination;
use crate::format::one_line;
use crate::paths::{Place, beneath};
use crate::programs::{is_harmless_assignment, runs_anything};
use crate::tool::{SHELLS, server_of};
use crate::wildcard::GLOB_SYNTAX;
use crate::words::listed;
use crate::{Call, Effect, Part, PartKind, Surroundings};

const UNKNOWN_WORD: char = '…';
/// Programs whose first word is an operand, however much it looks like a subcommand.
const WITHOUT_VERBS: &str = "rm rmdir cp mv ln mkdir touch cat ls cd echo printf chmod chown tee grep rg find sed awk \
    head tail wc diff kill pkill killall curl wget tar zip unzip open which tree du sort";
/// Nobody reads more patterns, or a longer one, before agreeing to it.
const MOST_PARTS: usize = 12;
const LONGEST_PATTERN: usize = 2000;
const LONGEST_NAMING_VALUE: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum PatternKind {
    Runs,
    Path,
    Domain,
    /// The text is a rule's `input`, as JSON.
    Fields,
    /// Every call of the tool. There is no text.
    Any,
}

/// One line of a rule, in a form that a person can edit.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Pattern {
    /// The ask rule that this is an exception to. Without one, it belongs to the new rule.
    pub except_from: Option<String>,
    pub tool: String,
    pub kind: PatternKind,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Candidate {
    pub title: String,
    pub patterns: Vec<Pattern>,
}

/// Patterns that fit in one rule or one exception.
#[derive(Debug, Clone, PartialEq)]
pub struct Clause {
    pub except_from: Option<String>,
    pub tool: String,
    pub input: Option<Value>,
}

impl Pattern {
    fn new(tool: &str, kind: PatternKind, text: impl Into<String>) -> Self {
        Self { except_from: None, tool: tool.to_owned(), kind, text: text.into() }
    }

    /// Whether an allow of it lets any code run.
    pub fn runs_anything(&self) -> bool {
        let words: Vec<_> = self.text.split_whitespace().take_while(|word| !word.contains('*')).collect();
        match self.kind {
            PatternKind::Runs => self.text.contains('*') && runs_anything(&words),
            kind => kind == PatternKind::Any && SHELLS.contains(&&*self.tool),
        }
    }
}

/// Joins the patterns of one tool and kind.
pub fn clauses(patterns: &[Pattern]) -> Result<Vec<Clause>, String> {
    let mut sorted: Vec<_> = patterns.iter().collect();
    sorted.sort();
    sorted.dedup();
    let go_together = |left: &&Pattern, right: &&Pattern| {
        (&left.except_from, &left.tool, left.kind) == (&right.except_from, &right.tool, right.kind)
            && left.kind != PatternKind::Fields
    };
    let clause = |group: &[&Pattern]| {
        let Pattern { except_from, tool, kind, text } = group[0].clone();
        let texts = match group {
            [_] => json!(text),
            _ => group.iter().map(|pattern| &*pattern.text).collect(),
        };
        let input = match kind {
            PatternKind::Runs => Some(json!({ COMMAND_FIELD: { "runs": texts } })),
            PatternKind::Path => Some(json!({ PATH_FIELDS[0]: { "path": texts } })),
            PatternKind::Domain => Some(json!({ URL_FIELD: { "domain": texts } })),
            PatternKind::Fields => {
                Some(serde_json::from_str(&text).map_err(|error| format!("this is not JSON: {error}"))?)
            }
            PatternKind::Any => None,
        };
        Ok(Clause { except_from, tool, input })
    };
    sorted.chunk_by(go_together).map(clause).collect()
}

/// Ways to cover these parts of a call, or the call itself if it has none. For an allow, a part that an ask rule holds
/// also gets an exception to that rule. Whether a candidate does decide the call shows only by judging with it.
pub fn candidates(
    call: &Call,
    parts: &[Part],
    effect: Effect,
    surroundings: &Surroundings,
) -> Vec<Candidate> {
    let tool = call.tool.name();
    let script = call.input.string(COMMAND_FIELD).filter(|_| SHELLS.contains(&tool));
    let mut found = Vec::new();
    if let Some(script) = script.filter(|_| parts.len() != 1 || exact_command(&parts[0]).is_none()) {
        found.push(by_fields("Exactly this script", tool, [(COMMAND_FIELD, &json!(script))]));
    }
    if script.is_none() && parts.iter().all(|part| part.path.is_none()) {
        found.extend(of_fields(call));
    } else if (1..=MOST_PARTS).contains(&parts.len()) {
        let place = Place::of(call, surroundings);
        let at_width = |width| of_parts(tool, parts, effect, &place, width, script.is_some());
        found.extend((0..4).filter_map(at_width));
    }
    found.dedup_by(|wider, narrower| wider.patterns == narrower.patterns);
    found.retain(|candidate| candidate.patterns.iter().all(|pattern| pattern.text.len() <= LONGEST_PATTERN));
    found
}

fn of_parts(
    tool: &str,
    parts: &[Part],
    effect: Effect,
    place: &Place,
    width: usize,
    is_shell: bool,
) -> Option<Candidate> {
    let mut patterns = Vec::new();
    for part in parts {
        let pattern = |width: usize, is_exception: bool| {
            let (tool, kind, ladder) = match (part.kind, &part.path) {
                (PartKind::Command, _) => (tool, PatternKind::Runs, command_ladder(part, effect)),
                (kind, Some(path)) => {
                    let tool = if kind == PartKind::Write { "Edit" } else { "Read" };
                    (tool, PatternKind::Path, path_ladder(path, place, is_exception))
                }
                _ => return None,
            };
            Some(Pattern::new(tool, kind, ladder.into_iter().take(width + 1).flatten().last()?))
        };
        // An exception to a preset holds for all its rules, so it names one command or one file.
        let holder = part.rule_id.as_ref().filter(|_| effect == Effect::Allow && part.effect == Effect::Ask);
        if let Some(rule) = holder {
            let width = if crate::rules::BUILT_IN.iter().any(|it| it.id == rule) { 0 } else { width };
            patterns.push(Pattern { except_from: Some(rule.clone()), ..pattern(width, true)? });
        }
        // A wider command is no reason to open more files to every tool.
        patterns.push(pattern(if is_shell && part.path.is_some() { 0 } else { width }, false)?);
    }
    patterns.sort_by_key(|pattern| pattern.except_from.is_none());
    let mut seen = std::collections::BTreeSet::new();
    patterns.retain(|pattern| seen.insert(pattern.clone()));
    let titles = match (is_shell, parts.len()) {
        (true, 1) => ["This command", "With any arguments", "This subcommand", "This program"],
        (true, _) => ["These commands", "With any arguments", "These subcommands", "These programs"],
        (false, _) => ["This path", "Its folder", "Its top folder", "The whole project"],
    };
    Some(Candidate { title: titles[width].to_owned(), patterns })
}

/// The `runs` patterns for one command, narrowest first. None of them lets any code run.
pub fn command_patterns(part: &Part) -> Vec<String> {
    let mut patterns: Vec<_> = command_ladder(part, Effect::Allow).into_iter().flatten().collect();
    patterns.dedup();
    patterns
}

fn exact_command(part: &Part) -> Option<String> {
    spelled(part, &part.words.iter().map(String::as_str).collect::<Vec<_>>())
}

/// The command itself, then any arguments after its verbs, after its first verb, and after its program.
fn command_ladder(part: &Part, effect: Effect) -> [Option<String>; 4] {
    let mut words: Vec<&str> = part.words.iter().map(String::as_str).collect();
    if let ["git", "-C", _, _, ..] = words[..] {
        words.drain(1..3);
    }
    let is_verb = |word: &&&str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
    };
    let has_verbs = words.first().is_some_and(|program| !listed!(WITHOUT_VERBS, program));
    let verbs = words.iter().skip(1).take(if has_verbs { 2 } else { 0 }).take_while(is_verb).count();
    let open_after = |length: usize| {
        let is_safe = |length: &usize| effect != Effect::Allow || !runs_anything(&words[..*length]);
        Some(spelled(part, &words[..(length..=words.len()).find(is_safe)?])? + " *")
    };
    let only_program = open_after(1).filter(|_| effect != Effect::Allow || !runs_anything(&words[..1]));
    [exact_command(part), open_after(1 + verbs), open_after(1 + verbs.min(1)), only_program]
}

fn spelled(part: &Part, words: &[&str]) -> Option<String> {
    let assignments = part.assignments.iter().map(String::as_str).filter(|it| !is_harmless_assignment(it));
    let all: Vec<_> = assignments.chain(words.iter().copied()).collect();
    let is_unspellable = |c: char| c == UNKNOWN_WORD || c.is_control();
    let can_be_spelled = !words.is_empty() && !all.iter().any(|word| word.contains(is_unspellable));
    can_be_spelled.then(|| all.into_iter().map(quoted).collect::<Vec<_>>().join(" "))
}

fn quoted(word: &str) -> String {
    let is_special = |c: char| " '\"\\|&;<>*".contains(c) || crate::runs::is_odd_space(c);
    if word.is_empty() || (word.contains(is_special) && !word.contains(['\'', '\\', '*'])) {
        return format!("'{word}'");
    }
    escaped(word, is_special)
}

fn escaped(text: &str, is_special: impl Fn(char) -> bool) -> String {
    text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

/// The path, its folder, its first folder in the project, and the project.
/// An exception has no scope, so it names the path in full and leaves other projects as they are.
fn path_ladder(path: &str, place: &Place, in_full: bool) -> [Option<String>; 4] {
    let path = place.resolve(path, &place.cwd);
    let escape = |path: &str| escaped(path, |c| GLOB_SYNTAX.contains(&c));
    let Some(inside) = place.in_project(&path) else {
        let anchored = |path: &str| match beneath(path, &place.home) {
            Some(rest) => format!("~/{}", escape(rest)),
            None => format!("/{}", escape(path)),
        };
        let folder = path.rsplit_once('/').map(|it| it.0).filter(|it| beneath(&place.home, it).is_none());
        return [Some(anchored(&path)), folder.map(|folder| anchored(folder) + "/**"), None, None];
    };
    let start = match in_full && place.is_known() {
        true => format!("/{}/", escape(path[..path.len() - inside.len()].trim_end_matches('/'))),
        false => "/".to_owned(),
    };
    let all_in = |(folder, _): (&str, &str)| format!("{start}{}/**", escape(folder));
    [
        (!inside.is_empty()).then(|| format!("{start}{}", escape(inside))),
        inside.rsplit_once('/').map(all_in),
        inside.split_once('/').map(all_in),
        Some(format!("{start}**")),
    ]
}

fn of_fields(call: &Call) -> Vec<Candidate> {
    let tool = call.tool.name();
    let one = |title: &str, pattern| Candidate { title: title.to_owned(), patterns: vec![pattern] };
    let fields =
        || call.input.value().as_object().into_iter().flatten().map(|(name, value)| (&**name, value));
    let mut found = Vec::new();
    if let Some(destination) = call.input.string(URL_FIELD).and_then(Destination::of) {
        let is_kept = |(name, _): &(&str, _)| *name == URL_FIELD || tool != "WebFetch";
        found.push(by_fields("This address", tool, fields().filter(is_kept)));
        found.push(one("This host", Pattern::new(tool, PatternKind::Domain, destination.host)));
    } else if fields().next().is_some() {
        found.push(by_fields("These values", tool, fields()));
        let names_something = |(_, value): &(_, &Value)| {
            value
                .as_str()
                .is_some_and(|text| text.len() <= LONGEST_NAMING_VALUE && !text.contains([' ', '\n']))
        };
        if fields().any(|field| names_something(&field)) {
            found.push(by_fields("The same target", tool, fields().filter(names_something)));
        }
    }
    // A `*` in the tool's own name would be read as a wildcard.
    if tool.contains('*') {
        return Vec::new();
    }
    found.push(one("Any input", Pattern::new(tool, PatternKind::Any, "")));
    let whole_server = |server| Pattern::new(&format!("{server}__*"), PatternKind::Any, "");
    found.extend(server_of(tool).map(|server| one("The whole server", whole_server(server))));
    found
}

fn by_fields<'v>(
    title: &str,
    tool: &str,
    fields: impl IntoIterator<Item = (&'v str, &'v Value)>,
) -> Candidate {
    let key = |name: &str| match name.starts_with('/') {
        true => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        false => name.to_owned(),
    };
    let input: Map<_, _> =
        fields.into_iter().map(|(name, value)| (key(name), json!({ "const": value }))).collect();
    let pattern = Pattern::new(tool, PatternKind::Fields, one_line(&input.into()));
    Candidate { title: title.to_owned(), patterns: vec![pattern] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Input, Policy, Source, Tool};

    fn call(tool: &str, input: Value) -> Call {
        let input = Input::parse(&input.to_string()).unwrap();
        Call { cwd: Some("/work/shop".into()), ..Call::new(Source::ClaudeCode, Tool::named(tool), input) }
    }

    /// Each candidate's texts. Every one of them must allow the call.
    fn offered(call: &Call) -> Vec<String> {
        let (policy, nowhere) = (Policy::starter(), Surroundings::default());
        let mut parts = policy.judge(call, &nowhere).parts;
        parts.retain(|part| part.effect != Effect::Allow);
        let texts = |candidate: Candidate| {
            let amended = clauses(&candidate.patterns).unwrap().into_iter().enumerate().fold(
                policy.clone(),
                |policy, (id, Clause { except_from, tool, input })| match except_from {
                    Some(rule) => policy.with_exception(&rule, &input.unwrap()).unwrap(),
                    None => {
                        let input = input.unwrap_or(json!({}));
                        let rule =
                            json!({ "id": id.to_string(), "effect": "allow", "tool": tool, "input": input });
                        policy.with_rules(&[rule]).unwrap()
                    }
                },
            );
            assert_eq!(amended.judge(call, &nowhere).effect, Effect::Allow, "{}", amended.text());
            candidate.patterns.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" + ")
        };
        candidates(call, &parts, Effect::Allow, &nowhere).into_iter().map(texts).collect()
    }

    #[test]
    fn a_command_widens_by_its_verbs_and_never_to_any_code() {
        let cases: &[(&str, &[&str])] = &[
            ("cargo test -p desk | tail -5", &["cargo test -p desk", "cargo test *"]),
            ("gh pr view 12", &["gh pr view 12", "gh pr view *", "gh pr *", "gh *"]),
            ("python -m pytest -x", &["python -m pytest -x", "python -m pytest *"]),
            ("git commit -m \"it's a | b\"", &[r"git commit -m it\'s\ a\ \|\ b", "git commit *", "git *"]),
            ("jest 'a b' '*.js'", &[r"jest 'a b' \*.js", "jest *"]),
        ];
        for (command, expected) in cases {
            assert_eq!(offered(&call("Bash", json!({ "command": command }))), *expected);
        }
    }

    #[test]
    fn files_hosts_and_fields_widen_step_by_step() {
        let edit = call("Write", json!({ "file_path": "/work/shop/app/[id]/page.tsx" }));
        assert_eq!(offered(&edit), [r"/app/\[id]/page.tsx", r"/app/\[id]/**", "/app/**", "/**"]);
        let fetch = call("WebFetch", json!({ "url": "https://docs.rs/x", "prompt": "read it" }));
        assert_eq!(offered(&fetch), [r#"{ "url": { "const": "https://docs.rs/x" } }"#, "docs.rs", ""]);
        let issue = call("mcp__github__create_issue", json!({ "repo": "a/b", "title": "It broke" }));
        assert_eq!(offered(&issue)[1..], [r#"{ "repo": { "const": "a/b" } }"#, "", ""]);
    }

    #[test]
    fn what_a_preset_holds_gets_an_exception_for_that_file_alone() {
        let read = call("Read", json!({ "file_path": "/work/shop/.env" }));
        assert_eq!(offered(&read), ["//work/shop/.env + /.env", "//work/shop/.env + /**"]);
    }
}
