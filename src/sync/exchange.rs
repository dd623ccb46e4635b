//! Exchanging a board's log with its remote.

use std::time::Duration;

use super::link::Link;
use crate::error::{Code, Error, Result};
use crate::git::{Network, Oid, Pushed, Repo, oid, sha};
use crate::project::{Project, Trunk};
use crate::store::local::{LastFetch, LocalFile, RemoteMemory};
use crate::store::{Joined, Store};

/// How often a push may lose the race for the remote's ref.
const PUSHES: u32 = 24;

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

fn refused(Link { remote, target, .. }: &Link, reason: &str) -> Error {
    let hint = if target.starts_with("refs/heads/") {
        "allow pushes to that branch, or choose another with `board.remoteRef`"
    } else {
        "if the host accepts only branches, \
         run `git config board.remoteRef refs/heads/board` in every clone"
    };
    Error::new(Code::Remote, format!("{remote} refused {target}: {reason}")).hint(hint)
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
        self.project.local.remote(&self.link.remote, &self.link.target)
    }

    fn memory(&self) -> RemoteMemory {
        self.memory_file().load().unwrap_or_default()
    }

    fn remember(&self, theirs: Oid) -> Result<()> {
        let old = self.memory();
        let published = if self.has_lost_events(Some(theirs))? {
            old.published.clone()
        } else {
            Some(sha(theirs))
        };
        let new = RemoteMemory { joined: Some(sha(theirs)), published };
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
        match self.theirs()? {
            Some(theirs) if self.store.is_empty() || self.memory().joined != Some(sha(theirs)) => {
                self.join(theirs)
            }
            _ => Ok(Joined::default()),
        }
    }

    fn join(&mut self, theirs: Oid) -> Result<Joined> {
        let is_known = self.store.read(|view| view.position(theirs))?.is_some();
        let joined = if is_known {
            Joined::default()
        } else {
            let published = self.memory().published.as_ref().map(oid);
            self.store.join(&self.project.observer()?, theirs, published)?
        };
        match self.remember(theirs) {
            // A clone that cannot write has lost nothing by this.
            Err(error) if error.code == Code::ReadOnly => Ok(joined),
            remembered => remembered.map(|()| joined),
        }
    }

    /// Fetches the remote's board, with the trunk, and joins it.
    pub fn pull(&mut self, trunk: Option<&Trunk>, network: Network) -> Result<Joined> {
        let earlier = self.last_fetch().number;
        let _lock = self.project.local.network_lock()?;
        // A fetch that began after this call did is as good as its own, so processes that waited
        // for the lock share one fetch.
        let LastFetch { number, refspecs } = self.last_fetch();
        if number > earlier && refspecs == self.refspecs(trunk) {
            self.repo.refresh();
            return self.store.refresh().map(|()| Joined::default());
        }
        self.pull_locked(trunk, network)
    }

    fn last_fetch(&self) -> LastFetch {
        self.project.local.last_fetch().load().unwrap_or_default()
    }

    fn refspecs(&self, trunk: Option<&Trunk>) -> Vec<String> {
        [self.link.refspec()].into_iter().chain(trunk.and_then(Trunk::refspec)).collect()
    }

    fn pull_locked(&mut self, trunk: Option<&Trunk>, network: Network) -> Result<Joined> {
        let number = self.last_fetch().number + 1;
        let refspecs = self.refspecs(trunk);
        let Self { project, repo, link, .. } = *self;
        project.local.last_fetch().save(&LastFetch { number, refspecs: Vec::new() })?;
        // A fetch that was killed, as a slow one is at its deadline, can leave its refs locked.
        let unlock = || {
            repo.clear_lock(&link.tracking);
            trunk.iter().for_each(|trunk| repo.clear_lock(&trunk.ref_name()));
        };
        unlock();
        let joined = self.fetch_and_join(&refspecs, network).inspect_err(|_| unlock())?;
        project.local.last_fetch().save(&LastFetch { number, refspecs }).map(|()| joined)
    }

    /// The first of the refspecs is the board's.
    fn fetch_and_join(&mut self, both: &[String], network: Network) -> Result<Joined> {
        let Self { repo, link, .. } = *self;
        let fetch =
            |refspecs: &[String], deepen| repo.fetch(&link.remote, refspecs, deepen, network);
        if !fetch(both, false)? {
            fetch(&both[..1], false)?;
        }
        let Some(theirs) = self.theirs()? else { return Ok(Joined::default()) };
        match self.join(theirs) {
            // The user's own `git fetch --depth` cut the board's history short.
            Err(error) if error.code == Code::CannotTell && !self.repo.cuts()?.is_empty() => {
                fetch(&both[..1], true)?;
                self.join(self.theirs()?.unwrap_or(theirs))
            }
            joined => joined,
        }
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
        for attempt in 0..PUSHES {
            self.store.refresh()?;
            if !is_wanted(self.store)? {
                return Ok(());
            }
            let theirs = self.theirs()?;
            let ours = self.store.read(|view| view.tip())?;
            let Some(ours) = ours.filter(|&ours| Some(ours) != theirs) else { return Ok(()) };
            let sent = unpublished(self.repo, self.store, self.link)?;
            let restored = self.has_lost_events(theirs)?;
            // Only somebody's forced push can have put an older epoch, and its secret, back on the
            // remote.
            let epoch = self.store.read(|view| view.trailers())?.epoch;
            let outdated = theirs.filter(|&theirs| {
                epoch > 0 && self.store.epoch_of(theirs).is_ok_and(|theirs| theirs < epoch)
            });
            match self.repo.push(remote, ours, target, outdated, network)? {
                Pushed::Accepted => {
                    // Git has done this already if the remote's refspecs include ours.
                    self.repo.swap_ref(&self.link.tracking, theirs, ours, None)?;
                    report.sent = sent;
                    report.restored = restored || outdated.is_some();
                    return self.remember(ours);
                }
                Pushed::LostRace => {
                    let jitter = u64::from(ours.as_bytes()[0]) * u64::from(attempt.min(8));
                    std::thread::sleep(Duration::from_millis(jitter / 4));
                    report.joined.extend(self.pull_locked(trunk, network)?);
                }
                Pushed::Refused(reason) => return Err(refused(self.link, &reason)),
            }
        }
        Err(Error::new(Code::Busy, format!("{target} on {remote} keeps moving"))
            .hint("run `git board sync` again; nothing is lost"))
    }
}
