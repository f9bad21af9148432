//! The signs that a process waits for an entry: a shared lock, which the system releases when it dies, and a bell.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::time::Duration;

use crate::desk::new_id;
use crate::platform::bell;
use crate::{Bell, Change, Desk, Error, Home, Result};

#[derive(Debug)]
pub(crate) struct Waiter {
    home: Home,
    approval_id: String,
    signs: Option<(File, Bell)>,
}

impl Waiter {
    pub fn new(home: &Home, approval_id: &str) -> Result<Self> {
        let _turn = take_turn(home)?;
        let (lock, bells) = (home.lock_file(approval_id)?, home.run_path(approval_id));
        lock.lock_shared().map_err(Error::at(&home.lock_path(approval_id)))?;
        let bell = Bell::hang(&bells, &new_id("waiter")?).map_err(Error::at(&bells))?;
        Ok(Self { home: home.clone(), approval_id: approval_id.to_owned(), signs: Some((lock, bell)) })
    }

    /// Blocks until it is woken, for `limit` at most.
    pub fn doze(&self, limit: Duration) {
        if let Some((_, bell)) = &self.signs {
            bell.wait(limit);
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        // Closing alone would leave the lock with a child that is being started just now.
        if self.signs.take().is_some_and(|(lock, _bell)| lock.unlock().is_ok()) {
            clear_if_gone(&self.home, &self.approval_id);
        }
    }
}

/// A look takes the lock and may remove it. Out of turn it would pass for a waiter, or remove a new one's lock.
fn take_turn(home: &Home) -> Result<File> {
    let turn = home.lock_file("waiters")?;
    turn.lock().map_err(Error::at(home.path()))?;
    Ok(turn)
}

fn clear_if_gone(home: &Home, approval_id: &str) -> bool {
    let Ok(_turn) = take_turn(home) else { return false };
    let lock_path = home.lock_path(approval_id);
    match File::open(&lock_path).map_err(TryLockError::Error).and_then(|lock| lock.try_lock()) {
        Ok(()) => {
            let _ = fs::remove_file(lock_path);
            let _ = fs::remove_dir_all(home.run_path(approval_id));
            true
        }
        Err(TryLockError::Error(error)) => error.kind() == ErrorKind::NotFound,
        Err(TryLockError::WouldBlock) => false,
    }
}

impl Desk {
    pub(crate) fn wake_waiters(&self, approval_id: &str) {
        bell::ring_all(&self.home().run_path(approval_id), Change::Queue);
    }

    /// Whether no process waits for this entry any more. If so, its lock and bells are cleared away.
    pub(crate) fn waiter_is_gone(&self, approval_id: &str) -> bool {
        clear_if_gone(self.home(), approval_id)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    /// How many rounds fail while other threads keep looking at the same entry.
    fn failures_beside_other_looks(round: impl Fn(&Home) -> bool + Sync) -> usize {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        thread::scope(|scope| {
            let rounds = scope.spawn(|| (0..3000).filter(|_| !round(&home)).count());
            while !rounds.is_finished() {
                clear_if_gone(&home, "entry");
            }
            rounds.join().unwrap()
        })
    }

    #[test]
    fn a_waiter_that_starts_during_a_look_is_seen() {
        let is_seen =
            |home: &Home| Waiter::new(home, "entry").is_ok_and(|_waiter| !clear_if_gone(home, "entry"));
        assert_eq!(failures_beside_other_looks(is_seen), 0);
    }

    #[test]
    fn another_look_does_not_pass_for_a_waiter() {
        let is_missed = |home: &Home| {
            drop(home.lock_file("entry").unwrap());
            clear_if_gone(home, "entry")
        };
        assert_eq!(failures_beside_other_looks(is_missed), 0);
    }
}
