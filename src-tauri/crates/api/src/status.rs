//! What every screen needs to know.

use sayso_desk::Desk;
use serde::Serialize;
use ts_rs::TS;

use crate::operations::OPERATIONS;
use crate::{Access, Nothing, Preferences, Result, Scene, connections, hosted};

#[derive(Serialize, TS)]
#[ts(export)]
pub struct Overview {
    pub actor: String,
    /// The operations that this caller may ask for.
    pub permitted: Vec<String>,
    pub version: String,
    /// Why `policy.json` does not load.
    pub broken_policy: Option<String>,
    /// No agent is connected, and no call was ever seen.
    pub first_start: bool,
    pub sample: bool,
    pub team: Option<crate::team::TeamSeat>,
    /// While a sample is open, how many real calls wait behind it.
    pub waiting_behind_sample: usize,
    pub preferences: Preferences,
    /// Why the preferences are the defaults instead of the saved ones.
    pub broken_preferences: Option<String>,
}

pub fn overview(scene: &Scene, _: Nothing) -> Result<Overview> {
    let Scene { api, desk, caller, is_sample } = scene;
    let is_local = caller.access == Access::Machine;
    let preferences = if is_local { Preferences::load(api.home()) } else { Ok(Preferences::default()) };
    let count_waiting = |desk: &Desk| Ok(desk.waiting()?.len());
    Ok(Overview {
        actor: caller.reviewer.actor.clone(),
        permitted: OPERATIONS.iter().filter(|(name, _)| caller.may(name)).map(|op| op.0.into()).collect(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        broken_policy: desk.policy()?.broken.clone(),
        first_start: is_local && !desk.has_seen_a_call()? && !connections::any() && !hosted::any(desk)?,
        sample: *is_sample,
        team: crate::team::seat(scene)?,
        waiting_behind_sample: if *is_sample { api.real.with_desk(count_waiting)? } else { 0 },
        broken_preferences: preferences.as_ref().err().map(ToString::to_string),
        preferences: preferences.unwrap_or_default(),
    })
}
