//! Waiting for an answer, in a way that lets others see whether the waiter still lives.

use std::cell::Cell;
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::desk::new_id;
use crate::platform::bell;
use crate::{Bell, CallId, Change, Closing, Desk, Error, Home, Result, Route, WriteBack};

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
}

#[derive(Debug)]
struct Waiter {
    bell: Bell,
    _presence: Presence,
}

/// A shared lock, which the system releases when its process dies.
#[derive(Debug)]
struct Presence {
    lock: File,
    lock_path: PathBuf,
    bells: PathBuf,
}

impl Drop for Presence {
    fn drop(&mut self) {
        if self.lock.unlock().is_ok() && self.lock.try_lock().is_ok() {
            let _ = fs::remove_file(&self.lock_path);
            let _ = fs::remove_dir(&self.bells);
        }
    }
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
            Some(waiter) => drop(waiter.bell.wait(nap)),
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

impl Waiter {
    fn new(home: &Home, approval_id: &str) -> Result<Self> {
        let (lock_path, bells) = (home.lock_path(approval_id), home.run_path(approval_id));
        let lock = home.lock_file(approval_id)?;
        lock.lock_shared().map_err(Error::at(&lock_path))?;
        let presence = Presence { lock, lock_path, bells };
        let bell = Bell::hang(&presence.bells, &new_id("waiter")?).map_err(Error::at(&presence.bells))?;
        Ok(Self { bell, _presence: presence })
    }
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
    /// On [`Route::Release`] this hands it out, so ask for it once. On [`Route::Reply`] the caller
    /// says what became of it, with [`Desk::record_delivery`].
    pub fn answer(&self, ticket: &Ticket) -> Result<Option<WriteBack>> {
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
            Route::Release => self.release(ticket.call),
            _ => Ok(record.write_back),
        }
    }

    pub(crate) fn wake_waiters(&self, approval_id: &str) {
        bell::ring_all(&self.home().run_path(approval_id), Change::Queue);
    }

    /// Whether no process waits for this entry any more. If so, its lock and bells are cleared away.
    pub(crate) fn waiter_is_gone(&self, approval_id: &str) -> bool {
        let lock_path = self.home().lock_path(approval_id);
        match File::open(&lock_path).map_err(TryLockError::Error).and_then(|lock| lock.try_lock()) {
            Ok(()) => {
                let _ = fs::remove_file(lock_path);
                let _ = fs::remove_dir_all(self.home().run_path(approval_id));
                true
            }
            Err(TryLockError::Error(error)) => error.kind() == std::io::ErrorKind::NotFound,
            Err(TryLockError::WouldBlock) => false,
        }
    }
}
