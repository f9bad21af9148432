//! The command line, and which file answers each subcommand.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use sayso_desk::Home;

use crate::output::Output;

/// The approval desk for AI agents
#[derive(Parser)]
#[command(name = "sayso", version)]
pub struct Cli {
    /// Print JSON, one line per item
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the calls that wait, oldest first
    Queue,
    /// Show a call with its decision and write-back
    Show(crate::review::Show),
    /// Let a waiting call run
    Approve(crate::review::Approve),
    /// Refuse a waiting call
    Deny(crate::review::Deny),
    /// List the hosted connections and their health
    Connections,
    /// Show which of a hosted agent's tools run, ask or are left to auto, and the rules that cannot fire
    Tools(crate::tools::Tools),
    /// Watch hosted sessions without a window, and with --listen be a team's shared desk
    Serve(crate::serve::Serve),
    /// Join or manage a shared desk
    #[command(subcommand)]
    Team(crate::team::Team),
    /// List the grants that hold, or revoke one
    Grants(crate::grants::Grants),
    /// List, export, verify or prune the history of calls
    Log(crate::log::Log),
    /// Judge a shell command, or JSON Lines of calls on standard input, and store nothing
    Check(crate::check::Check),
    /// Show, lint, test, compare, import or export a policy
    #[command(subcommand)]
    Policy(crate::policy::PolicyCommand),
    /// Replay past calls under a policy, or show what would change between two
    Simulate(crate::simulate::Simulate),
    /// Propose the few safe rules that would remove most prompts; with --json, print the policy with them added
    Suggest(crate::suggest::Suggest),
    /// Read one call on standard input, wait for its answer, and exit 0 on allow or 2 on deny
    Ask {
        /// Answer an Agent SDK's hook events, one on each line, as Sayso's SDK packages do
        #[arg(long)]
        agent_sdk: bool,
    },
    /// Stand between an MCP client, on standard input and output, and a server
    Mcp(crate::mcp::Gate),
    /// Put an agent's calls before the policy
    #[command(subcommand)]
    Connect(crate::connect::Connect),
    /// Undo `connect`
    #[command(subcommand)]
    Disconnect(crate::connect::Disconnect),
    /// Answer one hook event on standard input; `connect` tells the agent to run this
    Hook(crate::hook::Hook),
    /// Check each connection, and say what to do about each fault
    Doctor,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Man { folder: std::path::PathBuf },
}

impl Cli {
    pub fn run(self, page: sayso_server::PageFiles) -> anyhow::Result<ExitCode> {
        let (home, mut output) = (&Home::from_env()?, Output::new(self.json));
        let out = &mut output;
        let code = match self.command {
            Command::Queue => crate::review::queue(home, out),
            Command::Show(show) => show.run(home, out),
            Command::Approve(approve) => approve.run(home, out),
            Command::Deny(deny) => deny.run(home, out),
            Command::Connections => crate::managed::connections(home, out),
            Command::Tools(tools) => tools.run(home, out),
            Command::Serve(serve) => serve.run(home, page),
            Command::Team(team) => team.run(home, out),
            Command::Grants(grants) => grants.run(home, out),
            Command::Log(log) => log.run(home, out),
            Command::Check(check) => check.run(home, out),
            Command::Policy(command) => command.run(home, out),
            Command::Ask { agent_sdk: true } => Ok(sayso_agents::claude_code::sdk_callbacks()),
            Command::Ask { agent_sdk: false } => crate::ask::run(home, out),
            Command::Simulate(simulate) => simulate.run(home, out),
            Command::Suggest(suggest) => suggest.run(home, out),
            Command::Mcp(gate) => gate.run(home),
            Command::Connect(connect) => connect.run(home, out),
            Command::Disconnect(disconnect) => disconnect.run(home, out),
            Command::Hook(hook) => Ok(hook.agent.hook()()),
            Command::Doctor => crate::doctor::run(home, out),
            Command::Completions { shell } => crate::manual::completions(shell, out),
            Command::Man { folder } => crate::manual::pages(&folder),
        };
        let flushed = output.flush();
        code.and_then(|code| flushed.map(|()| code))
    }
}
