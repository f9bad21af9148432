//! Claude Code's transcripts, and other records of messages with `tool_use` blocks.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use sayso_agents::claude_code::{Answerer, fate_of, lenient};
use sayso_desk::Outcome;
use serde::Deserialize;
use serde_json::Value;

use super::chunks::MAX_RECORD_BYTES;
use super::node::Node;
use super::plain;
use super::record::{Ending, Fate, Findings};
use crate::digest;

static SESSION_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"sessionId\""));
static RESULT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"tool_result\""));
static IS_ERROR: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"is_error\""));
static DECISION: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"permissionDecision\""));
static REPEATS: LazyLock<Finder> = LazyLock::new(|| Finder::new(",\"normalizedMessages\":[{"));

/// The last is what a subagent is told.
const BY_A_PERSON: [&str; 3] = [
    "The user doesn't want to ",
    "[Request interrupted by user for tool use",
    "Permission for this tool use was denied. The tool use was rejected",
];

/// Where a transcript's session began, which is its project wherever the agent goes later.
#[derive(Debug)]
pub struct SessionStart {
    session: String,
    folder: String,
    /// The kind of subagent whose transcript it is.
    agent: Option<String>,
}

impl SessionStart {
    /// From the first of these lines of `path` that has a folder. A subagent's project is its parent's.
    pub fn find(lines: &[u8], path: &Path) -> Option<Self> {
        SESSION_ID.find(lines)?;
        let own = lines.split(|byte| *byte == b'\n').find_map(Self::of_line)?;
        let Some(session) = path.ancestors().find(|it| it.ends_with("subagents")).and_then(Path::parent)
        else {
            return Some(own);
        };
        let parent = File::open(session.with_extension("jsonl")).ok().and_then(|file| {
            let lines = BufReader::new(file.take(MAX_RECORD_BYTES as u64)).split(b'\n');
            lines.map_while(Result::ok).find_map(|line| Self::of_line(&line))
        });
        let about = fs::read(path.with_extension("meta.json")).unwrap_or_default();
        let about: Value = serde_json::from_slice(&about).unwrap_or_default();
        Some(Self { agent: about["agentType"].as_str().map(Into::into), ..parent.unwrap_or(own) })
    }

    fn of_line(line: &[u8]) -> Option<Self> {
        let line = super::framing::content(line);
        let node = Node::parse(str::from_utf8(&line).ok()?).ok()?;
        Some(Self { session: node.session?.into(), folder: node.cwd?.into(), agent: None })
    }

    /// A file may go on under a new id after a resume, or be several transcripts joined.
    fn covers(&self, line: &Node) -> bool {
        let below = line.cwd.as_deref().and_then(|cwd| cwd.strip_prefix(&self.folder));
        line.session.as_deref() == Some(&self.session)
            || below.is_some_and(|rest| rest.starts_with(['/', '\\']))
    }
}

/// Some versions repeat a subagent's whole conversation at the end of each report of its progress.
pub fn without_repeats(line: &str) -> Option<String> {
    let at = REPEATS.find(line.as_bytes())?;
    line[..at].contains(r#""data":{"message":"#).then(|| [&line[..at], "}}"].concat())
}

pub fn read(line: &Node, json: &str, start: Option<&SessionStart>, found: &mut Findings) {
    let mut has_results = false;
    each_block(line, &mut |block| match block.kind.as_deref() {
        Some("tool_use") => {
            let Some(mut past) = plain::call(block, line, found) else { return };
            if let Some(start) = start.filter(|start| start.covers(line)) {
                past.call.project = Some(start.folder.clone());
                past.call.agent_name.clone_from(&start.agent);
            }
            found.calls.push(past);
        }
        Some("tool_result") => has_results = true,
        _ => {}
    });
    if has_results && let Some(line) = lenient::parse_line(json.as_bytes()) {
        let line = line.pointer("/data/message").unwrap_or(&line);
        let blocks = line.get("message").unwrap_or(line)["content"].as_array();
        found.endings.extend(blocks.into_iter().flatten().filter_map(|block| {
            Some(Ending {
                id: digest(block["tool_use_id"].as_str()?),
                is_hosted: false,
                fate: fate(line, block),
            })
        }));
    }
}

/// Other kinds of line may quote calls, as a copy of a request to the model does.
fn each_block<'n, 'a>(node: &'n Node<'a>, each: &mut impl FnMut(&'n Node<'a>)) {
    match node.kind.as_deref() {
        None | Some("assistant" | "user" | "message" | "progress" | "agent_progress" | "skill_progress") => {
            node.inner.iter().for_each(|inner| each_block(inner, each));
        }
        _ => each(node),
    }
}

/// Notes results that are no errors without parsing them. Each of `ids` is what follows a `tool_use_id` key.
pub fn skim_results(line: &str, ids: &[&str], found: &mut Findings) -> bool {
    let after = |key: &Finder, at: usize| &line[at + key.needle().len()..];
    let bytes = line.as_bytes();
    if RESULT.find(bytes).is_none()
        || IS_ERROR.find_iter(bytes).any(|at| value_at(after(&IS_ERROR, at)) != Some(false))
    {
        return false;
    }
    let decision: Option<Value> = DECISION.find(bytes).and_then(|at| value_at(after(&DECISION, at)));
    let fate = match decision {
        Some(decision) => fate(&serde_json::json!({ "permissionDecision": decision }), &Value::Null),
        None => Fate::Allowed,
    };
    let ids = ids.iter().filter_map(|rest| value_at::<&str>(rest));
    found.endings.extend(ids.map(|id| Ending { id: digest(id), is_hosted: false, fate }));
    true
}

fn value_at<'a, T: Deserialize<'a>>(after_key: &'a str) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_str(after_key.trim_start().strip_prefix(':')?)).ok()
}

fn fate(line: &Value, result: &Value) -> Fate {
    let content = &result["content"];
    let error = content.as_str().or(content[0]["text"].as_str()).filter(|_| result["is_error"] == true);
    let error = error.unwrap_or_default().trim_start_matches("<tool_use_error>");
    let from_hook = error.strip_prefix("PreToolUse:").and_then(|rest| Some(rest.split_once(": ")?.1));
    if let Some(fate) = Fate::of_sayso_denial(from_hook.unwrap_or(error)) {
        return fate;
    }
    let recorded = fate_of(line, false);
    match (recorded.outcome, recorded.by) {
        (Outcome::Allow, Answerer::Person) => Fate::Approved,
        (Outcome::Deny, Answerer::Person) => Fate::Denied,
        (Outcome::Deny, _) => Fate::Refused,
        // Older versions tell it by their wording alone.
        (Outcome::Allow, Answerer::Unknown) if line.get("toolCallEnded").is_none() => {
            let starts = |starts: &[&str]| starts.iter().any(|start| error.starts_with(start));
            if starts(&BY_A_PERSON) {
                Fate::Denied
            } else if starts(&["Sibling tool call errored", "InputValidationError"]) {
                Fate::Unknown
            } else if from_hook.is_some()
                || starts(&["Permission to ", "Permission for ", "Claude requested permission"])
            {
                Fate::Refused
            } else {
                Fate::Allowed
            }
        }
        (Outcome::Allow, _) => Fate::Allowed,
    }
}
