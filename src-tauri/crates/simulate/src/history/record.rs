//! One record of any format. Most lines of a transcript are passed over here without being parsed.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use sayso_agents::claude_code::lenient::with_whole_characters;
use sayso_policy::{Call, Effect};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::claude_code::{self, SessionStart};
use super::node::Node;
use super::{framing, hosted, plain};

/// Parsing a line this short costs next to nothing, and finds junk that happens to be in braces.
const ALWAYS_PARSED_BYTES: usize = 200;
const MAX_LIST_DEPTH: usize = 4;

/// What really happened to a call. Where records disagree, the later one in this list holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Fate {
    #[default]
    Unknown,
    /// It went ahead, and the record names no person.
    Allowed,
    /// By a person.
    Approved,
    /// By a rule, a hook, a mode or the platform.
    Refused,
    /// Nobody answered.
    Expired,
    /// By a person.
    Denied,
}

impl Fate {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Unknown => "not recorded",
            Self::Allowed => "went ahead",
            Self::Approved => "approved by a person",
            Self::Refused => "refused by a rule or the platform",
            Self::Expired => "never answered",
            Self::Denied => "denied by a person",
        }
    }

    /// Who denied, by the message that the agent got. `None` if the message is not Sayso's.
    pub(super) fn of_sayso_denial(message: &str) -> Option<Self> {
        let starts = [
            ("Denied by a reviewer", Self::Denied),
            ("Denied by rule ", Self::Refused),
            ("Denied by Sayso", Self::Refused),
            ("Denied because ", Self::Expired),
        ];
        starts.into_iter().find(|(start, _)| message.starts_with(start)).map(|(_, fate)| fate)
    }
}

#[derive(Debug)]
pub struct PastCall {
    pub call: Call,
    pub id: Option<String>,
    pub session: Option<String>,
    pub at: Option<String>,
    /// As far as the call's own record says.
    pub fate: Fate,
    /// What a hosted session's `auto` policy made of it.
    pub auto_verdict: Option<Effect>,
}

/// What a record says of a call that is in another record.
pub struct Ending {
    pub id: u64,
    pub is_hosted: bool,
    pub fate: Fate,
}

#[derive(Default)]
pub struct Findings {
    pub calls: Vec<PastCall>,
    pub endings: Vec<Ending>,
    /// Why the record, or a call in it, cannot be read.
    pub fault: Option<String>,
    pub pruned: u64,
}

static TOOL_USE: LazyLock<Finder> = LazyLock::new(|| Finder::new("tool_use"));
static INPUT: LazyLock<Finder> = LazyLock::new(|| Finder::new("input\""));

impl Findings {
    /// `may_be_cut` marks a file's last record, which is always parsed.
    pub fn read(&mut self, frame: &[u8], start: Option<&SessionStart>, may_be_cut: bool) {
        let bytes = framing::content(frame);
        let Ok(json) = simdutf8::basic::from_utf8(&bytes) else {
            self.fault = Some("it is not UTF-8".to_owned());
            return;
        };
        let looks_whole = json.starts_with('{') && json.ends_with('}') && !may_be_cut;
        if looks_whole && json.len() > ALWAYS_PARSED_BYTES && self.skim(json) {
            return;
        }
        self.parse(json, start, 0);
    }

    /// Whether a search was enough. Inside a string a quote is escaped, so text cannot pass for a key.
    fn skim(&mut self, json: &str) -> bool {
        if INPUT.find(json.as_bytes()).is_some() {
            return false;
        }
        let mut ids = Vec::new();
        for at in TOOL_USE.find_iter(json.as_bytes()) {
            let after = &json[at + TOOL_USE.needle().len()..];
            if after.starts_with('"') && !json[..at].ends_with(r#""stop_reason":""#) {
                return false;
            }
            ids.extend(after.strip_prefix("_id\""));
        }
        ids.is_empty() || claude_code::skim_results(json, &ids, self)
    }

    fn parse(&mut self, json: &str, start: Option<&SessionStart>, depth: usize) {
        let shortened = claude_code::without_repeats(json);
        let node = match shortened.as_deref().and_then(|json| Node::parse(json).ok()) {
            Some(node) => Ok(node),
            None => Node::parse(json),
        };
        let node = match node {
            Ok(node) => node,
            Err(error) => {
                let mended = with_whole_characters(json.as_bytes());
                if *mended != *json.as_bytes() {
                    return self.parse(&String::from_utf8_lossy(&mended), start, depth);
                }
                self.fault = Some(if error.is_eof() { "it is cut off" } else { "it is not JSON" }.to_owned());
                return;
            }
        };
        match node.kind.as_deref() {
            Some(kind) if kind.starts_with("agent.") || kind.starts_with("user.") => hosted::read(json, self),
            None | Some("tool_use") if node.name.is_some() && node.input.is_some() => {
                plain::read(&node, self)
            }
            _ => claude_code::read(&node, json, start, self),
        }
        for item in node.listed.iter().filter(|_| depth < MAX_LIST_DEPTH) {
            self.parse(item.get(), start, depth + 1);
        }
    }
}
