//! Checks of each connection, with what to do about each fault.

use std::path::Path;

use sayso_desk::{Desk, Home, PolicyInForce};
use serde::Serialize;
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Condition {
    Good,
    /// Worth knowing, and nothing is broken.
    Note,
    Warning,
    /// Calls go ungoverned or unanswered.
    Fault,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Finding {
    /// What was checked, such as `Claude Code`.
    pub subject: String,
    pub condition: Condition,
    pub summary: String,
    pub remedy: Option<String>,
}

impl Finding {
    pub fn new(subject: impl Into<String>, condition: Condition, summary: impl Into<String>) -> Self {
        Self { subject: subject.into(), condition, summary: summary.into(), remedy: None }
    }

    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

/// What the checks are run on.
pub struct Patient<'a> {
    pub home: &'a Home,
    /// The `sayso` binary that hooks should start.
    pub sayso: &'a Path,
    /// The folder whose project settings are checked too.
    pub folder: Option<&'a Path>,
}

type Check = fn(&Patient) -> Vec<Finding>;

const CHECKS: &[Check] = &[
    check_store, //
    check_policy,
    crate::claude_code::check,
    crate::codex::check,
    crate::gemini::check,
    crate::mcp::check,
    crate::managed::checkup::check,
];

/// Runs every check. This blocks, and must not be called on an async runtime's own threads.
pub fn examine(patient: &Patient) -> Vec<Finding> {
    CHECKS.iter().flat_map(|check| check(patient)).collect()
}

fn check_store(patient: &Patient) -> Vec<Finding> {
    let finding = match Desk::open(patient.home).and_then(|desk| desk.queue()) {
        Ok(queue) => {
            Finding::new("Store", Condition::Good, format!("It opens. Calls waiting: {}.", queue.len()))
        }
        Err(error) => Finding::new("Store", Condition::Fault, error.to_string()).with_remedy(format!(
            "Every call is denied until {} can be used.",
            patient.home.store_path().display()
        )),
    };
    vec![finding]
}

fn check_policy(patient: &Patient) -> Vec<Finding> {
    let path = patient.home.policy_path();
    let finding =
        match PolicyInForce::load(patient.home).map(|current| (current.broken, current.policy.version())) {
            Ok((None, _)) if !path.exists() => {
                Finding::new("Policy", Condition::Good, "The starter policy is in force.")
            }
            Ok((None, version)) => {
                Finding::new("Policy", Condition::Good, format!("Version {version} is in force."))
            }
            Ok((Some(why), _)) => Finding::new("Policy", Condition::Fault, why).with_remedy(format!(
                "Mend {}. Until then the last good deny rules hold, and every other call is asked.",
                path.display()
            )),
            Err(error) => Finding::new("Policy", Condition::Fault, error.to_string()),
        };
    vec![finding]
}
