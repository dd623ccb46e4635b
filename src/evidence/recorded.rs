//! Reading the runs that the board has recorded.

use crate::error::Result;
use crate::git::Repo;
use crate::model::junit::Results;
use crate::model::output::Part;
use crate::model::rules::proof::{Run, TreeRuns};
use crate::model::{CriterionCheck, Sha};
use crate::store::View;

/// Every run on a tree. Their lists of tests are read only if one of `criteria` names a test.
///
/// Output that only this clone has is not read, so that all clones judge the runs alike.
pub fn runs_on(repo: &Repo, view: &View<'_>, tree: &Sha, criteria: &[String]) -> Result<TreeRuns> {
    let needs_tests = criteria.iter().any(|criterion| CriterionCheck::test_of(criterion).is_some());
    let mut runs = Vec::new();
    for (id, evidence) in view.evidence(tree)? {
        let stored = if needs_tests && evidence.tests.is_some() {
            view.file(repo, &id, Part::Tests.as_str())?
        } else {
            None
        };
        let tests = stored.map(|text| Results::from_text(&String::from_utf8_lossy(&text)));
        runs.push(Run { id, evidence, tests });
    }
    Ok(TreeRuns { tree: tree.clone(), runs })
}
