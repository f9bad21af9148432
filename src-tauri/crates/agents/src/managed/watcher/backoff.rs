//! Waits that grow while something keeps failing.

use std::time::Duration;

use crate::managed::api::Failure;

pub struct Backoff {
    failures: u32,
    longest: Duration,
}

impl Backoff {
    pub fn up_to_seconds(seconds: u64) -> Self {
        Self { failures: 0, longest: Duration::from_secs(seconds) }
    }

    /// Half a second, doubling, less up to a quarter so that sessions do not retry in step.
    pub fn step(&mut self) -> Duration {
        let wait = Duration::from_millis(500 << self.failures.min(16)).min(self.longest);
        self.failures += 1;
        wait.mul_f64(1.0 - fastrand::f64() / 4.0)
    }

    pub fn after(&mut self, failure: &Failure) -> Duration {
        self.step().max(failure.retry_after.unwrap_or_default())
    }

    /// Returns whether anything had failed.
    pub fn reset(&mut self) -> bool {
        std::mem::take(&mut self.failures) > 0
    }
}
