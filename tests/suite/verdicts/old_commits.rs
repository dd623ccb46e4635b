//! A commit that the trunk had before a card existed is only somebody's word for that card.

use rstest::rstest;

use crate::support::{Repo, Team, repo, team};

#[rstest]
fn a_commit_from_before_the_card_closes_it(
    repo: Repo,
    #[values("HEAD", "HEAD~1", "HEAD~2..HEAD")] revision: &str,
) {
    repo.commit("a", "a");
    repo.commit("b", "b");
    let id = repo.id("start --new OAuth");
    let dependant = repo.id(&format!("add Later --after {id}"));
    let run = repo.board(&format!("done --commit {revision}")).ok();
    assert!(run.stdout.starts_with("Closed "), "{run}");

    let card = repo.card(&id);
    assert_eq!(card["state"], "closed");
    let close = card["events"].as_array().unwrap().last().unwrap();
    assert_eq!(
        close["commit"],
        repo.git(&format!("rev-parse {}", revision.rsplit('.').next().unwrap()))
    );
    assert_eq!(repo.json("ready")["cards"][0]["id"], dependant);
    assert_eq!(repo.json("stats")["forced"], 1);
}

#[rstest]
fn a_date_in_the_future_does_not_make_an_old_commit_new(repo: Repo) {
    repo.with_env("GIT_COMMITTER_DATE", "2031-01-01T00:00:00Z").commit("a", "a");
    let id = repo.id("start --new OAuth");
    repo.board("done --commit HEAD").ok();
    assert_eq!(repo.state(&id), "closed");
}

#[rstest]
fn a_copy_of_an_old_commit_closes_the_card_too(repo: Repo) {
    repo.git("switch -qc old");
    repo.commit("a", "a");
    repo.git("switch -q main");
    repo.git("merge -q --squash old");
    repo.git("commit -qm Squashed");
    let id = repo.id("start --new OAuth");
    repo.board("done --commit old").ok();
    assert_eq!(repo.state(&id), "closed");
}

#[rstest]
fn old_work_that_lands_after_the_card_is_confirmed(repo: Repo) {
    repo.git("switch -qc old");
    repo.commit("a", "a");
    repo.world.wait(86_400);
    let id = repo.id("add OAuth");
    super::merge(&repo, "old");
    repo.board(&format!("done {id} --commit old")).ok();
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn an_old_squash_closes_the_card_when_it_is_fetched(team: Team) {
    let Team { ana, ben, .. } = &team;
    ana.git("switch -qc old");
    ana.commit("a", "a");
    ben.commit("a", "a");
    ben.git("push -q");
    ana.world.wait(86_400);
    let id = ana.id("add OAuth");
    assert_eq!(ana.json(&format!("done {id} --commit old"))["card"]["state"], "submitted");
    ana.git("fetch -q");
    assert_eq!(ana.state(&id), "closed");
}
