//! Closing the entries of calls that stopped waiting without us.

use std::time::Duration;

use sayso_desk::{Answer, CallId, Channel, Closing, Outcome, Reviewer};
use sayso_policy::Source;
use tokio::time::Instant;

use super::backoff::Backoff;
use super::budget::Need;
use super::session::{self, Arrival, Followed};
use crate::managed::tracker::State;

/// A confirmation does not say who sent it.
pub const ANOTHER_CLIENT: &str = "platform:another-client";
/// A withdrawal is final, so a late confirmation or a later idle event gets this long to show up.
const SECOND_THOUGHTS: Duration = Duration::from_secs(1);
const CHASES: u32 = 8;

impl Followed {
    pub async fn settle_calls(&self) {
        let mut changes = self.changes();
        let mut chase = Chase::default();
        loop {
            let (closings, revived) = self.update(|state| {
                chase.missing_calls(state);
                (close_settled(state), revive(state))
            });
            changes.mark_unchanged();
            for (call, closing) in closings {
                self.link.store(|desk| desk.close(call, closing.clone())).await;
            }
            for call in revived {
                self.deliver(self.link.store(|desk| desk.record(call)).await);
            }
            let _ = changes.changed().await;
        }
    }

    /// Returns once the session has ended and nothing of it is left in the queue.
    pub async fn close_when_gone(&self) {
        let how = self.until(|state| state.tracker.gone().filter(|_| !state.has_work())).await;
        // A deleted session has no history, so what an earlier watcher queued may be unknown here.
        let withdrawn = Closing::Withdrawn { why: how.explain().to_owned() };
        let close_all = |desk: &sayso_desk::Desk| {
            for record in desk.queue()? {
                if record.call.session.source == Source::Managed && record.call.session.id == self.id {
                    desk.close(record.call.id, withdrawn.clone())?;
                }
            }
            Ok(())
        };
        self.link.store(close_all).await;
        if self.is_named() {
            self.link.ended.borrow_mut().insert(self.id.clone(), how.explain());
        }
        let (link, never_listed) = (&self.link, Some(0));
        link.store(|desk| desk.mark_hosted_session(&link.connection, &self.id, None, never_listed)).await;
    }
}

fn close_settled(state: &mut session::State) -> Vec<(CallId, Closing)> {
    let mut closings = Vec::new();
    let doubt_ends = Instant::now() + SECOND_THOUGHTS;
    let mut in_doubt = false;
    for (id, mut open) in std::mem::take(&mut state.open) {
        match state.tracker.state(&id) {
            State::Answered(first) => {
                let by = Reviewer { actor: ANOTHER_CLIENT.to_owned(), channel: Channel::Platform };
                let outcome = if first.allow { Outcome::Allow } else { Outcome::Deny };
                let answer = Answer { message: first.message, ..outcome.into() };
                closings.push((open.call, Closing::AnsweredElsewhere { by, answer }));
                state.unread_threads.extend(open.thread.map(|thread| (thread, Need::as_of_minutes_ago(0))));
                continue;
            }
            State::Lapsed(how) if state.is_read_since(open.in_doubt_until.unwrap_or(doubt_ends)) => {
                closings.push((open.call, Closing::Withdrawn { why: how.explain().to_owned() }));
                state.lapsed.insert(id, open.call);
                continue;
            }
            State::Lapsed(_) => {
                in_doubt |= open.in_doubt_until.is_none();
                open.in_doubt_until.get_or_insert(doubt_ends);
            }
            State::Waiting | State::Unknown => open.in_doubt_until = None,
        }
        state.open.insert(id, open);
    }
    if in_doubt {
        state.rereads.push((doubt_ends, Need::Follow));
    }
    closings
}

/// The closed calls that the session turns out to wait for after all, and so still need their answer.
fn revive(state: &mut session::State) -> Vec<CallId> {
    let waits = |id: &String| state.tracker.state(id) == State::Waiting;
    state.inbox.extend(state.dormant.extract_if(.., |call| waits(&call.id)).map(Arrival::Call));
    state.lapsed.extract_if(|id, _| waits(id)).map(|(_, call)| call).collect()
}

/// Rereads the history while an idle event names a call that has not arrived.
#[derive(Default)]
struct Chase {
    events_seen: usize,
    missing: usize,
    running: Option<(Backoff, u32, Instant)>,
}

impl Chase {
    fn missing_calls(&mut self, state: &mut session::State) {
        if std::mem::replace(&mut self.events_seen, state.tracker.events_seen()) != self.events_seen {
            let missing = state.tracker.missing_calls();
            if std::mem::replace(&mut self.missing, missing) < missing {
                self.running =
                    Some((Backoff::up_to_seconds(60), CHASES, state.read_at.unwrap_or_else(Instant::now)));
            }
        }
        let Some((backoff, left, last)) = self.running.as_mut().filter(|_| self.missing > 0) else { return };
        if *left > 0 && state.is_read_since(*last) {
            (*left, *last) = (*left - 1, Instant::now() + backoff.step() / 2);
            state.rereads.push((*last, Need::Answer));
        }
    }
}
