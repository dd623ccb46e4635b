//! Reading the runs that the board has recorded.

use crate::error::Result;
use crate::git::Repo;
use crate::model::junit::Results;
use crate::model::rules::proof::{Run, TreeRuns};
use crate::model::{CriterionCheck, Sha};
use crate::store::View;

/// Every run on a tree. Their test results are read only if one of `criteria` names a test.
pub fn runs_on(repo: &Repo, view: &View<'_>, tree: &Sha, criteria: &[String]) -> Result<TreeRuns> {
    let needs_tests = criteria
        .iter()
        .any(|criterion| matches!(CriterionCheck::of(criterion), Some(CriterionCheck::Test(_))));
    let mut runs = Vec::new();
    for (id, evidence) in view.evidence(tree)? {
        let stored = if needs_tests && evidence.tests.is_some() {
            view.file(repo, &id, "tests")?
        } else {
            None
        };
        let tests = stored.map(|text| Results::from_text(&String::from_utf8_lossy(&text)));
        runs.push(Run { id, evidence, tests });
    }
    Ok(TreeRuns { tree: tree.clone(), runs })
}
