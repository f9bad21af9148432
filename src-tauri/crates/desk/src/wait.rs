//! Waiting for a held call's answer, until its deadline.

use std::cell::Cell;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::waiter::Waiter;
use crate::{CallId, Closing, Desk, Home, Result, Route, WriteBack};

/// The longest that a lost ring, or a deadline that passed during sleep, goes unnoticed.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// A claim on a held call's answer. If the last one is dropped before the answer, the call is withdrawn.
#[derive(Debug)]
pub struct Ticket {
    pub call: CallId,
    pub approval_id: String,
    /// The deadline by both clocks, so that setting the wall clock back does not lift it.
    deadline: Cell<(Timestamp, Option<Instant>)>,
    waiter: Option<Waiter>,
    /// The answer comes from the shared desk, so a courier that has died must be replaced.
    needs_courier: bool,
    /// Of all who wait for a call on [`Route::Release`], this one got its answer, and so says what became of it.
    pub(crate) took_answer: Cell<bool>,
}

impl Ticket {
    pub(crate) fn take(
        home: &Home,
        call: CallId,
        approval_id: String,
        route: Route,
        expires_at: Timestamp,
    ) -> Result<Self> {
        let waiter = route.has_waiter().then(|| Waiter::new(home, &approval_id)).transpose()?;
        Ok(Self {
            call,
            approval_id,
            deadline: Cell::new(by_both_clocks(expires_at)),
            waiter,
            needs_courier: false,
            took_answer: Cell::new(false),
        })
    }

    pub(crate) fn needing_courier(mut self, needs_courier: bool) -> Self {
        self.needs_courier = needs_courier;
        self
    }

    /// Blocks until there may be an answer, for `limit` at most. It does not touch the store.
    pub fn doze(&self, limit: Duration) {
        let left =
            self.deadline.get().0.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO);
        let nap = limit.min(LOOK_AGAIN).min(left + Duration::from_millis(1));
        match &self.waiter {
            Some(waiter) => waiter.doze(nap),
            None => std::thread::sleep(nap),
        }
    }

    fn is_overdue(&self, expires_at: Timestamp) -> bool {
        if self.deadline.get().0 != expires_at {
            self.deadline.set(by_both_clocks(expires_at));
        }
        Timestamp::now() >= expires_at || self.deadline.get().1.is_some_and(|steady| Instant::now() >= steady)
    }
}

fn by_both_clocks(expires_at: Timestamp) -> (Timestamp, Option<Instant>) {
    let left = expires_at.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO);
    (expires_at, Instant::now().checked_add(left))
}

impl Desk {
    /// Waits for a held call's answer, for `limit` at most, so that the caller can see to its agent in between.
    pub fn wait(&self, ticket: &Ticket, limit: Duration) -> Result<Option<WriteBack>> {
        let started = Instant::now();
        loop {
            let answer = self.answer(ticket)?;
            match limit.checked_sub(started.elapsed()) {
                Some(left) if answer.is_none() => ticket.doze(left),
                _ => return Ok(answer),
            }
        }
    }

    /// The answer if there is one, a passed deadline included.
    ///
    /// The caller says what became of it: on [`Route::Reply`] with [`Desk::record_delivery`], and on
    /// [`Route::Release`] with [`Desk::record_hand_over`]. There this hands it out, so ask for it once.
    pub fn answer(&self, ticket: &Ticket) -> Result<Option<WriteBack>> {
        self.store.check_nothing_is_lost()?;
        if let Some(expires_at) = self.store.deadline_if_pending(ticket.call)? {
            if !ticket.is_overdue(expires_at) {
                if ticket.needs_courier {
                    self.home().summon_courier();
                }
                return Ok(None);
            }
            // A reviewer may have given more time just now.
            self.close_if(ticket.call, Closing::Expired, |held| held.expires_at == expires_at)?;
        }
        let record = self.record(ticket.call)?;
        match record.call.route {
            Route::Release => self.release(ticket),
            _ => Ok(record.write_back),
        }
    }
}
