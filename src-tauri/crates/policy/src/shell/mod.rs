//! Finds everything that a shell command would run, read and write.

mod builtins;
mod command;
mod expand;
mod foreign;
mod heredoc;
mod lexer;
mod loops;
mod powershell;
mod state;
mod syntax;
mod uses;
mod walk;
mod words;
mod written;

pub use syntax::{MAX_COMMAND_BYTES, MAX_COMMAND_DEPTH, Span};
pub use walk::Walker;
pub use words::is_name;
