//! Completes a call's record from the transcript, after the hook has answered.
//!
//! Claude Code waits for a hook to exit, so a process of its own does this. Only a call that was put
//! to a person gets one. A `PostToolUse` hook would cost every call a second process instead.

use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use sayso_desk::{CallId, Delivery, Desk, Hold, Home, Judgement, Outcome, Process, Record};
use sayso_policy::{Source, Verdict};
use serde::{Deserialize, Serialize};

use super::transcript::{Answerer, Fate, Follower};
use crate::local::hook_io::HookError;

/// The word after `sayso hook` that runs [`follow`].
pub const FOLLOW_COMMAND: &str = "claude-code-outcome";

/// A session without a transcript by then keeps none.
const TRANSCRIPT_APPEARS_WITHIN: Duration = Duration::from_secs(5);
const GIVE_UP_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// The queue's answer raced the terminal's dialog, and only the transcript says which won.
    Confirm,
    /// An allow was handed over, which Claude Code's deny rules and other hooks can still overrule.
    NoteOverruling,
    /// The prompt was left to the terminal. If this verdict raised it, the answer is recorded.
    EndTerminalWait { record: Option<Box<Verdict>> },
}

#[derive(Serialize, Deserialize)]
struct Job {
    task: Task,
    call: CallId,
    follower: Follower,
    agent: Option<Process>,
}

/// If this fails, the record stays at what is known, which is no reason to withhold the answer.
pub fn start(task: Task, call: CallId, follower: Follower, agent: Option<Process>) {
    if matches!(task, Task::NoteOverruling) && !follower.has_transcript() {
        return;
    }
    let spawn = || -> io::Result<()> {
        let mut command = Command::new(env::current_exe()?);
        command
            .args(["hook", FOLLOW_COMMAND])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        // An SDK's `sayso ask` lives on, and would gather dead children.
        thread::Builder::new().spawn(move || child.wait())?;
        Ok(serde_json::to_writer(io::BufWriter::new(input), &Job { task, call, follower, agent })?)
    };
    let _ = spawn();
}

pub fn follow() -> ExitCode {
    let run = || -> Result<(), HookError> {
        let job: Job = serde_json::from_reader(io::stdin().lock()).map_err(io::Error::from)?;
        job.run(&Desk::open(&Home::from_env()?)?)
    };
    if run().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Job {
    fn run(mut self, desk: &Desk) -> Result<(), HookError> {
        let record = desk.record(self.call)?;
        let ours = record.write_back.as_ref().map(|answer| answer.effect);
        let fate = self.fate(ours);
        let superseded =
            |fate: Fate| Delivery::Superseded { actor: fate.by.reviewer().actor, effect: fate.outcome };
        let delivery = match (self.task, fate) {
            (Task::EndTerminalWait { record: verdict }, fate) => {
                return end_terminal_wait(desk, &record, verdict.zip(fate));
            }
            (Task::Confirm, Some(fate)) if fate.by == Answerer::Hook && Some(fate.outcome) == ours => {
                Delivery::Delivered
            }
            (Task::Confirm, Some(fate)) if fate.by != Answerer::Unknown => superseded(fate),
            (Task::Confirm, _) => Delivery::Unknown {
                why: "Claude Code's transcript does not say whose answer it took.".to_owned(),
            },
            (Task::NoteOverruling, Some(fate))
                if fate.outcome == Outcome::Deny
                    && matches!(fate.by, Answerer::Settings | Answerer::Hook) =>
            {
                superseded(fate)
            }
            (Task::NoteOverruling, _) => return Ok(()),
        };
        Ok(desk.record_delivery(self.call, &delivery)?)
    }

    /// Waits until the transcript shows what became of the call, or never will.
    fn fate(&mut self, ours: Option<Outcome>) -> Option<Fate> {
        let start = Instant::now();
        loop {
            let is_over = self.agent.is_some_and(|agent| !agent.is_running())
                || (start.elapsed() > TRANSCRIPT_APPEARS_WITHIN && !self.follower.has_transcript())
                || start.elapsed() > GIVE_UP_AFTER;
            self.follower.advance();
            match (&self.task, self.follower.fate.take(), self.follower.started) {
                (Task::Confirm, _, true) if ours == Some(Outcome::Deny) => {
                    return Some(Fate::by_person(Outcome::Allow));
                }
                (_, Some(fate), _) => return Some(fate),
                (Task::NoteOverruling, None, true) => return None,
                (Task::EndTerminalWait { .. }, None, true) => return Some(Fate::by_person(Outcome::Allow)),
                _ if is_over => return None,
                _ => thread::sleep(
                    (start.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(500)),
                ),
            }
        }
    }
}

fn end_terminal_wait(
    desk: &Desk,
    record: &Record,
    answered: Option<(Box<Verdict>, Fate)>,
) -> Result<(), HookError> {
    desk.set_waiting_in_terminal(Source::ClaudeCode, &record.call.session.id, None)?;
    if let Some((verdict, fate)) = answered {
        let judgement = Judgement::without_policy(*verdict);
        let ticket = desk.hold(record.call.id, &judgement, Hold::default())?;
        desk.close(ticket.call, fate.closing())?;
    }
    Ok(())
}
