//! Cards in a colocated jj repository, where HEAD is always detached.

use rstest::{fixture, rstest};

use crate::proof::steps::{GATE, adopt};
use crate::spine::steps::submitted;
use crate::spine::work::done;
use crate::support::{Repo, Team, team};

#[fixture]
fn colocated(team: Team) -> Repo {
    adopt(&team.ana, GATE);
    team.ana.git("push -q");
    let ana = team.ana.with_env("JJ_USER", "Ana").with_env("JJ_EMAIL", "jj@example.com");
    jj(&ana, "git init --colocate");
    ana
}

fn jj(repo: &Repo, args: &str) {
    repo.run(&format!("jj {args}")).ok();
}

fn commit(repo: &Repo, name: &str) -> String {
    repo.write(name, name);
    jj(repo, &format!("commit -m {name}"));
    repo.git("rev-parse HEAD")
}

/// Two started cards, each with one commit on the trunk. The second's is checked out.
fn two_heads(repo: &Repo) -> [(String, String); 2] {
    ["a", "b"].map(|name| {
        jj(repo, "new main");
        (repo.id(&format!("start --new {name}")), commit(repo, name))
    })
}

#[rstest]
#[ignore = "needs jj"]
fn each_head_is_its_own_cards(colocated: Repo, #[values(false, true)] ends_on_second: bool) {
    let [(first, a), (second, b)] = two_heads(&colocated);
    jj(&colocated, &format!("new {a}"));
    let c = commit(&colocated, "c");
    if ends_on_second {
        jj(&colocated, &format!("new {b}"));
    }
    assert_eq!(done(&colocated, &second), [b]);
    assert_eq!(done(&colocated, &first), [a, c]);
}

#[rstest]
#[ignore = "needs jj"]
fn a_squash_is_submitted_and_landed(colocated: Repo, #[values(false, true)] is_after_done: bool) {
    let [(first, a), _] = two_heads(&colocated);
    jj(&colocated, &format!("new {a}"));
    if is_after_done {
        done(&colocated, &first);
    }
    colocated.write("a", "mended");
    jj(&colocated, "squash");
    let squashed = [colocated.git("rev-parse HEAD")];
    assert_eq!(done(&colocated, &first), squashed);
    colocated.board(&format!("land {first}")).ok();
    assert_eq!(colocated.state(&first), "done");
    assert_eq!(submitted(&colocated, &first), squashed);
}

#[rstest]
#[ignore = "needs jj"]
fn a_card_rebased_onto_another_takes_none_of_its_commits(
    colocated: Repo,
    #[values([0, 1], [1, 0])] stack: [usize; 2],
    #[values(false, true)] is_upper_done_first: bool,
) {
    let cards = two_heads(&colocated);
    let [(lower, base), (upper, moved)] = stack.map(|n| &cards[n]);
    jj(&colocated, &format!("new {moved}"));
    jj(&colocated, &format!("rebase -s {moved} -d {base}"));
    let mut expected = [(lower, base.clone()), (upper, colocated.git("rev-parse HEAD"))];
    if is_upper_done_first {
        expected.reverse();
    }
    for (id, commit) in expected {
        assert_eq!(done(&colocated, id), [commit]);
    }
}

#[rstest]
#[ignore = "needs jj"]
fn a_commit_that_the_work_went_on_without_is_named(colocated: Repo) {
    let id = colocated.id("start --new Fix");
    let [a, b] = ["a", "b"].map(|name| commit(&colocated, name));
    jj(&colocated, &format!("new {a}"));
    let c = commit(&colocated, "c");
    let run = colocated.board("done").ok();
    assert!(run.stderr.contains(&b[..7]), "{run}");
    assert_eq!(submitted(&colocated, &id), [a, c]);
}
