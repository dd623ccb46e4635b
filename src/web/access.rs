//! Who may be answered: whoever has the address that `web` printed.
//!
//! The secret is the first part of every path. It is not a cookie, since a browser sends those to
//! every port of a host, and so to other users' servers.

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use crate::env;
use crate::error::Result;

/// 128 random bits in hexadecimal, new for each server.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new() -> Result<Self> {
        Ok(Self(data_encoding::HEXLOWER.encode(&env::entropy()?[..16])))
    }

    /// The path at which the server has `route`.
    pub fn path(&self, route: &str) -> String {
        format!("/{}/{route}", self.0)
    }

    fn begins(&self, path: &str) -> bool {
        let first = path.split('/').nth(1).unwrap_or_default();
        // These hashes are compared in constant time.
        blake3::hash(first.as_bytes()) == blake3::hash(self.0.as_bytes())
    }
}

/// Passes on the requests that may be answered, and gives every answer its protective headers.
pub async fn guard(State(secret): State<Secret>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&secret, &request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        // The page's own requests are relative, so its address must end in a slash.
        None if format!("{}/", request.uri().path()) == secret.path("") => {
            Redirect::temporary(&secret.path("")).into_response()
        }
        None => next.run(request).await,
    };
    for (name, value) in [
        ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn refusal(secret: &Secret, request: &Request) -> Option<&'static str> {
    let text = |name: HeaderName| request.headers().get(name)?.to_str().ok();
    // Another site can point a name of its own at 127.0.0.1, but cannot choose this header.
    let Some(host) = text(header::HOST).filter(|host| is_loopback(host)) else {
        return Some("this page is served only as localhost, 127.0.0.1 or [::1]");
    };
    if !secret.begins(request.uri().path()) {
        return Some("this is not the server's address; open the one that `git board web` printed");
    }
    let is_own_page = text(header::ORIGIN) == Some(&format!("http://{host}"));
    if !request.method().is_safe() && !is_own_page {
        return Some("only the board's own page may write to it");
    }
    None
}

/// Any port will do, since `ssh -L` may have changed it.
fn is_loopback(host: &str) -> bool {
    let has_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = has_port.map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|ours| name.eq_ignore_ascii_case(ours))
}
