//! The tested tree is the one that `git add -A && git write-tree` would give.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, World, repo, world};

fn sh(repo: &Repo, script: &str) {
    let output = repo.command("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

/// Runs a command, and checks that it left the index alone and named what `reveal` and `git add` give.
#[track_caller]
fn assert_as_added(repo: &Repo, reveal: &str) {
    let index = || std::fs::read(repo.path.join(".git/index")).ok();
    let before = index();
    let tested = evidence(repo, "-- true", 0)["tree"].take();
    assert_eq!(index(), before);
    sh(repo, &format!("{reveal}\ngit add -A"));
    assert_eq!(tested, repo.git("write-tree"));
}

const COMMIT: &str = "git add -A; git commit -qm Before";
const SUBMODULE: &str = "git init -q s; echo a >s/a; git -C s add a; git -C s commit -qm A";

#[rstest]
#[case::edits("mkdir -p d/e; echo a >d/e/a; echo b >b", "rm -r d; echo c >>b; mkdir n; : >n/new")]
#[case::staged("echo a >a", "git mv a b; echo c >c; git add c; echo d >>c; : >i; git add -N i")]
#[case::undone(
    "echo a >a",
    "echo b >a; : >n; git add .; echo a >a; rm n; git rm -q --cached README"
)]
#[case::modes(": >a; : >b; chmod +x b", "chmod +x a; chmod -x b; : >c; chmod +x c")]
#[case::no_modes(
    ": >a; chmod +x a",
    "git config core.fileMode false; chmod -x a; echo a >a; : >c; chmod +x c"
)]
#[case::links("ln -s x a; : >b", "rm a b; echo a >a; ln -s nowhere b; ln -s . c")]
#[case::no_links("ln -s x a", "git config core.symlinks false; rm a; printf y >a")]
#[case::folders(": >a; mkdir b; : >b/f", "rm -r a b; mkdir a; : >a/f; : >b")]
#[case::line_ends(
    r"printf 'a\r\n' >a",
    r"echo '* text=auto' >.gitattributes; printf 'b\r\n' | tee -a a >b"
)]
#[case::filters(
    "echo '*.u filter=up' >.gitattributes",
    "git config filter.up.clean 'tr a-z A-Z'; echo a >a.u"
)]
#[case::ignored("echo '*.o' >.gitignore", ": >a.o; : >b.o; git add -f b.o; echo b >b.o")]
#[case::names(
    ": >' a b'",
    r#"echo a | tee ' a b' ./-x '*' 'q"\' é "$(printf 'n\nl\tt')" ':(top)'"#
)]
#[case::submodule(SUBMODULE, "git -C s commit -q --allow-empty -m B; : >s/untracked")]
#[case::nested_repository(": >a", SUBMODULE)]
#[case::split_index(": >a", "git config core.splitIndex true; git add .; echo a >a")]
fn it_is_what_git_would_add(repo: Repo, #[case] committed: &str, #[case] changed: &str) {
    sh(&repo, &format!("{committed}\n{COMMIT}\n{changed}"));
    assert_as_added(&repo, "");
}

#[rstest]
fn so_it_is_in_a_conflict(repo: Repo) {
    let sides =
        format!("git switch -qc b; echo b >README; {COMMIT}; git switch -q main; echo a >README");
    sh(&repo, &format!("{sides}; {COMMIT}; ! git merge b"));
    assert_as_added(&repo, "");
}

#[rstest]
fn so_it_is_before_the_first_commit_and_with_sha_256(world: World) {
    world.at("").git("init -q --object-format=sha256 new");
    world.at("new").write("a", "a");
    assert_as_added(&world.at("new"), "");
}

#[rstest]
fn changes_that_git_overlooks_count(repo: Repo) {
    let hide =
        "git update-index --assume-unchanged a b same; git update-index --skip-worktree c same";
    sh(&repo, &format!("echo a | tee a b c same; {COMMIT}; {hide}; echo new | tee a c; rm b"));
    let reveal =
        "git update-index --no-assume-unchanged a b; git update-index --no-skip-worktree c";
    assert_as_added(&repo, reveal);
}

#[rstest]
fn what_a_sparse_checkout_leaves_out_is_not_deleted(repo: Repo) {
    let sparse = "git sparse-checkout set --sparse-index in";
    sh(&repo, &format!("mkdir in out; : >in/a; : >out/a; {COMMIT}; {sparse}; echo a >in/a"));
    assert_as_added(&repo, "");
}

#[rstest]
fn a_submodule_with_changes_matches_no_commit(repo: Repo) {
    sh(&repo, &format!("{SUBMODULE}; {COMMIT}; echo b >s/a"));
    assert_ne!(evidence(&repo, "-- true", 0)["tree"], repo.git("rev-parse HEAD^{tree}"));
}

#[rstest]
fn uncommitted_content_is_not_stored(repo: Repo) {
    repo.write("draft", "not for the repository");
    repo.board("run -- true").ok();
    assert!(!stores(&repo, "not for the repository"));
}
