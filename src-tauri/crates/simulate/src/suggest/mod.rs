//! Suggests the few narrow rules that would remove most prompts. It changes no policy.

mod arguments;
mod choice;
mod commands;
mod folders;
mod need;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use sayso_desk::text::{gist, shortened};
use sayso_policy::{Analysis, Call, Effect, Grants, Policy};
use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;

use self::choice::{FEWEST_PROMPTS, choose};
use self::need::{Family, Kind, Need};
use crate::history::{History, OpenFile};
use crate::platform::needs_person;
use crate::trial::Shared;
use crate::{Error, Fate, Machine, Progress, Reading, Result, Sources};

const EXAMPLES: usize = 3;
const CALLS_TRIED_AS_EXAMPLES: usize = 24;
const LONGEST_EXAMPLE: usize = 160;

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct Suggestion {
    pub title: String,
    /// What the rule allows, in words.
    pub reach: String,
    #[ts(type = "{ id: string }")]
    pub rule: Value,
    /// The prompts that need this rule, and perhaps other suggested ones with it.
    pub saves: u64,
    /// Those that need no other.
    pub saves_alone: u64,
    pub examples: Vec<String>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct Suggestions {
    pub calls: u64,
    /// Calls that would need a person under the policy as it is.
    pub prompts: u64,
    /// Those that all the rules together would allow.
    pub saved: u64,
    pub rules: Vec<Suggestion>,
    pub reading: Reading,
}

impl Suggestions {
    pub fn added_to(&self, policy: &Policy) -> Result<Policy> {
        let rules: Vec<_> = self.rules.iter().map(|it| it.rule.clone()).collect();
        policy.with_rules(&rules).map_err(Error::Rule)
    }
}

/// Rules that would allow some call.
pub(crate) struct Remedy {
    needs: Vec<Need>,
    as_grants: Option<Grants>,
}

#[derive(Clone)]
pub(crate) enum Outlook {
    Decided,
    Prompt,
    Avoidable(Arc<Remedy>),
}

pub(crate) struct Adviser<'a> {
    pub policy: &'a Policy,
    pub machine: &'a Machine,
}

pub fn suggest(
    sources: Sources,
    policy: &Policy,
    machine: &Machine,
    most: usize,
    progress: Progress,
) -> Result<Suggestions> {
    let adviser = Adviser { policy, machine };
    let history = History::read(sources, progress, |remedies, past| {
        adviser.outlook(&past.call, &Analysis::of(&past.call, &machine.surroundings(&past.call)), remedies)
    })?;
    let outlooks: Vec<_> = history.entries.iter().map(|entry| (&entry.value, entry.fate)).collect();
    let call_at = |at: usize| Ok(history.revisit(&mut OpenFile::default(), history.entries[at].spot)?.call);
    adviser.advise(&outlooks, &call_at, most, &history.reading)
}

/// The calls that have the same needs.
type Groups<'a> = BTreeMap<&'a [Need], Vec<usize>>;

impl Adviser<'_> {
    pub fn outlook(&self, call: &Call, analysis: &Analysis, remedies: &mut Shared<Remedy>) -> Outlook {
        let surroundings = &self.machine.surroundings(call);
        if !needs_person(call, self.policy.ruling(call, analysis, surroundings).effect, None) {
            return Outlook::Decided;
        }
        let verdict = self.policy.decide(call, analysis, surroundings);
        let Some(needs) = Need::of_call(call, analysis, &verdict, surroundings) else {
            return Outlook::Prompt;
        };
        let remedy = remedies.get(&needs, || {
            let families =
                needs.chunk_by(|left, right| left.family == right.family).map(|group| &group[0].family);
            let rules: Vec<_> =
                families.map(|family| family.rule(&family.name, &family.details(&needs))).collect();
            Remedy { needs: needs.clone(), as_grants: Grants::new(&rules).ok() }
        });
        let allows = |grants| self.policy.judge_with(grants, call, surroundings).effect == Effect::Allow;
        if remedy.as_grants.as_ref().is_some_and(allows) {
            Outlook::Avoidable(remedy)
        } else {
            Outlook::Prompt
        }
    }

    pub fn advise(
        &self,
        outlooks: &[(&Outlook, Fate)],
        call_at: &dyn Fn(usize) -> Result<Call>,
        most: usize,
        reading: &Reading,
    ) -> Result<Suggestions> {
        let is_denied = |at: &usize| outlooks[*at].1 == Fate::Denied;
        let is_prompt = |at: &usize| !matches!(outlooks[*at].0, Outlook::Decided);
        let prompts = || (0..outlooks.len()).filter(is_prompt);
        let denied = prompts().filter(is_denied).map(call_at).collect::<Result<Vec<_>>>()?;
        let mut groups = worthwhile(outlooks);
        loop {
            let rules = self.best_rules(&groups, most);
            let json: Vec<_> = rules.iter().map(|(_, rule)| rule.clone()).collect();
            let amended = self.policy.with_rules(&json).map_err(Error::Rule)?;
            // A rule reaches further than the calls that it was made from, so the engine has the last word.
            let overruling: BTreeSet<&str> =
                denied.iter().flat_map(|call| self.allowing(&amended, call)).collect();
            let is_overruling = |rule: &Value| rule["id"].as_str().is_some_and(|id| overruling.contains(id));
            let vetoed: Vec<_> =
                rules.iter().filter(|(_, rule)| is_overruling(rule)).map(|it| it.0).collect();
            if vetoed.is_empty() {
                groups
                    .retain(|needs, _| needs.iter().all(|need| rules.iter().any(|it| *it.0 == need.family)));
                let described =
                    rules.into_iter().map(|(family, rule)| describe(family, rule, &groups, call_at));
                return Ok(Suggestions {
                    calls: outlooks.len() as u64,
                    prompts: prompts().count() as u64,
                    saved: groups.values().map(|calls| calls.len() as u64).sum(),
                    rules: described.collect::<Result<_>>()?,
                    reading: reading.clone(),
                });
            }
            groups.retain(|needs, _| needs.iter().all(|need| !vetoed.contains(&&need.family)));
        }
    }

    /// The rules by which the policy allows the call, if it does.
    fn allowing<'p>(&self, policy: &'p Policy, call: &Call) -> Vec<&'p str> {
        let surroundings = &self.machine.surroundings(call);
        let ruling = policy.ruling(call, &Analysis::of(call, surroundings), surroundings);
        if ruling.effect == Effect::Allow { ruling.rule_ids } else { Vec::new() }
    }

    fn best_rules<'a>(&self, groups: &Groups<'a>, most: usize) -> Vec<(&'a Family, Value)> {
        let mut wanted = BTreeMap::new();
        for (needs, calls) in groups {
            *wanted.entry(needs.iter().map(|need| &need.family).collect()).or_default() += calls.len() as u64;
        }
        let (chosen, mut ids) = (choose(wanted, most), Vec::new());
        let met = || groups.keys().filter(|needs| needs.iter().all(|need| chosen.contains(&&need.family)));
        let rule = |family: &&'a Family| {
            ids.push(self.policy.unused_id(&family.name, &ids));
            (*family, family.rule(&ids[ids.len() - 1], &family.details(met().copied().flatten())))
        };
        chosen.iter().map(rule).collect()
    }
}

/// Leaves out what a denied call needs, and a folder that was used only once.
fn worthwhile<'a>(outlooks: &[(&'a Outlook, Fate)]) -> Groups<'a> {
    let (mut alike, mut refused) = (HashMap::default(), BTreeSet::new());
    for (at, (outlook, fate)) in outlooks.iter().enumerate() {
        let Outlook::Avoidable(remedy) = outlook else { continue };
        alike.entry(Arc::as_ptr(remedy)).or_insert_with(|| (&remedy.needs[..], Vec::new())).1.push(at);
        if *fate == Fate::Denied {
            refused.extend(&remedy.needs);
        }
    }
    let (mut groups, mut uses) = (Groups::new(), BTreeMap::<&Need, u64>::new());
    for (needs, calls) in alike.into_values() {
        needs.iter().for_each(|need| *uses.entry(need).or_default() += calls.len() as u64);
        groups.entry(needs).or_default().extend(calls);
    }
    let is_stray =
        |need: &Need| matches!(need.family.kind, Kind::Edits | Kind::Reads) && uses[need] < FEWEST_PROMPTS;
    groups.retain(|needs, _| needs.iter().all(|need| !is_stray(need) && !refused.contains(need)));
    groups
}

fn describe(
    family: &Family,
    rule: Value,
    groups: &Groups,
    call_at: &dyn Fn(usize) -> Result<Call>,
) -> Result<Suggestion> {
    let own = || groups.iter().filter(|(needs, _)| needs.iter().any(|need| need.family == *family));
    let is_alone = |needs: &[Need]| needs.iter().all(|need| need.family == *family);
    // Calls that need this rule alone come first, and calls with different needs take turns.
    let mut tried = Vec::new();
    for (needs, calls) in own() {
        let mut calls = calls.clone();
        calls.sort_unstable();
        tried.extend(
            calls.into_iter().take(CALLS_TRIED_AS_EXAMPLES).enumerate().map(|it| (!is_alone(needs), it)),
        );
    }
    tried.sort_unstable();
    let mut examples = Vec::new();
    for (_, (_, at)) in tried.into_iter().take(CALLS_TRIED_AS_EXAMPLES) {
        let example = shortened(&gist(call_at(at)?.input.text()), LONGEST_EXAMPLE).into_owned();
        if examples.len() < EXAMPLES && !examples.contains(&example) {
            examples.push(example);
        }
    }
    Ok(Suggestion {
        title: match family.kind {
            Kind::Edits => "Edit".to_owned(),
            Kind::Reads => "Read".to_owned(),
            Kind::ReadsProject => "Read the project".to_owned(),
            Kind::Looks => "Look around".to_owned(),
            _ => family.name.trim_end_matches(" *").to_owned(),
        },
        reach: family.describe(&family.details(own().flat_map(|(needs, _)| *needs))),
        rule,
        saves: own().map(|(_, calls)| calls.len() as u64).sum(),
        saves_alone: own().filter(|(needs, _)| is_alone(needs)).map(|(_, calls)| calls.len() as u64).sum(),
        examples,
    })
}
