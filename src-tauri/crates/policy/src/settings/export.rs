//! Projects a policy back to Claude Code's permission strings.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::conditions::{Check, Test};
use crate::document::Rule;
use crate::tool::{SHELLS, is_known};
use crate::{Effect, Policy, Source};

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

impl Policy {
    pub fn export(&self) -> Export {
        let mut export = Export::default();
        let mut note = |subject: &str, message: String| {
            export.notes.push(ExportNote { subject: subject.to_owned(), message })
        };
        for rule in self.rules().authored() {
            let list = match rule.effect {
                Effect::Allow => &mut export.permissions.allow,
                Effect::Deny => &mut export.permissions.deny,
                _ => &mut export.permissions.ask,
            };
            let is_allow = rule.effect == Effect::Allow;
            // Left out, a deny would let the exported allows through, so it goes without what narrows it.
            match (entries(rule), narrowing(rule)) {
                (Err(why), _) => note(&rule.id, format!("Left out: {why}.")),
                (Ok(_), Some(what)) if is_allow => {
                    note(&rule.id, format!("Left out: settings have no `{what}`."))
                }
                (Ok(entries), what) => {
                    what.into_iter().for_each(|what| {
                        note(&rule.id, format!("Exported without its `{what}`, which settings do not have."))
                    });
                    if is_allow && rule.focus.changes && !rule.focus.reads {
                        note(
                            &rule.id,
                            "Exported, and in Claude Code it also allows reading those files.".to_owned(),
                        );
                    }
                    for entry in entries {
                        list.extend((entry.contains("(!") || !list.contains(&entry)).then_some(entry));
                    }
                }
            }
        }
        for include in self.includes() {
            note(
                include.preset.name(),
                "Left out: a preset rests on what Sayso knows about each program.".to_owned(),
            );
        }
        if self.default_effect() != Effect::Inherit {
            note("default", "Left out: Claude Code's permission mode decides such calls.".to_owned());
        }
        export
    }
}

fn narrowing(rule: &Rule) -> Option<&'static str> {
    let is_scoped =
        rule.scope.as_ref().is_some_and(|scope| !scope.project.is_empty() || !scope.agent.is_empty());
    let keys =
        [("except", !rule.except.is_empty()), ("scope", is_scoped), ("reviewers", rule.reviewers.is_some())];
    keys.into_iter().find(|(_, is_present)| *is_present).map(|(key, _)| key)
}

fn entries(rule: &Rule) -> Result<Vec<String>, &'static str> {
    if rule
        .scope
        .as_ref()
        .is_some_and(|scope| !scope.source.is_empty() && !scope.source.contains(&Source::ClaudeCode))
    {
        return Err("its scope is other agents");
    }
    let mut all = Vec::new();
    for tool in rule.tool.iter().map(|name| &*name.0) {
        if !is_known(tool) && !tool.starts_with("mcp__") {
            return Err("it names a tool that Claude Code does not have");
        }
        match rule.input.0.as_slice() {
            [] => all.push(tool.to_owned()),
            [check] => {
                let tool = if tool == "Write" && check.is_on_path() && rule.effect != Effect::Allow {
                    "Edit"
                } else {
                    tool
                };
                all.extend(
                    contents(tool, check, rule.effect)?.iter().map(|content| format!("{tool}({content})")),
                );
            }
            _ => return Err("an entry holds only one condition"),
        }
    }
    Ok(all)
}

fn contents(tool: &str, check: &Check, effect: Effect) -> Result<Vec<String>, &'static str> {
    let is_command = SHELLS.contains(&tool) && check.is_on_command();
    let is_path = matches!(tool, "Read" | "Edit") && check.is_on_path();
    let is_name = matches!((tool, &*check.field), ("Agent" | "Task", "subagent_type") | ("Skill", "skill"));
    let literal = |value: &Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match text.as_bytes() {
            _ if text.contains(['*', '\n']) || value.is_object() || value.is_array() => {
                Err("its value would read as a pattern")
            }
            [b'/', ..] if is_path => Ok(format!("/{text}")),
            [b'~', b'/', ..] | [b'.', b'/', ..] if is_path => Ok(text),
            _ if is_path => Ok(format!("{}/{text}", if effect == Effect::Allow { "" } else { "." })),
            _ if is_command || is_name => Ok(text),
            _ if effect == Effect::Allow || check.field.starts_with('/') => {
                Err("settings cannot allow by a field, or look into a nested one")
            }
            _ => Ok(format!("{}:{text}", check.field)),
        }
    };
    match &check.test {
        Test::Runs(patterns) if is_command => {
            Ok(patterns.iter().map(|pattern| pattern.source.clone()).collect())
        }
        Test::Path(patterns) if is_path => {
            Ok(patterns.iter().map(|pattern| pattern.source.clone()).collect())
        }
        Test::Domain(patterns) if tool == "WebFetch" => {
            Ok(patterns.iter().map(|it| format!("domain:{}", it.source)).collect())
        }
        Test::OneOf(values) => values.iter().map(literal).collect(),
        _ => Err("settings have no such condition for this tool"),
    }
}
