//! The window's own interface, for a browser that has signed in, and the page that signs it in.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use sayso_desk::team::Role;
use sayso_team::wire::PROTOCOL;

use crate::auth;
use crate::refusal::{Refusal, Result};
use crate::shared::Shared;

/// Reads a file of the built interface, such as `index.html`.
pub type PageFiles = fn(&str) -> Option<Cow<'static, [u8]>>;

const NONCE_MARK: &str = "__TAURI_STYLE_NONCE__";
const NOT_BUILT: &str = "This sayso was built without the interface. Its HTTP API and commands work. \
    For the page, run `npm ci && npm run build` in ui/, and build sayso again.";

pub async fn sign_in() -> Result<Response> {
    html(&include_str!("sign_in.html").replace("__PROTOCOL__", PROTOCOL))
}

pub async fn index(State(shared): State<Arc<Shared>>, request: Request) -> Result<Response> {
    match auth::identify(&shared, &request).map(|pass| pass.role) {
        Ok(Role::Agent) => Err(Refusal::new(StatusCode::FORBIDDEN, "the page needs the role reviewer")),
        Ok(_) => match (shared.page)("index.html") {
            Some(page) => html(&String::from_utf8_lossy(&page)),
            None => Ok(NOT_BUILT.into_response()),
        },
        Err(refusal) => Ok((refusal.status, sign_in().await?).into_response()),
    }
}

fn html(page: &str) -> Result<Response> {
    let mut random = [0; 16];
    let source = rustls::crypto::aws_lc_rs::default_provider().secure_random;
    source.fill(&mut random).map_err(|_| Refusal::unavailable("no random numbers"))?;
    let nonce = format!("{:032x}", u128::from_le_bytes(random));
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'self' 'nonce-{nonce}'; font-src 'self'; \
         img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    );
    let headers = [(CONTENT_TYPE, "text/html; charset=utf-8"), (CONTENT_SECURITY_POLICY, &policy)];
    Ok((headers, page.replace(NONCE_MARK, &nonce)).into_response())
}

pub async fn asset(State(shared): State<Arc<Shared>>, Path(name): Path<String>) -> Result<Response> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let file = is_plain.then(|| (shared.page)(&format!("assets/{name}"))).flatten();
    let file = file.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such file"))?;
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("woff2") => "font/woff2",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    // A file's name has its hash in it.
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "private, max-age=31536000, immutable")], file)
        .into_response())
}
