//! What the web page says, read from its file.

use rstest::rstest;

use super::submit;
use crate::support::{Repo, repo};

fn page(repo: &Repo) -> String {
    repo.board("web -o ../page.html").ok();
    std::fs::read_to_string(repo.path.join("../page.html")).unwrap()
}

#[rstest]
#[case("--ff-only", "<b>unknown</b>")]
#[case("--no-ff", "<b>3h</b>")]
fn a_wait_is_dated_by_a_landing_commit(repo: Repo, #[case] merge: &str, #[case] wait: &str) {
    submit(&repo, "Fix", "fix");
    repo.world.wait(3 * 3600);
    repo.git(&format!("merge -q {merge} fix"));
    let page = page(&repo);
    assert!(page.contains(&format!("</svg>{wait}")), "{page}");
}

#[rstest]
fn a_cards_own_text_is_shown_as_written(repo: Repo) {
    let id = repo.id("add Parse --criterion 'Keeps `ticks`'");
    repo.board(&format!("note {id} Parse")).ok();
    let page = page(&repo);
    assert!(page.contains("<dd>[ ] Keeps `ticks`</dd>"), "{page}");
    assert_eq!(page.matches("<blockquote>Parse</blockquote>").count(), 1, "{page}");
}

#[rstest]
fn a_finding_says_whether_it_still_holds(repo: Repo) {
    let theirs = repo.worktree("theirs").actor("ben");
    let id = theirs.id("start --new Fix --scope 'src/**'");
    for stray in ["kept", "mended", "waived"] {
        theirs.write(stray, "work\n");
    }
    theirs.board("check");
    std::fs::remove_file(theirs.path.join("mended")).unwrap();
    theirs.board("waive scope waived --reason Needed").ok();
    let states = || {
        let page = page(&repo);
        let findings = page.split("tripped the scope check (").skip(1);
        findings.map(|rest| rest.split_once(')').unwrap().0.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(states(), ["open", "mended", "waived"], "uncommitted files count");
    theirs.git("add -A");
    theirs.git("commit -qm Work");
    theirs.board("done").ok();
    assert_eq!(states(), ["open", "mended", "waived"]);
    repo.board(&format!("reopen {id}")).ok();
    assert_eq!(states()[..2], ["cannot tell whether it is mended"; 2]);
}
