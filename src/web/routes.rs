//! What the server answers. The board is opened anew for each request that needs it.
//!
//! The empty path is the whole document. Every other answer is a part of it, for the script.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use maud::{Markup, html};
use serde::Deserialize;

use super::access::{Secret, guard};
use super::html::finish;
use super::links::{Links, Medium};
use super::text::take_warnings;
use super::{diff, evidence, forms, output, page, slots, story, writes};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::Sha;
use crate::ops::overview::{self, Watch};
use crate::ops::{self, Board};

/// How many events a card shows until all are asked for.
const FIRST_EVENTS: usize = 100;

#[derive(Clone)]
struct Site {
    /// How many cards each column shows at first.
    limit: usize,
    /// Whether the columns that were last sent are still current.
    watch: Arc<Mutex<Option<Watch>>>,
}

impl Site {
    fn watch(&self) -> MutexGuard<'_, Option<Watch>> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn router(secret: Secret, limit: usize) -> Router {
    let routes = [
        ("", get(document)),
        ("board", get(columns)),
        ("panels", get(async || part(|board| page::panels(board, &Links::default())))),
        ("slots", get(work_slots)),
        ("card", get(async |Query(Id { id })| card(&id, Some(FIRST_EVENTS)))),
        ("history", get(async |Query(Id { id })| card(&id, None))),
        ("output", get(run_output)),
        ("diff", get(async |Query(wanted)| diff_page(wanted, false))),
        ("changes", get(async |Query(wanted)| diff_page(wanted, true))),
        ("evidence", get(evidence_beside_diff)),
        ("add", get(async || Html(finish(forms::add()))).post(writes::add)),
        ("edit", get(edit_form).post(writes::edit)),
        ("note", post(writes::note)),
        ("answer", post(writes::answer)),
        ("review", post(writes::review)),
    ];
    routes
        .into_iter()
        .fold(Router::new(), |router, (name, route)| router.route(&secret.path(name), route))
        .fallback(async || (StatusCode::NOT_FOUND, "there is no such page"))
        .layer(middleware::from_fn_with_state(secret, guard))
        .with_state(Site { limit, watch: Arc::default() })
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.code {
            Code::UnknownCard | Code::AmbiguousCard | Code::NoBoard => StatusCode::NOT_FOUND,
            Code::InvalidInput | Code::TooLarge | Code::Usage => StatusCode::BAD_REQUEST,
            Code::Io | Code::Git | Code::DamagedIndex | Code::Internal => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            _ => StatusCode::CONFLICT,
        };
        let hint = self.hint.map_or(String::new(), |hint| format!("; {hint}"));
        (status, self.message + &hint).into_response()
    }
}

fn part(make: impl FnOnce(&mut Board) -> Result<Markup>) -> Result<Html<String>> {
    let (mut board, _) = overview::open()?;
    let markup = make(&mut board)?;
    Ok(Html(finish(html! { (take_warnings(&board)) (markup) })))
}

fn entity_tag(watch: &Watch) -> String {
    format!("\"{:x}\"", watch.version)
}

async fn document(State(site): State<Site>) -> Result<Response> {
    let (mut board, watch) = overview::open()?;
    let document = page::live(&mut board, site.limit, &entity_tag(&watch))?;
    *site.watch() = Some(watch);
    let policy = format!("{}; frame-ancestors 'none'", document.policy);
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], Html(document.html)).into_response())
}

#[derive(Deserialize)]
struct Columns {
    #[serde(default)]
    q: String,
    limit: Option<u32>,
}

/// The first screen, or 304 without opening the board if the browser's ETag is current.
async fn columns(
    State(site): State<Site>,
    Query(request): Query<Columns>,
    headers: HeaderMap,
) -> Result<Response> {
    if let Some(watch) = &*site.watch()
        && headers.get(header::IF_NONE_MATCH).is_some_and(|theirs| *theirs == entity_tag(watch))
        && !watch.is_stale()
    {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    let (mut board, watch) = overview::open()?;
    let limit = request.limit.map_or(site.limit, |limit| limit as usize);
    let overview = overview::overview(&mut board, &request.q.parse()?, limit)?;
    let markup = page::first_screen(&board, &overview, &Links::default(), true);
    let tag = entity_tag(&watch);
    *site.watch() = Some(watch);
    Ok(([(header::ETAG, tag)], Html(finish(markup))).into_response())
}

async fn work_slots(State(site): State<Site>) -> Result<Html<String>> {
    let running = match &*site.watch() {
        Some(watch) => watch.slots(),
        None => overview::open()?.1.slots(),
    };
    Ok(Html(finish(slots::slots(&running, env::now()))))
}

#[derive(Deserialize)]
struct Id {
    id: String,
}

fn card(id: &str, events: Option<usize>) -> Result<Html<String>> {
    part(|board| {
        let view = overview::card_view(board, id, events)?;
        story::story(board, &view, Medium::Live)
    })
}

#[derive(Deserialize)]
struct Delivery {
    id: String,
    delivery: Option<usize>,
}

fn diff_page(Delivery { id, delivery }: Delivery, since_review: bool) -> Result<Html<String>> {
    let options = ops::diff::Options { since_review, delivery, ..ops::diff::Options::FOR_VIEWS };
    part(|board| diff::page(board, &id, options))
}

async fn edit_form(Query(Id { id }): Query<Id>) -> Result<Html<String>> {
    part(|board| Ok(forms::edit(&overview::card(board, &id)?)))
}

#[derive(Deserialize)]
struct Run {
    event: String,
}

async fn run_output(Query(Run { event }): Query<Run>) -> Result<Html<String>> {
    part(|board| Ok(output::whole(&ops::output::output(board, None, Some(&event))?)))
}

#[derive(Deserialize)]
struct Change {
    id: String,
    head: Sha,
}

async fn evidence_beside_diff(Query(Change { id, head }): Query<Change>) -> Result<Html<String>> {
    part(|board| evidence::evidence(board, &id, &head))
}
