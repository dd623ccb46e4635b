//! The project that every set-up begins with, and what a set-up tells the flow.

use crate::support::{Repo, World};

/// The file that the card changes.
pub const APP: &str = "src/app.txt";

/// The gate reads the work, and a file in a folder that the work does not touch.
pub const GATE: &str = "grep -q mended src/app.txt && grep -q guide docs/guide.txt";

/// How the user works on a card.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// On a new branch, in their checkout.
    Branch,
    /// In a worktree that `start --worktree` makes.
    Worktree,
    /// With jj, in their checkout.
    Jj,
}

pub struct Setup {
    /// The repository under test. It has no board yet.
    pub user: Repo,
    pub style: Style,
    /// Where the user pushes the card's branch.
    pub push_to: String,
    /// The second clone, whose owner can push to the trunk.
    pub other: Repo,
    /// The second clone's remote that has the trunk.
    pub trunk_remote: &'static str,
    /// Where the second clone fetches the card's branch.
    pub fetch_from: String,
    /// What else must be true at the end.
    pub check: fn(&Setup),
}

impl Setup {
    pub fn new(user: Repo, other: Repo) -> Self {
        Self {
            user,
            style: Style::Branch,
            push_to: "origin".into(),
            other,
            trunk_remote: "origin",
            fetch_from: "origin".into(),
            check: |_| (),
        }
    }

    /// Two clones of `server`. The user's is made with `options`.
    pub fn cloned(server: &Repo, options: &str) -> Self {
        Self::new(server.clone_as("ana", options), server.clone_as("ben", ""))
    }
}

pub fn write_policy(repo: &Repo, gate: &str) {
    repo.write(".board.toml", format!("[gates.test]\nrun = '{gate}'\n"));
}

/// The project, with its last files not yet committed. `options` are those of `git init`.
pub fn seed(world: &World, options: &str) -> Repo {
    let seed = world.init("seed", options);
    write_policy(&seed, GATE);
    seed.write(APP, "first\nbroken\nlast\n");
    seed.write("docs/guide.txt", "A guide\n");
    seed
}

/// Commits the seed's files, and returns a server that has them.
pub fn publish(seed: &Repo) -> Repo {
    seed.git("add -A");
    seed.git("commit -qm 'Add the project'");
    seed.git("clone -q --bare -c uploadpack.allowFilter=true . ../server.git");
    seed.world.at("server.git")
}

pub fn server(world: &World) -> Repo {
    publish(&seed(world, ""))
}

pub fn url(repo: &Repo) -> String {
    format!("file://{}", repo.path.display())
}
