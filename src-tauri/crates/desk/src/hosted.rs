//! What the store keeps for hosted sessions: connections, their health, and how far each session was read.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::store::Durability;
use crate::{CallId, Change, Desk, Result};

/// Ordered so that, where two connections are equally specific, the greater one governs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export, rename = "HostedMode")]
pub enum Mode {
    /// Sends only what a person decides.
    Observe,
    /// Also sends the answers of rules, and a denial on expiry.
    Enforce,
}

/// It holds no key: that is in [`secrets`](crate::secrets), under the connection's id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export, rename = "HostedConnection")]
pub struct Connection {
    pub id: String,
    pub base_url: String,
    pub workspace: Option<String>,
    pub all: bool,
    pub agents: Vec<String>,
    pub sessions: Vec<String>,
    pub mode: Mode,
    /// The key was taken from the environment, which may then stand in for a keychain that is out of reach.
    pub key_from_environment: bool,
    pub saved_at: Timestamp,
}

/// How directly a connection names a session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    All,
    Agent,
    Session,
}

impl Connection {
    /// Whether it governs sessions that have to be found.
    pub fn discovers(&self) -> bool {
        self.all || !self.agents.is_empty()
    }

    /// Of the connections that have a claim on a session, the one with the greatest governs it.
    pub fn claim(&self, session: &str, agent: Option<&str>) -> Option<(Reach, Mode)> {
        let reach = if self.sessions.iter().any(|id| id == session) {
            Reach::Session
        } else if self.agents.iter().any(|id| Some(&**id) == agent) {
            Reach::Agent
        } else {
            self.all.then_some(Reach::All)?
        };
        Some((reach, self.mode))
    }

    /// What it governs, in words.
    pub fn describe(&self) -> String {
        let named = |one: &str, ids: &[String]| match ids {
            [] => None,
            [id] => Some(format!("{one} {id}")),
            [_, _] | [_, _, _] => Some(format!("{one}s {}", ids.join(", "))),
            _ => Some(format!("{} {one}s", ids.len())),
        };
        let all = self.all.then(|| "all sessions".to_owned());
        let parts = [all, named("agent", &self.agents), named("session", &self.sessions)];
        let governed = parts.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        self.workspace.iter().fold(governed, |governed, workspace| format!("{governed} in {workspace}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export, rename = "HostedHealthState")]
pub enum HealthState {
    /// Neither the app nor `sayso serve` runs.
    Unwatched,
    Connecting,
    Live,
    /// Calls may be missing from the queue until this passes.
    Retrying,
    /// Calls are missing from the queue until a person acts, as when the key has expired.
    Refused,
    /// Every session that it names has ended.
    Ended,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export, rename = "HostedHealth")]
pub struct Health {
    pub state: HealthState,
    pub reason: Option<String>,
    /// The sessions that are followed event by event.
    pub following: usize,
    /// Those of them that are polled, since they have no stream.
    pub polled: usize,
    /// Present until every session from before the watcher's start has been looked at.
    pub catch_up: Option<CatchUp>,
}

impl Health {
    pub fn new(state: HealthState) -> Self {
        Self { state, reason: None, following: 0, polled: 0, catch_up: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export, rename = "HostedCatchUp")]
pub struct CatchUp {
    pub done: usize,
    pub total: usize,
    /// The total is still growing.
    pub listing: bool,
}

/// A session that a connection has met.
#[derive(Debug, Clone)]
pub struct SessionMark {
    pub session_id: String,
    pub connection_id: String,
    pub base_url: String,
    pub agent_id: Option<String>,
    /// Its line in the listing when it was last found to be finished, or `None` while it is followed.
    pub finished_as: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

/// What is learned of a call after it was stored. It is pruned with the input.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, TS)]
#[ts(export, rename = "HostedSequel")]
pub struct Sequel {
    pub result: Option<ToolResult>,
    /// What a subagent said just before its call.
    pub subagent_said: Option<String>,
}

impl Desk {
    /// Each connection, with the health that a watcher last wrote for it.
    pub fn hosted_connections(&self) -> Result<Vec<(Connection, Option<Health>)>> {
        self.store.hosted_connections()
    }

    /// Replaces any connection with this id.
    pub fn save_hosted_connection(&self, connection: &Connection) -> Result<()> {
        self.store.write(Durability::Full, |write| write.save_hosted_connection(connection))?;
        self.announce(Change::Queue);
        Ok(())
    }

    pub fn remove_hosted_connection(&self, id: &str) -> Result<()> {
        self.store.write(Durability::Full, |write| write.remove_hosted_connection(id))?;
        self.announce(Change::Queue);
        Ok(())
    }

    /// It rings no bell, since counts move all the time.
    pub fn set_hosted_health(&self, connection: &Connection, health: &Health) -> Result<()> {
        self.store.write(Durability::Normal, |write| write.set_hosted_health(connection, health))
    }

    pub fn hosted_session(&self, session_id: &str) -> Result<Option<SessionMark>> {
        self.store.hosted_session(session_id)
    }

    pub fn hosted_sessions(&self, connection_id: &str) -> Result<Vec<SessionMark>> {
        self.store.hosted_sessions(connection_id)
    }

    /// Gives a session to a connection. An agent that is already known stays.
    pub fn mark_hosted_session(
        &self,
        connection: &Connection,
        session_id: &str,
        agent_id: Option<&str>,
        finished_as: Option<i64>,
    ) -> Result<()> {
        self.store.write(Durability::Normal, |write| {
            write.mark_hosted_session(connection, session_id, agent_id, finished_as)
        })
    }

    pub fn note_tool_result(&self, call: CallId, result: &ToolResult) -> Result<()> {
        self.note_sequel(call, Some(result), None)
    }

    pub fn note_subagent_said(&self, call: CallId, text: &str) -> Result<()> {
        self.note_sequel(call, None, Some(text))
    }

    fn note_sequel(&self, call: CallId, result: Option<&ToolResult>, said: Option<&str>) -> Result<()> {
        if self.store.write(Durability::Normal, |write| write.note_sequel(call, result, said))? {
            self.announce(Change::Queue);
        }
        Ok(())
    }

    pub fn hosted_sequel(&self, call: CallId) -> Result<Sequel> {
        self.store.hosted_sequel(call)
    }
}
