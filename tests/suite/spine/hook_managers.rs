//! The hooks under the real husky, lefthook and pre-commit.

use rstest::rstest;

use super::hooks::assert_round_trip;
use super::steps::{assert_hook_confirms, take_log};
use crate::support::{Repo, repo};

/// A manager's tracked file, which makes post-merge log a line, and its install command.
type Manager = [&'static str; 3];

const HUSKY: Manager = [".husky/post-merge", "echo ran >>~/log\n", "husky"];
const LEFTHOOK: Manager = [
    "lefthook.yml",
    "skip_lfs: true\npost-merge:\n  commands:\n    log:\n      run: echo ran >>~/log\n",
    "lefthook install",
];
const PRE_COMMIT: Manager = [
    ".pre-commit-config.yaml",
    "repos:\n- repo: local\n  hooks:\n  - {id: log, name: log, language: system, always_run: true, \
     stages: [post-merge], entry: sh -c 'echo ran >>~/log'}\n",
    "pre-commit install -t post-merge",
];

#[rstest]
#[case::husky(HUSKY)]
#[case::lefthook(LEFTHOOK)]
#[case::pre_commit(PRE_COMMIT)]
#[ignore = "needs husky, lefthook and pre-commit on PATH"]
fn ours_come_second(repo: Repo, #[case] manager: Manager) {
    let [file, text, install] = manager;
    repo.commit(file, text);
    repo.run(install).ok();
    assert_round_trip(&repo, "ran\n");
}

#[rstest]
#[case::husky(HUSKY)]
#[case::lefthook(LEFTHOOK)]
#[case::pre_commit(PRE_COMMIT)]
#[ignore = "needs husky, lefthook and pre-commit on PATH"]
fn ours_come_first(repo: Repo, #[case] manager: Manager) {
    let [file, text, install] = manager;
    repo.commit(file, text);
    repo.board("init").ok();
    for branch in ["first", "second"] {
        repo.run(install).ok();
        repo.board("hooks install").ok();
        assert_hook_confirms(&repo, branch);
        assert_eq!(take_log(&repo), "ran\n");
    }
    repo.board("hooks uninstall").ok();
    let left = super::hooks::files(&repo.path);
    assert!(left.values().all(|(_, text)| !text.contains("git-board git-hook")), "{left:?}");
}

#[rstest]
#[ignore = "needs husky on PATH"]
fn the_printed_lines_outlast_huskys_next_install(
    repo: Repo,
    #[values(".husky", "config/git")] dir: &str,
) {
    repo.run(&format!("husky {dir}")).ok();
    for hook in repo.json("hooks install")["hooks"].as_array().unwrap() {
        let [file, line] = ["file", "line"].map(|key| hook["add"][key].as_str().unwrap());
        repo.commit(file, line);
    }
    repo.run(&format!("husky {dir}")).ok();
    assert_hook_confirms(&repo, "fix");
}
