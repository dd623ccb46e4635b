//! The index may be deleted at any time, and is discarded only when it is damaged.

use std::fs;
use std::path::PathBuf;

use rstest::rstest;

use crate::proof::steps::submit;
use crate::spine::steps::{append, event, shared_card};
use crate::support::{Repo, Team, repo, team};

fn index_files(repo: &Repo) -> Vec<PathBuf> {
    let files = repo.path.join(".git/board/main").read_dir().unwrap();
    let files = files.map(|file| file.unwrap().path());
    files.filter(|path| path.to_string_lossy().contains(".sqlite")).collect()
}

fn delete_index(repo: &Repo) {
    let files = index_files(repo);
    assert!(!files.is_empty());
    files.iter().for_each(|file| fs::remove_file(file).unwrap());
}

#[rstest]
fn a_dispute_outlasts_the_index(repo: Repo) {
    let id = submit(&repo, "fix");
    let subject = repo.card(&id)["submission"]["id"].clone();
    let tip = repo.git("rev-parse main");
    let fields = format!(
        r#""subject":{subject},"state":"done","method":"squash","commit":"{tip}","trunk":"{tip}","committed":"2027-01-04T09:00:00Z""#
    );
    append(&repo, event("observe", &id, 1, &fields), "Board-Format: 2");
    repo.board("verify").exits(1);
    delete_index(&repo);
    assert_eq!(repo.json("")["attention"][0]["flag"]["kind"], "disputed");
}

#[rstest]
fn a_cycle_outlasts_the_index(team: Team) {
    let Team { ana, ben, .. } = &team;
    let (one, other) = (shared_card(&team), shared_card(&team));
    ben.git("config board.offline true");
    ana.board(&format!("edit {one} --after {other}")).ok();
    ben.board(&format!("edit {other} --after {one}")).ok();
    ana.board("sync").ok();
    ben.board("sync").ok();
    delete_index(ben);
    assert_eq!(ben.json("")["cycles"].as_array().unwrap().len(), 1);
}

#[rstest]
fn a_refusal_leaves_the_index_and_the_lock_alone(repo: Repo) {
    repo.board("start --new Mine").ok();
    repo.board("release").ok();
    let theirs = repo.worktree("other").actor("ben").id("start --new Theirs");
    let index = index_files(&repo).into_iter().find(|file| file.extension().unwrap() == "sqlite");
    let index = index.unwrap();
    let second_name = repo.world.root().join("index");
    fs::hard_link(&index, &second_name).unwrap();

    for command in
        ["start ID", "start ID --worktree", "done ID", "hold ID Why", "release ID", "drop ID Why"]
    {
        assert_eq!(repo.refusal(&command.replace("ID", &theirs)), "claimed", "{command}");
    }
    repo.board("add More").ok();
    // Emptying one name empties the other only while both are the same file.
    fs::write(second_name, "").unwrap();
    assert_eq!(fs::read(index).unwrap(), b"");
}

#[rstest]
fn lost_flags_are_found_again(repo: Repo) {
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.git("merge -q --no-ff -s ours fix");
    fs::remove_file(repo.path.join(".git/board/main/flags")).unwrap();
    assert_eq!(repo.card(&id)["flag"]["kind"], "discarded");
}

#[rstest]
fn an_attempt_that_landed_gets_its_card_back_when_the_next_claim_lapses(repo: Repo) {
    let id = submit(&repo, "fix");
    repo.board("release").ok();
    repo.git("switch -q main");
    repo.worktree("other").actor("ben").board(&format!("start {id} --lease 1h")).ok();
    super::merge(&repo, "fix");
    assert_eq!(repo.state(&id), "started");
    repo.world.wait(7200);
    assert_eq!(repo.json("ready")["total"], 0);
    assert_eq!(repo.state(&id), "landed");
}
