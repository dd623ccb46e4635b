//! Which branches of a remote are a card's own, and which are somebody else's.

use crate::error::Result;
use crate::git::{Oid, ReflogAction, ReflogEntry, Repo};
use crate::model::{Card, Seconds, Time};

/// Branches that a team shares. One of these is never a card's own, even if it is worked on there.
const SHARED_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// Names that people also give to branches of their own. They are shared unless this clone began them.
const OFTEN_SHARED_NAMES: [&str; 3] = ["dev", "next", "release"];
/// How much earlier than its parent a commit may be dated.
const CLOCK_SKEW: Seconds = Seconds::hours(24);

/// A ref and its reflog.
pub(super) struct LoggedBranch {
    pub tip: Oid,
    pub log: Vec<ReflogEntry>,
    /// A team works on it, as on `develop`.
    pub is_shared: bool,
}

impl LoggedBranch {
    pub fn read(repo: &Repo, name: &str, tip: Oid, is_shared: bool) -> Result<Self> {
        Ok(Self { tip, log: repo.reflog(name)?.unwrap_or_default(), is_shared })
    }

    /// Every commit that it has pointed to, of those in this clone that are new enough to reach a
    /// commit of the time `oldest`. A forced push does not make the old commits anybody else's.
    pub fn tips(&self, repo: &Repo, oldest: Time) -> Vec<Oid> {
        let logged = self.log.iter().flat_map(|entry| entry.old.into_iter().chain([entry.new]));
        logged.chain([self.tip]).filter(|&tip| is_new_enough(repo, tip, oldest)).collect()
    }

    /// The commits that it pointed to before `time`, or with `inclusive` may have by the end of that
    /// second. They are in order.
    pub fn tips_by(&self, time: Time, inclusive: bool) -> Vec<Oid> {
        let is_earlier = |entry: &&ReflogEntry| entry.at < time || inclusive && entry.at == time;
        let logged: Vec<_> = self.log.iter().filter(is_earlier).map(|entry| entry.new).collect();
        let first = match self.log.first() {
            // A clone logs nothing for the branches that it begins with.
            None => Some(self.tip),
            // A reftable's log does not say where the ref began.
            Some(first) => first.old.or((inclusive && logged.is_empty()).then_some(self.tip)),
        };
        first.into_iter().chain(logged).filter(|tip| !tip.is_null()).collect()
    }
}

/// The tracking refs whose tips are new enough to have a commit of a given time.
pub(super) struct RemoteBranches {
    /// The tips of those that the card's branch, its earlier attempt or its deliveries were pushed to.
    pub own: Vec<Oid>,
    pub others: Vec<LoggedBranch>,
}

impl RemoteBranches {
    /// `branch` is the card's.
    pub fn of(repo: &Repo, card: &Card, branch: Option<&str>, oldest: Time) -> Result<Self> {
        let own_names = own_names(repo, card, branch)?;
        let remotes = repo.remotes();
        let mut own = Vec::new();
        let mut others = Vec::new();
        let mut pull_requests = Vec::new();
        for (name, tip) in repo.list_refs("refs/remotes/")? {
            if !is_new_enough(repo, tip, oldest) {
                continue;
            }
            let found = remotes.iter().find_map(|remote| {
                Some((remote, name.strip_prefix(&format!("refs/remotes/{remote}/"))?))
            });
            let short = found.map_or(name.as_str(), |(_, short)| short);
            let is_shared = is_always_shared(short) || OFTEN_SHARED_NAMES.contains(&short);
            let logged = LoggedBranch::read(repo, &name, tip, is_shared)?;
            if own_names.iter().any(|own| own == short) {
                own.push(logged);
            } else if found.is_some_and(|(remote, _)| repo.tracks_no_branch(remote, &name)) {
                pull_requests.push(logged);
            } else {
                others.push(logged);
            }
        }
        // The ref of the card's own pull request points where its pushed branch does, or did.
        let pushed: Vec<_> = own.iter().flat_map(|own| own.tips(repo, oldest)).collect();
        others.extend(pull_requests.into_iter().filter(|other| !pushed.contains(&other.tip)));

        let own: Vec<_> = own.iter().map(|own| own.tip).collect();
        if let Some(branch) = branch
            && !was_begun_here(repo, branch)?
        {
            // This clone did not see which came first. A branch that goes on from the card's is taken
            // to be built on it.
            let tips: Vec<_> = others.iter().map(|other| other.tip).collect();
            let above = built_on(repo, &own, &tips)?;
            others.retain(|other| other.is_shared || !above.contains(&other.tip));
        }
        Ok(Self { own, others })
    }
}

/// Those of `tips` that add commits to one of `bases`.
fn built_on(repo: &Repo, bases: &[Oid], tips: &[Oid]) -> Result<Vec<Oid>> {
    if bases.is_empty() {
        return Ok(Vec::new());
    }
    let added = repo.range(tips, bases)?;
    let is_on_base = |id| {
        let parents = added.position(id).map(|at| &added.commits[at].parents);
        parents.is_some_and(|parents| parents.iter().any(|parent| bases.contains(parent)))
    };
    let above = added.above(is_on_base);
    Ok(tips.iter().copied().filter(|&tip| above.contains(tip)).collect())
}

/// The card's branch, its earlier attempt's and its deliveries'.
pub(super) fn branches_of<'a>(card: &'a Card, branch: Option<&'a str>) -> Vec<&'a str> {
    let earlier = card.attempt.as_ref().and_then(|attempt| attempt.branch.as_deref());
    let delivered = card.submissions().filter_map(|submission| submission.branch.as_deref());
    branch.into_iter().chain(earlier).chain(delivered).collect()
}

/// The names that the card's branches have on a remote.
fn own_names(repo: &Repo, card: &Card, branch: Option<&str>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for branch in branches_of(card, branch) {
        let upstream = repo.config(&format!("branch.{branch}.merge"));
        let upstream = upstream.as_deref().and_then(|name| name.strip_prefix("refs/heads/"));
        if let Some(upstream) = upstream
            && !OFTEN_SHARED_NAMES.contains(&upstream)
            && !was_cut_from(repo, branch, upstream)?
        {
            names.push(upstream.to_owned());
        }
        if !OFTEN_SHARED_NAMES.contains(&branch) || was_begun_here(repo, branch)? {
            names.push(branch.to_owned());
        }
    }
    names.retain(|name| !is_always_shared(name) && Some(name) != card.target.as_ref());
    Ok(names)
}

/// `release/next` and `release-2.1` are release branches, and `release-notes` is not.
pub(super) fn is_always_shared(name: &str) -> bool {
    let is_version = |rest: &str| {
        rest.trim_start_matches(['-', '_', 'v']).starts_with(|first: char| first.is_ascii_digit())
    };
    let rest = name.strip_prefix("releases").or(name.strip_prefix("release"));
    SHARED_NAMES.contains(&name)
        || rest.is_some_and(|rest| rest.starts_with('/') || is_version(rest))
}

/// The revision that a local branch was created from, if its reflog says.
fn created_from(repo: &Repo, branch: &str) -> Result<Option<String>> {
    let log = repo.reflog(&format!("refs/heads/{branch}"))?.unwrap_or_default();
    Ok(match log.first().map(ReflogEntry::action) {
        Some(ReflogAction::Created(from)) => Some(from.to_owned()),
        _ => None,
    })
}

/// Whether the local `branch` was created from the branch `other`, here or on a remote.
pub(super) fn was_cut_from(repo: &Repo, branch: &str, other: &str) -> Result<bool> {
    let from = created_from(repo, branch)?;
    Ok(from.is_some_and(|from| from == other || from.ends_with(&format!("/{other}"))))
}

/// Whether this clone created the branch, and not as a copy of a remote's.
fn was_begun_here(repo: &Repo, branch: &str) -> Result<bool> {
    Ok(created_from(repo, branch)?.is_some() && !was_cut_from(repo, branch, branch)?)
}

/// Whether `tip` is in this clone, and may reach a commit of the time `oldest`.
pub(super) fn is_new_enough(repo: &Repo, tip: Oid, oldest: Time) -> bool {
    !tip.is_null() && repo.commit(tip).is_ok_and(|tip| tip.time.plus(CLOCK_SKEW) >= oldest)
}
