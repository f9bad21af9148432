//! `sayso check`

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use sayso_agents::program::ProgramCall;
use sayso_desk::text::visible_line;
use sayso_desk::{Home, PolicyInForce};
use sayso_policy::{Call, Input, MAX_CALL_BYTES, Policy, Source, Tool, Verdict};

use crate::output::{self, DIM, Output};

#[derive(Args)]
pub struct Check {
    /// Judge by this policy instead of your own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A shell command. Without one, {"name", "input", "cwd"} is read from each line of standard input
    command: Option<String>,
}

impl Check {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let policy = Arc::new(match &self.policy {
            Some(path) => {
                let read = || Ok::<_, anyhow::Error>(Policy::parse(&std::fs::read_to_string(path)?)?);
                PolicyInForce::trying(home, read().with_context(|| path.display().to_string())?)
            }
            None => PolicyInForce::load(home)?,
        });
        if let Some(why) = &policy.broken {
            output::say(why);
        }
        let Some(command) = self.command else { return check_lines(&policy, out) };
        let input = Input::parse(&serde_json::json!({ "command": command }).to_string())?;
        let cwd = Some(std::env::current_dir()?.to_string_lossy().into_owned());
        let call = Call { cwd, ..Call::new(Source::ClaudeCode, Tool::named("Bash"), input) };
        print(&policy.judge(&call).verdict, out).map(|()| ExitCode::SUCCESS)
    }
}

/// Answers each line in turn. One that cannot be read is denied, and the command fails at the end.
fn check_lines(policy: &Arc<PolicyInForce>, out: &mut Output) -> Result<ExitCode> {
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
                policy.judge(&Call { source: claimed_source.unwrap_or(Source::ClaudeCode), ..call }).verdict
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
    out.line(format_args!("{:<7}  {}", out.effect(verdict.effect), visible_line(&verdict.reason)))?;
    for part in &verdict.parts {
        let reason = out.paint(DIM, visible_line(&part.reason));
        out.line(format_args!("  {:<7}  {}  {reason}", out.effect(part.effect), visible_line(&part.text)))?;
    }
    Ok(())
}
