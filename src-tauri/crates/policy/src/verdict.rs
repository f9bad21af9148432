//! The engine's answer.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Ordered from loose to strict, so that `max` picks the stricter one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Effect {
    Allow,
    /// No opinion: the source's own permission system decides.
    Inherit,
    Ask,
    Deny,
}

impl Effect {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Inherit => "inherit",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Verdict {
    pub effect: Effect,
    pub rule_id: Option<String>,
    /// The rule's own code, or one of the engine's, such as `default` or `schema_invalid`.
    pub reason_code: Option<String>,
    /// Why, in one plain sentence for the reviewer.
    pub reason: String,
    /// What the agent is told on a denial, besides the rule and the reason code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub message: Option<String>,
    /// The time to answer, if the deciding rule sets one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "string")]
    pub expires_in: Option<SignedDuration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub reviewers: Option<Reviewers>,
    /// The reasons part by part, for a shell command or a file tool.
    pub parts: Vec<Part>,
}

impl Verdict {
    /// Whether the policy's default gave it. A rule may have the same reason code.
    pub fn is_default(&self) -> bool {
        self.rule_id.is_none() && self.reason_code.as_deref() == Some("default")
    }

    /// A verdict that no rule gave.
    pub fn without_rule(effect: Effect, reason_code: &str, reason: impl Into<String>) -> Self {
        Self {
            effect,
            rule_id: None,
            reason_code: Some(reason_code.to_owned()),
            reason: reason.into(),
            message: None,
            expires_in: None,
            reviewers: None,
            parts: Vec::new(),
        }
    }
}

/// Who must approve a held call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
#[ts(export)]
pub struct Reviewers {
    pub count: u32,
    #[serde(default)]
    pub not_requester: bool,
}

impl Reviewers {
    /// What meets both demands.
    pub fn stricter(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).reduce(|one, other| Self {
            count: one.count.max(other.count),
            not_requester: one.not_requester || other.not_requester,
        })
    }
}

/// One thing that a shell command would run, read or write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Part {
    pub text: String,
    /// Start and end in the command, in UTF-8 bytes. Both are 0 for a file tool.
    pub span: (usize, usize),
    pub effect: Effect,
    pub rule_id: Option<String>,
    pub reason: String,
    #[serde(default)]
    pub kind: PartKind,
    /// A command's program and arguments, without quotes. `…` stands for what cannot be known.
    #[serde(default)]
    pub words: Vec<String>,
    /// The `NAME=value` words before a command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[ts(as = "Option<Vec<String>>", optional)]
    pub assignments: Vec<String>,
    /// A file's absolute path, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub path: Option<String>,
    /// A deny or ask may match it, so no allow can cover it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub is_doubt: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum PartKind {
    #[default]
    Command,
    Read,
    Write,
    /// Something that Sayso cannot follow.
    Unknown,
}
