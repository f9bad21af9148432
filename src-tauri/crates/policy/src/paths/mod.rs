//! Paths: where they lead, which patterns they match, and what kind of file they are.
//!
//! Every path here is absolute, with `/` between names. `C:\Code` is `/c/code`.

mod access;
mod kinds;
mod pattern;
mod place;
mod secrets;

pub use access::{Access, Files, Mode, Search};
pub use pattern::PathPattern;
pub use place::{Place, beneath};
pub use secrets::{SECRET_FILES, is_secret_variable, is_secret_word, looks_secret, seeks_secrets};
