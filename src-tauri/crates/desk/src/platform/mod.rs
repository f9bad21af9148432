//! Everything in the desk that differs between operating systems.

pub mod bell;
pub mod private;
pub mod process;
