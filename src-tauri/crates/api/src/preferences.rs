//! How the window looks and when it may interrupt. None of it bears on a decision.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use jiff::civil::Time;
use sayso_desk::{Home, write_atomically};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ApiError, DeskEvent, Result, Scene};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
#[ts(export)]
pub struct Preferences {
    pub theme: Theme,
    pub notifications: bool,
    /// Notify again shortly before a call expires.
    pub remind: bool,
    pub quiet_hours: Option<QuietHours>,
    pub close_to_tray: bool,
    pub start_at_login: bool,
    /// Brings the window forward from any program, such as `Ctrl+Alt+S`.
    pub global_shortcut: Option<String>,
    pub saved_messages: Vec<String>,
    /// By session key.
    pub session_names: BTreeMap<String, String>,
    pub muted_sessions: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Theme {
    System,
    Light,
    Dark,
}

/// In local time. They may span midnight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct QuietHours {
    pub from: Time,
    pub until: Time,
}

impl QuietHours {
    pub fn contain(self, time: Time) -> bool {
        match self.from <= self.until {
            true => (self.from..self.until).contains(&time),
            false => !(self.until..self.from).contains(&time),
        }
    }
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            theme: Theme::System,
            notifications: true,
            remind: true,
            quiet_hours: None,
            close_to_tray: true,
            start_at_login: false,
            global_shortcut: None,
            saved_messages: vec![
                "Explain why you need this first.".into(),
                "Find a way without this.".into(),
            ],
            session_names: BTreeMap::new(),
            muted_sessions: Vec::new(),
        }
    }
}

fn path(home: &Home) -> PathBuf {
    home.path().join("window.json")
}

impl Preferences {
    pub fn load(home: &Home) -> Result<Self> {
        let path = path(home);
        let broken =
            |why: &dyn std::error::Error| ApiError::unavailable(format!("{}: {why}", path.display()));
        match std::fs::read_to_string(&path) {
            Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|why| broken(&why)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(broken(&error)),
        }
    }
}

pub fn save(scene: &Scene, preferences: Preferences) -> Result<()> {
    let home = scene.api.home();
    // A file that does not load may still hold what its owner wants back.
    Preferences::load(home)?;
    write_atomically(&path(home), &serde_json::to_vec_pretty(&preferences)?)?;
    scene.api.emit(DeskEvent::Status);
    Ok(())
}
