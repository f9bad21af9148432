//! Getting an answer to its agent, and recording what became of it.

use crate::documents::Denial;
use crate::store::Durability;
use crate::submit::DUPLICATE_CALL;
use crate::{CallId, Change, Delivery, Desk, Outcome, Record, Result, WriteBack};

impl Desk {
    /// The answers on [`Route::Outbox`](crate::Route::Outbox) whose fate is still open, oldest first.
    /// One that is merely [`Delivery::Sent`] stays here.
    pub fn outbox(&self) -> Result<Vec<Record>> {
        self.store.outbox()
    }

    /// Appends to the call's record. Saying the same thing again adds nothing.
    pub fn record_delivery(&self, call: CallId, delivery: &Delivery) -> Result<()> {
        self.store.write(Durability::Full, |write| {
            match self.record(call)?.delivery.as_ref() == Some(delivery) {
                true => Ok(()),
                false => write.log_delivery(call, delivery),
            }
        })?;
        self.announce(Change::Queue);
        Ok(())
    }

    /// Hands out a held call's answer: a denial as often as asked, an allow once.
    pub(crate) fn release(&self, call: CallId) -> Result<Option<WriteBack>> {
        let answer = self.store.write(Durability::Full, |write| {
            let record = self.record(call)?;
            let Some(answer) = record.write_back else { return Ok(None) };
            let is_allow = answer.effect == Outcome::Allow;
            if is_allow && write.was_delivered(call)? {
                let (reason_code, reason) = DUPLICATE_CALL;
                let cause = (None, Some(reason_code));
                return Ok(Some(WriteBack::new(
                    &answer.tool_use_id,
                    Outcome::Deny,
                    cause,
                    Denial::Policy,
                    Some(reason),
                )));
            }
            if is_allow || write.in_outbox(call)? {
                write.log_delivery(call, &Delivery::Delivered)?;
            }
            Ok(Some(answer))
        })?;
        self.announce(Change::Queue);
        Ok(answer.map(|answer| WriteBack { wrote_back: true, ..answer }))
    }
}
