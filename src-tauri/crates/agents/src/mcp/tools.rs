//! The server's tools and their schemas, which the gate fetches itself.

use std::collections::{HashMap, HashSet};
use std::ptr;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use super::Server;
use super::message::{Id, ToolCall, folded};
use super::relay::{Open, Relay};

const LIST_WITHIN: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;
/// A stateless server announces changes only to a client that subscribes, so its list is kept as long as it
/// says. This floor spares a burst of calls one fetch each.
const KEEP_AT_LEAST: Duration = Duration::from_secs(1);

pub struct Tools {
    /// `None` for a name that the server lists twice with different schemas.
    schemas: HashMap<String, Option<Value>>,
    revision: u64,
    stale_at: Option<Instant>,
}

impl Tools {
    /// Asks in the manner of `call`, whose `_meta` describes the client to a stateless server.
    pub fn fetch(relay: &Relay, server: &dyn Server, call: &ToolCall) -> Result<Self, String> {
        let mut tools = Self { schemas: HashMap::new(), revision: relay.tools_revision(), stale_at: None };
        let deadline = Instant::now() + LIST_WITHIN;
        let mut params = json!({});
        if call.is_stateless() {
            let meta = call.meta.as_object().into_iter().flatten();
            let client = meta.filter(|(key, _)| key.starts_with("io.modelcontextprotocol/"));
            params["_meta"] =
                client.map(|(key, value)| (key.clone(), value.clone())).collect::<Map<_, _>>().into();
        }
        for _ in 0..MAX_PAGES {
            let mut page = list(relay, server, &params, deadline)?;
            for tool in page["tools"].as_array_mut().ok_or("its answer has no list of tools")? {
                let Some(name) = tool["name"].as_str().map(str::to_owned) else { continue };
                let schema = Some(tool["inputSchema"].take());
                let known = tools.schemas.entry(name).or_insert_with(|| schema.clone());
                known.take_if(|known| Some(&*known) != schema.as_ref());
            }
            if call.is_stateless() {
                let keep = Duration::from_millis(page["ttlMs"].as_u64().unwrap_or(0)).max(KEEP_AT_LEAST);
                tools.stale_at = Instant::now().checked_add(keep);
            }
            match page["nextCursor"].take() {
                Value::String(cursor) if !cursor.is_empty() => params["cursor"] = cursor.into(),
                _ => return Ok(tools),
            }
        }
        Err(format!("its list has more than {MAX_PAGES} pages"))
    }

    pub fn is_current_for(&self, relay: &Relay, name: &str) -> bool {
        self.revision == relay.tools_revision()
            && self.stale_at.is_none_or(|stale_at| Instant::now() < stale_at)
            && self.schemas.contains_key(name)
    }

    /// Fails with the reason why calls to this tool cannot be checked.
    pub fn schema(&self, name: &str) -> Result<Value, String> {
        match self.schemas.get(name) {
            Some(Some(schema)) if schema.is_object() => Ok(schema.clone()),
            Some(Some(_)) => Err("The server gives no input schema for this tool.".to_owned()),
            Some(None) => Err("The server lists this tool twice, with different schemas.".to_owned()),
            None => Err("The server lists no tool of this name.".to_owned()),
        }
    }
}

fn list(relay: &Relay, server: &dyn Server, params: &Value, deadline: Instant) -> Result<Value, String> {
    let id = format!("sayso-{:016x}", fastrand::u64(..));
    let key = to_raw_value(&id).ok().and_then(|id| Id::new(&id)).ok_or("no request id")?.key;
    let (sender, receiver) = mpsc::channel();
    relay.open(&key, Open::Own(sender))?;
    server.send(
        &json!({ "jsonrpc": "2.0", "id": id, "method": "tools/list", "params": params }).to_string(),
        None,
    );
    // It stays open after the deadline, so that a late reply is dropped and not passed to the client.
    let reply = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    let mut reply = reply.map_err(|_| format!("no answer within {} seconds", LIST_WITHIN.as_secs()))??;
    match reply["error"]["message"].as_str() {
        Some(message) => Err(message.to_owned()),
        None if reply["result"].is_object() => Ok(reply["result"].take()),
        None => Err("its answer has no result".to_owned()),
    }
}

/// A server that ignores the case of keys would read `PATH` as the `path` that a rule is about.
pub fn check_spelling(schema: &Value, given: &Value) -> Result<(), String> {
    let (mut unchecked, mut seen) = (vec![(schema, given)], HashSet::new());
    while let Some((part, given)) = unchecked.pop() {
        // A schema may refer to itself.
        let has_keys = given.is_object() || given.is_array();
        if !has_keys || !seen.insert((ptr::from_ref(part), ptr::from_ref(given))) {
            continue;
        }
        let referred = part["$ref"].as_str().and_then(|to| schema.pointer(to.strip_prefix('#')?));
        let branches = ["allOf", "anyOf", "oneOf"].iter().filter_map(|key| part[key].as_array()).flatten();
        unchecked.extend(branches.chain(referred).map(|part| (part, given)));
        unchecked.extend(given.as_array().into_iter().flatten().map(|item| (&part["items"], item)));
        let (Some(known), Some(given)) = (part["properties"].as_object(), given.as_object()) else {
            continue;
        };
        for (key, value) in given {
            if let Some(part) = known.get(key) {
                unchecked.push((part, value));
            } else if let Some(meant) = known.keys().find(|known| folded(known) == folded(key)) {
                return Err(format!("The argument {key:?} could be read as {meant:?}."));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_another_case_is_found_at_any_depth() {
        let file = json!({ "properties": { "path": {} }, "allOf": [{ "$ref": "#/$defs/file" }] });
        let schema = json!({ "$defs": { "file": file }, "properties": {
            "one": { "anyOf": [{ "type": "null" }, { "$ref": "#/$defs/file" }] },
            "many": { "items": { "properties": { "path": {} } } },
            "labels": { "type": "object" },
        }});
        let fine =
            json!({ "one": { "path": "a", "more": 1 }, "many": [{ "path": "b" }], "labels": { "PATH": 1 } });
        assert_eq!(check_spelling(&schema, &fine), Ok(()));
        for given in [
            json!({ "ONE": null }),
            json!({ "one": { "Path": "a" } }),
            json!({ "many": [{}, { "PATH": "a" }] }),
        ] {
            assert!(check_spelling(&schema, &given).is_err(), "{given}");
        }
    }
}
