//! One countable thing, and the packed form in which the index keeps many.

use std::collections::HashMap;

use crate::error::{Code, Error, Result};
use crate::model::text::words;
use crate::model::{Seconds, Time};

words! {
    Kind {
        /// A confirmed landing. Its name is the method; its spans are lead time, work time and wait.
        Done = "done",
        /// A confirmed landing to which no gate applied.
        Unchecked = "unchecked",
        Reverted = "reverted",
        Forced = "forced",
        NoCode = "no-code",
        Ticked = "ticked",
        Dropped = "dropped",
        Started = "started",
        FailedTry = "failed-try",
        Held = "held",
        Submitted = "submitted",
        /// A submission whose commits somebody had to name.
        Told = "told",
        GatePassed = "gate-passed",
        GateFailed = "gate-failed",
        GateOverridden = "gate-overridden",
        /// Its first span is the dwell time.
        StepPassed = "step-passed",
        StepForced = "step-forced",
        Finding = "finding",
        Waived = "waived",
        FalseAlarm = "false-alarm",
        /// An event, named by its id, whose time cannot be read.
        Undated = "undated",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact<'a> {
    pub kind: Kind,
    pub at: Time,
    /// The place of the card's `create` in the log, or 0.
    pub card: u32,
    pub actor: &'a str,
    /// Of the gate, step or check.
    pub name: &'a str,
    pub spans: [Option<Seconds>; 3],
}

/// A fact is this many 32-bit words.
const WORDS: usize = 9;
const NO_SPAN: u32 = u32::MAX;

/// Facts being packed: the names that they use as a line of JSON, then their words.
#[derive(Default)]
pub struct Packer {
    names: Vec<String>,
    places: HashMap<String, u32>,
    words: Vec<u32>,
    span: Option<(Time, Time)>,
}

impl Packer {
    fn place(&mut self, name: &str) -> u32 {
        if let Some(&place) = self.places.get(name) {
            return place;
        }
        let place = self.names.len() as u32;
        self.names.push(name.to_owned());
        self.places.insert(name.to_owned(), place);
        place
    }

    pub fn push(&mut self, Fact { kind, at, card, actor, name, spans }: Fact<'_>) {
        let (actor, name) = (self.place(actor), self.place(name));
        self.words.extend([kind as u32, at.0 as u32, (at.0 >> 32) as u32, card, actor, name]);
        self.words.extend(spans.map(|span| span.map_or(NO_SPAN, |span| span.0)));
        self.span = Some(self.span.map_or((at, at), |(from, to)| (from.min(at), to.max(at))));
    }

    /// The earliest and the latest time, and the bytes.
    pub fn finish(self) -> ((Time, Time), Vec<u8>) {
        let mut data = format!("{}\n", serde_json::Value::from(self.names)).into_bytes();
        data.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        (self.span.unwrap_or_default(), data)
    }
}

pub fn unpack(data: &[u8], mut visit: impl FnMut(Fact<'_>)) -> Result<()> {
    let mut read = || {
        let end = memchr::memchr(b'\n', data)?;
        let names: Vec<String> = serde_json::from_slice(&data[..end]).ok()?;
        for packed in data[end + 1..].as_chunks::<4>().0.as_chunks::<WORDS>().0 {
            let [kind, low, high, card, actor, name, spans @ ..] = packed.map(u32::from_le_bytes);
            visit(Fact {
                kind: *Kind::ALL.get(kind as usize)?,
                at: Time(i64::from(high) << 32 | i64::from(low)),
                card,
                actor: names.get(actor as usize)?,
                name: names.get(name as usize)?,
                spans: spans.map(|span| (span != NO_SPAN).then_some(Seconds(span))),
            });
        }
        Some(())
    };
    read().ok_or_else(|| Error::new(Code::DamagedIndex, "cannot read the index's facts"))
}
