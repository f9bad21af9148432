//! `sayso connect` and `sayso disconnect`

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Subcommand;
use sayso_agents::claude_code;
use sayso_agents::local::{HookChange, HookState};
use sayso_desk::Home;

use crate::output::{Output, say};

#[derive(Subcommand)]
pub enum Connect {
    /// Add Sayso's hooks to Claude Code's user settings
    ClaudeCode,
    /// Govern hosted Managed Agents sessions. The API key comes from ANTHROPIC_API_KEY, else from standard input
    Managed(crate::managed::Connect),
}

#[derive(Subcommand)]
pub enum Disconnect {
    /// Take Sayso's hooks out of Claude Code's user settings
    ClaudeCode,
    /// Remove hosted connections and their keys: those named, or every one
    Managed(crate::managed::Disconnect),
}

impl Connect {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        match self {
            Self::ClaudeCode => connect_claude_code(out),
            Self::Managed(managed) => managed.run(home, out),
        }
    }
}

impl Disconnect {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        match self {
            Self::ClaudeCode => disconnected("Claude Code", &claude_code::disconnect()?, out),
            Self::Managed(managed) => managed.run(home, out),
        }
    }
}

fn connect_claude_code(out: &mut Output) -> Result<ExitCode> {
    let sayso = this_binary()?;
    let code = connected("Claude Code", &claude_code::connect(&sayso)?, out)?;
    if claude_code::status(&sayso)?.state == HookState::SwitchedOff {
        say("No hook will run until you remove \"disableAllHooks\" from that file.");
    }
    Ok(code)
}

/// The link on the `PATH` if there is one, since a package manager moves its target with each update.
pub fn this_binary() -> Result<PathBuf> {
    let binary =
        env::current_exe().and_then(fs::canonicalize).context("cannot tell where this program is")?;
    let name = binary.file_name().unwrap_or_default();
    let linked = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(name))
        .find(|link| link.is_absolute() && fs::canonicalize(link).is_ok_and(|target| target == binary));
    Ok(linked.unwrap_or(binary))
}

fn connected(agent: &str, change: &HookChange, out: &mut Output) -> Result<ExitCode> {
    let (state, file) =
        (if change.changed { "is now" } else { "was already" }, change.settings_file.display());
    report(change, format!("{agent} {state} connected. The hooks are in {file}."), out)
}

fn disconnected(agent: &str, change: &HookChange, out: &mut Output) -> Result<ExitCode> {
    let (state, file) =
        (if change.changed { "is no longer" } else { "was not" }, change.settings_file.display());
    report(change, format!("{agent} {state} connected in {file}."), out)
}

fn report(change: &HookChange, message: String, out: &mut Output) -> Result<ExitCode> {
    say(message);
    if out.json {
        out.item(change)?;
    }
    Ok(ExitCode::SUCCESS)
}
