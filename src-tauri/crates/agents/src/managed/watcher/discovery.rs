//! Finding the sessions that are new or at work. The API has no feed of them, only a list by creation time.
//!
//! Three listings share a third of the budget: the newest sessions, the running ones, and a slow sweep of
//! them all, which notices a finished session that worked and stopped again between two looks.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::backoff::Backoff;
use super::budget::Need;
use super::catch_up::{Backlog, Known};
use super::link::{Link, Part};
use super::roster::Roster;
use crate::managed::api::FailureKind;
use crate::managed::wire::{Session, Status};

const RUNNING: [(&str, &str); 2] = [("statuses[]", "running"), ("statuses[]", "rescheduling")];

pub struct Discovery {
    link: Rc<Link>,
    pub backlog: Backlog,
}

/// A walk through a listing, newest first.
#[derive(Default)]
struct Walk {
    cursor: Option<String>,
    ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Sighting {
    /// It may be from before the watcher started.
    First,
    Again,
    JustCreated,
}

impl Discovery {
    pub fn new(link: Rc<Link>) -> sayso_desk::Result<Self> {
        let marks = link.shared.desk.hosted_sessions(&link.connection.id)?.into_iter();
        let finished = |activity| Known::finished(activity, jiff::Timestamp::UNIX_EPOCH);
        link.known.replace(
            marks.filter_map(|mark| Some((mark.session_id.into(), finished(mark.finished_as?)))).collect(),
        );
        Ok(Self { backlog: Backlog::new(link.clone()), link })
    }

    pub async fn run(&self, roster: &Roster) {
        if self.link.connection.discovers() {
            tokio::join!(
                self.list_newest(roster),
                self.list_running(roster),
                self.sweep(roster),
                self.backlog.run(roster)
            );
        }
    }

    fn pace(&self, roster: &Roster, percent: u32) -> Duration {
        let pace = self.link.shared.budget.pace(percent) * roster.discoverers().div_ceil(2);
        pace.max(Duration::from_millis(200))
    }

    async fn list_newest(&self, roster: &Roster) {
        let mut previous: Option<HashSet<String>> = None;
        loop {
            let next_look = Instant::now() + self.pace(roster, 10);
            let (mut walk, mut listed) = (Walk::default(), HashSet::new());
            // Only what is listed ahead of a session that we saw last time is new.
            let mut reached_known = previous.is_none();
            for limit in std::iter::once("25").chain(["100"; 10]) {
                for session in
                    self.page(&mut walk, &[("include_archived", "true")], limit, Need::Discover).await
                {
                    reached_known |= previous.as_ref().is_some_and(|previous| previous.contains(&session.id));
                    listed.insert(session.id.clone());
                    let sighting = match (&previous, reached_known) {
                        (None, _) => Sighting::First,
                        (_, true) => Sighting::Again,
                        (_, false) => Sighting::JustCreated,
                    };
                    self.consider(roster, session, sighting);
                }
                if reached_known || walk.ended {
                    break;
                }
            }
            previous = Some(listed);
            sleep_until(next_look).await;
        }
    }

    async fn list_running(&self, roster: &Roster) {
        let mut sighting = Sighting::First;
        loop {
            let (started, mut walk) = (Instant::now(), Walk::default());
            while !walk.ended {
                let next_page = Instant::now() + self.pace(roster, 14);
                for session in self.page(&mut walk, &RUNNING, "100", Need::Discover).await {
                    self.consider(roster, session, sighting);
                }
                if sighting == Sighting::Again {
                    sleep_until(next_page).await;
                }
            }
            for followed in roster.followed_by(&self.link) {
                if followed
                    .state()
                    .listed
                    .is_some_and(|listed| listed.status == Status::Active && listed.at < started)
                {
                    followed.listed_as(Status::Idle, None);
                }
            }
            sighting = Sighting::Again;
            sleep_until(started + self.pace(roster, 7)).await;
        }
    }

    async fn sweep(&self, roster: &Roster) {
        let mut sighting = Sighting::First;
        loop {
            let (started, mut walk) = (Instant::now(), Walk::default());
            let mut need = Need::Discover;
            while !walk.ended {
                let next_page = Instant::now() + self.pace(roster, 10);
                let sessions = self.page(&mut walk, &[], "100", need).await;
                if sighting == Sighting::First {
                    // Older pages give way to the sessions that were active lately.
                    let reached = sessions.last().and_then(|session| session.updated_at).unwrap_or_default();
                    need = Need::CatchUp(Reverse(reached)).min(Need::as_of_minutes_ago(12));
                }
                sessions.into_iter().for_each(|session| self.consider(roster, session, sighting));
                if sighting == Sighting::Again {
                    sleep_until(next_page).await;
                }
            }
            self.backlog.all_listed();
            // Archived and deleted sessions only show by their absence.
            for followed in roster.followed_by(&self.link) {
                if followed.state().listed.is_some_and(|listed| listed.at < started) && !followed.is_named() {
                    followed.update(|state| state.wants_snapshot = true);
                }
            }
            sighting = Sighting::Again;
            sleep_until(started + self.pace(roster, 2)).await;
        }
    }

    /// The walk's next page, however many tries that takes.
    async fn page(&self, walk: &mut Walk, filter: &[(&str, &str)], limit: &str, need: Need) -> Vec<Session> {
        // The API filters by one agent only, and one listing for several costs less than one for each.
        let agent = match &self.link.connection.agents[..] {
            [agent] => Some(("agent_id", agent.as_str())),
            _ => None,
        };
        let mut backoff = Backoff::up_to_seconds(15);
        loop {
            let page = walk.cursor.as_deref().map(|cursor| ("page", cursor));
            let query: Vec<_> =
                filter.iter().copied().chain([("limit", limit)]).chain(agent).chain(page).collect();
            let listed =
                self.link.read(need, async |api| api.page(&["sessions"], &query, Session::parse).await).await;
            self.link.report(Part::Listing, &listed);
            match listed {
                Ok((sessions, next)) => {
                    walk.ended = next.is_none() || next == walk.cursor;
                    walk.cursor = next;
                    return sessions;
                }
                Err(failure) => {
                    // A cursor may have expired.
                    walk.cursor.take_if(|_| failure.kind == FailureKind::Rejected);
                    sleep(backoff.after(&failure)).await;
                }
            }
        }
    }

    fn consider(&self, roster: &Roster, session: Session, sighting: Sighting) {
        if roster.claim(&self.link, &session.id, session.agent.id.as_deref()).is_none() {
            return;
        }
        let urgent = sighting != Sighting::First;
        let need = match session.updated_at {
            _ if urgent => Need::Follow,
            // Whatever its `updated_at` says, a session at work goes before those that have long been idle.
            updated_at => {
                Need::CatchUp(Reverse(updated_at.unwrap_or_default())).min(Need::as_of_minutes_ago(10))
            }
        };
        if let Some(followed) = roster.followed(&session.id) {
            return match Rc::ptr_eq(&followed.link, &self.link) {
                true => followed.saw(session),
                false => roster.follow_listed(&self.link, session, need),
            };
        }
        let known = self.link.known.borrow().get(&*session.id).copied();
        match (session.status, known) {
            (Status::Terminated | Status::Archived, _) => {
                self.link.known.borrow_mut().remove(&*session.id);
            }
            (Status::Idle, None) if sighting != Sighting::JustCreated => self.backlog.add(session),
            (Status::Idle, Some(known)) if known.activity == session.activity => {
                self.backlog.still_there(session)
            }
            _ => {
                if known.is_some_and(|known| known.activity == session.activity) {
                    self.backlog.distrust_the_listing();
                }
                roster.follow_listed(&self.link, session, need);
            }
        }
    }
}
