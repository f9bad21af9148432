//! Claude Code's permission settings: into a policy, and back.

mod entry;
mod import;

pub use import::{Import, ImportNote, SettingsFile, import, read_restrictions};
