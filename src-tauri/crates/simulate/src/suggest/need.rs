//! What a call needs in order to be allowed, and the rule that meets such needs.

use std::collections::BTreeSet;

use sayso_policy::{Call, Effect, PartKind, PatternKind, Source, Surroundings, Verdict, candidates};
use serde_json::{Value, json};

use super::commands;

/// They keep the agent's own notes.
const BOOKKEEPING: [&str; 6] = ["TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ToolSearch"];
/// Folders whose files are run by name, or are not the project's own.
const NOT_SOURCES: [&str; 10] =
    ["bin", "scripts", "script", "tools", "hooks", "ci", "deploy", "infra", "node_modules", "vendor"];
/// A name or a path that starts inside the working folder.
const OPERAND: &str = r"[\w.^][\w./:=,|^*+-]*\$?";
const LEAVES_PROJECT: &str = r"[ /=,]\.\.(/| |$)|[:,=]/";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// The details are whole commands.
    Spelled,
    /// Any operands in the project, and the flags that are the details.
    WithFlags,
    /// Any arguments, except those that match.
    Open(Option<&'static str>),
    /// Replacing text in files. The details are folders.
    Edits,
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
    pub fn of_call(call: &Call, verdict: &Verdict, surroundings: &Surroundings) -> Option<Vec<Self>> {
        let mut needs = match call.tool.name() {
            "Bash" => {
                let open = verdict
                    .parts
                    .iter()
                    .filter(|it| it.kind == PartKind::Command && it.effect != Effect::Allow);
                open.map(commands::needs).collect::<Option<Vec<_>>>()?.concat()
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

/// Whether the pattern is one plain folder at the top of the project.
fn is_source_folder(pattern: &str) -> bool {
    pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix("/**")).is_some_and(|name| {
        !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            && !NOT_SOURCES.contains(&&*name.to_lowercase())
    })
}

impl Family {
    /// The details that these needs have in this family.
    pub fn details<'n>(&self, needs: impl IntoIterator<Item = &'n Need>) -> Vec<&'n str> {
        let own = needs.into_iter().filter(|need| need.family == *self);
        own.filter_map(|need| need.detail.as_deref()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn rule(&self, id: &str, details: &[&str]) -> Value {
        let name = &self.name;
        let listed = if let [only] = details { json!(only) } else { json!(details) };
        let (tool, input, except) = match self.kind {
            Kind::Spelled => ("Bash", Some(json!({ "command": { "runs": listed } })), None),
            Kind::Open(except) => ("Bash", Some(json!({ "command": { "runs": name } })), except),
            Kind::WithFlags => {
                let word = match details {
                    [] => OPERAND.to_owned(),
                    flags => format!("({0})|(({0})=)?{OPERAND}", flags.join("|")),
                };
                // Without Unicode classes the hook compiles it faster.
                let pattern = format!(r"(?-u)^(\w+=\w* )*{}( ({word}))*$", name.replace('.', r"\."));
                let command = json!({ "runs": format!("{name} *"), "pattern": pattern });
                ("Bash", Some(json!({ "command": command })), Some(LEAVES_PROJECT))
            }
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
            ("except", except.map(|pattern| json!({ "command": { "pattern": pattern } }))),
            ("scope", self.is_hosted.then(|| json!({ "source": Source::Managed }))),
        ];
        for (key, value) in optional {
            value.into_iter().for_each(|value| rule[key] = value);
        }
        rule
    }

    /// What the rule allows, in words.
    pub fn describe(&self, details: &[&str]) -> String {
        let (name, list) = (&self.name, details.join(", "));
        let what = match self.kind {
            Kind::Spelled => format!("Exactly: {list}"),
            Kind::WithFlags if details.is_empty() => {
                "With names and paths in the project, and no flags".to_owned()
            }
            Kind::WithFlags => format!("With names and paths in the project, and only the flags {list}"),
            Kind::Open(Some(_)) if name.starts_with("git ") => {
                "Except with flags that force, rewrite or skip checks".to_owned()
            }
            Kind::Open(Some(_)) => "Only to read from your own forge".to_owned(),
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
