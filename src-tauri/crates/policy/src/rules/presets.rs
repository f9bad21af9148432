//! The presets and the guard: ordinary rules, each about one class of commands or files.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::conditions::{COMMAND_FIELD, Check, Fields, PATH_FIELDS, Test};
use crate::document::{Include, Origin, Rule, ToolName};
use crate::forms::List;
use crate::{Class, Effect};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    ReadOnly,
    Secrets,
    Destructive,
}

impl Preset {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Secrets => "secrets",
            Self::Destructive => "destructive",
        }
    }
}

pub struct BuiltIn {
    /// The preset's name or `guard`, a slash, and a name of its own.
    pub id: &'static str,
    pub effect: Effect,
    pub class: Class,
    reason_code: &'static str,
}

const fn rule(id: &'static str, effect: Effect, class: Class, reason_code: &'static str) -> BuiltIn {
    BuiltIn { id, effect, class, reason_code }
}

pub const BUILT_IN: [BuiltIn; 18] = {
    use Effect::{Allow, Ask, Deny};
    [
        rule("read-only/commands", Allow, Class::ReadOnly, "read_only"),
        rule("read-only/files", Allow, Class::ProjectFile, "read_only"),
        rule("secrets/files", Ask, Class::Secret, "secret_file"),
        rule("secrets/commands", Ask, Class::PrintsSecret, "prints_secret"),
        rule("destructive/wipe-home", Deny, Class::WipedHome, "wipes_home"),
        rule("destructive/wipe-disk", Deny, Class::WipesDisk, "wipes_disk"),
        rule("destructive/write-disk", Deny, Class::Disk, "wipes_disk"),
        rule("destructive/delete-files", Ask, Class::DeletedWork, "deletes_files"),
        rule("destructive/discard-work", Ask, Class::DiscardsWork, "discards_work"),
        rule("destructive/rewrite-remote", Ask, Class::RewritesRemote, "rewrites_remote"),
        rule("destructive/delete-data", Ask, Class::DeletesData, "deletes_data"),
        rule("destructive/run-download", Ask, Class::RunsDownload, "runs_download"),
        rule("destructive/harm-system", Ask, Class::HarmsSystem, "harms_system"),
        rule("destructive/system-files", Ask, Class::SystemFile, "harms_system"),
        rule("guard/sayso-commands", Deny, Class::ControlsSayso, "side_door"),
        rule("guard/sayso-files", Deny, Class::SaysoFile, "side_door"),
        rule("guard/agent-settings", Ask, Class::AgentSettings, "agent_settings"),
        rule("guard/agent-commands", Ask, Class::ChangesAgent, "agent_settings"),
    ]
};

impl BuiltIn {
    pub fn group(&self) -> &'static str {
        self.id.split('/').next().unwrap_or_default()
    }

    fn tools_and_field(&self) -> (&'static [&'static str], &'static str) {
        match self.class {
            Class::ReadOnly => (&["Bash"], COMMAND_FIELD),
            class if class.is_of_commands() => (&["Bash", "PowerShell"], COMMAND_FIELD),
            Class::ProjectFile | Class::Secret => (&["Read"], PATH_FIELDS[0]),
            _ => (&["Edit"], PATH_FIELDS[0]),
        }
    }

    fn exception(&self) -> Option<Class> {
        (self.class == Class::ProjectFile).then_some(Class::Secret)
    }

    fn to_rule(&self, include: Option<&Include>) -> Rule {
        let (tools, field) = self.tools_and_field();
        let is = |class| Fields(vec![Check { field: field.into(), test: Test::Is(List(Box::new([class]))) }]);
        let added = include.into_iter().flat_map(|include| include.except.iter().cloned());
        Rule {
            id: self.id.into(),
            effect: self.effect,
            tool: List(tools.iter().map(|tool| ToolName((*tool).into())).collect()),
            input: is(self.class),
            except: List(self.exception().map(is).into_iter().chain(added).collect()),
            scope: include.and_then(|include| include.scope.clone()),
            expires_in: None,
            reason_code: Some(self.reason_code.into()),
            message: None,
            reviewers: None,
            examples: None,
            origin: if include.is_some() { Origin::Preset } else { Origin::Guard },
            focus: Default::default(),
        }
    }

    /// The rule as a policy would write it.
    pub fn to_json(&self) -> Value {
        let (tools, field) = self.tools_and_field();
        let is = |class: Class| json!({ field: { "is": class } });
        let mut rule =
            json!({ "id": self.id, "effect": self.effect, "tool": tools, "input": is(self.class) });
        if let Some(class) = self.exception() {
            rule["except"] = json!([is(class)]);
        }
        rule["reason_code"] = self.reason_code.into();
        rule
    }
}

impl Include {
    pub fn built_ins(&self) -> impl Iterator<Item = &'static BuiltIn> {
        BUILT_IN
            .iter()
            .filter(|rule| rule.group() == self.preset.name() && !self.without.iter().any(|id| id == rule.id))
    }

    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        self.built_ins().map(|rule| rule.to_rule(Some(self)))
    }

    pub fn validate(&self) -> Result<(), String> {
        let is_own =
            |id: &&String| BUILT_IN.iter().any(|rule| rule.id == *id && rule.group() == self.preset.name());
        match self.without.iter().find(|id| !is_own(id)) {
            Some(id) => Err(format!("the preset has no rule `{id}`; `sayso policy show` lists its rules")),
            None => Ok(()),
        }
    }
}

pub fn guard() -> impl Iterator<Item = Rule> {
    BUILT_IN.iter().filter(|rule| rule.group() == "guard").map(|rule| rule.to_rule(None))
}
