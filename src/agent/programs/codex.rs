//! Codex.

use std::process::Command;

use serde_json::Value;

use super::program::Program;
use super::situation::{Situation, read_settings, user_folder};
use super::stream::{obstacle, total};
use crate::error::Result;
use crate::fleet::agent::Report;
use crate::git::Repo;

const HOOKS: &str = ".codex/hooks.json";
const CONFIG: &str = ".codex/config.toml";

/// Codex passes a server only the variables that are named here.
const SERVER: &str = "mcp_servers.board={command='git',args=['board','mcp'],\
    env_vars=['GIT_BOARD_ACTOR','GIT_BOARD_CARD','GIT_BOARD_SLOT'],\
    default_tools_approval_mode='approve',tool_timeout_sec=3600}";

pub struct Codex;

/// Whether the user's settings trust the project. That carries into its linked worktrees.
fn is_trusted(config: &toml::Table, repo: &Repo) -> bool {
    let projects = config.get("projects").and_then(toml::Value::as_table);
    let common_dir = crate::git::real_path(repo.common_dir()).unwrap_or_default();
    projects.into_iter().flatten().any(|(folder, project)| {
        let level = project.get("trust_level").and_then(toml::Value::as_str);
        level == Some("trusted") && common_dir.starts_with(folder)
    })
}

fn read_item(item: &Value, report: &mut Report) {
    match item["type"].as_str() {
        Some("command_execution") => report.show_tool(&"run".into(), item),
        Some("file_change") => report.show_tool(&"edit".into(), &item["changes"][0]),
        Some("mcp_tool_call") => report.show_tool(&item["tool"], &item["arguments"]),
        _ => {}
    }
}

impl Program for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>> {
        let flags = situation.flags;
        let of_user = read_settings(&user_folder("CODEX_HOME", ".codex").join("config.toml"));
        let config: toml::Table = of_user.parse().unwrap_or_default();
        let is_trusted = flags.has(&["--trust"]) || is_trusted(&config, situation.repo);

        let by_flag = flags.values(&["-s", "--sandbox"]).pop();
        let by_config = config.get("sandbox_mode").and_then(toml::Value::as_str);
        let may_choose_otherwise = flags.has(&[
            "--approve-for-me",
            "--dangerously-bypass-approvals-and-sandbox",
            "--yolo",
            "-p",
            "--profile",
        ]) || flags.0.iter().any(|word| word.contains("sandbox_mode"))
            || config.contains_key("default_permissions");
        // Left to itself, it may write only in a project that it trusts.
        let may_edit = by_flag.or(by_config).map_or(is_trusted, |mode| mode != "read-only");
        if !may_edit && !may_choose_otherwise {
            return Err(situation.may_not_edit("--sandbox workspace-write"));
        }

        if let Some(warning) = situation.lacks_hooks(&[HOOKS, CONFIG]) {
            return Ok(vec![warning]);
        }
        let trusts_hooks =
            flags.has(&["--dangerously-bypass-hook-trust"]) || of_user.contains("trusted_hash");
        let warning = "Codex will skip the hooks until it trusts both this project and them; \
                       run `codex` here once, trust the folder, and use /hooks";
        Ok(if is_trusted && trusts_hooks { Vec::new() } else { vec![warning.into()] })
    }

    fn prepare(&self, command: &mut Command, _: &Repo) {
        command.args(["exec", "--json", "--config", SERVER]);
    }

    fn read(&self, kind: &str, event: &Value, report: &mut Report) {
        match kind {
            "item.started" => read_item(&event["item"], report),
            "turn.completed" => {
                report.input_tokens = total(&event["usage"], &["input_tokens"]);
                report.output_tokens = total(&event["usage"], &["output_tokens"]);
            }
            // Events and items of the type `error` may be mere warnings.
            "turn.failed" => {
                let message = event["error"]["message"].as_str().unwrap_or_default();
                report.obstacle = obstacle(None, message);
            }
            _ => {}
        }
    }
}
