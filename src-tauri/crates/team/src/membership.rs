//! Joining and leaving a team.

use std::env;
use std::fs::File;
use std::path::PathBuf;

use sayso_desk::secrets::{self, Secret};
use sayso_desk::team::{KEY_VARIABLE, Link, Roster, TeamHold, machine_name};
use sayso_desk::{Change, Desk, Home};

use crate::client::{Client, SECRET};
use crate::wire::{Join, Joined};
use crate::{Credential, Error, Result, courier, fingerprint};

const MACHINE_VARIABLE: &str = "SAYSO_TEAM_MACHINE";

/// With no `projects`, every call of this machine is the team's.
pub fn join(desk: &Desk, invite: &str, projects: &[PathBuf], machine: Option<String>) -> Result<Link> {
    let _changing = lock(desk.home())?;
    if let Some(link) = Link::load(desk.home())? {
        let url = link.address.url;
        return Err(Error::Invalid(format!("this machine has joined {url}; run `sayso team leave` first")));
    }
    let resolved = |folder: &PathBuf| {
        folder
            .canonicalize()
            .map(|path| path.to_string_lossy().into_owned())
            .map_err(sayso_desk::Error::at(folder))
    };
    let projects = projects.iter().map(resolved).collect::<Result<_, _>>()?;
    enter(desk, Credential::decode(invite)?, projects, machine, None)
}

/// Joins the team that the environment names, unless that is done. Returns whether it names one.
pub fn join_as_runner() -> Result<bool> {
    let Some(key) = Secret::from_env(KEY_VARIABLE) else { return Ok(false) };
    let (home, key_hash) = (Home::from_env()?, Some(fingerprint(key.reveal().as_bytes())));
    if Link::load(&home)?.is_some_and(|link| link.runner_key == key_hash) {
        return Ok(true);
    }
    let (desk, credential) = (Desk::open(&home)?, Credential::decode(key.reveal())?);
    let _changing = lock(&home)?;
    match Link::load(&home)? {
        Some(link) if link.runner_key == key_hash => {}
        Some(link) if link.runner_key.is_none() || link.address.url != credential.address.url => {
            let url = link.address.url;
            return Err(Error::Invalid(format!(
                "{KEY_VARIABLE} is not used, since this machine has joined {url}"
            )));
        }
        _ => drop(enter(&desk, credential, Vec::new(), env::var(MACHINE_VARIABLE).ok(), key_hash)?),
    }
    Ok(true)
}

fn enter(
    desk: &Desk,
    credential: Credential,
    projects: Vec<String>,
    machine: Option<String>,
    runner_key: Option<String>,
) -> Result<Link> {
    let home = desk.home();
    if Roster::path(home).exists() {
        return Err(Error::invalid("this folder is a shared desk itself; join with another SAYSO_HOME"));
    }
    let Credential { address, token, is_key } = credential;
    let machine = machine.filter(|name| !name.is_empty()).unwrap_or_else(machine_name);
    let client = Client::new(&address, token.clone().into())?;
    let Joined { token, standing } = match is_key {
        true => Joined { standing: client.get("me")?, token },
        false => client.post("join", &Join { invite: token, machine: machine.clone() })?,
    };
    // A runner's key stays in its environment, and so ends with the job.
    if is_key && runner_key.is_some() {
        secrets::remove(home, SECRET)?;
    } else {
        secrets::save(home, SECRET, &token.into())?;
    }
    // With a new key, a runner still owes the team what it logged under the old one.
    let since = Link::load(home)?.map_or_else(|| desk.log_position(), |earlier| Ok(earlier.since))?;
    let mut random = [0; 16];
    aws_lc_rs::rand::fill(&mut random).map_err(Error::invalid)?;
    let id = fingerprint(&random)[..16].to_owned();
    let link = Link { id, address, machine, projects, since, runner_key, standing, trouble: None };
    desk.mark_sent_to_team(since)?;
    link.save(home)?;
    desk.announce(Change::Queue);
    Ok(link)
}

/// Fails if the shared desk lacks some of this machine's log and cannot be given it, unless `force` is set.
pub fn leave(desk: &Desk, force: bool) -> Result<()> {
    let home = desk.home();
    crate::office::refuse_agents(desk)?;
    let link =
        Link::load(home).transpose().ok_or_else(|| Error::invalid("this machine has not joined a team"))?;
    for kind in [TeamHold::Sent, TeamHold::Mirrored] {
        desk.withdraw_team_calls(kind, "This machine left the team.")?;
    }
    if let Ok(link) = link {
        match courier::send_log(desk, &link, None) {
            Err(error) if !force && !error.is_bad_token() => {
                return Err(Error::Invalid(format!(
                    "{error}\nIt lacks some of this machine's log. Try again later, or leave with --force."
                )));
            }
            // The token is deleted here either way.
            _ => drop(Client::of(home, &link).and_then(|client| client.post::<()>("sign-out", &()))),
        }
    }
    let _changing = lock(home)?;
    Link::remove(home)?;
    secrets::remove(home, SECRET)?;
    desk.announce(Change::Queue);
    Ok(())
}

/// Changes `team.json`, unless the machine has left since `link` was read.
pub(crate) fn update(desk: &Desk, link: &Link, change: impl Fn(&mut Link)) -> Result<()> {
    let changed = || -> Result<Option<Link>> {
        let Some(now) = Link::load(desk.home())?.filter(|now| now.id == link.id) else { return Ok(None) };
        let mut changed = now.clone();
        change(&mut changed);
        Ok(Some(changed).filter(|changed| *changed != now))
    };
    if changed()?.is_some() {
        let _changing = lock(desk.home())?;
        changed()?.map(|changed| changed.save(desk.home())).transpose()?;
        desk.announce(Change::Queue);
    }
    Ok(())
}

fn lock(home: &Home) -> Result<File> {
    let lock = home.lock_file("team")?;
    lock.lock().map_err(sayso_desk::Error::at(home.path()))?;
    Ok(lock)
}
