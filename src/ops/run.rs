//! Running a gate or a command, as evidence.

use super::command_line::recorded_line;
pub use super::gates::Recorded;
use super::gates::{Gates, status};
use super::{Board, Notice, WarnOnError};
use crate::error::{Code, Error, Result};
use crate::evidence::{self, Echo};
use crate::git::sha;
use crate::model::gate::Gate;
use crate::model::policy::{FILE, Policy};
use crate::model::{CurrentCard, Seconds};
use crate::project::policies_above;

pub enum RunTarget {
    /// One gate, or all of them; here, or on the trunk.
    Gates {
        name: Option<String>,
        on_trunk: bool,
    },
    Command {
        words: Vec<String>,
        timeout: Option<Seconds>,
    },
}

/// The evidence goes on `card`, or on the card claimed here if there is just one.
pub fn run(
    board: &mut Board,
    card: Option<&str>,
    target: &RunTarget,
    echo: Echo,
) -> Result<(Option<CurrentCard>, Vec<Recorded>)> {
    let card = match board.card_or_claimed(card) {
        Err(_) if card.is_none() => None,
        found => Some(found?.id),
    };
    let repo = board.project.repo.clone();
    let policy = board.project.policy()?;
    let mut gates = Gates { board, policy: &policy, card: card.as_ref(), blame: None, echo };
    let mut runs = Vec::new();
    match target {
        RunTarget::Command { words, timeout } => {
            repo.workdir().ok_or_else(evidence::no_work_tree)?;
            let tree = sha(repo.working_tree(&status(&policy, &repo)?)?);
            let (line, masked) = recorded_line(&repo, words)?;
            runs.push(gates.record(evidence::run_command(words, line, *timeout, tree, echo)?)?);
            gates.board.warn_of_masking(&masked);
        }
        RunTarget::Gates { name, on_trunk } => {
            if let Some(ignored) = policies_above(&gates.board.project, &[])? {
                gates.board.notify(Notice::Warning(ignored));
            }
            let mut has_hinted = false;
            for gate in chosen_gates(gates.board, &policy, name.as_deref())? {
                let run = if *on_trunk {
                    let run = gates.run_on_trunk(gates.board.project.require_trunk_tip()?, gate)?;
                    if !run.evidence.passed && !run.evidence.was_interrupted() && !has_hinted {
                        has_hinted = true;
                        if let Some(hint) = gates.missing_dependencies() {
                            let message =
                                format!("the trunk may be sound although {} failed", gate.0);
                            gates.board.notify(Notice::Warning(
                                Error::new(Code::GateFailed, message).hint(hint),
                            ));
                        }
                    }
                    run
                } else {
                    gates.run_on_work_tree(gate)?
                };
                let was_interrupted = run.evidence.was_interrupted();
                runs.push(run);
                if was_interrupted {
                    break;
                }
            }
        }
    }
    let card = card.map(|id| board.card(id.as_str())).transpose()?;
    let is_passing_gate = |run: &Recorded| run.evidence.passed && run.evidence.gate.is_some();
    if let Some(card) = &card
        && !matches!(target, RunTarget::Gates { on_trunk: true, .. })
        && runs.iter().all(is_passing_gate)
    {
        super::drift::tell_untested(board, card).warn_on_error(board);
    }
    Ok((card.map(|card| card.at(board.now())), runs))
}

/// The gate of that name, or all of them.
fn chosen_gates<'a>(
    board: &Board,
    policy: &'a Policy,
    name: Option<&str>,
) -> Result<Vec<(&'a str, &'a Gate)>> {
    let Some(name) = name else {
        if policy.gates.is_empty() {
            let hint =
                format!("name them in {FILE}, or run any command with `git board run -- COMMAND`");
            return Err(Error::new(Code::Policy, "there are no gates").hint(hint));
        }
        return Ok(policy.gates().collect());
    };
    let gate = policy.gate(name).map_err(|error| match board.card(name) {
        Ok(card) => error.hint(format!("for the card, run `git board run --card {}`", card.id)),
        Err(_) => error,
    })?;
    Ok(vec![gate])
}
