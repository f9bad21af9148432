//! `team.json`: the team that this machine has joined, and how its policy meets the member's own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, fs, io};

use sayso_policy::{Call, Effect, Reviewers, Surroundings};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::hosted::{Connection, Reach};
use crate::repository::in_main_worktree;
use crate::{Desk, Error, Home, Judgement, PolicyInForce, Result, write_atomically};

/// Joins a machine without any command, as on a CI runner.
pub const KEY_VARIABLE: &str = "SAYSO_TEAM_KEY";

/// Each role includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Role {
    Agent,
    Reviewer,
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Where a shared desk is, and how to know it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    /// The SHA-256 hash of its certificate, in hex.
    pub fingerprint: String,
    /// The certificate may be renewed, so one that the system trusts for this host counts too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub renewable: bool,
}

/// What the shared desk last told a member.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub member: String,
    pub role: Role,
    /// The server's version of Sayso.
    pub version: String,
    pub policy: String,
    /// Why the team's policy file does not load. `policy` is then the last good one.
    pub policy_broken: Option<String>,
    pub hosted: Vec<Connection>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Tells this machine's calls from those of the member's other machines.
    pub id: String,
    pub address: Address,
    pub machine: String,
    /// The folders whose calls are the team's. None means all.
    pub projects: Vec<String>,
    /// Calls up to this place in the log are from before the machine joined.
    pub since: i64,
    /// A store that was started after this has none of those calls.
    pub joined_at: jiff::Timestamp,
    /// The hash of the key in [`KEY_VARIABLE`], if the machine joined by it.
    pub runner_key: Option<String>,
    pub standing: Standing,
    /// Why the shared desk is out of reach, as the courier last found.
    pub trouble: Option<String>,
}

impl Link {
    pub(crate) fn path(home: &Home) -> PathBuf {
        home.path().join("team.json")
    }

    pub(crate) fn read(home: &Home) -> Result<Option<String>> {
        let path = Self::path(home);
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => text.map(Some).map_err(Error::at(&path)),
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|why| {
            Error::Team(format!("team.json is damaged ({why}); run `sayso team leave`, and join again"))
        })
    }

    pub fn load(home: &Home) -> Result<Option<Self>> {
        Self::read(home)?.as_deref().map(Self::parse).transpose()
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        write_atomically(&Self::path(home), &serde_json::to_vec_pretty(self)?)
    }

    pub fn remove(home: &Home) -> Result<()> {
        fs::remove_file(Self::path(home)).map_err(Error::at(&Self::path(home)))
    }

    /// Whether a call in this project, run from this folder, is the team's. A project includes its worktrees.
    pub fn covers(&self, project: Option<&str>, cwd: Option<&str>) -> bool {
        let is_chosen = |folder: &Path| self.projects.iter().any(|chosen| folder.starts_with(chosen));
        self.projects.is_empty()
            || project.into_iter().chain(cwd).map(Path::new).any(|folder| {
                (is_chosen(folder) && folder.iter().all(|name| name != ".."))
                    || folder.canonicalize().is_ok_and(|resolved| is_chosen(&resolved))
                    || in_main_worktree(folder).is_some_and(|main| is_chosen(&main))
            })
    }
}

/// Whether the environment names a team, so that no call may be judged without it.
pub(crate) fn is_joining() -> bool {
    env::var_os(KEY_VARIABLE).is_some_and(|key| !key.is_empty())
}

#[derive(Clone)]
pub(crate) struct TeamPolicy {
    pub link: Link,
    pub in_force: Arc<PolicyInForce>,
}

impl TeamPolicy {
    /// The stricter answer wins, and `inherit` is no answer.
    pub fn tighten(&self, own: Judgement, call: &Call, surroundings: &Surroundings) -> Judgement {
        if !self.link.covers(call.project.as_deref(), call.cwd.as_deref()) {
            return own;
        }
        let mut team = self.in_force.judge_in(call, surroundings);
        // Naming reviewers keeps a call out of the terminal's dialog, where this member has no right to answer.
        if team.verdict.effect == Effect::Ask && self.link.standing.role == Role::Agent {
            team.verdict.reviewers.get_or_insert(Reviewers { count: 1, not_requester: false });
        }
        let weight = |effect| (effect != Effect::Inherit, effect);
        let time_to_answer = |judgement: &Judgement| {
            judgement.verdict.expires_in.or_else(|| judgement.under.as_ref()?.policy.expires_in())
        };
        let is_tie = own.verdict.effect == team.verdict.effect;
        let (mut winner, loser) =
            if weight(own.verdict.effect) > weight(team.verdict.effect) { (own, team) } else { (team, own) };
        if is_tie {
            winner.verdict.reviewers = Reviewers::stricter(winner.verdict.reviewers, loser.verdict.reviewers);
            if let Some(time) = time_to_answer(&loser) {
                winner.verdict.expires_in = Some(time_to_answer(&winner).map_or(time, |own| own.min(time)));
            }
        }
        Judgement { for_team: true, ..winner }
    }
}

impl Desk {
    /// Whether the shared desk watches this session of `own`, and so answers it alone.
    pub fn team_watches(&self, own: &Connection, session: &str, agent: Option<&str>) -> Result<bool> {
        let claims = |theirs: &Connection| match theirs.claim(session, agent) {
            Some((Reach::All, _)) => (&theirs.base_url, &theirs.workspace) == (&own.base_url, &own.workspace),
            claim => claim.is_some(),
        };
        Ok(self.policy()?.team.as_ref().is_some_and(|team| team.link.standing.hosted.iter().any(claims)))
    }
}
