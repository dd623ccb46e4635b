//! The worktrees and scratch checkouts that we make, in each shape of repository.

use rstest::rstest;

use super::tools::{assert_one_worktree, gate};
use crate::spine::steps::{script, shared_card, submit};
use crate::support::{Repo, Team, World, repo, team, world};

#[track_caller]
fn assert_lands(repo: &Repo, id: &str) {
    assert_eq!(repo.json(&format!("land {id}"))["card"]["state"], "done");
}

#[rstest]
#[case::hook("post-checkout", "echo Tool missing; touch litter; git worktree lock .; exit 1")]
#[case::branch("reference-transaction", "! grep refs/heads/ || { echo Tool missing; exit 1; }")]
#[case::filter("smudge", "echo Tool missing >&2; exit 1")]
fn a_failed_start_leaves_nothing(team: Team, #[case] name: &str, #[case] body: &str) {
    let ana = &team.ana;
    let id = shared_card(&team);
    script(ana, &format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{body}\n"));
    if name == "smudge" {
        ana.write(".git/info/attributes", "README filter=x\n");
        ana.git(&format!("config filter.x.smudge '{}/.git/hooks/smudge'", ana.path.display()));
        ana.git("config filter.x.required true");
    }
    for _ in 0..2 {
        let run = ana.board("start --next --worktree").exits(1);
        assert!(run.stderr.contains("Tool missing"), "{run}");
        assert_one_worktree(ana);
        assert_eq!(ana.git("branch --format=%(refname:short)"), "main");
        assert!(!ana.path.with_extension("worktrees").exists());
        team.ben.board("sync").ok();
        assert_eq!([ana.state(&id), team.ben.state(&id)], ["open", "open"]);
    }
}

#[rstest]
fn a_folder_that_cannot_be_made_leaves_no_branch(repo: Repo) {
    repo.git("config board.worktrees README/below");
    repo.board("start --new Fix --worktree").exits(1);
    assert_eq!(repo.git("branch --format=%(refname:short)"), "main");
}

#[rstest]
fn a_bare_repository_lands_where_it_must_be_named(repo: Repo) {
    gate(&repo, "git status");
    let bare = repo.clone_as("bare.git", "--bare");
    bare.git("remote remove origin");
    bare.git("config --global safe.bareRepository explicit");
    let run = bare.board("add Implicit").exits(1);
    assert!(run.stderr.contains("safe.bareRepository"), "{run}");

    let named = repo.cd("../home").with_env("GIT_DIR", &bare.path);
    let started = named.json("start --new Fix --worktree");
    let worktree = repo.cd(started["worktree"].as_str().unwrap());
    worktree.commit("fix", "fix");
    worktree.board("done").ok();
    assert_lands(&named, started["card"]["id"].as_str().unwrap());
}

#[rstest]
fn with_a_separate_git_directory(world: World) {
    let repo = world.init("repo", "--separate-git-dir elsewhere.git");
    gate(&repo, "true");
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    let run = repo.worktree("linked").board(&format!("land {id}")).exits(1);
    assert!(run.stderr.contains("main worktree"), "{run}");
    assert_lands(&repo, &id);
    assert!(repo.path.join("fix.txt").exists());
    assert_eq!(repo.git("status --porcelain"), "");
}

#[rstest]
fn git_work_tree_never_points_a_scratch_checkout_at_the_users_files(repo: Repo) {
    gate(&repo, "test ! -e mine");
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.write("mine", "untracked");
    let options = "-C ../home --git-dir ../repo/.git --work-tree ../repo";
    repo.git(&format!("{options} board land {id}"));
    assert_eq!(repo.git("status --porcelain"), "?? mine");
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn in_a_submodule(repo: Repo) {
    gate(&repo.world.init("library", ""), "git status");
    repo.git("submodule -q add ../library inner");
    repo.git("commit -qm Inner");
    let inner = repo.cd("inner");
    inner.git("remote remove origin");
    let started = inner.json("start --new Fix --worktree");
    let worktree = repo.cd(started["worktree"].as_str().unwrap());
    assert!(worktree.path.starts_with(repo.path.with_extension("worktrees")));
    worktree.commit("fix", "fix");
    worktree.board("done").ok();
    assert_lands(&worktree, started["card"]["id"].as_str().unwrap());
    assert!(inner.path.join("fix").exists());
    inner.board("prune").ok();
    assert_one_worktree(&inner);
}

#[rstest]
fn gates_find_the_submodules_that_the_user_has(repo: Repo) {
    repo.world.init("deep", "");
    let library = repo.world.init("library", "");
    library.git("submodule -q add ../deep deep");
    library.git("commit -qm Deep");
    repo.git("submodule -q add ../library inner");
    repo.git("submodule -q add ../library unused");
    repo.git("submodule -q update --init --recursive inner");
    gate(&repo, "test -e inner/deep/README && test ! -e unused/README");
    repo.git("submodule -q deinit unused");
    repo.git("config submodule.recurse true");
    let id = submit(&repo, "fix");
    // They come from the user's own checkouts.
    std::fs::remove_dir_all(&library.path).unwrap();
    repo.git("config --global --unset protocol.file.allow");
    let config = repo.git("config --local --list");
    assert_lands(&repo, &id);
    assert_eq!(repo.git("config --local --list"), config);
    assert_eq!(repo.cd("inner").git("status --porcelain"), "");
    assert_one_worktree(&repo);
}

#[rstest]
fn a_submodule_that_the_work_adds_comes_from_its_url(team: Team) {
    team.ana.world.init("library", "");
    gate(&team.ana, "test -e inner/README");
    team.ana.git("push -q");
    team.ana.git("switch -qc fix");
    let id = team.ana.id("start --new Fix");
    team.ana.git("submodule -q add ../library inner");
    team.ana.git("commit -qm Inner");
    team.ana.board("done").ok();
    team.ana.git("push -q origin fix");
    team.ana.board("sync").ok();
    team.ben.board("sync").ok();
    assert_lands(&team.ben, &id);
    assert!(!team.ben.git("config --local --list").contains("submodule"));
}

#[rstest]
fn a_sparse_clone_tests_the_whole_merge(repo: Repo) {
    repo.commit("far/file", "far");
    gate(&repo, "test -e far/file");
    let id = submit(&repo, "fix");
    repo.git("sparse-checkout set near");
    assert_lands(&repo, &id);
    assert!(!repo.path.join("far").exists());
}

#[rstest]
fn with_no_temporary_folder(repo: Repo) {
    gate(&repo, "true");
    let sandboxed = repo.with_env("TMPDIR", repo.path.join("missing"));
    let id = submit(&sandboxed, "fix");
    sandboxed.write("fix.txt", "uncommitted");
    sandboxed.board("run test").ok();
    assert_lands(&sandboxed, &id);
    assert_one_worktree(&repo);
}
