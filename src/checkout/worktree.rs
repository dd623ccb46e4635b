//! The worktrees of cards: making one, setting it up, and finding what removing it would lose.

use std::path::Path;

use super::spares::Spares;
use super::untracked::{self, Untracked, has_repository};
use super::{included, setup};
use crate::error::Result;
use crate::evidence::Echo;
use crate::files::{has_any_changed, has_changed, is_folder, mark_time};
use crate::git::{Oid, Repo};
use crate::model::checkout::CheckoutPolicy;
use crate::model::{RepoPath, token};
use crate::project::Project;
use crate::store::local::checkouts::{WorktreeState, worktree_state};

/// What the system or an interpreter writes unasked, in any project.
const BY_PRODUCTS: [&str; 2] = [".DS_Store", "__pycache__"];

/// A worktree to make, on a new branch.
pub struct NewWorktree<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    pub commit: Oid,
}

/// Makes a worktree with its submodules, the files of `.worktreeinclude` and any spare caches, and
/// sets it up. `register` runs as soon as it exists. If any step fails, nothing of it stays.
pub fn add_worktree(
    project: &Project,
    policy: &CheckoutPolicy,
    NewWorktree { path, branch, commit }: NewWorktree<'_>,
    echo: Echo,
    register: impl FnOnce(&Repo) -> Result<()>,
) -> Result<()> {
    let repo = &project.repo;
    // A `git fetch` or another `git worktree add` fails if it sees a half-made worktree.
    let mut lock = Some(project.local.network_lock()?);
    repo.add_worktree(path, branch, commit, |worktree| {
        register(worktree)?;
        lock = None;
        let filled = fill(repo, worktree, policy, echo);
        if filled.is_err() {
            lock = project.local.network_lock().ok();
        }
        filled
    })
}

fn fill(repo: &Repo, worktree: &Repo, policy: &CheckoutPolicy, echo: Echo) -> Result<()> {
    worktree.check_out_submodules(Some(repo))?;
    let beside = worktree.workdir().and_then(Path::parent).unwrap_or(worktree.git_dir());
    Spares::beside_worktrees_in(beside).hand_to(worktree, policy)?;
    let main = repo.main_worktree().and_then(|top| Repo::at(&top).ok());
    if let Some(users) = main.as_ref().or(repo.workdir().map(|_| repo)) {
        let files = included::copy(users, worktree, policy)?;
        if !files.is_empty() {
            let included = Some((files, mark_time(beside)?));
            worktree_state(worktree).save(&WorktreeState { included, ..Default::default() })?;
        }
    }
    set_up_worktree(worktree, policy, echo)
}

/// Runs `setup` in a card's worktree, unless it has succeeded there with the same command and the
/// same files as HEAD has. So a worktree can be switched to another card, and stay warm.
pub fn set_up_worktree(worktree: &Repo, policy: &CheckoutPolicy, echo: Echo) -> Result<()> {
    if policy.setup.is_none() {
        return Ok(());
    }
    let mut state = worktree_state(worktree).load().unwrap_or_default();
    let inputs = setup::inputs_at_head(worktree, policy)?;
    if let Some(last) = state.setup.take() {
        let is_there = last.made.iter().all(|path| worktree.path_of(path).exists());
        if last.inputs == inputs && is_there {
            return Ok(());
        }
        worktree_state(worktree).save(&state)?;
        let mut outdated = Untracked::find(worktree, policy)?.caches;
        outdated.retain(|cache| {
            let has_changed = || has_any_changed(&worktree.path_of(cache), last.finished);
            last.made.contains(cache) && !(has_repository(worktree, cache) && has_changed())
        });
        untracked::remove(worktree, &outdated)?;
    }
    let before = Untracked::find(worktree, policy)?.others;
    state.setup = setup::run(worktree, policy, inputs, echo, || Ok(()))?;
    if let Some(run) = &mut state.setup {
        // A folder that was there before may hold somebody's files.
        run.made.retain(|path| !before.contains(path));
    }
    worktree_state(worktree).save(&state)
}

/// Notes that a gate has just written these reports, so that they may go with the worktree.
pub fn note_reports(worktree: &Repo, reports: &[RepoPath]) -> Result<()> {
    if reports.is_empty() || !worktree.is_linked() {
        return Ok(());
    }
    let mut state = worktree_state(worktree).load().unwrap_or_default();
    state.reports.retain(|(path, _)| !reports.contains(path) && worktree.path_of(path).exists());
    let hashed = |path: &RepoPath| Some((path.clone(), hash_of(worktree, path)?));
    state.reports.extend(reports.iter().filter_map(hashed));
    worktree_state(worktree).save(&state)
}

fn hash_of(worktree: &Repo, file: &RepoPath) -> Option<String> {
    Some(token(&[&std::fs::read(worktree.path_of(file)).ok()?]))
}

/// What removing a clean worktree would destroy.
pub enum Loss {
    /// Another worktree or repository is inside it.
    Repository,
    /// Commits or a stash that only its copy of a submodule has.
    SubmoduleCommits,
    /// Files that git does not track, and that somebody may have made.
    Files(Vec<RepoPath>),
}

/// What would be lost with a worktree that `git status` calls clean. Caches are no loss. Nor is
/// a report that a gate wrote, or what `setup` made or `.worktreeinclude` brought, unless it has
/// changed since.
pub fn loss(worktree: &Repo, policy: &CheckoutPolicy) -> Result<Option<Loss>> {
    let untracked = Untracked::find(worktree, policy)?;
    if untracked.all().any(|path| has_repository(worktree, path))
        || worktree.has_embedded_repository()?
    {
        return Ok(Some(Loss::Repository));
    }
    if worktree.has_commits_only_in_submodules()? {
        return Ok(Some(Loss::SubmoduleCommits));
    }

    let state = worktree_state(worktree).load().unwrap_or_default();
    let main = worktree.main_worktree().unwrap_or_default();
    let is_from_setup = |path: &RepoPath| {
        state.setup.as_ref().is_some_and(|run| {
            let is_made = path.folders().chain([path.clone()]).any(|it| run.made.contains(&it));
            is_made && !has_any_changed(&worktree.path_of(path), run.finished)
        })
    };
    let is_copy = |path: &RepoPath| {
        state.included.as_ref().is_some_and(|(files, copied)| {
            let has_original = path.in_checkout(&main).symlink_metadata().is_ok();
            files.contains(path) && has_original && !has_changed(&worktree.path_of(path), *copied)
        })
    };
    let is_report = |path: &RepoPath| {
        let written = state.reports.iter().find(|(report, _)| report == path);
        written.is_some_and(|(_, hash)| hash_of(worktree, path).as_ref() == Some(hash))
    };
    let is_disposable = |path: &RepoPath| {
        BY_PRODUCTS.contains(&&*path.file_name())
            || is_report(path)
            || is_from_setup(path)
            || is_copy(path)
    };
    let mut files = untracked.others;
    files.retain(|path| has_file_that_is_not(&is_disposable, worktree, path));
    Ok((!files.is_empty()).then_some(Loss::Files(files)))
}

fn has_file_that_is_not(
    is_disposable: &impl Fn(&RepoPath) -> bool,
    worktree: &Repo,
    path: &RepoPath,
) -> bool {
    if is_disposable(path) {
        return false;
    }
    let on_disk = worktree.path_of(path);
    if !is_folder(&on_disk) || on_disk.read_dir().is_err() {
        return true;
    }
    let children = worktree.children_of(path);
    children.iter().any(|child| has_file_that_is_not(is_disposable, worktree, child))
}
