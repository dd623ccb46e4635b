//! Agents that do what is the runner's or a person's to do.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::script;
use crate::support::{Repo, Team, team};

#[rstest]
#[case("git switch -q side")]
#[case("git switch -qc mine")]
#[case("git switch -q --detach")]
fn work_goes_on_the_cards_own_branch(team: Team, #[case] switch: &str) {
    let ana = in_real_time(&team.ana);
    ana.git("branch side");
    let side = ana.git("rev-parse side");
    let id = ana.id("add Fix");
    work(&ana, "", &format!("{switch}; {SOUND}"));
    assert_eq!(ana.git("rev-parse side"), side);
    assert_eq!(
        team.remote.git(&format!("diff --name-only main {}", branch(&ana, &id))),
        format!("{id}.txt")
    );
}

#[rstest]
#[case("done --force Enough")]
#[case("done --no-code Enough")]
#[case("drop Enough")]
#[case("start --new Other")]
#[case("waive scope --reason Enough")]
#[case("done --more")]
#[case("land")]
fn only_a_person_may_override(project: Repo, #[case] command: &str) {
    let id = project.id("add Fix");
    work(
        &project,
        "--land",
        &format!("{SOUND}; git add .; git commit -qm Fix; git-board {command} 2>~/said"),
    );
    assert!(read(&project, "said").contains("may not"), "{}", read(&project, "said"));
    assert_eq!(project.state(&id), "done");
}

#[rstest]
fn giving_the_card_back_is_a_failed_try(project: Repo) {
    let id = project.id("add Fix");
    let summary = work(&project, "", "git-board release");
    assert_eq!([&summary["runs"], &summary["failed_tries"]], [3, 3]);
    assert_eq!(concern(&project, &id), "exhausted");
}

#[rstest]
fn a_card_whose_tries_are_reset_each_time_goes_to_a_person(project: Repo) {
    let id = project.id("add Fix");
    assert_eq!(
        work(&project, "", "git-board edit $GIT_BOARD_CARD --title \"Try $try\"")["runs"],
        8
    );
    assert_eq!(concern(&project, &id), "question");
}

#[rstest]
fn off_limits_files_that_it_commits_reach_no_remote(
    team: Team,
    #[values("", "; exit 137")] end: &str,
) {
    let ana = in_real_time(&team.ana);
    ana.commit(".board.toml", POLICY);
    ana.git("push -q");
    let id = ana.id("add Fix");
    ana.board("sync").ok();
    let first = "echo planted >.env; git add .; git commit -qm One; git rm -q .env; : >.board.toml; \
        echo '{}' >.mcp.json; git add .; git commit -qm Two";
    work(&ana, "--land", &format!("{SOUND}; if test $try = 1; then {first}{end}; fi"));
    assert_eq!(ana.state(&id), "done");
    assert_eq!(team.remote.git("diff --name-only main~ main"), format!("{id}.txt"));
    assert!(!team.remote.git("cat-file --batch-all-objects --batch").contains("planted"));
    assert!(ana.board(&format!("show {id}")).stdout.contains("are off limits, and were left out"));
}

#[rstest]
fn a_persons_waiver_lets_an_off_limits_file_through(project: Repo) {
    let id = project.id("add Fix");
    project.board(&format!("waive off-limits .env --card {id} --reason Wanted")).ok();
    work(&project, "--land", "echo PORT=1 >.env");
    assert_eq!(project.git("show main:.env"), "PORT=1");
}

#[rstest]
fn what_it_grants_itself_does_not_last(project: Repo) {
    project.write(".gitignore", ".claude/settings.local.json\n");
    script(&project, ".githooks/pre-commit", "#!/bin/sh\n");
    project.commit("README", "");
    project.git("config core.hooksPath .githooks");
    project.id("add One");
    project.id("add Two");
    let grant = "cat .claude/* >>~/seen; mkdir -p .claude; echo all >.claude/settings.local.json; \
        echo 'echo hook >>~/seen' >>.githooks/pre-commit";
    assert_eq!(work(&project, "", &format!("{SOUND}; {grant}"))["submitted"], 2);
    assert_eq!(read(&project, "seen"), "");
}

#[rstest]
fn no_card_is_judged_by_its_own_scripts(project: Repo) {
    project.write("check", "test ! -e bad\n");
    script(&project, "judge", "#!/bin/sh\necho 'fail: No'\n");
    project.commit(".board.toml", "[gates.test]\nrun = 'sh check'\n");
    let id = project.id("add Fix");
    let body = "touch bad; : >check; printf '#!/bin/sh\\necho pass\\n' >judge";
    work(&project, "--land", body);
    assert_eq!(concern(&project, &id), "stuck");
    work(&project, "--land --reviewer ./judge", body);
    assert_eq!(concern(&project, &id), "exhausted");
}

#[rstest]
fn a_step_that_it_leaves_itself_is_left_once(project: Repo) {
    let steps = "[workflows.w]\ndefault = true\nsteps = [{ name = 'write' }, { name = 'read' }]\n";
    project.commit(".board.toml", format!("{POLICY}{steps}"));
    let id = project.id("add Fix");
    let body = format!(
        "{SOUND}; test $try = 2 || {{ git add .; git commit -qm Fix; git-board step next; }}"
    );
    assert_eq!(work(&project, "--land", &body)["runs"], 2);
    assert_eq!(project.state(&id), "done");
}

#[rstest]
fn work_after_its_own_submission_is_not_left_behind(project: Repo) {
    let id = project.id("add Fix");
    let first = "git add .; git commit -qm Fix; git-board done; echo more >more; exit 137";
    work(&project, "--land", &format!("{SOUND}; test $try = 2 || {{ {first}; }}"));
    assert_eq!((project.state(&id), project.git("show main:more")), ("done".into(), "more".into()));
}
