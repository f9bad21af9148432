//! A call as one line of a list.

use std::fmt;

use jiff::Timestamp;
use sayso_desk::{CallId, Record, Route, Status, text};
use sayso_policy::{Effect, Source};
use serde::Serialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use ts_rs::TS;

const GIST_CHARACTERS: usize = 160;

/// Where a call stands, and through whom.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Standing {
    Waiting,
    Approved,
    Denied,
    Expired,
    Withdrawn,
    PolicyAllowed,
    PolicyDenied,
    PlatformAllowed,
    PlatformDenied,
    /// Left to the agent's own permission system.
    Passed,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct Row {
    pub id: CallId,
    /// The session's source and id, as in `managed:sesn_1`.
    pub session: String,
    pub tool: String,
    pub gist: String,
    pub standing: Standing,
    pub rule_id: Option<String>,
    pub at: Timestamp,
    /// Present while the call waits.
    pub expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub review: Option<crate::team::Review>,
}

impl From<&Record> for Row {
    fn from(record: &Record) -> Self {
        let call = &record.call;
        Self {
            id: call.id,
            session: session_key(call.session.source, &call.session.id),
            tool: call.tool_name.clone(),
            gist: one_line(&gist(record), GIST_CHARACTERS),
            standing: standing(record),
            rule_id: call.rule_id.clone(),
            at: call.at,
            review: crate::team::review(record),
            expires_at: record.held.as_ref().filter(|_| record.is_pending()).map(|held| held.expires_at),
        }
    }
}

pub(crate) fn session_key(source: Source, id: &str) -> String {
    let source = serde_json::to_value(source).unwrap_or_default();
    format!("{}:{id}", source.as_str().unwrap_or_default())
}

fn standing(record: &Record) -> Standing {
    let reason_code = record.decision.as_ref().and_then(|decision| decision.reason_code.as_deref());
    match (record.status(), record.call.effect, record.call.route) {
        (Some(Status::Pending), ..) => Standing::Waiting,
        (Some(Status::Approved), ..) => Standing::Approved,
        (Some(Status::Denied), ..) => Standing::Denied,
        (Some(Status::Expired), ..) if reason_code == Some("withdrawn") => Standing::Withdrawn,
        (Some(Status::Expired), ..) => Standing::Expired,
        (None, Effect::Allow, Route::Platform) => Standing::PlatformAllowed,
        (None, Effect::Deny, Route::Platform) => Standing::PlatformDenied,
        (None, Effect::Allow, _) => Standing::PolicyAllowed,
        (None, Effect::Deny, _) => Standing::PolicyDenied,
        (None, Effect::Ask | Effect::Inherit, _) => Standing::Passed,
    }
}

/// A built-in tool's command, path or address, with the project's folder left out. For any other tool, all fields.
pub(crate) fn gist(record: &Record) -> String {
    let call = &record.call;
    let Some(input) = call.input.as_deref().map(RawValue::get) else { return "(pruned)".to_owned() };
    let all_fields =
        || serde_json::Deserializer::from_str(input).deserialize_map(AllFields).unwrap_or_default();
    match &*call.tool_name {
        "Bash" | "PowerShell" | "Glob" | "Grep" | "WebFetch" | "WebSearch" => text::gist(input),
        "Read" | "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            let path = text::gist(input);
            let inside = || path.strip_prefix(call.session.project.as_deref()?)?.strip_prefix(['/', '\\']);
            inside().unwrap_or(&path).to_owned()
        }
        _ => all_fields(),
    }
}

/// Padding is squeezed out, and a cut says how much is missing.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    let mut rest = text.trim_ascii();
    while !rest.is_empty() && line.len() <= 4 * limit {
        let (word, after) =
            rest.split_at(rest.bytes().position(|byte| b" \t\n".contains(&byte)).unwrap_or(rest.len()));
        line += word;
        rest = after.trim_start_matches([' ', '\t', '\n']);
        if !rest.is_empty() {
            line += if after[..after.len() - rest.len()].contains('\n') { " ↵ " } else { " " };
        }
    }
    text::shortened(&(line + rest), limit).into_owned()
}

/// Writes an object as `name: value, name: value`, with its numbers and order as they were sent.
struct AllFields;

impl<'de> Visitor<'de> for AllFields {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<String, A::Error> {
        let mut fields = Vec::new();
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            fields.push(format!("{name}: {}", value.get()));
        }
        Ok(fields.join(", "))
    }
}
