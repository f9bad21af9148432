//! One module per source of calls.
