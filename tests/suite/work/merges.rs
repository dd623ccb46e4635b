//! Earlier work into which the trunk is merged, and submodules.

use rstest::rstest;

use super::steps::*;
use crate::support::Repo;

/// At the first try the agent runs `mine`, and the trunk gains `theirs`. Later tries run `then`.
fn collide(project: &Repo, mine: &str, theirs: &str, then: &str) -> String {
    let trunk =
        format!("cd '{}'; {theirs}; git add .; git commit -qm Trunk", project.path.display());
    let body = format!("if test $try = 1; then {mine}; {trunk}; else {then}; fi");
    work(project, "--land", &body);
    body
}

#[rstest]
#[case::staged("echo mine >app.txt", "echo theirs >app.txt", "git add .")]
#[case::committed("echo mine >app.txt", "echo theirs >app.txt", "git commit -qam Merge")]
#[case::binary("printf 'a\\0mine' >app.txt", "printf 'a\\0theirs' >app.txt", "true")]
#[case::deleted("echo mine >app.txt", "rm app.txt", "true")]
fn a_conflict_that_nobody_resolved_never_lands(
    project: Repo,
    #[case] mine: &str,
    #[case] theirs: &str,
    #[case] then: &str,
) {
    let id = project.id("add Fix");
    collide(&project, mine, theirs, then);
    assert_eq!(concern(&project, &id), "exhausted");
    assert!(read(&project, "brief").contains("conflicts"));
}

#[rstest]
#[case("printf 'a\\0both' >app.txt")]
#[case("git add app.txt")]
fn a_conflict_without_markers_can_be_resolved(project: Repo, #[case] then: &str) {
    let id = project.id("add Fix");
    collide(&project, "printf 'a\\0mine' >app.txt", "printf 'a\\0theirs' >app.txt", then);
    assert_eq!(project.state(&id), "done");
}

#[rstest]
#[case("echo tidy >>sql/1; echo tidy >>sql/2")]
#[case("git checkout HEAD sql/1; git rm -qf sql/2")]
fn the_trunks_off_limits_files_stay_as_it_has_them(project: Repo, #[case] stray: &str) {
    project.write("sql/1", "old\n");
    project.commit(".board.toml", format!("{POLICY}[checks.off-limits]\npaths = ['sql/**']\n"));
    let id = project.id("add Fix");
    let theirs = "echo theirs >app.txt; echo new >sql/1; echo new >sql/2";
    collide(&project, "echo mine >app.txt", theirs, &format!("echo both >app.txt; {stray}"));
    assert_eq!(project.state(&id), "done");
    assert_eq!(project.git("show main:sql/1 main:sql/2 main:app.txt"), "new\nnew\nboth");
}

#[rstest]
fn what_cannot_be_committed_is_there_at_the_next_try(project: Repo) {
    let id = project.id("add Fix");
    let then = "if test $try = 2; then echo hours >more; git-board ask 'Which?'; else echo both >app.txt; fi";
    let body = collide(&project, "echo mine >app.txt", "echo theirs >app.txt", then);
    project.board(&format!("answer {id} Both")).ok();
    work(&project, "--land", &body);
    assert_eq!(project.git("show main:more main:app.txt"), "hours\nboth");
}

#[rstest]
#[case("echo edit >>sub/lib")]
#[case("cd sub; echo edit >>lib; git commit -qam Edit")]
fn a_change_in_a_submodule_reaches_neither_the_trunk_nor_the_next_card(
    project: Repo,
    #[case] edit: &str,
) {
    let library = project.world.init("library", "");
    library.commit("lib", "lib\n");
    project.git("config --global protocol.file.allow always");
    project.git("submodule -q add ../library sub");
    project.git("commit -qm Library");
    let [first, second] = ["add First -p 1", "add Second"].map(|command| project.id(command));
    work(&project, "--land", &format!("{SOUND}; test $GIT_BOARD_CARD = {second} || {{ {edit}; }}"));
    assert_eq!(concern(&project, &first), "exhausted");
    assert_eq!(project.git("diff --name-only main~ main"), format!("{second}.txt"));
}
