//! The calls behind a figure.

use sayso_policy::{Analysis, Effect, Input};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::history::{Entry, History, PastCall};
use crate::summary::urgency;
use crate::trial::Row;
use crate::{Fate, Prospect, Trial};

/// Every field that is set must match.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, TS)]
#[serde(default)]
#[ts(export, optional_fields)]
pub struct CallFilter {
    pub effect: Option<Effect>,
    /// The effect under the other policy.
    pub was: Option<Effect>,
    pub changed: Option<bool>,
    pub loosened: Option<bool>,
    pub needs_person: Option<bool>,
    pub tool: Option<String>,
    pub rule: Option<String>,
    /// Empty for the calls without one.
    pub project: Option<String>,
    pub recorded: Option<Fate>,
    pub outcome: Option<Prospect>,
}

impl CallFilter {
    pub fn denied_now_allowed() -> Self {
        Self { effect: Some(Effect::Allow), recorded: Some(Fate::Denied), ..Self::default() }
    }

    fn takes(&self, Row { subject, after, before }: &Row, fate: Fate) -> bool {
        let was = before.as_ref().map_or(after.effect, |before| before.effect);
        self.effect.is_none_or(|it| it == after.effect)
            && self.was.is_none_or(|it| it == was)
            && self.changed.is_none_or(|it| it == (after.effect != was))
            && self.loosened.is_none_or(|it| it == (after.effect < was))
            && self.needs_person.is_none_or(|it| it == after.needs_person)
            && self.tool.as_ref().is_none_or(|it| *it == subject.tool)
            && self.rule.as_ref().is_none_or(|it| after.rule_ids.contains(it))
            && self
                .project
                .as_ref()
                .is_none_or(|it| folder(it) == folder(subject.project.as_deref().unwrap_or_default()))
            && self.recorded.is_none_or(|it| it == fate)
            && self.outcome.is_none_or(|it| Some(it) == after.prospect)
    }

    /// The positions of the rows that match: loosenings first, and among those what a person denied.
    pub(crate) fn select<'r>(&self, rows: impl Iterator<Item = (&'r Row, Fate)>) -> Vec<usize> {
        let rank = |row: &Row, fate| {
            (row.before.as_ref().map(|before| urgency(before.effect, row.after.effect)), fate != Fate::Denied)
        };
        let matching = rows.enumerate().filter(|(_, (row, fate))| self.takes(row, *fate));
        let mut ranked: Vec<_> = matching.map(|(at, (row, fate))| (rank(row, fate), at)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, at)| at).collect()
    }
}

#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct Reasoned {
    pub effect: Effect,
    pub rule_id: Option<String>,
    pub reason_code: Option<String>,
    pub reason: String,
    /// The part that decided, in a call that has several.
    pub part: Option<String>,
    pub outcome: Option<Prospect>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReplayedCall {
    pub id: Option<String>,
    pub name: String,
    pub input: Input,
    pub cwd: Option<String>,
    pub project: Option<String>,
    pub session_id: Option<String>,
    pub at: Option<String>,
    pub file: String,
    pub line: u32,
    pub recorded: Fate,
    /// Under the other policy, if there is one.
    pub before: Option<Reasoned>,
    pub after: Reasoned,
}

impl ReplayedCall {
    pub(crate) fn new<T>(
        trial: &Trial,
        history: &History<T>,
        entry: &Entry<T>,
        past: &PastCall,
        analysis: &Analysis,
    ) -> Self {
        Self {
            id: past.id.clone(),
            name: past.call.tool.name().to_owned(),
            input: past.call.input.clone(),
            cwd: past.call.cwd.clone(),
            project: past.call.project.clone(),
            session_id: past.session.clone(),
            at: past.at.clone(),
            file: history.file_name(entry.spot),
            line: entry.spot.line,
            recorded: entry.fate,
            before: trial.against.as_ref().map(|policy| trial.explain(policy, past, analysis)),
            after: trial.explain(&trial.policy, past, analysis),
        }
    }
}

fn folder(path: &str) -> &str {
    path.strip_suffix(['/', '\\']).filter(|rest| !rest.is_empty()).unwrap_or(path)
}
