//! A reviewer's answers.

use jiff::Timestamp;
use sayso_desk::{Answer, Outcome};
use sayso_team::review;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ApiError, Result, Scene};

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Decide {
    pub approval_ids: Vec<String>,
    pub outcome: Outcome,
    #[ts(optional)]
    pub message: Option<String>,
    #[ts(optional)]
    pub note: Option<String>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Refused {
    pub approval_id: String,
    pub error: ApiError,
}

/// Decides each call on its own, and returns those that could not be decided.
pub fn decide(
    scene: &Scene,
    Decide { approval_ids, outcome, message, note }: Decide,
) -> Result<Vec<Refused>> {
    let answer = Answer { message, note, ..outcome.into() };
    let refusal = |approval_id: String| {
        let error = review::decide(scene.desk, &approval_id, &scene.caller.reviewer, answer.clone()).err()?;
        Some(Refused { approval_id, error: error.into() })
    };
    Ok(approval_ids.into_iter().filter_map(refusal).collect())
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Extend {
    pub approval_id: String,
}

/// Returns the new deadline.
pub fn extend(scene: &Scene, asked: Extend) -> Result<Timestamp> {
    Ok(review::extend(scene.desk, &asked.approval_id, &scene.caller.reviewer)?)
}
