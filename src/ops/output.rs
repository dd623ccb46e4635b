//! Reading what a run printed.

use serde::Serialize;

use super::Board;
use super::gates::Recorded;
use crate::attribution::without_superseded_runs;
use crate::error::{Code, Error, Result};
use crate::evidence;
use crate::model::output::{KEPT_FOR, Output, Part};
use crate::model::{Action, Event, Evidence, Stage};

/// A run, and what is stored of its output.
#[derive(Debug, Serialize)]
pub struct Printed {
    pub evidence: Recorded,
    pub stdout: String,
    pub stderr: String,
    /// A result and a test's name on each line.
    pub tests: String,
    /// If the run printed something and this clone lacks it: where it is, and how to get the like.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absent: Option<Error>,
}

/// Who will see the output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    ThisClone,
    /// Anybody who may read the board. They see only output that is on it.
    Others,
}

/// The output of one event, or else of a card's latest run.
pub fn output(board: &Board, card: Option<&str>, event: Option<&str>) -> Result<Printed> {
    let records = match event {
        Some(event) => vec![board.event(event)?],
        None => {
            let card = board.card_or_claimed(card)?;
            let records = board.store.read(|view| view.events_but_notes(&card.id))?;
            let here = board.project.worktree().map(|names| names.on(Some(&card.id)));
            without_superseded_runs(records, here)
        }
    };
    let mut events = records.iter().map(|record| &record.event);
    let run = events.find(|event| matches!(event.action, Action::Evidence(_)));
    output_of(board, run.ok_or_else(no_run)?, Audience::ThisClone)
}

/// The output of an `evidence` event.
pub fn output_of(board: &Board, event: &Event, audience: Audience) -> Result<Printed> {
    let Action::Evidence(run) = &event.action else { return Err(no_run()) };
    let project = &board.project;
    board.store.read(|view| {
        let output = match audience {
            Audience::ThisClone => evidence::output_of(project, view, &event.id)?,
            Audience::Others => evidence::shared_output(project, view, &event.id)?,
        };
        let runs = evidence::runs_on(&project.repo, view, &run.tree, &[])?;
        let mut recorded = Recorded::among(&runs, event.id.clone(), Evidence::clone(run));
        evidence::add_details(&mut recorded.evidence, &output);
        let is_absent = output.is_empty() && run.has_output();
        Ok(Printed {
            evidence: recorded,
            stdout: text(&output, Part::Stdout),
            stderr: text(&output, Part::Stderr),
            tests: text(&output, Part::Tests),
            absent: is_absent.then(|| absence(board, event, run, audience)),
        })
    })
}

fn no_run() -> Error {
    Error::new(Code::InvalidInput, "no run is recorded there").hint("`git board run` records one")
}

fn text(output: &Output, part: Part) -> String {
    output.get(&part).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default()
}

fn absence(board: &Board, event: &Event, run: &Evidence, audience: Audience) -> Error {
    let was_made_here = board.project.worktree().is_some_and(|names| names.is_named_in(event));
    let message = if was_made_here && audience == Audience::ThisClone {
        "this run's output is no longer kept".to_owned()
    } else {
        let actor = &event.actor;
        format!("this run's output stays in the clone where {actor} made it, for about {KEPT_FOR}")
    };
    let again = match (&run.gate, run.stage) {
        (None, _) => "`git board run -- COMMAND` runs a command here".to_owned(),
        (Some(gate), Stage::Trunk) => format!("`git board run {gate} --trunk` runs it here"),
        (Some(gate), Stage::Merge) => {
            format!("merge the trunk into the card's branch, and run `git board run {gate}`")
        }
        (Some(gate), _) => format!("check out the card's branch, and run `git board run {gate}`"),
    };
    Error::new(Code::CannotTell, message).hint(again)
}
