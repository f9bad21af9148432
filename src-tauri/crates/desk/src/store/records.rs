//! Putting a call's rows together into a [`Record`].

use rusqlite::types::Type;
use rusqlite::{Params, Row, ToSql};
use sayso_policy::{Effect, Source};
use serde_json::value::RawValue;

use super::calls::CallDetail;
use super::columns::{Json, Time, Word};
use super::sessions::{SESSION_COLUMNS, read_session};
use super::{DecisionDetail, Store};
use crate::decide::WITHDRAWN;
use crate::documents::Denial;
use crate::{CallId, Decision, Delivery, Held, LogFilter, LoggedCall, Record, Result, Status, WriteBack};

/// Once a call is held, the verdict that held it is the one that counts.
const COLUMNS: &str = "c.seq, c.at, c.tool_use_id, c.tool_name, c.detail,
    coalesce(h.effect, c.effect) AS effect,
    iif(h.seq, h.rule_id, c.rule_id) AS rule_id,
    iif(h.seq, h.reason_code, c.reason_code) AS reason_code,
    p.version AS policy_version, p.hash AS policy_hash,
    a.id AS approval_id, h.at AS created_at, a.expires_at, a.verdict, a.terms,
    d.at AS decided_at, d.effect AS outcome, d.reason_code AS decision_code, d.detail AS decision_detail,
    (SELECT detail FROM log WHERE call = c.seq AND kind = 'delivery' ORDER BY seq DESC) AS delivery,
    iif(a.call, (SELECT json_group_array(json(detail)) FROM log WHERE call = c.seq AND kind = 'approval'), NULL)
        AS approvals,
    c.input";

pub(super) const TABLES: &str = "log c
    CROSS JOIN sessions s ON s.id = c.session
    LEFT JOIN approvals a ON a.call = c.seq
    LEFT JOIN log h ON h.seq = a.held
    LEFT JOIN log d ON d.seq = a.decision
    LEFT JOIN policies p ON p.id = coalesce(h.policy, c.policy)";

/// As in [`Record::effect`].
pub(super) const EFFECT: &str = "coalesce(d.effect, h.effect, c.effect)";
pub(super) const RULE: &str = "iif(h.seq, h.rule_id, c.rule_id)";
/// As in [`Record::actor`].
pub(super) const ACTOR: &str =
    "coalesce(d.detail ->> 'actor', CASE WHEN c.detail ->> 'route' = 'platform' THEN 'platform'
    WHEN h.seq IS NULL AND c.effect IN ('allow', 'deny') THEN coalesce(c.detail ->> 'granted_by', 'policy') END)";

impl Store {
    /// `condition` may end in an order and a limit.
    pub(super) fn records(&self, condition: &str, params: impl Params) -> Result<Vec<Record>> {
        let sql = format!("SELECT {SESSION_COLUMNS}, {COLUMNS} FROM {TABLES} WHERE {condition}");
        self.all(&sql, params, read_record)
    }

    pub fn record(&self, call: CallId) -> Result<Option<Record>> {
        Ok(self.records("c.seq = ?", [call])?.pop())
    }

    pub fn by_approval_id(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.records("c.seq = (SELECT call FROM approvals WHERE id = ?)", [id])?.pop())
    }

    pub fn by_tool_use_id(&self, id: &str) -> Result<Vec<Record>> {
        self.records("c.tool_use_id = ? AND c.call IS NULL ORDER BY c.seq DESC", [id])
    }

    pub fn pending(&self) -> Result<Vec<Record>> {
        self.records(
            "c.seq IN (SELECT call FROM approvals INDEXED BY pending WHERE decision IS NULL) ORDER BY c.seq",
            [],
        )
    }

    pub fn outbox(&self) -> Result<Vec<Record>> {
        self.records("c.seq IN (SELECT call FROM outbox) AND a.has_waiter IS NOT 1 ORDER BY c.seq", [])
    }

    pub fn changed_since(&self, position: i64, limit: u32) -> Result<Vec<Record>> {
        let changed = "SELECT iif(kind = 'call', seq, call) FROM log WHERE seq > ? ORDER BY seq LIMIT ?";
        self.records(&format!("c.seq IN ({changed}) ORDER BY c.seq"), (position, limit))
    }

    /// The matching calls in these rows of the log, and `among` those if it is given, newest first.
    pub fn calls_between(
        &self,
        filter: &LogFilter,
        (first, last): (i64, i64),
        among: Option<&[i64]>,
        limit: u32,
    ) -> Result<Vec<Record>> {
        fn boxed<'a>(value: Option<impl ToSql + 'a>) -> Option<Box<dyn ToSql + 'a>> {
            value.map(|value| Box::new(value) as _)
        }
        if filter.text.is_some() {
            self.learn_has_text()?;
        }
        let [effect, rule, actor] = [EFFECT, RULE, ACTOR].map(|column| format!("{column} = ?"));
        let last = filter.before.map_or(last, |before| last.min(before.0.saturating_sub(1)));
        let conditions = [
            ("s.source = ?", boxed(filter.source.map(Word))),
            (
                "c.session IN (SELECT id FROM sessions WHERE session_id = ?)",
                boxed(filter.session_id.as_ref()),
            ),
            ("c.tool_name = ?", boxed(filter.tool.as_ref())),
            (&effect, boxed(filter.effect.map(Word))),
            (&rule, boxed(filter.rule_id.as_ref())),
            (&actor, boxed(filter.actor.as_ref())),
            ("has_text(c.input, ?)", boxed(filter.text.clone().map(super::search::folded))),
            ("c.at >= ?", boxed(filter.since.map(Time))),
            ("c.at < ?", boxed(filter.until.map(Time))),
            ("c.seq IN (SELECT value FROM json_each(?))", boxed(among.map(Json))),
            ("c.seq >= ?", boxed(Some(first))),
            ("c.seq <= ?", boxed(Some(last))),
        ];
        let (conditions, params): (Vec<_>, Vec<_>) =
            conditions.into_iter().filter_map(|(condition, value)| Some((condition, value?))).unzip();
        let condition =
            conditions.iter().fold("c.kind = 'call'".to_owned(), |all, next| all + " AND " + next);
        self.records(
            // With a bare parameter for its limit, SQLite would prepare the statement anew each time.
            &format!("{condition} ORDER BY c.seq DESC LIMIT +?"),
            rusqlite::params_from_iter(params.into_iter().chain(boxed(Some(limit)))),
        )
    }
}

fn read_record(row: &Row) -> rusqlite::Result<Record> {
    let Json::<CallDetail>(detail) = row.get("detail")?;
    let call = read_call(row, &detail)?;
    let delivery = row.get::<_, Option<Json<Delivery>>>("delivery")?.map(|delivery| delivery.0);
    let decided = row.get::<_, Option<Json<DecisionDetail>>>("decision_detail")?.map(|detail| detail.0);
    let status = decided.as_ref().map_or(Status::Pending, |decided| decided.status);
    let channel = decided.as_ref().map(|decided| decided.channel);
    let held =
        row.get::<_, Option<String>>("approval_id")?.map(|id| read_held(row, id, status)).transpose()?;
    let decision =
        held.as_ref().zip(decided).map(|(held, decided)| read_decision(row, held, decided)).transpose()?;

    let mut write_back = match (&held, &decision) {
        (None, _) => detail.write_back(
            &call.tool_use_id,
            call.effect,
            (call.rule_id.as_deref(), call.reason_code.as_deref()),
        ),
        (Some(held), Some(decision)) => Some(write_back_of(held, decision)),
        (Some(_), None) => None,
    };
    if let (Some(write_back), Some(delivery)) = (&mut write_back, &delivery) {
        write_back.wrote_back = *delivery == Delivery::Delivered;
    }
    let was_released = call.session.source == Source::Mcp && call.effect == Effect::Allow;
    let delivery = delivery.or_else(|| was_released.then(Delivery::awaiting_reply));
    Ok(Record { call, held, decision, channel, write_back, delivery })
}

fn read_call(row: &Row, detail: &CallDetail) -> rusqlite::Result<LoggedCall> {
    let input = row.get::<_, Option<String>>("input")?.map(RawValue::from_string).transpose();
    let policy_hash = row.get::<_, Option<[u8; 32]>>("policy_hash")?;
    let (their_version, their_hash) = detail.judged_under.clone().unzip();
    let mut session = read_session(row)?;
    if session.source == Source::Ask {
        session.project = detail.project.clone().or_else(|| detail.context.cwd.clone());
    }
    Ok(LoggedCall {
        id: row.get("seq")?,
        at: row.get::<_, Time>("at")?.0,
        session,
        tool_use_id: row.get("tool_use_id")?,
        tool_name: row.get("tool_name")?,
        input: input
            .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))?,
        effect: row.get::<_, Word<_>>("effect")?.0,
        rule_id: row.get("rule_id")?,
        reason_code: row.get("reason_code")?,
        policy_version: row.get::<_, Option<i64>>("policy_version")?.map(i64::unsigned_abs).or(their_version),
        policy_hash: policy_hash.map(|hash| blake3::Hash::from_bytes(hash).to_string()).or(their_hash),
        origin: detail.origin.clone(),
        context: detail.context.clone(),
        route: detail.route,
    })
}

fn read_held(row: &Row, approval_id: String, status: Status) -> rusqlite::Result<Held> {
    Ok(Held {
        approval_id,
        status,
        created_at: row.get::<_, Time>("created_at")?.0,
        expires_at: row.get::<_, Time>("expires_at")?.0,
        verdict: row.get::<_, Json<_>>("verdict")?.0,
        approved_by: super::team::standing_approvals(row.get::<_, Json<_>>("approvals")?.0),
        terms: row.get::<_, Json<_>>("terms")?.0,
    })
}

fn read_decision(row: &Row, held: &Held, decided: DecisionDetail) -> rusqlite::Result<Decision> {
    Ok(Decision {
        approval_id: held.approval_id.clone(),
        tool_use_id: row.get("tool_use_id")?,
        decision: row.get::<_, Word<_>>("outcome")?.0,
        actor: decided.actor,
        reason_code: row.get("decision_code")?,
        decided_at: row.get::<_, Time>("decided_at")?.0,
        message: decided.message,
        note: decided.note,
    })
}

fn write_back_of(held: &Held, decision: &Decision) -> WriteBack {
    let reason_code = decision.reason_code.as_deref();
    let denial = match held.status {
        Status::Expired if reason_code == Some(WITHDRAWN) => Denial::Withdrawn,
        Status::Expired => Denial::Expired,
        _ => Denial::Reviewer,
    };
    let cause = (held.verdict.rule_id.as_deref(), reason_code);
    let message = decision.message.as_deref().or(held.verdict.message.as_deref());
    WriteBack::new(&decision.tool_use_id, decision.decision, cause, denial, message)
}
