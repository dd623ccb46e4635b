//! Batches, and who is blamed when one fails.

use rstest::{fixture, rstest};
use snapbox::str;

use super::steps::*;
use crate::proof::steps::{runs, script, verdict};
use crate::support::{Repo, Team, repo, team};

#[fixture]
fn project(repo: Repo) -> Repo {
    adopt(&repo);
    repo
}

#[rstest]
fn a_batch_is_tested_once_and_each_card_is_its_own_commit(
    project: Repo,
    #[values("", "--squash")] option: &str,
) {
    let ids = ["a", "b", "c"].map(|name| submit(&project, name));
    project.board(&format!("edit {} --priority 0", ids[2])).ok();
    project.board(&format!("land --all {option}")).ok();
    assert_eq!(landed(&project), ["c", "a", "b"]);
    assert_eq!(ids.map(|id| project.state(&id)), ["done"; 3]);
    assert_eq!(runs(&project), 1);
    project.board("land --all").says(str![[r#"
No card is waiting to land.

"#]]);
}

#[rstest]
fn only_the_named_cards_land(project: Repo) {
    let [a, _, c] = ["a", "b", "c"].map(|name| submit(&project, name));
    assert_eq!(project.refusal(&format!("land {a} zzzz")), "unknown_card");
    project.board(&format!("land {c} {a} {c}")).says(str![[r#"
Landed v5mggv65k4 c
Landed 385e2y7qkm a
! Testing 2 cards on main (2 in the queue)
! Running test on the merge: sh -e ~/gate

"#]]);
    assert_eq!(landed(&project), ["a", "c"]);
}

#[rstest]
fn a_guilty_card_is_sent_back_and_the_rest_go_on(project: Repo) {
    let ids = ["a", "b", "bad", "c"].map(|name| submit(&project, name));
    project.board("land --all").says(str![[r#"
Landed 385e2y7qkm a
Landed rz14ty92a5 b
Landed pmp3rj3rcp c
! Testing 4 cards on main (4 in the queue)
! Running test on the merge: sh -e ~/gate
! bad
! Testing 2 cards on main (4 in the queue)
! Running test on the merge: sh -e ~/gate
! Testing yg2gw50gaa on main (4 in the queue)
! Running test on the merge: sh -e ~/gate
! bad
! Testing pmp3rj3rcp on main (2 in the queue)
! Running test on the merge: sh -e ~/gate
! Testing yg2gw50gaa on main (1 in the queue)
! Running test on the merge: sh -e ~/gate
! bad
! error: yg2gw50gaa cannot land: GATE-FAIL: merged with the trunk, gate test did not pass: exit 1
! hint: `git board output --event 5hdqs2cwqjderhx8` shows what it printed; fix that, commit, and try again
? 1

"#]]);
    assert_eq!(landed(&project), ["a", "b", "c"]);
    let attention = project.json("")["attention"].take();
    assert_eq!(titles_in(&attention), ["bad"]);
    assert_eq!([&attention[0]["reason"], &attention[0]["who"]], ["gate_failed", "holder"]);
    assert!(project.board(&format!("output {}", ids[2])).ok().stdout.contains("bad"));

    let before = runs(&project);
    submit(&project, "d");
    assert_eq!(titles_in(&project.json("land --all")["waiting"]), ["bad"]);
    assert_eq!(runs(&project), before + 1);

    project.git("switch -q bad");
    project.git("mv bad good");
    project.git("commit -qm Mend");
    done(&project, &ids[2]);
    project.board("land --all").ok();
    assert_eq!(project.state(&ids[2]), "done");
}

#[rstest]
#[case::one_card(&["a"], 1)]
#[case::twice(&["a"], 2)]
#[case::a_batch(&["a", "b", "c"], 1)]
fn a_chance_failure_blames_nobody(project: Repo, #[case] names: &[&str], #[case] times: usize) {
    names.iter().for_each(|name| drop(submit(&project, name)));
    let fails = format!("test -e a && echo >>~/failed && test $(wc -l <~/failed) -le {times}");
    during(&project, &format!("if {fails}; then exit 1; fi"));
    project.board("land --all").ok();
    assert_eq!(project.json("")["counts"]["done"], names.len());
}

#[rstest]
fn a_card_that_was_sent_back_lands_when_it_is_named_and_passes(project: Repo) {
    let [a, b] = ["a", "b"].map(|name| submit(&project, name));
    project.commit("earlier", "");
    during(&project, "test ! -e b");
    assert_eq!(project.refusal(&format!("land {b}")), "gate_failed");
    during(&project, "");
    project.commit("other", "");
    project.board(&format!("land {b} {a}")).ok();
    assert_eq!([project.state(&a), project.state(&b)], ["done"; 2]);
}

#[rstest]
fn on_a_red_trunk_only_its_fix_lands(project: Repo) {
    let ids = ["a", "b", "c"].map(|name| submit(&project, name));
    project.commit("broken", "");
    let landings = project.board("--json land --all").exits(1).json();
    assert_eq!(titles_in(&landings["refused"]), ["a", "b", "c"]);
    assert_eq!(ids.clone().map(|id| verdict(&project, &id)), ["MAIN-RED"; 3]);
    project.board("").says(str![[r#"
Needs attention
  The trunk is red: gate test fails there, so only work that mends it lands; `git board output --event htqwncmam69xs6bk` shows how

Claimed here
  385e2y7qkm  submitted  P2  ana  a
  rz14ty92a5  submitted  P2  ana  b
  v5mggv65k4  submitted  P2  ana  c

3 submitted

"#]]);

    // The trunk is tried again, and the cards that did not mend it are not.
    let before = runs(&project);
    project.board("land --all").exits(1);
    assert_eq!(runs(&project), before + 2);

    submit(&project, "mended");
    project.board("land --all").ok();
    assert_eq!(landed(&project), ["Change broken", "mended", "a", "b", "c"]);
    assert_eq!(runs(&project), before + 4);
    assert!(project.json("")["red_trunk"].is_null());
}

#[rstest]
fn work_to_which_the_red_gate_does_not_apply_waits_too(repo: Repo) {
    let gates = "[gates.code]\nrun = 'test ! -e broken'\npaths = ['src']\n\
                 [gates.docs]\nrun = 'true'\npaths = ['docs']\n";
    repo.commit(".board.toml", gates);
    let id = submit(&repo, "docs");
    repo.commit("broken", "");
    repo.board("run code --trunk").exits(1);
    assert_eq!(repo.refusal(&format!("land {id}")), "gate_failed");
}

#[rstest]
fn a_trunk_that_was_red_for_a_passing_reason_holds_nobody_back(project: Repo) {
    let ids = ["a", "b"].map(|name| submit(&project, name));
    during(&project, "exit 1");
    project.board("land --all").exits(1);
    during(&project, "");
    project.board("land --all").ok();
    assert_eq!(ids.map(|id| project.state(&id)), ["done"; 2]);
}

#[rstest]
fn a_conflict_is_recorded_once_what_it_conflicts_with_has_landed(project: Repo) {
    let bad = submit(&project, "bad");
    project.git("switch -q bad");
    project.commit("shared", "Of the bad card\n");
    done(&project, &bad);
    submit_from(&project, "main", "a", "shared");
    let b = submit_from(&project, "main", "b", "shared");
    project.board("land --all").exits(1);
    assert_eq!(landed(&project), ["a"]);
    let attention = project.json("")["attention"].take();
    let of_b = attention.as_array().unwrap().iter().find(|it| it["card"]["id"] == b).unwrap();
    assert_eq!(
        [&of_b["reason"], &of_b["paths"][0], &of_b["who"]],
        ["conflict", "shared", "holder"]
    );
    assert!(
        project
            .board(&format!("prime {b}"))
            .ok()
            .stdout
            .contains("conflicts with the trunk in shared")
    );

    project.git("switch -q b");
    project.git("merge -q -X ours main");
    done(&project, &b);
    project.board(&format!("land {b}")).ok();
}

#[rstest]
fn a_stack_lands_in_order_in_one_run(project: Repo, #[values("", "--squash")] option: &str) {
    let a = submit(&project, "a");
    let b = submit_from(&project, "a", "b", "a");
    let c = submit(&project, "c");
    project.board(&format!("edit {b} --priority 1")).ok();
    project.board(&format!("edit {c} --priority 0 --after {b}")).ok();
    project.board(&format!("land {c} {b} {a} {option}")).ok();
    assert_eq!(landed(&project), ["a", "b", "c"]);
    assert_eq!(runs(&project), 1);
}

#[rstest]
fn what_rests_on_a_guilty_card_waits_and_is_not_blamed(project: Repo) {
    submit(&project, "bad");
    let upper = submit_from(&project, "bad", "upper", "upper");
    submit(&project, "free");
    let landings = project.board("--json land --all").exits(1).json();
    assert_eq!(titles_in(&landings["refused"]), ["bad"]);
    assert_eq!(titles_in(&landings["waiting"]), ["upper"]);
    assert_eq!(verdict(&project, &upper), "WAIT-PARENT");
    assert_eq!(landed(&project), ["free"]);
}

#[rstest]
fn cards_behind_a_change_of_policy_are_judged_by_the_new_one(project: Repo) {
    project.git("switch -qc strict");
    let strict = project.id("start --new strict");
    project.commit(".board.toml", format!("{POLICY}[gates.lint]\nrun = 'test ! -e a'\n"));
    done(&project, &strict);
    submit(&project, "a");
    project.board("land --all").exits(1);
    assert_eq!(landed(&project), ["strict"]);
}

#[rstest]
fn each_target_has_its_own_batches(project: Repo) {
    project.git("branch release");
    submit(&project, "a");
    let fix = submit(&project, "fix");
    project.board(&format!("edit {fix} --target release")).ok();
    project.board("land --all").ok();
    assert_eq!(landed(&project), ["a"]);
    assert_eq!(project.git("log -1 --format=%s release"), "fix");
}

#[rstest]
fn work_that_is_submitted_while_its_gate_fails_is_not_blamed(project: Repo) {
    let id = submit(&project, "bad");
    let mend = format!(
        "cd '{}' && git switch -q bad && git mv bad good && git commit -qm Mend && \
         SUBMITTING=1 git-board done {id}",
        project.path.display()
    );
    during(&project, &format!("if test $(wc -l <~/runs) = 4; then ({mend}); fi"));
    assert_eq!(project.json(&format!("land {id}"))["card"]["state"], "done");
}

#[rstest]
#[case::one_card("git diff --name-only $2 $3 | grep ^b$", &["a", "c"], 4)]
#[case::every_push("true", &[], 4)]
fn a_servers_refusal_stops_only_what_it_must(
    team: Team,
    #[case] refuses: &str,
    #[case] expected: &[&str],
    #[case] expected_runs: usize,
) {
    adopt(&team.ana);
    team.ana.git("push -q");
    for name in ["a", "b", "c"] {
        submit(&team.ana, name);
    }
    let hook = format!("#!/bin/sh\nif {refuses}; then echo Not here; exit 1; fi\n");
    script(&team.remote, "hooks/update", &hook);
    let run = team.ana.board("land --all").exits(1);
    assert!(run.stderr.contains("Not here"), "{run}");
    assert_eq!(landed(&team.remote), expected);
    assert_eq!(runs(&team.ana), expected_runs);
}
