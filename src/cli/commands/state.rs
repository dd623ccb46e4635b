use crate::cli::args::{IdAndReason, id_and_text, or_stdin};
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::model::rules::readiness;
use crate::model::{Awaits, CurrentCard, State};
use crate::ops::note::check_is_reason;
use crate::ops::{Board, state};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    id_and_reason: IdAndReason,
}

#[derive(clap::Args)]
pub struct SeveralArgs {
    /// The cards [default: the one claimed here]
    #[arg(value_name = "ID", allow_hyphen_values = true, value_parser = crate::cli::args::text)]
    first: Option<String>,
    /// Why; `-` reads standard input
    #[arg(value_name = "REASON", allow_hyphen_values = true, value_parser = crate::cli::args::text)]
    second: Option<String>,
    // One list of all the words would, if it allowed dashes, take the options after it for words too.
    #[arg(value_name = "ID", hide = true)]
    rest: Vec<String>,
    /// The reason, as an option
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Take a card even from another worktree
    #[arg(long)]
    force: bool,
}

type ChangeAll = fn(&mut Board, &[String], &str, bool) -> Result<Vec<CurrentCard>>;

fn change_several(args: SeveralArgs, change: ChangeAll, verb: &str, ui: &mut Ui) -> Result<()> {
    let SeveralArgs { first, second, rest, reason, force } = args;
    let mut ids: Vec<_> = first.into_iter().chain(second).chain(rest).collect();
    let is_bare = reason.is_none();
    let typed = reason.or_else(|| ids.pop()).ok_or_else(|| {
        Error::new(Code::Usage, "expected one reason")
            .hint("give the reason in quotes, after the id if there is one")
    })?;
    let reason = or_stdin("reason", &typed)?;
    let cards = ui.with_board(|board| {
        if let Some(id) = ids.first().filter(|_| is_bare) {
            check_is_reason(board, id, &typed)?;
        }
        change(board, &ids, &reason, force)
    })?;
    super::print_all_changed(ui, verb, &cards, ids.len())
}

pub fn hold(args: SeveralArgs, ui: &mut Ui) -> Result<()> {
    change_several(args, state::hold_all, "Held", ui)
}

/// For a command that takes one card: refuses a second one in the place of the reason.
fn check_reason(board: &Board, bare: Option<&(String, String)>) -> Result<()> {
    let Some((id, reason)) = bare else { return Ok(()) };
    check_is_reason(board, id, reason)
        .map_err(|error| error.hint("name one card at a time; --reason takes any text"))
}

#[derive(clap::Args)]
pub struct AskArgs {
    /// The card [default: the one claimed here]
    #[arg(value_name = "ID", allow_hyphen_values = true, value_parser = crate::cli::args::text)]
    first: Option<String>,
    /// The question; `-` reads standard input
    #[arg(value_name = "TEXT", allow_hyphen_values = true, value_parser = crate::cli::args::text)]
    second: Option<String>,
}

pub fn ask(args: AskArgs, ui: &mut Ui) -> Result<()> {
    let words: Vec<_> = args.first.into_iter().chain(args.second).collect();
    let (id, question) = id_and_text("question", &words, None)?;
    let card = ui.with_board(|board| state::ask(board, id.as_deref(), &question))?;
    super::print_changed(ui, "Asked about", &card)
}

#[derive(clap::Args)]
pub struct AnswerArgs {
    /// The card
    id: String,
    /// The answer; `-` reads standard input
    #[arg(allow_hyphen_values = true, value_parser = crate::cli::args::text)]
    text: String,
}

pub fn answer(args: AnswerArgs, ui: &mut Ui) -> Result<()> {
    let answer = or_stdin("answer", &args.text)?;
    let card = ui.with_board(|board| state::answer(board, &args.id, None, &answer))?;
    super::print_changed(ui, "Answered", &card)
}

#[derive(clap::Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    id_and_reason: IdAndReason,
    /// Take the card even from another worktree
    #[arg(long)]
    force: bool,
    /// Count a failed try, with this error; a hold or landed work stands instead
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["reason", "second"])]
    error: Option<String>,
    /// Keep the submission, and let any worker take the card as soon as it is sent back
    #[arg(long, conflicts_with_all = ["reason", "second", "error", "force"])]
    hand_over: bool,
}

pub fn release(args: ReleaseArgs, ui: &mut Ui) -> Result<()> {
    let ReleaseArgs { id_and_reason, force, error, hand_over } = args;
    let bare = id_and_reason.bare_reason();
    let (id, reason) = id_and_reason.optional()?;
    if hand_over {
        let card = ui.with_board(|board| state::hand_over(board, id.as_deref()))?;
        let verb =
            if card.state == State::Submitted { "Handed over" } else { "Nothing to hand over in" };
        return super::print_changed(ui, verb, &card);
    }
    let error = error.map(|error| or_stdin("error", &error)).transpose()?;
    let card = ui.with_board(|board| match &error {
        Some(error) => state::fail(board, id.as_deref(), error, force),
        None => {
            check_reason(board, bare.as_ref())?;
            state::release(board, id.as_deref(), reason.as_deref(), force)
        }
    })?;
    ui.result(&super::CardJson { card: &card }, |ui| {
        ui.print(match card.state {
            State::Open if readiness::is_exhausted(&card) => {
                render::did("Released", &card).text(format!(": {}", render::EXHAUSTED))
            }
            State::Open if card.awaits == Some(Awaits::GreenTrunk) => {
                render::did("Released", &card).text(": the trunk was red, so this costs no try")
            }
            State::Open => render::did("Released", &card),
            State::Held => render::did("Kept", &card).text(": it stays held"),
            state => render::did("Kept", &card)
                .text(format!(": its work is on the trunk, so it stays {state}")),
        });
    });
    Ok(())
}

pub fn drop(args: SeveralArgs, ui: &mut Ui) -> Result<()> {
    change_several(args, state::drop_all, "Dropped", ui)
}

pub fn reopen(args: Args, ui: &mut Ui) -> Result<()> {
    let bare = args.id_and_reason.bare_reason();
    let (id, reason) = args.id_and_reason.optional()?;
    let card = ui.with_board(|board| {
        check_reason(board, bare.as_ref())?;
        state::reopen(board, id.as_deref(), reason.as_deref())
    })?;
    super::print_changed(ui, "Reopened", &card)
}
