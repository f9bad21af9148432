//! Adds Sayso's hooks to Claude Code's user settings, and takes them out again.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::local::hook_file::{HookFile, Wanted};
use crate::local::json_file::Dialect;
use crate::local::{HookChange, HookStatus, SettingsError, settings_folder};

/// 24 days, which is about the longest wait that a JavaScript timer can hold.
const HOOK_TIMEOUT_SECONDS: u64 = 24 * 24 * 60 * 60;

/// Only the first fires for every call. Outcomes are read from the transcript, not from more hooks.
const EVENTS: [&str; 3] = ["PreToolUse", "PreSkillShellCommand", "PermissionRequest"];

/// `sayso` is the absolute path of the binary that the hooks will run.
pub fn connect(sayso: &Path) -> Result<HookChange, SettingsError> {
    user_settings()?.connect(&hooks(sayso))
}

pub fn disconnect() -> Result<HookChange, SettingsError> {
    user_settings()?.disconnect()
}

pub fn status(sayso: &Path) -> Result<HookStatus, SettingsError> {
    user_settings()?.status(&hooks(sayso), switches_hooks_off)
}

/// The folder with Claude Code's user settings and transcripts.
pub fn config_folder() -> Result<PathBuf, SettingsError> {
    settings_folder("CLAUDE_CONFIG_DIR", ".claude")
}

pub(super) fn switches_hooks_off(settings: &Value) -> bool {
    settings["disableAllHooks"] == true
}

fn user_settings() -> Result<HookFile, SettingsError> {
    let path = config_folder()?.join("settings.json");
    Ok(HookFile { path, dialect: Dialect::Strict, agent: "claude-code" })
}

fn hooks(sayso: &Path) -> [Wanted; 3] {
    // With `args` no shell is started, which would take longer than the hook itself.
    let handler = json!({
        "type": "command",
        "command": sayso.to_string_lossy(),
        "args": ["hook", "claude-code"],
        "timeout": HOOK_TIMEOUT_SECONDS,
        "onFailure": "block",
    });
    EVENTS.map(|event| (event, handler.clone()))
}
