//! Claude Code's permission settings: into a policy, and back.

mod entry;
mod export;
mod export_entry;
mod import;
mod meant;

pub use export::{Export, ExportNote, Permissions};
pub use import::{Import, ImportNote, SettingsFile, import, read_restrictions};
pub use meant::leading_variable;
