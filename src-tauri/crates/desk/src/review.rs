//! What a reviewer's window asks beyond the queue itself.

use jiff::{SignedDuration, Timestamp};
use regex::{Regex, RegexBuilder};
use sayso_policy::Source;

use crate::store::Durability;
use crate::{CallId, Change, Desk, Error, Record, Result, Reviewer, Session};

/// A pending call without its input.
#[derive(Debug, Clone)]
pub struct Waiting {
    pub id: CallId,
    pub source: Source,
    pub session_id: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Desk {
    /// The pending calls, oldest first. Far cheaper than [`queue`](Self::queue).
    pub fn waiting(&self) -> Result<Vec<Waiting>> {
        self.store.waiting()
    }

    pub fn has_seen_a_call(&self) -> Result<bool> {
        self.store.has_seen_a_call()
    }

    /// The last calls that were held and settled, or denied outright, newest first.
    pub fn recently_settled(&self, limit: u32) -> Result<Vec<Record>> {
        self.store.recently_settled(limit)
    }

    /// The text of a policy that calls were judged under, by the hash in their records.
    pub fn policy_with_hash(&self, hash: &str) -> Result<Option<String>> {
        self.store.policy_with_hash(hash)
    }

    pub fn sessions_waiting_in_terminal(&self) -> Result<Vec<Session>> {
        self.store.sessions_waiting_in_terminal()
    }

    /// One session's calls, newest first.
    pub fn timeline(
        &self,
        source: Source,
        session_id: &str,
        before: Option<CallId>,
        limit: u32,
    ) -> Result<Vec<Record>> {
        self.store.timeline(source, session_id, before.unwrap_or(CallId(i64::MAX)), limit)
    }

    /// Those of the pending calls, and of `also`, that have every word in their input, tool, rule or session.
    pub fn search_queue(&self, words: &str, also: &[CallId]) -> Result<Vec<CallId>> {
        let words = words.split_whitespace().map(in_any_spelling).collect::<Result<Vec<_>>>()?;
        self.store
            .search_queue(also, |texts| words.iter().all(|word| texts.iter().any(|text| word.is_match(text))))
    }

    /// Moves a pending call's deadline, as far as its agent will wait, and returns the new one.
    pub fn extend(&self, id: &str, reviewer: &Reviewer, by: SignedDuration) -> Result<Timestamp> {
        let found = self.find(id)?;
        found.refuse_if_teams()?;
        let call = found.call.id;
        let extended = self.store.write(Durability::Full, |write| {
            let record = self.record(call)?;
            let held = record.held.as_ref().ok_or_else(|| Error::NotHeld(id.to_owned()))?;
            if !record.is_pending() || self.close_if_lapsed(write, &record)? {
                return Ok(None);
            }
            let after = |start: Timestamp, wait| start.saturating_add(wait).unwrap_or(Timestamp::MAX);
            let latest = held.terms.at_most.map_or(Timestamp::MAX, |at_most| after(held.created_at, at_most));
            let expires_at = after(held.expires_at, by).min(latest);
            if expires_at > held.expires_at {
                write.extend(call, expires_at, reviewer)?;
            }
            Ok(Some(expires_at))
        })?;
        self.announce(Change::Queue);
        let record = self.record(call)?;
        extended.ok_or_else(|| match (record.status(), record.decision) {
            (Some(status), Some(decision)) => Error::AlreadyDecided { status, decision: Box::new(decision) },
            _ => Error::NotHeld(id.to_owned()),
        })
    }
}

/// Inputs are stored as they were sent, so any character that JSON may escape is looked for in that form too.
fn in_any_spelling(word: &str) -> Result<Regex> {
    let escaped = |character: char| -> String {
        character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect()
    };
    let spellings = |character: char| {
        let plain = regex::escape(character.encode_utf8(&mut [0; 4]));
        let cases = character.to_lowercase().chain(character.to_uppercase()).map(escaped);
        match character.is_ascii_alphanumeric() {
            true => plain,
            false => format!(r"(?:\\?{plain}|{})", cases.collect::<Vec<_>>().join("|")),
        }
    };
    let pattern: String = word.chars().map(spellings).collect();
    RegexBuilder::new(&pattern)
        .case_insensitive(true)
        .build()
        .map_err(|error| Error::Store(error.to_string()))
}
