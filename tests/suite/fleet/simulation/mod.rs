//! A fleet on real git, judged against what really happened.
//!
//! `GIT_BOARD_FLEET=WORKERS,CLONES,CARDS,SEED` sets its size, and `GIT_BOARD_BENCH_BINARY` the build.
//! The seed fixes the plan and each worker's dice; the system's scheduler decides the races.
#![allow(clippy::disallowed_methods, clippy::print_stdout)]

mod worker;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use fastrand::Rng;
use git_board::model::rules::readiness;
use git_board::model::{Action, Card, State};
use git_board::store::Record;
use rstest::rstest;
use serde_json::Value;
use worker::{Fate, Worker};

use super::{HOUR, at_once};
use crate::spine::steps::stored_cards;
use crate::spine::steps::{store, tip};
use crate::support::{BINARY, Repo, Run, Team, team};

/// What the workers did and were told, kept apart from the board.
#[derive(Default)]
struct Truth {
    fates: BTreeMap<Fate, usize>,
    notes: Vec<String>,
    /// The claims that were said not to be provisional, and the cards that such a claim now has.
    confirmed: Vec<String>,
    owned: BTreeSet<String>,
    reverted: BTreeSet<String>,
}

/// For each branch that landed, the trunk's tip before and after.
type Landings = HashMap<String, (String, String)>;

struct Fleet {
    program: PathBuf,
    /// A checkout of the remote's trunk that knows nothing of the board.
    forge: Mutex<(Repo, Landings)>,
    truth: Mutex<Truth>,
}

impl Fleet {
    fn board(&self, repo: &Repo, args: &str) -> Run {
        repo.run(&format!("'{}' --json {args}", self.program.display()))
    }

    fn truth(&self) -> MutexGuard<'_, Truth> {
        self.truth.lock().unwrap()
    }

    fn claimed(&self, answer: &Value, fate: Fate) {
        let (mut truth, card) = (self.truth(), &answer["card"]);
        *truth.fates.entry(fate).or_default() += 1;
        if answer["provisional"] == false {
            assert!(truth.owned.insert(card["id"].as_str().unwrap().into()), "two owners: {card}");
            truth.confirmed.push(card["claim"]["id"].as_str().unwrap().into());
        }
    }

    fn land(&self, branch: &str, method: u8) {
        let (forge, landings) = &mut *self.forge.lock().unwrap();
        let before = forge.git("rev-parse HEAD");
        forge.git(&match method {
            0 => format!("merge -q --no-ff --no-edit {branch}"),
            1 => format!("cherry-pick ..{branch}"),
            _ => format!("merge -q --squash {branch}"),
        });
        if method > 1 {
            forge.git("commit -qm Squashed");
        }
        landings.insert(branch.to_owned(), (before, forge.git("rev-parse HEAD")));
        forge.git(&format!("update-ref -d refs/heads/{branch}"));
    }

    fn revert(&self, id: &str, branch: &str) {
        let (forge, landings) = &*self.forge.lock().unwrap();
        let (before, after) = &landings[branch];
        for commit in forge.git(&format!("rev-list --first-parent {before}..{after}")).lines() {
            forge.git(&format!("revert --no-edit -m 1 {commit}"));
        }
        self.truth().reverted.insert(id.to_owned());
    }

    /// Syncs until all clones agree, checks the board against the truth, and returns its cards.
    fn inspect(&self, remote: &Repo, clones: &[Repo]) -> Vec<Card> {
        let agree = (0..6).any(|_| {
            clones.iter().for_each(|clone| drop(self.board(clone, "sync").ok()));
            clones.iter().all(|clone| tip(clone) == tip(remote))
        });
        assert!(agree, "the clones never agree");
        let all: Vec<_> = clones.iter().map(|clone| stored_cards(&store(clone))).collect();
        assert!(all.iter().all(|cards| *cards == all[0]), "the clones' cards differ");
        let (log, _) = store(&clones[0]).read(|view| view.history(None, None)).unwrap();
        let truth = self.truth();

        let applied: BTreeSet<_> =
            log.iter().filter(|r| r.applied).map(|r| r.event.id.as_str()).collect();
        assert!(
            truth.confirmed.iter().all(|claim| applied.contains(claim.as_str())),
            "a claim was lost"
        );
        let (warnings, notes): (Vec<_>, Vec<_>) = log
            .iter()
            .filter_map(note)
            .partition(|(_, text)| text.starts_with("An earlier attempt"));
        let notes: Vec<_> = notes.into_iter().map(|(_, text)| text).collect();
        assert_eq!(notes.len(), truth.notes.len());
        assert!(truth.notes.iter().all(|text| notes.contains(&text.as_str())), "a note was lost");

        let files = remote.git("ls-tree -r --name-only main work");
        let landed: Vec<_> = files.lines().filter_map(|path| path[5..].split_once('/')).collect();
        for card in &all[0] {
            let id = card.id.as_str();
            if matches!(card.state, State::Done | State::Landed) {
                let branch = card.claim.as_ref().and_then(|claim| claim.branch.as_deref());
                assert!(landed.contains(&(id, branch.unwrap())), "falsely confirmed: {card:?}");
            } else if landed.iter().any(|&(of, _)| of == id) {
                // Where one attempt landed and another was reverted, the card has been to a person.
                let is_told =
                    warnings.iter().any(|&(of, _)| of == id) || truth.reverted.contains(id);
                assert!(is_told, "landed unnoticed: {card:?}");
            }
        }
        all.into_iter().next().unwrap()
    }
}

fn note(record: &Record) -> Option<(&str, &str)> {
    let Action::Note { text } = &record.event.action else { return None };
    Some((record.event.card.as_ref()?.as_str(), text))
}

/// Each task waits for up to two earlier ones.
fn plan(cards: usize, rng: &mut Rng) -> String {
    let task = |n: usize| {
        let blockers = if n < cards / 2 { 0 } else { rng.usize(1..3) };
        let after: String =
            (0..blockers).map(|_| format!(" (after: T{})", rng.usize(..n))).collect();
        format!("- [ ] T{n}{after}\n")
    };
    (0..cards).map(task).collect()
}

#[rstest]
fn a_fleet_finishes_its_cards_truthfully(team: Team) {
    let size = std::env::var("GIT_BOARD_FLEET").unwrap_or("6,2,12,1".into());
    let size: Vec<usize> = size.split(',').map(|n| n.parse().unwrap()).collect();
    let [workers, clones, cards, seed] = size[..] else { panic!("expected four numbers") };
    let (mut rng, remote) = (Rng::with_seed(seed as u64), team.remote);
    let program =
        PathBuf::from(std::env::var_os("GIT_BOARD_BENCH_BINARY").unwrap_or(BINARY.into()));
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [program.with_file_name("")].into_iter().chain(std::env::split_paths(&inherited));
    let path = std::env::join_paths(path).unwrap();
    remote.git("worktree add -q ../forge main");
    let forge = Mutex::new((remote.cd("../forge"), HashMap::new()));
    let fleet = Fleet { program, forge, truth: Mutex::default() };

    let clone = |n| remote.clone_as(&format!("clone{n}"), "").with_env("PATH", &path);
    let clones: Vec<_> = (0..clones).map(clone).collect();
    let overseer = &clones[0];
    overseer.write("../plan.md", plan(cards, &mut rng));
    fleet.board(overseer, "plan ../plan.md").ok();
    fleet.board(overseer, "sync").ok();
    clones.iter().for_each(|clone| drop(fleet.board(clone, "init").ok()));
    let worker = |n| Worker::new(n, &clones[n % clones.len()], rng.fork());
    let mut workers: Vec<_> = (0..workers).map(worker).collect();

    // A shift lasts until nothing is ready. Then leases run out, and a person sees to what needs one.
    for shift in 1..100 {
        workers.iter_mut().for_each(Worker::seat);
        at_once(&mut workers, |worker| worker.work(&fleet));
        let mut left = fleet.inspect(&remote, &clones);
        left.retain(|card| card.state != State::Done);
        let mut truth = fleet.truth();
        println!(
            "shift {shift}: {} left, {} confirmed claims, {:?}",
            left.len(),
            truth.confirmed.len(),
            truth.fates
        );
        if left.is_empty() {
            assert!(truth.fates.len() > 4, "too little went wrong");
            assert!(truth.confirmed.len() >= cards / 2, "too few claims reached the remote");
            assert_eq!(fleet.board(overseer, "verify").ok().json()["verified"], cards);
            let (log, _) = store(overseer).read(|view| view.history(None, None)).unwrap();
            let is_lost = |r: &&Record| !r.applied && matches!(r.event.action, Action::Start(_));
            println!("{} events, {} lost claims", log.len(), log.iter().filter(is_lost).count());
            return;
        }
        truth.owned.clear();
        remote.world.wait(50 * HOUR);
        for card in left {
            let command = match card.state {
                State::Landed => "done".into(),
                State::Submitted | State::Reverted => "reopen".into(),
                _ if readiness::is_exhausted(&card) => format!("edit --body Retry{shift}"),
                _ => continue,
            };
            fleet.board(overseer, &format!("{command} {}", card.id)).ok();
        }
        fleet.board(overseer, "sync").ok();
    }
    panic!("the fleet never finished");
}
