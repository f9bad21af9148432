//! The SQLite store. No SQL is written outside this module.

mod approvals;
mod calls;
mod chain;
mod columns;
mod conversation;
mod engine;
mod facts;
mod fill;
mod grants;
mod hosted;
mod policies;
mod prune;
mod records;
mod review;
pub(crate) mod roster;
mod search;
mod sessions;
pub(crate) mod team;
mod verify;

use std::cell::Cell;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

pub(crate) use approvals::DecisionDetail;
pub use fill::PastCall;

use crate::platform::private;
use crate::{Error, Home, Result};

/// A released migration is never edited.
const MIGRATIONS: &[M] = &[M::up(include_str!("schema.sql"))];
/// Whoever opens an idle store reads its write-ahead log whole, so a longer one is folded in on closing.
const SHORT_WAL_BYTES: u64 = 384 * 1024;

pub(crate) struct Store {
    connection: Connection,
    wal_path: PathBuf,
    knows_has_text: Cell<bool>,
    /// What the connection was last set to.
    durability: Cell<Option<Durability>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    /// Survives a power cut.
    Full,
    /// Survives the death of any process.
    Normal,
}

/// The store while this process holds its write lock.
pub(crate) struct Write<'a> {
    store: &'a Store,
    pub now: Timestamp,
}

impl Deref for Write<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.store_path();
        if !path.exists() {
            home.create()?;
            let _creating = lock_for_migration(home)?;
            // Closing a file drops every lock that the process has on it, so only a new one is opened here.
            if !path.exists() {
                private::open_or_create(&path).map_err(Error::at(&path))?;
            }
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = engine::connect(&path, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(64);
        // Without this, a query that may use a partial index is compiled again for each new value.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let mut store = Self {
            connection,
            wal_path: path.with_extension("db-wal"),
            knows_has_text: Cell::new(false),
            durability: Cell::new(None),
        };
        if store.is_outdated()? {
            store.migrate(home)?;
        }
        Ok(store)
    }

    fn is_outdated(&self) -> Result<bool> {
        let format: u32 = self.connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        match MIGRATIONS.len().checked_sub(format as usize) {
            Some(missing) => Ok(missing > 0),
            None => Err(Error::NewerStore(format)),
        }
    }

    fn migrate(&mut self, home: &Home) -> Result<()> {
        let _migrating = lock_for_migration(home)?;
        if !self.is_outdated()? {
            return Ok(());
        }
        self.connection.pragma_update(None, "journal_mode", "wal")?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut self.connection).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
            other => Error::Store(other.to_string()),
        })
    }

    /// Runs `change` in one transaction, which takes the write lock at its start.
    pub fn write<T>(&self, durability: Durability, change: impl FnOnce(&Write) -> Result<T>) -> Result<T> {
        if self.durability.get() != Some(durability) {
            self.connection.execute_batch(match durability {
                Durability::Full => "PRAGMA synchronous = FULL",
                Durability::Normal => "PRAGMA synchronous = NORMAL",
            })?;
            self.durability.set(Some(durability));
        }
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let changed = change(&Write { store: self, now: now()? })?;
        transaction.commit()?;
        Ok(changed)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }
}

impl Write<'_> {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The last process to close would otherwise checkpoint, and make every lone hook wait for the disk.
        if self.wal_path.metadata().is_ok_and(|wal| wal.len() < SHORT_WAL_BYTES) {
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

/// The time, as exactly as the store keeps it.
pub(crate) fn now() -> Result<Timestamp> {
    Ok(columns::time(Timestamp::now().as_millisecond())?)
}

fn lock_for_migration(home: &Home) -> Result<std::fs::File> {
    let lock = home.lock_file("migration")?;
    lock.lock().map_err(Error::at(home.path()))?;
    Ok(lock)
}

/// Waits about five seconds in all. SQLite's own handler backs off so far that a busy store starves a writer.
fn wait_for_lock(attempt: i32) -> bool {
    std::thread::sleep(Duration::from_micros(if attempt < 50 { 100 } else { 1000 }));
    attempt < 4500
}
