//! The tables of hosted connections.

use rusqlite::{Row, params};

use super::columns::Json;
use super::{Store, Write};
use crate::hosted::{Connection, Health, Sequel, SessionMark, ToolResult};
use crate::{CallId, Result};

const MARKS: &str = "SELECT session_id, connection_id, base_url, agent_id, finished_as FROM hosted_sessions";

fn read_mark(row: &Row) -> rusqlite::Result<SessionMark> {
    Ok(SessionMark {
        session_id: row.get(0)?,
        connection_id: row.get(1)?,
        base_url: row.get(2)?,
        agent_id: row.get(3)?,
        finished_as: row.get(4)?,
    })
}

impl Store {
    pub fn hosted_connections(&self) -> Result<Vec<(Connection, Option<Health>)>> {
        self.all(
            "SELECT settings, health FROM hosted_connections ORDER BY settings ->> 'saved_at'",
            [],
            |row| Ok((row.get::<_, Json<_>>(0)?.0, row.get::<_, Option<Json<_>>>(1)?.map(|health| health.0))),
        )
    }

    pub fn hosted_session(&self, session_id: &str) -> Result<Option<SessionMark>> {
        self.one(&format!("{MARKS} WHERE session_id = ?"), [session_id], read_mark)
    }

    pub fn hosted_sessions(&self, connection_id: &str) -> Result<Vec<SessionMark>> {
        self.all(&format!("{MARKS} WHERE connection_id = ?"), [connection_id], read_mark)
    }

    pub fn hosted_sequel(&self, call: CallId) -> Result<Sequel> {
        let sequel =
            self.one("SELECT result, subagent_said FROM hosted_sequels WHERE call = ?", [call], |row| {
                let result = row.get::<_, Option<Json<_>>>(0)?.map(|result| result.0);
                Ok(Sequel { result, subagent_said: row.get(1)? })
            });
        Ok(sequel?.unwrap_or_default())
    }
}

impl Write<'_> {
    pub fn save_hosted_connection(&self, connection: &Connection) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO hosted_connections (id, settings) VALUES (?, ?)";
        self.run(sql, params![connection.id, Json(connection)]).map(drop)
    }

    /// The marks of followed sessions stay, since they lead to whoever takes over their calls.
    pub fn remove_hosted_connection(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM hosted_sessions WHERE connection_id = ? AND finished_as IS NOT NULL", [id])?;
        self.run("DELETE FROM hosted_connections WHERE id = ?", [id]).map(drop)
    }

    /// A connection that was saved anew does not inherit the health of its old key.
    pub fn set_hosted_health(&self, connection: &Connection, health: &Health) -> Result<()> {
        let sql = "UPDATE hosted_connections SET health = ? WHERE id = ? AND settings ->> 'saved_at' = ?";
        self.run(sql, params![Json(health), connection.id, connection.saved_at.to_string()]).map(drop)
    }

    pub fn mark_hosted_session(
        &self,
        connection: &Connection,
        session_id: &str,
        agent_id: Option<&str>,
        finished_as: Option<i64>,
    ) -> Result<()> {
        let sql = "INSERT INTO hosted_sessions VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
            SET connection_id = ?2, base_url = ?3, agent_id = coalesce(?4, agent_id), finished_as = ?5";
        self.run(sql, params![session_id, connection.id, connection.base_url, agent_id, finished_as])
            .map(drop)
    }

    /// Returns whether that added anything. A call whose input was pruned gets nothing back.
    pub fn note_sequel(&self, call: CallId, result: Option<&ToolResult>, said: Option<&str>) -> Result<bool> {
        let sql = "INSERT INTO hosted_sequels SELECT seq, ?2, ?3 FROM log WHERE seq = ?1 AND pruned_input_hash IS NULL
            ON CONFLICT DO UPDATE SET result = coalesce(result, ?2), subagent_said = coalesce(subagent_said, ?3)
            WHERE (result IS NULL AND ?2 IS NOT NULL) OR (subagent_said IS NULL AND ?3 IS NOT NULL)";
        Ok(self.run(sql, params![call, result.map(Json), said])? > 0)
    }

    pub(super) fn prune_sequels(&self) -> Result<()> {
        let sql = "DELETE FROM hosted_sequels
            WHERE (SELECT pruned_input_hash FROM log WHERE seq = hosted_sequels.call) IS NOT NULL";
        self.run(sql, []).map(drop)
    }
}
