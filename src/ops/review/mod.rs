//! Reviews, and the verdict that they and the evidence add up to.

mod waits;

use waits::waits_for;

use super::attempts::{has_contributed, is_claim, without_rivals};
use super::{Board, read};
use crate::audit::{Trunk, proof, trunk};
use crate::error::{Code, Error, Result, known};
use crate::git::{Oid, oid, sha};
use crate::model::policy::Policy;
use crate::model::verdict::{self, Facts, GateFacts, Ruling};
use crate::model::{Action, Card, Sha, Stage, State, Work, limits};
use crate::store::View;

/// Records a review of the submitted head. `reviewed` is the head that the reviewer read, if they say.
pub fn review(
    board: &Board,
    id: &str,
    passed: bool,
    text: Option<&str>,
    reviewed: Option<&str>,
) -> Result<Card> {
    let text = text.map(|text| limits::text("comment", text)).transpose()?;
    let card = board.card_or_held(Some(id))?;
    let Some(head) = card.submission.as_ref().map(|submission| submission.head.clone()) else {
        return Err(Error::new(
            Code::WrongState,
            format!("{} has nothing to review: it is {}", card.id, card.standing()),
        )
        .hint("its worker submits it with `git board done`"));
    };
    if card.is_worked_by(&board.actor()) || has_contributed(board, &card, &board.actor())? {
        return Err(Error::new(
            Code::OwnReview,
            format!("{} worked on {} and cannot review it", board.actor(), card.id),
        )
        .hint("ask somebody else; reviewers who share a git identity set GIT_BOARD_ACTOR"));
    }
    let is_head = |named: &str| {
        named.len() >= 7 && head.as_str().starts_with(named)
            || board.repo.resolve(named) == Some(oid(&head))
    };
    if let Some(named) = reviewed.filter(|named| !is_head(named)) {
        return Err(Error::new(
            Code::StaleHead,
            format!("{named} is not the submitted head, {}", head.short()),
        )
        .hint(format!("review {} instead", head.short())));
    }
    let is_unseen = reviewed.is_none() && known(board.repo.commit(oid(&head)))?.is_none();
    if passed && is_unseen && card.state == State::Submitted {
        let message = format!("the submitted head, {}, is not in this clone", head.short());
        return Err(Error::new(Code::CannotTell, message).hint(
            "`git fetch` brings it once it is pushed; if you read it elsewhere, name it with --head",
        ));
    }
    board.write(|transaction| {
        transaction
            .push(&card.id, Action::Review { head: head.clone(), passed, text: text.clone() })
    })?;
    board.catch_up();
    board.card(card.id.as_str())
}

/// A card's verdict, and the merge that it rests on.
pub struct Judged {
    pub card: Card,
    pub ruling: Ruling,
    /// For submitted work that merges cleanly: the work, and the tree that the trunk would get.
    pub(super) merge: Option<(Work, Oid)>,
}

pub fn verdict(board: &Board, id: Option<&str>) -> Result<Judged> {
    let trunk = board.trunk()?.ok_or_else(Trunk::missing)?;
    judge(board, &trunk, &trunk::policy(&board.repo, Some(&trunk))?, board.card_or_held(id)?)
}

pub(super) fn judge(
    board: &Board,
    trunk: &Trunk,
    policy: &Policy,
    mut card: Card,
) -> Result<Judged> {
    read::mark_outdated(board, trunk, &mut card)?;
    let repo = &board.repo;
    let trunk_tree = trunk.tip.map(|tip| repo.commit(tip)).transpose()?.map(|tip| sha(tip.tree));
    let (facts, merge) = board.store.read(|view| {
        let mut facts = Facts { review_required: policy.review.required, ..Facts::default() };
        let work = card
            .submission
            .as_ref()
            .map(|submission| view.work(&submission.id))
            .transpose()?
            .flatten();
        let mut merged = None;
        if let (Some(work), Some(tip), State::Submitted) = (&work, trunk.tip, card.state) {
            repo.commit(oid(&work.head)).map_err(|error| {
                error.hint("its worker pushes the card's branch, and `git fetch` brings it")
            })?;
            facts.waits_for = waits_for(board, view, tip, &card, work)?;
            let stacked_on = work.base.as_ref().filter(|_| work.base != work.floor).map(oid);
            match repo.merge_tree(tip, oid(&work.head), stacked_on)? {
                Ok(tree) => merged = Some(tree),
                Err(conflicts) => facts.conflicts = conflicts,
            }
        }
        let gates = match &work {
            Some(work) => policy.gates_for(&proof::paths(repo, work)?, &card.criteria),
            None => policy.gates().collect(),
        };
        let tree = tested_tree(board, view, &card)?;
        for (name, gate) in gates {
            let last_on = |tree: Option<&Sha>| {
                Ok::<_, Error>(
                    tree.map(|tree| proof::latest(view, tree, name, gate, false))
                        .transpose()?
                        .flatten()
                        .map(|(_, run)| run.passed),
                )
            };
            let on_work = tree
                .as_ref()
                .map(|tree| proof::outcome(view, tree, name, gate))
                .transpose()?
                .flatten()
                .map(|(_, passed)| passed);
            let is_proven = card.submission.as_ref().is_none_or(|submission| !submission.unproven);
            let passed = match (on_work, last_on(merged.map(sha).as_ref())?) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (on_work, _) => on_work.filter(|_| is_proven),
            };
            facts.gates.push(GateFacts {
                name: name.to_owned(),
                passed,
                fails_on_trunk: last_on(trunk_tree.as_ref())? == Some(false),
            });
        }
        for criterion in &card.criteria {
            if proof::ticks(&board.store, view, policy, tree.as_ref(), criterion)? == Some(false) {
                facts.unticked.push(criterion.clone());
            }
        }
        Ok((facts, work.zip(merged)))
    })?;
    Ok(Judged { ruling: verdict::rule(&card, &facts), card: card.at(board.now), merge })
}

/// The tree that a card's evidence is judged on: the submitted one, or else the one last tested.
pub(super) fn tested_tree(board: &Board, view: &View<'_>, card: &Card) -> Result<Option<Sha>> {
    if let Some(submission) = &card.submission {
        let head = known(board.repo.commit(oid(&submission.head)))?.map(|head| sha(head.tree));
        return Ok(submission.proof.as_ref().map(|proof| proof.tree.clone()).or(head));
    }
    let records = without_rivals(view.course(&card.id)?, None);
    Ok(records.into_iter().take_while(|record| !is_claim(record)).find_map(|record| {
        match record.event.action {
            Action::Evidence(run) if run.stage == Stage::Work => Some(run.tree),
            _ => None,
        }
    }))
}
