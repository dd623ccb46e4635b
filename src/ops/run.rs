//! Running a gate or a command, as evidence.

use super::Board;
use super::attempts::without_rivals;
pub use super::gates::Recorded;
use super::gates::{Gates, no_work_tree, status};
use crate::audit::{Trunk, trunk};
use crate::error::{Code, Error, Result};
use crate::evidence::{self, Echo};
use crate::git::sha;
use crate::model::policy::FILE;
use crate::model::{Action, Card, Seconds, Stage, Stop};

pub enum Target {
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

/// The evidence goes on `card`, or on the card held here if there is just one.
pub fn run(
    board: &Board,
    card: Option<&str>,
    target: &Target,
    echo: Echo,
) -> Result<(Option<Card>, Vec<Recorded>)> {
    let card = match board.card_or_held(card) {
        Err(_) if card.is_none() => None,
        found => Some(found?),
    };
    let trunk = board.trunk()?;
    let policy = trunk::policy(&board.repo, trunk.as_ref())?;
    let gates = Gates {
        board,
        policy: &policy,
        trunk: trunk.as_ref(),
        card: card.as_ref().map(|card| &card.id),
        echo,
    };
    let mut runs = Vec::new();
    match target {
        Target::Command { words, timeout } => {
            board.repo.workdir().ok_or_else(no_work_tree)?;
            let tree = sha(board.repo.working_tree(&status(&policy, &board.repo)?)?);
            runs.push(gates.record(evidence::run_command(words, *timeout, tree, echo)?)?);
        }
        Target::Gates { name, on_trunk } => {
            let chosen = match name {
                Some(name) => vec![policy.gate(name).map_err(|error| match board.card(name) {
                    Ok(card) => {
                        error.hint(format!("for the card, run `git board run --card {}`", card.id))
                    }
                    Err(_) => error,
                })?],
                None => policy.gates().collect(),
            };
            if chosen.is_empty() {
                return Err(Error::new(Code::Policy, "there are no gates").hint(format!(
                    "name them in {FILE}, or run any command with `git board run -- COMMAND`"
                )));
            }
            for gate in chosen {
                let run = match on_trunk {
                    true => gates.run_on_trunk(
                        trunk.as_ref().and_then(|trunk| trunk.tip).ok_or_else(Trunk::missing)?,
                        gate,
                    )?,
                    false => gates.run(&board.repo, gate, Stage::Work, false)?,
                };
                let is_interrupted = run.evidence.ending.stopped == Some(Stop::Interrupt);
                runs.push(run);
                if is_interrupted {
                    break;
                }
            }
        }
    }
    Ok((
        card.map(|card| board.card(card.id.as_str())).transpose()?.map(|card| card.at(board.now)),
        runs,
    ))
}

/// A run, and what is stored of its output.
#[derive(Debug, serde::Serialize)]
pub struct Printed {
    pub evidence: Recorded,
    pub stdout: String,
    pub stderr: String,
    /// A result and a test's name on each line.
    pub tests: String,
}

/// The output of one event, or else of a card's latest run.
pub fn output(board: &Board, card: Option<&str>, event: Option<&str>) -> Result<Printed> {
    let records = match event {
        Some(event) => vec![board.event(event)?],
        None => {
            let card = board.card_or_held(card)?;
            let records = board.store.read(|view| view.course(&card.id))?;
            without_rivals(records, board.worktree().as_deref())
        }
    };
    let run = records.into_iter().find_map(|record| match record.event.action {
        Action::Evidence(evidence) => Some(Recorded { id: record.event.id, evidence: *evidence }),
        _ => None,
    });
    let evidence = run.ok_or_else(|| {
        Error::new(Code::InvalidInput, "no run is recorded there")
            .hint("`git board run` records one")
    })?;
    let file = |name| {
        Ok(String::from_utf8_lossy(
            &board
                .store
                .read(|view| board.store.file(view, &evidence.id, name))?
                .unwrap_or_default(),
        )
        .into_owned())
    };
    let [stdout, stderr, tests]: [Result<String>; 3] = ["stdout", "stderr", "tests"].map(file);
    Ok(Printed { stdout: stdout?, stderr: stderr?, tests: tests?, evidence })
}
