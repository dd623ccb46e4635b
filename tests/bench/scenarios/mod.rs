//! One file for each family of scenarios.

mod audit;
mod beside_git;
mod drift;
mod evidence;
mod exchange;
mod fleet;
mod landed;
mod process;
mod reads;
mod views;
mod writes;

use std::time::Duration;

use crate::board::Project;
use crate::lab::Lab;
use crate::measure::{Job, compare, medians};

type Family = (&'static str, fn(&Lab));

/// In the order of running: those that change the shared projects most come last.
pub const ALL: &[Family] = &[
    ("reads", reads::run),
    ("writes", writes::run),
    ("beside-git", beside_git::run),
    ("landed", landed::run),
    ("audit", audit::run),
    ("evidence", evidence::run),
    ("fleet", fleet::run),
    ("drift", drift::run),
    ("process", process::run),
    ("exchange", exchange::run),
    ("views", views::run),
];

/// Times a command at each size of board. At 10,000 cards it may take `most` times as long as the
/// `baseline`, which runs without a board; at 100,000, half as long again as at 10,000.
fn at_every_size(
    lab: &Lab,
    name: &str,
    line: impl Fn(&Project) -> String,
    baseline: (&str, &str),
    most: f64,
) {
    let [small, medium, large] = [100, 10_000, 100_000].map(|cards| lab.project(cards));
    let [a, b, c] =
        [&small, &medium, &large].map(|project| Job::new(&project.clone, line(project)));
    let [small, medium, large, git]: [Duration; 4] =
        medians(101, [a, b, c, Job::new(&medium.plain, baseline.1)]);
    compare(&format!("{name}, 100 cards"), small, (baseline.0, git), None);
    compare(&format!("{name}, 10,000 cards"), medium, (baseline.0, git), Some(most));
    compare(&format!("{name}, 100,000 cards"), large, ("at 10,000", medium), Some(1.5));
}
