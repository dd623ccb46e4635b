//! Running calls off the server's thread, with progress and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::{Mutex, Notify};
use tokio::time::timeout;

use crate::evidence::{Cancel, was_interrupted};

/// How long a call waits for earlier ones, so that quick calls take effect in the order sent.
const PATIENCE: Duration = Duration::from_millis(500);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Calls {
    turn: Mutex<()>,
    running: AtomicUsize,
    /// A signal has stopped the gates, and every call has recorded its run.
    pub ended_by_signal: Notify,
}

/// Stops a call's gates also when the server goes away under it.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Calls {
    /// Runs `work` on a thread of its own. Its gates stop if the client cancels the request.
    pub async fn run<T: Send + 'static>(
        &self,
        context: &RequestContext<RoleServer>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ErrorData> {
        let mut turn = timeout(PATIENCE, self.turn.lock()).await.ok();
        if context.ct.is_cancelled() {
            return Err(ErrorData::internal_error("the call was cancelled", None));
        }
        let cancel = Cancel::default();
        let guard = CancelOnDrop(cancel.clone());
        let cancelled = context.ct.clone().cancelled_owned();
        let watcher = tokio::spawn(async move {
            let _guard = guard;
            cancelled.await;
        });
        self.running.fetch_add(1, Ordering::SeqCst);
        let mut thread = tokio::task::spawn_blocking(move || {
            let _installed = cancel.install();
            work()
        });

        let began = Instant::now();
        let mut wait = PATIENCE;
        let finished = loop {
            if let Ok(finished) = timeout(wait, &mut thread).await {
                break finished;
            }
            drop(turn.take());
            wait = PROGRESS_EVERY;
            report_progress(context, began.elapsed()).await;
        };
        watcher.abort();
        let was_last = self.running.fetch_sub(1, Ordering::SeqCst) == 1;
        if was_last && was_interrupted() {
            self.ended_by_signal.notify_one();
        }
        finished.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// Nobody knows how long a gate will take, so progress is the seconds that have passed.
async fn report_progress(context: &RequestContext<RoleServer>, elapsed: Duration) {
    let token = context.meta.get_progress_token().filter(|_| !context.ct.is_cancelled());
    let Some(token) = token else { return };
    let mut progress = ProgressNotificationParam::new(token, elapsed.as_secs_f64());
    progress.message = Some(format!("running for {} s", elapsed.as_secs()));
    // A client that has gone needs no progress.
    let _ = context.peer.notify_progress(progress).await;
}
