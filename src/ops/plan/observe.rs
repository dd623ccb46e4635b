//! Closing the planned cards that nobody worked on, and opening them again: a box follows its tick
//! on the trunk, and a heading its parts.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use super::ticks;
use crate::audit::Trunk;
use crate::error::{Result, known};
use crate::git::{Oid, oid, sha};
use crate::model::plan::{Item, MARK, OBSERVED};
use crate::model::text::some_of;
use crate::model::{Action, Card, CardId, Closing, Event, Source, State};
use crate::ops::{Board, Notice};
use crate::store::{Author, View};

/// Boxes, then each of Markdown's six levels of heading.
const PASSES: usize = 7;

/// Follows each plan that has changed on the trunk, or in one of its cards.
pub fn observe(board: &Board, tip: Oid) -> Result<()> {
    let (sources, logged) =
        board.store.read(|view| match view.note(OBSERVED)? == Some(sha(tip)) {
            true => Ok((Vec::new(), 0)),
            false => Ok((view.targets("from")?, view.events_logged()?)),
        })?;
    if sources.is_empty() {
        return Ok(());
    }
    let mut seen = Vec::new();
    for from in sources.iter().filter(|from| Source::is_plan(from)) {
        let version = version(board, from, tip)?.map(sha);
        if board.store.read(|view| view.note(from))?.as_ref() != Some(&version)
            && follow(board, from, tip)?
        {
            seen.push((from, version));
        }
    }
    board.store.annotate(|view| {
        // An event that came meanwhile may have finished a heading's last part.
        if view.events_logged()? != logged {
            return Ok(());
        }
        seen.iter().try_for_each(|(from, version)| view.set_note(from, Some(version)))?;
        view.set_note(OBSERVED, Some(&sha(tip)))
    })
}

fn version(board: &Board, from: &str, tip: Oid) -> Result<Option<Oid>> {
    Source::path_of(from).map_or(Ok(None), |path| ticks::version(board, path, Some(tip)))
}

/// Brings one plan's cards level with the trunk at `tip`. Says whether that holds for as long as
/// they and the plan stay the same.
pub fn follow(board: &Board, from: &str, tip: Oid) -> Result<bool> {
    let items = ticks::items(board, version(board, from, tip)?)?;
    let place = format!(
        "in {} on the trunk, at {}",
        Source::path_of(from).unwrap_or(from),
        sha(tip).short()
    );
    let observer = Observer {
        board,
        from,
        items: &items,
        trunk: board.trunk()?,
        tip,
        place,
        is_behind: Cell::new(false),
    };
    for _ in 0..PASSES {
        if board.store.read(|view| observer.due(view))?.is_empty() {
            break;
        }
        let author =
            Author { worktree: Some(MARK.into()), origin: Some(sha(tip)), ..board.observer()? };
        let moved = board.store.write(&author, |transaction| {
            let due = observer.due(&transaction.view()?)?;
            due.iter()
                .try_for_each(|(id, action)| transaction.push(id, action.clone()).map(drop))?;
            Ok(due)
        })?;
        announce(board, moved);
    }
    Ok(!observer.is_behind.get())
}

fn announce(board: &Board, moved: Vec<(CardId, Action)>) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (id, action) in moved {
        let news = match action {
            Action::Close { reason, .. } => ("Closed", reason),
            Action::Reopen { reason: Some(reason), .. } => ("Reopened", reason),
            _ => continue,
        };
        groups.entry(news).or_default().push(id);
    }
    for ((verb, reason), ids) in groups {
        board.notify(Notice::Info(format!("{verb} {}: {reason}", some_of(ids))));
    }
}

struct Observer<'a> {
    board: &'a Board,
    from: &'a str,
    items: &'a [Item],
    trunk: Option<Trunk>,
    tip: Oid,
    /// Where the ticks were read, in words.
    place: String,
    /// A card waits for this clone's trunk to catch up with another's.
    is_behind: Cell<bool>,
}

fn is_ours(event: &Event) -> bool {
    event.worktree.as_deref() == Some(MARK)
}

/// A card that somebody has ever started is the audit's to decide, whatever its box says.
fn is_untouched(card: &Card) -> bool {
    card.claim.is_none() && card.attempt.is_none() && card.stranded.is_empty()
}

impl Observer<'_> {
    fn due(&self, view: &View<'_>) -> Result<Vec<(CardId, Action)>> {
        let cards = view.linked("from", self.from)?;
        let (ticks, mut due) = (ticks::of(self.items, &cards), Vec::new());
        for card in cards.iter().filter(|card| is_untouched(card)) {
            let action = match card.state {
                State::Held if card.is_heading() => None,
                State::Open | State::Held => self.closing(view, card, &ticks)?,
                State::Closed => self.reopening(view, card, &ticks)?,
                _ => None,
            };
            due.extend(action.map(|action| (card.id.clone(), action)));
        }
        Ok(due)
    }

    fn closing(
        &self,
        view: &View<'_>,
        card: &Card,
        ticks: &HashMap<&CardId, bool>,
    ) -> Result<Option<Action>> {
        if !card.is_heading() && ticks.get(&card.id) != Some(&true) {
            return Ok(None);
        }
        let parts = view.children(&card.id)?;
        let any = |test: fn(State) -> bool| parts.iter().any(|part| test(part.state));
        let (how, reason) = match card.is_heading() {
            true if any(State::unblocks) && !any(|state| !state.is_finished()) => {
                (Closing::Parts, "its parts are finished".to_owned())
            }
            false if !any(State::is_in_hand) => (Closing::Plan, format!("ticked {}", self.place)),
            _ => return Ok(None),
        };
        let mut events = view.course(&card.id)?.into_iter().filter(|record| record.applied);
        // A card that a person reopened stays open.
        let may_close =
            match events.find(|record| matches!(record.event.action, Action::Reopen { .. })) {
                Some(last) => {
                    is_ours(&last.event) && (card.is_heading() || self.outdates(&last.event)?)
                }
                None => true,
            };
        Ok(may_close.then(|| Action::Close { over: card.stamp.clone(), how, reason }))
    }

    fn reopening(
        &self,
        view: &View<'_>,
        card: &Card,
        ticks: &HashMap<&CardId, bool>,
    ) -> Result<Option<Action>> {
        let (closed_by, reason) = if card.is_heading() {
            let is_due = view.children(&card.id)?.iter().any(|part| !part.state.is_finished());
            (Closing::Parts, is_due.then(|| "one of its parts is not finished".to_owned()))
        } else {
            let is_due = ticks.get(&card.id) == Some(&false);
            (Closing::Plan, is_due.then(|| format!("no longer ticked {}", self.place)))
        };
        let last = reason.as_ref().map(|_| view.event(&card.stamp)).transpose()?.flatten();
        let Some(last) = last.map(|record| record.event).filter(is_ours) else { return Ok(None) };
        let may_reopen = matches!(last.action, Action::Close { how, .. } if how == closed_by)
            && (card.is_heading() || self.outdates(&last)?);
        Ok(may_reopen.then(|| Action::Reopen { over: card.stamp.clone(), reason }))
    }

    /// Whether this clone has a later plan than the one that an observer read. So a stale clone
    /// undoes nothing, and neither do two that read one plan differently.
    fn outdates(&self, event: &Event) -> Result<bool> {
        let Some(read) = event.origin.as_ref().map(oid) else { return Ok(false) };
        let (board, repo) = (self.board, &self.board.repo);
        let has_seen = known(repo.reaches(self.tip, read))? == Some(true)
            || self.trunk.as_ref().map(|trunk| trunk.once_had(repo, read)).transpose()?
                == Some(true);
        self.is_behind.update(|is_behind| is_behind || !has_seen);
        Ok(has_seen && version(board, self.from, read)? != version(board, self.from, self.tip)?)
    }
}
