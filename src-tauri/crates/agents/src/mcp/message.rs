//! JSON-RPC messages, read just far enough to find each tool call, and in only one way.

use std::fmt;

use memchr::memmem;
use sayso_policy::{Input, Unambiguous};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;

/// In `_meta` from revision 2026-07-28 on, where each request describes its client.
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";

const ENVELOPE_KEYS: [&str; 4] = ["jsonrpc", "id", "method", "params"];
const CALL_KEYS: [&str; 5] = ["name", "arguments", "_meta", "inputResponses", "requestState"];

/// A request id. `key` is the same for the spellings that a server may echo it in, such as `1.0` and `1`.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct Id {
    as_sent: Box<RawValue>,
    #[serde(skip)]
    pub key: String,
}

impl Id {
    pub fn new(raw: &RawValue) -> Option<Self> {
        let key = match serde_json::from_str(raw.get()).ok()? {
            Value::Number(number) if number.is_f64() => number.as_f64()?.to_string(),
            id @ (Value::Number(_) | Value::String(_)) => id.to_string(),
            _ => return None,
        };
        Some(Self { as_sent: raw.to_owned(), key })
    }
}

pub enum FromClient {
    Call(Box<ToolCall>),
    Request {
        id: Id,
        method: String,
    },
    Cancelled(Id),
    /// Another notification, or a reply to the server.
    Other,
}

pub struct ToolCall {
    pub id: Id,
    pub name: String,
    pub arguments: Input,
    pub meta: Value,
    /// Present if this repeats a call that the server answered with `input_required`.
    pub request_state: Option<Value>,
    /// The line to forward.
    pub line: String,
}

impl ToolCall {
    /// Whether it follows revision 2026-07-28 or a later one.
    pub fn is_stateless(&self) -> bool {
        self.meta.get(PROTOCOL_VERSION).is_some()
    }

    pub fn error_result(&self, text: &str) -> String {
        let mut result = json!({ "content": [{ "type": "text", "text": text }], "isError": true });
        if self.is_stateless() {
            result["resultType"] = json!("complete");
        }
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.id.as_sent)
    }
}

pub fn error_reply(id: Option<&Id>, code: i32, message: &str) -> String {
    let error = json!({ "code": code, "message": message });
    format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, id.map_or("null", |id| id.as_sent.get()))
}

/// The reply to a message that is not forwarded.
pub fn refusal(id: Option<&Id>, code: i32, why: impl fmt::Display) -> String {
    error_reply(id, code, &format!("Sayso did not forward this message: {why}."))
}

/// Fails with the reply to send.
pub fn read_client(line: &str) -> Result<FromClient, String> {
    if line.starts_with('[') {
        return Err(refuse_batch(line));
    }
    let envelope: Fields = serde_json::from_str(line).map_err(|error| refusal(None, PARSE_ERROR, error))?;
    let id = envelope.get("id").and_then(Id::new);
    let invalid = |code, why: &dyn fmt::Display| refusal(id.as_ref(), code, why);
    envelope.check(&ENVELOPE_KEYS).map_err(|why| invalid(INVALID_REQUEST, &why))?;
    let Some(method) = envelope.get("method") else { return Ok(FromClient::Other) };
    let method: String = serde_json::from_str(method.get())
        .map_err(|_| invalid(INVALID_REQUEST, &"its method is no string"))?;
    let params = || serde_json::from_str::<Fields>(envelope.get("params")?.get()).ok();

    match (method.as_str(), &id) {
        ("tools/call", Some(id)) => {
            let params = params().ok_or_else(|| invalid(INVALID_PARAMS, &"its params are no object"))?;
            let call = read_call(id, &params, line).map_err(|why| invalid(INVALID_PARAMS, &why))?;
            Ok(FromClient::Call(Box::new(call)))
        }
        _ if folded(method.trim()) == "tools/call" => {
            Err(invalid(INVALID_REQUEST, &"a tool call needs an id and the exact method \"tools/call\""))
        }
        ("notifications/cancelled", None) => {
            let cancelled = params().and_then(|params| Id::new(params.get("requestId")?));
            Ok(cancelled.map_or(FromClient::Other, FromClient::Cancelled))
        }
        (_, Some(id)) => Ok(FromClient::Request { id: id.clone(), method }),
        (_, None) => Ok(FromClient::Other),
    }
}

fn read_call(id: &Id, params: &Fields, line: &str) -> Result<ToolCall, String> {
    params.check(&CALL_KEYS)?;
    let value = |key| match params.get(key) {
        Some(raw) => {
            serde_json::from_str(raw.get()).map(|Unambiguous(value)| value).map_err(|e| e.to_string())
        }
        None => Ok(Value::Null),
    };
    let Value::String(name) = value("name")? else { return Err("the tool's name is no string".to_owned()) };
    let arguments = match params.get("arguments").filter(|raw| raw.get() != "null") {
        Some(raw) => Input::from_raw(raw),
        None => Input::parse("{}"),
    };
    let continues = params.get("requestState").or(params.get("inputResponses")).is_some();
    Ok(ToolCall {
        id: id.clone(),
        name,
        arguments: arguments.map_err(|error| error.to_string())?,
        meta: value("_meta")?,
        request_state: continues.then(|| value("requestState")).transpose()?,
        line: line.to_owned(),
    })
}

/// Neither current revision has batches. Each request in one gets its own error, so that none hangs.
fn refuse_batch(line: &str) -> String {
    let refuse = |id: Option<&Id>| refusal(id, INVALID_REQUEST, "batches are not part of MCP");
    let messages: Vec<Fields> = serde_json::from_str(line).unwrap_or_default();
    let ids = messages.iter().filter_map(|message| Id::new(message.get("id")?));
    match ids.map(|id| refuse(Some(&id))).collect::<Vec<_>>() {
        replies if replies.is_empty() => refuse(None),
        replies => format!("[{}]", replies.join(",")),
    }
}

/// The keys of the ids in a line that is no JSON, if it looks like a reply.
pub fn ids_of_replies_in(junk: &[u8]) -> Vec<String> {
    let after = |key: &'static str| memmem::find_iter(junk, key).map(move |at| &junk[at + key.len()..]);
    if after(r#""result""#).chain(after(r#""error""#)).next().is_none() {
        return Vec::new();
    }
    let id = |rest: &[u8]| {
        let mut value = serde_json::Deserializer::from_slice(rest.trim_ascii_start().strip_prefix(b":")?);
        Some(Id::new(<&RawValue>::deserialize(&mut value).ok()?)?.key)
    };
    after(r#""id""#).filter_map(id).collect()
}

/// A key as the parsers that ignore case read it. The detour through upper case folds `ſ` to `s`.
pub fn folded(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

/// An object's members in order, repeated ones included.
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Fields<'a> {
    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    /// Fails if a server could take another member than the gate does for one of the `known` keys.
    fn check(&self, known: &[&str]) -> Result<(), String> {
        let mut seen = std::collections::HashSet::new();
        for (key, _) in &self.0 {
            if !seen.insert(key) {
                return Err(format!("the key {key:?} is repeated"));
            }
            if !known.contains(&key.as_str())
                && let Some(meant) = known.iter().find(|known| folded(known) == folded(key))
            {
                return Err(format!("the key {key:?} could be read as {meant:?}"));
            }
        }
        Ok(())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Fields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Fields<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
            }
        }
        deserializer.deserialize_map(Members)
    }
}

/// A server's message. A result of any size is scanned once and never copied.
#[derive(Deserialize)]
pub struct FromServer<'a> {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    pub method: Option<String>,
    pub result: Option<ResultHead>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResultHead {
    #[serde(default)]
    pub result_type: Value,
    #[serde(default)]
    pub request_state: Value,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_however_its_strings_are_escaped() {
        let line = r#"{"id":1.0,"m\u0065thod":"tools\/call","params":{"name":"x","arguments":{"n":1.10}}}"#;
        let Ok(FromClient::Call(call)) = read_client(line) else { panic!("not read as a call") };
        assert_eq!((call.id.key.as_str(), call.arguments.text()), ("1", r#"{"n":1.10}"#));
        assert!(call.error_result("no").contains(r#""id":1.0"#));
    }

    #[test]
    fn what_could_be_read_two_ways_is_refused() {
        let call = |params: &str| format!(r#"{{"id":1,"method":"tools/call","params":{{{params}}}}}"#);
        for (line, cause) in [
            (r#"{"id":1,"method":"ping","method":"tools/call"}"#.to_owned(), "is repeated"),
            (r#"{"id":1,"Method":"tools/call"}"#.to_owned(), "could be read as"),
            (r#"{"id":1,"method":"ping","paramſ":{}}"#.to_owned(), "could be read as"),
            (r#"{"id":1,"method":"Tools/Call"}"#.to_owned(), "exact method"),
            (r#"{"id":1,"method":["tools/call"]}"#.to_owned(), "no string"),
            (r#"{"method":"tools/call","params":{"name":"x"}}"#.to_owned(), "needs an id"),
            (r#"{"id":1,"method":"ping"}{"id":2,"method":"tools/call"}"#.to_owned(), "trailing"),
            (format!("[{}]", call(r#""name":"x""#)), "batches"),
            (call(r#""name":"x","name":"y""#), "is repeated"),
            (call(r#""name":"x","ARGUMENTS":{}"#), "could be read as"),
            (call(r#""name":"x","arguments":{"a":{"b":1,"b":2}}"#), "is repeated"),
            (call(r#""name":"x","arguments":"{}""#), "must be a JSON object"),
        ] {
            let Err(reply) = read_client(&line) else { panic!("{line} was accepted") };
            assert!(reply.contains(cause), "{line}: {reply}");
            assert!(serde_json::from_str::<Value>(&reply).is_ok());
        }
    }
}
