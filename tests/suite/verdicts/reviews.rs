//! A review holds for a change, whichever commits make it.

use rstest::rstest;

use super::merge;
use crate::proof::steps::{adopt, gated, submit, verdict};
use crate::support::{Repo, Team, repo, team};

/// Gives the work on `fix` a new head that makes the same change.
fn rewrite(repo: &Repo, how: &str) {
    let head = repo.git("rev-parse fix");
    repo.git("switch -q main");
    repo.commit("other", "");
    repo.git("switch -q fix");
    repo.git(how);
    assert_ne!(repo.git("rev-parse fix"), head);
}

#[rstest]
fn a_failed_review_outlasts_new_heads_of_the_same_change(
    gated: Repo,
    #[values(
        "rebase -q main",
        "commit -q --amend -m Reworded",
        "merge -q --no-edit main",
        "commit -q --allow-empty -m Again"
    )]
    how: &str,
) {
    let id = submit(&gated, "fix");
    gated.actor("ben").board(&format!("review {id} --fail")).ok();
    rewrite(&gated, how);
    gated.board("done").ok();
    assert_eq!(verdict(&gated, &id), "FAIL");
    gated.board("land").exits(1);

    merge(&gated, "fix");
    assert_eq!(gated.state(&id), "landed");
    gated.actor("cy").board(&format!("review {id} --pass")).ok();
    assert_eq!(gated.state(&id), "landed");
    gated.actor("ben").board(&format!("review {id} --pass")).ok();
    assert_eq!(gated.state(&id), "done");
}

#[rstest]
fn a_passed_review_outlasts_a_rebase_and_not_a_change(repo: Repo) {
    adopt(&repo, "[review]\nrequired = true\n");
    let id = submit(&repo, "fix");
    repo.actor("ben").board(&format!("review {id} --pass")).ok();
    rewrite(&repo, "rebase -q main");
    repo.board("done").ok();
    assert_eq!(verdict(&repo, &id), "PASS");
    repo.commit("fix.txt", "more");
    repo.board("done").ok();
    assert_eq!(verdict(&repo, &id), "NONE");
}

#[rstest]
fn changed_work_waits_for_a_new_review_whatever_the_policy(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.actor("ben").board(&format!("review {id} --fail")).ok();
    gated.commit("fix.txt", "mended");
    let done = gated.board("done").ok();
    assert!(done.stdout.contains("when it has passed a review"), "{done}");
    assert_eq!(verdict(&gated, &id), "NONE");
    assert_eq!(gated.json("")["attention"][0]["who"], "reviewer");

    gated.actor("cy").board(&format!("review {id} --pass")).ok();
    gated.board("land").ok();
    assert_eq!(gated.state(&id), "done");
}

#[rstest]
fn releasing_the_card_and_starting_it_again_erases_no_review(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.actor("ben").board(&format!("review {id} --fail")).ok();
    gated.board("release").ok();
    gated.board(&format!("start {id}")).ok();
    gated.board("done --commit HEAD").ok();
    assert_eq!(verdict(&gated, &id), "FAIL");
}

#[rstest]
fn a_failed_review_that_raced_a_rebase_still_stands(team: Team) {
    let Team { ana, ben, .. } = &team;
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ben.board("sync").ok();
    ben.git("config board.offline true");
    ben.board(&format!("review {id} --fail")).ok();

    ana.git("commit -q --amend -m Reworded");
    ana.board("done").ok();
    for clone in [ana, ben, ana] {
        clone.board("sync").ok();
    }
    assert_eq!(verdict(ana, &id), "FAIL");
}

#[rstest]
fn a_review_may_name_the_head_from_before_a_rebase(gated: Repo) {
    let id = submit(&gated, "fix");
    let read = gated.git("rev-parse HEAD");
    rewrite(&gated, "rebase -q main");
    gated.board("done").ok();
    gated.actor("ben").board(&format!("review {id} --fail --head {read}")).ok();
    assert_eq!(verdict(&gated, &id), "FAIL");
}

#[rstest]
fn a_reviewer_who_lands_the_work_does_not_become_its_worker(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'true'\n[review]\nrequired = true\n");
    let id = submit(&repo, "fix");
    repo.write("fix.txt", "amended");
    repo.git("commit -qa --amend --no-edit");
    let ben = repo.worktree("other").actor("ben");
    ben.board(&format!("review {id} --pass")).ok();
    assert_eq!(verdict(&ben, &id), "PASS-pending-gate");
    assert_eq!(ben.json(&format!("land {id}"))["card"]["state"], "done");
    assert!(ben.board(&format!("show {id}")).stdout.contains("as ben recorded it"));
}
