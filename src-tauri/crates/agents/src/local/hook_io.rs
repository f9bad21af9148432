//! A command hook's input and output. Whatever goes wrong in between, the agent gets a denial.

use std::io::{self, BufRead, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use sayso_policy::{InputError, MAX_CALL_BYTES};
use serde::Deserialize;
use serde_json::Value;

/// Room for the fields around the largest input.
const MAX_EVENT_BYTES: usize = MAX_CALL_BYTES + 64 * 1024;
const DENIED: u8 = 2;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reply {
    /// The agent's own permission system decides.
    NoOpinion,
    Allow(String),
    Ask(String),
    Deny(String),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum HookError {
    #[error("the hook's input is malformed: {0}")]
    Malformed(String),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Desk(#[from] sayso_desk::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(event: &'a [u8]) -> Result<T, HookError> {
    let event = event.strip_prefix("\u{feff}".as_bytes()).unwrap_or(event);
    // Serde would also take a list for a struct, field by field.
    if !event.trim_ascii_start().starts_with(b"{") {
        return Err(HookError::Malformed("it is not a JSON object".to_owned()));
    }
    serde_json::from_slice(event).map_err(|error| HookError::Malformed(error.to_string()))
}

pub(crate) fn required<T>(field: Option<T>, name: &str) -> Result<T, HookError> {
    field.ok_or_else(|| HookError::Malformed(format!("missing field `{name}`")))
}

/// Reads the event from standard input, and prints `answer`'s reply in the agent's `format`.
pub(crate) fn run(
    answer: impl FnOnce(&[u8]) -> Result<Reply, HookError>,
    format: impl FnOnce(&[u8], &Reply) -> Option<Value>,
) -> ExitCode {
    // The denial names the panic, and Codex would show a second report on standard error to the model.
    panic::set_hook(Box::new(|_| {}));
    let mut event = Vec::with_capacity(8192);
    let reply = failing_closed(|| {
        io::stdin().lock().take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut event)?;
        answer(within_limit(&event)?)
    });
    let printed = format(&event, &reply).map(|json| io::stdout().write_all(format!("{json}\n").as_bytes()));
    match (reply, printed) {
        (Reply::Deny(why), _) => {
            // Codex lets the call run on exit 2 unless the reason is here as well.
            let _ = writeln!(io::stderr(), "{why}");
            DENIED.into()
        }
        (_, Some(Err(_))) => DENIED.into(),
        _ => ExitCode::SUCCESS,
    }
}

/// Like [`run`] for one event on each line, each answered by one line, until the input ends.
pub(crate) fn run_lines(
    answer: impl Fn(&[u8]) -> Result<Reply, HookError>,
    format: impl Fn(&[u8], &Reply) -> Value,
) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut event = Vec::new();
        if (&mut stdin).take(MAX_EVENT_BYTES as u64 + 1).read_until(b'\n', &mut event)? == 0 {
            return Ok(());
        }
        if event.len() > MAX_EVENT_BYTES && !event.ends_with(b"\n") {
            stdin.skip_until(b'\n')?;
        }
        let reply = failing_closed(|| answer(within_limit(&event)?));
        io::stdout().write_all(format!("{}\n", format(&event, &reply)).as_bytes())?;
    }
}

fn within_limit(event: &[u8]) -> Result<&[u8], InputError> {
    if event.len() > MAX_EVENT_BYTES { Err(InputError::TooLarge) } else { Ok(event) }
}

fn failing_closed(answer: impl FnOnce() -> Result<Reply, HookError>) -> Reply {
    let why = match panic::catch_unwind(AssertUnwindSafe(answer)) {
        Ok(Ok(reply)) => return reply,
        Ok(Err(error)) => error.to_string(),
        Err(panic) => panic_message(&*panic),
    };
    Reply::Deny(could_not_check(&why))
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    format!("an internal error ({})", text.unwrap_or("a panic"))
}

pub(crate) fn could_not_check(why: &str) -> String {
    format!("Sayso could not check this call, so it was denied: {why}. Do not retry it; tell the user.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_denial_that_names_it() {
        let index = std::hint::black_box(3);
        for (reply, cause) in [
            (failing_closed(|| panic!("fixed words")), "fixed words"),
            (failing_closed(|| panic!("index {index}")), "index 3"),
        ] {
            assert!(matches!(&reply, Reply::Deny(why) if why.contains(cause)), "{reply:?}");
        }
    }
}
