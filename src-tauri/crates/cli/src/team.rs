//! `sayso team`

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anstyle::{Ansi256Color, Style};
use anyhow::{Context, Result, bail};
use clap::Subcommand;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use sayso_desk::team::{Link, PassKind, Role, Roster};
use sayso_desk::text::visible_line;
use sayso_desk::{Channel, Desk, Home, Reviewer};
use sayso_team::office::{self, NewInvite, WhichMember};
use sayso_team::policy::{self, TeamPolicyChange, TeamPolicyPush, TeamPolicyText, TeamPolicyTrial};
use sayso_team::wire::VERSION;
use sayso_team::{backup, courier, membership, review, upload};
use serde_json::json;

use crate::output::{BOLD, DIM, Output, local_time, say};
use crate::policy_files;

/// How long a runner's command waits for the shared desk before it exits.
const RUNNER_WAITS: Duration = Duration::from_secs(3);

#[derive(Subcommand)]
pub enum Team {
    /// Print an invite, which joins one machine
    Invite(Grantee),
    /// Print a key, with which any number of CI runners join through SAYSO_TEAM_KEY
    Key(Grantee),
    /// Send this machine's held calls to a shared desk
    Join {
        /// The invite, or - to read it from standard input
        invite: String,
        /// Only the calls in this folder; repeat it for several
        #[arg(long, value_name = "FOLDER")]
        project: Vec<PathBuf>,
        /// What reviewers see as this machine's name
        #[arg(long, value_name = "NAME")]
        machine: Option<String>,
    },
    /// Undo `join`
    Leave {
        /// Also if the shared desk lacks some of this machine's log
        #[arg(long)]
        force: bool,
    },
    /// Show this machine's team, and whether it can be reached
    Status,
    /// List the members and their machines
    Members,
    /// End all of a member's tokens at once
    Revoke { name: String },
    /// Show a policy's effect on the team's history, then put it in force
    PushPolicy {
        file: PathBuf,
        /// Only show the effect
        #[arg(long)]
        dry_run: bool,
        /// Do not ask at a terminal
        #[arg(long, short)]
        yes: bool,
    },
    /// Print the team's policy
    Policy,
    /// List who changed the team's members and policy, newest first
    History,
    /// Print a link and a QR code that sign one browser in
    SignIn,
    /// Send the shared desk what it lacks of this machine's log, and fetch the policy
    Sync {
        #[arg(long, hide = true)]
        background: bool,
    },
    /// Copy this shared desk into a new folder, also while it runs
    Backup { folder: PathBuf },
}

#[derive(clap::Args)]
pub struct Grantee {
    /// The member. Give one person the same name for each of their machines
    name: String,
    /// agent, reviewer or admin
    #[arg(long, default_value = "agent", value_parser = role)]
    role: Role,
    /// Such as 30m, 72h or 90d. An invite lasts 24h and a key for ever unless this is given
    #[arg(long, value_name = "TIME", value_parser = life)]
    expires_in: Option<SignedDuration>,
}

fn role(name: &str) -> Result<Role, &'static str> {
    serde_json::from_value(name.into()).map_err(|_| "the roles are agent, reviewer and admin")
}

fn life(text: &str) -> Result<SignedDuration, &'static str> {
    let life = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    life.map_err(|_| "give a time such as 30m, 72h or 90d")
}

impl Team {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let (open, me) = (|| Desk::open(home), Reviewer::local(Channel::Cli));
        match self {
            Self::Invite(grantee) => grantee.invite(&open()?, &me, false, out)?,
            Self::Key(grantee) => grantee.invite(&open()?, &me, true, out)?,
            Self::Join { mut invite, project, machine } => {
                if invite == "-" {
                    invite = io::read_to_string(io::stdin().take(64 * 1024))?;
                }
                let link = membership::join(&open()?, &invite, &project, machine)?;
                home.summon_courier();
                describe(&link, out)?;
            }
            Self::Leave { force } => {
                membership::leave(&open()?, force)?;
                say("This machine has left the team. Its own policy alone is in force.");
            }
            Self::Status => return status(&open()?, out),
            Self::Members => members(&open()?, out)?,
            Self::Revoke { name } => {
                office::revoke(&open()?, &me, WhichMember { name: name.clone() })?;
                say(format_args!("No token of {name} works any more."));
            }
            Self::PushPolicy { file, dry_run, yes } => {
                push_policy(&open()?, &me, policy_files::read(&file)?, (dry_run, yes), out)?;
            }
            Self::Policy => out.line(sayso_desk::text::visible_json(
                policy::current(&open()?)?.text.replace('\r', "").trim(),
            ))?,
            Self::History => history(&open()?, out)?,
            Self::SignIn => sign_in(&open()?, &me, out)?,
            Self::Sync { background: true } => courier::run_until_idle(home)?,
            Self::Sync { background: false } => {
                let (desk, link) =
                    (open()?, Link::load(home)?.context("this machine has not joined a team")?);
                upload::send_log(&desk, &link, None)?;
                review::refresh(&desk)?;
                say("The shared desk has all of this machine's log.");
            }
            Self::Backup { folder } => {
                backup::back_up(&open()?, &folder)?;
                say(format_args!("To restore it, use {} as SAYSO_HOME.", folder.display()));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Grantee {
    fn invite(self, desk: &Desk, me: &Reviewer, is_key: bool, out: &mut Output) -> Result<()> {
        let Self { name, role, expires_in } = self;
        let invited = office::invite(desk, me, NewInvite { name, role, is_key, expires_in })?;
        if out.json {
            return out.item(&invited);
        }
        let until = invited.expires_at.map_or("it is revoked".to_owned(), |end| local_time(end).to_string());
        say(match is_key {
            true => format!("Put this in the runners' SAYSO_TEAM_KEY. It works until {until}."),
            false => {
                format!("{} runs `sayso team join` with this. It works once, until {until}.", invited.name)
            }
        });
        out.line(visible_line(&invited.invite))
    }
}

fn describe(link: &Link, out: &mut Output) -> Result<()> {
    let Link { address, standing, machine, projects, trouble, .. } = link;
    if out.json {
        return out.item(&json!({
            "url": address.url, "member": standing.member, "role": standing.role, "machine": machine,
            "projects": projects, "server_version": standing.version, "trouble": trouble,
        }));
    }
    let which = if projects.is_empty() { "all projects".to_owned() } else { projects.join(", ") };
    say(format_args!("{machine} has joined {} as {} ({}).", address.url, standing.member, standing.role));
    say(format_args!("Held calls and the log, with their inputs, go there for {which}."));
    if standing.version != VERSION {
        say(format_args!(
            "This is Sayso {VERSION} and the shared desk is {}. They work together.",
            standing.version
        ));
    }
    Ok(())
}

fn status(desk: &Desk, out: &mut Output) -> Result<ExitCode> {
    let home = desk.home();
    let reached = review::refresh(desk);
    if let Some(link) = Link::load(home)? {
        describe(&link, out)?;
    } else if let Some(address) = Roster::address_in(home)? {
        match out.json {
            true => out.item(&address)?,
            false => say(format_args!(
                "This is the shared desk at {}, with the certificate {}.",
                address.url, address.fingerprint
            )),
        }
    } else {
        say("This machine has not joined a team.");
    }
    Ok(reached.map(|()| ExitCode::SUCCESS)?)
}

fn members(desk: &Desk, out: &mut Output) -> Result<()> {
    for member in office::members(desk)? {
        if out.json {
            out.item(&member)?;
            continue;
        }
        let passes = member.passes.iter().map(|pass| match pass.kind {
            PassKind::Machine => format!("{} ({})", pass.machine.as_deref().unwrap_or_default(), pass.role),
            PassKind::Invite => format!("an unused invite ({})", pass.role),
            PassKind::Key => format!("a key ({})", pass.role),
            PassKind::SignInLink => "an unused sign-in link".to_owned(),
            PassKind::Browser => "a browser".to_owned(),
        });
        let passes = out.paint(DIM, visible_line(&passes.collect::<Vec<_>>().join(", ")));
        let name = out.paint(BOLD, visible_line(&member.name));
        out.line(format_args!("{name:<20} {:<9} {passes}", member.role.to_string()))?;
    }
    Ok(())
}

fn history(desk: &Desk, out: &mut Output) -> Result<()> {
    office::history(desk)?.iter().try_for_each(|event| {
        if out.json {
            return out.item(event);
        }
        let version = event.policy_version.map(|version| format!(" (version {version})")).unwrap_or_default();
        out.line(visible_line(&format!("{}  {} {}{version}", local_time(event.at), event.actor, event.what)))
    })
}

fn push_policy(
    desk: &Desk,
    me: &Reviewer,
    text: String,
    (dry_run, yes): (bool, bool),
    out: &mut Output,
) -> Result<()> {
    let trial = policy::try_out(desk, TeamPolicyText { text: text.clone() })?;
    if out.json {
        out.item(&trial)?;
    } else {
        let TeamPolicyTrial { calls, changed, loosened, denied_now_allowed, .. } = trial;
        out.line(format_args!(
            "Of the team's {calls} past calls, {changed} would change and {loosened} be loosened."
        ))?;
        if denied_now_allowed > 0 {
            out.line(format_args!("It would allow {denied_now_allowed} that a person denied."))?;
        }
        for TeamPolicyChange { from, to, tool, gist } in &trial.examples {
            let (from, to, call) =
                (out.effect(*from), out.effect(*to), visible_line(&format!("{tool}  {gist}")));
            out.line(format_args!("  {from:>7} -> {to:<7}  {call}"))?;
        }
    }
    out.flush()?;
    if dry_run {
        return Ok(());
    }
    if !yes && io::stdin().is_terminal() {
        say(format_args!("Put it in force for the whole team, as version {}? [y/N]", trial.version));
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            bail!("the team's policy is unchanged");
        }
    }
    let version = policy::push(desk, me, TeamPolicyPush { text, replaces: trial.replaces })?;
    say(format_args!("Version {version} is the team's policy."));
    Ok(review::refresh(desk)?)
}

fn sign_in(desk: &Desk, me: &Reviewer, out: &mut Output) -> Result<()> {
    let link = office::sign_in_link(desk, me, Role::Admin)?;
    if out.json {
        return out.item(&link);
    }
    if io::stdout().is_terminal() {
        print_qr_code(&link.qr_code, out)?;
    }
    say(format_args!("It works once, for five minutes. The certificate's SHA-256 is {}.", link.fingerprint));
    out.line(visible_line(&link.url))
}

/// Two rows to a line, black on white whatever the terminal's colours.
fn print_qr_code(rows: &[String], out: &mut Output) -> Result<()> {
    const MARGIN: usize = 4;
    let ink: Style = Ansi256Color(16).on(Ansi256Color(231));
    let is_dark = |x: usize, y: usize| {
        rows.get(y.wrapping_sub(MARGIN)).and_then(|row| row.as_bytes().get(x.wrapping_sub(MARGIN)))
            == Some(&b'1')
    };
    let size = rows.len() + 2 * MARGIN;
    (0..size).step_by(2).try_for_each(|y| {
        let cell = |x| [[' ', '▄'], ['▀', '█']][usize::from(is_dark(x, y))][usize::from(is_dark(x, y + 1))];
        out.line(out.paint(ink, (0..size).map(cell).collect::<String>()))
    })
}

/// On a runner, joins before the command. Since the job may end with it, the log is sent before it exits.
pub fn as_runner_if_told(command: impl FnOnce() -> ExitCode) -> ExitCode {
    let is_runner = membership::join_as_runner().inspect_err(|error| say(format_args!("sayso: {error}")));
    let code = command();
    let send_log = || -> Result<()> {
        let home = Home::from_env()?;
        let Some(link) = Link::load(&home)? else { return Ok(()) };
        Ok(upload::send_log(&Desk::open(&home)?, &link, Some(RUNNER_WAITS)).map(drop)?)
    };
    if matches!(is_runner, Ok(true))
        && let Err(error) = send_log()
    {
        say(format_args!("sayso: the log is not sent yet, so end the job with `sayso team sync`: {error}"));
    }
    code
}
