//! What a landing's commit holds and says.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::verdict;
use crate::support::{Repo, World, repo, world};

#[rstest]
#[case(
    "--squash",
    "Signed-off-by: Ben <ben@example.com>\nChange-Id: I1\nFixes: #7\n\
                    Reviewed-by: Cy <cy@example.com>\nCo-authored-by: Ben <ben@example.com>"
)]
#[case("", "Signed-off-by: Ben <ben@example.com>\nReviewed-by: Cy <cy@example.com>")]
fn it_has_the_trailers_of_its_commits(repo: Repo, #[case] option: &str, #[case] expected: &str) {
    adopt(&repo);
    repo.git("switch -qc work");
    let id = repo.id("start --new Work");
    let signed = "--trailer 'Signed-off-by: Ben <ben@example.com>'";
    for (file, options) in [
        ("a", "--author 'Ben <ben@example.com>' --trailer Change-Id:I1 --trailer Fixes:#7"),
        (
            "b",
            "--trailer Change-Id:I2 --trailer Card:other --trailer 'Reviewed-by: Cy <cy@example.com>'",
        ),
    ] {
        repo.write(file, file);
        repo.git("add -A");
        repo.git(&format!("commit -qm Work {signed} {options}"));
    }
    done(&repo, &id);
    repo.board(&format!("land {option}")).ok();
    let head = repo.git("rev-parse work");
    let message = format!("Work\n\n{expected}\nCard: {id}\nHead: {head}");
    assert_eq!(repo.git("log -1 --format=%B main"), message);
}

#[rstest]
fn a_secret_in_a_title_stays_out_of_it(repo: Repo) {
    adopt(&repo);
    let secret = "Zq8vTr41mmPx7Lw2Kd9s";
    let id = submit(&repo, "fix");
    repo.board(&format!("edit {id} --title 'Rotate {secret}'")).ok();
    repo.with_env("API_TOKEN", secret).board(&format!("land {id}")).ok();
    assert_eq!(landed(&repo), ["Rotate [redacted]"]);
}

fn merges_by_the_trunks_attributes(repo: &Repo, file: &str) {
    adopt(repo);
    let id = submit_from(repo, "main", "work", "docs/notes");
    repo.commit("docs/notes", "The trunk's\n");
    repo.git("switch -qc unrelated");
    repo.commit(file, "notes merge=union\n");
    assert_eq!(verdict(repo, &id), "GATE-CONFLICT");
    repo.git("branch -f main");
    repo.git("switch -q work");
    repo.board(&format!("land {id}")).ok();
    assert_eq!(repo.git("show main:docs/notes"), "The trunk's\nThe work of work");
}

#[rstest]
fn it_merges_by_the_trunks_attributes(
    repo: Repo,
    #[values(".gitattributes", "docs/.gitattributes")] file: &str,
) {
    merges_by_the_trunks_attributes(&repo, file);
}

#[rstest]
fn so_it_does_with_a_git_that_cannot_be_told_a_commit_for_them(repo: Repo) {
    let real = repo.run("sh -c 'command -v git'").ok().stdout;
    let path = repo.run("printenv PATH").ok().stdout;
    let old = format!(
        "#!/bin/sh\ntest \"$1\" != version || exec echo git version 2.39.5\nexec {} \"$@\"\n",
        real.trim()
    );
    crate::proof::steps::script(&repo, "../bin/git", &old);
    let repo =
        repo.with_env("PATH", format!("{}/bin:{}", repo.world.root().display(), path.trim()));
    merges_by_the_trunks_attributes(&repo, "docs/.gitattributes");
}

#[rstest]
fn work_whose_merge_changes_nothing_is_not_merged(repo: Repo) {
    adopt(&repo);
    let id = submit(&repo, "fix");
    repo.git("merge -q -s ours fix");
    let tip = repo.git("rev-parse main");
    assert_eq!(titles_in(&repo.json("land --all")["waiting"]), ["fix"]);
    assert_eq!(repo.refusal(&format!("land {id}")), "cannot_tell");
    assert_eq!(repo.git("rev-parse main"), tip);
}

#[rstest]
fn the_users_own_attributes_resolve_no_conflict(
    world: World,
    #[values("../home/.config/git/attributes", ".git/info/attributes", "merge.default")]
    place: &str,
    #[values("", "--object-format=sha256")] options: &str,
) {
    let repo = world.init("repo", options);
    if place == "merge.default" {
        repo.git("config merge.default union");
    } else {
        repo.write(place, "notes merge=union\n");
    }
    merges_by_the_trunks_attributes(&repo, ".gitattributes");
}

#[rstest]
fn a_driver_that_the_trunk_names_is_still_the_users(repo: Repo) {
    adopt(&repo);
    repo.write(".git/info/attributes", "notes -merge\n");
    repo.git("config merge.theirs.driver 'cp %B %A'");
    repo.commit(".gitattributes", "notes merge=theirs\n");
    let id = submit_from(&repo, "main", "work", "notes");
    repo.commit("notes", "The trunk's\n");
    repo.worktree("linked").board(&format!("land {id}")).ok();
    assert_eq!(repo.git("show main:notes"), "The work of work");
}
