//! The index's ready list equals a fresh computation, whatever is written and wherever the ref goes.

use std::cmp::Reverse;

use fastrand::Rng;
use git_board::error::Code;
use git_board::model::rules::readiness;
use git_board::model::{
    Action, Card, CardId, Closing, CurrentCard, Draft, Field, List, Seconds, Start, State, Time,
};
use git_board::store::{Assignee, Author, Filter, View};
use rstest::rstest;

use crate::spine::steps::{BOARD, store};
use crate::support::{Repo, repo};

const LABELS: [&str; 3] = ["a", "b", "c"];

fn action(rng: &mut Rng, card: Option<Card>, ids: &[CardId]) -> Option<Action> {
    let mut other = || rng.choice(ids).unwrap().clone();
    let (one, two) = (other(), other());
    let Some(card) = card else {
        let (after, parent) = (rng.bool().then_some(one), (rng.u8(..4) == 0).then_some(two));
        let labels = LABELS.iter().filter(|_| rng.bool()).map(ToString::to_string).collect();
        let draft = Draft { after: Vec::from_iter(after), parent, labels, ..Draft::default() };
        return Some(Action::Create(Box::new(draft)));
    };
    let (over, reason) = (card.stamp.clone(), "Because".to_owned());
    let life = card.claim.as_ref().map(|claim| claim.life.clone());
    Some(match rng.u8(..17) {
        0 => card.edit_list(List::After, vec![one.to_string()], Vec::new())?,
        1 => card.edit_list(List::After, Vec::new(), vec![card.after.first()?.to_string()])?,
        2 => card.edit(Field::Parent(rng.bool().then_some(one)))?,
        3 => card.edit(Field::Priority(rng.u8(1..3)))?,
        4 => card.edit(Field::Defer(rng.bool().then_some(Time(150))))?,
        5 | 6 => Action::Start(Start { over, life, lease: Seconds(10), branch: None, trunk: None }),
        7 => Action::Release { over, reason: None, failed: true, red_trunk: false, answer: false },
        8 => Action::Close { over, how: Closing::NoCode, reason, commit: None },
        9 => Action::Drop { over, reason },
        10 => Action::Hold { over, reason, question: false },
        11..=13 => {
            let [add, remove] = [(); 2].map(|()| vec![rng.choice(LABELS).unwrap().to_owned()]);
            card.edit_list(List::Labels, add, remove)?
        }
        14 => card.edit(Field::Assignee(rng.choice(["Ana", "ben"]).map(str::to_owned)))?,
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
    check_filters(view, &ready, now)?;
    Ok(ready.len())
}

/// A filtered list is the whole list less some cards, and its total counts them all.
fn check_filters(view: &View<'_>, ready: &[Card], now: Time) -> git_board::error::Result<()> {
    let all = view.list::<CurrentCard>(&Filter::default(), None, now)?.cards;
    for (labels, priorities, assignee) in [
        ("a", vec![], Assignee::Any),
        ("b c", vec![], Assignee::Any),
        ("c", vec![2], Assignee::Any),
        ("", vec![], Assignee::Named("ana".into())),
        ("a", vec![], Assignee::NobodyOr(vec!["BEN".into()])),
    ] {
        let labels = labels.split_whitespace().map(str::to_owned).collect();
        let filter = Filter { labels, priorities, assignee, ..Filter::default() };
        let expected: Vec<_> = ready.iter().filter(|card| filter.admits(card)).cloned().collect();
        assert_eq!(view.ready_stored(&filter, 0..all.len(), now)?, expected, "{filter:?}");
        assert_eq!(view.count_ready(&filter, now)?, expected.len(), "{filter:?}");
        for states in [vec![], vec![State::Open], vec![State::Started, State::Dropped]] {
            let filter = Filter { states, ..filter.clone() };
            let passes = |card: &&CurrentCard| filter.admits(card) && filter.wants(card.state);
            let expected: Vec<_> = all.iter().filter(passes).collect();
            let page = view.list::<CurrentCard>(&filter, Some(2), now)?;
            assert_eq!(page.total, expected.len(), "{filter:?}");
            assert!(page.cards.iter().eq(expected.into_iter().take(2)), "{filter:?}");
        }
    }
    Ok(())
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
