//! Accepting connections, so that slow or idle strangers cost the members nothing.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use crate::shared::Shared;

/// For the handshake, for a request's head, and between requests.
const PATIENCE: Duration = Duration::from_secs(10);
/// Past this many connections that have shown no token, the oldest is closed.
const MOST_STRANGERS: usize = 2048;
const LONGEST_HEAD: usize = 32 * 1024;

#[derive(Clone)]
pub struct Peer {
    pub address: IpAddr,
    pub is_member: Arc<AtomicBool>,
}

pub async fn accept(listener: TcpListener, tls: Arc<rustls::ServerConfig>, router: Router, shared: &Shared) {
    allow_many_files();
    let mut strangers = VecDeque::<(Peer, AbortHandle)>::new();
    loop {
        let accepted = listener.accept().await;
        if strangers.len() >= MOST_STRANGERS || accepted.is_err() {
            strangers.retain(|(peer, task)| !task.is_finished() && !peer.is_member.load(Ordering::Relaxed));
        }
        if (strangers.len() >= MOST_STRANGERS || accepted.is_err())
            && let Some((_, oldest)) = strangers.pop_front()
        {
            oldest.abort();
            shared.metrics.strangers_closed.add();
        }
        match accepted {
            Ok((socket, from)) => {
                let peer = Peer { address: from.ip(), is_member: Arc::default() };
                let task = tokio::spawn(serve(socket, Arc::clone(&tls).into(), router.clone(), peer.clone()));
                strangers.push_back((peer, task.abort_handle()));
            }
            Err(error) => {
                tracing::debug!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(10)).await;
            }
        }
    }
}

async fn serve(socket: TcpStream, tls: TlsAcceptor, router: Router, peer: Peer) {
    let _ = socket.set_nodelay(true);
    // Ends a connection whose peer has gone, or has stopped reading.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(3 * PATIENCE));
    let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(socket)).await else { return };
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer.clone());
        router.clone().call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(LONGEST_HEAD);
    let _ = http.serve_connection(TokioIo::new(stream), service).await;
}

/// The usual limit of 1,024 is below one connection for each waiting agent.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = limit.maximum.or(Some(10_240));
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
