//! Hosted sessions of Claude Managed Agents.

mod agent_file;
mod api;
pub(crate) mod checkup;
mod connect;
mod oversight;
mod shared_texts;
mod toolbox;
mod tracker;
mod watcher;
mod wire;

pub use agent_file::{AgentConfig, AgentFileError};
pub use api::{DEFAULT_BASE_URL, Failure};
pub use connect::{
    Connected, ConnectionStatus, KEY_VARIABLE, NewConnection, connect, connections, disconnect, interrupt,
};
pub use oversight::{Gap, Oversight, connected_agents};
pub use toolbox::{Permission, ToolSetting, Toolbox};
pub use watcher::{is_watched, watch};
pub use wire::{Body, Event};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Desk(#[from] sayso_desk::Error),
    #[error(transparent)]
    Api(#[from] Failure),
    #[error("{0}")]
    Invalid(String),
    #[error("the watcher stopped: {0}")]
    Watcher(String),
}
