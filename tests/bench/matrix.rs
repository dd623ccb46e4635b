//! Timing the same work on every shape of board, and printing it as one table.

use std::time::Duration;

use crate::board::{Project, Shape};
use crate::lab::{Dir, Lab};
use crate::measure::{Job, median, show};

const SHAPES: [(&str, Shape); 5] = [
    ("100", Shape::Cards(100)),
    ("10,000", Shape::Cards(10_000)),
    ("100,000", Shape::Cards(100_000)),
    ("Loose", Shape::Strained { is_packed: false }),
    ("Packed", Shape::Strained { is_packed: true }),
];
/// The columns that targets are about.
const MEDIUM: usize = 1;
const LARGE: usize = 2;
/// How much longer work with bounded output may take on the large board.
const FLAT: f64 = 1.5;

struct Row {
    name: String,
    most: Option<f64>,
    times: [Vec<Duration>; SHAPES.len()],
    baseline: Vec<Duration>,
}

/// One round on one project.
pub struct Round<'a> {
    pub project: &'a Project,
    pub number: usize,
    column: usize,
    baseline: Job<'a>,
    rows: &'a mut Vec<Row>,
}

impl Round<'_> {
    /// Times `git-board ARGS`. At 10,000 cards it may take `most` times as long as the baseline.
    pub fn board(&mut self, name: &str, dir: &Dir, args: &str, most: Option<f64>) {
        self.time(name, most, || Job::new(dir, format!("git-board {args}")).time());
    }

    pub fn time(&mut self, name: &str, most: Option<f64>, work: impl FnOnce() -> Duration) {
        let at = self.rows.iter().position(|row| row.name == name).unwrap_or_else(|| {
            let (times, baseline) = Default::default();
            self.rows.push(Row { name: name.into(), most, times, baseline });
            self.rows.len() - 1
        });
        let (time, baseline) = (work(), self.baseline.time());
        // The first round warms the caches.
        if self.number > 0 {
            self.rows[at].times[self.column].push(time);
            self.rows[at].baseline.push(baseline);
        }
    }
}

/// Plays `round` on each project in turn. The `baseline` runs after each timing, with no board.
pub fn run(lab: &Lab, baseline: &str, rounds: usize, mut round: impl FnMut(&mut Round<'_>)) {
    let (projects, mut rows) = (SHAPES.map(|(_, shape)| lab.shaped(shape)), Vec::new());
    for number in 0..=rounds {
        for (column, project) in projects.iter().enumerate() {
            let baseline = Job::new(&projects[MEDIUM].plain, baseline);
            round(&mut Round { project, number, column, baseline, rows: &mut rows });
        }
    }
    let typical = median(rows.iter().flat_map(|row| row.baseline.clone()).collect());
    println!("\nRatios to `{baseline}`, which took {}.\n", show(typical));
    println!("| | At 10,000 | Target | {} |", SHAPES.map(|(name, _)| name).join(" | "));
    println!("|---|--:|--:|{}", "--:|".repeat(SHAPES.len()));
    for Row { name, most, times, baseline } in rows {
        let (times, baseline) = (times.map(median), median(baseline));
        let ratios = times.map(|time| time.div_duration_f64(baseline));
        let cell = |(column, ratio): (usize, &f64)| {
            let most = if column == LARGE { Some(ratios[MEDIUM] * FLAT) } else { most };
            let is_missed =
                matches!(column, MEDIUM | LARGE) && most.is_some_and(|most| *ratio > most);
            let (mark, digits) =
                (if is_missed { "**" } else { "" }, if *ratio < 10.0 { 2 } else { 0 });
            format!("{mark}{ratio:.digits$}{mark}")
        };
        let cells = Vec::from_iter(ratios.iter().enumerate().map(cell)).join(" | ");
        let target = most.map_or(String::new(), |most| most.to_string());
        println!("| {name} | {} | {target} | {cells} |", show(times[MEDIUM]));
    }
}
