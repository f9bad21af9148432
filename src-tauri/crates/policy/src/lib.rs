//! The policy document and the engine that judges a call. No I/O.

mod call;
mod document;
mod input;
mod input_schema;
mod policy;
mod tool;
mod verdict;

pub use call::{Call, Disk, Source, Surroundings};
pub use input::{Input, InputError, MAX_CALL_BYTES, MAX_INPUT_DEPTH, Unambiguous};
pub use policy::{LoadError, Policy, STARTER_POLICY};
pub use tool::Tool;
pub use verdict::{Effect, Part, Reviewers, Verdict};
