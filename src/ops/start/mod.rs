//! Claiming a card. On a shared board, the remote's compare-and-swap picks the winner.

mod claim;
pub(super) mod earlier;
mod wait;

use std::path::PathBuf;
use std::time::Duration;

use claim::Claimant;
pub(super) use claim::claim;
pub use wait::patiently;

use super::add::NewCard;
use super::{Board, Notice, setup, sync, worktree};
use crate::audit::{Options as AuditOptions, Trunk};
use crate::error::{Code, Error, Result};
use crate::git::Network;
use crate::model::{Card, Seconds};
use crate::store::Filter;
use crate::sync::{Link, Report};

pub const DEFAULT_LEASE: Seconds = Seconds::hours(4);

/// How long a fetch, or the push of a claim, may take before the claim is left provisional.
const NETWORK_LIMIT: Duration = Duration::from_secs(30);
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
    /// Fetch a shared board first. A caller that polls need not do so each time.
    pub fetch: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { lease: DEFAULT_LEASE, worktree: false, fetch: true }
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Started {
    pub card: Card,
    /// The board is shared and the remote does not have the claim, so another clone's may yet win.
    pub provisional: bool,
    /// The worktree that was made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<PathBuf>,
}

pub fn start(board: &Board, target: &Target, options: Options) -> Result<Started> {
    let is_shared = board.sharing()?.is_some();
    let mut link = board.shared_link()?;
    if options.fetch {
        link = link.filter(|link| board.aside(fetch(board, link)).is_some());
    }
    if let (Target::Card(_) | Target::Next(_), Some(absence)) = (target, board.absence()) {
        return Err(absence);
    }
    let seat = options.worktree.then(|| worktree::Seat::new(board)).transpose()?;
    let mut is_settled = false;
    for losses in 0..PICKS {
        let trunk = board.trunk()?;
        let picked = pick(board, trunk.as_ref(), target, seat.as_ref(), options.lease, losses);
        if let (Err(refusal), Target::Card(id), Some(link)) = (&picked, target, &link)
            && refusal.code == Code::Claimed
            && !std::mem::replace(&mut is_settled, true)
        {
            // The claim in the way may be this clone's own, and about to lose to the real winner.
            board.aside(publish(board, link, trunk.as_ref(), &board.card(id)?));
            continue;
        }
        let (card, warnings) = picked?;
        let is_published = link
            .as_ref()
            .is_some_and(|link| board.aside(publish(board, link, trunk.as_ref(), &card)).is_some());
        let now = board.card(card.id.as_str())?;
        if now.claim.as_ref().map(|claim| &claim.id) != card.claim.as_ref().map(|claim| &claim.id) {
            match target {
                Target::Next(_) => continue,
                _ => return Err(board.taken(&now)),
            }
        }
        warnings.into_iter().for_each(|warning| board.notify(Notice::Warning(warning)));
        board.aside(setup::offer_hooks(board));
        let worktree = seat.map(|seat| seat.build(board, trunk.as_ref(), &now)).transpose()?;
        return Ok(Started { card: now, provisional: is_shared && !is_published, worktree });
    }
    Err(Error::new(Code::Busy, "other clones kept taking the next card first").hint("try again"))
}

/// Gets the latest board and trunk, and confirms what has landed there.
pub(super) fn fetch(board: &Board, link: &Link) -> Result<()> {
    board.report_changes(&sync::pull(board, link, Network::within(NETWORK_LIMIT))?);
    board.observe(AuditOptions { fresh: true, ..AuditOptions::default() });
    Ok(())
}

/// Picks and claims in one transaction. Returns the card, and what its claimant should know.
fn pick(
    board: &Board,
    trunk: Option<&Trunk>,
    target: &Target,
    seat: Option<&worktree::Seat>,
    lease: Seconds,
    losses: usize,
) -> Result<(Card, Vec<Error>)> {
    let author = match seat {
        Some(seat) => seat.author(board, trunk)?,
        None => board.worker()?,
    };
    board.write_as(&author, |transaction| {
        let view = transaction.view()?;
        let claimant = Claimant::new(board, trunk, seat, lease)?;
        let card = match target {
            Target::Card(id) => view.resolve(id)?,
            Target::New(new) => super::add::create(transaction, new)?,
            Target::Next(filter) if losses > 0 => {
                let lot = usize::from(u16::from_le_bytes([author.entropy[0], author.entropy[1]]));
                let drawn = claimant.draw(&view, filter, SPREAD * losses.min(8), lot)?;
                drawn.map_or_else(|| claimant.next(&view, filter), Ok)?
            }
            Target::Next(filter) => claimant.next(&view, filter)?,
        };
        let warnings = claimant.overlap(&view, &card)?.into_iter().collect();
        Ok((claimant.claim(transaction, &card)?, warnings))
    })
}

/// Pushes until the remote has the claim. One that has lost goes too: while its place in the log is
/// open, it would come back to life if the winner gave the card up.
fn publish(board: &Board, link: &Link, trunk: Option<&Trunk>, card: &Card) -> Result<()> {
    let Some(claim) = &card.claim else { return Ok(()) };
    let is_undecided = || {
        let theirs = board.repo.read_ref(&link.tracking)?;
        board.store.read(|view| Ok(!view.is_published(&claim.life, theirs)?))
    };
    let mut report = Report::default();
    let pushed = board.with_syncer(link, |syncer| {
        syncer.push_while(trunk, Network::within(NETWORK_LIMIT), &mut report, &is_undecided)
    });
    report.joined.changed.retain(|record| record.event.id != claim.id);
    board.report_changes(&report.joined);
    pushed
}
