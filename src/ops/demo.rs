//! The whole flow, run for real in a scratch repository.

use std::path::PathBuf;

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::env;
use crate::error::{Code, Context, Error, Result};
use crate::git;
use crate::output::shown_path;

#[derive(Debug, Serialize)]
pub struct DemoStep {
    /// A comment on this step and on those that follow without one.
    pub remark: Option<&'static str>,
    pub command: String,
    pub output: String,
}

#[derive(Debug, Serialize)]
pub struct Demo {
    pub path: Utf8PathBuf,
    pub steps: Vec<DemoStep>,
}

/// The repository while the demo runs in it.
struct Scratch {
    path: PathBuf,
    steps: Vec<DemoStep>,
}

impl Scratch {
    /// Runs git, and returns its stdout and stderr. It must fail if `succeeds` is false.
    fn git(&self, args: &[&str], succeeds: bool) -> Result<(String, String)> {
        let mut command = git::git();
        command.args(args).current_dir(&self.path);
        // The user's own settings may sign commits or point hooks elsewhere.
        command
            .env("GIT_CONFIG_GLOBAL", self.path.join(".git/no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env_remove("GIT_CONFIG_PARAMETERS").env_remove("GIT_CONFIG_COUNT");
        command
            .env("PATH", env::path_with_program()?)
            .env("GIT_BOARD_ACTOR", "agent")
            .env("NO_COLOR", "1");
        match git::capture_output(&mut command, None)? {
            Some(reply) if reply.success == succeeds => Ok((reply.stdout, reply.stderr)),
            reply => {
                let stderr = reply.map(|reply| reply.stderr).unwrap_or_default();
                let message = format!("the demo's `git {}` went wrong: {stderr}", args.join(" "));
                Err(Error::new(Code::Git, message))
            }
        }
    }

    /// Runs git as a step of the demo, and returns its stdout. `remark` may be empty.
    fn show(&mut self, remark: &'static str, args: &[&str], succeeds: bool) -> Result<String> {
        let (stdout, stderr) = self.git(args, succeeds)?;
        let quoted: Vec<_> = args
            .iter()
            .map(|arg| if arg.contains(' ') { format!("\"{arg}\"") } else { (*arg).to_owned() })
            .collect();
        let remark = Some(remark).filter(|remark| !remark.is_empty());
        self.steps.push(DemoStep {
            remark,
            command: format!("git {}", quoted.join(" ")),
            output: stderr + &stdout,
        });
        Ok(stdout)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        std::fs::write(self.path.join(name), text).cannot(format_args!("write {name}"))
    }
}

pub fn demo() -> Result<Demo> {
    let folder = tempfile::Builder::new()
        .prefix("git-board-demo-")
        .tempdir()
        .cannot("make a scratch folder")?;
    let mut demo = Scratch { path: folder.keep(), steps: Vec::new() };
    demo.write("login.py", "def login(user, password):\n    return True\n")?;
    let setup: [&[&str]; 6] = [
        &["init", "-q", "-b", "main"],
        &["config", "user.name", "agent"],
        &["config", "user.email", "agent@example.com"],
        &["add", "."],
        &["commit", "-qm", "Add login"],
        &["board", "init"],
    ];
    setup.iter().try_for_each(|args| demo.git(args, true).map(drop))?;

    let added = demo.show(
        "Two cards, and the second waits for the first.",
        &["board", "add", "Fix login"],
        true,
    )?;
    let id = added.split_whitespace().nth(1).unwrap_or_default();
    demo.show("", &["board", "add", "Add logout", "--after", id], true)?;
    demo.show("An agent takes the first.", &["board", "start", id], true)?;
    demo.show("", &["switch", "-qc", "fix-login"], true)?;
    demo.show("It says that it is done, having done nothing.", &["board", "done"], false)?;
    demo.write("login.py", "def login(user, password):\n    return user.check(password)\n")?;
    demo.show("It does the work.", &["commit", "-qam", "Check the password"], true)?;
    demo.show("", &["board", "note", "Any password was accepted"], true)?;
    demo.show(
        "Now `done` submits the work. The board still does not take its word.",
        &["board", "done"],
        true,
    )?;
    demo.show("", &["board", "list"], true)?;
    demo.show(
        "The merge is what confirms it, through the post-merge hook.",
        &["switch", "-q", "main"],
        true,
    )?;
    demo.show("", &["merge", "-q", "--no-ff", "-m", "Merge fix-login", "fix-login"], true)?;
    demo.show("", &["board", "show", id], true)?;
    Ok(Demo { path: shown_path(&demo.path), steps: demo.steps })
}
