//! The one step from pending to a final status.

use jiff::Timestamp;

use crate::store::{DecisionDetail, Durability, Write};
use crate::team::{Tally, TeamHold};
use crate::{CallId, Change, Channel, Delivery, Desk, Error, Held, Outcome, Record, Result, Status};

/// The longest message or note. With Sayso's own words it fits every platform's limit.
pub const MAX_MESSAGE_BYTES: usize = 8000;
pub(crate) const WITHDRAWN: &str = "withdrawn";

/// The person who decides, as their login says.
#[derive(Debug, Clone)]
pub struct Reviewer {
    pub actor: String,
    pub channel: Channel,
}

impl Reviewer {
    /// The account that this process runs under.
    pub fn local(channel: Channel) -> Self {
        Self {
            actor: format!("user:{}", whoami::username().unwrap_or_else(|_| "unknown".to_owned())),
            channel,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub outcome: Outcome,
    /// For the agent, on a denial.
    pub message: Option<String>,
    /// For the record alone.
    pub note: Option<String>,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, message: None, note: None }
    }
}

/// How an entry ends without an answer from the queue.
#[derive(Debug, Clone)]
pub enum Closing {
    Expired,
    /// The agent gave the call up, or is gone.
    Withdrawn {
        why: String,
    },
    /// The terminal or another client answered first.
    AnsweredElsewhere {
        by: Reviewer,
        answer: Answer,
    },
}

impl Desk {
    /// Decides a pending call. `id` is anything that [`Desk::find`] takes.
    /// After an approval that is not yet enough for its rule, the returned call still waits.
    pub fn decide(&self, id: &str, reviewer: &Reviewer, answer: Answer) -> Result<Record> {
        let answer = Answer {
            message: worth_keeping("message", answer.message)?,
            note: worth_keeping("note", answer.note)?,
            ..answer
        };
        let found = self.find(id)?;
        let held = found.held.as_ref().ok_or_else(|| Error::NotHeld(id.to_owned()))?;
        found.refuse_own_agent()?;
        found.refuse_if_teams()?;
        let call = found.call.id;
        let won = self.store.write(Durability::Full, |write| {
            let record = self.record(call)?;
            let won = record.is_pending() && !self.close_if_lapsed(write, &record)?;
            let is_final = || match answer.outcome {
                Outcome::Allow => write.count_approval(&record, reviewer, &answer),
                Outcome::Deny => Ok(Tally::Enough),
            };
            if won && matches!(is_final()?, Tally::Enough) {
                write.settle(
                    call,
                    answer.outcome,
                    held.verdict.reason_code.as_deref(),
                    &detail(reviewer, answer),
                )?;
            }
            Ok(won)
        })?;
        self.wake_waiters(&held.approval_id);
        self.announce(Change::Queue);
        let record = self.record(call)?;
        match (won, record.status(), &record.decision) {
            (false, Some(status), Some(first)) => {
                Err(Error::AlreadyDecided { status, decision: Box::new(first.clone()) })
            }
            _ => Ok(record),
        }
    }

    /// Ends an entry. Returns false, and changes nothing, if it is not pending.
    pub fn close(&self, call: CallId, closing: Closing) -> Result<bool> {
        self.close_if(call, closing, |_| true)
    }

    pub(crate) fn close_if(
        &self,
        call: CallId,
        closing: Closing,
        is_due: impl FnOnce(&Held) -> bool,
    ) -> Result<bool> {
        let closed = self.store.write(Durability::Full, |write| {
            let record = self.record(call)?;
            let is_due = record.is_pending() && record.held.as_ref().is_some_and(is_due);
            is_due.then(|| close(write, &record, closing).map(|()| record.held)).transpose()
        })?;
        let Some(held) = closed.flatten() else { return Ok(false) };
        self.wake_waiters(&held.approval_id);
        self.announce(Change::Queue);
        Ok(true)
    }

    /// Closes what has passed its deadline or lost its waiter. It writes only if there is such a thing.
    pub fn sweep(&self) -> Result<()> {
        self.store.check_nothing_is_lost()?;
        let mut lapsed = self.store.overdue(Timestamp::now())?;
        lapsed.extend(
            self.store.awaited()?.into_iter().filter(|(_, approval_id)| self.waiter_is_gone(approval_id)),
        );
        if lapsed.is_empty() {
            return Ok(());
        }
        self.store.write(Durability::Full, |write| {
            for (call, approval_id) in &lapsed {
                let record = self.record(*call)?;
                self.close_if_lapsed(write, &record)?;
                if record.call.route.has_waiter()
                    && write.in_outbox(*call)?
                    && self.waiter_is_gone(approval_id)
                {
                    write.log_delivery(*call, &Delivery::Gone { why: WAITER_DIED.to_owned() })?;
                }
            }
            Ok(())
        })?;
        lapsed.iter().for_each(|(_, approval_id)| self.wake_waiters(approval_id));
        self.announce(Change::Queue);
        Ok(())
    }

    /// When the next pending call expires.
    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        self.store.next_deadline()
    }

    /// Returns whether it closed the entry.
    pub(crate) fn close_if_lapsed(&self, write: &Write, record: &Record) -> Result<bool> {
        let Some(held) = record.held.as_ref().filter(|_| record.is_pending()) else { return Ok(false) };
        if held.terms.team == Some(TeamHold::Mirrored) {
            return Ok(false);
        }
        let closing = if write.now >= held.expires_at {
            Closing::Expired
        } else if record.call.route.has_waiter() && self.waiter_is_gone(&held.approval_id) {
            Closing::Withdrawn { why: WAITER_DIED.to_owned() }
        } else {
            return Ok(false);
        };
        close(write, record, closing).map(|()| true)
    }
}

const WAITER_DIED: &str = "The process that waited for the answer has ended.";

pub(crate) fn close(write: &Write, record: &Record, closing: Closing) -> Result<()> {
    let call = record.call.id;
    let expire = |reason_code| {
        let desk = Reviewer { actor: "system:sayso".to_owned(), channel: Channel::Desk };
        let detail = DecisionDetail { status: Status::Expired, ..detail(&desk, Outcome::Deny.into()) };
        write.settle(call, Outcome::Deny, Some(reason_code), &detail)
    };
    match closing {
        Closing::Expired => expire("approval_expired"),
        Closing::Withdrawn { why } => {
            expire(WITHDRAWN)?;
            write.log_delivery(call, &Delivery::Gone { why })
        }
        Closing::AnsweredElsewhere { by, answer } => {
            let effect = answer.outcome;
            let reason_code = record.held.as_ref().and_then(|held| held.verdict.reason_code.as_deref());
            write.settle(call, effect, reason_code, &detail(&by, answer))?;
            write.log_delivery(call, &Delivery::Superseded { actor: by.actor, effect })
        }
    }
}

fn detail(reviewer: &Reviewer, answer: Answer) -> DecisionDetail {
    DecisionDetail {
        status: answer.outcome.status(),
        actor: reviewer.actor.clone(),
        channel: reviewer.channel,
        message: answer.message,
        note: answer.note,
    }
}

fn worth_keeping(what: &'static str, text: Option<String>) -> Result<Option<String>> {
    match text {
        Some(text) if text.len() > MAX_MESSAGE_BYTES => Err(Error::TooLong(what)),
        text => Ok(text.filter(|text| !text.trim().is_empty())),
    }
}
