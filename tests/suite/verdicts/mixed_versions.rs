//! Two versions never disagree about who owns a card, or whether it is confirmed.

use rstest::rstest;

use super::merge;
use crate::proof::steps::{adopt, submit};
use crate::spine::steps::{append, event};
use crate::support::{Repo, Run, repo};

const LATER: &str = "Board-Format: 7";

#[rstest]
fn an_unknown_method_still_confirms(repo: Repo) {
    let id = submit(&repo, "fix");
    let subject = repo.card(&id)["submission"]["id"].clone();
    let tip = repo.git("rev-parse main");
    let fields = format!(
        r#""subject":{subject},"state":"done","method":"queue","commit":"{tip}","trunk":"{tip}","committed":"2027-01-04T09:00:00Z""#
    );
    append(&repo, event("observe", &id, 1, &fields), LATER);
    assert_eq!(repo.state(&id), "done");
    assert_eq!(repo.board("--json verify").exits(3).json()["flags"][0]["doubt"], "later_version");
}

#[rstest]
fn an_unknown_way_of_closing_still_closes(repo: Repo) {
    let id = repo.id("add Old");
    let fields = format!(r#""over":{},"how":"expiry","reason":"Stale""#, repo.card(&id)["stamp"]);
    append(&repo, event("close", &id, 1, &fields), LATER);
    assert_eq!(repo.state(&id), "closed");
    assert_eq!(repo.json("")["malformed"], 0);
}

#[rstest]
#[case::kind("estimate", r#""hours":3"#)]
#[case::field("edit", r#""field":"colour","value":"red""#)]
#[case::list("edit-list", r#""list":"watchers","add":["cy"]"#)]
fn what_is_unknown_is_counted_and_is_no_sign_of_life(
    repo: Repo,
    #[case] kind: &str,
    #[case] fields: &str,
) {
    let id = repo.id("start --new Work");
    let claim = repo.card(&id)["claim"].clone();
    let fields = format!(r#"{fields},"worktree":{}"#, claim["worktree"]);
    append(&repo, event(kind, &id, 1, &fields), LATER);
    assert_eq!(repo.card(&id)["claim"], claim);
    let status = repo.json("");
    assert_eq!([&status["unknown"], &status["malformed"]], [1, 0]);
}

#[rstest]
fn a_board_that_needs_a_later_writer_says_so_and_confirms_nothing(repo: Repo) {
    let id = submit(&repo, "fix");
    append(&repo, "", "Board-Format: 7\nBoard-Oldest-Writer: 7");
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "submitted");
    let status = repo.board("").ok();
    assert!(
        status.stdout.contains("format 7") && status.stdout.contains("cannot record"),
        "{status}"
    );
}

/// Runs version 0.1.0, which `.ci/run` builds.
fn released(repo: &Repo, args: &str) -> Run {
    let program =
        std::env::var("GIT_BOARD_0_1_0").expect("GIT_BOARD_0_1_0 names a build of bd404b7");
    repo.run(&format!("'{program}' --json {args}"))
}

#[rstest]
#[ignore = "needs a build of 0.1.0"]
fn the_first_release_still_works_beside_this_version(repo: Repo) {
    let id = submit(&repo, "fix");
    released(&repo, &format!("note {id} Hello")).ok();
    repo.git("-c core.hooksPath=/dev/null branch -f main");
    assert_eq!(released(&repo, &format!("show {id}")).ok().json()["card"]["state"], "done");
    assert_eq!(repo.json("verify")["verified"], 1);
}

#[rstest]
#[ignore = "needs a build of 0.1.0"]
#[case::failed_review(|repo: &Repo, id: &str| {
    repo.actor("ben").board(&format!("review {id} --fail")).ok();
    repo.git("commit -q --amend -m Reworded");
    repo.board("done").ok();
    merge(repo, "fix");
}, "landed")]
#[ignore = "needs a build of 0.1.0"]
#[case::unreadable_policy(|repo: &Repo, _: &str| {
    repo.git("switch -q main");
    repo.commit(".board.toml", "[review\n");
    merge(repo, "fix");
}, "landed")]
#[ignore = "needs a build of 0.1.0"]
#[case::outlived(|repo: &Repo, _: &str| {
    merge(repo, "fix");
    repo.world.wait(30 * 86_400);
    repo.git("rm -q fix.txt");
    repo.git("commit -qm 'Clean up'");
}, "done")]
fn the_first_release_is_refused_where_it_would_misjudge(
    repo: Repo,
    #[case] story: fn(&Repo, &str),
    #[case] state: &str,
) {
    adopt(&repo, "");
    let id = submit(&repo, "fix");
    story(&repo, &id);
    assert_eq!(repo.state(&id), state);

    released(&repo, "verify");
    assert_eq!(released(&repo, &format!("show {id}")).ok().json()["card"]["state"], state);
    assert_eq!(released(&repo, "add More").exits(1).json()["error"]["code"], "newer_format");
    assert_eq!(repo.state(&id), state);
}
