//! A long past, written quickly, for benchmarks.

use jiff::{SignedDuration, Timestamp};
use sayso_policy::Effect;

use super::{DecisionDetail, Durability, Write};
use crate::desk::new_id;
use crate::{Channel, Delivery, Desk, Hold, Judgement, Outcome, Request, Result, Route, Status};

pub struct PastCall {
    pub at: Timestamp,
    pub request: Request,
    pub judgement: Judgement,
    /// How it ended, after how long and through whom, if it was asked. Without an answer it still waits.
    pub answer: Option<(Outcome, SignedDuration, String)>,
}

impl Desk {
    /// Logs calls with their own times, in one transaction. They are chained like any others.
    #[doc(hidden)]
    pub fn fill(&self, calls: impl IntoIterator<Item = PastCall>) -> Result<()> {
        self.store.write(Durability::Normal, |write| {
            for PastCall { at, mut request, judgement, answer } in calls {
                if judgement.verdict.effect == Effect::Ask {
                    // No process waits for it.
                    request.route = Route::Outbox;
                }
                let write = Write { store: write.store, now: at };
                let (call, _) = write.log_call(write.meet(&request)?.0, &request, &judgement, None)?;
                if judgement.verdict.effect != Effect::Ask {
                    continue;
                }
                let expires_at = at + SignedDuration::from_hours(24);
                let judged = (write.judged(&judgement)?, &judgement.verdict);
                write.insert_entry(
                    (call, &new_id("apr")?),
                    request.route,
                    judged,
                    Hold::default(),
                    expires_at,
                )?;
                let Some((outcome, waited, actor)) = answer else { continue };
                let write = Write { now: at + waited, ..write };
                let status = if outcome == Outcome::Allow { Status::Approved } else { Status::Denied };
                let detail =
                    DecisionDetail { status, actor, channel: Channel::Window, message: None, note: None };
                write.settle(call, outcome, judgement.verdict.reason_code.as_deref(), &detail)?;
                write.log_delivery(call, &Delivery::Delivered)?;
            }
            Ok(())
        })
    }
}
