//! One module per source of calls.

pub mod claude_code;
pub mod doctor;
pub mod local;
pub mod managed;
pub mod program;
