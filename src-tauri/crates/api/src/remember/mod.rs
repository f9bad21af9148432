//! Answering a call and others like it: by a grant, or by a rule in the policy.

mod offer;
mod plan;
mod preview;

use sayso_desk::{Answer, CallId, Grant, Outcome};
use sayso_policy::Pattern;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::offer::{Offers, offer};
use self::plan::{Change, Subject};
pub use self::preview::{Preview, preview};
use crate::{ApiError, ErrorCode, Nothing, Result, Scene};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Reach {
    Session,
    Time,
    /// The call's repository or, for a hosted call, its agent.
    Place,
    Everywhere,
}

#[derive(Debug, Clone, Deserialize, TS)]
#[ts(export, rename = "RememberDraft")]
pub struct Draft {
    pub call: CallId,
    pub outcome: Outcome,
    pub patterns: Vec<Pattern>,
    pub reach: Reach,
    /// For the reach `time`.
    pub minutes: u16,
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Remember {
    pub draft: Draft,
    /// The other waiting calls that the reviewer saw listed, and wants answered too.
    pub also: Vec<CallId>,
    /// For the agent, on a denial.
    #[ts(optional)]
    pub message: Option<String>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Remembered {
    /// The grant, or the first new rule.
    pub id: String,
    pub answered: usize,
}

/// Saves first and answers then, so that the agent's next call already meets what was saved.
pub fn remember(scene: &Scene, Remember { draft, also, message }: Remember) -> Result<Remembered> {
    let (desk, reviewer) = (scene.desk, &scene.caller.reviewer);
    let subject = Subject::of(scene, draft.call)?;
    let message = message.filter(|text| draft.outcome == Outcome::Deny && !text.trim().is_empty());
    if message.as_ref().is_some_and(|text| text.len() > sayso_desk::MAX_MESSAGE_BYTES) {
        return Err(sayso_desk::Error::TooLong("message").into());
    }
    let plan = subject.plan(&draft, message.as_deref())?;
    if !plan.decides(&subject.record) {
        return Err(ApiError::invalid("That would not decide this call, so nothing was saved."));
    }
    // Deciding refuses the asking agent too, but only after the rule would have been saved.
    subject.record.refuse_own_agent()?;
    desk.sweep()?;
    if !desk.record(draft.call)?.is_pending() {
        return Err(ApiError::new(
            ErrorCode::AlreadyDecided,
            "This call no longer waits, so nothing was saved.",
        ));
    }
    match &plan.change {
        Change::Grant(grant) => desk.give(grant, reviewer)?,
        Change::Policy(policy) => {
            desk.save_policy(policy, &sayso_desk::revision_of(subject.in_force.policy.text()))?
        }
    }
    let answer = |call: CallId, note: &str| {
        let answer = Answer {
            outcome: draft.outcome,
            message: message.clone(),
            note: Some(format!("{note} {}.", plan.ids[0])),
        };
        desk.decide(
            &desk.record(call)?.held.map(|held| held.approval_id).unwrap_or_default(),
            reviewer,
            answer,
        )
    };
    answer(draft.call, "Remembered as").map_err(|error| {
        let ApiError { code, message } = error.into();
        ApiError::new(code, format!("{} was saved, but this call was not answered: {message}", plan.ids[0]))
    })?;
    let is_covered = |call: &CallId| desk.record(*call).is_ok_and(|record| plan.decides(&record));
    let others = also.into_iter().filter(is_covered).filter(|call| answer(*call, "Covered by").is_ok());
    Ok(Remembered { answered: 1 + others.count(), id: plan.ids[0].clone() })
}

pub fn grants(scene: &Scene, _: Nothing) -> Result<Vec<Grant>> {
    Ok(scene.desk.grants()?)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichGrant {
    pub id: String,
}

pub fn revoke(scene: &Scene, which: WhichGrant) -> Result<()> {
    Ok(scene.desk.revoke(&which.id, &scene.caller.reviewer).map(drop)?)
}
