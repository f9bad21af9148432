//! The watcher: it follows every connection's sessions, queues what waits and delivers the answers.
//!
//! It has a thread of its own, where its tasks share one [`Desk`] and take no locks.

mod backoff;
mod budget;
mod catch_up;
mod delivery;
mod discovery;
mod intake;
mod link;
mod reading;
mod roster;
mod session;
mod settling;
mod shell_folders;

use std::cell::Cell;
use std::fs::{File, TryLockError};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sayso_desk::{Bell, Change, Desk, Home};
use serde::Deserialize;
use tokio::sync::{Notify, Semaphore, oneshot};
use tokio::time::{Instant, sleep, timeout};

use self::budget::Budget;
use self::link::Shared;
use self::roster::Roster;
use super::Error;

const LOCK: &str = "watcher";
/// The longest that a lost ring, a freed lock or a change of health goes unnoticed.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// The `[managed]` table of `config.toml`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    reads_per_minute: u32,
    /// How long a finished session keeps its stream, which costs no reads and shows its next turn at once.
    linger_seconds: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { reads_per_minute: 300, linger_seconds: 300 }
    }
}

impl Config {
    pub fn read(home: &Home) -> Result<Self, Error> {
        match home.config::<Self>("managed")? {
            config if config.reads_per_minute >= 10 => Ok(config),
            _ => Err(Error::Invalid(format!(
                "{}: reads_per_minute must be at least 10",
                home.config_path().display()
            ))),
        }
    }
}

/// Watches until it is dropped, and returns only if it cannot. While another process watches, it waits its turn.
pub async fn watch(home: Home) -> Result<(), Error> {
    let (mut finish, finished) = oneshot::channel();
    let stopped = |cause: &dyn std::error::Error| Error::Watcher(cause.to_string());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| stopped(&error))?;
    let work = move || {
        let outcome = tokio::task::LocalSet::new().block_on(&runtime, async {
            tokio::select! {
                outcome = supervise(&home) => outcome,
                () = finish.closed() => Ok(()),
            }
        });
        runtime.shutdown_background();
        let _ = finish.send(outcome);
    };
    // Judging a call recurses as deep as its input and its shell command do.
    let thread = std::thread::Builder::new().name("watcher".to_owned()).stack_size(8 << 20);
    thread.spawn(work).map_err(|error| stopped(&error))?;
    finished.await.map_err(|error| stopped(&error))?
}

/// Whether any process is watching.
pub fn is_watched(home: &Home) -> sayso_desk::Result<bool> {
    Ok(matches!(home.lock_file(LOCK)?.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

async fn take_turn(home: &Home) -> Result<File, Error> {
    let lock = home.lock_file(LOCK)?;
    for attempt in 0_u64.. {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(sayso_desk::Error::at(home.path())(error).into()),
            // The first may only have met a look at the lock.
            Err(TryLockError::WouldBlock) if attempt == 1 => {
                tracing::info!("Another process is watching. This one takes over when that one stops.");
            }
            Err(TryLockError::WouldBlock) => {}
        }
        sleep(LOOK_AGAIN).await;
    }
    Ok(lock)
}

async fn supervise(home: &Home) -> Result<(), Error> {
    let desk = Desk::open(home)?;
    Config::read(home)?;
    let _turn = take_turn(home).await?;
    let config = Config::read(home)?;
    let (budget, linger) =
        (Budget::new(config.reads_per_minute), Duration::from_secs(config.linger_seconds.into()));
    let rung = relay(desk.listen()?)?;
    let shared = Rc::new(Shared {
        desk,
        budget,
        linger,
        stream_slots: Semaphore::new(most_streams()),
        polled: Cell::new(0),
    });
    let roster = Rc::new(Roster::new(shared.clone()));
    tracing::info!("Watching hosted sessions.");
    let attend = async {
        let mut tidied = None::<Instant>;
        loop {
            let tidy = tidied.is_none_or(|at| at.elapsed() >= LOOK_AGAIN);
            tidied = if tidy { Some(Instant::now()) } else { tidied };
            let nap = attend(&shared.desk, &roster, tidy).unwrap_or_else(|error| {
                tracing::error!("{error}");
                LOOK_AGAIN
            });
            let _ = timeout(nap, rung.notified()).await;
        }
    };
    tokio::join!(shared.budget.dispense(), attend).1
}

/// Does what the store asks for, and says how long it can wait for the next look.
fn attend(desk: &Desk, roster: &Rc<Roster>, tidy: bool) -> sayso_desk::Result<Duration> {
    roster.follow_connections()?;
    roster.deliver_outbox()?;
    let time_left =
        |deadline: Timestamp| deadline.duration_since(Timestamp::now()).try_into().unwrap_or_default();
    let nap = desk.next_deadline()?.map_or(LOOK_AGAIN, time_left).min(LOOK_AGAIN);
    if tidy || nap.is_zero() {
        desk.sweep()?;
    }
    if tidy {
        roster.reap();
        roster.publish_health()?;
    }
    Ok(nap + Duration::from_millis(1))
}

/// Passes the bell's rings on, from a thread that ends soon after the watcher does.
fn relay(bell: Bell) -> Result<Arc<Notify>, Error> {
    let rung = Arc::new(Notify::new());
    let listener = Arc::downgrade(&rung);
    let listen = move || {
        loop {
            let change = bell.wait(2 * LOOK_AGAIN);
            let Some(rung) = listener.upgrade() else { return };
            if change == Some(Change::Queue) {
                rung.notify_one();
            }
        }
    };
    std::thread::Builder::new()
        .name("watcher-bell".to_owned())
        .spawn(listen)
        .map_err(|error| Error::Watcher(error.to_string()))?;
    Ok(rung)
}

/// Each stream takes a file descriptor, and some must be left for the store and for confirmations.
fn most_streams() -> usize {
    const WANTED: u64 = 10_000;
    #[cfg(unix)]
    let descriptors = {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let most = limit.maximum.unwrap_or(WANTED).min(WANTED);
        if limit.current.is_some_and(|current| current < most) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(most), ..limit });
        }
        getrlimit(Resource::Nofile).current.unwrap_or(WANTED).min(WANTED)
    };
    #[cfg(not(unix))]
    let descriptors = WANTED;
    usize::try_from(descriptors / 2).unwrap_or_default()
}
