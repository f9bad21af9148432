//! What a hosted agent's own configuration does with each tool, before Sayso hears of a call.

use sayso_policy::Tool;
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

const BUILT_IN: [&str; 8] = ["bash", "read", "write", "edit", "glob", "grep", "web_fetch", "web_search"];

/// Ordered from the least oversight to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export, rename = "ToolPermission")]
pub enum Permission {
    /// `always_allow`
    Runs,
    /// A permission policy that is new to us.
    Unknown,
    /// The platform runs, refuses or holds each call.
    Auto,
    /// `always_ask`
    Asks,
    Disabled,
}

impl Permission {
    /// Whether a call can run without Sayso being asked.
    pub fn bypasses_sayso(self) -> bool {
        self < Self::Asks
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Runs => "always allowed",
            Self::Unknown => "under an unknown permission policy",
            Self::Auto => "left to auto",
            Self::Asks => "asks",
            Self::Disabled => "disabled",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, TS)]
#[ts(export)]
pub struct ToolSetting {
    /// The name that rules use. `mcp__SERVER__*` stands for the server's tools that have no setting of their own.
    pub tool: String,
    pub permission: Permission,
}

/// An agent's `tools` list, whole, so that it can be written back with the keys that we do not know.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Toolbox {
    entries: Vec<Value>,
}

enum Entry<'a> {
    BuiltIn,
    Mcp { server: &'a str },
    Custom { name: &'a str },
}

impl<'a> Entry<'a> {
    fn of(entry: &'a Value) -> Option<Self> {
        match entry["type"].as_str()? {
            "mcp_toolset" => Some(Self::Mcp { server: entry["mcp_server_name"].as_str()? }),
            "custom" => Some(Self::Custom { name: entry["name"].as_str()? }),
            kind => kind.starts_with("agent_toolset_").then_some(Self::BuiltIn),
        }
    }

    fn tool(&self, name: &str) -> Tool {
        match self {
            Self::BuiltIn => Tool::named(name),
            Self::Mcp { server } => Tool::mcp(server, name),
            Self::Custom { .. } => Tool::custom(name),
        }
    }

    /// The entry's own name for `tool`, if the tool belongs to it.
    fn own_name(&self, entry: &'a Value, tool: &'a Tool) -> Option<&'a str> {
        match self {
            Self::Mcp { server } => {
                tool.name().strip_prefix("mcp__")?.strip_prefix(server)?.strip_prefix("__")
            }
            _ => self.names(entry).into_iter().find(|name| self.tool(name) == *tool),
        }
    }

    fn names(&self, entry: &'a Value) -> Vec<&'a str> {
        let configured = configs(entry).filter_map(|config| config["name"].as_str());
        match self {
            Self::BuiltIn => BUILT_IN.into_iter().chain(configured).collect(),
            Self::Mcp { .. } => configured.chain(["*"]).collect(),
            Self::Custom { name } => vec![name],
        }
    }

    fn permission(&self, entry: &Value, name: &str) -> Permission {
        let fallback = if matches!(self, Self::Mcp { .. }) { Permission::Asks } else { Permission::Runs };
        let shared = if matches!(self, Self::Custom { .. }) { entry } else { &entry["default_config"] };
        // Which of two configs for one name counts is not documented, so assume the looser.
        let own = configs(entry).filter(|config| config["name"] == name);
        own.map(|config| resolve(config, shared, fallback)).min().unwrap_or(resolve(shared, shared, fallback))
    }
}

fn configs(entry: &Value) -> impl Iterator<Item = &Value> {
    entry["configs"].as_array().into_iter().flatten()
}

fn resolve(own: &Value, shared: &Value, fallback: Permission) -> Permission {
    let field = |key: &str| [&own[key], &shared[key]].into_iter().find(|value| !value.is_null());
    if field("enabled") == Some(&Value::Bool(false)) {
        return Permission::Disabled;
    }
    field("permission_policy").map_or(fallback, |policy| match policy["type"].as_str() {
        Some("always_allow") => Permission::Runs,
        Some("always_ask") => Permission::Asks,
        Some("auto") => Permission::Auto,
        _ => Permission::Unknown,
    })
}

impl Toolbox {
    pub fn new(entries: Vec<Value>) -> Self {
        Self { entries }
    }

    pub fn entries(&self) -> &[Value] {
        &self.entries
    }

    /// The names of its MCP servers.
    pub fn servers(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| match Entry::of(entry)? {
            Entry::Mcp { server } => Some(server),
            _ => None,
        })
    }

    /// What a custom tool says that its input looks like.
    pub fn input_schema(&self, tool: &Tool) -> Option<Value> {
        let is_it = |entry: &&Value| matches!(Entry::of(entry), Some(Entry::Custom { name }) if Tool::custom(name) == *tool);
        Some(self.entries.iter().find(is_it)?["input_schema"].clone()).filter(Value::is_object)
    }

    /// A tool that the agent does not have is `Disabled`.
    pub fn permission(&self, tool: &Tool) -> Permission {
        let each = self.entries.iter().filter_map(|entry| {
            let kind = Entry::of(entry)?;
            Some(kind.permission(entry, kind.own_name(entry, tool)?))
        });
        each.min().unwrap_or(Permission::Disabled)
    }

    pub fn settings(&self) -> Vec<ToolSetting> {
        let mut settings = Vec::new();
        for (entry, kind) in self.entries.iter().filter_map(|entry| Some((entry, Entry::of(entry)?))) {
            for tool in kind.names(entry).into_iter().map(|name| kind.tool(name)) {
                let setting =
                    ToolSetting { permission: self.permission(&tool), tool: tool.name().to_owned() };
                if !settings.contains(&setting) {
                    settings.push(setting);
                }
            }
        }
        settings
    }

    /// Makes `tool` wait for a confirmation, and changes nothing else. A disabled tool stays so.
    pub fn make_ask(&mut self, tool: &Tool) {
        for entry in &mut self.entries {
            let before = entry.clone();
            let Some(kind) = Entry::of(&before) else { continue };
            let Some(name) = kind.own_name(&before, tool) else { continue };
            if !kind.permission(&before, name).bypasses_sayso() {
                continue;
            }
            let ask = |config: &mut Value| {
                if !config.is_object() {
                    *config = json!({});
                }
                config["permission_policy"] = json!({"type": "always_ask"});
            };
            match kind {
                Entry::Custom { .. } => ask(entry),
                Entry::Mcp { .. } if name == "*" => ask(&mut entry["default_config"]),
                _ => {
                    let mut all: Vec<Value> = configs(&before).cloned().collect();
                    if !all.iter().any(|config| config["name"] == name) {
                        all.push(json!({ "name": name }));
                    }
                    all.iter_mut().filter(|config| config["name"] == name).for_each(ask);
                    entry["configs"] = all.into();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Permission::*;
    use super::*;

    fn toolbox() -> Toolbox {
        let policy = |kind: &str| json!({ "type": kind });
        Toolbox::new(vec![
            json!({"type": "agent_toolset_20260401",
                "default_config": {"enabled": false, "permission_policy": policy("auto")},
                "configs": [
                    {"name": "bash", "enabled": true},
                    {"name": "read", "permission_policy": policy("always_ask")},
                    {"name": "web_fetch", "enabled": true, "allowed_domains": ["a.example"], "permission_policy": policy("new")},
                    {"name": "grep", "enabled": true, "permission_policy": policy("always_ask")},
                    {"name": "grep", "enabled": true, "permission_policy": policy("always_allow")}]}),
            json!({"type": "mcp_toolset", "mcp_server_name": "a",
                "configs": [{"name": "search", "permission_policy": policy("always_allow")}]}),
            json!({"type": "custom", "name": "refund"}),
            json!({"type": "custom", "name": "bash", "permission_policy": policy("always_ask")}),
            json!({"type": "new_kind"}),
        ])
    }

    #[test]
    fn each_field_comes_from_the_config_else_the_default_config_else_the_default() {
        let expected = [
            ("Bash", Auto),
            ("Read", Disabled),
            ("Write", Disabled),
            ("WebFetch", Unknown),
            ("Grep", Runs),
            ("mcp__a__search", Runs),
            ("mcp__a__other", Asks),
            ("mcp__ab__search", Disabled),
            ("refund", Runs),
            ("custom:bash", Asks),
        ];
        for (tool, permission) in expected {
            assert_eq!(toolbox().permission(&Tool::named(tool)), permission, "{tool}");
        }
    }

    #[test]
    fn making_a_tool_ask_changes_that_tool_alone_and_enables_nothing() {
        for setting in toolbox().settings() {
            let mut mended = toolbox();
            mended.make_ask(&Tool::named(&setting.tool));
            let mut expected = toolbox().settings();
            let changed = expected.iter_mut().find(|other| **other == setting).unwrap();
            changed.permission = changed.permission.max(Asks);
            assert_eq!(mended.settings(), expected);
            assert_eq!(mended.entries()[0]["configs"][2]["allowed_domains"][0], "a.example");
        }
    }
}
