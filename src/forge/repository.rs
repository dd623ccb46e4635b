//! The project's repository on its forge.

use std::ops::Deref;

use super::api::{Api, PullRequest};
use super::client::{Client, address_of};
use super::github::GitHub;
use super::gitlab::GitLab;
use super::reply::silent;
use crate::error::{Result, none_if_unknown};
use crate::git::{Repo, oid};
use crate::model::Sha;
use crate::project::Project;

/// The repository that has the trunk. Its [`Api`] is that of GitHub or of GitLab.
pub struct Forge {
    api: Box<dyn Api>,
    remote: Option<String>,
    host: String,
    path: String,
}

impl Deref for Forge {
    type Target = dyn Api;

    fn deref(&self) -> &Self::Target {
        &*self.api
    }
}

impl Forge {
    pub fn of(project: &Project) -> Result<Self> {
        let remote = project.require_trunk()?.source(&project.repo);
        let client = Client::of(&project.repo, remote.as_deref())?;
        let host = client.host.clone().unwrap_or_default();
        let path = client.path.clone();
        let api: Box<dyn Api> =
            if client.is_gitlab { Box::new(GitLab::new(client)) } else { Box::new(GitHub(client)) };
        Ok(Self { api, remote, host, path })
    }

    /// The path of the fork that `remote` stands for. None if it is this repository.
    pub fn fork_at(&self, repo: &Repo, remote: &str) -> Result<Option<String>> {
        if self.remote.as_deref() == Some(remote) {
            return Ok(None);
        }
        match address_of(repo, remote) {
            Some((host, path)) if host.eq_ignore_ascii_case(&self.host) => {
                Ok(Some(path).filter(|path| !path.eq_ignore_ascii_case(&self.path)))
            }
            _ => Err(silent(format!("the URL of {remote} names no repository on {}", self.host))
                .hint(format!("git config remote.{remote}.forgeRepo {}/OWNER/NAME", self.host))),
        }
    }

    /// The number of the issue at `url`, if it is one of this repository's.
    pub fn issue_at(&self, url: &str) -> Option<u64> {
        let url = url.split_once("://")?.1.to_lowercase();
        let rest = url.strip_prefix(&format!("{}/{}/", self.host, self.path).to_lowercase())?;
        let (kind, number) = rest.trim_start_matches("-/").split_once('/')?;
        number.parse().ok().filter(|_| matches!(kind, "issues" | "work_items"))
    }

    /// Whether a pull request's head is `submitted` or descends from it, by history or else by the
    /// commits that the forge lists.
    pub fn holds(&self, repo: &Repo, request: &PullRequest, submitted: &Sha) -> Result<bool> {
        if request.head == *submitted {
            return Ok(true);
        }
        if let Some(reaches) = none_if_unknown(repo.reaches(oid(&request.head), oid(submitted)))?
            && (reaches || repo.cuts()?.is_empty())
        {
            return Ok(reaches);
        }
        Ok(self.commits(request.pull.number)?.contains(submitted))
    }
}
