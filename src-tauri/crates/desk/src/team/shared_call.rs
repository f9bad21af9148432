//! A call as it travels between a joined machine and the shared desk, in either direction.

use jiff::{SignedDuration, Timestamp};
use sayso_policy::{Effect, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ts_rs::TS;

use crate::{Channel, Context, Conversation, Delivery, Outcome, Record, Route, Session, Status};

/// Who sent a call to the shared desk. The member comes from the token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Requester {
    pub member: String,
    pub machine: String,
}

/// Marks an entry that only the shared desk decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TeamHold {
    /// This machine's own call.
    Sent,
    /// A reviewer's copy of another machine's call. It ends when the original does.
    Mirrored,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SharedCall {
    /// The sender's name for the call. Sending it again updates the call and never repeats it.
    pub origin: String,
    /// The sender's clock, so that times mean the same on a machine whose clock differs.
    pub as_of: Timestamp,
    pub at: Timestamp,
    pub session: Session,
    pub tool_use_id: String,
    pub tool_name: String,
    pub input: Option<Box<RawValue>>,
    pub effect: Effect,
    pub rule_id: Option<String>,
    pub reason_code: Option<String>,
    pub policy_version: Option<u64>,
    pub policy_hash: Option<String>,
    #[serde(default)]
    pub context: Context,
    /// The agent's platform gave the effect, not a policy.
    #[serde(default)]
    pub by_platform: bool,
    pub entry: Option<SharedEntry>,
    pub delivery: Option<Delivery>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SharedEntry {
    pub id: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub verdict: Verdict,
    #[serde(default)]
    pub open_elsewhere: bool,
    pub at_most: Option<SignedDuration>,
    #[serde(default)]
    pub conversation: Conversation,
    #[serde(default)]
    pub approved_by: Vec<String>,
    /// Absent while it waits.
    pub ending: Option<Ending>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    pub actor: String,
    pub channel: Channel,
    pub reason_code: Option<String>,
    pub decided_at: Timestamp,
    pub message: Option<String>,
    pub note: Option<String>,
}

impl Ending {
    pub(crate) fn outcome(&self) -> Outcome {
        if self.status == Status::Approved { Outcome::Allow } else { Outcome::Deny }
    }
}

impl From<Record> for SharedCall {
    fn from(Record { call, held, decision, channel, delivery, .. }: Record) -> Self {
        let entry = held.map(|held| SharedEntry {
            ending: decision.zip(channel).map(|(decision, channel)| Ending {
                status: held.status,
                actor: decision.actor,
                channel,
                reason_code: decision.reason_code,
                decided_at: decision.decided_at,
                message: decision.message,
                note: decision.note,
            }),
            id: held.approval_id,
            created_at: held.created_at,
            expires_at: held.expires_at,
            verdict: held.verdict,
            open_elsewhere: held.terms.open_elsewhere,
            at_most: held.terms.at_most,
            conversation: held.terms.conversation,
            approved_by: held.approved_by,
        });
        Self {
            origin: call.origin.unwrap_or_else(|| call.id.to_string()),
            as_of: Timestamp::now(),
            at: call.at,
            session: Session { waiting_in_terminal: None, ..call.session },
            tool_use_id: call.tool_use_id,
            tool_name: call.tool_name,
            input: call.input,
            effect: call.effect,
            rule_id: call.rule_id,
            reason_code: call.reason_code,
            policy_version: call.policy_version,
            policy_hash: call.policy_hash,
            context: call.context,
            by_platform: call.route == Route::Platform,
            entry,
            delivery,
        }
    }
}

impl SharedCall {
    pub fn is_pending(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.ending.is_none())
    }

    /// What an agent's token may read of its own call: a note is for reviewers, and the rest it has already.
    pub fn for_requester(mut self) -> Self {
        self.input = None;
        if let Some(entry) = &mut self.entry {
            (entry.verdict.parts, entry.conversation) = Default::default();
            entry.ending.iter_mut().for_each(|ending| ending.note = None);
        }
        self
    }

    /// Moves its times to this machine's clock. The time that a message takes is no difference of clocks.
    pub(crate) fn on_our_clock(mut self) -> Self {
        const TRAVEL_TIME: SignedDuration = SignedDuration::from_secs(5);
        let now = Timestamp::now();
        let lag = Some(now.duration_since(self.as_of)).filter(|lag| lag.abs() > TRAVEL_TIME);
        let moved = |time: Timestamp| time.saturating_add(lag.unwrap_or_default()).unwrap_or(time);
        self.at = moved(self.at).min(now);
        if let Some(entry) = &mut self.entry {
            let wait = entry.wait();
            entry.created_at = moved(entry.created_at).min(now);
            entry.expires_at = entry.created_at.saturating_add(wait).unwrap_or(entry.created_at);
            if let Some(ending) = &mut entry.ending {
                ending.decided_at = moved(ending.decided_at).clamp(entry.created_at, now);
            }
        }
        self
    }
}

impl SharedEntry {
    /// The whole time to answer, which is the same by every clock.
    pub(crate) fn wait(&self) -> SignedDuration {
        self.expires_at.duration_since(self.created_at)
    }
}
