//! Who may ask, and of which desk.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sayso_desk::{CallId, Desk, Home, Reviewer};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::operations::OPERATIONS;
use crate::place::Place;
use crate::{ApiError, ErrorCode, Request, Result};

/// Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// See and decide calls.
    Review,
    /// Change the team's members and policy.
    Manage,
    /// Read and change files of the machine that the desk runs on. Only its own window has this.
    Machine,
}

/// Who asks. It comes from the login, never from the request.
#[derive(Debug, Clone)]
pub struct Caller {
    pub reviewer: Reviewer,
    pub access: Access,
}

impl Caller {
    pub fn may(&self, operation: &str) -> bool {
        OPERATIONS.iter().any(|(name, needs)| *name == operation && *needs <= self.access)
    }
}

/// What an operation works with.
pub struct Scene<'a> {
    pub api: &'a Api,
    /// The sample's desk while one is open, else the real one.
    pub desk: &'a Desk,
    pub caller: &'a Caller,
    pub is_sample: bool,
}

/// The arguments of an operation that takes none.
#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Nothing {}

/// What the page is told without asking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(export)]
pub enum DeskEvent {
    /// Calls or sessions changed.
    Changed,
    /// The policy, or something else that `status` reports, changed.
    Status,
    /// An agent was connected or disconnected from the window.
    Connections,
    /// The reviewer asked from outside the window to see this call, or else the queue.
    Show { call: Option<CallId> },
}

pub(crate) type Listener = Arc<dyn Fn(DeskEvent) + Send + Sync>;

pub struct Api {
    pub(crate) real: Arc<Place>,
    pub(crate) sample: Mutex<Option<Arc<Place>>>,
    pub(crate) listener: Listener,
    pub(crate) simulation: crate::simulate::Simulation,
}

impl Api {
    /// Starts to follow the desk. A store that cannot be opened fails each request, so that the page can say why.
    pub fn new(home: Home, on_event: impl Fn(DeskEvent) + Send + Sync + 'static) -> Self {
        let listener: Listener = Arc::new(on_event);
        Self {
            real: Place::open(home, None, Arc::clone(&listener)),
            sample: Mutex::default(),
            simulation: Default::default(),
            listener,
        }
    }

    /// The real home, also while a sample is open.
    pub fn home(&self) -> &Home {
        &self.real.home
    }

    pub fn emit(&self, event: DeskEvent) {
        (self.listener)(event);
    }

    /// Runs one operation and returns its reply as JSON. It blocks, and several may run at once.
    pub fn dispatch(&self, caller: &Caller, request: Request) -> Result<String> {
        if !caller.may(request.name()) {
            return Err(ApiError::new(ErrorCode::Forbidden, "You are not permitted to do that here."));
        }
        let sample = lock(&self.sample).clone();
        let place = sample.as_ref().unwrap_or(&self.real);
        place.with_desk(|desk| request.run(&Scene { api: self, desk, caller, is_sample: sample.is_some() }))
    }
}

/// No value behind these locks is ever half changed, so a panic elsewhere need not spread.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
