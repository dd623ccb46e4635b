//! Is a removal of landed work a revert, or the code's ordinary life?
//!
//! It is a revert if the commit says so, or if it comes within seven days of the landing. Both
//! tests are here, over plain data. Whether a commit does remove the work is for the search to say.

use crate::model::{Seconds, Time};

/// How long after its landing work counts as reverted by a commit that does not say so.
const UNDO_WINDOW: Seconds = Seconds::hours(7 * 24);
/// The fewest hexadecimal digits that are taken for a commit's name.
const SHORTEST_NAME: usize = 7;

/// Whether work that `landed` at one committer date and was `undone` at another counts as reverted,
/// whatever the message says. An undoing that is dated before the landing does.
pub fn is_within_undo_window(landed: Time, undone: Time) -> bool {
    undone.since(landed).0 <= UNDO_WINDOW.0
}

/// What a commit's message says about reverting.
#[derive(Debug, Default, PartialEq)]
pub struct RevertMessage {
    /// The hexadecimal names that follow "reverts commit".
    pub named: Vec<String>,
    /// The subject says that this commit is a revert, or a paragraph opens with "This reverts".
    is_revert: bool,
    /// Some line of the body says that something is a revert.
    in_body: bool,
    /// The body lists other commits' messages, as a squash's does.
    lists_commits: bool,
}

/// What a commit that is named in a message is to the work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedCommit {
    /// One of the work's commits, a copy of one, its landing, or a commit that came with that.
    Ours,
    /// Some other commit of the trunk.
    Other,
    /// The trunk does not have it. It may be the work as it was before a rebase.
    Unknown,
}

impl RevertMessage {
    pub fn parse(message: &str) -> Self {
        let message = message.trim_start().to_lowercase();
        let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
        let is_list_item = |line: &str| line.starts_with("* ") || line.starts_with("- ");
        // A list that follows "This reverts commit" gives reasons, and is not a squash's.
        let before_names = body.split("reverts commit").next().unwrap_or_default();
        let is_squash = subject.starts_with("squashed commit of");
        let mut own_paragraphs =
            body.split("\n\n").map(str::trim).take_while(|&p| !is_list_item(p));
        let has_statement = !is_squash && own_paragraphs.any(opens_with_revert);
        Self {
            named: named_commits(&message),
            is_revert: says_revert(subject) || has_statement,
            in_body: body.lines().any(says_revert),
            lists_commits: is_squash || before_names.lines().any(is_list_item),
        }
    }

    /// Whether the commit says that it reverts the work.
    ///
    /// `named` says what each of [`Self::named`] is. `is_exact` is true if the commit takes back the
    /// work, one of its commits or its landing, and changes nothing else.
    pub fn declares_revert(&self, named: &[NamedCommit], is_exact: bool) -> bool {
        if named.contains(&NamedCommit::Ours) {
            return true;
        }
        if is_exact {
            return self.is_revert || self.in_body || !named.is_empty();
        }
        if named.contains(&NamedCommit::Unknown) {
            // In a squash's list, that is a commit of the squashed branch, which reverted itself.
            return self.is_revert || !self.lists_commits;
        }
        self.is_revert && named.is_empty()
    }
}

/// The names after "reverts commit" or "reverts commits", in a lower-case message.
fn named_commits(message: &str) -> Vec<String> {
    let is_name = |word: &&str| {
        word.len() >= SHORTEST_NAME && word.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let mut names = Vec::new();
    for (at, _) in message.match_indices("reverts") {
        let mut following = words(&message[at..]).skip(1).filter(|&word| word != "and");
        if matches!(following.next(), Some("commit" | "commits")) {
            names.extend(following.take_while(is_name).map(str::to_owned));
        }
    }
    names
}

/// Whether a lower-case line uses "revert" as a verb, or begins with another verb for it.
fn says_revert(line: &str) -> bool {
    /// After one of these, "revert" is a thing in the product, or is what the commit does not do.
    const NOT_BEFORE_A_VERB: [&str; 12] =
        ["a", "an", "the", "not", "don't", "never", "git", "for", "on", "add", "remove", "drop"];
    /// A line that opens with one of these speaks of the product, unless "and revert" follows.
    const OTHER_VERBS: [&str; 6] = ["add", "remove", "drop", "delete", "replace", "rename"];
    let opening: Vec<_> = words(without_label(line)).take(2).collect();
    let has_other_verb = opening.first().is_some_and(|verb| OTHER_VERBS.contains(verb));
    let mut previous = "";
    for word in words(line) {
        let is_revert = matches!(word, "revert" | "reverts" | "reverted" | "reverting");
        let is_verb =
            if has_other_verb { previous == "and" } else { !NOT_BEFORE_A_VERB.contains(&previous) };
        if is_revert && is_verb {
            return true;
        }
        previous = word;
    }
    // "Undo stack: rewrite" and "Rollback script is unused" name a thing.
    let names_a_thing =
        without_label(line).split_once(": ").is_some_and(|(label, _)| words(label).count() == 2)
            || matches!(words(without_label(line)).nth(2), Some("is" | "are"));
    !names_a_thing
        && matches!(
            opening[..],
            ["undo" | "backout" | "rollback", ..]
                | ["back" | "backed" | "backing", "out"]
                | ["roll" | "rolled" | "rolling", "back"]
        )
}

fn opens_with_revert(paragraph: &str) -> bool {
    let opening: Vec<_> = words(paragraph).take(3).collect();
    matches!(
        opening[..],
        ["revert" | "reverts", ..] | ["this", "reverts", ..] | ["this", _, "reverts"]
    )
}

/// A subject without a leading `fix(cli):` or `[cli]`.
fn without_label(subject: &str) -> &str {
    if let Some((_, rest)) = subject.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        return rest;
    }
    match subject.split_once(": ") {
        Some((label, rest)) if !label.contains(' ') && !says_revert(label) => rest,
        _ => subject,
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '\'';
    let words = text.split(move |c| !is_in_word(c)).map(|word| word.trim_matches('\''));
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::NamedCommit::{Other, Ours, Unknown};
    use super::*;

    const DAY: i64 = 86_400;
    const GIT: &str = "Revert \"Add a cache\"\n\nThis reverts commit abc1234.";
    const RETITLED: &str = "Fix the build\n\nThis reverts commit abc1234.\n\n- It was slow";
    const SQUASH: &str =
        "New parser (#9)\n\n* Try a cache\n\n* Revert \"Try\"\n\nThis reverts commit abc1234.";

    #[rstest]
    #[case::at_once(0, true)]
    #[case::the_last_second(7 * DAY, true)]
    #[case::a_second_later(7 * DAY + 1, false)]
    #[case::centuries_later(100_000 * DAY, false)]
    #[case::dated_before_the_landing(-400 * DAY, true)]
    fn the_window_is_seven_days(#[case] span: i64, #[case] expected: bool) {
        let landed = Time(1_700_000_000);
        assert_eq!(is_within_undo_window(landed, Time(landed.0 + span)), expected);
    }

    /// Each case gives the answer for a commit with other changes too, and for an exact inverse.
    #[rstest]
    #[case::names_ours(GIT, &[Ours], [true, true])]
    #[case::names_ours_under_any_subject(RETITLED, &[Ours], [true, true])]
    #[case::names_ours_in_a_squash(SQUASH, &[Ours], [true, true])]
    #[case::names_ours_and_another(GIT, &[Other, Ours], [true, true])]
    #[case::names_an_unknown_commit(GIT, &[Unknown], [true, true])]
    #[case::names_an_unknown_commit_under_any_subject(RETITLED, &[Unknown], [true, true])]
    #[case::names_only_another(GIT, &[Other], [false, true])]
    #[case::a_squash_that_reverted_its_own_commit(SQUASH, &[Unknown], [false, true])]
    #[case::a_stray_bullet("New parser (#9)\n\n* revert the cache", &[], [false, true])]
    #[case::github("Revert \"Add a cache\" (#12)\n\nReverts acme/app#9", &[], [true, true])]
    #[case::a_statement_in_the_body("Use plain loads\n\nThis reverts #8 and #9.", &[], [true, true])]
    #[case::a_remark_in_the_body("Rewrite\n\nWe may revert this.", &[], [false, true])]
    #[case::conventional("revert: add a cache", &[], [true, true])]
    #[case::after_a_label("fix(core): revert #9", &[], [true, true])]
    #[case::after_an_adverb("Temporarily revert the cache", &[], [true, true])]
    #[case::back_out("Back out the cache", &[], [true, true])]
    #[case::roll_back("[core] Roll back the cache", &[], [true, true])]
    #[case::undo("fix: undo the cache", &[], [true, true])]
    #[case::undo_as_a_label("rollback: the cache", &[], [true, true])]
    #[case::undo_as_a_noun("Replace the undo stack", &[], [false, false])]
    #[case::revert_as_a_noun("Remove the revert button", &[], [false, false])]
    #[case::after_another_verb("Drop legacy revert handler", &[], [false, false])]
    #[case::beside_another_verb("Drop the pin and revert #9", &[], [true, true])]
    #[case::undo_in_a_label("Undo stack: rewrite", &[], [false, false])]
    #[case::rollback_as_a_noun("Rollback script is no longer needed", &[], [false, false])]
    #[case::revert_in_a_name("Inline revert_all", &[], [false, false])]
    #[case::a_clean_up("Remove the old shim", &[], [false, false])]
    #[case::no_message("", &[], [false, false])]
    fn declarations(
        #[case] message: &str,
        #[case] named: &[NamedCommit],
        #[case] expected: [bool; 2],
    ) {
        let message = RevertMessage::parse(message);
        assert_eq!([false, true].map(|exact| message.declares_revert(named, exact)), expected);
    }

    #[rstest]
    #[case(GIT, &["abc1234"])]
    #[case("x\n\nThis reverts\ncommit ABC1234, reversing\nchanges made to def5678.", &["abc1234"])]
    #[case("x\n\nReverts commits abc1234 and def5678.", &["abc1234", "def5678"])]
    #[case("This reverts commit messages", &[])]
    fn named_commits_are_read(#[case] message: &str, #[case] expected: &[&str]) {
        assert_eq!(RevertMessage::parse(message).named, expected);
    }
}
