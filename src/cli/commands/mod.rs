//! One file for each command: its arguments, and how its outcome is printed.

mod add;
mod audit;
mod demo;
mod diff;
mod done;
mod drift;
mod edit;
mod exchange;
mod git_hook;
mod hooks;
mod init;
mod land;
mod landed;
mod list;
mod log;
mod note;
mod output;
mod plan;
mod process;
mod ready;
mod redact;
mod report;
mod review;
mod run;
mod search;
mod shell;
mod show;
mod start;
mod state;
mod status;
mod sync;
mod views;
mod work;
mod worktree;

use super::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::model::CurrentCard;
use crate::render;

// Deferred, so that a run builds the arguments of one command only.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a card
    Add(add::Args),
    /// Claim a card for this worktree
    Start(start::Args),
    /// Add a note to a card
    Note(note::Args),
    /// Submit a card's work, to be confirmed when it lands
    Done(done::Args),
    /// List cards
    List(list::Args),
    /// List the cards that can be started, best first
    Ready(ready::Args),
    /// Find cards by their titles, bodies and notes
    Search(search::Args),
    /// Tell a card's story
    Show(show::Args),
    /// List events, newest first
    Log(log::Args),
    /// Change cards' fields, or open one card in the editor
    Edit(edit::Args),
    /// Set cards aside, with a reason
    Hold(state::SeveralArgs),
    /// Hold a card until a person answers a question
    Ask(state::AskArgs),
    /// Answer a card's question, and hand it out again
    Answer(state::AnswerArgs),
    /// Give a started or held card back
    Release(state::ReleaseArgs),
    /// Decide that cards will not be done, with a reason
    Drop(state::SeveralArgs),
    /// Open a card again
    Reopen(state::Args),
    /// Turn a Markdown plan into cards, or update them from it
    Plan(plan::Args),
    /// Have agents work through the ready cards, with nobody watching
    Work(work::Args),
    #[command(hide = true, name = "__watchdog")]
    Watchdog(work::WatchdogArgs),
    /// Fast-forward this worktree to the trunk
    Align(worktree::AlignArgs),
    /// Remove the worktrees of finished cards, if they are clean and landed
    Prune(worktree::PruneArgs),
    /// Run a gate or a command, and record it as evidence
    Run(run::Args),
    /// Print what a recorded run printed
    Output(output::Args),
    /// Show a card's own change, before or after it lands
    Diff(diff::Args),
    /// Pass or fail somebody else's submission, or list those that wait
    Review(review::Args),
    /// Say whether a card may land, and why
    Verdict(review::VerdictArgs),
    /// Merge a card's work into the trunk, if the result passes its gates
    Land(land::Args),
    /// Print a card's goal, criteria, evidence and review as Markdown
    Report(report::Args),
    /// Blank a secret in the board's history, in every clone
    Redact(redact::Args),
    /// Exchange events with the remote
    Sync(sync::Args),
    /// Look for cards' work on the trunk
    Audit(audit::Args),
    /// Derive every confirmation again from history
    Verify(audit::Args),
    /// Say whether branches have landed, however they were merged
    Landed(landed::Args),
    #[command(flatten)]
    Drift(drift::DriftCommand),
    #[command(flatten)]
    Process(process::ProcessCommand),
    #[command(flatten)]
    Exchange(exchange::ExchangeCommand),
    #[command(flatten)]
    Views(views::ViewCommand),
    /// Install the hooks, and get the remote's board
    Init(init::Args),
    /// Install, inspect or remove the git hooks
    Hooks(hooks::Args),
    /// Remove every hook, helper ref and setting, and keep the board
    Uninstall,
    /// Install the manual pages, which `git board --help` shows
    Manual(shell::ManualArgs),
    /// Print a script that completes commands, options and card ids
    Completions(shell::CompletionsArgs),
    #[command(hide = true, name = "__complete")]
    Complete(shell::CompleteArgs),
    /// Walk the whole flow in a scratch repository
    Demo,
    #[command(hide = true)]
    GitHook(git_hook::Args),
}

/// `limit` is that of bare `git board`.
pub fn run(command: Option<Command>, limit: Option<usize>, ui: &mut Ui) -> Result<()> {
    let Some(command) = command else {
        return status::run(limit.unwrap_or(status::DEFAULT_LIMIT), ui);
    };
    if limit.is_some() {
        return Err(Error::new(Code::Usage, "--limit comes before the command")
            .hint("put it after, as in `git board list --limit 5`"));
    }
    match command {
        Command::Add(args) => add::run(args, ui),
        Command::Start(args) => start::run(args, ui),
        Command::Note(args) => note::run(args, ui),
        Command::Done(args) => done::run(args, ui),
        Command::List(args) => list::run(args, ui),
        Command::Search(args) => search::run(args, ui),
        Command::Show(args) => show::run(args, ui),
        Command::Log(args) => log::run(args, ui),
        Command::Edit(args) => edit::run(args, ui),
        Command::Hold(args) => state::hold(args, ui),
        Command::Ask(args) => state::ask(args, ui),
        Command::Answer(args) => state::answer(args, ui),
        Command::Release(args) => state::release(args, ui),
        Command::Drop(args) => state::drop(args, ui),
        Command::Reopen(args) => state::reopen(args, ui),
        Command::Ready(args) => ready::run(args, ui),
        Command::Plan(args) => plan::run(args, ui),
        Command::Work(args) => work::run(args, ui),
        Command::Watchdog(args) => work::watchdog(&args),
        Command::Align(args) => worktree::align(args, ui),
        Command::Prune(args) => worktree::prune(args, ui),
        Command::Run(args) => run::run(args, ui),
        Command::Output(args) => output::run(args, ui),
        Command::Diff(args) => diff::run(args, ui),
        Command::Review(args) => review::review(args, ui),
        Command::Verdict(args) => review::verdict(args, ui),
        Command::Land(args) => land::run(args, ui),
        Command::Report(args) => report::run(args, ui),
        Command::Redact(args) => redact::run(args, ui),
        Command::Sync(args) => sync::run(args, ui),
        Command::Audit(args) => audit::audit(args, ui),
        Command::Verify(args) => audit::verify(args, ui),
        Command::Landed(args) => landed::run(args, ui),
        Command::Drift(command) => drift::run(command, ui),
        Command::Process(command) => process::run(command, ui),
        Command::Exchange(command) => exchange::run(command, ui),
        Command::Views(command) => views::run(command, ui),
        Command::Init(args) => init::run(args, ui),
        Command::Hooks(args) => hooks::run(args, ui),
        Command::Uninstall => init::uninstall(ui),
        Command::Manual(args) => shell::manual(args, ui),
        Command::Completions(args) => shell::completions(args, ui),
        Command::Complete(args) => shell::complete(args, ui),
        Command::Demo => demo::run(ui),
        Command::GitHook(args) => git_hook::run(args, ui),
    }
}

/// `{"card": CARD}`
#[derive(serde::Serialize)]
struct CardJson<T> {
    card: T,
}

/// Prints the card that a command changed.
fn print_changed(ui: &mut Ui, verb: &str, card: &CurrentCard) -> Result<()> {
    ui.result(&CardJson { card }, |ui| ui.print(render::did(verb, card)));
    Ok(())
}

/// Prints the cards that a command changed. `named` is how many ids it was given.
fn print_all_changed(ui: &mut Ui, verb: &str, cards: &[CurrentCard], named: usize) -> Result<()> {
    if named <= 1 {
        return print_changed(ui, verb, &cards[0]);
    }
    ui.result(&serde_json::json!({ "cards": cards }), |ui| {
        ui.print_all(cards.iter().map(|card| render::did(verb, card)));
    });
    Ok(())
}
