//! Manual pages and completions, both made from the grammar.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use clap::{Arg, Command};
use clap_complete::engine::{self, ArgValueCompleter, CompletionCandidate};

use crate::cli::ui::Ui;
use crate::env;
use crate::error::{Context, Result};
use crate::model::text::count;
use crate::ops::{self, Board};
use crate::output::shown_path;
use crate::render::line::line;

#[derive(clap::Args)]
pub struct ManualArgs {
    /// Where to write them [default: share/man/man1 beside the program's folder, where `man`
    /// looks]
    dir: Option<Utf8PathBuf>,
}

pub fn manual(args: ManualArgs, ui: &mut Ui) -> Result<()> {
    fn write(command: &Command, dir: &Path) -> std::io::Result<usize> {
        clap_mangen::Man::new(command.clone()).source("git-board").generate_to(dir)?;
        let children = command.get_subcommands().filter(|child| !child.is_hide_set());
        children.map(|child| write(child, dir)).try_fold(1, |pages, more| Ok(pages + more?))
    }
    // `man` looks beside the folders on `PATH`, where npm, pipx and uv put only a link.
    let link = which::which("git-board").ok().filter(|found| found.is_symlink());
    let program = link.map_or_else(env::program, Ok)?;
    let prefix = program.ancestors().nth(2).map(PathBuf::from).unwrap_or_default();
    let dir = args.dir.map_or_else(|| prefix.join("share/man/man1"), PathBuf::from);
    let mut grammar = crate::cli::grammar().disable_help_subcommand(true);
    grammar.build();
    let pages = std::fs::create_dir_all(&dir)
        .and_then(|()| write(&grammar, &dir))
        .cannot(format_args!("write to {}", dir.display()))?;
    let dir = shown_path(&dir);
    ui.result(&serde_json::json!({ "dir": dir, "pages": pages }), |ui| {
        ui.print(line(format!("Wrote {} to {dir}.", count(pages, "manual page"))));
    });
    Ok(())
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell whose start-up file will source the script
    shell: Shell,
}

pub fn completions(args: CompletionsArgs, ui: &mut Ui) -> Result<()> {
    let script = match args.shell {
        Shell::Bash => include_str!("../completions/git-board.bash"),
        Shell::Zsh => include_str!("../completions/git-board.zsh"),
        Shell::Fish => include_str!("../completions/git-board.fish"),
    };
    ui.result(&serde_json::json!({ "script": script }), |ui| ui.print_verbatim(script.trim_end()));
    Ok(())
}

#[derive(clap::Args)]
pub struct CompleteArgs {
    /// The words after `git board`, up to the one being typed
    #[arg(last = true)]
    words: Vec<OsString>,
}

/// Prints a candidate on each line, with a tab before its description.
pub fn complete(args: CompleteArgs, ui: &mut Ui) -> Result<()> {
    let with_cards = |arg: Arg| match arg.get_value_names() {
        Some([name]) if name == "ID" => arg.add(ArgValueCompleter::new(cards)),
        _ => arg,
    };
    let mut grammar = crate::cli::grammar();
    grammar.build();
    let mut grammar = grammar.mut_subcommands(|command| command.mut_args(with_cards));
    let words: Vec<_> = ["git-board".into()].into_iter().chain(args.words).collect();
    let last = words.len() - 1;
    let here = std::env::current_dir().ok();
    let candidates = engine::complete(&mut grammar, words, last, here.as_deref());
    for candidate in candidates.unwrap_or_default() {
        let word = line(candidate.get_value().display()).render(false);
        let help = candidate.get_help().map(ToString::to_string).unwrap_or_default();
        let help = line(help).fit(60).render(false);
        ui.print_verbatim(&format!("{word}\t{help}"));
    }
    Ok(())
}

fn cards(typed: &std::ffi::OsStr) -> Vec<CompletionCandidate> {
    let cards = Board::discover()
        .and_then(|board| ops::read::candidates(&board, &typed.to_string_lossy()))
        .unwrap_or_default();
    cards
        .into_iter()
        .map(|card| CompletionCandidate::new(card.id.as_str()).help(Some(card.title.into())))
        .collect()
}
