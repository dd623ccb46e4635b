//! Dry runs.

use crate::error::{Code, Error, Result};
use crate::project::Project;
use crate::store::Transaction;

/// What decides a write.
type Decide<'a, T> = &'a mut dyn FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>;

/// Has `write` run `decide`. In a dry run, returns what that decided and takes the transaction back.
pub(super) fn write_or_dry_run<T>(
    dry_run: bool,
    write: impl FnOnce(Decide<'_, T>) -> Result<T>,
    mut decide: impl FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>,
) -> Result<T> {
    let mut rehearsed = None;
    let written = write(&mut |project, transaction| {
        let decided = decide(project, transaction)?;
        if !dry_run {
            return Ok(decided);
        }
        rehearsed = Some(decided);
        // Only a failure takes a transaction back.
        Err(Error::new(Code::Usage, "a dry run writes nothing"))
    });
    rehearsed.map_or(written, Ok)
}
