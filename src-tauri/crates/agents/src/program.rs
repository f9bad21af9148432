//! Any program as a source: a call in the form of a `tool_use` block, as `sayso ask` and `sayso check` read it.

use std::time::Duration;

use sayso_desk::{Closing, Desk, Hold, Request, Route, Submitted, WriteBack};
use sayso_policy::{Call, Input, InputError, MAX_CALL_BYTES, Source, Tool};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const LOOK_FOR_ASKER: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(r#"the call is not JSON of the form {{"id", "name", "input"}}: {0}"#)]
    Malformed(#[from] serde_json::Error),
    #[error("the call has no \"id\"")]
    NoId,
    #[error(transparent)]
    Input(#[from] InputError),
}

#[derive(Deserialize)]
struct Wire<'a> {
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
        let call = Call {
            input_schema: wire.input_schema,
            cwd: wire.cwd,
            project: wire.project,
            agent_name: wire.agent,
            ..Call::new(Source::Ask, Tool::named(&wire.name), Input::from_raw(wire.input)?)
        };
        Ok(Self { call, id: wire.id, session_id: wire.session_id, claimed_source: wire.source })
    }

    pub fn into_request(self) -> Result<Request, CallError> {
        let session_id = self.session_id.unwrap_or_else(|| "default".to_owned());
        Ok(Request::new(self.call, session_id, self.id.ok_or(CallError::NoId)?, Route::Release))
    }
}

/// Judges a call and waits for its answer. A program has no permission system, so `inherit` asks.
pub fn ask(
    desk: &Desk,
    request: &Request,
    mut asker_is_gone: impl FnMut() -> bool,
) -> sayso_desk::Result<WriteBack> {
    let judgement = desk.judge_in(&request.session_id, &request.call)?.asking_if_undecided();
    let submission = desk.submit(request, &judgement, Some(Hold::default()))?;
    let ticket = match submission.state {
        Submitted::Answered(answer) => return Ok(answer),
        Submitted::Held(ticket) => ticket,
        Submitted::Passed => return Err(sayso_desk::Error::NotHeld(request.tool_use_id.clone())),
    };
    loop {
        if asker_is_gone() {
            desk.close(
                ticket.call,
                Closing::Withdrawn { why: "The program that asked has ended.".to_owned() },
            )?;
        }
        if let Some(answer) = desk.wait(&ticket, LOOK_FOR_ASKER)? {
            return Ok(answer);
        }
    }
}
