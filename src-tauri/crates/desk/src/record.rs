//! All that the store knows of one call.

use std::fmt;

use jiff::Timestamp;
use sayso_policy::{Effect, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ts_rs::TS;

use crate::hosted::Sequel;
use crate::{
    Channel, Context, Conversation, Decision, Delivery, Entry, Hold, Route, Session, Status, WriteBack,
};

/// A call's place in the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct CallId(pub i64);

impl fmt::Display for CallId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Debug, Clone)]
pub struct Record {
    pub call: LoggedCall,
    /// Present if the call was put to a person.
    pub held: Option<Held>,
    pub decision: Option<Decision>,
    pub channel: Option<Channel>,
    pub write_back: Option<WriteBack>,
    pub delivery: Option<Delivery>,
}

#[derive(Debug, Clone)]
pub struct LoggedCall {
    pub id: CallId,
    pub at: Timestamp,
    pub session: Session,
    pub tool_use_id: String,
    pub tool_name: String,
    /// `None` once pruned.
    pub input: Option<Box<RawValue>>,
    /// The policy's verdict, or on [`Route::Platform`] the platform's.
    pub effect: Effect,
    pub rule_id: Option<String>,
    pub reason_code: Option<String>,
    pub policy_version: Option<u64>,
    /// The BLAKE3 hash of the policy's text, in hex.
    pub policy_hash: Option<String>,
    pub context: Context,
    pub route: Route,
    /// On a call from another machine, its name there.
    pub origin: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Held {
    pub approval_id: String,
    pub status: Status,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub verdict: Verdict,
    pub terms: Hold,
    /// Who has approved so far, where the verdict names reviewers.
    pub approved_by: Vec<String>,
}

impl Record {
    pub fn status(&self) -> Option<Status> {
        self.held.as_ref().map(|held| held.status)
    }

    pub fn is_pending(&self) -> bool {
        self.status() == Some(Status::Pending)
    }

    /// The decision's effect if there is one, else the verdict's.
    pub fn effect(&self) -> Effect {
        self.decision.as_ref().map_or(self.call.effect, |decision| decision.decision.into())
    }

    /// Who or what decided: a decision's actor, a grant's giver, `policy` or `platform`.
    pub fn actor(&self) -> Option<&str> {
        match &self.decision {
            Some(decision) => Some(&decision.actor),
            None if self.call.route == Route::Platform => Some("platform"),
            None => {
                self.write_back.as_ref().map(|_| self.call.context.granted_by.as_deref().unwrap_or("policy"))
            }
        }
    }

    pub fn entry(&self) -> Option<Entry<'_>> {
        let (call, held) = (&self.call, self.held.as_ref()?);
        Some(Entry {
            id: &held.approval_id,
            session_id: &call.session.id,
            tool_use_id: &call.tool_use_id,
            tool_name: &call.tool_name,
            input: call.input.as_deref().or_else(|| serde_json::from_str("{}").ok())?,
            matched_rule: held.verdict.rule_id.as_deref(),
            policy_version: call.policy_version.unwrap_or(1),
            status: held.status,
            created_at: held.created_at,
            expires_at: held.expires_at,
        })
    }

    /// `{"approval", "decision", "write_back", "context"}`.
    pub fn documents(&self) -> impl Serialize {
        self.documents_with(None)
    }

    /// The same, with what was learned of a hosted call later on.
    pub fn documents_with<'a>(&'a self, sequel: Option<&'a Sequel>) -> impl Serialize {
        #[derive(Serialize)]
        struct Documents<'a> {
            approval: Option<Entry<'a>>,
            decision: Option<&'a Decision>,
            write_back: Option<&'a WriteBack>,
            context: FullContext<'a>,
        }
        #[derive(Serialize)]
        struct FullContext<'a> {
            #[serde(flatten)]
            circumstances: Circumstances<'a>,
            #[serde(flatten)]
            conversation: Option<&'a Conversation>,
            #[serde(flatten)]
            sequel: Option<&'a Sequel>,
            verdict: Option<&'a Verdict>,
            #[serde(skip_serializing_if = "Option::is_none")]
            approved_by: Option<&'a [String]>,
        }
        let held = self.held.as_ref();
        Documents {
            approval: self.entry(),
            decision: self.decision.as_ref(),
            write_back: self.write_back.as_ref(),
            context: FullContext {
                circumstances: self.circumstances(),
                conversation: held.map(|held| &held.terms.conversation),
                sequel,
                verdict: held.map(|held| &held.verdict),
                approved_by: held
                    .filter(|held| held.verdict.reviewers.is_some())
                    .map(|held| &*held.approved_by),
            },
        }
    }

    /// The call and its outcome as one flat line of the log.
    pub fn log_line(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Line<'a> {
            at: Timestamp,
            session_id: &'a str,
            tool_use_id: &'a str,
            tool_name: &'a str,
            input: Option<&'a RawValue>,
            effect: Effect,
            rule_id: Option<&'a str>,
            reason_code: Option<&'a str>,
            actor: Option<&'a str>,
            approval_id: Option<&'a str>,
            status: Option<Status>,
            wrote_back: Option<bool>,
            policy_version: Option<u64>,
            #[serde(flatten)]
            circumstances: Circumstances<'a>,
        }
        let call = &self.call;
        let reason_code = self.decision.as_ref().map_or(&call.reason_code, |decision| &decision.reason_code);
        Line {
            at: call.at,
            session_id: &call.session.id,
            tool_use_id: &call.tool_use_id,
            tool_name: &call.tool_name,
            input: call.input.as_deref(),
            effect: self.effect(),
            rule_id: call.rule_id.as_deref(),
            reason_code: reason_code.as_deref(),
            actor: self.actor(),
            approval_id: self.held.as_ref().map(|held| &*held.approval_id),
            status: self.status(),
            wrote_back: self.write_back.as_ref().map(|write_back| write_back.wrote_back),
            policy_version: call.policy_version,
            circumstances: self.circumstances(),
        }
    }

    fn circumstances(&self) -> Circumstances<'_> {
        let (call, session) = (&self.call, &self.call.session);
        Circumstances {
            call: call.id,
            source: session.source,
            project: session.project.as_deref(),
            session_title: session.title.as_deref(),
            agent: session.agent.as_deref(),
            context: &call.context,
            policy_hash: call.policy_hash.as_deref(),
            channel: self.channel,
            delivery: self.delivery.as_ref(),
            pruned: call.input.is_none(),
        }
    }
}

#[derive(Serialize)]
struct Circumstances<'a> {
    call: CallId,
    source: sayso_policy::Source,
    project: Option<&'a str>,
    session_title: Option<&'a str>,
    agent: Option<&'a str>,
    #[serde(flatten)]
    context: &'a Context,
    policy_hash: Option<&'a str>,
    channel: Option<Channel>,
    delivery: Option<&'a Delivery>,
    pruned: bool,
}
