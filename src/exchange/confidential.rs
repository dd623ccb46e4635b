//! Leaving out what another tracker keeps from some of its readers.
//!
//! A board has no such thing: whoever can fetch the code can read all of it.

use serde_json::{Map, Value};

use super::fields::{is_any_word, is_word, marks_confidential};
use super::item::SourceItem;
use super::{Input, waiting};

/// Removes the confidential items and comments, and returns how many there were.
/// `own_repository` is the host and the path of the board's remote, if that is on a forge.
pub fn leave_out(input: &mut Input, own_repository: Option<&(String, String)>) -> usize {
    let repositories = input.private_repository.as_ref().zip(own_repository);
    let has_other_readers = repositories.is_some_and(|(private, own)| !is_same(private, own));
    let is_left_out = |item: &mut SourceItem| has_other_readers || is_confidential(item);
    let left_out: Vec<_> = input.items.extract_if(.., is_left_out).collect();
    waiting::hold_behind(&left_out, &mut input.items);
    let mut count = left_out.len();
    for item in &mut input.items {
        count += remove(&mut item.comments, |comment| comment.is_confidential);
        count += remove_fields(&mut item.draft.extra);
    }
    count
}

fn is_same((host, path): &(String, String), (other_host, other_path): &(String, String)) -> bool {
    // One forge has other ports for SSH than for the web, and GitHub has other names too.
    let forge = |host: &str| {
        let name = host.rsplit_once(':').map_or(host, |(name, _port)| name).to_lowercase();
        if ["ssh.github.com", "www.github.com"].contains(&&*name) {
            "github.com".into()
        } else {
            name
        }
    };
    forge(host) == forge(other_host) && path.eq_ignore_ascii_case(other_path)
}

/// No format has a place for such a mark, so it is among the fields that went to `extra`.
fn is_confidential(item: &SourceItem) -> bool {
    is_marked(&item.draft.extra)
        || item.draft.labels.iter().any(|label| is_word(label, "confidential"))
}

/// Whether a record has a flag or a label that makes it confidential.
fn is_marked(record: &Map<String, Value>) -> bool {
    record.iter().any(|(key, value)| {
        let has_labels = is_any_word(key, &["labels", "labellinks", "labelnames", "tags"]);
        marks_confidential(key, value) || has_labels && has_confidential_label(value)
    })
}

/// Labels are names or records, in a list or a GraphQL connection. GitLab's export has each in a
/// link: `[{"label": {"title": "confidential"}}]`.
fn has_confidential_label(labels: &Value) -> bool {
    const TO_NAME: [&str; 6] = ["name", "title", "label", "nodes", "edges", "node"];
    match labels {
        Value::String(name) => is_word(name, "confidential"),
        Value::Array(labels) => labels.iter().any(has_confidential_label),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, value)| is_any_word(key, &TO_NAME) && has_confidential_label(value)),
        _ => false,
    }
}

fn remove<T>(list: &mut Vec<T>, is_removed: impl Fn(&T) -> bool) -> usize {
    list.extract_if(.., |entry| is_removed(entry)).count()
}

fn is_marked_record(value: &Value) -> bool {
    value.as_object().is_some_and(is_marked)
}

/// Removes the marked records at any depth in `fields`, such as GitLab's epics and internal notes.
fn remove_fields(fields: &mut Map<String, Value>) -> usize {
    let before = fields.len();
    fields.retain(|_, value| !is_marked_record(value));
    before - fields.len() + fields.values_mut().map(remove_nested).sum::<usize>()
}

fn remove_nested(value: &mut Value) -> usize {
    match value {
        Value::Array(records) => {
            remove(records, is_marked_record) + records.iter_mut().map(remove_nested).sum::<usize>()
        }
        Value::Object(fields) => remove_fields(fields),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::ImportFormat;

    #[test]
    fn a_private_repositorys_issues_are_confidential_on_another_remote() {
        for (own, expected) in [
            (None, 0),
            (Some(("GitHub.com", "Team/App")), 0),
            (Some(("ssh.github.com", "team/app")), 0),
            (Some(("github.com", "team/public")), 1),
            (Some(("gitlab.com", "team/app")), 1),
        ] {
            let own = own.map(|(host, path)| (host.to_owned(), path.to_owned()));
            let mut input = Input::new(ImportFormat::GitHub);
            input.private_repository = Some(("github.com".into(), "team/app".into()));
            input.items.push(SourceItem::default());
            assert_eq!(
                (leave_out(&mut input, own.as_ref()), input.items.len()),
                (expected, 1 - expected)
            );
        }
    }
}
