//! The folder `.git/board/NAME`, and the files in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{
    AuditCursor, ClaimBaseline, Flags, ImportMark, LastFetch, LocalFile, Outputs, RemoteMemory,
    SessionMemory,
};
use crate::error::{Code, Context, Error, Result};
use crate::files::children;
use crate::git::{self, Repo};
use crate::model::rules::batches::TrackRecord;
use crate::model::secrets::Masker;
use crate::model::{Card, CardId, Sha, Sighting, Time, token};
use crate::store::lock::Lock;

const BRANCHES: &str = "branches";
const SESSIONS: &str = "agents";
const PUSH_FAILURE: &str = "push-failure";
/// In the folder that all boards share.
pub(super) const HOOK_FAILURES: &str = "hook-failures";

/// One board's local files. All worktrees of a clone share them.
#[derive(Clone)]
pub struct Local {
    repo: Rc<Repo>,
    name: String,
    dir: PathBuf,
}

impl Local {
    /// The name of [`Self::root`] in the git directory.
    pub(super) const FOLDER: &str = "board";
    /// The files of the board that `board.name` picks.
    pub fn find(repo: Rc<Repo>) -> Result<Self> {
        let name = repo.config("board.name").unwrap_or_else(|| "main".into());
        if !git::is_valid_name(&name) || name.contains('/') {
            return Err(Error::new(Code::InvalidInput, format!("{name:?} cannot name a board"))
                .hint("set `board.name` to one word that could name a branch"));
        }
        Ok(Self { dir: Self::root(&repo).join(&name), repo, name })
    }

    /// The folder that holds every board's local files.
    pub fn root(repo: &Repo) -> PathBuf {
        repo.common_dir().join(Self::FOLDER)
    }

    /// The board's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(in crate::store) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn repo(&self) -> &Repo {
        &self.repo
    }

    fn file<T: Serialize + DeserializeOwned>(&self, name: impl AsRef<Path>) -> LocalFile<'_, T> {
        LocalFile::new(&self.repo, self.dir.join(name))
    }

    /// The state of the trunk at the last audit.
    pub fn audit_cursor(&self) -> LocalFile<'_, AuditCursor> {
        self.file("cursor")
    }

    /// As [`Self::audit_cursor`], for a branch that cards are aimed at.
    pub fn target_cursor(&self, branch: &str) -> LocalFile<'_, AuditCursor> {
        self.file(format!("targets/{}", token(&[branch.as_bytes()])))
    }

    /// When an audit last succeeded.
    pub fn last_audit(&self) -> LocalFile<'_, Time> {
        self.file("audited")
    }

    /// Read these through `Store::flags`, which also has those that could not be saved.
    pub(in crate::store) fn flags(&self) -> LocalFile<'_, Flags> {
        self.file("flags")
    }

    pub fn has_flags(&self) -> bool {
        self.flags().exists()
    }

    /// The cycles that edits in two clones, or an import, were found to have made.
    pub fn cycles(&self) -> LocalFile<'_, Vec<Vec<CardId>>> {
        self.file("cycles")
    }

    /// How the last claim of a card that began in this clone began.
    pub fn claim_baseline(&self, card: &CardId) -> LocalFile<'_, ClaimBaseline> {
        self.file(format!("claims/{card}"))
    }

    /// The baseline of the card's present claim, if that began in this clone.
    pub fn baseline_of(&self, card: &Card) -> Option<ClaimBaseline> {
        let claim = card.claim.as_ref()?;
        self.claim_baseline(&card.id).load().filter(|baseline| baseline.claim == claim.id)
    }

    /// When this clone saw the claims that are dated in its future. `Store::set_sightings` writes it.
    pub fn sightings(&self) -> LocalFile<'_, BTreeMap<CardId, Sighting>> {
        self.file("sightings")
    }

    /// The card that a worktree claimed last.
    pub fn last_card(&self, worktree: &str) -> LocalFile<'_, CardId> {
        self.file(format!("worktrees/{worktree}"))
    }

    /// How recent cards fared in the merge queue.
    pub fn track_record(&self) -> LocalFile<'_, TrackRecord> {
        self.file("landing/record")
    }

    /// Exists if `setup` last failed on this commit, as the tip of the trunk or of a target.
    pub fn failed_setup(&self, commit: &Sha) -> LocalFile<'_, bool> {
        self.file(format!("landing/failed-setups/{commit}"))
    }

    /// Holds the name of a branch that this clone made for a card, until `prune` has dealt with it.
    pub fn made_branch(&self, branch: &str) -> LocalFile<'_, String> {
        self.file(format!("{BRANCHES}/{}", token(&[branch.as_bytes()])))
    }

    pub fn made_branches(&self) -> BTreeSet<String> {
        children(&self.dir.join(BRANCHES))
            .iter()
            .filter_map(|file| self.file(file).load())
            .collect()
    }

    /// Exists once the user has been offered the git hooks, or has chosen for or against them.
    pub fn hooks_settled(&self) -> LocalFile<'_, bool> {
        self.file("hooks-settled")
    }

    /// When events were last exchanged with the remote in both directions.
    pub fn last_sync(&self) -> LocalFile<'_, Time> {
        self.file("synced")
    }

    /// What is known of the board at the ref `target` of a remote.
    pub fn remote(&self, remote: &str, target: &str) -> LocalFile<'_, RemoteMemory> {
        self.file(format!("remotes/{}", token(&[remote.as_bytes(), target.as_bytes()])))
    }

    pub fn last_fetch(&self) -> LocalFile<'_, LastFetch> {
        self.file("remotes/last-fetch")
    }

    /// How far the issues of a GitHub repository have been imported under the name `tracker`.
    pub fn import_mark(&self, tracker: &str, repository: &str) -> LocalFile<'_, ImportMark> {
        self.file(format!("imports/{}", token(&[tracker.as_bytes(), repository.as_bytes()])))
    }

    /// When a push of the board was last started in the background.
    pub fn last_push(&self) -> LocalFile<'_, Time> {
        self.file("last-push")
    }

    /// As [`Self::last_push`], for the pushes that renew one worktree's claims.
    pub fn last_renewal_push(&self, worktree: &str) -> LocalFile<'_, Time> {
        self.file(format!("renewals/{worktree}"))
    }

    /// Why the last background push failed, until a push succeeds.
    pub fn push_failure(&self) -> LocalFile<'_, String> {
        self.file(PUSH_FAILURE)
    }

    /// Where a background push writes its messages, as plain text.
    pub fn push_log(&self) -> PathBuf {
        self.dir.join("last-push.log")
    }

    /// What the runs that were made in this clone printed.
    pub fn outputs(&self) -> Outputs<'_> {
        Outputs::new(&self.repo, self.dir.join("output"))
    }

    /// When [`Self::outputs`] was last searched for output that has expired.
    pub fn last_output_expiry(&self) -> LocalFile<'_, Time> {
        self.file("output-expired")
    }

    /// What one conversation of a coding agent has been told.
    pub fn session(&self, id: &str) -> LocalFile<'_, SessionMemory> {
        self.file(format!("{SESSIONS}/{}", token(&[id.as_bytes()])))
    }

    /// Removes the files of sessions that have been silent for a month.
    pub fn expire_sessions(&self) {
        const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);
        for file in fs::read_dir(self.dir.join(SESSIONS)).into_iter().flatten().flatten() {
            let age = file.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > KEPT) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    /// Deletes the files of past messages that have one of `secrets`. Losing one does little harm.
    pub(in crate::store) fn remove_messages_with(&self, secrets: &Masker) -> Result<()> {
        let sessions = fs::read_dir(self.dir.join(SESSIONS)).into_iter().flatten().flatten();
        let others = [
            self.push_log(),
            self.dir.join(PUSH_FAILURE),
            Self::root(&self.repo).join(HOOK_FAILURES),
        ];
        let logs =
            crate::files::walk(&self.logs_dir()).into_iter().flatten().map(|it| it.into_path());
        for path in sessions.map(|file| file.path()).chain(others).chain(logs) {
            if fs::read(&path).is_ok_and(|content| secrets.mask(&content).is_some()) {
                fs::remove_file(&path).cannot(format_args!("remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Waits for this clone's other writers of the board.
    pub(in crate::store) fn write_lock(&self) -> Result<Lock> {
        Lock::wait(&self.repo, &self.dir)
    }

    /// Waits for this clone's other fetches and pushes, so that an older fetch cannot overwrite the
    /// tracking ref that a newer one wrote.
    pub fn network_lock(&self) -> Result<Lock> {
        Lock::wait(&self.repo, &self.dir.join("remotes"))
    }

    /// The prefix of the refs that keep submitted commits from `git gc`.
    ///
    /// They are directly under `refs/`, like `refs/stash`, since `git push --mirror` leaves only such
    /// refs out. In a folder they would publish commits that were deleted or amended.
    pub fn pins(&self) -> String {
        format!("refs/board-pins+{}+", self.name)
    }

    /// The folder in which version 0.1.0 keeps its pins.
    pub fn old_pins(&self) -> String {
        format!("refs/board-pins/{}/", self.name)
    }
}
