//! Gathering the facts for `rules::ticks`, and appending what it decides.

use std::collections::BTreeMap;

use super::ticks;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, oid, sha};
use crate::model::plan::{MARK, PlanItem};
use crate::model::rules::ticks::{self as rule, Facts, LastMove, Move};
use crate::model::{Action, Card, CardId, Closing, Event, Source, State};
use crate::observe::report::Remark;
use crate::project::Project;
use crate::store::local::cache;
use crate::store::local::worktree::Names;
use crate::store::{Author, CardSet, Store, View};

/// Closing a box can finish its heading, and so on through every level that groups tasks.
const PASSES: usize = 12;

/// Follows each plan that has changed on the trunk, or in one of its cards.
pub fn follow_changed(
    project: &Project,
    store: &mut Store,
    remarks: &mut Vec<Remark>,
) -> Result<()> {
    let Some(tip) = project.trunk_tip()? else { return Ok(()) };
    let (sources, logged) = store.read(|view| {
        let is_current = view.cached(&cache::plans_followed())? == Some(sha(tip));
        Ok(if is_current { (Vec::new(), 0) } else { (view.sources()?, view.events_logged()?) })
    })?;
    if sources.is_empty() {
        return Ok(());
    }
    let mut settled = Vec::new();
    for from in sources.iter().filter(|from| Source::is_plan(from)) {
        let key = cache::plan_followed(from);
        let version = version(project, from, tip)?.map(sha);
        let has_changed = store.read(|view| view.cached(&key))?.as_ref() != Some(&version);
        if has_changed && follow(project, store, from, tip, remarks)? {
            settled.push((key, version));
        }
    }
    // Without this the next command reads the same plans again.
    let _ = store.change_index(|view| {
        // An event that came meanwhile may have finished a heading's last part.
        if view.events_logged()? != logged {
            return Ok(());
        }
        settled.iter().try_for_each(|(key, version)| view.cache(key, version))?;
        view.cache(&cache::plans_followed(), &sha(tip))
    });
    Ok(())
}

fn version(project: &Project, from: &str, commit: Oid) -> Result<Option<Oid>> {
    Source::path_of(from).map_or(Ok(None), |path| ticks::version(project, path, Some(commit)))
}

/// Brings one plan's cards level with the trunk at `tip`. Says whether that holds for as long as
/// they and the plan stay the same.
pub fn follow(
    project: &Project,
    store: &mut Store,
    from: &str,
    tip: Oid,
    remarks: &mut Vec<Remark>,
) -> Result<bool> {
    let cards = store.read(|view| view.cards_in(CardSet::FromSource(from)))?;
    let items = ticks::items(project, version(project, from, tip)?, &cards)?;
    let mut plan = TrunkPlan { project, from, items, tip, is_behind: false };
    for _ in 0..PASSES {
        if store.read(|view| plan.events_due(view))?.is_empty() {
            break;
        }
        let author = Author {
            worktree: Some(Names::new(MARK.into())),
            origin: Some(sha(tip)),
            ..project.observer()?
        };
        let events = store.write(&author, |transaction| {
            let events = plan.events_due(&transaction.view()?)?;
            for (id, action) in &events {
                transaction.push(id, action.clone())?;
            }
            Ok(events)
        })?;
        remarks.extend(by_reason(events));
    }
    Ok(!plan.is_behind)
}

/// One remark for all the cards that moved for the same reason.
fn by_reason(events: Vec<(CardId, Action)>) -> impl Iterator<Item = Remark> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (id, action) in events {
        let group = match action {
            Action::Close { reason, .. } => (false, reason),
            Action::Reopen { reason: Some(reason), .. } => (true, reason),
            _ => continue,
        };
        groups.entry(group).or_default().push(id);
    }
    groups.into_iter().map(|((reopened, reason), cards)| Remark::Plan { cards, reopened, reason })
}

/// One plan as the trunk has it.
struct TrunkPlan<'a> {
    project: &'a Project,
    from: &'a str,
    items: Vec<PlanItem>,
    tip: Oid,
    /// A card waits for this clone's trunk to catch up with another's.
    is_behind: bool,
}

impl TrunkPlan<'_> {
    fn events_due(&mut self, view: &View<'_>) -> Result<Vec<(CardId, Action)>> {
        let cards = view.cards_in(CardSet::FromSource(self.from))?;
        let ticks = ticks::of(&self.items, &cards);
        let mut events = Vec::new();
        for card in &cards {
            let ticked = ticks.get(&card.id).copied();
            if !rule::may_move(card, ticked) {
                continue;
            }
            let parts: Vec<_> =
                view.neighbours(card)?.parts.into_iter().map(|(_, state)| state).collect();
            let facts = Facts { ticked, parts: &parts, last_move: self.last_move(view, card)? };
            events
                .extend(rule::due(card, facts).map(|due| (card.id.clone(), self.event(card, due))));
        }
        Ok(events)
    }

    fn event(&self, card: &Card, due: Move) -> Action {
        let over = card.stamp.clone();
        let path = Source::path_of(self.from).unwrap_or(self.from);
        let place = format!("in {path} on the trunk, at {}", sha(self.tip).short());
        match due {
            Move::Close(how @ Closing::Parts) => {
                Action::Close { over, how, reason: "its parts are finished".into(), commit: None }
            }
            Move::Close(how) => {
                Action::Close { over, how, reason: format!("ticked {place}"), commit: None }
            }
            Move::Reopen if card.is_heading() => {
                Action::Reopen { over, reason: Some("one of its parts is not finished".into()) }
            }
            Move::Reopen => {
                Action::Reopen { over, reason: Some(format!("no longer ticked {place}")) }
            }
        }
    }

    /// For a closed card, the event that closed it. For any other, the one that last reopened it.
    fn last_move(&mut self, view: &View<'_>, card: &Card) -> Result<LastMove> {
        let is_last_move = |event: &Event| match card.state {
            State::Closed => event.id == card.stamp,
            _ => matches!(event.action, Action::Reopen { .. }),
        };
        let applied = view.events_but_notes(&card.id)?.into_iter().filter(|record| record.applied);
        let Some(event) = applied.map(|record| record.event).find(is_last_move) else {
            return Ok(LastMove::None);
        };
        if event.worktree.as_deref() != Some(MARK) {
            return Ok(LastMove::ByPerson);
        }
        Ok(LastMove::ByPlan { is_outdated: !card.is_heading() && self.is_later_than(&event)? })
    }

    /// Whether this clone has a later plan than the one that an event's observer read. So a stale
    /// clone undoes nothing, and neither do two that read one plan differently.
    fn is_later_than(&mut self, event: &Event) -> Result<bool> {
        let Some(read) = event.origin.as_ref().map(oid) else { return Ok(false) };
        let repo = &self.project.repo;
        let has_seen = none_if_unknown(repo.reaches(self.tip, read))? == Some(true)
            || self.project.require_trunk()?.once_had(repo, read)?;
        self.is_behind |= !has_seen;
        Ok(has_seen
            && version(self.project, self.from, read)?
                != version(self.project, self.from, self.tip)?)
    }
}
