//! Dropping old inputs. Their hashes stay, so the chain still verifies.

use blake3::Hash;
use jiff::Timestamp;
use rusqlite::functions::FunctionFlags;
use serde::{Deserialize, Serialize};

use super::chain::Event;
use super::columns::Time;
use super::{Store, Write};
use crate::{CallId, Error, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct PruneDetail {
    pub before: Timestamp,
    actor: String,
    inputs: usize,
}

impl Store {
    pub fn pruned_input_hash(&self, call: CallId) -> Result<Hash> {
        self.one("SELECT pruned_input_hash FROM log WHERE seq = ?", [call], |row| {
            row.get(0).map(Hash::from_bytes)
        })?
        .ok_or_else(|| Error::NotFound(call.to_string()))
    }

    /// Gives the freed space back, which also wipes what was dropped from the files.
    pub fn compact(&self) -> Result<()> {
        Ok(self.connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

impl Write<'_> {
    pub fn prune(&self, before: Timestamp, actor: &str) -> Result<usize> {
        self.connection.create_scalar_function("blake3", 1, FunctionFlags::SQLITE_DETERMINISTIC, |call| {
            Ok(*blake3::hash(call.get_raw(0).as_bytes()?).as_bytes())
        })?;
        let inputs = self.run(
            "UPDATE log SET pruned_input_hash = blake3(input), input = NULL
             WHERE at < ? AND input IS NOT NULL AND seq NOT IN
                (SELECT call FROM outbox UNION ALL SELECT call FROM approvals WHERE decision IS NULL)",
            [Time(before)],
        )?;
        // The parts and the reason of a verdict quote the input.
        self.run(
            "UPDATE approvals SET
                verdict = json_set(verdict, '$.parts', json('[]'), '$.reason', 'The input was pruned.'),
                terms = json_set(terms, '$.conversation', json('{}'))
             WHERE (SELECT pruned_input_hash FROM log WHERE seq = approvals.call) IS NOT NULL",
            [],
        )?;
        self.prune_sequels()?;
        let detail = serde_json::to_string(&PruneDetail { before, actor: actor.to_owned(), inputs })?;
        self.append(&Event { kind: "prune", detail: &detail, ..Event::default() })?;
        Ok(inputs)
    }
}
