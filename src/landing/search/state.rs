//! What a search knows so far, and the changes to it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, OidSet, Repo};
use crate::landing::differ::Differ;
use crate::landing::followed::{FollowedFile, advance_all, all_files};
use crate::landing::history::History;
use crate::landing::sought::SoughtWork;
use crate::landing::step::TrunkStep;
use crate::model::{Method, RepoPath};

/// Where the work is, as of the current step.
#[derive(Clone, Copy, PartialEq)]
pub enum WorkState {
    NotLanded,
    /// The head is an ancestor of the trunk, but this merge left out some or all of its change.
    Dropped {
        merge: Oid,
        wholly: bool,
    },
    Landed(Arrival),
    Removed(Removal),
}

/// The mainline commit that landed the work, and how it was recognised.
#[derive(Clone, Copy, PartialEq)]
pub struct Arrival {
    pub commit: Oid,
    pub method: Method,
}

/// A commit took landed work off the trunk again: all of it, or one of its commits.
#[derive(Clone, Copy, PartialEq)]
pub struct Removal {
    pub by: Oid,
    pub wholly: bool,
    pub kind: RemovalKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RemovalKind {
    /// The commit says that it reverts the work.
    Declared,
    /// It does not say so, but it came within seven days of the landing.
    Early,
    /// Neither, so this landing still counts.
    Outlived(Arrival),
}

/// What the search knows of one of the work's commits.
#[derive(Clone, Copy, Default)]
pub struct CommitState {
    pub is_on_trunk: bool,
    /// The trunk commit that makes the same change, while the rest of the work has yet to land.
    pub copy: Option<Oid>,
}

/// A step that the search visits, with the side commits that it brought in if it is a merge.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub step: &'a TrunkStep,
    pub sides: &'a [Arc<TrunkStep>],
}

/// What the search may have missed, because the clone lacks some objects.
#[derive(Clone, Copy, Default)]
pub struct Unreadable {
    /// Some comparison in the current step.
    pub in_this_step: bool,
    /// A step that may have landed the work.
    pub arrival: bool,
    /// A merge that may have dropped the work, or a commit that says that it reverts it.
    pub removal: bool,
    /// The step before the landing, which may have had the work already.
    pub before_landing: bool,
    /// A step without trees has passed, so the followed files may be out of date.
    pub versions: bool,
}

/// One walk along the trunk, in search of one piece of work.
///
/// It follows the work at two levels. `commits` and the fingerprints recognise a trunk commit that
/// makes or takes back exactly the same change. `files` holds the trunk's version of each file, and
/// recognises the work in whatever commits it comes and goes. A clone without the work's commits has
/// no files to follow until a fingerprint has matched, and then takes them from the landing.
///
/// A copy of a search can try one reading of a merge, and be thrown away if that leads nowhere.
#[derive(Clone)]
pub struct Search<'a> {
    pub repo: &'a Repo,
    pub differ: &'a Differ<'a>,
    pub history: &'a History,
    pub work: &'a SoughtWork<'a>,
    pub state: WorkState,
    pub files: Vec<FollowedFile>,
    /// One for each of `work.commits`.
    pub commits: Vec<CommitState>,
    /// The steps to visit: those that touch a file, or have the same paths as one of the changes.
    pub to_visit: BTreeSet<usize>,
    /// The indexes of `work.files` whose fingerprints some trunk commit has had.
    pub matched_files: HashSet<usize>,
    /// The paths whose changes survived a merge that dropped others.
    pub kept_paths: HashSet<RepoPath>,
    /// A merge that left out some of the work, which a side branch had without the head.
    pub copy_dropped_by: Option<Oid>,
    /// The first step that brought a copy of one of the commits.
    pub first_copy_step: Option<usize>,
    /// Every trunk commit that has brought the work or one of its commits. A revert may name any.
    pub brought_by: OidSet,
    /// The commit that last completed the work. Unlike an [`Arrival`], it may be a side commit.
    pub completed_at: Option<Oid>,
    /// The work has moved to other files, so its own no longer say whether the trunk has it.
    pub has_moved: bool,
    pub unreadable: Unreadable,
}

impl<'a> Search<'a> {
    pub fn new(
        repo: &'a Repo,
        differ: &'a Differ<'a>,
        history: &'a History,
        work: &'a SoughtWork<'a>,
    ) -> Self {
        let mainline = history.mainline();
        let mut to_visit = BTreeSet::from_iter(mainline.without_trees().iter().copied());
        to_visit.extend(work.changes().flat_map(|change| mainline.with_shape(change.shape)));
        to_visit.extend(work.listed_paths().flat_map(|path| mainline.touching(path)));
        Self {
            repo,
            differ,
            history,
            work,
            state: WorkState::NotLanded,
            files: Vec::new(),
            commits: vec![CommitState::default(); work.commits.len()],
            to_visit,
            matched_files: HashSet::new(),
            kept_paths: HashSet::new(),
            copy_dropped_by: None,
            first_copy_step: None,
            brought_by: OidSet::default(),
            completed_at: None,
            has_moved: false,
            unreadable: Unreadable::default(),
        }
    }

    /// Begins to follow the work's files as they changed from `base` to `head`, at the commit `at`.
    pub fn follow_files(&mut self, base: Option<Oid>, head: Oid, at: Option<Oid>) -> Result<()> {
        let listed: HashSet<_> = self.work.listed_paths().collect();
        let mut edits = self.repo.diff(base, head)?;
        edits.retain(|edit| listed.is_empty() || listed.contains(&edit.path.as_stored()));
        let mainline = self.history.mainline();
        self.to_visit.extend(edits.iter().flat_map(|edit| mainline.touching(&edit.path)));
        let changes = self.differ.visible_changes(&edits)?.into_iter();
        if at == Some(head) {
            self.files = changes.map(FollowedFile::after).collect();
        } else {
            self.files = changes.map(FollowedFile::before).collect();
            if at != base {
                self.jump_to(at)?;
            }
        }
        Ok(())
    }

    /// Takes the files to their versions in `commit`, or notes that they are out of date.
    pub fn jump_to(&mut self, commit: Option<Oid>) -> Result<()> {
        let jumped = self.files.iter_mut().try_for_each(|file| file.jump_to(self.repo, commit));
        self.unreadable.versions = none_if_unknown(jumped)?.is_none();
        Ok(())
    }

    /// Takes the files one step on.
    pub fn advance(&mut self, step: &TrunkStep) -> Result<()> {
        for new_path in advance_all(&mut self.files, self.differ, step)? {
            self.to_visit.extend(self.history.mainline().touching(&new_path));
        }
        Ok(())
    }

    pub fn are_all_files_present(&mut self) -> Result<bool> {
        all_files(&mut self.files, |file| file.is_present(self.differ))
    }

    /// Turns "cannot tell" into false, and notes that this step was not read in full.
    pub fn false_if_unreadable(&mut self, answer: Result<bool>) -> Result<bool> {
        let answer = none_if_unknown(answer)?;
        self.unreadable.in_this_step |= answer.is_none();
        Ok(answer == Some(true))
    }

    pub fn is_landed(&self) -> bool {
        matches!(self.state, WorkState::Landed(_))
    }

    pub fn is_partly_removed(&self) -> bool {
        matches!(self.state, WorkState::Removed(Removal { wholly: false, .. }))
    }

    /// The landing that counts: that of work which is on the trunk, or was outlived.
    pub fn arrival(&self) -> Option<Arrival> {
        match self.state {
            WorkState::Landed(arrival)
            | WorkState::Removed(Removal { kind: RemovalKind::Outlived(arrival), .. }) => {
                Some(arrival)
            }
            _ => None,
        }
    }

    /// Notes that `commit` completed the work. Outlived work that returns keeps its first landing,
    /// since that never ceased to count.
    pub fn mark_landed(&mut self, commit: Oid, method: Method) {
        let landing = self.history.arrival_step(commit).map_or(commit, |step| step.commit);
        let arrival = self.arrival().unwrap_or(Arrival { commit: landing, method });
        self.state = WorkState::Landed(arrival);
        self.brought_by.extend([commit, landing]);
        self.completed_at = Some(commit);
        self.has_moved = false;
        self.unreadable.arrival = false;
        self.unreadable.removal = false;
        self.commits.fill(CommitState { is_on_trunk: true, copy: None });
        self.files.iter_mut().for_each(FollowedFile::mark_landed);
    }

    pub fn mark_removed(&mut self, removal: Removal) {
        self.state = WorkState::Removed(removal);
        if removal.wholly {
            self.commits.fill(CommitState::default());
        }
    }

    pub fn mark_dropped(&mut self, merge: Oid) {
        self.state = WorkState::Dropped { merge, wholly: true };
        self.commits.fill(CommitState::default());
    }
}
