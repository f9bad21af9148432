//! Requests to the shared desk.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use sayso_agents::http::is_loopback;
use sayso_desk::Home;
use sayso_desk::secrets::{self, Secret};
use sayso_desk::team::{Address, KEY_VARIABLE, Link};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Runtime};

use crate::membership::is_same_membership;
use crate::wire::{PROTOCOL, PROTOCOL_HEADER, VERSION, VERSION_HEADER, version_mismatch};
use crate::{Credential, Error, Result, fingerprint};

pub(crate) const SECRET: &str = "team";
const CONNECT_WITHIN: Duration = Duration::from_secs(4);
/// Three missed heartbeats of an event stream.
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
/// Well before the server closes an idle connection.
const KEEP_IDLE: Duration = Duration::from_secs(6);

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a thread can be started")
    });
    RUNTIME.block_on(work)
}

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    url: String,
    token: Secret,
    limit: Option<Duration>,
}

impl Client {
    pub fn new(address: &Address, token: Secret) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            .tls_backend_preconfigured(crate::pinning::client_config(address).map_err(Error::invalid)?)
            .https_only(true)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_WITHIN)
            .read_timeout(LONGEST_SILENCE)
            .pool_idle_timeout(KEEP_IDLE);
        let url = reqwest::Url::parse(&address.url).map_err(Error::invalid)?;
        if is_loopback(&url) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build().map_err(Error::invalid)?, url: address.url.clone(), token, limit: None })
    }

    /// It is kept, which spares a keychain lookup and a handshake.
    pub fn of(home: &Home, link: &Link) -> Result<Self> {
        static LAST: Mutex<Option<(Link, Client)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, client)) = last.as_ref().filter(|(last, _)| is_same_membership(last, link)) {
            return Ok(client.clone());
        }
        // A process may have outlived its job, and with it the key in its environment.
        let key = Secret::from_env(KEY_VARIABLE)
            .filter(|key| link.runner_key == Some(fingerprint(key.reveal().as_bytes())));
        let from_key = || Some(Credential::decode(key?.reveal()).ok()?.token.into());
        let token = secrets::load(home, SECRET)?.or_else(from_key).ok_or_else(|| {
            Error::Invalid(match link.runner_key {
                Some(_) => format!(
                    "this machine joined its team by {KEY_VARIABLE}, which does not hold that key now"
                ),
                None => "this machine's team token cannot be read; is the keychain locked?".to_owned(),
            })
        })?;
        Ok(last.insert((link.clone(), Self::new(&link.address, token)?)).1.clone())
    }

    /// Gives up on a request after this long, for a caller that keeps somebody waiting.
    pub fn impatient(self, limit: Duration) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub fn get<Reply: DeserializeOwned>(&self, path: &str) -> Result<Reply> {
        self.json(self.request(Method::GET, path))
    }

    pub fn post<Reply: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<Reply> {
        self.json(self.request(Method::POST, path).json(body))
    }

    pub fn open(&self, path: &str) -> Result<Response> {
        block_on(self.send(self.request(Method::GET, path)))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/v1/{path}", self.url));
        let request = request.header(VERSION_HEADER, VERSION).header(PROTOCOL_HEADER, PROTOCOL);
        self.limit.into_iter().fold(request.bearer_auth(self.token.reveal()), RequestBuilder::timeout)
    }

    fn json<Reply: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Reply> {
        block_on(async { self.send(request).await?.json().await.map_err(|error| self.unreachable(&error)) })
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        #[derive(Deserialize)]
        struct Refusal {
            message: String,
        }
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let (status, header) = (response.status(), |name| response.headers().get(name)?.to_str().ok());
        let stranger = || Error::Unreachable {
            url: self.url.clone(),
            why: format!("something else answered, with {status}"),
        };
        if header(PROTOCOL_HEADER).ok_or_else(stranger)? != PROTOCOL {
            return Err(Error::Invalid(version_mismatch(
                VERSION,
                header(VERSION_HEADER).unwrap_or("unknown"),
            )));
        }
        if status.is_success() {
            return Ok(response);
        }
        let message = response.json::<Refusal>().await.map_or_else(|_| status.to_string(), |it| it.message);
        Err(Error::Refused { status: status.as_u16(), message })
    }

    pub fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Error::Unreachable { url: self.url.clone(), why: cause.to_string() }
    }
}
