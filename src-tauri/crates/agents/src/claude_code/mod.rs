//! Claude Code, through its command hooks.

mod connect;

pub use connect::{config_folder, connect, disconnect, status};
