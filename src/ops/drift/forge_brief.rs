//! The part of a brief that says why the forge has sent the card back.

use crate::error::Result;
use crate::model::text::tail;
use crate::observe::rework_details::{self, Details};
use crate::ops::Board;
use crate::store::Record;

/// The card's events come newest first. `bytes` is the room for logs, each of which follows `label`.
pub fn lines(board: &Board, records: &[Record], label: &str, bytes: usize) -> Result<Vec<String>> {
    let last = rework_details::last_report(records).filter(|(_, report)| report.asks_for_rework());
    let Some((events, report)) = last else { return Ok(Vec::new()) };
    let number = report.number;
    let mut lines = Vec::new();
    if report.state.is_setback() {
        lines.push(format!("Sent back: {}.", report.in_words()));
    }
    let Some(Details { comments, logs }) = rework_details::read(&board.project, &events)? else {
        lines.push(format!(
            "The comments and logs are on pull request {number}, and not in this clone."
        ));
        return Ok(lines);
    };
    if !comments.is_empty() {
        lines.push(format!("Said on pull request {number}:\n{comments}"));
    }
    for log in &logs {
        let (check, text) = log.split_once('\n').unwrap_or((log, ""));
        lines.push(format!("{label}log of {check}:\n{}", tail(text, bytes / logs.len())));
    }
    Ok(lines)
}
