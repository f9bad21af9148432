//! The search index: a file of its own that can be deleted at any time. Only searches write it, never a hook.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::buckets::{self, SEGMENT};
use super::sieve;
use crate::platform::private;
use crate::store::Store;
use crate::store::columns::{Time, Word};
use crate::{Error, LogFilter, Result};

/// `position` is the last row of the log that is taken in, and `hash` is that row's.
/// Only whole segments have buckets. A bucket's `id` is a row of its segment, and `calls` has two bytes for each
/// call's place there.
const SCHEMA: &str = "PRAGMA page_size = 65536; PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 2000000000;
    PRAGMA journal_mode = wal;
    CREATE TABLE IF NOT EXISTS taken_in (id INTEGER PRIMARY KEY, position INTEGER NOT NULL, hash BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS buckets (id INTEGER PRIMARY KEY, source, tool, effect, rule_id, actor,
        first_at, last_at, calls BLOB NOT NULL, bits BLOB NOT NULL)";

/// The first row that no bucket covers, in an index at this position.
pub fn unindexed_from(position: i64) -> i64 {
    (position + 1) / SEGMENT * SEGMENT
}

pub struct Index(Connection);

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        // Closing a file drops every lock that the process has on it, so only a new one is opened here.
        if !path.exists() {
            private::open_or_create(path).map_err(Error::at(path))?;
        }
        let connection = crate::store::engine::connect(path, Default::default())?;
        // A search does not wait for whoever is indexing.
        connection.busy_timeout(Duration::from_millis(5))?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    /// How far the index goes. One that was made from another log goes nowhere.
    pub fn position(&self, store: &Store) -> Result<i64> {
        position(&self.0, store)
    }

    /// Takes in up to this many further rows, and returns the new position.
    pub fn advance(&mut self, store: &Store, rows: i64) -> Result<i64> {
        let writing = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let start = position(&writing, store)?;
        let end = store.head()?.0.min(start + rows);
        if start == 0 {
            writing.execute("DELETE FROM buckets", [])?;
        }
        let (new_from, new_until) = (unindexed_from(start), unindexed_from(end));
        let with_new_outcomes = "SELECT call / ?4 FROM log
            WHERE seq > ?1 AND seq <= ?2 AND +call < ?3 AND kind IN ('held', 'decision')";
        let changed = store.all(with_new_outcomes, [start, end, new_from, SEGMENT], |row| row.get(0))?;
        let segments: BTreeSet<i64> = (new_from / SEGMENT..new_until / SEGMENT).chain(changed).collect();
        for segment in segments {
            write_segment(&writing, store, segment * SEGMENT)?;
        }
        writing.execute("REPLACE INTO taken_in VALUES (1, ?, ?)", params![end, hash_at(store, end)?])?;
        writing.commit()?;
        Ok(end)
    }

    /// Offers the segments up to the row `last`, newest first, until `take` returns false: each one's first row, and
    /// its calls that may match. A call's outcome can change, so it counts only in an index that is up to date.
    pub fn each_segment(
        &self,
        filter: &LogFilter,
        (last, is_current): (i64, bool),
        mut take: impl FnMut(i64, &[i64]) -> Result<bool>,
    ) -> Result<()> {
        let sql = "SELECT id, calls, bits FROM buckets WHERE id < ?1
            AND (?2 IS NULL OR source = ?2) AND (?3 IS NULL OR tool = ?3)
            AND (NOT ?4 OR (?5 IS NULL OR effect = ?5) AND (?6 IS NULL OR rule_id = ?6) AND (?7 IS NULL OR actor = ?7))
            AND (?8 IS NULL OR last_at >= ?8) AND (?9 IS NULL OR first_at < ?9) ORDER BY id DESC";
        let mut statement = self.0.prepare(sql)?;
        let mut buckets = statement.query(params![
            (last / SEGMENT + 1) * SEGMENT,
            filter.source.map(Word),
            filter.tool,
            is_current,
            filter.effect.map(Word),
            filter.rule_id,
            filter.actor,
            filter.since.map(Time),
            filter.until.map(Time),
        ])?;
        let keys = sieve::keys(filter);
        let (mut first, mut calls) = (0, Vec::new());
        while let Some(bucket) = buckets.next()? {
            let blob = |column| bucket.get_ref(column).map(|value| value.as_blob().unwrap_or_default());
            if !sieve::may_hold(blob(2)?, &keys) {
                continue;
            }
            let own_first = bucket.get::<_, i64>(0)? / SEGMENT * SEGMENT;
            if own_first != first && !calls.is_empty() && !take(first, &std::mem::take(&mut calls))? {
                return Ok(());
            }
            first = own_first;
            calls.extend(blob(1)?.as_chunks().0.iter().map(|at| first + i64::from(u16::from_le_bytes(*at))));
        }
        if !calls.is_empty() {
            take(first, &calls)?;
        }
        Ok(())
    }
}

fn write_segment(index: &Connection, store: &Store, first: i64) -> Result<()> {
    index.execute("DELETE FROM buckets WHERE id >= ? AND id < ?", [first, first + SEGMENT])?;
    let mut insert = index.prepare_cached("INSERT INTO buckets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (id, bucket) in (first..).zip(buckets::of_segment(store, first)?) {
        let places: Vec<u8> =
            bucket.calls.iter().flat_map(|call| ((call - first) as u16).to_le_bytes()).collect();
        let (kind, (first_at, last_at)) = (bucket.kind, bucket.span);
        insert.execute(params![
            id,
            kind.source,
            kind.tool,
            kind.effect,
            kind.rule_id,
            kind.actor,
            Time(first_at),
            Time(last_at),
            places,
            bucket.sieve.bits(),
        ])?;
    }
    Ok(())
}

fn position(index: &Connection, store: &Store) -> Result<i64> {
    let sql = "SELECT position, hash FROM taken_in";
    match index.query_row(sql, [], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?))).optional()? {
        Some((position, hash)) if hash == hash_at(store, position)? => Ok(position),
        _ => Ok(0),
    }
}

fn hash_at(store: &Store, seq: i64) -> Result<Vec<u8>> {
    Ok(store.one("SELECT hash FROM log WHERE seq = ?", [seq], |row| row.get(0))?.unwrap_or_default())
}
