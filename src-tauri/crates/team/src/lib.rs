//! A team's members and policy, and a joined machine's side of the shared desk.
//!
//! Every function blocks. Those in [`office`], [`policy`] and [`presence`] work on the shared desk itself, and a
//! joined machine passes them on to it.

pub mod backup;
pub mod checkup;
mod client;
pub mod courier;
mod credential;
mod error;
pub mod membership;
pub mod office;
mod pinning;
pub mod policy;
pub mod presence;
pub mod review;
pub mod upload;
pub mod wire;

pub use credential::{Credential, fingerprint};
pub use error::{Error, Result};
