//! Logging a call's arrival.

use sayso_policy::{Effect, Source};
use serde::{Deserialize, Serialize};

use super::Write;
use super::chain::{Event, EventSession};
use super::columns::Word;
use crate::documents::Denial;
use crate::{CallId, Context, Judgement, Outcome, Request, Result, Route, WriteBack};

#[derive(Serialize, Deserialize)]
pub(super) struct CallDetail {
    #[serde(flatten)]
    pub context: Context,
    #[serde(default, skip_serializing_if = "is_reply")]
    pub route: Route,
    /// What a denial tells the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// On a call from another machine, its name there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// On such a call, the version and hash of the policy that judged it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judged_under: Option<(u64, String)>,
    /// The project that a program names. Its calls can share a session and not a project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

fn is_reply(route: &Route) -> bool {
    *route == Route::Reply
}

impl CallDetail {
    /// The answer to a call that needed no person. A process that waits for it gets it at once.
    pub fn write_back(
        &self,
        tool_use_id: &str,
        effect: Effect,
        cause: (Option<&str>, Option<&str>),
    ) -> Option<WriteBack> {
        let outcome = Outcome::of(effect).filter(|_| self.route != Route::Platform)?;
        let answer = WriteBack::new(tool_use_id, outcome, cause, Denial::Policy, self.message.as_deref());
        Some(WriteBack { wrote_back: self.route != Route::Outbox, ..answer })
    }
}

impl Write<'_> {
    /// `repeats` is the earlier call with this id, if this one is refused for that.
    pub fn log_call(
        &self,
        session: i64,
        request: &Request,
        judgement: &Judgement,
        repeats: Option<CallId>,
    ) -> Result<(CallId, Option<WriteBack>)> {
        let verdict = &judgement.verdict;
        let without_rule = || verdict.rule_id.is_none().then(|| verdict.reason.clone());
        let message = (verdict.effect == Effect::Deny).then(|| verdict.message.clone().or_else(without_rule));
        let context = Context {
            granted_by: judgement.granted_by().map(Into::into),
            for_team: judgement.for_team,
            ..request.context.clone()
        };
        let detail = CallDetail {
            context,
            route: request.route,
            message: message.flatten(),
            origin: None,
            judged_under: None,
            project: request.call.project.clone().filter(|_| request.call.source == Source::Ask),
        };
        let source = Word(request.call.source).text();
        let call = CallId(self.append(&Event {
            kind: "call",
            call: repeats,
            session: Some(EventSession { row: session, source: &source, id: &request.session_id }),
            tool_use_id: Some(&request.tool_use_id),
            tool_name: Some(request.call.tool.name()),
            detail: &serde_json::to_string(&detail)?,
            input: Some(request.call.input.text()),
            ..self.judged(judgement)?
        })?);
        let cause = (verdict.rule_id.as_deref(), verdict.reason_code.as_deref());
        let write_back = detail.write_back(&request.tool_use_id, verdict.effect, cause);
        if write_back.is_some() && request.route == Route::Outbox && repeats.is_none() {
            self.post(call)?;
        }
        Ok((call, write_back))
    }

    /// The columns that say what was judged, by which rule and under which policy text.
    pub(super) fn judged<'a>(&self, judgement: &'a Judgement) -> Result<Event<'a>> {
        Ok(Event {
            effect: Some(judgement.verdict.effect.as_str()),
            rule_id: judgement.verdict.rule_id.as_deref(),
            reason_code: judgement.verdict.reason_code.as_deref(),
            policy: judgement.under.as_ref().map(|policy| self.use_policy(policy)).transpose()?,
            ..Event::default()
        })
    }
}
