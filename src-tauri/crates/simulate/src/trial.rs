//! Judges a past call with the engine that judges live ones.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use sayso_policy::{Analysis, Call, Effect, Policy, Surroundings};

use crate::history::PastCall;
use crate::platform::needs_person;
use crate::{Machine, Platform, Prospect, Reasoned, digest};

pub struct Trial {
    pub policy: Policy,
    /// The policy that it would replace.
    pub against: Option<Policy>,
    pub platform: Platform,
    pub machine: Machine,
}

/// What a call is counted under.
#[derive(Debug)]
pub(crate) struct Subject {
    pub tool: String,
    pub project: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Ruled {
    pub effect: Effect,
    /// Every rule that decided a part.
    pub rule_ids: Vec<String>,
    pub prospect: Option<Prospect>,
    pub needs_person: bool,
}

/// All that is kept of a call. Calls that are alike share their parts.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub subject: Arc<Subject>,
    pub after: Arc<Ruled>,
    pub before: Option<Arc<Ruled>>,
}

/// One copy of each value.
pub(crate) struct Shared<T>(HashMap<u64, Arc<T>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Shared<T> {
    pub fn get(&mut self, key: impl Hash, make: impl FnOnce() -> T) -> Arc<T> {
        Arc::clone(self.0.entry(digest(key)).or_insert_with(|| Arc::new(make())))
    }
}

impl Subject {
    pub fn of(call: &Call, shared: &mut Shared<Self>) -> Arc<Self> {
        let (tool, project) = (call.tool.name(), call.project.as_ref().or(call.cwd.as_ref()));
        shared.get((tool, project), || Self { tool: tool.to_owned(), project: project.cloned() })
    }
}

impl Trial {
    pub fn new(policy: Policy, against: Option<Policy>, machine: Machine) -> Self {
        Self { policy, against, platform: Platform::Ignored, machine }
    }

    fn surroundings<'a>(&'a self, call: &'a Call) -> Surroundings<'a> {
        let silence_presets = self.platform.mode(call).is_some_and(|mode| mode.silences_presets());
        Surroundings { silence_presets, ..self.machine.surroundings(call) }
    }

    pub(crate) fn analyse(&self, past: &mut PastCall) -> Analysis {
        self.platform.adopt(&mut past.call);
        Analysis::of(&past.call, &self.surroundings(&past.call))
    }

    fn in_mode(&self, call: &Call, effect: Effect) -> Effect {
        self.platform.mode(call).map_or(effect, |mode| mode.effect(&call.tool, effect))
    }

    pub(crate) fn rule(
        &self,
        policy: &Policy,
        past: &PastCall,
        analysis: &Analysis,
        shared: &mut Shared<Ruled>,
    ) -> Arc<Ruled> {
        let (call, surroundings) = (&past.call, &self.surroundings(&past.call));
        let ruling = policy.ruling(call, analysis, surroundings);
        let effect = self.in_mode(call, ruling.effect);
        let prospect = self.platform.prospect(past, analysis, surroundings, effect);
        let needs_person = needs_person(call, effect, prospect);
        shared.get((effect, &ruling.rule_ids, prospect, needs_person), || Ruled {
            effect,
            rule_ids: ruling.rule_ids.iter().map(|id| (*id).to_owned()).collect(),
            prospect,
            needs_person,
        })
    }

    pub(crate) fn explain(&self, policy: &Policy, past: &PastCall, analysis: &Analysis) -> Reasoned {
        let (call, surroundings) = (&past.call, &self.surroundings(&past.call));
        let mut verdict = policy.decide(call, analysis, surroundings);
        let effect = self.in_mode(call, verdict.effect);
        if let Some(mode) = self.platform.mode(call).filter(|_| effect != verdict.effect) {
            let (was, is) = (verdict.effect.as_str(), effect.as_str());
            verdict.reason += &format!(" In {} mode this {was} becomes {is}.", mode.0);
        }
        let has_several = verdict.parts.len() > 1;
        let part =
            verdict.parts.into_iter().find(|it| it.effect == verdict.effect && it.rule_id == verdict.rule_id);
        Reasoned {
            effect,
            rule_id: verdict.rule_id,
            reason_code: verdict.reason_code,
            reason: verdict.reason,
            part: part.filter(|_| has_several).map(|part| part.text),
            outcome: self.platform.prospect(past, analysis, surroundings, effect),
        }
    }
}
