//! The one process per machine that carries calls up to the shared desk, and decisions and the policy down.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use sayso_desk::team::{Link, Role, SharedCall, Standing, TeamHold};
use sayso_desk::{Change, Closing, Desk, Home, Record};
use serde_json::value::{RawValue, to_raw_value};

use crate::client::{Client, block_on};
use crate::wire::{MAX_UPLOAD_BYTES, Receipt, Upload};
use crate::{Error, Result, membership, review};

/// How often dead waiters, deadlines and `team.json` are looked at, since none of them rings.
const ROUND: Duration = Duration::from_millis(500);
/// Calls that need nobody go up together, so that the courier does not compete with their hooks.
const LOG_DELAY: Duration = Duration::from_millis(250);
const LEAVE_WHEN_IDLE_FOR: Duration = Duration::from_secs(15 * 60);
const COMPARE_QUEUES_EVERY: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Each try with a revoked token counts against this machine's address.
const PAUSE_WHEN_REVOKED: Duration = Duration::from_secs(30);
const ROWS_PER_UPLOAD: u32 = 200;
const USUAL_UPLOAD_BYTES: usize = 1024 * 1024;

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
        if let Some(link) = Link::load(home)?.filter(|now| now.id == link.id) {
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
    thread::scope(|scope| {
        scope.spawn(move || keep_listening(&down, link, stop));
        let sent = keep_sending(&up, link, idle_limit);
        stop.store(true, Ordering::Relaxed);
        sent
    })
}

fn keep_sending(desk: &Desk, link: &Link, idle_limit: Option<Duration>) -> Result<()> {
    let bell = desk.listen()?;
    let (mut active, mut swept) = (Instant::now(), Instant::now());
    let mut is_failing = false;
    while Link::load(desk.home())?.is_some_and(|now| now.id == link.id) {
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

/// Sends what the shared desk lacks of this machine's log, and returns how many calls that was.
pub fn send_log(desk: &Desk, link: &Link, limit: Option<Duration>) -> Result<usize> {
    let (mut sent, end, mut count) = (desk.sent_to_team()?, desk.log_position()?, 0);
    while sent < end {
        let is_teams = |record: &Record| {
            let call = &record.call;
            let is_covered = || link.covers(call.session.project.as_deref(), call.context.cwd.as_deref());
            let is_new = call.id.0 > link.since && call.origin.is_none();
            record.team_hold() == Some(TeamHold::Sent) || is_new && is_covered()
        };
        let records: Vec<_> =
            desk.changed_since(sent, ROWS_PER_UPLOAD)?.into_iter().filter(is_teams).collect();
        if !records.is_empty() {
            count += records.len();
            let client = limit.into_iter().fold(Client::of(desk.home(), link)?, Client::impatient);
            send(desk, link, &client, records)?;
        }
        sent = end.min(sent + i64::from(ROWS_PER_UPLOAD));
        desk.mark_sent_to_team(sent)?;
    }
    Ok(count)
}

/// The reply says where each entry stands, so this also fetches decisions.
pub(crate) fn send(desk: &Desk, link: &Link, client: &Client, records: Vec<Record>) -> Result<()> {
    let mut records = records.into_iter().peekable();
    while records.peek().is_some() {
        let (mut calls, mut bytes) = (Vec::new(), 0);
        while bytes < USUAL_UPLOAD_BYTES && calls.len() < ROWS_PER_UPLOAD as usize {
            let Some(record) = records.next() else { break };
            let call = packed(link, record)?;
            bytes += call.get().len();
            calls.push(call);
        }
        let receipt: Receipt = client.post("calls", &Upload { machine: link.machine.clone(), calls })?;
        desk.mirror(receipt.calls)?;
        for refused in receipt.refused {
            let why = format!("The shared desk refused it: {}.", refused.message);
            tracing::warn!("call {}: {why}", refused.origin);
            if let Some(id) = refused.entry {
                desk.close(desk.find(&id)?.call.id, Closing::Withdrawn { why })?;
            }
        }
    }
    Ok(())
}

fn packed(link: &Link, record: Record) -> Result<Box<RawValue>> {
    let waits_here = record.is_pending() && record.team_hold().is_none();
    let mut call = SharedCall::from(record);
    call.origin = format!("{}-{}", link.id, call.origin);
    call.entry.take_if(|_| waits_here);
    let whole = to_raw_value(&call)?;
    match &mut call.entry {
        Some(entry) if whole.get().len() > MAX_UPLOAD_BYTES - 2 * USUAL_UPLOAD_BYTES => {
            entry.verdict.parts.clear()
        }
        _ => return Ok(whole),
    }
    Ok(to_raw_value(&call)?)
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
    let stream = client.open(&format!("events?origin={}", link.id))?.bytes_stream();
    let mut batches = stream.eventsource().ready_chunks(256);
    let (mut role, mut compared) = (link.standing.role, None::<Instant>);
    while !stop.load(Ordering::Relaxed) {
        if compared.is_none_or(|last| last.elapsed() > COMPARE_QUEUES_EVERY) {
            review::compare_queues(desk, link, &client)?;
            compared = Some(Instant::now());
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

pub(crate) fn note_standing(desk: &Desk, link: &Link, standing: &Standing) -> Result<()> {
    membership::update(desk, link, |link| (link.standing, link.trouble) = (standing.clone(), None))
}

pub(crate) fn note_trouble(desk: &Desk, link: &Link, error: &Error) -> Result<()> {
    let is_revoked = error.is_bad_token();
    if is_revoked && Link::load(desk.home())?.is_some_and(|now| now.id == link.id) {
        for kind in [TeamHold::Sent, TeamHold::Mirrored] {
            desk.withdraw_team_calls(kind, "The shared desk no longer accepts this machine's token.")?;
        }
    }
    membership::update(desk, link, |link| {
        // The first cause stands, or the file would be rewritten for each new wording of it.
        if link.trouble.is_none() || is_revoked && link.standing.role != Role::Agent {
            link.trouble = Some(error.to_string());
        }
        if is_revoked {
            link.standing.role = Role::Agent;
        }
    })
}
