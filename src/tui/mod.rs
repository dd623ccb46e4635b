//! `git board tui`: the board in a terminal, kept up to date.

mod app;
mod columns;
mod diff;
mod draw;
mod keys;
mod overlay;
mod pane;
mod prompt;
mod text;
mod typing;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::terminal::{EnterAlternateScreen, enable_raw_mode};
use ratatui::crossterm::{cursor, execute};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Code, Context, Error, Result};
use app::App;

/// How long to wait for a key before looking whether the board has changed.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Takes over the terminal until the user quits.
pub fn run(filter: String) -> Result<()> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::new(Code::Usage, "`git board tui` needs a terminal")
            .hint("`git board tui --json` prints the columns; `git board web` shows them"));
    }
    let mut app = App::new(filter)?;
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_stopped.clone()).cannot("handle signals")?;
    }
    with_terminal(|terminal| event_loop(terminal, &mut app, &is_stopped))
}

/// Runs `work` in raw mode on the alternate screen, and restores the terminal, even after a panic.
pub fn with_terminal(work: impl FnOnce(&mut DefaultTerminal) -> io::Result<()>) -> Result<()> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        reset_modes();
        report(panic);
    }));
    // ratatui adds a hook of its own, which leaves raw mode and the alternate screen.
    let mut terminal = ratatui::try_init().cannot("set up the terminal")?;
    // Without this, a pasted line break would submit the text and run the rest as keys.
    let _ = execute!(io::stdout(), EnableBracketedPaste);
    let outcome = work(&mut terminal);
    ratatui::restore();
    reset_modes();
    outcome.cannot("use the terminal")
}

fn reset_modes() {
    let _ = execute!(io::stdout(), DisableBracketedPaste, cursor::Show);
}

/// Lends the terminal to another program.
fn suspended(terminal: &mut DefaultTerminal, work: impl FnOnce()) -> io::Result<()> {
    ratatui::try_restore()?;
    reset_modes();
    work();
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
    // The next frame is drawn whole.
    terminal.resize(terminal.size()?.into())
}

fn event_loop(
    terminal: &mut DefaultTerminal,
    app: &mut App,
    is_stopped: &AtomicBool,
) -> io::Result<()> {
    let is_stopped = || is_stopped.load(Ordering::Relaxed);
    while !app.has_quit && !is_stopped() {
        terminal.draw(|frame| draw::screen(frame, app))?;
        if app.prompt.as_ref().is_some_and(|prompt| prompt.is_submitted) {
            app.run_prompt();
            continue;
        }
        if let Some(card) = app.to_edit.take() {
            suspended(terminal, || app.edit_card(&card))?;
            continue;
        }
        while !event::poll(POLL_INTERVAL)?
            && !app.is_stale()
            && !app.follow_slots()
            && !is_stopped()
        {}
        // Handle every key that is waiting, and then refresh once.
        while !app.is_busy() && event::poll(Duration::ZERO)? {
            match event::read()? {
                Event::Key(key) if !key.is_release() => app.press(key),
                Event::Paste(text) => app.insert(&text),
                _ => {}
            }
        }
        if app.is_stale() {
            app.refresh();
        }
    }
    Ok(())
}
