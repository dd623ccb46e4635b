//! A project whose gate runs whatever script a test gives it.

use std::fs;
use std::path::PathBuf;

use crate::support::{Repo, Run};

/// Commits a policy with this `[checkout]` table, and a gate that runs `~/gate`.
#[track_caller]
pub fn adopt(repo: &Repo, checkout: &str) {
    let gate = "[gates.test]\nrun = 'sh -e \"$HOME/gate\"'";
    repo.commit(".board.toml", format!("[checkout]\n{checkout}\n{gate}\n"));
    set_gate(repo, "true");
}

pub fn set_gate(repo: &Repo, script: &str) {
    fs::write(home(repo, "gate"), script).unwrap();
}

/// Runs `script` as the gate, on the trunk.
pub fn on_trunk(repo: &Repo, script: &str) -> Run {
    set_gate(repo, script);
    repo.board("run --trunk")
}

/// Asserts that `script` passes on the trunk at the first try.
#[track_caller]
pub fn passes(repo: &Repo, script: &str) -> String {
    let run = on_trunk(repo, script).ok();
    assert_eq!(run.stderr.matches("Running test").count(), 1, "{run}");
    run.stdout.trim().to_owned()
}

pub fn home(repo: &Repo, name: &str) -> PathBuf {
    repo.world.root().join("home").join(name)
}

/// How many lines a file in the home folder has.
pub fn lines(repo: &Repo, name: &str) -> usize {
    fs::read_to_string(home(repo, name)).unwrap_or_default().lines().count()
}

/// Commits a file through a filter that works only where the git directory has its key.
pub fn add_keyed_filter(repo: &Repo) {
    repo.write(".git/vault/key", "key");
    let filter = r#"test -f "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m"#;
    for name in ["clean", "smudge"] {
        repo.git(&format!("config filter.vault.{name} '{filter}'"));
    }
    repo.git("config filter.vault.required true");
    repo.write(".gitattributes", "secret filter=vault\n");
    repo.commit("secret", "plain\n");
}

/// Commits a submodule at `inner`, which has one of its own at `deep`.
pub fn add_submodule(repo: &Repo) {
    repo.world.init("deep", "");
    let library = repo.world.init("library", "");
    library.git("submodule -q add ../deep deep");
    library.commit(".gitignore", ".env\n");
    repo.git("submodule -q add ../library inner");
    repo.git("submodule -q update --init --recursive");
    repo.git("commit -qm Inner");
}

/// Starts a new card in a worktree of its own.
#[track_caller]
pub fn new_worktree(repo: &Repo) -> Repo {
    repo.cd(repo.board("start --new Work --worktree").ok().stdout.trim())
}

/// Commits a file in a card's worktree, and lands the card.
#[track_caller]
pub fn finish(worktree: &Repo) {
    let name = worktree.path.file_name().unwrap().to_str().unwrap();
    worktree.commit(name, name);
    let id = worktree.id("done");
    let main = worktree.cd(worktree.git("rev-parse --git-common-dir")).cd("..");
    main.actor("reviewer").board(&format!("review {id} --pass")).ok();
    worktree.board(&format!("land {id}")).ok();
}
