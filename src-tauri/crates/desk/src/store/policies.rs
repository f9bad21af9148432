//! Every policy text that was used, by hash.

use blake3::Hash;
use rusqlite::params;

use super::columns::Time;
use super::{Store, Write};
use crate::{PolicyInForce, PolicyVersion, Result};

impl Store {
    pub fn last_good_policy(&self) -> Result<Option<String>> {
        self.one("SELECT text FROM head JOIN policies ON id = last_good_policy", [], |row| row.get(0))
    }

    pub fn policy_versions(&self, limit: u32) -> Result<Vec<PolicyVersion>> {
        self.all(
            "SELECT id, version, first_used, hash FROM policies ORDER BY id DESC LIMIT ?",
            [limit],
            |row| {
                Ok(PolicyVersion {
                    id: row.get(0)?,
                    version: row.get(1)?,
                    first_used: row.get::<_, Time>(2)?.0,
                    revision: Hash::from_bytes(row.get(3)?).to_string(),
                })
            },
        )
    }

    pub fn policy_text(&self, id: i64) -> Result<Option<String>> {
        self.one("SELECT text FROM policies WHERE id = ?", [id], |row| row.get(0))
    }
}

impl Write<'_> {
    /// Keeps the text if it is new, and makes it the last good one unless it is the team's or stands in for a broken file.
    pub fn use_policy(&self, current: &PolicyInForce) -> Result<(i64, Hash)> {
        let (policy, hash) = (&current.policy, current.hash);
        let known = self.one(
            "SELECT id, id IS last_good_policy FROM policies, head WHERE policies.hash = ?",
            [hash.as_bytes()],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let (id, is_last_good) = match known {
            Some(known) => known,
            None => {
                let version = i64::try_from(policy.version()).unwrap_or(i64::MAX);
                self.run(
                    "INSERT INTO policies VALUES (NULL, ?, ?, ?, ?)",
                    params![hash.as_bytes(), version, Time(self.now), policy.text()],
                )?;
                (self.connection.last_insert_rowid(), false)
            }
        };
        if !is_last_good && current.broken.is_none() && !current.is_teams {
            self.run("UPDATE head SET last_good_policy = ?", [id])?;
        }
        Ok((id, hash))
    }
}
