//! Sending an answer to its session, and finding out from the session's own log what became of it.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use sayso_desk::hosted::Mode;
use sayso_desk::{Delivery, Outcome, Record, Status, WriteBack};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::backoff::Backoff;
use super::budget::Need;
use super::link::Part;
use super::session::{self, Followed, Open, STREAM_LAG};
use super::settling::ANOTHER_CLIENT;
use crate::managed::api::{Failure, FailureKind, Receipt};
use crate::managed::tracker::{Answer, Lapse, State};

/// The API's limit is 10,000 characters, which may mean bytes.
const MAX_DENY_MESSAGE_BYTES: usize = 10_000;
/// How often the history is read for a confirmation that was accepted, before it is sent again.
const LOOKS_FOR_ACCEPTED: u32 = 4;
const NOT_OURS_TO_SEND: &str =
    "The connection only observes, so nothing was sent. The call may still wait on the platform.";

/// What may be in the session's log because of us.
#[derive(Default)]
struct Attempts {
    stored: Vec<String>,
    /// One of them may have been stored under an id that we never heard.
    unaccounted: bool,
}

impl Attempts {
    fn any(&self) -> bool {
        self.unaccounted || !self.stored.is_empty()
    }
}

impl Followed {
    /// Takes on a record's write-back, unless that is under way.
    pub fn deliver(&self, record: Record) {
        if record.write_back.is_none() || self.state().delivering.contains(&record.call.id) {
            return;
        }
        self.update(|state| {
            state.delivering.insert(record.call.id);
            let thread = record.call.context.subagent.as_ref().map(|subagent| subagent.id.clone());
            let open = Open { call: record.call.id, thread, in_doubt_until: None };
            state.open.entry(record.call.tool_use_id.clone()).or_insert(open);
            // If the session is no longer followed, the record is still in the outbox.
            state.outgoing.push(record);
        });
    }

    pub async fn deliver_all(&self) {
        let batches = stream::repeat(()).then(async |()| {
            self.until(|state| (!state.outgoing.is_empty()).then_some(())).await;
            stream::iter(self.update(|state| std::mem::take(&mut state.outgoing))).map(Box::new)
        });
        let deliveries = batches.flatten().for_each_concurrent(None, async |record| {
            let Some(answer) = &record.write_back else { return };
            let by_a_person = matches!(record.status(), Some(Status::Approved | Status::Denied));
            let delivery = if by_a_person || self.link.connection.mode == Mode::Enforce {
                Box::pin(self.see_through(&record, answer)).await
            } else {
                self.update(|state| state.open.remove(&answer.tool_use_id));
                Delivery::Gone { why: NOT_OURS_TO_SEND.to_owned() }
            };
            self.link.store(|desk| desk.record_delivery(record.call.id, &delivery)).await;
            self.update(|state| state.delivering.remove(&record.call.id));
            self.link.report(Part::Sending(self.id.clone()), &Ok(()));
        });
        deliveries.await;
    }

    async fn see_through(&self, record: &Record, answer: &WriteBack) -> Delivery {
        let (id, event) = (&answer.tool_use_id, confirmation(answer));
        let sent_before = matches!(record.delivery, Some(Delivery::Sent | Delivery::Delivered));
        let mut attempts = Attempts { unaccounted: sent_before, ..Attempts::default() };
        if sent_before {
            // An earlier watcher died around its send, which may not be readable yet.
            sleep(STREAM_LAG).await;
        }
        if sent_before || self.state().read_at.is_none() {
            self.reread(Need::Answer).await;
        }
        let mut backoff = Backoff::up_to_seconds(120);
        loop {
            // A call that seems to have lapsed is neither answered nor given up until that is sure.
            let state = self.until(|state| sure_state(state, id)).await;
            match state {
                State::Answered(first) => return judge_answer(&event, &first, &attempts),
                State::Lapsed(how) => {
                    return judge_lapse(answer, how, self.state().tracker.has_confirmation(id), &attempts);
                }
                State::Waiting | State::Unknown => {}
            }
            let Some(sent) = self.send(record, &event).await else { continue };
            let (looks, least_wait) = match &sent {
                Ok(Receipt::Stored(event_id)) => {
                    attempts.stored.push(event_id.clone());
                    (LOOKS_FOR_ACCEPTED, Duration::ZERO)
                }
                Ok(Receipt::Accepted) => {
                    attempts.unaccounted = true;
                    (LOOKS_FOR_ACCEPTED, Duration::ZERO)
                }
                Err(Failure { kind: FailureKind::Unavailable, retry_after, .. }) => {
                    attempts.unaccounted = true;
                    (1, STREAM_LAG.max(retry_after.unwrap_or_default()))
                }
                Ok(Receipt::Dropped) | Err(_) => {
                    let limited =
                        sent.as_ref().is_err_and(|failure| failure.kind == FailureKind::RateLimited);
                    self.update(|state| state.wants_snapshot |= !limited);
                    (1, sent.as_ref().err().and_then(|failure| failure.retry_after).unwrap_or_default())
                }
            };
            self.link.report(Part::Sending(self.id.clone()), &sent);
            let stops_waiting = self.until(|state| (!still_waits(state, id)).then_some(()));
            let look_again = async {
                for _ in 0..looks {
                    sleep(backoff.step().max(least_wait)).await;
                    self.reread(Need::Answer).await;
                }
            };
            tokio::select! {
                biased;
                () = stops_waiting => {}
                () = look_again => {}
            }
        }
    }

    /// Returns `None`, and sends nothing, if the call has stopped waiting by the time that its turn comes.
    async fn send(&self, record: &Record, event: &Value) -> Option<Result<Receipt, Failure>> {
        if !self.state().is_current() && self.state().read_at.is_none_or(|at| at.elapsed() > STREAM_LAG / 4) {
            // Another client may have answered unheard. Still, an answer does not wait long for a read.
            let _ = timeout(STREAM_LAG, self.reread(Need::Answer)).await;
        }
        let _slot = self.send_slots.acquire().await;
        self.link.ready_to_send().await;
        if !still_waits(&self.state(), &record.call.tool_use_id) {
            return None;
        }
        // On disk first, so that after a crash a confirmation in the log can be told from another client's.
        self.link.store(|desk| desk.record_delivery(record.call.id, &Delivery::Sent)).await;
        Some(self.link.send(&self.id, event).await)
    }
}

/// A call that the desk has was seen to ask, even if the history does not show it yet.
fn still_waits(state: &session::State, id: &str) -> bool {
    matches!(state.tracker.state(id), State::Waiting | State::Unknown)
}

fn sure_state(state: &session::State, id: &str) -> Option<State> {
    Some(state.tracker.state(id)).filter(|it| !matches!(it, State::Lapsed(_)) || !state.open.contains_key(id))
}

fn confirmation(answer: &WriteBack) -> Value {
    let mut event =
        json!({"type": "user.tool_confirmation", "tool_use_id": answer.tool_use_id, "result": answer.effect});
    if let (Outcome::Deny, Some(message)) = (answer.effect, &answer.message) {
        event["deny_message"] = message[..message.floor_char_boundary(MAX_DENY_MESSAGE_BYTES)].into();
    }
    event
}

fn judge_answer(ours: &Value, first: &Answer, attempts: &Attempts) -> Delivery {
    let says_the_same = first.allow == (ours["result"] == "allow")
        && first.message.as_ref().is_none_or(|message| ours["deny_message"] == **message);
    let may_be_ours = match &first.event_id {
        Some(event_id) => attempts.unaccounted || attempts.stored.contains(event_id),
        None => attempts.any(),
    };
    if says_the_same && may_be_ours {
        let has_our_id = first.event_id.as_ref().is_some_and(|id| attempts.stored.contains(id));
        return match has_our_id || first.message.is_some() || ours["deny_message"].is_null() {
            true => Delivery::Delivered,
            false => Delivery::Unknown {
                why: "The call was denied, and the log does not show our message.".to_owned(),
            },
        };
    }
    let effect = if first.allow { Outcome::Allow } else { Outcome::Deny };
    Delivery::Superseded { actor: ANOTHER_CLIENT.to_owned(), effect }
}

/// `came_too_late` says that the log has a confirmation, after the event that ended the wait.
fn judge_lapse(answer: &WriteBack, how: Lapse, came_too_late: bool, attempts: &Attempts) -> Delivery {
    let may_have_counted = attempts.any() && !came_too_late;
    match how {
        Lapse::RAN if may_have_counted && answer.effect == Outcome::Allow => Delivery::Delivered,
        Lapse::Closed { .. } | Lapse::Deleted if may_have_counted => Delivery::Unknown {
            why: format!("{} The answer was sent, and the log does not show it.", how.explain()),
        },
        _ => Delivery::Gone { why: how.explain().to_owned() },
    }
}
