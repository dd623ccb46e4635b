//! The index is disposable, and the ref is the truth.

use std::fs;
use std::path::{Path, PathBuf};

use rstest::rstest;

use super::steps::{BOARD, add_many, notes, submit, tip, titles};
use crate::support::{Repo, repo};

fn index_files(repo: &Repo) -> Vec<PathBuf> {
    let files = repo.path.join(".git/board/main").read_dir().unwrap().map(|f| f.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.to_string_lossy().contains(".sqlite")).collect();
    assert!(!files.is_empty());
    files
}

fn rewrite(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[rstest]
#[case::deleted(|path: &Path| fs::remove_file(path).unwrap())]
#[case::emptied(|path: &Path| rewrite(path, Vec::clear))]
#[case::garbage(|path: &Path| rewrite(path, |bytes| bytes.fill(b'x')))]
#[case::truncated(|path: &Path| rewrite(path, |bytes| bytes.truncate(bytes.len() / 2)))]
#[case::zeroed_tail(|path: &Path| rewrite(path, |bytes| { let n = bytes.len(); bytes[n / 2..].fill(0) }))]
fn a_damaged_index_is_rebuilt_without_a_word(repo: Repo, #[case] damage: fn(&Path)) {
    add_many(&repo, 400);
    let id = repo.id("add Last");
    for (round, only) in [".sqlite", "-wal", ""].into_iter().enumerate() {
        let hit = || {
            let files = index_files(&repo);
            files.iter().filter(|f| f.to_string_lossy().ends_with(only)).for_each(|f| damage(f));
        };
        let before = repo.board("list --json --limit 0").stdout;
        hit();
        let after = repo.board("list --json --limit 0").ok();
        assert!(after.stdout == before && after.stderr.is_empty(), "{only}: {}", after.stderr);
        hit();
        assert_eq!(repo.board(&format!("note {id} Hello")).ok().stderr, "");
        assert_eq!(notes(&repo, &id).len(), round + 1);
    }
}

#[rstest]
fn reads_follow_the_ref_wherever_plain_git_moves_it(repo: Repo) {
    let id = repo.id("add One");
    let early = tip(&repo);
    repo.board(&format!("edit {id} --title Uno -l late")).ok();
    repo.board("add Two").ok();
    let late = tip(&repo);
    repo.git(&format!("update-ref {BOARD} {early}"));
    assert_eq!(titles(&repo, "list"), ["One"]);
    assert_eq!([titles(&repo, "search uno"), titles(&repo, "list -l late")], [[""; 0]; 2]);
    assert_eq!(titles(&repo, "search one"), ["One"]);
    repo.board("add Three").ok();
    assert_eq!(titles(&repo, "list"), ["One", "Three"]);
    repo.git(&format!("update-ref -d {BOARD}"));
    assert_eq!(titles(&repo, "list"), [""; 0]);
    repo.git(&format!("update-ref {BOARD} {late}"));
    repo.git("pack-refs --all");
    assert_eq!(titles(&repo, "list"), ["Uno", "Two"]);
}

#[rstest]
fn a_torn_ref_is_recovered_from_its_reflog(repo: Repo) {
    repo.board("add One").ok();
    repo.write(Path::new(".git").join(BOARD), "");
    repo.board("add Two").ok();
    assert_eq!(titles(&repo, "list"), ["One", "Two"]);
    repo.git("fsck");
}

#[rstest]
fn everyday_git_never_changes_a_card(repo: Repo) {
    repo.git("branch older");
    let id = submit(&repo, "fix");
    let (card, before) = (repo.card(&id), tip(&repo));
    repo.write("README", "edited");
    for command in [
        "stash -q",
        "switch -q older",
        "commit -q --allow-empty -m Aside",
        "rebase -q --force-rebase main",
        "reset -q --hard main",
        "stash pop -q",
        "worktree add -q --detach ../other",
        "clean -qfdx",
        "gc -q",
    ] {
        assert_eq!(repo.run(&format!("git {command}")).ok().stderr, "", "{command}");
    }
    assert_eq!((repo.cd("../other").card(&id), tip(&repo)), (card, before));
}

#[cfg(unix)]
#[rstest]
fn reads_work_where_nothing_can_be_written(
    repo: Repo,
    #[values("current", "behind", "missing", "garbage")] index: &str,
) {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    use crate::support::{BINARY, Run};
    const NOBODY: u32 = 65_534;

    let id = submit(&repo, "fix");
    repo.git("update-ref refs/heads/main fix");
    match index {
        "behind" => {
            let note = super::steps::event("note", &id, 1, r#""text":"Late""#);
            super::steps::append(&repo, note, "Board-Format: 1");
        }
        "missing" => fs::remove_dir_all(repo.path.join(".git/board")).unwrap(),
        "garbage" => index_files(&repo).iter().for_each(|path| match path.extension() {
            Some(extension) if extension == "sqlite" => rewrite(path, |bytes| bytes.fill(1)),
            _ => fs::remove_file(path).unwrap(),
        }),
        _ => {}
    }
    // Permissions do not bind root, and another user may not be able to reach the build folder.
    let is_root = repo.path.metadata().unwrap().uid() == 0;
    let mut program = BINARY.to_owned();
    if is_root {
        repo.run(&format!("cp '{BINARY}' ../git-board")).ok();
        repo.run(&format!("chown -R {NOBODY} ..")).ok();
        program = repo.world.root().join("git-board").display().to_string();
    }
    repo.run("chmod -R a-w .git").ok();
    let runs = ["list", &format!("show {id}"), "search fix", "log", "", "add More"].map(|line| {
        let mut command = repo.command(&program);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Run::new(&repo.world, line, &command.args(line.split_whitespace()).output().unwrap())
    });
    repo.run("chmod -R u+w .git").ok();
    let [reads @ .., write] = runs;
    assert_eq!(reads[1].stdout.contains("Late"), index == "behind");
    for read in reads {
        assert!(read.code == Some(0), "{read}");
        assert!(read.stderr.contains("which this clone cannot record"), "{read}");
        assert!(read.stdout.contains("submitted"), "{read}");
    }
    assert!(write.code == Some(1) && write.stderr.contains("cannot"), "{write}");
}
