//! Sharing a board with a later version, and leaving.

use rstest::rstest;

use super::steps::{BOARD, append, event, notes, shared_card, submit, tip, titles};
use crate::support::{Team, team};

#[rstest]
fn what_a_later_version_wrote_is_kept_and_skipped(team: Team) {
    let id = shared_card(&team);
    let lines = [
        event("estimate", &id, 1, r#""hours":3"#),
        event("note", &id, 2, r#""text":"Known","mood":{"a":[1]}"#),
    ];
    append(&team.remote, lines.join("\n"), "Board-Format: 7\nBoard-Novelty: yes");
    let theirs = tip(&team.remote);
    team.ana.board(&format!("note {id} Older")).ok();
    team.ana.board("sync").ok();
    assert_eq!(notes(&team.ana, &id), ["Known", "Older"]);
    let status = team.ana.json("");
    assert_eq!([&status["unknown"], &status["malformed"]], [1, 0]);
    team.ana.board(&format!("show {id}")).ok();
    team.remote.git(&format!("merge-base --is-ancestor {theirs} {BOARD}"));
}

#[rstest]
fn a_board_that_needs_a_later_writer_can_still_be_read(team: Team) {
    let id = shared_card(&team);
    let note = event("note", &id, 1, r#""text":"New""#);
    append(&team.remote, note, "Board-Format: 7\nBoard-Oldest-Writer: 7");
    team.ana.board("sync").ok();
    assert_eq!(team.ana.refusal("add More"), "newer_format");
    assert_eq!(notes(&team.ana, &id), ["New"]);
    assert_eq!(tip(&team.ana), tip(&team.remote));
}

#[rstest]
fn uninstall_leaves_only_the_board(
    team: Team,
    #[values(None, Some("skipping"))] own: Option<&str>,
) {
    let ana = &team.ana;
    own.map(|value| ana.git(&format!("config fetch.negotiationAlgorithm {value}")));
    let traces = || {
        let names = |dir: &str| {
            let files = ana.path.join(dir).read_dir().into_iter().flatten();
            let mut names: Vec<_> = files.map(|file| file.unwrap().file_name()).collect();
            names.retain(|name| dir != ".git" || name.to_string_lossy().contains("board"));
            names.sort();
            names
        };
        (ana.git("config --local --list"), names(".git/hooks"), names(".git"))
    };
    let before = traces();
    ana.board("init").ok();
    submit(ana, "fix");
    ana.board("sync").ok();
    ana.board("uninstall").ok();
    assert_eq!(traces(), before);
    assert_eq!(ana.git("for-each-ref --format=%(refname) refs/board*/**"), BOARD);
    assert_eq!(titles(ana, "list"), ["fix"]);
}
