//! Judges each tool call, and forwards it only after an allow.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

use sayso_desk::{
    CallId, Delivery, Hold, Judgement, Outcome, Process, Record, Request, Result, Route, Status, Submitted,
    Ticket, WriteBack,
};
use sayso_policy::{Call, Effect, Input, Source, Tool, Verdict};
use serde_json::{Value, json};

use super::message::{self, FromClient, INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, ToolCall, refusal};
use super::relay::{Open, Relay};
use super::stdio::wait_for;
use super::tools::{Tools, check_spelling};
use super::{Server, locked, relative};
use crate::local::asker::TICK;
use crate::local::hook_io::{could_not_check, panic_message};

const PROGRESS_EVERY: Duration = Duration::from_secs(5);
/// So small that the server's own progress, which follows, is still larger.
const PROGRESS_STEP: f64 = 1e-9;
const CLAUDE_CALL_ID: &str = "claudecode/toolUseId";
const LAST_CALLS_WITHIN: Duration = Duration::from_secs(35);

pub struct Gate {
    name: String,
    session_id: String,
    cwd: Option<String>,
    /// Where the server may resolve a relative path.
    folders: Vec<PathBuf>,
    relay: Arc<Relay>,
    server: Box<dyn Server>,
    tools: Mutex<Option<Tools>>,
    /// Calls in the order they came, while the tools are being fetched.
    backlog: Mutex<Option<VecDeque<Arc<ToolCall>>>>,
    waiting_threads: AtomicUsize,
    is_ending: AtomicBool,
}

/// A call's schema, or the reason code and the reason why it cannot be checked.
type Schema = std::result::Result<Value, (&'static str, String)>;

impl Gate {
    pub fn new(name: &str, folders: Vec<PathBuf>, relay: Arc<Relay>, server: Box<dyn Server>) -> Self {
        Self {
            name: name.to_owned(),
            session_id: format!("mcp_{:012x}", fastrand::u64(..1 << 48)),
            cwd: env::current_dir().ok().map(|cwd| cwd.to_string_lossy().into_owned()),
            folders,
            relay,
            server,
            tools: Mutex::default(),
            backlog: Mutex::default(),
            waiting_threads: AtomicUsize::default(),
            is_ending: AtomicBool::default(),
        }
    }

    /// Never waits for the server's reply or for a person, since the server may need the client meanwhile.
    pub fn take_from_client(self: &Arc<Self>, line: Option<&[u8]>) {
        let line = match line.map(str::from_utf8) {
            Some(Ok(line)) => line,
            Some(Err(error)) => return self.relay.reply(refusal(None, PARSE_ERROR, error)),
            None => return self.relay.reply(refusal(None, INVALID_REQUEST, "it is larger than 256 MB")),
        };
        // White space to JSON, but a line break to some servers, which would find a second message behind it.
        let joined = line.contains('\r').then(|| line.replace('\r', " "));
        let line = joined.as_deref().unwrap_or(line);

        match message::read_client(line) {
            Err(reply) => self.relay.reply(reply),
            Ok(FromClient::Call(call)) => self.take_call(call.into()),
            Ok(FromClient::Request { id, method }) => {
                if method == "tools/list" {
                    self.relay.tools_changed();
                }
                let kind = if method == "subscriptions/listen" { Open::Subscription } else { Open::Passed };
                match self.relay.open(&id.key, kind(id.clone())) {
                    Ok(()) => self.server.send(line, None),
                    Err(why) => self.relay.reply(refusal(Some(&id), INTERNAL_ERROR, why)),
                }
            }
            Ok(FromClient::Cancelled(id)) if self.relay.cancel(&id.key) => {}
            Ok(FromClient::Cancelled(_) | FromClient::Other) => self.server.send(line, None),
        }
    }

    fn take_call(self: &Arc<Self>, call: Arc<ToolCall>) {
        if let Err(why) = self.relay.open(&call.id.key, Open::Waiting(Arc::clone(&call))) {
            return self.relay.reply(refusal(Some(&call.id), INVALID_REQUEST, why));
        }
        let mut backlog = locked(&self.backlog);
        if let Some(backlog) = &mut *backlog {
            return backlog.push_back(call);
        }
        if let Some(schema) = self.known_schema(&call) {
            drop(backlog);
            return self.failing_closed(&call, || self.judge(&call, schema));
        }
        *backlog = Some(VecDeque::from([call]));
        let gate = Arc::clone(self);
        thread::spawn(move || {
            while let Some(call) = gate.next_in_backlog() {
                gate.failing_closed(&call, || gate.judge(&call, gate.schema(&call)));
            }
        });
    }

    fn next_in_backlog(&self) -> Option<Arc<ToolCall>> {
        let mut backlog = locked(&self.backlog);
        let next = backlog.as_mut().and_then(VecDeque::pop_front);
        backlog.take_if(|_| next.is_none());
        next
    }

    fn known_schema(&self, call: &ToolCall) -> Option<Schema> {
        let tools = locked(&self.tools);
        tools
            .as_ref()
            .filter(|tools| tools.is_current_for(&self.relay, &call.name))
            .map(|tools| tools.schema(&call.name).map_err(invalid))
    }

    fn schema(&self, call: &ToolCall) -> Schema {
        self.known_schema(call).unwrap_or_else(|| {
            let fetched = Tools::fetch(&self.relay, &*self.server, call);
            let tools = fetched.map_err(|why| {
                ("tools_unavailable", format!("The server's tools could not be listed: {why}."))
            })?;
            locked(&self.tools).insert(tools).schema(&call.name).map_err(invalid)
        })
    }

    fn failing_closed(&self, call: &Arc<ToolCall>, work: impl FnOnce() -> Result<()>) {
        let why = match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error.to_string(),
            Err(panic) => panic_message(&*panic),
        };
        if self.relay.end_wait(call, None) {
            self.relay.reply(call.error_result(&could_not_check(&why)));
        }
    }

    fn judge(self: &Arc<Self>, call: &Arc<ToolCall>, schema: Schema) -> Result<()> {
        let mut request = self.request(call);
        if call.meta[CLAUDE_CALL_ID].is_string() {
            self.join_earlier_gate(&mut request)?;
        }
        let mut judgement = match schema.and_then(|schema| {
            check_spelling(&schema, call.arguments.value()).map(|()| schema).map_err(invalid)
        }) {
            Ok(schema) => {
                request.call.input_schema = Some(schema);
                let policy = locked(&self.relay.desk).policy_in(Source::Mcp, &request.session_id)?;
                relative::judge(&policy, &request.call, &self.folders).asking_if_undecided()
            }
            Err((code, why)) => Judgement::without_policy(Verdict::without_rule(Effect::Deny, code, why)),
        };
        let continues = self.relay.continues(call);
        if judgement.verdict.effect != Effect::Ask {
            return self.submit(call, &request, &judgement);
        }
        if continues {
            allow(&mut judgement, "continuation", "It continues a call that was approved.");
            return self.submit(call, &request, &judgement);
        }
        match self.entry_from_hook(call)? {
            None => self.submit(call, &request, &judgement),
            Some(entry) => {
                self.in_background(call, move |gate, call| gate.follow_hook(call, entry, request, judgement));
                Ok(())
            }
        }
    }

    fn request(&self, call: &ToolCall) -> Request {
        let id = match call.meta[CLAUDE_CALL_ID].as_str() {
            Some(id) if call.request_state.is_none() => id.to_owned(),
            // Before 2026-07-28 a request id names one call for the whole session. Since then it can be reused.
            None if !call.is_stateless() => format!("{}_{}", self.session_id, call.id.key.replace('"', "'")),
            _ => format!("{}_{:012x}", self.session_id, fastrand::u64(..1 << 48)),
        };
        let tool = Tool::mcp(&self.name, &call.name);
        let judged = Call { cwd: self.cwd.clone(), ..Call::new(Source::Mcp, tool, call.arguments.clone()) };
        Request {
            session_title: Some(self.name.clone()),
            ..Request::new(judged, &self.session_id, id, Route::Release)
        }
    }

    /// Claude Code's ids outlive a gate process, so a gate that was started again must know a repeat.
    fn join_earlier_gate(&self, request: &mut Request) -> Result<()> {
        let earlier =
            locked(&self.relay.desk).calls_with_id(&request.tool_use_id)?.into_iter().map(|it| it.call);
        let mut through_a_gate = earlier.filter(|call| call.session.source == Source::Mcp);
        if let Some(call) = through_a_gate.find(|call| call.tool_name == request.call.tool.name()) {
            request.session_id = call.session.id;
        }
        Ok(())
    }

    /// The entry that Claude Code's hook opened for this very call.
    fn entry_from_hook(&self, call: &ToolCall) -> Result<Option<Record>> {
        let Some(id) = call.meta[CLAUDE_CALL_ID].as_str() else { return Ok(None) };
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Ok(locked(&self.relay.desk).calls_with_id(id)?.into_iter().find(|record| {
            let input = record.call.input.as_deref().map(Input::from_raw);
            record.call.session.source == Source::ClaudeCode
                && record.held.is_some()
                && record.call.origin.is_none()
                && plain(&record.call.tool_name).ends_with(&format!("__{}", plain(&call.name)))
                && input.is_some_and(|input| input.is_ok_and(|input| input.is_same_as(&call.arguments)))
        }))
    }

    /// After a Yes in the terminal, the call can be here before the hook has closed its entry.
    fn follow_hook(
        self: &Arc<Self>,
        call: &Arc<ToolCall>,
        mut entry: Record,
        mut request: Request,
        mut judgement: Judgement,
    ) -> Result<()> {
        while entry.is_pending() {
            if !self.is_awaited(call) {
                return Ok(());
            }
            thread::sleep(TICK / 4);
            let desk = locked(&self.relay.desk);
            desk.sweep()?;
            entry = desk.record(entry.call.id)?;
        }
        let reviewers = entry.held.as_ref().and_then(|held| held.verdict.reviewers);
        if entry.status() != Some(Status::Approved) {
            judgement.verdict.effect = Effect::Deny;
            judgement.verdict.message =
                Some("It was already put to a person, who did not approve it.".to_owned());
        } else if judgement.verdict.reviewers.is_none_or(|needed| Some(needed) == reviewers) {
            allow(&mut judgement, "already_approved", "A person approved it through Claude Code's hook.");
        }
        // Under the hook's ids, no gate process can use this approval a second time.
        (request.session_id, request.tool_use_id) = (entry.call.session.id, entry.call.tool_use_id);
        self.submit(call, &request, &judgement)
    }

    fn submit(
        self: &Arc<Self>,
        call: &Arc<ToolCall>,
        request: &Request,
        judgement: &Judgement,
    ) -> Result<()> {
        let is_asked = judgement.verdict.effect == Effect::Ask;
        let terms = is_asked
            .then(|| Hold { agent: Process::ancestor_named(&["claude", "codex"], 1), ..Hold::default() });
        let submission = locked(&self.relay.desk).submit(request, judgement, terms)?;
        let schema = &request.call.input_schema;
        match submission.state {
            Submitted::Answered(answer) => {
                match self.carry_out(call, submission.call, answer, schema.as_ref()) {
                    true => Ok(()),
                    false => locked(&self.relay.desk).record_delivery(submission.call, &too_late()),
                }
            }
            Submitted::Held(ticket) => {
                let schema = schema.clone();
                self.in_background(call, move |gate, call| gate.wait(call, &ticket, schema.as_ref()));
                Ok(())
            }
            Submitted::Passed => Err(sayso_desk::Error::NotHeld(request.tool_use_id.clone())),
        }
    }

    fn in_background(
        self: &Arc<Self>,
        call: &Arc<ToolCall>,
        work: impl FnOnce(&Arc<Self>, &Arc<ToolCall>) -> Result<()> + Send + 'static,
    ) {
        let (gate, call) = (Arc::clone(self), Arc::clone(call));
        self.waiting_threads.fetch_add(1, Ordering::SeqCst);
        thread::spawn(move || {
            gate.failing_closed(&call, || work(&gate, &call));
            gate.waiting_threads.fetch_sub(1, Ordering::SeqCst);
        });
    }

    fn wait(&self, call: &Arc<ToolCall>, ticket: &Ticket, schema: Option<&Value>) -> Result<()> {
        let (start, mut reports) = (Instant::now(), 0);
        loop {
            let desk = locked(&self.relay.desk);
            if !self.is_awaited(call) {
                return desk.give_up(ticket, "The client cancelled the call, or the connection ended.");
            }
            if let Some(answer) = desk.answer(ticket)? {
                drop(desk);
                let delivery = match (answer.effect, self.carry_out(call, ticket.call, answer, schema)) {
                    // The server's reply completes the record.
                    (Outcome::Allow, true) => return Ok(()),
                    (Outcome::Deny, true) => Delivery::Delivered,
                    (_, false) => too_late(),
                };
                return locked(&self.relay.desk).record_hand_over(ticket, &delivery);
            }
            drop(desk);
            if let Some(token) = call.meta.get("progressToken")
                && start.elapsed() >= PROGRESS_EVERY * reports
            {
                let progress = f64::from(reports) * PROGRESS_STEP;
                let params = json!({ "progressToken": token, "progress": progress, "message": "Waiting for approval in Sayso" });
                self.relay.reply(
                    json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params })
                        .to_string(),
                );
                reports += 1;
            }
            ticket.doze(TICK);
        }
    }

    fn is_awaited(&self, call: &Arc<ToolCall>) -> bool {
        !self.is_ending.load(Ordering::SeqCst) && self.relay.is_waiting(call)
    }

    /// Returns false if the call no longer waits.
    fn carry_out(
        &self,
        call: &Arc<ToolCall>,
        logged: CallId,
        answer: WriteBack,
        schema: Option<&Value>,
    ) -> bool {
        let is_allowed = answer.effect == Outcome::Allow;
        if !self.relay.end_wait(call, is_allowed.then(|| Open::Released(Arc::clone(call), logged))) {
            return false;
        }
        match is_allowed {
            true => self.server.send(&call.line, schema),
            false => self.relay.reply(call.error_result(&answer.message.unwrap_or_default())),
        }
        true
    }

    /// Calls that have arrived are still judged, held ones are withdrawn, and the server may finish.
    pub fn shut_down(&self) {
        self.is_ending.store(true, Ordering::SeqCst);
        wait_for(|| locked(&self.backlog).is_none(), LAST_CALLS_WITHIN);
        self.relay.fail_all(|request, _| matches!(request, Open::Waiting(_)), "the connection ended");
        wait_for(|| self.waiting_threads.load(Ordering::SeqCst) == 0, LAST_CALLS_WITHIN);
        self.server.close();
        self.relay.fail_all(|_, _| true, "the connection ended");
        self.relay.record_replies();
    }
}

fn invalid(why: String) -> (&'static str, String) {
    ("schema_invalid", why)
}

fn too_late() -> Delivery {
    Delivery::Gone { why: "The call no longer waited.".to_owned() }
}

fn allow(judgement: &mut Judgement, reason_code: &str, reason: &str) {
    let rule_id = judgement.verdict.rule_id.take();
    judgement.verdict = Verdict { rule_id, ..Verdict::without_rule(Effect::Allow, reason_code, reason) };
}
