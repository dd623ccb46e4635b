//! Running the user's `git`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::{Repo, real_path};
use crate::env;
use crate::error::{Code, Context, Error, Result};
use crate::launch;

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

/// Variables that change how git reads the paths that we give it. Some editors set them.
const PATHSPEC_ENV: [&str; 4] =
    ["GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS", "GIT_NOGLOB_PATHSPECS"];

/// Removes the variables by which git tells a hook which repository it is in. A child that
/// inherited them would act on our repository wherever it ran, even with `git init`.
pub fn clear_repository_env(command: &mut Command) -> &mut Command {
    REPOSITORY_ENV.iter().fold(command, |command, name| command.env_remove(name))
}

/// A `git` command that is tied to no repository, and whose messages are in English.
pub fn git() -> Command {
    let mut command = Command::new("git");
    clear_repository_env(&mut command).env("LC_ALL", "C").stdin(Stdio::null());
    for name in PATHSPEC_ENV {
        command.env_remove(name);
    }
    command
}

/// A command for a line of git's settings, such as the editor. Git gives those to its own `sh`,
/// also on Windows.
pub fn shell_of_git(line: &str) -> Command {
    let mut command = gix::path::env::shell_command();
    command.args(["-c", line]);
    command
}

/// As [`output`], with `input` on standard input.
pub(super) fn output_with_input(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let mut feed = || {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let pipe = child.stdin.take();
        std::thread::scope(|scope| {
            // A command that stops reading says why in its status.
            scope.spawn(|| pipe.map(|mut pipe| pipe.write_all(input)));
            child.wait_with_output()
        })
    };
    let output = feed().cannot(format_args!("run {}", command.get_program().display()))?;
    if output.status.success() { Ok(output.stdout) } else { Err(failure(command, &output)) }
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

pub(super) fn capture_with_spare(
    command: &mut Command,
    deadline: Option<Instant>,
    spare: &Path,
) -> Result<Option<CommandOutput>> {
    let action = format!("run {}", command.get_program().display());
    // Files and not pipes, which a lingering grandchild such as an ssh master would hold open.
    let logs = [scratch_file(spare)?, scratch_file(spare)?];
    let mut spawn = || {
        command.stdout(logs[0].try_clone()?).stderr(logs[1].try_clone()?);
        if deadline.is_some() {
            launch::in_own_group(command);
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

/// Waits for a child to end. Returns `None`, and leaves it running, once `gives_up` holds for the
/// time waited so far.
///
/// Each pause is a fiftieth of that time, so a short command's end is seen at once and a long one
/// costs next to no CPU. Waiting for `SIGCHLD` would need a socket, which a sandbox may forbid.
pub fn wait_unless(
    child: &mut Child,
    mut gives_up: impl FnMut(Duration) -> bool,
) -> std::io::Result<Option<ExitStatus>> {
    const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
    const LONGEST_PAUSE: Duration = Duration::from_millis(25);
    let began = Instant::now();
    loop {
        let status = child.try_wait()?;
        let waited = began.elapsed();
        if status.is_some() || gives_up(waited) {
            return Ok(status);
        }
        std::thread::sleep((waited / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

/// Waits for a child that leads a process group. At the deadline, ends the group and returns
/// `None`.
fn wait_until(child: &mut Child, deadline: Instant) -> std::io::Result<Option<ExitStatus>> {
    match wait_unless(child, |_| Instant::now() >= deadline)? {
        None => end_group(child, Duration::from_millis(500)).map(|_| None),
        status => Ok(status),
    }
}

/// Kills what is left of the process group that the process `leader` led.
pub fn kill_group(leader: u32) {
    #[cfg(unix)]
    if let Some(group) = i32::try_from(leader).ok().and_then(rustix::process::Pid::from_raw) {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
    #[cfg(not(unix))]
    let _ = leader;
}

/// Ends the process group that `child` leads. The group has `grace` to clean up before it is
/// killed, in which git removes its lock files.
pub fn end_group(child: &mut Child, grace: Duration) -> std::io::Result<ExitStatus> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::TERM);
        wait_unless(child, |waited| waited >= grace)?;
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    #[cfg(not(unix))]
    {
        let _ =
            Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
        wait_unless(child, |waited| waited >= grace)?;
    }
    let _ = child.kill();
    child.wait()
}

/// Where a worktree is, as git is told it.
#[derive(Clone)]
pub(super) struct Location {
    /// Spelled through the link by which the user's shell entered the work tree, if it did. Git
    /// tests `includeIf "gitdir:…"` on that spelling too.
    pub git_dir: PathBuf,
    workdir: Option<PathBuf>,
}

impl Location {
    pub fn of(gix: &gix::Repository) -> Self {
        let through_link = || {
            let top = gix.workdir()?;
            let entered = env::path("PWD").filter(|entered| !entered.starts_with(top))?;
            let below_top = gix.git_dir().strip_prefix(top).ok()?;
            (real_path(&entered)? == top).then(|| entered.join(below_top))
        };
        Self {
            git_dir: through_link().unwrap_or_else(|| gix.git_dir().to_owned()),
            workdir: gix.workdir().map(PathBuf::from),
        }
    }

    /// Names the repository outright, so that git need not find it, and
    /// `safe.bareRepository=explicit` allows it.
    fn direct(&self, command: &mut Command) {
        command.current_dir(self.workdir.as_ref().unwrap_or(&self.git_dir));
        command.env("GIT_DIR", &self.git_dir);
        command.envs(self.workdir.as_ref().map(|workdir| ("GIT_WORK_TREE", workdir)));
    }

    pub fn git(&self) -> Command {
        let mut command = git();
        self.direct(&mut command);
        command.env("GIT_OPTIONAL_LOCKS", "0");
        command
    }
}

impl Repo {
    /// A `git` command for this worktree. In a partial clone it fetches missing objects only after
    /// [`Self::fetch_missing_objects`].
    pub(super) fn git(&self) -> Command {
        let mut command = self.location.git();
        if !self.promisor.is_attended() {
            command.env("GIT_NO_LAZY_FETCH", "1");
        }
        command
    }

    /// A `git` command for making a checkout, for which a partial clone must fetch missing files.
    pub(super) fn git_that_may_fetch(&self) -> Command {
        self.location.git()
    }

    /// A command that runs this very program on this worktree.
    pub fn git_board(&self) -> Result<Command> {
        let mut command = Command::new(env::program()?);
        self.location.direct(clear_repository_env(&mut command));
        Ok(command)
    }

    /// The version of `git`, as its first two numbers.
    pub fn git_version(&self) -> Result<(u32, u32)> {
        static VERSION: OnceLock<Result<String>> = OnceLock::new();
        let line = VERSION.get_or_init(|| self.git_line(&["version"])).clone()?;
        let numbers = line.trim_start_matches("git version ").split('.');
        let mut numbers = numbers.map(|number| number.parse().unwrap_or(0));
        Ok((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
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
        output_with_input(self.git().args(args), input)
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
            let is_in_environment = key == "user.email" && env::var("EMAIL").is_some();
            // Git may have a system file that gix does not know of.
            let is_set = self.config(key).is_some() || self.git_line(&["config", key]).is_ok();
            if !is_set && !is_in_environment {
                command.arg("-c").arg(format!("{key}={value}"));
            }
        }
        command
    }
}
