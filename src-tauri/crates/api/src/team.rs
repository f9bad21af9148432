//! The team, as a shared desk's page and as a joined machine's window see it.

use std::path::PathBuf;

use sayso_desk::Record;
use sayso_desk::team::{Link, Requester, Role, Roster, TeamEvent};
pub use sayso_team::office::{Invited, Member, NewInvite, SignInLink, WhichMember};
pub use sayso_team::policy::{TeamPolicyPush, TeamPolicyText, TeamPolicyTrial};
pub use sayso_team::presence::Viewing;
use sayso_team::{membership, office, policy, presence};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Access, ApiError, DeskEvent, ErrorCode, Nothing, Result, Scene};

impl From<sayso_team::Error> for ApiError {
    fn from(error: sayso_team::Error) -> Self {
        use sayso_team::Error;
        let code = match error {
            Error::Desk(error) => return error.into(),
            Error::Refused { status: 401 | 403 | 429, .. } => ErrorCode::Forbidden,
            Error::Refused { status: 404, .. } => ErrorCode::NotFound,
            Error::Refused { status: 409, .. } => ErrorCode::AlreadyDecided,
            Error::Refused { status: 500.., .. } | Error::Unreachable { .. } => ErrorCode::Unavailable,
            Error::Refused { .. } | Error::Invalid(_) => ErrorCode::Invalid,
        };
        Self::new(code, error)
    }
}

/// The caller's place in the team.
#[derive(Serialize, TS)]
#[ts(export)]
pub struct TeamSeat {
    pub url: String,
    /// As it stands in the team's record.
    pub actor: String,
    pub role: Role,
    /// This is a member's machine, not the shared desk itself.
    pub is_joined: bool,
    /// The folders whose calls are the team's. None means all.
    pub projects: Vec<String>,
    /// Why the shared desk is out of reach.
    pub trouble: Option<String>,
}

pub(crate) fn seat(scene: &Scene) -> Result<Option<TeamSeat>> {
    let home = scene.desk.home();
    if let Some(Link { address, standing, projects, trouble, .. }) = Link::load(home)? {
        let (actor, role) = (sayso_desk::team::actor(&standing.member), standing.role);
        return Ok(Some(TeamSeat { url: address.url, actor, role, is_joined: true, projects, trouble }));
    }
    Ok(Roster::address_in(home)?.map(|address| TeamSeat {
        url: address.url,
        actor: scene.caller.reviewer.actor.clone(),
        role: role(scene),
        is_joined: false,
        projects: Vec::new(),
        trouble: None,
    }))
}

fn role(scene: &Scene) -> Role {
    if scene.caller.access >= Access::Manage { Role::Admin } else { Role::Reviewer }
}

/// What a call's row says about the team and about its reviewers.
#[derive(Debug, Clone, Serialize, TS)]
#[ts(export)]
pub struct Review {
    /// Absent for a hosted call, and for a call of this very machine.
    pub requester: Option<Requester>,
    /// The shared desk decides it.
    pub is_teams: bool,
    pub needed: u32,
    pub not_requester: bool,
    /// It comes from this machine, whose user is then its requester.
    pub is_own: bool,
    pub approved_by: Vec<String>,
}

pub(crate) fn review(record: &Record) -> Option<Review> {
    let (call, held) = (&record.call, record.held.as_ref());
    let reviewers = held.and_then(|held| held.verdict.reviewers);
    let is_teams = call.origin.is_some() || record.team_hold().is_some();
    (is_teams || reviewers.is_some()).then(|| Review {
        requester: call.context.requester.clone(),
        is_teams,
        needed: reviewers.map_or(1, |reviewers| reviewers.count),
        not_requester: reviewers.is_some_and(|reviewers| reviewers.not_requester),
        is_own: call.origin.is_none() && (is_teams || call.session.source != sayso_policy::Source::Managed),
        approved_by: held.map(|held| held.approved_by.clone()).unwrap_or_default(),
    })
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct JoinTeam {
    pub invite: String,
    pub projects: Vec<PathBuf>,
}

pub fn join(scene: &Scene, JoinTeam { invite, projects }: JoinTeam) -> Result<()> {
    scene.api.real.with_desk(|desk| Ok(membership::join(desk, &invite, &projects, None)?))?;
    scene.api.emit(DeskEvent::Status);
    Ok(())
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct LeaveTeam {
    /// Also if the shared desk lacks some of this machine's log.
    pub force: bool,
}

pub fn leave(scene: &Scene, LeaveTeam { force }: LeaveTeam) -> Result<()> {
    membership::leave(scene.desk, force)?;
    scene.api.emit(DeskEvent::Status);
    Ok(())
}

pub fn viewing(scene: &Scene, viewing: Viewing) -> Result<Vec<String>> {
    Ok(presence::view(scene.desk, &scene.caller.reviewer, viewing)?)
}

pub fn members(scene: &Scene, _: Nothing) -> Result<Vec<Member>> {
    Ok(office::members(scene.desk)?)
}

pub fn history(scene: &Scene, _: Nothing) -> Result<Vec<TeamEvent>> {
    Ok(office::history(scene.desk)?)
}

pub fn sign_in(scene: &Scene, _: Nothing) -> Result<SignInLink> {
    Ok(office::sign_in_link(scene.desk, &scene.caller.reviewer, role(scene))?)
}

pub fn invite(scene: &Scene, new: NewInvite) -> Result<Invited> {
    Ok(office::invite(scene.desk, &scene.caller.reviewer, new)?)
}

pub fn revoke(scene: &Scene, member: WhichMember) -> Result<()> {
    Ok(office::revoke(scene.desk, &scene.caller.reviewer, member)?)
}

pub fn policy(scene: &Scene, _: Nothing) -> Result<TeamPolicyText> {
    Ok(policy::current(scene.desk)?)
}

pub fn try_policy(scene: &Scene, proposed: TeamPolicyText) -> Result<TeamPolicyTrial> {
    Ok(policy::try_out(scene.desk, proposed)?)
}

pub fn push_policy(scene: &Scene, push: TeamPolicyPush) -> Result<u64> {
    Ok(policy::push(scene.desk, &scene.caller.reviewer, push)?)
}
