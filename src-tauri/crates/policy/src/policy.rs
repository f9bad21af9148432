//! A loaded policy, and how it judges a call.

use std::collections::HashSet;

use jiff::SignedDuration;
use serde_json::Value;

use crate::document::{Conditions, Document, Fallback, Fields, Rule};
use crate::{Call, Effect, Source, Surroundings, Tool, Verdict};

/// The policy in force until the user has one.
pub const STARTER_POLICY: &str = "{\n  \"version\": 1,\n  \"default\": \"inherit\",\n  \"rules\": []\n}\n";

#[derive(Debug, Clone, thiserror::Error, miette::Diagnostic)]
#[error("line {line}, column {column}: {problem}")]
pub struct LoadError {
    pub line: usize,
    pub column: usize,
    problem: String,
}

#[derive(Debug, Clone)]
pub struct Policy {
    text: String,
    document: Document,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self, LoadError> {
        let document: Document =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                let problem = error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
                LoadError { line: error.line(), column: error.column(), problem }
            })?;
        let mut ids = HashSet::new();
        if let Some(rule) = document.rules.iter().find(|rule| !ids.insert(&rule.id)) {
            let before = &text[..text.rfind(&format!("{:?}", rule.id)).unwrap_or(0)];
            return Err(LoadError {
                line: before.split('\n').count(),
                column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
                problem: format!("the id {:?} is repeated", rule.id),
            });
        }
        Ok(Self { text: text.to_owned(), document })
    }

    pub fn starter() -> Self {
        Self::parse(STARTER_POLICY).expect("the starter policy is valid")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn version(&self) -> u64 {
        self.document.version.get()
    }

    pub fn expires_in(&self) -> Option<SignedDuration> {
        self.document.expires_in
    }

    pub fn judge(&self, call: &Call, _surroundings: &Surroundings) -> Verdict {
        if let Some(refusal) = crate::input_schema::refusal(call) {
            return refusal;
        }
        let first = |effect: Effect, truth: Truth| {
            self.document.rules.iter().find(|rule| rule.effect == effect && matches(rule, call) == truth)
        };
        let steps = [
            (Effect::Deny, Truth::Yes, Effect::Deny),
            (Effect::Ask, Truth::Yes, Effect::Ask),
            (Effect::Deny, Truth::Maybe, Effect::Ask),
            (Effect::Ask, Truth::Maybe, Effect::Ask),
            (Effect::Allow, Truth::Yes, Effect::Allow),
        ];
        for (rule_effect, truth, effect) in steps {
            if let Some(rule) = first(rule_effect, truth) {
                let verb = if truth == Truth::Yes { "matches" } else { "may match" };
                return Verdict {
                    effect,
                    rule_id: Some(rule.id.clone()),
                    reason_code: rule.reason_code.clone(),
                    reason: format!("The rule {} {verb} this call.", rule.id),
                    message: rule.message.clone(),
                    expires_in: rule.expires_in,
                    reviewers: rule.reviewers,
                    parts: Vec::new(),
                };
            }
        }
        let effect = match self.document.default {
            Fallback::Ask => Effect::Ask,
            Fallback::Deny => Effect::Deny,
            Fallback::Inherit => Effect::Inherit,
        };
        Verdict::without_rule(effect, "default", "No rule decides this call.")
    }

    /// Judges by this, the last good policy, while the file is broken.
    pub fn judge_while_broken(&self, call: &Call, surroundings: &Surroundings, why: &str) -> Verdict {
        match self.judge(call, surroundings) {
            verdict if verdict.effect == Effect::Deny => verdict,
            _ => Verdict::without_rule(Effect::Ask, "policy_broken", format!("The policy is broken: {why}")),
        }
    }
}

fn matches(rule: &Rule, call: &Call) -> Truth {
    let wide = rule.effect != Effect::Allow;
    let spell = |name: &str| if wide { name.replace(['.', ' '], "_") } else { name.to_owned() };
    let called = spell(call.tool.name());
    let named = rule
        .tool
        .iter()
        .map(|name| spell(Tool::named(name).name()))
        .any(|name| name.strip_suffix('*').map_or(name == called, |start| called.starts_with(start)));
    let scope = &rule.scope;
    let listed =
        |names: &[String], known: &Option<String>| known.as_ref().is_some_and(|it| names.contains(it));
    let in_scope = scope
        .source
        .as_ref()
        .map_or(wide || call.source != Source::Managed, |sources| sources.contains(&call.source))
        && scope.project.as_ref().is_none_or(|names| listed(names, &call.project))
        && scope.agent.as_ref().is_none_or(|it| listed(it, &call.agent_name) || listed(it, &call.agent_id));
    if !named || !in_scope {
        return Truth::No;
    }
    let excepted = rule.except.as_ref().map_or(Truth::No, |fields| all_hold(fields, call));
    match (all_hold(&rule.input, call), excepted) {
        (_, Truth::Yes) => Truth::No,
        (truth, Truth::Maybe) => truth.min(Truth::Maybe),
        (truth, Truth::No) => truth,
    }
}

fn all_hold(fields: &Fields, call: &Call) -> Truth {
    let input = call.input.value();
    let each = fields.0.iter().map(|(field, conditions)| {
        let value = if field.starts_with('/') { input.pointer(field) } else { input.get(field) };
        value.map_or(Truth::No, |value| hold(conditions, value))
    });
    each.min().unwrap_or(Truth::Yes)
}

fn hold(conditions: &Conditions, value: &Value) -> Truth {
    let or_doubt = |known: Option<bool>| known.map_or(Truth::Maybe, Truth::from);
    [
        conditions.constant.as_ref().map(|constant| Truth::from(constant == value)),
        conditions.choices.as_ref().map(|choices| Truth::from(choices.contains(value))),
        conditions.pattern.as_ref().map(|regex| or_doubt(value.as_str().map(|text| regex.is_match(text)))),
        conditions
            .minimum
            .as_ref()
            .map(|limit| or_doubt(value.as_f64().map(|it| Some(it) >= limit.as_f64()))),
        conditions
            .maximum
            .as_ref()
            .map(|limit| or_doubt(value.as_f64().map(|it| Some(it) <= limit.as_f64()))),
    ]
    .into_iter()
    .flatten()
    .min()
    .unwrap_or(Truth::Yes)
}
