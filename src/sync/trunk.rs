//! Fetching the trunk, and noticing that its remote has renamed or deleted it.
//!
//! The trunk is the whole team's choice, so a rename is reported and never followed unasked.

use std::time::Duration;

use crate::error::{Code, Error, Result};
use crate::git::{Network, Repo};
use crate::project::{Project, Trunk};

/// How long to wait for an answer that only improves a report.
const ASK_LIMIT: Duration = Duration::from_secs(10);

/// Updates this clone's copy of the trunk. It is an error if the remote no longer has the branch.
pub fn fetch(repo: &Repo, trunk: &Trunk, network: Network) -> Result<()> {
    let Some(remote) = trunk.source(repo) else { return Ok(()) };
    if repo.fetch(&remote, &trunk.refspecs(repo), false, network)? {
        return Ok(());
    }
    check_missing(trunk, &remote, repo.ask_default_branch(&remote, network)?)
}

/// Updates this clone's copies of other branches beside the trunk, which the remote may lack.
pub fn fetch_targets(repo: &Repo, targets: &[Trunk], network: Network) -> Result<()> {
    let Some(remote) = targets.first().and_then(|target| target.source(repo)) else {
        return Ok(());
    };
    let mut patterns = Vec::new();
    for target in targets {
        let refspecs = target.refspecs(repo);
        if target.remote.is_none() {
            // In a mirror, a pattern would prune the user's own branches.
            repo.fetch(&remote, &refspecs, false, network)?;
        } else {
            // A pattern, unlike a name, is no error for a branch that the remote lacks.
            patterns.extend(refspecs.iter().map(|refspec| refspec.replace(':', "*:") + "*"));
        }
    }
    if !patterns.is_empty() {
        repo.fetch(&remote, &patterns, false, network)?;
    }
    Ok(())
}

/// Fails unless the trunk, which the remote lacks, has only never been pushed.
fn check_missing(trunk: &Trunk, remote: &str, default: Option<String>) -> Result<()> {
    let message = format!("the trunk, {}, is not on {remote}", trunk.branch);
    match default {
        Some(default) => Err(Error::new(
            Code::NoTrunk,
            format!("{message}, whose default branch is {default}"),
        )
        .hint(format!(
            "if it was renamed, `git board init --trunk {default}` follows that for every clone"
        ))),
        None if trunk.tip.is_some() => Err(Error::new(Code::NoTrunk, message + " any more")
            .hint("push it again, or choose another with `git board init --trunk BRANCH`")),
        None => Ok(()),
    }
}

/// Fails if the trunk was only ever taken to be the remote's default branch, and is not that now.
/// A team that changes its default branch often keeps the old one for a while.
pub fn check_is_default(project: &Project, trunk: &Trunk) -> Result<()> {
    let repo = &project.repo;
    let Some(remote) = trunk.source(repo).filter(|_| !project.is_trunk_chosen()) else {
        return Ok(());
    };
    let default = repo.ask_default_branch(&remote, Network::within(ASK_LIMIT)).unwrap_or_default();
    let branch = &trunk.branch;
    match default.filter(|default| default != branch) {
        Some(default) => Err(Error::new(
            Code::NoTrunk,
            format!("the trunk is {branch}, but the default branch of {remote} is {default}"),
        )
        .hint(format!(
            "`git board init --trunk {default}` follows it for every clone, \
             and `git board init --trunk {branch}` stays"
        ))),
        None => Ok(()),
    }
}

/// Both checks, with no fetch. A remote that does not answer passes them.
pub fn check_on_remote(project: &Project, trunk: &Trunk) -> Result<()> {
    let repo = &project.repo;
    let Some(remote) = trunk.source(repo) else { return Ok(()) };
    let network = Network::within(ASK_LIMIT);
    match repo.ask_ref(&remote, &format!("refs/heads/{}", trunk.branch), network) {
        Ok(Some(_)) => check_is_default(project, trunk),
        Ok(None) => check_missing(
            trunk,
            &remote,
            repo.ask_default_branch(&remote, network).unwrap_or_default(),
        ),
        Err(_) => Ok(()),
    }
}
