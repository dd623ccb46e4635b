//! Landing: the result is tested, the trunk moves by compare-and-swap, and a failure changes nothing.

use rstest::rstest;
use snapbox::str;

use super::steps::*;
use crate::support::{Repo, Team, repo, team};

/// The branches, the worktrees and the files.
fn surroundings(repo: &Repo) -> [String; 4] {
    ["for-each-ref refs/heads", "worktree list", "status --short", "diff"]
        .map(|args| repo.git(args))
}

fn shared(team: &Team, policy: &str) {
    adopt(&team.ana, policy);
    team.ana.git("push -q");
    team.ben.git("pull -q");
    team.ana.board("sync").ok();
}

#[rstest]
#[case("", 2, "ancestry")]
#[case("--squash", 1, "squash")]
fn it_merges_away_from_the_checkout(
    gated: Repo,
    #[case] option: &str,
    #[case] parents: usize,
    #[case] method: &str,
) {
    let id = submit(&gated, "fix");
    gated.commit("more.txt", "more");
    gated.board("done").ok();
    gated.write("app.txt", "bad, and not committed\n");
    let card = gated.json(&format!("land {id} {option}"))["card"].take();
    assert_eq!([&card["state"], &card["observation"]["method"]], ["done", method]);
    assert_eq!(gated.git("log -1 --format=%p main").split(' ').count(), parents);
    assert_eq!(gated.git("diff fix main"), "");
    assert_eq!(gated.git("status -sb"), "## fix\n M app.txt");
    assert_eq!(gated.git("worktree list").lines().count(), 1);
}

#[rstest]
fn a_checked_out_trunk_follows_unless_its_changes_are_in_the_way(gated: Repo) {
    let linked = gated.worktree("linked");
    let id = submit(&linked, "fix");
    gated.write("fix.txt", "mine");
    let before = surroundings(&gated);
    linked.board(&format!("land {id}")).exits(1);
    assert_eq!(surroundings(&gated), before);
    gated.run("mv fix.txt notes").ok();
    linked.board(&format!("land {id}")).says(str![[r#"
Landed ygzwp3qkt1 fix
! Running test on the merge: sh check

"#]]);
    assert!(gated.path.join("fix.txt").exists());
    assert_eq!(gated.git("status --short"), "?? notes");
}

#[rstest]
#[case("git rebase --exec false HEAD~", "rebase --abort")]
#[case("git bisect start HEAD HEAD~2", "bisect reset")]
fn a_trunk_that_is_being_rebased_or_bisected_is_left_alone(
    gated: Repo,
    #[case] begin: &str,
    #[case] end: &str,
) {
    let tip = gated.commit("other.txt", "other");
    let linked = gated.worktree("linked");
    let id = submit(&linked, "fix");
    gated.run(begin);
    refuses(&linked, &format!("land {id}"), "main is being rebased or bisected");
    assert_eq!(gated.git("rev-parse main"), tip);
    gated.git(end);
    assert_eq!(linked.json(&format!("land {id}"))["card"]["state"], "done");
}

#[rstest]
#[case::the_two_clash("test ! -e fix.txt -o ! -e other", "GATE-FAIL")]
#[case::the_trunk_is_broken("test ! -e other", "MAIN-RED")]
fn a_merge_that_fails_its_gate_changes_nothing(repo: Repo, #[case] run: &str, #[case] word: &str) {
    adopt(&repo, &format!("[gates.test]\nrun = '{run}'\n"));
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.commit("other", "");
    let before = surroundings(&repo);
    refuses(&repo, &format!("land {id}"), word);
    assert_eq!(surroundings(&repo), before);
    assert_eq!([verdict(&repo, &id), repo.state(&id)], [word, "submitted"]);
}

#[rstest]
fn a_pass_that_rested_on_an_ignored_file_does_not_land(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'test ! -e fix.txt -o -e helper'\n");
    repo.write(".git/info/exclude", "helper\n");
    repo.write("helper", "");
    let id = submit(&repo, "fix");
    refuses(&repo, &format!("land {id}"), "GATE-FAIL");
}

#[rstest]
fn an_interrupted_landing_can_be_tried_again(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'if rm ~/stop; then kill -INT $PPID; sleep 60; fi'\n");
    let id = submit(&repo, "fix");
    repo.write("../home/stop", "");
    let before = surroundings(&repo);
    refuses(&repo, &format!("land {id}"), "interrupted");
    assert_eq!(surroundings(&repo), before);
    repo.board(&format!("land {id}")).ok();
}

#[rstest]
fn stacked_work_waits_for_what_it_rests_on(gated: Repo, #[values("", "--squash")] option: &str) {
    let lower = submit(&gated, "lower");
    let upper = begin(&gated, "upper");
    gated.commit("lower.txt", "changed again");
    gated.board(&format!("done {upper}")).ok();
    assert_eq!(verdict(&gated, &upper), "WAIT-PARENT");
    refuses(&gated, &format!("land {upper}"), &lower);
    for id in [&lower, &upper] {
        assert_eq!(gated.json(&format!("land {id} {option}"))["card"]["state"], "done");
    }
    assert_eq!(gated.git("diff upper main"), "");
    assert_eq!(gated.state(&lower), "done");
}

#[rstest]
fn a_commit_among_the_cards_own_that_is_not_its_work_must_land_first(gated: Repo) {
    let id = begin(&gated, "fix");
    gated.commit("first.txt", "first");
    let stranger = gated.commit("wip.txt", "unfinished");
    gated.commit("last.txt", "last");
    gated.board("done --commit HEAD --commit HEAD~2").ok();
    assert_eq!(verdict(&gated, &id), "WAIT-PARENT");
    refuses(&gated, &format!("land {id}"), &format!("rests on commit {}", &stranger[..7]));
    gated.git("switch -q main");
    gated.git(&format!("cherry-pick {stranger}"));
    assert_eq!(gated.json(&format!("land {id}"))["card"]["state"], "done");
}

/// A gate that also runs `~/meanwhile`, once.
const RACED: &str =
    "[gates.test]\nrun = 'sh check && if mv ~/meanwhile ~/now; then sh ~/now; fi'\n";

#[rstest]
fn it_starts_over_when_the_trunk_moves(team: Team) {
    let Team { ana, ben, remote } = &team;
    shared(&team, RACED);
    let id = submit(ana, "fix");
    let other = ben.commit("other.txt", "other");
    ana.write("../home/meanwhile", "git -C ~/../ben push -q");
    assert_eq!(ana.json(&format!("land {id}"))["card"]["state"], "done");
    assert_eq!(remote.git("rev-parse main^1"), other);
    assert_eq!(runs(ana), 3);
    assert!(remote.git("log --format=%s refs/board/main").contains("observe"));
}

#[rstest]
fn so_it_does_with_no_remote(repo: Repo) {
    adopt(&repo, RACED);
    let other = repo.worktree("other").commit("other.txt", "bad");
    let id = submit(&repo, "fix");
    repo.write("../home/meanwhile", "git branch -f main other");
    refuses(&repo, &format!("land {id}"), "MAIN-RED");
    assert_eq!(repo.git("rev-parse main"), other);
}

#[rstest]
fn a_review_that_fails_it_while_the_gates_run_stops_it(team: Team) {
    let Team { ana, ben, remote } = &team;
    shared(&team, RACED);
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    ben.board("sync").ok();
    ben.board(&format!("review {id} --fail")).ok();
    ana.write("../home/meanwhile", "cd ~/../ben && git-board sync");
    let before = remote.git("rev-parse main");
    refuses(ana, &format!("land {id}"), "FAIL: ben failed");
    assert_eq!(remote.git("rev-parse main"), before);
}

#[rstest]
fn a_protected_trunk_is_left_alone(team: Team) {
    shared(&team, GATE);
    let id = submit(&team.ana, "fix");
    script(&team.remote, "hooks/update", "#!/bin/sh\necho Protected; [ $1 != refs/heads/main ]\n");
    refuses(&team.ana, &format!("land {id}"), "Protected");
    assert_eq!(team.ana.state(&id), "submitted");
}

#[rstest]
fn a_cards_text_gives_a_forge_no_orders(gated: Repo) {
    let id = submit(&gated, "fix");
    gated.board("edit --title '[skip ci] fixes gh-12' --body 'Safe\n===\n```\n/close'").ok();
    let report = gated.board("report").ok().stdout.replace('\u{200b}', "·");
    assert!(report.starts_with("## \\[·skip ci\\] fixes g·h-12\n"), "{report}");
    assert!(report.contains("\n````text\nSafe\n===\n```\n/close\n````\n"), "{report}");
    gated.board(&format!("land {id}")).ok();
    let subject = gated.git("log -1 --format=%s main").replace('\u{200b}', "·");
    assert_eq!(subject, "[·skip ci] fixes g·h-12");
}

#[rstest]
fn another_clone_reviews_and_lands_what_was_pushed(team: Team) {
    let Team { ana, ben, .. } = &team;
    shared(&team, GATE);
    let id = submit(ana, "fix");
    assert!(ana.board("done").ok().stdout.contains("`git push origin fix`"));
    ana.board("sync").ok();
    ben.board("sync").ok();
    assert_eq!(ben.refusal(&format!("review {id} --pass")), "cannot_tell");
    assert_eq!(ben.refusal(&format!("land {id}")), "cannot_tell");
    ben.board(&format!("review {id} --pass --head {}", ana.git("rev-parse fix"))).ok();
    ana.git("push -q origin fix");
    assert!(!ana.board("done").ok().stdout.contains("git push"));
    assert_eq!(ben.json(&format!("land {id}"))["card"]["state"], "done");
}

#[rstest]
fn an_offline_board_is_neither_fetched_nor_sent(team: Team) {
    let Team { ana, ben, remote } = &team;
    shared(&team, GATE);
    let id = submit(ana, "fix");
    ana.git("config board.offline true");
    let news = ben.commit("news.txt", "news");
    ben.git("push -q");
    let other = ben.id("add Other");
    ben.board("sync").ok();
    let board = remote.git("rev-parse refs/board/main");
    assert_eq!(ana.json(&format!("land {id}"))["card"]["state"], "done");
    assert_eq!(remote.git("rev-parse main^1 refs/board/main"), format!("{news}\n{board}"));
    assert_eq!(ana.refusal(&format!("show {other}")), "unknown_card");
}

#[rstest]
fn what_keeps_a_submission_from_landing_is_told(repo: Repo) {
    let policy =
        "[review]\nrequired = true\n[gates.test]\nrun = 'test ! -e fix.txt -o ! -e other'\n";
    adopt(&repo, policy);
    let (linked, ben) = (repo.worktree("linked"), repo.actor("ben"));
    let id = submit(&linked, "fix");
    let concern = || ben.json("")["attention"][0]["reason"].clone();
    let says = |args: &str, words: &str| {
        let run = linked.board(args);
        assert!(run.to_string().contains(words), "{run}");
    };
    assert_eq!(concern(), "unreviewed");
    says("land", "hint: somebody else reviews it");

    ben.board(&format!("review {id} --fail --reason 'Handle None'")).ok();
    says("prime", "\nReview failed (ben): Handle None\n");
    says("done", "ben failed this change in review");

    ben.board(&format!("review {id} --pass")).ok();
    assert!(concern().is_null());
    repo.commit("other", "");
    linked.board("land").exits(1);
    assert_eq!(concern(), "gate_failed");
    says("prime", "\nGate test failed in `land`");
    (0..10).for_each(|n| drop(linked.board(&format!("note {id} 'Looking, {n}'")).ok()));
    assert_eq!(concern(), "gate_failed");

    linked.git("mv fix.txt mended.txt");
    linked.git("commit -qm Mend");
    linked.board("done").ok();
    assert_eq!(concern(), "unreviewed");
}
