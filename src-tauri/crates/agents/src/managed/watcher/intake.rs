//! Handing a session's calls to the desk: those that wait meet the policy, and the rest are logged.

use std::time::{Duration, Instant};

use sayso_desk::hosted::Mode;
use sayso_desk::{Conversation, Desk, Hold, Judgement, Record, Request, Route, Subagent};
use sayso_policy::{Call, Effect, Input, Source, Verdict};
use tokio::time::{sleep, timeout};

use super::backoff::Backoff;
use super::budget::Need;
use super::session::{self, Arrival, Followed, Open};
use crate::managed::api::FailureKind;
use crate::managed::toolbox::Toolbox;
use crate::managed::tracker::{NewCall, State};
use crate::managed::wire::Agent;

/// How long a subagent's call is kept from the queue while its thread cannot be read.
const THREAD_PATIENCE: Duration = Duration::from_secs(5);

impl Followed {
    pub async fn take_in_arrivals(&self) {
        let mut last_timeout = None::<Instant>;
        loop {
            self.until(|state| state.inbox.front().map(drop)).await;
            let asking_thread = match self.state().inbox.front() {
                Some(Arrival::Call(call)) if self.state().tracker.state(&call.id) == State::Waiting => {
                    call.thread.clone()
                }
                _ => None,
            };
            if let Some(thread) = asking_thread {
                // A run of such calls must not hold up the session's others by that long each.
                let is_failing = last_timeout.is_some_and(|at| at.elapsed() < THREAD_PATIENCE);
                let patience = if is_failing { THREAD_PATIENCE / 20 } else { THREAD_PATIENCE };
                if Box::pin(timeout(patience, self.learn_thread(&thread))).await.is_err() {
                    last_timeout = Some(Instant::now());
                }
            }
            // An arrival leaves the inbox only once it is stored, so the session cannot be let go before.
            let store = |desk: &Desk| self.state().inbox.front().map_or(Ok(None), |it| self.store(desk, it));
            let record = self.link.store(|desk| Ok(store(desk)?.map(Box::new))).await;
            if let Some(Arrival::Call(call)) = self.update(session::State::take_arrival) {
                self.keep_track(call, record.map(|record| *record));
            }
            // A long history must not hold up the other sessions.
            tokio::task::yield_now().await;
        }
    }

    /// A subagent has its own name and tools, which rules and schemas go by.
    async fn learn_thread(&self, thread: &str) {
        let mut backoff = Backoff::up_to_seconds(2);
        while !self.state().thread_agents.contains_key(thread) {
            let path = ["sessions", &self.id, "threads", thread];
            match self.link.read(Need::Answer, async |api| api.get(&path, Agent::of_thread).await).await {
                Ok(agent) => drop(self.update(|state| state.thread_agents.insert(thread.to_owned(), agent))),
                Err(failure) if failure.kind == FailureKind::NotFound => return,
                Err(failure) => sleep(backoff.after(&failure)).await,
            }
        }
    }

    /// Returns the record of a call that asks, if Sayso has a say in it.
    fn store(&self, desk: &Desk, arrival: &Arrival) -> sayso_desk::Result<Option<Record>> {
        let find = |id| desk.find_in_session(Source::Managed, &self.id, id);
        let ours = |id| find(id).map(|record| record.filter(|record| record.call.route == Route::Outbox));
        match arrival {
            Arrival::Result { call, result } => {
                ours(call)?.map(|record| desk.note_tool_result(record.call.id, result)).transpose()?;
                Ok(None)
            }
            Arrival::SubagentSaid { call, text } => {
                ours(call)?.map(|record| desk.note_subagent_said(record.call.id, text)).transpose()?;
                Ok(None)
            }
            Arrival::Call(call) => {
                let state = self.state().tracker.state(&call.id);
                match find(&call.id)? {
                    Some(record) if record.call.route == Route::Outbox => return Ok(Some(record)),
                    Some(_) if state != State::Waiting => return Ok(None),
                    _ => {}
                }
                match self.submit(desk, call, &state) {
                    Err(error @ sayso_desk::Error::BadName(_)) => {
                        tracing::error!("session {}: {error}", self.id)
                    }
                    submitted => submitted?,
                }
                ours(&call.id)
            }
        }
    }

    fn keep_track(&self, call: NewCall, record: Option<Record>) {
        if let (Ok(input), "Bash") = (&call.tool_use.input, call.tool_use.tool.name()) {
            let command = Call::new(Source::Managed, call.tool_use.tool.clone(), input.clone());
            self.update(|state| state.shell_folders.note(&command));
        }
        let state = self.state().tracker.state(&call.id);
        match record {
            Some(record) if record.is_pending() => self.update(|state| {
                state.open.insert(
                    call.id,
                    Open { call: record.call.id, thread: call.thread, in_doubt_until: None },
                );
            }),
            // Its answer is a rule's, or was given up for lost while the call seemed not to wait.
            Some(record) if state == State::Waiting => self.deliver(record),
            Some(record) if matches!(state, State::Lapsed(how) if how.may_be_undone()) => {
                self.update(|state| state.lapsed.insert(call.id, record.call.id));
            }
            None if matches!(state, State::Lapsed(how) if how.may_be_undone()) => {
                self.update(|state| state.dormant.push(call));
            }
            _ => {}
        }
    }

    fn submit(&self, desk: &Desk, new: &NewCall, state: &State) -> sayso_desk::Result<()> {
        let session = self.state();
        let snapshot = session.snapshot.as_ref();
        let main_agent = snapshot.map(|snapshot| &snapshot.agent);
        let subagent = new.thread.as_ref().and_then(|thread| session.thread_agents.get(thread));
        let tool_use = &new.tool_use;
        let input = match &tool_use.input {
            Ok(input) => input.clone(),
            Err(_) => Input::parse("{}").expect("an empty object is an input"),
        };
        let mut call = Call::new(Source::Managed, tool_use.tool.clone(), input);
        speak_for(&mut call, main_agent);
        let owner = if new.thread.is_some() { subagent } else { main_agent };
        let toolbox = owner.filter(|_| tool_use.is_custom).map(|owner| Toolbox::new(owner.tools()));
        call.input_schema = toolbox.and_then(|toolbox| toolbox.input_schema(&call.tool));

        let observing = self.link.connection.mode == Mode::Observe;
        let own = |effect, code: &str, reason: String| {
            Judgement::without_policy(Verdict::without_rule(effect, code, reason))
        };
        let (route, judgement) = match (state, &tool_use.input) {
            (State::Waiting, _)
                if desk.team_watches(&self.link.connection, &self.id, call.agent_id.as_deref())? =>
            {
                (
                    Route::Platform,
                    own(Effect::Ask, "shared_desk", "The team's shared desk answers it.".to_owned()),
                )
            }
            (State::Waiting, Err(error)) => {
                let (route, effect) =
                    if observing { (Route::Platform, Effect::Ask) } else { (Route::Outbox, Effect::Deny) };
                (route, own(effect, "invalid_input", format!("Sayso cannot read the call: {error}.")))
            }
            (State::Waiting, Ok(_)) => {
                let judgement = judge(
                    |call| session.shell_folders.judge(desk, &self.id, call),
                    &mut call,
                    new.thread.is_some(),
                    subagent,
                )?;
                speak_for(&mut call, main_agent);
                (Route::Outbox, if observing { left_to_a_person(judgement) } else { judgement })
            }
            _ => {
                let (effect, code, reason) = platform_verdict(new, state);
                (Route::Platform, own(effect, &code, reason.to_owned()))
            }
        };

        let mut request = Request::new(call, &self.id, &new.id, route);
        request.session_title = snapshot.and_then(|snapshot| snapshot.title.clone());
        request.context.subagent =
            new.thread.clone().map(|id| Subagent { id, name: subagent.and_then(|it| it.name.clone()) });
        request.context.evaluated_permission = tool_use.permission.clone();
        request.context.evaluation = tool_use.evaluation.clone();
        let conversation = Conversation {
            user_asked: new.user_said.clone(),
            agent_said: new.agent_said.clone(),
            ..Conversation::default()
        };
        let terms = Hold { open_elsewhere: observing, conversation, ..Hold::default() };
        desk.submit(&request, &judgement, Some(terms)).map(drop)
    }
}

fn speak_for(call: &mut Call, agent: Option<&Agent>) {
    call.agent_id = agent.and_then(|agent| agent.id.clone());
    call.agent_name = agent.and_then(|agent| agent.name.clone());
}

/// A subagent's call meets the rules for the session's agent and those for the subagent.
fn judge(
    by_policy: impl Fn(&Call) -> sayso_desk::Result<Judgement>,
    call: &mut Call,
    from_thread: bool,
    subagent: Option<&Agent>,
) -> sayso_desk::Result<Judgement> {
    let mut judgement = by_policy(call)?;
    if subagent.is_some() {
        speak_for(call, subagent);
        let own = by_policy(call)?;
        let weight = |it: &Judgement| (!it.verdict.is_default(), it.verdict.effect);
        if weight(&own) > weight(&judgement) {
            judgement = own;
        }
    } else if from_thread && judgement.verdict.effect == Effect::Allow {
        let reason = "A rule allows this call, but the subagent's name and tools could not be read.";
        judgement.verdict = Verdict::without_rule(Effect::Ask, "subagent_unknown", reason);
    }
    Ok(judgement.asking_if_undecided())
}

/// On an observing connection a rule only advises.
fn left_to_a_person(mut judgement: Judgement) -> Judgement {
    let verdict = &mut judgement.verdict;
    if verdict.effect != Effect::Ask {
        let (reason, would) = (&verdict.reason, verdict.effect.as_str());
        verdict.reason = format!("{reason} The policy would {would} it, but this connection only observes.");
        (verdict.effect, verdict.message) = (Effect::Ask, None);
    }
    judgement
}

/// What became of a call that Sayso has no say in.
fn platform_verdict(call: &NewCall, state: &State) -> (Effect, String, &'static str) {
    let (effect, code, reason) = match (state, call.tool_use.permission.as_deref()) {
        (State::Answered(answer), _) => (
            if answer.allow { Effect::Allow } else { Effect::Deny },
            "answered_elsewhere",
            "Another client answered.",
        ),
        (State::Lapsed(how), _) => (Effect::Ask, "withdrawn", how.explain()),
        (_, Some("allow")) => (Effect::Allow, "platform_allowed", "The platform ran it without asking."),
        (_, Some("deny")) => (Effect::Deny, "platform_denied", "The platform refused it."),
        (_, Some(_)) => (Effect::Inherit, "unknown_evaluation", "The platform's evaluation is new to Sayso."),
        (_, None) => (Effect::Inherit, "not_evaluated", "The program that owns the tool decides."),
    };
    let evaluation = call.tool_use.evaluation.as_ref().filter(|_| !call.tool_use.asks());
    let given = evaluation.and_then(|evaluation| evaluation["evaluated_permission"]["reason_code"].as_str());
    (effect, given.unwrap_or(code).to_owned(), reason)
}
