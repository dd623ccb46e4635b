//! The user's pager and editor, which are the ones that git would run.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use crate::env;
use crate::error::{Code, Context, Error, Result};
use crate::git::shell_of_git;

/// Whether a person reads stdout: on a terminal, or through a pager that git has started.
pub fn is_read_by_person() -> bool {
    io::stdout().is_terminal() || env::var("GIT_PAGER_IN_USE").is_some()
}

/// Ctrl-C is the child's to handle. If it ended this process, the child would be left on the terminal.
fn survive_interrupts() {
    let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default());
}

/// Shows a text in `pager`, and waits until the reader has left it.
pub fn page(pager: &str, text: &[u8]) -> Result<()> {
    let mut command = shell_of_git(pager);
    // As git sets them: pass colours on, and leave at once if all fits on the screen.
    for (name, value) in [("LESS", "FRX"), ("LV", "-c")] {
        command.envs(env::var(name).is_none().then_some((name, value)));
    }
    survive_interrupts();
    let mut child = command.stdin(Stdio::piped()).spawn().cannot("run the pager")?;
    // The reader may leave before the end.
    let _ = child.stdin.take().map(|mut pipe| pipe.write_all(text));
    match child.wait().cannot("run the pager")?.code() {
        Some(126 | 127) => Err(Error::new(Code::Io, format!("cannot run the pager, {pager}"))
            .hint("set core.pager, or run `git --no-pager board diff`")),
        _ => Ok(()),
    }
}

/// Has the user edit a file.
pub fn edit(editor: &str, file: &Path) -> Result<()> {
    let file = file.to_string_lossy();
    let file = shlex::try_quote(&file).map_err(io::Error::other).cannot("run the editor")?;
    let mut command = shell_of_git(&format!("{editor} {file}"));
    if !io::stdout().is_terminal() {
        // Our own stdout is for the command's result.
        command.stdout(io::stderr());
    }
    survive_interrupts();
    let status = command.status().cannot("run the editor")?;
    if status.success() {
        return Ok(());
    }
    Err(Error::new(Code::Io, format!("the editor, {editor}, ended with {status}"))
        .hint("nothing is changed; core.editor names the editor"))
}
