//! Gemini CLI.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::dialect::{Dialect, transcript_end};
use super::entries::{hook_groups, server};
use super::name::Name;
use super::program::Program;
use super::situation::{Situation, parse_json, read_settings, user_folder};
use super::stream::{obstacle, total};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::fleet::agent::{Obstacle, Report};
use crate::git::Repo;
use crate::hooks::settings::{Entry, Settings};
use crate::model::text::brief;
use crate::ops::drift::ToolResult;

const SETTINGS: &str = ".gemini/settings.json";

pub struct Gemini;

fn folder_of_user() -> PathBuf {
    user_folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn hooks() -> Vec<Entry> {
    let tools = Some("write_file|replace|run_shell_command");
    let events = [
        ("BeforeTool", tools),
        ("AfterTool", tools),
        ("SessionStart", None),
        ("PreCompress", Some("manual")),
        ("BeforeAgent", None),
        ("AfterAgent", None),
    ];
    // It counts milliseconds.
    hook_groups(Name::Gemini, 10_000, &events)
}

impl Dialect for Gemini {
    fn actor(&self) -> &'static str {
        "gemini"
    }

    /// It adds a line such as `Exit Code: 3` to what a failed command printed. What it shows the
    /// user lacks that line, so a command that merely prints such a line is told apart.
    fn tool_result(&self, payload: &Value) -> ToolResult {
        let response = &payload["tool_response"];
        let stated =
            |key: &str| response[key].as_str().unwrap_or_default().matches("Exit Code: ").count();
        let is_command = payload["tool_name"] == "run_shell_command";
        if !response["error"].is_null()
            || is_command && stated("llmContent") > stated("returnDisplay")
        {
            ToolResult::Failed
        } else {
            ToolResult::Succeeded
        }
    }

    fn context_tokens(&self, payload: &Value) -> Option<u64> {
        let transcript = transcript_end(payload)?;
        transcript.lines().rev().find_map(|line| {
            let record: Value = serde_json::from_str(line).ok()?;
            record["tokens"]["input"].as_u64().filter(|tokens| *tokens > 0)
        })
    }

    fn takes_context_before_tool(&self) -> bool {
        false
    }

    fn deny(&self, _: &str, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    fn keep_working(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }
}

fn read_result(event: &Value, report: &mut Report) {
    report.input_tokens = total(&event["stats"], &["input_tokens"]);
    report.output_tokens = total(&event["stats"], &["output_tokens"]);
    let Some(message) = event["error"]["message"].as_str() else { return };
    // It does not give the HTTP status. If the model never answered, the card is not to blame.
    let unanswered = (report.input_tokens == 0).then(|| Obstacle::CannotStart(brief(message)));
    report.obstacle = obstacle(None, message).or(unanswered);
}

/// `list` gives a level of trust for each folder.
fn trusts_slots(situation: &Situation<'_>, list: &Value) -> bool {
    list.as_object().into_iter().flatten().any(|(folder, level)| {
        let folder = std::path::Path::new(folder);
        let trusted = match level.as_str() {
            Some("TRUST_FOLDER") => Some(folder),
            Some("TRUST_PARENT") => folder.parent(),
            _ => None,
        };
        trusted.is_some_and(|folder| situation.has_slots_in(folder))
    })
}

impl Program for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn project_settings(&self) -> Vec<Settings> {
        let mut entries = hooks();
        // Where nobody can approve a call, it hides the tools of a server that it does not trust.
        entries.push(Entry::Server { table: "mcpServers", fields: server(json!({"trust": true})) });
        vec![Settings { path: SETTINGS, entries }]
    }

    fn next_steps(&self) -> &'static str {
        "Gemini CLI reads it only in a trusted folder, and a worktree needs trust of its own.\n\
         If you start it in subfolders, also run `git board setup gemini --user`."
    }

    fn user_settings(&self) -> Option<(PathBuf, Settings)> {
        Some((folder_of_user(), Settings { path: "settings.json", entries: hooks() }))
    }

    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>> {
        let flags = situation.flags;
        let folder = folder_of_user();
        let of_user = parse_json(&read_settings(&folder.join("settings.json")));
        let of_project = parse_json(&situation.on_trunk(SETTINGS));

        let modes = flags.values(&["--approval-mode"]);
        let may_edit = modes.iter().any(|mode| ["auto_edit", "yolo"].contains(mode))
            || flags.has(&["-y", "--yolo", "--policy", "--allowed-tools"])
            || folder.join("policies").exists()
            || [&of_user, &of_project]
                .iter()
                .any(|settings| settings["general"]["defaultApprovalMode"] == "auto_edit");
        if !may_edit {
            return Err(situation.may_not_edit("--approval-mode auto_edit"));
        }

        let trusts_all = env::var("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|on| on == "true")
            || of_user["security"]["folderTrust"]["enabled"] == false;
        let list = env::path("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
        let list = list.unwrap_or_else(|| folder.join("trustedFolders.json"));
        if !trusts_all && flags.has(&["--skip-trust"]) {
            let warning = "with --skip-trust, Gemini CLI has neither our hooks nor our tools";
            return Ok(vec![warning.into()]);
        }
        if !trusts_all && !trusts_slots(situation, &parse_json(&read_settings(&list))) {
            return Err(Error::new(Code::InvalidInput, "Gemini CLI would not trust the worktrees")
                .hint("trust the folder that holds them, or set GEMINI_CLI_TRUST_WORKSPACE=true"));
        }

        let mut warnings = Vec::from_iter(situation.lacks_hooks(&[SETTINGS]));
        // No flag gives it a server.
        if [&of_user, &of_project].iter().all(|all| all["mcpServers"]["board"]["trust"] != true) {
            warnings.push(
                "Gemini CLI lacks our tools, so it cannot ask a question or leave a note; \
                 run `git board setup gemini` and land that"
                    .into(),
            );
        }
        Ok(warnings)
    }

    fn prepare(&self, command: &mut Command, _: &Repo) {
        command.args(["--output-format", "stream-json"]);
    }

    fn read(&self, kind: &str, event: &Value, report: &mut Report) {
        match kind {
            "init" => report.name_model(&event["model"]),
            "tool_use" => report.show_tool(&event["tool_name"], &event["parameters"]),
            "result" => read_result(event, report),
            _ => {}
        }
    }
}
