//! One hook event: the call that it is about, and the policy's verdict in the session's mode.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sayso_desk::{
    Conversation, Desk, Hold, Home, Judgement, Process, Request, Route, Subagent, Submitted, Ticket,
};
use sayso_policy::{Call, Effect, Input, Source, Tool};
use serde_json::json;

use super::follow::{self, Task};
use super::mode::{self, PermissionMode};
use super::transcript::{self, Follower};
use super::wire::{self, Event, EventName};
use crate::local::asker::{Asker, reply_to};
use crate::local::hook_io::{self, HookError, Reply, required};

/// `sayso hook claude-code`
pub fn hook() -> ExitCode {
    let attended = env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|attended| attended == "1");
    let front = if attended { Front::Terminal } else { Front::Headless };
    hook_io::run(|event| answer(event, front), |event, reply| wire::output(EventName::of(event), reply))
}

/// `sayso ask --agent-sdk`, which takes the same events from an SDK's callbacks, one on each line.
pub fn sdk_callbacks() -> ExitCode {
    let served = hook_io::run_lines(
        |event| answer(event, Front::Sdk),
        |event, reply| wire::output(EventName::of(event), reply).unwrap_or(json!({})),
    );
    if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Who would get Claude Code's own prompts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Front {
    Terminal,
    Headless,
    /// Sayso, through `canUseTool`.
    Sdk,
}

pub(super) struct Hook {
    pub desk: Desk,
    pub front: Front,
    /// Its id is empty for a prompt that has not been paired with its call yet.
    pub request: Request,
    transcript_path: Option<String>,
}

fn answer(event: &[u8], front: Front) -> Result<Reply, HookError> {
    let event: Event = hook_io::parse(event)?;
    match event.hook_event_name {
        EventName::Other => Ok(Reply::NoOpinion),
        EventName::PermissionRequest => Hook::new(event, front)?.prompt(),
        name => {
            required(event.tool_use_id.as_ref(), "tool_use_id")?;
            Hook::new(event, front)?.before_call(name == EventName::PreToolUse)
        }
    }
}

impl Hook {
    fn new(event: Event, front: Front) -> Result<Self, HookError> {
        let tool = Tool::named(&required(event.tool_name, "tool_name")?);
        let input = Input::from_raw(required(event.tool_input, "tool_input")?)?;
        let mut call = Call::new(Source::ClaudeCode, tool, input);
        call.cwd = event.cwd;
        call.project = match front {
            Front::Sdk => {
                event.project.and_then(|project| std::path::absolute(project).ok()?.to_str().map(Into::into))
            }
            _ => env::var("CLAUDE_PROJECT_DIR").ok().filter(|project| !project.is_empty()),
        };
        call.agent_name.clone_from(&event.agent_type);
        let session_id = required(event.session_id, "session_id")?;
        let mut request = Request::new(call, session_id, event.tool_use_id.unwrap_or_default(), Route::Reply);
        request.context.mode = event.permission_mode;
        request.context.subagent = event.agent_id.map(|id| Subagent { id, name: event.agent_type });
        Ok(Self {
            desk: Desk::open(&Home::from_env()?)?,
            front,
            request,
            transcript_path: event.transcript_path,
        })
    }

    fn before_call(&self, can_prompt: bool) -> Result<Reply, HookError> {
        let judgement = self.judge()?;
        let verdict = &judgement.verdict;
        let is_asked = verdict.effect == Effect::Ask;
        let prompts = is_asked && can_prompt && self.terminal_may_answer(&judgement);
        let asker = (is_asked && !prompts).then(|| Asker::watch(self.agent())).transpose()?;
        let terms = asker.as_ref().map(|_| self.terms(false));

        let reply = match self.desk.submit(&self.request, &judgement, terms)?.state {
            Submitted::Answered(answer) => reply_to(answer, &verdict.reason),
            Submitted::Passed if is_asked => Reply::Ask(format!("Sayso: {}", verdict.reason)),
            Submitted::Passed => Reply::NoOpinion,
            Submitted::Held(ticket) => {
                self.wait(&asker.map_or_else(|| Asker::watch(self.agent()), Ok)?, &ticket)?
            }
        };
        Ok(if matches!(reply, Reply::Allow(_)) && !self.may_allow() { Reply::NoOpinion } else { reply })
    }

    /// Whether an ask goes to the terminal's dialog, and so to [`Hook::prompt`], instead of waiting here.
    fn terminal_may_answer(&self, judgement: &Judgement) -> bool {
        // In plan mode the queue could not answer that dialog. It can let the call go on from here.
        self.front == Front::Terminal
            && judgement.verdict.reviewers.is_none()
            && (self.may_allow() || !self.desk.home().window_is_open())
    }

    pub fn judge(&self) -> Result<Judgement, HookError> {
        let (policy, call) =
            (self.desk.policy_in(Source::ClaudeCode, &self.request.session_id)?, &self.request.call);
        let read_settings = || super::session_settings::read(call);
        let mut surroundings = policy.surroundings(call.source);
        surroundings.session_settings = Some(&read_settings);
        surroundings.silence_presets = PermissionMode(self.mode()).silences_presets();
        let mut judgement = policy.judge_in(call, &surroundings);

        let verdict = &mut judgement.verdict;
        let effect = PermissionMode(self.mode()).effect(&call.tool, verdict.effect);
        if (verdict.effect, effect) == (Effect::Ask, Effect::Deny) {
            verdict.message =
                Some("It needs a person's approval, and the session is in dontAsk mode.".into());
        }
        verdict.effect = effect;
        Ok(judgement)
    }

    pub fn may_allow(&self) -> bool {
        PermissionMode(self.mode()).may_allow()
    }

    pub fn mode(&self) -> &str {
        self.request.context.mode.as_deref().unwrap_or("default")
    }

    pub fn question(&self) -> Option<&'static str> {
        mode::question(&self.request.call.tool)
    }

    /// In an SDK's callback the variable would name some outer session, not the one that asks.
    pub fn agent(&self) -> Option<Process> {
        Process::find(env::var("CLAUDE_PID").ok().filter(|_| self.front != Front::Sdk)?.parse().ok()?)
    }

    pub fn terms(&self, open_elsewhere: bool) -> Hold {
        Hold { open_elsewhere, agent: self.agent(), conversation: self.conversation(), ..Hold::default() }
    }

    fn conversation(&self) -> Conversation {
        let mut conversation = transcript::conversation(&self.transcript(), self.transcript_id());
        // A subagent's prompt is another agent's words, not the user's.
        if let (Some(_), Some(session)) = (&self.request.context.subagent, &self.transcript_path) {
            conversation.user_asked = transcript::conversation(session.as_ref(), "").user_asked;
        }
        conversation
    }

    /// The file that this call is written to. A subagent has its own.
    pub fn transcript(&self) -> PathBuf {
        let session = Path::new(self.transcript_path.as_deref().unwrap_or_default());
        match &self.request.context.subagent {
            Some(subagent) => {
                session.with_extension("").join(format!("subagents/agent-{}.jsonl", subagent.id))
            }
            None => session.to_owned(),
        }
    }

    /// The call's id in the transcript. One whose input was rewritten has a suffix in the store.
    pub fn transcript_id(&self) -> &str {
        self.request.tool_use_id.split('~').next().unwrap_or_default()
    }

    pub fn follower(&self) -> Follower {
        Follower::new(&self.transcript(), self.transcript_id())
    }

    /// Reads on, and completes the entry's context once the agent's words have been written.
    pub fn advance(&self, follower: &mut Follower, ticket: &Ticket) -> Result<(), HookError> {
        let was_written = follower.written;
        follower.advance();
        if follower.written && !was_written {
            self.desk.set_conversation(ticket.call, self.conversation())?;
        }
        Ok(())
    }

    /// Waits where the queue alone can answer.
    pub fn wait(&self, asker: &Asker, ticket: &Ticket) -> Result<Reply, HookError> {
        let mut follower = self.follower();
        let reply = asker.wait(&self.desk, ticket, || self.advance(&mut follower, ticket))?;
        if matches!(reply, Reply::Allow(_)) {
            follow::start(Task::NoteOverruling, ticket.call, follower, asker.process());
        }
        Ok(reply)
    }
}
