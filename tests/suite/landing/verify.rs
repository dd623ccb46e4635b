//! Confirmations written with plain git, and a server that refuses to lose the board.

use rstest::rstest;
use serde_json::json;

use super::histories::*;
use crate::support::Repo;

/// Writes a confirmation of `id` by the trunk's tip, as anybody with a shell can.
pub(super) fn forge_confirmation(repo: &Repo, id: &str, method: &str) {
    let (card, trunk) = (repo.card(id), repo.git("rev-parse origin/main"));
    let other_id = card["stamp"].as_str().unwrap().chars().map(|_| 'a').collect::<String>();
    let event = json!({
        "kind": "observe", "card": id, "id": other_id, "actor": "ana", "at": card["updated"],
        "subject": card["submission"]["id"], "state": "done", "method": method,
        "commit": trunk, "committed": card["updated"], "trunk": trunk,
    });
    let message = format!("observe {id}\n\n{event}\n\nBoard-Format: 1\n");
    let write = "git commit-tree refs/board/main^{tree} -p refs/board/main";
    let commit = repo.feed(write, message.as_bytes()).ok().stdout;
    repo.git(&format!("update-ref refs/board/main {commit}"));
}

#[rstest]
fn true_confirmations_are_verified_in_any_clone(project: Project) {
    project.submit(two_commits);
    project.land(By::Squash);
    project.ana.board("sync").ok();
    for clone in [&project.ana, &project.runner("ci")] {
        assert_eq!(clone.json("verify --fetch")["verified"], 1);
    }
}

#[rstest]
fn a_forged_confirmation_fails_here_and_is_flagged_where_it_arrives(
    project: Project,
    #[values("ancestry", "squash", "replay", "forge", "amended")] method: &str,
) {
    let Project { ana, .. } = &project;
    let id = project.submit(two_commits);
    project.push(|ben| ben.commit("notes", "note\n"));
    ana.git("fetch -q");
    forge_confirmation(ana, &id, method);
    assert_eq!(flag(ana, "verify", 1)["kind"], "disputed");
    ana.git("push -q --no-verify origin refs/board/main");

    let ci = project.runner("ci");
    assert!(ci.board("sync").ok().stderr.contains("disputed"));
    assert_eq!(ci.json("")["attention"][0]["flag"]["kind"], "disputed");
    assert_eq!(flag(&ci, "verify", 1)["card"], id);
}

#[rstest]
fn only_the_commits_can_verify_a_replay(project: Project) {
    let id = project.submit(one_commit);
    project.push(one_commit_beside_another);
    project.ana.board("sync").ok();
    assert_eq!(standing(&project.ana, &id), "done by replay");
    project.ana.board("verify").ok();
    let ci = project.runner("ci");
    assert_eq!(flag(&ci, "verify --fetch", 3)["kind"], "cannot_tell");
    ci.git("fetch -q ../ana fix");
    ci.board("verify").ok();
}

#[cfg(unix)]
#[rstest]
fn the_server_hook_refuses_a_rewind_and_a_deletion(project: Project) {
    use std::os::unix::fs::PermissionsExt;

    let Project { ana, remote, .. } = &project;
    remote.write("hooks/pre-receive", include_str!("../../../git-hooks/pre-receive"));
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(remote.path.join("hooks/pre-receive"), executable).unwrap();
    project.submit(one_commit);
    let published = remote.git("rev-parse refs/board/main");
    let board = "refs/board/main";
    let reordered =
        ana.git(&format!("commit-tree -m Join -p {board}~ -p {board} {board}^{{tree}}"));
    for (source, refusal) in [
        ("refs/board/main~", "may only move forward"),
        (reordered.as_str(), "may only move forward"),
        ("", "may not be deleted"),
    ] {
        let push = ana.run(&format!("git push -f --no-verify origin {source}:{board}")).exits(1);
        assert!(push.stderr.contains(refusal), "{push}");
    }
    assert_eq!(remote.git("rev-parse refs/board/main"), published);

    let cat = project.runner("cat");
    for clone in [&cat, ana] {
        clone.board("add More").ok();
        clone.board("sync").ok();
    }
    project.push(|ben| ben.git("commit -q --amend -m 'Branches are not its concern'"));
    assert_eq!(remote.git("rev-parse refs/board/main"), ana.git("rev-parse refs/board/main"));
}
