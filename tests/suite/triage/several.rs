//! Several cards in one `edit`, `hold` or `drop`.

use rstest::rstest;

use crate::spine::steps::{BOARD, column, tip};
use crate::support::{Repo, repo};

#[rstest]
fn they_change_in_one_commit(repo: Repo) {
    let [a, b, c] = ["add A", "add B", "add C"].map(|args| repo.id(args));
    let change = |args: String, field: &str| {
        let before = tip(&repo);
        let cards = repo.json(&args)["cards"].take();
        assert_eq!(repo.git(&format!("rev-parse {BOARD}^")), before);
        column(&cards, field)
    };
    assert_eq!(change(format!("edit {a} {b} {a} --assignee ben -l x"), "assignee"), ["ben"; 2]);
    assert_eq!(change(format!("hold {a} {b} 'Not now'"), "reason"), ["Not now"; 2]);
    assert_eq!(change(format!("drop {a} {b} --reason {c}"), "reason"), [c.as_str(); 2]);
    let one = repo.board(&format!("drop {c} '- Obsolete' --force --json")).ok().json();
    assert_eq!(one["card"]["reason"], "- Obsolete");
}

#[rstest]
fn one_refusal_changes_no_card(repo: Repo) {
    let [a, b, gone] = ["add A", "add B", "add Gone"].map(|args| repo.id(args));
    repo.board(&format!("drop {gone} Obsolete")).ok();
    let taken = repo.worktree("other").actor("ben").id("start --new Taken");
    let before = tip(&repo);
    for (args, code) in [
        (format!("drop {a} {b}"), "usage"),
        (format!("hold {a} {}", &b[..4]), "usage"),
        (format!("hold {} {}", &a[..2], &b[..2]), "usage"),
        (format!("reopen {gone} {b}"), "usage"),
        (format!("release {taken} {b} --force"), "usage"),
        (format!("drop {a} not needed"), "unknown_card"),
        (format!("drop {a} {gone} Obsolete"), "wrong_state"),
        (format!("hold {a} {taken} Later"), "claimed"),
        (format!("edit {a} {b} --after {b}"), "cycle"),
        (format!("edit {a} {b} --title Same"), "usage"),
        (format!("edit {a} {b}"), "usage"),
    ] {
        assert_eq!(repo.refusal(&args), code, "{args}");
        assert_eq!(tip(&repo), before, "{args}");
    }
}

#[rstest]
fn a_stray_word_is_not_taken_for_a_card(repo: Repo) {
    let meant = repo.id("add Meant");
    let mut ids = vec![meant.clone()];
    let letter = loop {
        let id = repo.id("add Other");
        let first = id.chars().next().unwrap();
        if first.is_alphabetic() && ids.iter().all(|other| !other.starts_with(first)) {
            break first;
        }
        ids.push(id);
    };
    assert_eq!(repo.refusal(&format!("drop {meant} {letter} duplicate")), "usage");
    assert_eq!(repo.json(&format!("drop {meant} {letter}"))["card"]["reason"], letter.to_string());
}
