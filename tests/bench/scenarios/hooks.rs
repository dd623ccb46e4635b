//! What git's and the agents' hooks cost.

use serde_json::json;

use super::REV_PARSE;
use crate::lab::Lab;
use crate::matrix;
use crate::measure::Job;

pub fn run(lab: &Lab) {
    let (path, input) = (crate::history::path(10), lab.at("payload.json").path);
    matrix::run(lab, REV_PARSE, 41, |round| {
        let clone = &round.project.clone;
        let pre_push =
            format!("git-hook pre-push origin '{}'", round.project.remote.path.display());
        if round.number == 0 {
            clone.json(&format!("edit --scope {}/**", path.rsplit_once('/').unwrap().0));
            // The first push records the card's work.
            clone.run(&format!("git-board {pre_push}"));
            clone.json("sync");
        }
        let tip = clone.git("rev-parse refs/board/main");
        let edit =
            json!({"file_path": clone.path.join(&path), "old_string": "e", "new_string": "f"});
        let shell = json!({"command": format!("cargo test --all && git log -{}", round.number)});
        for (name, program, event, tool, tool_input, most) in [
            ("agent: before an edit", "git-board", "PreToolUse", "Edit", &edit, Some(2.0)),
            ("agent: before a command", "git-board", "PreToolUse", "Bash", &shell, Some(2.0)),
            ("agent: after a command", "git-board", "PostToolUse", "Bash", &shell, Some(2.0)),
            ("agent: session start", "git-board", "SessionStart", "", &shell, Some(2.0)),
            (
                "agent: before an edit, through `git board`",
                "git board",
                "PreToolUse",
                "Edit",
                &edit,
                None,
            ),
        ] {
            let payload = json!({
                "session_id": "s", "cwd": clone.path, "hook_event_name": event,
                "tool_name": tool, "tool_input": tool_input,
            });
            std::fs::write(&input, payload.to_string()).unwrap();
            let mut job = Job::new(clone, format!("{program} hook claude")).fed(input.clone());
            round.time(name, most, || job.time());
        }
        // A session is reminded only so often, and after that nothing is looked at.
        let session = format!("stop-{}", round.number);
        let stop = json!({"session_id": session, "cwd": clone.path, "hook_event_name": "Stop"});
        std::fs::write(&input, stop.to_string()).unwrap();
        let mut job = Job::new(clone, "git-board hook claude").fed(input.clone());
        round.time("agent: stop, with work that is not submitted", None, || job.time());
        round.board("git: before a push", clone, &pre_push, None);
        round.board("git: after a commit", clone, "git-hook post-commit", Some(2.0));
        round.board("git: after a checkout", clone, "git-hook post-checkout a b 1", Some(2.0));
        assert_eq!(clone.git("rev-parse refs/board/main"), tip, "a passing hook wrote");
        assert!(!clone.path.join(".git/board/hook-failures").exists(), "a hook failed");
    });
}
