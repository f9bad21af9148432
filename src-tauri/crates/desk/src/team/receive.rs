//! On the shared desk: storing what a member's machine says of its calls, which is believed in little.

use sayso_policy::{Effect, Input, Reviewers, Source, Surroundings, Verdict};

use super::{Ending, Requester, Role, SharedCall};
use crate::decide::{WITHDRAWN, close};
use crate::request::check_names;
use crate::store::{DecisionDetail, Durability, Write};
use crate::{
    Answer, CallId, Change, Channel, Closing, Delivery, Desk, Error, Outcome, Record, Result, Reviewer,
    Status,
};

impl Desk {
    /// Stores a member's calls, all in one commit. Each gets its record, or why it is refused.
    pub fn receive(
        &self,
        from: &Requester,
        role: Role,
        calls: Vec<SharedCall>,
    ) -> Result<Vec<Result<Record>>> {
        let has_entry = calls.iter().any(|call| call.entry.is_some());
        let admitted: Vec<_> = calls.into_iter().map(|call| self.admit(from, role, call)).collect();
        let received = self.store.write(Durability::Full, |write| {
            let take =
                |admitted: Result<_>| match admitted.and_then(|call| self.take_from_member(write, call)) {
                    Err(refusal @ (Error::Team(_) | Error::BadName(_))) => Ok(Err(refusal)),
                    taken => taken.map(Ok),
                };
            admitted.into_iter().map(take).collect()
        })?;
        self.announce(if has_entry { Change::Queue } else { Change::Log });
        Ok(received)
    }

    /// Checks a call and judges it again, since the sender's copy of the policy may be old. Returns any denial too.
    fn admit(&self, from: &Requester, role: Role, call: SharedCall) -> Result<(SharedCall, Option<Verdict>)> {
        let mut call = call.on_our_clock();
        check_names(&[
            ("id", &call.tool_use_id),
            ("session id", &call.session.id),
            ("name", &call.tool_name),
            ("origin", &call.origin),
        ])?;
        let invalid = |why: &dyn ToString| Error::Team(why.to_string());
        let input = call.input.as_deref().map(Input::from_raw).transpose().map_err(|why| invalid(&why))?;
        call.input = input.as_ref().map(serde_json::value::to_raw_value).transpose()?;
        // No member can reach another's calls by choosing their ids.
        call.session.id = format!("{}/{}", from.member, call.session.id);
        call.context.requester = Some(from.clone());
        call.context.granted_by = call.context.granted_by.map(|giver| format!("{}/{giver}", from.member));
        let Some(entry) = &mut call.entry else { return Ok((call, None)) };
        let digits = entry.id.strip_prefix("apr_").unwrap_or_default();
        if digits.len() != 16 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(invalid(&"an entry's id is `apr_` and 16 random hex digits"));
        }
        let Some(input) = input else {
            return if entry.ending.is_some() { Ok((call, None)) } else { Err(invalid(&"it has no input")) };
        };
        let judged = call.session.call(&call.context, &call.tool_name, input);
        let ours = self.policy()?.judge_in(&judged, &Surroundings::default()).verdict;
        if ours.effect == Effect::Ask {
            let one = Reviewers { count: 1, not_requester: false };
            let needed = ours.reviewers.or((role == Role::Agent).then_some(one));
            entry.verdict.reviewers = Reviewers::stricter(entry.verdict.reviewers, needed);
        }
        Ok((call, Some(ours).filter(|ours| ours.effect == Effect::Deny && ours.rule_id.is_some())))
    }

    fn take_from_member(
        &self,
        write: &Write,
        (sent, denial): (SharedCall, Option<Verdict>),
    ) -> Result<Record> {
        let known = write.by_origin(&sent)?;
        let owner = sent.entry.as_ref().map(|entry| write.call_of_entry(&entry.id)).transpose()?.flatten();
        if owner.is_some() && owner != known {
            return Err(Error::Team("its entry's id belongs to another call".to_owned()));
        }
        let call = known.map_or_else(|| write.log_shared_call(&sent), Ok)?;
        let mut record = self.record(call)?;
        if known.is_some() && !is_same_call(&record, &sent) {
            return Err(Error::Team("its origin, session and id belong to another call".to_owned()));
        }
        let mut delivery = sent.delivery.clone();
        if let Some(entry) = &sent.entry {
            if record.held.is_none() {
                write.open_shared_entry(call, entry, None)?;
                if let (Some(denial), None) = (denial, &entry.ending) {
                    deny_by_rule(write, call, denial)?;
                }
                record = self.record(call)?;
            }
            match (&entry.ending, record.status()) {
                (None, _) => {
                    delivery = None;
                    write.fill_in_conversation(call, &entry.conversation)?;
                    self.close_if_lapsed(write, &record)?;
                }
                (Some(ending), Some(Status::Pending)) => {
                    let closing = reported(&record, ending, delivery.as_ref());
                    close(&write.dated(ending.decided_at), &record, closing)?;
                    delivery = None;
                }
                (Some(ending), status) if status != Some(ending.status) => delivery = Some(overtaken(ending)),
                _ => {}
            }
            record = self.record(call)?;
        }
        if let Some(Delivery::Superseded { actor, .. }) = &mut delivery {
            *actor = on_its_machine(&record, actor);
        }
        let is_settled = matches!(record.delivery, Some(Delivery::Gone { .. } | Delivery::Superseded { .. }));
        if let Some(delivery) = delivery.filter(|new| !is_settled && record.delivery.as_ref() != Some(new)) {
            write.log_delivery(call, &delivery)?;
            record.delivery = Some(delivery);
        }
        Ok(record)
    }
}

/// What a member sends again must be what is stored, or one call would get the answer to another.
fn is_same_call(stored: &Record, sent: &SharedCall) -> bool {
    let mut inputs = stored.call.input.iter().zip(&sent.input);
    let mut entries = stored.held.iter().zip(&sent.entry);
    stored.call.tool_name == sent.tool_name
        && inputs.all(|(stored, sent)| stored.get() == sent.get())
        && entries.all(|(stored, sent)| stored.approval_id == sent.id)
}

fn deny_by_rule(write: &Write, call: CallId, denial: Verdict) -> Result<()> {
    let rule = denial.rule_id.unwrap_or_default();
    let message = format!("The team's rule {rule} denies it. {}", denial.message.unwrap_or_default());
    let detail = DecisionDetail {
        status: Status::Denied,
        actor: "policy".to_owned(),
        channel: Channel::Desk,
        message: Some(message.trim_end().to_owned()),
        note: None,
    };
    write.settle(call, Outcome::Deny, denial.reason_code.as_deref(), &detail)
}

/// How a call ends whose own machine says that it is over. That is never an approval by its named reviewers.
fn reported(record: &Record, ending: &Ending, delivery: Option<&Delivery>) -> Closing {
    let names_reviewers = record.held.as_ref().is_some_and(|held| held.verdict.reviewers.is_some());
    let has_own_dialog = matches!(record.call.session.source, Source::ClaudeCode | Source::Managed);
    let may_approve = has_own_dialog && !names_reviewers;
    match (ending.status, ending.channel) {
        (Status::Expired, _) if ending.reason_code.as_deref() != Some(WITHDRAWN) => Closing::Expired,
        (Status::Expired, _) => match delivery {
            Some(Delivery::Gone { why }) => Closing::Withdrawn { why: why.clone() },
            _ => Closing::Withdrawn { why: "Its machine withdrew it.".to_owned() },
        },
        (status, Channel::Terminal | Channel::Platform) if status == Status::Denied || may_approve => {
            let actor = on_its_machine(record, &ending.actor);
            let answer = Answer { message: ending.message.clone(), ..ending.outcome().into() };
            Closing::AnsweredElsewhere { by: Reviewer { actor, channel: ending.channel }, answer }
        }
        (status, _) => Closing::Withdrawn {
            why: format!("Its machine reports that it was {} there, by {}.", status.as_str(), ending.actor),
        },
    }
}

/// An actor that a call's machine names, in a form that cannot pass for another member or for the shared desk.
fn on_its_machine(record: &Record, actor: &str) -> String {
    let member = record.call.context.requester.as_ref().map_or("", |requester| &requester.member);
    if actor.starts_with(&super::actor("")) { super::actor(member) } else { format!("{member}/{actor}") }
}

/// What became of the team's answer to a call that had already ended otherwise on its machine.
fn overtaken(ending: &Ending) -> Delivery {
    match ending.status {
        Status::Expired => Delivery::Gone { why: "The call no longer waited on its machine.".to_owned() },
        _ => Delivery::Superseded { actor: ending.actor.clone(), effect: ending.outcome() },
    }
}
