//! What a call needs in order to be allowed, and the rule that meets such needs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use sayso_policy::{
    Analysis, Call, Effect, Part, PartKind, PatternKind, Policy, Source, Surroundings, Verdict, candidates,
};
use serde_json::{Value, json};

use super::arguments::{self, Operands};
use super::commands;
use super::folders::{is_source_folder, to_read};

/// They keep the agent's own notes.
const BOOKKEEPING: [&str; 6] = ["TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ToolSearch"];

/// The `read-only` preset, for hosted calls too.
static LOOKING: LazyLock<Policy> = LazyLock::new(|| {
    use Source::{Ask, ClaudeCode, Codex, Gemini, Managed, Mcp};
    let preset = json!({ "preset": "read-only", "scope": { "source": [ClaudeCode, Managed, Ask, Mcp, Codex, Gemini] } });
    Policy::parse(
        &json!({ "version": 1, "default": "inherit", "include": [preset], "rules": [] }).to_string(),
    )
    .expect("the policy is valid")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// The details are whole commands, commands that end in ` *`, and the flags that those may be given.
    Listed(Operands),
    /// Any arguments, except those that match.
    Open(Option<&'static str>),
    /// The two rules of the `read-only` preset.
    Looks,
    ReadsProject,
    /// Replacing text in files. The details are folders.
    Edits,
    /// Reading outside the project. The details are path patterns.
    Reads,
    Tool,
}

/// What becomes one rule.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family {
    pub name: String,
    pub kind: Kind,
    pub is_hosted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Need {
    pub family: Family,
    pub detail: Option<String>,
}

impl Need {
    pub fn new(kind: Kind, name: impl Into<String>, detail: Option<String>) -> Self {
        Self { family: Family { name: name.into(), kind, is_hosted: false }, detail }
    }

    /// Sorted. `None` if some part is of no safe kind. Whether the rules do allow the call is for the engine to say.
    pub fn of_call(
        call: &Call,
        analysis: &Analysis,
        verdict: &Verdict,
        surroundings: &Surroundings,
    ) -> Option<Vec<Self>> {
        let looking = LOOKING.decide(call, analysis, surroundings).parts;
        let only_looks = |part: &Part| {
            let is_same = |it: &&Part| {
                (it.kind, it.span, &it.words, &it.path) == (part.kind, part.span, &part.words, &part.path)
            };
            looking.iter().filter(is_same).all(|it| it.effect == Effect::Allow)
        };
        let of_part = |part: &Part| match part.kind {
            PartKind::Command if only_looks(part) => Some(vec![Self::new(Kind::Looks, "look around", None)]),
            PartKind::Read if only_looks(part) => {
                Some(vec![Self::new(Kind::ReadsProject, "read project", None)])
            }
            PartKind::Command => commands::needs(part),
            PartKind::Read => {
                let project = call.project.as_deref().or(call.cwd.as_deref())?;
                let pattern = to_read(part.path.as_deref()?, project, surroundings.home?)?;
                Some(vec![Self::new(Kind::Reads, "read nearby", Some(pattern))])
            }
            // A command's own rule covers some of its writes, such as those of `mkdir`.
            _ => Some(Vec::new()),
        };
        let mut needs = match call.tool.name() {
            "Bash" | "Read" | "Grep" | "Glob" => {
                let open = verdict.parts.iter().filter(|it| it.effect != Effect::Allow);
                open.map(of_part).collect::<Option<Vec<_>>>()?.concat()
            }
            "Edit" => {
                let offered = candidates(call, &verdict.parts, Effect::Allow, surroundings);
                let mut paths =
                    offered.into_iter().flat_map(|it| it.patterns).filter(|it| it.kind == PatternKind::Path);
                vec![Self::new(
                    Kind::Edits,
                    "edit sources",
                    Some(paths.find(|it| is_source_folder(&it.text))?.text),
                )]
            }
            tool => BOOKKEEPING.contains(&tool).then(|| vec![Self::new(Kind::Tool, tool, None)])?,
        };
        needs.iter_mut().for_each(|need| need.family.is_hosted = call.source == Source::Managed);
        needs.sort();
        needs.dedup();
        (!needs.is_empty()).then_some(needs)
    }
}

impl Family {
    /// The details that these needs have in this family.
    pub fn details<'n>(&self, needs: impl IntoIterator<Item = &'n Need>) -> Vec<&'n str> {
        let own = needs.into_iter().filter(|need| need.family == *self);
        own.filter_map(|need| need.detail.as_deref()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn rule(&self, id: &str, details: &[&str]) -> Value {
        let name = &self.name;
        let (flags, details): (Vec<&str>, Vec<&str>) = details.iter().partition(|it| it.starts_with('-'));
        let listed = match details[..] {
            [] => json!(name),
            [only] => json!(only),
            _ => json!(details),
        };
        let runs = json!({ "command": { "runs": listed } });
        let matching = |pattern: &str| json!({ "command": { "pattern": pattern } });
        let file_is = |class| json!({ "file_path": { "is": class } });
        let (tool, input, except) = match self.kind {
            Kind::Listed(operands) if details.iter().any(|it| it.ends_with(" *")) => {
                let pattern = arguments::pattern(&details, &flags, operands);
                let input = json!({ "command": { "runs": listed, "pattern": pattern } });
                ("Bash", Some(input), Some(matching(&operands.exception())))
            }
            Kind::Listed(_) => ("Bash", Some(runs), None),
            Kind::Open(except) => ("Bash", Some(runs), except.map(matching)),
            Kind::Looks => ("Bash", Some(json!({ "command": { "is": "read-only" } })), None),
            Kind::ReadsProject => ("Read", Some(file_is("project-file")), Some(file_is("secret"))),
            Kind::Reads => ("Read", Some(json!({ "file_path": { "path": listed } })), None),
            // Only an edit has `old_string`, so the rule lets neither Write nor a shell replace a file.
            Kind::Edits => (
                "Edit",
                Some(json!({ "file_path": { "path": listed }, "old_string": { "pattern": "^(?s:.)" } })),
                None,
            ),
            Kind::Tool => (&**name, None, None),
        };
        let mut rule = json!({ "id": id, "effect": "allow", "tool": tool });
        let optional = [
            ("input", input),
            ("except", except),
            ("scope", self.is_hosted.then(|| json!({ "source": Source::Managed }))),
        ];
        for (key, value) in optional {
            value.into_iter().for_each(|value| rule[key] = value);
        }
        rule
    }

    /// What the rule allows, in words.
    pub fn describe(&self, details: &[&str]) -> String {
        let (flags, details): (Vec<&str>, Vec<&str>) = details.iter().partition(|it| it.starts_with('-'));
        let list = details.join(", ");
        let flags = match flags.iter().map(|flag| flag.trim_end_matches('=')).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => "no flags".to_owned(),
            flags => format!("only the flags {flags}"),
        };
        let what = match self.kind {
            Kind::Listed(operands) if list == format!("{} *", self.name) => {
                format!("With {}, and {flags}", operands.describe())
            }
            Kind::Listed(operands) if list.contains(" *") => {
                format!("Exactly: {list}, where * is {}, and {flags}", operands.describe())
            }
            Kind::Listed(_) => format!("Exactly: {list}"),
            Kind::Open(Some(_)) => "Except with flags that force, rewrite or skip checks".to_owned(),
            Kind::Looks => "Commands that change nothing, such as ls, grep and git status".to_owned(),
            Kind::ReadsProject => "Reading the project's files, except for credentials".to_owned(),
            Kind::Reads => format!("Reading {list}, except for credentials"),
            Kind::Open(None) => "Inside the project".to_owned(),
            Kind::Edits => format!(
                "Replacing text in the project's {}",
                list.replace("/**", "/").replace(" /", " ").trim_start_matches('/')
            ),
            Kind::Tool => "It keeps the agent's own notes".to_owned(),
        };
        what + if self.is_hosted { " (hosted sessions)" } else { "" }
    }
}
