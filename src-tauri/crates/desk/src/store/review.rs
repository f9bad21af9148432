//! The queries behind a reviewer's window.

use jiff::Timestamp;
use rusqlite::params;
use sayso_policy::Source;
use serde_json::json;

use super::chain::Event;
use super::columns::{Json, Time, Word};
use super::sessions::{SESSION_COLUMNS, read_session};
use super::{Store, Write};
use crate::{CallId, Record, Result, Reviewer, Session, Waiting};

/// No index finds denials, so they are looked for in this many of the log's last rows.
const DENIAL_HORIZON: u32 = 5000;

impl Store {
    pub fn waiting(&self) -> Result<Vec<Waiting>> {
        let sql =
            "SELECT a.call, s.source, s.session_id, h.at, a.expires_at FROM approvals a INDEXED BY pending
            CROSS JOIN log c ON c.seq = a.call CROSS JOIN log h ON h.seq = a.held
            CROSS JOIN sessions s ON s.id = c.session WHERE a.decision IS NULL ORDER BY a.call";
        self.all(sql, [], |row| {
            Ok(Waiting {
                id: row.get(0)?,
                source: row.get::<_, Word<_>>(1)?.0,
                session_id: row.get(2)?,
                created_at: row.get::<_, Time>(3)?.0,
                expires_at: row.get::<_, Time>(4)?.0,
            })
        })
    }

    pub fn has_seen_a_call(&self) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM sessions LIMIT 1", [], |_| Ok(()))?.is_some())
    }

    pub fn recently_settled(&self, limit: u32) -> Result<Vec<Record>> {
        let calls = "SELECT * FROM (SELECT call FROM approvals WHERE decision IS NOT NULL ORDER BY call DESC LIMIT ?1)
            UNION SELECT seq FROM log WHERE seq > (SELECT seq FROM head) - ?2 AND kind = 'call' AND effect = 'deny'
            ORDER BY 1 DESC LIMIT ?1";
        self.records(&format!("c.seq IN ({calls}) ORDER BY c.seq DESC"), [limit, DENIAL_HORIZON])
    }

    pub fn policy_with_hash(&self, hash: &str) -> Result<Option<String>> {
        self.one("SELECT text FROM policies WHERE hash = unhex(?)", [hash], |row| row.get(0))
    }

    pub fn sessions_waiting_in_terminal(&self) -> Result<Vec<Session>> {
        let sql = format!("SELECT {SESSION_COLUMNS} FROM sessions s WHERE waiting_in_terminal IS NOT NULL");
        self.all(&sql, [], read_session)
    }

    pub fn timeline(
        &self,
        source: Source,
        session_id: &str,
        before: CallId,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let calls = "SELECT seq FROM log WHERE session = (SELECT id FROM sessions WHERE session_id = ? AND source = ?)
            AND kind = 'call' AND seq < ? ORDER BY seq DESC LIMIT ?";
        let params = params![session_id, Word(source), before, limit];
        self.records(&format!("c.seq IN ({calls}) ORDER BY c.seq DESC"), params)
    }

    pub fn search_queue(&self, also: &[CallId], matches: impl Fn(&[&str]) -> bool) -> Result<Vec<CallId>> {
        let sql = "SELECT c.seq, c.tool_name, c.rule_id, s.title, s.project, s.agent, s.session_id, c.input
            FROM log c CROSS JOIN sessions s ON s.id = c.session WHERE c.seq IN (
                SELECT call FROM approvals INDEXED BY pending WHERE decision IS NULL
                UNION ALL SELECT value FROM json_each(?))";
        let found = self.all(sql, [Json(also)], |row| {
            let mut texts = [""; 7];
            for (column, text) in texts.iter_mut().enumerate() {
                *text = row.get_ref(column + 1)?.as_str_or_null()?.unwrap_or_default();
            }
            matches(&texts).then(|| row.get(0)).transpose()
        })?;
        Ok(found.into_iter().flatten().collect())
    }
}

impl Write<'_> {
    pub fn extend(&self, call: CallId, expires_at: Timestamp, by: &Reviewer) -> Result<()> {
        let detail =
            json!({ "expires_at": expires_at, "actor": by.actor, "channel": by.channel }).to_string();
        self.append(&Event { kind: "extended", call: Some(call), detail: &detail, ..Event::default() })?;
        self.run("UPDATE approvals SET expires_at = ? WHERE call = ?", params![Time(expires_at), call])
            .map(drop)
    }
}
