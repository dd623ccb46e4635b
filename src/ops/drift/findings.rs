//! The findings, waivers and false alarms that a card records.

use camino::Utf8Path;

use crate::error::{Code, Error, Result};
use crate::guard::CheckFinding;
use crate::model::drift::{self, Check, Waiver};
use crate::model::secrets::Masked;
use crate::model::{Action, Card, CurrentCard, limits};
use crate::ops::Board;
use crate::ops::WarnOnError;

/// How many new findings of one check are recorded at a time.
const RECORDED: usize = 20;

/// The findings and waivers that one card has recorded, oldest first.
#[derive(Default)]
pub(super) struct FindingHistory {
    findings: Vec<drift::RecordedFinding>,
    /// Each with how many findings came before it.
    waivers: Vec<(Waiver, usize)>,
}

impl FindingHistory {
    pub fn of(board: &Board, card: Option<&Card>) -> Result<Self> {
        let mut history = Self::default();
        let Some(card) = card else { return Ok(history) };
        let records = board.store.read(|view| view.events_but_notes(&card.id))?;
        for record in records.into_iter().rev() {
            match record.event.action {
                Action::Finding(finding) => history.findings.push(finding),
                Action::Waive(waiver) => history.waivers.push((waiver, history.findings.len())),
                _ => {}
            }
        }
        Ok(history)
    }

    pub fn is_waived(&self, finding: &CheckFinding) -> bool {
        self.waives(&finding.event())
    }

    /// A waiver also covers what comes later. A false alarm that names nothing covers only what had
    /// been found.
    pub fn waives(&self, event: &drift::RecordedFinding) -> bool {
        self.waivers.iter().any(|(waiver, earlier)| {
            let was_found = || self.findings[..*earlier].iter().any(|seen| seen.is_same(event));
            waiver.covers(event) && (!waiver.false_alarm || waiver.path.is_some() || was_found())
        })
    }

    /// Records the findings that the card lacks. Failing to is only a notice.
    pub fn record(&self, board: &mut Board, card: Option<&Card>, findings: &[CheckFinding]) {
        let Some(card) = card else { return };
        let is_new = |event: &drift::RecordedFinding| {
            !self.findings.iter().any(|seen| seen.is_record_of(event))
        };
        let to_event = |finding: &CheckFinding| match &finding.summary {
            Some(_) if board.project.shares_output() => finding.event_with_details(),
            _ => finding.event(),
        };
        let firsts = findings
            .chunk_by(|a, b| a.check == b.check)
            .flat_map(|all| all.iter().map(to_event).filter(is_new).take(RECORDED));
        let events: Vec<_> = firsts.map(Action::Finding).collect();
        if !events.is_empty() {
            append(board, card, &events).warn_on_error(board);
        }
    }
}

/// Writes as an observer, which renews no claim and so never waits for the network.
pub(super) fn append(board: &mut Board, card: &Card, events: &[Action]) -> Result<()> {
    board.write_as(&board.project.observer()?, |_, transaction| {
        events.iter().try_for_each(|event| transaction.push(&card.id, event.clone()).map(drop))
    })
}

/// Rewrites a path that was typed from the current folder as one from the top of the work tree,
/// which is how findings name it. Other text stays as it is.
fn from_top(board: &Board, what: String) -> Result<String> {
    let repo = &board.project.repo;
    let Some(top) = repo.workdir() else { return Ok(what) };
    let path = Utf8Path::new(&what);
    let is_dotted = path.starts_with(".") || path.starts_with("..");
    let exists_only_here = path.is_relative() && path.exists() && !top.join(path).exists();
    if !(is_dotted || exists_only_here || path.is_absolute()) {
        return Ok(what);
    }
    match repo.path_from_top(path.as_std_path()).map(|found| found.to_string()) {
        Some(found) if found.is_empty() => Ok("./**".into()),
        Some(found) if found.contains('/') => Ok(found),
        // Without a slash, it would match at any depth.
        Some(found) => Ok(format!("./{found}")),
        None if is_dotted => {
            Err(Error::new(Code::InvalidInput, format!("{what} is outside the work tree"))
                .hint("give the path as `git board check` prints it"))
        }
        None => Ok(what),
    }
}

/// Lifts a check from a card: all of it, or for one glob, package, test or rule.
pub fn waive(
    board: &mut Board,
    id: Option<&str>,
    check: Check,
    what: Option<&str>,
    false_alarm: bool,
    reason: &str,
) -> Result<CurrentCard> {
    board.refuse_in_slot("waive a check")?;
    let what = what.map(|what| limits::short("path or name", what, limits::TITLE)).transpose()?;
    let is_about_files = !matches!(check, Check::Regression | Check::Loop | Check::Command);
    let what = match what {
        Some(what) if is_about_files => Some(from_top(board, what)?),
        other => other,
    };
    // A finding's subject is masked, so a waiver that may name one is masked to match. A glob is not.
    let has_no_subjects = matches!(check, Check::Scope | Check::OffLimits | Check::DiffSize);
    let mut masked = Masked::new();
    let masked_subject = what
        .as_ref()
        .filter(|_| !has_no_subjects)
        .and_then(|what| crate::env::masker().mask_noting(what, &mut masked));
    let path = masked_subject.or(what);
    let waiver = Waiver {
        check: check.to_string(),
        path,
        false_alarm,
        reason: limits::text("reason", reason)?,
    };
    let card = board.card_or_claimed(id)?;
    if false_alarm
        && !FindingHistory::of(board, Some(&card))?
            .findings
            .iter()
            .any(|found| waiver.covers(found))
    {
        return Err(Error::new(
            Code::InvalidInput,
            format!("{} has no such {check} finding", card.id),
        )
        .hint("`git board check` finds and records them"));
    }
    let card = board.append(&card, Action::Waive(waiver))?;
    board.warn_of_masking(&masked);
    Ok(card)
}
