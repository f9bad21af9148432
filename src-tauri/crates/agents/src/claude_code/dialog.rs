//! Whether the terminal's dialog has closed, by the status file that Claude Code keeps for each process.
//!
//! This is the only early sign of a Yes to a long call for which the transcript has no `call-started` line.

use std::fs;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use sayso_desk::Process;
use serde::Deserialize;

use super::config_folder;

/// A No also closes the dialog. By this time the transcript would have shown it.
const REFUSAL_SHOWS_WITHIN: SignedDuration = SignedDuration::from_secs(1);

pub struct Dialog {
    status_file: PathBuf,
    prompted_at: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    status: String,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    status_updated_at: Timestamp,
}

impl Dialog {
    pub fn of(agent: Process, prompted_at: Timestamp) -> Option<Self> {
        let status_file = config_folder().ok()?.join(format!("sessions/{}.json", agent.pid));
        Some(Self { status_file, prompted_at })
    }

    /// A session is `waiting` while any dialog is open. So if it became `busy` after the prompt, all have closed.
    pub fn is_gone(&self) -> bool {
        let file = fs::read(&self.status_file).unwrap_or_default();
        serde_json::from_slice(&file).is_ok_and(|Status { status, status_updated_at }| {
            status == "busy"
                && status_updated_at > self.prompted_at
                && Timestamp::now().duration_since(status_updated_at) > REFUSAL_SHOWS_WITHIN
        })
    }
}
