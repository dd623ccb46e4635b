//! Many cards at once, on a trunk that only the forge can move.

use rstest::rstest;

use super::mock::*;
use super::steps::*;
use crate::spine::steps::{store, stored_cards};
use crate::support::{Team, team};

#[rstest]
#[ignore = "needs gh and glab"]
fn twenty_cards_reach_a_protected_trunk(
    team: Team,
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = Project::new(&team, client, ALL_RULES).with_reviewers();
    let Project { forge, ana, remote } = &project;
    let troubled = ["RED", "SLOPPY", "CLASH", "UNTIDY", "TYPO"].map(|word| project.add(word, ""));
    let [red, sloppy, clashing, untidy, mended] = &troubled;
    let mut sound: Vec<_> = (0..14).map(|_| project.add("sound", "")).collect();
    sound.push(project.add("sound", &format!("--after {red}")));
    ana.board("sync").ok();
    let faults = [
        (Fault::TooManyRequests(5), 1, Request::is_creation as fn(&Request) -> bool),
        (Fault::Dropped, 4, Request::is_creation),
        (Fault::DroppedAfterwards, 7, Request::is_creation),
        (Fault::TooManyRequests(5), 1, Request::is_merge),
        (Fault::DroppedAfterwards, 4, Request::is_merge),
        (Fault::TooManyRequests(5), 9, Request::is_read),
        (Fault::Dropped, 18, Request::is_read),
    ];
    for (fault, nth, matches) in faults {
        forge.inject(fault, nth..nth + 1, matches);
    }

    let summary = project.work("-j 2");

    let states: Vec<_> =
        stored_cards(&store(ana)).iter().map(|card| card.state.to_string()).collect();
    assert_eq!(states, ["done"; 20], "{summary}");
    assert_eq!([&summary["runs"], &summary["attention_total"]], [23, 0], "{summary}");
    let reworked = [red, sloppy, clashing].into_iter().chain(&sound).map(|id| (id, "sound"));
    for (id, word) in reworked.chain([(untidy, "UNTIDY"), (mended, "suggested")]) {
        assert_eq!(project.on_trunk(&format!("{id}.txt")), format!("{word} work for {id}"));
    }
    ana.board("verify --forge").ok();

    let brief = project.brief(red, 2);
    assert!(brief.contains(&format!("test failed at {red}.txt:1:RED")), "{brief}");
    assert!(!brief.contains("case 1 ") && !brief.contains('\x1b'), "{brief}");
    let brief = project.brief(sloppy, 2);
    assert!(
        brief.contains("Please tidy this up") && brief.contains("This line is sloppy"),
        "{brief}"
    );
    assert!(!brief.contains("OUTSIDER"), "{brief}");
    let brief = project.brief(clashing, 2);
    assert!(brief.contains(&format!("test failed at {clashing}.txt:1:CLASH")), "{brief}");

    assert_eq!(forge.log().iter().filter(|it| it.fault.is_some()).count(), faults.len());
    assert_eq!(project.served(Request::is_creation), 20);
    let state = forge.state();
    assert_eq!(state.pulls.len(), 20);
    for pull in &state.pulls {
        let last = &pull.history.last().unwrap().1;
        assert!(matches!(last, Happening::Dequeued(Exit::Merged, _)), "{pull:?}");
    }
    assert_eq!(state.project().refused_pushes(), "");
    assert_eq!(remote.git("rev-list --count --first-parent --merges main"), "20");
    assert_eq!(summary["landed"], 20);
}

#[rstest]
#[ignore = "needs gh"]
fn a_round_over_a_hundred_pull_requests_is_at_most_three_requests(team: Team) {
    let project = Project::new(&team, Client::Gh, ALL_RULES);
    let Project { forge, ana, .. } = &project;
    let mut ids = Vec::new();
    for n in 1..=100 {
        ana.git(&format!("switch -qc fix-{n} main"));
        ids.push(ana.id("start --new Fix"));
        ana.commit(&format!("{n}.txt"), if n % 40 == 0 { "RED" } else { "sound" });
        ana.board(&format!("done --pr {n}")).ok();
    }
    ana.git("push -q origin refs/heads/fix-*:refs/heads/fix-*");
    forge.state().is_stalled = true;
    for n in 1..=100 {
        forge.state().open(0, &format!("fix-{n}"), "main").unwrap();
    }
    // A log is downloaded from another host, to which the API redirects.
    let is_to_api = |exchange: &&Exchange| !exchange.request.path.starts_with("/signed-logs/");
    let round = || forge.during(|| project.listen()).iter().filter(is_to_api).count();
    assert_eq!(round(), 2);

    // The round that finds a failure also reads its log, or its comments, once.
    forge.state().is_stalled = false;
    forge.state().review(1, MAINTAINER, Opinion::Approve, "");
    forge.state().review(100, MAINTAINER, Opinion::RequestChanges, "Not like this");
    assert_eq!(round(), 3 + 3);
    let next = [1, 40, 80, 100].map(|n| ana.card(&ids[n - 1])["next"] == "holder");
    assert_eq!(next, [false, true, true, true]);
    assert!(round() <= 3);
}
