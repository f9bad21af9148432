//! `sayso simulate`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use sayso_agents::claude_code::PermissionMode;
use sayso_agents::managed::AgentConfig;
use sayso_desk::text::{visible_json, visible_line};
use sayso_desk::{Home, PolicyInForce};
use sayso_policy::{Effect, Policy, Tool};
use sayso_simulate::{
    CallFilter, Fate, Machine, Platform, Prospect, Reading, Replay, Sources, Summary, Trial,
};

use crate::log::by_name;
use crate::output::{self, Output};
use crate::simulation_report::Report;
use crate::{REFUSED, policy_files, progress};

/// A comment on a pull request holds about 65,000 characters.
const CALLS_IN_MARKDOWN: usize = 40;
const PLACES_SHOWN: usize = 10;

#[derive(Args)]
pub struct Simulate {
    /// The policy to try instead of your own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The policy that it would replace: show what changes
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Exit 2 if there is such a call
    #[arg(long, value_name = "WHAT", requires = "against")]
    fail_on: Option<Gate>,
    /// Take the calls for this hosted agent's, and show what its configuration and the policy do together
    #[arg(long, value_name = "FILE")]
    agent: Option<PathBuf>,
    /// Apply one of Claude Code's permission modes
    #[arg(long, conflicts_with = "agent", value_parser = PossibleValuesParser::new(PermissionMode::KNOWN))]
    mode: Option<String>,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// List at most this many calls in each list
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Files or folders of history, or - for standard input. Without any, your log and Claude Code's transcripts
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Loosened,
    Changed,
}

#[derive(Args)]
#[command(next_help_heading = "List the calls behind a figure")]
struct Listing {
    /// Every call
    #[arg(long)]
    calls: bool,
    /// allow, inherit, ask or deny
    #[arg(long, value_parser = by_name::<Effect>)]
    effect: Option<Effect>,
    /// The effect under the other policy
    #[arg(long, value_name = "EFFECT", requires = "against", value_parser = by_name::<Effect>)]
    was: Option<Effect>,
    /// Those that would need a person
    #[arg(long)]
    prompts: bool,
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    #[arg(long, value_name = "FOLDER")]
    project: Option<String>,
    /// What really happened: allowed, approved, denied, refused, expired or unknown
    #[arg(long, value_name = "FATE", value_parser = by_name::<Fate>)]
    recorded: Option<Fate>,
    /// With --agent or --mode, such as runs_unseen or held
    #[arg(long, value_parser = by_name::<Prospect>)]
    outcome: Option<Prospect>,
}

impl Listing {
    fn filter(self) -> Option<CallFilter> {
        let filter = CallFilter {
            effect: self.effect,
            was: self.was,
            needs_person: self.prompts.then_some(true),
            tool: self.tool.map(|name| Tool::named(&name).to_string()),
            rule: self.rule,
            project: self.project,
            recorded: self.recorded,
            outcome: self.outcome,
            ..CallFilter::default()
        };
        (self.calls || filter != CallFilter::default()).then_some(filter)
    }
}

/// Calls that are listed after the figures.
pub struct List {
    pub key: &'static str,
    pub title: &'static str,
    pub filter: CallFilter,
}

impl Simulate {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let trial = Trial {
            policy: named_or_own(home, self.policy.as_deref())?,
            against: self.against.as_deref().map(policy_files::load).transpose()?,
            platform: match (&self.agent, self.mode) {
                (Some(file), _) => Platform::Agent(AgentConfig::read(file)?),
                (None, mode) => mode.map_or(Platform::Ignored, Platform::Mode),
            },
            machine: Machine::local(home),
        };
        let sources = Sources::new(home, &self.paths)?;
        let replay = progress::showing(|progress| Replay::run(sources, trial, progress))?;
        let summary = replay.summary();

        let list = |key, title, filter| List { key, title, filter };
        let denied = CallFilter::denied_now_allowed();
        let mut lists = vec![list("overruled", "Denied by a person, and allowed by this policy", denied)];
        lists.push(match self.listing.filter() {
            Some(filter) => list("matches", "Matching calls", filter),
            None => {
                list("changes", "Changed calls", CallFilter { changed: Some(true), ..CallFilter::default() })
            }
        });
        let limit = self.limit.unwrap_or(if self.markdown { CALLS_IN_MARKDOWN } else { usize::MAX });
        let printed = match out.json {
            true => print_json(&replay, &summary, &lists, limit, out),
            false => Report { out, is_markdown: self.markdown }.print(&replay, &summary, &lists, limit),
        };
        let printed = printed.and_then(|()| out.flush());
        tell_of_skipped_lines(&summary.reading);

        match self.fail_on {
            Some(Gate::Loosened) if summary.loosened > 0 => {
                output::say(format_args!("Loosened: {}", summary.loosened))
            }
            Some(Gate::Changed) if summary.changed > 0 => {
                output::say(format_args!("Changed: {}", summary.changed))
            }
            _ => return printed.map(|()| ExitCode::SUCCESS),
        }
        Ok(ExitCode::from(REFUSED))
    }
}

pub fn named_or_own(home: &Home, path: Option<&Path>) -> Result<Policy> {
    if let Some(path) = path {
        return policy_files::load(path);
    }
    let own = PolicyInForce::load(home)?;
    match own.broken {
        Some(why) => bail!(why),
        None => Ok(own.policy),
    }
}

pub fn tell_of_skipped_lines(reading: &Reading) {
    for skipped in reading.skipped.iter().take(PLACES_SHOWN) {
        output::say(visible_line(&format!("Skipped {skipped}")));
    }
    if let Some(more @ 1..) = reading.skipped_lines.checked_sub(PLACES_SHOWN as u64) {
        output::say(format_args!("Skipped {more} more lines; `sayso simulate --json` gives their places."));
    }
}

/// One object, whose lists are written as they are read.
fn print_json(
    replay: &Replay,
    summary: &Summary,
    lists: &[List],
    limit: usize,
    out: &mut Output,
) -> Result<()> {
    let figures = serde_json::to_string(summary)?;
    out.write(visible_json(figures.strip_suffix('}').unwrap_or_default()))?;
    for list in lists {
        out.write(format_args!(",\"{}\":[", list.key))?;
        let render = |call| serde_json::to_string(&call).map(|json| visible_json(&json).into_owned());
        for (index, call) in replay.calls(&list.filter, limit, render).1.enumerate() {
            out.write(format_args!("{}{}", if index > 0 { "," } else { "" }, call??))?;
        }
        out.write("]")?;
    }
    out.line("}")
}
