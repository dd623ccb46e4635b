//! Moving the trunk to a merge that has passed.

use crate::error::{Code, Error, Result};
use crate::git::{Network, Oid, Push, PushKind, Pushed, Repo, Signature};
use crate::ops::Board;
use crate::project::Trunk;

/// Moves the trunk to `merge` if it is still at `tip`, and says whether it did. A push or a
/// fast-forward checks that too, since `merge` does not descend from any later commit of the trunk.
pub fn move_trunk(board: &Board, trunk: &Trunk, tip: Oid, merge: Oid) -> Result<bool> {
    let repo = &board.project.repo;
    if let Some(remote) = &trunk.source(repo) {
        repo.upload_lfs_files(remote, &trunk.branch_remotes(repo, &trunk.branch), tip, merge)?;
        let push = Push {
            kind: PushKind::Code,
            remote,
            target: &format!("refs/heads/{}", trunk.branch),
            expected: Some(tip),
            commit: merge,
            network: Network::Attended,
        };
        return match repo.push(&push)? {
            Pushed::Accepted => Ok(true),
            Pushed::LostRace(_) => Ok(false),
            Pushed::Refused(refusal) => {
                let hint = if refusal.is_of_ref {
                    "open a pull request with `git board done --open-pr`, and land again"
                } else {
                    "mend that and land again, or link a pull request with `git board done --pr NUMBER`"
                };
                Err(Error::new(Code::Remote, refusal.describe(remote, &trunk.branch)).hint(hint))
            }
        };
    }
    if repo.is_mid_operation(&trunk.branch) {
        let message = format!("{} is being rebased or bisected", trunk.branch);
        return Err(Error::new(Code::Busy, message).hint("finish or abort that, then land again"));
    }
    let checkout = repo
        .worktrees()?
        .into_iter()
        .find(|worktree| worktree.branch.as_ref() == Some(&trunk.branch));
    let Some(checkout) = checkout else {
        let by = Signature::new(&board.project.actor(), "git-board@invalid", crate::env::now());
        return repo.swap_ref(&trunk.ref_name(), Some(tip), merge, Some((&by, "git board land")));
    };
    let holder = Repo::at(&checkout.path)?;
    if holder.workdir().is_none() {
        let message = format!(
            "{} is checked out in the main worktree, and git does not say where that is",
            trunk.branch
        );
        return Err(Error::new(Code::Git, message).hint("run `git board land` there"));
    }
    match holder.fast_forward(merge) {
        Ok(()) => Ok(true),
        Err(_) if repo.read_ref(&trunk.ref_name())? != Some(tip) => Ok(false),
        Err(error) => Err(error.hint(format!(
            "the trunk is checked out in {}; commit or stash the changes there",
            checkout.path.display()
        ))),
    }
}
