//! The store and the life of an approval: submit, wait, decide, expire, deliver and log.
//!
//! There is no daemon. Every process opens its own [`Desk`] on the same SQLite file.

mod decide;
mod deliver;
mod desk;
mod documents;
mod error;
mod grants;
mod history;
mod home;
pub mod hosted;
mod platform;
mod policy_edit;
mod policy_file;
mod record;
mod reply;
mod repository;
mod request;
mod review;
pub mod secrets;
mod store;
mod submit;
pub mod team;
pub mod text;
mod wait;
mod waiter;
mod window_presence;

pub use decide::{Answer, Closing, MAX_MESSAGE_BYTES, Reviewer};
pub use desk::Desk;
pub use documents::{Channel, Decision, Delivery, Entry, Outcome, Status, WriteBack};
pub use error::{Error, Result};
pub use grants::{Grant, GrantedSession, LONGEST_GRANT};
pub use history::{ExportFormat, Found, LogFilter, Trends, Verification};
pub use home::{Home, write_atomically};
pub use platform::bell::{Bell, Change};
pub use platform::process::Process;
pub use policy_edit::{PolicyFile, PolicyVersion, revision_of};
pub use policy_file::{Judgement, PolicyInForce};
pub use record::{CallId, Held, LoggedCall, Record};
pub use repository::repository_of;
pub use request::{Context, Conversation, Hold, Request, Route, Session, Subagent};
pub use review::Waiting;
pub use store::PastCall;
pub use submit::{Submission, Submitted};
pub use wait::Ticket;
