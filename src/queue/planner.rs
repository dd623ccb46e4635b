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
//!
//! A gate that has failed is run on every later part of that batch, whatever its `paths`.
//!
//! On a red trunk each card is tried alone. One that mends the red gate, and fails another that is
//! red too, is then tried with each other card on top of it. They land together once all passes.

use std::collections::HashMap;

use crate::error::Result;
use crate::model::EventId;
use crate::model::rules::batches::TrackRecord;

/// To the planner, making a checkout and setting it up is one more gate. No real one has this name.
pub const SETUP: &str = "(setup)";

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
    /// Those that are `ahead`, and then the one that is likeliest to mend a red trunk. `tried` has
    /// each card once for every try.
    Mend {
        ahead: &'a [EventId],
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
    /// The gates that must pass fail on the trunk.
    Mend,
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
    /// Runs the gates on the result of the first `count` of those merges. Those that `must_pass`
    /// run first, whether or not they apply to the cards.
    fn test(&mut self, count: usize, must_pass: &[String], purpose: Purpose<'_>) -> Result<Tested>;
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
    /// The gate has passed on the trunk's present tip.
    has_passed_without: bool,
}

/// A card that mends one gate of a red trunk, and leaves another red.
struct PartialFix {
    card: EventId,
    leaves: String,
    /// The cards that have failed to mend the rest on top of it.
    tried: Vec<EventId>,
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
    /// The cards on top of which the next one is tried, lowest first.
    partial_fixes: Vec<PartialFix>,
    /// For each card that has been a partial fix, the red gate that it leaves.
    left_red: HashMap<EventId, String>,
}

impl Planner {
    /// Somebody else has moved the trunk. `red_gate` is one that is recorded as failing there.
    pub fn trunk_has_moved(&mut self, red_gate: Option<String>) {
        self.health =
            red_gate.map_or(Health::Unknown, |gate| Health::Red { gate, is_fresh: false });
        self.forget_fixes();
        for suspect in &mut self.suspects {
            suspect.has_passed_without = false;
        }
    }

    /// Forgets what is known of the gates that the policy no longer has.
    pub fn keep_gates(&mut self, exists: impl Fn(&str) -> bool) {
        let exists = |gate: &str| gate == SETUP || exists(gate);
        self.suspects.retain(|suspect| exists(&suspect.gate));
        if let Health::Red { gate, .. } = &self.health
            && !self.left_red.values().chain([gate]).all(|gate| exists(gate))
        {
            self.trunk_has_moved(None);
        }
    }

    /// If the trunk is red: a gate that fails there, and that `card` does not mend.
    pub fn red_gate_for(&self, card: &EventId) -> Option<&str> {
        match &self.health {
            Health::Red { gate, .. } => Some(self.left_red.get(card).unwrap_or(gate)),
            _ => None,
        }
    }

    /// Does the next piece of work. Returns false if there is none.
    pub fn advance(&mut self, lander: &mut impl Lander, record: &mut TrackRecord) -> Result<bool> {
        if let Health::Red { gate, is_fresh } = self.health.clone() {
            return self.mend(lander, record, gate, is_fresh);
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
            self.retry(lander, record, suspect, Vec::new())?;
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
        let mut failed_gates = Vec::new();
        let mut shortest_failure = None;
        let mut count = batch.len();
        loop {
            let passed = match lander.test(count, &failed_gates, Purpose::Search)? {
                Tested::Passed(gates) => {
                    if !self.land(lander, count, &gates)? {
                        return Ok(true);
                    }
                    record.landed += (count - landed) as u32;
                    landed = count;
                    gates
                }
                Tested::Failed(gate) => {
                    failed_gates.push(gate.clone());
                    shortest_failure = Some((count, gate));
                    Vec::new()
                }
            };
            let Some((failing, gate)) = shortest_failure.clone() else { return Ok(true) };
            if failing == landed + 1 {
                let has_passed_without = passed.contains(&gate);
                let card = batch[landed].clone();
                let failures = failed_gates.len() as u32;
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
        mut must_pass: Vec<String>,
    ) -> Result<()> {
        must_pass.push(suspect.gate.clone());
        if lander.merge(Choice::Alone(&suspect.card))?.is_empty() {
            return Ok(());
        }
        for tries_left in (0..record.retries(suspect.failures)).rev() {
            let purpose =
                if tries_left == 0 { Purpose::Blame(&suspect.gate) } else { Purpose::Search };
            match lander.test(1, &must_pass, purpose)? {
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
    fn mend(
        &mut self,
        lander: &mut impl Lander,
        record: &mut TrackRecord,
        gate: String,
        is_fresh: bool,
    ) -> Result<bool> {
        let ahead: Vec<_> = self.partial_fixes.iter().map(|fix| fix.card.clone()).collect();
        let mut red = vec![gate];
        red.extend(self.partial_fixes.iter().map(|fix| fix.leaves.clone()));
        let tried = self.partial_fixes.last_mut().map_or(&mut self.tried, |fix| &mut fix.tried);
        let merged = lander.merge(Choice::Mend { ahead: &ahead, tried })?;
        let Some([card]) = merged.strip_prefix(&ahead[..]) else {
            if self.partial_fixes.pop().is_some() {
                return Ok(true);
            }
            if !is_fresh {
                // Whatever broke it may have been outside the repository, and mended since.
                self.check_trunk(lander, &red[0])?;
            }
            return Ok(!is_fresh);
        };
        tried.push(card.clone());
        match lander.test(merged.len(), &red, Purpose::Mend)? {
            Tested::Passed(gates) => _ = self.land(lander, merged.len(), &gates)?,
            Tested::Failed(other) if red.contains(&other) => {}
            Tested::Failed(other) => {
                let is_known_red = self.left_red.values().any(|known| *known == other);
                let is_red = is_known_red || is_red(lander, &other)?;
                if is_red && other == SETUP {
                    // No gate has run, and none can until this is mended.
                    self.forget_fixes();
                    self.health = Health::Red { gate: other, is_fresh: true };
                } else if is_red {
                    self.left_red.insert(card.clone(), other.clone());
                    let fix = PartialFix { card: card.clone(), leaves: other, tried: Vec::new() };
                    self.partial_fixes.push(fix);
                } else if ahead.is_empty() {
                    let card = card.clone();
                    let suspect =
                        Suspect { card, gate: other, failures: 1, has_passed_without: true };
                    self.retry(lander, record, suspect, red)?;
                }
            }
        }
        Ok(true)
    }

    fn check_trunk(&mut self, lander: &mut impl Lander, gate: &str) -> Result<()> {
        if is_red(lander, gate)? {
            self.health = Health::Red { gate: gate.to_owned(), is_fresh: true };
            self.suspects.clear();
        } else {
            self.trunk_has_passed(&[gate.to_owned()]);
        }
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
        self.forget_fixes();
        for suspect in &mut self.suspects {
            suspect.has_passed_without = gates.contains(&suspect.gate);
        }
    }

    fn forget_fixes(&mut self) {
        self.tried.clear();
        self.partial_fixes.clear();
        self.left_red.clear();
    }
}

fn is_red(lander: &mut impl Lander, gate: &str) -> Result<bool> {
    for _ in 0..FAILURES_FOR_RED {
        if lander.test_trunk(gate)? {
            return Ok(false);
        }
    }
    Ok(true)
}
