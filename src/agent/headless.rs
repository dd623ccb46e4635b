//! Running any of the agents for `git board work`: what they have in common.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::programs::{Flags, Name, Situation};
use crate::error::{Code, Error, Result};
use crate::fleet::agent::{Agent, Launch, Obstacle, Report};
use crate::git::Repo;
use crate::model::text::{cut, one_line};
use crate::ops::agents::trunk_tip;

/// How much is kept of what a program says before it has started.
const COMPLAINT_BYTES: usize = 600;

struct Headless {
    name: Name,
    flags: Flags,
}

/// The agent of that name. `flags` are the user's, and are passed on as they are.
pub fn headless(name: Name, flags: Vec<String>) -> Box<dyn Agent> {
    Box::new(Headless { name, flags: Flags(flags) })
}

impl Headless {
    fn executable(&self) -> Result<PathBuf> {
        let name = self.name;
        which::which(name.as_str()).map_err(|_| {
            Error::new(Code::InvalidInput, format!("there is no `{name}` on PATH"))
                .hint(format!("install {}, and sign in to it", name.program().title()))
        })
    }
}

/// Until its first event, all that a program prints may be the reason why it will not start.
fn note_complaint(line: &str, report: &mut Report) {
    let line = one_line(&anstream::adapter::strip_str(line).to_string());
    let so_far = match &report.obstacle {
        Some(Obstacle::CannotStart(text)) => text.as_str(),
        _ => "",
    };
    if !line.is_empty() && so_far.len() < COMPLAINT_BYTES {
        let text = cut(format!("{so_far} {line}").trim(), COMPLAINT_BYTES);
        report.obstacle = Some(Obstacle::CannotStart(text));
    }
}

impl Agent for Headless {
    fn name(&self) -> &str {
        self.name.as_str()
    }

    fn check(&self, repo: &Repo) -> Result<Vec<String>> {
        self.executable()?;
        let trunk = trunk_tip(repo)?;
        self.name.program().check(&Situation { name: self.name, flags: &self.flags, repo, trunk })
    }

    fn launch(&self, worktree: &Repo, brief: &str) -> Result<Launch> {
        let mut command = Command::new(self.executable()?);
        self.name.program().prepare(&mut command, worktree);
        command.args(&self.flags.0);
        Ok(Launch { command, input: brief.to_owned() })
    }

    fn read(&self, line: &str, report: &mut Report) {
        let event = serde_json::from_str::<Value>(line).unwrap_or_default();
        let Some(kind) = event["type"].as_str() else {
            if !report.has_started {
                note_complaint(line, report);
            }
            return;
        };
        if !report.has_started {
            report.has_started = true;
            report.obstacle = None;
        }
        self.name.program().read(kind, &event, report);
    }

    /// Each exits with 0 if the model ended its turn, and otherwise after an error or at a cap on turns.
    fn was_cut_short(&self, exit: Option<i32>) -> bool {
        exit != Some(0)
    }

    fn finish(&self, worktree: &Repo, report: &mut Report) {
        self.name.program().finish(worktree, report);
    }
}
