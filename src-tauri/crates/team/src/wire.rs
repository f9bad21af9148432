//! What a client and the shared desk say to each other, besides the calls themselves.

use sayso_desk::team::{SharedCall, Standing};
use sayso_desk::{Channel, Outcome};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Rises when one side would misread the other.
pub const PROTOCOL: &str = "1";
pub const VERSION_HEADER: &str = "sayso-version";
pub const PROTOCOL_HEADER: &str = "sayso-protocol";
/// Room for the largest input and for a verdict that quotes it.
pub const MAX_UPLOAD_BYTES: usize = 48 * 1024 * 1024;
pub const MAX_CALLS_PER_UPLOAD: usize = 500;
const LONGEST_MACHINE_NAME: usize = 255;

#[derive(Serialize, Deserialize)]
pub struct Join {
    pub invite: String,
    pub machine: String,
}

#[derive(Serialize, Deserialize)]
pub struct Joined {
    pub token: String,
    pub standing: Standing,
}

#[derive(Serialize, Deserialize)]
pub struct Upload<Call> {
    pub machine: String,
    pub calls: Vec<Call>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The state of each call that has an entry.
    pub calls: Vec<SharedCall>,
    pub refused: Vec<RefusedCall>,
}

#[derive(Serialize, Deserialize)]
pub struct RefusedCall {
    pub origin: String,
    pub entry: Option<String>,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub struct Decide {
    pub outcome: Outcome,
    pub message: Option<String>,
    pub note: Option<String>,
    pub channel: Option<Channel>,
}

pub fn check_machine_name(machine: &str) -> Result<()> {
    let message = || Error::Invalid(format!("a machine's name has 1 to {LONGEST_MACHINE_NAME} bytes"));
    (1..=LONGEST_MACHINE_NAME).contains(&machine.len()).then_some(()).ok_or_else(message)
}

pub fn version_mismatch(client: &str, server: &str) -> String {
    format!(
        "this client is Sayso {client} and the shared desk is Sayso {server}, which speak different protocols; \
         update the older one"
    )
}
