//! Importing a source more than once.

use rstest::rstest;
use serde_json::{Value, json};

use super::{assert_has, bead, import, lines, notes, tip};
use crate::support::{Repo, Team, repo, team};

fn comment(text: &str) -> Value {
    json!({"author": "cy", "text": text, "created_at": "2026-03-01T10:00:00Z"})
}

#[rstest]
fn only_the_sources_changes_arrive_and_peoples_stay(repo: Repo) {
    let old = [
        bead("app-1", json!({"labels": ["a", "b"], "comments": [comment("One")]})),
        bead("app-2", json!({"status": "closed"})),
        bead("app-3", json!({})),
    ];
    import(&repo, &old);
    repo.board("edit app-1 --title Mine --remove-label a").ok();
    repo.board("reopen app-2").ok();
    repo.board("start app-3").ok();
    let before = tip(&repo);
    assert_has(&import(&repo, &old), json!({"unchanged": 3, "kept": []}));
    assert_eq!(tip(&repo), before);

    let new = [
        bead(
            "app-1",
            json!({
                "title": "Theirs", "priority": 1, "labels": ["a", "c"], "status": "closed",
                "comments": [comment("One"), comment("Two")], "updated_at": "2026-04-01T09:00:00Z",
            }),
        ),
        old[1].clone(),
        bead("app-3", json!({"status": "closed"})),
    ];
    let kept = import(&repo, &new)["kept"].take();
    assert_eq!([&kept[0]["field"], &kept[1]["field"]], ["title", "state"]);
    assert_has(
        &repo.card("app-1"),
        json!({"title": "Mine", "priority": 1, "labels": ["c"], "state": "closed"}),
    );
    assert_eq!(notes(&repo, "app-1").len(), 2);
    assert_eq!([repo.state("app-2"), repo.state("app-3")], ["open", "started"]);
    assert_eq!([&import(&repo, &new)["events"], &import(&repo, &old)["events"]], [0, 0]);
}

#[rstest]
fn a_value_can_change_back_and_forth(repo: Repo) {
    for (status, label, state) in
        [("closed", "a", "closed"), ("deferred", "b", "held"), ("open", "a", "open")].repeat(2)
    {
        import(
            &repo,
            &[bead("app-1", json!({"status": status, "title": label, "labels": [label]}))],
        );
        assert_has(&repo.card("app-1"), json!({"state": state, "title": label, "labels": [label]}));
    }
}

#[rstest]
fn two_clones_that_import_offline_add_nothing_twice(team: Team) {
    let new =
        [bead("app-1", json!({"title": "New", "status": "closed", "comments": [comment("One")]}))];
    for clone in [&team.ana, &team.ben] {
        import(clone, &[bead("app-1", json!({}))]);
        import(clone, &new);
    }
    for clone in [&team.ana, &team.ben, &team.ana] {
        clone.board("sync").ok();
        let events = clone.card("app-1")["events"].take();
        assert_eq!(
            events.as_array().unwrap().iter().map(|event| &event["applied"]).collect::<Vec<_>>(),
            [true; 4]
        );
        assert_eq!(import(clone, &new)["events"], 0);
    }
}

#[rstest]
fn secrets_are_masked_and_a_redaction_is_not_undone(repo: Repo) {
    let token = format!("ghp_{}", "aB3".repeat(12));
    let record = |text: &str| {
        bead(
            "app-1",
            json!({"description": text, "metadata": {"deep": [token, "swordfish"]}, "comments": [comment("Use swordfish")]}),
        )
    };
    import(&repo, &[record("It is swordfish")]);
    repo.feed("git-board redact -", b"swordfish").ok();
    assert_eq!(import(&repo, &[record("It is swordfish")])["events"], 0);
    assert_eq!(import(&repo, &[record("Still swordfish")])["kept"][0]["field"], "body");
    let log = repo.git("log refs/board/main");
    assert!(log.contains("deep") && !log.contains("ghp_") && !log.contains("swordfish"), "{log}");
}

#[rstest]
fn another_project_with_the_same_ids_needs_a_name(repo: Repo) {
    import(&repo, &[bead("app-1", json!({}))]);
    repo.write(
        "other",
        lines(&[bead("app-1", json!({"title": "Other", "created_at": "2026-05-01"}))]),
    );
    assert!(repo.board("import other").exits(1).stderr.contains("--name"));
    assert_eq!(repo.json("import other --name web")["added"], 1);
}

#[rstest]
fn titles_tell_projects_apart_where_nothing_else_does(
    repo: Repo,
    #[values(json!(null), json!("2026-03-01"))] created: Value,
) {
    let project = |titles: [&str; 3]| {
        let record = |n: usize| json!({"id": n, "title": titles[n], "created_at": created});
        repo.write("in", lines(&[0, 1, 2].map(record)));
    };
    project(["Set up CI", "Add login", "Add search"]);
    repo.board("import in").ok();
    assert_eq!(repo.json("import in")["events"], 0);
    project(["Set up CI", "Add login", "Add a search"]);
    assert_eq!(repo.json("import in")["updated"], 1);

    project(["Set up CI", "Draw the map", "Print it"]);
    let before = tip(&repo);
    assert!(repo.board("import in --skip-broken").exits(1).stderr.contains("--name"));
    assert_eq!((repo.refusal("import in").as_str(), tip(&repo)), ("conflict", before));
    assert_eq!(repo.json("import in --name maps")["added"], 3);
    assert_eq!(repo.json("import in --name maps")["events"], 0);
    assert_eq!(repo.json("import in --same-project")["updated"], 2);
}

#[rstest]
fn an_earlier_closing_at_the_source_does_not_undo_a_reopen(repo: Repo) {
    import(&repo, &[bead("app-1", json!({}))]);
    repo.board("drop app-1 Needless").ok();
    repo.board("reopen app-1").ok();
    for (at, state) in [("2026-06-01", "open"), ("2027-06-01", "closed")] {
        import(&repo, &[bead("app-1", json!({"status": "closed", "closed_at": at}))]);
        assert_eq!(repo.state("app-1"), state);
    }
}

#[rstest]
fn a_field_that_was_not_asked_for_stays_and_an_emptied_one_goes(repo: Repo) {
    let url = "https://github.com/o/r/issues/1";
    let extra = |more: Value| {
        let mut issue = json!({"number": 1, "title": "A"});
        issue.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        import(&repo, &[issue]);
        repo.card("1")["extra"].take()
    };
    let all = json!({"url": url, "milestone": "v1", "assignees": ["cy"]});
    assert_eq!(extra(all.clone()), all);
    assert_eq!([extra(json!({"url": url})), extra(json!({}))], [all.clone(), all]);
    assert_eq!(
        extra(json!({"milestone": "v2", "assignees": []})),
        json!({"url": url, "milestone": "v2"})
    );
}

#[rstest]
fn a_comment_with_no_time_arrives_once_and_troubles_nobody(repo: Repo) {
    let record = [json!({"id": "app-1", "title": "A", "comments": [{"text": "One"}]})];
    assert_eq!([1, 0].map(|_| import(&repo, &record)["notes"].take()), [1, 0]);
    let doctor = repo.board("doctor");
    assert!(doctor.stdout.contains("events") && !doctor.stdout.contains("unreadable"), "{doctor}");
}
