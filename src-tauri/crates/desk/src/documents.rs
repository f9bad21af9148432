//! The three documents of an approval: the entry, the decision and the write-back.

use std::fmt;

use jiff::Timestamp;
use sayso_policy::Effect;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Status {
    Pending,
    Approved,
    Denied,
    Expired,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Expired => "expired",
        }
    }
}

/// A final answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Outcome {
    Allow,
    Deny,
}

impl Outcome {
    pub fn of(effect: Effect) -> Option<Self> {
        match effect {
            Effect::Allow => Some(Self::Allow),
            Effect::Deny => Some(Self::Deny),
            Effect::Ask | Effect::Inherit => None,
        }
    }

    pub(crate) fn status(self) -> Status {
        match self {
            Self::Allow => Status::Approved,
            Self::Deny => Status::Denied,
        }
    }
}

impl From<Outcome> for Effect {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Allow => Self::Allow,
            Outcome::Deny => Self::Deny,
        }
    }
}

/// Where a decision was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Channel {
    Window,
    Cli,
    /// A shared desk's page.
    Browser,
    /// Another client of a shared desk.
    Api,
    /// The agent's own dialog.
    Terminal,
    /// Another client of the agent's platform.
    Platform,
    /// Sayso itself, as on expiry.
    Desk,
}

#[derive(Debug, Serialize)]
pub struct Entry<'a> {
    pub id: &'a str,
    pub session_id: &'a str,
    pub tool_use_id: &'a str,
    pub tool_name: &'a str,
    pub input: &'a RawValue,
    pub matched_rule: Option<&'a str>,
    pub policy_version: u64,
    pub status: Status,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Decision {
    pub approval_id: String,
    pub tool_use_id: String,
    pub decision: Outcome,
    pub actor: String,
    pub reason_code: Option<String>,
    pub decided_at: Timestamp,
    /// For the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub message: Option<String>,
    /// For the record. The agent never sees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct WriteBack {
    pub tool_use_id: String,
    pub effect: Outcome,
    pub rule_id: Option<String>,
    pub reason_code: Option<String>,
    pub wrote_back: bool,
    /// What the agent is told on a denial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub message: Option<String>,
}

impl WriteBack {
    /// `denial` says who or what denied, and `detail` is their message. Neither is used on an allow.
    pub(crate) fn new(
        tool_use_id: &str,
        effect: Outcome,
        (rule_id, reason_code): (Option<&str>, Option<&str>),
        denial: Denial,
        detail: Option<&str>,
    ) -> Self {
        Self {
            tool_use_id: tool_use_id.to_owned(),
            effect,
            rule_id: rule_id.map(str::to_owned),
            reason_code: reason_code.map(str::to_owned),
            wrote_back: false,
            message: (effect == Outcome::Deny).then(|| denial.message(rule_id, reason_code, detail)),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Denial {
    Policy,
    Reviewer,
    Expired,
    Withdrawn,
}

impl Denial {
    fn message(self, rule_id: Option<&str>, reason_code: Option<&str>, detail: Option<&str>) -> String {
        let mut message = match (self, rule_id) {
            (Self::Policy, Some(rule)) => format!("Denied by rule {rule}"),
            (Self::Policy, None) => "Denied by Sayso".to_owned(),
            (Self::Reviewer, _) => "Denied by a reviewer".to_owned(),
            (Self::Expired, _) => "Denied because nobody answered in time".to_owned(),
            (Self::Withdrawn, _) => {
                "Denied because the call was withdrawn before anybody answered".to_owned()
            }
        };
        if let (Some(rule), false) = (rule_id, matches!(self, Self::Policy)) {
            message += &format!(", held by rule {rule}");
        }
        if let Some(code) = reason_code {
            message += &format!(" ({code})");
        }
        match detail {
            Some(detail) if detail.ends_with(['.', '!', '?']) => {
                format!("{message}. {detail} Do not retry this call.")
            }
            Some(detail) => format!("{message}. {detail}\nDo not retry this call."),
            None => format!("{message}. Do not retry this call."),
        }
    }
}

/// What became of a write-back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "state", rename_all = "snake_case")]
#[ts(export)]
pub enum Delivery {
    /// It was handed over, and the agent's side has not yet shown that it counted.
    Sent,
    /// It took effect.
    Delivered,
    /// Another answer won.
    Superseded { actor: String, effect: Outcome },
    /// The call or its session no longer waited.
    Gone { why: String },
    /// It cannot be known whether it took effect.
    Unknown { why: String },
}

impl fmt::Display for Delivery {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sent => formatter.write_str("Sent, and not yet confirmed."),
            Self::Delivered => formatter.write_str("It took effect."),
            Self::Superseded { actor, effect } => {
                write!(formatter, "It was {} first by {actor}.", effect.status().as_str())
            }
            Self::Gone { why } => write!(formatter, "It had no effect. {why}"),
            Self::Unknown { why } => write!(formatter, "Its effect is unknown. {why}"),
        }
    }
}
