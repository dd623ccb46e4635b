//! Broken records, limits and dry runs.

use rstest::rstest;
use serde_json::json;

use super::{assert_has, bead, import, lines, notes, tip};
use crate::support::{Repo, repo};

#[rstest]
fn broken_records_are_named_and_nothing_is_written(repo: Repo) {
    let records = [
        bead("app-1", json!({})),
        bead("app-2", json!({"title": " "})),
        bead("app-3", json!({"created_at": "01/02/2026"})),
        bead("app-4", json!({"blob": "x".repeat(1_000_000)})),
        bead("app-1", json!({"title": "Another"})),
    ];
    repo.write("in", lines(&records) + "\n<<<<<<< HEAD\n");
    let said = repo.board("import in").exits(1).stderr;
    for line in [2, 3, 4, 5, 7] {
        assert!(said.contains(&format!("line {line}: ")), "{said}");
    }
    assert_has(
        &repo.json("import in --skip-broken --dry-run"),
        json!({"added": 1, "dry_run": true}),
    );
    assert_eq!((tip(&repo), &repo.json("list")["total"]), (String::new(), &json!(0)));
    assert_eq!(repo.json("import in --skip-broken")["broken"].as_array().unwrap().len(), 5);
    assert_eq!(repo.json("list")["total"], 1);
}

#[rstest]
fn what_is_no_board_is_refused(repo: Repo) {
    repo.write("backlog/tasks/task-1 - A.md", "---\nid: &a task-1\ntitle: *a\n---\n");
    repo.write(
        "deep",
        format!(r#"{{"id":"a","title":"A","x":{}{}}}"#, "[".repeat(126), "]".repeat(126)),
    );
    repo.write("cut.json", "[{\"number\": 1,");
    for path in ["README", "backlog", "cut.json", "deep", "backlog/tasks"] {
        assert_eq!(repo.refusal(&format!("import {path}")), "invalid_input", "{path}");
    }
    assert_eq!(tip(&repo), "");
}

#[rstest]
fn a_body_beyond_the_limit_goes_on_in_notes(repo: Repo) {
    import(&repo, &[bead("app-1", json!({"description": "€".repeat(50_000)}))]);
    let text = repo.card("app-1")["body"].to_string() + &notes(&repo, "app-1").concat();
    assert_eq!(text.matches('€').count(), 50_000);
}

#[rstest]
fn a_cycle_in_the_source_is_kept_and_reported(repo: Repo) {
    let waits =
        |id, other| bead(id, json!({"dependencies": [{"type": "blocks", "depends_on_id": other}]}));
    repo.write("in", lines(&[waits("app-1", "app-2"), waits("app-2", "app-1")]));
    assert!(repo.board("import in").ok().stderr.contains("the import made a cycle"));
    assert!(repo.board("show app-1").ok().stdout.contains("cycle"));
    assert_eq!(repo.json("import in")["events"], 0);
}
