//! Running every check on a change.

use serde::{Serialize, Serializer};

use super::change::CheckedChange;
use super::coverage::{self, untested_lines};
use super::findings::FindingHistory;
use super::here::worked_on_here;
use crate::attribution::without_superseded_runs;
use crate::error::{Code, Error, Result, none_if_unknown};
use crate::evidence;
use crate::git::{oid, sha};
use crate::guard::runs::{self, RunWithTests};
use crate::guard::{self, CheckAnswer, CheckFinding, CheckOutcome, judge};
use crate::model::CurrentCard;
use crate::model::RepoPath;
use crate::model::coverage::UntestedBlob;
use crate::model::drift::{Check, Mode};
use crate::model::output::Part;
use crate::model::policy::Policy;
use crate::model::{Action, Card, EventId, Evidence, Stage, Work, is_default, summary};
use crate::observe::confirmation::paths_of;
use crate::ops::{Board, Notice, step};

#[derive(Clone, Copy, Debug, Default)]
pub struct CheckRequest<'a> {
    pub id: Option<&'a str>,
    /// `A..B`, to look at in place of the card's work.
    pub range: Option<&'a str>,
    pub judge: bool,
}

#[derive(Debug, Serialize)]
pub struct CheckResult {
    pub check: Check,
    pub mode: Mode,
    pub answer: CheckAnswer,
    /// What it could not see.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct CheckReport {
    #[serde(serialize_with = "card_or_null")]
    pub card: Option<CurrentCard>,
    /// How many files changed.
    pub files: usize,
    pub findings: Vec<CheckFinding>,
    pub waived: Vec<CheckFinding>,
    pub checks: Vec<CheckResult>,
}

fn card_or_null<S: Serializer>(
    card: &Option<CurrentCard>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match card {
        Some(card) => summary::one(card, serializer),
        None => serializer.serialize_none(),
    }
}

impl CheckReport {
    pub fn doubts(&self) -> impl Iterator<Item = (&CheckResult, &str)> {
        self.checks.iter().filter_map(|result| Some((result, result.reason.as_deref()?)))
    }
}

/// Checks paths against what the card's role may write. It blocks unless the policy sets a mode for
/// `scope`.
pub(super) fn role_limit(policy: &Policy, role: &step::Role, paths: &[RepoPath]) -> CheckOutcome {
    let mode = policy.checks.scope.mode.unwrap_or(Mode::Block);
    CheckOutcome::in_mode(mode, || guard::paths::role(&role.name, &role.writes, paths))
}

/// The card's runs and those on its base, newest first. Test results are read only after a failure.
fn runs_of(board: &Board, card: &Card, change: &CheckedChange) -> Result<[Vec<RunWithTests>; 2]> {
    let base = change.base.map(|base| board.project.repo.commit(base)).transpose()?;
    board.store.read(|view| {
        let own = without_superseded_runs(view.events_but_notes(&card.id)?, None).into_iter();
        let own = own.filter_map(|record| match record.event.action {
            Action::Evidence(run) if run.stage == Stage::Work => Some((record.event.id, *run)),
            _ => None,
        });
        let own: Vec<_> = own.collect();
        let has_failure = own.iter().any(|(_, run)| !run.passed);
        let on_base = match &base {
            Some(base) if has_failure => view.evidence(&sha(base.tree))?,
            _ => Vec::new(),
        };
        let load = |mut runs: Vec<(EventId, Evidence)>| {
            runs.retain(|(_, run)| run.judges_its_tree());
            let with_tests = |(id, evidence): (EventId, Evidence)| {
                let is_needed = has_failure && evidence.tests.is_some();
                let tests = if is_needed {
                    evidence::output_of(&board.project, view, &id)?.remove(&Part::Tests)
                } else {
                    None
                };
                Ok(RunWithTests {
                    evidence,
                    tests: tests.map(|text| String::from_utf8_lossy(&text).into()),
                })
            };
            runs.into_iter().map(with_tests).collect::<Result<Vec<_>>>()
        };
        Ok([load(own)?, load(on_base)?])
    })
}

pub(super) fn examine(
    board: &Board,
    policy: &Policy,
    card: Option<&Card>,
    change: &CheckedChange,
    judge: Option<&str>,
) -> Result<(CheckReport, FindingHistory)> {
    let rules = &policy.checks;
    let reads_all = judge.is_some()
        || coverage::is_measured(policy)
        || guard::size::allowance(&rules.diff_size, card).is_some();
    let files = change.files(board, |path| reads_all || guard::reads(path))?;
    let [own, base] =
        card.map(|card| runs_of(board, card, change)).transpose()?.unwrap_or_default();
    let tree = if runs::failing(&own).next().is_some() { change.tree(board)? } else { None };
    let history = FindingHistory::of(board, card)?;
    let mut report = CheckReport {
        card: card.map(|card| card.clone().at(board.project.now)),
        files: files.len(),
        ..CheckReport::default()
    };
    for &check in Check::ALL {
        let mode = rules.mode(check);
        let mut outcome = match (check, card.zip(judge)) {
            (Check::Regression, _) => {
                CheckOutcome::in_mode(mode, || runs::regression(&own, &base, tree.as_ref()))
            }
            (Check::Coverage, _) => {
                let untested = coverage::examine(board, policy, card, change, &files)?;
                CheckOutcome::in_mode(mode, || untested.outcome())
            }
            (Check::Loop, _) => {
                CheckOutcome::in_mode(mode, || runs::loops(&own, tree.as_ref(), rules.repeats()))
            }
            (Check::Judge, Some((card, line))) if !files.is_empty() => {
                CheckOutcome::in_mode(mode, || {
                    judge::ask(line, &board.project.repo, rules, card, &files)
                        .unwrap_or_else(|error| CheckOutcome::doubtful(error.message))
                })
            }
            _ => guard::on_files(check, rules, card, &files),
        };
        if check == Check::Scope
            && let Some(card) = card
            && let Some(role) = step::role(board, policy, card)?
        {
            outcome.applies = true;
            match none_if_unknown(change.paths_since(board, role.since.as_ref().map(oid)))? {
                Some(paths) => outcome.findings.extend(role_limit(policy, &role, &paths).findings),
                None => {
                    outcome.doubt =
                        Some("this clone lacks the commit at which the step began".into())
                }
            }
        }
        report.waived.extend(outcome.findings.extract_if(.., |finding| history.is_waived(finding)));
        report.checks.push(CheckResult {
            check,
            mode,
            answer: outcome.answer(),
            reason: outcome.doubt,
        });
        report.findings.extend(outcome.findings);
    }
    Ok((report, history))
}

/// The user's own choice, else the trunk's. Never the working copy's, which the worker can write.
fn judge_command(board: &Board) -> Result<String> {
    let of_trunk = board.project.policy_on_trunk().policy()?.checks.judge.run.clone();
    let command = board.project.repo.config("board.judge").or(of_trunk);
    command.filter(|line| !line.trim().is_empty()).ok_or_else(|| {
        Error::new(Code::Policy, "no judge is configured").hint(
            "name a command that reads the question and prints the answer: \
             `git config board.judge COMMAND`",
        )
    })
}

/// The card whose rules apply. With none named or claimed here, only the policy's do.
fn card_to_check(board: &Board, request: CheckRequest<'_>) -> Result<Option<Card>> {
    if request.id.is_none() && !request.judge && worked_on_here(board)?.is_empty() {
        return Ok(None);
    }
    let is_revision = |name| board.project.repo.resolve(name).is_some();
    board.card_or_claimed(request.id).map(Some).map_err(|error| match request.id {
        Some(name) if error.code == Code::UnknownCard && is_revision(name) => {
            error.hint(format!("for commits, give a range: `git board check {name}..HEAD`"))
        }
        _ => error,
    })
}

/// Checks a card's work, or a range. New findings on a card's own work are recorded on it.
pub fn check(board: &mut Board, request: CheckRequest<'_>) -> Result<CheckReport> {
    let card = card_to_check(board, request)?;
    let card = card.as_ref();
    let policy = board.project.policy()?;
    let judge = if request.judge { Some(judge_command(board)?) } else { None };
    let change = match request.range {
        Some(range) => CheckedChange::of_range(board, range)?,
        None => CheckedChange::so_far(board, &policy, card)?,
    };
    let (report, history) = examine(board, &policy, card, &change, judge.as_deref())?;
    if request.range.is_none() {
        history.record(board, card, &report.findings);
    }
    Ok(report)
}

/// What the checks find in submitted work and nobody has waived. Nothing is recorded.
pub(in crate::ops) fn open_findings(
    board: &Board,
    card: &Card,
    work: &Work,
) -> Result<Vec<CheckFinding>> {
    let policy = board.project.policy()?;
    let change = CheckedChange::of_work(board, work)?;
    let (report, _) = examine(board, &policy, Some(card), &change, None)?;
    Ok(report.findings)
}

/// Runs the checks on work that is about to be submitted. A blocking finding is an error.
pub(in crate::ops) fn before_done(board: &mut Board, card: &Card, work: &Work) -> Result<()> {
    let policy = board.project.policy()?;
    let Some(change) = none_if_unknown(CheckedChange::of_work(board, work))? else {
        warn(board, "the drift checks did not run: this clone lacks the card's commits".to_owned());
        return Ok(());
    };
    let (mut report, history) = examine(board, &policy, Some(card), &change, None)?;
    // `done` is about to run these gates again, and that run says whether they fail or are flaky.
    let gates = policy.gates_for(&paths_of(&board.project.repo, work)?, &card.criteria);
    report.findings.retain(|finding| {
        let is_of_gate = gates.iter().any(|(name, _)| finding.subject.as_deref() == Some(name));
        finding.check != Check::Coverage && !(finding.check == Check::Regression && is_of_gate)
    });
    history.record(board, Some(card), &report.findings);
    // The gates that follow settle a doubt about a run.
    let is_of_runs = |check| matches!(check, Check::Regression | Check::Coverage);
    for (result, reason) in report.doubts().filter(|(result, _)| !is_of_runs(result.check)) {
        warn(board, format!("{}: cannot tell: {reason}", result.check));
    }
    warn_or_refuse(board, report.findings)
}

/// Runs `coverage`, which needs the gates' runs on work that is about to be submitted. Returns what
/// the proof should say of it.
pub(in crate::ops) fn after_gates(
    board: &mut Board,
    card: &Card,
    work: &Work,
) -> Result<Option<Vec<UntestedBlob>>> {
    let Some(untested) = none_if_unknown(untested_lines(board, card, work))? else {
        return Ok(None);
    };
    if !untested.applies {
        return Ok(None);
    }
    let mode = board.project.policy()?.checks.mode(Check::Coverage);
    let history = FindingHistory::of(board, Some(card))?;
    let mut findings = CheckOutcome::in_mode(mode, || untested.outcome()).findings;
    findings.retain(|finding| !history.is_waived(finding));
    history.record(board, Some(card), &findings);
    // A report that is missing must not be a way past the check.
    let doubt = untested.doubt.as_deref().map(guard::coverage::doubt);
    findings
        .extend(doubt.map(|it| CheckFinding { mode, ..it }).filter(|it| !history.is_waived(it)));
    warn_or_refuse(board, findings)?;
    untested.for_proof(board, oid(&work.head))
}

/// After `run`, tells the worker which of the changed lines no test ran.
pub(in crate::ops) fn tell_untested(board: &Board, card: &Card) -> Result<()> {
    let policy = board.project.policy()?;
    if !coverage::is_measured(&policy) || !board.project.has_claimed(card) {
        return Ok(());
    }
    let change = CheckedChange::so_far(board, &policy, Some(card))?;
    let files = change.files(board, |_| true)?;
    let mut findings =
        coverage::examine(board, &policy, Some(card), &change, &files)?.outcome().findings;
    let history = FindingHistory::of(board, Some(card))?;
    findings.retain(|finding| !history.is_waived(finding));
    warn_or_refuse(board, findings)
}

fn warn(board: &Board, message: String) {
    board.notify(Notice::Warning(Error::new(Code::Drift, message)));
}

/// Fails if any finding is in a mode that stops the work, and warns of the others.
fn warn_or_refuse(board: &Board, findings: Vec<CheckFinding>) -> Result<()> {
    let (stopping, warnings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(CheckFinding::stops);
    let explain = |findings| {
        guard::explain(findings)
            .iter()
            .map(|line| line.replace('\n', " "))
            .collect::<Vec<_>>()
            .join("\n")
    };
    if !warnings.is_empty() {
        warn(board, explain(&warnings));
    }
    let Some(strictest) = stopping.iter().max_by_key(|finding| finding.mode) else { return Ok(()) };
    let exception = if strictest.mode == Mode::Ask {
        "ask a person to approve it with"
    } else {
        "record an exception with"
    };
    Err(Error::new(Code::Drift, explain(&stopping)).hint(format!(
        "fix that and commit, or {exception} `git board waive {} --reason TEXT`",
        strictest.check
    )))
}
