//! Serving the page on loopback. Nothing here can change a card.

use std::cell::RefCell;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::rc::Rc;

use hyper::header::{HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;

use super::links::Links;
use super::page;
use super::story::story;
use crate::error::{Code, Context, Result};
use crate::ops::output::Audience;
use crate::ops::overview::{self, Watch};

type Request = hyper::Request<hyper::body::Incoming>;
type Response = hyper::Response<String>;

/// Tried first, so that a bookmark keeps working.
const USUAL_PORT: u16 = 7420;
/// Bytes in a request's line and headers. A body is never kept.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// The HTTP server of `git board web`.
///
/// `/` is the whole page, `/board?q=FILTER` its content, which the script polls, and `/card?id=ID`
/// one card's story. The board is opened anew for each of them.
pub struct Server {
    listener: TcpListener,
    pub url: String,
    /// How many cards each column shows.
    limit: usize,
    /// Whether what was last sent is still current.
    watch: RefCell<Option<Watch>>,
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
        Ok(Self { listener, url, limit, watch: RefCell::default() })
    }

    /// Answers until the process is ended, or the listener fails. One thread does so, since the
    /// board's local files are guarded against other processes and not against other threads.
    pub fn run(self) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        let runtime = runtime.cannot("start the server")?;
        let accepted = tokio::task::LocalSet::new().block_on(&runtime, Rc::new(self).accept());
        accepted.cannot("accept connections")
    }

    async fn accept(self: Rc<Self>) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener.try_clone()?)?;
        loop {
            let (stream, _) = listener.accept().await?;
            let server = self.clone();
            let service = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(server.answer(&request)))
            });
            let mut http = http1::Builder::new();
            http.max_header_size(MAX_HEAD_BYTES).half_close(true).title_case_headers(true);
            // A browser that has gone away needs no answer.
            tokio::task::spawn_local(http.serve_connection(TokioIo::new(stream), service));
        }
    }

    fn answer(&self, request: &Request) -> Response {
        // Another site can point a name of its own at 127.0.0.1, but cannot choose this header.
        if !header(request, "Host").is_some_and(is_loopback) {
            let why = format!("this page is served only at {}", self.url);
            return plain_text(StatusCode::FORBIDDEN, &why);
        }
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            let response = plain_text(StatusCode::METHOD_NOT_ALLOWED, "this page is read-only");
            return with_header(response, "Allow", "GET, HEAD");
        }
        self.route(request).unwrap_or_else(|error| match error.code {
            Code::UnknownCard | Code::AmbiguousCard | Code::NoBoard => {
                plain_text(StatusCode::NOT_FOUND, &error.message)
            }
            Code::InvalidInput => plain_text(StatusCode::BAD_REQUEST, &error.message),
            _ => plain_text(StatusCode::INTERNAL_SERVER_ERROR, &error.message),
        })
    }

    fn route(&self, request: &Request) -> Result<Response> {
        let query = request.uri().query().unwrap_or_default();
        let parameter = |name: &str| {
            let value =
                query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            percent_decode_str(value.unwrap_or_default()).decode_utf8_lossy().into_owned()
        };
        match request.uri().path() {
            "/" => {
                let (mut board, _) = overview::open()?;
                let document = page::live(&mut board, self.limit)?;
                Ok(response(StatusCode::OK, "text/html", document.html, &document.policy))
            }
            "/card" => {
                let (mut board, _) = overview::open()?;
                Ok(fragment(
                    story(&mut board, &parameter("id"), Audience::ThisClone)?.into_string(),
                ))
            }
            "/board" => self.board(&parameter("q"), header(request, "If-None-Match")),
            _ => Ok(plain_text(StatusCode::NOT_FOUND, "there is no such page")),
        }
    }

    /// The page's content, or 304 without opening the board if the browser's ETag is current.
    fn board(&self, filter: &str, browser_tag: Option<&str>) -> Result<Response> {
        let mut last = self.watch.borrow_mut();
        let tag = |watch: &Watch| format!("\"{:x}\"", watch.version);
        if let Some(watch) = &*last
            && browser_tag == Some(&tag(watch))
            && !watch.is_stale()
        {
            return Ok(plain_text(StatusCode::NOT_MODIFIED, ""));
        }
        let (mut board, watch) = overview::open()?;
        let overview = overview::overview(&mut board, &filter.parse()?, self.limit)?;
        let content = page::content(&mut board, &overview, &Links::default())?;
        let response = with_header(fragment(content.into_string()), "ETag", &tag(&watch));
        *last = Some(watch);
        Ok(response)
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

/// Any port will do, since `ssh -L` may have changed it.
fn is_loopback(host: &str) -> bool {
    let has_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = has_port.map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|ours| name.eq_ignore_ascii_case(ours))
}

fn with_header(mut response: Response, name: &str, value: &str) -> Response {
    let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    response.headers_mut().extend(header);
    response
}

fn response(status: StatusCode, kind: &str, body: String, policy: &str) -> Response {
    let headers = [
        ("Content-Type", &*format!("{kind}; charset=utf-8")),
        ("Content-Security-Policy", &format!("{policy}; frame-ancestors 'none'")),
        ("X-Content-Type-Options", "nosniff"),
        ("Cross-Origin-Resource-Policy", "same-origin"),
        ("Cache-Control", "no-store"),
    ];
    let mut bare = Response::new(body);
    *bare.status_mut() = status;
    headers.into_iter().fold(bare, |response, (name, value)| with_header(response, name, value))
}

fn fragment(html: String) -> Response {
    response(StatusCode::OK, "text/html", html, "default-src 'none'")
}

fn plain_text(status: StatusCode, why: &str) -> Response {
    response(status, "text/plain", why.into(), "default-src 'none'")
}
