//! `sayso suggest`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use sayso_desk::Home;
use sayso_desk::text::visible_line;
use sayso_simulate::{Machine, Sources, Suggestions};

use crate::output::{self, BOLD, DIM, Output};
use crate::progress;
use crate::simulate::{named_or_own, tell_of_skipped_lines};
use crate::simulation_report::{counted, number, share};

#[derive(Args)]
pub struct Suggest {
    /// The policy to add to instead of your own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Suggest at most this many rules
    #[arg(long, value_name = "N", default_value_t = 10)]
    max: usize,
    /// Files or folders of history, or - for standard input. Without any, your log and Claude Code's transcripts
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Suggest {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let policy = named_or_own(home, self.policy.as_deref())?;
        let (sources, machine) = (Sources::new(home, &self.paths)?, Machine::local(home));
        let suggestions = progress::showing(|progress| {
            sayso_simulate::suggest(sources, &policy, &machine, self.max, progress)
        })?;
        if out.json {
            out.item(&suggestions.added_to(&policy)?.to_json())?;
            output::say(headline(&suggestions));
        } else {
            describe(&suggestions, out)?;
        }
        out.flush()?;
        tell_of_skipped_lines(&suggestions.reading);
        Ok(ExitCode::SUCCESS)
    }
}

fn headline(Suggestions { calls, prompts, saved, rules, .. }: &Suggestions) -> String {
    let start = format!("{} of {} would need a person.", number(*prompts), counted(*calls, "call"));
    match rules.len() as u64 {
        0 => format!("{start} No safe rule would save two prompts or more."),
        rules => format!(
            "{start} {} would save {} ({}).",
            counted(rules, "rule"),
            number(*saved),
            share(*saved, *prompts)
        ),
    }
}

fn describe(suggestions: &Suggestions, out: &mut Output) -> Result<()> {
    out.line(headline(suggestions))?;
    for it in &suggestions.rules {
        let alone =
            (it.saves_alone < it.saves).then(|| format!(", {} of them by itself", number(it.saves_alone)));
        let title = out.paint(BOLD, &it.title);
        out.line(format_args!(
            "\n{title}  saves {}{}",
            counted(it.saves, "prompt"),
            alone.unwrap_or_default()
        ))?;
        out.line(format_args!("  {}", it.reach))?;
        for example in &it.examples {
            out.line(format_args!("    {}", visible_line(example)))?;
        }
        out.line(out.paint(DIM, format!("  {}", it.rule)))?;
    }
    if !suggestions.rules.is_empty() {
        out.line("\nNothing was changed. Copy the rules that you want into your policy, or accept them in the window.")?;
    }
    Ok(())
}
