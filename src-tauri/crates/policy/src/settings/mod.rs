//! Claude Code's permission settings: into a policy, and back.

mod entry;
mod export;
mod import;

pub use export::{Export, ExportNote, Permissions};
pub use import::{Import, ImportNote, SettingsFile, import, read_restrictions};
