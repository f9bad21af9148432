//! The connections that are watched, and which of them follows which session.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use sayso_desk::hosted::{Connection, Health, HealthState, Mode, Reach};
use sayso_desk::{Change, Result};
use sayso_policy::Source;
use tokio::task::{JoinHandle, spawn_local};

use super::budget::Need;
use super::discovery::Discovery;
use super::link::{Link, Shared};
use super::session::{Followed, Stream};
use crate::managed::connect::rehome_orphans;
use crate::managed::wire::Session;

/// A task that ends when it is dropped.
struct Task(JoinHandle<()>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Watched {
    link: Rc<Link>,
    discovery: Rc<Discovery>,
    published: Option<Health>,
    task: Task,
}

struct Follower {
    session: Rc<Followed>,
    claim: (Reach, Mode),
    ended_well: Rc<Cell<bool>>,
    task: Task,
}

pub struct Roster {
    shared: Rc<Shared>,
    watched: RefCell<Vec<Watched>>,
    followers: RefCell<HashMap<String, Follower>>,
    /// The connections whose sessions have been taken up.
    resumed: RefCell<Option<Vec<Connection>>>,
}

impl Roster {
    pub fn new(shared: Rc<Shared>) -> Self {
        Self {
            shared,
            watched: RefCell::default(),
            followers: RefCell::default(),
            resumed: RefCell::default(),
        }
    }

    /// Starts and stops watching as connections are saved and removed.
    pub fn follow_connections(self: &Rc<Self>) -> Result<()> {
        let desk = &self.shared.desk;
        let saved: Vec<_> =
            desk.hosted_connections()?.into_iter().map(|(connection, _)| connection).collect();
        if self.resumed.borrow().as_ref() == Some(&saved) {
            return Ok(());
        }
        self.watched.borrow_mut().retain(|watched| saved.contains(&watched.link.connection));
        self.followers.borrow_mut().retain(|_, follower| saved.contains(&follower.session.link.connection));
        for connection in &saved {
            if self.link(&connection.id).is_none() {
                self.start(connection.clone())?;
            }
        }
        rehome_orphans(desk)?;
        let queued: HashSet<_> = desk.queue()?.into_iter().map(|record| record.call.session.id).collect();
        for link in saved.iter().filter_map(|connection| self.link(&connection.id)) {
            for id in link.connection.sessions.iter().filter(|id| !link.ended.borrow().contains_key(*id)) {
                self.follow(&link, id, None, Need::Resume);
            }
            for mark in
                desk.hosted_sessions(&link.connection.id)?.iter().filter(|mark| mark.finished_as.is_none())
            {
                let need = if queued.contains(&mark.session_id) {
                    Need::Resume
                } else {
                    Need::as_of_minutes_ago(10)
                };
                self.follow(&link, &mark.session_id, mark.agent_id.as_deref(), need);
            }
        }
        self.resumed.replace(Some(saved));
        self.publish_health()
    }

    fn start(self: &Rc<Self>, connection: Connection) -> Result<()> {
        let link = Rc::new(Link::new(self.shared.clone(), connection));
        let discovery = Rc::new(Discovery::new(link.clone())?);
        let (roster, unlocking, discovering) = (self.clone(), link.clone(), discovery.clone());
        let task = Task(spawn_local(async move {
            unlocking.unlock().await;
            discovering.run(&roster).await;
        }));
        self.watched.borrow_mut().push(Watched { link, discovery, published: None, task });
        Ok(())
    }

    fn link(&self, id: &str) -> Option<Rc<Link>> {
        self.watched.borrow().iter().find(|it| it.link.connection.id == id).map(|it| it.link.clone())
    }

    /// How many connections share the budget for listings.
    pub fn discoverers(&self) -> u32 {
        self.watched.borrow().iter().map(|it| u32::from(it.link.connection.discovers())).sum()
    }

    pub fn followed(&self, id: &str) -> Option<Rc<Followed>> {
        let followers = self.followers.borrow();
        followers.get(id).filter(|follower| !follower.task.0.is_finished()).map(|it| it.session.clone())
    }

    pub fn followed_by(&self, link: &Rc<Link>) -> Vec<Rc<Followed>> {
        let followers = self.followers.borrow();
        followers.values().map(|it| &it.session).filter(|it| Rc::ptr_eq(&it.link, link)).cloned().collect()
    }

    /// The connection's claim on a session, unless another connection names that session more directly.
    pub fn claim(&self, link: &Link, id: &str, agent: Option<&str>) -> Option<(Reach, Mode)> {
        let claim = link.connection.claim(id, agent)?;
        // Another `all` may be in another workspace, so it has to find the session to take it over.
        let outranks = |other: &Connection| {
            other.base_url == link.connection.base_url
                && other.claim(id, agent).is_some_and(|theirs| theirs.0 > Reach::All && theirs > claim)
        };
        (!self.watched.borrow().iter().any(|other| outranks(&other.link.connection))).then_some(claim)
    }

    /// Follows a session for this connection, unless one with as good a claim already does.
    pub fn follow(&self, link: &Rc<Link>, id: &str, agent: Option<&str>, need: Need) -> Option<Rc<Followed>> {
        let claim = link.connection.claim(id, agent)?;
        let mut followers = self.followers.borrow_mut();
        if followers.get(id).is_some_and(|follower| follower.claim >= claim && !follower.task.0.is_finished())
        {
            return None;
        }
        let session = Followed::new(link.clone(), id.to_owned());
        let ended_well = Rc::new(Cell::new(false));
        let (running, ended) = (session.clone(), ended_well.clone());
        let task = Task(spawn_local(async move {
            running.run(need).await;
            ended.set(true);
        }));
        link.known.borrow_mut().remove(id);
        let follower = Follower { session: session.clone(), claim, ended_well, task };
        if let Some(ousted) = followers.insert(id.to_owned(), follower) {
            ousted.session.link.forget_faults_of(id);
        }
        Some(session)
    }

    /// Like [`Self::follow`], for a session that a listing has just shown.
    pub fn follow_listed(&self, link: &Rc<Link>, session: Session, need: Need) {
        if let Some(followed) = self.follow(link, &session.id, session.agent.id.as_deref(), need) {
            followed.saw(session);
        }
    }

    pub fn deliver_outbox(&self) -> Result<()> {
        let desk = &self.shared.desk;
        for record in
            desk.outbox()?.into_iter().filter(|record| record.call.session.source == Source::Managed)
        {
            let id = &record.call.session.id;
            let followed = match self.followed(id) {
                Some(followed) => Some(followed),
                None => desk.hosted_session(id)?.and_then(|mark| {
                    self.follow(&self.link(&mark.connection_id)?, id, mark.agent_id.as_deref(), Need::Answer)
                }),
            };
            if let Some(followed) = followed {
                followed.deliver(record);
            }
        }
        Ok(())
    }

    /// Clears away the followers that have ended, and starts afresh whatever panicked.
    pub fn reap(&self) {
        let has_panicked = |it: &mut Watched| it.link.connection.discovers() && it.task.0.is_finished();
        for Watched { link, .. } in self.watched.borrow_mut().extract_if(.., has_panicked) {
            self.followers.borrow_mut().retain(|_, follower| !Rc::ptr_eq(&follower.session.link, &link));
            self.resumed.take();
        }
        let ended: Vec<_> = self.followers.borrow_mut().extract_if(|_, it| it.task.0.is_finished()).collect();
        for (id, Follower { session, ended_well, .. }) in ended {
            session.link.forget_faults_of(&id);
            if !ended_well.get() {
                let agent = session.state().snapshot.as_ref().and_then(|snapshot| snapshot.agent.id.clone());
                self.follow(&session.link, &id, agent.as_deref(), Need::Recheck);
            }
        }
    }

    pub fn publish_health(&self) -> Result<()> {
        for watched in self.watched.borrow_mut().iter_mut() {
            let followed = self.followed_by(&watched.link);
            let unread = followed.iter().filter(|it| it.state().read_at.is_none()).count();
            let health = Health {
                following: followed.len(),
                polled: followed.iter().filter(|it| matches!(it.state().stream, Stream::Down(_))).count(),
                catch_up: watched.discovery.backlog.progress(unread),
                ..watched.link.health()
            };
            if watched.published.as_ref() == Some(&health) {
                continue;
            }
            self.shared.desk.set_hosted_health(&watched.link.connection, &health)?;
            if watched.published.as_ref().is_none_or(|before| before.state != health.state) {
                announce(&watched.link.connection, &health);
                self.shared.desk.announce(Change::Queue);
            }
            watched.published = Some(health);
        }
        Ok(())
    }
}

fn announce(connection: &Connection, health: &Health) {
    let (governed, reason) = (connection.describe(), health.reason.as_deref().unwrap_or_default());
    match health.state {
        HealthState::Live => tracing::info!("Live: {governed}."),
        HealthState::Retrying => tracing::warn!("Retrying {governed}: {reason}"),
        HealthState::Refused => {
            tracing::error!("Refused, so no call from {governed} reaches the queue: {reason}")
        }
        HealthState::Ended => tracing::info!("Ended: {reason}"),
        HealthState::Connecting | HealthState::Unwatched => {}
    }
}
