//! Audits that somebody asks for.

use super::{Board, on_trunk, sync};
use crate::audit::{Depth, Options, Report, Trunk};
use crate::error::{Code, Error, Result};
use crate::git::{Network, Oid, oid, sha};
use crate::landing::{LandingFinder, Question};
use crate::model::{Card, Presence, State};
use crate::sync::Link;

#[derive(Debug)]
pub struct Audited {
    pub report: Report,
    pub trunk: Trunk,
}

/// With `fetch`, gets the trunk first; with `forge`, asks about what history does not settle.
pub fn audit(board: &Board, depth: Depth, fetch: bool, forge: bool) -> Result<Audited> {
    board.join_fetched()?;
    if fetch {
        let link = Link::require(&board.repo, board.store.name())?;
        board.report_changes(&sync::pull(board, &link, Network::Attended)?);
    }
    if let Some(absence) = board.absence() {
        return Err(absence);
    }
    let trunk = board.trunk()?.ok_or_else(Trunk::missing)?;
    if trunk.tip.is_none() {
        return Err(Error::new(
            Code::CannotTell,
            format!("the trunk, {}, is not in this clone", trunk.name()),
        )
        .hint(
            "`git board audit --fetch` gets it; `git board init --trunk BRANCH` chooses another",
        ));
    }
    let run =
        |depth| board.with_audit(&trunk, |audit| audit.run(Options { depth, fresh: fetch, forge }));
    // What is about to be confirmed must be verified with the rest.
    let earlier = (depth == Depth::Verify).then(|| run(Depth::CatchUp)).transpose()?;
    let mut report = run(depth)?;
    report.moved.splice(0..0, earlier.unwrap_or_default().moved);
    if let Some(tip) = trunk.tip.filter(|_| board.store.is_writable()) {
        board.aside(super::plan::observe(board, tip));
        board.aside(super::lease::check_lapsed(board));
    }
    if depth == Depth::Verify {
        // Only confirmations are verified. That a submission cannot be seen yet is no fault.
        report.flags.retain(|flag| {
            board.card(flag.card.as_str()).is_ok_and(|card| card.observation.is_some())
        });
    }
    Ok(Audited { report, trunk })
}

/// Of `cards`, the submitted ones that only the local trunk has, each with its landing there.
pub(super) fn unpushed(board: &Board, trunk: &Trunk, cards: &[Card]) -> Result<Vec<(Card, Oid)>> {
    let cards: Vec<_> = cards.iter().filter(|card| card.state == State::Submitted).collect();
    let local = if trunk.remote.is_some() && !cards.is_empty() {
        board.repo.branch_tip(&trunk.branch)?
    } else {
        None
    };
    let Some(local) = local.filter(|&local| Some(local) != trunk.tip) else {
        return Ok(Vec::new());
    };
    // Where all work is done in worktrees, the local trunk falls far behind.
    if on_trunk::commits(board, trunk, "local", vec![sha(local)])?.into_values().any(|is_on| is_on)
    {
        return Ok(Vec::new());
    }
    let mut works = Vec::new();
    for card in cards {
        let work = card
            .subject()
            .map(|subject| board.store.read(|view| view.work(subject)))
            .transpose()?;
        works.extend(
            work.flatten()
                .filter(|work| board.repo.commit(oid(&work.head)).is_ok())
                .map(|work| (card, work)),
        );
    }
    let questions: Vec<_> =
        works.iter().map(|(card, work)| Question { work, since: card.created }).collect();
    let findings = LandingFinder::new(&board.repo, local, board.progress()).works(&questions)?;
    let landed =
        works.iter().zip(findings).filter(|(_, finding)| finding.verdict == Presence::Landed);
    Ok(landed
        .filter_map(|((card, _), finding)| Some(((*card).clone(), oid(&finding.commit?))))
        .collect())
}
