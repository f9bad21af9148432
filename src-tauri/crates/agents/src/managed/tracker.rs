//! Which calls of one session wait for a confirmation. No I/O.
//!
//! Events come late, twice and out of order, so the tracker only collects facts, and works out a
//! call's state from them when it is asked.

use std::collections::{HashMap, HashSet};

use sayso_desk::hosted::ToolResult;

use super::wire::{Agent, Body, Event, ToolUse};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Stream,
    History,
    /// A subagent's own history.
    Thread,
}

#[derive(Debug, Clone, PartialEq)]
pub enum State {
    /// Not seen as a call that asks.
    Unknown,
    Waiting,
    /// The first confirmation, from any client.
    Answered(Answer),
    /// It stopped waiting before anybody answered.
    Lapsed(Lapse),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// Absent for a subagent's call, whose confirmation has another id on each thread.
    pub event_id: Option<String>,
    pub allow: bool,
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lapse {
    Closed { is_error: bool },
    ThreadMovedOn,
    TurnEnded,
    Terminated,
    Archived,
    Deleted,
}

impl Lapse {
    pub const RAN: Self = Self::Closed { is_error: false };

    /// Whether a later idle event can still say that the call waits after all.
    pub fn may_be_undone(self) -> bool {
        matches!(self, Self::ThreadMovedOn | Self::TurnEnded)
    }

    pub fn explain(self) -> &'static str {
        match self {
            Self::Closed { is_error: true } => "The call was interrupted or closed by the platform.",
            Self::Closed { is_error: false } => "The call got its result without a confirmation.",
            Self::ThreadMovedOn => "The subagent stopped waiting for the call.",
            Self::TurnEnded => "The session was interrupted or ended its turn.",
            Self::Terminated => "The session was terminated.",
            Self::Archived => "The session was archived.",
            Self::Deleted => "The session was deleted.",
        }
    }
}

/// What a batch of events added.
#[derive(Debug, Default)]
pub struct News {
    pub calls: Vec<NewCall>,
    /// The results of calls that asked.
    pub results: Vec<(String, ToolResult)>,
    /// Subagent threads that came to a halt, and so have more in their own history.
    pub halted_threads: Vec<String>,
    pub title: Option<String>,
    pub agent: Option<Agent>,
}

#[derive(Debug)]
pub struct NewCall {
    pub id: String,
    pub thread: Option<String>,
    pub tool_use: Box<ToolUse>,
    pub user_said: Option<String>,
    pub agent_said: Option<String>,
}

/// An event's place in the session. One is kept for each event, so it is small.
#[derive(Debug, Clone, Copy)]
struct Moment {
    /// In nanoseconds since 1970.
    at: i64,
    arrival: u32,
    origin: Origin,
}

impl Moment {
    /// Between equal times only the stream's order means anything.
    fn after(self, other: Self) -> bool {
        self.at > other.at
            || (self.at == other.at && self.origin == Origin::Stream && self.arrival > other.arrival)
    }

    fn keep_latest(self, latest: &mut Option<Self>) {
        if latest.is_none_or(|latest| self.after(latest)) {
            *latest = Some(self);
        }
    }
}

#[derive(Debug, Default)]
struct Facts {
    call: Option<Moment>,
    thread: Option<String>,
    /// The last idle event that named the call.
    named: Option<Moment>,
    confirmations: Vec<Confirmation>,
    result: Option<(Moment, bool)>,
}

#[derive(Debug)]
struct Confirmation {
    event_id: Option<String>,
    queued: bool,
    moment: Moment,
    answer: Answer,
}

#[derive(Debug, Default)]
pub struct Tracker {
    /// The calls that ask, and those that were only heard of so far.
    calls: HashMap<Box<str>, Facts>,
    /// The calls that ask nobody, which are most.
    unasked: HashSet<Box<str>>,
    /// The time that each event with an id was first seen with, so that a repeat keeps its place.
    moments: HashMap<Box<str>, Moment>,
    threads_halted: HashMap<String, Vec<Moment>>,
    turns_ended: Vec<Moment>,
    went_idle: Option<Moment>,
    went_running: Option<Moment>,
    gone: Option<Lapse>,
    user_said: Option<String>,
    agent_said: Option<String>,
    /// Results that came before their call.
    early_results: HashMap<String, ToolResult>,
    newest: i64,
    arrivals: u32,
}

impl Tracker {
    /// Takes in events of the stream, or a whole history from its start.
    pub fn absorb(&mut self, events: impl IntoIterator<Item = Event>, origin: Origin) -> News {
        let mut news = News::default();
        let user_said_before = self.user_said.clone();
        if origin == Origin::History {
            (self.user_said, self.agent_said) = (None, None);
        }
        for event in events {
            self.absorb_one(event, origin, &mut news);
        }
        // A history that lags behind the stream may not have the user's message.
        self.user_said = self.user_said.take().or(user_said_before);
        news
    }

    fn absorb_one(&mut self, event: Event, origin: Origin, news: &mut News) {
        let Event { id, at, thread, body } = event;
        if matches!(body, Body::Other) {
            return;
        }
        self.arrivals = self.arrivals.wrapping_add(1);
        let at = at.map(|at| at.as_nanosecond().clamp(0, i64::MAX.into()) as i64);
        self.newest = self.newest.max(at.unwrap_or_default());
        let fresh = Moment { at: at.unwrap_or(self.newest), arrival: self.arrivals, origin };
        let moment = match (&id, at) {
            (Some(id), Some(_)) => *self.moments.entry(id.as_str().into()).or_insert(fresh),
            _ => fresh,
        };
        let is_new = moment.arrival == fresh.arrival;
        match body {
            Body::Call(tool_use) => {
                if let Some(id) = id {
                    self.absorb_call(id, thread, tool_use, moment, news);
                }
            }
            Body::Confirmation { call, .. } | Body::Result { call, .. } if self.unasked.contains(&*call) => {}
            Body::Confirmation { call, allow, message } => {
                let answer = Answer { event_id: id.clone(), allow, message };
                let known = &mut self.calls.entry(call.into()).or_default().confirmations;
                let new = Confirmation { event_id: id, queued: at.is_none(), moment, answer };
                match known.iter_mut().find(|known| known.event_id == new.event_id) {
                    Some(known) if known.queued => *known = new,
                    Some(_) => {}
                    None => known.push(new),
                }
            }
            Body::Result { call, result } => {
                let facts = self.calls.entry(call.as_str().into()).or_default();
                if facts.result.is_none() {
                    facts.result = Some((moment, result.is_error));
                    if facts.call.is_some() {
                        news.results.push((call, result));
                    } else {
                        self.early_results.insert(call, result);
                    }
                }
            }
            Body::Idle { reason, waiting } => {
                moment.keep_latest(&mut self.went_idle);
                if ends_the_turn(&reason) && is_new {
                    self.turns_ended.push(moment);
                }
                self.name(waiting, moment);
            }
            Body::ThreadIdle { waiting } => {
                self.name(waiting, moment);
                self.halt(thread, moment, is_new, news);
            }
            Body::ThreadTerminated => self.halt(thread, moment, is_new, news),
            Body::Running => moment.keep_latest(&mut self.went_running),
            Body::Terminated => self.end(Lapse::Terminated),
            Body::Deleted => self.end(Lapse::Deleted),
            Body::UserSaid(text) => (self.user_said, self.agent_said) = (Some(text), None),
            Body::AgentSaid(text) => self.agent_said = Some(text),
            Body::Updated { title, agent } => {
                news.title = title.or(news.title.take());
                news.agent = agent.or(news.agent.take());
            }
            Body::Other => {}
        }
    }

    fn absorb_call(
        &mut self,
        id: String,
        thread: Option<String>,
        tool_use: Box<ToolUse>,
        at: Moment,
        news: &mut News,
    ) {
        if self.unasked.contains(&*id) || self.calls.get(&*id).is_some_and(|facts| facts.call.is_some()) {
            return;
        }
        let early_result = self.early_results.remove(&id);
        if tool_use.asks() {
            let facts = self.calls.entry(id.as_str().into()).or_default();
            (facts.call, facts.thread) = (Some(at), thread.clone());
            news.results.extend(early_result.map(|result| (id.clone(), result)));
        } else {
            self.calls.remove(&*id);
            self.unasked.insert(id.as_str().into());
        }
        // What the main agent said is not what a subagent said.
        let agent_said = self.agent_said.clone().filter(|_| thread.is_none());
        news.calls.push(NewCall { id, thread, tool_use, user_said: self.user_said.clone(), agent_said });
    }

    fn name(&mut self, ids: Vec<String>, moment: Moment) {
        for id in ids.into_iter().filter(|id| !self.unasked.contains(&**id)) {
            moment.keep_latest(&mut self.calls.entry(id.into()).or_default().named);
        }
    }

    fn halt(&mut self, thread: Option<String>, moment: Moment, is_new: bool, news: &mut News) {
        let Some(thread) = thread.filter(|_| is_new) else { return };
        if !news.halted_threads.contains(&thread) {
            news.halted_threads.push(thread.clone());
        }
        self.threads_halted.entry(thread).or_default().push(moment);
    }

    /// Notes that the session takes no more events.
    pub fn end(&mut self, how: Lapse) {
        self.gone = Some(how);
    }

    pub fn gone(&self) -> Option<Lapse> {
        self.gone
    }

    pub fn state(&self, id: &str) -> State {
        let Some((facts, called)) = self.calls.get(id).and_then(|facts| Some((facts, facts.call?))) else {
            return self.gone.filter(|_| !self.unasked.contains(id)).map_or(State::Unknown, State::Lapsed);
        };
        let lapse = self.lapse(facts, called);
        let first =
            facts.confirmations.iter().min_by_key(|one| (one.queued, one.moment.at, one.moment.arrival));
        match (first, lapse) {
            // The server may store a confirmation that comes too late to count.
            (Some(first), Some((how, when))) if how != Lapse::RAN && first.moment.after(when) => {
                State::Lapsed(how)
            }
            (Some(first), _) => {
                let event_id = first.event_id.clone().filter(|_| facts.thread.is_none());
                State::Answered(Answer { event_id, ..first.answer.clone() })
            }
            (None, Some((how, _))) => State::Lapsed(how),
            (None, None) => self.gone.map_or(State::Waiting, State::Lapsed),
        }
    }

    fn lapse(&self, facts: &Facts, called: Moment) -> Option<(Lapse, Moment)> {
        if let Some((when, is_error)) = facts.result {
            return Some((Lapse::Closed { is_error }, when));
        }
        let thread_halted = facts.thread.as_ref().and_then(|thread| self.threads_halted.get(thread));
        let ends_the_wait =
            |when: &&Moment| when.after(called) && facts.named.is_none_or(|named| when.after(named));
        [(Lapse::TurnEnded, Some(&self.turns_ended)), (Lapse::ThreadMovedOn, thread_halted)]
            .into_iter()
            .find_map(|(how, ends)| {
                Some((how, *ends?.iter().filter(ends_the_wait).min_by_key(|it| (it.at, it.arrival))?))
            })
    }

    pub fn has_confirmation(&self, id: &str) -> bool {
        self.calls.get(id).is_some_and(|facts| !facts.confirmations.is_empty())
    }

    /// How many calls the session waits on whose events have not arrived.
    pub fn missing_calls(&self) -> usize {
        let missing = self.calls.values().filter(|facts| {
            facts.call.is_none()
                && facts.confirmations.is_empty()
                && facts.result.is_none()
                && facts.named.is_some_and(|named| !self.turns_ended.iter().any(|ended| ended.after(named)))
        });
        missing.count()
    }

    /// Whether the last word on the session's status is that it runs.
    pub fn is_running(&self) -> bool {
        self.went_running.is_some_and(|running| self.went_idle.is_none_or(|idle| !idle.after(running)))
    }

    /// The number of distinct events seen, to tell whether a history had more than the stream.
    pub fn events_seen(&self) -> usize {
        self.moments.len()
    }
}

fn ends_the_turn(stop_reason: &str) -> bool {
    // An idle event with no reason at all says nothing about the calls that wait.
    !["requires_action", "retries_exhausted", ""].contains(&stop_reason)
}

/// Whether a session's newest events, newest first, show that nothing in it waits.
pub fn is_finished(newest: &[Event]) -> bool {
    let Some(first) = newest.first() else { return true };
    let ended = |event: &Event| matches!(&event.body, Body::Idle { reason, .. } if ends_the_turn(reason));
    let waits = |event: &Event| match &event.body {
        Body::Call(call) => call.asks(),
        Body::Idle { waiting, .. } | Body::ThreadIdle { waiting } => !waiting.is_empty(),
        _ => false,
    };
    let tied = || newest.iter().filter(|event| event.at == first.at);
    tied().any(ended) && !tied().any(waits)
}

#[cfg(test)]
#[path = "tracker_tests.rs"]
mod tests;
