//! Live workers keep their cards, and dead ones leave nothing behind.

use rstest::rstest;

use super::HOUR;
use crate::spine::steps::{notes, shared_card, submitted, tip, titles};
use crate::support::{Repo, Team, repo, team};

/// The board's push goes on in a process of its own.
fn await_push(team: &Team) {
    let arrived = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        tip(&team.remote) == tip(&team.ana)
    });
    assert!(arrived, "the renewal was not sent");
}

#[rstest]
fn commits_keep_a_claim_and_silence_loses_it(repo: Repo, #[values(true, false)] hooks: bool) {
    let id = repo.id("add Task");
    repo.board(if hooks { "hooks install" } else { "hooks uninstall" }).ok();
    let worker = repo.worktree("worker").actor("ben");
    worker.board("start --next").ok();
    for n in 0..3 {
        repo.world.wait(3 * HOUR);
        worker.commit("work", n.to_string());
        assert_eq!(repo.refusal(&format!("start {id}")), "claimed");
    }
    worker.board("note 'Half way'").ok();
    repo.world.wait(5 * HOUR);
    assert_eq!(titles(&repo, "ready"), ["Task"]);
    let takeover = repo.board("start --next").ok();
    assert!(takeover.stdout.contains("Before you: ben on worker"), "{takeover}");
    assert_eq!(notes(&repo, &id), ["Half way"]);
    assert_eq!([worker.refusal("done"), worker.refusal(&format!("done {id}"))], ["claimed"; 2]);
    assert_eq!(repo.git("show worker:work"), "2");
}

#[rstest]
fn a_commit_renews_the_claim_for_other_clones(team: Team, #[values(true, false)] noted: bool) {
    let id = shared_card(&team);
    team.ana.git("switch -qc work");
    team.ana.board(&format!("start {id}")).ok();
    team.ana.world.wait(3 * HOUR / 2);
    if noted {
        team.ana.board("note 'Fresh here, and unsent'").ok();
    }
    team.ana.world.wait(3 * HOUR / 2);
    // Another worktree's push has only just used up the minute.
    let other = team.ana.worktree("other");
    if !noted {
        other.board("add Aside").ok();
        other.git("push -q origin other");
        await_push(&team);
    }
    team.ana.commit("work", "more");
    await_push(&team);
    team.ana.world.wait(2 * HOUR);
    assert_eq!(team.ben.refusal(&format!("start {id}")), "claimed");
    team.ana.world.wait(3 * HOUR);
    assert_eq!(team.ben.json(&format!("start {id}"))["card"]["tries"], 1);
}

#[rstest]
fn a_card_that_keeps_failing_goes_to_a_person(repo: Repo) {
    let id = repo.id("add Hard");
    repo.board("start --next").ok();
    repo.board("hold 'Not mine'").ok();
    repo.board(&format!("release {id}")).ok();
    for _ in 0..2 {
        repo.board("start --next").ok();
        repo.board("release --error 'Out of memory'").ok();
    }
    assert_eq!(repo.json("start --next")["card"]["tries"], 2);
    repo.world.wait(5 * HOUR);
    let next = repo.worktree("next");
    assert_eq!(next.refusal("start --next"), "nothing_ready");
    assert_eq!(repo.json("")["attention"][0]["reason"], "exhausted");
    assert!(repo.board(&format!("show {id}")).stdout.contains("Out of memory"));
    next.board(&format!("edit {id} --body 'Stream the file'")).ok();
    assert_eq!(titles(&repo, "ready"), ["Hard"]);
}

#[rstest]
fn an_error_after_the_work_landed_changes_nothing(team: Team) {
    let id = shared_card(&team);
    team.ana.board("start --next").ok();
    team.ana.git("switch -qc work");
    team.ana.commit("work", "all");
    team.ana.board("done").ok();
    team.ana.git("push -q origin work");
    team.remote.git("update-ref refs/heads/main work");
    let card = team.ana.json("release --error 'Timed out'")["card"].take();
    assert!(card["id"] == *id && card["state"] == "done" && card["tries"].is_null(), "{card}");
}

/// A card whose first worker made one commit on `first`, and was last heard of long ago.
fn abandoned(repo: &Repo) -> (String, Repo, String) {
    let first = repo.worktree("first").actor("ben");
    let id = first.id("start --new Task");
    let commit = first.commit("one", "one");
    repo.world.wait(5 * HOUR);
    (id, first, commit)
}

#[rstest]
fn work_that_lands_after_its_claim_ended_is_noticed(
    repo: Repo,
    #[values("release", "hold Later", "release --error Stuck")] ending: &str,
) {
    let (id, first, _) = abandoned(&repo);
    first.board(ending).ok();
    repo.git("merge -q --squash first");
    repo.git("commit -qm Squashed");
    let card = repo.card(&id);
    assert!(card["state"] == "landed" && card["owner"] == "ben", "{card}");
    assert_eq!(repo.refusal("start --next"), "nothing_ready");
    if ending == "release" {
        assert_eq!(repo.json(&format!("done {id}"))["card"]["state"], "done");
    } else {
        repo.board(&format!("reopen {id}")).ok();
        repo.commit("later", "later");
        assert_eq!(repo.state(&id), "open");
    }
}

#[rstest]
fn a_new_holder_is_told_when_the_earlier_attempt_lands(repo: Repo) {
    let (id, ..) = abandoned(&repo);
    let second = repo.worktree("second");
    second.board("start --next").ok();
    repo.git("merge -q first");
    repo.commit("later", "later");
    let notes = notes(&repo, &id);
    assert!(notes.len() == 1 && notes[0].starts_with("An earlier attempt"), "{notes:?}");
    second.board("release").ok();
    assert_eq!(repo.state(&id), "landed");
}

#[rstest]
fn a_taker_who_builds_on_the_earlier_attempt_submits_all_of_it(
    repo: Repo,
    #[values("switch -q first", "merge -q first", "switch -qc mine first")] adoption: &str,
) {
    let (id, first, inherited) = abandoned(&repo);
    let second = repo.worktree("second");
    second.board("start --next").ok();
    first.git("switch -q --detach");
    second.git(adoption);
    let own = second.commit("two", "two");
    second.board("done").ok();
    assert_eq!(submitted(&repo, &id), [inherited, own]);
}
