//! Each agent's hook, on payloads in its documented shape.

use rstest::rstest;
use serde_json::{Value, json};

use super::{begin, found, recorded};
use crate::support::{Repo, Team, repo, team};

const BLOCK: &str = "[checks.scope]\nmode = 'block'\n[checks.dependency]\nmode = 'block'\n[checks.test-weakened]\nmode = 'block'";

/// The reply, which is null for a pass.
#[track_caller]
fn call(repo: &Repo, agent: &str, event: &str, mut payload: Value) -> Value {
    (payload["session_id"], payload["hook_event_name"]) = ("s".into(), event.into());
    payload["cwd"] = json!(repo.path);
    let run = repo.feed(&format!("git-board hook {agent}"), payload.to_string().as_bytes()).ok();
    assert_eq!((run.stderr.as_str(), failures(repo).as_str()), ("", ""));
    if run.stdout.is_empty() { Value::Null } else { run.json() }
}

fn failures(repo: &Repo) -> String {
    std::fs::read_to_string(repo.path.join(".git/board/hook-failures")).unwrap_or_default()
}

fn tool(name: &str, input: Value) -> Value {
    json!({"tool_name": name, "tool_input": input})
}

fn write(repo: &Repo, path: &str) -> Value {
    tool("Write", json!({"file_path": repo.path.join(path), "content": "a"}))
}

fn decision(repo: &Repo, agent: &str, payload: Value) -> Value {
    call(repo, agent, "PreToolUse", payload)["hookSpecificOutput"]["permissionDecision"].clone()
}

#[rstest]
fn a_pass_is_silent_and_a_warning_comes_once(repo: Repo) {
    repo.commit(".gitignore", "target\n");
    let id = begin(&repo, "", "--scope src");
    let tip = repo.git("rev-parse refs/board/main");
    for path in ["src/new/a.rs", "target/a", "../outside"] {
        assert_eq!(call(&repo, "claude", "PreToolUse", write(&repo, path)), Value::Null);
    }
    assert_eq!(repo.git("rev-parse refs/board/main"), tip);
    let stray = || {
        call(&repo, "claude", "PreToolUse", write(&repo, "src/../a"))["hookSpecificOutput"].clone()
    };
    let warning = stray();
    assert!(warning["additionalContext"].as_str().unwrap().contains("a is outside"));
    assert_eq!((&warning["permissionDecision"], stray()), (&Value::Null, Value::Null));
    let start = call(&repo, "claude", "SessionStart", json!({"source": "compact"}));
    assert!(
        start["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("Scope: src")
    );
    assert_eq!((stray(), recorded(&repo, &id, "finding")), (warning, 1));
}

#[cfg(unix)]
#[rstest]
fn the_card_is_that_of_the_worktree_where_the_write_lands(repo: Repo) {
    repo.commit(".board.toml", BLOCK);
    let linked = repo.worktree("linked");
    linked.json("start --new Work");
    linked.json("edit --scope src");
    linked.write("src/a", "a");
    std::os::unix::fs::symlink("../missing", linked.path.join("src/link")).unwrap();
    assert_eq!(decision(&repo, "claude", write(&linked, "src/link")), "deny");
    assert_eq!(decision(&repo, "claude", write(&linked, "src/a")), Value::Null);
    assert_eq!(decision(&linked, "claude", write(&repo, "a")), Value::Null);
}

#[rstest]
fn an_edit_is_judged_before_it_is_made(repo: Repo) {
    repo.write("Cargo.toml", "[dependencies]\r\na = '1'\r\n");
    begin(&repo, BLOCK, "");
    let edit = |path, old, new| {
        tool(
            "Edit",
            json!({"file_path": repo.path.join(path), "old_string": old, "new_string": new}),
        )
    };
    assert_eq!(decision(&repo, "claude", edit("Cargo.toml", "]\na", "]\nb = '1'\na")), "deny");
    assert_eq!(decision(&repo, "claude", edit("Cargo.toml", "'1'", "'2'")), Value::Null);
    let own = "def test_own():\n    assert own() == 1\n";
    repo.commit("test_own.py", own);
    assert_eq!(decision(&repo, "claude", edit("test_own.py", own, "")), Value::Null);
    let patch = "*** Begin Patch\n*** Add File: a\n+a\n*** Update File: Cargo.toml\n@@\n a = '1'\n+b = '1'\n*** End Patch";
    assert_eq!(decision(&repo, "codex", tool("apply_patch", json!({"command": patch}))), "deny");
    let line = format!("apply_patch <<'EOF'\n{patch}\nEOF");
    assert_eq!(decision(&repo, "codex", tool("Bash", json!({"command": line}))), "deny");
}

#[rstest]
fn ask_prompts_where_it_can_and_a_yes_lasts(repo: Repo) {
    begin(&repo, "[checks.scope]\nmode = 'ask'", "--scope src");
    let patch = json!({"command": "*** Begin Patch\n*** Update File: src/a\n*** Move to: a\n*** End Patch"});
    let reply = call(&repo, "codex", "PreToolUse", tool("apply_patch", patch));
    let fields = reply["hookSpecificOutput"].as_object().unwrap();
    assert_eq!((fields.len(), &fields["permissionDecision"]), (3, &json!("deny")));
    let gemini = tool("write_file", json!({"file_path": "a", "content": "a"}));
    assert_eq!(call(&repo, "gemini", "BeforeTool", gemini)["decision"], "deny");
    let mut cursor = write(&repo, "a");
    cursor["cursor_version"] = "3.0".into();
    let reply = call(&repo, "claude", "preToolUse", cursor);
    assert!(reply["permission"] == "deny" && reply["agent_message"].is_string());

    assert_eq!(decision(&repo, "claude", write(&repo, "a")), "ask");
    repo.write("a", "a");
    repo.write("b", "a");
    call(&repo, "claude", "PostToolUse", write(&repo, "a"));
    assert_eq!(found(&repo, ""), ["scope b"]);
}

#[rstest]
fn gemini_hears_after_the_tool_and_after_compression(repo: Repo) {
    begin(&repo, "", "--scope src");
    let payload =
        tool("replace", json!({"file_path": "README", "old_string": "A", "new_string": "B"}));
    for (event, next, expected) in [
        ("BeforeTool", "AfterTool", "README is outside"),
        ("PreCompress", "BeforeAgent", "Fix the parser"),
    ] {
        assert_eq!(call(&repo, "gemini", event, payload.clone()), Value::Null);
        let reply = call(&repo, "gemini", next, payload.clone());
        assert!(
            reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains(expected)
        );
    }
}

#[rstest]
#[case("claude", "Bash", "PreToolUse", "PostToolUseFailure", json!(null))]
#[case("codex", "Bash", "PreToolUse", "PostToolUse", json!({"exit_code": 2}))]
#[case("gemini", "run_shell_command", "BeforeTool", "AfterTool", json!({"llmContent": "Output: no\nExit Code: 2"}))]
fn a_loop_lasts_until_something_changes(
    repo: Repo,
    #[case] agent: &str,
    #[case] name: &str,
    #[case] before: &str,
    #[case] after: &str,
    #[case] response: Value,
) {
    begin(&repo, "[checks.loop]\nmode = 'block'", "");
    let mut payload = tool(name, json!({"command": "make"}));
    payload["tool_response"] = response;
    let speaks = |event| !call(&repo, agent, event, payload.clone()).is_null();
    assert_eq!(
        [after, after, before, after, before].map(speaks),
        [false, false, false, true, true]
    );
    repo.write("Makefile", "a");
    assert_eq!([before, after].map(speaks), [false, false]);
}

/// Whether three such results of one command are called a loop.
fn is_a_loop(repo: &Repo, agent: &str, event: &str, payload: &Value) -> bool {
    (0..3).map(|_| call(repo, agent, event, payload.clone())).any(|reply| !reply.is_null())
}

#[rstest]
fn an_exit_code_is_read_where_the_agent_puts_it(repo: Repo, #[values(0, 4)] code: i32) {
    begin(&repo, "", "");
    // Whatever its exit code, the command prints what looks like one.
    let printed = "Exit code: 1\nExit Code: 1\n<shellId: 0 completed with exit code 1>";
    let item = |id, code| json!({"payload": {"item": {"id": id, "exit_code": code}}});
    repo.write("../rollout", format!("{}\n{}\n", item("mine", code), item("other", 9)));
    let mut codex = tool("Bash", json!({"command": "make a"}));
    codex["tool_response"] = printed.into();
    codex["tool_use_id"] = "mine".into();
    codex["transcript_path"] = json!(repo.path.join("../rollout"));
    assert_eq!(is_a_loop(&repo, "codex", "PostToolUse", &codex), code != 0);

    let mut copilot = tool("Bash", json!({"command": "make b"}));
    let text = format!("{printed}\n<shellId: 0 completed with exit code {code}>");
    copilot["tool_result"] = json!({ "text_result_for_llm": text });
    assert_eq!(is_a_loop(&repo, "copilot", "PostToolUse", &copilot), code != 0);

    let mut gemini = tool("run_shell_command", json!({"command": "make c"}));
    let stated = if code == 0 { String::new() } else { format!("\nExit Code: {code}") };
    gemini["tool_response"] =
        json!({"llmContent": format!("Output: {printed}{stated}"), "returnDisplay": printed});
    assert_eq!(is_a_loop(&repo, "gemini", "AfterTool", &gemini), code != 0);
}

#[rstest]
fn gemini_is_briefed_again_only_when_its_context_has_shrunk(repo: Repo) {
    begin(&repo, "", "");
    let after_request = |tokens: u32| {
        repo.write("../chat", json!({"tokens": {"input": tokens}}).to_string());
        call(&repo, "gemini", "PreCompress", json!({"trigger": "auto"}));
        let mut payload = tool("run_shell_command", json!({"command": "ls"}));
        payload["transcript_path"] = json!(repo.path.join("../chat"));
        call(&repo, "gemini", "AfterTool", payload).to_string().contains("Fix the parser")
    };
    let briefed = [9000, 50_000, 49_000, 12_000, 13_000].map(after_request);
    assert_eq!(briefed, [false, false, false, true, false]);

    call(&repo, "gemini", "PreCompress", json!({"trigger": "manual"}));
    repo.json("note 'Written since'");
    assert!(call(&repo, "gemini", "BeforeAgent", json!({})).to_string().contains("Written since"));
}

#[rstest]
fn copilot_is_answered_once_and_in_its_own_format(repo: Repo) {
    begin(&repo, BLOCK, "");
    let start = json!({"timestamp": "2027-01-04T09:00:00Z"});
    let is_briefed =
        |agent| call(&repo, agent, "SessionStart", start.clone())["additionalContext"].is_string();
    assert!(is_briefed("claude"));
    repo.json("setup copilot");
    assert_eq!(["claude", "copilot"].map(is_briefed), [false, true]);

    let create = json!({"path": "requirements.txt", "file_text": "a==1\n"});
    assert_eq!(decision(&repo, "copilot", tool("Write", create)), "deny");
    repo.write("requirements.txt", "# None\n");
    let edit = json!({"path": "requirements.txt", "old_str": "# None", "new_str": "a==1"});
    assert_eq!(decision(&repo, "copilot", tool("Edit", edit)), "deny");
}

#[rstest]
fn the_actor_is_the_agents_session(repo: Repo) {
    let id = begin(&repo, "", "--scope src");
    let last_actor = || {
        let log = repo.json(&format!("log {id} --limit 1"));
        log["events"][0]["actor"].as_str().unwrap().to_owned()
    };
    call(&repo, "codex", "PreToolUse", write(&repo, "a"));
    assert_eq!(last_actor(), "codex:s");
    call(&repo.actor("slot"), "codex", "PreToolUse", write(&repo, "b"));
    assert_eq!(last_actor(), "slot");
    for (variable, actor) in [
        ("GEMINI_CLI", "gemini"),
        ("COPILOT_AGENT_SESSION_ID", "copilot:1"),
        ("OPENCODE_PID", "opencode:1"),
    ] {
        repo.with_env(variable, "1").json("note Hello");
        assert_eq!(last_actor(), actor);
    }
}

#[rstest]
fn a_fresh_clone_is_told_how_to_get_the_board(team: Team) {
    let start = || call(&team.ben, "claude", "SessionStart", json!({})).to_string();
    assert_eq!(start(), "null");
    team.ben.json("setup claude");
    assert!(start().contains("`git board init` gets origin's"));
}

#[cfg(unix)]
#[rstest]
fn the_waiver_that_a_refusal_offers_lifts_that_finding_alone(
    repo: Repo,
    #[values("notes/a b.txt", "*", "-x")] path: &str,
) {
    begin(&repo, "[checks.scope]\nmode = 'ask'", "--scope src");
    let reply = call(&repo, "codex", "PreToolUse", write(&repo, path));
    let reason = reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap();
    repo.run(reason.split('`').nth(1).unwrap()).ok();
    assert_eq!(decision(&repo, "codex", write(&repo, path)), Value::Null);
    assert_eq!(decision(&repo, "codex", write(&repo, "other")), "deny");
}

#[rstest]
fn a_denied_option_is_found_however_it_is_spelled(repo: Repo) {
    let rules =
        ["git push --force", "git commit --no-verify", "rm -rf", "git branch -D", "tar --force"];
    let rules = rules.map(|rule| format!("{{ run = '{rule}', instead = 'Ask.' }}")).join(", ");
    begin(&repo, &format!("[checks.command]\nmode = 'block'\ndeny = [{rules}]"), "");
    for (line, is_denied) in [
        ("git push -f origin HEAD", true),
        ("git -C . push -uf origin a", true),
        ("git push origin +a", true),
        ("git push --force-with-lease", false),
        ("git push -ofast", false),
        ("git commit -anm Fix", true),
        ("git commit --no-veri", true),
        ("git commit -mnothing", false),
        ("git commit -m -n", false),
        ("rm --recursive --force a", true),
        ("rm -R -f a", true),
        ("rm -r -- -f", false),
        ("git branch --delete -f a", true),
        ("git branch -d a", false),
        ("tar -f a", false),
    ] {
        let decided = decision(&repo, "claude", tool("Bash", json!({ "command": line })));
        assert_eq!(decided == "deny", is_denied, "{line}");
    }
}

#[rstest]
fn unsubmitted_work_is_pointed_out_twice(repo: Repo) {
    begin(&repo, "", "");
    let stop = |active| {
        call(&repo, "claude", "Stop", json!({"stop_hook_active": active}))["decision"] == "block"
    };
    assert!(!stop(false));
    repo.commit("a", "a");
    assert_eq!([true, false, false, false].map(stop), [false, true, true, false]);
    repo.json("done");
    assert_eq!(call(&repo, "codex", "Stop", json!({"agent_id": "new"})), Value::Null);
}

#[rstest]
fn a_failure_lets_the_action_through_and_is_counted(
    repo: Repo,
    #[values("claude", "codex", "gemini")] agent: &str,
) {
    begin(&repo, "[checks.scope]\nmode = 'loud'", "--scope src");
    let mut valid = write(&repo, "a");
    valid["hook_event_name"] = "PreToolUse".into();
    let (valid, huge) = (valid.to_string(), vec![b' '; 33 << 20]);
    let pathless = br#"{"hook_event_name":"PreToolUse","tool_name":"Edit","tool_input":7}"#;
    for payload in [&b""[..], b"{\xff", b"[]", pathless, &huge, valid.as_bytes()] {
        repo.feed(&format!("git-board hook {agent} --later"), payload).says("");
    }
    assert_eq!(failures(&repo).lines().count(), 6);
    repo.board("hook unknown").exits(1);
}

#[rstest]
fn a_submitted_card_rules_only_its_own_branch(repo: Repo) {
    begin(&repo, BLOCK, "--scope src");
    repo.commit("src/a", "a");
    repo.json("done");
    assert_eq!(decision(&repo, "claude", write(&repo, "a")), "deny");
    repo.git("switch -qc other main");
    repo.write("a", "a");
    assert_eq!(decision(&repo, "claude", write(&repo, "a")), Value::Null);
    assert_eq!(found(&repo, ""), [""; 0]);
}

#[rstest]
fn no_reply_steers_a_terminal(repo: Repo, #[values("", BLOCK)] policy: &str) {
    begin(&repo, policy, "--scope 'src\u{1b}c'");
    repo.json("edit --title 'Fix\u{1b}]0;title\u{7}'");
    let answer = call(&repo, "claude", "PreToolUse", write(&repo, "a\u{1b}c")).to_string();
    assert!(answer.contains("a c is outside") && answer.contains("covers src c."), "{answer}");
    repo.write("work", "work");
    let reminder = call(&repo, "claude", "Stop", json!({})).to_string();
    assert!(reminder.contains("(Fix ]0;title) has work"), "{reminder}");
}

#[rstest]
fn a_repository_with_no_board_and_no_policy_is_left_alone(repo: Repo) {
    repo.commit("Cargo.toml", "[dependencies]\n");
    let content = "[dependencies]\nnew = '1'\n";
    let edit =
        tool("Write", json!({"file_path": repo.path.join("Cargo.toml"), "content": content}));
    assert_eq!(call(&repo, "claude", "PreToolUse", edit.clone()), Value::Null);
    repo.feed("git-board hook claude", b"{").says("");
    assert!(!repo.path.join(".git/board").exists());
    repo.commit(".board.toml", BLOCK);
    assert_eq!(decision(&repo, "claude", edit), "deny");
}
