//! Small named histories, and the people who make them.

use std::fs;

use rstest::fixture;
use serde_json::Value;

use crate::support::{Repo, World, world};

/// Forty different lines, from `NAME 1` on.
pub fn numbered(name: &str) -> String {
    (1..=40).map(|n| format!("{name} {n}\n")).collect()
}

/// A repository with `app` and `lib`, of numbered lines, and a binary `logo`.
#[fixture]
pub fn code(world: World) -> Repo {
    world.at("").git("init -q ben");
    let repo = world.at("ben");
    repo.write("lib", numbered("lib"));
    repo.write("logo", b"\0one");
    repo.commit("app", numbered("app"));
    repo
}

/// Changes the work tree: the line `old` of a file becomes `new`.
pub fn replace(repo: &Repo, path: &str, old: &str, new: &str) {
    let text = fs::read_to_string(repo.path.join(path)).unwrap();
    assert!(text.lines().any(|line| line == old), "{path} has no line {old:?}");
    let lines = text.lines().map(|line| format!("{}\n", if line == old { new } else { line }));
    repo.write(path, lines.collect::<String>());
}

/// Commits a change to one line.
pub fn edit(repo: &Repo, path: &str, old: &str, new: &str) {
    replace(repo, path, old, new);
    repo.git(&format!("commit -qam 'Edit {old}'"));
}

/// Two commits: one to line 10 of `app`, and one to line 10 of `lib`.
pub fn two_commits(repo: &Repo) {
    edit(repo, "app", "app 10", "app ten");
    edit(repo, "lib", "lib 10", "lib ten");
}

pub fn one_commit(repo: &Repo) {
    edit(repo, "app", "app 10", "app ten");
}

/// The change of [`one_commit`] after one to the next line, so that its fingerprints differ.
pub fn one_commit_beside_another(repo: &Repo) {
    edit(repo, "app", "app 11", "app eleven");
    one_commit(repo);
}

/// Somebody else's commit, far from the lines that any work changes.
pub fn elsewhere(repo: &Repo) {
    edit(repo, "app", "app 38", "app 38, and more");
}

/// Does `work` on a new branch, and returns to `main`.
pub fn branch(repo: &Repo, name: &str, work: impl FnOnce(&Repo)) {
    repo.git(&format!("switch -qc {name}"));
    work(repo);
    repo.git("switch -q main");
}

pub fn tip(repo: &Repo) -> String {
    repo.git("rev-parse HEAD")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    Merge,
    FastForward,
    Rebase,
    Squash,
}

/// Lands a branch on the one that is checked out, and returns the new tip.
pub fn land(repo: &Repo, branch: &str, by: By) -> String {
    match by {
        By::Merge => repo.git(&format!("merge -q --no-ff {branch}")),
        By::FastForward => repo.git(&format!("merge -q --ff-only {branch}")),
        By::Rebase => repo.git(&format!("cherry-pick HEAD..{branch}")),
        By::Squash => {
            repo.git(&format!("merge -q --squash {branch}"));
            repo.git("commit -qm Squashed")
        }
    };
    tip(repo)
}

/// Takes commits back in one commit, whose message does not say so.
pub fn undo_quietly(repo: &Repo, commits: &str) -> String {
    repo.git(&format!("revert -n {commits}"));
    repo.git("commit -qam Tidy");
    tip(repo)
}

/// The one result of `landed`.
pub fn ask(repo: &Repo, args: &str) -> Value {
    repo.board(&format!("--json landed {args}")).json()["results"][0].take()
}

fn joined(words: [&Value; 2]) -> String {
    words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" by ")
}

/// Such as `landed by squash`, or `absent`.
pub fn verdict(repo: &Repo, args: &str) -> String {
    let result = ask(repo, args);
    joined([&result["verdict"], &result["method"]])
}

/// Such as `done by squash`, or `submitted`.
pub fn standing(repo: &Repo, id: &str) -> String {
    let card = repo.card(id);
    joined([&card["state"], &card["observation"]["method"]])
}

/// How many observations of a card apply.
pub fn observations(repo: &Repo, id: &str) -> usize {
    let card = repo.card(id);
    let events = card["events"].as_array().unwrap().iter();
    events.filter(|event| event["kind"] == "observe" && event["applied"] != false).count()
}

/// Ana works on cards. Ben lands her branches with plain git and never pushes them, so the remote
/// looks as a forge's does once a branch is deleted.
pub struct Project {
    pub remote: Repo,
    pub ana: Repo,
    pub ben: Repo,
}

#[fixture]
pub fn project(code: Repo) -> Project {
    code.git("clone -q --bare -c uploadpack.allowFilter=true . ../remote.git");
    code.git("remote add origin ../remote.git");
    let remote = code.world.at("remote.git");
    Project { ana: remote.clone_as("ana", ""), ben: code, remote }
}

impl Project {
    /// Ana starts a card, and does `work` on the new branch `fix`.
    pub fn start(&self, work: impl FnOnce(&Repo)) -> String {
        let id = self.ana.id("start --new Fix");
        self.ana.git("switch -qc fix");
        work(&self.ana);
        id
    }

    /// As [`Self::start`]; then she submits it, shares the board and hands Ben the branch.
    pub fn submit(&self, work: impl FnOnce(&Repo)) -> String {
        let id = self.start(work);
        self.ana.board("done").ok();
        self.hand_over();
        id
    }

    pub fn hand_over(&self) {
        self.ana.board("sync").ok();
        self.ben.git("fetch -q ../ana +fix:fix");
    }

    /// Ben does something to the trunk, and pushes it.
    pub fn push<T>(&self, change: impl FnOnce(&Repo) -> T) -> T {
        let result = change(&self.ben);
        self.ben.git("push -qf origin main");
        result
    }

    /// Ben lands `fix`: on a trunk that has moved on, unless by a fast-forward.
    pub fn land(&self, by: By) -> String {
        self.push(|ben| {
            if by != By::FastForward {
                elsewhere(ben);
            }
            land(ben, "fix", by)
        })
    }

    /// A new clone, which has only what the trunk reaches, and no board yet.
    pub fn runner(&self, name: &str) -> Repo {
        self.remote.clone_as(name, "")
    }
}

/// Fetches and audits, and returns the card's [`standing`].
pub fn audited(repo: &Repo, id: &str) -> String {
    let run = repo.board("--json audit --fetch");
    assert!(run.json()["flags"].is_array(), "{run}");
    standing(repo, id)
}

/// The one flag that a command raises, which must exit with `code`.
#[track_caller]
pub fn flag(repo: &Repo, command: &str, code: i32) -> Value {
    let run = repo.board(&format!("--json {command}")).exits(code);
    let mut flags = run.json()["flags"].take();
    assert_eq!(flags.as_array().map(Vec::len), Some(1), "{run}");
    flags[0].take()
}
