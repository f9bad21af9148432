//! An invite or a key: all that it takes to find a shared desk, to know it and to be let in, as one word.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sayso_desk::team::Address;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const INVITE: &str = "sayso_invite_";
const KEY: &str = "sayso_key_";

#[derive(Serialize, Deserialize)]
pub struct Credential {
    #[serde(flatten)]
    pub address: Address,
    pub token: String,
    /// A key is used as it is. An invite is traded for a token, once.
    #[serde(skip)]
    pub is_key: bool,
}

impl Credential {
    pub fn encode(&self) -> Result<String> {
        let prefix = if self.is_key { KEY } else { INVITE };
        Ok(format!("{prefix}{}", URL_SAFE_NO_PAD.encode(serde_json::to_vec(self)?)))
    }

    /// Takes it as it comes out of a mail or a chat: wrapped, quoted or in backticks.
    pub fn decode(text: &str) -> Result<Self> {
        let text: String = text.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect();
        let encoded = text.strip_prefix(INVITE).or(text.strip_prefix(KEY));
        let encoded = encoded
            .ok_or_else(|| Error::Invalid(format!("an invite starts with {INVITE}, and a key with {KEY}")))?;
        let read = || serde_json::from_slice::<Self>(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok();
        let credential =
            read().ok_or_else(|| Error::invalid("this invite or key is incomplete; copy all of it"))?;
        Ok(Self { is_key: text.starts_with(KEY), ..credential })
    }
}

/// SHA-256, in hex.
pub fn fingerprint(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invite_survives_pasting_and_a_cut_one_is_named() {
        let address =
            Address { url: "https://desk:1".into(), fingerprint: fingerprint(b"x"), renewable: false };
        let invite =
            Credential { address: address.clone(), token: "t".into(), is_key: false }.encode().unwrap();
        let pasted =
            Credential::decode(&format!("\u{feff} `{}\r\n  {}`\n", &invite[..60], &invite[60..])).unwrap();
        assert_eq!((pasted.address, &*pasted.token, pasted.is_key), (address, "t", false));
        assert!(Credential::decode(&invite[..60]).err().unwrap().to_string().contains("incomplete"));
    }
}
