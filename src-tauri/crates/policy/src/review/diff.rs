//! What changes between two policies, loosenings first.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use crate::document::Rule;
use crate::{Effect, Policy};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Direction {
    /// Some call may get a looser answer. A change that cannot be shown to be safe counts as this.
    Loosens,
    Tightens,
    Neutral,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct PolicyChange {
    pub direction: Direction,
    /// Absent for a change to the policy's own settings.
    pub rule_id: Option<String>,
    pub summary: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

pub fn diff(old: &Policy, new: &Policy) -> Vec<PolicyChange> {
    let mut changes = Vec::new();
    let (old_json, new_json) = (old.to_json(), new.to_json());
    for key in ["default", "expires_in", "version"].into_iter().filter(|key| old_json[key] != new_json[key]) {
        let direction = match key {
            "default" if new.default_effect() < old.default_effect() => Direction::Loosens,
            "default" => Direction::Tightens,
            _ => Direction::Neutral,
        };
        let (before, after) = (old_json.get(key).cloned(), new_json.get(key).cloned());
        changes.push(PolicyChange {
            direction,
            rule_id: None,
            summary: format!("`{key}` changes"),
            before,
            after,
        });
    }
    let (old_rules, new_rules) = (old.rules_as_written(), new.rules_as_written());
    let places = |rules: &[(&Rule, Value)]| -> HashMap<String, usize> {
        rules.iter().enumerate().map(|(at, (rule, _))| (rule.id.to_string(), at)).collect()
    };
    let (old_places, new_places) = (places(&old_rules), places(&new_rules));
    let kept_or_removed =
        old_rules.iter().map(|it| (Some(it), new_places.get(&*it.0.id).map(|at| &new_rules[*at])));
    let added =
        new_rules.iter().filter(|(rule, _)| !old_places.contains_key(&*rule.id)).map(|it| (None, Some(it)));
    for (before, after) in
        kept_or_removed.chain(added).filter(|(before, after)| before.map(|it| &it.1) != after.map(|it| &it.1))
    {
        let (was, is) = (before.map(|it| it.0), after.map(|it| it.0));
        let summary = match (was.map(|rule| rule.effect.as_str()), is.map(|rule| rule.effect.as_str())) {
            (Some(was), Some(is)) if was != is => format!("{was} becomes {is}"),
            (Some(effect), Some(_)) => format!("{effect} rule changed"),
            (Some(effect), None) => format!("{effect} rule removed"),
            (None, effect) => format!("{} rule added", effect.unwrap_or_default()),
        };
        changes.push(PolicyChange {
            direction: lost(was, new).min(gained(is, old)),
            rule_id: was.or(is).map(|rule| rule.id.to_string()),
            summary,
            before: before.map(|it| it.1.clone()),
            after: after.map(|it| it.1.clone()),
        });
    }
    changes.extend(overtaken_reviews(old, new));
    changes.sort_by_key(|change| change.direction);
    changes
}

fn demand(rule: &Rule) -> (u32, bool) {
    rule.reviewers
        .filter(|_| rule.effect == Effect::Ask)
        .map_or((1, false), |it| (it.count, it.not_requester))
}

/// Whether the policy has a rule that does all that this one does.
fn is_matched_in(rule: &Rule, policy: &Policy) -> bool {
    policy.rules().all().iter().any(|other| {
        let is_as_strong = match rule.effect {
            Effect::Ask => {
                other.effect == Effect::Deny
                    || (other.effect == Effect::Ask
                        && demand(other).0 >= demand(rule).0
                        && demand(other).1 >= demand(rule).1)
            }
            effect => other.effect == effect,
        };
        is_as_strong && other.covers(rule)
    })
}

fn lost(rule: Option<&Rule>, new: &Policy) -> Direction {
    match rule.filter(|rule| !is_matched_in(rule, new)) {
        Some(rule) if rule.effect == Effect::Allow => Direction::Tightens,
        Some(_) => Direction::Loosens,
        None => Direction::Neutral,
    }
}

fn gained(rule: Option<&Rule>, old: &Policy) -> Direction {
    match rule.filter(|rule| !is_matched_in(rule, old)) {
        Some(rule) if rule.effect == Effect::Allow || rule.effect < old.default_effect() => {
            Direction::Loosens
        }
        Some(_) => Direction::Tightens,
        None => Direction::Neutral,
    }
}

/// The earlier ask rule wins, so one that moves ahead of a rule with more reviewers can take calls from it.
fn overtaken_reviews(old: &Policy, new: &Policy) -> Vec<PolicyChange> {
    fn ahead_of<'p>(policy: &'p Policy, rule: &'p Rule) -> impl Iterator<Item = &'p Rule> {
        let earlier = policy.rules().authored().take_while(|other| other.id != rule.id);
        earlier.filter(|other| other.effect == Effect::Ask && demand(other) < demand(rule))
    }
    let was_there = |rule: &&Rule| demand(rule) > (1, false) && old.rule_ids().any(|id| id == rule.id);
    let overtaken = new.rules().authored().filter(was_there).filter_map(|rule| {
        let shares_a_tool =
            |other: &Rule| other.tool.iter().any(|name| name.0.contains('*') || rule.tool.contains(name));
        let rival = ahead_of(new, rule).find(|other| {
            shares_a_tool(other) && !ahead_of(old, rule).any(|it| it.id == other.id && it.covers(other))
        })?;
        Some(PolicyChange {
            direction: Direction::Loosens,
            rule_id: Some(rule.id.to_string()),
            summary: format!("`{}` now comes first and needs fewer reviewers", rival.id),
            before: None,
            after: None,
        })
    });
    overtaken.collect()
}
