//! Adds Sayso's hooks to Claude Code's user settings, and takes them out again.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::local::hook_file::{HOOK_TIMEOUT_SECONDS, HookFile, Wanted};
use crate::local::json_file::Dialect;
use crate::local::{HookChange, HookStatus, SettingsError, settings_folder};

/// Only the first fires for every call. Outcomes are read from the transcript, not from more hooks.
const EVENTS: [&str; 3] = ["PreToolUse", "PreSkillShellCommand", "PermissionRequest"];

/// `sayso` is the absolute path of the binary that the hooks will run.
pub fn connect(sayso: &Path) -> Result<HookChange, SettingsError> {
    settings()?.connect(sayso)
}

pub fn disconnect() -> Result<HookChange, SettingsError> {
    settings()?.disconnect()
}

pub fn status(sayso: &Path) -> Result<HookStatus, SettingsError> {
    settings()?.status(sayso)
}

/// The folder with Claude Code's user settings and transcripts.
pub fn config_folder() -> Result<PathBuf, SettingsError> {
    settings_folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub fn settings() -> Result<HookFile, SettingsError> {
    Ok(HookFile {
        path: config_folder()?.join("settings.json"),
        dialect: Dialect::Strict,
        agent: "claude-code",
        hooks,
        trusts_by_place: false,
        switches_hooks_off: |settings| settings["disableAllHooks"] == true,
    })
}

fn hooks(sayso: &Path) -> Vec<Wanted> {
    // With `args` no shell is started, which would take longer than the hook itself.
    let handler = json!({
        "type": "command",
        "command": sayso.to_string_lossy(),
        "args": ["hook", "claude-code"],
        "timeout": HOOK_TIMEOUT_SECONDS,
        "onFailure": "block",
        "statusMessage": "Waiting for Sayso",
    });
    EVENTS.map(|event| (event, handler.clone())).into()
}
