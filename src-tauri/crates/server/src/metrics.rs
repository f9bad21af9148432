//! Prometheus metrics. They hold counts only, so the least role may read them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use sayso_desk::team::Role;
use sayso_desk::{Record, Status};

use crate::refusal::Result;
use crate::shared::Shared;

const ENDINGS: [Status; 3] = [Status::Approved, Status::Denied, Status::Expired];

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn value(&self) -> f64 {
        self.0.load(Ordering::Relaxed) as f64
    }
}

#[derive(Default)]
pub struct Metrics {
    pub held: Counter,
    pub bad_tokens: Counter,
    pub strangers_closed: Counter,
    pub failed_notices: Counter,
    ended: [Counter; ENDINGS.len()],
    milliseconds_waited: Counter,
    /// By the first digit of the status.
    replies: [Counter; 6],
}

impl Metrics {
    pub fn count_reply(&self, status: StatusCode) {
        self.replies.get(usize::from(status.as_u16() / 100)).map(Counter::add);
    }

    pub fn count_ending(&self, record: &Record) {
        let (Some(held), Some(decision)) = (&record.held, &record.decision) else { return };
        ENDINGS
            .iter()
            .zip(&self.ended)
            .filter(|(status, _)| **status == held.status)
            .for_each(|(_, count)| count.add());
        let waited = decision.decided_at.duration_since(held.created_at).as_millis();
        self.milliseconds_waited.0.fetch_add(waited.try_into().unwrap_or_default(), Ordering::Relaxed);
    }
}

pub async fn report(State(shared): State<Arc<Shared>>) -> Result<Response> {
    let (waiting, rows) = shared.with_desk(|desk| Ok((desk.waiting()?, desk.log_position()?))).await?;
    let oldest = waiting.iter().map(|call| Timestamp::now().duration_since(call.created_at)).max();
    let (metrics, plain) = (&shared.metrics, |value| vec![(String::new(), value)]);
    let labelled =
        |label, name: &dyn ToString, value| (format!("{{{label}=\"{}\"}}", name.to_string()), value);
    let ended = ENDINGS
        .iter()
        .zip(&metrics.ended)
        .map(|(status, count)| labelled("status", &status.as_str(), count.value()));
    let streams = [Role::Agent, Role::Reviewer, Role::Admin]
        .map(|role| labelled("role", &role, shared.streams.count(role) as f64));
    let replies =
        [2, 4, 5].map(|class| labelled("class", &format!("{class}xx"), metrics.replies[class].value()));
    let families = [
        ("calls_waiting", "Calls that wait for a person.", plain(waiting.len() as f64)),
        (
            "oldest_wait_seconds",
            "Age of the oldest waiting call.",
            plain(oldest.unwrap_or_default().as_secs_f64()),
        ),
        ("log_rows", "Rows in the log.", plain(rows as f64)),
        ("streams", "Open event streams.", streams.into()),
        ("calls_held_total", "Calls that began to wait.", plain(metrics.held.value())),
        ("calls_ended_total", "Waiting calls that ended.", ended.collect()),
        (
            "wait_seconds_total",
            "Time that the ended calls waited.",
            plain(metrics.milliseconds_waited.value() / 1000.0),
        ),
        ("http_replies_total", "HTTP replies.", replies.into()),
        ("bad_tokens_total", "Requests with a token that does not work.", plain(metrics.bad_tokens.value())),
        (
            "strangers_closed_total",
            "Connections without a token closed to make room.",
            plain(metrics.strangers_closed.value()),
        ),
        (
            "failed_notices_total",
            "Webhook notices that were given up.",
            plain(metrics.failed_notices.value()),
        ),
    ];
    let mut text = String::new();
    for (name, help, samples) in families {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP sayso_{name} {help}\n# TYPE sayso_{name} {kind}\n");
        text.extend(samples.iter().map(|(labels, value)| format!("sayso_{name}{labels} {value}\n")));
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}
