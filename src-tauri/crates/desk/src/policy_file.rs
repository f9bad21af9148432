//! The policy in force: the file as it is now, or what still holds while the file is broken.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use sayso_policy::{Call, Disk, Effect, Entry, Policy, STARTER_POLICY, Source, Surroundings, Verdict};

use crate::store::{Durability, Store};
use crate::{Desk, Home, Result};

const MAX_POLICY_BYTES: u64 = 16 * 1024 * 1024;

pub struct PolicyInForce {
    /// The file's policy, or the last good one while the file is broken.
    pub policy: Policy,
    /// Why the file does not load.
    pub broken: Option<String>,
    pub(crate) hash: blake3::Hash,
    /// What was read, to see a change without trusting the file's time.
    read: Result<String, String>,
    machine: Machine,
}

impl PolicyInForce {
    /// Reads the policy and stores nothing.
    pub fn load(home: &Home) -> Result<Self> {
        Self::from_text(home, read(&home.policy_path()), || match home.store_path().exists() {
            true => Store::open(home)?.last_good_policy(),
            false => Ok(None),
        })
    }

    /// A policy that is not the home's own, to be tried on this machine.
    pub fn trying(home: &Home, policy: Policy) -> Self {
        Self::new(home, policy, None, Ok(String::new()))
    }

    fn from_text(
        home: &Home,
        read: Result<String, String>,
        last_good: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<Self> {
        let parsed = read.as_deref().map_err(String::clone);
        let (policy, broken) = match parsed
            .and_then(|text| Policy::parse(text).map_err(|why| why.to_string()))
        {
            Ok(policy) => (policy, None),
            Err(why) => {
                let last_good = last_good()?.and_then(|text| Policy::parse(&text).ok());
                (last_good.unwrap_or_else(Policy::starter), Some(format!("policy.json does not load: {why}")))
            }
        };
        Ok(Self::new(home, policy, broken, read))
    }

    fn new(home: &Home, policy: Policy, broken: Option<String>, read: Result<String, String>) -> Self {
        Self {
            hash: blake3::hash(policy.text().as_bytes()),
            policy,
            broken,
            read,
            machine: Machine::new(home),
        }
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
        let verdict = match &self.broken {
            Some(why) => self.policy.judge_while_broken(call, surroundings, why),
            None => self.policy.judge(call, surroundings),
        };
        Judgement { verdict, under: Some(Arc::clone(self)) }
    }
}

fn read(path: &Path) -> Result<String, String> {
    let read = || -> io::Result<String> {
        let mut file = File::open(path)?;
        if file.metadata()?.len() > MAX_POLICY_BYTES {
            return Err(io::Error::other("it is larger than 16 MB"));
        }
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        Ok(text)
    };
    match read() {
        // A link to a policy that has gone missing is a broken policy, not a first start.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            Ok(STARTER_POLICY.to_owned())
        }
        text => text.map_err(|error| error.to_string()),
    }
}

/// A verdict with the policy text that gave it. A source may adjust the verdict before it submits the call.
#[derive(Clone)]
pub struct Judgement {
    pub verdict: Verdict,
    pub(crate) under: Option<Arc<PolicyInForce>>,
}

impl Judgement {
    /// A verdict that no policy gave, such as the platform's own.
    pub fn without_policy(verdict: Verdict) -> Self {
        Self { verdict, under: None }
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
        let read = read(&self.home().policy_path());
        let mut cached = self.policy.borrow_mut();
        if let Some(current) = cached.as_ref().filter(|cached| cached.read == read && cached.broken.is_none())
        {
            return Ok(Arc::clone(current));
        }
        let loaded = PolicyInForce::from_text(self.home(), read, || self.store.last_good_policy())?;
        Ok(Arc::clone(cached.insert(Arc::new(loaded))))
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

    pub fn judge(&self, call: &Call) -> Result<Judgement> {
        Ok(self.policy()?.judge(call))
    }
}

/// The local disk and the folders on it that the engine must know.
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

    fn entries(&self, folder: &str) -> Option<Vec<Entry>> {
        let entry = |entry: fs::DirEntry| {
            let kind = entry.file_type().ok()?;
            let name = entry.file_name().to_string_lossy().into();
            Some(Entry { name, is_folder: kind.is_dir(), is_link: kind.is_symlink() })
        };
        Some(fs::read_dir(folder).ok()?.flatten().filter_map(entry).collect())
    }
}
