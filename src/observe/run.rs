//! One round of the observer.

use super::options::Options;
use super::report::{Remark, Report};
use super::{audit, leases, plans, pulls};
use crate::error::{Error, Result};
use crate::forge::Forge;
use crate::project::Project;
use crate::store::Store;

/// Records what can be seen from this clone: commits under lapsed claims, landings and ticked boxes.
///
/// A failure of the audit is the result. A failure of another part is a warning in the report.
pub fn observe(
    project: &Project,
    store: &mut Store,
    options: Options,
    report: &mut Report,
) -> Result<()> {
    if store.is_empty() {
        return Ok(());
    }
    let warn = |what: &str, error: Error| {
        Remark::Warning(Error { message: format!("{what}: {error}"), ..error })
    };
    // Claims come first, since what becomes of an earlier attempt depends on whether one is alive.
    match leases::renew_lapsed(project, store) {
        Ok(has_renewed) => report.has_renewed = has_renewed,
        Err(error) => {
            report.remarks.push(warn("a claim may be alive though it shows as expired", error))
        }
    }
    // The forge comes before the audit, since an approval there may be all that landed work lacks.
    let mut heard = pulls::Heard::default();
    if options.forge
        && let Ok(forge) = Forge::of(project)
    {
        let cards = store.read(pulls::watched)?;
        match pulls::listen(project, store, &forge, &cards) {
            Ok(news) => heard = news,
            Err(error) => report.remarks.push(warn("checks and reviews may be out of date", error)),
        }
    }
    audit::run(project, store, options, &heard, report)?;
    if let Err(error) = plans::follow_changed(project, store, &mut report.remarks) {
        report.remarks.push(warn("planned cards may not show their ticks", error));
    }
    Ok(())
}
