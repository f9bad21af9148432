//! Who is asking, and the two ways to become somebody: an invite and a sign-in link.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Extension, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jiff::SignedDuration;
use sayso_desk::team::{Pass, PassKind, Role, Roster, actor};
use sayso_desk::{Channel, Reviewer};
use sayso_team::Credential;
use sayso_team::wire::{Join, Joined, PROTOCOL_HEADER, check_machine_name};
use serde::Deserialize;

use crate::body;
use crate::connections::Peer;
use crate::refusal::{Refusal, Result, json};
use crate::shared::{Rules, Shared, lock};

const COOKIE_NAME: &str = "__Host-sayso";
const BROWSER_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);
const FAILURES_PER_MINUTE: u32 = 20;
const MOST_ADDRESSES: usize = 65_536;

/// Lets a request through if its token has at least this role.
pub async fn require(
    State((shared, role)): State<(Arc<Shared>, Role)>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let pass = identify(&shared, &request)?;
    if pass.role < role {
        let message = format!("{}'s token has the role {}, and this needs {role}", pass.member, pass.role);
        return Err(Refusal::new(StatusCode::FORBIDDEN, message));
    }
    if pass.kind == PassKind::Browser {
        refuse_other_sites(&shared, request.method(), request.headers())?;
    }
    request.extensions_mut().insert(pass);
    Ok(next.run(request).await)
}

pub fn identify(shared: &Shared, request: &Request) -> Result<Pass> {
    let headers = request.headers();
    let bearer = text(headers, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token);
    let cookie = || {
        let mut cookies = text(headers, COOKIE.as_str())?.split(';');
        cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='))
    };
    let token =
        bearer.or_else(cookie).ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "this needs a token"))?;
    let fits = |pass: &Pass| match bearer {
        Some(_) => matches!(pass.kind, PassKind::Machine | PassKind::Key),
        None => pass.kind == PassKind::Browser,
    };
    let peer = request.extensions().get::<Peer>().ok_or_else(|| Refusal::unavailable("no peer"))?;
    let pass = lock(&shared.roster).find(&unwrapped(token))?.filter(fits);
    let pass =
        pass.ok_or_else(|| shared.bad_token(peer, "this token was revoked, has expired or is unknown"))?;
    peer.is_member.store(true, Ordering::Relaxed);
    Ok(pass)
}

/// A whole invite or key serves as well as the token in it.
fn unwrapped(token: &str) -> String {
    Credential::decode(token).map_or_else(|_| token.trim().to_owned(), |credential| credential.token)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// A browser sends its cookie for any page that asks, including one on another port of the same host.
fn refuse_other_sites(shared: &Shared, method: &Method, headers: &HeaderMap) -> Result<()> {
    let is_ours = |origin: &str| {
        origin == shared.url || origin.strip_prefix("https://") == text(headers, HOST.as_str())
    };
    // No other site can set a header of its own without a permission that this server never gives.
    let is_from_our_page = text(headers, ORIGIN.as_str()).is_none_or(is_ours)
        && text(headers, "sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"))
        && (method == Method::GET || headers.contains_key(PROTOCOL_HEADER));
    is_from_our_page
        .then_some(())
        .ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "another site may not ask this"))
}

/// A client may say which of its faces was used. Nothing else about the reviewer comes from the request.
pub fn reviewer(pass: &Pass, claimed: Option<Channel>) -> Reviewer {
    let channel = match (pass.kind, claimed) {
        (PassKind::Browser, _) => Channel::Browser,
        (_, Some(channel @ (Channel::Window | Channel::Cli))) => channel,
        _ => Channel::Api,
    };
    Reviewer { actor: actor(&pass.member), channel }
}

/// Bad tokens in the current minute, by address. A good token is served regardless, since members share addresses.
#[derive(Default)]
pub struct Failures(Mutex<(Option<Instant>, HashMap<IpAddr, u32>)>);

impl Shared {
    /// A token can be revoked while its request is still being read, or waits for its turn.
    pub fn confirm(&self, pass: &Pass) -> Result<()> {
        let revoked = || Refusal::new(StatusCode::UNAUTHORIZED, "this token was revoked or has expired");
        lock(&self.roster).is_valid(pass.id)?.then_some(()).ok_or_else(revoked)
    }

    fn bad_token(&self, peer: &Peer, why: &str) -> Refusal {
        self.metrics.bad_tokens.add();
        let (since, counts) = &mut *lock(&self.failures.0);
        if since.is_none_or(|since| since.elapsed() > Duration::from_secs(60))
            || counts.len() > MOST_ADDRESSES
        {
            (*since, *counts) = (Some(Instant::now()), HashMap::new());
        }
        let count = counts.entry(peer.address).or_default();
        *count = count.saturating_add(1);
        match *count > FAILURES_PER_MINUTE {
            true => {
                Refusal::new(StatusCode::TOO_MANY_REQUESTS, format!("{why}, as were many from this address"))
            }
            false => Refusal::new(StatusCode::UNAUTHORIZED, why),
        }
    }

    /// Looks before it writes, so that a stranger's guess takes no lock and no turn at the store.
    fn refuse_unless_known(&self, peer: &Peer, token: &str, kind: PassKind, why: &str) -> Result<()> {
        let pass = lock(&self.roster).find(token)?;
        pass.filter(|pass| pass.kind == kind).map(drop).ok_or_else(|| self.bad_token(peer, why))
    }
}

pub async fn join(
    State(shared): State<Arc<Shared>>,
    Extension(peer): Extension<Peer>,
    body: Body,
) -> Result<Response> {
    const SPENT: &str = "this invite was used already, has expired or is unknown; ask for a new one";
    let Join { invite, machine } = body::small(body).await?;
    let invite = unwrapped(&invite);
    check_machine_name(&machine).map_err(Refusal::invalid)?;
    shared.refuse_unless_known(&peer, &invite, PassKind::Invite, SPENT)?;
    let redeem = move |desk: &sayso_desk::Desk| {
        let (rules, kinds) = (Rules::of(desk)?, (PassKind::Invite, PassKind::Machine));
        let redeemed = Roster::open(desk.home())?.redeem(&invite, kinds, Some(&machine), None)?;
        let (token, pass) = redeemed.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, SPENT))?;
        desk.log_team_event(&actor(&pass.member), &format!("joined from {machine}"))?;
        json(&Joined { token, standing: rules.for_member(&pass) })
    };
    shared.with_desk(redeem).await
}

pub async fn sign_in(
    State(shared): State<Arc<Shared>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    const SPENT: &str = "this link was used already or has expired; make a new one";
    #[derive(Deserialize)]
    struct SignIn {
        code: String,
    }
    refuse_other_sites(&shared, &Method::POST, &headers)?;
    let SignIn { code } = body::small(body).await?;
    shared.refuse_unless_known(&peer, &code, PassKind::SignInLink, SPENT)?;
    let redeem = move |desk: &sayso_desk::Desk| {
        let kinds = (PassKind::SignInLink, PassKind::Browser);
        let redeemed = Roster::open(desk.home())?.redeem(&code, kinds, None, Some(BROWSER_LIFE))?;
        let (token, pass) = redeemed.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, SPENT))?;
        desk.log_team_event(&actor(&pass.member), "signed a browser in")?;
        with_cookie(&token, BROWSER_LIFE)
    };
    shared.with_desk(redeem).await
}

pub async fn sign_out(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
) -> Result<Response> {
    let end = move |desk: &sayso_desk::Desk| {
        // Other runners may hold the same key.
        if pass.kind != PassKind::Key {
            Roster::open(desk.home())?.end(pass.id)?;
            let what = pass
                .machine
                .map_or("signed a browser out".to_owned(), |machine| format!("left from {machine}"));
            desk.log_team_event(&actor(&pass.member), &what)?;
        }
        with_cookie("", SignedDuration::ZERO)
    };
    shared.with_desk(end).await
}

/// `Lax` lets a notice's link open the page. No `GET` changes anything.
fn with_cookie(token: &str, life: SignedDuration) -> Result<Response> {
    let cookie =
        format!("{COOKIE_NAME}={token}; Max-Age={}; Path=/; Secure; HttpOnly; SameSite=Lax", life.as_secs());
    Ok(([(SET_COOKIE, cookie)], json(&())?).into_response())
}

pub async fn standing(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
) -> Result<Response> {
    shared.with_desk(move |desk| json(&Rules::of(desk)?.for_member(&pass))).await
}
