//! Calls from members' machines, and the answers to them.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{Extension, Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use sayso_desk::team::{Pass, Requester, Role, SharedCall};
use sayso_desk::{Answer, Desk, Error, Record};
use sayso_team::review::MORE_TIME;
use sayso_team::wire::{
    Decide, MAX_CALLS_PER_UPLOAD, MAX_UPLOAD_BYTES, Receipt, RefusedCall, Upload, check_machine_name,
};

use crate::refusal::{Refusal, Result, json};
use crate::shared::Shared;
use crate::{auth, body};

/// A larger input is left out of lists and events, where it would hold up the calls behind it.
const LARGEST_LISTED_INPUT: usize = 64 * 1024;

pub fn may_see(pass: &Pass, call: &SharedCall) -> bool {
    pass.role >= Role::Reviewer || call.context.requester.as_ref().is_some_and(|by| by.member == pass.member)
}

/// A call as it stands in a list or an event.
pub fn listed(role: Role, mut call: SharedCall) -> SharedCall {
    if role == Role::Agent {
        return call.for_requester();
    }
    if !call.is_pending() || call.input.as_ref().is_some_and(|input| input.get().len() > LARGEST_LISTED_INPUT)
    {
        call.input = None;
        call.entry.iter_mut().for_each(|entry| entry.verdict.parts.clear());
    }
    call
}

pub fn all_listed(pass: &Pass, records: Vec<Record>) -> impl Iterator<Item = SharedCall> {
    let calls = records.into_iter().filter(|record| record.held.is_some()).map(SharedCall::from);
    calls.filter(|call| may_see(pass, call)).map(|call| listed(pass.role, call))
}

pub async fn upload(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    body: Body,
) -> Result<Response> {
    let _large = shared.large_bodies.turn(&pass.member, body.size_hint()).await;
    let bytes = body::read(body, MAX_UPLOAD_BYTES).await?;
    shared.with_desk_for(pass, move |desk, pass| json(&receive(desk, pass, body::parse(&bytes)?)?)).await
}

fn receive(desk: &Desk, pass: &Pass, Upload { machine, calls }: Upload<SharedCall>) -> Result<Receipt> {
    check_machine_name(&machine).map_err(Refusal::invalid)?;
    if calls.len() > MAX_CALLS_PER_UPLOAD {
        let message = format!("send at most {MAX_CALLS_PER_UPLOAD} calls at a time");
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    let from = Requester { member: pass.member.clone(), machine: pass.machine.clone().unwrap_or(machine) };
    let names = |call: &SharedCall| (call.origin.clone(), call.entry.as_ref().map(|entry| entry.id.clone()));
    let names: Vec<_> = calls.iter().map(names).collect();
    let (mut records, mut refused) = (Vec::new(), Vec::new());
    for ((origin, entry), received) in names.into_iter().zip(desk.receive(&from, pass.role, calls)?) {
        match received {
            Ok(record) => records.push(record),
            Err(why) => refused.push(RefusedCall { origin, entry, message: why.to_string() }),
        }
    }
    Ok(Receipt { calls: all_listed(pass, records).collect(), refused })
}

pub async fn waiting(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
) -> Result<Response> {
    shared.with_desk(move |desk| json(&all_listed(&pass, desk.queue()?).collect::<Vec<_>>())).await
}

pub async fn one(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Path(id): Path<String>,
) -> Result<Response> {
    let read = move |desk: &Desk| {
        let call = Some(SharedCall::from(entry(desk, &id)?)).filter(|call| may_see(&pass, call));
        let call = call.ok_or(Error::NotFound(id))?;
        json(&if pass.role == Role::Agent { call.for_requester() } else { call })
    };
    shared.with_desk(read).await
}

/// By its approval id alone, since other ids can be guessed or be several members'.
fn entry(desk: &Desk, id: &str) -> Result<Record> {
    let record = match desk.find(id) {
        Err(Error::Ambiguous(_) | Error::NotFound(_)) => None,
        found => Some(found?),
    };
    let record = record.filter(|record| record.held.as_ref().is_some_and(|held| held.approval_id == id));
    Ok(record.ok_or_else(|| Error::NotFound(id.to_owned()))?)
}

pub async fn decide(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Path(id): Path<String>,
    body: Body,
) -> Result<Response> {
    let Decide { outcome, message, note, channel } = body::small(body).await?;
    let decide = move |desk: &Desk, pass: &Pass| {
        entry(desk, &id)?;
        let record = desk.decide(&id, &auth::reviewer(pass, channel), Answer { outcome, message, note })?;
        json(&listed(pass.role, record.into()))
    };
    shared.with_desk_for(pass, decide).await
}

pub async fn extend(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Path(id): Path<String>,
) -> Result<Response> {
    let extend = move |desk: &Desk, pass: &Pass| {
        let call = entry(desk, &id)?.call.id;
        desk.extend(&id, &auth::reviewer(pass, None), MORE_TIME)?;
        json(&listed(pass.role, desk.record(call)?.into()))
    };
    shared.with_desk_for(pass, extend).await
}
