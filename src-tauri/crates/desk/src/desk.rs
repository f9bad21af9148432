//! A process's handle on the store.

use sayso_policy::Source;

use crate::platform::bell;
use crate::store::{Durability, Store};
use crate::{Bell, CallId, Change, Error, Home, Record, Result, Session};

const LISTENERS: &str = "listeners";

/// Its methods block, and it can move between threads but not be shared by them.
pub struct Desk {
    home: Home,
    pub(crate) store: Store,
}

impl Desk {
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self { store: Store::open(home)?, home: home.clone() })
    }

    /// The store in this file, only to read its log. `None` if the file is no store.
    pub fn open_to_read(file: &std::path::Path) -> Result<Option<Self>> {
        Ok(Store::open_to_read(file)?
            .map(|store| Self { store, home: Home::at(file.parent().unwrap_or(file)) }))
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// A bell that rings after each change that any process makes.
    pub fn listen(&self) -> Result<Bell> {
        let folder = self.home.run_path(LISTENERS);
        Bell::hang(&folder, &new_id("listener")?).map_err(Error::at(&folder))
    }

    /// Rings every listener's bell. Call it after the commit.
    pub fn announce(&self, change: Change) {
        bell::ring_all(&self.home.run_path(LISTENERS), change);
    }

    /// Fails as a call would on a disk that is full or read-only.
    pub fn try_writing(&self) -> Result<()> {
        self.store.try_writing()
    }

    /// The calls that wait for a person, oldest first.
    pub fn queue(&self) -> Result<Vec<Record>> {
        self.sweep()?;
        self.store.pending()
    }

    pub fn record(&self, call: CallId) -> Result<Record> {
        self.store.record(call)?.ok_or_else(|| Error::NotFound(call.to_string()))
    }

    /// Finds a call by its approval id, else by the agent's own id for it, else by its number in the log.
    pub fn find(&self, id: &str) -> Result<Record> {
        if let Some(record) = self.store.by_approval_id(id)? {
            return Ok(record);
        }
        let mut calls = self.calls_with_id(id)?;
        // Several machines of one member can give their calls the same ids.
        calls.sort_by_key(|record| record.held.is_none());
        let mut calls = calls.into_iter();
        let session = |record: &Record| (record.call.session.source, record.call.session.id.clone());
        let numbered = id.parse().ok().map(|number| self.store.record(CallId(number))).transpose()?.flatten();
        match calls.next() {
            Some(call)
                if numbered
                    .as_ref()
                    .is_some_and(|other| other.is_pending() && other.call.id != call.call.id)
                    && call.is_pending() =>
            {
                Err(Error::Ambiguous(id.to_owned()))
            }
            Some(call) if calls.all(|other| other.held.is_none() && session(&other) == session(&call)) => {
                Ok(call)
            }
            Some(_) => Err(Error::Ambiguous(id.to_owned())),
            None => numbered.ok_or_else(|| Error::NotFound(id.to_owned())),
        }
    }

    /// The calls that an agent gave this id, in any session, newest first.
    pub fn calls_with_id(&self, tool_use_id: &str) -> Result<Vec<Record>> {
        self.store.by_tool_use_id(tool_use_id)
    }

    pub fn find_in_session(
        &self,
        source: Source,
        session_id: &str,
        tool_use_id: &str,
    ) -> Result<Option<Record>> {
        self.store.in_session(source, session_id, tool_use_id)
    }

    /// The sessions that were active last, newest first.
    pub fn sessions(&self, limit: u32) -> Result<Vec<Session>> {
        self.store.sessions(limit)
    }

    /// Shows, or stops showing, that a session waits in its terminal. Its next call also clears this.
    pub fn set_waiting_in_terminal(
        &self,
        source: Source,
        session_id: &str,
        what: Option<&str>,
    ) -> Result<()> {
        if self
            .store
            .write(Durability::Normal, |write| write.set_waiting_in_terminal(source, session_id, what))?
        {
            self.announce(Change::Queue);
        }
        Ok(())
    }
}

/// An id that cannot be guessed and is short enough to type.
pub(crate) fn new_id(prefix: &str) -> Result<String> {
    let random = getrandom::u64().map_err(|error| Error::Store(format!("no random numbers: {error}")))?;
    Ok(format!("{prefix}_{random:016x}"))
}
