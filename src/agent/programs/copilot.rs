//! GitHub Copilot CLI.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::entries::{hook_command, server};
use super::name::Name;
use super::program::Program;
use super::situation::{Situation, parse_json, read_settings, user_folder};
use super::stream::{obstacle, total};
use crate::env;
use crate::error::Result;
use crate::fleet::agent::Report;
use crate::git::Repo;
use crate::hooks::settings::{Entry, Settings};
use crate::ops::drift::ToolResult;

const HOOKS: &str = ".github/hooks/git-board.json";

pub struct Copilot;

/// Whether it is Copilot that ran one of Claude's hooks. Its payloads have a time, and only those
/// of a stop have a transcript.
pub fn has_sent(payload: &Value) -> bool {
    payload["timestamp"].is_string()
        && (payload["transcript_path"].is_null() || payload["stop_reason"].is_string())
}

impl Dialect for Copilot {
    fn actor(&self) -> &'static str {
        "copilot"
    }

    fn own_hooks(&self) -> Option<&'static str> {
        Some(HOOKS)
    }

    /// What a command printed is followed by `<shellId: 0 completed with exit code 3>`.
    fn tool_result(&self, payload: &Value) -> ToolResult {
        let result = &payload["tool_result"];
        if result["result_type"] == "failure" {
            return ToolResult::Failed;
        }
        let text = result["text_result_for_llm"].as_str().unwrap_or_default();
        let ending = text.trim_end().strip_suffix('>');
        let code = ending.and_then(|text| text.rsplit_once(" with exit code ")?.1.parse().ok());
        ToolResult::of_exit(code)
    }

    fn add_context(&self, _: &str, context: &str) -> Value {
        json!({ "additionalContext": context })
    }
}

fn is_trusted(situation: &Situation<'_>) -> bool {
    let config = user_folder("COPILOT_HOME", ".copilot").join("config.json");
    let config = parse_json(&read_settings(&config));
    let mut trusted = config["trustedFolders"].as_array().into_iter().flatten();
    situation.flags.has(&["--trust-folder"])
        || env::var("COPILOT_ALLOW_ALL").is_some_and(|value| value == "true")
        || trusted
            .any(|folder| folder.as_str().is_some_and(|it| situation.has_slots_in(it.as_ref())))
}

/// Where it writes its tokens when it ends. Its events do not have them.
fn usage_file(worktree: &Repo) -> PathBuf {
    worktree.git_dir().join("board-copilot-usage.json")
}

impl Program for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn project_settings(&self) -> Vec<Settings> {
        let mut hooks = vec![Entry::Header("version", json!(1))];
        // With the events named as Claude names them, its payloads are like Claude's too.
        for event in ["PreToolUse", "PostToolUse", "PostToolUseFailure", "SessionStart", "Stop"] {
            let command = hook_command(Name::Copilot);
            let mut item = json!({"type": "command", "command": command, "timeoutSec": 10});
            if event.contains("Tool") {
                item["matcher"] = "Edit|Write|Bash".into();
            }
            hooks.push(Entry::Hook { event, item });
        }
        let server = Entry::Server { table: "mcpServers", fields: server(json!({})) };
        vec![
            Settings { path: HOOKS, entries: hooks },
            Settings { path: ".github/mcp.json", entries: vec![server] },
        ]
    }

    fn next_steps(&self) -> &'static str {
        "Copilot CLI reads it only in a trusted folder."
    }

    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>> {
        let flags = situation.flags;
        let may_edit = env::var("COPILOT_ALLOW_ALL").is_some()
            || flags.has(&["--allow-all-tools", "--allow-all", "--yolo", "--assisted-approval"])
            || flags.values(&["--allow-tool"]).iter().any(|tools| tools.contains("write"));
        if !may_edit {
            return Err(situation.may_not_edit("--allow-tool write"));
        }
        let warning = "Copilot CLI will skip the hooks, since it does not trust the worktrees; \
                       trust the folder that holds them, or give it --trust-folder";
        let untrusted = (!is_trusted(situation)).then(|| warning.to_owned());
        Ok(Vec::from_iter(situation.lacks_hooks(&[HOOKS, ".claude/settings.json"]).or(untrusted)))
    }

    fn prepare(&self, command: &mut Command, worktree: &Repo) {
        let servers = json!({"mcpServers": {"board": server(json!({}))}});
        command.args(["--additional-mcp-config", &servers.to_string(), "--allow-tool", "board"]);
        command.arg("--usage-output-file").arg(usage_file(worktree));
        command.args(["--output-format", "json", "--no-ask-user"]);
    }

    fn read(&self, kind: &str, event: &Value, report: &mut Report) {
        let data = &event["data"];
        match kind {
            "assistant.message" => {
                report.name_model(&data["model"]);
                report.obstacle = None;
            }
            "tool.execution_start" => report.show_tool(&data["toolName"], &data["arguments"]),
            "session.error" => {
                let message = data["message"].as_str().unwrap_or_default();
                report.obstacle = obstacle(data["statusCode"].as_u64(), message);
            }
            _ => {}
        }
    }

    fn finish(&self, worktree: &Repo, report: &mut Report) {
        let file = usage_file(worktree);
        let usage = parse_json(&read_settings(&file));
        let _ = std::fs::remove_file(file);
        for model in usage["modelMetrics"].as_object().into_iter().flat_map(|all| all.values()) {
            let usage = &model["usage"];
            report.add_tokens(total(usage, &["inputTokens"]), total(usage, &["outputTokens"]));
        }
    }
}
