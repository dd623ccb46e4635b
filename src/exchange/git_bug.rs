//! git-bug's bugs: operations in commits under `refs/bugs/`, replayed.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::item::{Comment, SourceItem, SourceState};
use super::record::parse;
use super::{ImportFormat, Input, Parsed};
use crate::error::Result;
use crate::git::git_bug::sha256;
use crate::git::{Oid, Repo};
use crate::model::{Time, limits};

const BUGS: &str = "refs/bugs/";
const IDENTITIES: &str = "refs/identities/";

const CREATE: u8 = 1;
const SET_TITLE: u8 = 2;
const ADD_COMMENT: u8 = 3;
const SET_STATUS: u8 = 4;
const CHANGE_LABELS: u8 = 5;
const EDIT_COMMENT: u8 = 6;
const CLOSED: u8 = 2;

#[derive(Deserialize)]
struct Pack<'a> {
    author: Author,
    #[serde(borrow)]
    ops: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Author {
    id: String,
}

#[derive(Deserialize)]
struct Operation {
    #[serde(rename = "type")]
    kind: u8,
    timestamp: u32,
    title: Option<String>,
    message: Option<String>,
    status: Option<u8>,
    added: Option<Vec<String>>,
    removed: Option<HashSet<String>>,
    target: Option<String>,
    metadata: Option<Map<String, Value>>,
}

pub fn is_in(repo: &Repo) -> bool {
    repo.list_refs(BUGS).is_ok_and(|bugs| !bugs.is_empty())
}

pub fn read(repo: &Repo) -> Result<Input> {
    let mut names = HashMap::new();
    for (name, tip) in repo.list_refs(IDENTITIES)? {
        let latest = repo.packs(tip, "version")?.pop();
        let version: Value = latest.and_then(|pack| parse(&pack.content).ok()).unwrap_or_default();
        let field = |key: &str| version[key].as_str().filter(|text| !text.is_empty());
        if let Some(person) = field("login").or(field("name")) {
            names.insert(name[IDENTITIES.len()..].to_owned(), person.to_owned());
        }
    }
    let mut input = Input::new(ImportFormat::GitBug);
    for (name, tip) in repo.list_refs(BUGS)? {
        let bug = bug(repo, &name[BUGS.len()..], tip, &names).map(Some);
        input.add(name, bug);
    }
    input.items.sort_by_key(|item| item.created);
    Ok(input)
}

fn bug(repo: &Repo, id: &str, tip: Oid, names: &HashMap<String, String>) -> Parsed<SourceItem> {
    let short = |id: &str| id.chars().take(7).collect::<String>();
    let mut item =
        SourceItem { key: id.to_owned(), alias: Some(short(id)), ..SourceItem::default() };
    item.keep("id", id);
    // An edit names the operation that added its text. This gives the comment's index by that
    // operation's id, and `None` for the body.
    let mut indices = HashMap::new();
    let operation_id = |raw: &[u8]| sha256(raw).map_err(|error| error.message);
    for pack in repo.packs(tip, "ops").map_err(|error| error.message)? {
        let Pack { author, ops } = parse(&pack.content)?;
        let author = names.get(&author.id).cloned().unwrap_or_else(|| short(&author.id));
        for raw in ops.into_iter().flatten().map(|raw| raw.get().as_bytes()) {
            let op: Operation = parse(raw)?;
            let at = Some(Time(op.timestamp.into()));
            let comment = Comment {
                author: Some(author.clone()),
                at,
                text: op.message.unwrap_or_default(),
                ..Comment::default()
            };
            item.updated = item.updated.max(at);
            match op.kind {
                CREATE => {
                    item.author = comment.author;
                    item.created = at;
                    item.draft.title = op.title.unwrap_or_default();
                    item.draft.body = comment.text;
                    if let Some(metadata) = op.metadata {
                        item.keep("metadata", metadata);
                    }
                    indices.insert(operation_id(raw)?, None);
                }
                SET_TITLE => item.draft.title = op.title.unwrap_or_default(),
                ADD_COMMENT => {
                    indices.insert(operation_id(raw)?, Some(item.comments.len()));
                    item.comments.push(comment);
                }
                SET_STATUS if op.status == Some(CLOSED) => {
                    item.state = SourceState::Closed(comment)
                }
                SET_STATUS => item.state = SourceState::Open,
                CHANGE_LABELS => {
                    let removed = op.removed.unwrap_or_default();
                    item.draft.labels.extend(op.added.unwrap_or_default());
                    item.draft.labels.retain(|label| !removed.contains(label));
                    limits::entries("labels", item.draft.labels.len())
                        .map_err(|error| error.message)?;
                }
                EDIT_COMMENT => match op.target.and_then(|target| indices.get(&target)) {
                    Some(Some(index)) => item.comments[*index].text = comment.text,
                    Some(None) => item.draft.body = comment.text,
                    // git-bug also ignores an edit whose target does not exist.
                    None => {}
                },
                _ => {}
            }
        }
    }
    Ok(item)
}
