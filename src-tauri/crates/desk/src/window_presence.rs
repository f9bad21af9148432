//! Whether a window is open, and so whether anybody would see a call that waits only in the queue.

use std::fs::{File, TryLockError};

use crate::{Error, Home, Result};

const LOCK: &str = "window";

impl Home {
    /// The app counts as open for as long as it keeps the returned file.
    pub fn mark_window_open(&self) -> Result<File> {
        let lock = self.lock_file(LOCK)?;
        lock.lock_shared().map_err(Error::at(&self.lock_path(LOCK)))?;
        Ok(lock)
    }

    pub fn window_is_open(&self) -> bool {
        File::open(self.lock_path(LOCK))
            .is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)))
    }
}
