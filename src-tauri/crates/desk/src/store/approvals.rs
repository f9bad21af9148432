//! Entries, their decisions, and the outbox that holds each answer until its fate is known.

use jiff::Timestamp;
use rusqlite::{Row, params};
use sayso_policy::{Effect, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::chain::Event;
use super::columns::{Json, Time};
use super::{Store, Write};
use crate::{CallId, Channel, Delivery, Hold, Judgement, Outcome, Result, Route, Status, Ticket};

#[derive(Serialize, Deserialize)]
pub(crate) struct DecisionDetail {
    pub status: Status,
    pub actor: String,
    pub channel: Channel,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

fn call_and_id(row: &Row) -> rusqlite::Result<(CallId, String)> {
    Ok((row.get(0)?, row.get(1)?))
}

impl Store {
    pub fn deadline_if_pending(&self, call: CallId) -> Result<Option<Timestamp>> {
        let sql = "SELECT expires_at FROM approvals WHERE call = ? AND decision IS NULL";
        self.one(sql, [call], |row| Ok(row.get::<_, Time>(0)?.0))
    }

    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        let sql = "SELECT expires_at FROM approvals WHERE decision IS NULL
            AND terms ->> 'team' IS NOT 'mirrored' ORDER BY expires_at LIMIT 1";
        self.one(sql, [], |row| Ok(row.get::<_, Time>(0)?.0))
    }

    pub fn overdue(&self, now: Timestamp) -> Result<Vec<(CallId, String)>> {
        self.all(
            "SELECT call, id FROM approvals WHERE decision IS NULL AND expires_at <= ?
                AND terms ->> 'team' IS NOT 'mirrored'",
            [Time(now)],
            call_and_id,
        )
    }

    /// The entries whose waiter has yet to take an answer.
    pub fn awaited(&self) -> Result<Vec<(CallId, String)>> {
        let sql = "SELECT call, id FROM approvals INDEXED BY pending WHERE decision IS NULL AND has_waiter
            UNION ALL SELECT call, id FROM outbox CROSS JOIN approvals USING (call) WHERE has_waiter";
        self.all(sql, [], call_and_id)
    }

    pub fn in_outbox(&self, call: CallId) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM outbox WHERE call = ?", [call], |_| Ok(()))?.is_some())
    }

    /// Whether a waiter has taken the answer, whatever became of it then.
    pub fn was_released(&self, call: CallId) -> Result<bool> {
        let sql = "SELECT 1 FROM log
            WHERE call = ? AND kind = 'delivery' AND detail ->> 'state' IN ('unknown', 'delivered')";
        Ok(self.one(sql, [call], |_| Ok(()))?.is_some())
    }
}

impl Write<'_> {
    pub fn open_entry(
        &self,
        ticket: &Ticket,
        route: Route,
        judgement: &Judgement,
        terms: Hold,
        expires_at: Timestamp,
    ) -> Result<()> {
        let judged = (self.judged(judgement)?, &judgement.verdict);
        self.insert_entry((ticket.call, &ticket.approval_id), route, judged, terms, expires_at)
    }

    pub(super) fn insert_entry(
        &self,
        (call, approval_id): (CallId, &str),
        route: Route,
        (judged, verdict): (Event, &Verdict),
        terms: Hold,
        expires_at: Timestamp,
    ) -> Result<()> {
        let mut detail = json!({ "approval_id": approval_id, "expires_at": expires_at });
        verdict.reviewers.into_iter().for_each(|reviewers| detail["reviewers"] = json!(reviewers));
        let detail = detail.to_string();
        let held = self.append(&Event {
            kind: "held",
            call: Some(call),
            effect: Some(Effect::Ask.as_str()),
            detail: &detail,
            ..judged
        })?;
        self.run(
            "INSERT INTO approvals VALUES (?, ?, ?, NULL, ?, ?, ?, ?)",
            params![
                call,
                approval_id,
                held,
                Time(expires_at),
                route.has_waiter(),
                Json(verdict),
                Json(terms)
            ],
        )?;
        Ok(())
    }

    /// Gives a pending entry its decision, and posts the write-back with it.
    pub fn settle(
        &self,
        call: CallId,
        outcome: Outcome,
        reason_code: Option<&str>,
        detail: &DecisionDetail,
    ) -> Result<()> {
        let decision = self.append(&Event {
            kind: "decision",
            call: Some(call),
            effect: Some(Effect::from(outcome).as_str()),
            reason_code,
            detail: &serde_json::to_string(detail)?,
            ..Event::default()
        })?;
        self.run(
            "UPDATE approvals SET decision = ? WHERE call = ? AND decision IS NULL",
            params![decision, call],
        )?;
        self.post(call)
    }

    pub(super) fn post(&self, call: CallId) -> Result<()> {
        // Another machine's call gets its answer there.
        let sql =
            "INSERT OR IGNORE INTO outbox SELECT seq FROM log WHERE seq = ? AND detail ->> 'origin' IS NULL";
        self.run(sql, [call]).map(drop)
    }

    pub fn log_delivery(&self, call: CallId, delivery: &Delivery) -> Result<()> {
        let detail = serde_json::to_string(delivery)?;
        self.append(&Event { kind: "delivery", call: Some(call), detail: &detail, ..Event::default() })?;
        // A watcher may have to send again, so for it `Sent` is not the end.
        let sql = "DELETE FROM outbox WHERE call = ?1 AND (?2 OR (SELECT has_waiter FROM approvals WHERE call = ?1))";
        self.run(sql, params![call, *delivery != Delivery::Sent]).map(drop)
    }
}
