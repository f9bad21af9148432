//! A loaded policy.

use std::sync::Arc;

use jiff::SignedDuration;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::Value;

use crate::decide::Decision;
use crate::document::{Document, Include, Origin, Rule};
use crate::load_error::{LoadError, Locator, without_mark};
use crate::rules::RuleSet;
use crate::{Analysis, Call, Effect, Ruling, Surroundings, Verdict};

/// The policy in force until the user has one.
pub const STARTER_POLICY: &str = r#"{
  "version": 1,
  "default": "inherit",
  "include": ["read-only", "secrets", "destructive"],
  "rules": []
}
"#;

/// The JSON Schema of a policy file.
pub const POLICY_SCHEMA: &str = include_str!("../policy.schema.json");

/// Cheap to clone.
#[derive(Debug, Clone)]
pub struct Policy(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    text: String,
    version: u64,
    default: Effect,
    expires_in: Option<SignedDuration>,
    includes: Vec<Include>,
    rules: RuleSet,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self, LoadError> {
        Self::parse_owned(text.to_owned())
    }

    pub fn parse_owned(owned: String) -> Result<Self, LoadError> {
        let text = &*owned;
        let document: Document =
            serde_json::from_str(without_mark(text)).map_err(|error| LoadError::from_json(text, &error))?;
        let fault_at =
            |path: &[&str], message: &str| LoadError::new(text, Locator::new(text).span(path), message);
        let mut ids = FxHashSet::with_capacity_and_hasher(document.rules.len(), Default::default());
        for (index, rule) in document.rules.iter().enumerate() {
            if !ids.insert(&*rule.id) {
                let message = format!("the id `{}` is repeated; give each rule its own", rule.id);
                return Err(fault_at(&["rules", &index.to_string(), "id"], &message));
            }
            rule.validate()
                .map_err(|(key, message)| fault_at(&["rules", &index.to_string(), key], message))?;
        }
        let includes: Vec<Include> = document.include.into_iter().map(|include| include.0).collect();
        for (index, include) in includes.iter().enumerate() {
            include
                .validate()
                .map_err(|message| fault_at(&["include", &index.to_string(), "without"], &message))?;
        }
        let Document { version, default, expires_in, rules, .. } = document;
        let rules = RuleSet::new(rules, &includes);
        Ok(Self(Arc::new(Loaded {
            text: owned,
            version: version.get(),
            default,
            expires_in,
            includes,
            rules,
        })))
    }

    pub fn starter() -> Self {
        Self::parse(STARTER_POLICY).expect("the starter policy is valid")
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub fn version(&self) -> u64 {
        self.0.version
    }

    pub fn expires_in(&self) -> Option<SignedDuration> {
        self.0.expires_in
    }

    /// What a call gets that no rule decides.
    pub fn default_effect(&self) -> Effect {
        self.0.default
    }

    /// The id of every rule in force: the author's, the presets' and the guard's.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        self.rules().all().iter().map(|rule| &*rule.id)
    }

    /// The file as a JSON value, to be edited.
    pub fn to_json(&self) -> Value {
        serde_json::from_str(without_mark(self.text())).unwrap_or_default()
    }

    pub(crate) fn rules(&self) -> &RuleSet {
        &self.0.rules
    }

    pub(crate) fn includes(&self) -> &[Include] {
        &self.0.includes
    }

    pub fn judge(&self, call: &Call, surroundings: &Surroundings) -> Verdict {
        self.decide(call, &Analysis::of(call, surroundings), surroundings)
    }

    /// Judges with grants beside the policy's own allows. A grant lifts no deny and no ask.
    pub fn judge_with(&self, grants: &Grants, call: &Call, surroundings: &Surroundings) -> Verdict {
        let analysis = Analysis::of(call, surroundings);
        Decision::new(&[self.rules(), &grants.0], self.0.default, call, &analysis, surroundings).verdict()
    }

    /// Judges a call that has been analysed already. The analysis holds for any policy.
    pub fn decide(&self, call: &Call, analysis: &Analysis, surroundings: &Surroundings) -> Verdict {
        Decision::new(&[self.rules()], self.0.default, call, analysis, surroundings).verdict()
    }

    /// Like [`decide`](Self::decide), without the cost of explaining.
    pub fn ruling(&self, call: &Call, analysis: &Analysis, surroundings: &Surroundings) -> Ruling<'_> {
        Decision::new(&[self.rules()], self.0.default, call, analysis, surroundings).ruling()
    }

    /// Judges by this, the last good policy, while the file is broken: its denials hold, and all else is asked.
    pub fn judge_while_broken(&self, call: &Call, surroundings: &Surroundings, why: &str) -> Verdict {
        let last = self.judge(call, surroundings);
        if last.effect == Effect::Deny && !last.is_default() {
            return last;
        }
        let asked =
            Verdict::without_rule(Effect::Ask, "policy_broken", format!("The policy is broken: {why}"));
        // Breaking the file must not get a call past its second reviewer.
        Verdict { reviewers: last.reviewers, ..asked }
    }
}

/// Allows that a reviewer gave for a session or a time. They reach hosted sessions without a scope.
#[derive(Debug, Clone)]
pub struct Grants(RuleSet);

impl Grants {
    /// Each is a rule as a policy would have it, with the effect `allow`.
    pub fn new<'v>(rules: impl IntoIterator<Item = &'v Value>) -> Result<Self, String> {
        let read = |json: &Value| {
            let rule = Rule::deserialize(json).map_err(|error| error.to_string())?;
            rule.validate().map_err(|(_, message)| message)?;
            match rule.effect {
                Effect::Allow => Ok(Rule { origin: Origin::Grant, ..rule }),
                _ => Err(format!("the grant `{}` is no allow", rule.id)),
            }
        };
        Ok(Self(RuleSet::new(rules.into_iter().map(read).collect::<Result<_, _>>()?, &[])))
    }

    /// Judges by the grants and the guard alone. What they do not decide is `inherit`.
    pub fn judge(&self, call: &Call, surroundings: &Surroundings) -> Verdict {
        Decision::new(&[&self.0], Effect::Inherit, call, &Analysis::of(call, surroundings), surroundings)
            .verdict()
    }
}
