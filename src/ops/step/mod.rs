//! A card's place in its workflow.

mod exit;
mod knowledge;
mod moves;

use serde::Serialize;

pub use exit::Missing;
pub use knowledge::{Knowledge, knowledge};
pub use moves::{StartPlan, back, next, start_planned};

use super::Board;
use crate::error::{Code, Error, Result};
use crate::model::glob::Globs;
use crate::model::policy::{FILE, Policy};
use crate::model::text::some_of;
use crate::model::workflow::{StepDefinition, Workflow};
use crate::model::{Action, Card, Event, Sha};

/// What the role of a card's current step may write.
pub struct Role {
    pub name: String,
    /// Empty if it may write nothing.
    pub writes: Globs,
    /// The commit at which the step began. Only later changes are the role's.
    pub since: Option<Sha>,
}

/// Where a card is, and what keeps it there.
#[derive(Debug, Serialize)]
pub struct StepStatus {
    #[serde(serialize_with = "crate::model::summary::one")]
    pub card: crate::model::CurrentCard,
    pub workflow: String,
    pub steps: Vec<String>,
    /// None once the card has left the last.
    pub step: Option<String>,
    pub goal: Option<String>,
    pub role: Option<String>,
    /// What the role may write.
    pub writes: Option<Vec<String>>,
    pub knowledge: Vec<Knowledge>,
    /// Empty also where the card is another worktree's, whose files this one cannot judge.
    pub missing: Vec<Missing>,
    #[serde(rename = "held_here")]
    pub claimed_here: bool,
}

/// A card's workflow, and the index of its step. Past the last step is the end.
struct CurrentStep<'a> {
    name: &'a str,
    workflow: &'a Workflow,
    position: usize,
}

impl<'a> CurrentStep<'a> {
    fn find(policy: &'a Policy, card: &Card) -> Result<Option<Self>> {
        Ok(policy.workflow_of(card)?.map(|(name, workflow)| Self {
            name,
            workflow,
            position: workflow.position(card.step.as_deref()),
        }))
    }

    fn require(policy: &'a Policy, card: &Card) -> Result<Self> {
        Self::find(policy, card)?.ok_or_else(|| {
            let hint = if policy.workflows.is_empty() {
                format!("define one under [workflows] in {FILE} on the trunk")
            } else {
                let names = some_of(policy.workflows.keys());
                format!("`git board edit {} --workflow NAME` chooses one of {names}", card.id)
            };
            Error::new(Code::Step, format!("{} follows no workflow", card.id)).hint(hint)
        })
    }

    fn step(&self) -> Option<&'a StepDefinition> {
        self.workflow.steps.get(self.position)
    }

    fn describe(&self) -> String {
        let Self { name, workflow, position } = self;
        match self.step() {
            Some(step) => {
                format!(
                    "step {} ({} of {}) of workflow {name}",
                    step.name,
                    position + 1,
                    workflow.steps.len()
                )
            }
            None => format!("the end of workflow {name}"),
        }
    }
}

pub fn status(board: &Board, id: Option<&str>) -> Result<StepStatus> {
    let policy = board.project.policy()?;
    status_of(board, &policy, board.card_or_claimed(id)?)
}

fn status_of(board: &Board, policy: &Policy, card: Card) -> Result<StepStatus> {
    let current = CurrentStep::require(policy, &card)?;
    let step = current.step();
    let claimed_here = board.project.has_claimed(&card);
    let role = step.and_then(|step| current.workflow.role_of(step));
    Ok(StepStatus {
        workflow: current.name.to_owned(),
        steps: current.workflow.steps.iter().map(|step| step.name.clone()).collect(),
        step: step.map(|step| step.name.clone()),
        goal: step.and_then(|step| step.goal.clone()),
        role: role.map(|(name, _)| name.clone()),
        writes: role.map(|(_, writes)| writes.patterns().to_vec()),
        knowledge: knowledge(board, policy, &card, None)?,
        missing: if claimed_here {
            exit::missing(board, policy, &card, &current)?
        } else {
            Vec::new()
        },
        claimed_here,
        card: card.at(board.project.now),
    })
}

/// None where no role limits the card.
pub fn role(board: &Board, policy: &Policy, card: &Card) -> Result<Option<Role>> {
    let role = CurrentStep::find(policy, card)?
        .and_then(|current| current.workflow.role_of(current.step()?));
    let Some((name, writes)) = role else { return Ok(None) };
    let newest_first = board.store.read(|view| view.events_but_notes(&card.id))?;
    // The step began at the last move, or at this worktree's first claim after that.
    let mut since = None;
    for record in newest_first.into_iter().filter(|record| record.applied) {
        let Event { action, worktree, origin, .. } = record.event;
        let is_holders = card.is_claimed_in(worktree.as_deref());
        match action {
            Action::Start(_) if is_holders => since = origin,
            Action::Step(step) if step.plan.is_none() => {
                since = if is_holders { origin } else { since.or(origin) };
                break;
            }
            Action::Start(_) | Action::Reopen { .. } => break,
            _ => {}
        }
    }
    Ok(Some(Role { name: name.clone(), writes: writes.clone(), since }))
}

/// One line on where the card is in its workflow, if it has one.
pub fn summary(policy: &Policy, card: &Card) -> Result<Option<String>> {
    Ok(CurrentStep::find(policy, card)?.map(|current| {
        let Some(step) = current.step() else {
            return format!("At {}; `git board done` submits it.", current.describe());
        };
        let role = step.role.as_ref().map_or(String::new(), |role| format!(", as {role}"));
        let goal = step.goal.as_ref();
        let goal = goal.map_or(String::new(), |goal| format!(": {}", goal.trim_end_matches('.')));
        format!("At {}{role}{goal}. `git board step` says what is missing.", current.describe())
    }))
}

/// As [`summary`], for a caller that has no policy at hand.
pub fn describe_position(board: &Board, card: &Card) -> Result<Option<String>> {
    let policy = board.project.policy()?;
    summary(&policy, card)
}

pub(super) fn has_steps_left(policy: &Policy, card: &Card) -> Result<bool> {
    Ok(CurrentStep::find(policy, card)?.is_some_and(|current| current.step().is_some()))
}

/// Refuses to submit a card that has steps left.
pub(super) fn before_done(board: &Board, card: &Card) -> Result<()> {
    let policy = board.project.policy()?;
    let Some(current) =
        CurrentStep::find(&policy, card)?.filter(|current| current.step().is_some())
    else {
        return Ok(());
    };
    Err(Error::new(Code::Step, format!("{} is still at {}", card.id, current.describe()))
        .hint("`git board step` says what is missing, and `git board step next` moves on"))
}
