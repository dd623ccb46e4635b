//! Evidence and criteria as text.

use super::{event, on_stage};
use crate::model::Card;
use crate::model::text::some_of;
use crate::ops::report::{Assessment, Criterion};
use crate::ops::run::Recorded;
use crate::render::line::{Colour, Line, Style, line};

/// "Passed test: exit 0, 12 passed"
pub fn run(run: &Recorded) -> Line {
    let (colour, word) = match (run.evidence.passed, run.flaky) {
        (true, false) => (Colour::Green, "Passed"),
        (true, true) => (Colour::Yellow, "Flaky"),
        (false, _) => (Colour::Red, "Failed"),
    };
    let name = line(run.evidence.name()).fit(60).text(on_stage(run.evidence.stage));
    Line::default()
        .styled(Style::of(colour).bold(), word)
        .text(" ")
        .then(name)
        .text(format!(": {}", summary(run)))
}

/// "exit 0, 12 passed"
pub fn summary(run: &Recorded) -> String {
    let summary = run.evidence.summary();
    if run.flaky { format!("{summary}; it also failed on this tree") } else { summary }
}

pub fn tick(criterion: &Criterion) -> &'static str {
    if criterion.met == Some(true) { "[x]" } else { "[ ]" }
}

/// A warning that the submission changes files on which its own gates depend.
pub fn touched(card: &Card) -> Option<String> {
    let touched = &card.submission()?.proof.as_ref()?.touched;
    (!touched.is_empty())
        .then(|| format!("The work changes what its gates run: {}", some_of(touched)))
}

/// What a reviewer should know before trusting the evidence.
pub fn cautions(card: &Card, assessment: &Assessment) -> Vec<String> {
    let changes = assessment.criteria_changes.iter().map(|record| {
        format!("After the start, {} {}", record.event.actor, event::describe(record).0)
    });
    touched(card).into_iter().chain(changes).collect()
}
