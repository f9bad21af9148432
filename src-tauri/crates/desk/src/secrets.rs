//! API keys and tokens. They go to the OS keychain, or where there is none to a file for the owner alone.
//!
//! These functions block, since a keychain may ask its user to unlock it.

use std::path::PathBuf;
use std::{env, fmt, fs, io};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Error, Home, Result, write_atomically};

/// Text that is never printed or serialised by accident.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub struct Secret(String);

impl Secret {
    pub fn from_env(variable: &str) -> Option<Self> {
        env::var(variable).ok().map(Self::from).filter(|secret| !secret.0.is_empty())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    /// Drops the white space that comes with pasting.
    fn from(text: String) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "in", rename_all = "snake_case")]
#[ts(export, rename = "SecretPlace")]
pub enum Place {
    Keychain,
    File { path: PathBuf },
}

/// `name` must be fit for a file name.
pub fn save(home: &Home, name: &str, secret: &Secret) -> Result<Place> {
    // An older file would hide the keychain's entry, and would pass on its permissions.
    remove_file(home, name)?;
    if keychain(home, name).is_some_and(|entry| entry.set_password(secret.reveal()).is_ok()) {
        return Ok(Place::Keychain);
    }
    let path = file(home, name);
    write_atomically(&path, secret.reveal().as_bytes())?;
    Ok(Place::File { path })
}

/// `None` if it was never saved, or is in a keychain that this process cannot open.
pub fn load(home: &Home, name: &str) -> Result<Option<Secret>> {
    let path = file(home, name);
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            keychain(home, name).and_then(|entry| entry.get_password().ok())
        }
        text => Some(text.map_err(Error::at(&path))?),
    };
    Ok(text.map(Secret::from))
}

pub fn remove(home: &Home, name: &str) -> Result<()> {
    if let Some(entry) = keychain(home, name) {
        // It may never have been there.
        let _ = entry.delete_credential();
    }
    remove_file(home, name)
}

fn remove_file(home: &Home, name: &str) -> Result<()> {
    let path = file(home, name);
    match fs::remove_file(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::at(&path)),
    }
}

fn file(home: &Home, name: &str) -> PathBuf {
    home.path().join("secrets").join(name)
}

fn keychain(home: &Home, name: &str) -> Option<keyring::Entry> {
    if env::var_os("SAYSO_KEYCHAIN").is_some_and(|setting| setting == "off") {
        return None;
    }
    keyring::Entry::new("sayso", &format!("{name} in {}", home.path().display())).ok()
}
