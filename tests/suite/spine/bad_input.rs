//! Mistakes get a message that names the cause and the next step, and change nothing.

use git_board::model::limits;
use rstest::rstest;
use snapbox::str;

use super::steps::{append, column, event, notes, shared_card, tip, titles};
use crate::support::{Repo, Team, World, repo, team, world};

#[rstest]
fn outside_a_repository(world: World) {
    let home = world.at("home");
    home.board("list").says(str![[r#"
! error: not in a git repository
! hint: run this inside a repository, or make one with `git init`
? 1

"#]]);
    for command in ["", "add Fix", "init", "sync", "hooks install"] {
        assert_eq!(home.refusal(command), "not_a_repository");
    }
}

#[rstest]
fn a_refusal_has_a_code_and_a_hint_and_writes_nothing(repo: Repo) {
    let id = repo.id("add Fix");
    let before = tip(&repo);
    let long = |limit: usize| "x".repeat(limit + 1);
    for (command, code, exit) in [
        ("show zzzzzz", "unknown_card", 1),
        ("show ''", "unknown_card", 1),
        ("add Fix --after zzzzzz", "unknown_card", 1),
        ("add ''", "invalid_input", 1),
        ("start --new ' \n '", "invalid_input", 1),
        ("add Fix --label ''", "invalid_input", 1),
        (&format!("edit {id} --title ''"), "invalid_input", 1),
        (&format!("note {id} ''"), "invalid_input", 1),
        (&format!("drop {id} ''"), "invalid_input", 1),
        ("search ' '", "invalid_input", 1),
        ("init --trunk nowhere", "invalid_input", 1),
        (&format!("add {}", long(limits::TITLE)), "too_large", 1),
        (&format!("add Fix --label {}", long(limits::WORD)), "too_large", 1),
        ("done", "no_card_held", 1),
        (&format!("done {id}"), "wrong_state", 1),
        (&format!("release {id}"), "wrong_state", 1),
        ("sync", "no_remote", 1),
        (&format!("note {id}"), "usage", 2),
        (&format!("edit {id}"), "usage", 2),
        ("add Fix --priority 5", "usage", 2),
        ("add --tilte", "usage", 2),
        ("list --state finished", "usage", 2),
        ("start --new Fix --lease soon", "usage", 2),
        ("frobnicate", "usage", 2),
    ] {
        let run = repo.board(&format!("{command} --json")).exits(exit);
        let error = &run.json()["error"];
        assert!(error["code"] == code && error["hint"].is_string(), "{run}");
    }
    assert_eq!(tip(&repo), before);
}

#[rstest]
fn a_refused_first_write_creates_no_board(repo: Repo) {
    assert_eq!(repo.refusal("add ''"), "invalid_input");
    assert_eq!(repo.refusal("show abc"), "no_board");
    assert_eq!(tip(&repo), "");
}

#[rstest]
fn text_is_stored_whole_up_to_its_limit(repo: Repo) {
    let id = repo.id("add Fix");
    let note = |text: &[u8]| repo.feed(&format!("git-board note {id} -"), text);
    // The character that grows most when it is stored.
    let longest = "@".repeat(limits::TEXT);
    note(longest.as_bytes()).ok();
    note(format!("{longest}@").as_bytes()).says(str![[r#"
! error: the note is over the limit of 65536 bytes
! hint: shorten it; long text belongs in a committed file
? 1

"#]]);
    note(b"caf\xe9").says(str![[r#"
! error: the note is not UTF-8 text
! hint: save it as UTF-8
? 1

"#]]);
    assert_eq!(notes(&repo, &id), [longest]);
}

#[rstest]
fn a_remote_that_is_gone_loses_nothing(team: Team) {
    let ana = &team.ana;
    ana.board("add Fix").ok();
    ana.git("remote set-url origin ../moved.git");
    ana.board("sync").says(str![[r#"
! error: cannot reach origin: '../moved.git' does not appear to be a git repository
! hint: check `git fetch origin`, then run `git board sync`; nothing is lost
? 1

"#]]);
    ana.git("remote set-url origin ../remote.git");
    ana.git("config board.remote typo");
    assert_eq!(ana.refusal("sync"), "no_remote");
    ana.git("config --unset board.remote");
    ana.board("sync").ok();
    assert_eq!(titles(&team.remote, "list"), ["Fix"]);
}

#[rstest]
fn malformed_events_from_another_clone_are_counted_and_skipped(team: Team) {
    let id = shared_card(&team);
    let lines = [
        "{".to_owned(),
        "{}".to_owned(),
        "{\"a\":".repeat(5000),
        event("note", &id, 1, r#""text":7"#),
        event("note", "../../x", 2, r#""text":"Bad card""#),
        event("note", &id, 3, r#""text":"Bad origin","origin":"--all""#),
        event("start", &id, 4, r#""lease":"for ever""#),
        event("note", &id, 5, r#""text":"Sound""#),
    ];
    append(&team.remote, [lines.join("\n").as_bytes(), b"\n{\xff\xfe}"].concat(), "No trailers");
    team.ana.board(&format!("note {id} After")).ok();
    team.ana.board("sync").ok();
    assert_eq!(notes(&team.ana, &id), ["Sound", "After"]);
    assert_eq!(team.ana.json("")["malformed"], 8);
    team.ana.board("log").ok();
}

#[rstest]
fn events_with_absurd_values_break_no_command(repo: Repo) {
    let id = repo.id("add Fix");
    let stamp = repo.card(&id)["stamp"].take();
    let (sha, print) = ("f".repeat(64), "0:0:0");
    let work = format!(r#"{{"branch":"--x","head":"{sha}","commits":[],"print":"{print}"}}"#);
    let lines = [
        event("create", "0000000000", 1, &format!(r#""title":"","priority":200,"after":["{id}"]"#)),
        event("note", "1111111111", 2, r#""text":"On no card""#),
        event("start", &id, 3, &format!(r#""over":{stamp},"lease":{},"branch":"a..b""#, u32::MAX)),
        event("submit", &id, 4, &format!(r#""claim":"{:016}","work":{work}"#, 3)),
    ];
    for line in lines {
        append(&repo, line.replace("2027-01-04", "9999-12-01"), "Board-Format: 1");
        for command in ["", "list", "log", &format!("show {id}"), "show 0000000000"] {
            let run = repo.board(command).ok();
            assert!(!run.stderr.contains("warning"), "{run}");
        }
    }
    assert_eq!(repo.state(&id), "submitted");
}

#[rstest]
fn an_event_id_applies_once(repo: Repo) {
    let id = repo.id("add Fix");
    let note = |text: &str| event("note", &id, 1, &format!(r#""text":"{text}""#));
    append(&repo, [note("First"), note("First")].join("\n"), "Board-Format: 1");
    assert_eq!(notes(&repo, &id), ["First"]);
    append(&repo, note("Impostor"), "Board-Format: 1");
    append(&repo, event("create", &id, 2, r#""title":"Again""#), "Board-Format: 1");
    assert_eq!(notes(&repo, &id), ["First"]);
    assert_eq!(column(&repo.json("list")["cards"], "title"), ["Fix"]);
}
