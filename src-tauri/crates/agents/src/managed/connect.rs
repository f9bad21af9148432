//! Adding, listing and removing connections. A watcher in any process follows along.

use jiff::Timestamp;
use sayso_desk::hosted::{Connection, Health, HealthState, Mode};
use sayso_desk::secrets::{self, Place, Secret};
use sayso_desk::{Closing, Delivery, Desk, Home, Route};
use sayso_policy::Source;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ts_rs::TS;

use super::api::{self, Api, DEFAULT_BASE_URL, Failure, FailureKind};
use super::oversight::{Oversight, distinct};
use super::watcher::Config;
use super::wire::{Agent, Session};
use super::{Error, is_watched};

pub const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
/// How many named sessions or agents are looked up outside the watcher's budget.
const LOOKED_UP: usize = 10;
const DISCONNECTED: &str = "The connection was removed. The call may still wait on the platform.";

#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
#[ts(export, rename = "NewHostedConnection")]
pub struct NewConnection {
    pub all: bool,
    pub agents: Vec<String>,
    pub sessions: Vec<String>,
    pub base_url: Option<String>,
    pub workspace: Option<String>,
    /// If absent, `all` observes and the others enforce.
    pub mode: Option<Mode>,
    /// If absent, it is taken from the environment.
    #[ts(type = "string | null")]
    pub key: Option<Secret>,
    /// If no key is given, the one that this connection already has is kept.
    pub keep_key: bool,
}

#[derive(Debug, Serialize, TS)]
#[ts(export, rename = "HostedConnected")]
pub struct Connected {
    pub connection: Connection,
    pub key_place: Place,
    /// Why the connection could not be tried just now.
    pub untried: Option<String>,
    pub agents: Vec<Oversight>,
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export, rename = "HostedConnectionStatus")]
pub struct ConnectionStatus {
    pub connection: Connection,
    /// What it governs, in words.
    pub title: String,
    pub health: Health,
}

/// Tries a connection and saves it, in place of any that governs the same. A refused key or an unknown id
/// saves nothing.
pub async fn connect(home: &Home, mut new: NewConnection) -> Result<Connected, Error> {
    let given = new.key.take().filter(|key| !key.reveal().is_empty());
    let keeps_key = given.is_none() && new.keep_key;
    let connection = describe(new, given.is_none() && !keeps_key)?;
    let key = match keeps_key {
        true => saved_key(home, &connection).await?,
        false => given.or_else(|| Secret::from_env(KEY_VARIABLE)),
    };
    let key =
        key.ok_or_else(|| Error::Invalid(format!("there is no API key: enter one, or set {KEY_VARIABLE}")))?;
    let api = Api::new(&connection.base_url, connection.workspace.as_deref(), key.clone())?;
    let (agents, untried) = match agents_of(&api, &connection).await {
        Ok(agents) => (distinct(agents), None),
        Err(failure) if matches!(failure.kind, FailureKind::Unavailable | FailureKind::RateLimited) => {
            (Vec::new(), Some(failure.message))
        }
        Err(failure) => return Err(failure.into()),
    };
    let home = home.clone();
    blocking(move || {
        let desk = Desk::open(&home)?;
        let policy = &desk.policy()?.policy;
        let agents = agents.iter().map(|agent| agent.oversight(policy)).collect();
        let key_place = secrets::save(&home, &connection.id, &key)?;
        desk.save_hosted_connection(&connection)?;
        Ok(Connected { connection, key_place, untried, agents })
    })
    .await
}

fn describe(new: NewConnection, key_from_environment: bool) -> Result<Connection, Error> {
    let invalid = |problem: &str| Error::Invalid(problem.to_owned());
    let (agents, sessions) = (ids(new.agents)?, ids(new.sessions)?);
    if new.all != (agents.is_empty() && sessions.is_empty()) {
        return Err(invalid("name either some sessions or agents, or all of them"));
    }
    let base_url = new.base_url.filter(|url| !url.trim().is_empty());
    let base_url = api::base_url(base_url.as_deref().unwrap_or(DEFAULT_BASE_URL)).map_err(invalid)?;
    let base_url = base_url.as_str().trim_end_matches('/').to_owned();
    let workspace = ids(new.workspace.into_iter().filter(|id| !id.trim().is_empty()).collect())?.pop();
    let governed = json!([base_url, workspace, agents, sessions]).to_string();
    Ok(Connection {
        id: format!("con_{}", &blake3::hash(governed.as_bytes()).to_hex()[..10]),
        base_url,
        workspace,
        all: new.all,
        agents,
        sessions,
        mode: new.mode.unwrap_or(if new.all { Mode::Observe } else { Mode::Enforce }),
        key_from_environment,
        saved_at: Timestamp::now(),
    })
}

fn ids(given: Vec<String>) -> Result<Vec<String>, Error> {
    let mut ids: Vec<_> = given.iter().map(|id| id.trim().to_owned()).collect();
    if ids.iter().any(|id| id.starts_with("sk-ant-")) {
        return Err(Error::Invalid("an API key was given in place of an id".to_owned()));
    }
    let is_id = |id: &str| {
        (1..=128).contains(&id.len()) && !id.starts_with('.') && id.bytes().all(|b| b.is_ascii_graphic())
    };
    if let Some(bad) = ids.iter().find(|id| !is_id(id)) {
        return Err(Error::Invalid(format!("{bad:?} is not an id")));
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}

/// The agents that a connection governs, as their sessions have them. For `all`, those of the newest sessions.
pub(super) async fn agents_of(api: &Api, connection: &Connection) -> Result<Vec<Agent>, Failure> {
    let about = |what: &str, id: &str, failure: Failure| Failure {
        message: format!("{what} {id}: {failure}"),
        ..failure
    };
    let mut agents = Vec::new();
    if connection.all {
        let (sessions, _) = api.page(&["sessions"], &[("limit", "100")], Session::parse).await?;
        agents.extend(sessions.into_iter().map(|session| session.agent));
    }
    for id in connection.agents.iter().take(LOOKED_UP) {
        agents.push(
            api.get(&["agents", id], Agent::parse).await.map_err(|failure| about("agent", id, failure))?,
        );
    }
    for id in connection.sessions.iter().take(LOOKED_UP) {
        let session = api.get(&["sessions", id], Session::parse).await;
        agents.push(session.map_err(|failure| about("session", id, failure))?.agent);
    }
    Ok(agents)
}

/// Each connection and its health, as whichever process watches them last wrote it.
pub fn connections(desk: &Desk) -> sayso_desk::Result<Vec<ConnectionStatus>> {
    let all = desk.hosted_connections()?;
    let watched = !all.is_empty() && is_watched(desk.home())?;
    let status = |(connection, health): (Connection, Option<Health>)| ConnectionStatus {
        title: connection.describe(),
        connection,
        health: match watched {
            true => health.unwrap_or(Health::new(HealthState::Connecting)),
            false => Health {
                reason: Config::read(desk.home()).err().map(|error| error.to_string()),
                ..Health::new(HealthState::Unwatched)
            },
        },
    };
    Ok(all.into_iter().map(status).collect())
}

/// Removes a connection and its key. This blocks.
pub fn disconnect(desk: &Desk, id: &str) -> sayso_desk::Result<()> {
    if desk.hosted_connections()?.iter().any(|(connection, _)| connection.id == id) {
        desk.remove_hosted_connection(id)?;
        secrets::remove(desk.home(), id)?;
    }
    rehome_orphans(desk)
}

/// Gives the open calls of a removed connection to another that governs them, or else withdraws them.
pub(super) fn rehome_orphans(desk: &Desk) -> sayso_desk::Result<()> {
    let connections: Vec<_> =
        desk.hosted_connections()?.into_iter().map(|(connection, _)| connection).collect();
    for record in desk.queue()?.into_iter().chain(desk.outbox()?) {
        let session = &record.call.session;
        if session.source != Source::Managed || record.call.route != Route::Outbox {
            continue;
        }
        let Some(mark) = desk.hosted_session(&session.id)? else { continue };
        if connections.iter().any(|connection| connection.id == mark.connection_id) {
            continue;
        }
        let claims = connections.iter().filter(|connection| connection.base_url == mark.base_url);
        let claims = claims.filter_map(|it| Some((it.claim(&session.id, mark.agent_id.as_deref())?, it)));
        let why = DISCONNECTED.to_owned();
        match claims.max_by_key(|(claim, _)| *claim) {
            Some((_, heir)) => desk.mark_hosted_session(heir, &session.id, None, None)?,
            None if record.is_pending() => drop(desk.close(record.call.id, Closing::Withdrawn { why })?),
            None if record.delivery.is_some() => {
                desk.record_delivery(record.call.id, &Delivery::Unknown { why })?
            }
            None => desk.record_delivery(record.call.id, &Delivery::Gone { why })?,
        }
    }
    Ok(())
}

/// Stops a session's turn. The watcher then withdraws the calls that this ends.
pub async fn interrupt(home: &Home, session_id: &str) -> Result<(), Error> {
    let (folder, session) = (home.clone(), session_id.to_owned());
    let connection = blocking(move || {
        let desk = Desk::open(&folder)?;
        let owner = desk.hosted_session(&session)?.map(|mark| mark.connection_id);
        let found = desk.hosted_connections()?.into_iter().find(|(it, _)| Some(&it.id) == owner.as_ref());
        found
            .map(|(it, _)| it)
            .ok_or_else(|| Error::Invalid(format!("no connection governs the session {session}")))
    });
    let api = open_api(home, &connection.await?).await?;
    api.send(session_id, &json!({"type": "user.interrupt"})).await?;
    Ok(())
}

pub(super) async fn open_api(home: &Home, connection: &Connection) -> Result<Api, Failure> {
    let no_key = |message| Failure { kind: FailureKind::KeyRefused, message, retry_after: None };
    let saved = saved_key(home, connection).await.map_err(|error| no_key(error.to_string()))?;
    let key = saved.or_else(|| Secret::from_env(KEY_VARIABLE).filter(|_| connection.key_from_environment));
    let key =
        key.ok_or_else(|| no_key("the API key is gone, or its keychain cannot be opened".to_owned()))?;
    Api::new(&connection.base_url, connection.workspace.as_deref(), key)
}

async fn saved_key(home: &Home, connection: &Connection) -> Result<Option<Secret>, Error> {
    let (home, id) = (home.clone(), connection.id.clone());
    blocking(move || Ok(secrets::load(&home, &id)?)).await
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Invalid(error.to_string()))?
}
