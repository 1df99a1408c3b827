//! Accepts HTTP connections, and drains them at shutdown.

use std::convert::Infallible;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::HttpService;
use crate::signals;
use mortise_config::Config;
use mortise_gateway::reload::Current;

const CONNECTIONS: u32 = 4096;
const HEAD_BYTES: usize = 64 << 10;
/// The timeout for request headers, and so for idle connections. It exceeds the usual 60 seconds of
/// a proxy, so that the proxy closes first.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const SWEEP: Duration = Duration::from_secs(10);
/// How long shutdown waits for the last responses to be sent.
const FLUSH: Duration = Duration::from_secs(2);
const FULL: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\ncontent-length: 0\r\n\r\n";

/// Parses `PORT` or `HOST:PORT`. A bare port binds to loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr> {
    match text.trim_start_matches(':').parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => {
            (text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6)))
                .context("write PORT or HOST:PORT, such as 127.0.0.1:8765")
        }
    }
}

/// Serves MCP over HTTP. With `is_open`, requests need no token.
pub async fn serve_http(
    current: Current,
    config: &Config,
    address: SocketAddr,
    is_open: bool,
) -> Result<()> {
    let site = Arc::new(HttpService::new(current, config, address, is_open)?);
    let stop = signals::stop()?;
    raise_file_limit();
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(target: crate::NOTICE_TARGET, "listening on http://{}/mcp", listener.local_addr()?);

    let connections = Arc::new(Semaphore::new(CONNECTIONS as usize));
    let drain = async {
        stop.await;
        // Keep listening while draining, since a call in flight may be waiting for its client's
        // answer.
        site.is_draining.store(true, Ordering::Relaxed);
        if timeout(site.drain, site.admission.emptied()).await.is_err() {
            tracing::warn!("some requests outlasted `drain_seconds`, and are cut off");
        }
    };
    tokio::select! {
        () = drain => {}
        never = accept(&listener, &site, &connections) => match never {},
        never = sweep(&site) => match never {},
    }
    drop(listener);
    site.protocol.cancellation_token.cancel();
    _ = timeout(FLUSH, connections.acquire_many(CONNECTIONS)).await;
    Ok(())
}

async fn accept(
    listener: &TcpListener,
    site: &Arc<HttpService>,
    connections: &Arc<Semaphore>,
) -> Infallible {
    loop {
        match (listener.accept().await, connections.clone().try_acquire_owned()) {
            (Ok((stream, peer)), Ok(permit)) => {
                let site = site.clone();
                tokio::spawn(
                    async move { (serve_connection(stream, peer, site).await, drop(permit)) },
                );
            }
            (Ok((stream, _)), Err(_)) => _ = stream.into_std().and_then(|mut it| it.write(FULL)),
            (Err(error), _) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve_connection(stream: TcpStream, peer: SocketAddr, site: Arc<HttpService>) {
    let Ok(local) = stream.set_nodelay(true).and(stream.local_addr()) else { return };
    let ended = site.protocol.cancellation_token.clone();
    let service = service_fn(move |mut request: http::Request<_>| {
        request.extensions_mut().insert(peer);
        let site = site.clone();
        async move { Ok::<_, Infallible>(site.answer(request, local).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(HEAD_BYTES);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = &mut connection => return,
        () = ended.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}

async fn sweep(site: &HttpService) -> Infallible {
    loop {
        tokio::time::sleep(SWEEP).await;
        site.callers.close_sessions(|owner| site.auth.is_revoked(owner)).await;
        site.callers.sweep().await;
    }
}

/// Raises the open file limit, since the usual 1,024 is too low for the connection limit.
fn raise_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        // macOS reports no maximum, and refuses more than 10,240.
        _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
    }
}
