//! Blockers, parents, dates and cycles.

use rstest::rstest;

use super::HOUR;
use crate::spine::steps::{submit, tip, titles};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn ready_orders_by_priority_then_by_what_waits(repo: Repo) {
    let plain = repo.id("add Plain");
    let key = repo.id(&format!("add Key --related {plain} --discovered-from {plain}"));
    repo.board(&format!("add Waiting -p 0 --after {key}")).ok();
    repo.board(&format!("add Urgent -p 1 --duplicate-of {plain}")).ok();
    let deferred = repo.id("add Deferred -p 0 --defer 2h --due 3h");
    assert_eq!(titles(&repo, "ready"), ["Urgent", "Key", "Plain"]);
    assert_eq!(repo.json("ready -n 1")["total"], 3);
    assert!(repo.board(&format!("show {deferred}")).stdout.contains("it is deferred until"));
    repo.world.wait(4 * HOUR);
    assert_eq!(titles(&repo, "ready -n 1"), ["Deferred"]);
    assert_eq!(repo.json("")["attention"][0]["reason"], "overdue");
}

#[rstest]
fn a_blocker_unblocks_only_while_its_work_is_on_the_trunk(repo: Repo) {
    let blocker = submit(&repo, "base");
    let id = repo.id(&format!("add Next --after {blocker}"));
    assert_eq!(repo.refusal(&format!("start {id}")), "blocked");
    assert!(repo.board(&format!("show {id}")).stdout.contains(&format!("{blocker} (submitted)")));
    repo.git("switch -q main");
    repo.git("merge -q base");
    assert_eq!(titles(&repo, "ready"), ["Next"]);
    repo.git("revert --no-edit HEAD");
    assert_eq!(titles(&repo, "ready"), [""; 0]);
}

#[rstest]
fn a_parent_waits_for_its_children(repo: Repo) {
    let parent = repo.id("add Whole");
    repo.board("add Apart").ok();
    let [one, two] = ["One", "Two"].map(|name| repo.id(&format!("add {name} --parent {parent}")));
    repo.board(&format!("done {one} --no-code Decided")).ok();
    assert_eq!(titles(&repo, "list --tree"), ["Whole", "Two", "Apart"]);
    assert_eq!(titles(&repo, "ready"), ["Apart", "Two"]);
    repo.board(&format!("drop {two} Needless")).ok();
    assert_eq!(titles(&repo, "ready"), ["Whole", "Apart"]);
}

#[rstest]
fn cycles_are_refused(repo: Repo) {
    let a = repo.id("add A");
    let b = repo.id(&format!("add B --after {a}"));
    let before = tip(&repo);
    for line in [
        format!("edit {a} --after {a}"),
        format!("edit {a} --title Changed --after {b}"),
        format!("edit {b} --parent {a}"),
        format!("add C --parent {a} --after {b}"),
    ] {
        assert_eq!(repo.refusal(&line), "cycle", "{line}");
    }
    assert_eq!(tip(&repo), before);
}

#[rstest]
fn a_cycle_from_two_clones_is_reported(
    team: Team,
    #[values("edit X --after Y", "edit X --parent Y", "add C --parent X --after Y")] line: &str,
) {
    let [a, b] = ["add A", "add B"].map(|line| team.ana.id(line));
    team.ana.board("sync").ok();
    team.ben.board("sync").ok();
    team.ana.board(&line.replace('X', &a).replace('Y', &b)).ok();
    team.ben.board(&line.replace('X', &b).replace('Y', &a)).ok();
    team.ana.board("sync").ok();
    let sync = team.ben.board("sync").ok();
    assert!(sync.stderr.contains("made a cycle"), "{sync}");
    assert_eq!(team.ben.refusal("start --next"), "nothing_ready");
    assert!(team.ben.board(&format!("show {a}")).stdout.contains("it is in a cycle"));
    assert_eq!(titles(&team.ben, "list --tree").len(), titles(&team.ben, "list").len());
}
