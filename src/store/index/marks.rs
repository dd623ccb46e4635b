//! Marks: short hashes that lead from a commit, a fingerprint or a title to the cards that have it.

use super::View;
use super::view::{card, sql_limit};
use crate::error::Result;
use crate::model::text::searchable;
use crate::model::{Action, Card, Field, Fingerprint, Sha};

/// Something by which a card can be found. Two marks can share a key, and a card keeps the marks of
/// work that it no longer has, so a caller must check the cards that a mark leads to.
#[derive(Clone, Copy, Debug)]
pub enum Mark<'a> {
    /// The card submitted this commit.
    Submitted(&'a Sha),
    /// The card's work landed as this commit or was undone by it, or the card was closed with it.
    Landing(&'a Sha),
    /// Its work, one of its commits or one of its files touches just these paths.
    Shape(u32),
    /// Its work, one of its commits or one of its files has this fingerprint.
    Fingerprint(&'a Fingerprint),
    /// The card has had this title, in any case.
    Title(&'a str),
}

/// The first 64 bits of a hash.
pub(super) fn key_of(hasher: &blake3::Hasher) -> i64 {
    let mut key = [0; 8];
    hasher.finalize_xof().fill(&mut key);
    i64::from_le_bytes(key)
}

impl Mark<'_> {
    /// A hash of the mark's kind and value.
    pub(super) fn key(self) -> i64 {
        let mut hasher = blake3::Hasher::new();
        match self {
            Self::Submitted(sha) => hasher.update(b"submitted").update(sha.as_str().as_bytes()),
            Self::Landing(sha) => hasher.update(b"landing").update(sha.as_str().as_bytes()),
            Self::Shape(shape) => hasher.update(b"shape").update(&shape.to_le_bytes()),
            Self::Fingerprint(print) => hasher.update(b"print").update(&print.hash.to_le_bytes()),
            Self::Title(title) => hasher.update(b"title").update(searchable(title).as_bytes()),
        };
        key_of(&hasher)
    }

    /// The marks that an applied event leaves.
    pub(super) fn of(action: &Action) -> Vec<Mark<'_>> {
        /// A revert undoes every file, so the marks of a few are enough to find the card.
        const FILES: usize = 3;
        let mut marks = Vec::new();
        if let Some(work) = action.work() {
            let commits = work.commits.iter().filter_map(|commit| commit.print.as_ref());
            let files = work.files.iter().take(FILES).map(|file| &file.print);
            for print in commits.chain(files).chain([&work.print]) {
                marks.extend([Mark::Shape(print.shape), Mark::Fingerprint(print)]);
            }
        }
        match action {
            Action::Submit(submit) => {
                marks.extend(submit.work.commits.iter().map(|c| Mark::Submitted(&c.sha)))
            }
            Action::Observe(seen) => marks.push(Mark::Landing(&seen.commit)),
            Action::Close { commit: Some(commit), .. } => marks.push(Mark::Landing(commit)),
            Action::Create(draft) => marks.push(Mark::Title(&draft.title)),
            Action::Edit { field: Field::Title(title), .. } => marks.push(Mark::Title(title)),
            _ => {}
        }
        marks
    }
}

impl View<'_> {
    /// The cards with a mark, newest first. Any number of cards may have changed the same paths, so
    /// a [`Mark::Shape`] gives only the newest few.
    pub fn marked(&self, mark: Mark<'_>) -> Result<Vec<Card>> {
        let limit = matches!(mark, Mark::Shape(_)).then_some(16);
        let sql = "SELECT json FROM marks JOIN cards USING (n) WHERE mark = ?
                   ORDER BY marks.n DESC LIMIT ?";
        self.all(sql, (mark.key(), sql_limit(limit)), card)
    }
}
