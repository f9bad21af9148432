//! What all requests share.

use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sayso_api::{Api, DeskEvent};
use sayso_desk::team::{Address, Pass, Roster, Standing};
use sayso_desk::{Desk, Home};
use sayso_team::wire::VERSION;
use tokio::sync::{Semaphore, watch};
use tokio::task::spawn_blocking;

use crate::auth::Failures;
use crate::body::LargeBodies;
use crate::events::Streams;
use crate::metrics::Metrics;
use crate::page::PageFiles;
use crate::refusal::{Refusal, Result};

/// SQLite has one writer at a time, so more would only wait for each other.
const DESKS: usize = 3;

pub struct Shared {
    pub home: Home,
    pub url: String,
    pub page: PageFiles,
    pub api: Api,
    /// Keeps the page's longer operations from crowding out calls and decisions.
    pub operations: Arc<Semaphore>,
    /// Changes whenever a page should ask for the queue again.
    pub queue_changes: watch::Receiver<()>,
    pub roster: Mutex<Roster>,
    pub streams: Streams,
    pub failures: Failures,
    pub large_bodies: LargeBodies,
    pub metrics: Metrics,
    spare_desks: Mutex<Vec<Desk>>,
    desks: Arc<Semaphore>,
    _only_server: File,
}

impl Shared {
    pub fn new(
        home: &Home,
        address: &Address,
        page: PageFiles,
        only_server: File,
    ) -> sayso_desk::Result<Self> {
        let (changed, queue_changes) = watch::channel(());
        let on_event = move |event| {
            if event == DeskEvent::Changed {
                changed.send_replace(());
            }
        };
        Ok(Self {
            home: home.clone(),
            url: address.url.clone(),
            page,
            // It also closes the calls whose time is up.
            api: Api::new(home.clone(), on_event),
            operations: Arc::new(Semaphore::new(4)),
            queue_changes,
            roster: Mutex::new(Roster::open(home)?),
            streams: Streams::default(),
            failures: Failures::default(),
            large_bodies: LargeBodies::default(),
            metrics: Metrics::default(),
            spare_desks: Mutex::default(),
            desks: Arc::new(Semaphore::new(DESKS)),
            _only_server: only_server,
        })
    }

    pub async fn with_desk<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Desk) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = Arc::clone(&self.desks).acquire_owned().await.map_err(Refusal::unavailable)?;
        let shared = Arc::clone(self);
        let run = move || {
            let spare = lock(&shared.spare_desks).pop();
            let desk = spare.map_or_else(|| Desk::open(&shared.home), Ok)?;
            let done = work(&desk);
            lock(&shared.spare_desks).push(desk);
            drop(turn);
            done
        };
        spawn_blocking(run).await.map_err(Refusal::unavailable)?
    }

    /// The same, if the token still works when its turn has come.
    pub async fn with_desk_for<T: Send + 'static>(
        self: &Arc<Self>,
        pass: Pass,
        work: impl FnOnce(&Desk, &Pass) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = Arc::clone(self);
        self.with_desk(move |desk| shared.confirm(&pass).and_then(|()| work(desk, &pass))).await
    }
}

/// The part of a [`Standing`] that is the same for all.
#[derive(PartialEq)]
pub struct Rules {
    policy: String,
    policy_broken: Option<String>,
    hosted: Vec<sayso_desk::hosted::Connection>,
}

impl Rules {
    pub fn of(desk: &Desk) -> sayso_desk::Result<Self> {
        let current = desk.policy()?;
        let (policy, policy_broken) = (current.policy.text().to_owned(), current.broken.clone());
        Ok(Self {
            policy,
            policy_broken,
            hosted: desk.hosted_connections()?.into_iter().map(|(connection, _)| connection).collect(),
        })
    }

    pub fn for_member(&self, pass: &Pass) -> Standing {
        Standing {
            member: pass.member.clone(),
            role: pass.role,
            version: VERSION.to_owned(),
            policy: self.policy.clone(),
            policy_broken: self.policy_broken.clone(),
            hosted: self.hosted.clone(),
        }
    }
}

/// No value behind these locks is ever half changed, so a panic elsewhere need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
