//! GitHub Copilot CLI.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::program::Program;
use super::situation::{Situation, parse_json, read_settings};
use super::stream::{obstacle, total};
use crate::env;
use crate::error::Result;
use crate::fleet::agent::Report;
use crate::git::Repo;

pub struct Copilot;

/// Where it writes its tokens when it ends. Its events do not have them.
fn usage_file(worktree: &Repo) -> PathBuf {
    worktree.git_dir().join("board-copilot-usage.json")
}

impl Program for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>> {
        let flags = situation.flags;
        let may_edit = env::var("COPILOT_ALLOW_ALL").is_some()
            || flags.has(&["--allow-all-tools", "--allow-all", "--yolo", "--assisted-approval"])
            || flags.values(&["--allow-tool"]).iter().any(|tools| tools.contains("write"));
        if !may_edit {
            return Err(situation.may_not_edit("--allow-tool write"));
        }
        Ok(situation.lacks_hooks(&[".claude/settings.json"]).into_iter().collect())
    }

    fn prepare(&self, command: &mut Command, worktree: &Repo) {
        let servers =
            json!({"mcpServers": {"board": {"command": "git", "args": ["board", "mcp"]}}});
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
