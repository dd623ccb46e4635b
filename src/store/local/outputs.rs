//! What the commands that ran in this clone printed.
//!
//! These are plain files, named `EVENT.PART`, and not git objects. So no ref reaches them, and no
//! push can carry them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crate::env;
use crate::error::{Context, Result};
use crate::git::Repo;
use crate::model::masked::MASK;
use crate::model::output::{Output, Part, SavedOutput};
use crate::model::secrets::Masker;
use crate::model::{EventId, Time};

/// The output of runs, by the id of each run's `evidence` event.
pub struct Outputs<'a> {
    repo: &'a Repo,
    dir: PathBuf,
}

impl<'a> Outputs<'a> {
    pub(super) fn new(repo: &'a Repo, dir: PathBuf) -> Self {
        Self { repo, dir }
    }

    fn path(&self, event: &EventId, part: Part) -> PathBuf {
        self.dir.join(format!("{event}.{part}"))
    }

    /// Stores a run's output, in place of any that it had. Each part is replaced in one step.
    pub fn save(&self, event: &EventId, output: &Output) -> Result<()> {
        for &part in Part::ALL {
            let path = self.path(event, part);
            let saved = match output.get(&part) {
                Some(content) => self.write(&path, content),
                None => none_if_missing(fs::remove_file(&path)).map(drop),
            };
            saved.cannot(format_args!("write {}", path.display()))?;
        }
        Ok(())
    }

    fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let mut draft = self.repo.draft_in(&self.dir, ".")?;
        draft.write_all(content)?;
        // The file's age is later measured by the board's clock.
        let now = Duration::from_secs(env::now().0.try_into().unwrap_or_default());
        let _ = draft.as_file().set_modified(UNIX_EPOCH + now);
        draft.persist(path)?;
        Ok(())
    }

    /// Every part that this clone has of a run's output.
    pub fn read(&self, event: &EventId) -> Result<Output> {
        let mut output = Output::new();
        for &part in Part::ALL {
            output.extend(self.read_part(event, part)?.map(|content| (part, content)));
        }
        Ok(output)
    }

    pub fn read_part(&self, event: &EventId, part: Part) -> Result<Option<Vec<u8>>> {
        let path = self.path(event, part);
        none_if_missing(fs::read(&path)).cannot(format_args!("read {}", path.display()))
    }

    pub fn remove(&self, event: &EventId) -> Result<()> {
        self.save(event, &Output::new())
    }

    /// Blanks `secrets` in all output. Returns the runs that had any.
    pub fn blank(&self, secrets: &Masker) -> Result<Vec<EventId>> {
        // A draft of the last minute may be a running command's.
        self.remove_drafts(Time(env::now().0 - 60))?;
        let mut changed = Vec::new();
        for SavedOutput { event, .. } in self.list()? {
            if self.change(&event, |content| secrets.mask(content))? {
                changed.push(event);
            }
        }
        Ok(changed)
    }

    /// Blanks all of one run's output. Says whether it had any left.
    pub fn blank_whole(&self, event: &EventId) -> Result<bool> {
        self.change(event, |_| Some(MASK.into()))
    }

    fn change(&self, event: &EventId, change: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Result<bool> {
        let original = self.read(event)?;
        let mut output = original.clone();
        for content in output.values_mut() {
            if let Some(changed) = change(content) {
                *content = changed;
            }
        }
        if output == original {
            return Ok(false);
        }
        self.save(event, &output).map(|()| true)
    }

    /// Every run that has output here, in no useful order.
    pub fn list(&self) -> Result<Vec<SavedOutput>> {
        let mut runs = BTreeMap::new();
        for file in self.files()? {
            let name = file.file_name();
            let Some((event, _)) = name.to_str().and_then(|name| name.split_once('.')) else {
                continue;
            };
            let Ok(event) = EventId::try_from(event.to_owned()) else { continue };
            let Ok(metadata) = file.metadata() else { continue };
            let saved = modified(&metadata);
            let first = SavedOutput { event: event.clone(), saved, bytes: 0 };
            runs.entry(event).or_insert(first).bytes += metadata.len();
        }
        Ok(runs.into_values().collect())
    }

    /// Removes the half-written files that killed commands left, if they are from before `before`.
    pub fn remove_drafts(&self, before: Time) -> Result<()> {
        for file in self.files()? {
            let is_draft = file.file_name().as_encoded_bytes().starts_with(b".");
            if is_draft && file.metadata().is_ok_and(|metadata| modified(&metadata) < before) {
                let path = file.path();
                none_if_missing(fs::remove_file(&path))
                    .cannot(format_args!("remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn files(&self) -> Result<Vec<fs::DirEntry>> {
        let files = fs::read_dir(&self.dir).and_then(Iterator::collect);
        let files = none_if_missing(files).cannot(format_args!("read {}", self.dir.display()))?;
        Ok(files.unwrap_or_default())
    }
}

fn modified(metadata: &fs::Metadata) -> Time {
    let since_1970 = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    Time(since_1970.unwrap_or_default().as_secs() as i64)
}

fn none_if_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
