//! The last days in figures.

use std::collections::{BTreeSet, HashMap};

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan, Zoned};
use sayso_policy::Effect;
use serde::Serialize;
use ts_rs::TS;

use crate::{Desk, Error, Result};

const MOST_RULES: usize = 5;

/// Each call counts once, under its final effect.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Day {
    pub date: Date,
    pub allowed: u64,
    pub denied: u64,
    /// Waiting still, or left to the agent.
    pub other: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct AskingRule {
    /// Absent for the default, and for an agent's own prompts.
    pub rule_id: Option<String>,
    pub asked: u64,
    pub approved: u64,
}

#[derive(Debug, Clone, Default, Serialize, TS)]
#[ts(export)]
pub struct Trends {
    /// Oldest first, in the local time zone.
    pub days: Vec<Day>,
    /// The calls that were held and are settled, and how long they waited.
    pub waits: usize,
    pub waited_ms: i64,
    pub median_wait_ms: i64,
    pub longest_wait_ms: i64,
    pub asking_rules: Vec<AskingRule>,
    /// What occurs in these days, to filter by.
    pub tools: BTreeSet<String>,
    pub rules: BTreeSet<String>,
    pub actors: BTreeSet<String>,
}

impl Desk {
    pub fn trends(&self, now: &Zoned, days: u8) -> Result<Trends> {
        let midnight = |back: u8| now.checked_sub(i64::from(back).days())?.start_of_day();
        let starts: Vec<Zoned> = (0..days)
            .rev()
            .map(midnight)
            .collect::<Result<_, _>>()
            .map_err(|error: jiff::Error| Error::Store(error.to_string()))?;
        let days = starts.iter().map(|start| Day { date: start.date(), ..Day::default() }).collect();
        let starts: Vec<Timestamp> = starts.iter().map(Zoned::timestamp).collect();
        let (mut trends, mut waits) = (Trends { days, ..Trends::default() }, Vec::new());
        let mut asking = HashMap::<Option<String>, AskingRule>::new();
        self.store.visit_since(starts.first().copied().unwrap_or(Timestamp::MAX), |call| {
            let Some(day) = starts.partition_point(|start| *start <= call.at).checked_sub(1) else { return };
            let day = &mut trends.days[day];
            *match call.effect {
                Effect::Allow => &mut day.allowed,
                Effect::Deny => &mut day.denied,
                Effect::Ask | Effect::Inherit => &mut day.other,
            } += 1;
            let names = [
                (&mut trends.tools, Some(call.tool)),
                (&mut trends.rules, call.rule_id),
                (&mut trends.actors, call.actor),
            ];
            for (known, name) in names {
                known.extend(name.filter(|name| !known.contains(*name)).map(str::to_owned));
            }
            if call.was_held {
                let rule = asking.entry(call.rule_id.map(str::to_owned)).or_default();
                rule.asked += 1;
                rule.approved += u64::from(call.effect == Effect::Allow);
                waits.extend(call.waited_ms);
            }
        })?;
        waits.sort_unstable();
        trends.asking_rules =
            asking.into_iter().map(|(rule_id, rule)| AskingRule { rule_id, ..rule }).collect();
        trends
            .asking_rules
            .sort_by(|left, right| (right.asked, &left.rule_id).cmp(&(left.asked, &right.rule_id)));
        trends.asking_rules.truncate(MOST_RULES);
        Ok(Trends {
            waits: waits.len(),
            waited_ms: waits.iter().sum(),
            median_wait_ms: waits.get(waits.len() / 2).copied().unwrap_or(0),
            longest_wait_ms: waits.last().copied().unwrap_or(0),
            ..trends
        })
    }
}
