//! Reads the policies and settings files that are named on the command line.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};
use sayso_desk::{Home, PolicyInForce};
use sayso_policy::{Import, Policy, SettingsFile, Source};

use crate::output;

pub fn read(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            bail!("{}: the file is not UTF-8; save it as UTF-8", path.display())
        }
        text => text.with_context(|| path.display().to_string()),
    }
}

pub fn load(path: &Path) -> Result<Policy> {
    Policy::parse(&read(path)?).with_context(|| path.display().to_string())
}

/// The person's own policy. Unlike the one in force, a broken file is an error.
pub fn own(home: &Home) -> Result<Policy> {
    let in_force = PolicyInForce::load(home)?;
    in_force.broken.map_or(Ok(in_force.policy), |why| bail!(why))
}

pub fn settings(path: &Path) -> Result<SettingsFile> {
    Ok(SettingsFile { text: read(path)?, path: std::path::absolute(path)?.to_string_lossy().into_owned() })
}

/// Imports Claude Code's settings, and tells the person of each entry that did not translate as it stands.
pub fn import(home: &Home, path: &Path) -> Result<Import> {
    let machine = PolicyInForce::trying(home, Policy::starter());
    let import = sayso_policy::import(&settings(path)?, &machine.surroundings(Source::ClaudeCode));
    let import = import.with_context(|| path.display().to_string())?;
    for note in &import.notes {
        let list = note.effect.map(|effect| format!("{} ", effect.as_str())).unwrap_or_default();
        output::say(format_args!("{list}{:?}: {}", note.entry, note.message));
    }
    Ok(import)
}
