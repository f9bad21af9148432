//! Server-sent events: calls for machines and programs, and mere hints for the page.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Extension, RawQuery, State};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use sayso_desk::Record;
use sayso_desk::team::{Pass, Role, SharedCall};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::calls::{all_listed, listed, may_see};
use crate::refusal::{Refusal, Result};
use crate::shared::{Rules, Shared, lock};

const HEARTBEAT: Duration = Duration::from_secs(15);
/// A reader that falls this many batches behind is cut off, and resumes.
const MOST_UNREAD: usize = 1024;
pub const ROWS_PER_BATCH: u32 = 256;
/// A page asks for the queue after each hint, so it gets no more than it can use.
const BETWEEN_HINTS: Duration = Duration::from_millis(40);

struct Reader {
    pass: Pass,
    wants: Wants,
    sender: mpsc::Sender<Bytes>,
}

enum Wants {
    /// An agent's token gets only the calls whose origin starts with this.
    Calls {
        origin: String,
    },
    Hints,
}

#[derive(Default)]
pub struct Streams(Mutex<Vec<Reader>>);

impl Streams {
    /// The pass is looked up once more afterwards, or a revocation just before could miss this stream.
    fn open(shared: &Shared, pass: &Pass, wants: Wants) -> Result<mpsc::Receiver<Bytes>> {
        let (sender, receiver) = mpsc::channel(MOST_UNREAD);
        lock(&shared.streams.0).push(Reader { pass: pass.clone(), wants, sender });
        shared.confirm(pass).map(|()| receiver)
    }

    pub fn count(&self, role: Role) -> usize {
        lock(&self.0).iter().filter(|reader| reader.pass.role == role && !reader.sender.is_closed()).count()
    }

    /// Ends the streams of all passes that are not among these.
    pub fn keep_only(
        &self,
        valid: impl FnOnce() -> sayso_desk::Result<HashSet<i64>>,
    ) -> sayso_desk::Result<()> {
        let mut readers = lock(&self.0);
        let valid = valid()?;
        readers.retain(|reader| valid.contains(&reader.pass.id) && !reader.sender.is_closed());
        Ok(())
    }

    pub fn publish_rules(&self, rules: &Rules) {
        self.publish(|reader| match reader.wants {
            Wants::Calls { .. } => event("standing", &rules.for_member(&reader.pass)).into(),
            Wants::Hints => hint("status"),
        });
    }

    /// `position` is the place in the log that a reader has reached with these.
    pub fn publish_calls(&self, records: Vec<Record>, position: i64) {
        let calls: Vec<_> = records.into_iter().map(|record| listed(Role::Reviewer, record.into())).collect();
        let for_reviewers = batch(calls.iter(), position);
        self.publish(|reader| match &reader.wants {
            Wants::Hints => Bytes::new(),
            Wants::Calls { .. } if reader.pass.role >= Role::Reviewer => for_reviewers.clone(),
            Wants::Calls { origin } => {
                let own = calls
                    .iter()
                    .filter(|call| call.origin.starts_with(origin) && may_see(&reader.pass, call));
                batch(own.cloned().map(SharedCall::for_requester), position)
            }
        });
    }

    fn publish(&self, text_for: impl Fn(&Reader) -> Bytes) {
        lock(&self.0).retain(|reader| {
            let text = text_for(reader);
            text.is_empty() || reader.sender.try_send(text).is_ok()
        });
    }
}

fn event(name: &str, data: &impl Serialize) -> String {
    format!("event: {name}\ndata: {}\n\n", serde_json::to_string(data).unwrap_or_default())
}

/// Only the last event has the id, so that a cut in the middle repeats the batch instead of losing its rest.
fn batch(calls: impl Iterator<Item = impl Serialize>, position: i64) -> Bytes {
    let mut text: String = calls.map(|call| event("call", &call)).collect();
    if text.pop().is_some() {
        text += &format!("id: {position}\n\n");
    }
    text.into()
}

fn hint(kind: &str) -> Bytes {
    format!("data: {{\"kind\":\"{kind}\"}}\n\n").into()
}

pub async fn calls(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    let last_seen =
        headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.parse::<u32>().ok()));
    let last_seen =
        last_seen.map(|id| id.ok_or_else(|| Refusal::invalid("Last-Event-ID is no number"))).transpose()?;
    let mut query = url::form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes());
    let origin = query.find(|(name, _)| name == "origin").unwrap_or_default().1.into_owned();
    // It listens first, so that nothing falls between the past and the present.
    let live = Streams::open(&shared, &pass, Wants::Calls { origin: origin.clone() })?;
    let (rules, now) = shared.with_desk(|desk| Ok((Rules::of(desk)?, desk.log_position()?))).await?;
    let from = last_seen.map_or(now, i64::from).min(now);
    let greeting = format!("id: {from}\n{}", event("standing", &rules.for_member(&pass)));

    let missed = stream::iter((from..now).step_by(ROWS_PER_BATCH as usize)).then(move |start| {
        let (shared, pass, origin) = (Arc::clone(&shared), pass.clone(), origin.clone());
        async move {
            let read = move |desk: &sayso_desk::Desk, pass: &Pass| {
                let calls = all_listed(pass, desk.entries_changed_since(start, ROWS_PER_BATCH)?);
                let calls =
                    calls.filter(|call| pass.role >= Role::Reviewer || call.origin.starts_with(&origin));
                Ok(batch(calls, now.min(start + i64::from(ROWS_PER_BATCH))))
            };
            shared.with_desk_for(pass, read).await.ok()
        }
    });
    Ok(respond(stream::iter([Some(greeting.into())]).chain(missed).chain(until_cut_off(live))))
}

pub async fn page(State(shared): State<Arc<Shared>>, Extension(pass): Extension<Pass>) -> Result<Response> {
    let live = until_cut_off(Streams::open(&shared, &pass, Wants::Hints)?);
    let changes =
        stream::unfold((shared.queue_changes.clone(), Duration::ZERO), async |(mut changes, pause)| {
            sleep(pause).await;
            changes.changed().await.ok()?;
            Some((Some(hint("changed")), (changes, BETWEEN_HINTS)))
        });
    // After a cut the page asks for everything again, by its own cursor.
    let greeting = stream::iter([Bytes::from("retry: 1000\n\n"), hint("status"), hint("changed")].map(Some));
    Ok(respond(greeting.chain(stream::select(live, changes))))
}

/// `None` ends the response. What was queued for a revoked reader is not sent.
fn until_cut_off(receiver: mpsc::Receiver<Bytes>) -> impl Stream<Item = Option<Bytes>> {
    stream::unfold(receiver, async |mut receiver| {
        let next = timeout(HEARTBEAT, receiver.recv()).await.unwrap_or(Some(Bytes::from_static(b":\n\n")));
        Some((next.filter(|_| !receiver.is_closed()), receiver))
    })
}

fn respond(texts: impl Stream<Item = Option<Bytes>> + Send + 'static) -> Response {
    let texts = texts.take_while(|text| std::future::ready(text.is_some()));
    let body = Body::from_stream(texts.map(|text| Ok::<_, Infallible>(text.unwrap_or_default())));
    ([(CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")], body).into_response()
}
