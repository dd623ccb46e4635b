//! Whether a commit on a card's branch only arrived there from somebody else's branch.
//!
//! That needs another branch which has the commit. The graph cannot say which of the two had it first,
//! since a card's own commit may be pushed or merged anywhere. The times in the two reflogs can. Only
//! where those are equal or missing does the wording of the worktree's entry count, or else who
//! committed it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::scene::Scene;
use crate::error::Result;
use crate::git::{Oid, Range, ReflogAction, ReflogEntry, Repo};
use crate::model::{Card, Seconds, Time};

/// Branches that a team shares. One of these is never a card's own, even if it is worked on there.
const SHARED_NAMES: [&str; 6] = ["main", "master", "trunk", "develop", "dev", "next"];
/// How much earlier than its parent a commit may be dated.
const CLOCK_SKEW: Seconds = Seconds::hours(24);

/// The refs in `folder` that are not the card's own, and whose tips are new enough to have a commit of
/// the time `oldest`. A card's own are its branch, its earlier attempt's and its deliveries'.
pub(super) fn branches_of_others(
    repo: &Repo,
    card: &Card,
    branch: Option<&str>,
    folder: &str,
    oldest: Time,
) -> Result<Vec<(String, Oid)>> {
    let earlier = card.attempt.as_ref().and_then(|attempt| attempt.branch.as_deref());
    let delivered = card.submissions().filter_map(|submission| submission.branch.as_deref());
    let mut own: Vec<_> = branch.into_iter().chain(earlier).chain(delivered).collect();
    own.retain(|name| !SHARED_NAMES.contains(name) && !name.starts_with("release"));
    let mut own_refs: Vec<_> = own.iter().map(|name| format!("refs/heads/{name}")).collect();
    for remote in repo.remotes() {
        own_refs.extend(own.iter().map(|name| format!("refs/remotes/{remote}/{name}")));
    }
    // The local branch is the card's even under a shared name.
    own_refs.extend(branch.map(|name| format!("refs/heads/{name}")));

    let mut refs = repo.list_refs(folder)?;
    refs.retain(|(name, tip)| {
        !own_refs.contains(name)
            && repo.commit(*tip).is_ok_and(|tip| tip.time.plus(CLOCK_SKEW) >= oldest)
    });
    Ok(refs)
}

/// Where a ref pointed just before `time`, or with `inclusive` at the end of that second. `log` is its
/// reflog. The inner None: it did not exist. The outer None: the log does not say.
fn tip_at(log: &[ReflogEntry], tip: Oid, time: Time, inclusive: bool) -> Option<Option<Oid>> {
    let is_earlier = |entry: &&ReflogEntry| entry.at < time || inclusive && entry.at == time;
    let found = match (log.iter().rfind(is_earlier), log.first()) {
        (Some(entry), _) => entry.new,
        (None, Some(first)) => first.old?,
        // A clone logs nothing for the branches that it begins with.
        (None, None) => tip,
    };
    Some(Some(found).filter(|found| !found.is_null()))
}

/// Whether the target had `commit` by the time that the worktree's `entry` moved to it.
pub(super) fn was_on_target(scene: &Scene<'_>, entry: &ReflogEntry) -> Result<bool> {
    let Some(tip) = scene.target.tip else { return Ok(false) };
    let log = scene.repo.reflog(&scene.target.ref_name())?.unwrap_or_default();
    let then = tip_at(&log, tip, entry.at, true).unwrap_or(Some(tip));
    match then.filter(|&then| scene.repo.commit(then).is_ok()) {
        Some(then) => scene.repo.reaches(then, entry.new),
        None => Ok(false),
    }
}

/// Another's branch that has one of the commits in question.
struct OtherBranch {
    tip: Oid,
    log: Vec<ReflogEntry>,
}

/// Answers for the commits of `pool`: all that the worktree has had since the claim began.
pub(super) struct Arrivals<'a> {
    scene: &'a Scene<'a>,
    pool: &'a Range,
    /// The card's branch.
    branch: Option<&'a str>,
    /// What the target lacks of the pool.
    off_target: Range,
    others: OnceCell<(Vec<OtherBranch>, Range)>,
    /// What the others lacked of the pool, by the time and whether its own second counts.
    lacked: RefCell<HashMap<(i64, bool), Range>>,
}

impl<'a> Arrivals<'a> {
    pub fn new(scene: &'a Scene<'a>, pool: &'a Range, branch: Option<&'a str>) -> Result<Self> {
        // A card that is worked on the target's own branch has all of its commits there.
        let is_on_target = branch == Some(&scene.target.branch);
        let target_tips = match scene.target.tip {
            Some(tip) if is_on_target && scene.target.remote.is_some() => vec![tip],
            _ if is_on_target => Vec::new(),
            _ => scene.target_tips()?,
        };
        let off_target = lacking(scene.repo, pool, &target_tips)?;
        Ok(Self {
            scene,
            pool,
            branch,
            off_target,
            others: OnceCell::new(),
            lacked: RefCell::default(),
        })
    }

    fn is_on_target(&self) -> bool {
        self.branch == Some(&self.scene.target.branch)
    }

    /// For a commit that was not seen to be made for the card: whether it is somebody else's. `entry` is the first that brought it to the worktree.
    pub fn is_anothers(&self, commit: Oid, entry: Option<&ReflogEntry>) -> Result<bool> {
        let action = entry.map(ReflogEntry::action);
        let says_taken = !matches!(action, None | Some(ReflogAction::Made | ReflogAction::Unknown));
        // Everybody's work arrives on the target, so there the doubt goes against the commit. Leaving
        // one out that has landed loses nothing.
        let has_landed = self.is_on_target() || !self.off_target.contains(commit);
        if has_landed && action != Some(ReflogAction::Unknown) {
            return Ok(true);
        }
        if self.others()?.1.contains(commit) {
            return Ok(false);
        }
        if let Some(entry) = entry {
            if self.had(commit, entry.at, false)? {
                return Ok(true);
            }
            if !self.had(commit, entry.at, true)? {
                return Ok(false);
            }
        }
        let is_older = self.scene.repo.commit(commit)?.time < self.scene.began();
        Ok(says_taken || is_older || !self.scene.repo.is_committed_by_user(commit)?)
    }

    /// The others' branches that have a commit of the pool, and the part of it that none has.
    fn others(&self) -> Result<&(Vec<OtherBranch>, Range)> {
        if let Some(others) = self.others.get() {
            return Ok(others);
        }
        let Scene { repo, card, target, .. } = self.scene;
        let oldest = self.pool.commits.iter().map(|commit| commit.time).min().unwrap_or_default();
        let mut refs = branches_of_others(repo, card, self.branch, "refs/remotes/", oldest)?;
        let local = branches_of_others(repo, card, self.branch, "refs/heads/", oldest)?;
        let local_target = format!("refs/heads/{}", target.branch);
        refs.extend(
            local.into_iter().filter(|(name, _)| self.is_on_target() || *name == local_target),
        );

        let tips: Vec<_> = refs.iter().map(|&(_, tip)| tip).collect();
        let above = repo.range(&tips, &self.pool.boundary())?.above(|id| self.pool.contains(id));
        let mut branches = Vec::new();
        for (name, tip) in refs.into_iter().filter(|&(_, tip)| above.contains(tip)) {
            branches.push(OtherBranch { tip, log: repo.reflog(&name)?.unwrap_or_default() });
        }
        let tips: Vec<_> = branches.iter().map(|branch| branch.tip).collect();
        let nobodys = lacking(repo, self.pool, &tips)?;
        Ok(self.others.get_or_init(|| (branches, nobodys)))
    }

    /// Whether another's branch had `commit` before `time`, or with `inclusive` may have had it by then.
    fn had(&self, commit: Oid, time: Time, inclusive: bool) -> Result<bool> {
        let key = (time.0, inclusive);
        if !self.lacked.borrow().contains_key(&key) {
            let repo = self.scene.repo;
            let tip_then = |branch: &OtherBranch| {
                let unknown = inclusive.then_some(branch.tip);
                tip_at(&branch.log, branch.tip, time, inclusive).unwrap_or(unknown)
            };
            let mut tips: Vec<_> = self.others()?.0.iter().filter_map(tip_then).collect();
            tips.retain(|&tip| repo.commit(tip).is_ok());
            self.lacked.borrow_mut().insert(key, lacking(repo, self.pool, &tips)?);
        }
        Ok(!self.lacked.borrow()[&key].contains(commit))
    }
}

/// The part of `pool` that `tips` do not reach.
pub(super) fn lacking(repo: &Repo, pool: &Range, tips: &[Oid]) -> Result<Range> {
    let all: Vec<_> = pool.commits.iter().map(|commit| commit.id).collect();
    repo.range(&all, &[tips, &pool.boundary()].concat())
}
