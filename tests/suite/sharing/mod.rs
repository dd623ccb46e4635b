//! A board goes only where its user sent it, and what was removed from it stays removed.

mod confidential;
mod consent;
mod random;
mod redactions;
mod rewrites;

use crate::support::Repo;

fn sync(clones: &[&Repo]) {
    for clone in clones {
        clone.board("sync").ok();
    }
}

/// Whether anything that a ref or a reflog reaches has the text.
fn reaches(repo: &Repo, text: &str) -> bool {
    repo.git("log --all --reflog --patch").contains(text)
}

/// Whether any object after `git gc`, or any local file of the board, has the text.
fn keeps(repo: &Repo, text: &str) -> bool {
    repo.git("gc -q --prune=now");
    crate::proof::steps::stores(repo, text)
}

/// A copy of a remote's refs. Its objects stay in the remote, which no test collects meanwhile.
struct Backup(String);

impl Backup {
    fn of(remote: &Repo) -> Self {
        Self(remote.git("rev-parse refs/board/main"))
    }

    fn restore(&self, remote: &Repo) {
        remote.git(&format!("update-ref refs/board/main {}", self.0));
    }
}
