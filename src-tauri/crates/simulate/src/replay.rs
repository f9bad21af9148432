//! One pass over history, in memory that does not depend on the size of the files.

use crate::history::{History, OpenFile};
use crate::trial::{Row, Ruled, Shared, Subject};
use crate::{CallFilter, Fate, Progress, ReplayedCall, Result, Sources, Summary, Trial, parallel};

/// How many calls are read again at a time.
const PAGE: usize = 4096;

pub struct Replay {
    trial: Trial,
    history: History<Row>,
}

impl Replay {
    pub fn run(sources: Sources, trial: Trial, progress: Progress) -> Result<Self> {
        let history =
            History::read(sources, progress, |shared: &mut (Shared<Subject>, Shared<Ruled>), mut past| {
                let analysis = trial.analyse(&mut past);
                let mut rule = |policy| trial.rule(policy, &past, &analysis, &mut shared.1);
                let (after, before) = (rule(&trial.policy), trial.against.as_ref().map(rule));
                Row { subject: Subject::of(&past.call, &mut shared.0), after, before }
            })?;
        Ok(Self { trial, history })
    }

    fn rows(&self) -> impl Iterator<Item = (&Row, Fate)> {
        self.history.entries.iter().map(|entry| (&entry.value, entry.fate))
    }

    pub fn summary(&self) -> Summary {
        Summary::of(self.rows(), &self.trial, &self.history.reading)
    }

    /// How many calls match, and the first `limit` of them, each put through `render` on some core.
    pub fn calls<'a, T: Send + 'a, F: Fn(ReplayedCall) -> T + Sync + 'a>(
        &'a self,
        filter: &CallFilter,
        limit: usize,
        render: F,
    ) -> (usize, impl Iterator<Item = Result<T>> + use<'a, T, F>) {
        let selected = filter.select(self.rows());
        let (matching, shown) = (selected.len(), selected.len().min(limit));
        let one = move |open: &mut OpenFile, at: &usize| {
            let entry = &self.history.entries[*at];
            let mut past = self.history.revisit(open, entry.spot)?;
            let analysis = self.trial.analyse(&mut past);
            Ok(render(ReplayedCall::new(&self.trial, &self.history, entry, &past, &analysis)))
        };
        let page = move |from: usize| parallel::map(&selected[from..shown.min(from + PAGE)], &one);
        (matching, (0..shown).step_by(PAGE).flat_map(page))
    }
}
