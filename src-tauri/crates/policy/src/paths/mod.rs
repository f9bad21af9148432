//! Paths: where they lead, which patterns they match, and what kind of file they are.
//!
//! Every path here is absolute, with `/` between names. `C:\Code` is `/c/code`.

mod access;
mod files;
mod kinds;
mod pattern;
mod place;
mod secrets;

pub use access::{Access, Mode, Search};
pub use files::Files;
pub use pattern::PathPattern;
pub use place::{Place, REMOTE_FOLDER, SOME_FOLDER, beneath};
pub use secrets::{SECRET_FILES, is_secret_variable, is_secret_word, looks_secret, seeks_secrets};
