//! The streams, colour and width. Results go to stdout, and everything else to stderr.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::rc::Rc;
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::env;
use crate::error::{Code, Error, Result};
use crate::evidence::Echo;
use crate::model::{Stage, message};
use crate::ops::Board;
use crate::render;
use crate::render::line::{Line, line};

/// The width of lists when there is no terminal. The reader is often an agent, with little room.
const PIPE_WIDTH: usize = 160;

/// Everything that a command prints goes through this.
///
/// A command calls [`Self::result`] once, which prints either JSON or text. Printing never fails
/// there and then: the first failed write is kept, and [`Self::finish`] reports it.
pub struct Ui {
    json: bool,
    out: BufWriter<Box<dyn Write>>,
    colour: bool,
    failure: Option<io::Error>,
    exit: u8,
    /// The board that was used last. It stays open, since exiting is quicker than closing it.
    board: Option<Board>,
}

fn has_colour(stream: &impl anstream::stream::RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

/// Shows a bar on a terminal, once the work has taken long enough to notice.
fn progress(template: &'static str) -> impl Fn(usize, usize) + Sync {
    let began = Instant::now();
    let is_terminal = LazyLock::new(|| io::stderr().is_terminal());
    let bar = OnceLock::new();
    move |done, total| {
        if began.elapsed() < Duration::from_millis(300) || !*is_terminal {
            return;
        }
        let bar: &ProgressBar = bar.get_or_init(|| {
            let style = ProgressStyle::with_template(template);
            ProgressBar::new(0)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if done == total {
            bar.finish_and_clear();
            bar.reset();
        }
    }
}

impl Ui {
    pub fn new(json: bool) -> Self {
        let colour = !json && has_colour(&io::stdout());
        // anstream translates colours for old Windows consoles. Plain text does not need it.
        let out: Box<dyn Write> =
            if colour { Box::new(anstream::stdout()) } else { Box::new(io::stdout()) };
        let out = BufWriter::with_capacity(64 << 10, out);
        Self { json, out, colour, failure: None, exit: 0, board: None }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn has_colour(&self) -> bool {
        self.colour
    }

    pub fn width(&self) -> usize {
        let terminal =
            || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        env::var("COLUMNS")
            .and_then(|columns| columns.parse().ok())
            .or_else(terminal)
            .unwrap_or(PIPE_WIDTH)
            .max(20)
    }

    /// Runs `operation` on the board as stored, then prints the notices that it raised.
    pub fn with_stored<T>(&mut self, operation: impl FnOnce(&mut Board) -> Result<T>) -> Result<T> {
        self.board = None;
        let folding = Rc::new(progress("Reading the board {wide_bar} {pos}/{len} commits"));
        let searching = Box::new(progress("{wide_bar} {pos}/{len}"));
        let mut board = Board::discover_reporting(folding, searching)?;
        let result = operation(&mut board);
        self.remark_all(board.take_notices().iter().flat_map(render::notice));
        self.board = Some(board);
        result
    }

    /// As [`Self::with_stored`], after catching up with the trunk and the last fetch.
    pub fn with_board<T>(&mut self, operation: impl FnOnce(&mut Board) -> Result<T>) -> Result<T> {
        self.with_stored(|board| {
            board.catch_up();
            operation(board)
        })
    }

    /// As [`Self::with_board`], for an operation that needs the content of files. A partial clone
    /// fetches those that it lacks.
    pub fn with_files<T>(&mut self, operation: impl FnOnce(&mut Board) -> Result<T>) -> Result<T> {
        self.with_stored(|board| {
            board.allow_fetching()?;
            board.catch_up();
            operation(board)
        })
    }

    /// Prints a result: `value` as JSON, or else what `text` makes of it.
    pub fn result(&mut self, value: &impl Serialize, text: impl FnOnce(&mut Self)) {
        if self.json {
            match serde_json::to_string(value) {
                Ok(json) if json.is_ascii() && !json.contains('\x7f') => self.write(&json),
                // Escaped, so that JSON printed to a terminal cannot control it.
                Ok(json) => self.write(&message::escape(&json, |_| false)),
                Err(error) => self.fail(&Error::new(Code::Io, error.to_string())),
            }
        } else {
            text(self);
        }
    }

    pub fn print(&mut self, line: Line) {
        self.write(&line.render(self.colour));
    }

    pub fn print_all(&mut self, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().for_each(|line| self.print(line));
    }

    /// Prints text without cleaning it. It must be our own, or have been through a [`Line`].
    pub fn print_verbatim(&mut self, text: &str) {
        self.write(text);
    }

    /// Prints bytes as they are, with no line end.
    pub fn print_bytes(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.failure = self.out.write_all(bytes).err();
        }
    }

    fn write(&mut self, text: &str) {
        if self.failure.is_none() {
            self.failure = writeln!(self.out, "{text}").err();
        }
    }

    fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.flush().err();
        }
    }

    /// Prints to stderr.
    pub fn remark(&mut self, line: Line) {
        self.flush();
        let text = line.render(has_colour(&io::stderr())) + "\n";
        let _ = anstream::stderr().write_all(text.as_bytes());
    }

    pub fn remark_all(&mut self, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().for_each(|line| self.remark(line));
    }

    /// Where running commands' output goes. Unless it `is_the_result`, all of it goes to stderr.
    pub fn echo(is_the_result: bool) -> Echo {
        fn stdout(bytes: &[u8]) {
            let mut stdout = io::stdout().lock();
            let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
        }
        fn stderr(bytes: &[u8]) {
            let _ = io::stderr().write_all(bytes);
        }
        fn begin(gate: &str, stage: Stage, command: &str) {
            let heading = line(format!("Running {gate}{}: ", render::on_stage(stage)));
            Ui::new(false).remark(heading.dim(env::output_masker().mask_str(command)));
        }
        Echo { begin, stdout: if is_the_result { stdout } else { stderr }, stderr }
    }

    /// Sets the exit code of a command whose result is itself "no" (1) or "cannot tell" (3).
    pub fn exit_with(&mut self, code: u8) {
        self.exit = code;
    }

    pub fn fail(&mut self, error: &Error) {
        self.exit = error.exit_code();
        self.result(&serde_json::json!({ "error": error }), |ui| {
            ui.remark_all(render::error(error))
        });
    }

    /// Flushes the output and returns the exit code. A closed pipe, as with `| head`, is no error.
    pub fn finish(mut self) -> u8 {
        std::mem::forget(self.board.take());
        self.flush();
        match &self.failure {
            Some(error) if error.kind() != ErrorKind::BrokenPipe => {
                self.remark(line(format!("error: cannot write the output: {error}")));
                1
            }
            _ => self.exit,
        }
    }
}
