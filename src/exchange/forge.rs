//! Issues as `gh` and `glab` print them.

use serde_json::Value;

use super::Parsed;
use super::fields::Fields;
use super::item::{Comment, LinkKind, SourceItem, SourceState, UNLINKED_KEY};

/// Each field that `gh` prints only on request: our name for it, and theirs.
const ON_REQUEST: [(&str, &[&str]); 6] = [
    ("body", &["body", "description"]),
    ("labels", &["labels"]),
    ("state", &["state", "closed"]),
    ("parent", &["parent"]),
    ("after", &["blockedby"]),
    ("due", &["duedate"]),
];

pub fn github(fields: Fields) -> Parsed<Option<SourceItem>> {
    if fields.has("pullrequest") { Ok(None) } else { issue(fields, "number", "body").map(Some) }
}

pub fn gitlab(fields: Fields) -> Parsed<Option<SourceItem>> {
    issue(fields, "iid", "description").map(Some)
}

fn author(fields: &mut Fields) -> Parsed<Option<String>> {
    Ok(fields.text("author")?.or(fields.text("user")?))
}

fn issue(mut fields: Fields, number: &str, body: &str) -> Parsed<SourceItem> {
    let absent = ON_REQUEST.iter().filter(|(_, names)| !names.iter().any(|name| fields.has(name)));
    let mut extra_keys: Vec<_> = fields.names().map(str::to_owned).collect();
    if fields.has("parent") || fields.has("blockedby") {
        extra_keys.push(UNLINKED_KEY.to_owned());
    }
    let mut item = SourceItem {
        absent_fields: absent.map(|(ours, _)| *ours).collect(),
        extra_keys: Some(extra_keys),
        ..SourceItem::default()
    };
    item.key = fields.required(number)?;
    item.author = author(&mut fields)?;
    item.created = fields.time("createdat")?;
    item.updated = fields.time("updatedat")?;
    item.draft.title = fields.required("title")?;
    item.draft.body = fields.text(body)?.unwrap_or_default();
    item.draft.labels = fields.texts("labels")?;
    item.draft.due = fields.time("duedate")?;
    // The REST API gives a count here.
    for comment in fields.list("comments").into_iter().filter(|comment| !comment.is_number()) {
        let mut comment = Fields::of(comment)?;
        item.comments.push(Comment {
            author: author(&mut comment)?,
            at: comment.time("createdat")?,
            text: comment.text("body")?.unwrap_or_default(),
            is_confidential: comment.is_confidential(),
        });
    }
    let url = fields.text("url")?.or(fields.text("weburl")?);
    for (name, link) in [("parent", LinkKind::Parent), ("blockedby", LinkKind::After)] {
        for target in fields.list(name) {
            item.links.extend(key(&target, url.as_deref()).map(|key| (link, key)));
        }
    }
    let closing = Comment {
        author: fields.text("closedby")?,
        at: fields.time("closedat")?,
        text: fields.word("statereason")?.unwrap_or_default().replace('_', " "),
        is_confidential: false,
    };
    let is_flagged = fields.take("closed").is_some_and(|closed| closed == true);
    if fields.word("state")?.map_or(is_flagged, |state| state == "closed") {
        item.state = SourceState::Closed(closing);
    }
    let assignees = fields.texts("assignees")?;
    if let Some(url) = url {
        item.keep("url", url);
    }
    if let Some(milestone) = fields.text("milestone")? {
        item.keep("milestone", milestone);
    }
    if !assignees.is_empty() {
        item.keep("assignees", assignees);
    }
    fields.keep_in(&mut item.draft.extra);
    Ok(item)
}

/// A linked issue's number, or its address if it is in another project than the issue at `own`.
fn key(other: &Value, own: Option<&str>) -> Option<String> {
    fn project(url: &str) -> Option<&str> {
        Some(url.rsplit_once('/')?.0)
    }
    match other["url"].as_str().zip(own) {
        Some((url, own)) if project(url) != project(own) => Some(url.to_owned()),
        _ => Some(other["number"].as_u64()?.to_string()),
    }
}
