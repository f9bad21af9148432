//! HTTP requests to the Managed Agents API. Nothing here retries or counts.

use std::cell::Cell;
use std::error::Error;
use std::rc::Rc;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt};
use jiff::Timestamp;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response};
use sayso_desk::secrets::Secret;
use sayso_policy::MAX_CALL_BYTES;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use url::Url;

use super::wire::{ErrorEnvelope, Event, Page};
use crate::http::{event_lines, is_loopback};

pub const DEFAULT_BASE_URL: &str = "https://api.anthropic.com";

const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// Each read takes a connection with its buffers. One that is slow gives up its place, so that it stalls no other.
const READS_AT_ONCE: usize = 16;
const SLOW_READ: Duration = Duration::from_millis(250);
/// Each keeps the buffer that its largest answer needed.
const IDLE_CONNECTIONS: usize = 4;
const HEADERS_TIMEOUT: Duration = Duration::from_secs(15);
/// Leaves room to read, and so to deny, a call that is over the size limit.
const MAX_EVENT_BYTES: u64 = 4 * MAX_CALL_BYTES as u64;
const MAX_BODY_BYTES: usize = 16 * MAX_CALL_BYTES;
/// How long the vendor's SDK lets a stream be silent.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// The key is wrong or has expired.
    KeyRefused,
    /// The key may not do this, or the account is not paid for.
    Forbidden,
    NotFound,
    /// The API read the request and did nothing.
    Rejected,
    RateLimited,
    /// The network, a proxy or the service failed. A send may or may not have been stored.
    Unavailable,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Unavailable, message: message.into(), retry_after: None }
    }

    pub fn unreadable() -> Self {
        Self::unavailable("the answer is not the API's JSON: check the base URL and any proxy")
    }

    fn network(error: &dyn Error) -> Self {
        let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
        Self::unavailable(format!("the connection failed: {cause}"))
    }
}

/// What a 200 says of an event that was sent. None of these says that it had an effect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Receipt {
    Stored(String),
    Dropped,
    Accepted,
}

/// Checks that a key may be sent to this URL.
pub fn base_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim())
        .map_err(|_| "the base URL is not a URL, such as https://api.anthropic.com")?;
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        return Err("the base URL must have no user name, password, query or fragment");
    }
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback(&url) => Ok(url),
        _ => Err("the base URL must use HTTPS, unless it is on this machine"),
    }
}

pub struct Api {
    http: Client,
    /// A stream gets a new connection, since a used one would keep its large buffers for as long as it lasts.
    streams: Client,
    read_slots: Semaphore,
    base: Url,
    key: Secret,
    /// The gap between two heartbeats, as far as it is known. It is not documented.
    heartbeat: Rc<Cell<Option<Duration>>>,
}

impl Api {
    pub fn new(base: &str, workspace: Option<&str>, key: Secret) -> Result<Self, Failure> {
        let refused =
            |message: &str| Failure { kind: FailureKind::KeyRefused, ..Failure::unavailable(message) };
        let base = base_url(base).map_err(refused)?;
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", key.reveal()))
            .map_err(|_| refused("the API key has characters that no key has"))?;
        authorization.set_sensitive(true);
        let mut headers = HeaderMap::from_iter([(AUTHORIZATION, authorization)]);
        headers.insert("anthropic-version", HeaderValue::from_static("2026-10-21"));
        headers.insert("anthropic-beta", HeaderValue::from_static("managed-agents-2026-04-01"));
        if let Some(workspace) = workspace {
            let workspace =
                HeaderValue::try_from(workspace).map_err(|_| refused("the workspace id is not valid"))?;
            headers.insert("anthropic-workspace-id", workspace);
        }
        let (http, streams) = (client(&base, headers.clone(), IDLE_CONNECTIONS)?, client(&base, headers, 0)?);
        Ok(Self {
            http,
            streams,
            read_slots: Semaphore::new(READS_AT_ONCE),
            base,
            key,
            heartbeat: Rc::default(),
        })
    }

    fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub async fn get<T>(&self, path: &[&str], parse: impl Fn(&str) -> Option<T>) -> Result<T, Failure> {
        parse(&self.read(self.url(path, &[])).await?).ok_or_else(Failure::unreadable)
    }

    async fn read(&self, url: Url) -> Result<String, Failure> {
        let slot = self.read_slots.acquire().await;
        let mut read = Box::pin(async { body(self.fetch(self.http.get(url)).await?).await });
        if let Ok(text) = timeout(SLOW_READ, &mut read).await {
            return text;
        }
        drop(slot);
        read.await
    }

    /// One page of a list without its unreadable items, and the cursor of the next.
    pub async fn page<T>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<(Vec<T>, Option<String>), Failure> {
        let text = self.read(self.url(path, query)).await?;
        let page: Page = serde_json::from_str(&text).map_err(|_| Failure::unreadable())?;
        let items = page.data.iter().filter_map(|item| parse(item.get())).collect();
        Ok((items, page.next_page.filter(|cursor| !cursor.is_empty())))
    }

    /// Sends one event, since a refused one would take others with it.
    pub async fn send(&self, session: &str, event: &Value) -> Result<Receipt, Failure> {
        let request = self.http.post(self.url(&["sessions", session, "events"], &[]));
        let text = body(self.fetch(request.json(&json!({ "events": [event] }))).await?).await?;
        let answer: Value = serde_json::from_str(&text).map_err(|_| Failure::unreadable())?;
        Ok(match answer["data"][0]["id"].as_str() {
            Some(id) if !id.is_empty() => Receipt::Stored(id.to_owned()),
            _ if answer["data"] == json!([]) => Receipt::Dropped,
            _ => Receipt::Accepted,
        })
    }

    /// The session's events from now on. A stream that ends or falls silent yields a failure.
    pub async fn stream(
        &self,
        session: &str,
    ) -> Result<impl Stream<Item = Result<Event, Failure>> + use<>, Failure> {
        let url = self.url(&["sessions", session, "events", "stream"], &[]);
        let response = self.fetch(self.streams.get(url).header(ACCEPT, "text/event-stream")).await?;
        if response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| !kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return Err(Failure::unreadable());
        }
        let lines = Box::pin(event_lines(response, MAX_EVENT_BYTES));
        let pulse = Pulse { heartbeat: self.heartbeat.clone(), last_beat: None };
        let lines = futures_util::stream::unfold((lines, pulse), |(mut lines, mut pulse)| async move {
            let patience = pulse.patience();
            let line = match timeout(patience, lines.next()).await {
                Ok(Some(Ok(line))) => Ok(pulse.note(line)),
                Ok(Some(Err(error))) => Err(Failure::network(&error)),
                Ok(None) => Err(Failure::unavailable("the stream ended")),
                Err(_) => {
                    // The server may only beat more slowly than we thought, which a longer wait will show.
                    pulse.heartbeat.set(pulse.heartbeat.get().max(Some(patience)));
                    Err(Failure::unavailable("the stream fell silent"))
                }
            };
            Some((line, (lines, pulse)))
        });
        Ok(lines.eventsource().filter_map(|frame| {
            std::future::ready(match frame {
                Ok(frame) if frame.event == "error" => {
                    Some(Err(Failure::unavailable("the stream reported an error")))
                }
                Ok(frame) => Event::parse(&frame.data).map(Ok),
                Err(eventsource_stream::EventStreamError::Transport(failure)) => Some(Err(failure)),
                Err(_) => Some(Err(Failure::unreadable())),
            })
        }))
    }

    async fn fetch(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = timeout(HEADERS_TIMEOUT, request.send())
            .await
            .map_err(|_| Failure::unavailable("the service did not answer in time"))?
            .map_err(|error| Failure::network(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, retry_after) = (response.status().as_u16(), retry_after(response.headers()));
        let envelope = serde_json::from_str::<ErrorEnvelope>(&body(response).await.unwrap_or_default()).ok();
        let (kind, meaning) = match (status, envelope.as_ref().map(|envelope| envelope.error.kind.as_str())) {
            (401, _) => (FailureKind::KeyRefused, "the API key is wrong or has expired"),
            (429, _) => (FailureKind::RateLimited, "the organisation's rate or spend limit is reached"),
            (300..400, _) => (FailureKind::Forbidden, "the server redirects, and the key is not sent on"),
            (_, None) => {
                (FailureKind::Unavailable, "the answer is not the API's: check the base URL and any proxy")
            }
            (402 | 403, _) => (FailureKind::Forbidden, "the API refuses this key"),
            (404, Some("not_found_error")) => (FailureKind::NotFound, "not found"),
            (400 | 413 | 422, _) => (FailureKind::Rejected, "the API rejected the request"),
            _ => (FailureKind::Unavailable, "the service is unavailable"),
        };
        let detail = envelope.map(|envelope| envelope.error.message.replace(self.key.reveal(), "[key]"));
        let detail: String =
            detail.iter().flat_map(|text| ": ".chars().chain(text.chars())).take(300).collect();
        Err(Failure { kind, message: format!("{meaning} (HTTP {status}{detail})"), retry_after })
    }
}

fn client(base: &Url, headers: HeaderMap, idle_connections: usize) -> Result<Client, Failure> {
    let mut client = Client::builder()
        .default_headers(headers)
        .user_agent(concat!("sayso/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        // On a shared HTTP/2 connection, open streams would use up the slots that confirmations need.
        .http1_only()
        .pool_max_idle_per_host(idle_connections);
    if is_loopback(base) {
        client = client.no_proxy();
    }
    if base.scheme() == "http" {
        client = client.tls_certs_only([]);
    }
    client.build().map_err(|error| Failure::network(&error))
}

/// Learns how often the server sends heartbeats, to tell a stalled stream from a quiet one.
struct Pulse {
    heartbeat: Rc<Cell<Option<Duration>>>,
    last_beat: Option<Instant>,
}

impl Pulse {
    fn patience(&self) -> Duration {
        self.heartbeat
            .get()
            .map_or(LONGEST_SILENCE, |gap| LONGEST_SILENCE.min(3 * gap + Duration::from_secs(3)))
    }

    fn note(&mut self, line: String) -> String {
        if line.starts_with(':') || line.strip_prefix("event:").is_some_and(|name| name.trim() == "ping") {
            let gap = self.last_beat.replace(Instant::now()).map(|last| last.elapsed());
            // Two lines of one greeting are not two heartbeats.
            if let Some(gap) = gap.filter(|gap| gap.as_millis() >= 50) {
                self.heartbeat.set(Some(gap.max(self.heartbeat.get().unwrap_or_default() * 3 / 4)));
            }
        }
        line
    }
}

async fn body(mut response: Response) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read = async {
        while let Some(chunk) = response.chunk().await.map_err(|error| Failure::network(&error))? {
            if bytes.len() + chunk.len() > MAX_BODY_BYTES {
                return Err(Failure::unavailable("the answer is larger than 256 MB"));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(())
    };
    timeout(READ_TIMEOUT, read).await.map_err(|_| Failure::unavailable("the answer stalled"))??;
    String::from_utf8(bytes).map_err(|_| Failure::unreadable())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.trim().parse::<f64>().ok();
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(|| {
            let date =
                jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
            Some(date.duration_since(Timestamp::now()).as_secs_f64())
        })?;
    Duration::try_from_secs_f64(seconds).ok().map(|wait| wait.min(LONGEST_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_only_over_https_or_loopback() {
        for good in
            ["https://example.com/anthropic", "http://localhost:1", "http://127.0.0.2", "http://[::1]:8"]
        {
            assert!(base_url(good).is_ok(), "{good}");
        }
        let bad = ["http://example.com", "http://localhost.example.com", "http://127.0.0.1@example.com"];
        for bad in bad.into_iter().chain(["https://a:b@example.com", "ftp://localhost", "example.com"]) {
            assert!(base_url(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let read = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(read("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(read("retry-after", "2"), Some(Duration::from_secs(2)));
        assert_eq!(read("retry-after", "Thu, 01 Jan 2099 00:00:00 GMT"), Some(LONGEST_RETRY_AFTER));
        assert_eq!(read("retry-after", "-1"), None);
        assert_eq!(read("retry-after", "soon"), None);
    }
}
