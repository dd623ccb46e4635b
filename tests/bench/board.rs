//! A project with a generated board: a bare remote, a clone that uses the board, and one that does not.

use std::time::Duration;

use serde_json::json;

use crate::history::{self, History};
use crate::lab::{Dir, Lab, sized};
use crate::log::{Log, card_id};
use crate::measure::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Cards(usize),
    /// 10,000 cards, after 80,000 commits, with 1,000 pending submissions, 500 branches, 50 worktrees
    /// and 5,000 notes on the card in hand. Those notes and the refs are loose, unless it is packed.
    Strained {
        is_packed: bool,
    },
}

#[derive(Clone)]
pub struct Project {
    pub remote: Dir,
    /// Has the board, the hooks, ten submitted cards, and a started one that is checked out.
    pub clone: Dir,
    /// Has never heard of the board.
    pub plain: Dir,
    /// A done card with notes.
    pub done: String,
    /// The commit that landed it.
    pub landing: String,
    /// One of the first cards, still open, with a note.
    pub old: String,
    /// How long `git board init` took to fetch and index the board.
    pub init: Duration,
    /// How long the first sync took, which checks the confirmations that `init` put off.
    pub sync: Duration,
}

/// Of every twenty cards, eleven are done, eight open and one dropped.
fn is_done(card: usize) -> bool {
    card % 20 < 11
}

/// Fills `remote` with a history and a board. The newest `pending` open cards are submitted instead.
fn generate(remote: &Dir, cards: usize, commits: usize, pending: usize) {
    let landings = (0..cards).filter(|&card| is_done(card)).count();
    let (earlier, mut history) =
        (commits.saturating_sub(landings), History::new(commits.max(landings) + pending));
    (0..earlier).for_each(|_| drop(history.advance()));
    let began = history.clock;
    let mut changes: Vec<_> = (0..landings).map(|_| history.advance()).collect();
    for n in 0..pending {
        history.aside(|history| {
            changes.push(history.change());
            history.commit(
                &format!("refs/heads/topic-{n}"),
                &[history.tip],
                &changes[landings + n],
            );
        });
    }
    let commits = &remote.import(&history.stream)[earlier..];

    let mut log = Log::new(if cards > 10_000 { 20 } else { 1 }, began, &commits[0]);
    let (mut work, mut open) = (commits[1..].iter().zip(&changes), Vec::new());
    for card in 0..cards {
        let created = log.create(card);
        if is_done(card) {
            let (head, files) = work.next().unwrap();
            log.finish(card, &created, head, files);
        } else if card % 20 == 19 {
            log.push(Some(card), json!({"kind": "drop", "over": created, "reason": "Obsolete"}));
        } else {
            open.push((card, created));
        }
    }
    for ((card, created), (head, files)) in open.into_iter().rev().zip(work) {
        log.submit(card, &created, head, files);
    }
    log.flush();
    remote.import(&log.stream);
}

/// Fills `remote` with what a fleet leaves behind. Each of `cards` is done, with a commit on the trunk
/// and six or seven on the board. One in a hundred more are open.
pub fn generate_for_fleet(remote: &Dir, cards: usize) {
    /// A first read checks only the newest confirmations, so older commits may as well be empty.
    const REAL_CHANGES: usize = 1100;
    let mut history = History::new(cards);
    let began = history.clock;
    let mut changes = Vec::new();
    for card in 0..cards {
        let files = history.change();
        let is_real = cards - card <= REAL_CHANGES;
        history.land(None, if is_real { &files } else { &[] });
        changes.push(files);
    }
    let commits = remote.import(&history.stream);

    let mut log = Log::new(1, began, &commits[0]);
    for (card, (head, files)) in commits[1..].iter().zip(&changes).enumerate() {
        let created = log.create(card);
        log.run_gate(card, head);
        log.finish(card, &created, head, files);
    }
    for card in cards..cards + cards / 100 {
        log.create(card);
    }
    remote.import(&log.stream);
}

/// Gives a clone its branches, worktrees and notes.
fn strain(clone: &Dir, name: &str, claimed: &str) {
    let branch = |n| format!("reset refs/heads/topic-{n}\nfrom refs/remotes/origin/topic-{n}\n");
    clone.import(&(0..sized(450)).map(branch).collect::<String>());
    clone.git(&format!("config board.worktrees ../{name}-worktrees"));
    (0..sized(50))
        .for_each(|_| drop(clone.run("git -c board.offline=true board start --next --worktree")));
    let [tip, head] =
        ["refs/board/main", "HEAD"].map(|name| clone.git(&format!("rev-parse {name}")));
    clone.git("config fastimport.unpackLimit 10000");
    clone.import(&Log::notes(&tip, claimed, sized(5000), &head));
}

impl Project {
    pub fn build(lab: &Lab, shape: Shape) -> Self {
        eprintln!("building {shape:?}");
        let (name, cards, commits, pending) = match shape {
            Shape::Cards(cards) => (cards.to_string(), cards, 0, 0),
            Shape::Strained { is_packed } => {
                let name = if is_packed { "packed" } else { "loose" };
                (name.into(), 10_000, sized(80_000), sized(1000))
            }
        };
        let cards = sized(cards).next_multiple_of(100);
        let generated = lab.generated(
            &format!("{cards}-cards-{commits}-commits"),
            &format!("remote-{name}"),
            |remote| generate(remote, cards, commits, pending),
        );
        let [clone, plain] =
            ["clone", "plain"].map(|kind| generated.clone_to(lab.at(&format!("{kind}-{name}"))));
        let init = Job::new(&clone, "git-board init").time();
        clone.submit_cards();
        let claimed = clone.begin_card("current", &history::path(10));
        if pending > 0 {
            strain(&clone, &name, &claimed);
        }
        let sync = Job::new(&clone, "git-board sync").time();
        if shape == (Shape::Strained { is_packed: true }) {
            clone.git("gc -q");
        }
        let status = clone.json("");
        assert_eq!(status["counts"]["done"], cards / 20 * 11, "{status}");
        assert_eq!(status["counts"]["submitted"], pending + 10, "{status}");
        assert_eq!(status["malformed"], 0, "{status}");
        // The same branches, so that the board is the only difference.
        plain.git(&format!("fetch -q -u '{}' +refs/heads/*:refs/heads/*", clone.path.display()));
        plain.git("switch -q current");
        let [done, old] = [cards / 40 * 20, 12].map(|card| card_id(card).to_string());
        let landing = clone.json(&format!("show {done}"))["card"]["observation"]["commit"].take();
        let landing = landing.as_str().unwrap().to_owned();
        Self { remote: generated.remote, clone, plain, done, landing, old, init, sync }
    }
}
