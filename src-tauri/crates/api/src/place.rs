//! One store: connections to lend to requests, and a thread that tells when it changes.

use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use sayso_desk::{Change, Delivery, Desk, Home};
use tempfile::TempDir;

use crate::api::{Listener, lock};
use crate::{DeskEvent, Result};

/// How often deadlines, dead waiters and the policy file are looked at, since none of them rings.
const ROUND: Duration = Duration::from_secs(1);
/// A round over many waiters takes longer, so it comes less often and stays this small a share of the time.
const ROUND_SHARE: u32 = 300;
const LONGEST_ROUND: Duration = Duration::from_secs(15);
/// Calls that need nobody are reported together, so that the window does not compete with their hooks.
const LOG_DELAY: Duration = Duration::from_millis(300);
const SPARE_DESKS: usize = 3;

pub(crate) struct Place {
    pub home: Home,
    spare: Mutex<Vec<Desk>>,
    /// A sample's folder, which is deleted with the place.
    throwaway: Option<TempDir>,
}

impl Place {
    pub fn open(home: Home, throwaway: Option<TempDir>, listener: Listener) -> Arc<Self> {
        let place = Arc::new(Self { home, spare: Mutex::default(), throwaway });
        let weak = Arc::downgrade(&place);
        thread::spawn(move || {
            while let Err(error) = follow(&weak, &listener) {
                tracing::warn!("cannot follow the desk: {error}");
                listener(DeskEvent::Changed);
                thread::sleep(2 * ROUND);
            }
        });
        place
    }

    pub fn with_desk<T>(&self, work: impl FnOnce(&Desk) -> Result<T>) -> Result<T> {
        let spare = lock(&self.spare).pop();
        let desk = spare.map_or_else(|| Desk::open(&self.home), Ok)?;
        // After a failure the connection is dropped, in case it is to a store that has been moved away.
        let done = work(&desk)?;
        let mut spare = lock(&self.spare);
        if spare.len() < SPARE_DESKS {
            spare.push(desk);
        }
        Ok(done)
    }
}

/// Returns `Ok` once the place is gone.
fn follow(weak: &Weak<Place>, listener: &Listener) -> sayso_desk::Result<()> {
    let Some(place) = weak.upgrade() else { return Ok(()) };
    let desk = Desk::open(&place.home)?;
    let bell = desk.listen()?;
    let is_sample = place.throwaway.is_some();
    drop(place);

    let (mut position, mut policy) = (None, None);
    let mut next_round = Instant::now();
    while weak.strong_count() > 0 {
        let change = bell.wait(next_round.saturating_duration_since(Instant::now()));
        let started = Instant::now();
        if change == Some(Change::Log) {
            next_round = next_round.min(started + LOG_DELAY);
        }
        let is_round = started >= next_round;
        if change != Some(Change::Queue) && !is_round {
            continue;
        }
        let before = position.replace(desk.log_position()?);
        if change == Some(Change::Queue) || before != position {
            listener(DeskEvent::Changed);
        }
        if is_sample {
            // No agent waits behind a sample, so nothing else would take its answers.
            desk.outbox()?
                .iter()
                .try_for_each(|sent| desk.record_delivery(sent.call.id, &Delivery::Delivered))?;
        }
        if is_round {
            desk.sweep()?;
            next_round = Instant::now() + (started.elapsed() * ROUND_SHARE).clamp(ROUND, LONGEST_ROUND);
            let current = desk.policy()?;
            let seen = Some((
                current.policy.text().to_owned(),
                current.broken.clone(),
                current.team_link().cloned(),
            ));
            if policy != seen {
                policy = seen;
                desk.adopt_policy()?;
                listener(DeskEvent::Status);
            }
        }
    }
    Ok(())
}
