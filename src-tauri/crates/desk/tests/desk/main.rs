//! The desk's promises, on real SQLite files.
#![allow(clippy::unwrap_used, reason = "a failed step is a failed test")]

mod chain;
mod grants;
mod history;
mod lifecycle;
mod repeats;
mod scratch;
mod team;
