//! What led to a held call, which its source may learn only after the call is stored.

use rusqlite::params;

use super::Durability;
use super::columns::Json;
use crate::{CallId, Change, Conversation, Desk, Result};

impl Desk {
    /// Changes nothing once the call is decided, so the record keeps what the reviewer saw.
    pub fn set_conversation(&self, call: CallId, conversation: Conversation) -> Result<()> {
        if self.record(call)?.held.is_some_and(|held| held.terms.conversation == conversation) {
            return Ok(());
        }
        let sql = "UPDATE approvals SET terms = json_set(terms, '$.conversation', json(?))
            WHERE call = ? AND decision IS NULL";
        self.store.write(Durability::Normal, |write| write.run(sql, params![Json(conversation), call]))?;
        self.announce(Change::Queue);
        Ok(())
    }
}
