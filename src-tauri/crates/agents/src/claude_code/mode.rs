//! What a session's permission mode does to the policy's verdict.

use sayso_policy::{Effect, Tool};

/// A mode by the name that Claude Code gives it, which may be new to Sayso.
#[derive(Debug, Clone, Copy)]
pub struct PermissionMode<'a>(pub &'a str);

impl PermissionMode<'_> {
    pub const KNOWN: [&'static str; 6] =
        ["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"];

    pub fn silences_presets(self) -> bool {
        self.0 == "auto"
    }

    /// An allow would run what `dontAsk` or `plan` refuses, and perhaps what a future mode does.
    pub fn may_allow(self) -> bool {
        matches!(self.0, "default" | "acceptEdits" | "auto" | "bypassPermissions")
    }

    pub fn effect(self, tool: &Tool, effect: Effect) -> Effect {
        match effect {
            Effect::Allow | Effect::Ask if question(tool).is_some() => Effect::Inherit,
            Effect::Allow if !self.may_allow() => Effect::Inherit,
            Effect::Ask if self.0 == "dontAsk" => Effect::Deny,
            _ => effect,
        }
    }
}

/// What the tool asks of the user, if it is no action but a question.
pub fn question(tool: &Tool) -> Option<&'static str> {
    match tool.name() {
        "AskUserQuestion" => Some("A question"),
        "ExitPlanMode" => Some("A plan to approve"),
        _ => None,
    }
}
