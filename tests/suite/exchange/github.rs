//! `import --github`, with the real `gh` and a GitHub on a loopback port.

use std::time::Duration;

use rstest::{fixture, rstest};
use serde_json::{Value, json};

use super::{assert_has, notes, tip};
use crate::forge::mock::{Client, Fault, Forge, Request};
use crate::support::{Repo, repo};

const IMPORT: &str = "import --github github.localhost/team/app";
const HOUR: i64 = 3600;

struct GitHub {
    forge: Forge,
    repo: Repo,
}

/// A repository whose issues were opened a second apart, an hour ago.
#[fixture]
fn github(#[default(3)] issues: usize, repo: Repo) -> GitHub {
    let forge = Forge::new(Client::Gh, &repo);
    for n in 1..=issues {
        forge.state().add_issue(&format!("Issue {n}")).labels.push("bug");
        repo.world.wait(1);
    }
    repo.world.wait(HOUR);
    GitHub { repo: forge.connect(&repo, true), forge }
}

impl GitHub {
    /// Imports an hour from now.
    #[track_caller]
    fn import(&self, options: &str) -> Value {
        self.repo.world.wait(HOUR);
        self.repo.json(&format!("{IMPORT} {options}"))
    }

    /// The complaint of an import that cannot tell whether it got everything.
    #[track_caller]
    fn falls_short(&self) -> String {
        self.repo.world.wait(HOUR);
        self.repo.board(IMPORT).exits(3).stderr
    }

    fn comment(&self, number: u64, text: &str) {
        let mut state = self.forge.state();
        let issue = state.edit_issue(number);
        issue.comments.push((text.into(), issue.updated, issue.updated));
    }

    fn last_note(&self, id: &str) -> String {
        notes(&self.repo, id).pop().unwrap()
    }
}

fn is_later_page(request: &Request) -> bool {
    request.graphql().is_some_and(|query| query.contains("issues(first:50,after:\""))
}

#[rstest]
#[ignore = "needs gh"]
fn every_page_of_issues_and_comments_arrives(
    #[with(51)] github: GitHub,
    #[values(false, true)] is_old: bool,
) {
    github.forge.state().is_old = is_old;
    github.forge.state().issue(51).is_closed = true;
    (1..=101).for_each(|n| github.comment(1, &format!("Comment {n}")));
    assert_has(&github.import(""), json!({"added": 51, "notes": 101, "since": null}));
    assert_has(&github.repo.card("51"), json!({"state": "closed", "labels": ["bug"]}));
}

#[rstest]
#[ignore = "needs gh"]
fn only_what_changed_is_read_again(#[with(60)] github: GitHub) {
    github.comment(3, "First");
    github.import("");
    let nothing = json!({"added": 0, "updated": 0, "unchanged": 0});
    assert_eq!(github.forge.during(|| assert_has(&github.import(""), nothing)).len(), 2);

    github.forge.state().edit_issue(2).title = "Renamed".into();
    github.forge.state().add_issue("New");
    let now = github.forge.state().tick();
    github.forge.state().issue(3).comments[0].0 = "Edited".into();
    github.forge.state().issue(3).comments[0].2 = now;
    let changes = json!({"added": 1, "updated": 2, "unchanged": 0});
    assert_has(&github.import("--dry-run"), changes.clone());
    assert_has(&github.import(""), changes);
    assert_eq!(github.repo.card("2")["title"], "Renamed");
    assert!(github.last_note("3").ends_with("Edited"));

    github.forge.state().issue(4).blocked_by.push(5);
    assert_has(&github.import(""), json!({"updated": 0}));
    assert_has(&github.import("--full"), json!({"updated": 1, "unchanged": 60}));
    assert_has(&github.import("--name other"), json!({"added": 61}));
}

#[rstest]
#[ignore = "needs gh"]
fn a_change_that_shows_late_is_read_whatever_this_machines_clock_says(mut github: GitHub) {
    github.repo.skew = 24 * HOUR;
    github.import("");
    let earlier = github.forge.state().now - jiff::SignedDuration::from_secs(30);
    github.forge.state().add_issue("Late").updated = earlier;
    assert_has(&github.import(""), json!({"added": 1}));
}

#[rstest]
#[ignore = "needs gh"]
fn a_rate_limit_is_waited_out(#[with(51)] github: GitHub) {
    github.forge.inject(Fault::TooManyRequests(45), 0..1, is_later_page);
    assert_has(&github.import(""), json!({"added": 51}));
    let log = github.forge.log();
    let limited = log.iter().position(|exchange| exchange.fault.is_some()).unwrap();
    // In tests, a second of waiting for a forge lasts 10 ms.
    assert!(log[limited + 1].at - log[limited].at >= Duration::from_millis(450));
}

#[rstest]
#[ignore = "needs gh"]
fn an_import_that_is_cut_short_goes_on_from_there(
    #[with(60)] github: GitHub,
    #[values(Fault::Dropped, Fault::BadGateway, Fault::TooManyRequests(1))] fault: Fault,
) {
    github.forge.state().issue(1).blocked_by.push(60);
    github.forge.inject(fault, 0..usize::MAX, is_later_page);
    assert!(github.falls_short().contains("50 cards added"));
    github.forge.remove_faults();
    assert_has(&github.import(""), json!({"added": 10, "updated": 1, "unchanged": 1}));
    assert_eq!(github.repo.card("1")["after"], json!([github.repo.card("60")["id"]]));
}

#[rstest]
#[ignore = "needs gh"]
fn an_issue_that_fails_is_left_as_it_was_and_read_next_time(
    github: GitHub,
    #[values("labels", "comments", "")] failing_field: &'static str,
) {
    github.import("");
    for number in 1..=3 {
        github.forge.state().edit_issue(number).title = "Renamed".into();
        github.repo.world.wait(HOUR);
    }
    github.forge.state().issue(2).failing_field = Some(failing_field);
    for updated in [2, 0] {
        let complaint = github.falls_short();
        assert!(complaint.contains("Something went wrong"), "{complaint}");
        assert!(updated == 0 || complaint.contains("2 updated"), "{complaint}");
    }
    assert_has(&github.repo.card("2"), json!({"title": "Issue 2", "labels": ["bug"]}));
    github.forge.state().issue(2).failing_field = None;
    assert_has(&github.import(""), json!({"updated": 1}));
    assert_has(&github.repo.card("2"), json!({"title": "Renamed", "labels": ["bug"]}));
}

#[rstest]
#[ignore = "needs gh"]
fn a_link_that_the_user_may_not_see_is_no_failure(github: GitHub) {
    github.forge.state().issue(1).has_hidden_links = true;
    github.forge.state().issue(1).blocked_by.push(2);
    assert_has(&github.import(""), json!({"added": 3, "unlinked": 0}));
    assert_eq!(github.repo.card("1")["after"], json!([github.repo.card("2")["id"]]));
}

#[rstest]
#[ignore = "needs gh"]
fn an_edited_comment_outlasts_a_failure_to_list_comments(github: GitHub) {
    github.comment(1, "First");
    github.import("");
    let now = github.forge.state().tick();
    github.forge.state().issue(1).comments[0].0 = "Edited".into();
    github.forge.state().issue(1).comments[0].2 = now;
    github.forge.state().add_issue("New");
    github
        .forge
        .inject(Fault::Dropped, 0..usize::MAX, |request| request.path.ends_with("/comments"));
    assert!(github.falls_short().contains("1 card added"));
    github.forge.remove_faults();
    github.import("");
    assert!(github.last_note("1").ends_with("Edited"));
}

#[rstest]
#[ignore = "needs gh"]
fn what_was_left_out_comes_once_it_can(github: GitHub) {
    github.forge.state().issue(1).labels.push("confidential");
    github.forge.state().issue(2).title = "x".repeat(2000);
    github.forge.state().issue(3).labels.push("confidential");
    assert_eq!(github.repo.refusal(IMPORT), "invalid_input");
    assert_has(&github.import("--skip-broken"), json!({"added": 0, "confidential": 2}));
    github.forge.state().issue(2).title = "Short".into();
    github.forge.state().issues.pop();
    assert_has(&github.import("--confidential"), json!({"added": 2}));
    assert_eq!(github.forge.during(|| drop(github.import(""))).len(), 2);
}

#[rstest]
#[ignore = "needs gh"]
fn a_board_that_was_deleted_gets_every_issue_again(github: GitHub) {
    github.import("");
    github.repo.git("update-ref -d refs/board/main");
    assert_has(&github.import(""), json!({"added": 3}));
}

#[rstest]
#[ignore = "needs gh"]
fn another_repository_of_the_same_name_is_read_from_its_beginning(github: GitHub) {
    github.import("");
    github.forge.state().times_recreated += 1;
    assert_has(&github.import(""), json!({"unchanged": 3, "since": null}));
    assert_has(&github.import(""), json!({"unchanged": 0}));
}

#[rstest]
#[ignore = "needs gh"]
fn silence_is_cannot_tell_and_writes_nothing(
    github: GitHub,
    #[values(Fault::Dropped, Fault::Unauthorized)] fault: Fault,
) {
    github.forge.inject(fault, 0..usize::MAX, |_| true);
    assert!(github.falls_short().contains("gh gave no answer"));
    assert_eq!(tip(&github.repo), "");
}

#[rstest]
#[ignore = "needs gh"]
fn a_wrong_name_is_refused(github: GitHub) {
    assert_eq!(github.repo.refusal("import --github github.localhost/team/other"), "remote");
    for name in ["team/app/issues", "team/..", "team/app?page=2"] {
        assert_eq!(
            github.repo.refusal(&format!("import --github github.localhost/{name}")),
            "invalid_input"
        );
    }
}
