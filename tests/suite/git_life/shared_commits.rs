//! One commit may finish several cards.

use rstest::rstest;
use serde_json::json;

use crate::proof::steps::{gated, runs, submit};
use crate::support::Repo;

#[rstest]
fn each_card_is_confirmed_reverted_and_shown_with_the_other(
    gated: Repo,
    #[values(false, true)] has_landed: bool,
) {
    let second = gated.id("add Second");
    let first = submit(&gated, "fix");
    if has_landed {
        gated.board("land").ok();
    }
    let gate_runs = runs(&gated);
    gated.board(&format!("done {second} --commit fix")).ok();
    assert_eq!(runs(&gated), gate_runs);
    if !has_landed {
        gated.board(&format!("land {first} --squash")).ok();
    }
    for (id, other) in [(&first, &second), (&second, &first)] {
        let card = gated.card(id);
        assert_eq!([&card["state"], &card["shares"]], [&json!("done"), &json!([other])]);
        assert!(
            gated.board(&format!("show {id}")).stdout.contains(&format!("commits with {other}"))
        );
    }
    gated.git("switch -q main");
    gated.git("revert --no-edit -m1 HEAD");
    assert_eq!([gated.state(&first), gated.state(&second)], ["reverted"; 2]);
}

#[rstest]
fn the_refusal_says_how_to_share_a_commit_and_both_follow_a_rebase(gated: Repo) {
    gated.git("switch -qc fix");
    let ids = [gated.id("start --new One"), gated.id("start --new Two")];
    gated.commit("both.txt", "both");
    gated.board(&format!("done {}", ids[0])).ok();
    let refusal = gated.board(&format!("--json done {}", ids[1])).exits(1).json();
    gated.run(refusal["error"]["hint"].as_str().unwrap().split('`').nth(1).unwrap()).ok();

    gated.git("switch -q main");
    gated.commit("other", "");
    gated.git("rebase -q main fix");
    for id in &ids {
        assert_eq!(gated.card(id)["submission"]["head"], gated.git("rev-parse fix"));
    }
}
