//! Moving a card from one step to another.

use super::{CurrentStep, StepStatus, exit, status_of};
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::model::policy::Policy;
use crate::model::rules::state;
use crate::model::text::some_of;
use crate::model::workflow::StepMove;
use crate::model::{Action, Card, Stage, State, limits};
use crate::ops::WarnOnError;
use crate::ops::gates::{Gates, failure};
use crate::ops::start::{self, Started, Target};
use crate::ops::{Board, Notice, add, refusals};

/// A plan within the limits, so that recording it cannot be refused after the claim is made.
pub struct StartPlan(String);

impl StartPlan {
    pub fn new(text: &str) -> Result<Self> {
        limits::text("plan", text).map(Self)
    }
}

fn move_to(card: &Card, to: &str) -> StepMove {
    StepMove {
        from: card.step.clone(),
        to: to.to_owned(),
        finished: None,
        reason: None,
        overridden: Vec::new(),
        plan: None,
    }
}

/// A card that this worktree may move: its own, or one whose work has landed, which is anyone's.
fn movable(board: &Board, policy: &Policy, id: Option<&str>) -> Result<Card> {
    let card = board.card_or_claimed(id)?;
    CurrentStep::require(policy, &card)?;
    match state::at(&card, board.project.now) {
        _ if board.project.has_claimed(&card) => Ok(card),
        State::Landed => Ok(card),
        State::Started | State::Submitted => Err(refusals::claimed(&board.project, &card)),
        _ => Err(refusals::wrong_state(&card)),
    }
}

/// Leaves the current step if nothing is missing, running the gates that have yet to pass.
/// With `force`, leaves it anyway and records what was overridden.
pub fn next(
    board: &mut Board,
    id: Option<&str>,
    force: Option<&str>,
    echo: Echo,
) -> Result<StepStatus> {
    let reason = force.map(|reason| limits::text("reason", reason)).transpose()?;
    let policy = board.project.policy()?;
    let card = movable(board, &policy, id)?;
    let current = CurrentStep::require(&policy, &card)?;
    let Some(step) = current.step() else {
        return Err(Error::new(Code::Step, format!("{} is at {}", card.id, current.describe()))
            .hint("`git board done` submits it"));
    };
    let missing = exit::missing(board, &policy, &card, &current)?;
    let due: Vec<_> = missing.iter().filter_map(|missing| missing.gate.clone()).collect();
    if reason.is_none() && !missing.is_empty() {
        let lacks_only_gates = due.len() == missing.len();
        let Some(head) = board.project.repo.head()?.commit.filter(|_| lacks_only_gates) else {
            let lacks: String = missing.iter().map(|one| format!("\n  {}", one.text)).collect();
            return Err(Error::new(Code::Step, format!("step {} still needs:{lacks}", step.name))
                .hint("see to that, then run `git board step next` again"));
        };
        let mut gates = Gates { board, policy: &policy, card: Some(&card.id), blame: None, echo };
        let due = due.iter().map(|name| policy.gate(name)).collect::<Result<Vec<_>>>()?;
        if let Some(run) = gates.pass(&due, head, Stage::Work, true)? {
            return Err(failure(&run));
        }
    }
    let step = StepMove {
        finished: Some(step.name.clone()),
        overridden: if reason.is_some() { due } else { Vec::new() },
        reason,
        ..move_to(&card, current.workflow.name_at(current.position + 1))
    };
    let card = board.append(&card, Action::Step(step))?;
    status_of(board, &policy, card.into_stored())
}

/// Returns to an earlier step, or else to the one before. Each step from there on must be passed
/// again.
pub fn back(board: &mut Board, id: Option<&str>, to: Option<&str>) -> Result<StepStatus> {
    let policy = board.project.policy()?;
    let card = movable(board, &policy, id)?;
    let current = CurrentStep::require(&policy, &card)?;
    let earlier = &current.workflow.steps[..current.position];
    let Some(step) = earlier.iter().rfind(|step| to.is_none_or(|to| step.name == to)) else {
        let named = to.map_or(String::new(), |to| format!(" {to:?}"));
        let message = format!("no step{named} comes before {}", current.describe());
        let hint = if earlier.is_empty() {
            "`git board step` shows where the card is".into()
        } else {
            format!("the earlier steps are {}", some_of(earlier.iter().map(|step| &step.name)))
        };
        return Err(Error::new(Code::Step, message).hint(hint));
    };
    if let Some(role) = super::role(board, &policy, &card)?
        && let Some((_, writes)) = current.workflow.role_of(step)
    {
        let own = exit::own_paths(board, &card)?;
        let mut forbidden = exit::written_against_role(board, &policy, &role, &own)?;
        forbidden.retain(|path| !writes.matches(path));
        if !forbidden.is_empty() {
            let message =
                format!("neither this step nor {} may write {}", step.name, some_of(forbidden));
            return Err(Error::new(Code::Step, message)
                .hint("revert that, then run `git board step back` again"));
        }
    }
    let card = board.append(&card, Action::Step(move_to(&card, &step.name)))?;
    status_of(board, &policy, card.into_stored())
}

/// Claims a card. A plan takes it past its planning steps, and is a note where it has none left.
pub fn start_planned(
    board: &mut Board,
    target: &Target,
    options: start::Options,
    plan: Option<&StartPlan>,
) -> Result<Started> {
    let mut started = start::start(board, target, options)?;
    if let Target::New(new) = target {
        add::check_names(board, new.workflow.as_deref(), &new.criteria).warn_on_error(board);
    }
    // The claim stands whatever is wrong with the policy, and `done` will say what is.
    let policy = board.project.policy().unwrap_or_default();
    let current = CurrentStep::find(&policy, &started.card).warn_on_error(board).flatten();
    if let Some(StartPlan(text)) = plan {
        let action =
            match current.filter(|current| current.step().is_some_and(|step| step.planning)) {
                Some(CurrentStep { workflow, .. }) => {
                    let past = workflow.steps.iter().take_while(|step| step.planning).count();
                    let step = move_to(&started.card, workflow.name_at(past));
                    Action::Step(StepMove { plan: Some(text.clone()), ..step })
                }
                None => Action::Note { text: text.clone() },
            };
        started.card = board.append(&started.card, action)?;
    }
    if let Ok(Some(summary)) = super::summary(&policy, &started.card) {
        board.notify(Notice::Info(summary));
    }
    Ok(started)
}
