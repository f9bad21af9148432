//! Calls as `sayso check` reads them, `tool_use` blocks, and the lines of Sayso's log, which add what happened.

use sayso_desk::{Status, Subagent};
use sayso_policy::{Call, Effect, Input, Source, Tool};

use super::hosted;
use super::node::Node;
use super::record::{Fate, Findings, PastCall};

pub fn read(node: &Node, found: &mut Findings) {
    if node.field("pruned") == Some(true) {
        found.pruned += 1;
        return;
    }
    let Some(mut past) = call(node, node, found) else { return };
    let call = &mut past.call;
    call.source = node.field("source").unwrap_or(Source::ClaudeCode);
    call.project = node.field("project");
    call.input_schema = node.field("input_schema").flatten();
    let subagent = node.field::<Subagent>("subagent").filter(|_| call.source == Source::ClaudeCode);
    call.agent_name = subagent.and_then(|subagent| subagent.name).or_else(|| node.field("agent"));
    past.auto_verdict = node.field("evaluation").as_ref().and_then(hosted::auto_verdict);
    past.fate = fate(node);
    // It is another call than the one whose id it came with.
    if node.field("reason_code") == Some("id_reused") {
        past.id = past.id.map(|id| format!("{id}~{}", past.at.as_deref().unwrap_or_default()));
    }
    found.calls.push(past);
}

/// The call in `block`, with the circumstances that `line` gives.
pub fn call(block: &Node, line: &Node, found: &mut Findings) -> Option<PastCall> {
    let (Some(name), Some(input)) = (&block.name, block.input) else {
        found.fault = Some("a call has no name or no input".to_owned());
        return None;
    };
    let input = Input::from_raw(input).map_err(|error| found.fault = Some(error.to_string())).ok()?;
    let owned = |text: Option<&str>| text.map(str::to_owned);
    Some(PastCall {
        call: Call {
            cwd: owned(line.cwd.as_deref()),
            ..Call::new(Source::ClaudeCode, Tool::named(name), input)
        },
        id: owned(block.tool_use_id.as_deref().or(block.id.as_deref())),
        session: owned(line.session.as_deref()),
        at: owned(line.at.as_deref()),
        fate: Fate::Unknown,
        auto_verdict: None,
    })
}

fn fate(line: &Node) -> Fate {
    let by_person = || line.field::<String>("actor").is_none_or(|actor| !actor.starts_with("claude-code:"));
    match (line.field("status"), line.field("effect")) {
        (Some(Status::Approved), _) if by_person() => Fate::Approved,
        (Some(Status::Denied), _) if by_person() => Fate::Denied,
        (Some(Status::Expired), _) => Fate::Expired,
        (_, Some(Effect::Allow)) => Fate::Allowed,
        (_, Some(Effect::Deny)) => Fate::Refused,
        _ => Fate::Unknown,
    }
}
