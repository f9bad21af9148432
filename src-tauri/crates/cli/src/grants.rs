//! `sayso grants`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use sayso_desk::text::visible_line;
use sayso_desk::{Channel, Desk, Grant, Home, Reviewer};
use sayso_policy::one_line;

use crate::output::{self, BOLD, DIM, Output};

#[derive(Args)]
pub struct Grants {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// End a grant now
    Revoke { id: String },
}

impl Grants {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let desk = Desk::open(home)?;
        if let Some(Action::Revoke { id }) = self.action {
            let grant = desk.revoke(&id, &Reviewer::local(Channel::Cli))?;
            if out.json { out.item(&grant) } else { out.line(format_args!("Revoked {}.", grant.id)) }?;
            return Ok(ExitCode::SUCCESS);
        }
        let grants = desk.grants()?;
        if grants.is_empty() && !out.json {
            output::say("No grant holds. Press R on a waiting call in the window to give one.");
        }
        for grant in &grants {
            if out.json { out.item(grant) } else { describe(grant, out) }?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(grant: &Grant, out: &mut Output) -> Result<()> {
    let place = grant.session.as_ref().map_or("local sessions".to_owned(), |it| format!("session {}", it.id));
    let terms = format!("in {place}, until {}, by {}", output::local_time(grant.expires_at), grant.actor);
    let (id, effect) = (out.paint(BOLD, &grant.id), out.effect(grant.effect.into()));
    out.line(format_args!("{id}  {effect:<5}  {}", out.paint(DIM, visible_line(&terms))))?;
    grant.rules.iter().try_for_each(|rule| out.line(format_args!("  {}", visible_line(&one_line(rule)))))
}
