//! Beginning a card on its blocker's submitted work.

use rstest::rstest;

use crate::proof::steps::{GATE, adopt, gated, submit, verdict};
use crate::spine::work::done;
use crate::support::{Repo, Team, team};

#[rstest]
fn a_stacked_card_has_its_own_commits_and_lands_second(
    gated: Repo,
    #[values("lower", "main")] checked_out: &str,
    #[values("", "--worktree")] flag: &str,
) {
    let lower = submit(&gated, "lower");
    gated.git(&format!("switch -q {checked_out}"));
    let upper = gated.id(&format!("add Upper --after {lower}"));
    assert_eq!(gated.refusal(&format!("start {upper}")), "blocked");
    let started = gated.json(&format!("start {upper} --stack {flag}"));
    let worker = gated.cd(started["worktree"].as_str().unwrap_or("."));
    assert_eq!(worker.git("rev-parse HEAD"), gated.git("rev-parse lower"));

    let own = worker.commit("upper.txt", "upper");
    assert_eq!(done(&worker, &upper), [own]);
    assert_eq!([verdict(&gated, &lower), verdict(&gated, &upper)], ["PASS", "WAIT-PARENT"]);
    for id in [&lower, &upper] {
        assert_eq!(gated.json(&format!("land {id} --squash"))["card"]["state"], "done");
    }
}

#[rstest]
fn another_clones_submission_is_fetched(team: Team) {
    let Team { ana, ben, .. } = &team;
    adopt(ana, GATE);
    ana.git("push -q");
    let lower = submit(ana, "lower");
    let upper = ana.id(&format!("add Upper --after {lower}"));
    ana.board("sync").ok();
    ben.board("sync").ok();
    assert_eq!(ben.refusal(&format!("start {upper} --stack")), "cannot_tell");
    ana.git("push -q origin lower");
    ben.board(&format!("start {upper} --stack")).ok();
    assert_eq!(ben.git("rev-parse HEAD"), ana.git("rev-parse lower"));
}

#[rstest]
fn it_is_refused_without_one_head_that_has_every_blockers_work(gated: Repo) {
    let one = submit(&gated, "one");
    gated.git("switch -q main");
    let two = submit(&gated, "two");
    let open = gated.id("add Open");
    for blockers in [[&one, &two], [&one, &open]] {
        let id = gated.id(&format!("add Upper --after {} --after {}", blockers[0], blockers[1]));
        assert_eq!(gated.refusal(&format!("start {id} --stack")), "blocked");
    }
    assert_eq!(gated.git("branch --show-current"), "two");
}

#[rstest]
fn changes_in_the_way_leave_the_card_open(gated: Repo) {
    let lower = submit(&gated, "lower");
    gated.git("switch -q main");
    gated.write("lower.txt", "mine");
    let upper = gated.id(&format!("add Upper --after {lower}"));
    gated.board(&format!("start {upper} --stack")).exits(1);
    assert_eq!(gated.state(&upper), "open");
    assert_eq!(gated.git("branch --list card/*"), "");
}

#[rstest]
fn a_commit_that_its_blocker_dropped_stays_out_of_the_trunks_history(
    gated: Repo,
    #[values(false, true)] is_one_batch: bool,
) {
    let lower = submit(&gated, "lower");
    let dropped = gated.commit("dropped.txt", "dropped");
    gated.board("done").ok();
    let upper = gated.id(&format!("add Upper --after {lower}"));
    gated.board(&format!("start {upper} --stack")).ok();
    gated.commit("upper.txt", "upper");
    gated.board("done").ok();
    gated.git("switch -q lower");
    gated.git("reset -q --hard HEAD~");
    gated.board(&format!("done {lower}")).ok();
    if !is_one_batch {
        gated.board(&format!("land {lower}")).ok();
    }
    gated.board("land --all").ok();
    assert_eq!(gated.state(&upper), "done");
    assert_eq!(gated.git("diff --name-only lower main"), "upper.txt");
    gated.run(&format!("git merge-base --is-ancestor {dropped} main")).exits(1);
}

#[rstest]
fn a_commit_that_its_blocker_dropped_holds_the_card_until_it_is_undone(
    gated: Repo,
    #[values("dropped.txt", "lower.txt")] spoiled: &str,
) {
    let lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
    let lower = submit(&gated, "lower");
    gated.commit("lower.txt", lines);
    let dropped = gated.commit(spoiled, format!("dropped\n{lines}"));
    gated.board("done").ok();
    let upper = gated.id(&format!("add Upper --after {lower}"));
    gated.board(&format!("start {upper} --stack")).ok();
    let branch = gated.git("branch --show-current");
    let text = std::fs::read_to_string(gated.path.join("lower.txt")).unwrap();
    gated.commit("lower.txt", format!("{text}upper\n"));
    gated.board("done").ok();
    gated.git("switch -q lower");
    gated.git("reset -q --hard HEAD~");
    gated.board(&format!("done {lower}")).ok();
    gated.board(&format!("land {lower}")).ok();

    gated.git(&format!("switch -q {branch}"));
    gated.git("merge -q --no-edit main");
    gated.board(&format!("done {upper}")).ok();
    assert_eq!(verdict(&gated, &upper), "WAIT-PARENT");

    gated.git(&format!("revert --no-edit {dropped}"));
    gated.board(&format!("done {upper}")).ok();
    gated.board(&format!("land {upper}")).ok();
    assert_eq!(gated.git("show main:lower.txt"), format!("{lines}upper"));
    assert_eq!(gated.git("ls-tree main dropped.txt"), "");
}
