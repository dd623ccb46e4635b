//! Evidence belongs to the committed tree, also where git would not write that tree again.

use rstest::rstest;

use crate::proof::steps::{GATE, adopt, begin, submit};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn a_file_committed_with_the_wrong_line_ends_does_not_stop_done(repo: Repo) {
    repo.commit("notes.md", "a\r\nb\r\n");
    repo.write(".gitattributes", "*.md text eol=lf\n");
    repo.git("add .gitattributes");
    repo.git("commit -qm Attributes");
    repo.git("update-index --assume-unchanged notes.md");
    adopt(&repo, GATE);
    let id = begin(&repo, "fix");
    repo.commit("fix.txt", "fix");
    repo.board("done").ok();
    let tree = repo.git("rev-parse HEAD^{tree}");
    assert_eq!(repo.card(&id)["submission"]["proof"]["tree"], tree);
}

#[rstest]
#[ignore = "needs git-filter-repo"]
fn a_confirmation_verifies_after_all_of_history_is_filtered(team: Team) {
    let Team { ana, remote, .. } = &team;
    ana.commit("secret.pem", "key");
    adopt(ana, GATE);
    ana.git("push -q");
    ana.board("sync").ok();
    let id = submit(ana, "fix");
    ana.board("land").ok();

    let mirror = remote.clone_as("mirror", "--mirror --no-local");
    mirror.git("filter-repo --force --invert-paths --path secret.pem");
    mirror.git(&format!("push -q --mirror --force '{}'", remote.path.display()));
    assert_eq!(ana.refusal("sync"), "epoch");
    let undecided = ana.board("verify").ok();
    assert!(undecided.stdout.contains("Verified 1") && undecided.stderr.contains("--keep"));
    assert_eq!(ana.refusal("verify --fetch"), "epoch");
    ana.board("sync --keep remote").ok();
    assert_eq!(ana.json("verify")["verified"], 1);
    assert_eq!(ana.state(&id), "done");
}
