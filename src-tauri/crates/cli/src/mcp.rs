//! `sayso mcp`, `sayso connect mcp` and `sayso disconnect mcp`

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};
use sayso_agents::mcp::{self, Rewrite, ServerChange, URL_VARIABLE, Upstream};
use sayso_desk::Home;
use sayso_desk::text::visible_line;

use crate::connect::this_binary;
use crate::output::{Output, say};

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
pub struct Gate {
    /// The server's name; rules know its tools as mcp__NAME__TOOL
    #[arg(long, allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// The address of a Streamable HTTP server, or SAYSO_URL for the value of that environment variable
    #[arg(long)]
    url: Option<String>,
    /// Send this HTTP header, with the value of this environment variable
    #[arg(long, value_name = "HEADER=VARIABLE", conflicts_with = "command")]
    header: Vec<String>,
    /// Sayso's folder, for a client that does not pass on SAYSO_HOME
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
    /// The command that starts the server
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Gate {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let upstream = match self.command.split_first() {
            Some((program, args)) => Upstream::Command { program: program.clone(), args: args.to_vec() },
            None => Upstream::Http {
                url: url(self.url.unwrap_or_default())?.parse().context("--url")?,
                headers: self.header.iter().map(|pair| header(pair)).collect::<Result<_>>()?,
            },
        };
        let given_home = self.home.map(std::path::absolute).transpose()?.map(Home::at);
        mcp::run(given_home.as_ref().unwrap_or(home), &self.name, upstream)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn url(given: String) -> Result<String> {
    if given == URL_VARIABLE { env::var(given).context(URL_VARIABLE) } else { Ok(given) }
}

/// The argument is never quoted in an error, in case the secret itself was given.
fn header(pair: &str) -> Result<(String, String)> {
    let found =
        pair.split_once('=').and_then(|(name, variable)| Some((name.to_owned(), env::var(variable).ok()?)));
    found.context("--header takes HEADER=VARIABLE, where VARIABLE names an environment variable that is set")
}

#[derive(Args)]
pub struct ClientFile {
    /// The client's JSON configuration
    #[arg(default_value = ".mcp.json")]
    file: PathBuf,
    /// Only this server; may be repeated
    #[arg(long, value_name = "NAME")]
    server: Vec<String>,
}

impl ClientFile {
    pub fn connect(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        report(&mcp::connect(home, &self.file, &self.server, &this_binary()?)?, out)
    }

    pub fn disconnect(self, out: &mut Output) -> Result<ExitCode> {
        report(&mcp::disconnect(&self.file, &self.server)?, out)
    }
}

fn report(changes: &[ServerChange], out: &mut Output) -> Result<ExitCode> {
    for change in changes {
        let server = visible_line(&change.server);
        match change.rewrite {
            _ if out.json => out.item(change)?,
            Rewrite::Wrapped => say(format_args!("{server} is behind the gate once its client restarts.")),
            Rewrite::Restored => say(format_args!("{server} is no longer behind the gate.")),
            Rewrite::Unchanged => say(format_args!("{server} needed no change.")),
            Rewrite::Skipped(why) => say(format_args!("{server} is NOT behind the gate: {why}.")),
        }
    }
    Ok(ExitCode::SUCCESS)
}
