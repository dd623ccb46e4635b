//! What stops a running command early: a signal, which concerns every thread, or a [`Cancel`],
//! which concerns the threads that installed it.
//!
//! | When Ctrl-C or the like arrives | Effect |
//! |---|---|
//! | While a [`Signals`] is held | It is counted, and its holder decides. |
//! | Otherwise, while any thread runs a command | All commands are ended, and no more start. |
//! | Otherwise | The usual: the process ends. |

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use signal_hook::{consts, flag};

/// Whether this thread's commands are being stopped, by a signal or by its [`Cancel`].
pub fn was_interrupted() -> bool {
    let is_cancelled = INSTALLED.with_borrow(|it| it.as_ref().is_some_and(Cancel::is_cancelled));
    is_cancelled || handler().is_ending
}

/// Stops the commands of the threads that installed it, from any thread. They are recorded as
/// interrupted. A cancellation is final: later commands of those threads do not start.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

thread_local! {
    static INSTALLED: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Applies to this thread until the result is dropped.
    #[must_use]
    pub fn install(&self) -> InstalledCancel {
        InstalledCancel { previous: INSTALLED.replace(Some(self.clone())), thread: PhantomData }
    }
}

pub struct InstalledCancel {
    previous: Option<Cancel>,
    /// Keeps this from being sent to another thread.
    thread: PhantomData<*const ()>,
}

impl Drop for InstalledCancel {
    fn drop(&mut self) {
        INSTALLED.set(self.previous.take());
    }
}

/// While this is held, signals end neither the process nor its commands.
pub struct Signals {
    counted_before: usize,
}

impl Signals {
    #[must_use]
    pub fn take_over() -> Self {
        let mut handler = handler();
        handler.takeovers += 1;
        handler.update_default();
        Self { counted_before: handler.count }
    }

    /// How many signals have arrived. Ask often: those between two readings count as one.
    pub fn count(&self) -> usize {
        handler().count - self.counted_before
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        let mut handler = handler();
        handler.takeovers -= 1;
        handler.update_default();
    }
}

/// Held while a command runs, so that a signal leaves time to end its group and record the run.
pub(super) struct Running(());

impl Running {
    pub fn begin() -> Self {
        let mut handler = handler();
        handler.commands += 1;
        handler.update_default();
        Self(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut handler = handler();
        handler.commands -= 1;
        handler.update_default();
    }
}

/// The signal handler only reads and sets the two flags. It writes to no socket, which a sandbox
/// may forbid.
#[derive(Default)]
struct Handler {
    has_default_effect: Arc<AtomicBool>,
    has_arrived: Arc<AtomicBool>,
    commands: usize,
    takeovers: usize,
    count: usize,
    /// A signal arrived that nobody had taken over.
    is_ending: bool,
}

impl Handler {
    fn register() -> Self {
        let handler = Self::default();
        handler.update_default();
        #[cfg(unix)]
        let ending = [consts::SIGINT, consts::SIGTERM, consts::SIGQUIT]
            .into_iter()
            .chain((!is_hangup_ignored()).then_some(consts::SIGHUP));
        #[cfg(not(unix))]
        let ending = [consts::SIGINT, consts::SIGTERM];
        for signal in ending {
            let _ = flag::register_conditional_default(signal, handler.has_default_effect.clone());
            let _ = flag::register(signal, handler.has_arrived.clone());
        }
        handler
    }

    fn update_default(&self) {
        let is_idle = self.commands == 0 && self.takeovers == 0;
        self.has_default_effect.store(is_idle, Ordering::SeqCst);
    }
}

/// Whether we were started by `nohup` or the like. A child inherits that, and so survives a hang-up.
#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    let mut child = crate::launch::shell("kill -HUP $$");
    child.output().is_ok_and(|ended| ended.status.success())
}

/// The handler's state, with any new signal counted.
fn handler() -> MutexGuard<'static, Handler> {
    static HANDLER: LazyLock<Mutex<Handler>> = LazyLock::new(|| Handler::register().into());
    let mut handler = HANDLER.lock().unwrap_or_else(PoisonError::into_inner);
    if handler.has_arrived.swap(false, Ordering::SeqCst) {
        handler.count += 1;
        handler.is_ending |= handler.takeovers == 0;
    }
    handler
}
