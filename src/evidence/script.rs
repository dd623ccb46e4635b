//! Running a script of the policy that is no gate. Nothing of it is recorded.

use std::process::Command;

use super::no_work_tree;
use super::process::{self, Echo};
use crate::env;
use crate::error::Result;
use crate::git::Repo;
use crate::launch::shell;
use crate::model::{Ending, Seconds, Stage};

/// Runs `script` at the top of `checkout`. Returns how it ended, and the ends of its stdout and
/// stderr with their secrets masked.
pub fn run_script(
    name: &str,
    script: &str,
    checkout: &Repo,
    timeout: Seconds,
    echo: Echo,
) -> Result<(Ending, [String; 2])> {
    let mut command = shell(script);
    checkout.vouch_to(command.current_dir(checkout.workdir().ok_or_else(no_work_tree)?));
    (echo.begin)(name, Stage::Work, script);
    // Our own stdout is for the command's result.
    let echo = Echo { stdout: echo.stderr, ..echo };
    run_with_echo(command, timeout, echo)
}

/// As [`run_script`], for any command, in silence.
pub fn run_unrecorded(command: Command, timeout: Seconds) -> Result<(Ending, [String; 2])> {
    run_with_echo(command, timeout, Echo::SILENT)
}

fn run_with_echo(command: Command, timeout: Seconds, echo: Echo) -> Result<(Ending, [String; 2])> {
    let finished = process::run(command, Some(timeout), false, echo)?;
    let masker = env::output_masker();
    let printed = [finished.stdout, finished.stderr].map(|stream| masker.mask_str(&stream.end()));
    Ok((finished.ending, printed))
}
