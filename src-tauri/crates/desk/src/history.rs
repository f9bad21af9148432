//! Reading, checking and pruning the log.

use jiff::Timestamp;
use sayso_policy::{Effect, Source};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::store::Durability;
use crate::{CallId, Change, Desk, Record, Result};

/// Every field that is set must match.
#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(export, optional_fields)]
pub struct LogFilter {
    pub source: Option<Source>,
    pub session_id: Option<String>,
    pub tool: Option<String>,
    /// The final effect, as in [`Record::effect`].
    pub effect: Option<Effect>,
    pub rule_id: Option<String>,
    /// As in [`Record::actor`].
    pub actor: Option<String>,
    /// Text in the input.
    pub text: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only calls older than this one, for the next page.
    pub before: Option<CallId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Verification {
    pub ok: bool,
    /// How many rows are sound.
    pub rows: u64,
    /// The hash of the last sound row. Kept somewhere else, it shows a log that was rewritten whole.
    pub head: String,
    pub fault: Option<String>,
}

impl Desk {
    /// The calls that Sayso saw, newest first.
    pub fn log(&self, filter: &LogFilter, limit: u32) -> Result<Vec<Record>> {
        self.store.calls(filter, limit)
    }

    /// The number of the log's last row, which grows with every call, decision and delivery.
    pub fn log_position(&self) -> Result<i64> {
        Ok(self.store.head()?.0)
    }

    /// The calls that arrived or changed after this [`log_position`](Self::log_position), oldest first.
    pub fn changed_since(&self, position: i64, limit: u32) -> Result<Vec<Record>> {
        self.store.changed_since(position, limit)
    }

    pub fn verify_log(&self) -> Result<Verification> {
        self.store.verify()
    }

    /// Drops the inputs of settled calls from before this time, and returns how many.
    pub fn prune_log(&self, before: Timestamp, actor: &str) -> Result<usize> {
        let pruned = self.store.write(Durability::Full, |write| write.prune(before, actor))?;
        self.store.compact()?;
        self.announce(Change::Log);
        Ok(pruned)
    }
}
