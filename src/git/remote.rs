//! Fetch and push, through the user's `git` and so with their credentials.

use std::process::Command;
use std::time::{Duration, Instant};

use super::{CommandOutput, Oid, Repo, capture_output};
use crate::error::{Code, Error, Result};

/// How a network command may behave.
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
}

#[derive(Debug, PartialEq)]
pub enum Pushed {
    Accepted,
    /// The remote's ref moved first.
    LostRace,
    /// The remote does not allow it, for the reason given.
    Refused(String),
}

pub(super) fn run_network_command(
    command: &mut Command,
    remote: &str,
    network: Network,
) -> Result<CommandOutput> {
    let deadline = match network {
        Network::Attended => None,
        Network::Unattended(deadline) => {
            // An empty GIT_ASKPASS turns off git's helpers; a failing one turns off ssh's prompts.
            command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", "")]);
            command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
            command.env("GCM_INTERACTIVE", "never");
            Some(deadline)
        }
    };
    capture_output(command, deadline)?
        .ok_or_else(|| unreachable(remote, "it did not answer in time"))
}

fn unreachable(remote: &str, stderr: &str) -> Error {
    let cause = stderr.lines().find(|line| !line.trim().is_empty()).unwrap_or("git failed");
    Error::new(
        Code::Remote,
        format!("cannot reach {remote}: {}", cause.trim_start_matches("fatal: ")),
    )
    .hint(format!("check `git fetch {remote}`, then run `git board sync`; nothing is lost"))
}

impl Repo {
    pub fn remotes(&self) -> Vec<String> {
        let names = self.gix.remote_names().into_iter().map(|name| name.to_string());
        names.filter(|name| self.config(&format!("remote.{name}.url")).is_some()).collect()
    }

    /// The host and the repository's path in a remote's URL, unless it is a local one.
    pub fn remote_address(&self, remote: &str) -> Option<(String, String)> {
        let url = gix::url::parse(self.config(&format!("remote.{remote}.url"))?.as_str()).ok()?;
        let web_port = url.port.filter(|_| url.scheme.as_str().starts_with("http"));
        let host = match web_port {
            Some(port) => format!("{}:{port}", url.host()?),
            None => url.host()?.to_owned(),
        };
        Some((host, url.path.to_string().trim_matches('/').trim_end_matches(".git").to_owned()))
    }

    /// Fetches `refspecs` and nothing else. Returns false if the remote lacks a ref that one names.
    ///
    /// With `deepen`, their whole history comes too, even into a shallow clone.
    pub fn fetch(
        &self,
        remote: &str,
        refspecs: &[String],
        deepen: bool,
        network: Network,
    ) -> Result<bool> {
        let began = Instant::now();
        loop {
            let mut command = self.git();
            command.args(["-c", "fetch.negotiationAlgorithm=skipping", "fetch", "--refmap="]);
            command.args(["--prune", "--no-prune-tags", "--no-tags", "--no-recurse-submodules"]);
            command.args(["--no-write-fetch-head", "--no-auto-maintenance", "--quiet"]);
            if deepen {
                // Git's "infinite" depth. Unlike `--unshallow`, it is no error in a complete clone.
                command.arg("--depth=2147483647");
            }
            command.arg("--").arg(remote).args(refspecs);
            let reply = run_network_command(&mut command, remote, network)?;
            self.refresh();
            if reply.success || reply.stderr.contains("couldn't find remote ref") {
                return Ok(reply.success);
            }
            // Another fetch in this clone moved the same tracking ref.
            let raced = ["cannot lock ref", "unable to update local ref", "incorrect old value"];
            let has_raced = raced.iter().any(|sign| reply.stderr.contains(sign));
            if !has_raced || began.elapsed() > Duration::from_secs(3) {
                return Err(unreachable(remote, &reply.stderr));
            }
        }
    }

    /// Pushes a board's `commit` to the remote's `target`, without the project's pre-push hook.
    ///
    /// With `replacing`, the push is forced, provided that the remote's ref is still at that
    /// commit.
    pub fn push(
        &self,
        remote: &str,
        commit: Oid,
        target: &str,
        replacing: Option<Oid>,
        network: Network,
    ) -> Result<Pushed> {
        let lease = replacing.map(|old| format!("--force-with-lease={target}:{old}"));
        let options =
            ["--no-verify", "--recurse-submodules=no"].into_iter().chain(lease.as_deref());
        self.push_with(&options.collect::<Vec<_>>(), remote, commit, target, network)
    }

    /// Pushes code to a branch as the user would, hooks and all.
    pub fn push_branch(&self, remote: &str, commit: Oid, branch: &str) -> Result<Pushed> {
        self.push_with(&[], remote, commit, &format!("refs/heads/{branch}"), Network::Attended)
    }

    fn push_with(
        &self,
        options: &[&str],
        remote: &str,
        commit: Oid,
        target: &str,
        network: Network,
    ) -> Result<Pushed> {
        let mut command = self.git();
        command.arg("-c").arg(format!("remote.{remote}.mirror=false"));
        command.args(["push", "--porcelain", "--no-follow-tags"]).args(options);
        command.args(["--", remote]).arg(format!("{commit}:{target}"));
        let reply = run_network_command(&mut command, remote, network)?;
        if reply.success {
            return Ok(Pushed::Accepted);
        }
        let Some(rejection) = reply.stdout.lines().find(|line| line.starts_with("!\t")) else {
            return Err(unreachable(remote, &reply.stderr));
        };
        let raced = [
            "[rejected]",
            "failed to update ref",
            "cannot lock ref",
            "incorrect old value",
            "already exists",
        ];
        if raced.iter().any(|sign| rejection.contains(sign)) {
            return Ok(Pushed::LostRace);
        }
        let from_remote =
            reply.stderr.lines().filter_map(|line| line.strip_prefix("remote: ")).map(str::trim);
        let reasons: Vec<_> = rejection.rsplit('\t').take(1).chain(from_remote).collect();
        Ok(Pushed::Refused(reasons.join("; ")))
    }
}
