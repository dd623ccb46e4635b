//! Running commands and recording what happened. Nobody reports a result: the board captures it.

mod capture;
mod coverage;
mod interrupt;
mod kept;
mod process;
mod recorded;
mod report;
mod script;

use std::process::Command;

pub use interrupt::{Cancel, InstalledCancel, Signals, was_interrupted};
pub use kept::{DividedRun, add_details, coverage_of, expire_output, output_of, shared_output};
pub use process::{Echo, TAG, tag_commands};
pub use recorded::runs_on;
pub use script::{run_script, run_unrecorded};

use self::report::{ReportProblem, ReportTimes};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::launch;
use crate::model::gate::Gate;
use crate::model::output::{Output, Part};
use crate::model::{Evidence, RepoPath, Seconds, Sha, Stage, limits, text};

/// A run that has yet to be recorded.
pub struct CapturedRun {
    pub evidence: Evidence,
    pub output: Output,
    /// The report files that it wrote.
    pub reports: Vec<RepoPath>,
}

impl CapturedRun {
    /// Marks the run as failed. Of several problems, the first is kept.
    ///
    /// `problem` goes on the board, so it must hold nothing that a program printed.
    pub fn fail(&mut self, problem: impl Into<String>) {
        self.evidence.passed = false;
        self.evidence.problem.get_or_insert(problem.into());
    }

    /// As [`Self::fail`]. `whole` says the same with names, paths or a program's words, and is kept
    /// with the output.
    pub fn fail_with_details(&mut self, problem: &'static str, whole: &str) {
        if self.evidence.problem.is_none() {
            self.output.insert(Part::Problem, env::masker().mask_str(whole).into_bytes());
        }
        self.fail(problem);
    }

    pub fn clear_problem(&mut self) {
        self.evidence.problem = None;
        self.output.remove(&Part::Problem);
    }
}

/// Runs a program with its arguments, in the current directory. It is recorded as `line`.
pub fn run_command(
    words: &[String],
    line: String,
    timeout: Option<Seconds>,
    tree: Sha,
    echo: Echo,
) -> Result<CapturedRun> {
    let mut command = launch::program(&words[0]);
    command.args(&words[1..]);
    Ok(execute(command, line, timeout, true, tree, echo)?.0)
}

pub fn no_work_tree() -> Error {
    Error::new(Code::InvalidInput, "there is no work tree to run in").hint("run this in a checkout")
}

/// Runs a gate at the top of `checkout`, which holds `tree`.
pub fn run_gate(
    name: &str,
    gate: &Gate,
    checkout: &Repo,
    tree: Sha,
    stage: Stage,
    echo: Echo,
) -> Result<CapturedRun> {
    let dir = checkout.workdir().ok_or_else(no_work_tree)?;
    let mut command = launch::shell(&gate.run);
    checkout.vouch_to(command.current_dir(dir));
    (echo.begin)(name, stage, &gate.run);
    let [test_reports, coverage_reports] = [&gate.report, &gate.coverage]
        .map(|pattern| pattern.as_deref().map(|pattern| ReportTimes::take(pattern, dir)));
    let line = env::output_masker().mask_str(&gate.run);
    let (mut run, stdout_end) = execute(command, line, Some(gate.timeout), false, tree, echo)?;
    run.evidence = Evidence {
        gate: Some(name.to_owned()),
        definition: Some(gate.definition()),
        stage,
        ..run.evidence
    };
    run.reports =
        test_reports.iter().chain(&coverage_reports).flat_map(|it| it.written()).collect();
    if let Some(reports) = coverage_reports.filter(|_| stage != Stage::Base) {
        let coverage = coverage::read_fresh(&reports, dir);
        run.output.insert(Part::Coverage, serde_json::to_vec(&coverage).unwrap_or_default());
    }
    if let Some(reports) = test_reports {
        match reports.read_tests() {
            Ok(results) => {
                let tally = results.tally();
                if tally.failed > 0 {
                    let whole = format!("failed: {}", text::some_of(&tally.failures));
                    run.fail_with_details("its report shows failures", &whole);
                } else if tally.passed == 0 {
                    run.fail("its report shows no executed test");
                }
                run.evidence.tests = Some(tally);
                run.output.insert(Part::Tests, results.to_text().into_bytes());
            }
            Err(_) if !run.evidence.passed => {}
            Err(ReportProblem::Missing(problem)) => run.fail(problem),
            Err(ReportProblem::Unreadable(whole)) => {
                run.fail_with_details("its report cannot be read", &whole);
            }
        }
    }
    if run.evidence.ending.is_success() {
        match gate.measure(&stdout_end) {
            Ok(metrics) => run.evidence.metrics = metrics,
            Err(problem) => run.fail(problem),
        }
    }
    Ok(run)
}

/// Also returns the end of stdout as it was printed.
fn execute(
    command: Command,
    line: String,
    timeout: Option<Seconds>,
    has_input: bool,
    tree: Sha,
    echo: Echo,
) -> Result<(CapturedRun, String)> {
    let process::Finished { ending, millis, stdout, stderr } =
        process::run(command, timeout, has_input, echo)?;
    let masker = env::output_masker();
    let stdout_end = stdout.end();
    let [(stdout, out), (stderr, err)] = [stdout, stderr].map(|capture| capture.finish(&masker));
    let evidence = Evidence {
        gate: None,
        definition: None,
        command: text::head(&line, limits::TEXT).to_owned(),
        tree,
        stage: Stage::Work,
        ending,
        millis,
        passed: ending.is_success(),
        tentative: false,
        problem: None,
        stdout,
        stderr,
        tests: None,
        metrics: Default::default(),
    };
    let mut output = Output::from([(Part::Stdout, out), (Part::Stderr, err)]);
    output.retain(|_, content| !content.is_empty());
    Ok((CapturedRun { evidence, output, reports: Vec::new() }, stdout_end))
}
