//! `sayso ask`

use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use sayso_agents::program::{self, ProgramCall};
use sayso_desk::{Desk, Home, Outcome, Process};
use sayso_policy::MAX_CALL_BYTES;

use crate::output::{self, Output};

pub fn run(home: &Home, out: &mut Output) -> Result<ExitCode> {
    let mut json = Vec::new();
    io::stdin().take(MAX_CALL_BYTES as u64 + 1).read_to_end(&mut json).context("standard input")?;
    let request = ProgramCall::parse(&json)?.into_request()?;
    let desk = Desk::open(home)?;
    let (asker, warned) = (Process::parent_id(), std::sync::Once::new());
    let answer = program::ask(&desk, &request, || {
        warned.call_once(|| crate::review::warn_of_broken_policy(&desk));
        // An answer that goes to a file can be read after the shell that started us has ended.
        Process::parent_id() != asker
            && !std::fs::metadata("/dev/stdout").is_ok_and(|stdout| stdout.is_file())
    })?;
    out.item(&answer)?;
    if let Some(message) = answer.message.filter(|_| !out.json) {
        output::say(message);
    }
    Ok(if answer.effect == Outcome::Allow { ExitCode::SUCCESS } else { ExitCode::from(crate::REFUSED) })
}
