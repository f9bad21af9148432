//! The one process per machine that carries calls up to the shared desk, and decisions and the policy down.

use std::fs::File;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use sayso_agents::http::event_lines;
use sayso_desk::team::{Link, Standing, TeamHold};
use sayso_desk::{Change, Desk, Home};

use crate::client::{Client, block_on};
use crate::membership::{self, note_standing, note_trouble};
use crate::upload::send_log;
use crate::wire::MAX_UPLOAD_BYTES;
use crate::{Result, review};

/// How often dead waiters, deadlines and `team.json` are looked at, since none of them rings.
const ROUND: Duration = Duration::from_millis(500);
/// Calls that need nobody go up together, so that the courier does not compete with their hooks.
const LOG_DELAY: Duration = Duration::from_millis(250);
const LEAVE_WHEN_IDLE_FOR: Duration = Duration::from_secs(15 * 60);
const CATCH_UP_EVERY: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Each try with a revoked token counts against this machine's address.
const PAUSE_WHEN_REVOKED: Duration = Duration::from_secs(30);
/// An event holds one call or the policy, and each of those fits an upload.
const MAX_EVENT_BYTES: u64 = MAX_UPLOAD_BYTES as u64;

/// For the app: is the courier whenever the machine has joined and no other process is.
pub fn stay(home: &Home) -> ! {
    loop {
        let turn = || -> Result<()> {
            let Some(link) = Link::load(home)? else { return Ok(()) };
            take_turn(home)?.map_or(Ok(()), |_turn| carry(home, &link, None))
        };
        if let Err(error) = turn() {
            tracing::warn!("the team's calls are not carried: {error}");
        }
        thread::sleep(2 * ROUND);
    }
}

/// For a process of its own: is the courier unless there is one, until this machine's agents have long been quiet.
pub fn run_until_idle(home: &Home) -> Result<()> {
    while let Some(link) = Link::load(home)? {
        let Some(turn) = take_turn(home)? else { break };
        carry(home, &link, Some(LEAVE_WHEN_IDLE_FOR))?;
        drop(turn);
        // A call that came just now saw the lock and started no other courier.
        if let Some(link) = membership::as_it_stands(home, &link)? {
            return send_log(&Desk::open(home)?, &link, None).map(drop);
        }
    }
    Ok(())
}

fn take_turn(home: &Home) -> Result<Option<File>> {
    let lock = home.courier_lock()?;
    // Whoever looks for a courier holds the lock for a moment too.
    let is_ours = (0..10).any(|_| lock.try_lock().inspect_err(|_| thread::sleep(ROUND / 100)).is_ok());
    Ok(is_ours.then_some(lock))
}

fn carry(home: &Home, link: &Link, idle_limit: Option<Duration>) -> Result<()> {
    let (up, down, stop) = (Desk::open(home)?, Desk::open(home)?, &AtomicBool::new(false));
    // A process that lacks the token leaves the turn to one that has it.
    if let Err(error) = Client::of(home, link) {
        return note_trouble(&up, link, &error).and(Err(error));
    }
    thread::scope(|scope| {
        scope.spawn(move || keep_listening(&down, link, stop));
        let sent = keep_sending(&up, link, idle_limit);
        stop.store(true, Ordering::Relaxed);
        sent
    })?;
    // The last events may have come just after the machine left.
    if Link::load(home)?.is_none() {
        up.withdraw_team_calls(membership::LEFT)?;
    }
    Ok(())
}

fn keep_sending(desk: &Desk, link: &Link, idle_limit: Option<Duration>) -> Result<()> {
    let bell = desk.listen()?;
    let (mut active, mut swept) = (Instant::now(), Instant::now());
    let mut is_failing = false;
    while let Some(link) = &membership::as_it_stands(desk.home(), link)? {
        if swept.elapsed() >= ROUND {
            desk.sweep()?;
            swept = Instant::now();
        }
        match send_log(desk, link, None) {
            Ok(0) => {}
            Ok(_) => {
                active = Instant::now();
                if std::mem::take(&mut is_failing) {
                    membership::update(desk, link, |link| link.trouble = None)?;
                }
            }
            Err(error) => {
                note_trouble(desk, link, &error)?;
                thread::sleep(ROUND);
                is_failing = true;
            }
        }
        if idle_limit.is_some_and(|limit| active.elapsed() > limit) {
            if !desk.queue()?.iter().any(|record| record.team_hold() == Some(TeamHold::Sent)) {
                break;
            }
            active = Instant::now();
        }
        if bell.wait(ROUND) == Some(Change::Log) {
            let until = Instant::now() + LOG_DELAY;
            while until.checked_duration_since(Instant::now()).and_then(|left| bell.wait(left))
                == Some(Change::Log)
            {}
        }
    }
    Ok(())
}

fn keep_listening(desk: &Desk, link: &Link, stop: &AtomicBool) {
    let mut pause = Duration::ZERO;
    while !stop.load(Ordering::Relaxed) {
        let started = Instant::now();
        let failure = listen(desk, link, stop).err();
        if let Some(error) = &failure {
            let _ = note_trouble(desk, link, error);
        }
        pause = match failure {
            Some(error) if error.is_bad_token() => PAUSE_WHEN_REVOKED,
            _ if started.elapsed() > LONGEST_PAUSE => SHORTEST_PAUSE,
            _ => (pause + SHORTEST_PAUSE).min(LONGEST_PAUSE),
        };
        let until = Instant::now() + pause;
        while Instant::now() < until && !stop.load(Ordering::Relaxed) {
            thread::sleep(SHORTEST_PAUSE);
        }
    }
}

/// Returns when the stream ends.
fn listen(desk: &Desk, link: &Link, stop: &AtomicBool) -> Result<()> {
    let client = Client::of(desk.home(), link)?;
    let lines = event_lines(client.open(&format!("events?origin={}", link.id))?, MAX_EVENT_BYTES);
    let mut batches = pin!(lines.eventsource().ready_chunks(256));
    let (mut role, mut caught_up) = (link.standing.role, None::<Instant>);
    while !stop.load(Ordering::Relaxed) {
        if caught_up.is_none_or(|last| last.elapsed() > CATCH_UP_EVERY) {
            let Some(link) = membership::as_it_stands(desk.home(), link)? else { break };
            review::catch_up(desk, link, &client)?;
            caught_up = Some(Instant::now());
        }
        let Ok(batch) = block_on(async { tokio::time::timeout(ROUND, batches.next()).await }) else {
            continue;
        };
        let Some(batch) = batch else { break };
        let mut calls = Vec::new();
        for event in batch {
            let event = event.map_err(|error| client.unreachable(&error))?;
            match &*event.event {
                "call" => calls.push(serde_json::from_str(&event.data)?),
                "standing" => {
                    let standing: Standing = serde_json::from_str(&event.data)?;
                    role = standing.role;
                    note_standing(desk, link, &standing)?;
                }
                _ => {}
            }
        }
        review::take_in(desk, &client, role, calls)?;
    }
    Ok(())
}
