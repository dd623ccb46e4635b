//! Any command as an agent: `git board work -- COMMAND`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::agent::{Agent, Launch, Obstacle, Report};
use crate::env;
use crate::error::Result;
use crate::git::Repo;
use crate::launch;
use crate::model::Seconds;
use crate::model::gate::scripts_in;

pub struct CommandAgent {
    invocation: Invocation,
    name: String,
}

enum Invocation {
    Program { program: PathBuf, arguments: Vec<String> },
    Shell(String),
}

/// What a command may say of its run, as a line `{"board": {…}}`.
#[derive(Deserialize)]
struct Said {
    board: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    model: Option<String>,
    input_tokens: u64,
    output_tokens: u64,
    cost: Option<f64>,
    /// It has hit a usage limit that lasts this many seconds.
    retry_after: Option<u32>,
}

impl CommandAgent {
    /// A program with a relative path is the one that the user sees, and not a worktree's copy.
    pub fn new(program: &str, arguments: &[String]) -> Self {
        let path = Path::new(program);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_path = path.components().count() > 1;
        let program = std::path::absolute(path).ok().filter(|_| is_path).unwrap_or(path.into());
        Self { invocation: Invocation::Program { program, arguments: arguments.to_vec() }, name }
    }

    /// A shell command. The scripts that it runs are likewise the ones that the user sees, so that
    /// no card is judged by its own copy.
    pub fn of_shell(line: &str) -> Self {
        let mut line = line.to_owned();
        for script in scripts_in(&line.clone()).into_iter().rev() {
            let path = Path::new(&line[script.clone()]);
            if let Ok(whole) = std::path::absolute(path)
                && path.is_relative()
                && path.is_file()
                && let Some(quoted) = launch::quote_path(&whole.to_string_lossy())
            {
                line.replace_range(script, &quoted);
            }
        }
        Self { invocation: Invocation::Shell(line), name: "reviewer".into() }
    }
}

impl Agent for CommandAgent {
    fn name(&self) -> &str {
        &self.name
    }

    fn check(&self, _: &Repo) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn launch(&self, _: &Repo, brief: &str) -> Result<Launch> {
        let command = match &self.invocation {
            Invocation::Program { program, arguments } => {
                let mut command = launch::program(program);
                command.args(arguments);
                command
            }
            Invocation::Shell(line) => launch::shell(line),
        };
        Ok(Launch { command, input: format!("{brief}\n") })
    }

    fn read(&self, line: &str, report: &mut Report) {
        let Ok(Said { board: usage }) = serde_json::from_str(line) else {
            report.activity = Some(line.to_owned());
            return;
        };
        report.model = usage.model.or(report.model.take());
        report.input_tokens = report.input_tokens.saturating_add(usage.input_tokens);
        report.output_tokens = report.output_tokens.saturating_add(usage.output_tokens);
        if let Some(cost) = usage.cost {
            *report.cost.get_or_insert(0.0) += cost;
        }
        if let Some(seconds) = usage.retry_after {
            let until = Some(env::now().plus(Seconds(seconds)));
            report.obstacle = Some(Obstacle::Limit { until });
        }
    }
}
