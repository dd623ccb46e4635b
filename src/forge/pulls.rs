//! What can be asked of any forge.

use super::client::{Client, Lookup, PullRequest};
use super::{github, gitlab};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Repo, oid};
use crate::model::Sha;

/// The project's repository on GitHub or GitLab. Every failure to get an answer is "cannot tell".
pub struct Forge(Client);

impl Forge {
    /// How many pull requests one call of [`Self::find`] may ask about.
    pub const BATCH: usize = 50;

    pub fn of(repo: &Repo, remote: Option<&str>) -> Result<Self> {
        Client::of(repo, remote).map(Self)
    }

    /// For each lookup, the pull requests that match, newest first.
    pub fn find(&self, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>> {
        let find = if self.0.is_gitlab { gitlab::find } else { github::find };
        find(&self.0, lookups)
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
        let commits = if self.0.is_gitlab { gitlab::commits } else { github::commits };
        Ok(commits(&self.0, request.pull.number)?.contains(submitted))
    }

    /// Has the forge merge a pull request, only if its head is still `head`.
    pub fn merge(
        repo: &Repo,
        remote: Option<&str>,
        number: u64,
        head: &Sha,
        squash: bool,
    ) -> Result<()> {
        let merged = Client::of(repo, remote).and_then(|client| {
            let merge = if client.is_gitlab { gitlab::merge } else { github::merge };
            merge(&client, number, head, squash)
        });
        merged.map_err(|error| {
            Error::new(
                Code::Remote,
                format!("the forge did not merge pull request {number}: {error}"),
            )
            .hint(format!(
                "its head must be {}, and its checks and approvals in order",
                head.short()
            ))
        })
    }
}
