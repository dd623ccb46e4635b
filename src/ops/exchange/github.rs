//! Carrying an import from GitHub on from where this clone's last one ended.

use crate::error::{Code, Error, Result};
use crate::exchange::Input;
use crate::exchange::github::{self, Reading, Repository};
use crate::exchange::merge::ImportCounts;
use crate::model::Time;
use crate::model::text::count;
use crate::ops::{Board, WarnOnError};
use crate::store::local::ImportMark;

/// An import whose issues have been read, and are yet to be written.
pub(super) struct GitHubImport {
    repository: Repository,
    tracker: String,
    reading: Reading,
}

impl GitHubImport {
    /// Reads what has changed in `[HOST/]OWNER/REPO`, or with `is_full` all of its issues.
    pub fn read(board: &Board, name: &str, tracker: &str, is_full: bool) -> Result<(Self, Input)> {
        let repository = Repository::named(name)?;
        let saved = board.project.local.import_mark(tracker, &repository.name()).load();
        let mark = match saved {
            Some(mark) if !is_full && describes_board(board, &mark)? => mark,
            _ => ImportMark::default(),
        };
        let (input, reading) = github::read(&repository, mark, board.project.progress())?;
        Ok((Self { repository, tracker: tracker.to_owned(), reading }, input))
    }

    /// Issues that were last changed before this time were not listed.
    pub fn since(&self) -> Option<Time> {
        self.reading.since
    }

    /// Records how far it got, once `input` is on the board.
    pub fn save_mark(&self, board: &Board, input: &Input, counts: &ImportCounts) -> Result<()> {
        let mut mark = self.reading.next_mark(input, counts);
        mark.last_event = board.store.read(|view| view.last_event())?;
        let file = board.project.local.import_mark(&self.tracker, &self.repository.name());
        file.save(&mark).warn_on_error(board);
        Ok(())
    }

    /// Fails if some issues may be missing. `written` is what became of the others.
    pub fn check_whole(&self, written: Option<&ImportCounts>) -> Result<()> {
        let Some(failure) = &self.reading.failure else { return Ok(()) };
        let kept = written.map_or("nothing was written".into(), |counts| {
            format!("{} added and {} updated", count(counts.added, "card"), counts.updated)
        });
        let message = format!("not all issues could be read: {failure}");
        Err(Error::new(Code::CannotTell, message)
            .hint(format!("{kept}; import again for the rest")))
    }
}

/// A board that was deleted or set back since may lack what the mark covers.
fn describes_board(board: &Board, mark: &ImportMark) -> Result<bool> {
    let Some(id) = &mark.last_event else { return Ok(true) };
    Ok(board.store.read(|view| view.event(id))?.is_some())
}
