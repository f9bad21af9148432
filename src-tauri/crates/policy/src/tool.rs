//! One name per tool, across sources.

use std::fmt;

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
        match HOSTED_NAMES.iter().find(|(hosted, _)| *hosted == name) {
            Some((_, common)) => Self((*common).to_owned()),
            None => Self(name.to_owned()),
        }
    }

    pub fn mcp(server: &str, tool: &str) -> Self {
        Self(format!("mcp__{server}__{tool}"))
    }

    /// A program's own tool, which must not pass for a built-in or MCP tool.
    pub fn custom(name: &str) -> Self {
        let built_in = HOSTED_NAMES.iter().any(|(hosted, common)| name == *hosted || name == *common);
        Self(if built_in || name.starts_with("mcp__") { format!("custom:{name}") } else { name.to_owned() })
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
