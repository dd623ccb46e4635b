//! Moving the board's ref: the compare-and-swap, and appending events with it.

use super::index::Writer;
use super::log::LogReader;
use super::opened::Store;
use super::transaction::{Author, Transaction};
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::message::{FORMAT, Trailers};

/// How often a writer may lose the swap to something that does not take the write lock.
const SWAPS: usize = 100;
/// Each time that the log has grown by this many commits, the writer packs them.
pub(super) const PACK_EVERY: usize = 1000;

/// The commit to move the ref to, and the message for its reflog.
type NextTip = Option<(Oid, String)>;

/// Refuses to change a board that a later version has closed to this one.
pub(super) fn check_format(trailers: Trailers) -> Result<()> {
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

    /// The compare-and-swap. `step` gets the tip, and returns its successor if it has one.
    pub(super) fn advance<T>(
        &mut self,
        author: &Author,
        mut step: impl FnMut(&mut Writer<'_>, &mut LogReader<'_>, Option<Oid>) -> Result<(NextTip, T)>,
    ) -> Result<T> {
        let repo = self.repo.clone();
        let board_ref = self.board_ref.clone();
        let lock = self.local.write_lock()?;
        let mut log = LogReader::new(&repo, self.progress.clone());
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
