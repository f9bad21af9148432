//! Any program as a source: a call in the form of a `tool_use` block, as `sayso ask` and `sayso check` read it.

use std::time::Duration;

use sayso_desk::{
    Closing, Delivery, Desk, Hold, Outcome, Process, Request, Route, Submitted, Ticket, WriteBack,
};
use sayso_policy::{Call, Input, InputError, MAX_CALL_BYTES, Source, Tool};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const LOOK_FOR_ASKER: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(r#"the call is not JSON of the form {{"id", "name", "input"}}"#)]
    Malformed(#[from] serde_json::Error),
    #[error("the call has no \"id\"")]
    NoId,
    #[error(transparent)]
    Input(#[from] InputError),
}

#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    id: Option<String>,
    name: String,
    #[serde(borrow)]
    input: &'a RawValue,
    session_id: Option<String>,
    cwd: Option<String>,
    project: Option<String>,
    agent: Option<String>,
    source: Option<Source>,
    input_schema: Option<Value>,
}

pub struct ProgramCall {
    pub call: Call,
    pub id: Option<String>,
    pub session_id: Option<String>,
    /// The source that the call says it has. Only a trial may believe that.
    pub claimed_source: Option<Source>,
}

impl ProgramCall {
    pub fn parse(json: &[u8]) -> Result<Self, CallError> {
        if json.len() > MAX_CALL_BYTES {
            return Err(InputError::TooLarge.into());
        }
        let wire: Wire = serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))?;
        let tool = match wire.kind.as_deref() {
            Some("agent.custom_tool_use") => Tool::custom(&wire.name),
            _ => Tool::named(&wire.name),
        };
        let call = Call {
            input_schema: wire.input_schema,
            cwd: wire.cwd,
            project: wire.project,
            agent_name: wire.agent,
            ..Call::new(Source::Ask, tool, Input::from_raw(wire.input)?)
        };
        Ok(Self { call, id: wire.id, session_id: wire.session_id, claimed_source: wire.source })
    }

    pub fn into_request(self) -> Result<Request, CallError> {
        let session_id = self.session_id.unwrap_or_else(|| "default".to_owned());
        Ok(Request::new(self.call, session_id, self.id.ok_or(CallError::NoId)?, Route::Release))
    }
}

/// The program that started this process, and reads its output.
pub struct Asker {
    parent: Option<u32>,
}

impl Asker {
    /// Call it first of all: a parent that has already ended cannot be told from the next one.
    pub fn watch() -> Self {
        Self { parent: Process::parent_id() }
    }

    fn is_gone(&self) -> bool {
        // An answer that goes to a file can be read after the shell that started us has ended.
        let goes_to_a_file = || std::fs::metadata("/dev/stdout").is_ok_and(|stdout| stdout.is_file());
        nobody_reads_the_output() || (Process::parent_id() != self.parent && !goes_to_a_file())
    }
}

#[cfg(unix)]
fn nobody_reads_the_output() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdout = std::io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

#[cfg(not(unix))]
fn nobody_reads_the_output() -> bool {
    false
}

/// Judges a call, waits for its answer and gives it to `print`. A program has no permission system, so `inherit` asks.
pub fn ask<E: From<sayso_desk::Error>>(
    desk: &Desk,
    request: &Request,
    asker: &Asker,
    on_hold: impl FnOnce(),
    print: impl FnOnce(&WriteBack) -> Result<(), E>,
) -> Result<WriteBack, E> {
    let judgement = desk.judge_in(&request.session_id, &request.call)?.asking_if_undecided();
    let submission = desk.submit(request, &judgement, Some(Hold::default()))?;
    let (answer, ticket) = match submission.state {
        Submitted::Answered(answer) => (answer, None),
        Submitted::Held(ticket) => {
            on_hold();
            (wait(desk, &ticket, asker)?, Some(ticket))
        }
        Submitted::Passed => return Err(sayso_desk::Error::NotHeld(request.tool_use_id.clone()).into()),
    };
    let printed = print(&answer);
    let unprinted = Delivery::Gone { why: "The answer could not be printed.".to_owned() };
    // The exit code must agree with what was printed, so a store that fails now changes nothing.
    let _ = match (ticket, &printed) {
        (Some(ticket), Ok(())) => desk.record_hand_over(&ticket, &Delivery::Delivered),
        (Some(ticket), Err(_)) => desk.record_hand_over(&ticket, &unprinted),
        (None, Err(_)) if answer.effect == Outcome::Allow => {
            desk.record_delivery(submission.call, &unprinted)
        }
        (None, _) => Ok(()),
    };
    printed.map(|()| answer)
}

fn wait(desk: &Desk, ticket: &Ticket, asker: &Asker) -> sayso_desk::Result<WriteBack> {
    loop {
        if asker.is_gone() {
            let why = "The program that asked has ended.".to_owned();
            desk.close(ticket.call, Closing::Withdrawn { why })?;
        }
        if let Some(answer) = desk.wait(ticket, LOOK_FOR_ASKER)? {
            return Ok(answer);
        }
    }
}
