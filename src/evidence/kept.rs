//! Where a run's output is kept: in the clone that made it, or on the board if the policy says so.

use std::collections::BTreeSet;

use super::CapturedRun;
use crate::error::Result;
use crate::model::coverage::Coverage;
use crate::model::junit::{Results, TestResult};
use crate::model::output::{self, Output, Part, Purpose, SavedOutput};
use crate::model::{Action, Card, CriterionCheck, EventId, Evidence, NamedTest, Seconds, Time};
use crate::project::Project;
use crate::store::View;

/// A run, divided by where each piece of it is stored.
pub struct DividedRun {
    /// The event, which every clone gets.
    pub evidence: Evidence,
    /// The files of the event's commit, which every clone gets too.
    pub shared: Output,
    /// What stays in this clone.
    pub local: Output,
}

impl CapturedRun {
    /// The run with all that it printed on the board.
    pub fn shared(mut self) -> DividedRun {
        add_details(&mut self.evidence, &self.output);
        self.output.remove(&Part::Problem);
        let local = self.output.remove_entry(&Part::Coverage).into_iter().collect();
        DividedRun { evidence: self.evidence, shared: self.output, local }
    }

    /// The run with nothing that it printed on the board.
    ///
    /// Other clones must still be able to judge the criteria of `cards`. So the event has the result
    /// of each test that those name.
    pub fn private(mut self, cards: &[Card]) -> DividedRun {
        // A hash would confirm a guess at what was printed.
        self.evidence.stdout.blake3 = None;
        self.evidence.stderr.blake3 = None;
        if let Some(counts) = &mut self.evidence.tests {
            counts.failures.clear();
            if let Some(results) = results_in(&self.output) {
                counts.named = named_tests(&results, cards);
            }
        }
        DividedRun { evidence: self.evidence, shared: Output::new(), local: self.output }
    }
}

fn results_in(output: &Output) -> Option<Results> {
    Some(Results::from_text(&String::from_utf8_lossy(output.get(&Part::Tests)?)))
}

fn named_tests(results: &Results, cards: &[Card]) -> Vec<NamedTest> {
    let criteria = cards.iter().flat_map(|card| &card.criteria);
    let names: BTreeSet<_> = criteria.filter_map(|text| CriterionCheck::test_of(text)).collect();
    let named = |name: &str| NamedTest {
        name: name.to_owned(),
        passed: results.of(name).map(|result| result == TestResult::Passed),
    };
    names.into_iter().map(named).collect()
}

/// Puts back in a run's event what only its output says: which tests failed, and the whole problem.
pub fn add_details(evidence: &mut Evidence, output: &Output) {
    if let (Some(problem), Some(whole)) = (&mut evidence.problem, output.get(&Part::Problem)) {
        *problem = String::from_utf8_lossy(whole).into_owned();
    }
    if let Some(counts) = &mut evidence.tests
        && counts.failed > 0
        && counts.failures.is_empty()
        && let Some(results) = results_in(output)
    {
        counts.failures = results.tally().failures;
    }
}

/// The output of a run that is on the board.
pub fn shared_output(project: &Project, view: &View<'_>, event: &EventId) -> Result<Output> {
    let mut output = Output::new();
    for &part in Part::ALL {
        let content = view.file(&project.repo, event, part.as_str())?;
        output.extend(content.map(|content| (part, content)));
    }
    Ok(output)
}

/// The output of a run, from the board or else from this clone. It is empty if neither has any.
pub fn output_of(project: &Project, view: &View<'_>, event: &EventId) -> Result<Output> {
    let shared = shared_output(project, view, event)?;
    if shared.is_empty() { project.local.outputs().read(event) } else { Ok(shared) }
}

/// A run's coverage. None if another clone made the run, or if this has expired or been redacted.
pub fn coverage_of(project: &Project, event: &EventId) -> Result<Option<Coverage>> {
    let stored = project.local.outputs().read_part(event, Part::Coverage)?;
    Ok(stored.and_then(|json| serde_json::from_slice(&json).ok()))
}

/// Removes this clone's output that is too old or too much. It looks at most once an hour.
pub fn expire_output(project: &Project, view: &View<'_>) -> Result<()> {
    const EVERY: Seconds = Seconds::hours(1);
    let now = project.now;
    let last_expiry = project.local.last_output_expiry();
    if last_expiry.load().is_some_and(|last| (last..last.plus(EVERY)).contains(&now)) {
        return Ok(());
    }
    let outputs = project.local.outputs();
    let with_purpose = |run: SavedOutput| Ok((run.clone(), purpose(view, &run.event)?));
    let runs = outputs.list()?.into_iter().map(with_purpose).collect::<Result<Vec<_>>>()?;
    for event in output::expired(&runs, now) {
        outputs.remove(&event)?;
    }
    // A newer draft may be a running command's.
    outputs.remove_drafts(Time(now.0 - i64::from(EVERY.0)))?;
    last_expiry.save(&now)
}

/// None unless the event is a run of an unfinished card.
fn purpose(view: &View<'_>, event: &EventId) -> Result<Option<Purpose>> {
    let Some(record) = view.event(event)? else { return Ok(None) };
    let (Some(id), Action::Evidence(run)) = (record.event.card, record.event.action) else {
        return Ok(None);
    };
    let is_unfinished = view.card(&id)?.is_some_and(|card| !card.state.is_finished());
    Ok(is_unfinished.then_some(Purpose { card: id, gate: run.gate, stage: run.stage }))
}
