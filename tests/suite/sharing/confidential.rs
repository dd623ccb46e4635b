//! What another tracker keeps from some readers is imported only when asked for.

use rstest::rstest;

use super::reaches;
use crate::support::{Repo, repo};

#[rstest]
#[case::gitlab(r#"{"iid":2,"title":"Embargoed","confidential":true}"#)]
#[case::label_link(
    r#"{"iid":2,"title":"Embargoed","label_links":[{"label":{"title":"Confidential"}}]}"#
)]
#[case::epic(r#"{"iid":2,"title":"A","epic":{"title":"Embargoed","confidential":true}}"#)]
#[case::deep_label(
    r#"{"iid":2,"title":"A","link":{"epic":{"title":"Embargoed","labels":["confidential"]}}}"#
)]
#[case::gitlab_label(r#"{"iid":2,"title":"Embargoed","labels":["Confidential"]}"#)]
#[case::gitlab_note(r#"{"iid":2,"title":"A","Notes":[{"body":"Embargoed","internal":true}]}"#)]
#[case::gitlab_comment(
    r#"{"iid":2,"title":"A","comments":[{"body":"Embargoed","confidential":true}]}"#
)]
#[case::github(r#"{"number":2,"title":"Embargoed","visibility":"PRIVATE"}"#)]
#[case::beads(r#"{"id":"a-2","title":"Embargoed","ephemeral":true}"#)]
#[case::beads_comment(
    r#"{"id":"a-2","title":"A","comments":[{"text":"Embargoed","private":true}]}"#
)]
fn a_marked_record_is_left_out_and_counted(repo: Repo, #[case] record: &str) {
    repo.write("../in", record);
    let imported = repo.board("import ../in").ok();
    assert!(imported.stdout.contains("Left out 1 confidential record"), "{imported}");
    assert!(!reaches(&repo, "Embargoed"));
    assert_eq!(repo.json("import --confidential ../in")["confidential"], 0);
    assert!(reaches(&repo, "Embargoed"));
}

#[rstest]
fn so_is_a_task_of_backlog_md(repo: Repo) {
    for (n, mark) in [(1, "true"), (2, "false")] {
        let task = format!("---\nid: task-{n}\ntitle: Task {n}\nconfidential: {mark}\n---\n");
        repo.write(format!("../backlog/tasks/task-{n} - Task.md"), task);
    }
    let imported = repo.json("import ../backlog");
    assert_eq!([&imported["added"], &imported["confidential"]], [1, 1]);
    assert!(!reaches(&repo, "Task 1"));
}
