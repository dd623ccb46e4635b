//! What can be asked of any forge, and the answers.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::rules::pull_request::{Check, Mergeability, Queueing};
use crate::model::{Pull, Sha};

/// How to find a submission's pull request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    Number(u64),
    Branch(String),
}

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub pull: Pull,
    pub url: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// The branch that it is from, if the forge says.
    pub branch: Option<String>,
    /// The path of the repository that has that branch, if it is another one.
    pub fork: Option<String>,
    pub head: Sha,
    pub merge_commit: Option<Sha>,
    /// Only [`Api::find`] reads this.
    pub body: String,
}

/// A pull request, with all that decides whether it may be merged.
#[derive(Clone, Debug)]
pub struct Status {
    pub request: PullRequest,
    pub mergeability: Mergeability,
    /// The required checks at its head.
    pub checks: Vec<Check>,
    /// The latest approval or request for changes of each person who has write access.
    pub opinions: Vec<Opinion>,
    /// Merges into its base go through a merge queue or train.
    pub has_queue: bool,
    pub queueing: Queueing,
    /// The queue's reason for removing it, and what the queue had tested.
    pub removal: Option<(String, Option<Sha>)>,
}

#[derive(Clone, Debug)]
pub struct Opinion {
    /// `github:LOGIN` or `gitlab:NAME`.
    pub by: String,
    pub approves: bool,
    /// The head that they read, if that is known.
    pub head: Option<Sha>,
}

/// What somebody with write access has asked for.
#[derive(Clone, Debug)]
pub struct Comment {
    pub by: String,
    /// A file, and perhaps a line of it.
    pub place: Option<(String, Option<u64>)>,
    pub text: String,
}

/// What a pull request says. Each text must already be one that a forge does not act on.
pub struct Wording {
    pub title: String,
    pub body: String,
}

pub struct NewPull<'a> {
    pub wording: &'a Wording,
    pub base: &'a str,
    pub branch: &'a str,
    pub fork: Option<&'a str>,
}

pub struct MergeRequest<'a> {
    pub status: &'a Status,
    pub squash: bool,
    /// The message of the merge or squash commit. A queue writes its own.
    pub message: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Merged {
    Yes,
    /// It is in a merge queue or train, which may yet refuse it.
    Enqueued,
}

/// One repository on one kind of forge. A refusal is a `Remote` error with the forge's words, and any
/// other failure is "cannot tell".
pub trait Api {
    /// For each lookup, the pull requests that match, newest first.
    fn find(&self, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>>;

    /// For each number, that pull request's status, if there is one.
    fn watch(&self, numbers: &[u64]) -> Result<Vec<Option<Status>>>;

    /// The checks at the tip of each branch, required or not.
    fn branch_checks(&self, branches: &[String]) -> Result<HashMap<String, Vec<Check>>>;

    fn commits(&self, number: u64) -> Result<Vec<Sha>>;

    /// The requests for changes and the unresolved remarks of people with write access.
    fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// The checks that failed where a queue tested `commit`.
    fn failures_in_queue(&self, commit: &Sha) -> Result<Vec<Check>>;

    /// What a check printed.
    fn log(&self, check: &Check) -> Result<String>;

    fn open(&self, new: &NewPull<'_>) -> Result<()>;

    fn update(&self, number: u64, body: Option<&str>, base: Option<&str>) -> Result<()>;

    /// Merges only at the head that `request` names, and by the forge's rules.
    fn merge(&self, request: &MergeRequest<'_>) -> Result<Merged>;
}
