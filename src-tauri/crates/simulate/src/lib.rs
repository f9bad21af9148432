//! Replays past calls under a policy, compares two policies, and suggests rules. It runs and stores nothing.
//!
//! [`Replay`] reads history once and keeps a few bytes of each call. [`Workbench`] keeps the calls analysed, so
//! that one policy after another can be tried on them.

mod history;
mod machine;
mod parallel;
mod platform;
mod replay;
mod selection;
mod suggest;
mod summary;
mod trial;
mod workbench;

use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;

pub use history::{Fate, Progress, Reading, SkippedLine, Sources};
pub use machine::Machine;
pub use platform::{Platform, Prospect};
pub use replay::Replay;
pub use selection::{CallFilter, Reasoned, ReplayedCall};
pub use suggest::{Suggestion, Suggestions, suggest};
pub use summary::{Effects, Summary, Total, Transition};
pub use trial::Trial;
pub use workbench::{Comparison, Workbench};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Desk(#[from] sayso_desk::Error),
    #[error(
        "no calls found in {places}. Sayso looked for Claude Code transcripts, Managed Agents events (JSON, JSON \
         Lines or SSE), its own log or an export of it, and JSON Lines of calls or tool_use blocks{fault}"
    )]
    NoCalls { places: String, fault: String },
    #[error("{0} changed while it was being read")]
    Changed(String),
    #[error("this history is too large for the window; choose a part of it, or use `sayso simulate`")]
    TooLarge,
    #[error("the suggested rules cannot be added: {0}")]
    Rule(String),
}

impl Error {
    fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}

/// Stands in for a value where millions are compared.
fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
