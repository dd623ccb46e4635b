//! A policy that cannot be read confirms nothing.

use rstest::rstest;

use super::merge;
use crate::proof::steps::{adopt, begin, submit};
use crate::support::{Repo, Team, repo, team};

const REVIEWED: &str = "[review]\nrequired = true\n";

#[rstest]
#[case::unknown_table(b"[not-a-table]\nx = 1\n")]
#[case::unknown_key(b"[review]\nrequierd = true\n")]
#[case::conflict_markers(b"<<<<<<< ours\n[review]\n=======\n>>>>>>> theirs\n")]
#[case::wrong_type(b"[review]\nrequired = 'yes'\n")]
#[case::not_text(b"[review]\nrequired = \xff\n")]
fn an_unreadable_policy_confirms_nothing_until_it_is_mended(
    repo: Repo,
    #[case] broken: &[u8],
    #[values("", REVIEWED)] mended: &str,
) {
    adopt(&repo, mended);
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.commit(".board.toml", broken);
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "landed");

    let status = repo.board("").ok();
    assert!(status.stdout.contains("Nothing can be confirmed: "), "{status}");
    assert!(status.stdout.contains(".board.toml"), "{status}");
    assert!(repo.json("")["policy_error"]["message"].is_string());
    for command in ["audit", "verify"] {
        let run = repo.board(command).exits(3);
        assert!(run.stderr.contains(".board.toml"), "{run}");
    }

    repo.commit(".board.toml", mended);
    if mended == REVIEWED {
        assert_eq!(repo.state(&id), "landed");
        repo.actor("ben").board(&format!("review {id} --pass")).ok();
    }
    assert_eq!(repo.state(&id), "done");
    assert_eq!(repo.json("verify")["verified"], 1);
}

#[rstest]
fn work_that_breaks_the_policy_is_not_confirmed_by_that(repo: Repo) {
    adopt(&repo, REVIEWED);
    let id = begin(&repo, "fix");
    repo.commit(".board.toml", "[review\n");
    repo.board("done");
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "landed");
}

#[rstest]
fn a_link_in_the_policys_place_is_unreadable(repo: Repo) {
    let id = submit(&repo, "fix");
    repo.git("switch -q main");
    repo.run("ln -s elsewhere.toml .board.toml").ok();
    repo.git("add .board.toml");
    repo.git("commit -qm Link");
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "landed");
}

#[rstest]
fn a_confirmed_card_stays_done_while_the_policy_is_unreadable(repo: Repo) {
    let id = submit(&repo, "fix");
    merge(&repo, "fix");
    assert_eq!(repo.state(&id), "done");
    repo.commit(".board.toml", "[review\n");
    let report = repo.board("--json verify").exits(3).json();
    assert_eq!(report["flags"].as_array().unwrap().len(), 0, "{report}");
    assert_eq!(repo.state(&id), "done");
}

#[rstest]
#[case::from_inside("pkg/web", "a")]
#[case::from_the_top(".", "pkg/web/a")]
fn a_policy_in_a_subfolder_is_pointed_out(repo: Repo, #[case] folder: &str, #[case] file: &str) {
    repo.commit("pkg/web/.board.toml", "[gates.test]\nrun = 'false'\n");
    let here = repo.cd(folder);
    begin(&here, "fix");
    here.commit(file, "");
    for command in ["done", "doctor"] {
        let run = here.board(command);
        assert!(run.to_string().contains("pkg/web/.board.toml"), "{run}");
    }
}

#[rstest]
fn work_cannot_free_itself_of_a_review_in_its_first_commit(repo: Repo) {
    adopt(&repo, REVIEWED);
    let id = begin(&repo, "fix");
    repo.commit(".board.toml", "");
    repo.commit("fix.txt", "fix");
    repo.board("done").ok();
    repo.git("switch -q main");
    repo.commit("other", "");
    repo.git("cherry-pick main..fix");
    assert_eq!(repo.state(&id), "landed");
}

#[rstest]
fn land_refuses_work_that_would_break_the_policy(repo: Repo) {
    adopt(&repo, "[gates.test]\nrun = 'true'\n");
    begin(&repo, "fix");
    repo.commit(".board.toml", "[review\n");
    repo.board("done").ok();
    let trunk = repo.git("rev-parse main");
    assert_eq!(repo.refusal("land"), "policy");
    assert_eq!(repo.git("rev-parse main"), trunk);
}

#[rstest]
fn a_clone_that_lacks_the_policy_cannot_tell_and_records_nothing(team: Team) {
    let Team { ana, remote, .. } = &team;
    remote.git("config uploadpack.allowFilter true");
    adopt(ana, "");
    ana.git("push -q");
    let id = submit(ana, "fix");
    ana.board("sync").ok();
    let partial = remote.clone_as("partial", "--no-local --filter=blob:none");
    partial.board("init").ok();
    ana.board("hooks uninstall").ok();
    merge(ana, "fix");
    ana.commit(".board.toml", "# Nothing yet.\n");
    ana.git("push -q");

    partial.git("fetch -q");
    let card = partial.card(&id);
    assert_eq!([&card["state"], &card["flag"]["kind"]], ["submitted", "cannot_tell"]);
    let hint = partial.json("")["policy_error"]["hint"].clone();
    assert_eq!(hint, "`git show origin/main:.board.toml` fetches it");
    partial.git("pull -q");
    partial.board("audit").ok();
    assert_eq!(partial.state(&id), "done");
}
