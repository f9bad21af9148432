//! Answers that a reviewer gave ahead, for one session or for a time.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sayso_policy::{Call, Effect, Grants, Policy, Source, Surroundings, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use crate::desk::new_id;
use crate::store::Durability;
use crate::{CallId, Change, Desk, Error, Judgement, Outcome, PolicyInForce, Result, Reviewer};

/// No agent says that its session has ended, so a grant for a session lasts this long at most, like any other.
pub const LONGEST_GRANT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct GrantedSession {
    pub source: Source,
    pub id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Grant {
    pub id: String,
    pub effect: Outcome,
    /// As a policy would have them, without `id` and `effect`.
    pub rules: Vec<Value>,
    /// Without one, it holds in every session that is not hosted.
    pub session: Option<GrantedSession>,
    pub actor: String,
    /// The call that it was given with.
    pub call: CallId,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Grant {
    /// A grant that starts now. It holds nowhere until [`Desk::give`] stores it.
    pub fn new(
        (effect, rules): (Outcome, Vec<Value>),
        session: Option<GrantedSession>,
        lasts: SignedDuration,
        by: &Reviewer,
        call: CallId,
    ) -> Result<Self> {
        let created_at = crate::store::now()?;
        let expires_at = created_at + lasts.clamp(SignedDuration::ZERO, LONGEST_GRANT);
        let (id, actor) = (new_id("grant")?, by.actor.clone());
        let grant = Self { id, effect, rules, session, actor, call, created_at, expires_at };
        Granted::new(vec![grant.clone()])?;
        Ok(grant)
    }

    pub fn reaches(&self, source: Source, session_id: &str) -> bool {
        match &self.session {
            Some(own) => own.source == source && own.id == session_id,
            None => source != Source::Managed,
        }
    }

    fn whole_rules(&self) -> impl Iterator<Item = Value> {
        self.rules.iter().map(|rule| {
            let mut rule = rule.as_object().cloned().unwrap_or_default();
            rule.extend([("id".into(), json!(self.id)), ("effect".into(), json!(self.effect))]);
            rule.insert("reason_code".into(), json!("grant"));
            rule.into()
        })
    }
}

/// The grants of one session, ready to judge by.
pub(crate) struct Granted {
    grants: Vec<Grant>,
    allows: Grants,
    /// One for each grant that denies.
    denials: Vec<(String, Policy)>,
}

impl Granted {
    pub fn new(grants: Vec<Grant>) -> Result<Self> {
        let of = |effect| grants.iter().filter(move |grant| grant.effect == effect);
        let allows: Vec<_> = of(Outcome::Allow).flat_map(Grant::whole_rules).collect();
        let denial = |grant: &Grant| {
            let mut rules: Vec<_> = grant.whole_rules().collect();
            for (number, rule) in rules.iter_mut().enumerate().skip(1) {
                rule["id"] = json!(format!("{}.{number}", grant.id));
            }
            let policy =
                Policy::parse(&json!({ "version": 1, "default": "inherit", "rules": rules }).to_string());
            Ok((grant.id.clone(), policy.map_err(|error| Error::BadRule(error.problem))?))
        };
        let denials = of(Outcome::Deny).map(denial).collect::<Result<_>>()?;
        Ok(Self { allows: Grants::new(&allows).map_err(Error::BadRule)?, denials, grants })
    }

    pub fn giver(&self, grant_id: &str) -> Option<&str> {
        self.grants.iter().find(|grant| grant.id == grant_id).map(|grant| &*grant.actor)
    }

    /// What becomes of the policy's verdict. `policy` is absent while its file is broken, when nothing is allowed.
    pub fn apply(
        &self,
        verdict: Verdict,
        policy: Option<&Policy>,
        call: &Call,
        around: &Surroundings,
    ) -> Verdict {
        // Only where the default asks can an allow still decide. The engine lets none past a rule that asks.
        let allowed = policy
            .filter(|_| matches!(verdict.effect, Effect::Inherit | Effect::Ask))
            .map(|policy| policy.judge_with(&self.allows, call, around))
            .filter(|granted| granted.effect == Effect::Allow);
        self.denials.iter().fold(allowed.unwrap_or(verdict), |verdict, (id, denial)| {
            let denied = denial.judge(call, around);
            let (effect, reason) = match denied.effect {
                Effect::Deny => (Effect::Deny, "A reviewer has denied such calls for now."),
                Effect::Ask => (Effect::Ask, MAY_BE_DENIED),
                _ if verdict.effect == Effect::Allow && denied.parts.iter().any(|part| part.is_doubt) => {
                    (Effect::Ask, MAY_BE_DENIED)
                }
                _ => return verdict,
            };
            match effect > verdict.effect {
                true => Verdict { effect, rule_id: Some(id.clone()), reason: reason.to_owned(), ..denied },
                false => verdict,
            }
        })
    }
}

const MAY_BE_DENIED: &str = "A reviewer has denied calls that this one may be like.";

impl Judgement {
    /// Who gave the grant that decided, if one did.
    pub fn granted_by(&self) -> Option<&str> {
        Outcome::of(self.verdict.effect)?;
        self.under.as_ref()?.granted.as_ref()?.giver(self.verdict.rule_id.as_ref()?)
    }

    /// A grant's answer to a prompt that the agent raised by itself. The prompt may be about any part of the call,
    /// and no rule may answer it, so the grants have to cover every part by themselves.
    pub fn granted_prompt(&self, call: &Call) -> Option<Self> {
        let under = self.under.as_ref().filter(|_| self.verdict.effect == Effect::Allow)?;
        let verdict = under.granted.as_ref()?.allows.judge(call, &under.surroundings(call.source));
        (verdict.effect == Effect::Allow).then(|| Self { verdict, ..self.clone() })
    }
}

impl Desk {
    /// The policy with the grants that hold in this session.
    pub fn policy_in(&self, source: Source, session_id: &str) -> Result<Arc<PolicyInForce>> {
        let mut grants = self.grants()?;
        grants.retain(|grant| grant.reaches(source, session_id));
        self.policy()?.with_grants(grants)
    }

    /// The grants that hold now, oldest first.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.store.live_grants(Timestamp::now())
    }

    pub fn give(&self, grant: &Grant, by: &Reviewer) -> Result<()> {
        self.store.write(Durability::Full, |write| write.give(grant, by))?;
        self.announce(Change::Queue);
        Ok(())
    }

    pub fn revoke(&self, grant_id: &str, by: &Reviewer) -> Result<Grant> {
        let grant = self.store.write(Durability::Full, |write| write.revoke(grant_id, by))?;
        self.announce(Change::Queue);
        Ok(grant)
    }
}
