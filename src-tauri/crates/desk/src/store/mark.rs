//! A note beside the store of how many rows were last synced to disk. SQLite takes a write-ahead log that is
//! cut, damaged or gone for a shorter one, so only this shows that a decision was lost.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::platform::private;
use crate::{Error, Result};

pub(super) struct Mark(PathBuf);

impl Mark {
    pub fn beside(store: &Path) -> Self {
        Self(super::files::beside(store, "-mark"))
    }

    pub fn rows(&self) -> Option<i64> {
        let mut bytes = [0; 8];
        File::open(&self.0).and_then(|mut file| file.read_exact(&mut bytes)).ok()?;
        Some(i64::from_le_bytes(bytes))
    }

    /// Call it after the commit. It is not synced, since a mark that lags only proves less.
    pub fn set(&self, rows: i64) {
        let _ = private::open_or_create(&self.0).and_then(|mut file| file.write_all(&rows.to_le_bytes()));
    }

    pub fn remove(&self) -> Result<()> {
        match fs::remove_file(&self.0) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::at(&self.0)(error)),
            _ => Ok(()),
        }
    }

    /// `rows` is asked after the mark is read, since other processes move both on.
    pub fn check(&self, rows: impl FnOnce() -> Result<i64>) -> Result<()> {
        let Some(had) = self.rows() else { return Ok(()) };
        match rows()? {
            rows if rows < had => Err(Error::LostRows { rows, had, mark: self.0.clone() }),
            _ => Ok(()),
        }
    }
}
