//! Each command's result, as text and as JSON.

use rstest::rstest;
use serde_json::json;
use snapbox::str;

use super::steps::{column, notes, submit, tip, titles};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn commands_that_change_a_card_return_it(repo: Repo) {
    let id = repo.id("add Fix");
    for (verb, rest, state, owner) in [
        ("edit", "--title Mend", "open", None),
        ("start", "", "started", Some("ana")),
        ("note", "Hello", "started", Some("ana")),
        ("release", "", "open", None),
        ("hold", "Later", "held", None),
        ("drop", "Never", "dropped", None),
        ("reopen", "", "open", None),
        ("show", "", "open", None),
    ] {
        let card = repo.json(&format!("{verb} {id} {rest}"))["card"].take();
        let seen = json!([card["id"], card["title"], card["state"], card.get("owner").unwrap()]);
        assert_eq!(seen, json!([id, "Mend", state, owner]), "{verb}");
    }
    let events = &repo.card(&id)["events"];
    let kinds = ["create", "edit", "start", "note", "release", "hold", "drop", "reopen"];
    assert_eq!(column(events, "kind"), kinds);
    assert_eq!(column(events, "origin"), vec![repo.git("rev-parse HEAD"); 8]);
    assert_eq!(column(events, "actor"), ["ana"; 8]);
    assert_eq!(column(events, "at").len(), 8);
    assert_eq!(column(&repo.json(&format!("log {id} -n 2"))["events"], "kind"), ["reopen", "drop"]);
}

#[rstest]
fn json_is_one_object_from_every_other_command(team: Team) {
    submit(&team.ana, "fix");
    for (command, key) in [
        ("", "counts"),
        ("init", "hooks"),
        ("done", "card"),
        ("list", "total"),
        ("search fix", "cards"),
        ("log", "events"),
        ("audit", "moved"),
        ("sync", "sent"),
        ("hooks", "hooks"),
        ("hooks status", "hooks"),
        ("hooks uninstall", "hooks"),
        ("hooks install", "hooks"),
        ("uninstall", "refs"),
    ] {
        let run = team.ana.board(&format!("{command} --json")).ok();
        assert!(run.json().get(key).is_some(), "{run}");
    }
}

#[rstest]
fn a_busy_board_reads_well(repo: Repo) {
    let first = submit(&repo, "login");
    repo.board(&format!("add 'Add logout' -p 1 -l auth -l ui --after {first}")).ok();
    repo.board("note 'Any password was accepted'").ok();
    repo.board(&format!("hold {} 'Needs a design'", repo.id("add Themes"))).ok();
    repo.world.wait(7200);
    repo.board("list").says(str![[r#"
0gnx4s9hya  submitted  P2  ana  login
zgt9j5kw7s  blocked    P1       Add logout  [auth, ui]
gtzxg22g1s  held       P2       Themes

"#]]);
    repo.board("log --limit 4").says(str![[r#"
2h ago  gtzxg22g1s  ana  held: Needs a design
2h ago  gtzxg22g1s  ana  added: Themes
2h ago  0gnx4s9hya  ana  noted: Any password was accepted
2h ago  zgt9j5kw7s  ana  added: Add logout
4 of 8 events shown; --limit 0 shows all

"#]]);
    repo.board("").says(str![[r#"
Claimed here
  0gnx4s9hya  submitted  P2  ana  login

1 submitted, 1 open, 1 held

"#]]);
}

#[rstest]
fn list_filters_by_state_label_owner_and_priority(repo: Repo) {
    repo.board("add Plain").ok();
    repo.board("add Urgent -p 0 -l bug -l ui").ok();
    repo.actor("ben").board("start --new Taken -p 3 -l bug --lease 1h").ok();
    repo.board(&format!("drop {} Never", repo.id("add Gone -l bug"))).ok();
    let check = |filter: &str, expected: &[&str]| {
        assert_eq!(titles(&repo, &format!("list {filter}")), expected, "{filter}");
        assert_eq!(repo.json(&format!("list {filter} -n 1"))["total"], expected.len(), "{filter}");
    };
    check("", &["Taken", "Urgent", "Plain"]);
    check("--all", &["Taken", "Urgent", "Plain", "Gone"]);
    check("--state started,dropped", &["Taken", "Gone"]);
    check("--label bug", &["Taken", "Urgent"]);
    check("--label bug --label ui", &["Urgent"]);
    check("--owner ben", &["Taken"]);
    check("--priority 0,P2", &["Urgent", "Plain"]);
    check("--label bug --priority 2 --all", &["Gone"]);
    repo.world.wait(3600);
    check("--owner ben", &[]);
    check("--state started", &[]);
    check("--state open --priority 3", &["Taken"]);
}

#[rstest]
fn search_reads_titles_bodies_and_notes(repo: Repo) {
    let noted = repo.id("add Noted");
    repo.board(&format!("note {noted} 'The LOGIN form is 100% broken'")).ok();
    let titled = repo.id("add Login");
    repo.board("add Described --body 'After login'").ok();
    assert_eq!(titles(&repo, "search login"), ["Login", "Described", "Noted"]);
    assert_eq!(titles(&repo, "search noted form"), ["Noted"]);
    assert_eq!(titles(&repo, "search %"), ["Noted"]);
    repo.board(&format!("edit {titled} --title Logout")).ok();
    assert_eq!(titles(&repo, "search login"), ["Described", "Noted"]);
}

#[rstest]
fn edit_changes_fields_and_keeps_the_old_text_in_the_history(repo: Repo) {
    let [other, whole] = ["add Other", "add Whole"].map(|line| repo.id(line));
    let id = repo.id("add Old --body Before -l a -l b --scope 'src/**'");
    let changes = "--title New --body After -p 4 -l c --remove-label a --remove-scope 'src/**'";
    repo.board(&format!("edit {id} {changes} --after {other} --parent {whole}")).ok();
    let card = repo.card(&id);
    let fields = ["title", "body", "priority", "labels", "scope", "after", "parent"];
    assert_eq!(
        json!(fields.map(|field| &card[field])),
        json!(["New", "After", 4, ["b", "c"], null, [other], whole])
    );
    assert_eq!([&card["events"][0]["title"], &card["events"][0]["body"]], ["Old", "Before"]);
}

#[rstest]
fn a_claim_belongs_to_its_worktree(repo: Repo) {
    let id = repo.id("start --new Fix");
    let other = repo.worktree("other");
    for command in ["start", "release", "done"] {
        assert_eq!(other.refusal(&format!("{command} {id}")), "claimed", "{command}");
    }
    assert_eq!(other.refusal("note Hello"), "no_card_held");
    repo.actor("ben").feed("git-board note -", b"Carried on\n").ok();
    assert_eq!(notes(&other, &id), ["Carried on"]);
    assert_eq!(other.json(&format!("release {id} --force"))["card"]["state"], "open");
}

#[rstest]
fn reading_creates_nothing_and_the_first_write_creates_the_board(repo: Repo) {
    for command in ["", "list", "search x", "log", "hooks"] {
        repo.json(command);
    }
    assert!(tip(&repo).is_empty() && !repo.path.join(".git/board").exists());
    repo.board("add First").ok();
    assert!(!tip(&repo).is_empty());
    assert_eq!(repo.git("status --porcelain --ignored"), "");
}

#[rstest]
fn config_picks_another_board(repo: Repo) {
    repo.board("add Main").ok();
    repo.git("-c board.name=ideas -c advice.flag -c \"user.name=O'Neil\" board add Idea");
    assert_eq!(titles(&repo, "list"), ["Main"]);
    repo.git("config board.name ideas");
    assert_eq!(titles(&repo, "list"), ["Idea"]);
    assert_eq!(repo.json("log")["events"][0]["actor"], "O'Neil");
}

#[rstest]
fn a_label_filter_splits_as_add_does(repo: Repo) {
    repo.board("add One -l a").ok();
    let both = repo.id("add Both -l a,b");
    for command in ["list", "ready"] {
        assert_eq!(titles(&repo, &format!("{command} -l 'a, b'")), ["Both"]);
    }
    assert_eq!(repo.id("start --next -l a,b"), both);
}
