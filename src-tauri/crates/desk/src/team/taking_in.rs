//! Storing what the other side says of a call. A machine believes the shared desk, which believes a machine in little.

use sayso_policy::{Call, Effect, Input, Surroundings, Tool, Verdict};

use super::quorum::stricter;
use super::{Ending, Requester, Role, SharedCall, SharedEntry, TeamHold};
use crate::decide::{WITHDRAWN, close};
use crate::request::check_names;
use crate::store::{DecisionDetail, Durability, Write};
use crate::{
    Answer, CallId, Change, Channel, Closing, Delivery, Desk, Error, Outcome, Record, Result, Reviewer,
    Status,
};

impl Desk {
    /// On the shared desk: stores a member's calls, all in one commit. Each gets its record, or why it is refused.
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
        let judged = Call {
            cwd: call.context.cwd.clone(),
            project: call.session.project.clone(),
            agent_name: call.session.agent.clone(),
            ..Call::new(call.session.source, Tool::named(&call.tool_name), input)
        };
        let ours = self.policy()?.judge_in(&judged, &Surroundings::default()).verdict;
        if ours.effect == Effect::Ask {
            let one = sayso_policy::Reviewers { count: 1, not_requester: false };
            let needed = ours.reviewers.or((role == Role::Agent).then_some(one));
            entry.verdict.reviewers = stricter(entry.verdict.reviewers, needed);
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
                    close(write, &record, reported(&record, ending, delivery.as_ref()))?;
                    delivery = None;
                }
                (Some(ending), status) if status != Some(ending.status) => delivery = Some(overtaken(ending)),
                _ => {}
            }
            record = self.record(call)?;
        }
        let is_settled = matches!(record.delivery, Some(Delivery::Gone { .. } | Delivery::Superseded { .. }));
        if let Some(delivery) = delivery.filter(|new| !is_settled && record.delivery.as_ref() != Some(new)) {
            write.log_delivery(call, &delivery)?;
            record.delivery = Some(delivery);
        }
        Ok(record)
    }

    /// On a joined machine: brings entries up to date with the shared desk, and copies those that are new here.
    pub fn mirror(&self, calls: Vec<SharedCall>) -> Result<()> {
        if calls.is_empty() {
            return Ok(());
        }
        let (before, current) = (self.log_position()?, self.policy()?);
        let mut changed = Vec::new();
        self.store.write(Durability::Full, |write| {
            for theirs in calls.into_iter().map(SharedCall::on_our_clock) {
                let Some(entry) = &theirs.entry else { continue };
                let call = match write.call_of_entry(&entry.id)? {
                    Some(call) => call,
                    None if theirs.input.is_none() => continue,
                    None => {
                        // Kept so that the rule that held it can be shown.
                        current.team.as_ref().map(|team| write.use_policy(&team.in_force)).transpose()?;
                        let call = write.log_shared_call(&theirs)?;
                        write.open_shared_entry(call, entry, Some(TeamHold::Mirrored))?;
                        call
                    }
                };
                self.follow_entry(write, call, entry, theirs.delivery.as_ref())?;
                changed.push(entry.id.clone());
            }
            Ok(())
        })?;
        if self.log_position()? != before {
            changed.iter().for_each(|approval_id| self.wake_waiters(approval_id));
            self.announce(Change::Queue);
        }
        Ok(())
    }

    fn follow_entry(
        &self,
        write: &Write,
        call: CallId,
        theirs: &SharedEntry,
        delivery: Option<&Delivery>,
    ) -> Result<()> {
        let record = self.record(call)?;
        let Some((held, kind)) = record.held.as_ref().and_then(|held| Some((held, held.terms.team?))) else {
            return Ok(());
        };
        if record.is_pending() {
            let team = |actor: &str| Reviewer { actor: actor.to_owned(), channel: Channel::Desk };
            let expires_at = held.created_at.saturating_add(theirs.wait()).unwrap_or(held.expires_at);
            if expires_at > held.expires_at {
                write.extend(call, expires_at, &team("system:team"))?;
            }
            write.set_reviewers(call, theirs.verdict.reviewers)?;
            if kind == TeamHold::Mirrored {
                write.fill_in_conversation(call, &theirs.conversation)?;
            }
            for actor in theirs.approved_by.iter().chain(&held.approved_by) {
                let stands = theirs.approved_by.contains(actor);
                if stands != held.approved_by.contains(actor) {
                    write.log_approval(call, &team(actor), None, stands)?;
                }
            }
            // An approval that comes after this machine's own deadline, or its waiter's death, releases nothing.
            if let Some(ending) = &theirs.ending
                && !self.close_if_lapsed(write, &self.record(call)?)?
            {
                let Ending { status, actor, channel, reason_code, message, note, .. } = ending.clone();
                let detail = DecisionDetail { status, actor, channel, message, note };
                write.settle(call, ending.outcome(), reason_code.as_deref(), &detail)?;
            }
        }
        match delivery.filter(|new| kind == TeamHold::Mirrored && record.delivery.as_ref() != Some(new)) {
            Some(delivery) => write.log_delivery(call, delivery),
            None => Ok(()),
        }
    }

    /// Withdraws the pending entries of this kind, since no shared desk will answer them.
    pub fn withdraw_team_calls(&self, kind: TeamHold, why: &str) -> Result<()> {
        for record in self.store.pending()?.iter().filter(|record| record.team_hold() == Some(kind)) {
            self.close(record.call.id, Closing::Withdrawn { why: why.to_owned() })?;
        }
        Ok(())
    }
}

impl Record {
    pub fn team_hold(&self) -> Option<TeamHold> {
        self.held.as_ref()?.terms.team
    }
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
    let member = record.call.context.requester.as_ref().map_or("", |requester| &requester.member);
    match (ending.status, ending.channel) {
        (Status::Expired, _) if ending.reason_code.as_deref() != Some(WITHDRAWN) => Closing::Expired,
        (Status::Expired, _) => match delivery {
            Some(Delivery::Gone { why }) => Closing::Withdrawn { why: why.clone() },
            _ => Closing::Withdrawn { why: "Its machine withdrew it.".to_owned() },
        },
        (status, Channel::Terminal | Channel::Platform) if status == Status::Denied || !names_reviewers => {
            let actor = match ending.channel {
                Channel::Terminal if ending.actor.starts_with(&super::actor("")) => super::actor(member),
                _ => format!("{member}/{}", ending.actor),
            };
            let answer = Answer { message: ending.message.clone(), ..ending.outcome().into() };
            Closing::AnsweredElsewhere { by: Reviewer { actor, channel: ending.channel }, answer }
        }
        (status, _) => Closing::Withdrawn {
            why: format!("Its machine reports that it was {} there, by {}.", status.as_str(), ending.actor),
        },
    }
}

/// What became of the team's answer to a call that had already ended otherwise on its machine.
fn overtaken(ending: &Ending) -> Delivery {
    match ending.status {
        Status::Expired => Delivery::Gone { why: "The call no longer waited on its machine.".to_owned() },
        _ => Delivery::Superseded { actor: ending.actor.clone(), effect: ending.outcome() },
    }
}
