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
use std::sync::Mutex;

/// Where a message is in the file.
#[derive(Clone, Copy)]
pub(super) struct Spooled {
    offset: u64,
    length: NonZeroU32,
}

enum State {
    Unused,
    /// The file, and its length so far.
    Open(BufWriter<File>, u64),
    Failed,
}

/// Makes the file when the first message comes. Several threads may add to it.
pub(super) struct SpoolWriter<'a> {
    folder: &'a Path,
    state: Mutex<State>,
}

impl<'a> SpoolWriter<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, state: Mutex::new(State::Unused) }
    }

    pub fn add(&self, message: &[u8]) -> Option<Spooled> {
        let length = NonZeroU32::new(message.len().try_into().ok()?)?;
        let mut state = self.state.lock().ok()?;
        if let State::Unused = *state {
            let open = |file| State::Open(BufWriter::with_capacity(256 << 10, file), 0);
            *state = tempfile::tempfile_in(self.folder).map_or(State::Failed, open);
        }
        let State::Open(file, end) = &mut *state else { return None };
        if file.write_all(message).is_err() {
            *state = State::Failed;
            return None;
        }
        let offset = *end;
        *end += message.len() as u64;
        Some(Spooled { offset, length })
    }

    /// None unless every message was written.
    pub fn finish(self) -> Option<Spool> {
        let State::Open(file, _) = self.state.into_inner().ok()? else { return None };
        file.into_inner().ok().map(Spool)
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
