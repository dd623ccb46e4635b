//! Running one command in a process group of its own, and ending all of that group.

use std::io::{IsTerminal, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use super::capture::Capture;
use crate::error::{Context, Result};
use crate::git;
use crate::model::{Ending, Seconds, Stage, Stop};

const POLL: Duration = Duration::from_millis(25);
/// How long a process has to end by itself, and a stream to close.
const GRACE: Duration = Duration::from_secs(2);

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

/// Catches Ctrl-C and the like while a command runs, so that its process group can be ended and the
/// run recorded. While `is_idle`, signals have their usual effect.
struct Signals {
    is_idle: Arc<AtomicBool>,
    caught: Arc<AtomicBool>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    use signal_hook::{consts, flag};
    let signals = Signals { is_idle: Arc::new(true.into()), caught: Arc::default() };
    #[cfg(unix)]
    let ending = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT];
    #[cfg(not(unix))]
    let ending = [consts::SIGINT, consts::SIGTERM];
    for signal in ending {
        let _ = flag::register_conditional_default(signal, signals.is_idle.clone());
        let _ = flag::register(signal, signals.caught.clone());
    }
    signals
});

/// Whether Ctrl-C or the like stopped the last command that was run.
pub fn was_interrupted() -> bool {
    SIGNALS.caught.load(Ordering::SeqCst)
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
            && !SIGNALS.caught.load(Ordering::SeqCst)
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
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    SIGNALS.caught.store(false, Ordering::SeqCst);
    SIGNALS.is_idle.store(false, Ordering::SeqCst);
    let finished = command.spawn().and_then(|child| supervise(child, timeout, echo));
    SIGNALS.is_idle.store(true, Ordering::SeqCst);
    finished.cannot(format_args!("run {}", command.get_program().display()))
}

fn supervise(mut child: Child, timeout: Option<Seconds>, echo: Echo) -> std::io::Result<Finished> {
    let began = Instant::now();
    let tees = [
        Tee::start(child.stdout.take(), echo.stdout),
        Tee::start(child.stderr.take(), echo.stderr),
    ];
    let (status, stopped) = loop {
        if let Some(status) = child.wait_timeout(POLL)? {
            break (status, None);
        }
        if SIGNALS.caught.load(Ordering::SeqCst) {
            break (git::end_group(&mut child, GRACE)?, Some(Stop::Interrupt));
        }
        if timeout.is_some_and(|limit| began.elapsed().as_secs() >= limit.0.into()) {
            break (git::end_group(&mut child, GRACE)?, Some(Stop::Timeout));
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
