//! Dry runs.

use crate::error::{Code, Error, Result};
use crate::project::Project;
use crate::store::Transaction;

/// What decides a write.
type Decide<'a, T> = &'a mut dyn FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>;

/// Calls `write` with `decide`. In a dry run the transaction is rolled back, and the result is what
/// `decide` returned.
pub(super) fn write_or_dry_run<T>(
    dry_run: bool,
    write: impl FnOnce(Decide<'_, T>) -> Result<T>,
    mut decide: impl FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>,
) -> Result<T> {
    let mut dry_result = None;
    let written = write(&mut |project, transaction| {
        let decided = decide(project, transaction)?;
        if !dry_run {
            return Ok(decided);
        }
        dry_result = Some(decided);
        // An error is the only way to roll back. No caller sees this one.
        Err(Error::new(Code::Usage, "a dry run writes nothing"))
    });
    dry_result.map_or(written, Ok)
}
