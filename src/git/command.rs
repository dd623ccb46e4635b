//! Running the user's `git`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use super::Repo;
use crate::error::{Code, Context, Error, Result};

/// What `git rev-parse --local-env-vars` lists, less the variables that carry `git -c` settings.
const REPOSITORY_ENV: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Removes the variables by which git tells a hook which repository it is in. A child that
/// inherited them would act on our repository wherever it ran, even with `git init`.
pub fn clear_repository_env(command: &mut Command) -> &mut Command {
    REPOSITORY_ENV.iter().fold(command, |command, name| command.env_remove(name))
}

/// A `git` command that is tied to no repository, and whose messages are in English.
pub fn git() -> Command {
    let mut command = Command::new("git");
    clear_repository_env(&mut command).env("LC_ALL", "C").stdin(Stdio::null());
    command
}

/// Runs a command to its end and returns its stdout. Failure is an error that quotes its stderr.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = run(command)?;
    if output.status.success() { Ok(output.stdout) } else { Err(failure(command, &output)) }
}

/// Runs a command to its end, whatever its exit status.
pub(super) fn run(command: &mut Command) -> Result<Output> {
    command.output().cannot(format_args!("run {}", command.get_program().display()))
}

pub(super) fn failure(command: &Command, output: &Output) -> Error {
    let stderr = String::from_utf8_lossy(&output.stderr);
    Error::new(Code::Git, format!("{} failed: {}", command.get_program().display(), stderr.trim()))
}

/// How a command ended, and what it printed.
pub struct CommandOutput {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end. One that passes `deadline` is stopped, and gives `None`.
pub fn capture_output(
    command: &mut Command,
    deadline: Option<Instant>,
) -> Result<Option<CommandOutput>> {
    capture_with_spare(command, deadline, Path::new("."))
}

/// A file with no name: in the temporary folder, or in `spare` if that cannot be written.
fn scratch_file(spare: &Path) -> Result<File> {
    let file = tempfile::tempfile().or_else(|_| tempfile::tempfile_in(spare));
    file.cannot(format_args!(
        "write a temporary file in {} or {}",
        std::env::temp_dir().display(),
        spare.display()
    ))
}

fn capture_with_spare(
    command: &mut Command,
    deadline: Option<Instant>,
    spare: &Path,
) -> Result<Option<CommandOutput>> {
    let action = format!("run {}", command.get_program().display());
    // Files and not pipes, which a lingering grandchild such as an ssh master would hold open.
    let logs = [scratch_file(spare)?, scratch_file(spare)?];
    let mut spawn = || {
        command.stdout(logs[0].try_clone()?).stderr(logs[1].try_clone()?);
        #[cfg(unix)]
        if deadline.is_some() {
            std::os::unix::process::CommandExt::process_group(command, 0);
        }
        command.spawn()
    };
    let mut child = spawn().cannot(&action)?;
    let status = match deadline {
        None => child.wait().map(Some),
        Some(deadline) => wait_until(&mut child, deadline),
    };
    let Some(status) = status.cannot(&action)? else { return Ok(None) };
    let [stdout, stderr] = logs.map(|mut log| {
        let mut text = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut text)).cannot(&action)?;
        Ok::<_, Error>(String::from_utf8_lossy(&text).into_owned())
    });
    Ok(Some(CommandOutput { success: status.success(), stdout: stdout?, stderr: stderr? }))
}

/// Waits for a child that leads a process group. At the deadline, ends the group and returns
/// `None`.
fn wait_until(child: &mut Child, deadline: Instant) -> std::io::Result<Option<ExitStatus>> {
    match child.wait_timeout(deadline.saturating_duration_since(Instant::now()))? {
        None => end_group(child, Duration::from_millis(500)).map(|_| None),
        status => Ok(status),
    }
}

/// Ends the process group that `child` leads. The group has `grace` to clean up before it is
/// killed, in which git removes its lock files.
pub fn end_group(child: &mut Child, grace: Duration) -> std::io::Result<ExitStatus> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::TERM);
        child.wait_timeout(grace)?;
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    #[cfg(not(unix))]
    {
        let _ =
            Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
        child.wait_timeout(grace)?;
    }
    let _ = child.kill();
    child.wait()
}

impl Repo {
    /// A `git` command for this worktree. In a partial clone it does not fetch missing objects.
    pub(super) fn git(&self) -> Command {
        let mut command = git();
        command.current_dir(self.workdir().unwrap_or(self.git_dir()));
        command.arg("--git-dir").arg(self.git_dir());
        if let Some(workdir) = self.workdir() {
            command.arg("--work-tree").arg(workdir);
        }
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0");
        command
    }

    /// What a git command prints, as text and without the final line end.
    pub(super) fn git_line(&self, args: &[&str]) -> Result<String> {
        let answer = output(self.git().args(args))?;
        Ok(String::from_utf8_lossy(&answer).trim_end_matches('\n').to_owned())
    }

    pub(super) fn git_with_input(
        &self,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        output(self.git().args(args).stdin(self.input_file(input)?))
    }

    /// A file from which a command can read `input`.
    pub(super) fn input_file(&self, input: &[u8]) -> Result<File> {
        let mut file = scratch_file(self.common_dir())?;
        file.write_all(input).and_then(|()| file.rewind()).cannot("write a temporary file")?;
        Ok(file)
    }

    /// As [`capture_output`]. If the temporary folder cannot be written, the git directory stands
    /// in for it, also for the signers and hooks that the command starts.
    pub(super) fn capture(
        &self,
        command: &mut Command,
        deadline: Option<Instant>,
    ) -> Result<Option<CommandOutput>> {
        if tempfile::tempfile().is_err() {
            command.env("TMPDIR", self.common_dir());
        }
        capture_with_spare(command, deadline, self.common_dir())
    }

    /// A `git` command that makes commits as the user, or as `fallback` where git knows no user.
    pub(super) fn git_as_user(&self, fallback: &str) -> Command {
        let mut command = self.git();
        for (key, value) in [("user.name", fallback), ("user.email", "git-board@invalid")] {
            if self.config(key).is_none() {
                command.arg("-c").arg(format!("{key}={value}"));
            }
        }
        command
    }
}
