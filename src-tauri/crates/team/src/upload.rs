//! Sending this machine's calls to the shared desk.

use std::time::Duration;

use sayso_desk::team::{Link, SharedCall, TeamHold};
use sayso_desk::{Closing, Desk, Record};
use serde_json::value::{RawValue, to_raw_value};

use crate::Result;
use crate::client::Client;
use crate::wire::{MAX_UPLOAD_BYTES, Receipt, Upload};

const ROWS_PER_UPLOAD: u32 = 200;
const USUAL_UPLOAD_BYTES: usize = 1024 * 1024;

/// Sends what the shared desk lacks of this machine's log, and returns how many calls that was.
pub fn send_log(desk: &Desk, link: &Link, limit: Option<Duration>) -> Result<usize> {
    let (mut sent, end, mut count) = (desk.sent_to_team()?, desk.log_position()?, 0);
    while sent < end {
        let is_teams = |record: &Record| {
            let call = &record.call;
            let is_covered = || link.covers(call.session.project.as_deref(), call.context.cwd.as_deref());
            let is_new = (call.id.0 > link.since || call.at > link.joined_at) && call.origin.is_none();
            record.team_hold() == Some(TeamHold::Sent) || is_new && (call.context.for_team || is_covered())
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
    // A store that is started anew or copied to another machine repeats its numbers, but not its times.
    call.origin = format!("{}-{}-{}", link.id, call.origin, call.at.as_millisecond());
    call.context.for_team = false;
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
