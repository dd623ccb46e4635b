//! What a card's worktree has when it is new.

use std::fs::read_to_string;

use rstest::rstest;

use super::steps::*;
use crate::spine::steps::script;
use crate::support::{Repo, repo};

fn has<const N: usize>(worktree: &Repo, paths: [&str; N]) -> [bool; N] {
    paths.map(|path| worktree.path.join(path).exists())
}

#[rstest]
fn the_ignored_files_that_worktreeinclude_lists(repo: Repo) {
    repo.write(".worktreeinclude", ".env*\n!.env.production\n/certs/\nnotes\n");
    repo.commit(".gitignore", ".env*\ncerts\nnode_modules\nother\n");
    let files = [
        ".env",
        "api/.env",
        "certs/a/key",
        ".env.production",
        "node_modules/x/.env",
        "other",
        "notes",
    ];
    files.iter().for_each(|file| repo.write(file, "secret"));
    repo.write("node_modules/x/index.js", "");
    repo.write("../shared", "shared");
    repo.run("ln -s ../shared .env.link").ok();
    let worktree = new_worktree(&repo);
    assert_eq!(has(&worktree, files), [true, true, true, false, false, false, false]);
    assert_eq!(read_to_string(worktree.path.join(".env.link")).unwrap(), "shared");
    assert_eq!(worktree.git("status --porcelain"), "");
}

#[rstest]
fn setup_has_run_and_only_the_path_is_on_stdout(repo: Repo) {
    repo.write(".worktreeinclude", ".env\n");
    repo.write(".gitignore", ".env\nmade\n");
    adopt(&repo, "setup = 'echo Installing; cp .env made'");
    repo.write(".env", "secret");
    assert_eq!(has(&new_worktree(&repo), ["made"]), [true]);
}

#[rstest]
fn a_failed_setup_gives_the_card_back(repo: Repo) {
    adopt(&repo, "setup = 'touch litter; echo No route to $((6 * 7)); false'");
    let id = repo.id("add Work");
    assert_eq!(repo.refusal("start --next --worktree"), "setup");
    assert_eq!(repo.state(&id), "open");
    assert_eq!(repo.git("branch --format=%(refname:short)"), "main");
    assert!(!repo.path.with_extension("worktrees").exists());
    assert!(!repo.git("log -p refs/board/main").contains("to 42"));
}

#[rstest]
fn a_filter_finds_its_key_and_the_hook_still_runs(repo: Repo) {
    add_keyed_filter(&repo);
    script(&repo, ".git/hooks/post-checkout", "#!/bin/sh\necho $1 $3 $(cat secret) >~/hook\n");
    let worktree = new_worktree(&repo);
    let expected = format!("{} 1 plain\n", "0".repeat(40));
    assert_eq!(read_to_string(home(&repo, "hook")).unwrap(), expected);
    worktree.commit("secret", "abc\n");
    assert_eq!(worktree.git("cat-file blob HEAD:secret"), "nop");
    finish(&worktree);
    repo.board("prune").ok();
    assert!(!worktree.path.exists() && repo.path.join(".git/vault/key").exists());
}

#[rstest]
fn the_submodules_that_the_user_has(repo: Repo) {
    add_submodule(&repo);
    let worktree = new_worktree(&repo);
    assert_eq!(has(&worktree, ["inner/deep/README"]), [true]);
    let url = |checkout: &Repo| checkout.cd("inner").git("remote get-url origin");
    assert_eq!(url(&worktree), url(&repo));
    assert_eq!(worktree.git("status --porcelain"), "");
    repo.git("submodule -q deinit -f inner");
    assert_eq!(has(&new_worktree(&repo), ["inner/README"]), [false]);
}

const CACHES: [&str; 3] = ["target/CACHEDIR.TAG", "node_modules/dep", ".venv/CACHEDIR.TAG"];

/// A card's worktree in which tools have filled their caches.
fn warm_worktree(repo: &Repo) -> Repo {
    repo.commit(".gitignore", "target/\nnode_modules/\n.venv/\n");
    let worktree = new_worktree(repo);
    CACHES.iter().for_each(|file| worktree.write(file, ""));
    worktree.write(".venv/pyvenv.cfg", "");
    worktree
}

#[rstest]
fn the_caches_of_a_finished_one_that_can_be_moved(repo: Repo, #[values(false, true)] prunes: bool) {
    let first = warm_worktree(&repo);
    assert_eq!(has(&new_worktree(&repo), CACHES), [false; 3], "the first is still worked in");
    finish(&first);
    if prunes {
        repo.board("prune").ok();
        assert!(!first.path.exists());
    }
    let next = new_worktree(&repo);
    assert_eq!(has(&next, CACHES), [true, true, false]);
    next.run("test README -nt target/CACHEDIR.TAG").ok();
    assert_eq!(has(&new_worktree(&repo), CACHES), [false; 3]);
}

#[rstest]
fn but_no_dependencies_of_another_lock_file(repo: Repo) {
    finish(&warm_worktree(&repo));
    repo.commit("package-lock.json", "{}");
    assert_eq!(has(&new_worktree(&repo), CACHES), [true, false, false]);
}

#[rstest]
fn nor_any_that_the_worker_has_altered(repo: Repo) {
    adopt(&repo, "setup = 'mkdir -p node_modules'");
    finish(&warm_worktree(&repo));
    assert_eq!(has(&new_worktree(&repo), CACHES), [true, false, false]);
}

#[rstest]
fn nor_any_with_a_repository_inside(repo: Repo, #[values("", "--bare")] option: &str) {
    let first = warm_worktree(&repo);
    first.git(&format!("init -q {option} node_modules/mine"));
    finish(&first);
    assert_eq!(has(&new_worktree(&repo), CACHES), [true, false, false]);
    repo.board("prune").ok();
    assert_eq!(has(&first, ["node_modules/mine"]), [true]);
}

#[rstest]
fn nor_those_of_the_current_directory(repo: Repo) {
    let first = warm_worktree(&repo);
    finish(&first);
    new_worktree(&first);
    assert_eq!(has(&first, CACHES), [true; 3]);
}

#[rstest]
fn uninstall_removes_the_spare_caches(repo: Repo) {
    finish(&warm_worktree(&repo));
    repo.board("prune").ok();
    let spares = repo.path.with_extension("worktrees").join(".git-board-caches");
    assert!(spares.exists());
    repo.board("uninstall").ok();
    assert!(!spares.exists());
}

#[rstest]
fn init_suggests_the_setup_with_the_gate(repo: Repo) {
    repo.write("package.json", r#"{"scripts": {"test": "jest"}}"#);
    repo.write("package-lock.json", "{}");
    let printed = repo.board("init").ok().stdout;
    let policy = printed.split_once(".board.toml:\n").unwrap().1;
    assert!(policy.contains("[checkout]\n    setup = \"npm ci\""), "{printed}");
    repo.commit(".board.toml", policy);
    repo.board("audit").ok();
}
