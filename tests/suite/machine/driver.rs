//! Carries out a plan with the real program and real git, and compares each result with the model's.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::process::Output;
use std::time::Duration;

use serde_json::Value;

use super::commands::{Action, Base, CLONES, Command, Policy, Worker};
use super::model::{Model, Outcome, Work};
use super::plan::{Plan, Step};
use crate::support::{Repo, Run, World, world};

/// Far more than any command needs, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(60);

/// What went wrong, in words.
type Checked<T = ()> = Result<T, String>;

/// Runs a plan. A failure names the seed and the step, and lists every command up to there.
pub fn run(plan: &Plan) -> Checked {
    let mut driver = Driver::new(&plan.initial);
    let mut before = &plan.initial;
    for step in &plan.steps {
        let Step { worker, command, after, .. } = step;
        let number = after.step;
        writeln!(driver.transcript, "{number}. {worker}: {command:?}").unwrap();
        if let Err(fault) = driver.perform(before, step).and_then(|()| driver.compare_cards(step)) {
            let (seed, transcript) = (plan.seed, driver.transcript);
            return Err(format!("{transcript}\nseed {seed}, step {number}, {command:?}: {fault}"));
        }
        before = after;
    }
    Ok(())
}

struct Driver {
    world: World,
    worktrees: Vec<Repo>,
    /// A detached checkout of the remote itself, in which the trunk is changed by hand.
    forge: Repo,
    /// The trunk's tip before any card existed.
    old_trunk: String,
    /// The program's id for each of the model's cards.
    ids: Vec<String>,
    /// For each card, the trunk commit that last landed its work.
    landings: BTreeMap<usize, String>,
    transcript: String,
}

impl Driver {
    fn new(model: &Model) -> Self {
        let world = world();
        let old_trunk = world.init("seed", "").commit(".board.toml", policy_text(model));
        world.at("").git("clone -q --bare seed remote.git");
        let remote = world.at("remote.git");
        remote.git("worktree add -q --detach ../forge main");
        let mut worktrees = Vec::new();
        for number in 0..CLONES {
            let clone = remote.clone_as(&format!("worktree{}", 2 * number), "");
            clone.board("init").ok();
            clone.board("sync").ok();
            if !Worker::at(2 * number).has_hooks() {
                clone.git("config core.hooksPath nowhere");
            }
            let linked = clone.worktree(&format!("worktree{}", 2 * number + 1));
            worktrees.extend([clone, linked]);
        }
        let transcript = format!("The first policy is {:?}.\n", policy_text(model));
        let forge = world.at("forge");
        Self {
            world,
            worktrees,
            forge,
            old_trunk,
            ids: Vec::new(),
            landings: BTreeMap::new(),
            transcript,
        }
    }

    fn perform(&mut self, before: &Model, step: &Step) -> Checked {
        let repo = self.repo(step.worker);
        match step.command {
            Command::Add { after } => {
                let after =
                    after.map_or(String::new(), |card| format!(" --after {}", self.ids[card]));
                let answer =
                    self.board(&repo, &format!("add Card{}{after}", self.ids.len()), step.outcome)?;
                self.ids
                    .push(answer["card"]["id"].as_str().ok_or("the card has no id")?.to_owned());
                Ok(())
            }
            Command::StartNext => self.start(step, "--next", "origin/main"),
            Command::Card(card, action) => self.act(before, step, card, action),
            Command::SetPolicy(_) => self.change_trunk(&repo, |driver, forge| {
                driver.commit_file(forge, ".board.toml", &policy_text(&step.after), "-m Policy")
            }),
            Command::Sync { only_fetch } => {
                let previous = self.repo(Worker::at(2 * before.clone_number));
                self.git(&previous, "push -q origin +refs/heads/work/*:refs/heads/work/*")?;
                self.board(&previous, "sync", Outcome::Success)?;
                self.git(&repo, "fetch -q")?;
                if !only_fetch {
                    self.board(&repo, "sync", Outcome::Success)?;
                }
                Ok(())
            }
            Command::Wait { hours } => {
                self.world.wait(i64::from(hours) * 3600);
                Ok(())
            }
            Command::DeleteIndex => self.delete_index(step.worker),
        }
    }

    fn act(&mut self, before: &Model, step: &Step, card: usize, action: Action) -> Checked {
        let (repo, id) = (self.repo(step.worker), self.ids[card].clone());
        let work = before.cards[card].work.as_ref();
        let is_holder = before.cards[card].holder() == Some(step.worker);
        let args = match action {
            Action::Start(base) => {
                let base = match base {
                    Base::Trunk => "origin/main".to_owned(),
                    Base::OldTrunk => self.old_trunk.clone(),
                    Base::EarlierAttempt => branch_seen_by(step.worker, work.unwrap()),
                };
                return self.start(step, &id, &base);
            }
            Action::Commit | Action::Amend | Action::Reword | Action::Rebase => {
                self.change_branch(step, work.unwrap(), action)?;
                // With no hooks, a submission follows a rewritten branch only at the next audit.
                if action != Action::Commit && !step.worker.has_hooks() {
                    self.board(&repo, "sync", Outcome::Success)?;
                }
                return Ok(());
            }
            Action::Merge { squash } => {
                return self.merge(step.worker, card, work.unwrap(), squash);
            }
            Action::Revert | Action::Remove => {
                return self.undo(&repo, card, work.unwrap(), action);
            }
            Action::Note => format!("note {id} 'A note'"),
            Action::Done => format!("done {id}"),
            Action::DoneWithOldCommit => format!("done {id} --commit {}", self.old_trunk),
            Action::DoneWithNoCode => format!("done {id} --no-code 'Not needed'"),
            Action::Review { passed: true } => format!("review {id} --pass"),
            Action::Review { passed: false } => format!("review {id} --fail 'Not yet'"),
            Action::Verdict => format!("verdict {id}"),
            Action::Land { squash } => format!("land {id}{}", flag(squash, "squash")),
            Action::Hold { force } => format!("hold {id} Because{}", flag(force, "force")),
            Action::Release { force } => format!("release {id}{}", flag(force, "force")),
            Action::Drop { force } => format!("drop {id} Because{}", flag(force, "force")),
            Action::Reopen => format!("reopen {id}"),
        };
        if is_holder && args.starts_with("done") {
            self.check_out(&repo, work.unwrap())?;
        }
        self.board(&repo, &args, step.outcome)?;
        if matches!(action, Action::Land { .. }) && step.outcome == Outcome::Success {
            self.landings.insert(card, self.forge.git("rev-parse main"));
        }
        Ok(())
    }

    /// Checks `base` out and runs `start`. Only a claim that should succeed gets a branch.
    fn start(&mut self, step: &Step, args: &str, base: &str) -> Checked {
        let repo = self.repo(step.worker);
        let place = match step.outcome {
            Outcome::Started(card) => {
                format!("--no-track -c {}", branch(step.after.cards[card].work.as_ref().unwrap()))
            }
            _ => "--detach".to_owned(),
        };
        self.git(&repo, &format!("switch -q {place} {base}"))?;
        self.board(&repo, &format!("start {args}"), step.outcome).map(drop)
    }

    fn change_branch(&mut self, step: &Step, work: &Work, action: Action) -> Checked {
        let (repo, number) = (self.repo(step.worker), step.after.step);
        let (file, message) = (file_name(number), format!("-m 'Step {number}'"));
        self.check_out(&repo, work)?;
        match action {
            Action::Commit => self.commit_file(&repo, &file, &file, &message),
            Action::Amend => self.commit_file(&repo, &file, &file, "--amend --no-edit"),
            Action::Reword => self.git(&repo, &format!("commit -q --amend {message}")),
            _ => {
                self.change_trunk(&repo, |driver, forge| {
                    driver.commit_file(forge, &file, &file, &message)
                })?;
                self.git(&repo, "rebase -q origin/main")
            }
        }
    }

    fn merge(&mut self, worker: Worker, card: usize, work: &Work, squash: bool) -> Checked {
        let branch = branch(work);
        // If the branch is in another clone, the last sync pushed it.
        if work.worker.clone_number() == worker.clone_number() {
            self.git(&self.repo(work.worker), &format!("push -qf origin {branch}"))?;
        }
        self.change_trunk(&self.repo(worker), |driver, forge| {
            if squash {
                driver.git(forge, &format!("merge -q --squash {branch}"))?;
                driver.git(forge, "commit -qm Squashed")
            } else {
                driver.git(forge, &format!("merge -q --no-ff {branch}"))
            }
        })?;
        self.landings.insert(card, self.forge.git("rev-parse main"));
        Ok(())
    }

    fn undo(&mut self, repo: &Repo, card: usize, work: &Work, action: Action) -> Checked {
        self.change_trunk(repo, |driver, forge| {
            if action == Action::Revert {
                return driver
                    .git(forge, &format!("revert --no-edit -m 1 {}", driver.landings[&card]));
            }
            let files: Vec<_> = work.change.iter().copied().map(file_name).collect();
            driver.git(forge, &format!("rm -q {}", files.join(" ")))?;
            driver.git(forge, "commit -qm Tidy")
        })
    }

    /// Lets `commit` add to the remote's trunk, and then fetches in `repo`.
    fn change_trunk(
        &mut self,
        repo: &Repo,
        commit: impl FnOnce(&mut Self, &Repo) -> Checked,
    ) -> Checked {
        let forge = self.forge.clone();
        self.git(&forge, "reset -q --hard main")?;
        commit(self, &forge)?;
        self.git(&forge, "branch -f main")?;
        self.git(repo, "fetch -q")
    }

    fn commit_file(&mut self, repo: &Repo, file: &str, text: &str, options: &str) -> Checked {
        repo.write(file, text);
        self.git(repo, &format!("add {file}"))?;
        self.git(repo, &format!("commit -q {options}"))
    }

    fn check_out(&mut self, repo: &Repo, work: &Work) -> Checked {
        self.git(repo, &format!("switch -q {}", branch(work)))
    }

    /// Deletes the SQLite files, and none of the clone's other local state.
    fn delete_index(&self, worker: Worker) -> Checked {
        let folder = self.worktrees[2 * worker.clone_number()].path.join(".git/board/main");
        let mut deleted = 0;
        for entry in fs::read_dir(&folder).unwrap().map(Result::unwrap) {
            if entry.file_name().to_string_lossy().contains(".sqlite") {
                fs::remove_file(entry.path()).unwrap();
                deleted += 1;
            }
        }
        if deleted > 0 { Ok(()) } else { Err(format!("{} has no index", folder.display())) }
    }

    fn repo(&self, worker: Worker) -> Repo {
        self.worktrees[worker.worktree].actor(worker.actor)
    }

    /// Checks every card's state and owner, as the worker now sees them.
    fn compare_cards(&self, step: &Step) -> Checked {
        let run = run_checked(&self.repo(step.worker), "git-board --json list --all --limit 0")?;
        let answer = parse(&run)?;
        let listed = answer["cards"].as_array().ok_or_else(|| format!("no cards in:\n{run}"))?;
        if run.code != Some(0) || listed.len() != self.ids.len() {
            return Err(format!("expected {} cards:\n{run}", self.ids.len()));
        }
        for (number, (id, card)) in self.ids.iter().zip(&step.after.cards).enumerate() {
            let (state, owner) = card.shown();
            let state = format!("{state:?}").to_lowercase();
            let found = listed.iter().find(|listed| listed["id"] == *id).unwrap_or(&Value::Null);
            if found["state"] != state || found["owner"].as_str() != owner {
                let notices = &run.stderr;
                return Err(format!(
                    "card {number} should be {state} with owner {owner:?}, and is {found}\n{notices}"
                ));
            }
        }
        Ok(())
    }

    /// Runs `git board`, checks that it ends as expected, and returns its JSON.
    fn board(&mut self, repo: &Repo, args: &str, expected: Outcome) -> Checked<Value> {
        let run = self.run_recorded(repo, &format!("git-board --json {args}"))?;
        let answer = parse(&run)?;
        let (exit, has_right_answer) = match expected {
            Outcome::Success => (0, answer["error"].is_null()),
            Outcome::Started(card) => {
                (0, answer["card"]["id"] == self.ids[card] && answer["provisional"] == false)
            }
            Outcome::Verdict(verdict) => (exit_code(verdict), answer["verdict"] == verdict),
            Outcome::Refused(code) => (1, answer["error"]["code"] == code),
        };
        if run.code != Some(exit) || !has_right_answer {
            return Err(format!("expected {expected:?}, with exit code {exit}:\n{run}"));
        }
        Ok(answer)
    }

    fn git(&mut self, repo: &Repo, args: &str) -> Checked {
        let run = self.run_recorded(repo, &format!("git {args}"))?;
        if run.code == Some(0) { Ok(()) } else { Err(format!("git failed:\n{run}")) }
    }

    fn run_recorded(&mut self, repo: &Repo, line: &str) -> Checked<Run> {
        let folder = repo.path.file_name().unwrap().display();
        writeln!(self.transcript, "      {folder}$ {line}").unwrap();
        run_checked(repo, line)
    }
}

/// Runs a command line, which must neither abort nor outlast the deadline.
fn run_checked(repo: &Repo, line: &str) -> Checked<Run> {
    let words = shlex::split(line).unwrap();
    // Files, because a pipe that nobody reads would fill up and stop the command.
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| repo.world.root().join(name));
    let mut command = repo.command(&words[0]);
    command
        .args(&words[1..])
        .stdout(File::create(&stdout).unwrap())
        .stderr(File::create(&stderr).unwrap());
    let mut child = command.spawn().unwrap();
    let ended = git_board::git::wait_unless(&mut child, |waited| waited >= DEADLINE).unwrap();
    let has_stalled = ended.is_none();
    if has_stalled {
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();
    let output =
        Output { status, stdout: fs::read(stdout).unwrap(), stderr: fs::read(stderr).unwrap() };
    let run = Run::new(&repo.world, line, &output);
    if has_stalled {
        return Err(format!("still running after {DEADLINE:?}:\n{run}"));
    }
    // A hook hides the program's exit code from git, so its panic shows only on stderr.
    if run.code.is_none() || run.stderr.contains("panicked at") {
        return Err(format!("aborted with {status}:\n{run}"));
    }
    Ok(run)
}

fn parse(run: &Run) -> Checked<Value> {
    serde_json::from_str(&run.stdout).map_err(|error| format!("no JSON ({error}):\n{run}"))
}

fn exit_code(verdict: &str) -> i32 {
    match verdict {
        "PASS" => 0,
        "PASS-pending-gate" => 10,
        "FAIL" => 11,
        "NONE" => 12,
        "WAIT-PARENT" => 15,
        _ => unreachable!("the model never predicts {verdict}"),
    }
}

fn flag(is_set: bool, name: &str) -> String {
    if is_set { format!(" --{name}") } else { String::new() }
}

fn file_name(step: usize) -> String {
    format!("file{step}")
}

fn branch(work: &Work) -> String {
    format!("work/{}", work.branch)
}

fn branch_seen_by(worker: Worker, work: &Work) -> String {
    let is_local = worker.clone_number() == work.worker.clone_number();
    if is_local { branch(work) } else { format!("origin/{}", branch(work)) }
}

fn policy_text(model: &Model) -> String {
    let gate = if model.has_gate { "[gates.test]\nrun = 'exit 0'\n" } else { "" };
    let rest = match model.policy {
        Policy::ReviewOptional => "[review]\nrequired = false\n",
        Policy::ReviewRequired => "[review]\nrequired = true\n",
        Policy::Unreadable if model.step.is_multiple_of(2) => "<<<<<<< HEAD\n",
        Policy::Unreadable => "[review]\nrequired = true\n[no-such-table]\n",
    };
    format!("{gate}{rest}")
}
