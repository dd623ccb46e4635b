//! Failures come back: rework, questions and a red trunk.

use rstest::rstest;

use super::HOUR;
use crate::spine::steps::{shared_card, submitted, titles};
use crate::support::{Repo, Team, repo, team};

#[track_caller]
fn tells(repo: &Repo, args: &str, words: &str) {
    let run = repo.board(args).ok();
    assert!(run.stdout.contains(words), "no {words:?} in {run}");
}

fn start_in_worktree(repo: &Repo) -> Repo {
    repo.cd(repo.json("start --next --worktree")["worktree"].as_str().unwrap())
}

/// Submits the next card from a worktree, and has its review fail. Returns that, and the commit.
fn sent_back(repo: &Repo, id: &str) -> (Repo, String) {
    let first = start_in_worktree(&repo.actor("dan"));
    let commit = first.commit("work", "one");
    first.board("done").ok();
    repo.actor("rev").board(&format!("review {id} --fail 'Compare in constant time'")).ok();
    (first, commit)
}

#[rstest]
fn rework_goes_to_its_holder_and_then_ahead_of_new_cards(
    repo: Repo,
    #[values(true, false)] worktree: bool,
) {
    let id = repo.id("add Digest");
    let (first, commit) = sent_back(&repo, &id);
    let branch = first.git("branch --show-current");
    repo.board("add Urgent -p 0").ok();
    assert_eq!(titles(&repo, "ready"), ["Urgent"]);
    assert_eq!(repo.refusal(&format!("start {id}")), "claimed");
    repo.world.wait(5 * HOUR);
    assert_eq!(titles(&repo, "ready"), ["Digest", "Urgent"]);

    let mut next = repo.actor("eve");
    if worktree {
        next = start_in_worktree(&next);
    } else {
        next.board("start --next").ok();
    }
    assert_eq!(next.git("branch --show-current"), branch);
    tells(&next, "prime", "Review failed (rev): Compare in constant time");
    let fix = next.commit("work", "two");
    next.board("done").ok();
    assert_eq!(submitted(&repo, &id), [commit, fix]);
    assert_eq!(repo.card(&id)["tries"], 1);
    assert_eq!(repo.json("")["attention"][0]["reason"], "unreviewed");
}

#[rstest]
fn another_clone_resumes_from_the_pushed_branch(team: Team) {
    let id = shared_card(&team);
    let (first, commit) = sent_back(&team.ana, &id);
    first.git("push -q origin HEAD");
    first.board("release --hand-over").ok();
    first.board("sync").ok();
    let next = start_in_worktree(&team.ben);
    assert_eq!(next.git("branch --show-current"), first.git("branch --show-current"));
    let fix = next.commit("work", "two");
    next.board("done").ok();
    assert_eq!(submitted(&next, &id), [commit, fix]);
}

#[rstest]
fn the_same_change_ends_in_front_of_a_person(repo: Repo) {
    let id = repo.id("add Digest");
    let (first, _) = sent_back(&repo, &id);
    for _ in 0..2 {
        first.board("start --next").ok();
        first.board("done").ok();
    }
    assert_eq!(first.refusal("start --next"), "nothing_ready");
    assert_eq!(repo.json("")["attention"][0]["reason"], "exhausted");
    repo.board(&format!("reopen {id}")).ok();
    assert_eq!(titles(&repo, "ready"), ["Digest"]);
}

#[rstest]
fn a_question_holds_its_card_until_it_is_answered(repo: Repo) {
    let parent = repo.id("add Tokens --body 'Old clients must keep working'");
    let id = repo.id(&format!("add Digest --parent {parent}"));
    let first = start_in_worktree(&repo);
    let commit = first.commit("work", "one");
    first.board("ask 'Which digest?'").ok();
    first.board("release --error 'exit 1'").ok();
    tells(&repo, "", "asks: Which digest?");
    for command in ["start", "release"] {
        assert_eq!(repo.refusal(&format!("{command} {id}")), "wrong_state");
    }
    repo.board(&format!("answer {id} SHA-256")).ok();
    let next = start_in_worktree(&repo);
    assert_eq!(next.git("rev-parse HEAD"), commit);
    for words in ["Which digest?", "SHA-256", "Old clients must keep working"] {
        tells(&next, "prime", words);
    }
    assert!(repo.card(&id)["tries"].is_null());
}

#[rstest]
fn a_red_trunk_costs_no_try(repo: Repo) {
    repo.commit(".board.toml", "[gates.test]\nrun = 'echo LAST-WORDS; test -e mended'\n");
    let id = repo.id("add Digest");
    let first = start_in_worktree(&repo);
    first.commit("work", "one");
    first.board("done").exits(1);
    tells(&first, "prime", "stdout:\nLAST-WORDS");
    first.board("release --error 'exit 1'").ok();
    assert!(repo.card(&id)["tries"].is_null());
    assert_eq!(repo.refusal("start --next"), "nothing_ready");
    repo.commit("mended", "");
    tells(&start_in_worktree(&repo), "prime", "the trunk was red");
}

#[rstest]
fn a_list_says_why_a_card_is_not_ready(repo: Repo) {
    let id = repo.id("add Failing");
    for _ in 0..3 {
        repo.board(&format!("start {id}")).ok();
        repo.board("release --error no").ok();
    }
    repo.board(&format!("add Blocked --after {id}")).ok();
    repo.board("add Deferred --defer 2099-01-01").ok();
    repo.board("start --new Silent").ok();
    repo.world.wait(HOUR);
    let listed = repo.json("list");
    let why: Vec<_> = (1..4).map(|n| listed["cards"][n]["not_ready"].clone()).collect();
    assert_eq!(why, ["exhausted", "blocked", "deferred"]);
    tells(&repo, "list", "silent 1h");
    repo.board(&format!("reopen {id}")).ok();
    assert_eq!(titles(&repo, "ready"), ["Failing"]);
}

#[rstest]
fn long_lived_worktrees_take_card_after_card(repo: Repo) {
    let (one, two) = (repo.worktree("one").actor("dan"), repo.worktree("two").actor("eve"));
    let [id, other] = ["add First", "add Second"].map(|add| repo.id(add));
    let mut commits = Vec::new();
    for (card, file) in [(&id, "first"), (&other, "second")] {
        assert_eq!(&one.id("start --next --own-branch"), card);
        assert_eq!(one.git("rev-parse HEAD"), repo.git("rev-parse main"));
        commits.push(one.commit(file, "one"));
        one.board("done").ok();
        one.board("release --hand-over").ok();
    }
    for (card, commit) in [&id, &other].into_iter().zip(commits) {
        repo.board(&format!("review {card} --fail No")).ok();
        assert_eq!(&two.id("start --next --own-branch"), card);
        assert_eq!(two.git("branch --show-current"), format!("card/{card}"));
        let fix = two.commit("fix", card);
        two.board("done").ok();
        assert_eq!(submitted(&repo, card), [commit, fix]);
    }
}
