//! Connections to hosted sessions.

use sayso_agents::managed::{self, Connected, ConnectionStatus, NewConnection};
use sayso_desk::Desk;
use serde::Deserialize;
use ts_rs::TS;

use crate::{ApiError, DeskEvent, Nothing, Result, Scene};

pub(crate) fn any(desk: &Desk) -> Result<bool> {
    Ok(!desk.hosted_connections()?.is_empty())
}

pub fn connections(scene: &Scene, _: Nothing) -> Result<Vec<ConnectionStatus>> {
    scene.api.real.with_desk(|desk| Ok(managed::connections(desk)?))
}

pub fn connect(scene: &Scene, new: NewConnection) -> Result<Connected> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(ApiError::unavailable)?;
    let connected = runtime.block_on(managed::connect(scene.api.home(), new)).map_err(ApiError::invalid)?;
    scene.api.emit(DeskEvent::Connections);
    Ok(connected)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichConnection {
    pub id: String,
}

pub fn disconnect(scene: &Scene, which: WhichConnection) -> Result<()> {
    scene.api.real.with_desk(|desk| Ok(managed::disconnect(desk, &which.id)?))?;
    scene.api.emit(DeskEvent::Connections);
    Ok(())
}
