//! `sayso check`

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use sayso_agents::program::ProgramCall;
use sayso_desk::text::{shortened, visible_line};
use sayso_desk::{Home, PolicyInForce};
use sayso_policy::{Call, MAX_CALL_BYTES, Part, PartKind, Source, Verdict};

use crate::output::{self, DIM, Output};
use crate::policy_files;

#[derive(Args)]
pub struct Check {
    /// Judge by this policy instead of your own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Judge by this Claude Code settings file: its rules and the read-only preset
    #[arg(long, value_name = "FILE", conflicts_with = "policy")]
    settings: Option<PathBuf>,
    /// A shell command. Without one, {"name", "input", "cwd"} is read from each line of standard input
    command: Option<String>,
}

impl Check {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let imported = self.settings.as_deref().map(|path| policy_files::import(home, path)).transpose()?;
        let policy = Arc::new(match (&self.policy, &imported) {
            (Some(path), _) => PolicyInForce::trying(home, policy_files::load(path)?),
            (_, Some(import)) => PolicyInForce::trying(home, import.as_settings()?),
            _ => PolicyInForce::load(home)?,
        });
        let project = imported.and_then(|import| import.project);
        let judge = |mut call: Call| {
            let is_inside =
                |project: &&String| call.cwd.as_ref().is_some_and(|cwd| Path::new(cwd).starts_with(project));
            call.project = call.project.take().or_else(|| project.as_ref().filter(is_inside).cloned());
            policy.judge(&call).verdict
        };
        if let Some(why) = &policy.broken {
            output::say(why);
        }
        let Some(command) = self.command else { return check_lines(&judge, out) };
        let cwd = Some(std::env::current_dir()?.to_string_lossy().into_owned());
        let call = Call { cwd, ..Call::of_command(&command)? };
        print(&judge(call), out).map(|()| ExitCode::SUCCESS)
    }
}

/// Answers each line in turn. One that cannot be read is denied, and the command fails at the end.
fn check_lines(judge: &dyn Fn(Call) -> Verdict, out: &mut Output) -> Result<ExitCode> {
    let mut stdin = BufReader::with_capacity(256 * 1024, io::stdin());
    let (mut line, mut code) = (Vec::new(), ExitCode::SUCCESS);
    for number in 1.. {
        // A program that sends one call at a time waits for each answer.
        if stdin.buffer().is_empty() {
            out.flush()?;
        }
        line.clear();
        if stdin.by_ref().take(MAX_CALL_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.len() > MAX_CALL_BYTES && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        let verdict = match ProgramCall::parse(&line) {
            Ok(ProgramCall { call, claimed_source, .. }) => {
                judge(Call { source: claimed_source.unwrap_or(Source::ClaudeCode), ..call })
            }
            Err(error) => {
                output::say(format_args!("sayso: line {number}: {error}"));
                code = ExitCode::FAILURE;
                Verdict::without_rule(sayso_policy::Effect::Deny, "input_invalid", error.to_string())
            }
        };
        print(&verdict, out)?;
    }
    Ok(code)
}

fn print(verdict: &Verdict, out: &mut Output) -> Result<()> {
    if out.json {
        return out.item(verdict);
    }
    out.line(format_args!(
        "{:<7}  {}",
        out.effect(verdict.effect),
        explained(&verdict.reason, &verdict.rule_id)
    ))?;
    let text = |part: &Part| {
        let verb = match part.kind {
            PartKind::Read => "read ",
            PartKind::Write => "write ",
            _ => "",
        };
        format!("{verb}{}", visible_line(&shortened(&part.text, 200)))
    };
    let width = verdict
        .parts
        .iter()
        .map(|part| text(part).chars().count())
        .filter(|width| *width <= 48)
        .max()
        .unwrap_or(0);
    for part in &verdict.parts {
        let reason = out.paint(DIM, explained(&part.reason, &part.rule_id));
        out.line(format_args!("  {:<7}  {:<width$}  {reason}", out.effect(part.effect), text(part)))?;
    }
    Ok(())
}

fn explained(reason: &str, rule_id: &Option<String>) -> String {
    match rule_id.as_ref().filter(|id| !reason.contains(*id)) {
        Some(id) => visible_line(&format!("{reason} ({id})")),
        None => visible_line(reason),
    }
}
