//! Running a git command that talks to a remote, and quoting what it said.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};
use crate::git::{CommandOutput, Repo};
use crate::model::text::head;

/// Bytes of a failed command's output that an error quotes.
const QUOTED: usize = 4000;

/// How a network command, or the signing before it, may behave.
#[derive(Clone, Copy, Debug)]
pub enum Network {
    /// Somebody asked for it: git may prompt, and takes the time that it needs.
    Attended,
    /// It is a side effect of another command: git never prompts, and is stopped at the deadline.
    Unattended(Instant),
}

impl Network {
    pub fn within(limit: Duration) -> Self {
        Self::Unattended(Instant::now() + limit)
    }

    /// The same, with half of the time that is left.
    #[must_use]
    pub fn halved(self) -> Self {
        match self {
            Self::Attended => self,
            Self::Unattended(deadline) => {
                Self::within(deadline.saturating_duration_since(Instant::now()) / 2)
            }
        }
    }

    /// Turns the prompts of `command` off if nobody attends it, and returns its deadline.
    pub(in crate::git) fn restrain(self, command: &mut Command) -> Option<Instant> {
        let Self::Unattended(deadline) = self else { return None };
        // An empty GIT_ASKPASS turns off git's helpers; a failing one turns off ssh's prompts.
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", "")]);
        command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
        command.env("GCM_INTERACTIVE", "never").env_remove("GPG_TTY");
        Some(deadline)
    }
}

impl Repo {
    pub(super) fn run_on_network(
        &self,
        command: &mut Command,
        remote: &str,
        network: Network,
    ) -> Result<CommandOutput> {
        let deadline = network.restrain(command);
        self.capture(command, deadline)?
            .ok_or_else(|| unreachable(remote, "it did not answer in time"))
    }
}

pub(super) fn unreachable(remote: &str, cause: &str) -> Error {
    Error::new(Code::Remote, format!("cannot reach {remote}: {cause}"))
        .hint(format!("check `git fetch {remote}`, then run `git board sync`; nothing is lost"))
}

/// What git, the server and the hooks printed, on one line and without git's stock phrases.
pub(in crate::git) fn quote<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    const STOCK: [&str; 5] = [
        "hint:",
        "fatal: Could not read from remote repository",
        "error: failed to push some refs",
        "Please make sure you have the correct access rights",
        "and the repository exists",
    ];
    let mut kept = Vec::new();
    for line in lines.filter(|line| !STOCK.iter().any(|phrase| line.starts_with(phrase))) {
        let line = line.trim_start_matches("remote:").trim_start_matches("fatal:").trim();
        if !line.is_empty() {
            kept.push(line);
        }
    }
    if kept.is_empty() {
        return "no reason was given".into();
    }
    head(&kept.join("; "), QUOTED).to_owned()
}
