//! Stacks, deliveries and a waiting `land`, where each merge is the forge's.

use rstest::rstest;

use crate::forge::mock::*;
use crate::forge::steps::*;
use crate::support::{Team, team};

const NO_QUEUE: Rules = Rules { queue: false, ..ALL_RULES };

/// Lands with `options` until the card is done.
#[track_caller]
fn land_until_done(project: &Project, id: &str, options: &str) {
    let mut said = String::new();
    for _ in 0..12 {
        (0..4).for_each(|_| project.forge.state().advance());
        said += &project.ana.board(&format!("land --all {options}")).to_string();
        if project.ana.state(id) == "done" {
            return;
        }
    }
    panic!("{said}");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_stack_that_edits_its_blockers_lines_outlasts_a_squash(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, Rules { approval: false, ..NO_QUEUE });
    let ana = &project.ana;
    let below = project.start("one\n");
    ana.board("done --open-pr").ok();
    let above = ana.id(&format!("add More --after {below}"));
    ana.board(&format!("start {above} --stack")).ok();
    ana.commit("fix.txt", "two\n");
    ana.board(&format!("done {above} --open-pr")).ok();
    land_until_done(&project, &above, "--squash");
    assert_eq!(project.on_trunk("fix.txt"), "two");
    assert!(ana.card(&above)["tries"].is_null());
    ana.board("verify --forge").ok();
}

#[rstest]
#[ignore = "needs gh"]
fn what_a_blocker_took_back_does_not_land_with_the_card_above(
    team: Team,
    #[values("unwanted.txt", "fix.txt")] spoiled: &str,
) {
    let project = Project::new(&team, Client::Gh, Rules { approval: false, ..NO_QUEUE });
    let ana = &project.ana;
    let lines = "1\n2\n3\n4\n5\n6\n7\n8\n";
    let below = project.start(lines);
    ana.commit(spoiled, format!("unwanted\n{lines}"));
    ana.board("done --open-pr").ok();
    let above = ana.id(&format!("add More --after {below}"));
    ana.board(&format!("start {above} --stack")).ok();
    let fix = std::fs::read_to_string(ana.path.join("fix.txt")).unwrap();
    ana.commit("fix.txt", format!("{fix}more\n"));
    ana.board(&format!("done {above} --open-pr")).ok();
    ana.git("switch -q fix");
    ana.git("reset -q --hard HEAD~");
    ana.board(&format!("done {below} --open-pr")).ok();
    land_until_done(&project, &above, "");
    assert_eq!(project.on_trunk("fix.txt"), format!("{lines}more"));
    assert_eq!(project.remote.git("ls-tree main unwanted.txt"), "");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn each_delivery_has_a_pull_request_of_its_own(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, Rules { approval: false, ..NO_QUEUE });
    let ana = &project.ana;
    let id = project.start("one\n");
    ana.board("done --more --open-pr").ok();
    ana.commit("fix.txt", "two\n");
    ana.board("done --open-pr").ok();
    assert_eq!(project.served(Request::is_creation), 1);
    land_until_done(&project, &id, "--squash");
    assert_eq!(project.on_trunk("fix.txt"), "two");
    assert_eq!(project.served(Request::is_creation), 2);
}

#[rstest]
#[ignore = "needs gh"]
fn work_that_was_made_on_the_trunk_gets_a_branch(team: Team) {
    let project = Project::new(&team, Client::Gh, ALL_RULES).with_reviewers();
    let id = project.ana.id("start --new Fix");
    project.ana.commit("fix.txt", "one\n");
    project.ana.board("done").ok();
    land_until_done(&project, &id, "");
    assert_eq!(project.forge.state().project().refused_pushes(), "");
}
