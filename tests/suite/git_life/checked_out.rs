//! `done` when the worktree has gone on to another branch than the card's.

use rstest::rstest;

use crate::spine::steps::submitted;
use crate::spine::work::done;
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn work_that_goes_on_elsewhere_is_followed(
    team: Team,
    #[values("main", "-c fix")] first: &str,
    #[values("-c better", "--detach", "-C older")] second: &str,
) {
    let ana = &team.ana;
    ana.git("branch older");
    ana.git(&format!("switch -q {first}"));
    let id = ana.id("start --new Fix");
    let one = ana.commit("one", "one");
    ana.git(&format!("switch -q {second}"));
    let two = ana.commit("two", "two");
    assert_eq!(done(ana, &id), [one.clone(), two]);

    // The card stays there, whatever is checked out later.
    ana.git("commit -q --amend -m Better");
    let both = [one, ana.git("rev-parse HEAD")];
    assert_eq!(submitted(ana, &id), both);
    ana.git("switch -q main");
    assert_eq!(done(ana, &id), both);
}

#[rstest]
fn a_head_that_was_detached_at_a_branch_is_not_on_it(repo: Repo) {
    let id = repo.id("start --new Fix");
    repo.git("switch -q --detach main");
    let own = repo.commit("own", "own");
    repo.git("switch -q main");
    assert_eq!(done(&repo, &id), [own]);
}

#[rstest]
fn an_experiment_that_is_not_checked_out_does_not_count(repo: Repo) {
    repo.git("switch -qc fix");
    let id = repo.id("start --new Fix");
    let own = repo.commit("own", "own");
    repo.git("switch -qc experiment");
    repo.commit("experiment", "experiment");
    repo.git("switch -q fix");
    assert_eq!(done(&repo, &id), [own]);
}

#[rstest]
fn a_fresh_start_is_refused_with_both_ways_out(
    repo: Repo,
    #[values("-c second", "--detach")] switch: &str,
    #[values(false, true)] keeps_first: bool,
) {
    repo.git("switch -qc first");
    let id = repo.id("start --new Fix");
    let abandoned = repo.commit("abandoned", "abandoned");
    repo.git(&format!("switch -q {switch} main"));
    let fresh = [repo.commit("a", "a"), repo.commit("b", "b")];
    let refusal = repo.board("--json done").exits(3).json();
    let hint: Vec<_> = refusal["error"]["hint"].as_str().unwrap().split('`').collect();
    if keeps_first {
        repo.run(hint[1]).ok();
        assert_eq!(done(&repo, &id), [abandoned]);
    } else {
        repo.run(hint[3]).ok();
        assert_eq!(submitted(&repo, &id), fresh);
        assert_eq!(done(&repo, &id), fresh);
    }
}

#[rstest]
fn another_cards_branch_is_neither_followed_nor_in_the_way(
    repo: Repo,
    #[values("lower", "main")] base: &str,
) {
    repo.git("switch -qc lower");
    let lower = repo.id("start --new Lower");
    let first = repo.commit("a", "a");
    repo.git(&format!("switch -qc upper {base}"));
    let upper = repo.id("start --new Upper");
    let second = repo.commit("b", "b");
    assert_eq!(done(&repo, &lower), [first]);
    assert_eq!(done(&repo, &upper), [second]);
}

#[rstest]
fn an_unpushed_commit_of_the_trunk_counts_on_a_branch_that_was_made_before_the_start(
    team: Team,
    #[values(false, true)] branches_first: bool,
) {
    let ana = &team.ana;
    let early = ana.commit("early", "early");
    if branches_first {
        ana.git("switch -qc fix");
    }
    let id = ana.id("start --new Fix");
    ana.git("switch -qC fix");
    ana.commit("own", "own");
    let run = ana.board("done").ok();
    assert!(run.stderr.contains(&early[..7]), "{run}");
    assert_eq!(submitted(ana, &id).contains(&early), branches_first);
}
