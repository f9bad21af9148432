//! The rules that a waiting call suggests. Each one offered has been tried on the call.

use sayso_agents::local::judge;
use sayso_desk::Outcome;
use sayso_policy::{Candidate, Effect, Part, PartKind, Pattern, PatternKind, candidates};
use serde::Serialize;
use ts_rs::TS;

use super::plan::{Subject, why_no_exception, why_out_of_reach};
use super::{Draft, Reach};
use crate::call::WhichCall;
use crate::{Result, Scene};

/// How many more ask rules may lie behind the one that held a call.
const MOST_HOLDERS: usize = 4;

#[derive(Serialize, TS)]
#[ts(export, rename = "RememberOffers")]
pub struct Offers {
    pub allow: Offer,
    pub deny: Offer,
    /// The repository's folder, or the hosted agent's name.
    pub place: Option<String>,
}

#[derive(Default, Serialize, TS)]
#[ts(export, rename = "RememberOffer")]
pub struct Offer {
    /// Narrowest first.
    pub candidates: Vec<Candidate>,
    pub reaches: Vec<Reach>,
    /// Why there is less on offer than usual, or nothing.
    pub remark: Option<String>,
}

pub fn offer(scene: &Scene, which: WhichCall) -> Result<Offers> {
    let subject = Subject::of(scene, which.id)?;
    let [allow, deny] = [Outcome::Allow, Outcome::Deny].map(|outcome| {
        subject.offer(outcome).unwrap_or_else(|why| Offer { remark: Some(why), ..Offer::default() })
    });
    Ok(Offers { allow, deny, place: subject.place })
}

impl Subject<'_> {
    fn offer(&self, outcome: Outcome) -> Result<Offer, String> {
        if self.in_force.broken.is_some() {
            return Err("Nothing can be remembered until the policy is mended.".to_owned());
        }
        if let Some(why) = why_out_of_reach(&self.record) {
            return Err(why.to_owned());
        }
        let verdict = judge(&self.in_force, &self.call).verdict;
        let is_allow = outcome == Outcome::Allow;
        let holder = verdict.rule_id.as_ref().filter(|_| is_allow && verdict.effect == Effect::Ask);
        if let Some(unknown) =
            verdict.parts.iter().find(|it| it.kind == PartKind::Unknown && it.effect == Effect::Ask)
            && is_allow
            && unknown.is_doubt
        {
            return Err(format!("{} No rule can allow that.", unknown.reason));
        }
        if let Some(why) = holder.and_then(|rule| why_no_exception(&self.in_force.policy, rule)) {
            return Err(why);
        }
        let (reaches, remark) = match holder {
            Some(rule) => (
                vec![Reach::Everywhere],
                Some(format!("The rule {rule} asks about this call, and no allow lifts an ask. It takes an exception.")),
            ),
            None if is_allow && self.agent_insists => (
                vec![Reach::Session, Reach::Time],
                Some("Claude Code asks although Sayso allows this call. A grant answers its prompt; no rule does.".to_owned()),
            ),
            None => {
                let place = self.place.as_ref().map(|_| Reach::Place);
                ([Reach::Session, Reach::Time].into_iter().chain(place).chain([Reach::Everywhere]).collect(), None)
            }
        };

        let mut parts = verdict.parts.clone();
        let strictness = |part: &Part| Some((part.effect, part.rule_id.is_some()));
        let strictest = parts.iter().filter_map(strictness).max();
        parts.retain(|part| match outcome {
            Outcome::Allow => self.agent_insists || part.effect != Effect::Allow,
            Outcome::Deny => strictness(part) == strictest,
        });
        let surroundings = self.in_force.surroundings(self.call.source);
        let mut offered: Vec<Candidate> = Vec::new();
        let all = candidates(&self.call, &parts, outcome.into(), &surroundings);
        let narrowest = all.iter().find(|it| has_exceptions(&it.patterns)).or(all.first());
        let narrowest = narrowest.map(|it| it.patterns.clone()).unwrap_or_default();
        for Candidate { title, patterns } in all {
            let draft = Draft { call: self.record.call.id, outcome, patterns, reach: reaches[0], minutes: 0 };
            let patterns = self
                .completed(draft, &narrowest)
                .filter(|new| offered.iter().all(|old| old.patterns != *new));
            offered.extend(patterns.map(|patterns| Candidate { title, patterns }));
        }
        match offered.is_empty() {
            true if verdict.effect == outcome.into() => {
                Err("The policy has changed, and now gives that answer itself.".to_owned())
            }
            true => Err(match parts.iter().find(|part| part.is_doubt && is_allow) {
                Some(part) => format!("{} No allow covers what is in doubt.", part.reason),
                None => "Sayso finds no rule that would decide this call. You can write one in the policy."
                    .to_owned(),
            }),
            false => Ok(Offer { candidates: offered, reaches, remark }),
        }
    }

    /// The patterns with the exceptions that they still need, and without paths that they can do without.
    fn completed(&self, mut draft: Draft, narrowest: &[Pattern]) -> Option<Vec<Pattern>> {
        let decides = |draft: &Draft| self.plan(draft, None).is_ok_and(|plan| plan.decides(&self.record));
        for _ in 0..MOST_HOLDERS {
            let Some(rule) = self.plan(&draft, None).ok()?.holder_of(&self.call) else { break };
            // An exception to a preset's rule holds for all of that preset, so it never widens.
            let model = if rule.contains('/') { narrowest } else { &draft.patterns };
            let is_model = |it: &&Pattern| it.except_from.is_some() == has_exceptions(model);
            let more = model
                .iter()
                .filter(is_model)
                .map(|it| Pattern { except_from: Some(rule.clone()), ..it.clone() });
            let more: Vec<_> = more.filter(|it| !draft.patterns.contains(it)).collect();
            draft.patterns.splice(..0, more);
        }
        if !decides(&draft) {
            return None;
        }
        for at in (0..draft.patterns.len()).rev() {
            let mut fewer = draft.clone();
            let dropped = fewer.patterns.remove(at);
            let may_be_idle = dropped.kind == PatternKind::Path || dropped.except_from.is_some();
            if draft.outcome == Outcome::Allow && may_be_idle && decides(&fewer) {
                draft = fewer;
            }
        }
        Some(draft.patterns)
    }
}

fn has_exceptions(patterns: &[Pattern]) -> bool {
    patterns.iter().any(|pattern| pattern.except_from.is_some())
}
