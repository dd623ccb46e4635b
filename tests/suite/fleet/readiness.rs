//! The index's ready list equals a fresh computation, whatever is written and wherever the ref goes.

use std::cmp::Reverse;

use fastrand::Rng;
use git_board::error::Code;
use git_board::model::rules::readiness;
use git_board::model::{
    Action, Card, CardId, Closing, Draft, Field, List, Seconds, Start, State, Time,
};
use git_board::store::{Author, Filter, View};
use rstest::rstest;

use crate::spine::steps::{BOARD, store};
use crate::support::{Repo, repo};

fn action(rng: &mut Rng, card: Option<Card>, ids: &[CardId]) -> Option<Action> {
    let mut other = || rng.choice(ids).unwrap().clone();
    let (one, two) = (other(), other());
    let Some(card) = card else {
        let (after, parent) = (rng.bool().then_some(one), (rng.u8(..4) == 0).then_some(two));
        let draft = Draft { after: Vec::from_iter(after), parent, ..Draft::default() };
        return Some(Action::Create(Box::new(draft)));
    };
    let (over, reason) = (card.stamp.clone(), "Because".to_owned());
    let life = card.claim.as_ref().map(|claim| claim.life.clone());
    Some(match rng.u8(..13) {
        0 => card.edit_list(List::After, vec![one.to_string()], Vec::new())?,
        1 => card.edit_list(List::After, Vec::new(), vec![card.after.first()?.to_string()])?,
        2 => card.edit(Field::Parent(rng.bool().then_some(one)))?,
        3 => card.edit(Field::Priority(rng.u8(1..3)))?,
        4 => card.edit(Field::Defer(rng.bool().then_some(Time(150))))?,
        5 | 6 => Action::Start(Start { over, life, lease: Seconds(10), branch: None, trunk: None }),
        7 => Action::Release { red_trunk: false, answer: false, over, reason: None, failed: true },
        8 => Action::Close { over, how: Closing::NoCode, reason, commit: None },
        9 => Action::Drop { over, reason },
        10 => Action::Hold { question: false, over, reason },
        _ => Action::Reopen { over, reason: None },
    })
}

/// Whether a card's state allows an action, as `storage.md` says. No card here is ever submitted.
fn is_allowed(action: &Action, state: State) -> bool {
    match action {
        Action::Release { .. } => matches!(state, State::Started | State::Held),
        Action::Reopen { .. } => !matches!(state, State::Open | State::Started),
        Action::Start(_) | Action::Close { .. } | Action::Drop { .. } | Action::Hold { .. } => {
            !matches!(state, State::Closed | State::Dropped)
        }
        _ => true,
    }
}

/// Returns how many cards were ready.
fn check(view: &View<'_>, now: Time) -> git_board::error::Result<usize> {
    let (mut cards, history) = (Vec::new(), view.history(None, None)?.0);
    for record in history.iter().rev().filter(|r| matches!(r.event.action, Action::Create(_))) {
        cards.extend(view.card(record.event.card.as_ref().unwrap())?);
    }
    let unfinished = || cards.iter().filter(|card| !card.state.is_finished());
    let is_ready = |card: &&Card| {
        readiness::ready_alone_from(card).is_some_and(|from| from <= now)
            && cards.iter().all(|other| !card.after.contains(&other.id) || other.state.unblocks())
            && unfinished().all(|other| other.parent.as_ref() != Some(&card.id))
    };
    let mut ready: Vec<_> = cards.iter().filter(is_ready).cloned().collect();
    ready.sort_by_key(|card| {
        (
            card.priority,
            Reverse(unfinished().filter(|other| other.after.contains(&card.id)).count()),
        )
    });
    assert_eq!(view.ready_stored(&Filter::default(), 0..cards.len(), now)?, ready);
    assert_eq!(view.count_ready(&Filter::default(), now)?, ready.len());
    Ok(ready.len())
}

#[rstest]
fn the_ready_list_is_always_what_the_cards_imply(repo: Repo, #[values(1, 2)] seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut store = store(&repo);
    let ids: Vec<_> = (0..14).map(|n| CardId::derive(&[&[n]])).collect();
    let (mut tips, mut seen) = (Vec::new(), 0);
    let mut accepted = 0;
    for step in 0..200_u8 {
        let author = Author {
            actor: "ana".into(),
            email: "ana@example.com".into(),
            at: Time(step.into()),
            worktree: None,
            origin: None,
            entropy: [step; 32],
        };
        // An event that does not apply fails the whole write, which must leave no trace either.
        let mut expected = Ok(());
        let written = store.write(&author, |write| {
            for _ in 0..rng.u8(1..4) {
                let id = rng.choice(&ids).unwrap();
                let card = write.view()?.card(id)?;
                let state = card.as_ref().map_or(State::Open, |card| card.state);
                if let Some(action) = action(&mut rng, card, &ids) {
                    if !is_allowed(&action, state) {
                        expected = Err(Code::WrongState);
                    }
                    write.push(id, action)?;
                }
            }
            Ok(())
        });
        accepted += usize::from(written.is_ok());
        assert_eq!(written.map_err(|error| error.code), expected, "step {step}");
        tips.extend(store.tip().unwrap());
        if let Some(tip) = rng.choice(&tips).filter(|_| step % 12 == 11) {
            repo.git(&format!("update-ref {BOARD} {tip}"));
            store.refresh().unwrap();
        }
        seen += store.read(|view| check(view, author.at)).unwrap();
    }
    assert!(seen > 200);
    assert!((100..200).contains(&accepted), "{accepted} of 200 writes were accepted");
}
