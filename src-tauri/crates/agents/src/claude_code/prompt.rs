//! Claude Code is about to ask a person. The prompt goes into the queue too, and the first answer wins.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use sayso_desk::{
    Channel, Closing, Delivery, Judgement, LogFilter, Outcome, Record, Status, Submitted, Ticket,
};
use sayso_policy::{Effect, Input, Source, Verdict};
use serde::Deserialize;

use super::dialog::Dialog;
use super::follow::{self, Task};
use super::hook::{Front, Hook};
use super::transcript::{Fate, Follower};
use crate::local::asker::{Asker, TICK, reply_to, was_answered_elsewhere};
use crate::local::hook_io::{HookError, Reply};

/// More than the calls that one turn makes in parallel.
const RECENT_CALLS: u32 = 64;
/// Other hooks run between Sayso's `PreToolUse` and the prompt, for ten minutes at most by default.
const PROMPT_FOLLOWS_WITHIN: SignedDuration = SignedDuration::from_mins(10);
const PARALLEL_CALLS_WITHIN: SignedDuration = SignedDuration::from_secs(10);
/// Claude Code writes a result about 100 ms after it has stopped the hook.
const RESULT_FOLLOWS_WITHIN: Duration = Duration::from_secs(1);

/// `[claude_code]` in `config.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    queue_headless_prompts: bool,
}

impl Hook {
    pub fn prompt(mut self) -> Result<Reply, HookError> {
        let prompted_at = Timestamp::now();
        // Identical parallel calls must not both be paired with one entry.
        let pairing = self.desk.home().lock_file("claude-code-prompts")?;
        pairing.lock()?;
        let (earlier, is_taken) = self.pair()?;
        // The input may have been rewritten by another hook, and the policy may have changed.
        let mut judgement = self.judge()?;
        let verdict = &mut judgement.verdict;
        let is_approved = earlier.as_ref().is_some_and(|earlier| earlier.status() == Some(Status::Approved));
        if is_approved && verdict.effect != Effect::Deny && self.may_allow() {
            return Ok(Reply::Allow("Approved in Sayso.".to_owned()));
        }
        if !is_approved
            && verdict.effect == Effect::Ask
            && verdict.reviewers.is_some()
            && self.front == Front::Terminal
        {
            verdict.effect = Effect::Deny;
            verdict.message =
                Some("It needs named reviewers, whom the terminal's dialog would bypass.".to_owned());
        }

        let is_denied = verdict.effect == Effect::Deny;
        let is_ours = judgement.verdict.effect == Effect::Ask;
        if self.front == Front::Headless
            && !is_denied
            && (is_taken || !self.queues_headless_prompt(is_ours)?)
        {
            return Ok(Reply::NoOpinion);
        }
        if let Some(granted) = judgement.granted_prompt(&self.request.call) {
            return self.answer_by_grant(&granted, earlier.as_ref());
        }
        let judgement = if is_denied || is_ours { judgement } else { as_own_prompt(judgement) };
        let call = match earlier.filter(|_| !is_denied) {
            Some(earlier) => earlier.call.id,
            None => match self.desk.submit(&self.request, &judgement, None)? {
                sayso_desk::Submission { state: Submitted::Answered(answer), .. } => {
                    return Ok(reply_to(answer, &judgement.verdict.reason));
                }
                submission => submission.call,
            },
        };

        let is_subagent = self.request.context.subagent.is_some();
        match self.front {
            Front::Sdk if self.request.call.tool.name() == "AskUserQuestion" => {
                Ok(Reply::Deny("Nobody can answer this here. Ask in your reply instead.".to_owned()))
            }
            Front::Sdk if !self.may_allow() && self.question().is_none() => Ok(Reply::Deny(format!(
                "The session is in {} mode, in which Sayso allows nothing.",
                self.mode()
            ))),
            Front::Sdk | Front::Headless => {
                let asker = Asker::watch(self.agent())?;
                let ticket = self.desk.hold(call, &judgement, self.terms(false))?;
                drop(pairing);
                self.wait(&asker, &ticket)
            }
            // A subagent's dialog stays hidden while this hook waits, so with no window nobody would see it.
            Front::Terminal
                if self.question().is_some()
                    || !self.may_allow()
                    || (is_subagent && !self.desk.home().window_is_open()) =>
            {
                let what = self
                    .question()
                    .map_or_else(|| format!("Permission for {}", self.request.call.tool), Into::into);
                self.desk.set_waiting_in_terminal(
                    Source::ClaudeCode,
                    &self.request.session_id,
                    Some(&what),
                )?;
                let task = Task::EndTerminalWait { record: is_ours.then(|| judgement.verdict.into()) };
                follow::start(task, call, self.follower(), self.agent());
                Ok(Reply::NoOpinion)
            }
            Front::Terminal => {
                let asker = Asker::watch(self.agent())?;
                let ticket = self.desk.hold(call, &judgement, self.terms(!is_subagent))?;
                drop(pairing);
                let dialog =
                    self.agent().filter(|_| !is_subagent).and_then(|agent| Dialog::of(agent, prompted_at));
                self.race_the_terminal(&asker, &ticket, dialog)
            }
        }
    }

    fn answer_by_grant(mut self, granted: &Judgement, earlier: Option<&Record>) -> Result<Reply, HookError> {
        // Logged under the same id, the rule's earlier allow would stand for the grant's answer.
        if earlier.is_some_and(|it| it.call.effect == Effect::Allow && it.call.context.granted_by.is_none()) {
            self.request.tool_use_id += "~grant";
        }
        Ok(match self.desk.submit(&self.request, granted, None)?.state {
            Submitted::Answered(answer) => reply_to(answer, &granted.verdict.reason),
            _ => Reply::NoOpinion,
        })
    }

    fn queues_headless_prompt(&self, is_ours: bool) -> sayso_desk::Result<bool> {
        let opted_in =
            || self.desk.home().config("claude_code").map(|config: Config| config.queue_headless_prompts);
        Ok(self.may_allow() && self.question().is_none() && (is_ours || opted_in()?))
    }

    /// Gives the request its id, and returns the logged call that this prompt is for.
    /// The flag says that the call is known, and has already run or is being asked elsewhere.
    fn pair(&mut self) -> Result<(Option<Record>, bool), HookError> {
        let request = &self.request;
        let filter = LogFilter {
            source: Some(Source::ClaudeCode),
            session_id: Some(request.session_id.clone()),
            tool: Some(request.call.tool.name().to_owned()),
            ..LogFilter::default()
        };
        let mut recent = self.desk.log(&filter, RECENT_CALLS)?;
        let subagent =
            |context: &sayso_desk::Context| context.subagent.as_ref().map(|agent| agent.id.clone());
        recent.retain(|record| {
            subagent(&record.call.context) == subagent(&request.context)
                && (request.tool_use_id.is_empty() || record.call.tool_use_id == request.tool_use_id)
                && record.effect() != Effect::Deny
        });
        let newest = recent.first().map(|record| record.call.at);
        let is_fresh = |record: &Record| {
            newest.is_some_and(|newest| newest.duration_since(record.call.at) < PARALLEL_CALLS_WITHIN)
                && Timestamp::now().duration_since(record.call.at) < PROMPT_FOLLOWS_WITHIN
        };
        let is_open = |record: &&Record| match record.held {
            // An SDK names its call, which may have been answered by the user's hook in the meantime.
            _ if !request.tool_use_id.is_empty() => {
                !matches!(record.channel, Some(Channel::Terminal | Channel::Platform))
            }
            None => is_fresh(record) && !self.has_ended(record),
            Some(_) => self.was_just_approved(record),
        };
        let has_this_input = |record: &&Record| {
            let logged = record.call.input.as_deref().map(Input::from_raw);
            logged.is_some_and(|logged| logged.is_ok_and(|logged| logged.is_same_as(&request.call.input)))
        };

        let same = recent.iter().filter(has_this_input).find(is_open).cloned();
        let is_taken = same.is_none() && recent.first().as_ref().is_some_and(has_this_input);
        self.request.tool_use_id = match (&same, recent.iter().find(is_open)) {
            (Some(same), _) => same.call.tool_use_id.clone(),
            (None, Some(rewritten)) => format!("{}~{:08x}", rewritten.call.tool_use_id, fastrand::u32(..)),
            (None, None) if recent.is_empty() && !request.tool_use_id.is_empty() => {
                request.tool_use_id.clone()
            }
            (None, None) => format!("prompt~{:016x}", fastrand::u64(..)),
        };
        Ok((same, is_taken))
    }

    fn has_ended(&self, record: &Record) -> bool {
        let mut follower = Follower::new(&self.transcript(), &record.call.tool_use_id);
        follower.advance();
        follower.started || follower.fate.is_some()
    }

    /// Whether the queue approved this call while it waited in `PreToolUse`, and it has yet to run.
    fn was_just_approved(&self, record: &Record) -> bool {
        let (Some(held), Some(decision)) = (&record.held, &record.decision) else { return false };
        let waited_before_call =
            self.front != Front::Terminal || held.verdict.reviewers.is_some() || !self.may_allow();
        held.status == Status::Approved
            && waited_before_call
            && held.verdict.reason_code.as_deref() != Some(OWN_PROMPT)
            && !matches!(record.channel, Some(Channel::Terminal | Channel::Platform))
            && Timestamp::now().duration_since(decision.decided_at) < PROMPT_FOLLOWS_WITHIN
            && !self.has_ended(record)
    }

    /// Claude Code does not tell this hook that the terminal has answered, so it looks for the signs.
    fn race_the_terminal(
        &self,
        asker: &Asker,
        ticket: &Ticket,
        dialog: Option<Dialog>,
    ) -> Result<Reply, HookError> {
        let mut follower = self.follower();
        let mut stopping_since = None;
        loop {
            let dialog_is_gone = dialog.as_ref().is_some_and(Dialog::is_gone);
            let answer = self.desk.wait(ticket, TICK)?;
            self.advance(&mut follower, ticket)?;
            if let Some(answer) = answer {
                if was_answered_elsewhere(&self.desk, ticket)? {
                    return Ok(Reply::NoOpinion);
                }
                self.desk.record_delivery(ticket.call, &Delivery::Sent)?;
                follow::start(Task::Confirm, ticket.call, follower, asker.process());
                return Ok(reply_to(answer, "Approved in Sayso."));
            }

            let gave_up = asker.gave_up();
            if gave_up.is_some() || follower.declined {
                stopping_since.get_or_insert_with(Instant::now);
            }
            let closing = match (follower.fate.clone(), stopping_since) {
                (Some(fate), _) => fate.closing(),
                _ if follower.started => Fate::by_person(Outcome::Allow).closing(),
                (None, Some(since)) if since.elapsed() < RESULT_FOLLOWS_WITHIN => continue,
                _ if follower.declined => Fate::by_person(Outcome::Deny).closing(),
                (None, Some(_)) => Closing::Withdrawn { why: gave_up.unwrap_or_default().to_owned() },
                (None, None) if dialog_is_gone => Fate::by_person(Outcome::Allow).closing(),
                (None, None) => continue,
            };
            if self.desk.close(ticket.call, closing)? {
                return Ok(Reply::NoOpinion);
            }
        }
    }
}

const OWN_PROMPT: &str = "agent_prompt";

/// No rule answers a prompt that Claude Code raised by itself.
fn as_own_prompt(mut judgement: Judgement) -> Judgement {
    let reason = "Claude Code asks about this call by its own rules or mode.";
    let parts = std::mem::take(&mut judgement.verdict.parts);
    judgement.verdict = Verdict { parts, ..Verdict::without_rule(Effect::Ask, OWN_PROMPT, reason) };
    judgement
}
