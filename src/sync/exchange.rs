//! Exchanging a board's log with its remote.

use std::time::Duration;

use super::destinations;
use super::link::{Agreed, Asked, Link};
use super::outdated::drop_outdated_copies;
use crate::error::{Code, Error, Result};
use crate::git::{Network, Oid, Push, PushKind, Pushed, Refusal, Repo, oid, sha};
use crate::project::{Project, TRACKING, Trunk};
use crate::store::local::{LastFetch, LocalFile, RemoteMemory};
use crate::store::{Joined, NextEpoch, Store, Theirs};

/// How often a push may lose the race for the remote's ref.
const PUSHES: u32 = 24;

/// What a fetch brought.
#[derive(Debug, Default)]
pub struct Pulled {
    pub joined: Joined,
    /// Why the trunk could not be fetched, although the board was.
    pub trunk_error: Option<Error>,
}

#[derive(Debug, Default)]
pub struct SyncReport {
    pub joined: Joined,
    /// How many events the remote lacked.
    pub sent: usize,
    /// The remote had lost events that it once had, and has them again.
    pub restored: bool,
}

/// How many events the remote lacked when it was last seen.
pub fn unpublished(repo: &Repo, store: &Store, link: &Link) -> Result<usize> {
    let theirs = repo.read_ref(&link.tracking)?;
    store.read(|view| view.events_after(theirs))
}

/// `is_first` says that the remote has no board yet.
fn refused(Link { remote, target, .. }: &Link, refusal: &Refusal, is_first: bool) -> Error {
    let hint = if !refusal.is_of_ref || !is_first {
        "nothing is lost; mend that, then run `git board sync`"
    } else if target.starts_with("refs/heads/") {
        "allow pushes to that branch, or choose another with `board.remoteRef`"
    } else {
        "if the host accepts only branches, \
         run `git config board.remoteRef refs/heads/board` in every clone"
    };
    Error::new(Code::Remote, refusal.describe(remote, target)).hint(hint)
}

/// Somebody may have removed the events on purpose, so only `sync` sends them again.
fn has_lost(Link { remote, board, .. }: &Link) -> Error {
    let message = format!("the board is not sent: on {remote} it has been deleted or rewound");
    Error::new(Code::Remote, message).hint(format!(
        "`git board sync` restores it; if it was meant to remove a secret, \
         run `git board redact` first, or stop sharing with `git config board.{board}.shared false`"
    ))
}

/// Who moved the tracking ref.
#[derive(Clone, Copy, PartialEq)]
enum Mover {
    /// This command's fetch, from where the remote leads now.
    OwnFetch,
    /// Anything else, such as a `git fetch` while the remote had another URL.
    Unknown,
}

/// Fetches, joins and pushes one board.
///
/// A fetch moves the tracking ref. A join takes that commit into the local log, with a merge if
/// both have moved. A push is then a fast-forward, and the remote accepts only one of several at
/// once: the others fetch, join and try again. So the remote decides the order of events for every
/// clone.
pub struct Syncer<'a> {
    project: &'a Project,
    repo: &'a Repo,
    store: &'a mut Store,
    link: &'a Link,
}

impl<'a> Syncer<'a> {
    pub fn new(project: &'a Project, store: &'a mut Store, link: &'a Link) -> Self {
        Self { project, repo: &project.repo, store, link }
    }

    fn memory_file(&self) -> LocalFile<'_, RemoteMemory> {
        self.link.memory(&self.project.local)
    }

    fn memory(&self) -> RemoteMemory {
        self.memory_file().load().unwrap_or_default()
    }

    /// Remembers that this clone has pushed `tip`.
    pub fn remember_push(&self, tip: Oid) -> Result<()> {
        self.remember(tip, false)
    }

    fn remember(&self, theirs: Oid, is_rewritten_here: bool) -> Result<()> {
        let old = self.memory();
        let published = if self.has_lost_events(Some(theirs))? {
            old.published.clone()
        } else {
            Some(sha(theirs))
        };
        let new = RemoteMemory { joined: Some(sha(theirs)), published, is_rewritten_here };
        if new == old { Ok(()) } else { self.memory_file().save(&new) }
    }

    /// Whether the remote, at `theirs`, lacks a commit that it used to have.
    fn has_lost_events(&self, theirs: Option<Oid>) -> Result<bool> {
        let Some(published) = self.memory().published.map(|published| oid(&published)) else {
            return Ok(false);
        };
        let Some(theirs) = theirs else { return Ok(true) };
        self.store.read(|view| {
            Ok(match (view.position(published)?, view.position(theirs)?) {
                (Some(_), None) => true,
                // Only a commit on the first-parent line is known to descend from those before it.
                (Some(published), Some(theirs)) => {
                    published.number > theirs.number
                        || published.number < theirs.number && !theirs.is_first_parent
                }
                _ => false,
            })
        })
    }

    /// The remote's board as last fetched.
    fn theirs(&self) -> Result<Option<Oid>> {
        self.repo.read_ref(&self.link.tracking)
    }

    /// Joins what a plain `git fetch` brought, unless it has been joined already.
    pub fn catch_up(&mut self) -> Result<Joined> {
        let mut joined = match self.theirs()? {
            Some(theirs) if self.store.is_empty() || self.memory().joined != Some(sha(theirs)) => {
                self.join_if_ours(theirs, Mover::Unknown)?.unwrap_or_default()
            }
            _ => Joined::default(),
        };
        let Self { project, link, .. } = *self;
        let published = || {
            let memory = link.memory(&project.local).load()?;
            memory.published.as_ref().map(oid)
        };
        joined.extend(self.store.join_overwritten(|| project.observer(), published)?);
        Ok(joined)
    }

    /// As [`Self::join`], unless it may be somebody else's board. Then the tracking ref is put back,
    /// and this returns `None`.
    fn join_if_ours(&mut self, theirs: Oid, mover: Mover) -> Result<Option<Joined>> {
        let may_have_moved = destinations::may_have_moved(self.repo, self.link);
        let is_in_doubt = match mover {
            Mover::OwnFetch => may_have_moved && self.link.asked.to_share == Agreed::NothingNew,
            Mover::Unknown => may_have_moved || self.memory().published.is_some(),
        };
        if is_in_doubt && !self.store.is_empty() && !self.store.is_same_board(theirs)? {
            // If the ref cannot be written, the next command rejects it again.
            let _ = self.reset_tracking(theirs);
            return Ok(None);
        }
        self.join(theirs, mover).map(Some)
    }

    fn reset_tracking(&self, rejected: Oid) -> Result<()> {
        let tracking = &self.link.tracking;
        match self.last_joined() {
            Some(last) if self.store.has_commit(last)? => {
                self.repo.swap_ref(tracking, Some(rejected), last, None).map(drop)
            }
            _ => self.repo.delete_refs(std::slice::from_ref(tracking)),
        }
    }

    fn join(&mut self, theirs: Oid, mover: Mover) -> Result<Joined> {
        let RemoteMemory { published, mut is_rewritten_here, .. } = self.memory();
        let published = published.as_ref().map(oid);
        let has_published = published.map(|id| self.store.has_commit(id)).transpose()?;
        let mut joined = Joined::default();
        if !self.store.has_commit(theirs)? {
            let Asked { to_keep: keep, for_held: held, .. } = self.link.asked;
            let is_ours_intact = has_published == Some(true) && !is_rewritten_here;
            let log = Theirs { tip: theirs, published, keep, held, is_ours_intact };
            joined = self.store.join(&self.project.observer()?, log)?;
            is_rewritten_here &= !self.store.has_commit(theirs)?;
        } else {
            is_rewritten_here =
                mover == Mover::Unknown && (is_rewritten_here || has_published == Some(false));
        }
        if joined.redacted || joined.kept.is_some() {
            drop_outdated_copies(self.project, self.store, Some(self.link))?;
        }
        match self.remember(theirs, is_rewritten_here) {
            // A clone that cannot write has lost nothing by this.
            Err(error) if error.code == Code::ReadOnly => Ok(joined),
            remembered => remembered.map(|()| joined),
        }
    }

    /// Fetches the remote's board, with the trunk, and joins it.
    pub fn pull(&mut self, trunk: Option<&Trunk>, network: Network) -> Result<Pulled> {
        let earlier = self.last_fetch().number;
        let _lock = self.project.local.network_lock()?;
        // A fetch that began after this call did is as good as its own, so processes that waited
        // for the lock share one fetch.
        let LastFetch { number, refspecs } = self.last_fetch();
        if number > earlier && refspecs == self.refspecs(trunk) {
            self.repo.refresh();
            return self.store.refresh().map(|()| Pulled::default());
        }
        self.pull_locked(trunk, network)
    }

    fn last_fetch(&self) -> LastFetch {
        self.project.local.last_fetch().load().unwrap_or_default()
    }

    /// The board's refspec, and then the trunk's.
    fn refspecs(&self, trunk: Option<&Trunk>) -> Vec<String> {
        let of_trunk = trunk.map(|trunk| trunk.refspecs(self.repo)).unwrap_or_default();
        [self.link.refspec()].into_iter().chain(of_trunk).collect()
    }

    fn pull_locked(&mut self, trunk: Option<&Trunk>, network: Network) -> Result<Pulled> {
        let number = self.last_fetch().number + 1;
        let Self { project, repo, link, .. } = *self;
        project.local.last_fetch().save(&LastFetch { number, refspecs: Vec::new() })?;
        // A fetch that was killed, as a slow one is at its deadline, can leave its refs locked.
        let unlock = || {
            repo.clear_lock(&link.tracking);
            trunk.iter().for_each(|trunk| repo.clear_lock(&trunk.ref_name()));
        };
        unlock();
        let trunk_error = self.fetch(trunk, network).inspect_err(|_| unlock())?;
        let joined = self.join_fetched(network).inspect_err(|_| unlock())?;
        if trunk_error.is_none() {
            project
                .local
                .last_fetch()
                .save(&LastFetch { number, refspecs: self.refspecs(trunk) })?;
        }
        Ok(Pulled { joined, trunk_error })
    }

    /// Fetches the board and the trunk. Returns the trunk's error, which must not stop the board.
    fn fetch(&self, trunk: Option<&Trunk>, network: Network) -> Result<Option<Error>> {
        let Self { repo, link, .. } = *self;
        if trunk.is_some_and(|trunk| trunk.remote.as_ref() == Some(&link.remote)) {
            match repo.fetch(&link.remote, &self.refspecs(trunk), false, network) {
                Ok(true) => return Ok(None),
                Err(unreachable) if unreachable.code == Code::Remote => return Err(unreachable),
                // Fetching them one by one shows which is at fault.
                Ok(false) | Err(_) => {}
            }
        }
        repo.fetch(&link.remote, &[link.refspec()], false, network)?;
        // The trunk's remote may hang, and must leave time for the push that follows.
        Ok(trunk.and_then(|trunk| super::trunk::fetch(repo, trunk, network.halved()).err()))
    }

    fn join_fetched(&mut self, network: Network) -> Result<Joined> {
        let Some(theirs) = self.theirs()? else { return Ok(Joined::default()) };
        let joined = match self.join_if_ours(theirs, Mover::OwnFetch) {
            // The user's own `git fetch --depth` cut the board's history short.
            Err(error) if error.code == Code::CannotTell && !self.repo.cuts()?.is_empty() => {
                self.repo.fetch(&self.link.remote, &[self.link.refspec()], true, network)?;
                self.join_if_ours(self.theirs()?.unwrap_or(theirs), Mover::OwnFetch)
            }
            joined => joined,
        };
        joined.map(Option::unwrap_or_default)
    }

    /// The commits of this board that remotes are known to have.
    fn published(&self) -> Result<Vec<Oid>> {
        let suffix = format!("/{}", self.project.local.name());
        let tracked = self.repo.list_refs(TRACKING)?.into_iter();
        let mut tips: Vec<_> =
            tracked.filter(|(name, _)| name.ends_with(&suffix)).map(|(_, tip)| tip).collect();
        if self.is_superseded(self.theirs()?)? {
            tips.extend(self.memory().published.as_ref().map(oid));
        }
        Ok(tips)
    }

    /// Whether a joined log has been left out of this one. It has text that was redacted here.
    fn is_superseded(&self, theirs: Option<Oid>) -> Result<bool> {
        theirs.map_or(Ok(false), |theirs| Ok(!self.store.has_commit(theirs)?))
    }

    /// The remote's board as it was last joined.
    pub fn last_joined(&self) -> Option<Oid> {
        self.memory().joined.as_ref().map(oid)
    }

    /// Replaces the remote's board with `next`, if it is still at `expected`. Signing gives `next`
    /// another tip.
    pub fn push_redaction(&self, next: &mut NextEpoch, expected: Option<Oid>) -> Result<Pushed> {
        let network = Network::Attended;
        let Link { remote, target, tracking, .. } = self.link;
        let destinations = destinations::require(self.repo, self.store, self.link, network)?;

        next.tip = self.store.fit_to_push(next.tip, &self.published()?, network)?;
        let push = Push {
            kind: PushKind::BoardRewrite,
            remote,
            target,
            expected,
            commit: next.tip,
            network,
        };
        let pushed = self.repo.push_within(&destinations, &push)?;
        if matches!(pushed, Pushed::Accepted) {
            self.repo.swap_ref(tracking, expected, next.tip, None)?;
        }
        Ok(pushed)
    }

    /// The addresses of the remote's other push URLs that have another board than the remote.
    pub fn outdated_backups(&self) -> Result<Vec<String>> {
        let Some(theirs) = self.theirs()? else { return Ok(Vec::new()) };
        self.repo.backups_not_at(&self.link.remote, &self.link.target, theirs)
    }

    /// Pushes until the remote has every event, pulling whenever another clone got there first.
    pub fn push(
        &mut self,
        trunk: Option<&Trunk>,
        network: Network,
        report: &mut SyncReport,
    ) -> Result<()> {
        self.push_while(trunk, network, report, &|_| Ok(true))
    }

    /// As [`Self::push`], but only for as long as it `is_wanted`.
    pub fn push_while(
        &mut self,
        trunk: Option<&Trunk>,
        network: Network,
        report: &mut SyncReport,
        is_wanted: &dyn Fn(&Store) -> Result<bool>,
    ) -> Result<()> {
        let _lock = self.project.local.network_lock()?;
        let Link { remote, target, .. } = self.link;
        let destinations = destinations::require(self.repo, self.store, self.link, network)?;
        let mut last_refusal = None;
        for attempt in 0..PUSHES {
            self.store.refresh()?;
            if !is_wanted(self.store)? {
                return Ok(());
            }
            let theirs = self.theirs()?;
            if let Some(theirs) = theirs
                && !self.store.has_commit(theirs)?
            {
                // Only a log that has been joined may be replaced.
                let Some(joined) = self.join_if_ours(theirs, Mover::Unknown)? else {
                    report.joined.extend(self.pull_locked(trunk, network)?.joined);
                    continue;
                };
                report.joined.extend(joined);
            }
            let ours = self.store.read(|view| view.tip())?;
            let Some(ours) = ours.filter(|&ours| Some(ours) != theirs) else { return Ok(()) };
            let sent = unpublished(self.repo, self.store, self.link)?;
            let restored = self.has_lost_events(theirs)?;
            let is_outdated = self.is_superseded(theirs)?;
            if restored && !is_outdated && !self.link.asked.to_restore {
                if attempt > 0 {
                    return Err(has_lost(self.link));
                }
                // The tracking ref may only be behind a push that another process has made.
                report.joined.extend(self.pull_locked(trunk, network)?.joined);
                continue;
            }
            let author = self.project.observer()?;
            let published = self.published()?;
            let Some(ours) = self.store.prepare_push(&author, ours, &published, network)? else {
                continue;
            };
            let kind = if is_outdated { PushKind::BoardRewrite } else { PushKind::Board };
            let push = Push { kind, remote, target, expected: theirs, commit: ours, network };
            match self.repo.push_within(&destinations, &push)? {
                Pushed::Accepted => {
                    // Git has done this already if the remote's refspecs include ours.
                    self.repo.swap_ref(&self.link.tracking, theirs, ours, None)?;
                    report.sent = sent;
                    report.restored =
                        (restored || report.joined.restores) && report.joined.kept.is_none();
                    self.project.local.push_failure().remove();
                    return self.remember_push(ours);
                }
                Pushed::LostRace(refusal) => {
                    last_refusal = refusal;
                    let jitter = u64::from(ours.as_bytes()[0]) * u64::from(attempt.min(8));
                    std::thread::sleep(Duration::from_millis(jitter / 4));
                    report.joined.extend(self.pull_locked(trunk, network)?.joined);
                }
                Pushed::Refused(refusal) => {
                    return Err(refused(self.link, &refusal, theirs.is_none()));
                }
            }
        }
        if let Some(refusal) = last_refusal {
            return Err(refused(self.link, &refusal, false));
        }
        Err(Error::new(Code::Busy, format!("{target} on {remote} keeps moving"))
            .hint("run `git board sync` again; nothing is lost"))
    }
}
