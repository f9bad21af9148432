//! Telling the idle sessions that wait from those that are finished. The listing does not say, so each
//! costs one read, once: after that its line in the listing shows whether it has worked since.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use sayso_desk::hosted::CatchUp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::backoff::Backoff;
use super::budget::Need;
use super::link::{Link, Part};
use super::roster::Roster;
use crate::managed::api::{Api, Failure, FailureKind};
use crate::managed::tracker::is_finished;
use crate::managed::wire::{Event, Session};

const AT_ONCE: usize = 8;
/// Snapshots save a read for each session that turns out to wait, and cost memory for each that does not.
const SNAPSHOTS_KEPT: usize = 1000;
/// The history of a session that was active this recently may still lack its last events.
const SETTLING: SignedDuration = SignedDuration::from_secs(10);
/// How many of the finished sessions are lined up at a time for another look.
const AUDIT_BATCH: usize = 1000;
const TRIES_IN_PLACE: u32 = 3;
const TELLING_TYPES: [&str; 7] = [
    "session.status_idle",
    "session.status_running",
    "session.thread_status_idle",
    "agent.tool_use",
    "agent.mcp_tool_use",
    "agent.custom_tool_use",
    "user.message",
];

/// A session that is not followed.
#[derive(Clone, Copy)]
pub struct Known {
    pub activity: i64,
    last_active: Timestamp,
    look: Look,
    /// It was heard of since the last sweep ended.
    is_listed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Due,
    AgainAt(Instant),
    Done,
}

impl Known {
    pub fn finished(activity: i64, last_active: Timestamp) -> Self {
        Self { activity, last_active, look: Look::Done, is_listed: true }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unread {
    /// The last active goes first, and among equals the first listed.
    place: (Timestamp, Reverse<u64>),
    id: Rc<str>,
    agent: Option<Arc<str>>,
    failures: u32,
}

pub struct Backlog {
    link: Rc<Link>,
    /// One block of memory, which goes back to the system once it is empty.
    unread: RefCell<BinaryHeap<Unread>>,
    snapshots: RefCell<HashMap<Rc<str>, Session>>,
    added: Cell<u64>,
    grown: Notify,
    reading: Cell<usize>,
    total: Cell<usize>,
    listing: Cell<bool>,
    caught_up: Cell<bool>,
    listing_shows_activity: Cell<bool>,
}

impl Backlog {
    pub fn new(link: Rc<Link>) -> Self {
        Self {
            unread: RefCell::default(),
            snapshots: RefCell::default(),
            added: Cell::new(0),
            grown: Notify::new(),
            reading: Cell::new(0),
            total: Cell::new(0),
            listing: Cell::new(link.connection.discovers()),
            caught_up: Cell::new(false),
            listing_shows_activity: Cell::new(true),
            link,
        }
    }

    pub fn add(&self, mut session: Session) {
        let last_active = session.updated_at.unwrap_or_default();
        let known = Known { activity: session.activity, last_active, look: Look::Due, is_listed: true };
        let id = Rc::<str>::from(&*session.id);
        self.link.known.borrow_mut().insert(id.clone(), known);
        let agent = session.agent.id.as_deref().map(|agent| self.link.texts.share(agent));
        if self.unread.borrow().len() < SNAPSHOTS_KEPT {
            session.agent.share_tools(&self.link.texts);
            self.snapshots.borrow_mut().insert(id.clone(), session);
        }
        self.enqueue(Unread { place: self.next_place(last_active), id, agent, failures: 0 });
    }

    fn next_place(&self, last_active: Timestamp) -> (Timestamp, Reverse<u64>) {
        (last_active, Reverse(self.added.replace(self.added.get() + 1)))
    }

    fn enqueue(&self, unread: Unread) {
        self.unread.borrow_mut().push(unread);
        self.grown.notify_waiters();
    }

    /// A known session was listed again, unchanged.
    pub fn still_there(&self, session: Session) {
        let look = self.link.known.borrow_mut().get_mut(&*session.id).map(|known| {
            known.last_active = known.last_active.max(session.updated_at.unwrap_or_default());
            known.is_listed = true;
            known.look
        });
        if matches!(look, Some(Look::AgainAt(at)) if at <= Instant::now()) {
            self.add(session);
        }
    }

    /// A sweep has ended. The sessions that it did not meet were archived or deleted, and are forgotten.
    pub fn all_listed(&self) {
        self.listing.set(false);
        let mut known = self.link.known.borrow_mut();
        known.retain(|_, known| std::mem::take(&mut known.is_listed) || known.look == Look::Due);
    }

    /// A session has worked, and its line in the listing did not change.
    pub fn distrust_the_listing(&self) {
        self.listing_shows_activity.set(false);
    }

    /// `unread_followers` are the followed sessions whose history has not been read yet.
    pub fn progress(&self, unread_followers: usize) -> Option<CatchUp> {
        let left = self.unread.borrow().len() + self.reading.get() + unread_followers;
        let (listing, known) = (self.listing.get(), self.link.known.borrow().len());
        self.caught_up.set(self.caught_up.get() || (left == 0 && !listing));
        self.total.set(self.total.get().max(known + unread_followers));
        let total = self.total.get();
        (!self.caught_up.get()).then(|| CatchUp { done: total.saturating_sub(left), total, listing })
    }

    pub async fn run(&self, roster: &Roster) {
        tokio::join!(join_all((0..AT_ONCE).map(|_| self.work(roster))), self.audit(roster));
    }

    async fn work(&self, roster: &Roster) {
        let mut backoff = Backoff::up_to_seconds(30);
        loop {
            let Some(last_active) = self.unread.borrow().peek().map(|first| first.place.0) else {
                self.unread.take();
                self.grown.notified().await;
                continue;
            };
            // The session is chosen once the read is granted, since a newer one may have been listed by then.
            let api = self.link.permit(Need::CatchUp(Reverse(last_active))).await;
            let Some((mut unread, snapshot)) = self.next_due() else { continue };
            self.reading.set(self.reading.get() + 1);
            let finished = self.is_finished(api, &unread.id).await;
            self.reading.set(self.reading.get() - 1);
            self.link.report(Part::History(unread.id.to_string()), &finished);
            match finished {
                Ok(finished) => {
                    backoff.reset();
                    self.conclude(roster, unread, snapshot, finished).await;
                }
                // If it is still there, the next sweep brings it back.
                Err(Failure { kind: FailureKind::NotFound, .. }) => {
                    self.link.known.borrow_mut().remove(&unread.id);
                    self.link.forget_faults_of(&unread.id);
                }
                Err(failure) => {
                    unread.failures += 1;
                    self.reading.set(self.reading.get() + 1);
                    sleep(backoff.after(&failure)).await;
                    self.reading.set(self.reading.get() - 1);
                    let place =
                        if unread.failures < TRIES_IN_PLACE { unread.place.0 } else { Timestamp::MIN };
                    self.enqueue(Unread { place: self.next_place(place), ..unread });
                }
            }
        }
    }

    fn is_due(&self, id: &str) -> bool {
        self.link.known.borrow().get(id).is_some_and(|known| known.look == Look::Due)
    }

    fn next_due(&self) -> Option<(Unread, Option<Session>)> {
        std::iter::from_fn(|| self.unread.borrow_mut().pop()).find_map(|unread| {
            let (is_due, snapshot) =
                (self.is_due(&unread.id), self.snapshots.borrow_mut().remove(&unread.id));
            if !is_due && unread.failures > 0 {
                self.link.forget_faults_of(&unread.id);
            }
            is_due.then_some((unread, snapshot))
        })
    }

    async fn is_finished(&self, api: &Api, id: &str) -> Result<bool, Failure> {
        let mut query = TELLING_TYPES.map(|kind| ("types[]", kind)).to_vec();
        query.extend([("order", "desc"), ("limit", "5")]);
        match self.link.heed(api.page(&["sessions", id, "events"], &query, Event::parse).await) {
            // A server that does not know this filter has its whole history read instead.
            Err(Failure { kind: FailureKind::Rejected, .. }) => Ok(false),
            newest => Ok(is_finished(&newest?.0)),
        }
    }

    async fn conclude(&self, roster: &Roster, unread: Unread, snapshot: Option<Session>, finished: bool) {
        let Unread { id, agent, .. } = unread;
        let link = &self.link;
        let Some(known) = link.known.borrow().get(&id).copied().filter(|known| known.look == Look::Due)
        else {
            return;
        };
        if !finished {
            let need = Need::CatchUp(Reverse(known.last_active)).min(Need::as_of_minutes_ago(0));
            return match snapshot {
                Some(snapshot) => roster.follow_listed(link, snapshot, need),
                None => drop(roster.follow(link, &id, agent.as_deref(), need)),
            };
        }
        let settled = Timestamp::now().duration_since(known.last_active).abs() > SETTLING;
        let look = if settled { Look::Done } else { Look::AgainAt(Instant::now() + SETTLING.unsigned_abs()) };
        link.known.borrow_mut().insert(id.clone(), Known { look, ..known });
        if settled {
            link.store(|desk| {
                desk.mark_hosted_session(&link.connection, &id, agent.as_deref(), Some(known.activity))
            })
            .await;
        }
    }

    /// The next finished sessions, the last active first.
    fn finished_before(&self, reached: Option<&(Timestamp, Rc<str>)>) -> Vec<(Timestamp, Rc<str>)> {
        let known = self.link.known.borrow();
        let mut finished: Vec<_> = (known.iter().filter(|(_, known)| known.look == Look::Done))
            .map(|(id, known)| (known.last_active, id))
            .filter(|place| reached.is_none_or(|(last_active, id)| *place < (*last_active, id)))
            .collect();
        finished.sort_unstable();
        finished
            .iter()
            .rev()
            .take(AUDIT_BATCH)
            .map(|(last_active, id)| (*last_active, Rc::clone(id)))
            .collect()
    }

    /// Nothing promises that a listing shows a short turn, so spare reads go round the finished sessions.
    async fn audit(&self, roster: &Roster) {
        let budget = &self.link.shared.budget;
        let pace = || {
            budget
                .pace(if self.listing_shows_activity.get() { 2 } else { 40 })
                .max(Duration::from_millis(100))
        };
        let mut reached = None;
        loop {
            sleep(pace()).await;
            let batch = self.finished_before(reached.as_ref());
            reached = batch.last().cloned();
            for (_, id) in batch {
                let api = self.link.permit(Need::Recheck).await;
                if self.link.known.borrow().contains_key(&id)
                    && matches!(self.is_finished(api, &id).await, Ok(false))
                {
                    let agent = self
                        .link
                        .shared
                        .desk
                        .hosted_session(&id)
                        .ok()
                        .flatten()
                        .and_then(|mark| mark.agent_id);
                    roster.follow(&self.link, &id, agent.as_deref(), Need::Follow);
                }
                sleep(pace()).await;
            }
        }
    }
}
