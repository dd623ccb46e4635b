//! Serving the page on loopback. Nothing here can change a card.

use std::io::{self, Cursor};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Mutex, PoisonError};

use percent_encoding::percent_decode_str;
use tiny_http::{Header, Method, Request};

use super::page::{self, Links};
use super::story::story;
use crate::error::{Code, Context, Result};
use crate::ops::overview::{self, Watch};

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// Tried first, so that a bookmark keeps working.
const USUAL_PORT: u16 = 7420;
/// So that one slow browser does not hold up the others.
const WORKERS: usize = 4;

pub struct Server {
    http: tiny_http::Server,
    pub url: String,
    /// How many cards each column shows.
    limit: usize,
    /// Whether what was last sent is still current. Only its holder reads the board, whose local
    /// files are guarded against other processes and not against other threads.
    watch: Mutex<Option<Watch>>,
}

impl Server {
    /// Listens on `port`, or else on the usual one or any that is free.
    pub fn bind(port: Option<u16>, limit: usize) -> Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = port
            .map_or_else(|| bind(USUAL_PORT).or_else(|_| bind(0)), bind)
            .cannot(format!("listen on port {}", port.unwrap_or(USUAL_PORT)))
            .map_err(|error| error.hint("`git board web --port 0` takes any free port"))?;
        let url = format!("http://{}/", listener.local_addr().cannot("find the port")?);
        let http = tiny_http::Server::from_listener(listener, None).map_err(io::Error::other);
        Ok(Self { http: http.cannot("start the server")?, url, limit, watch: Mutex::default() })
    }

    /// Answers until the process is ended, or the listener fails.
    pub fn run(&self) -> Result<()> {
        let work = || {
            let failure = loop {
                match self.http.recv() {
                    Ok(request) => {
                        let response = self.answer(&request);
                        // A browser that has gone away needs no answer.
                        let _ = request.respond(response);
                    }
                    Err(error) => break error,
                }
            };
            self.http.unblock();
            failure
        };
        let failure = std::thread::scope(|scope| {
            (1..WORKERS).for_each(|_| drop(scope.spawn(work)));
            work()
        });
        Err(failure).cannot("accept connections")
    }

    fn answer(&self, request: &Request) -> Response {
        // Another site can point a name of its own at 127.0.0.1, but cannot choose this header.
        if !header(request, "Host").is_some_and(is_loopback) {
            return refusal(403, &format!("this page is served only at {}", self.url));
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return with(refusal(405, "this page is read-only"), "Allow", "GET, HEAD");
        }
        self.route(request).unwrap_or_else(|error| match error.code {
            Code::UnknownCard | Code::AmbiguousCard | Code::NoBoard => refusal(404, &error.message),
            Code::InvalidInput => refusal(400, &error.message),
            _ => refusal(500, &error.message),
        })
    }

    fn route(&self, request: &Request) -> Result<Response> {
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let parameter = |name: &str| {
            let value =
                query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            percent_decode_str(value.unwrap_or_default()).decode_utf8_lossy().into_owned()
        };
        let mut last = self.watch.lock().unwrap_or_else(PoisonError::into_inner);
        match path {
            "/" => {
                let document = page::live(&overview::open()?.0, self.limit)?;
                Ok(response(200, "text/html", document.html, &document.policy))
            }
            "/card" => Ok(fragment(story(&overview::open()?.0, &parameter("id"))?.into_string())),
            "/board" => self.board(&mut last, &parameter("q"), header(request, "If-None-Match")),
            _ => Ok(refusal(404, "there is no such page")),
        }
    }

    /// The page's content, unless the browser has the current one: that costs a few file reads.
    fn board(
        &self,
        last: &mut Option<Watch>,
        filter: &str,
        known: Option<&str>,
    ) -> Result<Response> {
        let tag = |watch: &Watch| format!("\"{:x}\"", watch.seen);
        if last.as_ref().is_some_and(|watch| known == Some(&tag(watch)) && !watch.is_stale()) {
            return Ok(refusal(304, ""));
        }
        let (board, watch) = overview::open()?;
        let overview = overview::overview(&board, &filter.parse()?, self.limit)?;
        let content = page::content(&board, &overview, &Links::default())?;
        let response = with(fragment(content.into_string()), "ETag", &tag(&watch));
        *last = Some(watch);
        Ok(response)
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    let found = request.headers().iter().find(|header| header.field.equiv(name));
    found.map(|header| header.value.as_str())
}

/// Any port will do, since `ssh -L` may have changed it.
fn is_loopback(host: &str) -> bool {
    let has_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = has_port.map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|ours| name.eq_ignore_ascii_case(ours))
}

fn with(mut response: Response, name: &str, value: &str) -> Response {
    Header::from_bytes(name, value).into_iter().for_each(|header| response.add_header(header));
    response
}

fn response(status: u16, kind: &str, body: String, policy: &str) -> Response {
    let headers = [
        ("Content-Type", &*format!("{kind}; charset=utf-8")),
        ("Content-Security-Policy", &format!("{policy}; frame-ancestors 'none'")),
        ("X-Content-Type-Options", "nosniff"),
        ("Cross-Origin-Resource-Policy", "same-origin"),
        ("Cache-Control", "no-store"),
    ];
    let bare =
        Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
    headers.into_iter().fold(bare, |response, (name, value)| with(response, name, value))
}

fn fragment(html: String) -> Response {
    response(200, "text/html", html, "default-src 'none'")
}

fn refusal(status: u16, why: &str) -> Response {
    response(status, "text/plain", why.into(), "default-src 'none'")
}
