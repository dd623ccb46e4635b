//! Gathering the facts that say whether a step declares itself a revert of the work.

use super::state::{Search, Visit};
use crate::error::{Result, none_if_unknown};
use crate::git::Oid;
use crate::landing::lines::NetLines;
use crate::landing::revert::{NamedCommit, RevertMessage};
use crate::landing::step::{TrunkStep, resolve};

/// How plainly a step says that it reverts the work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Declaration {
    None,
    /// It says that it is a revert, and nothing shows that it means other work.
    Implied,
    /// It names one of the work's commits.
    Named,
}

impl Search<'_> {
    /// What the step's message says, or that of a side commit which took back some of the work.
    /// `exact_inverse` is the one of them that takes back the work and changes nothing else.
    pub(super) fn declaration(
        &self,
        visit: Visit<'_>,
        exact_inverse: Option<Oid>,
    ) -> Result<Declaration> {
        let mut strongest = self.declaration_of(visit.step, exact_inverse)?;
        for side in visit.sides {
            let declaration = self.declaration_of(side, exact_inverse)?;
            // A merged branch may revert other things than the work.
            if declaration > strongest
                && (declaration == Declaration::Named
                    || exact_inverse == Some(side.commit)
                    || none_if_unknown(self.takes_back_a_line(side))? != Some(false))
            {
                strongest = declaration;
            }
        }
        Ok(strongest)
    }

    fn declaration_of(&self, step: &TrunkStep, exact_inverse: Option<Oid>) -> Result<Declaration> {
        let message = RevertMessage::parse(&step.message(self.repo)?);
        let mut named = Vec::new();
        for name in &message.named {
            named.push(self.classify_named(name, step.commit)?);
        }
        Ok(if named.contains(&NamedCommit::Ours) {
            Declaration::Named
        } else if message.declares_revert(&named, exact_inverse == Some(step.commit)) {
            Declaration::Implied
        } else {
            Declaration::None
        })
    }

    /// What the commit with this hexadecimal name is to the work. `revert` is the one that names it.
    fn classify_named(&self, name: &str, revert: Oid) -> Result<NamedCommit> {
        let own = self.work.changes().map(|change| change.commit);
        if own.chain(self.brought_by.iter().copied()).any(|id| id.to_string().starts_with(name)) {
            return Ok(NamedCommit::Ours);
        }
        let Some(commit) = resolve(self.repo, name) else { return Ok(NamedCommit::Unknown) };
        let Some(step) = self.history.arrival_step(commit) else {
            let is_older = none_if_unknown(self.repo.reaches(revert, commit))? == Some(true);
            return Ok(if is_older { NamedCommit::Other } else { NamedCommit::Unknown });
        };
        let came_with_landing = self.brought_by.contains(&step.commit);
        if came_with_landing || none_if_unknown(self.brought_a_line(commit))? == Some(true) {
            return Ok(NamedCommit::Ours);
        }
        Ok(NamedCommit::Other)
    }

    /// Whether a trunk commit between the work's base and its landing made some of its change. A
    /// rebased commit whose context differs is such a copy, though it has another fingerprint.
    fn brought_a_line(&self, commit: Oid) -> Result<bool> {
        let position = |id: Option<Oid>| id.and_then(|id| self.history.position(id));
        let own = position(Some(commit));
        if own <= position(self.work.base) || own > position(self.completed_at) {
            return Ok(false);
        }
        let step = TrunkStep::read(self.repo, self.repo.commit(commit)?.parent(), commit)?;
        self.shares_a_line(&step, false)
    }

    fn takes_back_a_line(&self, side: &TrunkStep) -> Result<bool> {
        Ok(!side.has_trees || self.shares_a_line(side, true)?)
    }

    /// Whether `step`, or its inverse if `backwards`, adds or removes a line as the work did.
    fn shares_a_line(&self, step: &TrunkStep, backwards: bool) -> Result<bool> {
        for file in &self.files {
            let Some(edit) = step.edit(&file.path) else { continue };
            let ours = NetLines::of(self.differ, file.change.before, file.change.after)?;
            let theirs = if backwards {
                NetLines::of(self.differ, edit.after, edit.before)?
            } else {
                NetLines::of(self.differ, edit.before, edit.after)?
            };
            // A change of name, of mode or of the order of lines has no lines to compare.
            if ours.is_empty() || ours.overlaps(&theirs) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
