//! Moving the board's ref: appending events, and joining another clone's log.

use super::copies::{self, Separation};
use super::epoch::{self, Redaction};
use super::index::{Record, Writer};
use super::log::LogReader;
use super::opened::Store;
use super::transaction::{Author, Transaction};
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::CardId;
use crate::model::message::{self, FORMAT, Trailers};

/// How often a writer may lose the swap to something that does not take the write lock.
const SWAPS: usize = 100;
/// Each time that the log has grown by this many commits, the writer packs them.
const PACK_EVERY: usize = 1000;

/// What joining another clone's log did.
#[derive(Debug, Default)]
pub struct Joined {
    /// How many events were new here.
    pub arrived: usize,
    /// Events that applied before and do not now, or the other way round.
    pub changed: Vec<Record>,
    /// The other log was a redaction of this one, and has replaced it.
    pub redacted: bool,
    /// Cards that were claimed here, and that a copy of their worktree has gone on with.
    pub lost_to_copies: Vec<CardId>,
}

impl Joined {
    pub fn extend(&mut self, later: Self) {
        self.arrived += later.arrived;
        self.changed.extend(later.changed);
        self.redacted |= later.redacted;
        self.lost_to_copies.extend(later.lost_to_copies);
    }
}

/// The commit to move the ref to, and the message for its reflog.
type NextTip = Option<(Oid, String)>;

/// Refuses to change a board that a later version has closed to this one.
fn check_format(trailers: Trailers) -> Result<()> {
    if trailers.oldest_writer <= FORMAT {
        return Ok(());
    }
    let message =
        format!("only format {} or later may write to this board", trailers.oldest_writer);
    Err(Error::new(Code::NewerFormat, message).hint("upgrade git-board; reading still works"))
}

impl Store {
    /// Appends the events that `decide` pushes: all of them, durably, or none.
    ///
    /// `decide` sees the latest state through its transaction, and runs again if another writer gets
    /// in first.
    pub fn write<T>(
        &mut self,
        author: &Author,
        mut decide: impl FnMut(&mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let repo = self.repo.clone();
        self.advance(author, |writer, _, tip| {
            let trailers = writer.view()?.trailers()?;
            check_format(trailers)?;
            let mut transaction = Transaction::new(writer, author, tip, trailers);
            let decided = decide(&mut transaction)?;
            Ok((transaction.commit(&repo)?, decided))
        })
    }

    /// Takes in another clone's log. If both have moved, theirs goes first: it was published first.
    ///
    /// `published` is the newest commit that their side is known to have had.
    pub fn join(&mut self, author: &Author, theirs: Oid, published: Option<Oid>) -> Result<Joined> {
        let repo = self.repo.clone();
        let local = self.local.clone();
        let mut separation = Separation::default();
        let mut joined = self.advance(author, |writer, log, ours| {
            let view = writer.view()?;
            if view.position(theirs)?.is_some() {
                return Ok((None, Joined::default()));
            }
            let events_before = view.events_logged()?;
            let trailers = view.trailers()?;
            let incoming = log.read_incoming(theirs, |commit| view.epoch_at(commit))?;
            let diverged = ours.filter(|ours| !incoming.boundary.contains(ours));
            let crossed = match diverged.filter(|_| incoming.epoch != trailers.epoch) {
                Some(ours) => epoch::cross(&repo, author, ours, theirs, published)?,
                None => None,
            };
            let tip = match (crossed, diverged) {
                (Some(crossed), _) => crossed,
                (None, Some(ours)) => {
                    let message = message::compose("sync", &[], author.origin.as_ref(), trailers);
                    repo.write_commit(&[theirs, ours], &author.signature(), &message)?
                }
                (None, None) => theirs,
            };
            let replayed = writer.replay(log, Some(tip))?;
            let view = writer.view()?;
            // In a clone that has no log, even its own events arrive.
            if ours.is_some() {
                let arrived = replayed.arrived(&view)?;
                separation = copies::separate(&repo, &local, &view, &arrived, &author.entropy)?;
            }
            let changed = replayed.changed(&view)?;
            let arrived = view.events_logged()?.saturating_sub(events_before);
            let redacted = ours.is_some() && incoming.epoch > trailers.epoch;
            let joined = Joined { arrived, changed, redacted, ..Joined::default() };
            Ok((Some((tip, "sync".into())), joined))
        })?;
        joined.lost_to_copies = separation.lost;
        for (card, correction) in separation.corrections {
            match self.write(author, |transaction| transaction.push(&card, correction.clone())) {
                // The claim has ended meanwhile, or only a later version may write.
                Err(error) if matches!(error.code, Code::WrongState | Code::NewerFormat) => {}
                written => drop(written?),
            }
        }
        if joined.redacted {
            // The reflog would keep the old epoch's commits alive.
            repo.clear_reflog(self.board_ref.name())?;
            if self.board_ref.is_kept_apart() {
                // A mirror keeps no reflog unless it has been asked to.
                let _ = repo.clear_reflog(self.ref_name());
            }
            self.scrub_index()?;
        }
        Ok(joined)
    }

    /// Where a fetch can overwrite `refs/board/NAME`, joins what it put there, and sets that ref to
    /// the whole log again.
    pub fn join_overwritten(
        &mut self,
        author: impl FnOnce() -> Result<Author>,
        published: impl FnOnce() -> Option<Oid>,
    ) -> Result<Joined> {
        let mut joined = Joined::default();
        if !self.board_ref.is_kept_apart() {
            return Ok(joined);
        }
        let fetched = self.repo.read_ref(self.ref_name())?;
        if let Some(theirs) = fetched
            && self.read(|view| view.position(theirs))?.is_none()
        {
            joined = self.join(&author()?, theirs, published())?;
        }
        if let Some(tip) = self.tip()? {
            // Only plain git reads the copy, and the next command tries again.
            let _ = self.board_ref.update_copy(fetched, tip);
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
        check_format(self.read(|view| view.trailers())?)?;
        epoch::redact(&self.repo, author, tip, redaction)
    }

    /// The epoch of the log up to a commit.
    pub fn epoch_of(&self, commit: Oid) -> Result<u32> {
        match self.read(|view| view.epoch_at(commit))? {
            Some(epoch) => Ok(epoch),
            None => Ok(epoch::trailers_of(&self.repo, commit)?.epoch),
        }
    }

    /// The compare-and-swap. `step` gets the tip, and returns its successor if it has one.
    pub(super) fn advance<T>(
        &mut self,
        author: &Author,
        mut step: impl FnMut(&mut Writer<'_>, &mut LogReader<'_>, Option<Oid>) -> Result<(NextTip, T)>,
    ) -> Result<T> {
        let repo = self.repo.clone();
        let board_ref = self.board_ref.clone();
        let lock = self.local.write_lock()?;
        let mut log = LogReader::new(&repo);
        for _ in 0..SWAPS {
            let mut result = None;
            let mut has_lost = false;
            let mut swapped = None;
            let mut to_pack = None;
            let indexed = self.with_writer(&lock, |writer| {
                let tip = board_ref.read()?;
                writer.replay(&mut log, tip)?;
                if result.is_some() {
                    // The swap is made, and this was a rebuild of a damaged index.
                    return Ok(());
                }
                let commits_before = writer.view()?.commits_logged()?;
                let (next, decided) = step(writer, &mut log, tip)?;
                if let Some((next, subject)) = next {
                    let view = writer.view()?;
                    if commits_before > 0
                        && view.commits_logged()? / PACK_EVERY > commits_before / PACK_EVERY
                    {
                        to_pack = Some((
                            next,
                            view.first_parent_at(commits_before.saturating_sub(PACK_EVERY))?,
                        ));
                    }
                    let by = author.signature();
                    swapped = board_ref.begin_swap(tip, next, (&by, &subject))?;
                    has_lost = swapped.is_none();
                }
                if has_lost {
                    return Err(Error::new(Code::Busy, "lost the swap"));
                }
                result = Some(decided);
                Ok(())
            });
            // Once the ref has moved the write stands, and the index can catch up later.
            if let Some(result) = result {
                drop(lock);
                drop(swapped);
                if let Some((tip, base)) = to_pack {
                    // Loose objects only cost space and time, so a failure here is none of the write's.
                    let _ = repo.pack(tip, base);
                }
                return Ok(result);
            }
            if !has_lost {
                indexed?;
            }
        }
        Err(Error::new(Code::Busy, format!("{} keeps moving", self.ref_name()))
            .hint("nothing was written; try again"))
    }
}
