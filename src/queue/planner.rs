//! Deciding what to test next.
//!
//! Cards are merged one on top of another, and the last merge is tested. If that fails, a binary
//! search finds the first merge that fails. Each prefix that passes on the way is landed at once.
//! With eight cards, of which the sixth is bad:
//!
//! ```text
//! 1 2 3 4 5 6 7 8   fails
//! 1 2 3 4           passes, and lands
//!         5 6       fails
//!         5         passes, and lands; 6 is a suspect, and 7 and 8 join the next batch
//! ```
//!
//! A suspect may have failed by chance, or because the trunk or the machine is broken. So it waits
//! until its gate has passed without it, which the next batch usually shows at no cost. Then it is
//! tried alone, and is blamed only if it still fails.

use crate::error::Result;
use crate::model::EventId;
use crate::model::rules::batches::TrackRecord;

/// How many runs in a row must fail on the trunk for it to count as red.
const FAILURES_FOR_RED: usize = 2;

/// Which cards to merge. Each is named by its submission.
#[derive(Clone, Copy, Debug)]
pub enum Choice<'a> {
    /// The first `size` that can land, apart from `except`.
    Batch {
        size: usize,
        except: &'a [EventId],
    },
    Alone(&'a EventId),
    /// The one that is likeliest to mend a red trunk. `tried` has each card once for every try.
    Mend {
        tried: &'a [EventId],
    },
}

/// Why a merge is tested.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose<'a> {
    /// A failure is held against nobody.
    Search,
    /// If this gate fails, the card is sent back.
    Blame(&'a str),
    /// This gate fails on the trunk, and must pass whether or not it applies to the card.
    Mend(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tested {
    /// These gates ran, and all passed.
    Passed(Vec<String>),
    /// This gate failed.
    Failed(String),
}

/// What the planner can have done, to one branch and the cards that wait for it.
pub trait Lander {
    /// Merges cards onto the trunk's tip, each on top of the one before, and returns them.
    fn merge(&mut self, choice: Choice<'_>) -> Result<Vec<EventId>>;
    /// Runs the gates on the result of the first `count` of those merges.
    fn test(&mut self, count: usize, purpose: Purpose<'_>) -> Result<Tested>;
    /// Moves the trunk to that result. False if the trunk or one of the cards has changed.
    fn land(&mut self, count: usize) -> Result<bool>;
    /// Runs one gate on the trunk's tip, and says whether it passed.
    fn test_trunk(&mut self, gate: &str) -> Result<bool>;
}

/// A card at whose merge a gate began to fail.
struct Suspect {
    card: EventId,
    gate: String,
    /// How many runs that had it have failed.
    failures: u32,
    /// The gate has since passed without it.
    has_passed_without: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Health {
    #[default]
    Unknown,
    /// A run has passed on the trunk's tip.
    Green,
    /// This gate fails on the trunk. Unless `is_fresh`, that is known only from an earlier record.
    Red { gate: String, is_fresh: bool },
}

/// What is known of one branch and its suspects. Losing it costs runs and nothing else.
#[derive(Default)]
pub struct Planner {
    health: Health,
    suspects: Vec<Suspect>,
    /// The cards that have failed to mend the red trunk.
    tried: Vec<EventId>,
}

impl Planner {
    /// Somebody else has moved the trunk. `red_gate` is one that is recorded as failing there.
    pub fn trunk_has_moved(&mut self, red_gate: Option<String>) {
        self.health =
            red_gate.map_or(Health::Unknown, |gate| Health::Red { gate, is_fresh: false });
        self.tried.clear();
        for suspect in &mut self.suspects {
            suspect.has_passed_without = false;
        }
    }

    /// The gate that fails on the trunk, if one does.
    pub fn red_gate(&self) -> Option<&str> {
        match &self.health {
            Health::Red { gate, .. } => Some(gate),
            _ => None,
        }
    }

    /// Does the next piece of work. Returns false if there is none.
    pub fn advance(&mut self, lander: &mut impl Lander, record: &mut TrackRecord) -> Result<bool> {
        if let Health::Red { gate, is_fresh } = self.health.clone() {
            return self.mend(lander, &gate, is_fresh);
        }
        if !self.suspects.iter().any(|suspect| suspect.has_passed_without) {
            // Two suspects with no pass since, or one on an untested trunk, point to the trunk.
            let most_suspects = if self.health == Health::Green { 2 } else { 1 };
            if self.suspects.len() < most_suspects && self.search(lander, record)? {
                return Ok(true);
            }
            let Some(suspect) = self.suspects.first() else { return Ok(false) };
            self.check_trunk(lander, &suspect.gate.clone())?;
        }
        if let Some(at) = self.suspects.iter().position(|suspect| suspect.has_passed_without) {
            let suspect = self.suspects.remove(at);
            self.retry(lander, record, suspect)?;
        }
        Ok(true)
    }

    /// Tests a batch, and lands its longest prefix that passes. Returns false if there is no batch.
    fn search(&mut self, lander: &mut impl Lander, record: &mut TrackRecord) -> Result<bool> {
        let except: Vec<_> = self.suspects.iter().map(|suspect| suspect.card.clone()).collect();
        let batch = lander.merge(Choice::Batch { size: record.batch_size(), except: &except })?;
        if batch.is_empty() {
            return Ok(false);
        }
        let mut landed = 0;
        let mut failures = 0;
        let mut shortest_failure = None;
        let mut count = batch.len();
        loop {
            let passed = match lander.test(count, Purpose::Search)? {
                Tested::Passed(gates) => {
                    if !self.land(lander, count, &gates)? {
                        return Ok(true);
                    }
                    record.landed += (count - landed) as u32;
                    landed = count;
                    gates
                }
                Tested::Failed(gate) => {
                    failures += 1;
                    shortest_failure = Some((count, gate));
                    Vec::new()
                }
            };
            let Some((failing, gate)) = shortest_failure.clone() else { return Ok(true) };
            if failing == landed + 1 {
                let has_passed_without = passed.contains(&gate);
                let card = batch[landed].clone();
                self.suspects.push(Suspect { card, gate, failures, has_passed_without });
                return Ok(true);
            }
            count = landed.midpoint(failing);
        }
    }

    /// Tests a suspect alone, until it passes or has failed often enough to be blamed.
    fn retry(
        &mut self,
        lander: &mut impl Lander,
        record: &mut TrackRecord,
        suspect: Suspect,
    ) -> Result<()> {
        if lander.merge(Choice::Alone(&suspect.card))?.is_empty() {
            return Ok(());
        }
        for tries_left in (0..record.retries(suspect.failures)).rev() {
            let purpose =
                if tries_left == 0 { Purpose::Blame(&suspect.gate) } else { Purpose::Search };
            match lander.test(1, purpose)? {
                Tested::Passed(gates) => {
                    record.flaky += 1;
                    record.landed += u32::from(self.land(lander, 1, &gates)?);
                    return Ok(());
                }
                Tested::Failed(gate) if gate != suspect.gate => {
                    let suspect =
                        Suspect { gate, failures: 1, has_passed_without: false, ..suspect };
                    self.suspects.push(suspect);
                    return Ok(());
                }
                Tested::Failed(_) => {}
            }
        }
        record.guilty += 1;
        Ok(())
    }

    /// Tries the next card on a red trunk. Returns false if none is left, and the trunk is still red.
    fn mend(&mut self, lander: &mut impl Lander, gate: &str, is_fresh: bool) -> Result<bool> {
        match lander.merge(Choice::Mend { tried: &self.tried })?.pop() {
            Some(card) => {
                self.tried.push(card);
                if let Tested::Passed(gates) = lander.test(1, Purpose::Mend(gate))? {
                    self.land(lander, 1, &gates)?;
                }
            }
            None if is_fresh => return Ok(false),
            // Whatever broke it may have been outside the repository, and mended since.
            None => self.check_trunk(lander, gate)?,
        }
        Ok(true)
    }

    fn check_trunk(&mut self, lander: &mut impl Lander, gate: &str) -> Result<()> {
        for _ in 0..FAILURES_FOR_RED {
            if lander.test_trunk(gate)? {
                self.trunk_has_passed(&[gate.to_owned()]);
                return Ok(());
            }
        }
        self.health = Health::Red { gate: gate.to_owned(), is_fresh: true };
        self.suspects.clear();
        Ok(())
    }

    fn land(&mut self, lander: &mut impl Lander, count: usize, passed: &[String]) -> Result<bool> {
        let has_landed = lander.land(count)?;
        if has_landed {
            self.trunk_has_passed(passed);
        }
        Ok(has_landed)
    }

    fn trunk_has_passed(&mut self, gates: &[String]) {
        self.health = Health::Green;
        self.tried.clear();
        for suspect in &mut self.suspects {
            suspect.has_passed_without |= gates.contains(&suspect.gate);
        }
    }
}
