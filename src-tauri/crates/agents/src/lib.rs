//! One module per source of calls.

pub mod claude_code;
pub mod codex;
pub mod doctor;
pub mod gemini;
pub mod http;
pub mod local;
pub mod managed;
pub mod mcp;
pub mod program;
