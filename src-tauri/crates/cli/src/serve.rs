//! `sayso serve`

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use sayso_agents::managed;
use sayso_desk::text::visible_line;
use sayso_desk::{Desk, Home};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

use crate::output::say;

#[derive(clap::Args)]
pub struct Serve {
    /// Also report each stream that fails
    #[arg(long)]
    verbose: bool,
}

impl Serve {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        self.log_to_standard_error();
        if Desk::open(home)?.hosted_connections()?.is_empty() {
            say(
                "There is no hosted connection yet. One that `sayso connect managed` adds is picked up at once.",
            );
        }
        crate::managed::block_on(managed::watch(home.clone()))??;
        Ok(ExitCode::SUCCESS)
    }

    fn log_to_standard_error(&self) {
        // A message may quote a server, so it is shown as plain text.
        let fields = debug_fn(|line, _, message| write!(line, "{}", visible_line(&format!("{message:?}"))));
        let lines =
            tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(false).with_target(false);
        let level = if self.verbose { LevelFilter::DEBUG } else { LevelFilter::INFO };
        tracing_subscriber::registry()
            .with(lines.fmt_fields(fields))
            .with(Targets::new().with_target("sayso", level))
            .init();
    }
}
