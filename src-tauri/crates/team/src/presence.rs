//! Who has a call open. The shared desk keeps this in memory only.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use sayso_desk::{Desk, Reviewer};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Result;
use crate::office::at_the_shared_desk;

/// A window that shows a call says so again every three seconds.
const FORGET_AFTER: Duration = Duration::from_secs(8);

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Viewing {
    pub approval_id: String,
}

/// Notes that `by` has this call open, instead of any other, and returns who else has.
pub fn view(desk: &Desk, by: &Reviewer, viewing: Viewing) -> Result<Vec<String>> {
    static VIEWERS: Mutex<BTreeMap<String, (String, Instant)>> = Mutex::new(BTreeMap::new());
    at_the_shared_desk(desk, ("team_viewing", viewing), |Viewing { approval_id }| {
        let mut viewers = VIEWERS.lock().unwrap_or_else(PoisonError::into_inner);
        viewers.retain(|actor, (_, seen)| *actor != by.actor && seen.elapsed() < FORGET_AFTER);
        let others = viewers.iter().filter(|(_, (open, _))| *open == approval_id);
        let others = others.map(|(actor, _)| actor.clone()).collect();
        viewers.insert(by.actor.clone(), (approval_id, Instant::now()));
        Ok(others)
    })
}
