//! Folding a log that is too long to hold in memory, as a new clone must.
//!
//! Another thread reads and decodes the commits, a few batches ahead of the fold. Cards are written
//! out every few megabytes of log, and read back if they get another event. What stays in memory to
//! the end is a few fixed-size keys for each commit and event, and no text.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

use super::Writer;
use super::decoded::DecodedCommit;
use super::event_places::EventPlaces;
use super::walk::NewCommits;
use crate::error::Result;
use crate::git::Repo;
use crate::store::log::{LogReader, read_commit};

/// The indexes on ids. Ids are random, so making these by sorting a full table is much quicker than
/// keeping them in order while it fills.
pub(super) const ID_INDEXES: &str = "
    CREATE UNIQUE INDEX commits_by_sha ON commits(sha);
    CREATE UNIQUE INDEX events_by_id ON events(id);
    CREATE INDEX events_of_card ON events(card, seq, is_note);";
const DROP_ID_INDEXES: &str =
    "DROP INDEX commits_by_sha; DROP INDEX events_by_id; DROP INDEX events_of_card;";

const BYTES_PER_BATCH: usize = 128 << 10;
/// The cards are written out after this much of the log.
const BYTES_PER_FLUSH: usize = 2 << 20;
/// The reader may get this far ahead, so that it has something to do while cards are written out.
const BATCHES_AHEAD: usize = 8;

#[derive(Default)]
struct Batch {
    commits: Vec<DecodedCommit>,
    /// The size of their messages.
    bytes: usize,
}

/// Sends the commits in batches, until the fold stops listening.
///
/// The fold hands each batch back through `folded`, to be freed here. Freeing it there would make
/// the two threads wait for each other in the allocator.
fn read_ahead(
    repo: &Repo,
    NewCommits { commits, mut spool }: NewCommits,
    to_fold: SyncSender<Result<Batch>>,
    folded: Receiver<Batch>,
) {
    repo.read_sparingly();
    let mut commits = commits.into_iter();
    let mut read_batch = || {
        let mut batch = Batch::default();
        while batch.bytes < BYTES_PER_BATCH
            && let Some((commit, place)) = commits.next()
        {
            let spooled = spool.as_mut().zip(place).map(|(spool, place)| spool.read(place));
            let message = match spooled {
                Some(Ok(message)) => message,
                _ => read_commit(repo, commit.id)?.message,
            };
            batch.bytes += message.len();
            batch.commits.push(DecodedCommit::new(commit, &message));
        }
        Ok((!batch.commits.is_empty()).then_some(batch))
    };
    while let Some(batch) = read_batch().transpose()
        && to_fold.send(batch).is_ok()
    {
        folded.try_iter().for_each(drop);
    }
}

impl Writer<'_> {
    /// If the tables are empty, the indexes on ids are made at the end.
    pub(super) fn fold_many(&mut self, log: &LogReader<'_>, new: NewCommits) -> Result<()> {
        if self.tables.tip()?.is_some() {
            return self.fold_in_batches(log, new);
        }
        let db = self.tables.db;
        db.execute_batch(DROP_ID_INDEXES)?;
        self.places_while_building = Some(EventPlaces::with_capacity(new.commits.len()));
        self.fold_in_batches(log, new)?;
        self.places_while_building = None;
        self.store_cards()?;
        self.queue.defer_old_confirmations(self.tables)?;
        self.view()?;
        // A second thread helps SQLite to sort.
        db.execute_batch("PRAGMA threads = 2")?;
        db.execute_batch(ID_INDEXES)?;
        Ok(db.execute_batch("PRAGMA threads = 0")?)
    }

    fn fold_in_batches(&mut self, log: &LogReader<'_>, new: NewCommits) -> Result<()> {
        let total = new.commits.len();
        let (to_fold, batches) = sync_channel::<Result<Batch>>(BATCHES_AHEAD);
        let (hand_back, folded) = channel();
        let fold = || {
            let mut commits_folded = 0;
            let mut bytes_since_flush = 0;
            for batch in batches {
                let batch = batch?;
                (log.progress)(commits_folded, total);
                self.fold_commits(&batch.commits)?;
                commits_folded += batch.commits.len();
                bytes_since_flush += batch.bytes;
                // The reader is gone once it has read the last batch.
                let _ = hand_back.send(batch);
                if bytes_since_flush > BYTES_PER_FLUSH {
                    self.store_cards()?;
                    bytes_since_flush = 0;
                }
            }
            Ok(())
        };
        log.repo.alongside(|repo| read_ahead(repo, new, to_fold, folded), fold)
    }
}
