//! The JSONL of beads, as `bd` and `br` write it.

pub mod project;

use serde_json::Value;

use super::Parsed;
use super::fields::{Fields, is_any_word, is_word};
use super::item::{Comment, LinkKind, SourceItem, SourceState};
use super::waiting::{self, ItemIndex};
use crate::error::Result;
use crate::model::limits;
use crate::model::text::head;

/// The types of record that coordinate work and are none. `bd ready` leaves out the first seven.
const NOT_WORK: [&str; 9] =
    ["gate", "molecule", "mergerequest", "message", "agent", "role", "rig", "event", "convoy"];

pub fn item(mut fields: Fields) -> Parsed<Option<SourceItem>> {
    let kind = fields.word("type")?;
    let status = fields.word("status")?.unwrap_or_default();
    let is_deleted = is_any_word(&status, &["tombstone", "deleted"]);
    if is_deleted || (kind.as_deref() == Some("memory")) {
        return Ok(None);
    }
    let mut item = SourceItem {
        key: fields.required("id")?,
        author: fields.text("createdby")?,
        created: fields.time("createdat")?,
        updated: fields.time("updatedat")?,
        ..SourceItem::default()
    };
    item.draft.title = fields.required("title")?;
    item.draft.body = fields.text("description")?.unwrap_or_default();
    item.section("Design", fields.text("design")?);
    item.section("Notes", fields.text("notes")?);
    item.criteria(&fields.text("acceptancecriteria")?.unwrap_or_default());
    item.draft.priority = fields.priority()?;
    item.draft.labels = fields.texts("labels")?;
    item.draft.due = fields.time("dueat")?;
    item.draft.defer = fields.time("deferuntil")?;
    for comment in fields.list("comments") {
        let mut comment = Fields::of(comment)?;
        item.comments.push(Comment {
            author: comment.text("author")?,
            at: comment.time("createdat")?,
            text: comment.text("text")?.unwrap_or_default(),
            is_confidential: comment.is_confidential(),
        });
    }
    let condition = dependencies(&mut item, fields.list("dependencies"))?;
    let is_template = fields.is_set("istemplate");
    item.holds_parts = is_template || condition.is_some();
    item.state = match &*status {
        "closed" => SourceState::Closed(Comment {
            at: fields.time("closedat")?,
            text: fields.text("closereason")?.unwrap_or_default(),
            ..Comment::default()
        }),
        _ if is_template => SourceState::Held("a template".into()),
        _ if let Some(key) = condition => SourceState::Held(format!("to run only if {key} fails")),
        _ if status == "pinned" || fields.is_set("pinned") => SourceState::Held("pinned".into()),
        _ if let Some(kind) = type_of_no_work(&fields, &item.draft.labels) => {
            SourceState::Held(format!("not work, but of the type {kind}"))
        }
        "draft" => SourceState::Held(status.clone()),
        "deferred" if item.draft.defer.is_none() => SourceState::Held(status.clone()),
        _ => SourceState::Open,
    };
    if !is_any_word(&status, &["", "open", "closed"]) {
        item.keep("status", status);
    }
    if let Some(kind) = kind.filter(|kind| kind != "issue") {
        item.keep("type", kind);
    }
    // The count is worth keeping only if the export left the comments out.
    if let Some(count) = fields.take("commentcount")
        && count != 0
        && item.comments.is_empty()
    {
        item.keep("comment_count", count);
    }
    for derived in ["dependencycount", "dependentcount", "contenthash"] {
        fields.take(derived);
    }
    fields.keep_in(&mut item.draft.extra);
    Ok(Some(item))
}

/// Gas Town, which is built on beads, gives the type as a label such as `gt:message`.
fn type_of_no_work(fields: &Fields, labels: &[String]) -> Option<String> {
    let own = fields.peek("issuetype").and_then(Value::as_str);
    let labelled = labels.iter().filter_map(|label| label.strip_prefix("gt:"));
    let mut kinds = own.into_iter().chain(labelled).map(|kind| kind.trim().to_lowercase());
    kinds.find(|kind| is_any_word(kind, &NOT_WORK))
}

/// Makes the items wait for each other as they do in beads.
pub fn order(items: &mut [SourceItem]) -> Result<()> {
    // An item with this status is never closed, so beads lets nothing wait for it.
    let pinned: Vec<_> = items.iter().map(|item| waiting::has_status(item, "pinned")).collect();
    let index = ItemIndex::new(items);
    for (item, &is_pinned) in items.iter_mut().zip(&pinned) {
        for (link, target) in &mut item.links {
            let waits_for_pinned = match link {
                LinkKind::After => index.get(target).is_some_and(|at| pinned[at]),
                LinkKind::Parent => is_pinned,
                _ => false,
            };
            if waits_for_pinned {
                *link = LinkKind::Related;
            }
        }
    }
    waiting::hold_blocked(items);
    waiting::inherit(items)
}

/// Makes a link of each dependency. One of a kind that we lack, or a second parent, becomes the
/// nearest kind of link, and is also kept under `extra` as it was.
///
/// Returns the key of an item that has to fail for this one to be needed, if there is one.
fn dependencies(item: &mut SourceItem, records: Vec<Value>) -> Parsed<Option<String>> {
    const EXACT: [(&str, LinkKind); 6] = [
        ("blocks", LinkKind::After),
        ("parentchild", LinkKind::Parent),
        ("related", LinkKind::Related),
        ("relatesto", LinkKind::Related),
        ("discoveredfrom", LinkKind::DiscoveredFrom),
        ("duplicates", LinkKind::DuplicateOf),
    ];
    let mut others = Vec::new();
    let mut has_parent = false;
    let mut condition = None;
    for record in records {
        let mut record = Fields::of(record)?;
        let kind = record.word("type")?.unwrap_or_else(|| "blocks".into());
        let target = record.text("dependsonid")?.ok_or("a dependency has no `depends_on_id`")?;
        let exact = EXACT.iter().find(|(name, link)| {
            is_word(&kind, name) && !(has_parent && *link == LinkKind::Parent)
        });
        let link = exact.map(|(_, link)| *link).unwrap_or_else(|| {
            others.push(format!("{kind} {target}"));
            if is_any_word(&kind, &["conditionalblocks", "waitsfor"]) {
                LinkKind::After
            } else {
                LinkKind::Related
            }
        });
        if is_word(&kind, "conditionalblocks") {
            condition = Some(head(&target, limits::WORD).to_owned());
        }
        has_parent |= link == LinkKind::Parent;
        item.links.push((link, target));
    }
    if !others.is_empty() {
        item.keep("dependencies", others);
    }
    Ok(condition)
}
