//! Our hooks live beside the user's, and leave without a trace.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rstest::rstest;
use snapbox::str;

use super::steps::{assert_hook_confirms, script, submit, take_log};
use crate::support::{Repo, repo};

/// The mode and content of everything below a folder whose path mentions hooks.
pub fn files(dir: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let mut found = BTreeMap::new();
    for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let text = path.to_string_lossy();
        if (text.contains("hooks") || text.contains("husky")) && !text.contains(".git/board") {
            let target = path.read_link().map(|target| target.display().to_string());
            let content = target.or_else(|_| fs::read_to_string(&path)).unwrap_or_default();
            found.insert(path.clone(), (metadata.permissions().mode(), content));
        }
        if metadata.is_dir() && !path.ends_with("objects") {
            found.extend(files(&path));
        }
    }
    found
}

/// Installs twice and uninstalls. The user's post-merge hook must log `logged` throughout.
#[track_caller]
pub fn assert_round_trip(repo: &Repo, logged: &str) {
    let root = repo.world.root();
    let before = files(root);
    repo.board("hooks install").ok();
    let installed = files(root);
    repo.board("hooks install").ok();
    assert_eq!(files(root), installed);
    assert_eq!(repo.git("status --porcelain"), "");
    assert_hook_confirms(repo, "first");
    assert_eq!(take_log(repo), logged);

    repo.board("hooks uninstall").ok();
    assert_eq!(files(root), before);
    submit(repo, "second");
    repo.git("switch -q main");
    assert!(!repo.run("git merge -q second").ok().stderr.contains("Confirmed"));
    assert_eq!(take_log(repo), logged);
}

#[rstest]
#[case::ends_in_exit("#!/bin/sh\necho ran $1 >>~/log\nexit 0\n")]
#[case::strict_with_no_last_line_end("#!/usr/bin/env sh\nset -eu\nexec echo ran $1 >>~/log")]
#[case::no_first_line("echo ran $1 >>~/log\n")]
#[case::another_interpreter("#!/usr/bin/env -S nice sh\necho ran $1 >>~/log\n")]
fn beside_an_existing_hook(repo: Repo, #[case] hook: &str) {
    script(&repo, ".git/hooks/post-merge", hook);
    assert_round_trip(&repo, "ran 0\n");
}

#[rstest]
#[ignore = "needs python3 on PATH"]
fn beside_a_python_hook(repo: Repo) {
    let hook = "#!/usr/bin/env python3\nimport os, sys\n\
                text = open(os.path.join(os.path.dirname(__file__), 'word')).read()\n\
                print(text, sys.argv[1], file=open(os.path.expanduser('~/log'), 'a'))\n";
    script(&repo, ".git/hooks/post-merge", hook);
    repo.write(".git/hooks/word", "ran");
    assert_round_trip(&repo, "ran 0\n");
}

#[rstest]
#[case::by_its_name("echo ran $(basename $0) >>~/log")]
#[case::by_its_neighbours("for part in \"$0\".d/*; do \"$part\"; done")]
#[case::by_its_place("\"$(dirname \"$0\")/../../tools/part\"")]
fn beside_a_linked_hook_that_finds_its_way(repo: Repo, #[case] body: &str) {
    for part in ["tools/part", ".git/hooks/post-merge.d/part"] {
        script(&repo, part, "#!/bin/sh\necho ran post-merge >>~/log\n");
    }
    script(&repo, "tools/dispatch", &format!("#!/bin/sh\n{body}\n"));
    repo.commit("README", "With tools\n");
    symlink("../../tools/dispatch", repo.path.join(".git/hooks/post-merge")).unwrap();
    assert_round_trip(&repo, "ran post-merge\n");
}

#[rstest]
fn a_disabled_hook_stays_disabled(repo: Repo) {
    repo.write(".git/hooks/post-merge", "#!/bin/sh\necho ran >>~/log\n");
    assert_round_trip(&repo, "");
}

#[rstest]
fn in_a_configured_folder(repo: Repo, #[values("--local", "--global")] scope: &str) {
    script(&repo, "../home/my hooks/post-merge", "#!/bin/sh\necho ran >>~/log\n");
    repo.git(&format!("config {scope} core.hooksPath '~/my hooks'"));
    assert_eq!(repo.json("hooks")["global"], true);
    assert_round_trip(&repo, "ran\n");
}

#[rstest]
fn a_shared_folders_hooks_leave_other_repositories_alone(repo: Repo) {
    repo.git("config --global core.hooksPath '~/hooks'");
    repo.board("init").ok();
    let other = repo.world.init("other", "");
    assert_eq!(other.run("git commit -q --allow-empty -m Quiet").ok().stderr, "");
    assert!(!other.path.join(".git/board").exists());
}

#[rstest]
fn a_tracked_folder_gets_lines_to_add_and_no_change(repo: Repo) {
    script(&repo, ".githooks/post-merge", "#!/bin/sh\n");
    repo.commit("README", "With hooks\n");
    repo.git("config core.hooksPath .githooks");
    let status = repo.json("hooks install");
    assert_eq!(repo.git("status --porcelain"), "");
    let hooks = status["hooks"].as_array().unwrap();
    let add = &hooks.iter().find(|hook| hook["name"] == "post-merge").unwrap()["add"];
    let [file, line] = ["file", "line"].map(|key| add[key].as_str().unwrap());
    repo.commit(file, format!("#!/bin/sh\n{line}\n"));
    assert_hook_confirms(&repo, "fix");
}

#[rstest]
fn hooks_that_are_turned_off_stay_off(repo: Repo) {
    repo.git("config core.hooksPath /dev/null");
    repo.board("hooks install").ok().says(str![[r#"
Hooks are not installed in /dev/null: post-checkout, post-commit, post-merge, post-rewrite, pre-push. Without them, the next command confirms what landed.

"#]]);
    repo.board("hooks uninstall").ok();
}

#[rstest]
fn start_never_edits_the_users_hooks_unasked(repo: Repo) {
    script(&repo, ".git/hooks/pre-push", "#!/bin/sh\n");
    let before = files(&repo.path);
    let run = repo.board("start --new Fix").ok();
    assert!(run.stderr.contains("git board init"), "{run}");
    assert_eq!(files(&repo.path), before);
}

#[rstest]
fn the_users_later_edits_survive_uninstall(repo: Repo) {
    repo.board("hooks install").ok();
    let path = repo.path.join(".git/hooks/post-merge");
    let ours = fs::read_to_string(&path).unwrap();
    assert!(ours.starts_with("#!/bin/sh\n") && !ours.contains('\r'));
    fs::write(&path, ours + "echo mine\n").unwrap();
    repo.board("hooks uninstall").ok();
    assert_eq!(fs::read_to_string(path).unwrap(), "#!/bin/sh\necho mine\n");
}

#[rstest]
fn with_no_hooks_the_next_command_confirms_everything(repo: Repo) {
    repo.board("hooks uninstall").ok();
    for branch in ["one", "two"] {
        submit(&repo, branch);
        repo.git("switch -q main");
    }
    assert_eq!(repo.run("git merge -q one two").ok().stderr, "");
    assert_eq!(repo.board("list").ok().stderr.matches("Confirmed").count(), 2);
}

#[rstest]
#[case::conflicted_merge(&["merge fix", "checkout --theirs fix.txt", "commit -qam Merge"])]
#[case::rebase_onto_it(&["rebase -q -Xtheirs fix"])]
fn other_ways_of_merging_confirm_at_once(repo: Repo, #[case] commands: &[&str]) {
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.commit(if commands.len() > 1 { "fix.txt" } else { "other" }, "other");
    let said: String =
        commands.iter().map(|line| repo.run(&format!("git {line}")).stderr).collect();
    assert_eq!(said.matches(&format!("Confirmed {id}")).count(), 1, "{said}");
}

#[rstest]
fn a_broken_board_never_fails_a_git_command(repo: Repo) {
    submit(&repo, "fix");
    repo.git("config board.name 'not a name'");
    for command in ["switch -q main", "merge -q fix", "commit -q --amend -m Again"] {
        repo.run(&format!("git {command}")).ok();
    }
}
