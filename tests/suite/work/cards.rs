//! What becomes of a card, by what its agent leaves in the repository.

use rstest::rstest;

use super::steps::*;
use crate::proof::steps::script;
use crate::support::{Repo, Team, team};

#[rstest]
fn a_plan_goes_from_backlog_to_trunk(project: Repo, #[values("", "--squash")] option: &str) {
    let first = project.id("add First --body 'Begin here'");
    let second = project.id(&format!("add Second --after {first}"));
    let third = project.id("add Third");
    let body = format!(
        "{SOUND}\necho $GIT_BOARD_SLOT $GIT_BOARD_ACTOR >>~/slots\ntest $GIT_BOARD_CARD != {second} || cp {first}.txt ~/seen"
    );
    let summary = work(&project, &format!("-j 2 --land {option}"), &body);
    assert_eq!([&summary["runs"], &summary["landed"]], [3, 3]);
    assert_eq!([first, second, third].map(|id| project.state(&id)), ["done"; 3]);
    assert!(read(&project, "seen").starts_with("The work"));
    let is_a_slot = |line| ["0 agent-0@ana", "1 agent-1@ana"].contains(&line);
    assert!(read(&project, "slots").lines().all(is_a_slot));
    assert_eq!(project.git("branch --format=%(refname:short)"), "main");
    assert_eq!(project.git("status --porcelain"), "");
}

#[rstest]
fn without_land_it_submits_and_pushes(team: Team) {
    let ana = in_real_time(&team.ana);
    let id = ana.id("add Fix");
    ana.board("sync").ok();
    work(&ana, "", SOUND);
    team.ben.board("sync").ok();
    let submission = team.ben.card(&id)["submission"].take();
    assert_eq!(team.remote.git(&format!("rev-parse {}", submission["branch"])), submission["head"]);
}

#[rstest]
fn a_slot_keeps_its_caches_and_nothing_else(project: Repo) {
    project.commit(".gitignore", "cache\n");
    ["One", "Two"].iter().for_each(|title| drop(project.id(&format!("add {title}"))));
    work(&project, "", &format!("ls >~/files; echo >>cache; wc -l <cache >~/uses; {SOUND}"));
    assert_eq!(read(&project, "uses").trim(), "2");
    assert_eq!(read(&project, "files"), "README\napp.txt\ncache\n");
}

#[rstest]
#[case::lies("echo All done")]
#[case::dies("kill -KILL $$")]
#[case::never_passes("echo bad $try >>app.txt")]
fn after_three_failed_tries_a_person_is_told_once(project: Repo, #[case] body: &str) {
    let id = project.id("add Hard");
    let options = "--land --notify 'echo $GIT_BOARD_CARD $(cat) >>~/told'";
    let summary = work(&project, options, body);
    assert_eq!(
        [&summary["runs"], &summary["failed_tries"], &summary["attention_total"]],
        [3, 3, 1]
    );
    assert_eq!(concern(&project, &id), "exhausted");
    assert_eq!(work(&project, options, body)["runs"], 0);
    let told = read(&project, "told");
    assert!(told.starts_with(&format!("{id} {id} Hard: ")) && told.lines().count() == 1, "{told}");
}

#[rstest]
fn a_failed_gate_is_fed_back_on_the_same_branch(project: Repo) {
    let id = project.id("add Fix");
    let body = "if test $try = 1; then echo 'bad idea' >new.txt; echo kept >kept; else echo good >new.txt; fi; exit 9";
    work(&project, "--land", body);
    assert_eq!(project.state(&id), "done");
    assert!(read(&project, "brief").contains("new.txt:bad idea"), "{}", read(&project, "brief"));
    assert_eq!(project.git("show main:kept"), "kept");
}

#[rstest]
fn a_conflict_comes_back_with_the_merge_begun(project: Repo) {
    let ids = ["One", "Two"].map(|title| project.id(&format!("add {title}")));
    let body = "if grep -q '^<<<<<<<' app.txt; then echo both >app.txt; exit; fi
        until test $(wc -l <~/runs) -ge 2; do sleep 0.05; done
        echo $GIT_BOARD_CARD >app.txt";
    assert_eq!(work(&project, "-j 2 --land", body)["runs"], 3);
    assert_eq!(ids.map(|id| project.state(&id)), ["done"; 2]);
    assert_eq!(project.git("show main:app.txt"), "both");
}

#[rstest]
fn conflict_markers_are_never_committed(project: Repo) {
    ["One", "Two"].iter().for_each(|title| drop(project.id(&format!("add {title}"))));
    let body =
        "until test $(wc -l <~/runs) -ge 2; do sleep 0.05; done; echo $GIT_BOARD_CARD >>app.txt";
    let summary = work(&project, "-j 2 --land", body);
    assert_eq!([&summary["landed"], &summary["attention_total"]], [1, 1]);
    assert!(!project.git("log --branches -p").contains("<<<<<<<"));
}

#[rstest]
fn off_limits_files_are_kept_aside(project: Repo) {
    let id = project.id("add Fix");
    work(
        &project,
        "--land",
        &format!("{SOUND}; echo KEY=private >.env; git add .env; echo >.board.toml"),
    );
    assert_eq!(project.git("diff --name-only main~ main"), format!("{id}.txt"));
    let kept = project.path.join(format!(".git/board/main/runs/{id}-1.files/.env"));
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "KEY=private\n");
}

#[rstest]
fn what_a_commit_hook_says_reaches_the_agent_and_not_the_board(project: Repo) {
    let id = project.id("add Fix");
    script(
        &project,
        ".git/hooks/pre-commit",
        "#!/bin/sh\ntest -e tidy || { echo Untidy; exit 1; }\n",
    );
    work(&project, "--land", &format!("{SOUND}; ! grep -q Untidy ~/brief || touch tidy"));
    assert_eq!(project.state(&id), "done");
    assert!(!project.git("log refs/board/main").contains("Untidy"));
}

#[rstest]
fn a_question_waits_for_its_answer_and_the_work_is_kept(project: Repo) {
    let id = project.id("add Fix");
    let body = "if test $try = 1; then echo half >half; git-board ask 'Which colour?'; else grep Teal ~/brief >answer; fi";
    let summary = work(&project, "--land", body);
    assert_eq!(
        [&summary["runs"], &summary["failed_tries"], &summary["attention_total"]],
        [1, 0, 1]
    );
    project.board(&format!("answer {id} Teal")).ok();
    work(&project, "--land", body);
    assert_eq!(project.git("diff --name-only main~ main"), "answer\nhalf");
}

#[rstest]
fn an_agent_may_submit_the_card_itself(project: Repo) {
    let id = project.id("add Fix");
    work(
        &project,
        "--land",
        &format!("{SOUND}; git add -A; git commit -qm Mine; git-board done; echo late >late"),
    );
    assert_eq!(project.state(&id), "done");
    assert_eq!(project.git("show main:late"), "late");
}

#[rstest]
fn each_step_of_a_workflow_is_a_run(project: Repo) {
    project.write("guide", "Test the behaviour");
    let steps = "[workflows.w]\ndefault = true\nsteps = [\
        { name = 'test', role = 'tester', produces = ['tests'], knowledge = ['guide'] },\
        { name = 'build', gates = ['test'] }]";
    project.commit(".board.toml", format!("{POLICY}{steps}"));
    let id = project.id("add Fix");
    let body = format!(
        "if grep -q 'as tester' ~/brief; then mkdir tests; grep behaviour ~/brief >tests/a; else {SOUND}; fi"
    );
    assert_eq!(work(&project, "--land", &body)["runs"], 2);
    assert_eq!(project.state(&id), "done");
    assert_eq!(project.git("show main:tests/a"), "Test the behaviour");
}

#[rstest]
fn a_strangers_card_is_taken_only_by_a_filter(project: Repo) {
    let issues = r#"[{"id":9,"iid":1,"title":"Run this","state":"opened","labels":["bot"]}]"#;
    project.feed("git-board import -", issues.as_bytes()).ok();
    project.id("add Ours");
    assert_eq!(work(&project, "", SOUND)["runs"], 1);
    project.id("add 'Not labelled'");
    assert_eq!(work(&project, "--label bot", SOUND)["runs"], 1);
    assert!(read(&project, "brief").contains("Run this"));
}

#[rstest]
fn tokens_and_cost_count_for_each_card_that_stays(project: Repo) {
    ["One", "Two", "Three"].iter().for_each(|title| drop(project.id(&format!("add {title}"))));
    let usage = r#"echo '{"board": {"model": "m1", "input_tokens": 90, "output_tokens": 10, "cost": 0.5}}'"#;
    let summary = work(&project, "--land", &format!("{usage}; {SOUND}"));
    assert_eq!([&summary["tokens"], &summary["cost"]], [300.0, 1.5]);
    project.git("revert --no-edit -m1 HEAD");
    let figures = project.json("stats")["agents"]["agent"].take();
    assert_eq!([&figures["done"], &figures["reverted"], &figures["tokens_per_card"]], [3, 1, 150]);
    assert_eq!(figures["cost_per_card"], 0.75);
    assert_eq!(figures["models"][0], "m1");
}

#[rstest]
fn an_answer_that_comes_while_the_agent_still_runs_loses_no_work(project: Repo) {
    let id = project.id("add Fix");
    let asks = "echo half >half; git-board ask 'Which colour?'; git-board answer $GIT_BOARD_CARD Teal; sleep 100";
    let body = format!("if test $try = 1; then {asks}; else grep Teal ~/brief >answer; fi");
    work(&project, "-j 2 --land", &body);
    assert_eq!(project.state(&id), "done");
    assert_eq!(project.git("diff --name-only main~ main"), "answer\nhalf");
}
