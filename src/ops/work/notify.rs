//! Calling `--notify` when something newly needs a person.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use super::context::Context;
use crate::error::{Code, Context as _, Error, Result};
use crate::evidence::shell;
use crate::git;
use crate::model::rules::next::Who;
use crate::model::text::printable;
use crate::model::{CardId, EventId};
use crate::ops::inbox::needing_attention;
use crate::ops::{Attention, Board};

/// How many cards that need attention are looked at.
const MOST: usize = 10_000;
const LIMIT: Duration = Duration::from_secs(30);

pub struct Need {
    /// The same as long as it is the same need.
    key: String,
    pub card: Option<CardId>,
    pub text: String,
}

impl Need {
    pub fn of_runner(text: String) -> Self {
        Self { key: String::new(), card: None, text }
    }
}

/// The cards that only a person can move on.
pub fn attention(context: &Context<'_>, board: &mut Board) -> Result<Vec<Attention>> {
    let mut items = needing_attention(board, &[], MOST)?.cards;
    let has_reviewer = context.options.reviewer.is_some();
    items.retain(|item| item.who == Who::Person || item.who == Who::Reviewer && !has_reviewer);
    Ok(items)
}

/// What needs a person, and did not at the last look. The very first look in a clone finds nothing new.
pub fn news(
    context: &Context<'_>,
    board: &mut Board,
    red_trunk: Option<&EventId>,
) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    for item in attention(context, board)? {
        let card = &item.card;
        let why = (context.options.describe_attention)(&item, board.now());
        needs.push(Need {
            key: format!(
                "{} {} {}",
                card.id,
                card.stamp,
                serde_json::json!(item.concern)["reason"]
            ),
            card: Some(card.id.clone()),
            text: format!("{} {}: {why}", card.id, card.title),
        });
    }
    needs.extend(red_trunk.map(|run| Need {
        key: "red trunk".into(),
        card: None,
        text: format!("The trunk is red; `git board output --event {run}` shows how"),
    }));
    let file = board.project.local.notified();
    let keys: Vec<_> = needs.iter().map(|need| need.key.clone()).collect();
    let told = file.load();
    if told.as_ref() != Some(&keys) {
        file.save(&keys)?;
    }
    needs.retain(|need| told.as_ref().is_some_and(|told| !told.contains(&need.key)));
    Ok(needs)
}

/// Runs `command` with the text on standard input.
pub fn call(command: &str, need: &Need) -> Result<()> {
    let mut command = shell(command);
    command.envs(need.card.as_ref().map(|id| ("GIT_BOARD_CARD", id.as_str())));
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut run = || {
        let mut child = command.spawn()?;
        // The text is far shorter than a pipe, and need not be read.
        let _ = child.stdin.take().map(|mut stdin| writeln!(stdin, "{}", printable(&need.text)));
        match git::wait_unless(&mut child, |waited| waited >= LIMIT)? {
            Some(status) => Ok(status),
            None => git::end_group(&mut child, Duration::ZERO),
        }
    };
    let status = run().cannot("run the --notify command")?;
    if status.success() {
        return Ok(());
    }
    Err(Error::new(Code::Io, format!("the --notify command ended with {status}")))
}
