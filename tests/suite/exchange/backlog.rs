//! Backlog.md's settings: where the tasks are, and which are finished.

use rstest::rstest;

use super::{ready_keys, tip};
use crate::support::{Repo, repo};

/// Writes `TASK-1` and so on, one for each status.
fn write_tasks(repo: &Repo, folder: &str, statuses: &[&str]) {
    for (n, status) in (1..).zip(statuses) {
        let text = format!("---\nid: TASK-{n}\ntitle: Task\nstatus: {status}\n---\n");
        repo.write(format!("{folder}/tasks/task-{n} - Task.md"), text);
    }
}

#[rstest]
#[case::project("backlog_directory: \"docs/plan\"", "docs/plan", ".")]
#[case::folder("backlog_directory: docs/plan/ # ours", "docs/plan", "docs/plan")]
#[case::file("backlogDirectory: \"docs\\plan\"", "docs/plan", "backlog.config.yml")]
#[case::default_folder("", ".backlog", ".backlog")]
#[case::outside_is_ignored("backlog_directory: ../plan", "backlog", ".")]
fn the_root_config_applies(
    repo: Repo,
    #[case] setting: &str,
    #[case] folder: &str,
    #[case] path: &str,
) {
    let config =
        format!("project_name: \"A \"B\"\"\r\n{setting}\r\nstatuses: [\"To Do\", \"Shipped\"]\r\n");
    repo.write("backlog.config.yml", config);
    repo.write(format!("{folder}/config.yml"), "statuses: [Shipped, To Do]");
    write_tasks(&repo, folder, &["Shipped", "To Do"]);
    repo.board(&format!("import {path}")).ok();
    assert_eq!([repo.state("task-1"), repo.state("task-2")], ["closed", "open"]);
}

#[rstest]
fn a_folder_that_the_root_config_does_not_name_has_its_own(repo: Repo) {
    repo.write("backlog.config.yml", "backlog_directory: plan\nstatuses: [Shipped, To Do]\n");
    repo.write("old/config.yaml", "statuses:\r- To Do\r# The end\r- Shipped\rlabels: [a\r");
    write_tasks(&repo, "old", &["Shipped", "To Do"]);
    assert!(repo.board("import .").exits(1).stderr.contains("plan, which is not a folder"));
    repo.board("import old").ok();
    repo.write("backlog.config.yml", "project_name: A\n");
    assert!(repo.board("import .").exits(1).stderr.contains("has no `backlog_directory`"));
    assert_eq!(ready_keys(&repo), ["TASK-2"]);
}

#[rstest]
fn blocked_tasks_and_columns_after_done_are_held(repo: Repo) {
    repo.write("backlog/config.yml", "statuses: [Blocked, Doing, Done, Released]\n");
    write_tasks(&repo, "backlog", &["Blocked", "Doing", "Done", "Released", "Unlisted"]);
    repo.board("import .").ok();
    let states = [1, 2, 3, 4, 5].map(|n| repo.state(&format!("task-{n}")));
    assert_eq!(states, ["held", "open", "closed", "held", "open"]);
}

#[rstest]
fn columns_that_cannot_be_read_stop_the_import(repo: Repo) {
    repo.write("backlog/config.yml", "project_name: A\nstatuses: [\"To Do\", \"Shipped]\n");
    write_tasks(&repo, "backlog", &["Shipped"]);
    let said = repo.board("import .").exits(1).stderr;
    assert!(said.contains("`statuses`") && said.contains("line 2"), "{said}");
    assert_eq!(tip(&repo), "");
}
