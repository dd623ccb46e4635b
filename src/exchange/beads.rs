//! The JSONL of beads, as `bd` and `br` write it.

use serde_json::Value;

use super::Parsed;
use super::fields::{Fields, is, is_any};
use super::item::{Comment, Item, Link, Standing};

pub fn item(mut fields: Fields) -> Parsed<Option<Item>> {
    let (kind, status) = (fields.word("type")?, fields.word("status")?.unwrap_or_default());
    let is_deleted = is_any(&status, &["tombstone", "deleted"]);
    if is_deleted || (kind.as_deref() == Some("memory")) {
        return Ok(None);
    }
    let mut item = Item {
        key: fields.required("id")?,
        author: fields.text("createdby")?,
        created: fields.time("createdat")?,
        updated: fields.time("updatedat")?,
        ..Item::default()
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
        });
    }
    dependencies(&mut item, fields.list("dependencies"))?;
    let waits = item.links.iter().any(|(link, _)| *link == Link::After);
    item.standing = match &*status {
        "closed" => Standing::Closed(Comment {
            author: None,
            at: fields.time("closedat")?,
            text: fields.text("closereason")?.unwrap_or_default(),
        }),
        "blocked" if !waits => Standing::Held(status.clone()),
        "deferred" if item.draft.defer.is_none() => Standing::Held(status.clone()),
        _ => Standing::Open,
    };
    if !is_any(&status, &["", "open", "closed"]) {
        item.keep("status", status);
    }
    kind.filter(|kind| kind != "issue").into_iter().for_each(|kind| item.keep("type", kind));
    // These follow from the rest, but for the count of comments that an export left out.
    let comments =
        fields.take("commentcount").filter(|count| item.comments.is_empty() && *count != 0);
    comments.into_iter().for_each(|count| item.keep("comment_count", count));
    for derived in ["dependencycount", "dependentcount", "contenthash"] {
        fields.take(derived);
    }
    fields.keep_in(&mut item.draft.extra);
    Ok(Some(item))
}

fn dependencies(item: &mut Item, records: Vec<Value>) -> Parsed<()> {
    const EXACT: [(&str, Link); 6] = [
        ("blocks", Link::After),
        ("parentchild", Link::Parent),
        ("related", Link::Related),
        ("relatesto", Link::Related),
        ("discoveredfrom", Link::DiscoveredFrom),
        ("duplicates", Link::DuplicateOf),
    ];
    let (mut others, mut has_parent) = (Vec::new(), false);
    for record in records {
        let mut record = Fields::of(record)?;
        let kind = record.word("type")?.unwrap_or_else(|| "blocks".into());
        let target = record.text("dependsonid")?.ok_or("a dependency has no `depends_on_id`")?;
        let exact = EXACT
            .iter()
            .find(|(name, link)| is(&kind, name) && !(has_parent && *link == Link::Parent));
        let link = exact.map(|(_, link)| *link).unwrap_or_else(|| {
            others.push(format!("{kind} {target}"));
            if is_any(&kind, &["conditionalblocks", "waitsfor"]) {
                Link::After
            } else {
                Link::Related
            }
        });
        has_parent |= link == Link::Parent;
        item.links.push((link, target));
    }
    if !others.is_empty() {
        item.keep("dependencies", others);
    }
    Ok(())
}
