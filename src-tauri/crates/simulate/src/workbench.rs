//! History that is kept analysed, so that each edit of a policy costs only the ruling.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use sayso_agents::managed::AgentConfig;
use sayso_policy::{Analysis, Policy};

use crate::history::{Entry, History, PastCall};
use crate::suggest::Adviser;
use crate::trial::{Row, Ruled, Shared, Subject};
use crate::{
    CallFilter, Error, Fate, Machine, Platform, Progress, ReplayedCall, Result, Sources, Suggestions,
    Summary, Trial, parallel,
};

const MAX_KEPT_BYTES: usize = 2 * 1024 * 1024 * 1024;
/// About what a call and its analysis take besides the input, which is kept as text and parsed.
const BYTES_PER_CALL: usize = 2048;

struct Kept {
    past: PastCall,
    analysis: Analysis,
    subject: Arc<Subject>,
}

/// Each call's ruling under one policy text in one mode.
struct Baseline {
    key: (String, Option<String>),
    rulings: Vec<Arc<Ruled>>,
}

pub struct Workbench {
    history: History<Option<Box<Kept>>>,
    machine: Machine,
    agent: Option<AgentConfig>,
    baseline: Mutex<Option<Baseline>>,
}

impl Workbench {
    /// With an `agent`, every call is taken for that hosted agent's.
    pub fn load(
        sources: Sources,
        machine: Machine,
        agent: Option<AgentConfig>,
        progress: Progress,
    ) -> Result<Self> {
        let platform = agent.clone().map_or(Platform::Ignored, Platform::Agent);
        let kept_bytes = AtomicUsize::new(0);
        let history = History::read(sources, progress, |subjects: &mut Shared<Subject>, mut past| {
            platform.adopt(&mut past.call);
            let bytes = BYTES_PER_CALL + 2 * past.call.input.text().len();
            (kept_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= MAX_KEPT_BYTES).then(|| {
                let analysis = Analysis::of(&past.call, &machine.surroundings(&past.call));
                Box::new(Kept { analysis, subject: Subject::of(&past.call, subjects), past })
            })
        })?;
        if kept_bytes.into_inner() > MAX_KEPT_BYTES {
            return Err(Error::TooLarge);
        }
        Ok(Self { history, machine, agent, baseline: Mutex::default() })
    }

    pub fn suggest(&self, policy: &Policy, most: usize) -> Result<Suggestions> {
        let (adviser, entries) = (Adviser { policy, machine: &self.machine }, &self.history.entries);
        let outlooks = parallel::map(entries, |remedies, entry| {
            adviser.outlook(&kept(entry).past.call, &kept(entry).analysis, remedies)
        });
        let outlooks: Vec<_> = outlooks.iter().zip(entries.iter().map(|entry| entry.fate)).collect();
        adviser.advise(&outlooks, &|at| Ok(kept(&entries[at]).past.call.clone()), most, &self.history.reading)
    }

    /// `mode` is one of Claude Code's permission modes. A hosted agent has none.
    pub fn compare(self: &Arc<Self>, policy: Policy, against: Policy, mode: Option<String>) -> Comparison {
        let key = (against.text().to_owned(), mode.clone());
        let platform =
            self.agent.clone().map(Platform::Agent).or(mode.map(Platform::Mode)).unwrap_or_default();
        let trial = Trial { platform, ..Trial::new(policy, Some(against.clone()), self.machine.clone()) };
        let entries = &self.history.entries;
        let rule_all = |policy| {
            parallel::map(entries, |shared, entry| {
                trial.rule(policy, &kept(entry).past, &kept(entry).analysis, shared)
            })
        };
        let mut baseline = self.baseline.lock().unwrap_or_else(PoisonError::into_inner);
        baseline.take_if(|baseline| baseline.key != key);
        let before = &baseline.get_or_insert_with(|| Baseline { key, rulings: rule_all(&against) }).rulings;
        let after =
            if trial.policy.text() == against.text() { before.clone() } else { rule_all(&trial.policy) };
        let rows = entries.iter().zip(before).zip(after).map(|((entry, before), after)| Row {
            subject: Arc::clone(&kept(entry).subject),
            after,
            before: Some(Arc::clone(before)),
        });
        Comparison { rows: rows.collect(), workbench: Arc::clone(self), trial }
    }
}

fn kept(entry: &Entry<Option<Box<Kept>>>) -> &Kept {
    entry.value.as_ref().expect("a history that was not kept whole does not load")
}

pub struct Comparison {
    workbench: Arc<Workbench>,
    trial: Trial,
    rows: Vec<Row>,
}

impl Comparison {
    fn rows(&self) -> impl Iterator<Item = (&Row, Fate)> {
        self.rows.iter().zip(self.workbench.history.entries.iter().map(|entry| entry.fate))
    }

    pub fn summary(&self) -> Summary {
        Summary::of(self.rows(), &self.trial, &self.workbench.history.reading)
    }

    /// How many calls match, and those calls.
    pub fn calls(&self, filter: &CallFilter) -> (usize, impl Iterator<Item = ReplayedCall> + use<'_>) {
        let (selected, history) = (filter.select(self.rows()), &self.workbench.history);
        let one = move |at: usize| {
            let entry = &history.entries[at];
            ReplayedCall::new(&self.trial, history, entry, &kept(entry).past, &kept(entry).analysis)
        };
        (selected.len(), selected.into_iter().map(one))
    }
}
