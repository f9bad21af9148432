//! What a desk knows of teams, short of HTTP.
//!
//! A joined machine stores a held call first, marked as the team's, and a courier process carries it to the shared
//! desk. Decisions and, for a reviewer, the team's queue come back into the same store.

mod courier;
mod link;
mod mirror;
mod quorum;
mod receive;
mod shared_call;

pub use link::{Address, KEY_VARIABLE, Link, Role, Standing};
pub(crate) use link::{TeamPolicy, is_joining};
pub(crate) use quorum::Tally;
pub use shared_call::{Ending, Requester, SharedCall, SharedEntry, TeamHold};

pub use crate::store::roster::{Pass, PassKind, Roster};
pub use crate::store::team::TeamEvent;

/// A member's name as it stands in the record. The account that runs a desk has the same form.
pub fn actor(member: &str) -> String {
    format!("user:{member}")
}

pub fn machine_name() -> String {
    whoami::hostname().unwrap_or_else(|_| "unknown".to_owned())
}
