//! Claiming in this clone, and then at the remote, until a claim stands.

use camino::Utf8PathBuf;

use super::choose::Chooser;
use super::claim::Claimant;
use super::stack::Stack;
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::git::Network;
use crate::model::{Card, Claim, CurrentCard, Seconds};
use crate::ops::add::{self, NewCard};
use crate::ops::worktree::PendingWorktree;
use crate::ops::{Board, Notice, WarnOnError, refusals, setup, sync};
use crate::store::{Filter, Store};
use crate::sync::{Link, SyncReport};

/// How often `--next` may lose its pick to another clone.
const PICKS: usize = 100;
/// With each loss, `--next` draws from this many more cards.
const SPREAD: usize = 32;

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

pub fn start(board: &mut Board, target: &Target, options: Options) -> Result<Started> {
    let is_shared = board.shared_link()?.is_some();
    let link = if options.fetch { sync::fetch_in_passing(board)? } else { board.online_link()? };
    if let (Target::Card(_) | Target::Next(_), Some(absence)) = (target, board.absence()) {
        return Err(absence);
    }
    let pending = options.worktree.then(|| PendingWorktree::new(&board.project)).transpose()?;
    let stack = match target {
        Target::Card(id) if options.stack => Stack::find(board, &board.card(id)?)?,
        _ => None,
    };
    let mut has_asked_remote = false;
    for losses in 0..PICKS {
        let picked = pick(board, target, pending.as_ref(), stack.as_ref(), options.lease, losses);
        if let (Err(refusal), Target::Card(id), Some(link)) = (&picked, target, &link)
            && refusal.code == Code::Claimed
            && !has_asked_remote
        {
            // The claim in the way may be this clone's own, and about to lose to the real winner.
            has_asked_remote = true;
            publish(board, link, &board.card(id)?).warn_on_error(board);
            continue;
        }
        let (claimed, overlap) = picked?;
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
        setup::offer_hooks(board).warn_on_error(board);
        let mut worktree = None;
        if let Some(pending) = pending {
            let base = match &stack {
                Some(stack) => stack.head,
                None => board.project.require_target_tip(card.target.as_deref())?,
            };
            worktree = Some(pending.create(board, &card, base, options.echo)?);
        } else if let Some(stack) = &stack {
            stack.check_out(board, &card)?;
        } else {
            check_target(board, &card).warn_on_error(board);
        }
        return Ok(Started {
            card: card.at(board.now()),
            provisional: is_shared && !is_published,
            worktree,
        });
    }
    Err(Error::new(Code::Busy, "other clones kept taking the next card first").hint("try again"))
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

/// Picks and claims in one transaction. Returns the card, and the warning if its scope overlaps another's.
fn pick(
    board: &mut Board,
    target: &Target,
    pending: Option<&PendingWorktree>,
    stack: Option<&Stack>,
    lease: Seconds,
    losses: usize,
) -> Result<(Card, Option<Error>)> {
    let author = match pending {
        Some(pending) => pending.author(&board.project)?,
        None => board.project.worker()?,
    };
    board.write_as(&author, |project, transaction| {
        let view = transaction.view()?;
        let claimant = Claimant::new(project, pending, lease)?.on_top_of(stack);
        let chooser = Chooser::new(project, &view, &claimant);
        let card = match target {
            Target::Card(id) => view.resolve(id)?,
            Target::New(new) => add::create(project, transaction, new)?,
            Target::Next(filter) if losses > 0 => {
                let lot = usize::from(u16::from_le_bytes([author.entropy[0], author.entropy[1]]));
                chooser
                    .draw(filter, SPREAD * losses.min(8), lot)?
                    .map_or_else(|| chooser.next(filter), Ok)?
            }
            Target::Next(filter) => chooser.next(filter)?,
        };
        let overlap = chooser.check_overlap(&card)?;
        Ok((claimant.claim(transaction, &card)?, overlap))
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
    report.joined.changed.retain(|record| record.event.id != claim.id);
    board.report_changes(&report.joined);
    // A push that lost a race fetched the trunk again.
    board.reload()?;
    pushed
}
