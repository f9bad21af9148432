//! `team.db`: who may use a shared desk. It is a file of its own, since every hook parses the main store's schema.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::columns::{Json, Time, Word};
use super::{lock_for_migration, wait_for_lock};
use crate::platform::private;
use crate::team::{Address, Role};
use crate::{Error, Home, Result};

const SCHEMA: &str = "PRAGMA journal_mode = wal; BEGIN;
    CREATE TABLE passes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        member TEXT NOT NULL,
        role TEXT NOT NULL,
        kind TEXT NOT NULL,
        machine TEXT,
        created_at INTEGER NOT NULL,
        expires_at INTEGER
    ) STRICT;
    CREATE TABLE address (json TEXT NOT NULL) STRICT;
    PRAGMA user_version = 1; COMMIT;";
const COLUMNS: &str = "id, member, role, kind, machine, created_at, expires_at";
const IS_VALID: &str = "(expires_at IS NULL OR expires_at > :now)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum PassKind {
    /// Traded once for a `machine`.
    Invite,
    Machine,
    /// For any number of runners or scripts.
    Key,
    /// Traded once for a `browser`.
    SignInLink,
    Browser,
}

/// All that is kept of a token, besides its hash.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Pass {
    pub id: i64,
    pub member: String,
    pub role: Role,
    pub kind: PassKind,
    pub machine: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

pub struct Roster(Connection);

impl Roster {
    pub fn path(home: &Home) -> PathBuf {
        home.path().join("team.db")
    }

    pub fn open(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        home.create()?;
        let _creating = lock_for_migration(home)?;
        if !path.exists() {
            private::open_or_create(&path).map_err(Error::at(&path))?;
        }
        let mut connection = super::engine::connect(&path, Default::default())?;
        connection.busy_handler(Some(wait_for_lock))?;
        match connection.query_row("PRAGMA user_version", [], |row| row.get(0))? {
            0 => connection.execute_batch(SCHEMA)?,
            1 => {}
            newer => return Err(Error::NewerStore(newer)),
        }
        Ok(Self(connection))
    }

    /// The address of the shared desk that this folder is, if it is one.
    pub fn address_in(home: &Home) -> Result<Option<Address>> {
        if Self::path(home).exists() { Self::open(home)?.address() } else { Ok(None) }
    }

    pub fn address(&self) -> Result<Option<Address>> {
        let found = self.0.query_row("SELECT json FROM address", [], |row| row.get::<_, Json<_>>(0));
        Ok(found.optional()?.map(|address| address.0))
    }

    pub fn set_address(&self, address: &Address) -> Result<()> {
        self.0.execute("REPLACE INTO address (rowid, json) VALUES (1, ?)", [Json(address)])?;
        Ok(())
    }

    /// Returns the new token, which is not kept.
    pub fn issue(
        &self,
        member: &str,
        role: Role,
        kind: PassKind,
        life: Option<SignedDuration>,
    ) -> Result<String> {
        let (token, now) = (new_token()?, Timestamp::now());
        self.0.execute("DELETE FROM passes WHERE expires_at <= ?", [Time(now)])?;
        self.0.execute(
            "INSERT INTO passes VALUES (NULL, ?, ?, ?, ?, NULL, ?, ?)",
            params![hash(&token), member, Word(role), Word(kind), Time(now), end_of(life)],
        )?;
        Ok(token)
    }

    /// Trades a token of the first kind for a new one of the second, in one step, so that it works once.
    pub fn redeem(
        &self,
        token: &str,
        (from, to): (PassKind, PassKind),
        machine: Option<&str>,
        life: Option<SignedDuration>,
    ) -> Result<Option<(String, Pass)>> {
        let (new, now) = (new_token()?, Time(Timestamp::now()));
        let sql = format!(
            "UPDATE passes SET hash = ?1, kind = ?2, machine = ?3, expires_at = ?4, created_at = ?5
             WHERE hash = ?6 AND kind = ?7 AND expires_at > ?5 RETURNING {COLUMNS}"
        );
        let params = params![hash(&new), Word(to), machine, end_of(life), now, hash(token), Word(from)];
        let mut statement = self.0.prepare(&sql)?;
        // Read to its end, so that a failed commit is seen.
        let mut passes = statement.query_map(params, read_pass)?.collect::<rusqlite::Result<Vec<_>>>()?;
        Ok(passes.pop().map(|pass| (new, pass)))
    }

    pub fn find(&self, token: &str) -> Result<Option<Pass>> {
        let sql = format!("SELECT {COLUMNS} FROM passes WHERE hash = ? AND {IS_VALID}");
        let params = params![hash(token), Time(Timestamp::now())];
        Ok(self.0.prepare_cached(&sql)?.query_row(params, read_pass).optional()?)
    }

    pub fn is_valid(&self, pass: i64) -> Result<bool> {
        let sql = format!("SELECT 1 FROM passes WHERE id = ? AND {IS_VALID}");
        Ok(self.0.prepare_cached(&sql)?.exists(params![pass, Time(Timestamp::now())])?)
    }

    pub fn passes(&self) -> Result<Vec<Pass>> {
        let sql = format!("SELECT {COLUMNS} FROM passes WHERE {IS_VALID} ORDER BY member, id");
        let mut statement = self.0.prepare_cached(&sql)?;
        Ok(statement.query_map([Time(Timestamp::now())], read_pass)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Ends every token of a member, and returns how many there were.
    pub fn revoke(&self, member: &str) -> Result<usize> {
        Ok(self.0.execute("DELETE FROM passes WHERE member = ?", [member])?)
    }

    pub fn end(&self, pass: i64) -> Result<()> {
        Ok(self.0.execute("DELETE FROM passes WHERE id = ?", [pass]).map(drop)?)
    }

    /// Differs after another connection has changed anything.
    pub fn generation(&self) -> Result<i64> {
        Ok(self.0.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }

    pub fn back_up(&self, target: &Path) -> Result<()> {
        super::team::back_up(&self.0, target)
    }
}

fn new_token() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| Error::Store(format!("no random numbers: {error}")))?;
    Ok(blake3::Hash::from_bytes(random).to_string())
}

/// A token has 256 random bits, so a fast hash is as good as a slow one.
fn hash(token: &str) -> [u8; 32] {
    blake3::hash(token.as_bytes()).into()
}

fn end_of(life: Option<SignedDuration>) -> Option<Time> {
    life.map(|life| Time(Timestamp::now().saturating_add(life).unwrap_or(Timestamp::MAX)))
}

fn read_pass(row: &Row) -> rusqlite::Result<Pass> {
    Ok(Pass {
        id: row.get(0)?,
        member: row.get(1)?,
        role: row.get::<_, Word<_>>(2)?.0,
        kind: row.get::<_, Word<_>>(3)?.0,
        machine: row.get(4)?,
        created_at: row.get::<_, Time>(5)?.0,
        expires_at: row.get::<_, Option<Time>>(6)?.map(|time| time.0),
    })
}
