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
    pub held_here: bool,
}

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
            let hint = match policy.workflows.is_empty() {
                true => format!("define one under [workflows] in {FILE} on the trunk"),
                false => format!(
                    "`git board edit {} --workflow NAME` chooses one of {}",
                    card.id,
                    some_of(policy.workflows.keys())
                ),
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
    let place = CurrentStep::require(policy, &card)?;
    let (step, held_here) = (place.step(), board.project.holds(&card));
    let role = step.and_then(|step| place.workflow.role_of(step));
    Ok(StepStatus {
        workflow: place.name.to_owned(),
        steps: place.workflow.steps.iter().map(|step| step.name.clone()).collect(),
        step: step.map(|step| step.name.clone()),
        goal: step.and_then(|step| step.goal.clone()),
        role: role.map(|(name, _)| name.clone()),
        writes: role.map(|(_, writes)| writes.patterns().to_vec()),
        knowledge: knowledge(board, policy, &card, None)?,
        missing: if held_here { exit::missing(board, policy, &card, &place)? } else { Vec::new() },
        held_here,
        card: card.at(board.project.now),
    })
}

/// None where no role limits the card.
pub fn role(board: &Board, policy: &Policy, card: &Card) -> Result<Option<Role>> {
    let role =
        CurrentStep::find(policy, card)?.and_then(|place| place.workflow.role_of(place.step()?));
    let Some((name, writes)) = role else { return Ok(None) };
    let newest_first = board.store.read(|view| view.events_but_notes(&card.id))?;
    // Claiming the card again in the same worktree does not begin the step again.
    let mut since = None;
    for Event { action, worktree, origin, .. } in
        newest_first.into_iter().filter(|record| record.applied).map(|record| record.event)
    {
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
    Ok(CurrentStep::find(policy, card)?.map(|place| {
        let Some(step) = place.step() else {
            return format!("At {}; `git board done` submits it.", place.describe());
        };
        let role = step.role.as_ref().map_or(String::new(), |role| format!(", as {role}"));
        let goal = step.goal.as_ref();
        let goal = goal.map_or(String::new(), |goal| format!(": {}", goal.trim_end_matches('.')));
        format!("At {}{role}{goal}. `git board step` says what is missing.", place.describe())
    }))
}

/// As [`summary`], for a caller that has no policy at hand.
pub fn describe_position(board: &Board, card: &Card) -> Result<Option<String>> {
    let policy = board.project.policy()?;
    summary(&policy, card)
}

/// Refuses to submit a card that has steps left.
pub(super) fn before_done(board: &Board, card: &Card) -> Result<()> {
    let policy = board.project.policy()?;
    let Some(place) = CurrentStep::find(&policy, card)?.filter(|place| place.step().is_some())
    else {
        return Ok(());
    };
    Err(Error::new(Code::Step, format!("{} is still at {}", card.id, place.describe()))
        .hint("`git board step` says what is missing, and `git board step next` moves on"))
}
