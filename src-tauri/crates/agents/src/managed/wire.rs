//! The Managed Agents API's JSON. Every enum in it is open, so each field is read by itself:
//! one that has an unexpected shape is absent, and spoils neither its event nor its page.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use sayso_desk::hosted::ToolResult;
use sayso_policy::{Input, InputError, Tool};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::shared_texts::SharedTexts;

/// How much of a message or a tool's result is kept for the reviewer.
const EXCERPT_BYTES: usize = 8 * 1024;

/// The event types that [`Event::parse`] knows and that a history can be filtered by.
pub const HISTORY_TYPES: [&str; 15] = [
    "agent.tool_use",
    "agent.mcp_tool_use",
    "agent.custom_tool_use",
    "agent.tool_result",
    "agent.mcp_tool_result",
    "agent.message",
    "user.tool_result",
    "user.custom_tool_result",
    "user.tool_confirmation",
    "user.message",
    "session.status_idle",
    "session.status_running",
    "session.status_terminated",
    "session.thread_status_idle",
    "session.thread_status_terminated",
];

#[derive(Deserialize, Default)]
struct Fields<'a>(#[serde(borrow)] HashMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok().flatten()
    }

    fn text(&self, key: &str) -> Option<String> {
        self.get::<String>(key).filter(|text| !text.is_empty())
    }

    fn object(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    /// The text blocks of `content`, with other blocks named in brackets.
    fn content(&self) -> String {
        let blocks = self.get::<Vec<Fields>>("content").unwrap_or_default();
        let texts = blocks.iter().map(|block| {
            block.get("text").unwrap_or_else(|| format!("[{}]", block.text("type").unwrap_or_default()))
        });
        let text = texts.collect::<Vec<_>>().join("\n");
        let kept = text.floor_char_boundary(EXCERPT_BYTES);
        match text.len() - kept {
            0 => text,
            more => format!("{}\n[{more} more bytes]", &text[..kept]),
        }
    }
}

#[derive(Deserialize)]
pub struct Page<'a> {
    #[serde(borrow)]
    pub data: Vec<&'a RawValue>,
    pub next_page: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Agent {
    pub id: Option<String>,
    pub name: Option<String>,
    /// Left as text, since most listed sessions never need it.
    tools: Option<Arc<str>>,
}

impl Agent {
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().map(Self::from_fields)
    }

    /// The agent of a subagent's thread.
    pub fn of_thread(json: &str) -> Option<Self> {
        serde_json::from_str::<Fields>(json).ok().map(|thread| Self::from_fields(thread.object("agent")))
    }

    fn from_fields(agent: Fields) -> Self {
        let tools = agent.get::<&RawValue>("tools").map(|tools| tools.get().into());
        Self { id: agent.text("id"), name: agent.text("name"), tools }
    }

    /// The sessions of one agent all have the same tools, and their list can be large.
    pub fn share_tools(&mut self, texts: &SharedTexts) {
        self.tools = self.tools.as_deref().map(|tools| texts.share(tools));
    }

    pub fn tools(&self) -> Vec<Value> {
        self.tools.as_ref().and_then(|tools| serde_json::from_str(tools).ok()).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Running, rescheduling, or in a state that is new to us.
    Active,
    /// Finished or waiting: the API does not say which.
    Idle,
    Terminated,
    Archived,
}

#[derive(Debug, Clone)]
pub struct Session {
    pub id: String,
    pub status: Status,
    pub title: Option<String>,
    pub agent: Agent,
    pub updated_at: Option<Timestamp>,
    /// A digest of all that may move when the session works. No one field is promised to.
    pub activity: i64,
}

impl Session {
    pub fn parse(json: &str) -> Option<Self> {
        let session: Fields = serde_json::from_str(json).ok()?;
        let status = match session.text("status").as_deref() {
            _ if session.text("archived_at").is_some() => Status::Archived,
            Some("idle") => Status::Idle,
            Some("terminated") => Status::Terminated,
            _ => Status::Active,
        };
        let stats = session.object("stats");
        let mut digest = blake3::Hasher::new();
        for field in [session.0.get("updated_at"), session.0.get("usage"), stats.0.get("active_seconds")] {
            digest.update(field.map_or("", |field| field.get()).as_bytes());
        }
        Some(Self {
            id: session.text("id")?,
            status,
            title: session.text("title"),
            agent: Agent::from_fields(session.object("agent")),
            updated_at: session.get("updated_at"),
            activity: i64::from_le_bytes(*digest.finalize().as_bytes().first_chunk()?),
        })
    }
}

#[derive(Debug)]
pub struct Event {
    pub id: Option<String>,
    /// Absent while an event that a client sent is still queued.
    pub at: Option<Timestamp>,
    pub thread: Option<String>,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Call(Box<ToolUse>),
    Confirmation { call: String, allow: bool, message: Option<String> },
    Result { call: String, result: ToolResult },
    Idle { reason: String, waiting: Vec<String> },
    ThreadIdle { waiting: Vec<String> },
    ThreadTerminated,
    Running,
    Terminated,
    Deleted,
    UserSaid(String),
    AgentSaid(String),
    Updated { title: Option<String>, agent: Option<Agent> },
    Other,
}

#[derive(Debug)]
pub struct ToolUse {
    pub tool: Tool,
    pub is_custom: bool,
    pub input: Result<Input, InputError>,
    pub permission: Option<String>,
    pub evaluation: Option<Value>,
}

impl ToolUse {
    /// Only such a call may ever be confirmed.
    pub fn asks(&self) -> bool {
        self.permission.as_deref() == Some("ask")
    }
}

impl Event {
    pub fn parse(json: &str) -> Option<Self> {
        let event: Fields = serde_json::from_str(json).ok()?;
        Some(Self {
            id: event.text("id"),
            at: event.get("processed_at"),
            thread: event.text("session_thread_id"),
            body: body(&event).unwrap_or(Body::Other),
        })
    }
}

fn body(event: &Fields) -> Option<Body> {
    let name = || event.text("name").unwrap_or_else(|| "(unnamed)".to_owned());
    let waiting = || event.object("stop_reason").get("event_ids").unwrap_or_default();
    let call = |tool, is_custom| {
        Body::Call(Box::new(ToolUse {
            tool,
            is_custom,
            input: event.0.get("input").map_or_else(|| Input::parse("{}"), |input| Input::from_raw(input)),
            permission: event.text("evaluated_permission"),
            evaluation: event.get("evaluation"),
        }))
    };
    let result = |link| {
        let result = ToolResult { text: event.content(), is_error: event.get("is_error").unwrap_or(false) };
        Some(Body::Result { call: event.text(link)?, result })
    };
    Some(match event.text("type")?.as_str() {
        "agent.tool_use" => call(Tool::named(&name()), false),
        "agent.mcp_tool_use" => {
            call(Tool::mcp(&event.text("mcp_server_name").unwrap_or_default(), &name()), false)
        }
        "agent.custom_tool_use" => call(Tool::custom(&name()), true),
        "agent.tool_result" | "user.tool_result" => result("tool_use_id")?,
        "agent.mcp_tool_result" => result("mcp_tool_use_id")?,
        "user.custom_tool_result" => result("custom_tool_use_id")?,
        "user.tool_confirmation" => Body::Confirmation {
            call: event.text("tool_use_id")?,
            allow: event.text("result").as_deref() == Some("allow"),
            message: event.text("deny_message"),
        },
        "session.status_idle" => Body::Idle {
            reason: event.object("stop_reason").text("type").unwrap_or_default(),
            waiting: waiting(),
        },
        "session.thread_status_idle" => Body::ThreadIdle { waiting: waiting() },
        "session.thread_status_terminated" => Body::ThreadTerminated,
        "session.status_running" => Body::Running,
        "session.status_terminated" => Body::Terminated,
        "session.deleted" => Body::Deleted,
        "session.updated" => {
            Body::Updated { title: event.text("title"), agent: event.get("agent").map(Agent::from_fields) }
        }
        "user.message" => Body::UserSaid(event.content()),
        "agent.message" => Body::AgentSaid(event.content()),
        _ => Body::Other,
    })
}

/// The API's own error envelope, which a proxy's error page is not.
#[derive(Debug, Deserialize)]
pub struct ErrorEnvelope {
    pub error: ErrorBody,
}

#[derive(Debug, Deserialize)]
pub struct ErrorBody {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub message: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool_use(json: &str) -> Box<ToolUse> {
        match Event::parse(json).unwrap().body {
            Body::Call(call) => call,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn an_input_keeps_its_spelling_beside_fields_of_unexpected_shapes() {
        let call = tool_use(
            r#"{"type":"agent.mcp_tool_use","id":"a","processed_at":7,"session_thread_id":{},"name":"x",
                "mcp_server_name":"github","input":{"b":1.10,"a":"\u00e9"},"evaluated_permission":"ask"}"#,
        );
        assert!(call.asks());
        assert_eq!(call.tool.name(), "mcp__github__x");
        assert_eq!(call.input.unwrap().text(), r#"{"b":1.10,"a":"\u00e9"}"#);
    }

    #[test]
    fn an_unknown_value_is_never_permission() {
        for permission in [r#""ASK""#, r#"{"type":"ask"}"#, "null"] {
            let json =
                format!(r#"{{"type":"agent.tool_use","name":"bash","evaluated_permission":{permission}}}"#);
            assert!(!tool_use(&json).asks());
        }
        let event = Event::parse(r#"{"type":"user.tool_confirmation","tool_use_id":"a","result":"always"}"#);
        assert!(matches!(event.unwrap().body, Body::Confirmation { allow: false, .. }));
    }

    #[test]
    fn a_long_result_is_cut_between_characters_and_says_so() {
        let json = serde_json::json!({"type": "agent.tool_result", "tool_use_id": "a",
            "content": [{"type": "image"}, {"type": "text", "text": "€".repeat(3000)}]});
        let Body::Result { result, .. } = Event::parse(&json.to_string()).unwrap().body else { panic!() };
        assert!(result.text.starts_with("[image]\n€") && result.text.ends_with("€\n[816 more bytes]"));
    }

    #[test]
    fn the_passing_of_time_is_not_activity() {
        let activity = |rest: &str| Session::parse(&format!(r#"{{"id":"s",{rest}}}"#)).unwrap().activity;
        assert_eq!(
            activity(r#""stats":{"duration_seconds":1}"#),
            activity(r#""stats":{"duration_seconds":2}"#)
        );
        assert_ne!(activity(r#""usage":{"input_tokens":1}"#), activity(r#""usage":{"input_tokens":2}"#));
    }
}
