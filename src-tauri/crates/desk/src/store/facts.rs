//! Running through many calls without putting a whole record together for each.

use jiff::Timestamp;
use rusqlite::{Params, Row};
use sayso_policy::Effect;

use super::Store;
use super::columns::{Time, Word};
use super::records::{ACTOR, EFFECT, RULE, TABLES};
use crate::{CallId, Record, Result};

pub(crate) struct Facts<'a> {
    pub at: Timestamp,
    pub session_id: &'a str,
    pub tool: &'a str,
    /// The final one.
    pub effect: Effect,
    pub rule_id: Option<&'a str>,
    pub actor: Option<&'a str>,
    pub was_held: bool,
    pub waited_ms: Option<i64>,
    pub id: CallId,
    pub source: &'a str,
}

fn read_facts<'a>(row: &'a Row) -> rusqlite::Result<Facts<'a>> {
    let text = |column: usize| -> rusqlite::Result<_> { Ok(row.get_ref(column)?.as_str_or_null()?) };
    Ok(Facts {
        at: row.get::<_, Time>(0)?.0,
        session_id: text(1)?.unwrap_or_default(),
        tool: text(2)?.unwrap_or_default(),
        effect: row.get::<_, Word<_>>(3)?.0,
        rule_id: text(4)?,
        actor: text(5)?,
        was_held: row.get(6)?,
        waited_ms: row.get(7)?,
        id: row.get(8)?,
        source: text(9)?.unwrap_or_default(),
    })
}

impl Store {
    pub(super) fn visit(
        &self,
        condition: &str,
        params: impl Params,
        mut visit: impl FnMut(Facts),
    ) -> Result<()> {
        let sql = format!(
            "SELECT c.at, s.session_id, c.tool_name, {EFFECT}, {RULE}, {ACTOR}, h.seq IS NOT NULL, d.at - h.at,
            c.seq, s.source FROM {TABLES} WHERE c.kind = 'call' AND {condition}"
        );
        self.all(&sql, params, |row| read_facts(row).map(&mut visit)).map(drop)
    }

    /// Oldest first. The log is in order of time unless the clock was set back, so its start is found by halving.
    pub fn visit_since(&self, since: Timestamp, visit: impl FnMut(Facts)) -> Result<()> {
        let (mut low, mut high) = (1, self.head()?.0 + 1);
        while low < high {
            let middle = low.midpoint(high);
            match self.one("SELECT at < ? FROM log WHERE seq = ?", (Time(since), middle), |row| row.get(0))? {
                Some(true) => low = middle + 1,
                _ => high = middle,
            }
        }
        self.visit("c.seq >= ?", [low], visit)
    }

    /// The last calls that a person answered with this effect.
    pub fn answered_by_people(&self, effect: Effect, limit: u32) -> Result<Vec<Record>> {
        let calls = "SELECT a.call FROM approvals a CROSS JOIN log d ON d.seq = a.decision
            WHERE d.effect = ? AND d.detail ->> 'status' != 'expired' ORDER BY a.call DESC LIMIT ?";
        self.records(&format!("c.seq IN ({calls}) ORDER BY c.seq DESC"), (Word(effect), limit))
    }
}
