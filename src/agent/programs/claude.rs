//! Claude Code.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::dialect::Dialect;
use super::entries::{hook_groups, server};
use super::name::Name;
use super::program::Program;
use super::situation::{Situation, parse_json, read_settings, user_folder};
use super::stream::{obstacle, total};
use crate::error::Result;
use crate::fleet::agent::{Obstacle, Report};
use crate::git::Repo;
use crate::hooks::settings::{Entry, Settings};
use crate::model::Time;
use crate::ops::drift::ToolResult;

const SETTINGS: &str = ".claude/settings.json";
pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

pub struct Claude;

fn folder_of_user() -> PathBuf {
    user_folder("CLAUDE_CONFIG_DIR", ".claude")
}

fn hooks() -> Vec<Entry> {
    let tools = Some("Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor");
    let events = [
        ("PreToolUse", tools),
        ("PostToolUse", tools),
        ("PostToolUseFailure", tools),
        ("SessionStart", None),
        ("SubagentStart", None),
        ("Stop", None),
    ];
    hook_groups(Name::Claude, 10, &events)
}

/// The rules that allow our tools. They do not allow every `git board` command, since `run` takes
/// any command line and `waive` lifts a check.
fn permissions() -> Vec<String> {
    let commands = ["prime", "show", "list", "ready", "output", "check", "note", "ask"];
    let commands = commands.map(|command| format!("Bash(git board {command}:*)"));
    ["mcp__board".to_owned()].into_iter().chain(commands).collect()
}

impl Dialect for Claude {
    fn actor(&self) -> &'static str {
        "claude"
    }

    /// A failure has an event of its own.
    fn tool_result(&self, _: &Value) -> ToolResult {
        ToolResult::Succeeded
    }

    fn can_ask_user(&self) -> bool {
        true
    }
}

fn mode_edits(mode: &str) -> bool {
    ["acceptEdits", "auto", "bypassPermissions"].contains(&mode)
}

/// Whether a list of permission rules, such as `Bash(ls),Edit`, lets it edit.
fn rules_edit(rules: &str) -> bool {
    rules.split([',', ' ']).any(|rule| rule.starts_with("Edit") || rule.starts_with("Write"))
}

fn settings_edit(text: &str) -> bool {
    let permissions = &parse_json(text)["permissions"];
    let mut allowed = permissions["allow"].as_array().into_iter().flatten();
    permissions["defaultMode"].as_str().is_some_and(mode_edits)
        || allowed.any(|rule| rule.as_str().is_some_and(rules_edit))
}

fn may_edit(situation: &Situation<'_>) -> bool {
    let flags = situation.flags;
    let of_user = folder_of_user().join("settings.json");
    flags.has(&["--dangerously-skip-permissions", "--permission-prompt-tool", "--settings"])
        || flags.values(&["--permission-mode"]).into_iter().any(mode_edits)
        || flags.values(&["--allowedTools", "--allowed-tools"]).into_iter().any(rules_edit)
        || settings_edit(&read_settings(&of_user))
        || settings_edit(&situation.on_trunk(SETTINGS))
}

/// A reply comes as one event for each of its parts, and each of those has the reply's tokens.
fn read_reply(message: &Value, report: &mut Report) {
    let id = message["id"].as_str().map(str::to_owned);
    if report.counted_reply != id {
        report.counted_reply = id;
        let usage = &message["usage"];
        let read = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
        report.add_tokens(total(usage, &read), total(usage, &["output_tokens"]));
    }
    let parts = message["content"].as_array().into_iter().flatten();
    for part in parts.filter(|part| part["type"] == "tool_use") {
        report.show_tool(&part["name"], &part["input"]);
    }
}

fn read_result(event: &Value, report: &mut Report) {
    report.cost = event["total_cost_usd"].as_f64();
    // Unlike `usage`, this includes the subagents.
    if let Some(models) = event["modelUsage"].as_object() {
        report.input_tokens = 0;
        report.output_tokens = 0;
        for usage in models.values() {
            let read = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
            report.add_tokens(total(usage, &read), total(usage, &["outputTokens"]));
        }
    }
    if event["terminal_reason"] != "api_error" {
        report.obstacle = None;
    } else if report.obstacle.is_none() {
        let message = event["result"].as_str().unwrap_or_default();
        report.obstacle = obstacle(event["api_error_status"].as_u64(), message);
    }
}

impl Program for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn project_settings(&self) -> Vec<Settings> {
        let allowed = permissions().into_iter().map(Entry::Allow);
        let fields = server(json!({"type": "stdio"}));
        vec![
            Settings { path: SETTINGS, entries: hooks().into_iter().chain(allowed).collect() },
            Settings {
                path: ".mcp.json",
                entries: vec![Entry::Server { table: "mcpServers", fields }],
            },
        ]
    }

    fn next_steps(&self) -> &'static str {
        "Claude Code will ask you to trust the folder and to approve the MCP server.\n\
         If you start it in subfolders, also run `git board setup claude --user`."
    }

    fn user_settings(&self) -> Option<(PathBuf, Settings)> {
        Some((folder_of_user(), Settings { path: "settings.json", entries: hooks() }))
    }

    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>> {
        if !may_edit(situation) {
            return Err(situation.may_not_edit("--permission-mode acceptEdits"));
        }
        Ok(situation.lacks_hooks(&[SETTINGS]).into_iter().collect())
    }

    fn prepare(&self, command: &mut Command, _: &Repo) {
        let servers = json!({"mcpServers": {"board": server(json!({}))}});
        command.args(["--mcp-config", &servers.to_string(), "--allowedTools"]).args(permissions());
        command.args(["--print", "--output-format", "stream-json", "--verbose"]);
    }

    fn read(&self, kind: &str, event: &Value, report: &mut Report) {
        match kind {
            "system" if event["subtype"] == "init" => report.name_model(&event["model"]),
            "assistant" => read_reply(&event["message"], report),
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                let until = limit["resetsAt"].as_i64().map(Time);
                let is_reached = limit["status"] == "rejected" && limit["isUsingOverage"] != true;
                report.obstacle = is_reached.then_some(Obstacle::Limit { until });
            }
            "result" => read_result(event, report),
            _ => {}
        }
    }
}
