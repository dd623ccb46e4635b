//! git-bug's bugs: operations in commits under `refs/bugs/`, replayed.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::item::{Comment, Item, Standing};
use super::json::parse;
use super::{Format, Input, Parsed};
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
        let known = ["login", "name"]
            .iter()
            .find_map(|key| version[key].as_str().filter(|name| !name.is_empty()));
        names.extend(known.map(|known| (name[IDENTITIES.len()..].to_owned(), known.to_owned())));
    }
    let mut input = Input::new(Format::GitBug);
    for (name, tip) in repo.list_refs(BUGS)? {
        let bug = bug(repo, &name[BUGS.len()..], tip, &names).map(Some);
        input.add(name, bug);
    }
    input.items.sort_by_key(|item| item.created);
    Ok(input)
}

fn bug(repo: &Repo, id: &str, tip: Oid, names: &HashMap<String, String>) -> Parsed<Item> {
    let short = |id: &str| id.chars().take(7).collect::<String>();
    let mut item = Item { key: id.to_owned(), alias: Some(short(id)), ..Item::default() };
    item.keep("id", id);
    // Each comment's place, by the id of the operation that added it.
    let mut places = HashMap::new();
    for pack in repo.packs(tip, "ops").map_err(|error| error.message)? {
        let Pack { author, ops } = parse(&pack.content)?;
        let author = names.get(&author.id).cloned().unwrap_or_else(|| short(&author.id));
        for raw in ops.into_iter().flatten().map(|raw| raw.get().as_bytes()) {
            let op: Operation = parse(raw)?;
            let at = Some(Time(op.timestamp.into()));
            let said =
                Comment { author: Some(author.clone()), at, text: op.message.unwrap_or_default() };
            item.updated = item.updated.max(at);
            match op.kind {
                CREATE => {
                    (item.author, item.created, item.draft.body) = (said.author, at, said.text);
                    item.draft.title = op.title.unwrap_or_default();
                    op.metadata.into_iter().for_each(|metadata| item.keep("metadata", metadata));
                    places.insert(sha256(raw).map_err(|error| error.message)?, None);
                }
                SET_TITLE => item.draft.title = op.title.unwrap_or_default(),
                ADD_COMMENT => {
                    places.insert(
                        sha256(raw).map_err(|error| error.message)?,
                        Some(item.comments.len()),
                    );
                    item.comments.push(said);
                }
                SET_STATUS if op.status == Some(CLOSED) => item.standing = Standing::Closed(said),
                SET_STATUS => item.standing = Standing::Open,
                CHANGE_LABELS => {
                    let removed = op.removed.unwrap_or_default();
                    item.draft.labels.extend(op.added.unwrap_or_default());
                    item.draft.labels.retain(|label| !removed.contains(label));
                    limits::entries("labels", item.draft.labels.len())
                        .map_err(|error| error.message)?;
                }
                EDIT_COMMENT => match op.target.and_then(|target| places.get(&target)) {
                    Some(Some(place)) => item.comments[*place].text = said.text,
                    Some(None) => item.draft.body = said.text,
                    // git-bug ignores an edit of nothing, too.
                    None => {}
                },
                _ => {}
            }
        }
    }
    Ok(item)
}
