//! A server behind Streamable HTTP, with the sessions of 2025-11-25 or the headers of 2026-07-28.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::pin::pin;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::StreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;
use url::Url;

use super::message::{self, Id, PROTOCOL_VERSION};
use super::relay::Relay;
use super::stdio::{MAX_MESSAGE_BYTES, wait_for};
use super::{GateError, Server, locked};
use crate::http::{event_lines, is_loopback};

const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The longest wait for a message that has no reply of its own.
const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_secs(5);
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
const MAX_RECONNECTS: u32 = 5;
/// A stream that stayed open this long without an event has a server that is still at work.
const STREAM_WAS_HELD: Duration = Duration::from_secs(5);

/// A message with its tool's schema.
type Outgoing = (String, Option<Value>);

pub struct HttpServer {
    poster: Arc<Poster>,
    queue: Mutex<Option<Sender<Outgoing>>>,
    /// Posts them in order, so that a slow server keeps nobody from hearing the client.
    posting: JoinHandle<()>,
}

struct Poster {
    runtime: Runtime,
    endpoint: Arc<Endpoint>,
    /// Open stateless requests, which are cancelled by closing their stream.
    streams: Mutex<HashMap<String, AbortHandle>>,
}

struct Endpoint {
    client: Client,
    url: Url,
    relay: Arc<Relay>,
    /// The session id and protocol version that `initialize` gave.
    session: Mutex<HeaderMap>,
}

impl HttpServer {
    pub fn connect(url: Url, headers: &[(String, String)], relay: Arc<Relay>) -> Result<Self, GateError> {
        let unusable = |why: &dyn std::fmt::Display| GateError::Http(why.to_string());
        if !matches!(url.scheme(), "http" | "https") {
            return Err(unusable(&"the URL must start with http:// or https://"));
        }
        let mut given = HeaderMap::new();
        for (name, value) in headers {
            let invalid = || unusable(&format_args!("the header {name:?} is not valid"));
            let mut value = HeaderValue::from_str(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            given.append(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        // A redirect would hand the headers to another host, and a retry could run a call twice.
        let mut client = Client::builder()
            .default_headers(given)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT);
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        let client = client.build().map_err(|error| unusable(&error))?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let poster = Arc::new(Poster {
            runtime: runtime.map_err(|error| unusable(&error))?,
            endpoint: Arc::new(Endpoint { client, url, relay, session: Mutex::default() }),
            streams: Mutex::default(),
        });
        let (queue, messages) = mpsc::channel::<Outgoing>();
        let posting = thread::spawn({
            let poster = Arc::clone(&poster);
            move || messages.iter().for_each(|(line, schema)| poster.post(&line, schema.as_ref()))
        });
        Ok(Self { poster, queue: Mutex::new(Some(queue)), posting })
    }
}

impl Server for HttpServer {
    fn send(&self, line: &str, input_schema: Option<&Value>) {
        if let Some(queue) = &*locked(&self.queue) {
            let _ = queue.send((line.to_owned(), input_schema.cloned()));
        }
    }

    fn close(&self) {
        locked(&self.queue).take();
        wait_for(|| self.posting.is_finished(), ACKNOWLEDGE_TIMEOUT);
        self.poster.end_session();
    }
}

impl Poster {
    fn post(&self, line: &str, input_schema: Option<&Value>) {
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        let routing = stateless_headers(&message, input_schema);
        let (endpoint, stateless) = (Arc::clone(&self.endpoint), !routing.is_empty());
        let post = endpoint.request(Method::POST).headers(routing).header(CONTENT_TYPE, "application/json");
        let post = post.body(line.to_owned());

        match message::read_client(line) {
            Ok(message::FromClient::Call(call)) => self.request(call.id, post, stateless, false),
            Ok(message::FromClient::Request { id, method }) => {
                self.request(id, post, stateless, method == "initialize");
            }
            Ok(message::FromClient::Cancelled(id))
                if locked(&self.streams).remove(&id.key).inspect(AbortHandle::abort).is_some() => {}
            // Waited for, so that it reaches the server before the requests that follow it.
            _ => {
                let sent = self.runtime.block_on(async { post.timeout(ACKNOWLEDGE_TIMEOUT).send().await });
                if let Err(error) = sent.and_then(Response::error_for_status) {
                    eprintln!("sayso: a message did not reach the MCP server: {}", describe(error));
                } else if message["method"] == "notifications/initialized" {
                    self.runtime.spawn(async move { endpoint.listen().await });
                }
            }
        }
    }

    fn end_session(&self) {
        self.endpoint.relay.wait_for_replies();
        if locked(&self.endpoint.session).contains_key(SESSION_HEADER) {
            let end = self.endpoint.request(Method::DELETE).timeout(ACKNOWLEDGE_TIMEOUT);
            let _ = self.runtime.block_on(async { end.send().await });
        }
    }

    fn request(&self, id: Id, post: RequestBuilder, stateless: bool, opens_session: bool) {
        let (endpoint, key) = (Arc::clone(&self.endpoint), id.key.clone());
        let task = self.runtime.spawn(async move {
            if let Err(why) = endpoint.exchange(&id, post, opens_session).await {
                endpoint.relay.fail(&id.key, &why);
            }
        });
        if stateless {
            let mut streams = locked(&self.streams);
            streams.retain(|_, stream| !stream.is_finished());
            streams.insert(key, task.abort_handle());
        }
    }
}

impl Endpoint {
    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.client.request(method, self.url.clone()).headers(locked(&self.session).clone());
        request.header(ACCEPT, "application/json, text/event-stream")
    }

    /// Sends a request once, and relays what comes back until the reply has.
    async fn exchange(&self, id: &Id, post: RequestBuilder, opens_session: bool) -> Result<(), String> {
        let mut response = match post.send().await {
            Err(error) if error.is_connect() => {
                self.relay.fail_unsent(&id.key, &describe(error));
                return Ok(());
            }
            sent => sent.map_err(describe)?,
        };
        if opens_session && let Some(session) = response.headers().get(SESSION_HEADER) {
            locked(&self.session).insert(SESSION_HEADER, session.clone());
        }
        if !is_event_stream(&response) {
            return self.relay_body(id, response, opens_session).await;
        }
        let (mut last_event, mut empty_streams) = (String::new(), 0);
        loop {
            let (opened, event_before) = (Instant::now(), last_event.clone());
            if self.relay_events(response, &mut last_event, Some(id), opens_session).await? {
                return Ok(());
            }
            let was_empty = last_event == event_before && opened.elapsed() < STREAM_WAS_HELD;
            empty_streams = if was_empty { empty_streams + 1 } else { 0 };
            let is_hopeless = last_event.is_empty() || empty_streams >= MAX_RECONNECTS;
            // A server may close a stream that has event ids, and expects the client to come back for the rest.
            let resumed = if is_hopeless { None } else { self.reopen(&last_event, true).await };
            response = resumed.ok_or("the server closed the stream without a reply")?;
            if !self.relay.is_open(&id.key) {
                return Ok(());
            }
        }
    }

    async fn relay_body(&self, id: &Id, mut response: Response, opens_session: bool) -> Result<(), String> {
        let (status, mut body) = (response.status(), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(describe)? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > MAX_MESSAGE_BYTES {
                return Err("the server's reply is larger than 256 MB".to_owned());
            }
        }
        if answers(&body, id) {
            self.pass_on(body, opens_session);
            return Ok(());
        }
        if status == StatusCode::NOT_FOUND && locked(&self.session).remove(SESSION_HEADER).is_some() {
            // The client can only start a new session by starting the gate again.
            self.relay.server_ended("the server ended the session");
            return Ok(());
        }
        let error = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        let said = error["error"]["message"].as_str().map(|said| format!(": {said}")).unwrap_or_default();
        let hint = if status == StatusCode::UNAUTHORIZED { "; give its token with --header" } else { "" };
        Err(format!("the server answered HTTP {status} without an MCP reply{said}{hint}"))
    }

    /// Says whether the reply to `awaited` was among the events.
    async fn relay_events(
        &self,
        response: Response,
        last_event: &mut String,
        awaited: Option<&Id>,
        opens_session: bool,
    ) -> Result<bool, String> {
        let mut events = pin!(event_lines(response, MAX_MESSAGE_BYTES).eventsource());
        while let Some(event) = events.next().await {
            let event = match event {
                Ok(event) => event,
                Err(EventStreamError::Transport(error)) if error.kind() == ErrorKind::InvalidData => {
                    return Err(format!("the server's reply cannot be read: {error}"));
                }
                Err(_) => break,
            };
            *last_event = event.id;
            if event.event == "message" && !event.data.trim().is_empty() {
                let is_reply = awaited.is_some_and(|id| answers(event.data.as_bytes(), id));
                self.pass_on(event.data.into_bytes(), opens_session && is_reply);
                if is_reply {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn pass_on(&self, mut message: Vec<u8>, opens_session: bool) {
        if opens_session
            && let Ok(reply) = serde_json::from_slice::<Value>(&message)
            && let Some(Ok(version)) = reply["result"]["protocolVersion"].as_str().map(HeaderValue::from_str)
        {
            locked(&self.session).insert(VERSION_HEADER, version);
        }
        // In JSON a line break can only be white space.
        message.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        self.relay.take_from_server(message.trim_ascii());
    }

    /// Relays what the server sends of its own accord, if it offers such a stream.
    async fn listen(&self) {
        let (mut last_event, mut again) = (String::new(), false);
        while let Some(response) = self.reopen(&last_event, again).await {
            if let Err(why) = self.relay_events(response, &mut last_event, None, false).await {
                eprintln!("sayso: {why}");
                // Resuming would only bring the same event again.
                last_event.clear();
            }
            // A change to the tools may be announced while no stream is open.
            self.relay.tools_changed();
            again = true;
        }
    }

    async fn reopen(&self, last_event: &str, after_a_pause: bool) -> Option<Response> {
        for attempt in u32::from(after_a_pause)..=MAX_RECONNECTS {
            tokio::time::sleep(RECONNECT_DELAY * attempt).await;
            let mut get = self.request(Method::GET);
            if !last_event.is_empty() {
                get = get.header("last-event-id", last_event);
            }
            match get.send().await {
                Ok(response) if is_event_stream(&response) => return Some(response),
                Ok(response) if !response.status().is_server_error() => return None,
                _ => {}
            }
        }
        None
    }
}

fn answers(message: &[u8], id: &Id) -> bool {
    serde_json::from_slice::<message::FromServer>(message).is_ok_and(|message| {
        message.method.is_none() && message.id.and_then(Id::new).is_some_and(|own| own.key == id.key)
    })
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    response.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(b"text/event-stream"))
}

/// The error and its causes, without the URL, which may hold a token.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// From 2026-07-28 on, a request repeats its version, method, name and marked arguments in headers.
fn stateless_headers(message: &Value, input_schema: Option<&Value>) -> HeaderMap {
    let (params, mut headers) = (&message["params"], HeaderMap::new());
    if !params["_meta"][PROTOCOL_VERSION].is_string() {
        return headers;
    }
    add_header(&mut headers, VERSION_HEADER, &params["_meta"][PROTOCOL_VERSION]);
    add_header(&mut headers, "mcp-method", &message["method"]);
    if let Some(name) = ["name", "uri", "taskId"].iter().find_map(|key| params.get(key)) {
        add_header(&mut headers, "mcp-name", name);
    }
    let mut marked = Vec::from_iter(input_schema.map(|schema| (schema, &params["arguments"])));
    while let Some((schema, argument)) = marked.pop() {
        if let Some(name) = schema["x-mcp-header"].as_str() {
            add_header(&mut headers, &format!("mcp-param-{name}"), argument);
        }
        let properties = schema["properties"].as_object().into_iter().flatten();
        marked.extend(properties.filter_map(|(key, schema)| Some((schema, argument.get(key)?))));
    }
    headers
}

fn add_header(headers: &mut HeaderMap, name: &str, value: &Value) {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return,
    };
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && !text.is_empty()
        && text.trim() == text
        && !text.starts_with("=?base64?");
    let text = if is_plain { text } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) {
        headers.insert(name, value);
    }
}
