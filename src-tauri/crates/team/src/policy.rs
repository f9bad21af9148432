//! Changing the team's policy.

use sayso_desk::{Desk, Reviewer, text, write_atomically};
use sayso_policy::{Effect, Policy};
use sayso_simulate::{CallFilter, Machine, Replay, ReplayedCall, Sources, Summary, Trial};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::office::{at_the_shared_desk, refuse_agents};
use crate::{Error, Result};

const EXAMPLES: usize = 20;

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct TeamPolicyText {
    pub text: String,
}

#[derive(Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct TeamPolicyTrial {
    /// The hash of the policy in force, which a push must name.
    pub replaces: String,
    /// The version that it would get.
    pub version: u64,
    pub calls: u64,
    pub changed: u64,
    pub loosened: u64,
    /// Calls that a person denied and it would allow.
    pub denied_now_allowed: u64,
    /// The first of the changed calls, loosenings first.
    pub examples: Vec<TeamPolicyChange>,
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct TeamPolicyChange {
    pub from: Effect,
    pub to: Effect,
    pub tool: String,
    pub gist: String,
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct TeamPolicyPush {
    pub text: String,
    /// From the trial, so that what was simulated is what changes.
    pub replaces: String,
}

pub fn current(desk: &Desk) -> Result<TeamPolicyText> {
    let here = |_| Ok(TeamPolicyText { text: desk.policy()?.policy.text().to_owned() });
    at_the_shared_desk(desk, ("team_policy", serde_json::Map::new()), here)
}

/// What a policy would have done to the team's past calls, beside the one in force.
pub fn try_out(desk: &Desk, proposed: TeamPolicyText) -> Result<TeamPolicyTrial> {
    at_the_shared_desk(desk, ("team_try_policy", proposed), |TeamPolicyText { text }| {
        let (current, proposed) = (desk.policy()?, successor(desk, &text)?);
        let untried =
            TeamPolicyTrial { replaces: current.hash(), version: proposed.version(), ..Default::default() };
        let trial = Trial::new(proposed, Some(current.policy.clone()), Machine::default());
        let replay = match Sources::of_log(desk).and_then(|log| Replay::run(log, trial, &|_, _| {})) {
            Err(sayso_simulate::Error::NoCalls { .. }) => return Ok(untried),
            replay => replay.map_err(Error::invalid)?,
        };
        let only_changed = CallFilter { changed: Some(true), ..CallFilter::default() };
        let examples = replay
            .calls(&only_changed, EXAMPLES, change)
            .1
            .collect::<Result<_, _>>()
            .map_err(Error::invalid)?;
        let Summary { calls, changed, loosened, denied_now_allowed, .. } = replay.summary();
        Ok(TeamPolicyTrial { calls, changed, loosened, denied_now_allowed, examples, ..untried })
    })
}

fn change(call: ReplayedCall) -> TeamPolicyChange {
    TeamPolicyChange {
        from: call.before.as_ref().unwrap_or(&call.after).effect,
        to: call.after.effect,
        gist: text::shortened(&text::gist(call.input.text()), 160).into_owned(),
        tool: call.name,
    }
}

/// Returns the version now in force.
pub fn push(desk: &Desk, by: &Reviewer, push: TeamPolicyPush) -> Result<u64> {
    refuse_agents(desk)?;
    at_the_shared_desk(desk, ("team_push_policy", push), |TeamPolicyPush { text, replaces }| {
        let proposed = successor(desk, &text)?;
        desk.change_team_policy(&by.actor, || {
            if desk.policy()?.hash() != replaces {
                let message = "the team's policy has changed since the simulation; try it again";
                return Err(sayso_desk::Error::Team(message.to_owned()));
            }
            write_atomically(&desk.home().policy_path(), proposed.text().as_bytes())
        })?;
        Ok(proposed.version())
    })
}

/// A change gets a higher version than the one in force, so that a version names one text.
fn successor(desk: &Desk, text: &str) -> Result<Policy> {
    let proposed =
        Policy::parse(text).map_err(|why| Error::Invalid(format!("the policy does not load: {why}")))?;
    let current = &desk.policy()?.policy;
    if proposed.version() > current.version() || !desk.home().policy_path().exists() {
        return Ok(proposed);
    }
    let numbered = |version| proposed.with_version(version).map_err(Error::Invalid);
    if numbered(current.version())?.to_json() == current.to_json() {
        return Ok(current.clone());
    }
    numbered(current.version().saturating_add(1))
}
