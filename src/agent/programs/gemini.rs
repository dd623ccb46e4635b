//! Gemini CLI.

use std::process::Command;

use serde_json::Value;

use super::program::Program;
use super::situation::{Situation, parse_json, read_settings, user_folder};
use super::stream::{obstacle, total};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::fleet::agent::Report;
use crate::git::Repo;

const SETTINGS: &str = ".gemini/settings.json";

pub struct Gemini;

impl Program for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn check(&self, situation: &Situation<'_>) -> Result<Vec<String>> {
        let flags = situation.flags;
        let folder = user_folder("GEMINI_CLI_HOME", "").join(".gemini");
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
        if !trusts_all && !read_settings(&list).contains("\"TRUST_") {
            if flags.has(&["--skip-trust"]) {
                let warning = "with --skip-trust, Gemini CLI has neither our hooks nor our tools";
                return Ok(vec![warning.into()]);
            }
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
            "result" => {
                report.input_tokens = total(&event["stats"], &["input_tokens"]);
                report.output_tokens = total(&event["stats"], &["output_tokens"]);
                let message = event["error"]["message"].as_str();
                report.obstacle = message.and_then(|message| obstacle(None, message));
            }
            _ => {}
        }
    }
}
