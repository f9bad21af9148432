//! Codex CLI, through its `PreToolUse` hook.
//!
//! Its `PermissionRequest` is left alone: it asks to leave the sandbox, which no entry in the queue has shown.

mod mcp_names;
mod patch;
mod trust;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use jiff::SignedDuration;
use sayso_desk::{Desk, Home, Judgement, Process, Request, Route, Status};
use sayso_policy::{Call, Effect, Input, Source, Tool, Verdict};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use trust::{TrustError, trust};

use crate::doctor::{Condition, Finding, Patient};
use crate::local::checks::Connection;
use crate::local::hook_file::{HOOK_TIMEOUT_SECONDS, HookFile, shell_command};
use crate::local::hook_io::{self, HookError, Reply, required};
use crate::local::json_file::Dialect;
use crate::local::translated::{self, Host, Reading, configured_timeout};
use crate::local::{SettingsError, settings_folder};

const DEFAULT_TIMEOUT_SECONDS: i64 = 600;

#[derive(Deserialize)]
struct Event<'a> {
    hook_event_name: String,
    session_id: String,
    cwd: Option<String>,
    permission_mode: Option<String>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    /// On a patch that came inside a shell command, which the hook has already seen.
    parent_tool_use_id: Option<String>,
}

pub fn settings() -> Result<HookFile, SettingsError> {
    Ok(HookFile {
        path: settings_folder("CODEX_HOME", ".codex")?.join("hooks.json"),
        dialect: Dialect::Plain,
        agent: "codex",
        hooks: |sayso| {
            let command = shell_command(sayso, "codex");
            let handler = json!({ "type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS, "onFailure": "block" });
            vec![("PreToolUse", handler)]
        },
        switches_hooks_off: |_| false,
        trusts_by_place: true,
    })
}

/// `sayso hook codex`. Codex counts a plain `allow` or `ask` as a failure, so only a denial is printed.
pub fn hook() -> ExitCode {
    hook_io::run(answer, |_, reply| {
        let Reply::Deny(why) = reply else { return None };
        let denial = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": why });
        Some(json!({ "hookSpecificOutput": denial }))
    })
}

fn answer(event: &[u8]) -> Result<Reply, HookError> {
    let event: Event = hook_io::parse(event)?;
    if event.hook_event_name != "PreToolUse" {
        return Ok(Reply::NoOpinion);
    }
    let tool = match required(event.tool_name, "tool_name")?.as_str() {
        "apply_patch" => Tool::named("Edit"),
        "view_image" => Tool::named("Read"),
        "spawn_agent" => Tool::named("Agent"),
        name => Tool::named(name),
    };
    let mut call =
        Call::new(Source::Codex, tool, Input::from_raw(required(event.tool_input, "tool_input")?)?);
    // `cwd` is the folder that the model chose for this call. The hook is started in the session's.
    let project = env::current_dir()?;
    (call.cwd, call.project) = (event.cwd, project.to_str().map(Into::into));
    let mut request =
        Request::new(call, event.session_id, required(event.tool_use_id, "tool_use_id")?, Route::Reply);
    request.context.mode = event.permission_mode;

    let desk = Desk::open(&Home::from_env()?)?;
    let mut judgement =
        translated::judge(&desk.policy_in(Source::Codex, &request.session_id)?, &request.call);
    if let Some(parent) = event.parent_tool_use_id {
        keep_approval_of(&parent, &desk, &request, &mut judgement)?;
    }
    translated::answer(&desk, &request, &judgement, || {
        let seconds =
            configured_timeout(settings(), &project.join(".codex/hooks.json"), DEFAULT_TIMEOUT_SECONDS);
        Host { process: Process::ancestor_named(&["codex"], 2), timeout: SignedDuration::from_secs(seconds) }
    })
}

/// A patch that a person has read inside its shell command is not asked again for the same reason.
fn keep_approval_of(
    parent: &str,
    desk: &Desk,
    request: &Request,
    judgement: &mut Judgement,
) -> Result<(), HookError> {
    let Some(parent) = desk.find_in_session(Source::Codex, &request.session_id, parent)? else {
        return Ok(());
    };
    let shown = parent.call.input.as_deref().map(Input::from_raw).transpose()?;
    let commands =
        shown.as_ref().and_then(|shown| shown.string("command")).zip(request.call.input.string("command"));
    if judgement.verdict.effect == Effect::Ask
        && parent.status() == Some(Status::Approved)
        && parent.call.rule_id == judgement.verdict.rule_id
        && commands.is_some_and(|(command, patch)| command.contains(patch))
    {
        let reason = "A person approved the shell command that holds this patch.";
        judgement.verdict = Verdict::without_rule(Effect::Allow, "already_approved", reason);
    }
    Ok(())
}

pub(crate) fn readings(call: &Call) -> Vec<Reading> {
    match (call.tool.name(), call.input.value()) {
        ("Edit", _) => patch::readings(call.input.string("command").unwrap_or_default()),
        ("Read", input) => match input["path"].as_str() {
            Some(path) => {
                patch::spellings(path).map(|path| Reading::As("Read", json!({ "file_path": path }))).collect()
            }
            None => vec![Reading::As("Read", json!({ "file_path": input["path"] }))],
        },
        (name, _) if name.starts_with("mcp__") => mcp_names::readings(name),
        _ => vec![Reading::Unchanged],
    }
}

pub(crate) fn check(patient: &Patient) -> Vec<Finding> {
    let probe: Value = json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash" });
    let connection = Connection { name: "Codex", settings: settings(), project_files: &[], probe };
    connection.check(patient, |file| {
        let folder = patient.folder.unwrap_or(Path::new("."));
        let finding = match trust::is_active(file, folder) {
            Ok(true) => return Vec::new(),
            Ok(false) => Finding::new(
                "Codex",
                Condition::Fault,
                "Codex skips the hook: it is untrusted or switched off.",
            )
            .with_remedy("Run `sayso connect codex`, and look at /hooks in Codex."),
            Err(error) => Finding::new(
                "Codex",
                Condition::Warning,
                format!("Whether it trusts the hook is unknown: {error}."),
            )
            .with_remedy("Look at /hooks in Codex."),
        };
        vec![finding]
    })
}
