//! What the agents on this machine have in common: settings files and command hooks.

pub(crate) mod asker;
pub(crate) mod checks;
pub(crate) mod hook_file;
pub(crate) mod hook_io;
pub(crate) mod json_file;
pub(crate) mod translated;

pub use hook_file::{HookChange, HookFile, HookState, HookStatus};
pub use json_file::SettingsError;
pub use translated::judge;

use std::env;
use std::path::{Path, PathBuf};

/// An agent's settings folder: the one that `variable` names, else `default` in the home folder.
pub(crate) fn settings_folder(variable: &str, default: &str) -> Result<PathBuf, SettingsError> {
    match env::var_os(variable).filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(folder.into()),
        None => Ok(env::home_dir().ok_or(SettingsError::NoHome)?.join(default)),
    }
}

/// Whether this program is a copy of `sayso`, which may carry a version or platform in its name.
pub(crate) fn is_sayso(program: &str) -> bool {
    Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().starts_with("sayso"))
}
