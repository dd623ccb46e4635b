//! Input beyond a limit is refused, and input within one is read, in little memory and time.

use rstest::rstest;
use serde_json::{Value, json};

use crate::spine::steps::{append, event};
use crate::support::{Repo, Run, repo};

/// Runs a shell line with 1 GB of address space and a minute of processor time.
fn capped(repo: &Repo, line: &str) -> Run {
    let script = format!("ulimit -v 1000000; ulimit -t 60; {line}");
    Run::new(&repo.world, line, &repo.command("sh").args(["-c", &script]).output().unwrap())
}

/// What `part` makes of each number below `count`, joined.
fn many(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// The reply of Claude's hook to a tool, and the failures that were counted.
fn hook(repo: &Repo, tool: &str, input: Value) -> (String, String) {
    repo.commit(".board.toml", "[[checks.command.deny]]\nrun = 'rm -rf'\ninstead = 'Ask.'");
    let payload = json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input});
    repo.write("payload", payload.to_string());
    let reply = capped(repo, "git-board hook claude <payload").ok().stdout;
    let failures = std::fs::read_to_string(repo.path.join(".git/board/hook-failures"));
    (reply, failures.unwrap_or_default())
}

#[rstest]
#[case::body("git-board add A --body - </dev/zero", "65536 bytes")]
#[case::policy("truncate -s 8G .board.toml; git-board run test", "262144 bytes")]
#[case::plan("truncate -s 8G plan.md; git-board plan plan.md", "4194304 bytes")]
#[case::endless_plan("git-board plan /dev/zero", "4194304 bytes")]
#[case::items("seq -f '- [ ] %g' 100001 >plan.md; git-board plan plan.md", "100000 boxes")]
#[case::import("truncate -s 8G in; git-board import in", "2000000000 bytes")]
#[case::piped_import("yes | git-board import -", "250000000 bytes")]
#[case::endless_import("git-board import /dev/zero", "250000000 bytes")]
#[case::records("yes | head -n 5000001 | git-board import -", "5000000 records")]
#[case::broken("yes | head -n 4000000 | git-board import - --format beads", "100000 broken")]
#[case::record("truncate -s 20M in; git-board import in --format beads", "16777216 bytes")]
#[case::task("mkdir tasks; truncate -s 8G 'tasks/a - b.md'; git-board import .", "4000000 bytes")]
#[case::settings("truncate -s 8G .mcp.json; git-board setup claude", "4194304 bytes")]
#[case::labels("git-board add A $(seq -f -l%g 2001)", "2000")]
fn a_huge_input_is_refused_with_its_limit(repo: Repo, #[case] line: &str, #[case] limit: &str) {
    let run = capped(&repo, line).exits(1);
    assert!(run.stderr.contains(&format!("over the limit of {limit}")), "{run}");
    assert_eq!(repo.git("for-each-ref refs/board"), "");
}

#[rstest]
fn an_endless_report_fails_its_gate(repo: Repo) {
    repo.write(".board.toml", "[gates.test]\nrun = 'ln -s /dev/zero out.xml'\nreport = 'out.xml'");
    let run = capped(&repo, "git-board run test").exits(1);
    assert!(run.to_string().contains("over the limit of 67108864 bytes"), "{run}");
}

#[rstest]
fn an_endless_payload_passes_and_is_counted(repo: Repo) {
    repo.board("add One").ok();
    let run = capped(&repo, "git-board hook claude </dev/zero && cat .git/board/hook-failures");
    assert!(run.ok().stdout.ends_with("the payload is over the limit of 33554432 bytes\n"));
}

#[rstest]
#[case::long("a".repeat(1 << 21), "over 1048576 bytes")]
#[case::nested("a $(".repeat(20_000) + &")".repeat(20_000), "too intricate")]
#[case::scripts("sh -c \"$(".repeat(40) + "a" + &")\"".repeat(40), "too intricate")]
#[case::one_line(format!("cat <<A\n{}\nA\n", "$x y".repeat(200_000)), "too intricate")]
fn a_command_that_cannot_be_read_is_counted(repo: Repo, #[case] line: String, #[case] why: &str) {
    let (reply, failures) = hook(&repo, "Bash", json!({ "command": line }));
    assert!(reply.is_empty() && failures.contains(why), "{reply} {failures}");
}

#[rstest]
#[case::beyond_ascii("echo {😀} {\u{e0100} {1..\u{10ffff}}".into())]
#[case::here_document(format!("cat <<A\n{}A", "some $text here\n".repeat(10_000)))]
#[case::many("echo a b c\n".repeat(5000) + "true")]
fn an_unusual_command_is_still_checked(repo: Repo, #[case] line: String) {
    let (reply, failures) = hook(&repo, "Bash", json!({"command": line + "\nrm -rf é"}));
    assert!(reply.contains("denies `rm -rf`") && failures.is_empty(), "{reply} {failures}");
}

#[rstest]
#[case::path(1, "a/".repeat(1_000_000), "the path is over the limit of 4096 bytes")]
#[case::files(2001, "a".into(), "2001 files are over the limit of 2000")]
fn a_patch_beyond_a_limit_is_counted(
    repo: Repo,
    #[case] files: usize,
    #[case] path: String,
    #[case] why: &str,
) {
    let patch = format!("*** Begin Patch\n{}", format!("*** Add File: {path}\n").repeat(files));
    assert!(hook(&repo, "apply_patch", json!({ "command": patch })).1.contains(why));
}

#[rstest]
fn edits_that_double_a_file_are_judged_by_its_path(repo: Repo) {
    repo.write("a_test.go", "a");
    repo.board("start --new Work --scope src").ok();
    let edit = json!({"old_string": "a", "new_string": "a".repeat(1000), "replace_all": true});
    let input = json!({"file_path": "a_test.go", "edits": vec![edit; 50]});
    assert!(hook(&repo, "MultiEdit", input).0.contains("outside the card's scope"));
}

#[rstest]
#[case::blockers(many(2001, |n| format!("- [ ] a{n}\n")) + "# B (after: A)\n- [ ] b", "2001 blockers")]
#[case::links(many(2000, |n| format!("- [ ] a{n}\n")) + "# B (after: A)\n" + &many(20_000, |n| format!("- [ ] b{n}\n")), "inherit")]
#[case::labels(format!("label: {}\n", "x".repeat(1 << 20)) + &many(20_000, |n| format!("- [ ] a{n}\n")), "inherit")]
#[case::body(format!("{}\n", "x".repeat(2 << 20)) + &many(50_000, |n| format!("- [ ] a{n}\n")), "the body")]
fn a_plan_cannot_multiply_itself(repo: Repo, #[case] text: String, #[case] why: &str) {
    repo.write("plan.md", format!("## A\n{text}"));
    let run = capped(&repo, "git-board plan plan.md").exits(1);
    assert!(run.stderr.contains(why) && run.stderr.contains("over the limit"), "{run}");
}

#[rstest]
fn a_box_may_lie_at_any_depth(repo: Repo) {
    repo.write("plan.md", "> - ".repeat(50_000) + "[ ] Deep");
    assert_eq!(capped(&repo, "git-board --json plan plan.md").ok().json()["added"], 1);
}

#[rstest]
#[case::keys(format!("x: {}'\"'{}\n---\n", "{".repeat(30), ": 1}".repeat(30)))]
#[case::sections(format!("---\n{}", "## A long enough heading\nb\n".repeat(100_000)))]
#[case::criterion(format!("---\n## Acceptance criteria\n- a\n{}", " and more\n".repeat(300_000)))]
fn an_odd_task_is_imported(repo: Repo, #[case] rest: String) {
    repo.write("tasks/a - b.md", format!("---\nid: a\ntitle: A\n{rest}"));
    assert_eq!(capped(&repo, "git-board --json import .").ok().json()["added"], 1);
}

#[rstest]
#[case::links(json!({"dependencies": vec![json!({"depends_on_id": "b"}); 2001]}).to_string(), "2001 links")]
#[case::depth(format!("{{\"x\":{}}}", "[".repeat(1_000_000)), "recursion limit")]
fn an_overgrown_record_is_broken(repo: Repo, #[case] fields: String, #[case] why: &str) {
    repo.write("in", fields.replacen('{', r#"{"id":"a","title":"A","#, 1));
    let run = capped(&repo, "git-board import in").exits(1);
    assert!(run.stderr.contains("line 1: ") && run.stderr.contains(why), "{run}");
}

#[rstest]
#[case::long_glob(format!("['{}']", "{a,".repeat(50_000)), "the glob is over the limit of 256")]
#[case::many_globs(format!("[{}]", "'a',".repeat(2001)), "2001 globs are over the limit of 2000")]
#[case::depth("[".repeat(100_000), "recursion")]
fn an_overgrown_policy_is_refused(repo: Repo, #[case] paths: String, #[case] why: &str) {
    repo.write(".board.toml", format!("[gates.test]\nrun = 'true'\npaths = {paths}"));
    let run = capped(&repo, "git-board run test").exits(1);
    assert!(run.stderr.contains(why), "{run}");
}

#[rstest]
fn the_largest_edit_of_a_list_is_folded(repo: Repo) {
    let id = repo.id("add Fix");
    let labels = many(90_000, |n| format!(",\"{n}\""));
    let edit = format!(r#""list":"labels","add":["0"{labels}],"remove":["a"{labels}]"#);
    append(&repo, event("edit-list", &id, 1, &edit), "Board-Format: 1");
    let card = capped(&repo, &format!("git-board --json show {id}")).ok().json();
    assert_eq!(card["card"]["labels"].as_array().unwrap().len(), 90_000);
}
