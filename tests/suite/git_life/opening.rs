//! We see the repository and the configuration that git sees, or refuse.

use rstest::rstest;

use super::tools::{gate, with_new_git};
use crate::spine::steps::{assert_hook_confirms, submit, tip, titles};
use crate::support::{Repo, World, repo, world};

/// Asserts that a file which `section` includes decides the board and the actor.
#[track_caller]
fn assert_included(repo: &Repo, section: &str) {
    let home = repo.world.at("home");
    home.write("work.inc", "[board]\nname = work\n[user]\nname = \"Ana #2 \\\"W\\\"\"\n");
    home.git(&format!("config --global '{section}.path' work.inc"));
    assert_eq!(repo.git("config board.name"), "work");
    let id = repo.id("add Included");
    assert_eq!(repo.card(&id)["events"][0]["actor"], "Ana #2 \"W\"");
    repo.git("rev-parse --verify refs/board/work");
}

#[rstest]
#[case::on_a_branch("includeIf.onbranch:main")]
#[case::by_remote("includeIf.hasconfig:remote.*.url:https://example.com/**")]
#[case::by_git_dir("includeIf.gitdir:repo/")]
#[case::in_lower_case("includeif.gitdir:repo/")]
fn conditional_includes(repo: Repo, #[case] section: &str) {
    repo.git("remote add origin https://example.com/project");
    assert_included(&repo, section);
}

#[rstest]
fn an_include_for_one_linked_worktree(repo: Repo) {
    assert_included(&repo.worktree("linked"), "includeIf.gitdir:**/worktrees/linked");
}

#[rstest]
fn an_include_for_the_link_that_the_shell_went_through(repo: Repo) {
    let link = repo.world.root().join("link");
    std::os::unix::fs::symlink(&repo.path, &link).unwrap();
    assert_included(&repo.with_env("PWD", link), "includeIf.gitdir:link/");
}

#[rstest]
#[ignore = "needs NEW_GIT_BIN"]
fn includes_that_need_a_new_git(
    world: World,
    #[values("worktree:**/repo", "onbranch:main")] condition: &str,
) {
    let repo = with_new_git(&world.init("repo", "--ref-format=reftable"));
    assert_included(&repo, &format!("includeIf.{condition}"));
}

#[rstest]
fn settings_on_gits_command_line(repo: Repo) {
    repo.write("../home/work.inc", "[board]\nname = work\n");
    repo.git("-c include.path=~/work.inc board add Included");
    repo.git("rev-parse --verify refs/board/work");
    repo.git("config board.hookFiles false");
    assert!(repo.git("-c board.hookFiles board hooks install").contains(".git/hooks"));
}

#[rstest]
#[case::namespace("GIT_NAMESPACE", "x")]
#[case::literal_paths("GIT_LITERAL_PATHSPECS", "1")]
#[case::glob_paths("GIT_GLOB_PATHSPECS", "1")]
fn variables_that_change_nothing(repo: Repo, #[case] name: &str, #[case] value: &str) {
    repo.commit(".board.toml", "[gates.test]\nrun = 'test -e fix.txt'\nfail-first = ['test']\n");
    repo.board("add One").ok();
    let set = repo.with_env(name, value);
    set.git("switch -qc fix");
    let id = set.id("start --new Two");
    set.commit("test", "test");
    set.commit("fix.txt", "fix");
    set.board("done").ok();
    set.board(&format!("land {id}")).ok();
    assert_eq!(titles(&repo, "list --all").len(), 2);
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
fn a_moved_part_of_the_repository_is_refused(
    repo: Repo,
    #[values("GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")] name: &str,
) {
    let other = repo.world.init("other", "").path.join(".git");
    let part = if name == "GIT_COMMON_DIR" { other } else { other.join("objects") };
    let run = repo.with_env(name, part).board("add One").exits(1);
    assert!(run.stderr.contains(name), "{run}");
    assert!(!repo.path.join(".git/board").exists());
}

#[rstest]
#[case::unknown("future yes")]
#[case::second_hash("compatObjectFormat sha256")]
#[case::unknown_refs("refStorage postgres://refs")]
fn an_unknown_format_is_refused(repo: Repo, #[case] extension: &str) {
    repo.git("config core.repositoryFormatVersion 1");
    repo.git(&format!("config extensions.{extension}"));
    let run = repo.board("add One").exits(1);
    let name = extension.split(' ').next().unwrap().to_lowercase();
    assert!(run.stderr.to_lowercase().contains(&name), "{run}");
    assert!(!repo.path.join(".git/board").exists() && !repo.path.join(".git/refs/board").exists());
}

#[rstest]
fn an_extension_outside_the_repositorys_file_means_nothing(repo: Repo) {
    repo.git("config core.repositoryFormatVersion 1");
    repo.git("config --global extensions.future yes");
    repo.board("add One").ok();
}

#[rstest]
#[ignore = "needs NEW_GIT_BIN"]
fn refs_in_another_folder(
    world: World,
    #[values("files", "reftable")] format: &str,
    #[values(false, true)] is_variable_kept: bool,
) {
    let root = with_new_git(&world.at(""));
    std::fs::create_dir(root.path.join("refs")).unwrap();
    let uri = format!("{format}://{}/refs", root.path.display());
    let with_variable = root.with_env("GIT_REFERENCE_BACKEND", uri);
    with_variable.git("init -q repo");
    let repo = if is_variable_kept { with_variable } else { root }.cd("repo");
    if is_variable_kept {
        repo.git("config --unset extensions.refStorage");
    }
    gate(&repo, "true");
    assert_hook_confirms(&repo, "first");
    let id = submit(&repo, "second");
    assert_eq!(repo.json(&format!("land {id}"))["card"]["state"], "done");
    repo.board("start --new Third --worktree").ok();
    assert_ne!(tip(&repo), "");
}

#[rstest]
fn gates_may_run_git_where_every_file_seems_to_be_somebody_elses(repo: Repo) {
    gate(&repo, "git status");
    repo.git(&format!("config --global safe.directory '{}'", repo.path.display()));
    let mounted = repo.with_env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let id = submit(&mounted, "fix");
    mounted.board(&format!("land {id}")).ok();
    mounted.board("start --new Next --worktree").ok();
}
