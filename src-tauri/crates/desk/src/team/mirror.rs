//! On a joined machine: storing what the shared desk says of a call, which is believed.

use super::{Ending, SharedCall, SharedEntry, TeamHold};
use crate::decide::close;
use crate::store::{DecisionDetail, Durability, Write};
use crate::{CallId, Change, Channel, Closing, Delivery, Desk, Record, Result, Reviewer, Status};

impl Desk {
    /// Brings entries up to date with the shared desk, and copies those that are new here.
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
                take_ending(write, &record, ending.clone())?;
            }
        }
        match delivery.filter(|new| kind == TeamHold::Mirrored && record.delivery.as_ref() != Some(new)) {
            Some(delivery) => write.log_delivery(call, delivery),
            None => Ok(()),
        }
    }

    /// Withdraws the team's pending entries, since no shared desk will answer them here.
    pub fn withdraw_team_calls(&self, why: &str) -> Result<()> {
        let withdrawn = self.store.write(Durability::Full, |write| {
            let mut withdrawn = write.pending()?;
            withdrawn.retain(|record| record.team_hold().is_some());
            for record in &withdrawn {
                close(write, record, Closing::Withdrawn { why: why.to_owned() })?;
                // The original may still wait when this machine joins again.
                if record.team_hold() == Some(TeamHold::Mirrored) {
                    write.free_entry_id(record.call.id)?;
                }
            }
            Ok(withdrawn)
        })?;
        if !withdrawn.is_empty() {
            withdrawn
                .iter()
                .flat_map(|record| &record.held)
                .for_each(|it| self.wake_waiters(&it.approval_id));
            self.announce(Change::Queue);
        }
        Ok(())
    }
}

impl Record {
    pub fn team_hold(&self) -> Option<TeamHold> {
        self.held.as_ref()?.terms.team
    }
}

fn take_ending(write: &Write, record: &Record, ending: Ending) -> Result<()> {
    let (outcome, is_own) = (ending.outcome(), record.team_hold() == Some(TeamHold::Sent));
    let Ending { status, actor, channel, reason_code, decided_at, message, note } = ending;
    // This machine would know of an answer in its own dialog. Another holder of its token has made this one up.
    if is_own && status == Status::Approved && matches!(channel, Channel::Terminal | Channel::Platform) {
        let why = "It was reported as approved on this machine, where nobody approved it.".to_owned();
        return close(write, record, Closing::Withdrawn { why });
    }
    // This machine's own call can run only once it has heard, and is decided here then.
    let write = write.dated(if is_own { write.now } else { decided_at });
    let detail = DecisionDetail { status, actor, channel, message, note };
    write.settle(record.call.id, outcome, reason_code.as_deref(), &detail)
}
