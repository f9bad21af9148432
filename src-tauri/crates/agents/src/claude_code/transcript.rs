//! Claude Code's own record of a session, read from its end: what led to a call, and what came of it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use sayso_desk::{Answer, Channel, Closing, Conversation, Outcome, Reviewer, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lenient::parse_line;

/// How far back a look at a transcript reaches. They grow to hundreds of megabytes.
const TAIL_BYTES: u64 = 2 * 1024 * 1024;
const MAX_QUOTED_CHARS: usize = 2000;

/// What the transcript says became of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fate {
    pub outcome: Outcome,
    pub by: Answerer,
    /// What the person typed with their No.
    pub feedback: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answerer {
    Person,
    Hook,
    /// Claude Code's own rules or mode.
    Settings,
    /// The line does not say.
    Unknown,
}

impl Answerer {
    /// As the record names it.
    pub fn reviewer(self) -> Reviewer {
        let claude_code =
            |part| Reviewer { actor: format!("claude-code:{part}"), channel: Channel::Platform };
        match self {
            Self::Person => {
                let login = Reviewer::local(Channel::Terminal);
                Reviewer { actor: login.actor.replacen("user:", "terminal:", 1), ..login }
            }
            Self::Hook => claude_code("hook"),
            Self::Settings => claude_code("settings"),
            Self::Unknown => claude_code("unknown"),
        }
    }
}

impl Fate {
    pub fn by_person(outcome: Outcome) -> Self {
        Self { outcome, by: Answerer::Person, feedback: None }
    }

    /// For a call that Sayso did not answer, which leaves the person if the line names nobody.
    pub fn closing(self) -> Closing {
        let by = if self.by == Answerer::Unknown { Answerer::Person } else { self.by };
        let answer = Answer { message: self.feedback, ..self.outcome.into() };
        Closing::AnsweredElsewhere { by: by.reviewer(), answer }
    }
}

/// Follows one call through the lines that are appended to a transcript.
#[derive(Serialize, Deserialize)]
pub struct Follower {
    path: PathBuf,
    tool_use_id: String,
    read_to: u64,
    /// The call's own line is there. It is written about 100 ms after the hook starts.
    pub written: bool,
    /// The call is running, whoever allowed it. Not every tool leaves this sign.
    pub started: bool,
    /// The person refused it. The result, with their words, follows.
    pub declined: bool,
    /// What a `PermissionRequest` hook answered, if that is what closed the dialog.
    hook_answered: Option<Outcome>,
    pub fate: Option<Fate>,
}

impl Follower {
    pub fn new(path: &Path, tool_use_id: &str) -> Self {
        Self {
            path: path.to_owned(),
            tool_use_id: tool_use_id.to_owned(),
            read_to: tail_start(path),
            written: false,
            started: false,
            declined: false,
            hook_answered: None,
            fate: None,
        }
    }

    pub fn has_transcript(&self) -> bool {
        self.path.is_file()
    }

    /// Takes in the whole lines that are new. A transcript that cannot be read says nothing.
    pub fn advance(&mut self) {
        let Ok(new) = read_from(&self.path, self.read_to) else { return };
        let Some(end) = memchr::memrchr(b'\n', &new) else { return };
        self.read_to += end as u64 + 1;
        for line in new[..end].split(|byte| *byte == b'\n') {
            if memchr::memmem::find(line, self.tool_use_id.as_bytes()).is_some()
                && let Some(line) = parse_line(line)
            {
                self.take_in(&line);
            }
        }
    }

    fn take_in(&mut self, line: &Value) {
        let id = self.tool_use_id.as_str();
        match line["type"].as_str() {
            Some("assistant") => self.written |= blocks(line).any(|block| block["id"] == id),
            Some("call-started") => self.started |= line["toolUseId"] == id,
            Some("declined-call") => self.declined |= line["call"]["id"] == id,
            Some("user") if blocks(line).any(|block| block["tool_use_id"] == id) => {
                let by_hook =
                    self.hook_answered.map(|outcome| Fate { outcome, by: Answerer::Hook, feedback: None });
                self.fate.get_or_insert_with(|| by_hook.unwrap_or_else(|| fate_of(line, self.started)));
            }
            Some("attachment") => {
                let attachment = &line["attachment"];
                if attachment["type"] == "hook_permission_decision" && attachment["toolUseID"] == id {
                    self.hook_answered = Outcome::deserialize(&attachment["decision"]).ok();
                }
            }
            _ => {}
        }
    }
}

/// By the line that holds the call's result.
pub fn fate_of(result: &Value, started: bool) -> Fate {
    let (decision, denial) = (&result["permissionDecision"], result["toolDenialKind"].as_str());
    let started = started || result["toolCallEnded"] == "stopped_during_run";
    let by = match decision["source"].as_str() {
        Some("hook") => Answerer::Hook,
        Some("config") => Answerer::Settings,
        Some(source) if source.starts_with("user") => Answerer::Person,
        // A plain No and Esc leave no decision, and Esc during the run also hides who allowed it.
        None if !started && denial == Some("user-rejected") => Answerer::Person,
        _ => Answerer::Unknown,
    };
    let allowed = started || decision["decision"].as_str().map_or(denial.is_none(), |word| word == "accept");
    let outcome = if allowed { Outcome::Allow } else { Outcome::Deny };
    Fate { outcome, by, feedback: result["userFeedback"].as_str().and_then(quoted) }
}

/// The agent's words are given only once the call's own line is there, since older ones would mislead.
pub fn conversation(path: &Path, tool_use_id: &str) -> Conversation {
    let tail = read_from(path, tail_start(path)).unwrap_or_default();
    let lines = tail.rsplit(|byte| *byte == b'\n').filter_map(parse_line);
    conversation_in(lines, tool_use_id)
}

fn conversation_in(newest_first: impl Iterator<Item = Value>, tool_use_id: &str) -> Conversation {
    let mut found = Conversation::default();
    let mut message_id = None;
    let mut latest_prompt = None;
    for line in newest_first {
        if found.branch.is_none() {
            found.branch = line["gitBranch"].as_str().and_then(quoted).filter(|branch| branch != "HEAD");
        }
        match line["type"].as_str() {
            Some("assistant") => {
                if blocks(&line).any(|block| block["id"] == tool_use_id) {
                    message_id = Some(line["message"]["id"].clone());
                }
                if found.agent_said.is_none() && message_id.as_ref() == Some(&line["message"]["id"]) {
                    found.agent_said = text_of(&line);
                }
            }
            Some("user") if is_typed_by_user(&line) => found.user_asked = text_of(&line),
            // Repeated now and then, so it is in reach when the prompt itself no longer is.
            Some("last-prompt") if latest_prompt.is_none() => {
                latest_prompt = line["lastPrompt"].as_str().and_then(quoted);
            }
            _ => {}
        }
        if found.user_asked.is_some() {
            return found;
        }
    }
    Conversation { user_asked: latest_prompt, ..found }
}

fn is_typed_by_user(line: &Value) -> bool {
    let is_notice = line["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
    line["isMeta"] != true
        && line["isCompactSummary"] != true
        && !is_notice
        && blocks(line).all(|block| block["type"] != "tool_result")
}

fn blocks(line: &Value) -> impl Iterator<Item = &Value> {
    line["message"]["content"].as_array().into_iter().flatten()
}

fn text_of(line: &Value) -> Option<String> {
    match line["message"]["content"].as_str() {
        Some(text) => quoted(text),
        None => {
            quoted(&blocks(line).filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"))
        }
    }
}

fn quoted(words: &str) -> Option<String> {
    Some(text::shortened(words.trim(), MAX_QUOTED_CHARS).into_owned()).filter(|words| !words.is_empty())
}

fn tail_start(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len().saturating_sub(TAIL_BYTES))
}

fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = path.metadata()?;
    if file.is_file() && file.len() > offset {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    fn said(message: &str, block: Value) -> Value {
        json!({ "type": "assistant", "gitBranch": "fix", "message": { "id": message, "content": [block] } })
    }

    fn result(id: &str, content: &str) -> Value {
        let block = json!({ "type": "tool_result", "tool_use_id": id, "content": content });
        json!({ "type": "user", "message": { "content": [block] } })
    }

    #[test]
    fn the_conversation_is_the_typed_prompt_and_the_words_beside_this_call() {
        let lines = [
            json!({ "type": "user", "message": { "content": "an older request" } }),
            json!({ "type": "user", "message": { "content": [{ "type": "text", "text": "tidy up" }] } }),
            json!({ "type": "user", "isMeta": true, "message": { "content": "a skill's text" } }),
            said("m1", json!({ "type": "text", "text": "First I look." })),
            said("m1", json!({ "type": "tool_use", "id": "t1" })),
            result("t1", "output"),
            said("m2", json!({ "type": "tool_use", "id": "t2" })),
        ];
        let of = |id| conversation_in(lines.iter().rev().cloned(), id);
        let expected = |agent_said: Option<&str>| Conversation {
            branch: Some("fix".into()),
            user_asked: Some("tidy up".into()),
            agent_said: agent_said.map(Into::into),
        };
        assert_eq!(of("t1"), expected(Some("First I look.")));
        assert_eq!(of("t2"), expected(None));
        assert_eq!(of("not-written-yet"), expected(None));
    }

    #[test]
    fn only_a_whole_line_about_this_call_counts() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut follower = Follower::new(file.path(), "t1");
        let mut ours = result("t1", "no");
        ours["toolDenialKind"] = json!("user-rejected");
        let ours = ours.to_string();

        write!(file, "junk t1\n{}\n{}", result("t10", &ours), &ours[..20]).unwrap();
        follower.advance();
        assert_eq!(follower.fate, None);
        writeln!(file, "{}", &ours[20..]).unwrap();
        follower.advance();
        assert_eq!(
            follower.fate,
            Some(Fate { outcome: Outcome::Deny, by: Answerer::Person, feedback: None })
        );
    }
}
