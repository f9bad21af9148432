//! The shared desk behind HTTPS. `routes.rs` lists all that can be reached, and by whom.

mod auth;
mod body;
mod calls;
mod certificate;
mod connections;
mod events;
mod follower;
mod metrics;
mod page;
mod refusal;
mod routes;
mod shared;
mod webhooks;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use sayso_desk::Home;
use sayso_desk::team::{Address, Link, Roster, machine_name};
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use url::Url;

pub use crate::page::PageFiles;
use crate::shared::Shared;

const BACKLOG: u32 = 4096;

pub struct Options {
    pub listen: String,
    /// Where members reach it, if not at `listen`.
    pub url: Option<String>,
    /// PEM files with a certificate chain and its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
    pub page: PageFiles,
}

pub struct Server {
    pub address: Address,
    listener: TcpListener,
    tls: Arc<rustls::ServerConfig>,
    shared: Arc<Shared>,
}

impl Server {
    /// Invites can be made as soon as the port is open.
    pub async fn bind(home: &Home, options: Options) -> Result<Self> {
        if let Some(link) = Link::load(home)? {
            bail!(
                "this folder has joined {}; give the shared desk a SAYSO_HOME of its own",
                link.address.url
            );
        }
        home.create()?;
        let webhooks = webhooks::configured(home)?;
        let only_server = home.lock_file("server")?;
        ensure!(only_server.try_lock().is_ok(), "another shared desk runs in {}", home.path().display());

        let socket =
            bound(&options.listen).await.with_context(|| format!("cannot listen on {}", options.listen))?;
        let url = public_url(options.url.as_deref(), &options.listen, socket.local_addr()?)?;
        let (tls, fingerprint) = certificate::load(home, options.certificate.as_ref(), &url)?;
        let address = Address {
            url: url.origin().ascii_serialization(),
            fingerprint,
            renewable: options.certificate.is_some(),
        };
        Roster::open(home)?.set_address(&address)?;

        let shared = Arc::new(Shared::new(home, &address, options.page, only_server)?);
        follower::start(&shared, webhooks::start(webhooks, &shared)?)?;
        Ok(Self { address, listener: socket.listen(BACKLOG)?, tls, shared })
    }

    /// Never ends. Every answer follows its commit, so the process can be stopped at any moment.
    pub async fn run(self) {
        connections::accept(self.listener, self.tls, routes::router(&self.shared), &self.shared).await;
    }
}

async fn bound(listen: &str) -> Result<TcpSocket> {
    let address = lookup_host(listen).await.context("give a host and a port, as in 0.0.0.0:8443")?.next();
    let address = address.context("the host has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port over.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket)
}

fn public_url(given: Option<&str>, listen: &str, bound: SocketAddr) -> Result<Url> {
    let host = match listen.rsplit_once(':') {
        Some((host, _)) if !bound.ip().is_unspecified() => host.to_owned(),
        _ => machine_name(),
    };
    let text = given.map_or_else(|| format!("https://{host}:{}", bound.port()), str::to_owned);
    let url = Url::parse(&text).ok().filter(|url| url.scheme() == "https" && url.path() == "/");
    url.with_context(|| format!("{text} is not of the form https://HOST[:PORT]"))
}
