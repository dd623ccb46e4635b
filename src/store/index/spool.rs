//! Keeping commits' messages on disk between the walk and the fold.
//!
//! A walk reads the newest commit first, and the fold needs the oldest first. Inflating each commit a
//! second time would take as long as the walk did. So the walk writes the messages to a file that
//! has no name, and that goes when it is closed. Where that cannot be written, the fold does read
//! each commit again.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::num::NonZeroU32;
use std::path::Path;

/// Where a message is in the file.
#[derive(Clone, Copy)]
pub(super) struct Spooled {
    offset: u64,
    length: NonZeroU32,
}

pub(super) struct SpoolWriter {
    /// None after any failure.
    file: Option<BufWriter<File>>,
    length: u64,
}

impl SpoolWriter {
    pub fn new(folder: &Path) -> Self {
        let file = tempfile::tempfile_in(folder).ok();
        Self { file: file.map(|file| BufWriter::with_capacity(256 << 10, file)), length: 0 }
    }

    pub fn add(&mut self, message: &[u8]) -> Option<Spooled> {
        let length = NonZeroU32::new(message.len().try_into().ok()?)?;
        if self.file.as_mut()?.write_all(message).is_err() {
            self.file = None;
        }
        let offset = self.length;
        self.length += message.len() as u64;
        Some(Spooled { offset, length })
    }

    /// None unless every message was written.
    pub fn finish(self) -> Option<Spool> {
        self.file?.into_inner().ok().map(Spool)
    }
}

pub(super) struct Spool(File);

impl Spool {
    pub fn read(&mut self, place: Spooled) -> io::Result<Vec<u8>> {
        let mut message = vec![0; place.length.get() as usize];
        self.0.seek(SeekFrom::Start(place.offset))?;
        self.0.read_exact(&mut message)?;
        Ok(message)
    }
}
