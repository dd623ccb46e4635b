//! Gates that compare numbers with the trunk's.

use rstest::{fixture, rstest};

use super::steps::*;
use crate::support::{Repo, repo};

const POLICY: &str = "[gates.bench]\nrun = 'cat numbers'\n\
                      metrics.ms = { better = 'lower', tolerance = '10%' }\n\
                      metrics.score = { better = 'higher', tolerance = 0.1 }\n";

fn numbers(ms: f64, score: f64) -> String {
    format!("Warming up {{\n{{\n  \"ms\": {ms},\n  \"score\": {score}\n}}\nFinished\n")
}

#[fixture]
fn measured(repo: Repo) -> Repo {
    repo.write("numbers", numbers(100.0, 0.8));
    adopt(&repo, POLICY);
    repo
}

#[rstest]
fn a_number_may_be_worse_by_the_tolerance_and_no_more(measured: Repo) {
    begin(&measured, "fix");
    for (printed, words) in [
        (numbers(110.1, 0.8), "ms is 110.1, and the trunk's is 100"),
        (numbers(50.0, 0.69), "score is 0.69, and the trunk's is 0.8"),
        (r#"{"ms": 1, "score": "high"}"#.into(), "a number named score"),
    ] {
        measured.commit("numbers", printed);
        refuses(&measured, "done", words);
    }
    measured.commit("numbers", numbers(110.0, 0.7));
    measured.board("done").ok();
}

#[rstest]
fn the_value_to_beat_is_that_of_the_trunks_tip(measured: Repo) {
    measured.board("run bench").ok();
    measured.commit("numbers", numbers(50.0, 0.8));
    begin(&measured, "fix");
    measured.commit("numbers", numbers(90.0, 0.8));
    refuses(&measured, "done", "the trunk's is 50");
}

#[rstest]
fn a_trunk_that_cannot_be_measured_lets_nothing_through_unless_it_once_was(measured: Repo) {
    measured.commit("numbers", "broken");
    begin(&measured, "fix");
    measured.commit("numbers", numbers(100.0, 0.9));
    refuses(&measured, "done", "no value to compare with");
    measured.git("branch -f main main~");
    measured.board("run bench --trunk").ok();
    measured.git("branch -f main fix~");
    measured.board("done").ok();
}
