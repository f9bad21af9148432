//! The lists of the queue screen.

use std::collections::BTreeMap;

use sayso_desk::{CallId, Session};
use sayso_policy::Source;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::row::session_key;
use crate::{ApiError, Result, Row, Scene};

/// Past this many new rows in the log, starting afresh is cheaper than catching up.
const MOST_CHANGES: u32 = 5000;
const RECENT_CALLS: u32 = 50;
const RECENT_SESSIONS: u32 = 12;
const LONGEST_TIMELINE: u32 = 5000;
const LONGEST_SEARCH: usize = 1000;

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Since {
    /// From the last reply, or nothing to start afresh.
    pub cursor: Option<String>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct QueueChanges {
    pub cursor: String,
    /// The rows replace all earlier ones: every waiting call, and the last that were settled or denied.
    pub afresh: bool,
    pub rows: Vec<Row>,
    /// By key: those of the rows, all that wait in their terminal and, when afresh, the last active ones.
    pub sessions: BTreeMap<String, Session>,
}

pub fn changes(scene: &Scene, since: Since) -> Result<QueueChanges> {
    let desk = scene.desk;
    // A position means nothing in another store, so the cursor says which it is from.
    let store = if scene.is_sample { "sample:" } else { "desk:" };
    let position = desk.log_position()?;
    let known = since.cursor.and_then(|cursor| cursor.strip_prefix(store)?.parse::<i64>().ok());
    let known = known.filter(|known| (position - i64::from(MOST_CHANGES)..=position).contains(known));

    let mut sessions = desk.sessions_waiting_in_terminal()?;
    let records = match known {
        Some(known) => desk.changed_since(known, MOST_CHANGES)?,
        None => {
            sessions.extend(desk.sessions(RECENT_SESSIONS)?);
            desk.queue()?.into_iter().chain(desk.recently_settled(RECENT_CALLS)?).collect()
        }
    };
    let rows = records.iter().map(Row::from).collect();
    let sessions = sessions.into_iter().chain(records.into_iter().map(|record| record.call.session));
    Ok(QueueChanges {
        cursor: format!("{store}{position}"),
        afresh: known.is_none(),
        rows,
        sessions: sessions.map(|session| (session_key(session.source, &session.id), session)).collect(),
    })
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Search {
    pub text: String,
    /// Settled calls to search besides the waiting ones.
    pub also: Vec<CallId>,
}

pub fn search(scene: &Scene, search: Search) -> Result<Vec<CallId>> {
    if search.text.len() > LONGEST_SEARCH {
        return Err(ApiError::invalid(format!("A search takes at most {LONGEST_SEARCH} bytes.")));
    }
    Ok(scene.desk.search_queue(&search.text, &search.also)?)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Timeline {
    pub source: Source,
    pub session_id: String,
    pub before: Option<CallId>,
    pub limit: u32,
}

/// Every call of one session, newest first.
pub fn timeline(scene: &Scene, asked: Timeline) -> Result<Vec<Row>> {
    let limit = asked.limit.min(LONGEST_TIMELINE);
    Ok(scene
        .desk
        .timeline(asked.source, &asked.session_id, asked.before, limit)?
        .iter()
        .map(Row::from)
        .collect())
}
