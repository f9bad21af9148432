//! Reading, checking and pruning the log.

mod export;
mod trends;

use std::time::Instant;

use jiff::Timestamp;
use sayso_policy::{Effect, Source};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::export::ExportFormat;
pub use self::trends::Trends;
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
    /// Text in the input, in any case.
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

#[derive(Debug, Default)]
pub struct Found {
    pub records: Vec<Record>,
    /// The `before` with which the search goes on. Absent once it has reached the start of the log.
    pub next: Option<CallId>,
}

const PAGE: u32 = 500;

impl Desk {
    /// The calls that Sayso saw, newest first.
    pub fn log(&self, filter: &LogFilter, limit: u32) -> Result<Vec<Record>> {
        self.store.calls_between(filter, (0, i64::MAX), None, limit)
    }

    /// Like [`log`](Self::log), through the search index. Past its deadline it returns what it has so far.
    pub fn search_log(&self, filter: &LogFilter, limit: u32, deadline: Option<Instant>) -> Result<Found> {
        self.store.search(filter, limit, deadline)
    }

    /// Hands over the matching calls, newest first, a page at a time.
    pub fn each_logged<E: From<crate::Error>>(
        &self,
        mut filter: LogFilter,
        mut wanted: u64,
        mut take: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        while wanted > 0 {
            let page =
                self.search_log(&filter, u32::try_from(wanted).map_or(PAGE, |it| it.min(PAGE)), None)?;
            wanted = page.next.map_or(0, |_| wanted - page.records.len() as u64);
            filter.before = page.next;
            page.records.into_iter().try_for_each(&mut take)?;
        }
        Ok(())
    }

    /// Takes some more of the log into the search index, and returns how many rows are left.
    pub fn index_log(&self) -> Result<i64> {
        self.store.index_more()
    }

    /// The last calls that a person answered in this way, newest first.
    pub fn answered_by_people(&self, outcome: crate::Outcome, limit: u32) -> Result<Vec<Record>> {
        self.store.answered_by_people(outcome.into(), limit)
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
        self.store.drop_index()?;
        self.store.compact()?;
        self.announce(Change::Log);
        Ok(pruned)
    }
}
