//! The hook of an agent whose tools have other names and shapes than the ones that rules use.
//!
//! Such an agent keeps its own prompts and sandbox: an allow only means that Sayso does not object.

use std::path::Path;
use std::sync::Arc;

use jiff::SignedDuration;
use sayso_desk::{Desk, Hold, Judgement, PolicyInForce, Process, Request, Submitted};
use sayso_policy::{Call, Effect, Input, Reviewers, Source, Tool, Verdict};
use serde_json::Value;

use super::SettingsError;
use super::asker::{Asker, reply_to};
use super::hook_file::HookFile;
use super::hook_io::{HookError, Reply};
use crate::{codex, gemini, mcp};

/// Time to record an expiry and print the denial, even if the store is busy.
const TIMEOUT_MARGIN: SignedDuration = SignedDuration::from_secs(10);

/// One thing that a call does, in the terms that rules use.
#[derive(Debug, PartialEq)]
pub(crate) enum Reading {
    As(&'static str, Value),
    /// The call is already in those terms.
    Unchanged,
    /// Another name that its tool may have. Only a deny or ask rule counts for it.
    AlsoNamed(String),
    /// What it does cannot be told. The text says why.
    Doubt(&'static str),
}

/// Judges a call from any source, as it is logged. Of a call that does several things, the strictest counts.
pub fn judge(policy: &Arc<PolicyInForce>, call: &Call) -> Judgement {
    let readings = match call.source {
        Source::Codex => codex::readings(call),
        Source::Gemini => gemini::readings(call),
        Source::Mcp => return mcp::judge(policy, call, &[]),
        _ => return policy.judge(call),
    };
    // Spares a copy of the whole input for each file of a large patch.
    let frame = Call { cwd: call.cwd.clone(), project: call.project.clone(), ..blank(call.source) };
    let doubt = |why: &str| {
        let mut judgement = policy.judge(call);
        if judgement.verdict.effect < Effect::Ask {
            judgement.verdict = Verdict::without_rule(Effect::Ask, "doubt", why);
        }
        judgement
    };
    let judgements = readings.into_iter().filter_map(|reading| match reading {
        Reading::Unchanged => Some(policy.judge(call)),
        Reading::AlsoNamed(name) => {
            Some(policy.judge(&Call { tool: Tool::named(&name), ..call.clone() })).filter(is_held_by_rule)
        }
        Reading::Doubt(why) => Some(doubt(why)),
        Reading::As(tool, input) => Some(match Input::parse(&input.to_string()) {
            Ok(input) => policy.judge(&Call { tool: Tool::named(tool), input, ..frame.clone() }),
            Err(error) => doubt(&error.to_string()),
        }),
    });
    judgements.reduce(stricter).unwrap_or_else(|| doubt("The call names nothing to work on."))
}

pub(crate) fn stricter(first: Judgement, next: Judgement) -> Judgement {
    let strictness = |Judgement { verdict, .. }: &Judgement| {
        (verdict.effect, verdict.reviewers.map(|reviewers| (reviewers.count, reviewers.not_requester)))
    };
    let (mut winner, loser) =
        if strictness(&next) > strictness(&first) { (next, first) } else { (first, next) };
    // One approval releases the whole call, so it has to satisfy both.
    if winner.verdict.effect == loser.verdict.effect {
        winner.verdict.reviewers = Reviewers::stricter(winner.verdict.reviewers, loser.verdict.reviewers);
    }
    winner
}

pub(crate) fn is_held_by_rule(judgement: &Judgement) -> bool {
    judgement.verdict.effect >= Effect::Ask && judgement.verdict.rule_id.is_some()
}

fn blank(source: Source) -> Call {
    Call::new(source, Tool::named(""), Input::parse("{}").expect("an empty object is an input"))
}

/// What matters about the agent only once a call has to wait.
pub(crate) struct Host {
    pub process: Option<Process>,
    /// After this long the host stops waiting for the hook, and may let the call run.
    pub timeout: SignedDuration,
}

pub(crate) fn answer(
    desk: &Desk,
    request: &Request,
    judgement: &Judgement,
    host: impl Fn() -> Host,
) -> Result<Reply, HookError> {
    let waiting = (judgement.verdict.effect == Effect::Ask).then(&host);
    let terms = waiting.as_ref().map(|Host { process, timeout }| Hold {
        at_most: Some(*timeout - TIMEOUT_MARGIN.min(*timeout / 3)),
        agent: *process,
        ..Hold::default()
    });
    Ok(match desk.submit(request, judgement, terms)?.state {
        Submitted::Answered(answer) => reply_to(answer, &judgement.verdict.reason),
        Submitted::Passed => Reply::NoOpinion,
        Submitted::Held(ticket) => {
            Asker::watch(waiting.unwrap_or_else(host).process)?.wait(desk, &ticket, || Ok(()))?
        }
    })
}

/// The shortest `timeout` that the user's or the project's settings give Sayso's hook, in the host's unit.
pub(crate) fn configured_timeout(
    user: Result<HookFile, SettingsError>,
    project_file: &Path,
    default: i64,
) -> i64 {
    let Ok(user) = user else { return default };
    let project = HookFile { path: project_file.to_owned(), ..user };
    let handlers = [user, project].map(|file| file.handlers().unwrap_or_default()).concat();
    let timeouts =
        handlers.iter().map(|handler| handler["timeout"].as_f64().map_or(default, |timeout| timeout as i64));
    timeouts.min().unwrap_or(default)
}
