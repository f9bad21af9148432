//! What must hold of the store's files before SQLite opens them, since it would replace what it finds wanting.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::mark::Mark;
use crate::platform::private;
use crate::{Error, Home, Result};

const SMALLEST_PAGE: u64 = 512;

pub(super) fn beside(store: &Path, suffix: &str) -> PathBuf {
    let mut name = store.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn length(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.len())
}

/// Creates the store's file if there is none, and refuses one that was cut to nothing.
pub(super) fn prepare(home: &Home) -> Result<()> {
    let path = home.store_path();
    if length(&path) >= Some(SMALLEST_PAGE) {
        return Ok(());
    }
    home.create()?;
    let _creating = lock_for_migration(home)?;
    let (wal, mark) = (beside(&path, "-wal"), Mark::beside(&path));
    match length(&path) {
        // Its disk may only be unmounted.
        None if path.is_symlink() => path.metadata().map(drop).map_err(Error::at(&path)),
        None => {
            // What a store that was moved away left behind is kept for its rescue.
            if length(&wal) > Some(0) {
                let kept = beside(&wal, &format!(".{}", super::now()?.as_millisecond()));
                fs::rename(&wal, kept).map_err(Error::at(&wal))?;
            }
            // A process that still has the old store open must share nothing with the new one.
            for left in [wal, beside(&path, "-shm")] {
                let _ = fs::remove_file(left);
            }
            mark.remove()?;
            // Closing a file drops every lock that the process has on it, so only a new one is opened here.
            private::open_or_create(&path).map(drop).map_err(Error::at(&path))
        }
        Some(0) if length(&wal) <= Some(0) && mark.rows().is_none() => Ok(()),
        Some(..SMALLEST_PAGE) => Err(Error::Damaged("its file was cut short".to_owned())),
        Some(_) => Ok(()),
    }
}

pub(super) fn lock_for_migration(home: &Home) -> Result<File> {
    let lock = home.lock_file("migration")?;
    lock.lock().map_err(Error::at(home.path()))?;
    Ok(lock)
}
