//! What the agent's own platform and the policy would do together.

use std::sync::LazyLock;

use sayso_agents::claude_code::PermissionMode;
use sayso_agents::managed::{AgentConfig, Permission};
use sayso_policy::{Analysis, Call, Effect, Policy, Source, Surroundings};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::history::PastCall;

#[derive(Default)]
pub enum Platform {
    /// The policy's verdict as it stands.
    #[default]
    Ignored,
    /// Claude Code in this permission mode.
    Mode(String),
    /// Every call is taken for this hosted agent's.
    Agent(AgentConfig),
}

/// What would become of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Prospect {
    Allowed,
    Held,
    Denied,
    RunsUnseen,
    NotEnabled,
    AutoAllowed,
    AutoDenied,
    ServerDecides,
    RunsByMode,
    RefusedByMode,
    OwnRules,
}

impl Prospect {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Allowed => "allowed by the policy",
            Self::Held => "held for a person",
            Self::Denied => "denied by the policy",
            Self::RunsUnseen => "runs unseen: the agent always allows the tool",
            Self::NotEnabled => "not enabled for the agent",
            Self::AutoAllowed => "left to auto, which ran it in the record",
            Self::AutoDenied => "left to auto, which refused it in the record",
            Self::ServerDecides => "left to auto: the server decides",
            Self::RunsByMode => "runs unasked, unless Claude Code's own rules object",
            Self::RefusedByMode => "refused by the mode, unless Claude Code allows it by itself",
            Self::OwnRules => "Claude Code's own rules decide, or it asks",
        }
    }

    fn of_policy(effect: Effect) -> Self {
        match effect {
            Effect::Allow => Self::Allowed,
            Effect::Ask | Effect::Inherit => Self::Held,
            Effect::Deny => Self::Denied,
        }
    }
}

/// Claude Code's tools that need no permission, or that are a question in themselves.
const NEVER_PROMPTED: [&str; 14] = [
    "Agent",
    "AskUserQuestion",
    "BashOutput",
    "EnterPlanMode",
    "ExitPlanMode",
    "LSP",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
];

static EDITS_IN_PROJECT: LazyLock<Policy> = LazyLock::new(|| {
    let rule =
        r#"{"id": "edits", "effect": "allow", "tool": "Edit", "input": {"file_path": {"path": "./**"}}}"#;
    Policy::parse(&format!(r#"{{"version": 1, "default": "inherit", "rules": [{rule}]}}"#))
        .expect("the policy is valid")
});

fn is_never_prompted(call: &Call) -> bool {
    call.source == Source::ClaudeCode && NEVER_PROMPTED.contains(&call.tool.name())
}

/// Whether a person would be asked, if no rule of the agent's own answers first.
pub(crate) fn needs_person(call: &Call, effect: Effect, prospect: Option<Prospect>) -> bool {
    match prospect {
        None | Some(Prospect::OwnRules) => {
            effect == Effect::Ask || (effect == Effect::Inherit && !is_never_prompted(call))
        }
        Some(prospect) => prospect == Prospect::Held,
    }
}

impl Platform {
    /// Makes the call the one that this platform would send.
    pub(crate) fn adopt(&self, call: &mut Call) {
        if let Self::Agent(agent) = self {
            call.source = Source::Managed;
            call.agent_id.clone_from(&agent.id);
            call.agent_name.clone_from(&agent.name);
            call.input_schema = agent.toolbox.input_schema(&call.tool);
        }
    }

    pub(crate) fn mode(&self, call: &Call) -> Option<PermissionMode<'_>> {
        match self {
            Self::Mode(name) if call.source == Source::ClaudeCode => Some(PermissionMode(name)),
            _ => None,
        }
    }

    pub(crate) fn prospect(
        &self,
        past: &PastCall,
        analysis: &Analysis,
        surroundings: &Surroundings,
        effect: Effect,
    ) -> Option<Prospect> {
        let call = &past.call;
        let is_edit_in_project =
            || EDITS_IN_PROJECT.ruling(call, analysis, surroundings).effect == Effect::Allow;
        Some(match self {
            Self::Ignored => return None,
            Self::Agent(agent) => match (agent.toolbox.permission(&call.tool), past.auto_verdict) {
                (Permission::Disabled, _) => Prospect::NotEnabled,
                (Permission::Runs, _) => Prospect::RunsUnseen,
                (Permission::Asks, _) | (Permission::Auto, Some(Effect::Ask)) => Prospect::of_policy(effect),
                (Permission::Auto, Some(Effect::Allow)) => Prospect::AutoAllowed,
                (Permission::Auto, Some(Effect::Deny)) => Prospect::AutoDenied,
                (Permission::Auto | Permission::Unknown, _) => Prospect::ServerDecides,
            },
            Self::Mode(_) if effect != Effect::Inherit || call.source != Source::ClaudeCode => {
                Prospect::of_policy(effect)
            }
            Self::Mode(_) if is_never_prompted(call) => Prospect::OwnRules,
            Self::Mode(name) => match &**name {
                "bypassPermissions" => Prospect::RunsByMode,
                "acceptEdits" if is_edit_in_project() => Prospect::RunsByMode,
                "dontAsk" => Prospect::RefusedByMode,
                "auto" => Prospect::ServerDecides,
                "plan" if call.tool.name() == "Bash" => Prospect::ServerDecides,
                _ => Prospect::OwnRules,
            },
        })
    }
}
