//! Claiming in this clone, and then at the remote, until a claim stands.

use camino::Utf8PathBuf;

use super::choose::Chooser;
use super::claim::{Claimant, Switching};
use super::stack::Stack;
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::git::{Network, oid};
use crate::model::rules::assignment;
use crate::model::{Action, Card, Claim, CurrentCard, EarlierWork, Seconds, Sha};
use crate::observe::rework_details;
use crate::ops::add::{self, NewCard};
use crate::ops::worktree::{BranchPlan, PendingWorktree};
use crate::ops::{Board, Notice, WarnOnError, refusals, setup, sync};
use crate::store::{Assignee, Filter, Store};
use crate::sync::{Link, SyncReport};

/// How often `--next` may lose its pick to another clone.
const PICKS: usize = 100;
/// With each loss, `--next` draws from this many more cards.
const SPREAD: usize = 32;

#[derive(Clone)]
pub enum Target {
    Card(String),
    New(Box<NewCard>),
    /// The first ready card that passes the filter.
    Next(Filter),
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub lease: Seconds,
    /// Claim it for a new worktree, on a new branch from the trunk.
    pub worktree: bool,
    /// Switch this worktree to the card's own branch: a new branch at the target's
    /// tip, or the one that has the card's earlier work.
    pub own_branch: bool,
    /// [`Target::Next`] passes over the cards for which this holds.
    pub skips: fn(&Card) -> bool,
    /// Begin on the head that the card's blocker has submitted.
    pub stack: bool,
    /// Fetch a shared board first. A caller that polls need not do so each time.
    pub fetch: bool,
    /// Where the output of a new worktree's `setup` goes.
    pub echo: Echo,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            lease: Claim::DEFAULT_LEASE,
            worktree: false,
            own_branch: false,
            skips: |_| false,
            stack: false,
            fetch: true,
            echo: Echo::SILENT,
        }
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Started {
    pub card: CurrentCard,
    /// The board is shared and the remote does not have the claim, so another clone's may yet win.
    pub provisional: bool,
    /// The worktree that was made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Utf8PathBuf>,
}

/// Keeps the next card to those that are free for this actor, unless an assignee is asked for.
/// A card that is named is taken whomever it is assigned to, with a warning.
fn for_actor(board: &Board, target: &Target) -> Target {
    let assignee = Assignee::NobodyOr(assignment::names_of(&board.project.actor()));
    match target {
        Target::Next(filter) if filter.assignee == Assignee::Any => {
            return Target::Next(Filter { assignee, ..filter.clone() });
        }
        Target::Card(id) => {
            if let Ok(card) = board.card(id)
                && let Some(name) = &card.assignee
                && !(Filter { assignee, ..Filter::default() }).admits(&card)
            {
                let warning =
                    Error::new(Code::Claimed, format!("{} is assigned to {name}", card.id));
                board.notify(Notice::Warning(warning));
            }
        }
        _ => {}
    }
    target.clone()
}

pub fn start(board: &mut Board, target: &Target, options: Options) -> Result<Started> {
    let is_own = |id: &str| board.card(id).is_ok_and(|card| board.project.has_claimed(&card));
    if board.is_for_agent_in_slot() && !matches!(target, Target::Card(id) if is_own(id)) {
        board.refuse_in_slot("start another card")?;
    }
    let is_shared = board.shared_link()?.is_some();
    let link = if options.fetch { sync::fetch_in_passing(board)? } else { board.online_link()? };
    if let (Target::Card(_) | Target::Next(_), Some(absence)) = (target, board.absence()) {
        return Err(absence);
    }
    let target = &for_actor(board, target);
    let pending = options.worktree.then(|| PendingWorktree::new(&board.project)).transpose()?;
    let stack = match target {
        Target::Card(id) if options.stack => Stack::find(board, &board.card(id)?)?,
        _ => None,
    };
    if options.own_branch && !options.worktree {
        check_unchanged(board)?;
    }
    let mut has_asked_remote = false;
    let mut sought = Vec::new();
    for losses in 0..PICKS {
        let picked = pick(
            board,
            target,
            pending.as_ref(),
            stack.as_ref(),
            options,
            losses - sought.len(),
            &sought,
        );
        if let (Err(refusal), Target::Card(id), Some(link)) = (&picked, target, &link)
            && refusal.code == Code::Claimed
            && !has_asked_remote
        {
            // The claim in the way may be this clone's own, and about to lose to the real winner.
            has_asked_remote = true;
            publish(board, link, &board.card(id)?).warn_on_error(board);
            continue;
        }
        let (claimed, plan, overlap) = match picked? {
            Picked::Claimed { card, plan, overlap } => (card, plan, overlap),
            Picked::Lacks(work) => {
                fetch_earlier_work(board, &work);
                sought.push(work.head);
                continue;
            }
        };
        let is_published = link
            .as_ref()
            .is_some_and(|link| publish(board, link, &claimed).warn_on_error(board).is_some());
        let card = board.card(claimed.id.as_str())?;
        let is_same_claim = card.claim.as_ref().map(|claim| &claim.id)
            == claimed.claim.as_ref().map(|claim| &claim.id);
        let is_lost_to_copy = pending.is_none() && !board.project.has_claimed(&card);
        if !is_same_claim || is_lost_to_copy {
            match target {
                Target::Next(_) => continue,
                _ => return Err(refusals::claimed(&board.project, &card)),
            }
        }
        if let Some(overlap) = overlap {
            board.notify(Notice::Warning(overlap));
        }
        if !board.is_offline() {
            rework_details::fetch_missing(&board.project, &board.store, &card).warn_on_error(board);
        }
        setup::offer_hooks(board).warn_on_error(board);
        let mut worktree = None;
        match (pending, plan) {
            (Some(pending), Some(plan)) => {
                worktree = Some(pending.create(board, &card, &plan, options.echo)?)
            }
            (None, Some(plan)) => plan.switch_here(board, &card)?,
            (_, None) if stack.is_none() => _ = check_target(board, &card).warn_on_error(board),
            (_, None) => {}
        }
        return Ok(Started {
            card: card.at(board.now()),
            provisional: is_shared && !is_published,
            worktree,
        });
    }
    Err(Error::new(Code::Busy, "other clones kept taking the next card first").hint("try again"))
}

/// Refuses changes that a switch would carry into the next card's work.
fn check_unchanged(board: &Board) -> Result<()> {
    let changed = board.project.repo.status()?.changed();
    if changed.is_empty() {
        return Ok(());
    }
    let message = format!("this worktree has changes in {}", crate::model::text::some_of(changed));
    Err(Error::new(Code::InvalidInput, message).hint("commit or stash them"))
}

fn fetch_earlier_work(board: &Board, work: &EarlierWork) {
    let network = || Network::within(sync::NETWORK_LIMIT);
    // The warning below says what matters of a failure.
    let _ = sync::fetch_work(board, work.branch.as_deref(), &work.head, network);
    if board.project.repo.commit(oid(&work.head)).is_err() {
        let message = format!(
            "the card's earlier work, at {}, could not be fetched, so it begins afresh",
            work.head.short()
        );
        let warning =
            Error::new(Code::CannotTell, message).hint("its worker may not have pushed it");
        board.notify(Notice::Warning(warning));
    }
}

/// Fails for a card with a target if this checkout has trunk commits that the target lacks.
fn check_target(board: &Board, card: &Card) -> Result<()> {
    let project = &board.project;
    let Some(name) = card.target.as_deref() else { return Ok(()) };
    let tip = project.require_target_tip(Some(name))?;
    if let (Some(head), Some(trunk)) = (project.repo.head()?.commit, project.trunk_tip()?)
        && let Some(fork) = project.repo.merge_base(head, trunk)?
        && !project.repo.reaches(tip, fork)?
    {
        let target = project.target(Some(name))?.name();
        let message = format!(
            "{} is for {name}, and this checkout has commits of the trunk that {name} lacks",
            card.id
        );
        return Err(Error::new(Code::StaleBase, message)
            .hint(format!("begin with `git switch -c BRANCH {target}`")));
    }
    Ok(())
}

enum Picked {
    /// `overlap` is the warning if its scope overlaps another's.
    Claimed { card: Box<Card>, plan: Option<BranchPlan>, overlap: Option<Error> },
    /// Nothing was claimed, because the card's earlier work must be fetched first.
    Lacks(EarlierWork),
}

/// Picks and claims in one transaction. `sought` are the heads that were already asked for.
fn pick(
    board: &mut Board,
    target: &Target,
    pending: Option<&PendingWorktree>,
    stack: Option<&Stack>,
    options: Options,
    losses: usize,
    sought: &[Sha],
) -> Result<Picked> {
    let switching = match target {
        _ if options.own_branch => Switching::Always,
        Target::Card(_) if pending.is_none() => Switching::ToWorkUnlessOwnBranch,
        _ => Switching::ToWork,
    };
    let author = match pending {
        Some(pending) => pending.author(&board.project)?,
        None => board.project.worker()?,
    };
    board.write_as(&author, |project, transaction| {
        let view = transaction.view()?;
        let claimant =
            Claimant::new(project, pending, options.lease)?.on_top_of(stack).switching(switching);
        let chooser = Chooser::new(project, &view, &claimant, options.skips);
        let card = match target {
            Target::Card(id) => view.resolve(id)?,
            Target::New(new) => add::create(project, transaction, new)?,
            Target::Next(filter) if let Some(card) = chooser.own_rework(filter)? => card,
            Target::Next(filter) if losses > 0 => {
                let lot = usize::from(u16::from_le_bytes([author.entropy[0], author.entropy[1]]));
                chooser
                    .draw(filter, SPREAD * losses.min(8), lot)?
                    .map_or_else(|| chooser.next(filter), Ok)?
            }
            Target::Next(filter) => chooser.next(filter)?,
        };
        let overlap = chooser.check_overlap(&card)?;
        if let Some(work) = card.earlier_work().filter(|_| claimant.resumes(&card))
            && !sought.contains(&work.head)
            && project.repo.commit(oid(&work.head)).is_err()
        {
            return Ok(Picked::Lacks(work));
        }
        let (card, plan) = claimant.claim_with_branch(transaction, &card)?;
        Ok(Picked::Claimed { card: Box::new(card), plan, overlap })
    })
}

/// Pushes until the remote has the claim. One that has lost goes too: while its place in the log is
/// open, it would come back to life if the winner gave the card up.
fn publish(board: &mut Board, link: &Link, card: &Card) -> Result<()> {
    let Some(claim) = &card.claim else { return Ok(()) };
    let repo = board.project.repo.clone();
    let is_unpublished = |store: &Store| {
        let theirs = repo.read_ref(&link.tracking)?;
        store.read(|view| Ok(!view.is_published(&claim.life, theirs)?))
    };
    let trunk = board.project.trunk()?;
    let mut report = SyncReport::default();
    let network = Network::within(sync::NETWORK_LIMIT);
    let pushed =
        board.syncer(link).push_while(trunk.as_ref(), network, &mut report, &is_unpublished);
    // Taking up rework is a `release` and a `start`, which win or lose together.
    report.joined.changed.retain(|record| {
        let event = &record.event;
        let is_its_release = matches!(event.action, Action::Release { .. })
            && event.card.as_ref() == Some(&card.id)
            && (event.at, &event.worktree) == (claim.at, &claim.worktree);
        event.id != claim.id && !is_its_release
    });
    board.report_changes(&report.joined);
    // A push that lost a race fetched the trunk again.
    board.reload()?;
    pushed
}
