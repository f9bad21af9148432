//! One name per tool, across sources.

use std::fmt;

use crate::Source;
use crate::wildcard::matches;
use crate::words::listed;

pub const SHELLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];
pub const FILE_READERS: [&str; 5] = ["Read", "Grep", "Glob", "LS", "NotebookRead"];
pub const FILE_CHANGERS: [&str; 5] = ["Edit", "Write", "MultiEdit", "NotebookEdit", "apply_patch"];
const OTHER_BUILT_INS: &str = "WebFetch WebSearch Agent Task Skill TodoWrite AskUserQuestion EnterPlanMode ExitPlanMode \
    EnterWorktree ExitWorktree TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate BashOutput KillShell LSP \
    CronCreate CronDelete CronList ToolSearch SendMessage TeamCreate TeamDelete ListMcpResourcesTool ReadMcpResourceTool";

pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    SHELLS.into_iter().chain(FILE_READERS).chain(FILE_CHANGERS).chain(OTHER_BUILT_INS.split(' '))
}

pub fn is_known(name: &str) -> bool {
    [&SHELLS[..], &FILE_READERS, &FILE_CHANGERS].iter().any(|names| names.contains(&name))
        || listed!(OTHER_BUILT_INS, name)
}

/// The common name of a tool that hosted agents have too.
pub fn common_name(name: &str) -> Option<&'static str> {
    HOSTED_NAMES.iter().find(|(hosted, common)| *hosted == name || *common == name).map(|(_, common)| *common)
}

/// `mcp__github` for `mcp__github__x`, and for itself.
pub fn server_of(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("mcp__")?;
    Some(rest.find("__").map_or(name, |length| &name[.."mcp__".len() + length]))
}

/// Built-in tools of hosted agents, beside their common names.
const HOSTED_NAMES: [(&str, &str); 8] = [
    ("bash", "Bash"),
    ("read", "Read"),
    ("write", "Write"),
    ("edit", "Edit"),
    ("glob", "Glob"),
    ("grep", "Grep"),
    ("web_fetch", "WebFetch"),
    ("web_search", "WebSearch"),
];

/// A tool under the name that rules, the queue and the log use.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tool(String);

impl Tool {
    /// A tool as Claude Code, a hosted built-in or a rule names it. `Tool::named(tool.name())` is `tool`.
    pub fn named(name: &str) -> Self {
        Self(common_name(name).unwrap_or(name).to_owned())
    }

    pub fn mcp(server: &str, tool: &str) -> Self {
        Self(format!("mcp__{server}__{tool}"))
    }

    /// A program's own tool, which must not pass for a built-in or MCP tool.
    pub fn custom(name: &str) -> Self {
        let built_in = common_name(name).is_some() || is_known(name);
        Self(if built_in || name.starts_with("mcp__") { format!("custom:{name}") } else { name.to_owned() })
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// Older and newer names of the same tool.
    pub(crate) fn also_named(&self) -> &'static [&'static str] {
        match self.name() {
            "Agent" => &["Task"],
            "Task" => &["Agent"],
            "MultiEdit" | "apply_patch" => &["Edit"],
            _ => &[],
        }
    }

    /// Whether a rule's `tool` means this one.
    pub(crate) fn is_matched_by(&self, pattern: &str, is_wide: bool, source: Source) -> bool {
        let name = self.name();
        if matches(pattern, name) || self.also_named().contains(&pattern) {
            return true;
        }
        let Some(server) = server_of(pattern).filter(|_| name.starts_with("mcp__")) else {
            return pattern
                .strip_prefix("custom:")
                .is_some_and(|own| matches(own, name) && Self::custom(name) == *self);
        };
        let pattern = if server == pattern && !pattern.contains('*') {
            format!("{server}__*")
        } else {
            pattern.to_owned()
        };
        // Agents respell what their model's API does not take: `do.it` is `do_it` in Claude Code.
        let respell = |text: &str, kept: &str| -> String {
            text.chars()
                .map(|c| if c.is_ascii_alphanumeric() || kept.contains(c) { c } else { '_' })
                .collect()
        };
        match is_wide {
            true => {
                let (pattern, name) =
                    (respell(&pattern, "*").to_lowercase(), respell(name, "").to_lowercase());
                matches(&pattern, &name) || (source == Source::Codex && matches(&as_in_codex(pattern), &name))
            }
            false => {
                matches(&pattern, name)
                    || (source == Source::ClaudeCode && matches(&respell(&pattern, "*-"), name))
            }
        }
    }
}

/// Codex drops the underscores that end a server's name or start a tool's. `_*` must not become every tool.
fn as_in_codex(mut pattern: String) -> String {
    let is_spare = |rest: &str| rest.starts_with("___") && !rest.starts_with("___*");
    while let Some(at) = ("mcp__".len()..pattern.len()).find(|at| is_spare(&pattern[*at..])) {
        pattern.remove(at);
    }
    pattern
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
