//! One connection while it is watched: its way to the API, within the budget, and what is wrong with it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use sayso_desk::Desk;
use sayso_desk::hosted::{Connection, Health, HealthState};
use serde_json::Value;
use tokio::sync::{Notify, Semaphore, SetOnce};
use tokio::time::{Instant, sleep, timeout_at};

use super::backoff::Backoff;
use super::budget::{Budget, Need};
use super::catch_up::Known;
use crate::managed::api::{Api, Failure, FailureKind, Receipt};
use crate::managed::connect::open_api;
use crate::managed::shared_texts::SharedTexts;

/// What all connections have in common.
pub struct Shared {
    pub desk: Desk,
    pub budget: Budget,
    pub linger: Duration,
    pub stream_slots: Semaphore,
    /// How many sessions are polled for want of a stream.
    pub polled: Cell<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Store,
    Listing,
    History(String),
    Sending(String),
}

struct Refusal {
    failure: Failure,
    confirmed: bool,
    next_try: Instant,
    backoff: Backoff,
}

pub struct Link {
    pub shared: Rc<Shared>,
    pub connection: Connection,
    /// What discovery knows of the sessions that are not followed.
    pub known: RefCell<HashMap<Rc<str>, Known>>,
    /// Why each named session that has ended is no longer followed.
    pub ended: RefCell<BTreeMap<String, &'static str>>,
    pub texts: SharedTexts,
    api: SetOnce<Api>,
    refusal: RefCell<Option<Refusal>>,
    key_accepted: Notify,
    has_answered: Cell<bool>,
    faults: RefCell<BTreeMap<Part, Failure>>,
}

impl Link {
    pub fn new(shared: Rc<Shared>, connection: Connection) -> Self {
        Self {
            shared,
            connection,
            known: RefCell::default(),
            ended: RefCell::default(),
            texts: SharedTexts::default(),
            api: SetOnce::new(),
            refusal: RefCell::default(),
            key_accepted: Notify::new(),
            has_answered: Cell::new(false),
            faults: RefCell::default(),
        }
    }

    /// Fetches the key, for as long as that takes: a keychain may be locked.
    pub async fn unlock(&self) {
        loop {
            match open_api(self.shared.desk.home(), &self.connection).await {
                Ok(api) => {
                    self.refusal.take();
                    return drop(self.api.set(api));
                }
                Err(failure) => self.refuse(failure, true),
            }
            sleep(Duration::from_secs(10)).await;
        }
    }

    /// Waits for the turn of one read. Pass its result to [`Self::heed`].
    pub async fn permit(&self, need: Need) -> &Api {
        let api = Box::pin(self.usable_api()).await;
        self.shared.budget.read(need).await;
        api
    }

    pub async fn read<T>(
        &self,
        need: Need,
        read: impl AsyncFnOnce(&Api) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.heed(Box::pin(read(self.permit(need).await)).await)
    }

    /// Waits until a send may go.
    pub async fn ready_to_send(&self) {
        self.usable_api().await;
        self.shared.budget.send().await;
    }

    pub async fn send(&self, session: &str, event: &Value) -> Result<Receipt, Failure> {
        let sent = self.heed(self.api.wait().await.send(session, event).await);
        if let Err(Failure { kind: FailureKind::RateLimited, retry_after: Some(wait), .. }) = sent {
            self.shared.budget.pause_everything(wait);
        }
        sent
    }

    /// While the key is refused, one request now and then tries it again, and the others wait for that.
    async fn usable_api(&self) -> &Api {
        let api = self.api.wait().await;
        loop {
            let next_try = match &mut *self.refusal.borrow_mut() {
                None => return api,
                Some(refusal) if refusal.next_try <= Instant::now() => {
                    refusal.next_try = Instant::now() + refusal.backoff.step();
                    return api;
                }
                Some(refusal) => refusal.next_try,
            };
            let _ = timeout_at(next_try, self.key_accepted.notified()).await;
        }
    }

    /// Acts on what an answer says about the key and the rate limit.
    pub fn heed<T>(&self, answer: Result<T, Failure>) -> Result<T, Failure> {
        match answer.as_ref().map_err(|failure| (failure.kind, failure)) {
            Ok(_) | Err((FailureKind::NotFound | FailureKind::Rejected, _)) => {
                self.has_answered.set(true);
                if self.refusal.take().is_some() {
                    self.key_accepted.notify_waiters();
                }
            }
            Err((FailureKind::KeyRefused, failure)) => self.refuse(failure.clone(), false),
            Err((FailureKind::RateLimited, failure)) => {
                self.shared.budget.pause_reads(failure.retry_after.unwrap_or(Duration::from_secs(1)));
            }
            Err(_) => {}
        }
        answer
    }

    /// One 401 may be a glitch. The second is reported.
    fn refuse(&self, failure: Failure, confirmed: bool) {
        match &mut *self.refusal.borrow_mut() {
            Some(refusal) => (refusal.failure, refusal.confirmed) = (failure, true),
            none => {
                let mut backoff = Backoff::up_to_seconds(30);
                *none =
                    Some(Refusal { failure, confirmed, next_try: Instant::now() + backoff.step(), backoff });
            }
        }
    }

    pub fn report<T>(&self, part: Part, outcome: &Result<T, Failure>) {
        match outcome {
            Ok(_) => self.faults.borrow_mut().remove(&part),
            Err(failure) => self.faults.borrow_mut().insert(part, failure.clone()),
        };
    }

    pub fn forget_faults_of(&self, session: &str) {
        self.faults
            .borrow_mut()
            .retain(|part, _| !matches!(part, Part::History(id) | Part::Sending(id) if id == session));
    }

    /// Repeats a write until the store takes it, so that a full disk or a held lock loses nothing.
    pub async fn store<T>(&self, mut write: impl FnMut(&Desk) -> sayso_desk::Result<T>) -> T {
        loop {
            match write(&self.shared.desk) {
                Ok(value) => {
                    self.report(Part::Store, &Ok(()));
                    return value;
                }
                Err(error) => {
                    tracing::error!("{error}");
                    self.report::<()>(Part::Store, &Err(Failure::unavailable(error.to_string())));
                }
            }
            Box::pin(sleep(Duration::from_secs(1))).await;
        }
    }

    /// The state and its reason. The counts are the caller's to fill in.
    pub fn health(&self) -> Health {
        let (faults, ended) = (self.faults.borrow(), self.ended.borrow());
        let calm = if self.has_answered.get() { HealthState::Live } else { HealthState::Connecting };
        let state_for = |failure: &Failure| match failure.kind {
            FailureKind::Forbidden | FailureKind::NotFound => HealthState::Refused,
            _ => HealthState::Retrying,
        };
        let (state, reason) =
            match (&*self.refusal.borrow(), faults.first_key_value(), ended.first_key_value()) {
                (Some(Refusal { confirmed: true, failure, .. }), ..) => {
                    (HealthState::Refused, failure.to_string())
                }
                (Some(Refusal { failure, .. }), ..) => (HealthState::Retrying, failure.to_string()),
                (_, Some((Part::Store | Part::Listing, failure)), _) => {
                    (state_for(failure), failure.to_string())
                }
                (_, Some((Part::History(id) | Part::Sending(id), failure)), _) => {
                    let is_all_there_is =
                        !self.connection.discovers() && self.connection.sessions.len() <= faults.len();
                    let state = if is_all_there_is { state_for(failure) } else { HealthState::Retrying };
                    (state, format!("session {id}: {failure}"))
                }
                (.., Some((id, why))) => {
                    let nothing_left =
                        !self.connection.discovers() && self.connection.sessions.len() == ended.len();
                    (if nothing_left { HealthState::Ended } else { calm }, format!("{id}: {why}"))
                }
                _ => return Health::new(calm),
            };
        Health { reason: Some(reason), ..Health::new(state) }
    }
}
