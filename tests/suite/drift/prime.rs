//! What `prime` tells a worker of the card's past.

use rstest::rstest;

use crate::spine::steps::submit;
use crate::support::{Repo, repo};

#[track_caller]
fn tells(repo: &Repo, words: &str) {
    let run = repo.board("prime").ok();
    assert!(run.stdout.contains(words), "{run}");
}

#[rstest]
fn a_lapse_and_a_takeover_are_told_to_both_workers(repo: Repo) {
    let (dan, eve) = (repo.worktree("first").actor("dan"), repo.worktree("second").actor("eve"));
    let id = dan.id("start --new Licence");
    let head = dan.commit("licence", "MIT");
    repo.world.wait(5 * 3600);
    tells(&dan, "Your claim has expired");
    eve.board(&format!("start {id}")).ok();
    tells(&eve, &format!("Earlier attempt: dan on first, at {}", &head[..7]));
    tells(&dan, &format!("Its claim was lost: {id} is started by eve"));
    let run = dan.board("note Mine").exits(1);
    assert!(run.stderr.contains(&format!("`git board note {id} TEXT`")), "{run}");
    assert!(run.stderr.contains("for 3h59m more"), "{run}");
    assert_eq!(eve.json("prime")["cards"][0]["id"], id);
    assert_eq!(eve.json("check")["card"]["id"], id);
}

#[rstest]
fn so_are_a_revert_and_a_failed_try(repo: Repo) {
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.git("merge -q fix");
    repo.git("revert --no-edit HEAD");
    repo.board(&format!("start {id}")).ok();
    repo.board("release --error 'Out of memory'").ok();
    repo.board(&format!("start {id}")).ok();
    tells(&repo, &format!("undone by {}", &repo.git("rev-parse HEAD")[..7]));
    tells(&repo, "Last failed try: Out of memory");
}

#[rstest]
fn a_heading_whose_parts_are_finished_needs_no_code(repo: Repo) {
    let id = repo.id("add Core");
    let part = repo.id(&format!("add Part --parent {id}"));
    repo.board(&format!("done {part} --no-code Nothing")).ok();
    repo.board(&format!("start {id}")).ok();
    tells(&repo, "`git board done --no-code REASON`");
    let run = repo.board("done").exits(1);
    assert!(run.stderr.contains("`git board done --no-code REASON`"), "{run}");
}
