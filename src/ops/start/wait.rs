//! Waiting for a card to become ready.

use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};
use crate::model::Seconds;

/// How often to look at this clone, and how often to ask the remote.
const LOOK: Duration = Duration::from_millis(250);
const FETCH: Duration = Duration::from_secs(15);

/// Repeats `attempt` while it finds nothing ready, for ever or until `limit`. It is told whether to
/// fetch, and on its second call, why the first failed.
pub fn patiently<T>(
    limit: Option<Seconds>,
    mut attempt: impl FnMut(bool, Option<Error>) -> Result<T>,
) -> Result<T> {
    let (began, mut fetched, mut reason) = (Instant::now(), None::<Instant>, None);
    loop {
        let fetch = fetched.is_none_or(|last| last.elapsed() > FETCH);
        let spent = limit.filter(|limit| began.elapsed().as_secs() >= limit.0.into());
        match attempt(fetch, reason.take()) {
            Err(error) if matches!(error.code, Code::NothingReady | Code::NothingLeft) => {
                if let Some(limit) = spent {
                    return Err(Error { message: format!("after {limit}, {error}"), ..error }
                        .hint("`git board show ID` says what a card waits for"));
                }
                reason = fetched.is_none().then_some(error);
                fetched = if fetch { Some(Instant::now()) } else { fetched };
                std::thread::sleep(LOOK);
            }
            result => return result,
        }
    }
}
