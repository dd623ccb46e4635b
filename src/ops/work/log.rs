//! The log of one try at a card. It stays in the clone.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::env;
use crate::error::Result;
use crate::model::CardId;
use crate::model::secrets::Masker;
use crate::store::local::Local;

/// Beyond this, an agent's output is not kept.
const MOST_BYTES: usize = 64 << 20;

pub struct Log {
    file: File,
    pub path: PathBuf,
    masker: Masker,
    bytes: usize,
}

impl Log {
    pub fn new(local: &Local, card: &CardId) -> Result<Self> {
        let (file, path) = local.new_log(card)?;
        Ok(Self { file, path, masker: env::output_masker(), bytes: 0 })
    }

    /// Adds a line that a program printed.
    pub fn printed(&mut self, line: &str) {
        let had_room = self.bytes < MOST_BYTES;
        self.bytes = self.bytes.saturating_add(line.len() + 1);
        if self.bytes < MOST_BYTES {
            self.write(line);
        } else if had_room {
            self.remark("The rest of the output is left out.");
        }
    }

    /// Adds words of the runner's.
    pub fn remark(&mut self, text: &str) {
        self.write(&format!("== {text}"));
    }

    fn write(&mut self, text: &str) {
        // A full disk must not end the agent's work.
        let _ = self.file.write_all((self.masker.mask_str(text) + "\n").as_bytes());
    }

    /// Its path from the clone's folder for the board, which unlike the whole path may go on the board.
    pub fn name(&self) -> String {
        format!("runs/{}", self.path.file_name().unwrap_or_default().display())
    }

    /// Where files that were taken out of the worktree are kept.
    pub fn files_dir(&self) -> PathBuf {
        self.path.with_extension("files")
    }
}
