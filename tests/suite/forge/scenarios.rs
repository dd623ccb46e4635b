//! One card and its pull request, on each forge.

use rstest::rstest;

use super::mock::*;
use super::steps::*;
use crate::support::{Team, team};

const NO_QUEUE: Rules = Rules { queue: false, ..ALL_RULES };

#[rstest]
#[ignore = "needs gh and glab"]
fn a_pull_request_whose_answer_was_lost_is_found_and_not_made_again(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
    #[values(false, true)] stays_silent: bool,
) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    let Project { forge, ana, .. } = &project;
    let id = project.start("sound");
    forge.inject(Fault::DroppedAfterwards, 0..1, Request::is_creation);
    if stays_silent {
        let has_created = std::sync::atomic::AtomicBool::new(false);
        forge.inject(Fault::Dropped, 0..usize::MAX, move |request| {
            has_created.fetch_or(request.is_creation(), std::sync::atomic::Ordering::SeqCst)
        });
    }
    ana.board("done --open-pr").exits(if stays_silent { 3 } else { 0 });
    forge.remove_faults();
    project.work("");
    assert_eq!(ana.state(&id), "done");
    assert_eq!(project.served(Request::is_creation), 1);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_merge_whose_answer_was_lost_is_seen(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    let id = project.add("sound", "");
    project.forge.inject(Fault::DroppedAfterwards, 0..1, Request::is_merge);
    project.work("--squash");
    assert_eq!(project.ana.state(&id), "done");
    assert_eq!(project.served(Request::is_merge), 1);
    assert_eq!(project.remote.git("rev-list --count --merges main"), "0");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn work_goes_through_a_fork(team: Team, #[values(Client::Gh, Client::Glab)] client: Client) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    let Project { forge, ana, remote } = &project;
    let fork = forge.fork(ME);
    ana.git(&format!("remote add fork '{}'", fork.path.display()));
    ana.git(&format!("config remote.fork.forgeRepo {}/{ME}/app", forge.host()));
    ana.git("config remote.pushDefault fork");
    let ids = [project.add("RED", ""), project.add("TYPO", "")];
    let summary = project.work("");
    assert_eq!(ids.each_ref().map(|id| ana.state(id)), ["done"; 2], "{summary}");
    assert!(project.brief(&ids[0], 2).contains("test failed at"));
    assert_eq!(forge.state().pulls.iter().map(|pull| pull.source).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(remote.git("branch --format=%(refname:short)"), "main");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_strangers_pull_request_from_a_branch_of_the_same_name_is_left_alone(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    let Project { forge, ana, .. } = &project;
    let id = project.start("sound");
    ana.git(&format!("push -q '{}' fix", forge.fork(STRANGER).path.display()));
    forge.state().open(1, "fix", "main").unwrap();
    ana.board("done --open-pr").ok();
    project.listen();
    ana.board(&format!("land {id}")).ok();
    let statuses: Vec<_> = forge.state().pulls.iter().map(|pull| pull.status).collect();
    assert_eq!(statuses, [Status::Open, Status::Merged]);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn an_accepted_suggestion_outlasts_rework(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE);
    let Project { forge, ana, .. } = &project;
    let id = project.add("SLOPPY", "");
    project.work("");
    forge.state().accept_suggestion(1, "README", "A better project\n");
    forge.state().review(1, MAINTAINER, Opinion::RequestChanges, "And tidy the rest");
    let ana = ana.clone();
    let project = project.with_reviewers();
    let summary = project.work("");
    assert_eq!(ana.state(&id), "done", "{summary}");
    assert_eq!(project.on_trunk("README"), "A better project");
    assert_eq!(project.on_trunk(&format!("{id}.txt")), format!("sound work for {id}"));
}

/// The forge's name for each reviewer who has passed the commit that Ana has checked out.
fn reviews(project: &Project, id: &str) -> Vec<String> {
    let (card, head) = (project.ana.card(id), project.ana.git("rev-parse HEAD"));
    let reviews = card["reviews"].as_array().into_iter().flatten();
    let passes = reviews.filter(|review| review["passed"] == true && review["head"] == head);
    passes
        .map(|review| review["actor"].as_str().unwrap().split(':').nth(1).unwrap().to_owned())
        .collect()
}

#[rstest]
#[ignore = "needs gh and glab"]
fn only_a_writers_approval_of_this_change_is_a_review(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE);
    let Project { forge, ana, .. } = &project;
    let id = project.start("first");
    ana.board("done --open-pr").ok();
    forge.state().review(1, MAINTAINER, Opinion::Approve, "");
    ana.commit("fix.txt", "second");
    ana.board(&format!("done {id} --open-pr")).ok();
    forge.state().advance();
    for outsider in [READER, STRANGER] {
        forge.state().review(1, outsider, Opinion::Approve, "");
    }
    project.listen();
    assert_eq!(reviews(&project, &id), [""; 0]);
    forge.state().review(1, MAINTAINER, Opinion::Approve, "");
    project.listen();
    project.listen();
    assert_eq!(reviews(&project, &id), [MAINTAINER]);
}

#[rstest]
#[case::github(Client::Gh, false)]
#[case::old_github(Client::Gh, true)]
#[case::gitlab(Client::Glab, false)]
#[ignore = "needs gh and glab"]
fn a_place_in_the_queue_is_not_a_landing(team: Team, #[case] client: Client, #[case] is_old: bool) {
    let project = Project::new(&team, client, ALL_RULES).with_reviewers();
    let Project { forge, ana, .. } = &project;
    forge.state().is_old = is_old;
    let id = project.start("sound");
    ana.board("done --open-pr").ok();
    project.listen();
    forge.state().is_stalled = true;
    for _ in 0..2 {
        assert_eq!(ana.refusal(&format!("land {id}")), "pending");
    }
    project.listen();
    assert_eq!(ana.state(&id), "submitted");
    assert_eq!(forge.state().queue.len(), 1);
    forge.state().is_stalled = false;
    project.listen();
    assert_eq!(ana.state(&id), "done");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn what_a_person_took_out_of_the_queue_is_not_put_back(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, ALL_RULES).with_reviewers();
    let Project { forge, ana, .. } = &project;
    let id = project.start("sound");
    ana.board("done --open-pr").ok();
    project.listen();
    forge.state().is_stalled = true;
    assert_eq!(ana.refusal(&format!("land {id}")), "pending");
    forge.state().dequeue(1, Exit::ByHand);
    forge.state().is_stalled = false;
    let summary = project.work("");
    assert_eq!([&summary["runs"], &summary["attention_total"]], [0, 1], "{summary}");
    assert_eq!(project.served(Request::is_merge), 1);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_pull_request_that_was_aimed_elsewhere_is_not_merged_there(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    let Project { forge, ana, remote } = &project;
    let id = project.start("sound");
    ana.board("done --open-pr").ok();
    remote.git("branch release main");
    forge.state().pull(1).base = "release".into();
    project.listen();
    let refused = ana.board(&format!("land {id}")).exits(1);
    assert!(refused.stderr.contains("aimed at"), "{refused}");
    assert_eq!(project.served(Request::is_merge), 0);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_stacked_card_follows_its_blocker_to_the_trunk(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
    #[values(false, true)] deletes_branches: bool,
) {
    let project =
        Project::new(&team, client, Rules { deletes_branches, ..NO_QUEUE }).with_reviewers();
    let Project { forge, ana, .. } = &project;
    let below = project.start("sound");
    ana.board("done --open-pr").ok();
    let above = ana.id(&format!("add More --after {below}"));
    ana.board(&format!("start {above} --stack")).ok();
    ana.commit("more.txt", "more");
    ana.board(&format!("done {above} --open-pr")).ok();
    assert_eq!(forge.state().pull(2).base, "fix");
    let summary = project.work("");
    assert_eq!([ana.state(&below), ana.state(&above)], ["done"; 2], "{summary}");
    assert_eq!(project.on_trunk("more.txt"), "more");
    assert_eq!(project.served(Request::is_creation), 2);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_check_that_is_red_on_the_trunk_waits_for_that_and_needs_no_rework(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    project.forge.state().commit_to_trunk("README", "RED\n");
    project.ana.git("pull -q");
    let id = project.start("sound");
    project.ana.board("done --open-pr").ok();
    project.listen();
    assert_ne!(project.ana.card(&id)["next"], "worker");
    project.forge.state().commit_to_trunk("README", "Mended\n");
    let summary = project.work("");
    assert_eq!(summary["runs"], 0, "{summary}");
    assert_eq!(project.ana.state(&id), "done", "{summary}");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_conflict_with_the_trunk_goes_back_to_an_agent(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE);
    let id = project.add("first", "");
    project.work("");
    project.forge.state().commit_to_trunk(&format!("{id}.txt"), "Somebody was faster\n");
    let project = project.with_reviewers();
    let summary = project.work("");
    assert_eq!(project.ana.state(&id), "done", "{summary}");
    assert_eq!(project.on_trunk(&format!("{id}.txt")), format!("sound work for {id}"));
    assert_eq!(project.served(Request::is_creation), 1);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_cards_text_is_no_command_to_the_forge(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, NO_QUEUE).with_reviewers();
    let text = "Before\n/close\n```\n/close\n";
    let id = project.ana.id(&format!("add 'Draft: Write sound' --body '{text}'"));
    let summary = project.work("");
    assert_eq!(project.ana.state(&id), "done", "{summary}");
}

#[rstest]
#[ignore = "needs gh"]
fn the_pull_request_for_an_imported_issue_closes_it(team: Team) {
    let project = Project::new(&team, Client::Gh, NO_QUEUE).with_reviewers();
    let Project { forge, ana, .. } = &project;
    forge.state().add_issue("Write sound");
    ana.board(&format!("import --github {}/team/app", forge.host())).ok();
    ana.board("start 1 --own-branch").ok();
    ana.commit("fix.txt", "sound");
    ana.board("done --open-pr").ok();
    let body = forge.state().pull(2).body.clone();
    assert!(body.lines().any(|line| line == "Closes #1"), "{body}");
}
