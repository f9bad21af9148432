//! The policy file, as it is written.

use std::borrow::Cow;
use std::num::NonZeroU64;

use jiff::SignedDuration;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::conditions::Fields;
use crate::forms::{Form, List, NameOr};
use crate::rules::{Focus, Preset};
use crate::{Effect, Reviewers, Source};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a policy, which is a JSON object")]
pub struct Document {
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    pub version: NonZeroU64,
    #[serde(deserialize_with = "default_effect")]
    pub default: Effect,
    #[serde(default, deserialize_with = "time_to_answer")]
    pub expires_in: Option<SignedDuration>,
    #[serde(default)]
    pub include: Vec<NameOr<Preset, Include>>,
    #[serde(default, deserialize_with = "rules")]
    pub rules: Vec<Rule>,
}

/// Every hook call reads the list, and growing it step by step would touch twice the memory.
fn rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    let mut rules = Vec::with_capacity(512);
    Deserialize::deserialize_in_place(deserializer, &mut rules).map(|()| rules)
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Include {
    pub preset: Preset,
    pub scope: Option<Box<Scope>>,
    #[serde(default)]
    pub except: List<Fields>,
    /// Ids of the preset's rules to leave out.
    #[serde(default)]
    pub without: List<String>,
}

impl From<Preset> for Include {
    fn from(preset: Preset) -> Self {
        Self { preset, scope: None, except: List::default(), without: List::default() }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule, which is a JSON object")]
pub struct Rule {
    pub id: Cow<'static, str>,
    #[serde(deserialize_with = "rule_effect")]
    pub effect: Effect,
    pub tool: List<ToolName>,
    #[serde(default)]
    pub input: Fields,
    /// The rule does not match if any of these does.
    #[serde(default)]
    pub except: List<Fields>,
    pub scope: Option<Box<Scope>>,
    #[serde(default, deserialize_with = "time_to_answer")]
    pub expires_in: Option<SignedDuration>,
    pub reason_code: Option<Cow<'static, str>>,
    pub message: Option<Box<str>>,
    pub reviewers: Option<Reviewers>,
    pub examples: Option<Box<Examples>>,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    pub focus: Focus,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Author,
    Grant,
    Preset,
    Guard,
}

/// A tool's name or a pattern for it, under the common name if it is a hosted built-in.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolName(pub Cow<'static, str>);

impl Form for ToolName {
    fn from_text(text: &str) -> Result<Self, String> {
        match crate::tool::common_name(text) {
            Some(common) => Ok(Self(common.into())),
            _ if text.trim().is_empty() => Err("a tool's name cannot be empty".into()),
            _ if text.contains('(') => {
                Err("a tool's name has no parentheses; put conditions under `input`, or use `sayso policy import`".into())
            }
            None => Ok(Self(text.to_owned().into())),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    #[serde(default)]
    pub source: List<Source>,
    #[serde(default, deserialize_with = "projects")]
    pub project: List<String>,
    #[serde(default)]
    pub agent: List<String>,
}

/// A policy has no folder of its own for `.` to start from, and no variables.
fn projects<'de, D: Deserializer<'de>>(deserializer: D) -> Result<List<String>, D::Error> {
    let folders = List::<String>::deserialize(deserializer)?;
    let is_adrift = |folder: &&String| {
        let is_anchored = folder.starts_with(['/', '\\', '~']) || folder.get(1..2) == Some(":");
        let has_dots = || folder.split(['/', '\\']).any(|name| matches!(name.trim(), "." | ".."));
        !is_anchored && (folder.trim().is_empty() || folder.starts_with(['$', '%']) || has_dots())
    };
    match folders.iter().find(is_adrift) {
        Some(folder) => Err(D::Error::custom(format_args!(
            "the project {folder:?} names no folder; write its whole path, such as ~/work/shop"
        ))),
        None => Ok(folders),
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Examples {
    #[serde(default, rename = "match")]
    pub matching: Vec<Value>,
    #[serde(default)]
    pub not_match: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum RuleEffect {
    Allow,
    Ask,
    Deny,
}

fn rule_effect<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Effect, D::Error> {
    Ok(match RuleEffect::deserialize(deserializer)? {
        RuleEffect::Allow => Effect::Allow,
        RuleEffect::Ask => Effect::Ask,
        RuleEffect::Deny => Effect::Deny,
    })
}

fn default_effect<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Effect, D::Error> {
    match &*String::deserialize(deserializer)? {
        "ask" => Ok(Effect::Ask),
        "deny" => Ok(Effect::Deny),
        "inherit" => Ok(Effect::Inherit),
        "allow" => Err(D::Error::custom(
            "`allow` cannot be the default, because every tool that nobody thought of would run unseen; \
             use `inherit` to leave such calls to the agent's own permissions",
        )),
        other => Err(D::Error::unknown_variant(other, &["ask", "deny", "inherit"])),
    }
}

fn time_to_answer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SignedDuration>, D::Error> {
    const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 366);
    let span = String::deserialize(deserializer)?.parse::<jiff::Span>();
    match span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())) {
        Ok(duration) if duration.is_positive() && duration <= LONGEST => Ok(Some(duration)),
        _ => Err(D::Error::custom(
            r#"a time to answer is written like "30s", "15m", "2h" or "1d", and is at most a year"#,
        )),
    }
}
