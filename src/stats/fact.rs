//! One countable thing, and the packed form in which the index keeps many.

use std::collections::HashMap;

use crate::error::{Code, Error, Result};
use crate::model::text::words;
use crate::model::{Seconds, Time};

words! {
    /// The index stores a kind by its position here, so a change needs a new version of the table.
    FactKind {
        /// A confirmed landing. Its name is the method, and its spans are the lead time, the work
        /// time and the wait.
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
        CommitsNamed = "told",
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
        /// Its actor is the agent and its name the model. Its spans hold the tokens in and out, and
        /// the cost in millionths of a dollar.
        AgentRun = "agent-run",
        /// A landing of the work of the agent that is its actor.
        AgentDone = "agent-done",
        /// The revert of such a landing, dated like the landing.
        AgentReverted = "agent-reverted",
    }
}

/// One thing that happened and that the scorecard counts.
///
/// Unlike an event, a fact can be counted on its own: whatever it needs from the card's earlier
/// events, such as the time since the claim, is already in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact<'a> {
    pub kind: FactKind,
    pub at: Time,
    /// The position of the card's `create` in the log, or 0.
    pub card: u32,
    pub actor: &'a str,
    /// Of the gate, step or check.
    pub name: &'a str,
    /// Durations, whose meaning depends on the kind.
    pub spans: [Option<Seconds>; 3],
}

/// A fact is this many 32-bit words.
const WORDS: usize = 9;
const NO_SPAN: u32 = u32::MAX;

/// Packs facts for the index: a line of JSON that lists every actor and name, and then each fact
/// as little-endian words, in which an actor or a name is an index into that list.
#[derive(Default)]
pub struct Packer {
    names: Vec<String>,
    indices: HashMap<String, u32>,
    words: Vec<u32>,
    /// The earliest and the latest time.
    period: Option<(Time, Time)>,
}

impl Packer {
    fn index(&mut self, name: &str) -> u32 {
        if let Some(&index) = self.indices.get(name) {
            return index;
        }
        let index = self.names.len() as u32;
        self.names.push(name.to_owned());
        self.indices.insert(name.to_owned(), index);
        index
    }

    pub fn push(&mut self, Fact { kind, at, card, actor, name, spans }: Fact<'_>) {
        let actor = self.index(actor);
        let name = self.index(name);
        self.words.extend([kind as u32, at.0 as u32, (at.0 >> 32) as u32, card, actor, name]);
        self.words.extend(spans.map(|span| span.map_or(NO_SPAN, |span| span.0)));
        self.period = Some(self.period.map_or((at, at), |(from, to)| (from.min(at), to.max(at))));
    }

    /// The earliest and the latest time, and the bytes.
    pub fn finish(self) -> ((Time, Time), Vec<u8>) {
        let mut data = format!("{}\n", serde_json::Value::from(self.names)).into_bytes();
        data.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        (self.period.unwrap_or_default(), data)
    }
}

pub fn unpack(data: &[u8], mut visit: impl FnMut(Fact<'_>)) -> Result<()> {
    let mut read = || {
        let end = memchr::memchr(b'\n', data)?;
        let names: Vec<String> = serde_json::from_slice(&data[..end]).ok()?;
        for packed in data[end + 1..].as_chunks::<4>().0.as_chunks::<WORDS>().0 {
            let [kind, low, high, card, actor, name, spans @ ..] = packed.map(u32::from_le_bytes);
            visit(Fact {
                kind: *FactKind::ALL.get(kind as usize)?,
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
