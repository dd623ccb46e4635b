//! Leaving out what another tracker keeps from some of its readers.
//!
//! A board has no such thing: whoever can fetch the code can read all of it.

use serde_json::Value;

use super::Input;
use super::fields::{is_word, marks_confidential};
use super::item::SourceItem;

/// Removes the confidential items and comments, and returns how many there were.
/// `own_repository` is the `OWNER/NAME` of the board's remote, if that is on a forge.
pub fn leave_out(input: &mut Input, own_repository: Option<&str>) -> usize {
    let repositories = input.private_repository.as_deref().zip(own_repository);
    let has_other_readers =
        repositories.is_some_and(|(private, own)| !private.eq_ignore_ascii_case(own));
    let mut count = remove(&mut input.items, |item| has_other_readers || is_confidential(item));
    for item in &mut input.items {
        count += remove(&mut item.comments, |comment| comment.is_confidential);
        for value in item.draft.extra.values_mut() {
            count += remove_nested(value);
        }
    }
    count
}

/// No format has a place for such a mark, so it is among the fields that went to `extra`.
fn is_confidential(item: &SourceItem) -> bool {
    item.draft.extra.iter().any(|(key, value)| marks_confidential(key, value))
        || item.draft.labels.iter().any(|label| is_word(label, "confidential"))
}

fn remove<T>(list: &mut Vec<T>, is_removed: impl Fn(&T) -> bool) -> usize {
    list.extract_if(.., |entry| is_removed(entry)).count()
}

/// Removes the records inside a field that are marked, such as GitLab's internal notes.
fn remove_nested(value: &mut Value) -> usize {
    let is_marked = |value: &Value| {
        value
            .as_object()
            .is_some_and(|fields| fields.iter().any(|(key, value)| marks_confidential(key, value)))
    };
    match value {
        Value::Array(records) => {
            remove(records, is_marked) + records.iter_mut().map(remove_nested).sum::<usize>()
        }
        Value::Object(fields) => fields.values_mut().map(remove_nested).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::ImportFormat;

    #[test]
    fn a_private_repositorys_issues_are_confidential_on_another_remote() {
        for (own, expected) in [(None, 0), (Some("Team/App"), 0), (Some("team/public"), 1)] {
            let mut input = Input::new(ImportFormat::GitHub);
            input.private_repository = Some("team/app".into());
            input.items.push(SourceItem::default());
            assert_eq!((leave_out(&mut input, own), input.items.len()), (expected, 1 - expected));
        }
    }
}
