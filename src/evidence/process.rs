//! Running one command in a process group of its own, and ending all of that group.

use std::cell::RefCell;
use std::io::{IsTerminal, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::interrupt::{Running, was_interrupted};
use crate::error::{Context, Result};
use crate::git;
use crate::launch;
use crate::model::{Ending, Seconds, Stage, Stop};

/// How long a process has to end by itself, and a stream to close.
const GRACE: Duration = Duration::from_secs(2);

/// The variable by which the runner knows the processes that it has started.
pub const TAG: &str = "GIT_BOARD_RUN";

thread_local! {
    static THREADS_TAG: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Gives this value of [`TAG`] to the commands that this thread runs from now on.
pub fn tag_commands(tag: String) {
    THREADS_TAG.set(Some(tag));
}

/// Where a running command's output goes as it comes.
#[derive(Clone, Copy, Debug)]
pub struct Echo {
    /// Called with a gate's name, stage and command before it runs.
    pub begin: fn(&str, Stage, &str),
    pub stdout: fn(&[u8]),
    pub stderr: fn(&[u8]),
}

impl Echo {
    pub const SILENT: Self = Self { begin: |_, _, _| {}, stdout: |_| {}, stderr: |_| {} };
}

pub struct Finished {
    pub ending: Ending,
    pub millis: u64,
    pub stdout: Capture,
    pub stderr: Capture,
}

/// A thread that copies a stream to its capture and its echo.
struct Tee {
    capture: Arc<Mutex<Capture>>,
    is_echoing: Arc<AtomicBool>,
    closed: mpsc::Receiver<()>,
}

impl Tee {
    fn start(stream: Option<impl Read + Send + 'static>, echo: fn(&[u8])) -> Self {
        let (open, closed) = mpsc::channel();
        let tee = Self { capture: Arc::default(), is_echoing: Arc::default(), closed };
        let capture = tee.capture.clone();
        let is_echoing = tee.is_echoing.clone();
        std::thread::spawn(move || {
            // Dropping this sender, as the thread ends, is what tells `closed`.
            let _open = open;
            let Some(mut stream) = stream else { return };
            let mut buffer = vec![0; 64 << 10];
            loop {
                let length = match stream.read(&mut buffer) {
                    Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                    Ok(0) | Err(_) => break,
                    Ok(length) => length,
                };
                capture.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length]);
                is_echoing.store(true, Ordering::SeqCst);
                echo(&buffer[..length]);
                is_echoing.store(false, Ordering::SeqCst);
            }
        });
        tee
    }

    fn closes_within(&self, limit: Duration) -> bool {
        self.closed.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Disconnected)
    }

    /// Waits for a slow reader of the echo, but not for a daemon that left the group with the
    /// stream open.
    fn finish(self) -> Capture {
        while !self.closes_within(GRACE / 4)
            && self.is_echoing.load(Ordering::SeqCst)
            && !was_interrupted()
        {}
        std::mem::take(&mut self.capture.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// With `has_input`, the command reads our standard input, unless that is a terminal: a process
/// group in the background would be stopped for reading one.
pub fn run(
    mut command: Command,
    timeout: Option<Seconds>,
    has_input: bool,
    echo: Echo,
) -> Result<Finished> {
    let input =
        if has_input && !std::io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
    git::clear_repository_env(&mut command)
        .stdin(input)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    launch::in_own_group(&mut command);
    command.envs(THREADS_TAG.with_borrow(Clone::clone).map(|tag| (TAG, tag)));
    let _running = Running::begin();
    if was_interrupted() {
        let ending = Ending { exit: None, signal: None, stopped: Some(Stop::Interrupt) };
        return Ok(Finished {
            ending,
            millis: 0,
            stdout: Capture::default(),
            stderr: Capture::default(),
        });
    }
    let finished = command.spawn().and_then(|child| supervise(child, timeout, echo));
    finished.cannot(format_args!("run {}", command.get_program().display()))
}

fn supervise(mut child: Child, timeout: Option<Seconds>, echo: Echo) -> std::io::Result<Finished> {
    let began = Instant::now();
    let tees = [
        Tee::start(child.stdout.take(), echo.stdout),
        Tee::start(child.stderr.take(), echo.stderr),
    ];
    let is_overdue =
        |waited: Duration| timeout.is_some_and(|limit| waited.as_secs() >= limit.0.into());
    let ended = git::wait_unless(&mut child, |waited| was_interrupted() || is_overdue(waited))?;
    let (status, stopped) = match ended {
        Some(status) => (status, None),
        None => {
            let stop = if was_interrupted() { Stop::Interrupt } else { Stop::Timeout };
            (git::end_group(&mut child, GRACE)?, Some(stop))
        }
    };
    let millis = crate::env::millis_since(began);
    // Whatever the command left running with its streams open would hold us up for ever.
    if !tees.iter().all(|tee| tee.closes_within(GRACE / 4)) {
        git::end_group(&mut child, GRACE)?;
    }
    let [stdout, stderr] = tees.map(Tee::finish);
    Ok(Finished {
        ending: Ending { exit: status.code(), signal: signal(status), stopped },
        millis,
        stdout,
        stderr,
    })
}

fn signal(status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(not(unix))]
    status.code().and(None)
}

#[cfg(all(test, unix))]
mod tests {
    use super::super::interrupt::Cancel;
    use super::*;

    fn sleep(seconds: &str, cancel: &Cancel) -> (Option<Stop>, bool) {
        let _installed = cancel.install();
        let mut command = Command::new("sleep");
        command.arg(seconds);
        let finished = run(command, None, false, Echo::SILENT).unwrap();
        (finished.ending.stopped, was_interrupted())
    }

    #[test]
    fn a_cancellation_stops_only_the_thread_that_installed_it() {
        let cancel = Cancel::default();
        std::thread::scope(|scope| {
            let cancelled = scope.spawn(|| sleep("600", &cancel));
            let other = scope.spawn(|| sleep("0.3", &Cancel::default()));
            std::thread::sleep(Duration::from_millis(100));
            cancel.cancel();
            assert_eq!(cancelled.join().unwrap(), (Some(Stop::Interrupt), true));
            assert_eq!(other.join().unwrap(), (None, false));
        });
        assert_eq!(sleep("600", &cancel), (Some(Stop::Interrupt), true));
        assert!(!was_interrupted());
    }
}
