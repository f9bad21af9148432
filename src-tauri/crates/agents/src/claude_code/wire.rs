//! The JSON that Claude Code's hooks read and print.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::local::hook_io::Reply;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum EventName {
    PreToolUse,
    PreSkillShellCommand,
    PermissionRequest,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct Event<'a> {
    pub hook_event_name: EventName,
    pub session_id: Option<String>,
    pub transcript_path: Option<String>,
    pub cwd: Option<String>,
    pub permission_mode: Option<String>,
    pub tool_name: Option<String>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    /// Claude Code leaves it out of `PermissionRequest`.
    pub tool_use_id: Option<String>,
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
    /// From Sayso's SDK packages, whose callbacks do not get `CLAUDE_PROJECT_DIR`.
    pub project: Option<String>,
}

impl EventName {
    /// Also for input that is cut short or malformed, since a denial under another name is ignored.
    pub fn of(event: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Named {
            hook_event_name: EventName,
        }
        let key = br#""hook_event_name""#;
        // The tool's input may have such a key too.
        if memchr::memmem::find_iter(event, key).nth(1).is_some() {
            return serde_json::from_slice(event).map_or(Self::PreToolUse, |it: Named| it.hook_event_name);
        }
        let after_key = memchr::memmem::find(event, key).map_or(&[][..], |at| &event[at + key.len()..]);
        let value = after_key.trim_ascii_start().strip_prefix(b":").unwrap_or_default();
        Self::deserialize(&mut serde_json::Deserializer::from_slice(value)).unwrap_or(Self::PreToolUse)
    }
}

pub fn output(event: EventName, reply: &Reply) -> Option<Value> {
    let (decision, reason) = match reply {
        Reply::NoOpinion => return None,
        Reply::Allow(reason) => ("allow", reason),
        Reply::Ask(reason) => ("ask", reason),
        Reply::Deny(reason) => ("deny", reason),
    };
    let before_call = |name| json!({ "hookEventName": name, "permissionDecision": decision, "permissionDecisionReason": reason });
    let prompt = |decision| json!({ "hookEventName": "PermissionRequest", "decision": decision });
    let output = match (event, reply) {
        // With `updatedInput`, even an unchanged one, an ask rule would not take the allow.
        (EventName::PermissionRequest, Reply::Allow(_)) => prompt(json!({ "behavior": "allow" })),
        (EventName::PermissionRequest, _) => prompt(json!({ "behavior": "deny", "message": reason })),
        // Claude Code has made its own check by then, so all that is left is to object.
        (EventName::PreSkillShellCommand, Reply::Allow(_)) => return None,
        (EventName::PreSkillShellCommand, _) => before_call("PreSkillShellCommand"),
        (EventName::PreToolUse | EventName::Other, _) => before_call("PreToolUse"),
    };
    Some(json!({ "hookSpecificOutput": output }))
}
