//! A gate's checkout holds exactly the tree, whatever the user's has and whatever ran there before.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, repo};

const DESCRIBE: &str = "git rev-parse HEAD; git status --porcelain --ignored; git ls-files -v; \
    find . | sort; find . -type f -perm -100; cat README far/file";

#[rstest]
#[case::edit("echo more >> README")]
#[case::same_size_and_time("cp -p README ../old; echo B project > README; touch -r ../old README")]
#[case::mode("chmod +x README")]
#[case::removal("rm -r far")]
#[case::link("rm -r far; ln -s / far")]
#[case::litter("mkdir -p a/b empty; touch a/b/c ignored far/new; chmod 500 a/b")]
#[case::staged("touch new; git add new")]
#[case::commit("echo more >> README; git commit -qam More")]
#[case::skipped("git update-index --skip-worktree README; echo more >> README")]
#[case::assumed("git update-index --assume-unchanged README; echo more >> README")]
#[case::sparse("git sparse-checkout set near")]
#[case::repositories("git init -q far; git init -q other")]
#[case::attributes("echo '* text eol=crlf' > .gitattributes; rm README")]
#[case::lock("touch \"$(git rev-parse --git-dir)/index.lock\"")]
#[case::detached("rm .git")]
fn nothing_that_a_gate_did_stays(repo: Repo, #[case] damage: &str) {
    repo.write(".gitignore", "ignored\n");
    repo.write("far/file", "far\n");
    adopt(&repo, "");
    let pristine = passes(&repo, DESCRIBE);
    on_trunk(&repo, &format!("{damage}; touch ~/damaged"));
    assert!(home(&repo, "damaged").exists());
    assert_eq!(passes(&repo, DESCRIBE), pristine);
    assert_eq!(repo.git("status --porcelain"), "");
}

#[rstest]
fn only_the_files_that_differ_are_written(repo: Repo) {
    repo.write("gone/file", "");
    adopt(&repo, "");
    passes(&repo, "touch ~/before");
    repo.git("rm -qr gone");
    repo.commit("README", "Changed\n");
    let newer = passes(&repo, "test ! -e gone; find . -type f -newer ~/before ! -name .git");
    assert_eq!(newer, "./README");
}

#[rstest]
fn the_users_sparse_cone_and_own_settings_do_not_apply(repo: Repo) {
    repo.write("far/file", "far\n");
    adopt(&repo, "");
    repo.git("sparse-checkout set --sparse-index near");
    repo.git("config --worktree core.autocrlf true");
    repo.git("config core.sparseCheckout true");
    assert_eq!(passes(&repo, "wc -c < far/file"), "4");
}

#[rstest]
fn files_are_written_again_when_their_conversion_changes(repo: Repo) {
    repo.write("docs/a.txt", "a\n");
    adopt(&repo, "");
    let size = || passes(&repo, "wc -c < docs/a.txt");
    assert_eq!(size(), "2");
    repo.commit("docs/.gitattributes", "*.txt text eol=crlf\n");
    assert_eq!(size(), "3");
    repo.write(".git/info/attributes", "*.txt -text -eol filter=twice\n");
    assert_eq!(size(), "2");
    repo.git("config filter.twice.smudge 'sed p'");
    assert_eq!(size(), "4");
}

#[rstest]
fn a_filter_finds_its_key(repo: Repo) {
    add_keyed_filter(&repo);
    adopt(&repo, "");
    for _ in 0..2 {
        assert_eq!(passes(&repo, "touch secret; git diff --exit-code; cat secret"), "plain");
    }
}

#[rstest]
fn settings_for_the_repositorys_path_apply(repo: Repo) {
    adopt(&repo, "");
    repo.write("../home/work", "[user]\nname = At work\n");
    repo.git(&format!("config --global 'includeIf.gitdir:{}/.path' work", repo.path.display()));
    assert_eq!(passes(&repo, "git config user.name"), "At work");
}

#[rstest]
fn submodules_follow_the_commit(repo: Repo) {
    add_submodule(&repo);
    adopt(&repo, "");
    on_trunk(&repo, "touch inner/litter inner/deep/litter; echo more >> inner/deep/README");
    let clean = "test ! -e inner/litter; test ! -e inner/deep/litter; cat inner/deep/README";
    assert_eq!(passes(&repo, clean), "A project");

    // This commit is only in the user's copy.
    repo.cd("inner").commit("README", "Newer\n");
    repo.git("commit -qam Newer");
    assert_eq!(passes(&repo, "cat inner/README"), "Newer");

    repo.git("rm -q inner");
    repo.commit("inner/plain", "");
    assert_eq!(passes(&repo, "ls -A inner"), "plain");
    repo.git("revert --no-edit HEAD");
    assert_eq!(passes(&repo, "test ! -e inner/plain; cat inner/README"), "Newer");
}

#[rstest]
fn a_submodule_that_the_user_never_checked_out_is_there_unless_it_is_turned_off(repo: Repo) {
    add_submodule(&repo);
    adopt(&repo, "");
    let clone = repo.clone_as("clone", "");
    passes(&clone, "test -e inner/deep/README");
    clone.git("config submodule.inner.update none");
    assert_eq!(passes(&clone, "ls -A inner"), "");
}

#[rstest]
#[ignore = "needs git-lfs on PATH"]
fn large_files_are_there_for_a_user_who_has_only_pointers(repo: Repo) {
    repo.git("lfs install --skip-repo");
    repo.git("lfs track '*.bin'");
    repo.write("large.bin", "large");
    adopt(&repo, "");
    repo.git("lfs install --skip-repo --skip-smudge");
    let clone = repo.clone_as("clone", "").with_env("GIT_LFS_SKIP_SMUDGE", "1");
    clone.git("config lfs.fetchExclude '*.bin'");
    for _ in 0..2 {
        assert_eq!(passes(&clone, "cat large.bin"), "large");
    }
}
