//! Appending to the log. Each row's hash covers its content and the row before it.

use blake3::{Hash, Hasher};
use rusqlite::params;

use super::{Store, Write};
use crate::{CallId, Error, Result};

/// A row of the log. It is stored with numbers for its session and policy, and hashed with what they stand for.
#[derive(Default)]
pub(super) struct Event<'a> {
    pub kind: &'a str,
    pub call: Option<CallId>,
    pub session: Option<EventSession<'a>>,
    pub tool_use_id: Option<&'a str>,
    pub tool_name: Option<&'a str>,
    pub effect: Option<&'a str>,
    pub rule_id: Option<&'a str>,
    pub reason_code: Option<&'a str>,
    pub policy: Option<(i64, Hash)>,
    pub detail: &'a str,
    /// The part of a row that pruning drops.
    pub input: Option<&'a str>,
    pub pruned_input_hash: Option<Hash>,
}

#[derive(Clone, Copy)]
pub(super) struct EventSession<'a> {
    pub row: i64,
    pub source: &'a str,
    pub id: &'a str,
}

impl Event<'_> {
    pub fn hash(&self, previous: &Hash, seq: i64, at: i64) -> Hash {
        let input_hash = self.input.map(|input| blake3::hash(input.as_bytes())).or(self.pruned_input_hash);
        let mut hasher = Hasher::new();
        hasher.update(previous.as_bytes());
        for number in [seq, at, self.call.map_or(0, |call| call.0)] {
            hasher.update(&number.to_le_bytes());
        }
        let texts = [
            Some(self.kind),
            self.session.map(|session| session.source),
            self.session.map(|session| session.id),
            self.tool_use_id,
            self.tool_name,
            self.effect,
            self.rule_id,
            self.reason_code,
            Some(self.detail),
        ];
        let hashes = [self.policy.as_ref().map(|(_, hash)| hash), input_hash.as_ref()];
        let fields = texts.into_iter().map(|text| text.map(str::as_bytes));
        for field in fields.chain(hashes.map(|hash| hash.map(Hash::as_slice))) {
            hasher.update(&field.map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
            hasher.update(field.unwrap_or_default());
        }
        hasher.finalize()
    }
}

impl Store {
    /// The number and hash of the last row. They are kept apart from the log, so that a cut end shows.
    pub fn head(&self) -> Result<(i64, Hash)> {
        self.one(super::grants::HEAD, [], |row| Ok((row.get(0)?, Hash::from_bytes(row.get(1)?))))?
            .ok_or_else(|| Error::Damaged("the head of the log is missing".to_owned()))
    }
}

impl Write<'_> {
    pub(super) fn append(&self, event: &Event) -> Result<i64> {
        let (last, previous) = self.head()?;
        let (seq, at) = (last + 1, self.now.as_millisecond());
        let hash = event.hash(&previous, seq, at);
        self.run(
            "INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)",
            params![
                seq,
                at,
                event.kind,
                event.call,
                event.session.map(|session| session.row),
                event.tool_use_id,
                event.tool_name,
                event.effect,
                event.rule_id,
                event.reason_code,
                event.policy.map(|(row, _)| row),
                event.detail,
                hash.as_bytes(),
                event.input,
            ],
        )?;
        self.run("UPDATE head SET seq = ?, hash = ?", params![seq, hash.as_bytes()])?;
        Ok(seq)
    }
}
