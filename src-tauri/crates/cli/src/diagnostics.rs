//! What a long-running process, such as the watcher or the app, says about its work.

use std::io;

use sayso_desk::text::visible_line;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

pub fn log_to_standard_error(verbose: bool) {
    // A message may quote a server, so it is shown as plain text.
    let fields = debug_fn(|line, _, message| write!(line, "{}", visible_line(&format!("{message:?}"))));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(false).with_target(false);
    let level = if verbose { LevelFilter::DEBUG } else { LevelFilter::INFO };
    tracing_subscriber::registry()
        .with(lines.fmt_fields(fields))
        .with(Targets::new().with_target("sayso", level))
        .init();
}
