//! `sayso ask`

use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use sayso_agents::program::{self, Asker, ProgramCall};
use sayso_desk::team::Link;
use sayso_desk::{Desk, Home, Outcome};
use sayso_policy::MAX_CALL_BYTES;

use crate::output::{self, Output};

pub fn run(home: &Home, out: &mut Output) -> Result<ExitCode> {
    let asker = Asker::watch();
    let mut json = Vec::new();
    io::stdin().take(MAX_CALL_BYTES as u64 + 1).read_to_end(&mut json).context("standard input")?;
    let mut asked = ProgramCall::parse(&json)?;
    // Whether a call is the team's must not hang on its naming a folder.
    let has_chosen_projects = || Link::load(home).map(|link| link.is_some_and(|it| !it.projects.is_empty()));
    if asked.call.cwd.is_none() && asked.call.project.is_none() && has_chosen_projects()? {
        asked.call.cwd = Some(std::env::current_dir()?.to_string_lossy().into_owned());
    }
    let request = asked.into_request()?;
    let desk = Desk::open(home)?;
    let warn = || crate::review::warn_of_broken_policy(&desk);
    let answer =
        program::ask(&desk, &request, &asker, warn, |answer| out.item(answer).and_then(|()| out.flush()))?;
    if let Some(message) = answer.message.filter(|_| !out.json) {
        output::say(message);
    }
    Ok(if answer.effect == Outcome::Allow { ExitCode::SUCCESS } else { ExitCode::from(crate::REFUSED) })
}
