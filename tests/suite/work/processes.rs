//! Agents that hang, and runners that are stopped or killed.

use rstest::rstest;

use super::steps::*;
use crate::support::Repo;

/// Starts children that leave its process group or drop its environment, and lists them all in `~/pids`.
const SPAWNS: &str = "
    perl -e 'setpgrp; sleep 600' & away=$!
    env -i sleep 600 & bare=$!
    echo $$ $away $bare >>~/pids";

fn is_hanging(repo: &Repo) -> bool {
    read(repo, "pids").ends_with('\n')
}

#[rstest]
#[case::silent("--stall 1s", "trap '' TERM; sleep 600", "stalled")]
#[case::noisy("--timeout 2s", "while :; do echo busy; sleep 0.1; done", "ran out of time")]
fn an_agent_that_hangs_is_ended_with_all_that_it_started(
    project: Repo,
    #[case] option: &str,
    #[case] hangs: &str,
    #[case] reason: &str,
) {
    let id = project.id("add Fix");
    work(
        &project,
        &format!("--land {option}"),
        &format!("test $try = 1 || exit; {SOUND}; {SPAWNS}; {hangs}"),
    );
    assert_eq!(survivors(&project), [""; 0]);
    assert_eq!(project.state(&id), "done");
    assert!(read(&project, "brief").contains(reason), "{}", read(&project, "brief"));
}

#[rstest]
fn a_silent_agent_that_changes_files_has_not_stalled(project: Repo) {
    project.id("add Fix");
    let body = "for n in $(seq 50); do echo $n >>new.txt; sleep 0.1; done";
    assert_eq!(work(&project, "--stall 3s", body)["failed_tries"], 0);
}

#[rstest]
fn what_an_agent_leaves_running_is_ended(project: Repo) {
    project.id("add Fix");
    assert_eq!(work(&project, "", &format!("{SOUND}; {SPAWNS}"))["submitted"], 1);
    assert_eq!(survivors(&project), [""; 0]);
}

#[rstest]
fn the_agent_of_a_dropped_card_is_ended(project: Repo) {
    let id = project.id("add Fix");
    let runner = spawn(&project, &format!("work {}", agent(&project, &format!("{SPAWNS}; wait"))));
    until(|| is_hanging(&project));
    project.board(&format!("drop {id} 'Not needed' --force")).ok();
    finish(&project, runner).ok();
    assert_eq!(survivors(&project), [""; 0]);
}

#[rstest]
fn after_ctrl_c_an_agent_may_finish_and_no_other_starts(project: Repo) {
    let ids = ["One", "Two"].map(|title| project.id(&format!("add {title}")));
    let body = format!("kill -INT $PPID; sleep 1; {SOUND}");
    project.board(&format!("work {}", agent(&project, &body))).exits(130);
    assert_eq!(ids.map(|id| project.state(&id)), ["submitted", "open"]);
}

#[rstest]
fn a_second_ctrl_c_stops_it_and_keeps_its_work(project: Repo) {
    let id = project.id("add Fix");
    let body = format!(
        "test $try = 1 || exit; {SOUND}; {SPAWNS}; while kill -INT $PPID; do sleep 0.3; done"
    );
    project.board(&format!("work {}", agent(&project, &body))).exits(130);
    assert_eq!(survivors(&project), [""; 0]);
    let card = project.card(&id);
    assert!(card["state"] == "open" && card["tries"].is_null(), "{card}");
    assert_eq!(work(&project, "--land", &body)["landed"], 1);
}

#[rstest]
fn after_a_kill_no_agent_is_left_and_a_restart_carries_on(
    project: Repo,
    #[values(1, 2)] slots: usize,
) {
    let ids = ["One", "Two"].map(|title| project.id(&format!("add {title}")));
    let body = format!("test $try = 1 || exit; {SOUND}; {SPAWNS}; wait");
    let mut runner = spawn(&project, &format!("work -j 2 {}", agent(&project, &body)));
    until(|| read(&project, "pids").lines().count() == 2);
    runner.kill().unwrap();
    runner.wait().unwrap();
    until(|| survivors(&project).is_empty());
    let summary = work(&project, &format!("-j {slots} --land"), &body);
    assert_eq!([&summary["landed"], &summary["failed_tries"]], [2, 0]);
    assert!(ids.iter().all(|id| project.card(id)["tries"].is_null()));
}

#[rstest]
fn a_restart_ends_an_agent_that_outlived_the_watchdog(project: Repo) {
    project.id("add Fix");
    let both = "$PPID $(ps -A -o pid= -o ppid= -o args= | awk -v runner=$PPID '$2 == runner && /__watchdog/ {print $1}')";
    let body =
        format!("test $try = 1 || exit; {SOUND}; {SPAWNS}; set -- {both}; kill -KILL $2 $1; wait");
    assert_eq!(project.board(&format!("work {}", agent(&project, &body))).code, None);
    assert_eq!(survivors(&project).len(), 3);
    assert_eq!(work(&project, "--land", &body)["landed"], 1);
    assert_eq!(survivors(&project), [""; 0]);
}

#[rstest]
fn a_second_runner_in_the_clone_has_slots_of_its_own(project: Repo) {
    ["One", "Two"].iter().for_each(|title| drop(project.id(&format!("add {title}"))));
    let body =
        format!("pwd >>~/folders; until test $(wc -l <~/runs) = 2; do sleep 0.05; done; {SOUND}");
    let command = format!("work --land {}", agent(&project, &body));
    for runner in [(); 2].map(|()| spawn(&project, &command)) {
        finish(&project, runner).ok();
    }
    let folders = read(&project, "folders");
    assert!(folders.contains("slot-0") && folders.contains("slot-1"), "{folders}");
    assert_eq!(project.json("")["counts"]["done"], 2);
}
