//! All that the window shows of one call.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use sayso_desk::{CallId, Channel, Context, Conversation, Decision, Delivery, Record, Session};
use sayso_policy::{Policy, Source, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::{Access, Result, Row, Scene};

const LARGEST_COMPARED_FILE: u64 = 8 * 1024 * 1024;

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichCall {
    pub id: CallId,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct CallDetail {
    pub row: Row,
    /// Present if the call was put to a person. Answers name this.
    pub approval_id: Option<String>,
    pub tool_use_id: String,
    pub session: Session,
    /// JSON text exactly as it was sent, or nothing once pruned.
    pub input: Option<String>,
    /// Why it was held.
    pub verdict: Option<Verdict>,
    pub reason_code: Option<String>,
    pub policy_version: Option<u64>,
    pub context: Context,
    pub conversation: Conversation,
    /// It can also be answered at its source.
    pub open_elsewhere: bool,
    pub decision: Option<Decision>,
    pub channel: Option<Channel>,
    pub delivery: Option<Delivery>,
    /// What the agent was told on a denial.
    pub told: Option<String>,
    /// What a waiting `Write` would replace, where that is on this machine.
    pub present_file: Option<PresentFile>,
}

#[derive(Serialize, TS)]
#[serde(tag = "state", rename_all = "snake_case")]
#[ts(export)]
pub enum PresentFile {
    Absent,
    Text { text: String },
    Unreadable { why: String },
}

pub fn detail(scene: &Scene, which: WhichCall) -> Result<CallDetail> {
    let record = scene.desk.record(which.id)?;
    let may_read_files = scene.caller.access == Access::Machine && !scene.is_sample;
    let (row, present_file) = (Row::from(&record), may_read_files.then(|| present_file(&record)).flatten());
    let Record { call, held, decision, channel, write_back, delivery, .. } = record;
    let (approval_id, verdict, terms) = match held {
        Some(held) => (Some(held.approval_id), Some(held.verdict), held.terms),
        None => Default::default(),
    };
    Ok(CallDetail {
        row,
        approval_id,
        tool_use_id: call.tool_use_id,
        session: call.session,
        input: call.input.map(|input| Box::<str>::from(input).into()),
        verdict,
        reason_code: call.reason_code,
        policy_version: call.policy_version,
        context: call.context,
        conversation: terms.conversation,
        open_elsewhere: terms.open_elsewhere,
        decision,
        channel,
        delivery,
        told: write_back.and_then(|write_back| write_back.message),
        present_file,
    })
}

/// The rule that held or decided a call, as the policy had it then, with one key on each line.
pub fn rule(scene: &Scene, which: WhichCall) -> Result<Option<String>> {
    let call = scene.desk.record(which.id)?.call;
    let text = call.policy_hash.map(|hash| scene.desk.policy_with_hash(&hash)).transpose()?.flatten();
    let rules = text.and_then(|text| Policy::parse(&text).ok()).map(|policy| policy.rules_in_force());
    let found =
        rules.into_iter().flatten().find(|summary| summary.rule["id"].as_str() == call.rule_id.as_deref());
    let lines =
        |rule: &Map<String, Value>| rule.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    Ok(found.and_then(|summary| summary.rule.as_object().map(lines)))
}

fn present_file(record: &Record) -> Option<PresentFile> {
    #[derive(Deserialize)]
    struct Target {
        file_path: String,
    }
    let call = &record.call;
    if call.tool_name != "Write"
        || call.origin.is_some()
        || !record.is_pending()
        || call.session.source == Source::Managed
    {
        return None;
    }
    let target: Target = serde_json::from_str(call.input.as_ref()?.get()).ok()?;
    let path = Path::new(call.context.cwd.as_deref().unwrap_or_default()).join(&target.file_path);
    // Merely looking at a network path on Windows would hand that server the user's login.
    let is_network_path = path.to_string_lossy().replace('\\', "/").starts_with("//");
    if !path.is_absolute() || is_network_path || target.file_path.starts_with('~') {
        return None;
    }
    let unreadable = |why: &dyn ToString| PresentFile::Unreadable { why: why.to_string() };
    Some(match fs::metadata(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => PresentFile::Absent,
        Err(error) => unreadable(&error),
        Ok(file) if !file.is_file() => unreadable(&"it is not a regular file"),
        Ok(file) if file.len() > LARGEST_COMPARED_FILE => unreadable(&"it is larger than 8 MB"),
        // Files under /proc claim to be empty, and reading some of them never ends.
        Ok(file) if file.len() == 0 => PresentFile::Text { text: String::new() },
        Ok(_) => fs::read_to_string(&path)
            .map_or_else(|error| unreadable(&error), |text| PresentFile::Text { text }),
    })
}
