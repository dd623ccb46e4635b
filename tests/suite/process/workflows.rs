//! Steps and their exits. The book's two examples walk the usual way through.

use rstest::rstest;
use serde_json::json;

use super::start_under;
use crate::support::{Repo, repo};

const POLICY: &str = r#"
[gates.test]
run = "test -f good"
[workflows.usual]
default = true
steps = [
  { name = "plan", planning = true, produces = ["PLAN.md"] },
  { name = "build", gates = ["test"], knowledge = ["README"] },
  { name = "review", role = "reviewer" },
]
"#;

#[rstest]
fn a_step_is_left_only_when_its_exit_holds(repo: Repo) {
    repo.commit("PLAN.md", "An earlier card's");
    start_under(&repo, POLICY, "");
    assert_eq!(repo.refusal("step next"), "step");
    repo.write("PLAN.md", "Not committed");
    assert_eq!(repo.refusal("step next"), "step");
    repo.commit("PLAN.md", "This card's");
    repo.commit("README", "A branch cannot rewrite its instructions");
    repo.commit(".board.toml", "");
    assert_eq!(repo.refusal("done"), "step");
    assert_eq!(
        repo.json("step next")["knowledge"],
        json!([{"path": "README", "text": "A project"}])
    );
    assert_eq!(repo.refusal("step next"), "gate_failed");
    repo.write("good", "untracked");
    assert_eq!(repo.refusal("step next"), "step");
    repo.commit("good", "tracked");
    assert_eq!(repo.json("step next")["step"], "review");
    repo.commit("sneaked", "by the reviewer");
    assert_eq!(repo.refusal("step next"), "step");
    assert_eq!(repo.json("step back")["step"], "build");
    repo.board("step next").ok();
    assert_eq!(repo.json("step next")["step"], json!(null));
    assert_eq!(repo.refusal("step next"), "step");
    assert_eq!(repo.json("done")["card"]["state"], "submitted");
}

#[rstest]
fn a_plan_skips_planning_and_force_is_counted(repo: Repo) {
    start_under(&repo, POLICY, "--plan 'Add the file'");
    assert_eq!(repo.json("step")["step"], "build");
    repo.world.wait(600);
    assert_eq!(repo.refusal("step next --force ' '"), "invalid_input");
    repo.board("step next --force 'The gate is down'").ok();
    let stats = repo.json("stats");
    let dwell = json!({"count": 1, "median": 603, "p90": 603});
    assert_eq!(stats["steps"], json!({"build": {"passed": 0, "forced": 1, "dwell": dwell}}));
    assert_eq!(stats["gates"]["test"]["overridden"], 1);
    assert!(repo.board("show").stdout.contains("The gate is down"));
}

#[rstest]
fn a_step_that_takes_no_time_is_ceremony(repo: Repo) {
    start_under(&repo, "[workflows.w]\ndefault = true\nsteps = [{ name = 'think' }]", "");
    for _ in 0..5 {
        assert_eq!(repo.json("stats")["ceremony"], json!([]));
        repo.board("step next").ok();
        repo.board("step back").ok();
    }
    assert_eq!(repo.json("stats")["ceremony"][0]["kind"], "step_passed_through");
}

#[rstest]
fn a_role_outlasts_a_new_claim_and_a_move_back(repo: Repo) {
    let steps = "[{ name = 'read', role = 'reviewer' }, { name = 'test', role = 'tester' }]";
    let id = start_under(&repo, &format!("[workflows.w]\ndefault = true\nsteps = {steps}"), "");
    repo.board("step next").ok();
    repo.commit("src/main.c", "By the tester");
    assert_eq!(repo.refusal("step back"), "step");
    repo.board(&format!("start {id}")).ok();
    assert_eq!(repo.refusal("step next"), "step");
    repo.git("revert --no-edit HEAD");
    repo.commit("tests/main.c", "By the tester");
    repo.board("step next").ok();
}

#[rstest]
fn knowledge_waits_for_its_step_and_its_paths(repo: Repo) {
    repo.write("style.md", "\u{feff}Use short names.\r\n");
    repo.write("schema.md", "Never edit a migration.\n");
    let build =
        "{ name = 'build', knowledge = ['style.md'], knowledge-for = { 'schema.md' = ['db'] } }";
    start_under(
        &repo,
        &format!("[workflows.w]\ndefault = true\nsteps = [{{ name = 'a' }}, {build}]"),
        "",
    );
    let on_writing = |path: &str| {
        let call = json!({
            "hook_event_name": "PreToolUse", "session_id": "one", "cwd": repo.path,
            "tool_name": "Write", "tool_input": {"file_path": repo.path.join(path), "content": "x"},
        });
        repo.feed("git-board hook claude", call.to_string().as_bytes()).ok().stdout
    };
    assert!(!repo.board("prime").stdout.contains("short names"));
    assert!(!on_writing("db/0.sql").contains("migration"));
    repo.board("step next").ok();
    let primed = repo.board("prime").stdout;
    assert!(primed.contains("Use short names.") && !primed.contains("migration"), "{primed}");
    let told =
        ["src/a.c", "db/1.sql", "db/2.sql"].map(|path| on_writing(path).contains("migration"));
    assert_eq!(told, [false, true, false]);
}

#[rstest]
fn only_the_holder_moves_a_card(repo: Repo) {
    let id = start_under(&repo, POLICY, "");
    assert_eq!(repo.worktree("other").refusal(&format!("step next {id} --force Mine")), "claimed");
}

#[rstest]
fn landing_unsubmitted_or_misnaming_the_workflow_skips_no_step(repo: Repo) {
    let policy =
        "[audit]\nconfirm-landed = true\n[workflows.w]\ndefault = true\nsteps = [{ name = 'a' }]";
    let id = start_under(&repo, policy, "");
    repo.commit("work", "unfinished");
    repo.board("edit --workflow other").ok();
    assert_eq!(repo.refusal("done"), "policy");
    repo.board("edit --workflow none").ok();
    repo.git("switch -q main");
    repo.git("merge -q --no-ff work");
    assert_eq!(repo.state(&id), "landed");
    repo.board(&format!("step next {id}")).ok();
    assert_eq!(repo.json(&format!("done {id}"))["card"]["state"], "done");
}

#[rstest]
#[case("steps = []", "from 1 to 100")]
#[case("steps = [{ name = 'a' }, { name = 'a' }]", "two steps")]
#[case("steps = [{ name = 'end' }]", "cannot name")]
#[case("steps = [{ name = 'a', role = 'poet' }]", "poet")]
#[case("steps = [{ name = 'a', gate = ['x'] }]", "`gates`")]
#[case("steps = [{ name = 'a', gates = ['x'] }]", "no gate")]
#[case("steps = [{ name = 'a' }, { name = 'b', planning = true }]", "come first")]
fn a_faulty_workflow_is_explained(repo: Repo, #[case] steps: &str, #[case] words: &str) {
    repo.board("start --new Work").ok();
    repo.commit(".board.toml", format!("[workflows.w]\r\ndefault = true\r\n{steps}"));
    let said = repo.board("step").exits(1).stderr;
    assert!(said.contains(words), "{said}");
}
