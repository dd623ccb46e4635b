//! task-master's `tasks.json`.

use rstest::rstest;
use serde_json::{Value, json};

use super::{assert_has, ready_keys, tip, utf16};
use crate::support::{Repo, World, repo, world};

const FILE: &str = ".taskmaster/tasks/tasks.json";

fn task(id: impl Into<Value>, status: &str, dependencies: Value, subtasks: &[Value]) -> Value {
    let id = id.into();
    json!({
        "id": id, "title": format!("Task {id}"), "status": status, "dependencies": dependencies,
        "subtasks": subtasks,
    })
}

fn pending(id: impl Into<Value>, dependencies: Value) -> Value {
    task(id, "pending", dependencies, &[])
}

fn document(tasks: &[Value]) -> String {
    format!("{:#}", json!({"master": {"tasks": tasks, "metadata": {}}}))
}

fn write(repo: &Repo, tasks: &[Value]) {
    repo.write(FILE, document(tasks));
}

fn after(repo: &Repo, key: &str) -> Vec<Value> {
    let ids = repo.card(key)["after"].as_array().cloned().unwrap_or_default();
    ids.iter().map(|id| repo.card(id.as_str().unwrap())["source"]["key"].take()).collect()
}

#[rstest]
fn a_task_keeps_its_fields_and_a_subtask_takes_its_priority(repo: Repo) {
    let part = json!({"id": 1, "title": "Part", "parentId": "undefined", "acceptanceCriteria": "- Loads\n- Saves"});
    write(
        &repo,
        &[json!({
            "id": "7", "title": "Table", "description": "Why", "details": "How", "testStrategy": "Try it",
            "priority": "high", "status": "in-progress", "tags": ["db"], "complexity": 5, "subtasks": [part],
        })],
    );
    assert_has(&repo.json("import ."), json!({"format": "task-master", "added": 2}));
    let table = repo.card("7");
    assert_has(
        &table,
        json!({
            "body": "Why\n\n## Details\n\nHow\n\n## Test strategy\n\nTry it", "priority": 1, "state": "open",
            "labels": ["db"], "extra": {"status": "in-progress", "complexity": 5},
        }),
    );
    let part = repo.card("7.1");
    assert_has(
        &part,
        json!({"parent": table["id"], "priority": 1, "labels": ["db"], "criteria": ["Loads", "Saves"]}),
    );
    assert!(!part.to_string().contains("undefined"));
}

#[rstest]
fn only_what_task_master_would_offer_is_ready(repo: Repo) {
    let part = [pending(1, json!([]))];
    write(
        &repo,
        &[
            task(1, "done", json!([]), &part),
            task(2, "pending", json!([1]), &[pending(1, json!([])), pending(2, json!([1]))]),
            task(3, "pending", json!([2]), &part),
            task(4, "deferred", json!([]), &part),
            task(5, "review", json!([]), &[]),
            task(6, "blocked", json!([1]), &[]),
            task(7, "cancelled", json!([]), &part),
            pending(8, json!(["7"])),
        ],
    );
    repo.board("import .").ok();
    assert_eq!(ready_keys(&repo), ["2.1", "8"]);
    assert_eq!(repo.card("1.1")["reason"], "closed in task-master: its task is done");
    assert_eq!(
        ["4.1", "5", "6", "7.1"].map(|key| repo.state(key)),
        ["held", "held", "held", "closed"]
    );
    assert_eq!(after(&repo, "3.1"), ["2"]);
}

#[rstest]
fn a_subtasks_dependency_names_a_sibling_before_a_task(repo: Repo) {
    let parts =
        [pending(1, json!([])), pending("3.4", json!([1, 2, "1.1", 3, 9])), pending(1, json!([]))];
    write(
        &repo,
        &[
            task(1, "pending", json!([]), &[pending(1, json!([]))]),
            pending(2, json!([])),
            task(3, "pending", json!(["3.4"]), &parts),
        ],
    );
    assert_has(&repo.json("import ."), json!({"added": 7, "unlinked": 1}));
    assert_eq!(after(&repo, "3.4"), ["3.1", "2", "1.1"]);
    assert_eq!(ready_keys(&repo), ["1.1", "2", "3.1", "3.1-2"]);
}

#[rstest]
fn each_tag_has_its_own_ids_and_an_untagged_file_is_the_main_tag(repo: Repo) {
    let tasks = [pending(1, json!([])), pending(2, json!([1]))];
    repo.write("tasks/tasks.json", json!({"meta": {"name": "App"}, "tasks": tasks}).to_string());
    assert_eq!(repo.json("import .")["added"], 2);
    let finished = [task(1, "done", json!([]), &[]), tasks[1].clone()];
    repo.write(
        FILE,
        json!({"master": {"tasks": finished}, "auth": {"tasks": tasks}, "new": {"tasks": []}})
            .to_string(),
    );
    assert_has(&repo.json("import ."), json!({"added": 2, "updated": 1, "unchanged": 1}));
    assert_eq!(ready_keys(&repo), ["2", "auth:1"]);
    assert_eq!(after(&repo, "auth:2"), ["auth:1"]);
    assert_eq!(repo.card("auth:2")["labels"], json!(["auth"]));
    assert_eq!(repo.json("import .taskmaster")["events"], 0);
}

#[rstest]
#[case::windows(|text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes())]
#[case::utf16(utf16)]
#[case::first_key_beside_the_brace(|text: &str| text.replacen("{\n", "{", 1).into_bytes())]
#[case::letter_case(|text: &str| text.replace("done", "Done ").replace("tasks", "Tasks").into_bytes())]
fn a_file_as_people_save_it_gives_the_same_cards(world: World, #[case] save: fn(&str) -> Vec<u8>) {
    let repo = world.init("repo", "");
    let tasks = [task(1, "done", json!([]), &[pending("é", json!([]))]), pending(2, json!([1]))];
    write(&repo, &tasks);
    repo.board("import .").ok();
    let saved = save(&document(&tasks));
    let imported = repo.feed("git-board --json import -", &saved).ok().json();
    assert_has(&imported, json!({"events": 0, "unchanged": 3}));
}

#[rstest]
fn a_broken_task_is_named_with_the_subtasks_that_it_takes_along(repo: Repo) {
    write(
        &repo,
        &[
            task(1, "pending", json!([]), &[json!({"title": "No id"})]),
            json!({"id": 2, "subtasks": [pending(1, json!([]))]}),
        ],
    );
    let said = repo.board("import .").exits(1).stderr;
    assert!(said.contains("master.tasks[0].subtasks[0]: it has no `id`"), "{said}");
    assert!(said.contains("master.tasks[1]: it has no `title`; its subtasks go with it"), "{said}");
    repo.write(FILE, "{\n\"master\": {\"tasks\": [\n{\"id\": 1,");
    assert!(repo.board("import .").exits(1).stderr.contains("line 3"));
    assert_eq!(tip(&repo), "");
}

#[rstest]
fn a_second_task_with_the_same_id_is_named(repo: Repo) {
    let mut other = pending(5, json!([]));
    other["title"] = "Another".into();
    other["updatedAt"] = "2027-01-02T08:00:00Z".into();
    write(&repo, &[pending(5, json!([])), other]);
    let run = repo.board("import .");
    assert!(run.to_string().contains("has the id 5 too"), "{run}");
}

#[rstest]
fn the_subtasks_of_a_confidential_task_are_left_out_with_it(repo: Repo) {
    let parts = [json!({"id": 1, "title": "Part", "private": false})];
    write(
        &repo,
        &[
            json!({"id": 1, "title": "Flagged", "private": true, "subtasks": parts}),
            json!({"id": 2, "title": "Labelled", "tags": ["confidential"], "subtasks": parts}),
        ],
    );
    assert_has(&repo.json("import ."), json!({"added": 0, "confidential": 4}));
}

#[rstest]
fn another_tracker_in_the_folder_comes_first(repo: Repo) {
    write(&repo, &[pending(1, json!([]))]);
    repo.write(".beads/issues.jsonl", r#"{"id":"a-1","title":"A","metadata":{"tasks":[]}}"#);
    let run = repo.board("import .").ok();
    assert!(run.stdout.contains("from beads") && run.stderr.contains("--format task-master"));
    assert_has(
        &repo.json("import . --format task-master"),
        json!({"format": "task-master", "added": 1}),
    );
}
