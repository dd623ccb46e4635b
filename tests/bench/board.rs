//! A project with a generated board: a bare remote, a clone that uses the board, and one that does not.

use std::fmt::Write;
use std::time::Duration;

use fastrand::Rng;
use git_board::model::{CardId, EventId, Time, message};
use serde_json::{Value, json};

use crate::history::{self, History, words};
use crate::lab::{Dir, Lab};
use crate::measure::Job;

const ACTORS: [&str; 4] = ["ana", "ben", "agent-1", "agent-2"];
const LABELS: [&str; 6] = ["bug", "feature", "docs", "api", "ui", "infra"];

#[derive(Clone)]
pub struct Project {
    pub remote: Dir,
    /// Has the board, the hooks, ten submitted cards, and a started one that is checked out.
    pub clone: Dir,
    /// Has never heard of the board.
    pub plain: Dir,
    /// A done card with notes.
    pub done: String,
    /// How long `git board init` took to fetch and index the board.
    pub init: Duration,
    /// How long the first sync took, which checks the confirmations that `init` put off.
    /// The largest board is spared that, which would take most of the benchmark's time.
    pub sync: Option<Duration>,
}

/// Of every twenty cards, eleven are done, eight open and one dropped.
fn is_done(card: usize) -> bool {
    card % 20 < 11
}

fn card_id(card: usize) -> CardId {
    CardId::derive(&[&card.to_le_bytes()])
}

impl Project {
    pub fn build(lab: &Lab, cards: usize) -> Self {
        eprintln!("building a board of {cards} cards");
        let remote = lab.bare(&format!("remote-{cards}.git"));
        let landings = (0..cards).filter(|&card| is_done(card)).count();
        let mut history = History::new(landings);
        let began = history.clock;
        let changes: Vec<_> = (0..landings).map(|_| history.advance()).collect();
        let commits = remote.import(&history.stream);

        let mut log = Log::new(if cards > 10_000 { 20 } else { 1 }, began, &commits[0]);
        let mut landings = commits[1..].iter().zip(&changes);
        for card in 0..cards {
            let created = log.create(card);
            if is_done(card) {
                let (head, files) = landings.next().unwrap();
                log.finish(card, &created, head, files);
            } else if card % 20 == 19 {
                log.push(
                    Some(card),
                    json!({"kind": "drop", "over": created, "reason": "Obsolete"}),
                );
            }
        }
        log.flush();
        remote.import(&log.stream);

        let [clone, plain] =
            ["clone", "plain"].map(|n| lab.clone(&remote, &format!("{n}-{cards}")));
        let init = Job::new(&clone, "git-board init").time();
        clone.submit_cards();
        clone.begin_card("current", &history::path(10));
        let sync = (cards <= 10_000).then(|| Job::new(&clone, "git-board sync").time());
        clone.git("push -q --no-verify origin refs/board/main");
        let status = clone.json("");
        assert_eq!(status["counts"]["done"], changes.len(), "{status}");
        assert_eq!([&status["malformed"], &status["attention_total"]], [0, 0], "{status}");
        // The same branches, so that the board is the only difference.
        plain.git(&format!("fetch -q -u '{}' +refs/heads/*:refs/heads/*", clone.path.display()));
        plain.git("switch -q current");
        Self { remote, clone, plain, done: card_id(cards / 40 * 20).to_string(), init, sync }
    }
}

/// A board's log, as a `git fast-import` stream.
struct Log {
    stream: String,
    lines: Vec<String>,
    events_per_commit: usize,
    events: usize,
    clock: i64,
    /// The trunk's tip.
    trunk: String,
    random: Rng,
}

impl Log {
    fn new(events_per_commit: usize, clock: i64, root: &str) -> Self {
        let (stream, lines, trunk) = (String::new(), Vec::new(), root.to_owned());
        let random = Rng::with_seed(11);
        let mut log = Self { stream, lines, events_per_commit, events: 0, clock, trunk, random };
        log.push(None, json!({"kind": "trunk", "branch": "main"}));
        log
    }

    fn push(&mut self, card: Option<usize>, mut event: Value) -> EventId {
        self.events += 1;
        let id = EventId::derive(&[&self.events.to_le_bytes()]);
        event["id"] = json!(id);
        event["at"] = json!(Time(self.clock));
        event["actor"] = json!(ACTORS[card.unwrap_or(0) % ACTORS.len()]);
        event["origin"] = json!(self.trunk);
        if let Some(card) = card {
            event["card"] = json!(card_id(card));
        }
        self.lines.push(message::encode(&event));
        if self.lines.len() == self.events_per_commit {
            self.flush();
        }
        id
    }

    fn flush(&mut self) {
        let origin = self.trunk.clone().try_into().unwrap();
        let text = message::compose("events", &std::mem::take(&mut self.lines), Some(&origin), 0);
        let by = format!("committer ana <ana@example.com> {} +0000", self.clock);
        writeln!(self.stream, "commit refs/board/main\n{by}\ndata {}\n{text}", text.len()).unwrap();
    }

    fn create(&mut self, card: usize) -> EventId {
        let random = &mut self.random;
        let after = (card > 20 && card.is_multiple_of(4)).then(|| card - random.usize(1..20));
        let length = random.usize(10..80);
        let event = json!({
            "kind": "create",
            "title": words(random, 6),
            "body": words(random, length),
            "priority": random.u8(..5),
            "labels": random.choose_multiple(LABELS, card % 3),
            "after": Vec::from_iter(after.map(card_id)),
        });
        let created = self.push(Some(card), event);
        if card.is_multiple_of(2) {
            self.note(card);
        }
        created
    }

    fn note(&mut self, card: usize) {
        let text = words(&mut self.random, 20);
        self.push(Some(card), json!({"kind": "note", "text": text}));
    }

    /// A claim, a note, a submission of the trunk's next commit, and its confirmation.
    fn finish(&mut self, card: usize, created: &EventId, head: &str, files: &[usize]) {
        let (base, branch) = (self.trunk.clone(), format!("card-{card}"));
        let start = json!({
            "kind": "start", "over": created, "lease": 14_400, "branch": branch, "trunk": base,
        });
        let claim = self.push(Some(card), start);
        (self.trunk, self.clock) = (head.to_owned(), self.clock + 60);
        self.note(card);
        // Ancestry confirms these cards, so their fingerprints need only the right form.
        let mut print = || format!("{:08x}:0:{:032x}", self.random.u32(..), self.random.u128(..));
        let whole = print();
        let file = |&file| json!({"path": history::path(file), "print": print()});
        let work = json!({
            "branch": branch, "head": head, "base": base, "floor": base, "print": whole,
            "commits": [{"sha": head, "print": whole}],
            "files": Vec::from_iter(files.iter().map(file)),
        });
        let subject =
            self.push(Some(card), json!({"kind": "submit", "claim": claim, "work": work}));
        let observe = json!({
            "kind": "observe", "subject": subject, "state": "done", "method": "ancestry",
            "commit": head, "committed": Time(self.clock), "trunk": head,
        });
        self.push(Some(card), observe);
    }
}
