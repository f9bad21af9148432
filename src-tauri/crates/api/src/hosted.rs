//! Connections to hosted sessions.

use sayso_agents::managed::{self, Connected, ConnectionStatus, NewConnection, Oversight};
use sayso_desk::hosted::{HealthState, Sequel};
use sayso_desk::{Desk, text};
use serde::Deserialize;
use ts_rs::TS;

use crate::call::WhichCall;
use crate::{Api, ApiError, DeskEvent, ErrorCode, Nothing, Result, Scene};

/// A connection or a session.
#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichHosted {
    pub id: String,
}

pub(crate) fn any(desk: &Desk) -> Result<bool> {
    Ok(!desk.hosted_connections()?.is_empty())
}

pub fn connections(scene: &Scene, _: Nothing) -> Result<Vec<ConnectionStatus>> {
    scene.api.hosted_connections()
}

pub fn connect(scene: &Scene, new: NewConnection) -> Result<Connected> {
    let connected = block_on(managed::connect(scene.api.home(), new))?.map_err(ApiError::invalid)?;
    scene.api.emit(DeskEvent::Status);
    Ok(connected)
}

pub fn disconnect(scene: &Scene, which: WhichHosted) -> Result<()> {
    scene.api.real.with_desk(|desk| Ok(managed::disconnect(desk, &which.id)?))?;
    scene.api.emit(DeskEvent::Status);
    Ok(())
}

/// A connection's agents, as the API has them now, against the policy in force.
pub fn agents(scene: &Scene, which: WhichHosted) -> Result<Vec<Oversight>> {
    let status = scene.api.hosted_connections()?.into_iter().find(|status| status.connection.id == which.id);
    let status = status.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "The connection was removed."))?;
    let agents = block_on(managed::connected_agents(scene.api.home(), &status.connection))?;
    let current = scene.api.real.with_desk(|desk| Ok(desk.policy()?))?;
    Ok(agents.map_err(ApiError::unavailable)?.iter().map(|agent| agent.oversight(&current.policy)).collect())
}

pub fn interrupt(scene: &Scene, which: WhichHosted) -> Result<()> {
    block_on(managed::interrupt(scene.desk.home(), &which.id))?.map_err(ApiError::unavailable)
}

pub fn sequel(scene: &Scene, which: WhichCall) -> Result<Sequel> {
    Ok(scene.desk.hosted_sequel(which.id)?)
}

impl Api {
    fn hosted_connections(&self) -> Result<Vec<ConnectionStatus>> {
        self.real.with_desk(|desk| Ok(managed::connections(desk)?))
    }

    /// The id of each connection that is refused, with a line for a notification.
    pub fn hosted_refusals(&self) -> Result<Vec<(String, String)>> {
        let refused =
            self.hosted_connections()?.into_iter().filter(|it| it.health.state == HealthState::Refused);
        let line = |status: &ConnectionStatus| {
            let reason = status.health.reason.as_deref().unwrap_or_default();
            text::visible_line(&text::masked(&format!("For {}, {reason}", status.title)))
        };
        Ok(refused.map(|status| (status.connection.id.clone(), line(&status))).collect())
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(runtime.map_err(ApiError::unavailable)?.block_on(work))
}
