//! Ids never collide, and any unique prefix names a card.

use std::collections::BTreeSet;

use rstest::rstest;
use snapbox::str;

use super::steps::{add_many, append, column, event, tip};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn offline_clones_that_add_the_same_titles_get_different_ids(team: Team) {
    for clone in [&team.ana, &team.ben] {
        add_many(clone, 1000);
        clone.board("sync").ok();
    }
    let ids = column(&team.ben.json("list --limit 0")["cards"], "id");
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), 2000);
}

#[rstest]
fn the_same_command_at_the_same_moment_gives_another_id(team: Team) {
    let add = |clone: &Repo| {
        let clone = clone.actor("ana").with_env("GIT_BOARD_TEST_SEED", "");
        clone.with_env("GIT_BOARD_TEST_NOW", "2027-01-04T09:00:00Z").id("add Same")
    };
    assert_ne!(add(&team.ana), add(&team.ben));
}

#[rstest]
fn every_command_takes_a_unique_prefix_and_refuses_an_ambiguous_one(repo: Repo) {
    repo.board("init").ok();
    let cards = [
        event("create", "abc1000000", 1, r#""title":"One""#),
        event("create", "abc2000000", 2, r#""title":"Two""#),
    ];
    append(&repo, cards.join("\n"), "Board-Format: 1");
    repo.board("show ABC").says(str![[r#"
! error: more than one card's id begins with abc:
!   abc1000000 One
!   abc2000000 Two
! hint: type more of the id
? 1

"#]]);
    repo.git("switch -qc fix");
    repo.commit("a", "a");
    for command in [
        "show ID",
        "log ID",
        "edit ID -p 1",
        "add Next --after ID",
        "add Part --parent ID",
        "hold ID Later",
        "release ID",
        "drop ID Never",
        "reopen ID",
        "start ID",
        "note ID Hello",
        "done ID",
    ] {
        let before = tip(&repo);
        assert_eq!(repo.refusal(&command.replace("ID", "abc")), "ambiguous_card", "{command}");
        assert_eq!(tip(&repo), before);
        let answer = repo.json(&command.replace("ID", "ABC1")).to_string();
        assert!(answer.contains("abc1000000"), "{command}: {answer}");
    }
}
