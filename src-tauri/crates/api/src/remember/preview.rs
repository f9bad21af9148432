//! What a draft would do, before it is saved.

use sayso_desk::{LogFilter, Outcome, Record, Route};
use serde::Serialize;
use ts_rs::TS;

use super::Draft;
use super::plan::Subject;
use crate::{Result, Row, Scene};

/// How many of the last calls are judged again, and how many of those that a person answered the other way.
const LOOKED_AT: u32 = 2000;
const MOST_WAITING: usize = 50;
const MOST_LISTED: usize = 20;

#[derive(Serialize, TS)]
#[ts(export, rename = "RememberPreview")]
pub struct Preview {
    pub decides_this_call: bool,
    /// The patterns that would let any code run.
    pub run_anything: Vec<String>,
    /// The other waiting calls that it would decide.
    pub waiting: Vec<Row>,
    pub past: Listed,
    pub looked_at: usize,
    /// Past calls that it would decide, and that a person answered the other way.
    pub contrary: Listed,
}

#[derive(Serialize, TS)]
#[ts(export, rename = "ListedCalls")]
pub struct Listed {
    pub count: usize,
    pub first: Vec<Row>,
}

pub fn preview(scene: &Scene, draft: Draft) -> Result<Preview> {
    let (desk, subject) = (scene.desk, Subject::of(scene, draft.call)?);
    let plan = subject.plan(&draft, None)?;
    let listed = |records: &[Record]| {
        let decided: Vec<_> = records.iter().filter(|record| plan.decides(record)).collect();
        Listed { count: decided.len(), first: decided.into_iter().take(MOST_LISTED).map(Row::from).collect() }
    };
    let is_allow = draft.outcome == Outcome::Allow;
    let mut past = desk.log(&LogFilter::default(), LOOKED_AT)?;
    past.retain(|record| !record.is_pending() && record.call.route != Route::Platform);
    let queue = desk.queue()?;
    let others = queue.iter().filter(|record| record.call.id != draft.call && plan.decides(record));
    let risky = draft.patterns.iter().filter(|pattern| is_allow && pattern.runs_anything());
    Ok(Preview {
        decides_this_call: plan.decides(&subject.record),
        run_anything: risky.map(|pattern| pattern.text.clone()).collect(),
        waiting: others.take(MOST_WAITING).map(Row::from).collect(),
        looked_at: past.len(),
        past: listed(&past),
        contrary: listed(
            &desk.answered_by_people(if is_allow { Outcome::Deny } else { Outcome::Allow }, LOOKED_AT)?,
        ),
    })
}
