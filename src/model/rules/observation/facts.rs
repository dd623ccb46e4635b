//! What an observer gathers about one piece of work before it asks the rule.

use crate::model::rules::confirmation;
use crate::model::{Card, Fingerprint, Landing, Observation, Pull, Sha, Submission, Time};

/// Whose work was looked for.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Submission(&'a Submission),
    /// Work of the card's present claim that nobody has submitted.
    Unsubmitted {
        change: Fingerprint,
        is_on_own_branch: bool,
    },
    /// Work of a claim that has ended: it was released, held or taken over, or lost a race.
    EarlierAttempt,
}

#[derive(Clone, Debug)]
pub struct Facts<'a> {
    pub card: &'a Card,
    pub subject: Subject<'a>,
    pub now: Time,
    /// What this clone's history of the trunk says of the work.
    pub found: &'a Landing,
    /// Fingerprints cannot find the work, so the search was for the commit that this observation
    /// named as its landing.
    pub stand_in: Option<&'a Observation>,
    /// The observation in force, if there is one.
    pub prior: Option<&'a Prior>,
    /// None if the forge was not asked.
    pub forge: Option<&'a ForgeAnswer>,
    /// What a confirmation rests on. None if the work is not on the trunk, or if this clone lacks
    /// the objects to gather it.
    pub confirmation: Option<confirmation::Facts<'a>>,
    /// The submission's branch gained commits after it, and those are on the trunk too.
    pub later_commits_landed: bool,
    /// The work is stacked on another card's, which has yet to land.
    pub rests_on_unlanded: bool,
    /// The work was named with `--commit`, and the trunk had it before the card existed.
    pub predates_card: bool,
    /// The parent of the first commit of the likely edited copy, where that is several commits.
    pub likely_base: Option<&'a Sha>,
    /// Somebody asked for every confirmation to be derived again.
    pub is_verifying: bool,
    pub is_shallow: bool,
}

/// An observation in force, and how this clone's trunk compares with what its observer saw.
#[derive(Clone, Debug)]
pub struct Prior {
    pub seen: Observation,
    /// The commit that it names is on this clone's trunk.
    pub commit_is_on_trunk: bool,
    /// This clone has had that commit on the trunk, and has it there no more.
    pub saw_commit_go: bool,
    /// This clone has seen the trunk that the observer had, or a later one.
    pub has_seen_its_trunk: bool,
    /// The trunk was fetched no earlier than the board, so no observer has seen a later one.
    pub is_fresh: bool,
    /// This clone's last audit did not find the work on the trunk.
    pub was_last_missing: bool,
    /// It records a revert, and the landing that this clone finds comes before that commit.
    pub landing_precedes_it: bool,
    /// This clone is neither shallow nor partial, and has the work's commits.
    pub has_every_object: bool,
    /// What history says of a merge, later than the observation, that left its landing's change out.
    pub later_drop: Option<Landing>,
    /// Something gives a reason to doubt it: a new commit may revert it, or it is flagged already.
    pub is_in_question: bool,
}

impl Prior {
    /// Whether this clone may contradict the observer. One with an older trunk may not.
    pub(super) fn may_be_replaced(&self) -> bool {
        self.is_fresh || self.saw_commit_go || self.has_seen_its_trunk
    }
}

/// What the forge said when asked for a submission's pull request.
#[derive(Clone, Debug)]
pub enum ForgeAnswer {
    /// It did not answer, for the reason in the unknown verdict.
    Silent(Landing),
    /// It has no pull request that holds the submitted head.
    NoPull,
    Pull(Box<PullFacts>),
}

#[derive(Clone, Debug)]
pub struct PullFacts {
    pub pull: Pull,
    /// The branch that it is aimed at, if that is not the trunk.
    pub other_base: Option<String>,
    pub head: Sha,
    /// Its head is the submitted one, or descends from it.
    pub holds_submission: bool,
    pub merge_commit: Option<Sha>,
    /// What history says of the merge commit's change. None if that commit is not on this clone's trunk.
    pub merge_found: Option<Landing>,
}
