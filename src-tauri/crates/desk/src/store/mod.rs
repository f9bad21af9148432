//! The SQLite store. No SQL is written outside this module.

mod approvals;
mod calls;
mod chain;
mod columns;
mod conversation;
mod engine;
mod facts;
mod files;
mod fill;
mod grants;
mod hosted;
mod mark;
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
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, Transaction, TransactionBehavior,
};
use rusqlite_migration::{M, Migrations};

pub(crate) use approvals::DecisionDetail;
pub use fill::PastCall;

use self::files::{beside, lock_for_migration};
use self::mark::Mark;
use crate::{Error, Home, Result};

/// A released migration is never edited.
const MIGRATIONS: &[M] = &[M::up(include_str!("schema.sql"))];
/// Whoever opens an idle store reads its write-ahead log whole, so a longer one is folded in on closing.
const SHORT_WAL_BYTES: u64 = 384 * 1024;

pub(crate) struct Store {
    connection: Connection,
    wal_path: PathBuf,
    mark: Mark,
    last_write_worked: Cell<bool>,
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
        files::prepare(home)?;
        let mut store = Self::connect(&path, &path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        if store.is_outdated()? {
            store.migrate(home)?;
        }
        Ok(store)
    }

    /// Any file, only to read it. `None` if it is no store.
    pub fn open_to_read(path: &Path) -> Result<Option<Self>> {
        let path = path.canonicalize().map_err(Error::at(path))?;
        // With no write-ahead log nobody has it open, and SQLite would leave a new one beside it.
        let unused = url::Url::from_file_path(&path).ok().filter(|_| !beside(&path, "-wal").exists());
        let name = unused.map_or_else(|| path.clone(), |url| format!("{url}?immutable=1").into());
        let store =
            Self::connect(&name, &path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
        match store.connection.table_exists(None, "approvals") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Ok(None),
            has_table => Ok((has_table? && !store.is_outdated()?).then_some(store)),
        }
    }

    fn connect(name: &Path, path: &Path, flags: OpenFlags) -> Result<Self> {
        let mut connection = engine::connect(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(64);
        // Without this, a query that may use a partial index is compiled again for each new value.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(Self {
            connection,
            wal_path: beside(path, "-wal"),
            mark: Mark::beside(path),
            last_write_worked: Cell::new(false),
            knows_has_text: Cell::new(false),
            durability: Cell::new(None),
        })
    }

    fn format(&self) -> Result<u32> {
        Ok(self.connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
    }

    fn is_outdated(&self) -> Result<bool> {
        let format = self.format()?;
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
        if self.format()? == 0 && self.one("SELECT 1 FROM sqlite_schema", [], |_| Ok(()))?.is_some() {
            return Err(Error::Damaged("it holds another program's tables".to_owned()));
        }
        self.connection.pragma_update(None, "journal_mode", "wal")?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut self.connection).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
            other => Error::Store(other.to_string()),
        })?;
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        self.mark.check(|| Ok(self.head()?.0))?;
        self.mark.set(self.head()?.0);
        Ok(())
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
        self.last_write_worked.set(false);
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        self.check_nothing_is_lost()?;
        let changed = change(&Write { store: self, now: now()? })?;
        let synced_rows = (durability == Durability::Full).then(|| self.head()).transpose()?;
        transaction.commit()?;
        synced_rows.into_iter().for_each(|(rows, _)| self.mark.set(rows));
        self.last_write_worked.set(true);
        Ok(changed)
    }

    /// Whether this is still the file that other processes open, with every row that was synced to it.
    pub fn check_nothing_is_lost(&self) -> Result<()> {
        if engine::has_moved(&self.connection) {
            return Err(Error::StoreMoved);
        }
        self.mark.check(|| Ok(self.head()?.0))
    }

    /// Writes a page as it is, to learn whether the disk takes it.
    pub fn try_writing(&self) -> Result<()> {
        self.write(Durability::Full, |_| {
            Ok(self.connection.pragma_update(None, "user_version", self.format()?)?)
        })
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
        // The last process to close would otherwise checkpoint. That would make every lone hook wait for the disk,
        // and write into a store that may be damaged.
        if self
            .wal_path
            .metadata()
            .is_ok_and(|wal| !self.last_write_worked.get() || wal.len() < SHORT_WAL_BYTES)
        {
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

/// The time, as exactly as the store keeps it.
pub(crate) fn now() -> Result<Timestamp> {
    Ok(columns::time(Timestamp::now().as_millisecond())?)
}

/// Waits about five seconds in all. SQLite's own handler backs off so far that a busy store starves a writer.
fn wait_for_lock(attempt: i32) -> bool {
    std::thread::sleep(Duration::from_micros(if attempt < 50 { 100 } else { 1000 }));
    attempt < 4500
}
