//! Asking the forge about pull requests that history alone does not settle.

mod github;
mod gitlab;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::cases::{stand_in, touches};
use super::decide::{Change, FlagKind, Ruling};
use super::{Audit, trunk};
use crate::error::{Code, Error, Result, known};
use crate::git::{self, Oid, Repo, oid};
use crate::landing::{LandingFinder, Question};
use crate::model::Landing;
use crate::model::{Method, Presence, Pull, PullStatus, Sha, State, Submission};

/// How many pull requests one request asks about.
const BATCH: usize = 50;
const TIMEOUT: Duration = Duration::from_secs(60);

/// How to find a submission's pull request.
#[derive(Clone, Debug)]
enum Lookup {
    Number(u64),
    Branch(String),
}

#[derive(Clone, Debug)]
struct PullRequest {
    pull: Pull,
    /// The branch that it is to be merged into.
    base: String,
    head: Sha,
    merge_commit: Option<Sha>,
}

/// A repository on GitHub or GitLab.
struct Project {
    is_gitlab: bool,
    host: String,
    path: String,
}

fn silent(cause: impl Into<String>) -> Error {
    Error::new(Code::CannotTell, cause)
}

impl Project {
    fn of(repo: &Repo, remote: Option<&str>) -> Result<Self> {
        let configured = repo.config("board.forgeRepo").and_then(|value| {
            value.split_once('/').map(|(host, path)| (host.to_owned(), path.to_owned()))
        });
        let (host, path) =
            configured.or_else(|| repo.remote_address(remote?)).ok_or_else(|| {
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

    fn client(&self) -> &'static str {
        if self.is_gitlab { "glab" } else { "gh" }
    }

    /// Calls the API through the user's client. GraphQL can fail in part, so JSON that
    /// `is_usable` counts whatever the exit code.
    fn api(&self, args: &[String], is_usable: impl Fn(&Value) -> bool) -> Result<Value> {
        let client = self.client();
        let mut command = Command::new(client);
        git::clear_repository_env(&mut command).stdin(Stdio::null()).arg("api").args(args);
        command.env(if self.is_gitlab { "GITLAB_HOST" } else { "GH_HOST" }, &self.host);
        // Outside any repository, glab cannot prefer the host of some other remote.
        command
            .current_dir(std::env::temp_dir())
            .env("NO_COLOR", "1")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_FORCE_TTY");
        let remedy = format!("{client} auth status");
        let reply = git::converse(&mut command, Some(Instant::now() + TIMEOUT))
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

    /// For each lookup, the pull requests that match, newest first.
    fn find(&self, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>> {
        if self.is_gitlab { gitlab::find(self, lookups) } else { github::find(self, lookups) }
    }

    /// Whether `head` descends from `submitted`, by history or else by the pull request's commits.
    fn descends(&self, repo: &Repo, request: &PullRequest, submitted: &Sha) -> Result<bool> {
        if let Some(answer) = known(repo.reaches(oid(&request.head), oid(submitted)))?
            && (answer || repo.cuts()?.is_empty())
        {
            return Ok(answer);
        }
        let commits = if self.is_gitlab { gitlab::commits } else { github::commits };
        Ok(commits(self, request.pull.number)?.contains(submitted))
    }
}

/// Has the forge merge a pull request, only if its head is still `head`.
pub fn merge_pull_request(
    repo: &Repo,
    remote: Option<&str>,
    number: u64,
    head: &Sha,
    squash: bool,
) -> Result<()> {
    let merge = |project: Project| {
        if project.is_gitlab {
            gitlab::merge(&project, number, head, squash)
        } else {
            github::merge(&project, number, head, squash)
        }
    };
    Project::of(repo, remote).and_then(merge).map_err(|error| {
        Error::new(Code::Remote, format!("the forge did not merge pull request {number}: {error}"))
            .hint(format!(
                "its head must be {}, and its checks and approvals in order",
                head.short()
            ))
    })
}

fn sha_at(value: &Value) -> Option<Sha> {
    value.as_str()?.to_owned().try_into().ok()
}

fn time_at(value: &Value) -> crate::model::Time {
    serde::Deserialize::deserialize(value).unwrap_or_default()
}

fn lookup(submission: &Submission, trunk: &str) -> Option<Lookup> {
    let merged = submission.pull.as_ref().filter(|pull| pull.status == PullStatus::Merged);
    let number = submission.pr.or(merged.map(|pull| pull.number)).map(Lookup::Number);
    number
        .or_else(|| submission.branch.clone().filter(|branch| branch != trunk).map(Lookup::Branch))
}

/// Rules again on the submissions that history left open, and on confirmations that rest on the forge.
pub fn settle(audit: &Audit<'_>, tip: Oid, rulings: &mut [Ruling]) -> Result<()> {
    let mut open = Vec::new();
    for ruling in
        rulings.iter_mut().filter(|ruling| !ruling.case.is_secondary() && ruling.change.is_none())
    {
        let card = &ruling.case.card;
        let by_forge = card.state == State::Done && ruling.case.rests_on_forge();
        // What the forge merged had been reverted by the time that it was first asked.
        let was_undone = card.state == State::Reverted
            && card.observation.as_ref().is_some_and(|prior| prior.seen.merged_head.is_some());
        let is_open = card.state == State::Submitted || by_forge || was_undone;
        let Some(submission) = card.submission.clone().filter(|_| is_open) else { continue };
        match lookup(&submission, &audit.trunk.branch) {
            Some(lookup) => open.push((ruling, submission, lookup)),
            None if by_forge => dispute(ruling),
            None => {}
        }
    }
    let project = Project::of(audit.repo, audit.trunk.remote.as_deref());
    let mut failure = project.as_ref().err().cloned();
    for batch in open.chunks_mut(BATCH) {
        // A forge that has refused once is not asked again.
        let lookups: Vec<_> = batch.iter().map(|(.., lookup)| lookup.clone()).collect();
        let answers = match (&project, &failure) {
            (Ok(project), None) => {
                project.find(&lookups).map_err(|error| failure = Some(error)).ok()
            }
            _ => None,
        };
        for (n, (ruling, submission, _)) in batch.iter_mut().enumerate() {
            let ruled = match (&project, &answers) {
                (Ok(project), Some(answers)) => {
                    rule(audit, project, tip, ruling, submission, &answers[n])
                }
                _ => Err(failure.clone().unwrap_or_else(|| silent("the forge gave no answer"))),
            };
            match ruled {
                Err(error) if error.code == Code::CannotTell => {
                    let remedy =
                        error.hint.unwrap_or_else(|| "git board audit --fetch --forge".into());
                    ruling.raise(
                        FlagKind::CannotTell,
                        Landing::unknown(crate::model::Doubt::Forge, error.message, remedy),
                    );
                }
                other => other?,
            }
        }
    }
    Ok(())
}

fn dispute(ruling: &mut Ruling) {
    let reason = "it is recorded as merged by the forge, which does not bear that out";
    ruling.raise(FlagKind::Disputed, Landing::because(Presence::Absent, reason));
}

fn rule(
    audit: &Audit<'_>,
    project: &Project,
    tip: Oid,
    ruling: &mut Ruling,
    submission: &Submission,
    found: &[PullRequest],
) -> Result<()> {
    // A branch's name can be used again, so a pull request found by it must hold the submitted head.
    let (mut ours, is_linked) = (Vec::new(), submission.pr.is_some());
    for request in found {
        let holds = request.head == submission.head
            || project.descends(audit.repo, request, &submission.head)?;
        ours.extend((holds || is_linked).then_some((request, holds)));
    }
    ours.sort_by_key(|(request, _)| match request.pull.status {
        PullStatus::Merged if request.base == audit.trunk.branch => 0,
        PullStatus::Open => 1,
        _ => 2,
    });
    let change = match ours.first() {
        Some(&(request, holds)) => {
            ruling.pull = Some(request.pull.clone());
            confirmation(audit, tip, ruling, submission, request, holds)?
        }
        None => match submission.pr {
            Some(number) => {
                return Err(silent(format!("the forge knows no pull request {number}"))
                    .hint("git board done --pr NUMBER"));
            }
            None => None,
        },
    };
    if ruling.case.rests_on_forge() {
        if change.is_none_or(|change| change.commit != ruling.case.work.head) {
            dispute(ruling);
        }
    } else if change.as_ref().is_some_and(|change| change.state != ruling.case.card.state) {
        (ruling.change, ruling.flag) = (change, None);
    }
    Ok(())
}

fn confirmation(
    audit: &Audit<'_>,
    tip: Oid,
    ruling: &mut Ruling,
    submission: &Submission,
    request: &PullRequest,
    holds: bool,
) -> Result<Option<Change>> {
    let number = request.pull.number;
    if request.pull.status != PullStatus::Merged {
        // The forge has answered what history could not.
        ruling.flag = ruling.flag.filter(|&flag| flag != FlagKind::CannotTell);
        return Ok(None);
    }
    let is_amended = request.head != submission.head;
    let strict = || {
        trunk::policy(audit.repo, Some(audit.trunk))
            .map_or(true, |policy| policy.audit.prove_final_head)
    };
    let objection = if request.base != audit.trunk.branch {
        Some(format!("was merged into {}, not the trunk", request.base))
    } else if !holds {
        Some(format!(
            "was merged at {}, which does not descend from the submitted head",
            request.head.short()
        ))
    } else if is_amended && !ruling.case.rests_on_forge() && strict() {
        Some(format!(
            "was merged at a later head, {}, and policy wants `git board done` on that",
            request.head.short()
        ))
    } else {
        None
    };
    if let Some(objection) = objection {
        ruling.raise(
            FlagKind::Discarded,
            Landing::because(Presence::Absent, format!("pull request {number} {objection}")),
        );
        return Ok(None);
    }
    let commit = request.merge_commit.clone().ok_or_else(|| {
        silent(format!("the forge names no merge commit for pull request {number}"))
    })?;
    if known(audit.repo.reaches(tip, oid(&commit)))? != Some(true) {
        return Err(silent(format!(
            "pull request {number} was merged as {}, which is not on {} here",
            commit.short(),
            audit.trunk.name()
        )));
    }
    let (method, merged_head) =
        (if is_amended { Method::Amended } else { Method::Forge }, Some(request.head.clone()));
    let done = Change { state: State::Done, method, commit: commit.clone(), merged_head };
    if ruling.case.rests_on_forge() {
        return Ok(Some(done));
    }
    // History outranks the forge, where it shows that the merge left the work out or was undone.
    let fate = known(fate(audit, tip, ruling, oid(&commit), is_amended))?;
    let fate = fate.unwrap_or_else(|| crate::landing::incomplete(audit.repo));
    match (fate.verdict, &fate.commit) {
        (Presence::Landed, _) => return Ok(Some(done)),
        (Presence::Reverted, Some(by)) => {
            return Ok(Some(Change {
                merged_head: done.merged_head,
                ..Change::undo(Method::Revert, by)
            }));
        }
        (Presence::Unknown, _) => ruling.raise(FlagKind::CannotTell, fate),
        _ if ruling.finding.dropped_by.is_some() => {}
        _ => {
            let reason = format!("pull request {number} was merged without its change");
            ruling.raise(FlagKind::Discarded, Landing::because(Presence::Absent, reason));
        }
    }
    Ok(None)
}

/// What history says of the commit with which the forge merged the work.
fn fate(
    audit: &Audit<'_>,
    tip: Oid,
    ruling: &Ruling,
    merge: Oid,
    is_amended: bool,
) -> Result<Landing> {
    let (repo, work, absent) = (audit.repo, &ruling.case.work, Landing::new(Presence::Absent));
    if let Some(dropper) = ruling.finding.dropped_by.as_ref().map(oid) {
        // Only a conflict that was resolved within this pull request may cost the work a part.
        let Some(before) = repo.commit(merge)?.parent() else { return Ok(absent) };
        let is_within = dropper != merge && repo.range(&[merge], &[before])?.contains(dropper);
        if !is_amended || !is_within || !touches(repo, work, before, merge)? {
            return Ok(absent);
        }
    }
    let Some(work) = stand_in(repo, work, merge)? else { return Ok(absent) };
    let question = Question { work: &work, since: ruling.case.card.created };
    Ok(LandingFinder::new(repo, tip, audit.progress).works(&[question])?.pop().unwrap_or(absent))
}
