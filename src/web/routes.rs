//! What the server answers. The board is opened anew for each request.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use serde::Deserialize;

use super::access::{Secret, guard};
use super::links::Links;
use super::page;
use super::story::story;
use crate::error::{Code, Error, Result};
use crate::ops::output::Audience;
use crate::ops::overview::{self, Watch};

#[derive(Clone)]
struct Site {
    /// How many cards each column shows.
    limit: usize,
    /// Whether what was last sent is still current.
    watch: Arc<Mutex<Option<Watch>>>,
}

pub fn router(secret: Secret, limit: usize) -> Router {
    Router::new()
        .route(&secret.path(""), get(whole_page))
        .route(&secret.path("board"), get(columns))
        .route(&secret.path("card"), get(card))
        .fallback(async || (StatusCode::NOT_FOUND, "there is no such page"))
        .layer(middleware::from_fn_with_state(secret, guard))
        .with_state(Site { limit, watch: Arc::default() })
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.code {
            Code::UnknownCard | Code::AmbiguousCard | Code::NoBoard => StatusCode::NOT_FOUND,
            Code::InvalidInput => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.message).into_response()
    }
}

async fn whole_page(State(site): State<Site>) -> Result<Response> {
    let (mut board, _) = overview::open()?;
    let document = page::live(&mut board, site.limit)?;
    let policy = format!("{}; frame-ancestors 'none'", document.policy);
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], Html(document.html)).into_response())
}

#[derive(Deserialize)]
struct ColumnsRequest {
    #[serde(default)]
    q: String,
}

/// The page's content, or 304 without opening the board if the browser's ETag is current.
async fn columns(
    State(site): State<Site>,
    Query(request): Query<ColumnsRequest>,
    headers: HeaderMap,
) -> Result<Response> {
    let mut last = site.watch.lock().unwrap_or_else(PoisonError::into_inner);
    let tag = |watch: &Watch| format!("\"{:x}\"", watch.version);
    if let Some(watch) = &*last
        && headers.get(header::IF_NONE_MATCH).is_some_and(|theirs| *theirs == tag(watch))
        && !watch.is_stale()
    {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    let (mut board, watch) = overview::open()?;
    let overview = overview::overview(&mut board, &request.q.parse()?, site.limit)?;
    let content = page::content(&mut board, &overview, &Links::default())?;
    let response = ([(header::ETAG, tag(&watch))], Html(content.into_string())).into_response();
    *last = Some(watch);
    Ok(response)
}

#[derive(Deserialize)]
struct CardRequest {
    id: String,
}

async fn card(Query(request): Query<CardRequest>) -> Result<Html<String>> {
    let (mut board, _) = overview::open()?;
    Ok(Html(story(&mut board, &request.id, Audience::ThisClone)?.into_string()))
}
