//! Who belongs to the team. The caller has checked that `by` may ask.

use jiff::{SignedDuration, Timestamp};
use qrcodegen::{QrCode, QrCodeEcc};
use sayso_desk::team::{Address, Link, Pass, PassKind, Role, Roster, TeamEvent, actor};
use sayso_desk::{Channel, Closing, Desk, Reviewer};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::client::Client;
use crate::{Credential, Error, Result};

const INVITE_LIFE: SignedDuration = SignedDuration::from_hours(24);
const SIGN_IN_LINK_LIFE: SignedDuration = SignedDuration::from_mins(5);
const LONGEST_NAME: usize = 64;
const LISTED_EVENTS: u32 = 200;

/// Runs `here` on a shared desk. A joined machine asks its shared desk for the operation instead.
pub(crate) fn at_the_shared_desk<Arguments: Serialize, Reply: DeserializeOwned>(
    desk: &Desk,
    (operation, arguments): (&str, Arguments),
    here: impl FnOnce(Arguments) -> Result<Reply>,
) -> Result<Reply> {
    match Link::load(desk.home())? {
        Some(link) => Client::of(desk.home(), &link)?.post(&format!("ops/{operation}"), &arguments),
        None if Roster::path(desk.home()).exists() => here(arguments),
        None => Err(Error::invalid(
            "there is no team here; start one with `sayso serve --listen ADDR`, or run `sayso team join INVITE`",
        )),
    }
}

/// A token or a looser policy would let an agent past the call that it waits for.
pub(crate) fn refuse_agents(desk: &Desk) -> Result<()> {
    Ok(desk.queue()?.iter().try_for_each(|record| record.refuse_own_agent())?)
}

fn open(desk: &Desk) -> Result<(Roster, Address)> {
    let roster = Roster::open(desk.home())?;
    let address = roster.address()?.ok_or_else(|| Error::invalid("run `sayso serve --listen ADDR` first"))?;
    Ok((roster, address))
}

/// One spelling per person, since a quorum counts names.
fn member_name(name: &str) -> Result<String> {
    let name = name.trim().to_ascii_lowercase();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@+".contains(&byte));
    match is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
        true => Ok(name),
        false => Err(Error::Invalid(format!("a name has 1 to {LONGEST_NAME} of a-z, 0-9 and . _ - @ +"))),
    }
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct NewInvite {
    pub name: String,
    pub role: Role,
    /// Makes a key, which any number of runners or scripts can use, instead of an invite.
    #[serde(default)]
    pub is_key: bool,
    /// A day for an invite, and for ever for a key, unless given.
    #[ts(optional, type = "string")]
    pub expires_in: Option<SignedDuration>,
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Invited {
    pub invite: String,
    pub name: String,
    pub role: Role,
    pub expires_at: Option<Timestamp>,
}

pub fn invite(desk: &Desk, by: &Reviewer, new: NewInvite) -> Result<Invited> {
    refuse_agents(desk)?;
    at_the_shared_desk(desk, ("team_invite", new), |NewInvite { name, role, is_key, expires_in }| {
        let ((roster, address), name) = (open(desk)?, member_name(&name)?);
        if expires_in.is_some_and(|life| !life.is_positive()) {
            return Err(Error::invalid("it would have expired already"));
        }
        let (kind, life, what) = match is_key {
            true => (PassKind::Key, expires_in, format!("made a key for {name} as {role}")),
            false => {
                (PassKind::Invite, expires_in.or(Some(INVITE_LIFE)), format!("invited {name} as {role}"))
            }
        };
        desk.log_team_event(&by.actor, &what)?;
        let token = roster.issue(&name, role, kind, life)?;
        let expires_at = roster.find(&token)?.and_then(|pass| pass.expires_at);
        Ok(Invited { invite: Credential { address, token, is_key }.encode()?, name, role, expires_at })
    })
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Member {
    pub name: String,
    /// The highest among their tokens.
    pub role: Role,
    pub passes: Vec<Pass>,
}

pub fn members(desk: &Desk) -> Result<Vec<Member>> {
    at_the_shared_desk(desk, ("team_members", serde_json::Map::new()), |_| {
        let member = |passes: &[Pass]| {
            let highest = passes.iter().max_by_key(|pass| pass.role)?;
            Some(Member { name: highest.member.clone(), role: highest.role, passes: passes.to_vec() })
        };
        Ok(open(desk)?
            .0
            .passes()?
            .chunk_by(|one, other| one.member == other.member)
            .filter_map(member)
            .collect())
    })
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct WhichMember {
    pub name: String,
}

/// Ends all of a member's tokens, withdraws their waiting calls and takes their approvals off those of others.
pub fn revoke(desk: &Desk, by: &Reviewer, member: WhichMember) -> Result<()> {
    refuse_agents(desk)?;
    at_the_shared_desk(desk, ("team_revoke", member), |WhichMember { name }| {
        // The server's own account signs browsers in under its login name, which need not be fit for an invite.
        let name = name.trim().to_ascii_lowercase();
        if open(desk)?.0.revoke(&name)? == 0 {
            return Err(Error::Invalid(format!("{name} is no member; `sayso team members` lists them")));
        }
        desk.log_team_event(&by.actor, &format!("revoked {name}"))?;
        desk.retract_approvals(&actor(&name))?;
        for record in desk.queue()? {
            if record.call.context.requester.is_some_and(|requester| requester.member == name) {
                desk.close(record.call.id, Closing::Withdrawn { why: format!("{name} was revoked.") })?;
            }
        }
        Ok(())
    })
}

/// Newest first.
pub fn history(desk: &Desk) -> Result<Vec<TeamEvent>> {
    at_the_shared_desk(desk, ("team_history", serde_json::Map::new()), |_| {
        Ok(desk.team_events(LISTED_EVENTS)?)
    })
}

#[derive(Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SignInLink {
    pub url: String,
    pub expires_at: Timestamp,
    /// Of the certificate, which a browser does not know unless an authority signed it.
    pub fingerprint: String,
    /// The link as a QR code: rows of `1` for dark and `0` for light.
    pub qr_code: Vec<String>,
}

/// A link that signs one browser in as `by`.
pub fn sign_in_link(desk: &Desk, by: &Reviewer, role: Role) -> Result<SignInLink> {
    if by.channel == Channel::Browser {
        return Err(Error::invalid("a browser cannot sign another in; use the app or `sayso team sign-in`"));
    }
    refuse_agents(desk)?;
    at_the_shared_desk(desk, ("team_sign_in", serde_json::Map::new()), |_| {
        let (roster, Address { url, fingerprint, .. }) = open(desk)?;
        let name = by.actor.strip_prefix(&actor("")).unwrap_or(&by.actor).to_ascii_lowercase();
        // After the `#`, the code stays out of logs and away from link previews.
        let url = format!(
            "{url}/sign-in#{}",
            roster.issue(&name, role, PassKind::SignInLink, Some(SIGN_IN_LINK_LIFE))?
        );
        let code = QrCode::encode_text(&url, QrCodeEcc::Low).map_err(Error::invalid)?;
        let row = |y| (0..code.size()).map(|x| if code.get_module(x, y) { '1' } else { '0' }).collect();
        let (expires_at, qr_code) =
            (Timestamp::now() + SIGN_IN_LINK_LIFE, (0..code.size()).map(row).collect());
        Ok(SignInLink { url, expires_at, fingerprint, qr_code })
    })
}
