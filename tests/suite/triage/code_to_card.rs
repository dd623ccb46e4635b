//! `show COMMIT`, `log -- PATH`, `log --since` and `list --landed`.

use rstest::rstest;

use super::{begin, squash, submit};
use crate::spine::steps::{BOARD, column, tip, titles};
use crate::support::{Repo, repo};

/// Each card of a commit, after what the commit is to it.
#[track_caller]
fn cards_of(repo: &Repo, commit: &str) -> String {
    let shown = repo.json(&format!("show {commit}"));
    let cards = &shown["commit"]["cards"];
    assert_eq!(shown["card"]["id"], cards[0]["id"]);
    let pairs = column(cards, "relation").into_iter().zip(column(cards, "title"));
    pairs.map(|(relation, title)| format!("{relation} {title}")).collect::<Vec<_>>().join(", ")
}

#[rstest]
fn a_commit_leads_to_its_card_however_it_was_merged(repo: Repo) {
    for name in ["squashed", "rebased", "merged"] {
        submit(&repo, name, &[&format!("{name}-1"), &format!("{name}-2")]);
    }
    let squashed = squash(&repo, "squashed");
    assert_eq!(cards_of(&repo, &squashed[..8]), "landed squashed");
    assert_eq!(cards_of(&repo, "squashed~"), "own squashed");
    repo.git("cherry-pick main..rebased");
    assert_eq!(
        [cards_of(&repo, "HEAD~"), cards_of(&repo, "HEAD")],
        ["copy rebased", "landed rebased"]
    );
    repo.git("merge -q --no-ff --no-edit merged");
    assert_eq!(
        [cards_of(&repo, "HEAD^2^"), cards_of(&repo, "main")],
        ["own merged", "landed merged"]
    );
    repo.git(&format!("revert --no-edit {squashed}"));
    assert_eq!(
        [cards_of(&repo, "HEAD"), cards_of(&repo, &squashed)],
        ["reverted squashed", "landed squashed"]
    );

    repo.commit("stray", "no card's\n");
    assert_eq!([repo.refusal("show HEAD"), repo.refusal("show nothing")], ["unknown_card"; 2]);
    begin(&repo, "begun");
    repo.write("begun", "1\n");
    repo.git("add -A");
    repo.git("-c core.hooksPath=/dev/null commit -qm Begun");
    assert_eq!(cards_of(&repo, "HEAD"), "own begun");
}

#[rstest]
fn a_commit_that_finishes_two_cards_names_both(repo: Repo) {
    submit(&repo, "first", &["both"]);
    repo.git("switch -q first");
    let second = repo.id("start --new second");
    repo.board(&format!("done {second} --commit first")).ok();
    assert_eq!(cards_of(&repo, "first"), "own second, own first");
}

/// Each event of a log, as its kind and its card's title.
#[track_caller]
fn logged(repo: &Repo, args: &str) -> Vec<String> {
    let log = repo.json(&format!("log {args}"));
    let cards = log["cards"].as_array().cloned().unwrap_or_default();
    let events = log["events"].as_array().unwrap();
    assert_eq!(log["total"], events.len());
    let describe = |event: &serde_json::Value| {
        let card = cards.iter().find(|card| card["id"] == event["card"]).unwrap();
        format!("{} {}", event["kind"], card["title"]).replace('"', "")
    };
    events.iter().map(describe).collect()
}

#[rstest]
fn a_path_leads_to_the_work_that_changed_it(repo: Repo) {
    let one = submit(&repo, "one", &["src/a/x.rs", "docs/x"]);
    let before_landing = tip(&repo);
    squash(&repo, "one");
    submit(&repo, "two", &["src/ab.rs"]);
    let of_one = ["observe one", "submit one"];
    let check = || {
        for path in ["src/a/x.rs", "src/a", "./src/a/", "docs src/a"] {
            assert_eq!(logged(&repo, &format!("-- {path}")), of_one, "{path}");
        }
        for path in ["src", ".", "docs src/ab.rs"] {
            assert_eq!(logged(&repo, &format!("-- {path}")), ["submit two", of_one[0], of_one[1]]);
        }
    };
    check();
    assert_eq!(logged(&repo, &format!("{one} -- src")), of_one);
    assert_eq!(logged(&repo, "-- src/none"), [""; 0]);
    let absolute = repo.path.join("docs/x");
    for path in ["a", "../docs", ":/docs/x", absolute.to_str().unwrap()] {
        assert_eq!(logged(&repo.cd("src"), &format!("-- '{path}'")), of_one, "{path}");
    }
    assert_eq!(repo.refusal("log -- ../elsewhere"), "invalid_input");
    let cut = repo.json("log -n 1 -- src");
    assert_eq!((column(&cut["events"], "kind").len(), &cut["total"]), (1, &3.into()));

    // The index says the same after a rewind, and when it is built afresh.
    let whole = tip(&repo);
    repo.git(&format!("update-ref {BOARD} {before_landing}"));
    assert!(!logged(&repo, "-- src").contains(&"submit two".to_owned()));
    repo.git(&format!("update-ref {BOARD} {whole}"));
    check();
    for file in std::fs::read_dir(repo.path.join(".git/board")).unwrap().flatten() {
        if file.file_name().to_string_lossy().starts_with("index-") {
            std::fs::remove_file(file.path()).unwrap();
        }
    }
    check();

    let moved = begin(&repo, "moved");
    repo.git("mv docs/x docs/y");
    repo.git("commit -qm Move");
    repo.board(&format!("done {moved}")).ok();
    assert_eq!(
        [&logged(&repo, "-- docs/x")[0], &logged(&repo, "-- docs/y")[0]],
        ["submit moved"; 2]
    );
}

#[rstest]
fn the_log_since_a_time_goes_by_each_events_own_date(repo: Repo) {
    let old = repo.id("add Old");
    repo.world.wait(20 * 3600);
    submit(&repo, "night", &["a"]);
    let mut behind = repo.clone();
    behind.skew = -20 * 3600;
    behind.board(&format!("note {old} 'Arrived late'")).ok();
    repo.board(&format!("note {old} Today")).ok();
    for since in ["12h", "'12 hours ago'", "2027-01-05", "2027-01-05T01:00:00Z"] {
        let mut events = logged(&repo, &format!("--since {since}"));
        events.retain(|event| !event.starts_with("progress"));
        assert_eq!(events, ["note Old", "submit night", "start night", "create night"], "{since}");
    }
    assert_eq!(logged(&repo, &format!("{old} --since 12h")), ["note Old"]);
    assert_eq!(logged(&repo, "--since 12h -- a"), ["submit night"]);
    assert!(repo.board("log --since 12h").ok().stdout.contains(" Old "));
    assert_eq!(repo.refusal("log --since soon"), "usage");
}

#[rstest]
fn a_release_has_the_cards_that_landed_in_it_and_stayed(repo: Repo) {
    let land = |name: &str| {
        let id = submit(&repo, name, &[name]);
        (id, squash(&repo, name))
    };
    land("earlier");
    repo.git("tag v1");
    let (kept, kept_as) = land("kept");
    let (_, undone_later) = land("undone-later");
    land("undone");
    repo.git("revert --no-edit HEAD");
    repo.git("tag v2");
    repo.git(&format!("revert --no-edit {undone_later}"));
    land("later");
    submit(&repo, "waiting", &["waiting"]);
    repo.board(&format!("edit {kept} --label fix")).ok();

    assert_eq!(titles(&repo, "list --landed v1..v2"), ["undone-later", "kept"]);
    assert_eq!(titles(&repo, "list --landed v1.."), ["later", "kept"]);
    assert_eq!(column(&repo.json("list --landed v1.. -l fix")["cards"], "landed_as"), [kept_as]);
    assert_eq!(repo.json("list --landed v1.. -n 1")["total"], 2);
    assert_eq!(titles(&repo, "list --landed v2..v1"), [""; 0]);
    assert_eq!(titles(&repo, "list --landed v2")[..2], ["undone-later", "kept"]);
    for range in ["v0..v2", "v1...v2"] {
        assert_eq!(repo.refusal(&format!("list --landed {range}")), "invalid_input");
    }
    let shallow = repo.clone_as("shallow", "--depth 1 --no-single-branch");
    assert_eq!(shallow.refusal("list --landed origin/earlier..main"), "cannot_tell");
}
