//! The sessions that calls came from.

use rusqlite::{Row, params};
use sayso_policy::Source;

use super::columns::Word;
use super::{Store, Write};
use crate::{CallId, Record, Request, Result, Session};

/// Reads these columns of `sessions`, which are the first of every query that has them.
pub(super) const SESSION_COLUMNS: &str =
    "s.source, s.session_id, s.title, s.project, s.agent, s.waiting_in_terminal";

pub(super) fn read_session(row: &Row) -> rusqlite::Result<Session> {
    Ok(Session {
        source: row.get::<_, Word<_>>(0)?.0,
        id: row.get(1)?,
        title: row.get(2)?,
        project: row.get(3)?,
        agent: row.get(4)?,
        waiting_in_terminal: row.get(5)?,
    })
}

impl Store {
    pub fn sessions(&self, limit: u32) -> Result<Vec<Session>> {
        let order = "(SELECT max(seq) FROM log WHERE session = s.id) DESC";
        self.all(
            &format!("SELECT {SESSION_COLUMNS} FROM sessions s ORDER BY {order} LIMIT ?"),
            [limit],
            read_session,
        )
    }

    pub fn in_session(&self, source: Source, session_id: &str, tool_use_id: &str) -> Result<Option<Record>> {
        let Some((_, session)) = self.session(source, session_id)? else { return Ok(None) };
        self.earlier_call(session, tool_use_id)
    }

    fn session(&self, source: Source, session_id: &str) -> Result<Option<(Session, i64)>> {
        self.one(
            &format!("SELECT {SESSION_COLUMNS}, id FROM sessions s WHERE session_id = ? AND source = ?"),
            params![session_id, Word(source)],
            |row| Ok((read_session(row)?, row.get("id")?)),
        )
    }

    /// A repeat that was refused points at the call it repeats, and does not count. Nor does another machine's call.
    fn earlier_call(&self, session: i64, tool_use_id: &str) -> Result<Option<Record>> {
        let sql = "SELECT seq FROM log INDEXED BY log_by_id
            WHERE tool_use_id = ? AND session = ? AND call IS NULL AND detail ->> 'origin' IS NULL ORDER BY seq DESC";
        let call = self.one(sql, params![tool_use_id, session], |row| row.get::<_, CallId>(0))?;
        call.map_or(Ok(None), |call| self.record(call))
    }
}

impl Write<'_> {
    /// Stores what the request says of its session. Returns the session's row, and any call there with this id.
    pub fn meet(&self, request: &Request) -> Result<(i64, Option<Record>)> {
        let call = &request.call;
        let from_subagent = request.context.subagent.is_some();
        // Claude Code names the subagent, which is not the session's agent.
        let names_the_session = !from_subagent || call.source == Source::Managed;
        let agent = call.agent_name.as_ref().or(call.agent_id.as_ref()).filter(|_| names_the_session);
        let project = call.project.as_ref().or(call.cwd.as_ref());
        let Some((known, row)) = self.session(call.source, &request.session_id)? else {
            self.run(
                "INSERT INTO sessions (session_id, source, title, project, agent) VALUES (?, ?, ?, ?, ?)",
                params![request.session_id, Word(call.source), request.session_title, project, agent],
            )?;
            return Ok((self.connection.last_insert_rowid(), None));
        };
        let current = Session {
            title: request.session_title.as_ref().or(known.title.as_ref()).cloned(),
            project: known.project.as_ref().or(project).cloned(),
            agent: known.agent.as_ref().or(agent).cloned(),
            waiting_in_terminal: known.waiting_in_terminal.clone().filter(|_| from_subagent),
            ..known.clone()
        };
        if current != known {
            self.run(
                "UPDATE sessions SET title = ?, project = ?, agent = ?, waiting_in_terminal = ? WHERE id = ?",
                params![current.title, current.project, current.agent, current.waiting_in_terminal, row],
            )?;
        }
        Ok((row, self.earlier_call(row, &request.tool_use_id)?))
    }

    /// Returns whether that changed anything.
    pub fn set_waiting_in_terminal(
        &self,
        source: Source,
        session_id: &str,
        what: Option<&str>,
    ) -> Result<bool> {
        let sql = "UPDATE sessions SET waiting_in_terminal = ?1
            WHERE session_id = ?2 AND source = ?3 AND waiting_in_terminal IS NOT ?1";
        Ok(self.run(sql, params![what, session_id, Word(source)])? > 0)
    }
}
