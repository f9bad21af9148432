//! The operations that the window asks for, without Tauri.
//!
//! To add one, write a function `(&Scene, Arguments) -> Result<Reply>` and give it a line in `operations.rs`.

mod answer;
mod api;
mod attention;
mod call;
mod connections;
mod error;
mod history;
mod hosted;
mod operations;
mod place;
mod policy;
mod preferences;
mod queue;
mod remember;
mod row;
mod sample;
mod simulate;
mod status;
mod team;

pub use api::{Access, Api, Caller, DeskEvent, Nothing, Scene};
pub use attention::{Attention, Notice};
pub use error::{ApiError, ErrorCode, Result};
pub use operations::Request;
pub use preferences::{Preferences, Theme};
pub use row::{Row, Standing};
