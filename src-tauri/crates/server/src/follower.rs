//! The thread that reads each change of the store once, whichever process made it, and tells those who listen.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use sayso_desk::team::Roster;
use sayso_desk::{Bell, CallId, Desk, Record, Result};

use crate::events::ROWS_PER_BATCH;
use crate::shared::{Rules, Shared};
use crate::webhooks::Notifier;

/// How often the policy file and expired passes are looked at, since neither rings.
const ROUND: Duration = Duration::from_millis(250);
const ROUNDS_PER_EXPIRY_CHECK: u32 = 8;
/// Changes that come closer together than this go out in one write to each reader.
const GATHER: Duration = Duration::from_millis(8);

struct Follower {
    shared: Arc<Shared>,
    desk: Desk,
    roster: Roster,
    notifier: Notifier,
    position: i64,
    waiting: HashSet<CallId>,
    rules: Rules,
    roster_generation: Option<i64>,
}

pub fn start(shared: &Arc<Shared>, notifier: Notifier) -> Result<()> {
    let desk = Desk::open(&shared.home)?;
    let bell = desk.listen()?;
    log_edited_policy(&desk)?;
    let follower = Follower {
        shared: Arc::clone(shared),
        roster: Roster::open(&shared.home)?,
        notifier,
        position: desk.log_position()?,
        waiting: desk.waiting()?.iter().map(|call| call.id).collect(),
        rules: Rules::of(&desk)?,
        roster_generation: None,
        desk,
    };
    thread::spawn(move || follower.run(&bell));
    Ok(())
}

/// A pushed policy is in the log already, under its admin's name.
fn log_edited_policy(desk: &Desk) -> Result<()> {
    desk.change_team_policy("file:policy.json", || Ok(()))
}

impl Follower {
    fn run(mut self, bell: &Bell) {
        let (mut next_round, mut rounds) = (Instant::now(), 0_u32);
        loop {
            bell.wait(next_round.saturating_duration_since(Instant::now()));
            let started = Instant::now();
            let is_round = started >= next_round;
            if is_round {
                (next_round, rounds) = (started + ROUND, rounds.wrapping_add(1));
                self.roster_generation.take_if(|_| rounds % ROUNDS_PER_EXPIRY_CHECK == 0);
            }
            if let Err(error) =
                self.pass_on_calls().and_then(|has_other_news| self.pass_on_rules(is_round || has_other_news))
            {
                tracing::warn!("cannot follow the desk: {error}");
                thread::sleep(4 * ROUND);
            }
            thread::sleep(GATHER.saturating_sub(started.elapsed()));
        }
    }

    /// Returns whether the log grew by anything but entries, such as a new policy.
    fn pass_on_calls(&mut self) -> Result<bool> {
        let mut has_other_news = false;
        let end = self.desk.log_position()?;
        loop {
            let records = self.desk.entries_changed_since(self.position, ROWS_PER_BATCH)?;
            // After the reading, so that nobody is sent what was stored after their revocation.
            self.end_revoked_streams()?;
            if self.position >= end {
                return Ok(has_other_news);
            }
            self.position = end.min(self.position + i64::from(ROWS_PER_BATCH));
            records.iter().for_each(|record| self.count(record));
            if records.is_empty() {
                has_other_news = true;
            } else {
                self.shared.streams.publish_calls(records, self.position);
            }
            if self.position >= end {
                return Ok(has_other_news);
            }
        }
    }

    fn count(&mut self, record: &Record) {
        if record.is_pending() {
            if self.waiting.insert(record.call.id) {
                self.shared.metrics.held.add();
                self.notifier.announce(record);
            }
        } else if self.waiting.remove(&record.call.id) {
            self.shared.metrics.count_ending(record);
        }
    }

    fn end_revoked_streams(&mut self) -> Result<()> {
        let generation = Some(self.roster.generation()?);
        if generation != self.roster_generation {
            self.shared
                .streams
                .keep_only(|| Ok(self.roster.passes()?.iter().map(|pass| pass.id).collect()))?;
            self.roster_generation = generation;
        }
        Ok(())
    }

    fn pass_on_rules(&mut self, may_differ: bool) -> Result<()> {
        let Some(rules) = may_differ.then(|| Rules::of(&self.desk)).transpose()? else { return Ok(()) };
        if rules != self.rules {
            log_edited_policy(&self.desk)?;
            self.shared.streams.publish_rules(&rules);
            self.rules = rules;
        }
        Ok(())
    }
}
