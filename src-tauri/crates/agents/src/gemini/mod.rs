//! Gemini CLI, through its `BeforeTool` hook.

mod tools;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use jiff::SignedDuration;
use sayso_desk::{Desk, Home, Process, Request, Route};
use sayso_policy::{Call, Input, Source, Tool};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

pub(crate) use tools::readings;

use crate::doctor::{Condition, Finding, Patient};
use crate::local::checks::Connection;
use crate::local::hook_file::{HOOK_TIMEOUT_SECONDS, HookFile, shell_command};
use crate::local::hook_io::{self, HookError, Reply, required};
use crate::local::json_file::{Dialect, JsonFile};
use crate::local::translated::{self, Host, configured_timeout};
use crate::local::{SettingsError, settings_folder};

const DEFAULT_TIMEOUT_MILLISECONDS: i64 = 60_000;
const SETTINGS_FILE: &str = ".gemini/settings.json";
const HOOK_NAME: &str = "sayso";

/// Gemini CLI loads no hooks at all there, not even the user's.
pub const UNTRUSTED_FOLDERS: &str = "Gemini CLI runs no hooks in a folder that you have not trusted.";

#[derive(Deserialize)]
struct Event<'a> {
    hook_event_name: String,
    session_id: String,
    cwd: Option<String>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    mcp_context: Option<McpContext>,
}

#[derive(Deserialize)]
struct McpContext {
    server_name: String,
    tool_name: String,
}

pub fn settings() -> Result<HookFile, SettingsError> {
    Ok(HookFile {
        path: settings_folder("GEMINI_CLI_HOME", "")?.join(SETTINGS_FILE),
        dialect: Dialect::WithComments,
        agent: "gemini",
        hooks: |sayso| {
            let (command, timeout) = (shell_command(sayso, "gemini"), HOOK_TIMEOUT_SECONDS * 1000);
            vec![(
                "BeforeTool",
                json!({ "name": HOOK_NAME, "type": "command", "command": command, "timeout": timeout }),
            )]
        },
        trusts_by_place: false,
        switches_hooks_off: |settings| {
            let config = &settings["hooksConfig"];
            config["enabled"] == false
                || config["disabled"].as_array().is_some_and(|names| names.contains(&json!(HOOK_NAME)))
        },
    })
}

/// `sayso hook gemini`
pub fn hook() -> ExitCode {
    hook_io::run(answer, |_, reply| {
        let Reply::Deny(why) = reply else { return None };
        Some(json!({ "decision": "deny", "reason": why }))
    })
}

fn answer(event: &[u8]) -> Result<Reply, HookError> {
    let event: Event = hook_io::parse(event)?;
    if event.hook_event_name != "BeforeTool" {
        return Ok(Reply::NoOpinion);
    }
    let tool = match event.mcp_context {
        Some(mcp) => Tool::mcp(&mcp.server_name, &mcp.tool_name),
        None => tools::common_name(&required(event.tool_name, "tool_name")?),
    };
    let mut call =
        Call::new(Source::Gemini, tool, Input::from_raw(required(event.tool_input, "tool_input")?)?);
    call.project = env::var("GEMINI_PROJECT_DIR").ok().or(event.cwd.clone());
    call.cwd = event.cwd.map(|cwd| tools::working_folder(&call, cwd));
    // Gemini CLI gives a call no id.
    let request =
        Request::new(call, event.session_id, format!("gemini_{:016x}", fastrand::u64(..)), Route::Reply);

    let desk = Desk::open(&Home::from_env()?)?;
    let policy = desk.policy_in(Source::Gemini, &request.session_id)?;
    translated::answer(&desk, &request, &translated::judge(&policy, &request.call), || {
        let project_file = Path::new(request.call.project.as_deref().unwrap_or(".")).join(SETTINGS_FILE);
        let milliseconds = configured_timeout(settings(), &project_file, DEFAULT_TIMEOUT_MILLISECONDS);
        let process = env::var_os("GEMINI_SESSION_ID")
            .and_then(|_| Process::ancestor_named(&["node", "gemini", "MainThread"], 2));
        Host { process, timeout: SignedDuration::from_millis(milliseconds) }
    })
}

pub(crate) fn check(patient: &Patient) -> Vec<Finding> {
    let probe = json!({ "hook_event_name": "BeforeTool", "tool_name": "run_shell_command" });
    let connection =
        Connection { name: "Gemini CLI", settings: settings(), project_files: &[SETTINGS_FILE], probe };
    connection.check(patient, |file| {
        let settings = JsonFile::open(&file.path, file.dialect).map(|file| file.value()).unwrap_or_default();
        let asks_for_trust = settings["security"]["folderTrust"]["enabled"] != false;
        Vec::from_iter(asks_for_trust.then(|| Finding::new("Gemini CLI", Condition::Note, UNTRUSTED_FOLDERS)))
    })
}
