//! `sayso log`

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use jiff::civil::DateTime;
use jiff::{Span, Timestamp, Zoned};
use sayso_desk::text::visible_line;
use sayso_desk::{Channel, Desk, ExportFormat, Home, LogFilter, Record, Reviewer, Status};
use sayso_policy::Effect;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::output::{self, BOLD, DIM, Output};

#[derive(Args)]
pub struct Log {
    #[command(subcommand)]
    action: Option<Action>,
    /// Show at most this many calls
    #[arg(short = 'n', long)]
    limit: Option<u64>,
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// allow, deny, ask or inherit
    #[arg(long, value_parser = by_name::<Effect>)]
    effect: Option<Effect>,
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Who decided, such as user:alex, policy or platform
    #[arg(long)]
    actor: Option<String>,
    /// Text in the input
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// A date, a time or an age such as 2h or 30d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,
    /// jsonl, which is the same as --json, or csv
    #[arg(long, visible_alias = "export", value_parser = by_name::<ExportFormat>)]
    format: Option<ExportFormat>,
    /// Leave keys, tokens and passwords as they are
    #[arg(long)]
    unmasked: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Check the hash chain
    Verify,
    /// Drop the inputs of old calls; the chain still verifies
    Prune {
        /// A date, a time or an age such as 30d
        #[arg(long, visible_alias = "older-than", value_name = "WHEN", value_parser = moment, default_value = "90d")]
        before: Timestamp,
    },
}

impl Log {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let desk = Desk::open(home)?;
        match self.action {
            None => self.list(&desk, out),
            Some(Action::Verify) => verify(&desk, out),
            Some(Action::Prune { before }) => prune(&desk, before, out),
        }
        .map(|()| ExitCode::SUCCESS)
    }

    fn list(self, desk: &Desk, out: &mut Output) -> Result<()> {
        // History can be read from a store that cannot be written.
        desk.sweep().unwrap_or_else(output::say);
        let filter = LogFilter {
            session_id: self.session,
            tool: self.tool,
            effect: self.effect,
            rule_id: self.rule,
            actor: self.actor,
            text: self.search,
            since: self.since,
            until: self.until,
            ..LogFilter::default()
        };
        let format = self.format.or(out.json.then_some(ExportFormat::Jsonl));
        out.write(format.map(ExportFormat::header).unwrap_or_default())?;
        desk.each_logged(filter, self.limit.unwrap_or(u64::MAX), |record| {
            let record = if self.unmasked { record } else { record.masked()? };
            match format {
                Some(format) => out.write(format.line(&record)?),
                None => describe(&record, out),
            }
        })
    }
}

fn describe(record: &Record, out: &mut Output) -> Result<()> {
    let call = &record.call;
    let expiry = record
        .decision
        .as_ref()
        .filter(|_| record.held.as_ref().is_some_and(|it| it.status == Status::Expired));
    let reason_code = expiry
        .and_then(|it| it.reason_code.as_deref())
        .or(call.reason_code.as_deref().filter(|it| *it != "default"));
    let rule = call.rule_id.as_deref().filter(|_| expiry.is_none());
    let cause = [record.actor().filter(|actor| *actor != "policy"), rule.or(reason_code)];
    let cause: Vec<_> = cause.into_iter().flatten().collect();
    out.line(format_args!(
        "{}  {:<7}  {}  {}  {}",
        out.paint(DIM, format!("{:>5}  {}", call.id, output::local_time(call.at))),
        out.effect(record.effect()),
        out.paint(BOLD, visible_line(&call.tool_name)),
        output::gist(record),
        out.paint(DIM, visible_line(&cause.join(", "))),
    ))
}

fn verify(desk: &Desk, out: &mut Output) -> Result<()> {
    let verification = desk.verify_log()?;
    if out.json {
        out.item(&verification)?;
    } else if verification.ok {
        out.line(format_args!(
            "The log is intact: {} rows, ending in {}",
            verification.rows, verification.head
        ))?;
    }
    match verification.fault {
        Some(fault) => bail!("the log was tampered with or is damaged: {fault}"),
        None => Ok(()),
    }
}

fn prune(desk: &Desk, before: Timestamp, out: &mut Output) -> Result<()> {
    let pruned = desk.prune_log(before, &Reviewer::local(Channel::Cli).actor)?;
    match out.json {
        true => out.item(&serde_json::json!({ "pruned": pruned, "before": before })),
        false => {
            out.line(format_args!("Inputs dropped from before {}: {pruned}", output::local_time(before)))
        }
    }
}

/// A plain enum by its name in JSON.
pub fn by_name<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let now = Zoned::now();
    let local = || Some(text.parse::<DateTime>().ok()?.to_zoned(now.time_zone().clone()).ok()?.timestamp());
    let ago = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
    let moment = text.parse().ok().or_else(local).or_else(ago);
    moment.ok_or_else(|| {
        "give a date such as 2027-01-31, a time such as 2027-01-31T09:00, or an age such as 30d".to_owned()
    })
}
