//! The settings files that a session's permission rules come from.

use std::fs;
use std::path::{Path, PathBuf};

use sayso_policy::{Call, SettingsFile};

use super::config_folder;

const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// Besides the user's own. Joined to a project's folder, the last stays as it is.
pub const OTHER_FILES: [&str; 3] = [".claude/settings.json", ".claude/settings.local.json", MANAGED];

pub fn read(call: &Call) -> Vec<SettingsFile> {
    let project = Path::new(call.project.as_deref().or(call.cwd.as_deref()).unwrap_or_default());
    let user = config_folder().ok().map(|folder| folder.join("settings.json"));
    let read = |path: PathBuf| {
        let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
        Some(SettingsFile { text, path: path.to_string_lossy().into_owned() })
    };
    user.into_iter().chain(OTHER_FILES.map(|name| project.join(name))).filter_map(read).collect()
}
