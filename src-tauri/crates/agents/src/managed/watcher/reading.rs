//! Hearing of every event of a session: its stream, and its history for whatever the stream may have missed.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::backoff::Backoff;
use super::budget::Need;
use super::link::Part;
use super::session::{Arrival, Followed, STREAM_LAG, State, Stream};
use crate::managed::api::{Api, Failure, FailureKind};
use crate::managed::tracker::{Lapse, Origin};
use crate::managed::wire::{Body, Event, HISTORY_TYPES, Session};

const POLL: Duration = Duration::from_secs(2);
/// A stream that lasts this long has worked.
const STEADY: Duration = Duration::from_secs(2);
const OUTRUN: &str = "the stream does not bring what the history has";

/// Counts a session among the polled ones while it lives.
struct Polled<'a>(&'a Cell<u32>);

impl<'a> Polled<'a> {
    fn new(count: &'a Cell<u32>) -> Self {
        count.set(count.get() + 1);
        Self(count)
    }
}

impl Drop for Polled<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

impl Followed {
    pub async fn keep_streaming(&self, mut need: Need) {
        let mut backoff = Backoff::up_to_seconds(300);
        let mut polled = None;
        loop {
            let failure = match self.link.shared.stream_slots.try_acquire() {
                Ok(_slot) => self.stream(need, &mut polled).await,
                Err(_) => Failure::unavailable("too many streams are open"),
            };
            tracing::debug!("session {} has no stream: {failure}", self.id);
            polled.get_or_insert_with(|| Polled::new(&self.link.shared.polled));
            self.update(|state| {
                let was = std::mem::replace(&mut state.stream, Stream::Down(Instant::now()));
                if matches!(was, Stream::Open(since) if since.elapsed() > STEADY) && failure.message != OUTRUN
                {
                    backoff.reset();
                }
                if state.read_at.is_none() {
                    state.reread_in(Duration::ZERO, need);
                }
                state.network_recovered = false;
            });
            sleep(failure.retry_after.unwrap_or_default()).await;
            if timeout(backoff.step(), self.until(|state| state.network_recovered.then_some(())))
                .await
                .is_ok()
            {
                backoff.reset();
            }
            need = Need::Resume;
        }
    }

    /// Opens the stream and takes in its events until it fails.
    async fn stream(&self, need: Need, polled: &mut Option<Polled<'_>>) -> Failure {
        let api = self.link.permit(need).await;
        // Polling starts by itself if the opening hangs.
        self.update(|state| state.stream = Stream::Down(Instant::now()));
        let mut events = match self.link.heed(Box::pin(api.stream(&self.id)).await) {
            Ok(events) => Box::pin(events),
            Err(failure) => return failure,
        };
        *polled = None;
        self.update(|state| {
            (state.stream, state.outrun_at) = (Stream::Open(Instant::now()), None);
            // The stream has no replay, and an event from before it may become readable only later.
            state.rereads.retain(|(_, need)| *need <= Need::Resume);
            state.reread_in(Duration::ZERO, Need::Follow);
            state.reread_in(Duration::from_secs(3), Need::as_of_minutes_ago(11));
            state.reread_in(Duration::from_secs(60), Need::Recheck);
        });
        let mut outrun = pin!(self.stream_is_outrun());
        loop {
            let event = tokio::select! {
                biased;
                event = events.next() => event,
                () = &mut outrun => return Failure::unavailable(OUTRUN),
            };
            match event {
                Some(Ok(event)) => self.update(|state| {
                    state.streamed += 1;
                    (state.outrun_at, state.suspicion) = (None, None);
                    match state.read_at {
                        Some(_) => state.absorb([event], Origin::Stream),
                        None => state.early.push(event),
                    }
                }),
                Some(Err(failure)) => return failure,
                None => return Failure::unavailable("the stream ended"),
            }
        }
    }

    async fn stream_is_outrun(&self) {
        loop {
            let outrun_at = self.until(|state| state.outrun_at).await;
            sleep_until(outrun_at + STREAM_LAG).await;
            if self.state().outrun_at == Some(outrun_at) {
                return;
            }
        }
    }

    pub async fn keep_reading(&self) {
        let mut backoff = Backoff::up_to_seconds(30);
        let mut filtered = true;
        loop {
            let mut need = self.reread_due(None).await;
            let api = loop {
                tokio::select! {
                    biased;
                    api = self.link.permit(need) => break api,
                    greater = self.reread_due(Some(need)) => need = greater,
                }
            };
            let read = Box::pin(self.read_history(api, need, filtered)).await;
            self.link.report(Part::History(self.id.clone()), &read);
            match read {
                Ok(()) if backoff.reset() => self.update(|state| state.network_recovered = true),
                Ok(()) => {}
                Err(failure) => {
                    // An older server may not know every type in the filter.
                    filtered &= failure.kind != FailureKind::Rejected;
                    self.update(|state| {
                        state.wants_snapshot |= failure.kind == FailureKind::NotFound;
                        // A session that keeps failing must not keep its place ahead of the others.
                        state.reread_in(
                            Duration::ZERO,
                            if need == Need::Answer { need } else { need.max(Need::Resume) },
                        );
                    });
                    sleep(backoff.after(&failure)).await;
                }
            }
        }
    }

    /// Waits until a read of the history is wanted for a greater need than this one.
    async fn reread_due(&self, than: Option<Need>) -> Need {
        let mut changes = self.changes();
        loop {
            let now = Instant::now();
            let (due, later): (Vec<_>, Vec<_>) =
                self.wanted_rereads(&self.state()).partition(|(at, _)| *at <= now);
            let greatest = due.into_iter().map(|(_, need)| need).min();
            if let Some(need) = greatest.filter(|need| than.is_none_or(|than| *need < than)) {
                return need;
            }
            match later.into_iter().min() {
                Some((next, _)) => drop(timeout_at(next, changes.changed()).await),
                None => drop(changes.changed().await),
            }
        }
    }

    fn wanted_rereads<'a>(&self, state: &'a State) -> impl Iterator<Item = (Instant, Need)> + use<'a> {
        let shared = &self.link.shared;
        let poll = match state.stream {
            Stream::Down(since) => {
                let interval = POLL.max(shared.budget.pace(40) * shared.polled.get());
                Some((state.read_at.unwrap_or(since).max(since) + interval, Need::Resume))
            }
            Stream::NotYet | Stream::Open(_) => None,
        };
        state.rereads.iter().copied().chain(poll).chain(state.suspicion.map(|at| (at, Need::Follow)))
    }

    /// Reads from the start, since an event can become readable later than those that follow it.
    async fn read_history<'a>(&'a self, mut api: &'a Api, need: Need, filtered: bool) -> Result<(), Failure> {
        let need = need.min(Need::Follow);
        if self.state().snapshot.is_none() {
            self.saw(self.link.heed(api.get(&["sessions", &self.id], Session::parse).await)?);
            self.remember().await;
            api = self.link.permit(need).await;
        }
        let started = Instant::now();
        let (ending, was_current) = self.update(|state| {
            state.rereads.retain(|(at, _)| *at > started);
            state.suspicion = None;
            (state.ending, state.is_current().then_some(state.streamed))
        });
        let types = HISTORY_TYPES.map(|kind| ("types[]", kind));
        let types = if filtered { &types[..] } else { &[] };
        let events = self.all_pages(api, need, &["sessions", &self.id, "events"], types).await?;
        self.update(|state| {
            let seen = state.tracker.events_seen();
            state.absorb(events, Origin::History);
            if state.tracker.events_seen() > seen && was_current == Some(state.streamed) {
                state.outrun_at = Some(Instant::now());
            }
            state.read_at = Some(started);
            let early = std::mem::take(&mut state.early);
            state.absorb(early, Origin::Stream);
            if let Some(how) = ending {
                state.tracker.end(how);
            }
        });
        Ok(())
    }

    async fn all_pages<'a>(
        &'a self,
        mut api: &'a Api,
        need: Need,
        path: &[&str],
        filter: &[(&str, &str)],
    ) -> Result<Vec<Event>, Failure> {
        let (mut events, mut cursor) = (Vec::new(), None::<String>);
        let mut backoff = Backoff::up_to_seconds(30);
        let mut tries_left = 5;
        loop {
            let page = cursor.as_deref().map(|cursor| ("page", cursor));
            let query: Vec<_> = filter.iter().copied().chain([("limit", "1000")]).chain(page).collect();
            match self.link.heed(api.page(path, &query, Event::parse).await) {
                Ok((more, next)) => {
                    events.extend(more.into_iter().filter(|event| !matches!(event.body, Body::Other)));
                    match next {
                        None => return Ok(events),
                        next if next == cursor => {
                            return Err(Failure::unavailable("the history's pages never end"));
                        }
                        next => (cursor, tries_left, _) = (next, 5, backoff.reset()),
                    }
                }
                // A long history would never be read whole if each passing fault sent us back to its start.
                Err(failure)
                    if cursor.is_some() && tries_left > 0 && failure.kind != FailureKind::Rejected =>
                {
                    tries_left -= 1;
                    sleep(backoff.after(&failure)).await;
                }
                Err(failure) => return Err(failure),
            }
            api = self.link.permit(need).await;
        }
    }

    /// A subagent's results, its own words and its calls that ask nobody are only on its own thread.
    pub async fn keep_reading_threads(&self) {
        let mut backoff = Backoff::up_to_seconds(300);
        let most_needed =
            |state: &State| state.unread_threads.iter().map(|(id, need)| (*need, id.clone())).min();
        loop {
            let (need, thread) = self.until(most_needed).await;
            let api = tokio::select! {
                biased;
                api = self.link.permit(need) => api,
                () = self.until(|state| (most_needed(state)?.0 < Need::Recheck).then_some(())), if need == Need::Recheck => continue,
            };
            self.update(|state| state.unread_threads.remove(&thread));
            let path = ["sessions", &self.id, "threads", &thread, "events"];
            match Box::pin(self.all_pages(api, need, &path, &[])).await {
                Ok(events) => {
                    backoff.reset();
                    self.update(|state| absorb_thread(state, &thread, events));
                }
                Err(Failure { kind: FailureKind::NotFound, .. }) => {}
                Err(failure) => {
                    self.update(|state| state.unread_threads.insert(thread, Need::Recheck));
                    sleep(backoff.after(&failure)).await;
                }
            }
        }
    }

    /// Archiving writes no event, and a refused key closes no stream, so both must be asked for.
    pub async fn keep_checking(&self) {
        let mut backoff = Backoff::up_to_seconds(30);
        let mut was_missing = false;
        loop {
            let named = u32::try_from(self.link.connection.sessions.len()).unwrap_or(u32::MAX);
            let routine = Duration::from_secs(4).max(self.link.shared.budget.pace(20) * named);
            let need = tokio::select! {
                () = self.until(|state| state.wants_snapshot.then_some(())) => Need::Follow,
                () = sleep(routine), if self.is_named() => Need::Resume,
            };
            match self
                .link
                .read(need, async |api| api.get(&["sessions", &self.id], Session::parse).await)
                .await
            {
                Ok(session) => {
                    was_missing = false;
                    backoff.reset();
                    self.update(|state| state.wants_snapshot = false);
                    self.saw(session);
                }
                // Calls are withdrawn for good, so one 404 is not enough.
                Err(Failure { kind: FailureKind::NotFound, .. }) if was_missing => {
                    self.update(|state| state.tracker.end(Lapse::Deleted));
                    return std::future::pending().await;
                }
                Err(failure) => {
                    was_missing = failure.kind == FailureKind::NotFound;
                    self.update(|state| {
                        state.wants_snapshot = true;
                        // If the history fails too, that shows in the connection's health.
                        state.suspicion.get_or_insert_with(Instant::now);
                    });
                    sleep(backoff.after(&failure)).await;
                }
            }
        }
    }
}

fn absorb_thread(state: &mut State, thread: &str, events: Vec<Event>) {
    let (mut kept, mut said) = (Vec::new(), None);
    for event in events {
        match event.body {
            Body::AgentSaid(text) => said = Some(text),
            // The primary thread has a copy of it, and that is the one to answer.
            Body::Call(call) if call.asks() => {
                if let Some((call, text)) =
                    event.id.filter(|id| state.open.contains_key(id)).zip(said.clone())
                {
                    state.inbox.push_back(Arrival::SubagentSaid { call, text });
                }
            }
            Body::Call(_) | Body::Result { .. } | Body::Confirmation { .. } => {
                kept.push(Event { thread: Some(thread.to_owned()), ..event });
            }
            _ => {}
        }
    }
    state.absorb(kept, Origin::Thread);
}
