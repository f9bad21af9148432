//! `sayso connect managed`, `sayso disconnect managed` and `sayso connections`

use std::io::{self, BufRead, IsTerminal, Read};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::ArgGroup;
use sayso_agents::managed::{self, KEY_VARIABLE, NewConnection};
use sayso_desk::hosted::{Connection, Mode};
use sayso_desk::secrets::{Place, Secret};
use sayso_desk::text::visible_line;
use sayso_desk::{Desk, Home};

use crate::output::{BOLD, Output, say};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("governed").required(true).multiple(true)))]
pub struct Connect {
    /// Govern this session
    #[arg(long = "session", value_name = "ID", group = "governed")]
    sessions: Vec<String>,
    /// Govern every session of this agent
    #[arg(long = "agent", value_name = "ID", group = "governed")]
    agents: Vec<String>,
    /// Govern every session in the workspace
    #[arg(long, group = "governed", conflicts_with_all = ["sessions", "agents"])]
    all: bool,
    /// HTTPS, or HTTP on this machine
    #[arg(long, value_name = "URL", default_value = managed::DEFAULT_BASE_URL)]
    base_url: String,
    /// For a key that spans workspaces, or to watch all of several workspaces
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    /// Send only what a person decides (the default with --all)
    #[arg(long, conflicts_with = "enforce")]
    observe: bool,
    /// Also send the answers of rules, and a denial on expiry
    #[arg(long)]
    enforce: bool,
}

impl Connect {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let new = NewConnection {
            all: self.all,
            agents: self.agents,
            sessions: self.sessions,
            base_url: Some(self.base_url),
            workspace: self.workspace,
            mode: self.observe.then_some(Mode::Observe).or(self.enforce.then_some(Mode::Enforce)),
            key: Secret::from_env(KEY_VARIABLE).is_none().then(read_key).transpose()?,
            keep_key: false,
        };
        let connected = block_on(managed::connect(home, new))??;
        if out.json {
            out.item(&connected)?;
        }
        let connection = &connected.connection;
        say(match connection.mode {
            Mode::Enforce => {
                format!("Connected {}: the policy governs {}.", connection.id, connection.describe())
            }
            Mode::Observe => format!(
                "Connected {}: observing {}. Only what a person decides is sent; --enforce lets rules answer.",
                connection.id,
                connection.describe()
            ),
        });
        say(match &connected.key_place {
            Place::Keychain => "The key is in the keychain.".to_owned(),
            Place::File { path } => {
                format!("There is no keychain, so the key is in {}, for you alone.", path.display())
            }
        });
        if let Some(why) = &connected.untried {
            say(format_args!("It could not be tried just now: {why}"));
        }
        connected.agents.iter().for_each(|agent| crate::tools::point_out_gaps(agent, None));
        if !managed::is_watched(home)? {
            say("Calls reach the queue while the app or `sayso serve` runs.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read_key() -> io::Result<Secret> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password("API key: ").map(Secret::from);
    }
    let mut line = String::new();
    io::stdin().lock().take(16 * 1024).read_line(&mut line)?;
    Ok(line.into())
}

#[derive(clap::Args)]
pub struct Disconnect {
    /// A connection's id, as `sayso connections` lists it
    #[arg(value_name = "CONNECTION")]
    ids: Vec<String>,
    /// The connections that name this session
    #[arg(long = "session", value_name = "ID")]
    sessions: Vec<String>,
    /// The connections that name this agent
    #[arg(long = "agent", value_name = "ID")]
    agents: Vec<String>,
    /// The connections that were made with --all
    #[arg(long)]
    all: bool,
}

impl Disconnect {
    pub fn run(self, home: &Home, out: &mut Output) -> Result<ExitCode> {
        let desk = Desk::open(home)?;
        let every_one =
            !self.all && self.ids.is_empty() && self.sessions.is_empty() && self.agents.is_empty();
        let mut connections = desk.hosted_connections()?;
        connections.retain(|(connection, _)| every_one || self.names(connection));
        match (connections.is_empty(), every_one) {
            (true, true) => say("There is no hosted connection."),
            (true, false) => bail!("no hosted connection matches; `sayso connections` lists them"),
            (false, _) => {}
        }
        for (connection, _) in connections {
            managed::disconnect(&desk, &connection.id)?;
            if out.json {
                out.item(&connection)?;
            }
            say(format_args!("Disconnected {}: {}.", connection.id, connection.describe()));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn names(&self, connection: &Connection) -> bool {
        self.ids.contains(&connection.id)
            || (self.all && connection.all)
            || self.sessions.iter().any(|id| connection.sessions.contains(id))
            || self.agents.iter().any(|id| connection.agents.contains(id))
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work))
}

pub fn connections(home: &Home, out: &mut Output) -> Result<ExitCode> {
    let statuses = managed::connections(&Desk::open(home)?)?;
    for status in &statuses {
        if out.json {
            out.item(status)?;
            continue;
        }
        let title = out.paint(BOLD, visible_line(&status.title));
        out.line(format_args!("{}  {title}  {}", status.connection.id, visible_line(&status.summary())))?;
    }
    if statuses.is_empty() && !out.json {
        say("There is no hosted connection. `sayso connect managed` adds one.");
    }
    Ok(ExitCode::SUCCESS)
}

/// A queue that lacks a connection's calls must not pass for an empty one.
pub fn warn_of_hidden_calls(desk: &Desk) -> Result<()> {
    for status in managed::connections(desk)?.iter().filter(|status| status.may_hide_calls()) {
        say(format_args!("Calls from {} may be missing. {}", status.title, status.summary()));
    }
    Ok(())
}
