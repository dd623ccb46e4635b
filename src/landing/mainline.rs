//! The trunk's first-parent line, indexed by the paths that each step touches.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::step::TrunkStep;
use crate::model::RepoPath;

/// The steps of the trunk's first-parent line, oldest first.
///
/// This is the trunk as `git log --first-parent` shows it: a merge is one step, whose change is all
/// that it brought in. Elsewhere in this folder, "step `n`" is an index into `steps`. The indexes by
/// path and by shape let a search visit only the few steps that can concern its work.
#[derive(Default)]
pub struct Mainline {
    pub steps: Vec<TrunkStep>,
    by_path: HashMap<RepoPath, Vec<usize>>,
    by_shape: OnceLock<HashMap<u32, Vec<usize>>>,
    without_trees: Vec<usize>,
}

impl Mainline {
    pub fn new(steps: Vec<TrunkStep>) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for (n, step) in steps.iter().enumerate() {
            for edit in &step.edits {
                if let Some(touching) = by_path.get_mut(&edit.path) {
                    touching.push(n);
                } else {
                    by_path.insert(edit.path.clone(), vec![n]);
                }
            }
        }
        let without_trees = (0..steps.len()).filter(|&n| !steps[n].has_trees).collect();
        Self { steps, by_path, by_shape: OnceLock::new(), without_trees }
    }

    /// The steps that change `path`, in order.
    pub fn touching(&self, path: &RepoPath) -> &[usize] {
        self.by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// The steps whose set of paths has this hash, in order.
    pub fn with_shape(&self, shape: u32) -> &[usize] {
        let index = || {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (n, step) in self.steps.iter().enumerate() {
                index.entry(step.shape()).or_default().push(n);
            }
            index
        };
        self.by_shape.get_or_init(index).get(&shape).map_or(&[], Vec::as_slice)
    }

    /// The steps that may touch any path, because the clone lacks their trees.
    pub fn without_trees(&self) -> &[usize] {
        &self.without_trees
    }
}
