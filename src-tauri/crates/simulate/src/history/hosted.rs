//! Managed Agents events.

use sayso_agents::managed::{Body, Event};
use sayso_policy::{Call, Effect, Source};
use serde::Deserialize;
use serde_json::Value;

use super::record::{Ending, Fate, Findings, PastCall};
use crate::digest;

pub fn read(json: &str, found: &mut Findings) {
    let Some(event) = Event::parse(json) else { return };
    let mut end = |id: &str, fate| found.endings.push(Ending { id: digest(id), is_hosted: true, fate });
    match event.body {
        Body::Confirmation { call, allow: true, .. } => end(&call, Fate::Approved),
        // An event does not say who confirmed, so a denial that is not a rule's counts as a person's.
        Body::Confirmation { call, message, .. } => {
            end(&call, message.as_deref().and_then(Fate::of_sayso_denial).unwrap_or(Fate::Denied));
        }
        Body::Result { call, result } if !result.is_error => end(&call, Fate::Allowed),
        Body::Call(tool_use) => match tool_use.input {
            Err(error) => found.fault = Some(error.to_string()),
            Ok(input) => found.calls.push(PastCall {
                call: Call::new(Source::Managed, tool_use.tool, input),
                id: event.id,
                session: None,
                at: event.at.map(|at| at.to_string()),
                fate: match tool_use.permission.as_deref() {
                    Some("allow") => Fate::Allowed,
                    Some("deny") => Fate::Refused,
                    _ => Fate::Unknown,
                },
                auto_verdict: tool_use.evaluation.as_ref().and_then(auto_verdict),
            }),
        },
        _ => {}
    }
}

pub fn auto_verdict(evaluation: &Value) -> Option<Effect> {
    let verdict = Effect::deserialize(&evaluation["evaluated_permission"]["type"]).ok();
    verdict.filter(|verdict| evaluation["type"] == "auto" && *verdict != Effect::Inherit)
}
