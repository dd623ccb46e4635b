//! The log under `refs/board/`, the compare-and-swap that guards it, and the index that reads it.

mod epoch;
mod index;
mod log;
mod queue;
mod transaction;
pub mod worktree;

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use epoch::Redaction;
use index::Index;
pub use index::{Filter, Listed, Mark, Page, Queued, Record, Status, View};
pub use index::{dump, facts};
use log::Log;
use queue::Turn;
pub use transaction::{Author, Transaction};

use crate::error::{Code, Context, Error, Result};
use crate::git::{self, Oid, Repo};
use crate::model::EventId;
use crate::model::message::{self, FORMAT};

/// How often a writer may lose the swap to something that does not queue.
const SWAPS: usize = 100;

/// Each time that the log has grown by this many commits, the writer packs them.
const PACK_EVERY: usize = 1000;

/// One board in one repository.
pub struct Store {
    repo: Rc<Repo>,
    name: String,
    dir: PathBuf,
    index: RefCell<Index>,
}

/// What joining another clone's log did.
#[derive(Debug, Default)]
pub struct Joined {
    /// How many events were new here.
    pub arrived: usize,
    /// Events that applied before and do not now, or the other way round.
    pub changed: Vec<Record>,
    /// The other log was a redaction of this one, and has replaced it.
    pub redacted: bool,
}

impl Joined {
    pub fn extend(&mut self, later: Self) {
        self.arrived += later.arrived;
        self.changed.extend(later.changed);
        self.redacted |= later.redacted;
    }
}

impl Store {
    /// Opens the board that `board.name` picks. Where there is none, it reads as empty.
    pub fn open(repo: Rc<Repo>) -> Result<Self> {
        let name = repo.config("board.name").unwrap_or_else(|| "main".into());
        if !git::is_valid_name(&name) || name.contains('/') {
            return Err(Error::new(Code::InvalidInput, format!("{name:?} cannot name a board"))
                .hint("set `board.name` to one word that could name a branch"));
        }
        let dir = Self::root(&repo).join(&name);
        let store = Self { repo, name, dir, index: RefCell::new(Index::Unopened) };
        store.refresh()?;
        Ok(store)
    }

    /// The folder that holds every board's local files.
    pub fn root(repo: &Repo) -> PathBuf {
        repo.common_dir().join("board")
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn ref_name(&self) -> String {
        format!("refs/board/{}", self.name)
    }

    pub fn tip(&self) -> Result<Option<Oid>> {
        self.repo.read_ref(&self.ref_name()).or_else(|torn| self.recover().ok_or(torn).map(Some))
    }

    /// After a power cut has torn the ref or emptied its commit, goes back to the reflog's last whole one.
    fn recover(&self) -> Option<Oid> {
        let (name, broken) = (self.ref_name(), self.repo.read_ref(&self.ref_name()).ok().flatten());
        let mut newest_first =
            self.repo.reflog(&name).ok()??.into_iter().rev().map(|entry| entry.new);
        let whole = newest_first.find(|&commit| {
            !self.repo.discard_if_empty(commit) && self.repo.parents_and_message(commit).is_ok()
        })?;
        // Where nothing can be written, the board can still be read.
        let _ = self.repo.restore_ref(&name, broken, whole);
        Some(whole)
    }

    /// The folder for this board's local files, which no other clone sees.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Reads a local file that [`Self::save`] wrote. One that is missing or damaged is `None`.
    pub fn load<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.dir.join(name)).ok()?).ok()
    }

    /// Replaces a local file in one step.
    pub fn save(&self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        let path = self.dir.join(name);
        let save = || {
            let mut draft = self.repo.draft_in(&path.with_file_name(""), ".")?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            std::io::Result::Ok(draft.persist(&path).map(drop)?)
        };
        save().cannot(format_args!("write {}", path.display()))
    }

    /// Runs a fetch or a push when this clone's others are finished, so that none undoes another's news.
    pub fn in_network_turn<T>(&self, talk: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = Turn::wait(&self.repo, &self.dir.join("remotes"))?;
        talk()
    }

    /// Whether there is no board yet.
    pub fn is_empty(&self) -> bool {
        !self.is_writable() && self.read(|view| view.tip()).is_ok_and(|tip| tip.is_none())
    }

    /// Whether there is a board, and this process could add to it.
    pub fn is_writable(&self) -> bool {
        self.index.borrow().is_writable()
    }

    /// Brings the index level with the ref, wherever that has moved.
    pub fn refresh(&self) -> Result<()> {
        let tip = self.tip()?.map(|tip| {
            if self.repo.discard_if_empty(tip) { self.recover().unwrap_or(tip) } else { tip }
        });
        let Some(tip) = tip else {
            self.index.replace(Index::in_memory()?);
            return Ok(());
        };
        if !self.is_writable()
            && let Ok(Some(index)) = Index::open(&self.dir)
        {
            self.index.replace(index);
        }
        // On a busy board the ref may have moved on since it was read.
        let is_level = |indexed| indexed == Some(tip) || self.tip().is_ok_and(|now| now == indexed);
        if self.index.borrow().read(|view| view.tip()).is_ok_and(is_level) {
            return Ok(());
        }
        match Turn::wait(&self.repo, &self.dir).and_then(|turn| self.catch_up(&turn)) {
            // The disk is read-only or full, and the log can still be read.
            Err(error) if matches!(error.code, Code::ReadOnly | Code::Io) => {
                let index = Index::in_memory()?;
                index.write(|writer| writer.replay(&mut Log::new(&self.repo), Some(tip)))?;
                self.index.replace(index);
                Ok(())
            }
            other => other,
        }
    }

    fn catch_up(&self, turn: &Turn) -> Result<()> {
        self.with_writer(turn, |writer| {
            writer.replay(&mut Log::new(&self.repo), self.tip()?).map(drop)
        })
    }

    /// Runs `work` in one transaction of the index on disk, which is rebuilt if it proves damaged.
    fn with_writer<T>(
        &self,
        _: &Turn,
        mut work: impl FnMut(&mut index::Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut attempt = || {
            if !self.is_writable() {
                let Some(index) = Index::open(&self.dir)? else {
                    let (index, result) = Index::build(&self.repo, &self.dir, &mut work)?;
                    self.index.replace(index);
                    return Ok(result);
                };
                self.index.replace(index);
            }
            self.index.borrow().write(&mut work)
        };
        match attempt() {
            Err(error) if error.code == Code::DamagedIndex => {
                self.discard_index()?;
                attempt()
            }
            other => other,
        }
    }

    /// Lets go of the index's files, which Windows will not delete while they are open.
    pub fn close(&self) {
        self.index.replace(Index::Unopened);
    }

    fn discard_index(&self) -> Result<()> {
        self.close();
        Index::delete(&self.dir)
    }

    /// Answers `query` from one consistent state of the board.
    pub fn read<T>(&self, mut query: impl FnMut(&View<'_>) -> Result<T>) -> Result<T> {
        let first = self.index.borrow().read(&mut query);
        match first {
            Err(error) if error.code == Code::DamagedIndex => {
                let turn = Turn::wait(&self.repo, &self.dir)?;
                self.discard_index()?;
                self.catch_up(&turn)?;
                self.index.borrow().read(query)
            }
            other => other,
        }
    }

    /// A file that was stored with an event, such as `stdout`.
    pub fn file(&self, view: &View<'_>, event: &EventId, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(commit) = view.commit_of(event)? else { return Ok(None) };
        self.repo
            .entry(commit, &format!("{event}.{name}").into())?
            .map(|file| self.repo.blob(file.id))
            .transpose()
    }

    /// Changes the index's notes, which spare work and are no part of the board.
    pub fn annotate(&self, mut change: impl FnMut(&View<'_>) -> Result<()>) -> Result<()> {
        self.with_writer(&Turn::wait(&self.repo, &self.dir)?, |writer| {
            writer.replay(&mut Log::new(&self.repo), self.tip()?)?;
            change(&writer.view()?)
        })
    }

    /// Brings the tables that make searches quick up to date. A search is right without them.
    pub fn prepare_search(&self) -> Result<()> {
        if self.is_writable() && !self.read(|view| view.spans_to_digest())?.is_empty() {
            self.annotate(|view| {
                view.spans_to_digest()?.into_iter().try_for_each(|span| view.digest(span))
            })?;
        }
        Ok(())
    }

    /// Appends the events that `decide` pushes: all of them, durably, or none.
    ///
    /// `decide` sees the latest state, and runs again if another writer gets in first.
    pub fn write<T>(
        &self,
        author: &Author,
        mut decide: impl FnMut(&mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        self.advance(author, |writer, _, tip| {
            let trailers = writer.view()?.trailers()?;
            if trailers.oldest_writer > FORMAT {
                let message = format!(
                    "only format {} or later may write to this board",
                    trailers.oldest_writer
                );
                return Err(Error::new(Code::NewerFormat, message)
                    .hint("upgrade git-board; reading still works"));
            }
            let mut transaction = Transaction::new(writer, author, tip);
            let decided = decide(&mut transaction)?;
            Ok((transaction.commit(&self.repo, trailers)?, decided))
        })
    }

    /// Takes in another clone's log. If both have moved, theirs goes first: it was published first.
    ///
    /// `published` is the newest commit that their side is known to have had.
    pub fn join(&self, author: &Author, theirs: Oid, published: Option<Oid>) -> Result<Joined> {
        let joined = self.advance(author, |writer, log, ours| {
            let view = writer.view()?;
            if view.position(theirs)?.is_some() {
                return Ok((None, Joined::default()));
            }
            let (before, epoch) = (view.events_logged()?, view.trailers()?.epoch);
            let news = log.survey(theirs, |commit| Ok(view.position(commit)?.is_some()))?;
            let tip = match ours.filter(|ours| !news.boundary.contains(ours)) {
                Some(ours) if news.epoch != epoch => {
                    epoch::cross(&self.repo, author, ours, theirs, published)?
                }
                Some(ours) => {
                    let message = message::compose("sync", &[], author.origin.as_ref(), epoch);
                    self.repo.write_commit(&[theirs, ours], &author.signature(), &message)?
                }
                None => theirs,
            };
            let changed = writer.replay(log, Some(tip))?;
            let arrived = writer.view()?.events_logged()?.saturating_sub(before);
            let redacted = ours.is_some() && news.epoch > epoch;
            Ok((Some((tip, "sync".into())), Joined { arrived, changed, redacted }))
        })?;
        if joined.redacted {
            // The reflog keeps the old epoch's commits alive, and the index has their text in its free pages.
            self.repo.clear_reflog(&self.ref_name())?;
            let turn = Turn::wait(&self.repo, &self.dir)?;
            self.discard_index()?;
            self.catch_up(&turn)?;
        }
        Ok(joined)
    }

    /// The log up to `tip` as the next epoch, which nothing refers to yet, and how many events that changed.
    pub fn redacted(
        &self,
        author: &Author,
        tip: Oid,
        redaction: &Redaction,
    ) -> Result<(Oid, usize)> {
        epoch::redact(&self.repo, author, tip, redaction)
    }

    /// The epoch that a commit was written in.
    pub fn epoch_of(&self, commit: Oid) -> Result<u32> {
        epoch::of(&self.repo, commit)
    }

    /// The compare-and-swap. `step` gets the tip, and returns its successor with a reflog message.
    fn advance<T>(
        &self,
        author: &Author,
        mut step: impl FnMut(
            &mut index::Writer<'_>,
            &mut Log<'_>,
            Option<Oid>,
        ) -> Result<(Option<(Oid, String)>, T)>,
    ) -> Result<T> {
        let turn = Turn::wait(&self.repo, &self.dir)?;
        let mut log = Log::new(&self.repo);
        for _ in 0..SWAPS {
            let (mut won, mut lost, mut swapped, mut to_pack) = (None, false, None, None);
            let indexed = self.with_writer(&turn, |writer| {
                let tip = self.tip()?;
                writer.replay(&mut log, tip)?;
                if won.is_some() {
                    // The swap is made, and this was a rebuild of a damaged index.
                    return Ok(());
                }
                let before = writer.view()?.commits_logged()?;
                let (next, result) = step(writer, &mut log, tip)?;
                let view = writer.view()?;
                if before > 0 && view.commits_logged()? / PACK_EVERY > before / PACK_EVERY {
                    let base = view.spine_at(before.saturating_sub(PACK_EVERY))?;
                    to_pack = next.as_ref().map(|&(next, _)| (next, base));
                }
                if let Some((next, subject)) = next {
                    let by = author.signature();
                    swapped =
                        self.repo.begin_swap(&self.ref_name(), tip, next, Some((&by, &subject)))?;
                    lost = swapped.is_none();
                }
                if lost {
                    return Err(Error::new(Code::Busy, "lost the swap"));
                }
                won = Some(result);
                Ok(())
            });
            // Once the ref has moved the write stands, and the index can catch up later.
            if let Some(result) = won {
                drop(turn);
                drop(swapped);
                // Loose objects only cost space and time, so a failure here is none of the write's.
                let _ = to_pack.map(|(tip, base)| self.repo.pack(tip, base));
                return Ok(result);
            }
            if !lost {
                indexed?;
            }
        }
        Err(Error::new(Code::Busy, format!("{} keeps moving", self.ref_name()))
            .hint("nothing was written; try again"))
    }
}
