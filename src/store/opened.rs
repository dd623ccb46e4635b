//! An open store, and keeping its index level with the log.

use std::cell::OnceCell;
use std::rc::Rc;

use super::board_ref::BoardRef;
use super::index::{Index, View, Writer};
use super::local::{Flags, Local, idle};
use super::lock::Lock;
use super::log::{FoldProgress, LogReader};
use crate::error::{Code, Error, Result};
use crate::git::{Oid, Repo};

/// One board in one repository: its log, and the index through which the log is read.
///
/// [`Self::read`] borrows the store and sees one consistent state. Everything that changes the log
/// or the index borrows it mutably. So the closure of a write cannot use the store again, and must
/// read through its transaction. Doing otherwise does not compile:
///
/// ```compile_fail,E0502
/// fn nested(store: &mut git_board::store::Store, author: &git_board::store::Author) {
///     let _ = store.write(author, |_| store.read(|view| view.tip()));
/// }
/// ```
pub struct Store {
    pub(super) repo: Rc<Repo>,
    pub(super) local: Local,
    pub(super) board_ref: BoardRef,
    pub(super) progress: FoldProgress,
    /// None until the index is opened, and after it is closed.
    index: Option<Index>,
    /// The index that a read built on finding `index` damaged. It takes that one's place.
    rebuilt: OnceCell<Index>,
    flags: OnceCell<Flags>,
}

impl Store {
    /// Opens the board that `board.name` picks. Where there is none, it reads as empty.
    pub fn open(repo: Rc<Repo>) -> Result<Self> {
        Self::open_reporting(repo, Rc::new(|_, _| ()))
    }

    /// As [`Self::open`]. Whenever the index has to catch up with a long log, it tells `progress`.
    pub fn open_reporting(repo: Rc<Repo>, progress: FoldProgress) -> Result<Self> {
        let local = Local::find(repo.clone())?;
        let mut board_ref = BoardRef::new(repo.clone(), local.name());
        if board_ref.is_kept_apart() {
            board_ref.keep_apart(|| {
                let indexed = Index::open(local.dir()).ok()??.read(|view| view.tip()).ok()??;
                repo.is_commit(indexed).ok()?.then_some(indexed)
            })?;
        }
        let mut store = Self {
            repo,
            local,
            board_ref,
            progress,
            index: None,
            rebuilt: OnceCell::new(),
            flags: OnceCell::new(),
        };
        store.refresh()?;
        Ok(store)
    }

    pub fn local(&self) -> &Local {
        &self.local
    }

    pub fn ref_name(&self) -> &str {
        self.board_ref.public_name()
    }

    pub fn tip(&self) -> Result<Option<Oid>> {
        self.board_ref.read()
    }

    fn index(&self) -> Result<&Index> {
        let index = self.rebuilt.get().or(self.index.as_ref());
        index.ok_or_else(|| Error::new(Code::Internal, "the index is closed"))
    }

    fn set_index(&mut self, index: Option<Index>) {
        self.rebuilt.take();
        self.index = index;
    }

    /// Lets go of the index's files, which Windows will not delete while they are open.
    pub fn close(&mut self) {
        self.set_index(None);
    }

    /// Whether there is no board yet.
    pub fn is_empty(&self) -> bool {
        !self.is_writable() && self.read(|view| view.tip()).is_ok_and(|tip| tip.is_none())
    }

    /// Whether there is a board, and this process could add to it.
    pub fn is_writable(&self) -> bool {
        self.index().is_ok_and(Index::is_writable)
    }

    /// Brings the index level with the ref, wherever that has moved.
    pub fn refresh(&mut self) -> Result<()> {
        let Some(mut tip) = self.tip()? else {
            self.set_index(Some(Index::in_memory()?));
            return Ok(());
        };
        if self.repo.discard_if_empty(tip) {
            tip = self.board_ref.recover().unwrap_or(tip);
        }
        if !self.is_writable()
            && let Ok(Some(index)) = Index::open(self.local.dir())
        {
            self.set_index(Some(index));
        }
        // On a busy board the ref may have moved on since it was read.
        let is_level = |indexed| indexed == Some(tip) || self.tip().is_ok_and(|now| now == indexed);
        if self.index().and_then(|index| index.read(|view| view.tip())).is_ok_and(is_level) {
            return Ok(());
        }
        match self.change_index(|_| Ok(())) {
            // The disk is read-only or full, and the log can still be read.
            Err(error) if matches!(error.code, Code::ReadOnly | Code::Io) => {
                self.set_index(Some(self.fold_in_memory()?));
                Ok(())
            }
            other => other,
        }
    }

    pub(super) fn log(&self) -> LogReader<'_> {
        LogReader::new(&self.repo, self.progress.clone())
    }

    fn fold_in_memory(&self) -> Result<Index> {
        let mut index = Index::in_memory()?;
        index.write(|writer| writer.replay(&mut self.log(), self.tip()?))?;
        Ok(index)
    }

    /// Answers `query` from one consistent state of the board. If the index proves damaged, it is
    /// rebuilt and `query` runs again.
    pub fn read<T>(&self, mut query: impl FnMut(&View<'_>) -> Result<T>) -> Result<T> {
        let index = self.index()?;
        match index.read(&mut query) {
            // A read inside another leaves the repair to the outer one.
            Err(error)
                if !index.is_reading()
                    && self.rebuilt.get().is_none()
                    && index.is_damaged(&error) =>
            {
                let rebuilt = self.rebuild_on_disk().or_else(|_| self.fold_in_memory())?;
                self.rebuilt.get_or_init(|| rebuilt).read(query)
            }
            result => result,
        }
    }

    fn rebuild_on_disk(&self) -> Result<Index> {
        let _lock = self.local.write_lock()?;
        let fold = |writer: &mut Writer<'_>| writer.replay(&mut self.log(), self.tip()?);
        Ok(Index::build(&self.repo, self.local.dir(), fold)?.0)
    }

    /// Runs `work` in one transaction of the index on disk, which is rebuilt if it proves damaged.
    pub(super) fn with_writer<T>(
        &mut self,
        _: &Lock,
        mut work: impl FnMut(&mut Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        let dir = self.local.dir().to_owned();
        if let Some(rebuilt) = self.rebuilt.take() {
            self.index = Some(rebuilt);
        }
        if !self.is_writable()
            && let Some(mut index) = Index::open_unless_damaged(&dir)?
        {
            // It may be out of date, so reads use it only once a write has brought it level.
            match index.write(&mut work) {
                Ok(result) => {
                    self.index = Some(index);
                    return Ok(result);
                }
                Err(error) if index.is_damaged(&error) => {}
                Err(error) => return Err(error),
            }
        } else if let Some(index) = self.index.as_mut().filter(|index| index.is_on_disk()) {
            match index.write(&mut work) {
                Err(error) if index.is_damaged(&error) => self.close(),
                result => return result,
            }
        }
        let built = Index::build(&self.repo, &dir, work);
        if built.is_err() && self.index.is_none() {
            self.index = Some(self.fold_in_memory()?);
        }
        let (index, result) = built?;
        self.index = Some(index);
        Ok(result)
    }

    /// Brings the index level with the log, and then changes its caches, which are no part of the board.
    pub fn change_index(&mut self, mut change: impl FnMut(&View<'_>) -> Result<()>) -> Result<()> {
        let lock = self.local.write_lock()?;
        self.with_level_writer(&lock, |writer| change(&writer.view()?))
    }

    /// As [`Self::with_writer`], after bringing the index level with the log.
    pub(super) fn with_level_writer(
        &mut self,
        lock: &Lock,
        mut work: impl FnMut(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()> {
        let repo = self.repo.clone();
        let board_ref = self.board_ref.clone();
        let mut log = LogReader::new(&repo, self.progress.clone());
        self.with_writer(lock, |writer| {
            writer.replay(&mut log, board_ref.read()?)?;
            work(writer)
        })
    }

    /// Deletes the index of every version and builds this one's with `work`, so that no free page of
    /// any still has text that was redacted.
    pub(super) fn rebuild_every_index(
        &mut self,
        lock: &Lock,
        work: impl FnOnce(&mut Writer<'_>) -> Result<()>,
    ) -> Result<()> {
        self.close();
        let dir = self.local.dir();
        match Index::delete_every_version(dir).and_then(|()| Index::build(&self.repo, dir, work)) {
            Ok((index, ())) => {
                self.set_index(Some(index));
                Ok(())
            }
            Err(error) => self.with_level_writer(lock, |_| Ok(())).and(Err(error)),
        }
    }

    /// Brings the tables that make searches quick up to date. A search is right without them.
    pub fn prepare_search(&mut self) -> Result<()> {
        if self.is_writable() && !self.read(|view| view.spans_to_digest())?.is_empty() {
            self.change_index(|view| {
                view.spans_to_digest()?.into_iter().try_for_each(|span| view.digest(span))
            })?;
        }
        Ok(())
    }

    /// Has this worktree's commits skip the hook, except on `watched_branches`, until the log moves on
    /// from `tip`. Where that cannot be recorded, the hook goes on running.
    pub fn mark_idle(&self, tip: Option<Oid>, watched_branches: &[String]) -> Result<()> {
        // A writer removes the marks after its swap, so one that this check misses removes this mark.
        if idle::mark(&self.repo, watched_branches).is_ok() && self.tip()? != tip {
            idle::unmark_all(&self.repo);
        }
        Ok(())
    }

    /// The flags that this clone's audits have raised. Some may have lapsed; see [`Flags::of`].
    pub fn flags(&self) -> &Flags {
        self.flags.get_or_init(|| self.local.flags().load().unwrap_or_default())
    }

    /// Changes the flags. If they cannot be saved, this process still sees the change.
    pub fn change_flags(&mut self, change: impl FnOnce(&mut Flags)) -> Result<()> {
        let lock = self.local.write_lock();
        let saved = self.local.flags().load();
        let mut flags = saved.clone().unwrap_or_default();
        change(&mut flags);
        let result =
            if saved.as_ref() == Some(&flags) { Ok(()) } else { self.local.flags().save(&flags) };
        drop(lock);
        self.flags = OnceCell::from(flags);
        result
    }

    /// Changes the flags for this process alone.
    pub fn change_flags_unsaved(&mut self, change: impl FnOnce(&mut Flags)) {
        let mut flags = self.flags().clone();
        change(&mut flags);
        self.flags = OnceCell::from(flags);
    }
}
