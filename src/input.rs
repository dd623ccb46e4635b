//! Reading streams and files from outside, up to a limit in bytes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Code, Context, Result};
use crate::model::limits::too_large;

/// All of a stream. `what` names it in a refusal.
pub fn read(stream: impl Read, what: &str, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .cannot(format_args!("read the {what}"))?;
    if bytes.len() > limit { Err(too_large(what, limit)) } else { Ok(bytes) }
}

/// All of a file. An oversized one is refused unread. A pipe or a device has no size to check, so
/// it is read up to the limit.
pub fn read_file(path: &Path, what: &str, limit: usize) -> Result<Vec<u8>> {
    let file = File::open(path).cannot(format_args!("read {}", path.display()))?;
    let refusal =
        || too_large(what, limit).hint("check that it is the right file, and make it smaller");
    if file.metadata().is_ok_and(|file| file.len() > limit as u64) {
        return Err(refusal());
    }
    read(file, what, limit)
        .map_err(|error| if error.code == Code::TooLarge { refusal() } else { error })
}
