//! The JSONL of beads, as `bd` and `br` write it.

use serde_json::Value;

use super::Parsed;
use super::fields::{Fields, is_any_word, is_word};
use super::item::{Comment, LinkKind, SourceItem, SourceState};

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
    dependencies(&mut item, fields.list("dependencies"))?;
    let waits = item.links.iter().any(|(link, _)| *link == LinkKind::After);
    item.state = match &*status {
        "closed" => SourceState::Closed(Comment {
            at: fields.time("closedat")?,
            text: fields.text("closereason")?.unwrap_or_default(),
            ..Comment::default()
        }),
        "blocked" if !waits => SourceState::Held(status.clone()),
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

/// Makes a link of each dependency. One of a kind that we lack, or a second parent, becomes the
/// nearest kind of link, and is also kept under `extra` as it was.
fn dependencies(item: &mut SourceItem, records: Vec<Value>) -> Parsed<()> {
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
        has_parent |= link == LinkKind::Parent;
        item.links.push((link, target));
    }
    if !others.is_empty() {
        item.keep("dependencies", others);
    }
    Ok(())
}
