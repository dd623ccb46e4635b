//! Any interleaving of writes and syncs converges, and the index always equals a fresh fold.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;
use git_board::model::{Action, Card, CardId, CurrentCard, Event, EventId, State, Time, fold};
use git_board::store::Filter;
use rstest::rstest;

use super::steps::{BOARD, store, tip};
use crate::support::{Repo, Team, team};

/// The events of the log in the specified order, read with plain git.
fn walk(repo: &Repo) -> Vec<Event> {
    let log = repo.git(&format!("log -z --ignore-missing --format=%H%x20%P%n%B {BOARD} --"));
    let commits: Vec<_> = log.split_terminator('\0').map(|c| c.split_once('\n').unwrap()).collect();
    let mut unvisited: HashMap<_, _> = commits.iter().map(|&c| (&c.0[..40], c)).collect();
    fn visit(id: &str, unvisited: &mut HashMap<&str, (&str, &str)>, events: &mut Vec<Event>) {
        let Some((ids, message)) = unvisited.remove(id) else { return };
        ids.split_whitespace().skip(1).for_each(|parent| visit(parent, unvisited, events));
        let lines = message.lines().filter(|line| line.starts_with('{'));
        events.extend(lines.map(|line| serde_json::from_str::<Event>(line).unwrap()));
    }
    let mut events = Vec::new();
    commits.iter().take(1).for_each(|tip| visit(&tip.0[..40], &mut unvisited, &mut events));
    events
}

/// Checks the index against a fold of the whole log, and returns the log's events and cards.
fn check(repo: &Repo) -> (Vec<Event>, Vec<Card>) {
    let events = walk(repo);
    let (mut slots, mut settings) = (BTreeMap::<CardId, _>::new(), fold::BoardSettings::default());
    let apply = |event: &Event| match &event.card {
        Some(id) => fold::apply(slots.entry(id.clone()).or_default(), event).is_ok(),
        None => fold::apply_to_board(&mut settings, event).is_ok(),
    };
    let outcomes: Vec<_> = events.iter().cloned().zip(events.iter().map(apply)).collect();
    let cards: Vec<Card> = slots.into_values().flatten().collect();
    let ids = |keep: &dyn Fn(&Card) -> bool| -> BTreeSet<_> {
        cards.iter().filter(|card| keep(card)).map(|card| card.id.clone()).collect()
    };
    // At time zero no claim has expired, so cards read as they are stored.
    let now = Time(0);
    let compare = |view: &git_board::store::View<'_>| {
        let indexed = view.history(None, None)?.0.into_iter().rev();
        assert_eq!(indexed.map(|r| (r.event, r.applied)).collect::<Vec<_>>(), outcomes);
        let listed = view.list::<CurrentCard>(&Filter::default(), None, now)?.cards;
        let mut listed: Vec<_> = listed.into_iter().map(CurrentCard::into_stored).collect();
        listed.sort_by_key(|card| card.id.clone());
        // Sightings are this clone's own, and not in the log.
        for claim in listed.iter_mut().filter_map(|card| card.claim.as_mut()) {
            claim.sighting = None;
        }
        assert_eq!(listed, cards);
        assert_eq!(view.settings()?, settings);
        for (state, count) in view.counts(now)? {
            assert_eq!(count, ids(&|card| card.state == state).len(), "{state}");
        }
        let found = |cards: Vec<CurrentCard>| {
            cards.iter().map(|card| card.id.clone()).collect::<BTreeSet<_>>()
        };
        for word in ["red", "blue"].map(String::from) {
            let filter = Filter { labels: vec![word.clone()], ..Filter::default() };
            let labelled = ids(&|card| card.labels.contains(&word));
            assert_eq!(found(view.list(&filter, None, now)?.cards), labelled);
            let titled = ids(&|card| card.title.contains(&word));
            assert_eq!(found(view.search(&[word], None, now)?.cards), titled);
        }
        Ok(())
    };
    store(repo).read(compare).unwrap();
    (events, cards)
}

/// The code with which a clone should refuse a command, given the card as that clone has it.
fn expected_refusal(verb: &str, card: &Card, is_anothers: bool) -> Option<&'static str> {
    use State::{Held, Landed, Open, Started, Submitted};
    match (verb, card.state) {
        ("hold" | "drop", state) if state.is_finished() => Some("wrong_state"),
        ("hold", Landed) | ("reopen", Open | Started) => Some("wrong_state"),
        ("release", state) if !matches!(state, Started | Submitted | Held) => Some("wrong_state"),
        ("hold" | "drop" | "release" | "done", Started | Submitted) if is_anothers => {
            Some("claimed")
        }
        _ => None,
    }
}

/// Does one random thing in a clone, and returns the text of the note if it wrote one.
fn act(clone: &Repo, cards: &[Card], rng: &mut Rng, step: usize) -> Option<String> {
    let word = rng.choice(["red", "blue"]).unwrap();
    let Some(card) = rng.choice(cards) else {
        clone.board(&format!("add {word}")).ok();
        return None;
    };
    let id = &card.id;
    let command = match rng.u8(..20) {
        0 => format!("add {word} --label {word}"),
        1..=2 => {
            clone.board(&format!("note {id} {step}")).ok();
            return Some(step.to_string());
        }
        3..=4 => format!("edit {id} --title {word}{step} --label {word}"),
        5 => format!("edit {id} --remove-label {word} --priority {}", rng.u8(..5)),
        6..=10 => match card.state {
            State::Open | State::Held => format!("start {id}"),
            State::Started => {
                clone.commit(&format!("file{step}"), word);
                format!("done {id} --commit HEAD")
            }
            State::Submitted if rng.bool() => {
                clone.git("pull -q --no-rebase");
                clone.git("push -q");
                "audit".into()
            }
            _ => format!("reopen {id}"),
        },
        11 => format!("{} {id} Because", rng.choice(["hold", "drop", "release"]).unwrap()),
        12..=13 => {
            clone.git("fetch -q --prune");
            "list".into()
        }
        _ => {
            clone.board("sync").ok();
            return None;
        }
    };
    // Each clone's actor has the name of its folder. By a skewed clock, a claim may have run out.
    let shown = clone.card(id.as_str());
    let is_anothers = shown["owner"].as_str().is_some_and(|owner| !clone.path.ends_with(owner));
    match expected_refusal(command.split(' ').next().unwrap(), card, is_anothers) {
        Some(code) => assert_eq!(clone.refusal(&command), code, "{command}"),
        None if command == "audit" => {
            // An audit cannot tell of work that another clone has not pushed.
            let run = clone.board("--json audit");
            let is_flagged = run.json()["flags"][0]["kind"] == "cannot_tell";
            run.exits(if is_flagged { 3 } else { 0 });
        }
        None => drop(clone.board(&command).ok()),
    }
    None
}

#[rstest]
fn clones_converge_and_lose_nothing(team: Team, #[values(1, 2)] seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let remote = team.remote;
    let mut clones = [team.ana, team.ben, remote.clone_as("cy", "")];
    for clone in &mut clones {
        clone.skew = rng.i64(-86_400..86_400);
        clone.board("hooks uninstall").ok();
        // So that claims, too, meet only at a sync.
        clone.git("config board.offline true");
    }
    let mut known: [(Vec<Event>, Vec<Card>); 3] = Default::default();
    let (mut written, mut noted) = (BTreeSet::<EventId>::new(), BTreeSet::new());
    for step in 0..70 {
        let n = rng.usize(..clones.len());
        noted.extend(act(&clones[n], &known[n].1, &mut rng, step));
        if rng.u8(..30) == 0 {
            remote.git(&format!("update-ref -d {BOARD}"));
        }
        let before = std::mem::replace(&mut known[n], check(&clones[n])).0;
        assert!(before.iter().all(|event| known[n].0.contains(event)), "step {step} lost an event");
        written.extend(known[n].0.iter().map(|event| event.id.clone()));
    }
    // A sync may add an observation, which takes another round to spread.
    for clone in clones.iter().cycle().take(9) {
        clone.board("sync").ok();
    }
    for clone in &clones {
        assert_eq!(tip(clone), tip(&remote));
        let (events, _) = check(clone);
        assert!(written.is_subset(&events.iter().map(|event| event.id.clone()).collect()));
        let count =
            |is_kind: fn(&Action) -> bool| events.iter().filter(|e| is_kind(&e.action)).count();
        assert!(count(|action| matches!(action, Action::Start(_))) >= 3, "too few claims");
        assert!(count(|action| matches!(action, Action::Submit(_))) >= 1, "no submission");
        let notes = events.into_iter().filter_map(|event| match event.action {
            Action::Note { text } if !text.starts_with("An earlier attempt") => Some(text),
            _ => None,
        });
        assert_eq!(notes.collect::<BTreeSet<_>>(), noted);
    }
}
