//! Reading a request's body within limits of size and time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use hyper::body::SizeHint;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::refusal::{Refusal, Result};
use crate::shared::lock;

pub const SMALL: usize = 64 * 1024;
const GRACE: Duration = Duration::from_secs(10);
const SLOWEST_BYTES_PER_SECOND: usize = 32 * 1024;

pub async fn read(body: Body, limit: usize) -> Result<Vec<u8>> {
    let too_large = || {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} KB", limit / 1024))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (started, mut chunks, mut bytes) = (Instant::now(), body.into_data_stream(), Vec::new());
    loop {
        let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_PER_SECOND) as u64);
        let chunk = timeout_at((started + earned).min(Instant::now()) + GRACE, chunks.next()).await;
        let chunk =
            chunk.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
        let Some(chunk) = chunk.transpose().map_err(Refusal::invalid)? else { return Ok(bytes) };
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|why| Refusal::invalid(format!("the body is not as expected: {why}")))
}

pub async fn small<T: DeserializeOwned>(body: Body) -> Result<T> {
    parse(&read(body, SMALL).await?)
}

/// Each member sends one large body at a time, so that none can fill the memory or take every turn at the store.
#[derive(Default)]
pub struct LargeBodies(Mutex<HashMap<String, Arc<Semaphore>>>);

impl LargeBodies {
    pub async fn turn(&self, member: &str, size: SizeHint) -> Option<OwnedSemaphorePermit> {
        if size.upper().is_some_and(|size| size <= 4 * SMALL as u64) {
            return None;
        }
        let turns =
            Arc::clone(lock(&self.0).entry(member.to_owned()).or_insert_with(|| Semaphore::new(1).into()));
        turns.acquire_owned().await.ok()
    }
}
