//! Calls that need several people, or another person than the one who asked.

use sayso_policy::Source;

use crate::store::{Durability, Write};
use crate::{Answer, Change, Channel, Desk, Error, Record, Result, Reviewer};

pub(crate) enum Tally {
    Enough,
    TooFew,
}

impl Record {
    /// The member whose machine sent the call, or for a call of this machine its account. A hosted call has none.
    fn requester(&self) -> Option<String> {
        match &self.call.context.requester {
            Some(requester) => Some(super::actor(&requester.member)),
            None => {
                (self.call.session.source != Source::Managed).then(|| Reviewer::local(Channel::Desk).actor)
            }
        }
    }

    pub(crate) fn refuse_if_teams(&self) -> Result<()> {
        match self.held.as_ref().filter(|held| held.terms.team.is_some() && self.is_pending()) {
            Some(held) => Err(Error::NotYours(format!("{} is the team's to decide", held.approval_id))),
            None => Ok(()),
        }
    }

    /// Fails if this process was started by the agent that waits for this call.
    pub fn refuse_own_agent(&self) -> Result<()> {
        match self.held.as_ref().and_then(|held| held.terms.agent) {
            Some(agent) if agent.is_our_ancestor() => Err(Error::OwnAgent),
            _ => Ok(()),
        }
    }
}

impl Write<'_> {
    /// Records one person's approval of a pending call.
    pub(crate) fn count_approval(&self, record: &Record, by: &Reviewer, answer: &Answer) -> Result<Tally> {
        let Some((held, needed)) =
            record.held.as_ref().and_then(|held| Some((held, held.verdict.reviewers?)))
        else {
            return Ok(Tally::Enough);
        };
        let is_them = |actor: &String| actor.eq_ignore_ascii_case(&by.actor);
        let refuse = |why: &str| Err(Error::NotYours(format!("{} {why}", held.approval_id)));
        if !by.actor.starts_with(&super::actor("")) {
            return refuse("needs named reviewers, so only a person can approve it");
        }
        if needed.not_requester && record.requester().as_ref().is_some_and(is_them) {
            return refuse("was requested by you, and its rule needs somebody else to approve it");
        }
        if held.approved_by.iter().any(is_them) {
            return refuse(&format!(
                "has your approval already, and needs {} different people",
                needed.count
            ));
        }
        self.log_approval(record.call.id, by, answer.note.as_deref(), true)?;
        Ok(if held.approved_by.len() + 1 >= needed.count as usize { Tally::Enough } else { Tally::TooFew })
    }
}

impl Desk {
    /// Takes a revoked member's approvals off the calls that still wait.
    pub fn retract_approvals(&self, actor: &str) -> Result<()> {
        let by = Reviewer { actor: actor.to_owned(), channel: Channel::Desk };
        self.store.write(Durability::Full, |write| {
            let has_approved = |record: &&Record| {
                record.held.as_ref().is_some_and(|held| held.approved_by.contains(&by.actor))
            };
            let pending = write.pending()?;
            pending
                .iter()
                .filter(has_approved)
                .try_for_each(|it| write.log_approval(it.call.id, &by, None, false))
        })?;
        self.announce(Change::Queue);
        Ok(())
    }
}
