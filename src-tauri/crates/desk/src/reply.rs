//! A call that Sayso itself sends on to a tool, whose outcome is unknown until the tool replies.

use crate::store::Durability;
use crate::{CallId, Change, Delivery, Desk, Result};

impl Delivery {
    /// Stands in the record from the release on, so that a crash needs no last words to leave it true.
    pub fn awaiting_reply() -> Self {
        Self::Unknown { why: "The call was released to the server, and no reply has come.".to_owned() }
    }
}

impl Desk {
    /// Does not wait for the disk: losing these rows only leaves the outcomes unknown.
    pub fn record_replies(&self, calls: &[CallId]) -> Result<()> {
        self.store.write(Durability::Normal, |write| {
            calls.iter().try_for_each(|call| write.log_delivery(*call, &Delivery::Delivered))
        })?;
        self.announce(Change::Log);
        Ok(())
    }
}
