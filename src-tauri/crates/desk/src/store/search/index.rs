//! The search index: a file of its own that can be deleted at any time. Only searches write it, never a hook.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::sieve::{self, Sieve};
use crate::platform::private;
use crate::store::Store;
use crate::{Error, LogFilter, Result};

/// This many rows of the log share a filter.
pub const BLOCK: i64 = 128;

/// `position` is the last row of the log that is taken in, and `hash` is that row's.
const SCHEMA: &str = "PRAGMA page_size = 65536; PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 2000000000;
    PRAGMA journal_mode = wal;
    CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, position INTEGER NOT NULL, hash BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS blocks (block INTEGER PRIMARY KEY, first_at INTEGER, last_at INTEGER, bits BLOB NOT NULL)";

pub struct Index(Connection);

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        // Closing a file drops every lock that the process has on it, so only a new one is opened here.
        if !path.exists() {
            private::open_or_create(path).map_err(Error::at(path))?;
        }
        let connection = Connection::open(path)?;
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
        let touched = "SELECT DISTINCT iif(kind = 'call', seq, call) / ?3 FROM log
            WHERE seq > ?1 AND seq <= ?2 AND kind IN ('call', 'held', 'decision')";
        if start == 0 {
            writing.execute("DELETE FROM blocks", [])?;
        }
        for block in store.all(touched, [start, end, BLOCK], |row| row.get::<_, i64>(0))? {
            let (mut sieve, mut first_at, mut last_at) = (Sieve::new(), i64::MAX, i64::MIN);
            store.visit(
                ("c.input", "c.seq BETWEEN ? AND ?"),
                [block * BLOCK, (block + 1) * BLOCK - 1],
                |call| {
                    sieve.add(&call);
                    first_at = first_at.min(call.at.as_millisecond());
                    last_at = last_at.max(call.at.as_millisecond());
                },
            )?;
            writing.execute(
                "REPLACE INTO blocks VALUES (?, ?, ?, ?)",
                params![block, first_at, last_at, sieve.finish()],
            )?;
        }
        writing.execute("REPLACE INTO progress VALUES (1, ?, ?)", params![end, hash_at(store, end)?])?;
        writing.commit()?;
        Ok(end)
    }

    /// Offers the blocks up to `last` that may hold a match, newest first, until `take` returns false.
    pub fn each_block(
        &self,
        filter: &LogFilter,
        (last, is_current): (i64, bool),
        mut take: impl FnMut(i64) -> Result<bool>,
    ) -> Result<()> {
        let keys = sieve::keys(filter, is_current);
        let since = filter.since.map_or(i64::MIN, |since| since.as_millisecond());
        let until = filter.until.map_or(i64::MAX, |until| until.as_millisecond());
        let sql = "SELECT block, bits FROM blocks WHERE block <= ? AND last_at >= ? AND first_at < ? ORDER BY block DESC";
        let mut statement = self.0.prepare(sql)?;
        let mut blocks = statement.query([last, since, until])?;
        while let Some(block) = blocks.next()? {
            if sieve::may_hold(block.get_ref(1)?.as_blob().unwrap_or_default(), &keys)
                && !take(block.get(0)?)?
            {
                break;
            }
        }
        Ok(())
    }
}

fn position(index: &Connection, store: &Store) -> Result<i64> {
    let sql = "SELECT position, hash FROM progress";
    match index.query_row(sql, [], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?))).optional()? {
        Some((position, hash)) if hash == hash_at(store, position)? => Ok(position),
        _ => Ok(0),
    }
}

fn hash_at(store: &Store, seq: i64) -> Result<Vec<u8>> {
    Ok(store.one("SELECT hash FROM log WHERE seq = ?", [seq], |row| row.get(0))?.unwrap_or_default())
}
