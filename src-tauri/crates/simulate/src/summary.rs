//! The figures of a simulation.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use sayso_policy::Effect;
use serde::Serialize;
use ts_rs::TS;

use crate::trial::Row;
use crate::{Fate, Prospect, Reading, Trial};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Effects {
    pub allow: u64,
    pub inherit: u64,
    pub ask: u64,
    pub deny: u64,
}

impl Effects {
    fn add(&mut self, effect: Effect, calls: u64) {
        *match effect {
            Effect::Allow => &mut self.allow,
            Effect::Inherit => &mut self.inherit,
            Effect::Ask => &mut self.ask,
            Effect::Deny => &mut self.deny,
        } += calls;
    }

    /// From loose to strict.
    pub fn each(self) -> [(Effect, u64); 4] {
        [
            (Effect::Allow, self.allow),
            (Effect::Inherit, self.inherit),
            (Effect::Ask, self.ask),
            (Effect::Deny, self.deny),
        ]
    }
}

/// The calls of one tool, rule or project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Total {
    pub name: String,
    pub calls: u64,
    pub effects: Effects,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Transition {
    pub from: Effect,
    pub to: Effect,
    pub calls: u64,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(export, rename = "SimulationSummary")]
pub struct Summary {
    pub calls: u64,
    pub effects: Effects,
    /// Calls that would wait for a person, unless a rule of the agent's own answers first.
    pub prompts: u64,
    /// Under the other policy, if there is one.
    pub effects_before: Option<Effects>,
    pub prompts_before: Option<u64>,
    pub changed: u64,
    pub loosened: u64,
    /// Calls that a person denied and the policy would allow.
    pub denied_now_allowed: u64,
    /// Only changes, the loosenings first.
    pub transitions: Vec<Transition>,
    /// With a mode or a hosted agent: what platform and policy would do together.
    pub outcomes: BTreeMap<Prospect, u64>,
    /// What really happened.
    pub recorded: BTreeMap<Fate, u64>,
    pub tools: Vec<Total>,
    /// A call counts for each rule that decided a part of it.
    pub rules: Vec<Total>,
    pub projects: Vec<Total>,
    /// The policy's own rules that decided no part of any call.
    pub unused_rules: Vec<String>,
    #[serde(flatten)]
    pub reading: Reading,
}

/// Sorts changes: the loosenings first, and of those the ones that end loosest.
pub(crate) fn urgency(from: Effect, to: Effect) -> impl Ord {
    (to == from, to > from, to, std::cmp::Reverse(from))
}

impl Summary {
    pub(crate) fn of<'r>(
        rows: impl Iterator<Item = (&'r Row, Fate)>,
        trial: &Trial,
        reading: &Reading,
    ) -> Self {
        let mut alike = HashMap::default();
        for (row, fate) in rows {
            let key = (
                Arc::as_ptr(&row.subject),
                Arc::as_ptr(&row.after),
                row.before.as_ref().map(Arc::as_ptr),
                fate,
            );
            alike.entry(key).or_insert((row, fate, 0)).2 += 1;
        }
        let mut summary = Self { reading: reading.clone(), ..Self::default() };
        let [mut tools, mut rules, mut projects] = <[HashMap<&str, Effects>; 3]>::default();
        let mut transitions = BTreeMap::new();
        for (Row { subject, after, before }, fate, calls) in alike.into_values() {
            let (effect, count_if) = (after.effect, |holds: bool| if holds { calls } else { 0 });
            summary.calls += calls;
            summary.effects.add(effect, calls);
            summary.prompts += count_if(after.needs_person);
            summary.denied_now_allowed += count_if(fate == Fate::Denied && effect == Effect::Allow);
            *summary.recorded.entry(fate).or_default() += calls;
            after.prospect.into_iter().for_each(|it| *summary.outcomes.entry(it).or_default() += calls);
            tools.entry(&subject.tool).or_default().add(effect, calls);
            projects.entry(subject.project.as_deref().unwrap_or_default()).or_default().add(effect, calls);
            after.rule_ids.iter().for_each(|id| rules.entry(id).or_default().add(effect, calls));
            let Some(before) = before else { continue };
            summary.effects_before.get_or_insert_default().add(before.effect, calls);
            *summary.prompts_before.get_or_insert_default() += count_if(before.needs_person);
            summary.loosened += count_if(effect < before.effect);
            if effect != before.effect {
                summary.changed += calls;
                *transitions.entry((before.effect, effect)).or_default() += calls;
            }
        }
        summary.transitions =
            transitions.into_iter().map(|((from, to), calls)| Transition { from, to, calls }).collect();
        summary.transitions.sort_by_key(|it| urgency(it.from, it.to));
        let document = trial.policy.to_json();
        let own_rules =
            document["rules"].as_array().into_iter().flatten().filter_map(|rule| rule["id"].as_str());
        summary.unused_rules = own_rules.filter(|id| !rules.contains_key(id)).map(Into::into).collect();
        [summary.tools, summary.rules, summary.projects] = [tools, rules, projects].map(ranked);
        summary
    }
}

fn ranked(totals: HashMap<&str, Effects>) -> Vec<Total> {
    let total = |(name, effects): (&str, Effects)| Total {
        name: name.to_owned(),
        calls: effects.each().iter().map(|(_, calls)| calls).sum(),
        effects,
    };
    let mut totals: Vec<_> = totals.into_iter().map(total).collect();
    totals.sort_by(|left, right| right.calls.cmp(&left.calls).then_with(|| left.name.cmp(&right.name)));
    totals
}
