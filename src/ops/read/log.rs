//! Listing events.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::error::{Code, Context, Error, Result};
use crate::git::{Repo, real_path};
use crate::model::summary::Summary;
use crate::model::{RepoPath, Time, is_default};
use crate::ops::Board;
use crate::store::{EventFilter, Record};

/// Which events to list, as a user names them.
#[derive(Debug, Default)]
pub struct LogQuery {
    pub card: Option<String>,
    pub since: Option<Time>,
    /// From the current folder.
    pub paths: Vec<Utf8PathBuf>,
}

/// Events, newest first.
#[derive(Debug, Serialize)]
pub struct Log {
    pub events: Vec<Record>,
    pub total: usize,
    /// The cards of those events, where they were chosen by time or by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<Summary>,
    /// How many events could not be searched by path, since their work has too many files to list.
    #[serde(skip_serializing_if = "is_default")]
    pub unlisted: usize,
}

pub fn log(board: &Board, query: &LogQuery, limit: Option<usize>) -> Result<Log> {
    let paths = query.paths.iter().map(|path| from_top(&board.project.repo, path));
    let filter = EventFilter {
        card: query.card.as_deref().map(|id| board.card(id)).transpose()?.map(|card| card.id),
        since: query.since,
        paths: paths.collect::<Result<_>>()?,
    };
    board.store.read(|view| {
        let (events, total) = view.events_matching(&filter, limit)?;
        let mut cards = Vec::new();
        if filter.since.is_some() || !filter.paths.is_empty() {
            let ids: BTreeSet<_> = events.iter().filter_map(|it| it.event.card.as_ref()).collect();
            for id in ids {
                cards.extend(view.card(id)?.map(|card| Summary::from(&card.at(board.now()))));
            }
        }
        let unlisted = if filter.paths.is_empty() { 0 } else { view.touching_unlisted()? };
        Ok(Log { events, total, cards, unlisted })
    })
}

/// The path from the top of the work tree. It need not exist, and as in git, `:/` is that top.
fn from_top(repo: &Repo, typed: &Utf8Path) -> Result<RepoPath> {
    let top = repo.workdir().and_then(real_path);
    let here = std::env::current_dir().cannot("find the current folder")?;
    let here =
        real_path(&here).filter(|here| top.as_ref().is_some_and(|top| here.starts_with(top)));
    let top = top.unwrap_or_else(|| "/".into());
    let whole = match typed.as_str().strip_prefix(":/") {
        Some(below_top) => top.join(below_top),
        None => here.as_ref().unwrap_or(&top).join(typed),
    };
    let whole = without_dots(&whole);
    // An absolute path may lead into the work tree through a link.
    let whole = if whole.starts_with(&top) { whole } else { real_path(&whole).unwrap_or(whole) };
    let below = whole.strip_prefix(&top).map_err(|_| {
        Error::new(Code::InvalidInput, format!("{typed} is outside the repository"))
            .hint("name a file or a folder in it")
    })?;
    let parts: Vec<_> = below.iter().map(|part| part.to_string_lossy()).collect();
    Ok(parts.join("/").into())
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}
