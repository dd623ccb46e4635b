//! A card's whole life: start, work, done, a landing and a revert, seen from two clones.

use serde_json::json;

use super::project::{APP, Setup, Style};
use crate::support::Repo;

#[derive(Clone, Copy, Debug)]
pub enum Landing {
    /// By `git board land`.
    Land,
    /// By somebody else's squash, with plain git.
    Squash,
}

pub fn whole_flow(setup: &Setup, landing: Landing) {
    let Setup { user, other, .. } = setup;
    user.board("init").ok();
    let id = user.id("add 'Mend the app'");
    user.board("sync").ok();

    let checkout = start(setup, &id);
    commit(setup, &checkout, "first\nstill broken\nlast\n");
    assert_eq!(checkout.refusal("done"), "gate_failed");
    let head = commit(setup, &checkout, "first\nmended\nlast\n");
    let submission = checkout.json("done")["card"]["submission"].take();
    assert_eq!(submission["head"], head);
    assert_eq!(submission["commits"], 2);
    assert_eq!(submission["proof"]["tree"], checkout.git("rev-parse HEAD^{tree}"));

    // The trunk moves meanwhile, so that landing needs a real merge.
    other.commit("docs/news.txt", "News\n");
    push_trunk(setup);
    match landing {
        Landing::Land => drop(user.board(&format!("land {id}")).ok()),
        Landing::Squash => squash(setup, &checkout),
    }
    user.board("sync").ok();
    assert_eq!(user.state(&id), "done");
    other.git(&format!("pull -q --ff-only {} main", setup.trunk_remote));
    assert!(std::fs::read_to_string(other.path.join(APP)).unwrap().contains("mended"));
    other.board("init").ok();
    assert_agrees(other, &id, "done");
    if setup.style == Style::Worktree {
        user.board("prune").ok();
    }

    other.git("revert --no-edit -m 1 HEAD");
    push_trunk(setup);
    user.board("sync").ok();
    assert_eq!(user.state(&id), "reverted");
    other.board("sync").ok();
    assert_agrees(other, &id, "reverted");

    assert_unharmed(setup);
    (setup.check)(setup);
}

/// Starts the card, and returns the checkout to work in.
fn start(Setup { user, style, .. }: &Setup, id: &str) -> Repo {
    if *style == Style::Branch {
        user.git("switch -qc work");
    }
    let flag = if *style == Style::Worktree { "--worktree" } else { "" };
    let started = user.json(&format!("start {id} {flag}"));
    assert_eq!(started["provisional"], false);
    user.cd(started["worktree"].as_str().unwrap_or("."))
}

fn commit(setup: &Setup, checkout: &Repo, content: &str) -> String {
    checkout.write(APP, content);
    if setup.style == Style::Jj {
        checkout.run("jj commit -m Work").ok();
    } else {
        checkout.git("commit -qam Work");
    }
    checkout.git("rev-parse HEAD")
}

fn squash(setup: &Setup, checkout: &Repo) {
    // The hooks send the board too. `sync` comes first, so that no push outlasts this step.
    checkout.board("sync").ok();
    checkout.git(&format!("push -q {} HEAD:refs/heads/proposed", setup.push_to));
    setup.other.git(&format!("fetch -q {} proposed", setup.fetch_from));
    setup.other.git("merge -q --squash FETCH_HEAD");
    setup.other.git("commit -qm 'Mend the app (#1)'");
    push_trunk(setup);
}

/// Pushes with no hooks, so that the user's clone is the first to see what has happened.
fn push_trunk(setup: &Setup) {
    setup.other.git(&format!("push -q --no-verify {} main", setup.trunk_remote));
}

#[track_caller]
fn assert_agrees(clone: &Repo, id: &str, state: &str) {
    let verified = clone.json("verify");
    assert_eq!([&verified["moved"], &verified["flags"]], [&json!([]); 2], "{verified}");
    assert_eq!(clone.state(id), state);
}

fn assert_unharmed(Setup { user, style, .. }: &Setup) {
    user.git("fsck --strict --no-dangling");
    let worktrees = user.git("worktree list --porcelain");
    assert_eq!(worktrees.matches("worktree ").count(), 1, "{worktrees}");
    if *style != Style::Worktree {
        assert_eq!(user.git("status --porcelain --ignored -- . :!.jj"), "");
    }
}
