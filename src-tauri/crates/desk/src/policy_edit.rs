//! Saving the policy, and the texts that it once had.

use jiff::Timestamp;
use sayso_policy::{Policy, STARTER_POLICY};
use serde::Serialize;
use ts_rs::TS;

use crate::home::write_atomically_if;
use crate::policy_file::read;
use crate::{Change, Desk, Error, Result};

/// The file as it is, whether or not it loads. If it is missing, what it last held.
pub struct PolicyFile {
    pub text: String,
    /// Names this text, for [`Desk::save_policy`].
    pub revision: String,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct PolicyVersion {
    pub id: i64,
    pub version: i64,
    pub first_used: Timestamp,
    pub revision: String,
}

pub fn revision_of(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

impl Desk {
    pub fn policy_file(&self) -> Result<PolicyFile> {
        let path = self.home().policy_path();
        let text = match read(&path).map_err(|why| Error::at(&path)(std::io::Error::other(why)))? {
            Some(text) => text,
            None => self.store.last_good_policy()?.unwrap_or_else(|| STARTER_POLICY.to_owned()),
        };
        Ok(PolicyFile { revision: revision_of(&text), text })
    }

    /// Replaces the file in one step, unless it is no longer the revision that the new text was made from.
    pub fn save_policy(&self, policy: &Policy, replaces: &str) -> Result<()> {
        let (path, saving) = (self.home().policy_path(), self.home().lock_file("policy")?);
        if policy.text().len() as u64 > crate::policy_file::MAX_POLICY_BYTES {
            return Err(Error::BadRule("a policy can have at most 16 MB".to_owned()));
        }
        saving.lock().map_err(Error::at(&path))?;
        // The text that is replaced stays among the earlier versions, also if no call ever met it.
        self.adopt_policy()?;
        let is_unchanged = || self.policy_file().is_ok_and(|file| file.revision == replaces);
        if !write_atomically_if(&path, policy.text().as_bytes(), is_unchanged)? {
            return Err(Error::PolicyChanged);
        }
        self.adopt_policy()?;
        self.announce(Change::Queue);
        Ok(())
    }

    /// Newest first.
    pub fn policy_versions(&self, limit: u32) -> Result<Vec<PolicyVersion>> {
        self.store.policy_versions(limit)
    }

    pub fn policy_text(&self, version_id: i64) -> Result<Option<String>> {
        self.store.policy_text(version_id)
    }
}
