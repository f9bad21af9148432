//! What `sayso doctor` says about hosted connections.

use std::path::Path;

use sayso_desk::hosted::{HealthState, Mode};
use sayso_desk::{Desk, PolicyInForce};

use super::agent_file::AgentConfig;
use super::api::{Failure, FailureKind};
use super::connect::{ConnectionStatus, connections};
use super::oversight::{Gap, connected_agents};
use super::watcher::Config;
use crate::doctor::{Condition, Finding, Patient};

const NEW_KEY: &str = "Connect it again with a working key. Until then its calls do not reach the queue.";

pub fn check(patient: &Patient) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(error) = Config::read(patient.home) {
        let finding = Finding::new("Hosted sessions", Condition::Fault, error.to_string());
        findings.push(finding.with_remedy("No watcher starts until this is mended."));
    }
    // The store has a check of its own.
    let statuses = Desk::open(patient.home).and_then(|desk| connections(&desk)).unwrap_or_default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    for status in statuses {
        let agents = match &runtime {
            Ok(runtime) => runtime.block_on(connected_agents(patient.home, &status.connection)),
            Err(error) => Err(Failure::unavailable(error.to_string())),
        };
        findings.push(diagnose(&status, agents.as_ref().err()));
        // On an observing connection no rule fires anyway.
        let condition =
            if status.connection.mode == Mode::Enforce { Condition::Warning } else { Condition::Note };
        findings.extend(agents.iter().flatten().flat_map(|agent| gaps(patient, agent, condition, None)));
    }
    let file = Path::new("agent.md");
    if let Some(agent) = patient.folder.and_then(|folder| AgentConfig::read(&folder.join(file)).ok()) {
        findings.extend(gaps(patient, &agent, Condition::Warning, Some(file)));
    }
    findings
}

fn gaps(patient: &Patient, agent: &AgentConfig, condition: Condition, file: Option<&Path>) -> Vec<Finding> {
    let Ok(current) = PolicyInForce::load(patient.home) else { return Vec::new() };
    let oversight = agent.oversight(&current.policy);
    let subject = format!("Hosted agent {}", oversight.agent);
    let finding =
        |gap: &Gap| Finding::new(&subject, condition, &gap.summary).with_remedy(oversight.remedy(file));
    oversight.gaps.iter().map(finding).collect()
}

fn diagnose(status: &ConnectionStatus, failure: Option<&Failure>) -> Finding {
    let ConnectionStatus { connection, title, health } = status;
    let subject = format!("Hosted: {title}");
    let finding = |condition, summary: String| Finding::new(&subject, condition, summary);
    let remove = format!("If it is done with, run `sayso disconnect managed {}`.", connection.id);
    match (failure.map(|failure| (failure.kind, failure)), health.state) {
        (Some((FailureKind::KeyRefused | FailureKind::Forbidden, failure)), _) => {
            finding(Condition::Fault, format!("Refused: {failure}")).with_remedy(NEW_KEY)
        }
        (_, HealthState::Unwatched) => finding(Condition::Fault, "Nothing is watching it.".to_owned())
            .with_remedy("Open the app or run `sayso serve`. Until then its calls wait unseen."),
        (_, HealthState::Refused) => finding(Condition::Fault, status.summary()).with_remedy(NEW_KEY),
        (_, HealthState::Ended) => finding(Condition::Note, status.summary()).with_remedy(remove),
        (Some((FailureKind::NotFound, failure)), _) => {
            finding(Condition::Warning, failure.to_string()).with_remedy(remove)
        }
        (Some((_, failure)), _) => finding(Condition::Fault, format!("Unreachable: {failure}"))
            .with_remedy(format!("Check the network and {}. The watcher keeps trying.", connection.base_url)),
        (None, HealthState::Retrying) => finding(Condition::Warning, status.summary())
            .with_remedy("The watcher keeps trying. Until then some calls may be missing from the queue."),
        (None, HealthState::Live | HealthState::Connecting) => finding(Condition::Good, status.summary()),
    }
}

impl ConnectionStatus {
    /// Its health in a sentence or two.
    pub fn summary(&self) -> String {
        let health = &self.health;
        let state = match health.state {
            HealthState::Unwatched => {
                return "Not watched, since neither the app nor `sayso serve` runs.".to_owned();
            }
            HealthState::Connecting => "Connecting",
            HealthState::Live if self.connection.mode == Mode::Observe => "Live and observing",
            HealthState::Live => "Live and enforcing",
            HealthState::Retrying => "Retrying",
            HealthState::Refused => "Refused",
            HealthState::Ended => "Ended",
        };
        let mut summary = match &health.reason {
            Some(reason) => format!("{state}: {}.", reason.trim_end_matches('.')),
            None => format!("{state}. Sessions followed: {}.", health.following),
        };
        if let Some(progress) = health.catch_up.filter(|_| health.state != HealthState::Refused) {
            let more = if progress.listing { " or more" } else { "" };
            summary += &format!(" Catching up, newest first: {} of {}{more}.", progress.done, progress.total);
        }
        summary
    }

    /// Whether calls may be waiting that the queue does not show.
    pub fn may_hide_calls(&self) -> bool {
        let calm = matches!(self.health.state, HealthState::Live | HealthState::Ended);
        !calm || self.health.catch_up.is_some()
    }
}
