//! Searching the whole log. The index only says which calls to pass over; the log itself says what matches.

mod buckets;
mod index;
mod sieve;
mod text;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Instant;

use rusqlite::functions::FunctionFlags;

use self::buckets::SEGMENT;
use self::index::Index;
pub(super) use self::text::folded;
use super::Store;
use crate::{CallId, Error, Found, LogFilter, Result};

/// A shorter log is read faster than an index is kept.
const INDEXED_FROM: i64 = 4096;
/// A search takes in no more rows than this by itself, and reads as many between looks at the clock.
const ROWS_AT_ONCE: i64 = 1024;
const ROWS_IN_A_STEP: i64 = 16 * 1024;

impl Store {
    fn index_path(&self, ending: &str) -> PathBuf {
        self.wal_path.with_file_name(format!("search-1.db{ending}"))
    }

    /// Makes `has_text(input, folded text)` known to SQL.
    pub(super) fn learn_has_text(&self) -> Result<()> {
        if self.knows_has_text.replace(true) {
            return Ok(());
        }
        Ok(self.connection.create_scalar_function(
            "has_text",
            2,
            FunctionFlags::SQLITE_DETERMINISTIC,
            |call| {
                let input = call.get_raw(0).as_str_or_null()?.unwrap_or_default();
                Ok(text::searchable(input).contains(call.get_raw(1).as_str()?))
            },
        )?)
    }

    /// Indexes some more of the log, and returns how many rows are left.
    pub fn index_more(&self) -> Result<i64> {
        let head = self.head()?.0;
        if head < INDEXED_FROM {
            return Ok(0);
        }
        let advance = || Index::open(&self.index_path(""))?.advance(self, ROWS_IN_A_STEP);
        let position = match advance() {
            Err(Error::Damaged(_)) => self.drop_index().and_then(|()| advance()),
            position => position,
        };
        Ok((head - position?).max(0))
    }

    pub fn drop_index(&self) -> Result<()> {
        ["", "-wal", "-shm"].map(|ending| self.index_path(ending)).iter().try_for_each(|path| {
            match std::fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(path)(error)),
                _ => Ok(()),
            }
        })
    }

    /// The index with its position, brought up to date if that takes little.
    fn usable_index(&self, head: i64) -> Option<(Index, i64)> {
        let path = Some(self.index_path("")).filter(|path| head >= INDEXED_FROM && path.exists())?;
        let mut index = Index::open(&path).ok()?;
        let mut position = index.position(self).ok()?;
        if (1..=ROWS_AT_ONCE).contains(&(head - position)) {
            position = index.advance(self, ROWS_AT_ONCE).unwrap_or(position);
        }
        Some((index, position))
    }

    pub fn search(&self, filter: &LogFilter, limit: u32, deadline: Option<Instant>) -> Result<Found> {
        let head = self.head()?.0;
        let newest = filter.before.map_or(head, |before| head.min(before.0.saturating_sub(1)));
        let mut found = Found::default();
        // Returns whether to go on.
        let mut read = |first: i64, last: i64, among: Option<&[i64]>| -> Result<bool> {
            let wanted = limit - found.records.len() as u32;
            found.records.extend(self.calls_between(filter, (first, last.min(newest)), among, wanted)?);
            found.next = match found.records.last() {
                Some(oldest) if found.records.len() == limit as usize => Some(oldest.call.id),
                _ if first > 1 && deadline.is_some_and(|deadline| Instant::now() > deadline) => {
                    Some(CallId(first))
                }
                _ => None,
            };
            Ok(found.next.is_none())
        };
        let index = self.usable_index(head);
        let position = index.as_ref().map_or(0, |(_, position)| *position);
        let unindexed_from = index::unindexed_from(position);
        let mut last = newest;
        while last >= unindexed_from {
            let first = (last - ROWS_AT_ONCE + 1).max(unindexed_from);
            if !read(first, last, None)? {
                return Ok(found);
            }
            last = first - 1;
        }
        if let Some((index, _)) = index.filter(|_| last > 0) {
            let reach = (last, position >= head);
            index
                .each_segment(filter, reach, |first, calls| read(first, first + SEGMENT - 1, Some(calls)))?;
        }
        Ok(found)
    }
}
