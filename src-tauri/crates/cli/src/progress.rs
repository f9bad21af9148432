//! A progress bar on standard error, for a run that takes long enough to wonder.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const FIRST_AFTER: Duration = Duration::from_millis(300);
const AGAIN_AFTER: Duration = Duration::from_millis(80);
const WIDTH: u64 = 30;

/// Runs `work`, which reports bytes done and bytes in all.
pub fn showing<T>(work: impl FnOnce(sayso_simulate::Progress) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(&|_, _| {});
    }
    let first_at = Instant::now() + FIRST_AFTER;
    let next_at = Mutex::new(first_at);
    let result = work(&|done, total| {
        let Some(mut next_at) = next_at.try_lock().ok().filter(|at| Instant::now() >= **at) else { return };
        *next_at = Instant::now() + AGAIN_AFTER;
        let full = WIDTH * done.min(total) / total.max(1);
        let bar = "█".repeat(full as usize) + &"░".repeat((WIDTH - full) as usize);
        let _ = write!(io::stderr(), "\r{bar} {} of {} MB", done / 1_000_000, total / 1_000_000);
    });
    if next_at.into_inner().is_ok_and(|at| at != first_at) {
        let _ = write!(io::stderr(), "\r\x1b[K");
    }
    result
}
