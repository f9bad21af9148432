//! The `sayso` command. Each subcommand has a file of its own, and no logic that the window would need too.

mod ask;
mod check;
mod command;
mod connect;
mod diagnostics;
mod doctor;
mod grants;
mod hook;
mod log;
mod managed;
mod manual;
mod mcp;
mod output;
mod policy;
mod policy_files;
mod progress;
mod review;
mod serve;
mod simulate;
mod simulation_report;
mod suggest;
mod team;
mod tools;

use std::process::ExitCode;

use clap::Parser;

use crate::command::Cli;
pub use crate::diagnostics::log_to_standard_error;

/// The exit code of a denial or a failed gate. An error exits 1.
pub const REFUSED: u8 = 2;

/// `page` reads the files that a shared desk serves to browsers.
pub fn main(page: sayso_server::PageFiles) -> ExitCode {
    hook_to_run().map_or_else(|| team::as_runner_if_told(|| run(page)), |hook| hook())
}

/// The hook that the arguments name. An agent waits for it on every call, so it does not wait for the whole command
/// line to be built.
pub fn hook_to_run() -> Option<impl FnOnce() -> ExitCode> {
    hook::named().map(|hook| move || team::as_runner_if_told(hook))
}

fn run(page: sayso_server::PageFiles) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    cli.run(page).unwrap_or_else(|error| {
        output::report(&error);
        ExitCode::FAILURE
    })
}
