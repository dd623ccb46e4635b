//! What each tracker's records become.

use rstest::rstest;
use serde_json::{Value, json};

use super::{assert_has, bead, import, lines, notes};
use crate::support::{Repo, World, repo, world};

pub fn beads() -> Vec<Value> {
    let link = |kind, id| json!({"type": kind, "depends_on_id": id});
    vec![
        bead(
            "app-1",
            json!({
                "description": "Why\nand how", "design": "A table", "priority": 0, "labels": ["db"],
                "acceptance_criteria": "- [ ] It loads\n  at once\n- It saves", "issue_type": "bug",
                "dependencies": [link("blocks", "app-2"), link("parent-child", "app-3"), link("blocks", "app-4")],
                "comments": [{"id": 1, "author": "cy", "text": "Seen", "created_at": "2026-03-01T10:00:00.5+01:00"}],
            }),
        ),
        bead("app-2", json!({})),
        bead("app-3", json!({"status": "closed", "close_reason": "Shipped"})),
        bead("app-4", json!({"status": "tombstone"})),
        bead("app-5", json!({"status": "deferred"})),
        json!({"_type": "memory", "key": "a", "value": "b"}),
    ]
}

#[rstest]
fn beads_keep_their_fields_links_and_ids(repo: Repo) {
    assert_has(
        &import(&repo, &beads()),
        json!({"added": 4, "notes": 1, "skipped": 2, "unlinked": 1}),
    );
    let id = |key| repo.card(key)["id"].take();
    assert_has(
        &repo.card("APP-1"),
        json!({
            "body": "Why\nand how\n\n## Design\n\nA table", "priority": 0, "labels": ["db"],
            "criteria": ["It loads at once", "It saves"], "after": [id("app-2")], "parent": id("app-3"),
            "created": "2026-03-01T09:00:00Z",
            "extra": {"issue_type": "bug", "updated": "2026-03-02T09:00:00Z", "unlinked": ["after app-4"]},
        }),
    );
    assert_eq!(notes(&repo, "app-1"), ["cy 2026-03-01T09:00:00Z Seen"]);
    assert_has(
        &repo.card("app-3"),
        json!({"state": "closed", "reason": "closed in beads: Shipped"}),
    );
    assert_eq!(repo.state("app-5"), "held");
    let ready = repo.json("ready");
    assert_eq!((&ready["total"], &ready["cards"][0]["id"]), (&json!(1), &id("app-2")));
}

#[rstest]
#[case::crlf_and_blank_lines(|text: &str| text.replace('\n', "\r\n\r\n").replace("\\n", "\\r\\n"))]
#[case::cr(|text: &str| text.replace('\n', "\r"))]
#[case::byte_order_mark(|text: &str| format!("\u{feff}{text}"))]
#[case::letter_case(|text: &str| text.replace("closed", "CLOSED").replace("\"title\"", "\"Title\"").replace("blocks", "Blocks"))]
#[case::dates(|text: &str| text.replace("2026-03-01T09:00:00Z", "2026/03/01 09:00").replace("2026-03-02T09:00:00Z", "Mon, 2 Mar 2026 10:00:00 +0100"))]
#[case::array(|text: &str| format!("[\n{}\n]", text.trim().replace('\n', ",\n")))]
fn a_file_as_people_save_it_gives_the_same_cards(world: World, #[case] save: fn(&str) -> String) {
    let clean = lines(&beads());
    let [clean, saved] = [("clean", clean.clone()), ("saved", save(&clean))].map(|(name, text)| {
        let repo = world.init(name, "");
        repo.write(".beads/issues.jsonl", text);
        repo.board("import .").ok();
        repo.board("export --format markdown").ok().stdout
    });
    assert!(clean.contains("Task app-5"));
    assert_eq!(clean, saved);
}

pub const TASK: &str = "---\nid: task-2\ntitle: 'Add: search'\nstatus: In Progress\nassignee: @cy\n\
created_date: '2026-03-01 09:30'\nlabels: [ui]\ndependencies:\n  - old-001\npriority: High\n---\n\n\
## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\nFind things.\n\n## Comments\n\nInside.\n<!-- SECTION:DESCRIPTION:END -->\n\n\
## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [x] #1 It finds\n- [ ] #2 It is fast\n<!-- AC:END -->\n\n\
## Comments\n\n<!-- COMMENTS:BEGIN -->\nauthor: @cy\ncreated: 2026-03-02 10:00\n---\nOne\n---\nTwo\n---\n<!-- COMMENTS:END -->\n";

#[rstest]
fn backlog_tasks_keep_their_sections(repo: Repo, #[values("\n", "\r\n")] end: &str) {
    let short =
        |id, status| format!("\u{feff}---\nid: {id}\ntitle: Short\nstatus: {status}\n---\n");
    repo.write("backlog/config.yml", "statuses: [To Do, In Progress, Shipped]\n");
    repo.write("backlog/tasks/task-1 - Short.md", short("task-1", "Shipped"));
    repo.write("backlog/tasks/task-2 - Search.md", TASK.replace('\n', end));
    repo.write("backlog/archive/tasks/task-3 - Short.md", short("task-3", "To Do"));
    repo.write("backlog/drafts/draft-1 - Short.md", short("draft-1", "Draft"));
    assert_has(
        &repo.json("import backlog"),
        json!({"format": "backlog", "added": 3, "skipped": 1}),
    );
    assert_has(
        &repo.card("task-2"),
        json!({
            "title": "Add: search", "state": "open", "priority": 1, "labels": ["ui"],
            "body": "Find things.\n\n## Comments\n\nInside.", "criteria": ["It finds", "It is fast"],
            "after": [repo.card("task-1")["id"]], "extra": {"status": "in progress", "assignee": "@cy"},
        }),
    );
    assert_eq!(notes(&repo, "task-2"), ["cy 2026-03-02T10:00:00Z One\n---\nTwo"]);
    assert_eq!([repo.state("task-1"), repo.state("draft-1")], ["closed", "held"]);
}

#[rstest]
fn forge_issues_keep_their_numbers(repo: Repo) {
    let comment =
        json!({"author": {"login": "cy"}, "body": "Same", "createdAt": "2026-03-01T09:00:00Z"});
    let github = json!([{
        "number": 7, "title": "Crash", "body": "On start", "state": "CLOSED", "stateReason": "NOT_PLANNED",
        "labels": [{"name": "bug"}], "milestone": {"title": "1.0"}, "comments": [comment],
    }]);
    assert_eq!(import(&repo, &[github])["format"], "github");
    let crash = json!({"body": "On start", "labels": ["bug"], "reason": "closed in github: not planned", "extra": {"milestone": "1.0"}});
    assert_has(&repo.card("7"), crash.clone());
    assert_eq!(notes(&repo, "7"), ["cy 2026-03-01T09:00:00Z Same"]);
    // A list with fewer fields says nothing of the others.
    assert_eq!(import(&repo, &[json!([{"number": 7, "title": "Crash"}])])["events"], 0);
    assert_has(&repo.card("7"), crash);

    let gitlab = json!([{"id": 900, "iid": 8, "title": "Slow", "description": "Very", "state": "opened", "labels": ["speed"]}]);
    assert_eq!(import(&repo, &[gitlab])["format"], "gitlab");
    assert_has(&repo.card("8"), json!({"state": "open", "body": "Very", "labels": ["speed"]}));
}

#[rstest]
fn git_bug_operations_are_replayed(repo: Repo) {
    let git = |line: &str, input: &str| {
        repo.feed(&format!("git {line}"), input.as_bytes()).ok().stdout.trim().to_owned()
    };
    let commit = |name: &str, content: Value, clock: u32, parent: &str| {
        let [blob, empty] =
            [content.to_string(), String::new()].map(|text| git("hash-object -w --stdin", &text));
        let tree = git(
            "mktree",
            &format!("100644 blob {blob}\t{name}\n100644 blob {empty}\tedit-clock-{clock}\n"),
        );
        git(&format!("commit-tree {tree} {parent}"), "")
    };
    let pack = |ops: Value| json!({"author": {"id": "c1"}, "ops": ops});
    let comment = json!({"type": 3, "timestamp": 1_772_355_660, "message": "Tpyo"});
    let target = git_board::git::git_bug::sha256(comment.to_string().as_bytes()).unwrap();
    let first = commit(
        "ops",
        pack(json!([
            {"type": 1, "timestamp": 1_772_355_600, "title": "Old", "message": "Body"},
            comment,
            {"type": 5, "timestamp": 1_772_355_660, "added": ["a", "b"], "removed": null},
        ])),
        9,
        "",
    );
    let second = commit(
        "ops",
        pack(json!([
            {"type": 2, "timestamp": 1_772_355_700, "title": "New"},
            {"type": 6, "timestamp": 1_772_355_700, "target": target, "message": "Typo"},
            {"type": 5, "timestamp": 1_772_355_700, "removed": ["a"]},
            {"type": 4, "timestamp": 1_772_355_700, "status": 2},
        ])),
        10,
        &format!("-p {first}"),
    );
    repo.git(&format!("update-ref refs/bugs/abcdef0123456789 {second}"));
    repo.git(&format!(
        "update-ref refs/identities/c1 {}",
        commit("version", json!({"name": "cy"}), 0, "")
    ));
    assert_eq!(repo.json("import .")["format"], "git-bug");
    assert_has(
        &repo.card("abcdef0"),
        json!({"title": "New", "body": "Body", "labels": ["b"], "state": "closed"}),
    );
    assert_eq!(notes(&repo, "abcdef0"), ["cy 2026-03-01T09:01:00Z Typo"]);
}
