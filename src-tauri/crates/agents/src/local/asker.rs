//! The program that waits for this process's answer, and the signs that it no longer does.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use sayso_desk::{Delivery, Desk, Outcome, Process, Ticket, WriteBack};

use super::hook_io::{HookError, Reply};

/// How often a waiting hook looks at its agent. An answer from the queue wakes it at once.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// From now on SIGTERM and SIGINT only set this flag.
pub(crate) fn stop_flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGINT] {
        signal_hook::flag::register(signal, Arc::clone(&flag))?;
    }
    Ok(flag)
}

pub(crate) struct Asker {
    processes: Vec<Process>,
    told_to_stop: Arc<AtomicBool>,
}

impl Asker {
    /// Watches this process's parent and `agent`.
    pub fn watch(agent: Option<Process>) -> io::Result<Self> {
        let told_to_stop = stop_flag()?;
        Ok(Self { processes: agent.into_iter().chain(Process::parent()).collect(), told_to_stop })
    }

    /// The process whose end means that the agent's session is over.
    pub fn process(&self) -> Option<Process> {
        self.processes.first().copied()
    }

    /// Why the call is withdrawn, if it is.
    pub fn gave_up(&self) -> Option<&'static str> {
        if self.told_to_stop.load(Ordering::Relaxed) {
            Some("The agent gave the call up.")
        } else if self.processes.iter().any(|process| !process.is_running()) {
            Some("The agent has ended.")
        } else {
            None
        }
    }

    /// Waits for the queue's answer, with `each_tick` in between, and records whether it was handed over.
    pub fn wait(
        &self,
        desk: &Desk,
        ticket: &Ticket,
        mut each_tick: impl FnMut() -> Result<(), HookError>,
    ) -> Result<Reply, HookError> {
        loop {
            let answer = desk.wait(ticket, TICK)?;
            match (answer, self.gave_up()) {
                (_, Some(why)) => {
                    desk.give_up(ticket, why)?;
                    return Ok(Reply::Deny(why.to_owned()));
                }
                (Some(_), None) if was_answered_elsewhere(desk, ticket)? => {
                    return Ok(Reply::Deny(
                        "This call was closed without an answer from the queue.".to_owned(),
                    ));
                }
                (Some(answer), None) => {
                    desk.record_delivery(ticket.call, &Delivery::Delivered)?;
                    return Ok(reply_to(answer, "Approved in Sayso."));
                }
                (None, None) => each_tick()?,
            }
        }
    }
}

/// Such an outcome is only a report of what happened elsewhere, so it never releases a call.
pub(crate) fn was_answered_elsewhere(desk: &Desk, ticket: &Ticket) -> sayso_desk::Result<bool> {
    use sayso_desk::Channel::{Platform, Terminal};
    Ok(matches!(desk.record(ticket.call)?.channel, Some(Terminal | Platform)))
}

pub(crate) fn reply_to(answer: WriteBack, why_allowed: &str) -> Reply {
    match answer.effect {
        Outcome::Allow => Reply::Allow(why_allowed.to_owned()),
        Outcome::Deny => Reply::Deny(answer.message.unwrap_or_else(|| "Denied by Sayso.".to_owned())),
    }
}
