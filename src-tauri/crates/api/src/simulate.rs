//! The Simulate screen. It holds one history at a time, analysed, and compares drafts with the policy in force.

pub mod folder;

use std::sync::{Arc, Mutex};

use sayso_agents::managed::AgentConfig;
use sayso_desk::text::{gist, shortened};
use sayso_policy::Policy;
use sayso_simulate::{
    CallFilter, Comparison, Error, Fate, Machine, Reasoned, ReplayedCall, Sources, Suggestions, Summary,
    Workbench,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::api::lock;
use crate::{ApiError, ErrorCode, Nothing, Result, Scene};

const MOST_SUGGESTIONS: usize = 25;
const MOST_CALLS: usize = 2000;
const LONGEST_GIST: usize = 300;
const LONGEST_INPUT: usize = 20_000;

#[derive(Default)]
pub(crate) struct Simulation(Mutex<State>);

#[derive(Default)]
struct State {
    /// Counts the loads, so that a late reply or a late close concerns only its own.
    history: u32,
    progress: (u64, u64),
    workbench: Option<Arc<Workbench>>,
    last: Option<(SimulatedDraft, String, Arc<Comparison>)>,
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NoCalls { .. } => ErrorCode::NotFound,
            Error::TooLarge | Error::Rule(_) => ErrorCode::Invalid,
            _ => ErrorCode::Unavailable,
        };
        Self::new(code, error)
    }
}

#[derive(Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(export)]
pub enum HistoryChoice {
    Everything,
    Transcripts,
    Log,
    Path { path: String },
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct OpenSimulation {
    pub history: HistoryChoice,
    /// The file of a hosted agent, for whose calls they are all taken.
    pub agent: Option<String>,
}

/// Returns the number that the other operations name this history by.
pub fn open(scene: &Scene, OpenSimulation { history: choice, agent }: OpenSimulation) -> Result<u32> {
    let state = &scene.api.simulation.0;
    let (history, previous) = {
        let mut state = lock(state);
        let history = state.history.wrapping_add(1);
        (history, std::mem::replace(&mut *state, State { history, ..State::default() }))
    };
    drop(previous);
    let read_agent = |path: String| AgentConfig::read(&folder::existing(&path)?).map_err(ApiError::invalid);
    let agent = agent.map(read_agent).transpose()?;
    let (home, mut sources) = (scene.desk.home(), Sources::default());
    match choice {
        HistoryChoice::Everything => sources = Sources::new(home, &[])?,
        HistoryChoice::Transcripts => sources.add_local_transcripts()?,
        HistoryChoice::Log => sources.add_own_log(home)?,
        HistoryChoice::Path { path } => sources.add(&folder::existing(&path)?)?,
    }
    let progress = |done, total| {
        let mut state = lock(state);
        state.progress = if state.history == history { (done, total) } else { state.progress };
    };
    let workbench = Arc::new(Workbench::load(sources, Machine::local(home), agent, &progress)?);
    let mut state = lock(state);
    if state.history == history {
        state.workbench = Some(workbench);
    }
    Ok(history)
}

/// Bytes read, and bytes in all.
pub fn progress(scene: &Scene, _: Nothing) -> Result<(u64, u64)> {
    Ok(lock(&scene.api.simulation.0).progress)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichHistory {
    pub history: u32,
}

/// Gives the memory back.
pub fn close(scene: &Scene, WhichHistory { history }: WhichHistory) -> Result<()> {
    let mut state = lock(&scene.api.simulation.0);
    let closed = (state.history == history).then(|| (state.workbench.take(), state.last.take()));
    drop(state);
    drop(closed);
    Ok(())
}

#[derive(Clone, PartialEq, Deserialize, TS)]
#[ts(export)]
pub struct SimulatedDraft {
    pub history: u32,
    pub text: String,
    /// One of Claude Code's permission modes.
    pub mode: Option<String>,
}

impl SimulatedDraft {
    fn workbench(&self, scene: &Scene) -> Result<Arc<Workbench>> {
        let state = lock(&scene.api.simulation.0);
        let workbench = state.workbench.clone().filter(|_| state.history == self.history);
        workbench.ok_or_else(|| ApiError::new(ErrorCode::Conflict, "This history is no longer open."))
    }

    fn comparison(self, scene: &Scene) -> Result<Arc<Comparison>> {
        let (workbench, in_force) = (self.workbench(scene)?, scene.desk.policy()?.policy.clone());
        let state = &scene.api.simulation.0;
        if let Some((.., last)) =
            lock(state).last.as_ref().filter(|last| last.0 == self && last.1 == in_force.text())
        {
            return Ok(Arc::clone(last));
        }
        let against = in_force.text().to_owned();
        let comparison = Arc::new(workbench.compare(parse(&self.text)?, in_force, self.mode.clone()));
        let mut state = lock(state);
        if state.history == self.history && state.workbench.is_some() {
            state.last = Some((self, against, Arc::clone(&comparison)));
        }
        Ok(comparison)
    }
}

fn parse(text: &str) -> Result<Policy> {
    Policy::parse(text).map_err(ApiError::invalid)
}

pub fn summary(scene: &Scene, draft: SimulatedDraft) -> Result<Summary> {
    Ok(draft.comparison(scene)?.summary())
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct WhichSimulatedCalls {
    pub draft: SimulatedDraft,
    pub filter: CallFilter,
    pub limit: usize,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct SimulatedCalls {
    pub matching: usize,
    pub calls: Vec<SimulatedCall>,
}

#[derive(Serialize, TS)]
#[ts(export)]
pub struct SimulatedCall {
    pub tool: String,
    pub gist: String,
    /// JSON text. A long one is cut short, and says so.
    pub input: String,
    pub project: Option<String>,
    pub place: String,
    pub recorded: Fate,
    pub before: Option<Reasoned>,
    pub after: Reasoned,
}

pub fn calls(scene: &Scene, which: WhichSimulatedCalls) -> Result<SimulatedCalls> {
    let comparison = which.draft.comparison(scene)?;
    let (matching, calls) = comparison.calls(&which.filter);
    let shown = |call: ReplayedCall| SimulatedCall {
        gist: shortened(&gist(call.input.text()), LONGEST_GIST).into_owned(),
        input: shortened(&format!("{:#}", call.input.value()), LONGEST_INPUT).into_owned(),
        tool: call.name,
        project: call.project.or(call.cwd),
        place: format!("{}:{}", call.file, call.line),
        recorded: call.recorded,
        before: call.before,
        after: call.after,
    };
    Ok(SimulatedCalls { matching, calls: calls.take(which.limit.min(MOST_CALLS)).map(shown).collect() })
}

pub fn suggestions(scene: &Scene, draft: SimulatedDraft) -> Result<Suggestions> {
    Ok(draft.workbench(scene)?.suggest(&parse(&draft.text)?, MOST_SUGGESTIONS)?)
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct AcceptedSuggestion {
    pub text: String,
    #[ts(type = "{ id: string }")]
    pub rule: Value,
}

/// Returns the draft with the rule. Nothing is saved.
pub fn accept(_: &Scene, AcceptedSuggestion { text, rule }: AcceptedSuggestion) -> Result<String> {
    Ok(parse(&text)?.with_rules(&[rule]).map_err(ApiError::invalid)?.text().to_owned())
}
