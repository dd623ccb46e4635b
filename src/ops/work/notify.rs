//! Calling `--notify` when something newly needs a person.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use super::context::Context;
use crate::error::{Code, Context as _, Error, Result};
use crate::git;
use crate::launch;
use crate::model::CardId;
use crate::model::rules::next::Who;
use crate::model::text::printable;
use crate::ops::inbox::needing_attention;
use crate::ops::{Attention, Board, WarnOnError};

/// How many cards that need attention are looked at.
const MOST: usize = 10_000;
const LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
pub struct Need {
    /// The same as long as it is the same need.
    key: String,
    card: Option<CardId>,
    text: String,
}

impl Need {
    /// A need that concerns no one card.
    pub fn of_runner(key: &str, text: String) -> Self {
        Self { key: key.to_owned(), card: None, text }
    }
}

/// The cards that only a person can move on.
pub fn attention(context: &Context<'_>, board: &mut Board) -> Result<Vec<Attention>> {
    let mut items = needing_attention(board, &[], MOST)?.cards;
    let has_reviewer = context.options.reviewer.is_some();
    items.retain(|item| item.who == Who::Person || item.who == Who::Reviewer && !has_reviewer);
    Ok(items)
}

fn needs_of_cards(context: &Context<'_>, board: &mut Board) -> Result<Vec<Need>> {
    let need = |item: &Attention, now| {
        let card = &item.card;
        let reason = &serde_json::json!(item.concern)["reason"];
        let why = (context.options.describe_attention)(item, now);
        Need {
            key: format!("{} {} {reason}", card.id, card.stamp),
            card: Some(card.id.clone()),
            text: format!("{} {}: {why}", card.id, card.title),
        }
    };
    Ok(attention(context, board)?.iter().map(|item| need(item, board.now())).collect())
}

/// The first time in a clone, takes the cards that need a person already as told.
pub fn begin(context: &Context<'_>, board: &mut Board) -> Result<()> {
    if context.options.notify.is_none() || board.project.local.notified().exists() {
        return Ok(());
    }
    let keys = needs_of_cards(context, board)?.into_iter().map(|need| need.key).collect();
    board.project.local.notified().save(&keys)
}

/// Tells of each card that needs a person and of each of the runner's `own` needs, unless that has
/// been done. A call that fails is made again the next time.
pub fn tell_news(context: &Context<'_>, board: &mut Board, own: Vec<Need>) -> Result<()> {
    let Some(command) = &context.options.notify else { return Ok(()) };
    let needs = [own, needs_of_cards(context, board)?].concat();
    let file = board.project.local.notified();
    let told_before = file.load().unwrap_or_default();
    let (told, news): (Vec<_>, Vec<_>) = needs.iter().partition(|it| told_before.contains(&it.key));
    let mut told: Vec<_> = told.into_iter().map(|need| need.key.clone()).collect();
    for need in news {
        if call(command, need).warn_on_error(board).is_none() {
            break;
        }
        told.push(need.key.clone());
    }
    if told == told_before { Ok(()) } else { file.save(&told) }
}

/// Runs `command` with the text on standard input.
pub fn call(command: &str, need: &Need) -> Result<()> {
    let mut command = launch::shell(command);
    command.envs(need.card.as_ref().map(|id| ("GIT_BOARD_CARD", id.as_str())));
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    launch::in_own_group(&mut command);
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
