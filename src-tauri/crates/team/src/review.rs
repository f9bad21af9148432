//! Seeing and answering calls, wherever they are decided.

use std::collections::HashSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sayso_desk::team::{Link, Role, SharedCall, TeamHold};
use sayso_desk::{Answer, Closing, Desk, Record, Reviewer};

use crate::client::Client;
use crate::wire::Decide;
use crate::{Error, Result, membership, upload};

/// What one request for more time adds.
pub const MORE_TIME: SignedDuration = SignedDuration::from_mins(15);
const PERSON_WAITS: Duration = Duration::from_secs(20);

/// Brings the team's policy and queue here, for a command that cannot count on a courier.
pub fn refresh(desk: &Desk) -> Result<()> {
    let Some(link) = Link::load(desk.home())? else { return Ok(()) };
    let client = Client::of(desk.home(), &link)?.impatient(PERSON_WAITS);
    catch_up(desk, link.clone(), &client)
        .or_else(|error| membership::note_trouble(desk, &link, &error).and(Err(error)))
}

/// Makes this machine's policy and pending entries agree with the shared desk's, whatever either has missed.
pub(crate) fn catch_up(desk: &Desk, mut link: Link, client: &Client) -> Result<()> {
    link.standing = client.get("me")?;
    membership::note_standing(desk, &link, &link.standing)?;
    let (own, copies): (Vec<_>, Vec<_>) =
        desk.queue()?.into_iter().partition(|record| record.team_hold() == Some(TeamHold::Sent));
    upload::send(desk, &link, client, own)?;
    if link.standing.role == Role::Agent {
        return Ok(());
    }
    let theirs: Vec<SharedCall> = client.get("calls")?;
    let waiting: HashSet<_> =
        theirs.iter().filter_map(|call| Some(call.entry.as_ref()?.id.clone())).collect();
    take_in(desk, client, link.standing.role, theirs)?;
    for copy in copies.iter().filter(|record| record.team_hold().is_some()) {
        let Some(id) = approval_id(copy).filter(|id| !waiting.contains(*id)) else { continue };
        match fetch(desk, client, id) {
            Err(error) if error.has_status(404) => {
                let why = "The shared desk does not know it any more.".to_owned();
                desk.close(copy.call.id, Closing::Withdrawn { why })?;
            }
            fetched => fetched?,
        }
    }
    Ok(())
}

/// Lists and events leave a large input out, so a reviewer fetches such a call by itself.
pub(crate) fn take_in(desk: &Desk, client: &Client, role: Role, calls: Vec<SharedCall>) -> Result<()> {
    let is_large = |call: &&SharedCall| role != Role::Agent && call.is_pending() && call.input.is_none();
    let large: Vec<_> =
        calls.iter().filter(is_large).filter_map(|call| Some(call.entry.as_ref()?.id.clone())).collect();
    desk.mirror(calls)?;
    large.iter().filter(|id| desk.find(id).is_err()).try_for_each(|id| fetch(desk, client, id))
}

fn fetch(desk: &Desk, client: &Client, approval_id: &str) -> Result<()> {
    Ok(desk.mirror(vec![client.get(&format!("calls/{approval_id}"))?])?)
}

fn approval_id(record: &Record) -> Option<&str> {
    record.held.as_ref().map(|held| &*held.approval_id)
}

/// Like [`Desk::find`], and on a joined machine as the shared desk has the call now, if that can be reached.
pub fn find(desk: &Desk, id: &str) -> Result<Record> {
    let known = desk.find(id);
    let Some(link) = Link::load(desk.home())? else { return Ok(known?) };
    let ask_for = |id: &str| fetch(desk, &Client::of(desk.home(), &link)?.impatient(PERSON_WAITS), id);
    let is_approval_id =
        id.strip_prefix("apr_").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_hexdigit()));
    let fetched = match &known {
        Ok(record) => approval_id(record).filter(|_| record.team_hold().is_some()).map_or(Ok(()), ask_for),
        Err(_) if is_approval_id => ask_for(id),
        Err(_) => refresh(desk),
    };
    match fetched {
        Err(error) if known.is_err() && !error.has_status(404) => Err(error),
        _ => Ok(desk.find(id)?),
    }
}

/// Decides here, or on the shared desk as the owner of this machine's token. With too few approvals it still waits.
pub fn decide(desk: &Desk, id: &str, reviewer: &Reviewer, answer: Answer) -> Result<Record> {
    let Some(record) = teams_call(desk, id)? else { return Ok(desk.decide(id, reviewer, answer)?) };
    let Answer { outcome, message, note } = answer;
    pass_on(desk, record, "decision", &Decide { outcome, message, note, channel: Some(reviewer.channel) })
}

/// Returns the new deadline.
pub fn extend(desk: &Desk, id: &str, reviewer: &Reviewer) -> Result<Timestamp> {
    let Some(record) = teams_call(desk, id)? else { return Ok(desk.extend(id, reviewer, MORE_TIME)?) };
    let held = pass_on(desk, record, "extension", &())?.held;
    Ok(held.ok_or_else(|| sayso_desk::Error::NotHeld(id.to_owned()))?.expires_at)
}

fn teams_call(desk: &Desk, id: &str) -> Result<Option<Record>> {
    let record = desk.find(id).or_else(|_| find(desk, id))?;
    Ok(Some(record).filter(|record| record.is_pending() && record.team_hold().is_some()))
}

fn pass_on(desk: &Desk, record: Record, action: &str, body: &impl serde::Serialize) -> Result<Record> {
    record.refuse_own_agent()?;
    let link =
        Link::load(desk.home())?.ok_or_else(|| Error::invalid("this machine has left the call's team"))?;
    let client = Client::of(desk.home(), &link)?.impatient(PERSON_WAITS);
    let (call, id) = (record.call.id, approval_id(&record).unwrap_or_default().to_owned());
    if record.team_hold() == Some(TeamHold::Sent) {
        // The courier may not have been there yet.
        upload::send(desk, &link, &client, vec![record])?;
    }
    match client.post(&format!("calls/{id}/{action}"), body) {
        Ok(decided) => desk.mirror(vec![decided])?,
        Err(error) if error.has_status(409) => return fetch(desk, &client, &id).and(Err(error)),
        Err(error) => return Err(error),
    }
    Ok(desk.record(call)?)
}
