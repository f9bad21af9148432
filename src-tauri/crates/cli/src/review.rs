//! `sayso queue`, `show`, `approve` and `deny`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use jiff::{SignedDuration, Timestamp};
use sayso_desk::text::{self, visible_line};
use sayso_desk::{Answer, Channel, Desk, Home, Outcome, Record, Reviewer};

use crate::output::{self, BOLD, DIM, Output};

#[derive(Args)]
pub struct Show {
    /// An approval id, the agent's id for the call, or its number in the log
    id: String,
}

#[derive(Args)]
pub struct Approve {
    /// An approval id from `sayso queue`
    id: String,
    /// A private note for the record, which the agent never sees
    #[arg(long, allow_hyphen_values = true)]
    note: Option<String>,
}

#[derive(Args)]
pub struct Deny {
    #[command(flatten)]
    call: Approve,
    /// What to tell the agent
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
}

pub fn queue(home: &Home, out: &mut Output) -> Result<ExitCode> {
    let desk = Desk::open(home)?;
    if let Err(error) = sayso_team::review::refresh(&desk) {
        output::say(format_args!("The team's calls may be missing or out of date: {error}"));
    }
    let queue = desk.queue()?;
    warn_of_broken_policy(&desk);
    crate::managed::warn_of_hidden_calls(&desk)?;
    for (record, entry) in queue.iter().filter_map(|record| Some((record, record.entry()?))) {
        if out.json {
            out.item(&entry)?;
            continue;
        }
        let left = out.paint(DIM, format!("{} left", time_left(entry.expires_at)));
        let tool = out.paint(BOLD, visible_line(entry.tool_name));
        let facts: String = [requester(record), approvals(record)]
            .iter()
            .flatten()
            .map(|fact| format!("  [{fact}]"))
            .collect();
        let facts = out.paint(DIM, visible_line(&facts));
        out.line(format_args!("{}  {left:>12}{facts}  {tool}  {}", entry.id, output::gist(record)))?;
    }
    for session in desk.sessions(100)? {
        if let Some(what) = &session.waiting_in_terminal {
            let name = session.project.as_ref().unwrap_or(&session.id);
            output::say(visible_line(&format!("The session in {name} waits in its terminal: {what}.")));
        }
    }
    if queue.is_empty() && !out.json {
        output::say("No call is waiting.");
    }
    Ok(ExitCode::SUCCESS)
}

pub fn warn_of_broken_policy(desk: &Desk) {
    if let Some(why) = desk.adopt_policy().ok().and_then(|current| current.broken.clone()) {
        output::say(format_args!("{why}\nThe last good deny rules hold, and every other call is asked."));
    }
}

fn requester(record: &Record) -> Option<String> {
    record
        .call
        .context
        .requester
        .as_ref()
        .map(|requester| format!("{} on {}", requester.member, requester.machine))
}

fn approvals(record: &Record) -> Option<String> {
    let held = record.held.as_ref()?;
    let needed = held.verdict.reviewers.filter(|reviewers| reviewers.count > 1)?.count;
    let count = format!("{} of {needed} approvals", held.approved_by.len());
    Some(if held.approved_by.is_empty() {
        count
    } else {
        format!("{count}: {}", held.approved_by.join(", "))
    })
}

fn time_left(expires_at: Timestamp) -> String {
    let seconds = expires_at.duration_since(Timestamp::now()).as_secs().max(0);
    let unit = if seconds < 3600 { 1 } else { 60 };
    format!("{:#}", SignedDuration::from_secs(seconds / unit * unit))
}

impl Show {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let desk = Desk::open(home)?;
        desk.sweep()?;
        let record = sayso_team::review::find(&desk, &self.id)?;
        let is_hosted = record.call.session.source == sayso_policy::Source::Managed;
        let sequel = is_hosted.then(|| desk.hosted_sequel(record.call.id)).transpose()?;
        let sequel = sequel.as_ref();
        if out.json { out.item(&record.documents_with(sequel)) } else { describe(&record, sequel, out) }
            .map(|()| ExitCode::SUCCESS)
    }
}

fn describe(record: &Record, sequel: Option<&sayso_desk::hosted::Sequel>, out: &mut Output) -> Result<()> {
    let (call, held, decision) = (&record.call, record.held.as_ref(), record.decision.as_ref());
    let waiting = held.filter(|_| record.is_pending());
    let left_to_agent = || {
        (record.effect() == sayso_policy::Effect::Inherit)
            .then(|| "left to the agent's own permissions".to_owned())
    };
    let facts = [
        ("Approval", held.map(|held| format!("{} ({})", held.approval_id, held.status.as_str()))),
        ("Tool", Some(call.tool_name.clone())),
        ("Call", Some(format!("{} at {}", call.tool_use_id, output::local_time(call.at)))),
        ("Session", Some(call.session.title.clone().unwrap_or_else(|| call.session.id.clone()))),
        ("Requester", requester(record)),
        ("Reviewers", approvals(record)),
        ("Folder", call.context.cwd.clone()),
        ("Rule", call.rule_id.clone()),
        ("Why", held.map(|held| held.verdict.reason.clone()).or_else(|| call.reason_code.clone())),
        ("Platform", call.context.evaluation.as_ref().map(ToString::to_string)),
        ("Time left", waiting.map(|held| time_left(held.expires_at))),
        (
            "Outcome",
            record
                .actor()
                .map(|actor| format!("{} by {actor}", record.effect().as_str()))
                .or_else(left_to_agent),
        ),
        ("Message", record.write_back.as_ref().and_then(|answer| answer.message.clone())),
        ("Note", decision.and_then(|decision| decision.note.clone())),
        ("Delivery", record.delivery.as_ref().map(ToString::to_string)),
        ("Result", sequel.and_then(|sequel| Some(sequel.result.as_ref()?.text.clone()))),
    ];
    for (label, fact) in facts.into_iter().filter_map(|(label, fact)| Some((label, fact?))) {
        out.line(format_args!("{:<10} {}", out.paint(DIM, label), visible_line(&fact)))?;
    }
    let input = call.input.as_deref().map_or("(pruned)".into(), |input| text::visible_json(input.get()));
    out.line(format_args!("{:<10} {input}", out.paint(DIM, "Input")))
}

impl Approve {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        self.decide(Outcome::Allow, None, home, out)
    }

    fn decide(
        self,
        outcome: Outcome,
        message: Option<String>,
        home: &Home,
        out: &mut Output,
    ) -> Result<ExitCode> {
        let answer = Answer { outcome, message, note: self.note };
        let record =
            sayso_team::review::decide(&Desk::open(home)?, &self.id, &Reviewer::local(Channel::Cli), answer)?;
        if record.is_pending() {
            output::say(format_args!("It still waits, with {}.", approvals(&record).unwrap_or_default()));
            record.entry().filter(|_| out.json).map(|entry| out.item(&entry)).transpose()?;
        } else if out.json {
            out.item(&record.decision)?;
        } else {
            let done = if outcome == Outcome::Allow { "Approved" } else { "Denied" };
            output::say(format_args!("{done}: {} {}", record.call.tool_name, output::gist(&record)));
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Deny {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        self.call.decide(Outcome::Deny, self.message, home, out)
    }
}
