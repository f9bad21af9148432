//! Connecting the agents of this machine.

use std::env;
use std::path::PathBuf;

use sayso_agents::claude_code;
use sayso_agents::doctor::{self, Finding, Patient};
use sayso_agents::local::{HookChange, HookState, HookStatus};

use crate::{ApiError, DeskEvent, Nothing, Result, Scene};

/// The `sayso` command, which is installed beside the app.
fn command() -> Result<PathBuf> {
    let app = env::current_exe().map_err(ApiError::unavailable)?;
    let command = app.with_file_name(format!("sayso{}", env::consts::EXE_SUFFIX));
    match command.is_file() {
        true => Ok(command),
        false => {
            Err(ApiError::unavailable(format!("{} is missing. Install Sayso again.", command.display())))
        }
    }
}

pub(crate) fn any() -> bool {
    let status = command().ok().and_then(|command| claude_code::status(&command).ok());
    status.is_some_and(|status| status.state != HookState::NotConnected)
}

pub fn doctor(scene: &Scene, _: Nothing) -> Result<Vec<Finding>> {
    let mut findings = doctor::examine(&Patient { home: scene.api.home(), sayso: &command()?, folder: None });
    findings.extend(sayso_team::checkup::check(scene.api.home()));
    Ok(findings)
}

pub fn claude_code_status(_: &Scene, _: Nothing) -> Result<HookStatus> {
    claude_code::status(&command()?).map_err(ApiError::unavailable)
}

pub fn connect_claude_code(scene: &Scene, _: Nothing) -> Result<HookChange> {
    let change = claude_code::connect(&command()?).map_err(ApiError::unavailable)?;
    scene.api.emit(DeskEvent::Connections);
    Ok(change)
}

pub fn disconnect_claude_code(scene: &Scene, _: Nothing) -> Result<HookChange> {
    let change = claude_code::disconnect().map_err(ApiError::unavailable)?;
    scene.api.emit(DeskEvent::Connections);
    Ok(change)
}
