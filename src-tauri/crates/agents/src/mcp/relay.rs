//! The requests that are open, and the way back to the client. Each gets exactly one reply.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use sayso_desk::{CallId, Delivery, Desk, text};
use serde_json::Value;

use super::message::{FromServer, INTERNAL_ERROR, Id, ToolCall, error_reply, ids_of_replies_in};
use super::stdio::{wait_for, write_line};
use super::{Ending, locked};
use crate::claude_code::lenient;

/// Junk may be a log line, or all that is left of a reply. Only time tells.
const REPLY_AFTER_JUNK_WITHIN: Duration = Duration::from_secs(10);
/// Long enough for the client to have read the reply, and for a burst of replies to share one transaction.
const RECORD_REPLIES_AFTER: Duration = Duration::from_millis(20);
const LAST_REPLIES_WITHIN: Duration = Duration::from_secs(5);
/// How long an approval outlasts an `input_required`.
const CONTINUES_WITHIN: Duration = Duration::from_secs(60 * 60);

pub enum Open {
    /// A request of the client's that is none of the gate's business.
    Passed(Id),
    /// One that is answered only when it ends.
    Subscription(Id),
    /// A request of the gate's own.
    Own(Sender<Result<Value, String>>),
    /// A tool call that has not been forwarded.
    Waiting(Arc<ToolCall>),
    Released(Arc<ToolCall>, CallId),
    /// The client has cancelled it or has had an error, so a late reply is only recorded.
    Overdue(Option<CallId>),
}

/// A released call that the server answered with `input_required`, which may be repeated once.
struct Unfinished {
    call: Arc<ToolCall>,
    request_state: Value,
    since: Instant,
}

pub struct Relay {
    pub desk: Mutex<Desk>,
    /// Released calls whose reply has come, and is not yet recorded.
    replied: Mutex<Vec<CallId>>,
    recorder: OnceLock<Thread>,
    /// By the key of their id, with the number of junk lines that came before each was sent.
    open: Mutex<HashMap<String, (Open, u64)>>,
    unfinished: Mutex<Vec<Unfinished>>,
    /// Grows whenever the server's tools may have changed.
    tools_revision: AtomicU64,
    junk_lines: AtomicU64,
    is_timing_junk: AtomicBool,
    /// The server has answered a tool call after printing junk, so its junk is logging.
    logs_to_stdout: AtomicBool,
    /// The keys of the requests whose reply seems to be inside junk.
    garbled: Mutex<HashSet<String>>,
    ended: Mutex<Option<String>>,
    end: Sender<Ending>,
}

impl Relay {
    pub fn start(desk: Desk, end: Sender<Ending>) -> Arc<Self> {
        let relay = Arc::new(Self {
            desk: Mutex::new(desk),
            replied: Mutex::default(),
            recorder: OnceLock::new(),
            open: Mutex::default(),
            unfinished: Mutex::default(),
            tools_revision: AtomicU64::default(),
            junk_lines: AtomicU64::default(),
            is_timing_junk: AtomicBool::default(),
            logs_to_stdout: AtomicBool::default(),
            garbled: Mutex::default(),
            ended: Mutex::default(),
            end,
        });
        let recording = Arc::clone(&relay);
        let recorder = thread::spawn(move || {
            loop {
                thread::park();
                thread::sleep(RECORD_REPLIES_AFTER);
                recording.record_replies();
            }
        });
        relay.recorder.get_or_init(|| recorder.thread().clone());
        relay
    }

    pub fn record_replies(&self) {
        let desk = locked(&self.desk);
        let replied = std::mem::take(&mut *locked(&self.replied));
        if !replied.is_empty() {
            warn_on_error(desk.record_replies(&replied));
        }
    }

    /// If the client has gone, the end of its input says so.
    pub fn reply(&self, line: impl AsRef<[u8]>) {
        let _ = write_line(&mut io::stdout().lock(), line.as_ref());
    }

    /// Fails with the reason why the request cannot be taken.
    pub fn open(&self, key: &str, request: Open) -> Result<(), String> {
        let mut open = locked(&self.open);
        if let Some(why) = &*locked(&self.ended) {
            return Err(why.clone());
        }
        if is_open(&open, key) {
            return Err("another open request has the same id".to_owned());
        }
        open.insert(key.to_owned(), (request, self.junk_lines.load(Ordering::Relaxed)));
        Ok(())
    }

    pub fn is_open(&self, key: &str) -> bool {
        is_open(&locked(&self.open), key)
    }

    fn forget(&self, key: &str) -> Option<Open> {
        locked(&self.open).remove(key).map(|(request, _)| request)
    }

    /// Closes a request that the client gave up. Returns true if the server has not heard of it.
    pub fn cancel(&self, key: &str) -> bool {
        let mut open = locked(&self.open);
        let (logged, junk_before) = match open.remove(key) {
            Some((Open::Waiting(_), _)) => return true,
            Some((Open::Released(_, logged) | Open::Overdue(Some(logged)), junk_before)) => {
                (logged, junk_before)
            }
            _ => return false,
        };
        open.insert(key.to_owned(), (Open::Overdue(Some(logged)), junk_before));
        false
    }

    /// False once the call has been cancelled, even if its id is in use again.
    pub fn is_waiting(&self, call: &Arc<ToolCall>) -> bool {
        is_waiting(&locked(&self.open), call)
    }

    /// Moves a waiting call on to `next`, or closes it. Returns false if it no longer waits.
    pub fn end_wait(&self, call: &Arc<ToolCall>, next: Option<Open>) -> bool {
        let mut open = locked(&self.open);
        let waits = is_waiting(&open, call);
        match next {
            _ if !waits => None,
            Some(next) => open.insert(call.id.key.clone(), (next, self.junk_lines.load(Ordering::Relaxed))),
            None => open.remove(&call.id.key),
        };
        waits
    }

    /// Whether this repeats a call that the server left unfinished. It says so only once.
    pub fn continues(&self, call: &ToolCall) -> bool {
        let mut unfinished = locked(&self.unfinished);
        unfinished.retain(|earlier| earlier.since.elapsed() < CONTINUES_WITHIN);
        let same = unfinished.iter().position(|earlier| {
            call.request_state.as_ref() == Some(&earlier.request_state)
                && call.name == earlier.call.name
                && call.arguments.is_same_as(&earlier.call.arguments)
        });
        same.map(|at| unfinished.swap_remove(at)).is_some()
    }

    pub fn tools_revision(&self) -> u64 {
        self.tools_revision.load(Ordering::SeqCst)
    }

    pub fn tools_changed(&self) {
        self.tools_revision.fetch_add(1, Ordering::SeqCst);
    }

    pub fn take_from_server(self: &Arc<Self>, line: &[u8]) {
        let Ok(message) = serde_json::from_slice::<FromServer>(line) else {
            locked(&self.garbled).extend(ids_of_replies_in(line));
            return self.take_junk(&String::from_utf8_lossy(&line[..line.len().min(200)]));
        };
        if message.method.as_deref() == Some("notifications/tools/list_changed") {
            self.tools_changed();
        }
        let id = message.id.filter(|_| message.method.is_none()).and_then(Id::new);
        let answered = id.and_then(|id| {
            let mut open = locked(&self.open);
            // The server has not been sent a waiting call, so it cannot answer one.
            let is_sent = !matches!(open.get(&id.key), Some((Open::Waiting(_), _)));
            if is_sent { open.remove(&id.key) } else { None }
        });
        match answered {
            Some((Open::Own(asker), _)) => drop(
                asker.send(lenient::parse_line(line).ok_or_else(|| "its answer cannot be read".to_owned())),
            ),
            Some((Open::Released(call, logged), junk_before)) => {
                if let Some(result) = message.result.filter(|result| result.result_type == "input_required") {
                    let request_state = result.request_state;
                    locked(&self.unfinished).push(Unfinished { call, request_state, since: Instant::now() });
                }
                self.note_reply_after(junk_before);
                locked(&self.replied).push(logged);
                self.reply(line);
                self.recorder.get().inspect(|recorder| recorder.unpark());
            }
            Some((Open::Overdue(released), junk_before)) => {
                self.note_reply_after(junk_before);
                locked(&self.replied).extend(released);
                self.recorder.get().inspect(|recorder| recorder.unpark());
            }
            _ => self.reply(line),
        }
    }

    fn note_reply_after(&self, junk_before: u64) {
        if junk_before < self.junk_lines.load(Ordering::Relaxed) {
            self.logs_to_stdout.store(true, Ordering::Relaxed);
        }
    }

    pub fn take_oversized(self: &Arc<Self>) {
        // No log line is that long.
        self.logs_to_stdout.store(false, Ordering::Relaxed);
        self.take_junk("a message larger than 256 MB");
    }

    /// Junk never reaches the client.
    fn take_junk(self: &Arc<Self>, junk: &str) {
        let why = format!("the server printed something that is not MCP: {}", text::visible_line(junk));
        eprintln!("sayso: {why}");
        self.junk_lines.fetch_add(1, Ordering::Relaxed);
        if self.is_timing_junk.swap(true, Ordering::Relaxed) {
            return;
        }
        let relay = Arc::clone(self);
        thread::spawn(move || {
            let mut timed = 0;
            while timed < relay.junk_lines.load(Ordering::Relaxed) {
                timed = relay.junk_lines.load(Ordering::Relaxed);
                let garbled = std::mem::take(&mut *locked(&relay.garbled));
                thread::sleep(REPLY_AFTER_JUNK_WITHIN);
                let is_logging = relay.logs_to_stdout.load(Ordering::Relaxed);
                let is_suspect = |request: &Open, junk_before| {
                    junk_before < timed
                        && request.expects_reply()
                        && (!is_logging || request.key().is_some_and(|key| garbled.contains(key)))
                };
                relay.fail_all(is_suspect, &format!("no reply came after {why}"));
            }
            relay.is_timing_junk.store(false, Ordering::Relaxed);
        });
    }

    /// Answers a request that the server never will.
    pub fn fail(&self, key: &str, why: &str) {
        self.answer_with_error(self.forget(key), why);
    }

    /// Answers a request that has not reached the server.
    pub fn fail_unsent(&self, key: &str, why: &str) {
        match self.forget(key) {
            Some(Open::Released(call, logged)) => {
                self.record_unsent(logged, why);
                self.answer_with_error(Some(Open::Waiting(call)), why);
            }
            Some(Open::Overdue(Some(logged))) => self.record_unsent(logged, why),
            request => self.answer_with_error(request, why),
        }
    }

    fn record_unsent(&self, call: CallId, why: &str) {
        let unsent = Delivery::Gone { why: format!("The call was not run: {why}.") };
        warn_on_error(locked(&self.desk).record_delivery(call, &unsent));
    }

    /// Answers these requests, which the server is not expected to any more.
    pub fn fail_all(&self, which: impl Fn(&Open, u64) -> bool, why: &str) {
        let failed: Vec<Open> = (locked(&self.open).values_mut())
            .filter(|(request, junk_before)| which(request, *junk_before))
            .map(|(request, _)| {
                let released = if let Open::Released(_, logged) = request { Some(*logged) } else { None };
                std::mem::replace(request, Open::Overdue(released))
            })
            .collect();
        failed.into_iter().for_each(|request| self.answer_with_error(Some(request), why));
    }

    fn answer_with_error(&self, request: Option<Open>, why: &str) {
        match request {
            Some(Open::Passed(id) | Open::Subscription(id)) => {
                self.reply(error_reply(Some(&id), INTERNAL_ERROR, &format!("Sayso: {why}.")))
            }
            Some(Open::Own(asker)) => drop(asker.send(Err(why.to_owned()))),
            Some(Open::Waiting(call)) => {
                self.reply(call.error_result(&format!("The call was not run: {why}.")))
            }
            Some(Open::Released(call, logged)) => {
                let why = format!("It is unknown whether the call ran: {why}.");
                warn_on_error(
                    locked(&self.desk).record_delivery(logged, &Delivery::Unknown { why: why.clone() }),
                );
                self.reply(call.error_result(&why));
            }
            Some(Open::Overdue(_)) | None => {}
        }
    }

    pub fn server_ended(&self, why: &str) {
        locked(&self.ended).replace(why.to_owned());
        self.fail_all(|_, _| true, why);
        let _ = self.end.send(Ending::Server(why.to_owned()));
    }

    pub fn wait_for_replies(&self) {
        wait_for(
            || !locked(&self.open).values().any(|(request, _)| request.expects_reply()),
            LAST_REPLIES_WITHIN,
        );
    }
}

impl Open {
    fn key(&self) -> Option<&str> {
        match self {
            Self::Passed(id) => Some(&id.key),
            Self::Released(call, _) => Some(&call.id.key),
            _ => None,
        }
    }

    fn expects_reply(&self) -> bool {
        !matches!(self, Self::Waiting(_) | Self::Subscription(_) | Self::Overdue(_))
    }
}

fn is_open(open: &HashMap<String, (Open, u64)>, key: &str) -> bool {
    open.get(key).is_some_and(|(request, _)| !matches!(request, Open::Overdue(_)))
}

fn is_waiting(open: &HashMap<String, (Open, u64)>, call: &Arc<ToolCall>) -> bool {
    matches!(open.get(&call.id.key), Some((Open::Waiting(waiting), _)) if Arc::ptr_eq(waiting, call))
}

fn warn_on_error(recorded: sayso_desk::Result<()>) {
    if let Err(error) = recorded {
        eprintln!("sayso: the outcome of a call was not recorded: {error}");
    }
}
