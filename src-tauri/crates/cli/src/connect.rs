//! `sayso connect` and `sayso disconnect`

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use sayso_agents::local::{HookChange, HookFile, HookState};
use sayso_agents::{claude_code, codex, gemini};
use sayso_desk::{Home, write_atomically};
use sayso_policy::Surroundings;

use crate::output::{Output, say};
use crate::policy_files;

#[derive(Subcommand)]
pub enum Connect {
    /// Add Sayso's hooks to Claude Code's user settings
    ClaudeCode {
        /// Make the permission rules in those settings your first policy, without being asked
        #[arg(long)]
        import: bool,
    },
    /// Add Sayso's hook to Codex's hooks.json, and mark it as trusted there
    Codex,
    /// Add Sayso's hook to Gemini CLI's user settings
    Gemini,
    /// Put the gate in front of the servers in an MCP client's configuration
    Mcp(crate::mcp::ClientFile),
    /// Govern hosted Managed Agents sessions. The API key comes from ANTHROPIC_API_KEY, else from standard input
    Managed(crate::managed::Connect),
}

#[derive(Subcommand)]
pub enum Disconnect {
    /// Take Sayso's hooks out of Claude Code's user settings
    ClaudeCode,
    /// Take Sayso's hook out of Codex's hooks.json
    Codex,
    /// Take Sayso's hook out of Gemini CLI's user settings
    Gemini,
    /// Restore the servers in an MCP client's configuration
    Mcp(crate::mcp::ClientFile),
    /// Remove hosted connections and their keys: those named, or every one
    Managed(crate::managed::Disconnect),
}

impl Connect {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        match self {
            Self::ClaudeCode { import } => {
                let code = connect("Claude Code", &claude_code::settings()?, out)?;
                offer_import(home, import).map(|()| code)
            }
            Self::Codex => connect_codex(out),
            Self::Gemini => {
                connect("Gemini CLI", &gemini::settings()?, out).inspect(|_| say(gemini::UNTRUSTED_FOLDERS))
            }
            Self::Mcp(file) => file.connect(home, out),
            Self::Managed(managed) => managed.run(home, out),
        }
    }
}

impl Disconnect {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        match self {
            Self::ClaudeCode => disconnected("Claude Code", &claude_code::disconnect()?, out),
            Self::Codex => disconnected("Codex", &codex::settings()?.disconnect()?, out),
            Self::Gemini => disconnected("Gemini CLI", &gemini::settings()?.disconnect()?, out),
            Self::Mcp(file) => file.disconnect(out),
            Self::Managed(managed) => managed.run(home, out),
        }
    }
}

fn connect(agent: &str, settings: &HookFile, out: &mut Output) -> Result<ExitCode> {
    let sayso = this_binary()?;
    let change = settings.connect(&sayso)?;
    let (state, file) =
        (if change.changed { "is now" } else { "was already" }, change.settings_file.display());
    let code = report(&change, format!("{agent} {state} connected in {file}."), out)?;
    if settings.status(&sayso)?.state == HookState::SwitchedOff {
        say("That file also switches hooks off, so no call meets the policy until you remove that setting.");
    }
    Ok(code)
}

/// Asks only where somebody can answer, and never replaces a policy.
fn offer_import(home: &Home, is_wanted: bool) -> Result<()> {
    let (settings, policy) = (claude_code::config_folder()?.join("settings.json"), home.policy_path());
    if policy.symlink_metadata().is_ok() {
        ensure!(
            !is_wanted,
            "{} exists; `sayso policy import` prints the rules to add to it",
            policy.display()
        );
        return Ok(());
    }
    let found = sayso_policy::import(&policy_files::settings(&settings)?, &Surroundings::default());
    let rules = found.map_or(0, |import| import.rules.len());
    let offer =
        format!("Permission rules in those settings: {rules}. Imported, they hold for every local agent.");
    if !is_wanted {
        if rules == 0 {
            return Ok(());
        }
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            say(format_args!("{offer} To import them, run `sayso connect claude-code --import`."));
            return Ok(());
        }
        eprint!("{offer} Import them? [y/N] ");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            return Ok(());
        }
    }
    let text = policy_files::import(home, &settings)?.policy_text();
    home.create()?;
    write_atomically(&policy, text.as_bytes())?;
    say(format_args!("The policy is now {}.", policy.display()));
    Ok(())
}

fn connect_codex(out: &mut Output) -> Result<ExitCode> {
    let settings = codex::settings()?;
    let code = connect("Codex", &settings, out)?;
    match codex::trust(&settings) {
        Ok(()) => say("The hook is marked as trusted in Codex's configuration."),
        Err(error) => {
            say(format_args!("Codex will SKIP the hook until you trust it with /hooks there ({error})."))
        }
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
