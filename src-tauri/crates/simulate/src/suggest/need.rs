//! What a call needs in order to be allowed, and the rule that meets such needs.

use std::collections::BTreeSet;

use sayso_policy::{Call, Effect, Part, PartKind, PatternKind, Source, Surroundings, Verdict, candidates};
use serde_json::{Value, json};

use super::commands;
use super::folders::{is_source_folder, to_read};

/// They keep the agent's own notes.
const BOOKKEEPING: [&str; 6] = ["TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ToolSearch"];
/// Ends a task that hands the words after it to its script.
pub const FORWARDS: &str = " -- *";
/// A name or a path that starts inside the working folder.
const OPERAND: &str = r"[\w.^][\w./:=,|^*+-]*\$?";
const LEAVES_PROJECT: &str = r"[ /=,]\.\.(/| |$)|[:,=]/";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// The details are whole commands, or tasks that end in [`FORWARDS`] and the flags that those may be given.
    Spelled,
    /// Any operands in the project, and the flags that are the details.
    WithFlags,
    /// Any arguments, except those that match. The details, if any, are the commands.
    Open(Option<&'static str>),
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
    pub fn of_call(call: &Call, verdict: &Verdict, surroundings: &Surroundings) -> Option<Vec<Self>> {
        let of_part = |part: &Part| match part.kind {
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
        let (tool, input, except) = match self.kind {
            Kind::Spelled if details.iter().any(|it| it.ends_with(FORWARDS)) => {
                ("Bash", Some(with_plain_words(listed, &details, &flags)), Some(LEAVES_PROJECT))
            }
            Kind::Spelled => ("Bash", Some(runs), None),
            Kind::Open(except) => ("Bash", Some(runs), except),
            Kind::WithFlags => {
                let open = format!("{name} *");
                ("Bash", Some(with_plain_words(json!(open), &[&open], &flags)), Some(LEAVES_PROJECT))
            }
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
        let (flags, details): (Vec<&str>, Vec<&str>) = details.iter().partition(|it| it.starts_with('-'));
        let (name, list) = (&self.name, details.join(", "));
        let words = match &flags[..] {
            [] => "names and paths in the project, and no flags".to_owned(),
            flags => format!("names and paths in the project, and only the flags {}", flags.join(", ")),
        };
        let what = match self.kind {
            Kind::Spelled if list.contains(FORWARDS) => format!("Exactly: {list}, where * is {words}"),
            Kind::Spelled => format!("Exactly: {list}"),
            Kind::WithFlags => format!("With {words}"),
            Kind::Open(Some(_)) if name.starts_with("git ") => {
                "Except with flags that force, rewrite or skip checks".to_owned()
            }
            Kind::Open(Some(_)) if details.is_empty() => "Only to read from your own forge".to_owned(),
            Kind::Open(Some(_)) => format!("Only to read from your own forge: {}", list.replace(" *", "")),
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

/// The condition for these commands, in which a final ` *` stands only for operands in the project and these flags.
fn with_plain_words(runs: Value, commands: &[&str], flags: &[&str]) -> Value {
    let word = match flags {
        [] => OPERAND.to_owned(),
        flags => format!("({0})|(({0})=)?{OPERAND}", flags.join("|")),
    };
    let spelled = |command: &str| command.trim_end_matches(" *").replace('.', r"\.");
    let (open, exact): (Vec<&str>, Vec<&str>) = commands.iter().partition(|it| it.ends_with(" *"));
    let open = format!("({})( ({word}))*", open.into_iter().map(spelled).collect::<Vec<_>>().join("|"));
    let all = exact.into_iter().map(spelled).chain([open]).collect::<Vec<_>>().join("|");
    // Without Unicode classes the hook compiles it faster.
    json!({ "command": { "runs": runs, "pattern": format!(r"(?-u)^(\w+=\w* )*({all})$") } })
}
