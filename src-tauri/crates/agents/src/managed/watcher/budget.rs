//! Sayso's share of an organisation's read limit, handed out most urgent first.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep_until};

/// Why a read is wanted. The first is served first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A decision, or a call that is known to wait, depends on it.
    Answer,
    /// A listing, which discovery paces by itself.
    Discover,
    /// A session that has just become active, or one whose stream is already open.
    Follow,
    /// A session that has no stream, or whose calls were in the queue when the watcher started.
    Resume,
    /// A session that may have been waiting since before the watcher started. The last active goes first.
    CatchUp(Reverse<Timestamp>),
    /// A second look, in case something was missed.
    Recheck,
}

impl Need {
    /// Catching up on a session that was last active this many minutes ago.
    pub fn as_of_minutes_ago(minutes: i64) -> Self {
        Self::CatchUp(Reverse(Timestamp::now() - SignedDuration::from_mins(minutes)))
    }
}

/// A token bucket whose burst and refill together stay within the budget in any one minute.
struct Bucket {
    tokens: f64,
    filled_at: Instant,
    /// Sends not yet paid for.
    owed: u32,
    paused_until: Instant,
    sends_paused_until: Instant,
    queue: BTreeMap<(Need, u64), oneshot::Sender<()>>,
    tickets: u64,
}

pub struct Budget {
    per_minute: u32,
    bucket: RefCell<Bucket>,
    changed: Notify,
}

impl Budget {
    pub fn new(per_minute: u32) -> Self {
        let now = Instant::now();
        let bucket = Bucket {
            tokens: burst(per_minute),
            filled_at: now,
            owed: 0,
            paused_until: now,
            sends_paused_until: now,
            queue: BTreeMap::new(),
            tickets: 0,
        };
        Self { per_minute, bucket: RefCell::new(bucket), changed: Notify::new() }
    }

    /// The time between reads that together take `percent` of the budget.
    pub fn pace(&self, percent: u32) -> Duration {
        let pace = Duration::from_secs(60 * 100) / self.per_minute.saturating_mul(percent);
        pace.max(Duration::from_millis(20))
    }

    pub async fn read(&self, need: Need) {
        // The sender goes only with the budget, which outlives this borrow.
        let _ = self.enqueue(need).await;
    }

    fn enqueue(&self, need: Need) -> oneshot::Receiver<()> {
        let (grant, granted) = oneshot::channel();
        let mut bucket = self.bucket.borrow_mut();
        bucket.tickets += 1;
        let place = (need, bucket.tickets);
        bucket.queue.insert(place, grant);
        self.changed.notify_one();
        granted
    }

    /// A send never queues behind reads. The API may count it as one, so later reads pay for it.
    pub async fn send(&self) {
        let paused_until = self.bucket.borrow().sends_paused_until;
        if paused_until > Instant::now() {
            sleep_until(paused_until).await;
        }
        let mut bucket = self.bucket.borrow_mut();
        bucket.owed = (bucket.owed + 1).min(self.per_minute / 2);
    }

    pub fn pause_reads(&self, wait: Duration) {
        let mut bucket = self.bucket.borrow_mut();
        bucket.paused_until = bucket.paused_until.max(Instant::now() + wait);
    }

    pub fn pause_everything(&self, wait: Duration) {
        self.pause_reads(wait);
        let mut bucket = self.bucket.borrow_mut();
        bucket.sends_paused_until = bucket.sends_paused_until.max(Instant::now() + wait);
    }

    /// Hands out reads for as long as it is polled.
    pub async fn dispense(&self) {
        loop {
            match self.grant_due(Instant::now()) {
                Some(next) => drop(tokio::time::timeout_at(next, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// Serves whoever can be served, and says when the next one can.
    fn grant_due(&self, now: Instant) -> Option<Instant> {
        let burst = burst(self.per_minute);
        let per_second = (f64::from(self.per_minute) - burst) / 60.0;
        let bucket = &mut *self.bucket.borrow_mut();
        bucket.tokens = burst.min(bucket.tokens + (now - bucket.filled_at).as_secs_f64() * per_second);
        bucket.filled_at = now;
        if bucket.paused_until > now {
            return Some(bucket.paused_until);
        }
        while let Some(first) = bucket.queue.first_entry() {
            // A backlog leaves some tokens in the bucket, so that what is urgent need not wait at all.
            let reserve = if first.key().0 > Need::Follow { burst / 3.0 } else { 0.0 };
            let missing = 1.0 + reserve - bucket.tokens;
            if missing > 0.0 {
                return Some(now + Duration::from_secs_f64(missing / per_second + 0.001));
            }
            if first.remove().send(()).is_ok() {
                // At most one send is paid for per read, so reads keep half the budget.
                bucket.tokens -= if bucket.owed > 0 { 2.0 } else { 1.0 };
                bucket.owed = bucket.owed.saturating_sub(1);
            }
        }
        None
    }
}

fn burst(per_minute: u32) -> f64 {
    (f64::from(per_minute) / 10.0).max(2.0)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// After how many seconds each of these reads is granted, on a clock that jumps.
    fn granted(budget: &Budget, needs: &[Need]) -> Vec<f64> {
        let start = budget.bucket.borrow().filled_at;
        let mut reads: Vec<_> = needs.iter().map(|need| (budget.enqueue(*need), 0.0)).collect();
        let mut now = Some(start);
        while let Some(at) = now {
            now = budget.grant_due(at);
            for (read, time) in &mut reads {
                *time = if read.try_recv().is_ok() { (at - start).as_secs_f64() } else { *time };
            }
        }
        reads.into_iter().map(|(_, time)| time).collect()
    }

    #[test]
    fn no_minute_holds_more_than_the_budget() {
        for per_minute in [10, 300] {
            let times = granted(&Budget::new(per_minute), &[Need::Answer; 700]);
            assert!(times.windows(per_minute as usize + 1).all(|run| run[run.len() - 1] - run[0] >= 60.0));
            assert!(times[699] < 700.0 / (0.79 * f64::from(per_minute)) * 60.0);
        }
    }

    #[test]
    fn an_urgent_read_does_not_wait_behind_a_backlog() {
        let budget = Budget::new(300);
        granted(&budget, &[Need::Recheck; 100]);
        let times = granted(&budget, &[Need::as_of_minutes_ago(9), Need::as_of_minutes_ago(1), Need::Answer]);
        assert!(times[2] == 0.0 && 0.0 < times[1] && times[1] < times[0], "{times:?}");
    }

    #[test]
    fn a_pause_of_reads_holds_no_send() {
        let budget = Budget::new(300);
        budget.pause_reads(Duration::from_secs(7));
        assert!(budget.send().now_or_never().is_some());
        assert!(granted(&budget, &[Need::Answer])[0] >= 7.0);
    }

    #[test]
    fn sends_are_paid_for_with_at_most_half_of_the_reads() {
        let last_read_after = |sends| {
            let budget = Budget::new(300);
            (0..sends).for_each(|_| budget.send().now_or_never().unwrap());
            granted(&budget, &[Need::Answer; 120])[119].round()
        };
        assert_eq!([0, 45, 10_000].map(last_read_after), [20.0, 30.0, 46.0]);
    }
}
