//! A worker, who is not always honest, lucky or online.

use fastrand::Rng;

use super::Fleet;
use crate::fleet::offline;
use crate::support::{Repo, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Lands,
    /// It commits, and is never heard of again.
    Dies,
    /// Its branch is merged, but it never said `done`.
    DiesAfterPushing,
    /// It says `done`, and its work goes nowhere.
    Lies,
    IsReverted,
    /// It gives the card back, and its branch is merged all the same.
    GivesUp,
    /// It claims, works and submits without the remote.
    IsOffline,
}

const MISHAPS: [Fate; 6] = [
    Fate::Dies,
    Fate::DiesAfterPushing,
    Fate::Lies,
    Fate::IsReverted,
    Fate::GivesUp,
    Fate::IsOffline,
];

pub struct Worker {
    name: String,
    clone: Repo,
    tree: Option<Repo>,
    rng: Rng,
    jobs: usize,
    first: Option<Fate>,
}

impl Worker {
    pub fn new(n: usize, clone: &Repo, rng: Rng) -> Self {
        let (name, first) = (format!("w{n}"), MISHAPS.get(n).copied());
        Self { clone: clone.actor(&name), name, tree: None, rng, jobs: 0, first }
    }

    /// Gives a new or dead worker a worktree.
    pub fn seat(&mut self) {
        let name = format!("{}-at-{}", self.name, self.jobs);
        self.tree.get_or_insert_with(|| self.clone.worktree(&name));
    }

    /// Takes cards until it dies, or none is ready.
    pub fn work(&mut self, fleet: &Fleet) {
        let mut retries = 0;
        while let Some(tree) = self.tree.clone() {
            self.jobs += 1;
            let branch = format!("{}-job-{}", self.name, self.jobs);
            // The first workers begin with a mishap each, so that a small run has them all.
            let fate = match self.first {
                Some(fate) => fate,
                None if self.rng.u8(..5) == 0 => self.rng.choice(MISHAPS).unwrap(),
                None => Fate::Lands,
            };
            let tree = if fate == Fate::IsOffline { offline(&tree) } else { tree };
            // Given a name, git reads it twice, and another worker's fetch can come between.
            let base = tree.git("rev-parse origin/main");
            tree.git(&format!("switch -q -c {branch} {base}"));
            let answer = fleet.board(&tree, "start --next --lease 48h").json();
            match answer["error"]["code"].as_str() {
                // These come from losing a race, so they cannot go on for long.
                Some("stale_base" | "busy") if retries < 50 => {
                    retries += 1;
                    continue;
                }
                Some("nothing_ready" | "nothing_left") => return,
                code => assert_eq!(code, None, "{answer}"),
            }
            self.first = None;
            retries = 0;
            fleet.claimed(&answer, fate);
            let id = answer["card"]["id"].as_str().unwrap();
            self.carry_out(fleet, &tree, id, &branch, fate, answer["provisional"] == true);
        }
    }

    fn carry_out(
        &mut self,
        fleet: &Fleet,
        tree: &Repo,
        id: &str,
        branch: &str,
        fate: Fate,
        is_provisional: bool,
    ) {
        // Only a provisional claim can be lost. The winner then has the card, or has moved it on.
        let is_lost = |run: &Run| {
            let code = &run.json()["error"]["code"];
            is_provisional && (code == "claimed" || code == "wrong_state")
        };
        let succeeds = |command: &str| {
            let run = fleet.board(tree, &format!("{command} {id}"));
            assert!(run.code == Some(0) || is_lost(&run), "{run}");
            run.code == Some(0)
        };
        fleet.board(tree, &format!("note {id} {branch}")).ok();
        fleet.truth().notes.push(branch.to_owned());
        if fate == Fate::Lies {
            let run = fleet.board(tree, &format!("done {id}")).exits(1);
            assert!(run.json()["error"]["code"] == "no_work" || is_lost(&run), "{run}");
        }
        for part in 0..self.rng.u8(1..3) {
            tree.commit(&format!("work/{id}/{branch}"), format!("{branch} {part}\n"));
        }
        let may_land = match fate {
            Fate::Dies | Fate::DiesAfterPushing => {
                self.tree = None;
                fate == Fate::DiesAfterPushing && !is_provisional
            }
            Fate::GivesUp => {
                fleet.truth().owned.remove(id);
                succeeds("release") && !is_provisional
            }
            _ => succeeds("done") && fate != Fate::Lies,
        };
        if may_land {
            tree.git(&format!("push -q origin {branch}"));
            fleet.land(branch, self.rng.u8(..3));
        }
        if may_land && fate == Fate::IsReverted {
            let run = fleet.board(tree, "sync");
            assert!(run.code == Some(0) || run.json()["error"]["code"] == "busy", "{run}");
            fleet.revert(id, branch);
        }
    }
}
