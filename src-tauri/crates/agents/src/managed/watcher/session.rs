//! One followed session. Its stream, history, intake and deliveries run side by side on this state.
//!
//! There can be thousands, and each keeps room for all that it may await. So whatever makes a request is boxed.

use std::cell::{Ref, RefCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use sayso_desk::hosted::ToolResult;
use sayso_desk::{CallId, Record};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep};

use super::budget::Need;
use super::catch_up::Known;
use super::link::Link;
use crate::managed::tracker::{Lapse, NewCall, Origin, Tracker};
use crate::managed::wire::{Agent, Event, Session, Status};

/// How long the stream gets to tell what a listing or a history has already told.
pub const STREAM_LAG: Duration = Duration::from_secs(1);

pub struct Followed {
    pub id: String,
    pub link: Rc<Link>,
    /// A bulk of answers must not open a connection each.
    pub send_slots: Semaphore,
    state: RefCell<State>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
pub struct State {
    pub tracker: Tracker,
    pub snapshot: Option<Session>,
    pub listed: Option<Listed>,
    /// A listing has told of something, and the stream has until then to tell of it too.
    pub suspicion: Option<Instant>,
    pub wants_snapshot: bool,
    /// The session has ended, and its history is yet to be read for the last time.
    pub ending: Option<Lapse>,

    pub stream: Stream,
    /// How many events the stream has brought.
    pub streamed: u64,
    /// Stream events that wait for the first history.
    pub early: Vec<Event>,
    /// When a history had events that the stream has not brought.
    pub outrun_at: Option<Instant>,
    pub network_recovered: bool,

    pub rereads: Vec<(Instant, Need)>,
    /// When the last complete read of the history began.
    pub read_at: Option<Instant>,
    pub unread_threads: HashMap<String, Need>,
    pub thread_agents: HashMap<String, Agent>,
    pub shell_folders: super::shell_folders::ShellFolders,

    pub inbox: VecDeque<Arrival>,
    /// Calls that the desk has and that are not known to be settled on the platform.
    pub open: HashMap<String, Open>,
    /// Calls that the desk has and that have surely stopped waiting, unanswered.
    pub lapsed: HashMap<String, CallId>,
    /// Calls that had stopped waiting when they were first seen, and may yet turn out to wait.
    pub dormant: Vec<NewCall>,
    pub delivering: HashSet<CallId>,
    /// Those of them whose delivery has not begun.
    pub outgoing: Vec<Record>,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Stream {
    #[default]
    NotYet,
    Open(Instant),
    Down(Instant),
}

#[derive(Clone, Copy)]
pub struct Listed {
    pub at: Instant,
    pub status: Status,
    /// Known only while the session is idle.
    activity: Option<i64>,
    streamed: u64,
}

pub enum Arrival {
    Call(NewCall),
    Result { call: String, result: ToolResult },
    SubagentSaid { call: String, text: String },
}

pub struct Open {
    pub call: CallId,
    pub thread: Option<String>,
    /// It seems to have lapsed, which a history read from this time on will settle.
    pub in_doubt_until: Option<Instant>,
}

impl State {
    pub fn absorb(&mut self, events: impl IntoIterator<Item = Event>, origin: Origin) {
        let news = self.tracker.absorb(events, origin);
        self.inbox.extend(news.calls.into_iter().map(Arrival::Call));
        self.inbox.extend(news.results.into_iter().map(|(call, result)| Arrival::Result { call, result }));
        let need = if self.read_at.is_some() { Need::as_of_minutes_ago(0) } else { Need::Recheck };
        self.unread_threads.extend(news.halted_threads.into_iter().map(|thread| (thread, need)));
        if let Some(snapshot) = &mut self.snapshot {
            snapshot.title = news.title.or(snapshot.title.take());
            if let Some(agent) = news.agent {
                snapshot.agent = agent;
            }
        }
    }

    pub fn take_arrival(&mut self) -> Option<Arrival> {
        let first = self.inbox.pop_front();
        if self.inbox.is_empty() {
            // It may have held a whole history.
            self.inbox.shrink_to_fit();
        }
        first
    }

    pub fn reread_in(&mut self, delay: Duration, need: Need) {
        self.rereads.push((Instant::now() + delay, need));
    }

    /// Whether the history was read at or after this time, or can never be read again.
    pub fn is_read_since(&self, time: Instant) -> bool {
        self.read_at.is_some_and(|read_at| read_at >= time) || self.tracker.gone() == Some(Lapse::Deleted)
    }

    /// Whether every event up to now has come by history or stream.
    pub fn is_current(&self) -> bool {
        matches!(self.stream, Stream::Open(since) if self.is_read_since(since))
    }

    pub fn has_work(&self) -> bool {
        !(self.inbox.is_empty() && self.open.is_empty() && self.delivering.is_empty())
    }

    /// The session's mark, if it is idle and nothing in it needs us.
    fn at_rest(&self) -> Option<(i64, u64)> {
        let activity = self.listed?.activity.filter(|_| self.read_at.is_some() && !self.has_work())?;
        Some((activity, self.streamed))
    }
}

impl Followed {
    pub fn new(link: Rc<Link>, id: String) -> Rc<Self> {
        let (state, changed) = (RefCell::default(), watch::Sender::new(()));
        Rc::new(Self { id, link, send_slots: Semaphore::new(4), state, changed })
    }

    /// Follows the session until it has ended or come to rest.
    pub async fn run(&self, need: Need) {
        // From here on, a restart finds its way back to the session.
        Box::pin(self.remember()).await;
        tokio::select! {
            biased;
            () = self.deliver_all() => {}
            () = self.keep_streaming(need) => {}
            () = self.take_in_arrivals() => {}
            () = self.settle_calls() => {}
            () = self.keep_reading() => {}
            () = self.keep_reading_threads() => {}
            () = self.keep_checking() => {}
            () = self.close_when_gone() => {}
            () = self.come_to_rest(), if !self.is_named() => {}
        }
    }

    pub async fn remember(&self) {
        let agent = self.state().snapshot.as_ref().and_then(|snapshot| snapshot.agent.id.clone());
        self.link
            .store(|desk| desk.mark_hosted_session(&self.link.connection, &self.id, agent.as_deref(), None))
            .await;
    }

    pub fn is_named(&self) -> bool {
        self.link.connection.sessions.contains(&self.id)
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let changed = change(&mut self.state.borrow_mut());
        self.changed.send_replace(());
        changed
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub async fn until<T>(&self, found: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.changes();
        loop {
            if let Some(found) = found(&self.state()) {
                return found;
            }
            // The sender lives as long as `self`.
            let _ = changes.changed().await;
        }
    }

    /// Reads the whole history anew.
    pub async fn reread(&self, need: Need) {
        let asked = Instant::now();
        self.update(|state| state.rereads.push((asked, need)));
        self.until(|state| state.is_read_since(asked).then_some(())).await;
    }

    /// Takes in the session as a listing or a GET has it.
    pub fn saw(&self, mut session: Session) {
        session.agent.share_tools(&self.link.texts);
        self.listed_as(session.status, (session.status == Status::Idle).then_some(session.activity));
        self.update(|state| state.snapshot = Some(session));
    }

    pub fn listed_as(&self, status: Status, activity: Option<i64>) {
        self.update(|state| {
            let now = Listed { at: Instant::now(), status, activity, streamed: state.streamed };
            let before = state.listed.replace(now);
            let ending = match status {
                Status::Archived => Some(Lapse::Archived),
                Status::Terminated => Some(Lapse::Terminated),
                Status::Active | Status::Idle => None,
            };
            if ending.is_some() && state.ending.is_none() {
                state.ending = ending;
                state.reread_in(Duration::ZERO, Need::Follow);
            }
            let Some(before) = before.filter(|_| state.read_at.is_some()) else { return };
            let moved =
                before.status != status || before.activity.is_some_and(|before| Some(before) != activity);
            let unheard =
                before.streamed == now.streamed || state.tracker.is_running() != (status == Status::Active);
            if moved && unheard {
                state.suspicion.get_or_insert(now.at + STREAM_LAG);
            }
        });
    }

    /// Hands the session back to discovery, which from then on only watches its line in the listing.
    async fn come_to_rest(&self) {
        loop {
            let rest = self.until(State::at_rest).await;
            let undisturbed = Box::pin(async {
                sleep(self.link.shared.linger).await;
                self.reread(Need::Recheck).await;
            });
            tokio::select! {
                biased;
                () = self.until(|state| (state.at_rest() != Some(rest)).then_some(())) => continue,
                () = undisturbed => {}
            }
            let link = &self.link;
            link.store(|desk| desk.mark_hosted_session(&link.connection, &self.id, None, Some(rest.0))).await;
            link.known
                .borrow_mut()
                .insert(self.id.as_str().into(), Known::finished(rest.0, jiff::Timestamp::now()));
            return;
        }
    }
}
