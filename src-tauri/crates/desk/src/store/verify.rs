//! Checking the log against its hashes, and the other tables against the log.

use blake3::Hash;
use jiff::Timestamp;
use rusqlite::{Row, ToSql};
use sayso_policy::Policy;

use super::Store;
use super::chain::{Event, EventSession};
use super::columns::{Json, Time};
use super::prune::PruneDetail;
use crate::{CallId, Result, Verification};

const ROWS: &str =
    "SELECT l.seq, l.at, l.hash, kind, call, session, source, session_id, tool_use_id, tool_name,
        effect, rule_id, reason_code, policy, p.hash, detail, pruned_input_hash, input
    FROM log l LEFT JOIN sessions s ON s.id = session LEFT JOIN policies p ON p.id = policy ORDER BY l.seq";

/// A call whose entry is not what its rows in the log say. A dropped copy of a team's call has a suffix on its id.
const FALSE_ENTRY: &str = "SELECT l.call FROM log l LEFT JOIN approvals a USING (call)
    WHERE l.kind = 'held' AND (a.held IS NOT l.seq OR replace(a.id, '~' || a.call, '') IS NOT l.detail ->> 'approval_id')
        OR l.kind = 'decision' AND a.decision IS NOT l.seq
    UNION ALL SELECT a.call FROM approvals a LEFT JOIN log h ON h.seq = a.held LEFT JOIN log d ON d.seq = a.decision
    WHERE h.call IS NOT a.call OR a.decision IS NOT NULL AND (d.call IS NOT a.call OR d.kind IS NOT 'decision')
        OR h.rule_id IS NOT a.verdict ->> 'rule_id' OR h.reason_code IS NOT a.verdict ->> 'reason_code'
        OR a.terms ->> 'team' IS NULL AND h.detail -> 'reviewers' IS NOT a.verdict -> 'reviewers'";
/// Each entry's deadline, and the last one that the log gave it.
const DEADLINES: &str = "SELECT call, expires_at, (SELECT detail -> 'expires_at' FROM log l
    WHERE l.call = a.call AND kind IN ('held', 'extended') ORDER BY seq DESC LIMIT 1) FROM approvals a";

impl Store {
    pub fn verify(&self) -> Result<Verification> {
        let rows_it_had = self.mark.rows().unwrap_or_default();
        // One snapshot, since other processes go on appending.
        let _snapshot = self.connection.unchecked_transaction()?;
        let mut sound = (0, Hash::from_bytes([0; 32]));
        let fault = match self.first_broken_row(&mut sound)? {
            Some(fault) => Some(fault),
            None if sound != self.head()? || sound.0 < rows_it_had => {
                Some(format!("the log should not end at row {}", sound.0))
            }
            None => self.first_fault_beside_the_log()?,
        };
        Ok(Verification {
            ok: fault.is_none(),
            rows: sound.0.unsigned_abs(),
            head: sound.1.to_string(),
            fault,
        })
    }

    /// Moves `sound` along the chain for as long as it holds.
    fn first_broken_row(&self, sound: &mut (i64, Hash)) -> Result<Option<String>> {
        let prunings = self.all("SELECT seq, detail FROM log WHERE kind = 'prune'", [], |row| {
            let before = row.get::<_, Json<PruneDetail>>(1).map(|detail| detail.0.before.as_millisecond());
            Ok((row.get::<_, i64>(0)?, before.unwrap_or(i64::MIN)))
        })?;
        let mut statement = self.connection.prepare(ROWS)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let (seq, at): (i64, i64) = (row.get(0)?, row.get(1)?);
            if seq != sound.0 + 1 {
                return Ok(Some(format!("row {} is missing", sound.0 + 1)));
            }
            let hash = row.get(2).map(Hash::from_bytes).ok();
            let intact =
                read_event(row).ok().zip(hash).filter(|(event, hash)| event.hash(&sound.1, seq, at) == *hash);
            let Some((event, hash)) = intact else {
                return Ok(Some(format!("row {seq} was changed or moved")));
            };
            let may_be_pruned = || prunings.iter().any(|&(pruning, before)| pruning > seq && at < before);
            if event.pruned_input_hash.is_some() && !may_be_pruned() {
                return Ok(Some(format!("the input of row {seq} was removed, and not by `sayso log prune`")));
            }
            *sound = (seq, hash);
        }
        Ok(None)
    }

    fn first_fault_beside_the_log(&self) -> Result<Option<String>> {
        let moved_deadlines = self.all(DEADLINES, [], |row| {
            let logged = row.get::<_, Json<Timestamp>>(2).map(|logged| Time(logged.0)).ok();
            let is_true =
                logged.as_ref().map(Time::to_sql).transpose()? == Some(row.get::<_, i64>(1)?.into());
            Ok(Some(row.get(0)?).filter(|_| !is_true))
        })?;
        let false_entry = self.one(FALSE_ENTRY, [], |row| row.get::<_, CallId>(0))?;
        if let Some(call) = false_entry.or(moved_deadlines.into_iter().flatten().next()) {
            return Ok(Some(format!("the entry of call {call} does not agree with the log")));
        }
        if self.lists_a_revoked_grant()? {
            return Ok(Some("a revoked grant was put back".to_owned()));
        }
        let policies = self.all("SELECT hash, text, version FROM policies", [], |row| {
            let (text, version) = (row.get_ref(1)?.as_str()?, row.get::<_, i64>(2)?);
            let is_version = |policy: Policy| i64::try_from(policy.version()).unwrap_or(i64::MAX) == version;
            Ok(blake3::hash(text.as_bytes()).as_slice() == row.get_ref(0)?.as_bytes()?
                && Policy::parse(text).ok().is_none_or(is_version))
        })?;
        if policies.contains(&false) {
            return Ok(Some("a stored policy was changed".to_owned()));
        }
        let pages: String = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        Ok((pages != "ok").then(|| format!("the store's file is damaged ({pages})")))
    }
}

fn read_event<'a>(row: &'a Row) -> rusqlite::Result<Event<'a>> {
    let text = |column: usize| -> rusqlite::Result<_> { Ok(row.get_ref(column)?.as_str_or_null()?) };
    let hash = |column: usize| row.get::<_, Option<[u8; 32]>>(column).map(|hash| hash.map(Hash::from_bytes));
    let session = row.get::<_, Option<i64>>(5)?.zip(text(6)?.zip(text(7)?));
    Ok(Event {
        kind: text(3)?.unwrap_or_default(),
        call: row.get(4)?,
        session: session.map(|(row, (source, id))| EventSession { row, source, id }),
        tool_use_id: text(8)?,
        tool_name: text(9)?,
        effect: text(10)?,
        rule_id: text(11)?,
        reason_code: text(12)?,
        policy: row.get::<_, Option<i64>>(13)?.zip(hash(14)?),
        detail: text(15)?.unwrap_or_default(),
        pruned_input_hash: hash(16)?,
        input: text(17)?,
    })
}
