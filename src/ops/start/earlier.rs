//! Work that lands after its claim has ended: it was released, held or taken over, or lost a race.

use std::collections::HashSet;

use super::DEFAULT_LEASE;
use crate::audit::Moved;
use crate::error::{Code, Error, Result};
use crate::git::{Oid, oid, sha};
use crate::landing::{LandingFinder, Question};
use crate::model::{Action, Card, Method, Observation, Presence, Sha, Start, State, Time, Work};
use crate::ops::{Board, Notice};
use crate::store::{Author, Transaction, View};

/// The trunk's tip and the attempted cards' activity, when they were last looked at.
const WATCHED: &str = "attempts";

/// The last recorded work of a claim that has ended.
struct Attempt {
    card: Card,
    actor: String,
    work: Work,
    /// The notes written on the card since.
    notes: Vec<String>,
}

/// A card's attempts that nobody has ruled on, newest first.
fn attempts(view: &View<'_>, card: &Card) -> Result<Vec<Attempt>> {
    let mut claims: HashSet<_> = card.claim.iter().map(|claim| claim.id.clone()).collect();
    let (mut attempts, mut notes) = (Vec::new(), Vec::new());
    for record in view.history(Some(&card.id), None)?.0 {
        let (claim, work) = match record.event.action {
            Action::Observe(_) | Action::Close { .. } | Action::Drop { .. } if record.applied => {
                break;
            }
            Action::Progress { claim, work } => (claim, work),
            Action::Submit(submit) => (submit.claim, submit.work),
            Action::Note { text } => {
                notes.push(text);
                continue;
            }
            _ => continue,
        };
        if claims.insert(claim) {
            let (card, actor, notes) = (card.clone(), record.event.actor, notes.clone());
            attempts.push(Attempt { card, actor, work: *work, notes });
        }
    }
    Ok(attempts)
}

/// Looks for attempts on the trunk, if it has moved or their cards have changed.
pub(in crate::ops) fn watch(board: &Board) -> Result<()> {
    let activity = board.store.read(|view| view.activity("attempted"))?;
    let trunk = if activity == 0 { None } else { board.trunk()? };
    let Some(tip) = trunk.and_then(|trunk| trunk.tip) else { return Ok(()) };
    let now = (sha(tip), activity);
    let all = board.store.read(|view| {
        if view.note(WATCHED)?.as_ref() == Some(&now) {
            return Ok(None);
        }
        let mut all = Vec::new();
        for card in view.linked("attempted", "")?.iter().filter(|c| c.observation.is_none()) {
            all.extend(attempts(view, card)?);
        }
        Ok(Some(all))
    })?;
    let Some(all) = all else { return Ok(()) };
    if !all.is_empty() {
        let questions: Vec<_> =
            all.iter().map(|one| Question { work: &one.work, since: one.card.created }).collect();
        let findings = LandingFinder::new(&board.repo, tip, board.progress()).works(&questions)?;
        for (attempt, found) in all.iter().zip(findings) {
            if let (Presence::Landed, Some(method), Some(commit)) =
                (found.verdict, found.method, found.commit)
            {
                Landing { board, attempt, tip, method, commit }.record()?;
            }
        }
    }
    board.store.annotate(|view| view.set_note(WATCHED, Some(&now)))
}

struct Landing<'a> {
    board: &'a Board,
    attempt: &'a Attempt,
    tip: Oid,
    method: Method,
    commit: Sha,
}

impl Landing<'_> {
    /// A card that nobody is working on becomes `landed`. Otherwise its holder is told, by a note.
    fn record(&self) -> Result<()> {
        let (board, Attempt { card, actor, work, notes }) = (self.board, self.attempt);
        let is_free = matches!(card.clone().at(board.now).state, State::Open | State::Held);
        let text = format!(
            "An earlier attempt, {}, has landed as {}",
            work.head.short(),
            self.commit.short()
        );
        if !is_free && notes.contains(&text) {
            return Ok(());
        }
        let mut author = board.observer()?;
        if is_free {
            // The work is still its maker's, who may not review it.
            author = Author { actor: actor.clone(), ..author };
        }
        let written = board.store.write(&author, |transaction| {
            match transaction.view()?.card(&card.id)? {
                Some(now) if now != *card => Ok(None),
                _ if is_free => self.reinstate(transaction).map(Some),
                _ => transaction.push(&card.id, Action::Note { text: text.clone() }).map(Some),
            }
        })?;
        match written {
            Some(card) if is_free => {
                board.notify(Notice::Moved(Box::new(Moved { card, unblocked: Vec::new() })));
            }
            Some(card) => board.notify(Notice::Warning(
                Error::new(Code::Conflict, format!("{} is {}. {text}", card.id, card.standing()))
                    .hint("build on that work, or give the card back with `git board release`"),
            )),
            None => {}
        }
        Ok(())
    }

    /// Only a claim's work can be observed, so the work gets a claim that no worktree holds.
    fn reinstate(&self, transaction: &mut Transaction<'_, '_>) -> Result<Card> {
        let Attempt { card, work, .. } = self.attempt;
        let start = Start {
            over: card.stamp.clone(),
            life: card.claim.as_ref().map(|claim| claim.life.clone()),
            lease: DEFAULT_LEASE,
            branch: work.branch.clone(),
            trunk: work.floor.clone(),
        };
        let claim = transaction.push(&card.id, Action::Start(start))?.stamp;
        let progress = Action::Progress { claim, work: Box::new(work.clone()) };
        let card = transaction.push(&card.id, progress)?;
        let Some(subject) = card.subject().cloned() else { return Ok(card) };
        let landing = self.board.repo.commit(oid(&self.commit));
        let observation = Observation {
            subject,
            supersedes: None,
            state: State::Landed,
            method: self.method,
            commit: self.commit.clone(),
            committed: landing.map_or(Time::UNREADABLE, |commit| commit.time),
            trunk: sha(self.tip),
            merged_head: None,
        };
        transaction.push(&card.id, Action::Observe(observation))
    }
}
