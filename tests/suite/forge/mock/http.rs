//! An HTTP server on a loopback port, which can also hang up without an answer.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::pin::Pin;
use std::sync::Arc;

use hyper::body::{Body, Incoming};
use percent_encoding::percent_decode_str;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// As it was sent, with its escapes.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub has_token: bool,
    /// Null unless it is JSON.
    pub body: Value,
}

impl Request {
    /// The parts of the path, without their escapes.
    pub fn segments(&self) -> Vec<String> {
        self.path.split('/').skip(1).map(decode).collect()
    }

    /// A parameter from the query string or the body.
    pub fn get(&self, name: &str) -> Option<String> {
        let in_query = self.query.iter().find(|(key, _)| key == name);
        in_query.map(|(_, value)| value.clone()).or_else(|| match &self.body[name] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        })
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value == "true")
    }

    /// The GraphQL document, if that is what it carries.
    pub fn graphql(&self) -> Option<&str> {
        self.body["query"].as_str().filter(|_| self.path.ends_with("/graphql"))
    }

    pub fn is_read(&self) -> bool {
        self.method == "GET" || self.graphql().is_some_and(|query| !query.starts_with("mutation"))
    }

    /// Whether it asks for a new pull request.
    pub fn is_creation(&self) -> bool {
        self.method == "POST"
            && (self.path.ends_with("/pulls") || self.path.ends_with("/merge_requests"))
    }

    /// Whether it asks for a merge, or for a place in the queue.
    pub fn is_merge(&self) -> bool {
        self.method != "GET"
            && (self.path.ends_with("/merge")
                || self.path.ends_with("/merge-async")
                || self.path.contains("/merge_trains/"))
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        let headers = vec![("Content-Type", "application/json".to_owned())];
        Self { status, headers, body: body.to_string() }
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self { status, headers: vec![("Content-Type", "text/plain".to_owned())], body: body.into() }
    }

    /// A refusal, in the form that both forges use.
    pub fn message(status: u16, message: &str) -> Self {
        Self::json(status, serde_json::json!({"message": message}))
    }

    /// The page of `items` that `request` asks for. `origin` is where the `Link` header leads.
    pub fn page(request: &Request, origin: &str, default_size: usize, items: Vec<Value>) -> Self {
        let number = |name| request.get(name).and_then(|value| value.parse::<usize>().ok());
        let size = number("per_page").unwrap_or(default_size).min(100);
        let page = number("page").unwrap_or(1);
        let has_more = items.len() > page * size;
        let reply = Self::json(200, items.into_iter().skip((page - 1) * size).take(size).collect());
        if !has_more {
            return reply;
        }
        let others = request.query.iter().filter(|(key, _)| key != "page");
        let others: String = others.map(|(key, value)| format!("{key}={value}&")).collect();
        let next = format!("{origin}{}?{others}page={}", request.path, page + 1);
        reply.header("Link", format!("<{next}>; rel=\"next\""))
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Serves until the process ends. Where `answer` returns nothing, the connection is closed.
pub fn serve(answer: impl Fn(Request) -> Option<Reply> + Send + Sync + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let answer = Arc::new(answer);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || converse(stream, &*answer));
        }
    });
    address
}

/// This is hyper because tiny_http answers every request that it has read.
fn converse(stream: TcpStream, answer: &dyn Fn(Request) -> Option<Reply>) {
    let service = hyper::service::service_fn(|request| async move {
        let reply = answer(read(request).await?).ok_or("hung up")?;
        let mut response = hyper::Response::builder().status(reply.status);
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        Ok::<_, &str>(response.body(reply.body).unwrap())
    });
    stream.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    runtime.block_on(async {
        let stream = hyper_util::rt::TokioIo::new(tokio::net::TcpStream::from_std(stream).unwrap());
        let _ = hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await;
    });
}

async fn read(request: hyper::Request<Incoming>) -> Result<Request, &'static str> {
    let (head, mut incoming) = request.into_parts();
    let mut body = Vec::new();
    while let Some(frame) = std::future::poll_fn(|cx| Pin::new(&mut incoming).poll_frame(cx)).await
    {
        body.extend(frame.map_err(|_| "cut short")?.into_data().unwrap_or_default());
    }
    let query = head.uri.query().unwrap_or_default().replace('+', " ");
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let is_token = |name: &&str| {
        head.headers.get(*name).is_some_and(|value| value.as_bytes().ends_with(b"dummy"))
    };
    // GitLab reads a body as JSON only if it says that it is, and gh always says so.
    let is_json = head.headers.get("content-type").and_then(|kind| kind.to_str().ok());
    let is_json = is_json.is_some_and(|kind| kind.starts_with("application/json"));
    Ok(Request {
        method: head.method.to_string(),
        path: head.uri.path().to_owned(),
        query: pairs.map(|(key, value)| (decode(key), decode(value))).collect(),
        has_token: ["authorization", "private-token"].iter().any(is_token),
        body: serde_json::from_slice(&body).ok().filter(|_| is_json).unwrap_or_default(),
    })
}
