//! What a source hands to the desk.

use jiff::SignedDuration;
use sayso_policy::{Call, Input, Source, Tool};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::team::{Requester, TeamHold};
use crate::{Error, Process, Result};

pub(crate) const MAX_NAME_BYTES: usize = 1024;

#[derive(Debug, Clone)]
pub struct Request {
    pub call: Call,
    pub session_id: String,
    pub session_title: Option<String>,
    pub tool_use_id: String,
    pub context: Context,
    pub route: Route,
}

impl Request {
    pub fn new(
        call: Call,
        session_id: impl Into<String>,
        tool_use_id: impl Into<String>,
        route: Route,
    ) -> Self {
        let context = Context { cwd: call.cwd.clone(), ..Context::default() };
        let (session_id, tool_use_id) = (session_id.into(), tool_use_id.into());
        Self { call, session_id, session_title: None, tool_use_id, context, route }
    }

    pub(crate) fn check_names(&self) -> Result<()> {
        check_names(&[
            ("id", &self.tool_use_id),
            ("session id", &self.session_id),
            ("name", self.call.tool.name()),
        ])
    }
}

pub(crate) fn check_names(names: &[(&'static str, &str)]) -> Result<()> {
    match names.iter().find(|(_, name)| name.is_empty() || name.len() > MAX_NAME_BYTES) {
        Some((what, _)) => Err(Error::BadName(what)),
        None => Ok(()),
    }
}

/// How the answer gets back to the agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// The submitting process waits, and tells the agent's host, which runs the call.
    #[default]
    Reply,
    /// The submitting process waits, and lets the call run. An allow is handed out once.
    Release,
    /// Nobody waits: a watcher sends what is in the outbox.
    Outbox,
    /// The agent's platform decided by itself, and nothing is sent.
    Platform,
    /// The call waits on another machine of the team.
    Team,
}

impl Route {
    pub(crate) fn has_waiter(self) -> bool {
        matches!(self, Self::Reply | Self::Release)
    }
}

/// The circumstances of a call. They are logged with every call, so they stay small.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS)]
#[ts(export, optional_fields)]
pub struct Context {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Claude Code's permission mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Subagent>,
    /// Who gave the grant that decided the call. Only the desk sets this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted_by: Option<String>,
    /// A hosted call's `evaluated_permission`, as it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluated_permission: Option<String>,
    /// A hosted call's `evaluation`, as it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "unknown")]
    pub evaluation: Option<serde_json::Value>,
    /// Who sent a call that comes from another machine of the team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester: Option<Requester>,
    /// It was judged as a call of the team's. Only the desk sets this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[ts(skip)]
    pub for_team: bool,
}

/// A subagent, or a thread of a hosted session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Subagent {
    pub id: String,
    pub name: Option<String>,
}

/// What helps a person to decide. It is kept for held calls only, and pruned with their input.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Conversation {
    pub branch: Option<String>,
    pub user_asked: Option<String>,
    pub agent_said: Option<String>,
}

/// The terms on which a call waits for a person.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hold {
    /// The call can also be answered at its source, such as in the terminal's own dialog.
    /// It then waits a week, unless its rule sets a time.
    pub open_elsewhere: bool,
    /// The longest that the agent's host will wait.
    pub at_most: Option<SignedDuration>,
    /// The asking agent, whose descendants may not decide the call.
    pub agent: Option<Process>,
    pub conversation: Conversation,
    /// The desk sets this, not the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<TeamHold>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Session {
    pub source: Source,
    pub id: String,
    pub title: Option<String>,
    pub project: Option<String>,
    pub agent: Option<String>,
    /// What the session asks in its terminal that only the terminal can answer, such as a question.
    pub waiting_in_terminal: Option<String>,
}

impl Session {
    /// A logged call of this session, as the engine saw it.
    pub fn call(&self, context: &Context, tool_name: &str, input: Input) -> Call {
        Call {
            cwd: context.cwd.clone(),
            project: self.project.clone(),
            agent_name: match self.source {
                Source::ClaudeCode => context.subagent.as_ref().and_then(|subagent| subagent.name.clone()),
                _ => self.agent.clone(),
            },
            ..Call::new(self.source, Tool::named(tool_name), input)
        }
    }
}
