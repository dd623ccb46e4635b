//! The head and the tail of a stream of any length, in bounded memory.

use crate::model::StreamSummary;
use crate::model::secrets::Masker;

const HEAD: usize = 16 << 10;
const TAIL: usize = 48 << 10;
/// Kept beyond each cut, so that a secret which crosses it is still recognised.
const MARGIN: usize = 16 << 10;
const WINDOW: usize = HEAD + TAIL + MARGIN;

#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    /// At least the last `WINDOW` bytes.
    tail: Vec<u8>,
    bytes: u64,
    hasher: blake3::Hasher,
}

impl Capture {
    pub fn push(&mut self, chunk: &[u8]) {
        self.hasher.update(chunk);
        self.bytes += chunk.len() as u64;
        let room = (HEAD + MARGIN).saturating_sub(self.head.len());
        self.head.extend_from_slice(&chunk[..room.min(chunk.len())]);
        if self.tail.len() > 8 * WINDOW {
            self.tail.drain(..self.tail.len() - WINDOW);
        }
        self.tail.extend_from_slice(chunk);
    }

    /// The last of the stream, unmasked.
    pub fn end(&self) -> String {
        String::from_utf8_lossy(&self.tail[self.tail.len().saturating_sub(WINDOW)..]).into_owned()
    }

    /// The stream's size and hash, and the masked head and tail that are stored.
    pub fn finish(self, masker: &Masker) -> (StreamSummary, Vec<u8>) {
        let mut has_secret = false;
        let mut keep = |text: &[u8], part: std::ops::Range<usize>| {
            let masked = masker.mask_part(text, part.clone());
            has_secret |= masked.is_some();
            masked.unwrap_or_else(|| text[part].to_vec())
        };
        let end = self.tail.len();
        let kept = match self.bytes.saturating_sub((HEAD + TAIL) as u64) {
            0 => keep(&self.tail, 0..end),
            left_out => {
                let gap = format!("\n[{left_out} bytes left out]\n").into_bytes();
                [keep(&self.head, 0..HEAD), gap, keep(&self.tail, end - TAIL..end)].concat()
            }
        };
        let blake3 = (!has_secret).then(|| self.hasher.finalize().to_string());
        (StreamSummary { bytes: self.bytes, blake3 }, kept)
    }
}
