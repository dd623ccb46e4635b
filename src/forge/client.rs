//! Calling a forge's API through the user's `gh` or `glab`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::git::{self, Repo};
use crate::model::{Pull, Sha};

const TIMEOUT: Duration = Duration::from_secs(60);

/// How to find a submission's pull request.
#[derive(Clone, Debug)]
pub enum Lookup {
    Number(u64),
    Branch(String),
}

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub pull: Pull,
    /// The branch that it is to be merged into.
    pub base: String,
    pub head: Sha,
    pub merge_commit: Option<Sha>,
}

/// A repository on GitHub or GitLab.
pub struct Client {
    pub is_gitlab: bool,
    host: String,
    pub path: String,
}

pub fn silent(cause: impl Into<String>) -> Error {
    Error::new(Code::CannotTell, cause)
}

impl Client {
    pub fn of(repo: &Repo, remote: Option<&str>) -> Result<Self> {
        let configured = repo.config("board.forgeRepo").and_then(|value| {
            value.split_once('/').map(|(host, path)| (host.to_owned(), path.to_owned()))
        });
        let (host, path) = configured.or_else(|| repo.forge_address(remote?)).ok_or_else(|| {
            silent("the remote's URL names no forge")
                .hint("git config board.forgeRepo HOST/OWNER/NAME")
        })?;
        let is_gitlab = repo
            .config("board.forge")
            .unwrap_or_else(|| host.clone())
            .to_lowercase()
            .contains("gitlab");
        Ok(Self { is_gitlab, host, path })
    }

    fn program(&self) -> &'static str {
        if self.is_gitlab { "glab" } else { "gh" }
    }

    /// Calls the API through the user's client. GraphQL can fail in part, so JSON that
    /// `is_usable` counts whatever the exit code.
    pub fn api(&self, args: &[String], is_usable: impl Fn(&Value) -> bool) -> Result<Value> {
        let client = self.program();
        let mut command = Command::new(client);
        git::clear_repository_env(&mut command).stdin(Stdio::null()).arg("api").args(args);
        command.env(if self.is_gitlab { "GITLAB_HOST" } else { "GH_HOST" }, &self.host);
        // Outside any repository, glab cannot prefer the host of some other remote.
        command
            .current_dir(std::path::MAIN_SEPARATOR_STR)
            .env("NO_COLOR", "1")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_FORCE_TTY");
        let remedy = format!("{client} auth status");
        let reply = git::capture_output(&mut command, Some(Instant::now() + TIMEOUT))
            .map_err(|error| silent(error.message).hint(format!("installing {client}")))?
            .ok_or_else(|| silent(format!("{client} did not answer in time")).hint(&remedy))?;
        serde_json::from_str(&reply.stdout).ok().filter(is_usable).ok_or_else(|| {
            let said = reply.stderr.lines().map(str::trim).find(|line| line.len() > "ERROR".len());
            silent(format!(
                "{client} gave no answer: {}",
                said.unwrap_or("it printed nothing usable")
            ))
            .hint(&remedy)
        })
    }
}

pub fn sha_at(value: &Value) -> Option<Sha> {
    value.as_str()?.to_owned().try_into().ok()
}

pub fn time_at(value: &Value) -> crate::model::Time {
    serde::Deserialize::deserialize(value).unwrap_or_default()
}
