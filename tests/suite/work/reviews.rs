//! `--reviewer`, and what lands without one.

use rstest::rstest;

use super::steps::*;
use crate::support::{Repo, repo};

#[rstest]
fn a_failed_review_goes_back_to_an_agent(project: Repo) {
    let id = project.id("add Fix --body 'Say please'");
    let reviewer = "cat >~/read; echo spoilt >app.txt; git commit -qam Spoil; \
                    grep -q ^+please ~/read && echo pass: Polite || echo fail: Be polite";
    let body =
        "if grep -q 'Be polite' ~/brief; then echo please >>new.txt; else echo now >new.txt; fi";
    assert_eq!(work(&project, &format!("--land --reviewer '{reviewer}'"), body)["runs"], 2);
    let card = project.card(&id);
    assert_eq!([&card["state"], &card["reviews"][1]["actor"]], ["done", "reviewer@ana"]);
    assert!(read(&project, "read").contains("Say please"));
    assert_eq!(project.git("diff --name-only main~ main"), "new.txt");
}

#[rstest]
#[case::unchanged(SOUND)]
#[case::changed("echo $try >new.txt")]
fn work_that_keeps_failing_its_review_goes_to_a_person(project: Repo, #[case] body: &str) {
    project.id("add Fix");
    let summary = work(&project, "--land --reviewer 'echo fail: No'", body);
    assert_eq!([&summary["runs"], &summary["landed"], &summary["attention_total"]], [3, 0, 1]);
}

#[rstest]
#[case::rambles("echo pass: Fine; echo or is it")]
#[case::crashes("echo pass: Fine; exit 1")]
fn with_no_verdict_nothing_lands(project: Repo, #[case] reviewer: &str) {
    let id = project.id("add Fix");
    let options = format!("--land --reviewer '{reviewer}'");
    work(&project, &options, SOUND);
    assert_eq!(concern(&project, &id), "stuck");
    project.board(&format!("review {id} --pass")).ok();
    assert_eq!(work(&project, &options, SOUND)["landed"], 1);
}

#[rstest]
fn a_reviewer_that_cannot_start_stops_the_run_and_the_next_run_reviews(project: Repo) {
    let id = project.id("add Fix");
    project
        .board(&format!("work --land --reviewer no-such-program {}", agent(&project, SOUND)))
        .exits(1);
    assert_eq!(project.state(&id), "submitted");
    let summary = work(&project, "--land --reviewer 'echo pass'", SOUND);
    assert_eq!([&summary["runs"], &summary["landed"]], [0, 1]);
}

#[rstest]
fn nothing_lands_with_neither_a_gate_nor_a_review(repo: Repo) {
    let repo = in_real_time(&repo);
    let id = repo.id("add Fix");
    assert_eq!(work(&repo, "--land", SOUND)["landed"], 0);
    assert_eq!(concern(&repo, &id), "stuck");
}
