//! Every route, under the least role that reaches it.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Extension, Path, Request, State};
use axum::http::header::CONNECTION;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use sayso_api::{Access, Caller};
use sayso_desk::team::{Pass, PassKind, Role};
use sayso_team::wire::{
    MAX_UPLOAD_BYTES, PROTOCOL, PROTOCOL_HEADER, VERSION, VERSION_HEADER, version_mismatch,
};
use serde_json::value::RawValue;

use crate::refusal::{Refusal, Result, json, json_text};
use crate::shared::Shared;
use crate::{auth, body, calls, events, metrics, page};

const HEADERS: [(&str, &str); 8] = [
    (VERSION_HEADER, VERSION),
    (PROTOCOL_HEADER, PROTOCOL),
    ("cache-control", "no-store"),
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub fn router(shared: &Arc<Shared>) -> Router {
    let needs = |role| from_fn_with_state((Arc::clone(shared), role), auth::require);
    let for_anybody = Router::new()
        .route("/health", get(async || json(&serde_json::json!({ "ok": true }))))
        .route("/sign-in", get(page::sign_in))
        .route("/v1/sign-in", post(auth::sign_in))
        .route("/v1/join", post(auth::join))
        // Answers a stranger with the sign-in page.
        .route("/", get(page::index));
    let for_agents = Router::new()
        .route("/v1/me", get(auth::standing))
        .route("/v1/sign-out", post(auth::sign_out))
        .route("/v1/calls", get(calls::waiting).post(calls::upload))
        .route("/v1/calls/{id}", get(calls::one))
        .route("/v1/events", get(events::calls))
        .route("/metrics", get(metrics::report))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such route"))
        .layer(needs(Role::Agent));
    let for_reviewers = Router::new()
        .route("/v1/calls/{id}/decision", post(calls::decide))
        .route("/v1/calls/{id}/extension", post(calls::extend))
        .route("/v1/ops/{name}", post(operate))
        .route("/v1/page-events", get(events::page))
        .route("/assets/{name}", get(page::asset))
        .route_layer(needs(Role::Reviewer));
    for_anybody
        .merge(for_agents)
        .merge(for_reviewers)
        .layer(from_fn_with_state(Arc::clone(shared), around))
        .with_state(Arc::clone(shared))
}

async fn around(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let mut response = match mismatch(request.headers()) {
        Some(message) => Refusal::new(StatusCode::UPGRADE_REQUIRED, message).into_response(),
        None => next.run(request).await,
    };
    let status = response.status();
    shared.metrics.count_reply(status);
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    if matches!(
        status,
        StatusCode::TOO_MANY_REQUESTS | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::REQUEST_TIMEOUT
    ) {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

fn mismatch(headers: &HeaderMap) -> Option<String> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    (header(PROTOCOL_HEADER)? != PROTOCOL)
        .then(|| version_mismatch(header(VERSION_HEADER).unwrap_or("unknown"), VERSION))
}

/// One of the window's operations. `sayso_api` says which of them can be asked for from afar.
async fn operate(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Path(name): Path<String>,
    body: Body,
) -> Result<Response> {
    let is_admin = pass.role == Role::Admin;
    let access = if is_admin { Access::Manage } else { Access::Review };
    let caller = Caller { reviewer: auth::reviewer(&pass, None), access };
    if !caller.may(&name) {
        let remedy = if (Caller { access: Access::Manage, ..caller }).may(&name) {
            "; that needs an admin"
        } else {
            ""
        };
        let message = format!("a token with the role {} may not ask for {name:?}{remedy}", pass.role);
        return Err(Refusal::new(StatusCode::FORBIDDEN, message));
    }
    if name == "team_sign_in" && pass.kind == PassKind::Key && pass.expires_at.is_some() {
        let message =
            "a key that expires cannot sign in a browser, which would outlast it; ask for an invite";
        return Err(Refusal::new(StatusCode::FORBIDDEN, message));
    }
    let _large = shared.large_bodies.turn(&pass.member, body.size_hint()).await;
    let bytes = body::read(body, if is_admin { MAX_UPLOAD_BYTES } else { body::SMALL }).await?;
    let arguments: Box<RawValue> = body::parse(&bytes)?;
    let request = body::parse(format!(r#"{{"op":"{name}","args":{arguments}}}"#).as_bytes())?;
    let turn = Arc::clone(&shared.operations).acquire_owned().await;
    shared.confirm(&pass)?;
    let reply = tokio::task::spawn_blocking(move || {
        // The work goes on when its client hangs up, so it keeps the turn.
        let _turn = turn;
        shared.api.dispatch(&caller, request)
    })
    .await;
    Ok(json_text(reply.map_err(Refusal::unavailable)??))
}
