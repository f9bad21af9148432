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

const OWN_CHECKS: &[Check] = &[check_store, check_policy, check_configuration];
const CONNECTION_CHECKS: &[Check] = &[
    crate::claude_code::check,
    crate::codex::check,
    crate::gemini::check,
    crate::mcp::check,
    crate::managed::checkup::check,
];

/// Runs every check. This blocks, and must not be called on an async runtime's own threads.
pub fn examine(patient: &Patient) -> Vec<Finding> {
    let run = |checks: &[Check]| checks.iter().flat_map(|check| check(patient)).collect::<Vec<_>>();
    let (own, mut connections) = (run(OWN_CHECKS), run(CONNECTION_CHECKS));
    if connections.is_empty() {
        let finding = Finding::new("Agents", Condition::Note, "None is connected.");
        connections.push(finding.with_remedy("`sayso connect` lists the kinds."));
    }
    [own, connections].concat()
}

/// Reading a longer log would keep the person waiting.
const MOST_ROWS_TO_VERIFY: i64 = 50_000;

fn check_store(patient: &Patient) -> Vec<Finding> {
    let examine = || -> sayso_desk::Result<Finding> {
        let desk = Desk::open(patient.home)?;
        let is_short = desk.log_position()? <= MOST_ROWS_TO_VERIFY;
        if let Some(fault) = is_short.then(|| desk.verify_log()).transpose()?.and_then(|it| it.fault) {
            return Ok(Finding::new("Store", Condition::Fault, format!("Its log does not verify: {fault}.")));
        }
        desk.try_writing()?;
        Ok(Finding::new(
            "Store",
            Condition::Good,
            format!("It can be written. Calls waiting: {}.", desk.queue()?.len()),
        ))
    };
    vec![examine().unwrap_or_else(|error| {
        let remedy =
            format!("Every call is denied until {} can be used.", patient.home.store_path().display());
        Finding::new("Store", Condition::Fault, error.to_string()).with_remedy(remedy)
    })]
}

fn check_configuration(patient: &Patient) -> Vec<Finding> {
    let fault = patient.home.config::<crate::claude_code::Config>("claude_code").err();
    Vec::from_iter(fault.map(|error| Finding::new("Configuration", Condition::Fault, error.to_string())))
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
