//! Joining and leaving a team, and keeping `team.json` up to date in between.

use std::env;
use std::fs::File;
use std::path::PathBuf;

use jiff::Timestamp;
use sayso_desk::secrets::{self, Secret};
use sayso_desk::team::{KEY_VARIABLE, Link, Role, Roster, Standing, machine_name};
use sayso_desk::{Change, Desk, Home};

use crate::client::{Client, SECRET};
use crate::wire::{Join, Joined, check_machine_name};
use crate::{Credential, Error, Result, fingerprint, upload};

const MACHINE_VARIABLE: &str = "SAYSO_TEAM_MACHINE";
pub(crate) const LEFT: &str = "This machine left the team.";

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
    let machine = env::var(MACHINE_VARIABLE).ok().filter(|name| !name.is_empty());
    if let Some(link) = Link::load(&home)?.filter(|link| link.runner_key == key_hash) {
        // A runner that keeps its home has another name for each job.
        if let Some(machine) = machine.filter(|name| *name != link.machine) {
            check_machine_name(&machine)?;
            update(&Desk::open(&home)?, &link, |link| link.machine.clone_from(&machine))?;
        }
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
        _ => drop(enter(&desk, credential, Vec::new(), machine, key_hash)?),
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
        return Err(Error::Invalid(format!(
            "this folder is a shared desk itself; join with another SAYSO_HOME, or end that team by deleting {}",
            Roster::path(home).display()
        )));
    }
    let Credential { address, token, is_key } = credential;
    let machine = machine.filter(|name| !name.is_empty()).unwrap_or_else(machine_name);
    check_machine_name(&machine)?;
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
    // With a new key, a runner still owes the team what it logged under the old one, by the same names.
    let (id, since, joined_at) = match Link::load(home)? {
        Some(earlier) => (earlier.id, earlier.since, earlier.joined_at),
        None => {
            let mut random = [0; 8];
            aws_lc_rs::rand::fill(&mut random).map_err(Error::invalid)?;
            (format!("{:016x}", u64::from_le_bytes(random)), desk.log_position()?, Timestamp::now())
        }
    };
    let link = Link { id, address, machine, projects, since, joined_at, runner_key, standing, trouble: None };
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
    if let Ok(link) = link {
        match upload::send_log(desk, &link, None) {
            Err(error) if !force && !error.is_bad_token() => {
                return Err(Error::Invalid(format!(
                    "{error}\nIt lacks some of this machine's log. Try again later, or leave with --force."
                )));
            }
            Err(_) => {}
            Ok(_) => {
                desk.withdraw_team_calls(LEFT)?;
                // Untold, the shared desk lets the calls expire. The token is deleted here either way.
                let _ = upload::send_log(desk, &link, None);
            }
        }
        let _ = Client::of(home, &link).and_then(|client| client.post::<()>("sign-out", &()));
    }
    let _changing = lock(home)?;
    Link::remove(home)?;
    desk.withdraw_team_calls(LEFT)?;
    secrets::remove(home, SECRET)?;
    desk.announce(Change::Queue);
    Ok(())
}

/// What `team.json` says now, unless the machine has left or got another key since `link` was read.
pub(crate) fn as_it_stands(home: &Home, link: &Link) -> Result<Option<Link>> {
    Ok(Link::load(home)?.filter(|now| is_same_membership(now, link)))
}

pub(crate) fn is_same_membership(one: &Link, other: &Link) -> bool {
    one.id == other.id && one.runner_key == other.runner_key
}

pub(crate) fn update(desk: &Desk, link: &Link, change: impl Fn(&mut Link)) -> Result<()> {
    let changed = || -> Result<Option<Link>> {
        let Some(now) = as_it_stands(desk.home(), link)? else { return Ok(None) };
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

pub(crate) fn note_standing(desk: &Desk, link: &Link, standing: &Standing) -> Result<()> {
    update(desk, link, |link| (link.standing, link.trouble) = (standing.clone(), None))
}

pub(crate) fn note_trouble(desk: &Desk, link: &Link, error: &Error) -> Result<()> {
    let is_revoked = error.is_bad_token();
    if is_revoked && as_it_stands(desk.home(), link)?.is_some() {
        desk.withdraw_team_calls("The shared desk no longer accepts this machine's token.")?;
    }
    update(desk, link, |link| {
        // The first cause stands, or the file would be rewritten for each new wording of it.
        if link.trouble.is_none() || is_revoked && link.standing.role != Role::Agent {
            link.trouble = Some(error.to_string());
        }
        if is_revoked {
            link.standing.role = Role::Agent;
        }
    })
}

fn lock(home: &Home) -> Result<File> {
    let lock = home.lock_file("team")?;
    lock.lock().map_err(sayso_desk::Error::at(home.path()))?;
    Ok(lock)
}
