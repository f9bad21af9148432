//! The policy in force: the file as it is now, or what still holds while the file is broken.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use sayso_policy::{Call, Disk, Effect, Entry, Policy, STARTER_POLICY, Source, Surroundings, Verdict};

use crate::grants::Granted;
use crate::store::{Durability, Store};
use crate::team::{KEY_VARIABLE, Link, TeamPolicy, is_joining};
use crate::{Desk, Error, Grant, Home, Result};

pub(crate) const MAX_POLICY_BYTES: u64 = 16 * 1024 * 1024;

/// The policy that this process loaded last. As a static it is never freed, which spares a hook that work at its end.
static LAST_LOADED: Mutex<Option<Arc<PolicyInForce>>> = Mutex::new(None);

pub struct PolicyInForce {
    /// The file's policy, or the last good one while the file is broken.
    pub policy: Policy,
    /// Why the file does not load.
    pub broken: Option<String>,
    pub(crate) hash: blake3::Hash,
    machine: Machine,
    /// The policy of the team that this machine has joined, and the text of `team.json` that it came from.
    pub(crate) team: Option<TeamPolicy>,
    team_read: Option<String>,
    pub(crate) is_teams: bool,
    pub(crate) granted: Option<Granted>,
}

impl PolicyInForce {
    /// Reads the policy and stores nothing.
    pub fn load(home: &Home) -> Result<Self> {
        let last_good = || match home.store_path().exists() {
            true => Store::open(home)?.last_good_policy(),
            false => Ok(None),
        };
        Self::from_text(home, or_starter(read(&home.policy_path()), last_good)?, last_good)?
            .with_team(home, Link::read(home)?)
    }

    /// A policy that is not the home's own, to be tried on this machine.
    pub fn trying(home: &Home, policy: Policy) -> Self {
        Self::new(home, policy, None)
    }

    fn from_text(
        home: &Home,
        read: Result<String, String>,
        last_good: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<Self> {
        let (policy, broken) = match read
            .and_then(|text| Policy::parse_owned(text).map_err(|why| why.to_string()))
        {
            Ok(policy) => (policy, None),
            Err(why) => {
                let last_good = last_good()?.and_then(|text| Policy::parse(&text).ok());
                (last_good.unwrap_or_else(Policy::starter), Some(format!("policy.json does not load: {why}")))
            }
        };
        Ok(Self::new(home, policy, broken))
    }

    fn new(home: &Home, policy: Policy, broken: Option<String>) -> Self {
        Self {
            hash: blake3::hash(policy.text().as_bytes()),
            policy,
            broken,
            machine: Machine::new(home),
            team: None,
            team_read: None,
            is_teams: false,
            granted: None,
        }
    }

    /// The same policy with these grants beside it.
    pub fn with_grants(self: Arc<Self>, grants: Vec<Grant>) -> Result<Arc<Self>> {
        if grants.is_empty() {
            return Ok(self);
        }
        Ok(Arc::new(Self { granted: Some(Granted::new(grants)?), ..self.with_policy(self.policy.clone()) }))
    }

    /// What would be in force if the file held this policy.
    pub fn with_policy(&self, policy: Policy) -> Self {
        Self {
            hash: blake3::hash(policy.text().as_bytes()),
            policy,
            broken: self.broken.clone(),
            machine: self.machine.clone(),
            granted: None,
            team: self.team.clone(),
            team_read: None,
            is_teams: self.is_teams,
        }
    }

    fn with_team(self, home: &Home, team_read: Option<String>) -> Result<Self> {
        let Some(link) = team_read.as_deref().map(Link::parse).transpose()? else {
            let unjoined =
                || Error::Team(format!("this machine could not join the team that {KEY_VARIABLE} names"));
            return if is_joining() { Err(unjoined()) } else { Ok(self) };
        };
        let (policy, broken) = match Policy::parse(&link.standing.policy) {
            Ok(policy) => {
                (policy, link.standing.policy_broken.as_ref().map(|why| format!("the team's {why}")))
            }
            Err(why) => (Policy::starter(), Some(format!("this Sayso cannot read the team's policy: {why}"))),
        };
        let in_force = Arc::new(Self { is_teams: true, ..Self::new(home, policy, broken) });
        Ok(Self { team: Some(TeamPolicy { link, in_force }), team_read, ..self })
    }

    pub fn team_link(&self) -> Option<&Link> {
        self.team.as_ref().map(|team| &team.link)
    }

    /// The BLAKE3 hash of the policy's text, in hex.
    pub fn hash(&self) -> String {
        self.hash.to_string()
    }

    /// This machine for a local source, and nothing for a hosted one, whose paths are not ours.
    pub fn surroundings(&self, source: Source) -> Surroundings<'_> {
        let mut surroundings = Surroundings::default();
        if source != Source::Managed {
            surroundings.home = self.machine.home.as_deref();
            surroundings.sayso_home = Some(&self.machine.sayso_home);
            surroundings.claude_config = self.machine.claude_config.as_deref();
            surroundings.disk = Some(&self.machine);
        }
        surroundings
    }

    pub fn judge(self: &Arc<Self>, call: &Call) -> Judgement {
        self.judge_in(call, &self.surroundings(call.source))
    }

    /// For a source that adjusts the [`surroundings`](Self::surroundings) first.
    pub fn judge_in(self: &Arc<Self>, call: &Call, surroundings: &Surroundings) -> Judgement {
        let mut verdict = match &self.broken {
            Some(why) => self.policy.judge_while_broken(call, surroundings, why),
            None => self.policy.judge(call, surroundings),
        };
        if let Some(granted) = &self.granted {
            verdict =
                granted.apply(verdict, self.broken.is_none().then_some(&self.policy), call, surroundings);
        }
        let own = Judgement { verdict, under: Some(Arc::clone(self)), for_team: false };
        match &self.team {
            Some(team) => team.tighten(own, call, surroundings),
            None => own,
        }
    }
}

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, String> {
    let read = || -> io::Result<String> {
        let mut file = File::open(path)?;
        if file.metadata()?.len() > MAX_POLICY_BYTES {
            return Err(io::Error::other("it is larger than 16 MB"));
        }
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        Ok(text)
    };
    read().map(Some).or_else(|error| match error.kind() {
        // A link to a policy that has gone missing is a broken policy, not a first start.
        io::ErrorKind::NotFound if !path.is_symlink() => Ok(None),
        io::ErrorKind::InvalidData => Err("it is not UTF-8; save it as UTF-8".to_owned()),
        _ => Err(error.to_string()),
    })
}

/// The starter stands in only until there has been a policy. Some editors remove a file before they write it.
fn or_starter(
    read: Result<Option<String>, String>,
    last_good: impl Fn() -> Result<Option<String>>,
) -> Result<Result<String, String>> {
    Ok(match read.transpose() {
        Some(read) => read,
        None if last_good()?.is_none_or(|text| text == STARTER_POLICY) => Ok(STARTER_POLICY.to_owned()),
        None => Err("it is missing; put it back, or write a new one".to_owned()),
    })
}

/// A verdict with the policy text that gave it. A source may adjust the verdict before it submits the call.
#[derive(Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    pub(crate) under: Option<Arc<PolicyInForce>>,
    /// The call goes to the shared desk.
    pub(crate) for_team: bool,
}

impl Judgement {
    /// A verdict that no policy gave, such as the platform's own.
    pub fn without_policy(verdict: Verdict) -> Self {
        Self { verdict, under: None, for_team: false }
    }

    /// For a source that has no permission system of its own, or that has already asked.
    pub fn asking_if_undecided(mut self) -> Self {
        if self.verdict.effect == Effect::Inherit {
            self.verdict.effect = Effect::Ask;
        }
        self
    }
}

impl Desk {
    /// The policy as the file has it at this moment.
    pub fn policy(&self) -> Result<Arc<PolicyInForce>> {
        let last_good = || self.store.last_good_policy();
        let read = or_starter(read(&self.home().policy_path()), last_good)?;
        let team_read = Link::read(self.home())?;
        let last = || LAST_LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        // The texts are compared, since a file's time cannot be trusted to show a change.
        let is_current = |last: &Arc<PolicyInForce>| {
            last.broken.is_none()
                && read.as_deref() == Ok(last.policy.text())
                && last.team_read == team_read
                && Path::new(&last.machine.sayso_home) == self.home().path()
        };
        if let Some(current) = last().clone().filter(is_current) {
            return Ok(current);
        }
        let loaded =
            PolicyInForce::from_text(self.home(), read, last_good)?.with_team(self.home(), team_read)?;
        Ok(Arc::clone(last().insert(Arc::new(loaded))))
    }

    /// Like [`policy`](Self::policy), and a good policy becomes the last good one without waiting for a call.
    pub fn adopt_policy(&self) -> Result<Arc<PolicyInForce>> {
        let current = self.policy()?;
        if current.broken.is_none()
            && self.store.last_good_policy()?.as_deref() != Some(current.policy.text())
        {
            self.store.write(Durability::Full, |write| write.use_policy(&current))?;
        }
        Ok(current)
    }

    /// Judges by the policy alone.
    pub fn judge(&self, call: &Call) -> Result<Judgement> {
        Ok(self.policy()?.judge(call))
    }

    /// Judges by the policy and the grants that hold in this session.
    pub fn judge_in(&self, session_id: &str, call: &Call) -> Result<Judgement> {
        Ok(self.policy_in(call.source, session_id)?.judge(call))
    }
}

/// The local disk and the folders on it that the engine must know.
#[derive(Clone)]
struct Machine {
    home: Option<String>,
    sayso_home: String,
    claude_config: Option<String>,
}

impl Machine {
    fn new(sayso_home: &Home) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let home = std::env::home_dir();
        let claude_config = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
        let claude_config = claude_config.map(Into::into).or_else(|| Some(home.as_ref()?.join(".claude")));
        Self {
            home: home.as_deref().map(text),
            sayso_home: text(sayso_home.path()),
            claude_config: claude_config.as_deref().map(text),
        }
    }
}

impl Disk for Machine {
    fn read_link(&self, path: &str) -> Option<String> {
        Some(fs::read_link(path).ok()?.to_string_lossy().into_owned())
    }

    fn in_main_worktree(&self, folder: &str) -> Option<String> {
        Some(crate::repository::in_main_worktree(folder.as_ref())?.to_string_lossy().into_owned())
    }

    fn entries(&self, folder: &str) -> Option<Vec<Entry>> {
        let entry = |entry: fs::DirEntry| {
            let kind = entry.file_type().ok()?;
            let name = entry.file_name().to_string_lossy().into();
            Some(Entry { name, is_folder: kind.is_dir(), is_link: kind.is_symlink() })
        };
        Some(fs::read_dir(folder).ok()?.flatten().filter_map(entry).collect())
    }
}
