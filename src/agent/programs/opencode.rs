//! opencode. It has no hooks that run a command, and may edit files unless its settings forbid it.

use std::process::Command;

use serde_json::{Value, json};

use super::program::Program;
use super::situation::{Situation, parse_json};
use super::stream::{obstacle, total};
use crate::env;
use crate::error::Result;
use crate::fleet::agent::Report;
use crate::git::Repo;

/// Holds settings that are merged over those in its files.
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

pub struct Opencode;

fn read_step(step: &Value, report: &mut Report) {
    let tokens = &step["tokens"];
    let cached = total(&tokens["cache"], &["read", "write"]);
    let read = total(tokens, &["input"]).saturating_add(cached);
    report.add_tokens(read, total(tokens, &["output", "reasoning"]));
    if let Some(cost) = step["cost"].as_f64() {
        *report.cost.get_or_insert(0.0) += cost;
    }
}

impl Program for Opencode {
    fn title(&self) -> &'static str {
        "opencode"
    }

    fn check(&self, _: &Situation<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn prepare(&self, command: &mut Command, _: &Repo) {
        let of_user = parse_json(&env::var(SETTINGS_VARIABLE).unwrap_or_default());
        let mut settings = if of_user.is_object() { of_user } else { json!({}) };
        if !settings["mcp"].is_object() {
            settings["mcp"] = json!({});
        }
        settings["mcp"]["board"] = json!({"type": "local", "command": ["git", "board", "mcp"]});
        command.env(SETTINGS_VARIABLE, settings.to_string());
        command.args(["run", "--format", "json"]);
    }

    fn read(&self, kind: &str, event: &Value, report: &mut Report) {
        let part = &event["part"];
        match kind {
            "tool_use" => report.show_tool(&part["tool"], &part["state"]["input"]),
            "step_finish" => read_step(part, report),
            "error" => {
                let error = &event["error"];
                let message = error["data"]["message"].as_str().or(error["name"].as_str());
                let status = error["data"]["statusCode"].as_u64();
                report.obstacle = obstacle(status, message.unwrap_or_default());
            }
            _ => {}
        }
    }
}
