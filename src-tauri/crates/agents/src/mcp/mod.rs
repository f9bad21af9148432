//! A gate between any MCP client, on standard input and output, and one server.
//!
//! [`relay`] carries messages and knows which requests are open. [`gate`] decides about tool calls.

mod config;
mod gate;
mod http;
mod message;
mod relative;
mod relay;
mod stdio;
mod tools;

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::{env, io, thread};

use sayso_desk::{Desk, Home};
use serde_json::Value;
use url::Url;

pub(crate) use config::check;
pub use config::{Rewrite, ServerChange, URL_VARIABLE, connect, disconnect};
pub(crate) use relative::judge;

use self::gate::Gate;
use self::relay::Relay;

pub enum Upstream {
    Command { program: OsString, args: Vec<OsString> },
    Http { url: Url, headers: Vec<(String, String)> },
}

impl Upstream {
    /// The folders among the server's arguments, as in `/data` or `--root=~/data`.
    fn folders(&self) -> Vec<PathBuf> {
        let Self::Command { args, .. } = self else { return Vec::new() };
        let words = args
            .iter()
            .filter_map(|arg| arg.to_str())
            .flat_map(|arg| [Some(arg), arg.split_once('=').map(|it| it.1)]);
        let folder = |word: &str| match Path::new(word).strip_prefix("~") {
            Ok(rest) => Some(env::home_dir()?.join(rest)),
            Err(_) => path::absolute(word).ok(),
        };
        words.flatten().filter_map(folder).filter(|folder| folder.is_dir()).collect()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("cannot start the MCP server {program}: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("cannot reach the MCP server: {0}")]
    Http(String),
    #[error("{0}")]
    ServerEnded(String),
    #[error(transparent)]
    Desk(#[from] sayso_desk::Error),
}

trait Server: Send + Sync {
    /// Queues one message, and never waits for the server. A failure is reported to the [`Relay`].
    /// A tool call comes with its tool's schema.
    fn send(&self, line: &str, input_schema: Option<&Value>);
    /// Lets the server finish what it was sent, and ends the connection.
    fn close(&self);
}

enum Ending {
    Client,
    Server(String),
}

/// Runs until the client or the server ends. Rules know the tools as `mcp__NAME__TOOL`.
pub fn run(home: &Home, name: &str, upstream: Upstream) -> Result<(), GateError> {
    let (end, ending) = mpsc::channel();
    let relay = Relay::start(Desk::open(home)?, end.clone());
    let folders = upstream.folders();
    let server: Box<dyn Server> = match upstream {
        Upstream::Command { program, args } => {
            Box::new(stdio::StdioServer::start(&program, &args, relay.clone())?)
        }
        Upstream::Http { url, headers } => Box::new(http::HttpServer::connect(url, &headers, relay.clone())?),
    };
    let gate = Arc::new(Gate::new(name, folders, relay, server));
    thread::spawn({
        let gate = Arc::clone(&gate);
        move || {
            let _ = stdio::for_each_line(io::stdin().lock(), |line| gate.take_from_client(line));
            let _ = end.send(Ending::Client);
        }
    });
    let first = ending.recv().unwrap_or(Ending::Client);
    gate.shut_down();
    match first {
        Ending::Client => Ok(()),
        Ending::Server(why) => Err(GateError::ServerEnded(why)),
    }
}

/// A panic while judging one call denies that call, and must not take the others with it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
