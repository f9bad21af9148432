//! Claude Code, through its command hooks, and the Agent SDKs, whose callbacks get the same events.

mod checks;
mod connect;
mod dialog;
mod follow;
mod hook;
pub mod lenient;
mod mode;
mod prompt;
mod session_settings;
mod transcript;
mod wire;

pub(crate) use checks::check;
pub use connect::{config_folder, connect, disconnect, settings, status};
pub use follow::{FOLLOW_COMMAND, follow};
pub use hook::{hook, sdk_callbacks};
pub use mode::PermissionMode;
pub(crate) use prompt::Config;
pub use transcript::{Answerer, fate_of};
