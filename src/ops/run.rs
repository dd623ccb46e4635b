//! Running a gate or a command, as evidence.

pub use super::gates::Recorded;
use super::gates::{Gates, status};
use super::{Board, Notice};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::evidence::{self, Echo};
use crate::git::sha;
use crate::model::gate::Gate;
use crate::model::policy::{FILE, Policy};
use crate::model::secrets::{Masked, mask_arguments};
use crate::model::{CurrentCard, Seconds, local_paths};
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
            let (line, masked) = recorded_line(gates.board, words);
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
    Ok((card.map(|card| card.at(board.now())), runs))
}

/// A command as the board gets it, without secrets or this machine's folders, and what was masked.
fn recorded_line(board: &Board, words: &[String]) -> (String, Masked) {
    let mut masked = Masked::new();
    let words = mask_arguments(&env::output_masker(), words, &mut masked);
    let mut line =
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "));
    let repo = &board.project.repo;
    let home = env::path("HOME");
    for (folder, name) in [(repo.workdir(), "[worktree]"), (home.as_deref(), "~")] {
        if let Some(folder) = folder.and_then(|folder| folder.to_str()) {
            line = local_paths::abbreviate(&line, folder, name);
        }
    }
    (line, masked)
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
