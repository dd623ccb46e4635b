//! `diff-size`: far more changed lines than were expected.

use super::files::{is_generated, is_unreadable, why_unreadable};
use super::renames::{changed_lines, with_earlier_text};
use super::{CheckFinding, CheckOutcome};
use crate::git::diff::File;
use crate::model::Card;
use crate::model::drift::{Check, DiffSize};

/// The most lines that may change, and the rule that says so. The stricter limit counts.
pub fn allowance(rules: &DiffSize, card: Option<&Card>) -> Option<(u64, String)> {
    let of_card = card.and_then(|card| card.size).map(u64::from).map(|size| {
        let most = (3 * size).max(size + 50);
        (most, format!("The card expects about {size} changed lines, and allows {most}."))
    });
    let of_project = rules
        .limit
        .map(|most| (u64::from(most), format!("The project allows {most} changed lines a card.")));
    of_card.into_iter().chain(of_project).min()
}

pub(super) fn check(rules: &DiffSize, card: Option<&Card>, files: &[File]) -> CheckOutcome {
    let Some((most, rule)) = allowance(rules, card) else { return CheckOutcome::default() };
    let files: Vec<_> = files.iter().filter(|file| !is_generated(rules, file)).collect();
    let count = |(before, file): (&str, &File)| changed_lines(before, file.after.text());
    let counts: Vec<_> =
        with_earlier_text(&files).into_iter().map(|pair| (count(pair), &pair.1.path)).collect();
    let total: u64 = counts.iter().map(|(lines, _)| lines).sum();
    if total > most
        && let Some((lines, path)) = counts.iter().max()
    {
        return CheckOutcome::of([CheckFinding::new(
            Check::DiffSize,
            format!("{total} lines changed, {lines} of them in {path}"),
            rule,
            "Move the rest to a card of its own with `git board add`, or restate the size with \
             `git board edit --size`.",
        )]);
    }
    match files.iter().find(|file| is_unreadable(file)) {
        Some(file) => CheckOutcome::doubtful(why_unreadable(&file.path)),
        None => CheckOutcome::clean(),
    }
}
