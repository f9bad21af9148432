//! The sayso command.
