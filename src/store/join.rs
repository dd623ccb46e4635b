//! Taking another clone's log into this one.

use super::copies::{self, Separation};
use super::epoch::{HeldChoice, Keep, NextEpoch, Theirs};
use super::index::{Record, Writer};
use super::log::{IncomingLog, LogReader, read_commit};
use super::opened::Store;
use super::replace::Crossed;
use super::transaction::Author;
use crate::error::{Code, Error, Result};
use crate::git::Oid;
use crate::model::{CardId, EventId, message};

/// How often the log may move while another is compared with it.
const COMPARISONS: usize = 10;

/// What joining another clone's log did.
#[derive(Debug, Default)]
pub struct Joined {
    /// How many events were new here.
    pub arrived: usize,
    /// Events that applied before and do not now, or the other way round.
    pub changed: Vec<Record>,
    /// The other log had a redaction that this one lacked.
    pub redacted: bool,
    /// The other log was a redaction of an earlier state, and lacked events that had been published.
    pub restores: bool,
    /// How many events are gone, since the rewrite that the user chose had dropped them.
    pub dropped: usize,
    /// The held events that the user chose to leave out.
    pub dropped_held: Vec<EventId>,
    /// The events that only one log had, and in which text is now blanked.
    pub blanked: Vec<EventId>,
    /// Whose log stands, if one was rewritten by another tool.
    pub kept: Option<Keep>,
    /// Cards that were claimed here, and that a copy of their worktree has gone on with.
    pub lost_to_copies: Vec<CardId>,
}

impl Joined {
    pub fn extend(&mut self, later: Self) {
        self.arrived += later.arrived;
        self.changed.extend(later.changed);
        self.redacted |= later.redacted;
        self.restores |= later.restores;
        self.dropped += later.dropped;
        self.dropped_held.extend(later.dropped_held);
        self.blanked.extend(later.blanked);
        self.kept = self.kept.or(later.kept);
        self.lost_to_copies.extend(later.lost_to_copies);
    }
}

impl Store {
    /// Takes in another clone's log. If both have moved, theirs goes first: it was published first.
    pub fn join(&mut self, author: &Author, theirs: Theirs) -> Result<Joined> {
        let mut compared_epoch = None;
        for _ in 0..COMPARISONS {
            if let Some((joined, separation)) = self.merge(author, theirs.tip, compared_epoch)? {
                return self.part_from_copies(author, joined, separation);
            }
            match self.cross(author, theirs)? {
                Crossed::Mergeable(epoch) => compared_epoch = Some(epoch),
                Crossed::LostSwap => {}
                Crossed::Replaced(crossed) => {
                    let (replacement, replaced) = *crossed;
                    let joined = Joined {
                        arrived: replacement.arrived.len(),
                        changed: replaced.changed,
                        redacted: replacement.is_redacted,
                        restores: replacement.restores,
                        dropped: replacement.dropped,
                        dropped_held: replacement.dropped_held,
                        blanked: replacement.blanked,
                        kept: replacement.kept,
                        ..Joined::default()
                    };
                    return self.part_from_copies(author, joined, replaced.separation);
                }
            }
        }
        Err(Error::new(Code::Busy, format!("{} keeps moving", self.ref_name()))
            .hint("nothing is lost; try again"))
    }

    /// Makes this clone's own redaction its log, with any events that were written meanwhile.
    pub fn begin_epoch(&mut self, author: &Author, next: &NextEpoch) -> Result<()> {
        if !self.swap_epoch(author, next)? {
            self.join(author, Theirs { held: HeldChoice::SEND, ..Theirs::new(next.tip, None) })?;
        }
        Ok(())
    }

    /// Merges or fast-forwards. Returns `None` if the logs must be compared first, which they need
    /// not be while this one is of `compared_epoch`.
    fn merge(
        &mut self,
        author: &Author,
        theirs: Oid,
        compared_epoch: Option<u32>,
    ) -> Result<Option<(Joined, Separation)>> {
        let repo = self.repo.clone();
        let local = self.local.clone();
        self.advance(author, |writer, log, ours| {
            let view = writer.view()?;
            if view.position(theirs)?.is_some() {
                return Ok((None, Some(Default::default())));
            }
            let Some(ours) = ours else {
                // In a clone that has no log, even its own events arrive, so none is a copy's.
                log.require_board(theirs)?;
                writer.replay(log, Some(theirs))?;
                let arrived = writer.view()?.events_logged()?;
                let joined = Joined { arrived, ..Joined::default() };
                return Ok((Some((theirs, "sync".into())), Some((joined, Separation::default()))));
            };
            let events_before = view.events_logged()?;
            let trailers = view.trailers()?;
            let incoming = log.read_incoming(theirs, |commit| view.epoch_at(commit))?;
            let mut tip = theirs;
            if !incoming.boundary.contains(&ours) {
                if compared_epoch != Some(trailers.epoch)
                    && (incoming.epoch != trailers.epoch
                        || may_have_copies(writer, log, &incoming)?)
                {
                    return Ok((None, None));
                }
                let message = message::compose("sync", &[], author.origin.as_ref(), trailers);
                tip = repo.write_commit(&[theirs, ours], &author.signature(), &message)?;
            }
            let replayed = writer.replay(log, Some(tip))?;
            let view = writer.view()?;
            let arrived = replayed.arrived(&view)?;
            let separation = copies::separate(&repo, &local, &view, &arrived, &author.entropy)?;
            let joined = Joined {
                arrived: view.events_logged()?.saturating_sub(events_before),
                changed: replayed.changed(&view)?,
                redacted: incoming.has_redaction,
                ..Joined::default()
            };
            Ok((Some((tip, "sync".into())), Some((joined, separation))))
        })
    }

    fn part_from_copies(
        &mut self,
        author: &Author,
        joined: Joined,
        separation: Separation,
    ) -> Result<Joined> {
        for (card, correction) in separation.corrections {
            match self.write(author, |transaction| transaction.push(&card, correction.clone())) {
                // The claim has ended meanwhile, or only a later version may write.
                Err(error) if matches!(error.code, Code::WrongState | Code::NewerFormat) => {}
                written => drop(written?),
            }
        }
        Ok(Joined { lost_to_copies: separation.lost, ..joined })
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
        if let Some(tip) = fetched
            && !self.has_commit(tip)?
        {
            let published = published();
            // The remote may have led to another project when it was fetched.
            if published.is_none() || self.is_same_board(tip)? {
                joined = self.join(&author()?, Theirs::new(tip, published))?;
            }
        }
        if let Some(tip) = self.tip()? {
            // Only plain git reads the copy, and the next command tries again.
            let _ = self.board_ref.update_copy(fetched, tip);
        }
        Ok(joined)
    }

    pub fn has_commit(&self, commit: Oid) -> Result<bool> {
        Ok(self.read(|view| view.position(commit))?.is_some())
    }

    /// Whether the log up to `tip` is this board: a redaction or not, it begins with an event that
    /// this one has.
    pub fn is_same_board(&self, tip: Oid) -> Result<bool> {
        let mut id = tip;
        let root = loop {
            if self.has_commit(id)? {
                return Ok(true);
            }
            let commit = read_commit(&self.repo, id)?;
            match commit.parents.first() {
                Some(&parent) => id = parent,
                None => break commit,
            }
        };
        let Some(first) = message::event_lines(&root.message).find_map(message::id_on) else {
            return Ok(false);
        };
        Ok(self.read(|view| view.event(&first))?.is_some())
    }
}

/// Whether the new commits have a redaction, or an event that this log has in another commit.
fn may_have_copies(
    writer: &Writer<'_>,
    log: &mut LogReader<'_>,
    incoming: &IncomingLog,
) -> Result<bool> {
    if incoming.has_redaction {
        return Ok(true);
    }
    for &commit in &incoming.commits {
        for id in message::event_lines(&log.get(commit)?.message).filter_map(message::id_on) {
            if writer.has_event(&id)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
