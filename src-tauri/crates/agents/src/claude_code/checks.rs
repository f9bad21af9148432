//! `sayso doctor` for Claude Code.

use std::process::Command;

use serde_json::{Value, json};

use super::connect::settings;
use crate::doctor::{Condition, Finding, Patient};
use crate::local::checks::{Connection, run_briefly};
use crate::local::json_file::{Dialect, JsonFile};

const NAME: &str = "Claude Code";
/// The first version that knows `onFailure`.
const FAILS_CLOSED_SINCE: [u32; 3] = [2, 1, 295];

pub(crate) fn check(patient: &Patient) -> Vec<Finding> {
    let connection = Connection {
        name: NAME,
        settings: settings(),
        project_files: &super::session_settings::OTHER_FILES,
        probe: json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash" }),
    };
    connection.check(patient, |file| {
        let settings =
            JsonFile::open(&file.path, Dialect::Strict).map(|file| file.value()).unwrap_or_default();
        let mistyped = mistyped_handler(&settings).map(|event| {
            let summary = format!("A {event} hook in {} has a field of the wrong type.", file.path.display());
            Finding::new(NAME, Condition::Fault, summary)
                .with_remedy("Mend it: Claude Code drops every hook of such a file.")
        });
        mistyped.into_iter().chain(check_version()).collect()
    })
}

fn mistyped_handler(settings: &Value) -> Option<&str> {
    let is_mistyped = |handler: &Value| {
        handler.get("timeout").is_some_and(|timeout| !timeout.is_number())
            || (handler["type"] == "command" && !handler["command"].is_string())
    };
    let has_one =
        |group: &Value| group["hooks"].as_array().is_some_and(|handlers| handlers.iter().any(is_mistyped));
    let mut events = settings["hooks"].as_object()?.iter();
    events
        .find(|(_, groups)| groups.as_array().is_some_and(|groups| groups.iter().any(has_one)))
        .map(|(event, _)| &**event)
}

fn check_version() -> Option<Finding> {
    let printed = run_briefly(Command::new("claude").arg("--version"), "")
        .map(|(_, printed)| printed)
        .unwrap_or_default();
    let version = printed.split_whitespace().next().unwrap_or_default();
    let [major, minor, patch] = FAILS_CLOSED_SINCE;
    let needed = format!("{major}.{minor}.{patch} or later");
    match version.split(['.', '-']).take(3).map(str::parse).collect::<Result<Vec<u32>, _>>() {
        Ok(numbers) if *numbers >= FAILS_CLOSED_SINCE[..] => None,
        Ok(_) => Some(
            Finding::new(
                NAME,
                Condition::Fault,
                format!("Version {version} lets a call run if its hook is missing or killed."),
            )
            .with_remedy(format!("Update it to {needed}.")),
        ),
        Err(_) => Some(Finding::new(
            NAME,
            Condition::Note,
            format!("`claude --version` did not answer. Sayso needs {needed}."),
        )),
    }
}
