//! Getting an answer to its agent, and recording what became of it.

use sayso_policy::{Call, Effect, Input, Source, Tool, Verdict};

use crate::store::{Durability, Write};
use crate::submit::DUPLICATE_CALL;
use crate::{
    CallId, Change, Closing, Delivery, Desk, Error, Judgement, LoggedCall, Outcome, Record, Request, Result,
    Ticket, WriteBack,
};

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

    /// Says that the agent no longer waits: its entry is withdrawn, or else its answer has had no effect.
    pub fn give_up(&self, ticket: &Ticket, why: &str) -> Result<()> {
        if self.close(ticket.call, Closing::Withdrawn { why: why.to_owned() })? {
            return Ok(());
        }
        // Another waiter may have delivered it.
        self.store.write(Durability::Full, |write| match write.in_outbox(ticket.call)? {
            true => write.log_delivery(ticket.call, &Delivery::Gone { why: why.to_owned() }),
            false => Ok(()),
        })?;
        self.announce(Change::Queue);
        Ok(())
    }

    /// What became of the answer that [`Desk::answer`] handed out. A repeat's fate is not the call's, and is left out.
    /// It does not wait for the disk: losing this row only leaves the outcome unknown.
    pub fn record_hand_over(&self, ticket: &Ticket, delivery: &Delivery) -> Result<()> {
        if ticket.took_answer.get() {
            self.store.write(Durability::Normal, |write| write.log_delivery(ticket.call, delivery))?;
            self.announce(Change::Queue);
        }
        Ok(())
    }

    /// Hands out a held call's answer: a denial as often as asked, an allow once.
    /// Its outcome goes on record as unknown, which stays true whenever this process dies.
    pub(crate) fn release(&self, ticket: &Ticket) -> Result<Option<WriteBack>> {
        let (answer, is_first) = self.store.write(Durability::Full, |write| {
            let Record { call, write_back: Some(answer), .. } = self.record(ticket.call)? else {
                return Ok((None, false));
            };
            let is_allow = answer.effect == Outcome::Allow;
            if is_allow && write.was_released(call.id)? {
                return Ok((refuse_repeat(write, call)?, false));
            }
            let is_first = is_allow || write.in_outbox(call.id)?;
            if is_first {
                let unknown = match is_allow && call.session.source == Source::Mcp {
                    true => Delivery::awaiting_reply(),
                    false => Delivery::Unknown { why: NOT_SEEN_TO_ARRIVE.to_owned() },
                };
                write.log_delivery(call.id, &unknown)?;
            }
            Ok((Some(answer), is_first))
        })?;
        ticket.took_answer.set(ticket.took_answer.get() || is_first);
        self.announce(Change::Queue);
        Ok(answer.map(|answer| WriteBack { wrote_back: true, ..answer }))
    }
}

const NOT_SEEN_TO_ARRIVE: &str =
    "The process that waited took the answer, and has not said that it passed it on.";

/// Logs the denial of a second waiter, whose call is the same as the one that was released.
fn refuse_repeat(write: &Write, released: LoggedCall) -> Result<Option<WriteBack>> {
    let input = released.input.as_deref().map_or_else(|| Input::parse("{}"), Input::from_raw);
    let input = input.map_err(|error| Error::Damaged(error.to_string()))?;
    let call = Call::new(released.session.source, Tool::named(&released.tool_name), input);
    let request = Request {
        context: released.context,
        ..Request::new(call, released.session.id, released.tool_use_id, released.route)
    };
    let (reason_code, reason) = DUPLICATE_CALL;
    let denial = Judgement::without_policy(Verdict::without_rule(Effect::Deny, reason_code, reason));
    let (session, _) = write.meet(&request)?;
    Ok(write.log_call(session, &request, &denial, Some(released.id))?.1)
}
