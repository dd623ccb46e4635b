//! A generated board, as a `git fast-import` stream.

use std::fmt::Write;

use fastrand::Rng;
use git_board::model::{CardId, EventId, Time, message};
use serde_json::{Value, json};

use crate::history::{self, prose};

const ACTORS: [&str; 4] = ["ana", "ben", "agent-1", "agent-2"];
const LABELS: [&str; 6] = ["bug", "feature", "docs", "api", "ui", "infra"];

pub fn card_id(card: usize) -> CardId {
    CardId::derive(&[&card.to_le_bytes()])
}

pub struct Log {
    pub stream: String,
    lines: Vec<String>,
    events_per_commit: usize,
    events: usize,
    clock: i64,
    /// The trunk's tip.
    trunk: String,
    random: Rng,
}

impl Log {
    pub fn new(events_per_commit: usize, clock: i64, root: &str) -> Self {
        let (stream, lines, trunk) = (String::new(), Vec::new(), root.to_owned());
        let random = Rng::with_seed(11);
        let mut log = Self { stream, lines, events_per_commit, events: 0, clock, trunk, random };
        log.push(None, json!({"kind": "trunk", "branch": "main"}));
        log
    }

    pub fn push(&mut self, card: Option<usize>, mut event: Value) -> EventId {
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

    pub fn flush(&mut self) {
        let origin = self.trunk.clone().try_into().unwrap();
        let text = message::compose(
            "events",
            &std::mem::take(&mut self.lines),
            Some(&origin),
            Default::default(),
        );
        let by = format!("committer ana <ana@example.com> {} +0000", self.clock);
        writeln!(self.stream, "commit refs/board/main\n{by}\ndata {}\n{text}", text.len()).unwrap();
    }

    pub fn create(&mut self, card: usize) -> EventId {
        let random = &mut self.random;
        let after = (card > 20 && card.is_multiple_of(4)).then(|| card - random.usize(1..20));
        let length = random.usize(10..80);
        let mut event = json!({
            "kind": "create",
            "title": prose(random, 6),
            "body": prose(random, length),
            "priority": random.u8(..5),
            "labels": random.choose_multiple(LABELS, card % 3),
            "after": Vec::from_iter(after.map(card_id)),
        });
        // One card in a hundred is open and overdue, so the inbox grows with the board.
        if card % 100 == 13 {
            event["due"] = json!(Time(self.clock));
        }
        let created = self.push(Some(card), event);
        if card.is_multiple_of(2) {
            self.note(card);
        }
        created
    }

    pub fn note(&mut self, card: usize) {
        let text = prose(&mut self.random, 20);
        self.push(Some(card), json!({"kind": "note", "text": text}));
    }

    /// A passing run of the gate.
    pub fn run_gate(&mut self, card: usize, head: &str) {
        let random = &mut self.random;
        let run = json!({
            "kind": "evidence", "gate": "test", "definition": "0123456789abcdef",
            "command": "cargo test", "tree": head.chars().rev().collect::<String>(), "stage": "work",
            "exit": 0, "millis": random.u32(..100_000), "passed": true,
            "stdout": {"bytes": random.u32(..50_000)}, "stderr": {"bytes": random.u32(..5000)},
        });
        self.push(Some(card), run);
    }

    /// A claim, a note, and the submission of one commit on top of the trunk.
    pub fn submit(
        &mut self,
        card: usize,
        created: &EventId,
        head: &str,
        files: &[usize],
    ) -> EventId {
        let (base, branch) = (self.trunk.clone(), format!("card-{card}"));
        let start = json!({
            "kind": "start", "over": created, "lease": 14_400, "branch": branch, "trunk": base,
        });
        let claim = self.push(Some(card), start);
        self.clock += 60;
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
        self.push(Some(card), json!({"kind": "submit", "claim": claim, "work": work}))
    }

    /// The submission of the trunk's next commit, and its confirmation.
    pub fn finish(&mut self, card: usize, created: &EventId, head: &str, files: &[usize]) {
        let subject = self.submit(card, created, head, files);
        self.trunk = head.to_owned();
        let observe = json!({
            "kind": "observe", "subject": subject, "state": "done", "method": "ancestry",
            "commit": head, "committed": Time(self.clock), "trunk": head,
        });
        self.push(Some(card), observe);
    }

    /// Notes on a card of a board that exists, one a commit.
    pub fn notes(tip: &str, card: &str, count: usize, origin: &str) -> String {
        let mut log = Self::new(1, jiff::Timestamp::now().as_second(), origin);
        (log.stream, log.events) = (format!("reset refs/board/main\nfrom {tip}\n"), 1 << 30);
        for _ in 0..count {
            let text = prose(&mut log.random, 20);
            log.push(None, json!({"kind": "note", "card": card, "text": text}));
        }
        log.stream
    }
}
