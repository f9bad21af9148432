//! `sayso hook`

use std::env;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use sayso_agents::{claude_code, codex, gemini};

#[derive(Args)]
pub struct Hook {
    pub agent: Agent,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Agent {
    ClaudeCode,
    Codex,
    Gemini,
}

impl Agent {
    pub fn hook(self) -> fn() -> ExitCode {
        match self {
            Self::ClaudeCode => claude_code::hook,
            Self::Codex => codex::hook,
            Self::Gemini => gemini::hook,
        }
    }
}

/// The hook, if the arguments are `hook` and its name.
pub fn named() -> Option<fn() -> ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [command, word] = arguments.as_slice() else { return None };
    match (command.to_str()?, word.to_str()?) {
        ("hook", claude_code::FOLLOW_COMMAND) => Some(claude_code::follow),
        ("hook", agent) => Agent::from_str(agent, false).ok().map(Agent::hook),
        _ => None,
    }
}
