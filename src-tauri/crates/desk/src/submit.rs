//! A call's arrival: it is logged, and then answered, passed on or held.

use jiff::SignedDuration;
use sayso_policy::{Effect, Input, Verdict};

use crate::desk::new_id;
use crate::store::{Durability, Write};
use crate::team::TeamHold;
use crate::{
    CallId, Change, Desk, Hold, Judgement, Outcome, Record, Request, Result, Route, Status, Ticket, WriteBack,
};

const USUAL_WAIT: SignedDuration = SignedDuration::from_hours(1);
const WAIT_WHEN_OPEN_ELSEWHERE: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Debug)]
pub struct Submission {
    pub call: CallId,
    pub state: Submitted,
}

#[derive(Debug)]
pub enum Submitted {
    Answered(WriteBack),
    /// Logged, and left to the source's own permission system.
    Passed,
    /// On disk as an entry. [`Desk::wait`] gives its answer, at once if it has one already.
    Held(Ticket),
}

impl Desk {
    /// Logs a call and acts on its verdict. An ask is held on the terms given. With none it is only
    /// logged, and [`Desk::hold`] can hold it later.
    pub fn submit(
        &self,
        request: &Request,
        judgement: &Judgement,
        terms: Option<Hold>,
    ) -> Result<Submission> {
        request.check_names()?;
        let terms =
            terms.filter(|_| judgement.verdict.effect == Effect::Ask && request.route != Route::Platform);
        let needs_someone = terms.is_some() || request.route == Route::Outbox;
        let durability = if needs_someone { Durability::Full } else { Durability::Normal };
        let submission = self.store.write(durability, |write| {
            let (session, earlier) = write.meet(request)?;
            if let Some(earlier) = earlier
                && let Some(repeat) = self.repeated(write, session, request, judgement, &earlier)?
            {
                return Ok(repeat);
            }
            let (call, write_back) = write.log_call(session, request, judgement, None)?;
            let state = match (write_back, terms) {
                (Some(write_back), _) => Submitted::Answered(write_back),
                (None, Some(terms)) => {
                    Submitted::Held(self.open_entry(write, call, request.route, judgement, terms)?)
                }
                (None, None) => Submitted::Passed,
            };
            Ok(Submission { call, state })
        })?;
        self.announce(if needs_someone { Change::Queue } else { Change::Log });
        if judgement.for_team {
            self.home().summon_courier();
        }
        Ok(submission)
    }

    /// Holds a call that was passed on earlier, now that its source wants a person's answer.
    pub fn hold(&self, call: CallId, judgement: &Judgement, terms: Hold) -> Result<Ticket> {
        let ticket = self.store.write(Durability::Full, |write| {
            let record = self.record(call)?;
            match self.rejoin(write, &record)? {
                Some(ticket) => Ok(ticket),
                None => self.open_entry(write, call, record.call.route, judgement, terms),
            }
        })?;
        self.announce(Change::Queue);
        Ok(ticket)
    }

    /// The outcome of an id that was seen before, or `None` if the call is to be taken afresh.
    fn repeated(
        &self,
        write: &Write,
        session: i64,
        request: &Request,
        judgement: &Judgement,
        earlier: &Record,
    ) -> Result<Option<Submission>> {
        let deny = |denial: &Judgement| -> Result<_> {
            let (call, write_back) = write.log_call(session, request, denial, Some(earlier.call.id))?;
            Ok(write_back.map(|write_back| Submission { call, state: Submitted::Answered(write_back) }))
        };
        let refuse = |reason_code, reason| {
            deny(&Judgement::without_policy(Verdict::without_rule(Effect::Deny, reason_code, reason)))
        };
        // An entry that this machine may answer by itself must not answer for a call of the team's.
        let was_not_teams = earlier.held.as_ref().is_some_and(|held| held.terms.team.is_none());
        if !is_same_call(write, request, earlier)? || (judgement.for_team && was_not_teams) {
            return refuse("id_reused", "This id was already used for another call.");
        }
        let approved = earlier.held.as_ref().filter(|held| held.status == Status::Approved);
        // An approval is no ticket for later: it ends with its use, its deadline, or a rule that denies the call.
        if let Some(approved) = approved.filter(|_| request.route.has_waiter()) {
            if request.route == Route::Release && write.was_released(earlier.call.id)? {
                return refuse(DUPLICATE_CALL.0, DUPLICATE_CALL.1);
            } else if judgement.verdict.effect == Effect::Deny {
                return deny(judgement);
            } else if write.now >= approved.expires_at {
                return refuse("approval_expired", "Its approval is too old.");
            }
        }
        let state = match (self.rejoin(write, earlier)?, &earlier.write_back) {
            (Some(ticket), _) => Submitted::Held(ticket),
            (None, Some(answer)) if answer.effect == Outcome::Deny || request.route == Route::Outbox => {
                Submitted::Answered(answer.clone())
            }
            (None, Some(_)) if request.route == Route::Release => {
                return refuse(DUPLICATE_CALL.0, DUPLICATE_CALL.1);
            }
            // A host that asks again has not run the call yet, so a rule that has changed since still counts.
            (None, _) if earlier.call.effect != judgement.verdict.effect => return Ok(None),
            (None, None) if earlier.call.effect == Effect::Ask && request.route != Route::Platform => {
                return Ok(None);
            }
            (None, Some(answer)) => Submitted::Answered(answer.clone()),
            (None, None) => Submitted::Passed,
        };
        Ok(Some(Submission { call: earlier.call.id, state }))
    }

    fn open_entry(
        &self,
        write: &Write,
        call: CallId,
        route: Route,
        judgement: &Judgement,
        terms: Hold,
    ) -> Result<Ticket> {
        let policy_wait = judgement.under.as_ref().and_then(|under| under.policy.expires_in());
        let usual =
            if terms.open_elsewhere { WAIT_WHEN_OPEN_ELSEWHERE } else { policy_wait.unwrap_or(USUAL_WAIT) };
        let wait =
            judgement.verdict.expires_in.unwrap_or(usual).min(terms.at_most.unwrap_or(SignedDuration::MAX));
        let expires_at = write.now.saturating_add(wait).unwrap_or(jiff::Timestamp::MAX);
        // The waiter takes its lock before the entry can be seen, or it would pass for dead.
        let ticket = Ticket::take(self.home(), call, new_id("apr")?, route, expires_at)?;
        let terms = Hold { team: judgement.for_team.then_some(TeamHold::Sent), ..terms };
        let ticket = ticket.needing_courier(judgement.for_team);
        write.open_entry(&ticket, route, judgement, terms, expires_at)?;
        Ok(ticket)
    }

    /// Another ticket for a call that already has an entry.
    fn rejoin(&self, write: &Write, record: &Record) -> Result<Option<Ticket>> {
        let Some(held) = &record.held else { return Ok(None) };
        self.close_if_lapsed(write, record)?;
        let (call, route) = (record.call.id, record.call.route);
        let ticket = Ticket::take(self.home(), call, held.approval_id.clone(), route, held.expires_at)?;
        Ok(Some(ticket.needing_courier(held.terms.team.is_some())))
    }
}

pub(crate) const DUPLICATE_CALL: (&str, &str) = ("duplicate_call", "This call was already allowed once.");

fn is_same_call(write: &Write, request: &Request, earlier: &Record) -> Result<bool> {
    let input = &request.call.input;
    let same_input = match &earlier.call.input {
        Some(stored) => Input::from_raw(stored).is_ok_and(|stored| stored.is_same_as(input)),
        None => write.pruned_input_hash(earlier.call.id)? == blake3::hash(input.text().as_bytes()),
    };
    Ok(same_input && earlier.call.tool_name == request.call.tool.name())
}
