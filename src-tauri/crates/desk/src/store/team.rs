//! Calls from other machines, single approvals, and the record of who changed the team.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, params};
use sayso_policy::{Effect, Reviewers, Source};
use serde::{Deserialize, Serialize};
use serde_json::json;
use ts_rs::TS;

use super::calls::CallDetail;
use super::chain::{Event, EventSession};
use super::columns::{Json, Time, Word};
use super::{Durability, Store, Write};
use crate::platform::private;
use crate::team::{SharedCall, SharedEntry, TeamHold};
use crate::{CallId, Change, Conversation, Desk, Error, Hold, Record, Result, Reviewer, Route};

/// A change to the team's members or policy.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct TeamEvent {
    pub at: Timestamp,
    pub actor: String,
    pub what: String,
    pub policy_version: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Approval {
    actor: String,
    stands: bool,
}

/// Who has approved and not had it taken back, in order.
pub(super) fn standing_approvals(rows: Vec<Approval>) -> Vec<String> {
    rows.into_iter().fold(Vec::new(), |mut actors, row| {
        actors.retain(|actor| *actor != row.actor);
        actors.extend(row.stands.then_some(row.actor));
        actors
    })
}

impl Store {
    pub fn call_of_entry(&self, approval_id: &str) -> Result<Option<CallId>> {
        self.one("SELECT call FROM approvals WHERE id = ?", [approval_id], |row| row.get(0))
    }

    pub fn by_origin(&self, call: &SharedCall) -> Result<Option<CallId>> {
        let sql = "SELECT seq FROM log INDEXED BY log_by_id WHERE tool_use_id = ? AND detail ->> 'origin' = ?
            AND session = (SELECT id FROM sessions WHERE session_id = ? AND source = ?)";
        let params = params![call.tool_use_id, call.origin, call.session.id, Word(call.session.source)];
        self.one(sql, params, |row| row.get(0))
    }
}

impl Write<'_> {
    /// Rows of another machine keep the time at which they happened there.
    pub fn dated(&self, now: Timestamp) -> Write<'_> {
        Write { store: self.store, now }
    }

    pub fn log_shared_call(&self, call: &SharedCall) -> Result<CallId> {
        let session = &call.session;
        let sql = "INSERT INTO sessions (session_id, source, title, project, agent) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET title = coalesce(excluded.title, title) RETURNING id";
        let params = params![session.id, Word(session.source), session.title, session.project, session.agent];
        let row = self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0))?;
        let detail = CallDetail {
            context: call.context.clone(),
            route: if call.by_platform && call.entry.is_none() { Route::Platform } else { Route::Team },
            message: None,
            origin: Some(call.origin.clone()),
            judged_under: call.policy_version.zip(call.policy_hash.clone()),
            project: session.project.clone().filter(|_| session.source == Source::Ask),
        };
        let event = Event {
            kind: "call",
            session: Some(EventSession { row, source: &Word(session.source).text(), id: &session.id }),
            tool_use_id: Some(&call.tool_use_id),
            tool_name: Some(&call.tool_name),
            effect: Some(call.effect.as_str()),
            rule_id: call.rule_id.as_deref(),
            reason_code: call.reason_code.as_deref(),
            detail: &serde_json::to_string(&detail)?,
            input: call.input.as_deref().map(|input| input.get()),
            ..Event::default()
        };
        self.dated(call.at).append(&event).map(CallId)
    }

    pub fn open_shared_entry(&self, call: CallId, entry: &SharedEntry, team: Option<TeamHold>) -> Result<()> {
        let SharedEntry { id, expires_at, verdict, open_elsewhere, at_most, conversation, .. } = entry;
        let (open_elsewhere, at_most, conversation) = (*open_elsewhere, *at_most, conversation.clone());
        let terms = Hold { open_elsewhere, at_most, conversation, team, agent: None };
        let judged = Event {
            effect: Some(Effect::Ask.as_str()),
            rule_id: verdict.rule_id.as_deref(),
            reason_code: verdict.reason_code.as_deref(),
            ..Event::default()
        };
        self.dated(entry.created_at).insert_entry(
            (call, id),
            Route::Team,
            (judged, verdict),
            terms,
            *expires_at,
        )
    }

    /// Sets a copy's approval id free, so that the same call can be copied again.
    pub fn free_entry_id(&self, call: CallId) -> Result<()> {
        self.run("UPDATE approvals SET id = id || '~' || call WHERE call = ?", [call]).map(drop)
    }

    pub fn set_reviewers(&self, call: CallId, reviewers: Option<Reviewers>) -> Result<()> {
        let sql = "UPDATE approvals SET verdict = json_set(verdict, '$.reviewers', json(?1))
            WHERE call = ?2 AND coalesce(verdict -> 'reviewers', 'null') != ?1";
        self.run(sql, params![Json(reviewers), call]).map(drop)
    }

    /// Adds what was missing. What a reviewer may have read is never replaced.
    pub fn fill_in_conversation(&self, call: CallId, conversation: &Conversation) -> Result<()> {
        let sql = "UPDATE approvals SET terms = json_set(terms, '$.conversation',
                json_patch(?1, json_patch('{}', terms -> 'conversation')))
            WHERE call = ?2 AND decision IS NULL AND terms -> 'conversation' != ?1";
        self.run(sql, params![Json(conversation), call]).map(drop)
    }

    pub fn log_approval(&self, call: CallId, by: &Reviewer, note: Option<&str>, stands: bool) -> Result<()> {
        let detail = json!({ "actor": by.actor, "channel": by.channel, "stands": stands, "note": note });
        let detail = &detail.to_string();
        self.append(&Event { kind: "approval", call: Some(call), detail, ..Event::default() }).map(drop)
    }
}

impl Desk {
    /// The place in the log up to which the shared desk has this machine's calls.
    pub fn sent_to_team(&self) -> Result<i64> {
        Ok(self.store.one("SELECT sent_to_team FROM head", [], |row| row.get(0))?.unwrap_or_default())
    }

    pub fn mark_sent_to_team(&self, position: i64) -> Result<()> {
        let sql = "UPDATE head SET sent_to_team = max(sent_to_team, ?)";
        self.store.write(Durability::Normal, |write| write.run(sql, [position]).map(drop))
    }

    /// Like [`changed_since`](Self::changed_since), and only the calls that were put to a person.
    pub fn entries_changed_since(&self, position: i64, limit: u32) -> Result<Vec<Record>> {
        let changed = "SELECT a.call FROM log l CROSS JOIN approvals a ON a.call = l.call
            WHERE l.seq > ?1 AND l.seq <= ?1 + ?2";
        self.store.records(&format!("c.seq IN ({changed}) ORDER BY c.seq"), (position, limit))
    }

    pub fn log_team_event(&self, actor: &str, what: &str) -> Result<()> {
        let detail = &json!({ "actor": actor, "what": what }).to_string();
        self.store.write(Durability::Full, |write| {
            write.append(&Event { kind: "team", detail, ..Event::default() })
        })?;
        self.announce(Change::Queue);
        Ok(())
    }

    /// Runs `change` on the policy file while no other process can, and logs the result if it is a new text.
    pub fn change_team_policy(&self, actor: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let is_new = self.store.write(Durability::Full, |write| {
            change()?;
            let current = self.policy()?;
            let policy = write.use_policy(&current)?;
            let last = "SELECT policy FROM log INDEXED BY log_by_call WHERE call = 0 ORDER BY seq DESC";
            let is_new = write.one(last, [], |row| row.get(0))? != Some(policy.0);
            if is_new {
                let detail = &json!({ "actor": actor, "what": "set the policy" }).to_string();
                // No call has the number 0, under which the index finds these rows.
                let (call, policy) = (Some(CallId(0)), Some(policy));
                write.append(&Event { kind: "team", call, policy, detail, ..Event::default() })?;
            }
            Ok(is_new)
        })?;
        if is_new {
            self.announce(Change::Queue);
        }
        Ok(())
    }

    /// Newest first.
    pub fn team_events(&self, limit: u32) -> Result<Vec<TeamEvent>> {
        let sql = "SELECT at, detail ->> 'actor', detail ->> 'what', version FROM log
            LEFT JOIN policies p ON p.id = policy WHERE kind = 'team' ORDER BY seq DESC LIMIT ?";
        self.store.all(sql, [limit], |row| {
            Ok(TeamEvent {
                at: row.get::<_, Time>(0)?.0,
                actor: row.get(1)?,
                what: row.get(2)?,
                policy_version: row.get::<_, Option<i64>>(3)?.map(i64::unsigned_abs),
            })
        })
    }

    /// Copies the store as it is at one moment. Writers go on meanwhile.
    pub fn back_up(&self, target: &Path) -> Result<()> {
        back_up(&self.store.connection, target)
    }
}

pub(super) fn back_up(source: &Connection, target: &Path) -> Result<()> {
    private::open_or_create(target).map_err(Error::at(target))?;
    let mut copy = super::engine::connect(target, Default::default())?;
    // All pages in one step, since a copy in several starts over after each write.
    while Backup::new(source, &mut copy)?.step(-1)? != StepResult::Done {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
