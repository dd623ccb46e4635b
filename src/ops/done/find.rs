//! Finding the work that `done` is to submit.

use crate::attribution::{Choices, WorkFinder};
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::git::{Repo, WorktreeStatus, oid};
use crate::landing::{LandingFinder, Question};
use crate::model::rules::review::{self, Reviewed};
use crate::model::rules::{old_work, state};
use crate::model::text::some_of;
use crate::model::{Action, Card, Delivery, Presence, Sha, State, Time, Work};
use crate::ops::refusals::{self, wrong_state};
use crate::ops::{Board, Notice};
use crate::project::Trunk;

pub struct Found {
    pub work: Work,
    /// It is this worktree's work, so what is uncommitted here matters.
    pub is_local: bool,
    /// The delivery that it takes the place of.
    pub replacing: Option<Delivery>,
    /// It mends a delivery that has more to follow, and so has more to follow too.
    pub is_earlier_delivery: bool,
}

/// The card's own commits, or those that `revisions` name.
pub fn work(board: &Board, card: &Card, revisions: &[String]) -> Result<Found> {
    let project = &board.project;
    let is_told = !revisions.is_empty();
    let mut landed = None;
    if let Some(subject) = card.subject().filter(|_| card.state == State::Landed && !is_told) {
        landed = board
            .store
            .read(|view| view.work(subject))?
            .map(|work| as_present_delivery(card, work));
    }
    let names_edited_copy = names_edited_copy(board, card, revisions);
    match state::at(card, project.now) {
        _ if project.has_claimed(card) || names_edited_copy => {}
        _ if let Some(landed) = landed => return Ok(Found { is_local: false, ..landed }),
        State::Open | State::Held | State::Landed if is_told => {}
        State::Started | State::Submitted => return Err(refusals::claimed(project, card)),
        _ => return Err(wrong_state(card)),
    }
    let found = board.store.read(|view| {
        let finder = WorkFinder::new(project, view);
        if !is_told {
            return own_work(board, &finder, card);
        }
        let work = finder.named_work(card, revisions)?;
        if names_edited_copy {
            return Ok(Found { is_local: false, ..as_present_delivery(card, work) });
        }
        let has_head = |delivery: &&Delivery| {
            let earlier = delivery.submission.as_ref().filter(|_| delivery.target == card.target);
            earlier.is_some_and(|earlier| earlier.more && earlier.head == work.head)
        };
        let Some(again) = card.deliveries.iter().find(has_head) else {
            return Ok(Found {
                work,
                is_local: true,
                replacing: card.last_delivery().cloned(),
                is_earlier_delivery: false,
            });
        };
        // Naming a delivery's head submits all of it again, to say whether more will follow.
        let whole = again.subject().map(|subject| view.work(subject)).transpose()?.flatten();
        Ok(Found {
            work: whole.unwrap_or(work),
            is_local: true,
            replacing: Some(again.clone()),
            is_earlier_delivery: false,
        })
    });
    match found.or_else(|error| landed.ok_or(error)) {
        Ok(found) => Ok(found),
        Err(error) => Err(explain_absence(board, card, error)?),
    }
}

fn as_present_delivery(card: &Card, work: Work) -> Found {
    let replacing = card.delivery().cloned();
    Found {
        work,
        is_local: true,
        is_earlier_delivery: replacing.as_ref().is_some_and(Delivery::has_more),
        replacing,
    }
}

fn own_work(board: &Board, finder: &WorkFinder<'_>, card: &Card) -> Result<Found> {
    let mended = delivery_being_mended(board, finder, card)?;
    let replacing = mended.or(card.last_delivery());
    let (work, choices) = finder.attribute(card, replacing)?;
    report_choices(board, card, &work, &choices);
    Ok(Found {
        work,
        is_local: true,
        replacing: replacing.cloned(),
        is_earlier_delivery: mended.is_some(),
    })
}

/// Says which commits counted, or did not, where the worker may have expected otherwise.
fn report_choices(board: &Board, card: &Card, work: &Work, choices: &Choices) {
    let Choices { in_doubt, left_to, left_out, dropped, between, has_moved } = choices;
    let name_them = format!("`git board done {} --commit A..B` names its commits instead", card.id);
    let list = |commits: &[Sha]| some_of(commits.iter().map(Sha::short));
    let say = |text: String| board.notify(Notice::Info(text));
    if *has_moved {
        let branch = work.branch.as_deref().unwrap_or("HEAD");
        say(format!("The work goes on in {branch}, so that is submitted; {name_them}."));
    }
    if !in_doubt.is_empty() {
        let commits = list(in_doubt);
        say(format!(
            "Counted as this card's, though not made here since its start: {commits}; {name_them}."
        ));
    }
    if let Some((other, _)) = left_to.first() {
        let commits = some_of(left_to.iter().map(|(_, commit)| commit.short()));
        say(format!("Left to {other}, as made for that card: {commits}; {name_them}."));
    }
    if !left_out.is_empty() {
        let commits = list(left_out);
        say(format!(
            "Left out, since another branch or card had them first: {commits}; {name_them}."
        ));
    }
    if !dropped.is_empty() {
        let commits = list(dropped);
        say(format!("Left out, since the work has gone on without them: {commits}; {name_them}."));
    }
    if !between.is_empty() {
        let message = format!(
            "another card's commits lie between this card's, so `land` can take neither alone: {}",
            list(between)
        );
        board.notify(Notice::Warning(Error::new(Code::CannotTell, message).hint(
            "put each card's commits together with `git rebase -i`, or merge the whole branch",
        )));
    }
}

/// The delivery, with more to follow it, that new commits mend instead of following.
///
/// That is one which was reverted; or which waits on the branch that is checked out, and has failed a
/// review or a gate, has lost commits, or was left for another branch.
fn delivery_being_mended<'c>(
    board: &Board,
    finder: &WorkFinder<'_>,
    card: &'c Card,
) -> Result<Option<&'c Delivery>> {
    if let Some(reverted) =
        card.delivery().filter(|delivery| delivery.has_more() && card.state == State::Reverted)
    {
        return Ok(Some(reverted));
    }
    for delivery in card
        .deliveries
        .iter()
        .filter(|delivery| delivery.has_more() && delivery.observation.is_none())
    {
        let Some(submission) = &delivery.submission else { continue };
        let checked_out = board.project.repo.head()?.branch;
        if submission.branch != checked_out || checked_out.is_none() {
            continue;
        }
        let has_failed = submission.unproven
            || submission.setback().is_some()
            || matches!(review::of(card, submission.print), Reviewed::Failed(_));
        if has_failed
            || finder.branch(card)? != checked_out
            || finder.rebased(card, submission)?.is_none_or(|now| now.print != submission.print)
        {
            return Ok(Some(delivery));
        }
    }
    Ok(None)
}

/// Whether the one revision ends at the trunk commit that this clone has flagged as the card's work with
/// edits. Anybody may settle that, since the card's worker may be long gone.
fn names_edited_copy(board: &Board, card: &Card, revisions: &[String]) -> bool {
    let likely = board.store.flags().of(card).and_then(|flag| flag.landing.likely.as_ref());
    match (revisions, likely) {
        ([revision], Some(likely)) => {
            let newest = revision.rsplit_once("..").map_or(revision.as_str(), |(_, end)| end);
            board.project.repo.resolve(newest) == Some(oid(likely))
        }
        _ => false,
    }
}

/// Adds the likeliest cause to the refusal of a card in which no work was found.
fn explain_absence(board: &Board, card: &Card, error: Error) -> Result<Error> {
    let status = board.project.repo.status()?;
    check_committed(&board.project.repo, &status)?;
    let untracked = status.untracked();
    Ok(if error.code != Code::NoWork {
        error
    } else if !untracked.is_empty() {
        Error { message: format!("{error}; untracked: {}", some_of(untracked)), ..error }
    } else if let Some(hint) = board.store.read(|view| refusals::only_parts(view, card))? {
        error.hint(hint)
    } else {
        error
    })
}

pub fn check_committed(repo: &Repo, status: &WorktreeStatus) -> Result<()> {
    let changed = repo.changes_to_commit(status)?;
    if changed.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::Uncommitted, format!("uncommitted changes to {}", some_of(changed)))
        .hint("commit or stash them, then run `git board done` again"))
}

/// The trunk commit that brought the work, if the trunk had that before the card existed.
pub fn landing_before_card(
    board: &Board,
    trunk: &Trunk,
    card: &Card,
    work: &Work,
) -> Result<Option<Sha>> {
    let repo = &board.project.repo;
    let Some(tip) = trunk.tip else { return Ok(None) };
    let question = Question { work, since: Time(0) };
    let found = LandingFinder::new(repo, tip, board.project.progress()).works(&[question])?.pop();
    let landing = match found {
        Some(found) if found.verdict == Presence::Landed => found.commit,
        // A shallow or partial clone may see no more than that the trunk has the commit.
        Some(found)
            if found.verdict == Presence::Unknown
                && none_if_unknown(repo.reaches(tip, oid(&work.head)))? == Some(true) =>
        {
            Some(work.head.clone())
        }
        _ => None,
    };
    let Some(landing) = landing else { return Ok(None) };
    let created = board
        .store
        .read(|view| view.events_but_notes(&card.id))?
        .into_iter()
        .rfind(|record| record.applied);
    let Some(created) = created.map(|record| record.event) else { return Ok(None) };
    let had_landing = |commit: Option<&Sha>| match commit {
        Some(commit) => none_if_unknown(repo.reaches(oid(commit), oid(&landing))),
        None => Ok(None),
    };
    let trunk_then =
        if let Action::Create(draft) = &created.action { draft.trunk.as_ref() } else { None };
    let facts = old_work::Facts {
        card_created: card.created,
        committed: repo.commit(oid(&landing))?.time,
        on_trunk_then: had_landing(trunk_then)?,
        checked_out_then: had_landing(created.origin.as_ref())? == Some(true),
    };
    Ok(old_work::predates_card(facts).then_some(landing))
}
