//! The same flow in every kind of repository.

use rstest::rstest;

use super::steps::{assert_hook_confirms, submit, submitted, titles};
use crate::support::{Repo, Team, World, repo, team, world};

/// Works on a card in a clone of the team's remote, and sees it confirmed there and by a colleague.
#[track_caller]
fn assert_shared_flow(clone: &Repo, colleague: &Repo) {
    clone.board("init").ok();
    let id = submit(clone, "fix");
    assert_eq!(submitted(clone, &id), [clone.git("rev-parse HEAD")]);
    clone.git(&format!("push -q {} fix:main", clone.git("remote")));
    clone.board("sync").ok();
    assert_eq!(clone.state(&id), "done");
    colleague.board("sync").ok();
    assert_eq!(colleague.state(&id), "done");
}

#[rstest]
#[case::shallow("--depth 1")]
#[case::blobless("--filter=blob:none")]
#[case::treeless("--filter=tree:0")]
#[case::sparse("--sparse")]
#[case::another_remote_name("--origin upstream")]
#[case::separate_git_dir("--separate-git-dir elsewhere.git")]
fn in_a_clone(team: Team, #[case] options: &str) {
    team.remote.git("config uploadpack.allowFilter true");
    super::steps::advance(&team.ben, "deep/file");
    let clone = team.remote.clone_as("clone", options);
    assert_shared_flow(&clone, &team.ben);
}

#[rstest]
#[case::sha256("--object-format=sha256")]
#[case::reftable("--ref-format=reftable")]
fn in_another_format(world: World, #[case] format: &str) {
    if world.at("").run(&format!("git init -q {format} probe")).code != Some(0) {
        return eprintln!("skipped: this git lacks {format}");
    }
    let repo = world.init("repo", format);
    assert_hook_confirms(&repo, "first");
    let linked = repo.worktree("linked");
    let id = submit(&linked, "second");
    assert_eq!(submitted(&repo, &id), [linked.git("rev-parse HEAD")]);
    repo.git("clone -q --bare . ../remote.git");
    let remote = world.at("remote.git");
    let options = if format.contains("reftable") { format } else { "" };
    assert_shared_flow(&remote.clone_as("ana", options), &remote.clone_as("ben", ""));
}

#[rstest]
fn from_a_subdirectory(repo: Repo) {
    repo.commit("deep/down/file", "x");
    assert_hook_confirms(&repo.cd("deep/down"), "fix");
    assert_eq!(titles(&repo.cd(".git/refs"), "list --all"), ["fix"]);
}

#[rstest]
fn from_elsewhere_by_gits_own_options(repo: Repo) {
    let home = repo.cd("../home");
    home.git("-C ../repo board start --new Fix");
    home.git("--git-dir ../repo/.git --work-tree ../repo board note Hello");
    assert_eq!(titles(&repo, "search hello"), ["Fix"]);
}

#[rstest]
fn linked_worktrees_share_one_board(repo: Repo) {
    let linked = repo.worktree("linked");
    let id = submit(&linked, "fix");
    assert_eq!(repo.json("")["total"], 0);
    repo.git("worktree move ../linked ../moved");
    assert_eq!(repo.cd("../moved").id("note 'Still claimed here'"), id);
    let merge = repo.run("git merge -q fix").ok();
    assert!(merge.stderr.contains(&format!("Confirmed {id}")), "{merge}");
    assert_eq!(repo.git("config core.bare"), "false");
}

#[rstest]
fn in_a_bare_clone_with_worktrees(team: Team) {
    let bare = team.remote.clone_as("bare.git", "--bare");
    assert_shared_flow(&bare.worktree("linked"), &team.ben);
    assert_eq!(titles(&bare, "list --all"), ["fix"]);
}

#[rstest]
fn in_a_submodule(team: Team) {
    team.ana.git("submodule -q add ../remote.git inner");
    assert_shared_flow(&team.ana.cd("inner"), &team.ben);
    assert_eq!(titles(&team.ana, "list --all"), [""; 0]);
}

#[rstest]
fn on_a_detached_head(repo: Repo) {
    repo.git("switch -q --detach");
    let id = repo.id("start --new Fix");
    let commit = repo.commit("a", "a");
    repo.board("done").ok();
    repo.git("switch -q main");
    repo.git(&format!("merge -q {commit}"));
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn on_an_unborn_branch(world: World, #[values("main", "unusual")] branch: &str) {
    world.at("").git(&format!("init -q -b {branch} repo"));
    let repo = world.at("repo");
    let id = repo.id("start --new Begin");
    assert_eq!(repo.refusal("done"), "no_work");
    repo.commit("a", "a");
    repo.board("done").ok();
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn with_no_git_identity_the_audit_still_records(team: Team) {
    let id = submit(&team.ana, "fix");
    team.ana.board("sync").ok();
    team.ana.git("push -q --no-verify origin fix:main");
    team.remote.cd("../home").write(".gitconfig", "[user]\nuseConfigOnly = true\n");
    let runner = team.ben.actor("");
    runner.board("sync").ok();
    let card = runner.card(&id);
    let last = card["events"].as_array().unwrap().last().unwrap();
    assert_eq!([&last["state"], &last["actor"]], ["done", "unknown"]);
    assert!(team.remote.git("log -1 refs/board/main").contains("observe"));
}

#[rstest]
fn a_repository_that_cannot_be_opened_is_not_called_missing(repo: Repo) {
    repo.write(".git/config", "[broken");
    let error = repo.board("list --json").exits(1).json()["error"].take();
    assert!(error["code"] == "git" && !error["hint"].to_string().contains("git init"), "{error}");
}

/// Other systems refuse such a name.
#[cfg(target_os = "linux")]
#[rstest]
fn in_a_folder_whose_name_is_not_utf8(repo: Repo) {
    use std::os::unix::ffi::OsStrExt;
    let mut moved = repo.cd(".");
    moved.path = repo.path.with_file_name(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::rename(&repo.path, &moved.path).unwrap();
    assert_hook_confirms(&moved, "fix");

    let opened = git_board::git::Repo::at(&moved.path).unwrap();
    opened.pack(opened.resolve("HEAD").unwrap(), None).unwrap();
    assert!(moved.git("count-objects -v").contains("\npacks: 1\n"));
    assert!(!repo.path.with_file_name("caf\u{fffd}").exists());
}
