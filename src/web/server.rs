//! Listening on loopback, and handing each request to the routes.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;

use super::access::Secret;
use super::routes::router;
use crate::error::{Context, Result};

/// Tried first, so that a forwarded port keeps working.
const USUAL_PORT: u16 = 7420;
/// Bytes in a request's line and headers.
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// Further connections wait, so that the process has file descriptors left for the board.
const MAX_CONNECTIONS: usize = 64;
/// A connection is closed when it has sent no whole request for this long.
const MAX_IDLE: Duration = Duration::from_secs(5);
/// How long to wait after a connection could not be accepted.
const RETRY: Duration = Duration::from_millis(100);

/// The HTTP server of `git board web`.
pub struct Server {
    listener: TcpListener,
    /// The page's address, with the secret.
    pub url: String,
    router: Router,
}

impl Server {
    /// Listens on `port`, or else on the usual one or any that is free. Each column of the page
    /// begins with `limit` cards.
    pub fn bind(port: Option<u16>, limit: usize) -> Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = port
            .map_or_else(|| bind(USUAL_PORT).or_else(|_| bind(0)), bind)
            .cannot(format!("listen on port {}", port.unwrap_or(USUAL_PORT)))
            .map_err(|error| error.hint("`git board web --port 0` takes any free port"))?;
        let secret = Secret::new()?;
        let address = listener.local_addr().cannot("find the port")?;
        let url = format!("http://{address}{}", secret.path(""));
        Ok(Self { listener, url, router: router(secret, limit) })
    }

    /// Answers until the process is ended. One thread does so, since the board's local files are
    /// guarded against other processes and not against other threads.
    pub fn run(self) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.cannot("start the server")?.block_on(self.accept()).cannot("accept connections")
    }

    async fn accept(self) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let place = places.clone().acquire_owned().await.map_err(io::Error::other)?;
            // The client may have gone already, or the machine may be out of file descriptors.
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(RETRY).await;
                continue;
            };
            let connection = http1::Builder::new()
                .max_header_size(MAX_HEAD_BYTES)
                .timer(TokioTimer::new())
                .header_read_timeout(MAX_IDLE)
                .half_close(true)
                .serve_connection(
                    TokioIo::new(stream),
                    TowerToHyperService::new(self.router.clone()),
                );
            tokio::spawn(async move {
                // A browser that has gone away needs no answer.
                let _ = connection.await;
                drop(place);
            });
        }
    }
}
