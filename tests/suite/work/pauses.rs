//! When the runner takes no new card.

use rstest::rstest;

use super::steps::*;
use crate::support::Repo;

fn add(repo: &Repo, count: usize) -> Vec<String> {
    (0..count).map(|n| repo.id(&format!("add 'Card {n}'"))).collect()
}

#[track_caller]
fn assert_no_try_is_spent(repo: &Repo, ids: &[String]) {
    for card in ids.iter().map(|id| repo.card(id)) {
        assert!(card["tries"].is_null() && card["state"] != "started", "{card}");
    }
}

#[rstest]
fn a_red_trunk_costs_no_try(project: Repo) {
    let ids = add(&project, 3);
    project.commit("app.txt", "bad");
    let summary = work(&project, "--land --notify 'cat >>~/told'", SOUND);
    assert_eq!(summary["runs"], 1);
    assert_eq!(summary["stopped"], "the trunk is red");
    assert_no_try_is_spent(&project, &ids);
    assert!(read(&project, "told").contains("The trunk is red"));
    project.commit("app.txt", "good again");
    assert_eq!(work(&project, "--land", SOUND)["landed"], 3);
}

#[rstest]
fn a_usage_limit_is_waited_out(project: Repo) {
    let ids = add(&project, 1);
    let limit =
        r#"date +%s >>~/times; test $try != 1 || exec echo '{"board": {"retry_after": 3}}'"#;
    assert_eq!(work(&project, "--land", &format!("{limit}; {SOUND}"))["landed"], 1);
    assert_no_try_is_spent(&project, &ids);
    let times: Vec<u64> =
        read(&project, "times").lines().map(|time| time.parse().unwrap()).collect();
    assert!(times[1] >= times[0] + 2, "{times:?}");
}

#[rstest]
fn it_stops_at_its_budget_and_lands_what_it_has(project: Repo) {
    add(&project, 4);
    let body = format!(r#"echo '{{"board": {{"input_tokens": 60}}}}'; {SOUND}"#);
    let summary = work(&project, "--land --wait --budget 100", &body);
    assert_eq!([&summary["runs"], &summary["landed"]], [2, 2]);
    assert_eq!(summary["stopped"], "the budget is spent");
}

#[rstest]
fn it_takes_no_card_while_too_many_wait_for_a_review(project: Repo) {
    project.commit(".board.toml", format!("{POLICY}[review]\nrequired = true\n"));
    add(&project, 4);
    let summary = work(&project, "--land --max-unreviewed 2", SOUND);
    assert_eq!([&summary["runs"], &summary["attention_total"]], [2, 2]);
}

#[rstest]
#[case("-- no-such-agent")]
#[case("-- sh -c no-such-agent")]
fn an_agent_that_cannot_start_stops_the_run(project: Repo, #[case] command: &str) {
    let ids = add(&project, 3);
    assert_eq!(project.refusal(&format!("work -j 2 --wait {command}")), "agent");
    assert_no_try_is_spent(&project, &ids);
}

#[rstest]
fn a_setup_that_fails_stops_the_run(project: Repo) {
    project.commit(".board.toml", format!("{POLICY}[checkout]\nsetup = 'false'\n"));
    let ids = add(&project, 1);
    assert_eq!(project.refusal("work -- true"), "setup");
    assert_no_try_is_spent(&project, &ids);
}

#[rstest]
fn with_wait_it_takes_cards_as_they_come(project: Repo) {
    project.board("init").ok();
    let runner = spawn(&project, &format!("work --wait --land {}", agent(&project, SOUND)));
    for _ in 0..2 {
        let id = project.id("add Later");
        until(|| project.state(&id) == "done");
    }
    signal(&project, &runner, "INT");
    finish(&project, runner).exits(130);
}
