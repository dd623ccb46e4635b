//! Checkouts whose files are not the commit's bytes: sparse ones, and those with filters.

use rstest::rstest;

use crate::proof::steps::{adopt, begin, evidence};
use crate::support::{Repo, repo};

/// The gate fails if any file has the word that `in/work` has, as `out/old` does for "taken".
fn sparse(repo: &Repo, work: &str) {
    repo.write("in/keep", "");
    repo.write("out/old", "taken\n");
    adopt(repo, "[gates.test]\nrun = '! grep -rqs -f in/work out/old'\n");
    repo.git("sparse-checkout set in");
    begin(repo, "fix");
    repo.commit("in/work", work);
}

#[rstest]
fn a_pass_on_part_of_the_files_proves_nothing(repo: Repo) {
    sparse(&repo, "free\n");
    repo.write("in/work", "taken\n");
    let run = repo.board("run test").ok();
    assert!(run.stderr.contains("counts for no commit"), "{run}");
    repo.git("commit -qam Clash");
    assert_eq!(repo.refusal("done"), "gate_failed");
}

#[rstest]
#[case("taken\n", 1)]
#[case("free\n", 0)]
fn a_clean_sparse_checkout_has_all_of_its_commit_tested(
    repo: Repo,
    #[case] work: &str,
    #[case] code: i32,
) {
    sparse(&repo, work);
    assert_eq!(evidence(&repo, "test", code)["tree"], repo.git("rev-parse HEAD^{tree}"));
    repo.board("done").exits(code);
}

#[rstest]
#[case::line_ends("core.autocrlf true", "kept\r\n")]
#[case::clean_filter("filter.strip.clean 'grep -v output'", "kept\noutput\n")]
fn a_file_that_git_would_store_unchanged_does_not_stop_done(
    repo: Repo,
    #[case] setting: &str,
    #[case] saved: &str,
) {
    repo.git(&format!("config {setting}"));
    repo.commit(".gitattributes", "notebook filter=strip\n");
    begin(&repo, "fix");
    repo.commit("notebook", "kept\n");
    repo.write("notebook", format!("{saved}more\n"));
    assert_eq!(repo.refusal("done"), "uncommitted");
    repo.write("notebook", saved);
    assert_eq!(repo.git("status --porcelain"), "M notebook");
    repo.board("done").ok();
}
