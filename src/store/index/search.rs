//! Searching titles, bodies and notes.
//!
//! A term without white space occurs in a text only inside one of its words. So each span of the log
//! gets a digest, which lists its distinct words and the cards that have each, and a search scans
//! those lists. It scans the texts themselves only where no digest covers them yet. Writes make no
//! digest, and only discard one that they outdate.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::view::first;
use super::{Listed, Page, View};
use crate::error::Result;
use crate::model::Time;
use crate::model::text::searchable;

/// How many events a digest covers. A longer span is quicker to search and slower to digest again.
const SPAN: i64 = 16_384;
/// A span is digested again once this many of its events have come since.
const LAG: i64 = 256;
/// Stands between a title and its body, and after each word of a digest.
const BREAK: u8 = 0;

fn is_break(byte: &u8) -> bool {
    *byte == BREAK || byte.is_ascii_whitespace()
}

/// A card's `n`, with a low bit that is set if the word is in its title.
fn posting(n: i64, is_in_title: bool) -> u32 {
    (n as u32) << 1 | u32::from(is_in_title)
}

/// Where the title ends in the text at `seq` of the card `n`. A note has none.
fn title_end(seq: i64, n: i64, text: &[u8]) -> usize {
    memchr(BREAK, text).filter(|_| seq == n).unwrap_or(0)
}

/// One term, and a bit for each posting that has it.
struct Term {
    finder: Finder<'static>,
    hits: Vec<u64>,
}

impl Term {
    fn hit(&mut self, posting: u32) {
        if let Some(bits) = self.hits.get_mut(posting as usize / 64) {
            *bits |= 1 << (posting % 64);
        }
    }
}

impl View<'_> {
    pub(super) fn keep_text(&self, seq: i64, n: i64, text: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (seq, n, searchable(text)))
            .map(drop)
    }

    /// Forgets the texts of the events after `seq`.
    pub(super) fn forget_texts(&self, seq: i64) -> Result<()> {
        self.run("DELETE FROM texts WHERE seq > ?", [seq])?;
        self.forget_digests(seq + 1..=i64::MAX)
    }

    /// Discards the digests that cover any of these events. Their postings go with the next digest.
    pub(super) fn forget_digests(&self, seqs: RangeInclusive<i64>) -> Result<()> {
        let sql = "DELETE FROM digests WHERE span BETWEEN ? AND ? AND last >= ?";
        self.run(sql, (seqs.start() / SPAN, seqs.end() / SPAN, seqs.start())).map(drop)
    }

    /// Each span, with its events that no digest covers.
    fn undigested(&self) -> Result<Vec<(i64, RangeInclusive<i64>)>> {
        let rows =
            self.all("SELECT span, last FROM digests", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let (covered, end) = (HashMap::<i64, i64>::from_iter(rows), self.events_logged()? as i64);
        let rest = |span: i64| {
            let from = covered.get(&span).map_or(span * SPAN, |last| last + 1);
            (span, from..=end.min((span + 1) * SPAN - 1))
        };
        Ok((0..=end / SPAN).map(rest).collect())
    }

    /// The spans whose digests are missing or lag, and the full ones whose digests lack anything.
    pub fn spans_to_digest(&self) -> Result<Vec<i64>> {
        let is_due = |(_, rest): &(i64, RangeInclusive<i64>)| {
            rest.end() - rest.start() >= LAG || !rest.is_empty() && (rest.end() + 1) % SPAN == 0
        };
        Ok(self.undigested()?.into_iter().filter(is_due).map(|(span, _)| span).collect())
    }

    fn each_text(
        &self,
        seqs: RangeInclusive<i64>,
        mut visit: impl FnMut(i64, &[u8], usize),
    ) -> Result<()> {
        let sql = "SELECT seq, n, text FROM texts WHERE seq BETWEEN ? AND ?";
        let visited = self.all(sql, seqs.into_inner(), |row| {
            let (n, text) = (row.get(1)?, row.get_ref(2)?.as_bytes()?);
            visit(n, text, title_end(first(row)?, n, text));
            Ok(())
        });
        visited.map(drop)
    }

    pub fn digest(&self, span: i64) -> Result<()> {
        let last = (self.events_logged()? as i64).min((span + 1) * SPAN - 1);
        let mut postings = HashMap::<Vec<u8>, Vec<u8>>::new();
        self.each_text(span * SPAN..=last, |n, text, title_end| {
            let (title, rest) = text.split_at(title_end);
            for (part, is_title) in [(title, true), (rest, false)] {
                let posting = posting(n, is_title).to_le_bytes();
                for word in part.split(is_break).filter(|word| !word.is_empty()) {
                    match postings.get_mut(word) {
                        Some(cards) if cards.ends_with(&posting) => {}
                        Some(cards) => cards.extend(posting),
                        None => drop(postings.insert(word.into(), posting.into())),
                    }
                }
            }
        })?;
        self.run(
            "DELETE FROM postings WHERE place >= ?1 << 40 AND place < (?1 + 1) << 40",
            [span],
        )?;
        let mut words = Vec::new();
        for (word, cards) in postings {
            self.run(
                "INSERT INTO postings VALUES (?, ?)",
                (span << 40 | words.len() as i64, cards),
            )?;
            words.extend(word);
            words.push(BREAK);
        }
        self.run("INSERT OR REPLACE INTO digests VALUES (?, ?, ?)", (span, last, words)).map(drop)
    }

    fn search_digests(&self, terms: &mut [Term]) -> Result<()> {
        let searched = self.all("SELECT span, words FROM digests", [], |row| {
            let (span, words): (i64, _) = (first(row)?, row.get_ref(1)?.as_bytes()?);
            for term in terms.iter_mut() {
                let mut from = 0;
                while let Some(at) = term.finder.find(&words[from..]).map(|at| from + at) {
                    let start = memrchr(BREAK, &words[..at]).map_or(0, |end| end + 1);
                    let sql = "SELECT cards FROM postings WHERE place = ?";
                    self.one(sql, [span << 40 | start as i64], |row| {
                        let (cards, _) = row.get_ref(0)?.as_bytes()?.as_chunks();
                        cards.iter().for_each(|&card| term.hit(u32::from_le_bytes(card)));
                        Ok(())
                    })?;
                    from = memchr(BREAK, &words[at..]).map_or(words.len(), |end| at + end + 1);
                }
            }
            Ok(())
        });
        searched.map(drop)
    }

    /// Cards whose title, body and notes hold all of `terms`: title matches first, then newest first.
    pub fn search<T: Listed>(
        &self,
        terms: &[String],
        limit: Option<usize>,
        now: Time,
    ) -> Result<Page<T>> {
        let end = self.events_logged()?;
        let term = |term: &String| Term {
            finder: Finder::new(&searchable(term)).into_owned(),
            hits: vec![0; end / 32 + 1],
        };
        let mut terms: Vec<_> = terms.iter().map(term).collect();
        let is_word = |text: &[u8]| !text.is_empty() && !text.iter().any(is_break);
        let mut to_scan = vec![0..=end as i64];
        if terms.iter().all(|term| is_word(term.finder.needle())) {
            self.search_digests(&mut terms)?;
            to_scan = self.undigested()?.into_iter().map(|(_, rest)| rest).collect();
        }
        for seqs in to_scan.into_iter().filter(|seqs| !seqs.is_empty()) {
            self.each_text(seqs, |n, text, title_end| {
                for term in &mut terms {
                    if let Some(at) = term.finder.find(text) {
                        term.hit(posting(n, at < title_end));
                    }
                }
            })?;
        }

        let (ranked, total) = rank(&terms, limit.unwrap_or(usize::MAX));
        let sql = format!("SELECT {} FROM cards WHERE n = ?", T::COLUMNS);
        let card = |n: u32| self.one(&sql, [n], |row| T::read(row, now)).transpose();
        Ok(Page { cards: ranked.into_iter().filter_map(card).collect::<Result<_>>()?, total })
    }
}

/// The best `limit` of the cards that have every term, and how many have.
fn rank(terms: &[Term], limit: usize) -> (Vec<u32>, usize) {
    /// Of each card's two bits, that for a hit outside its title.
    const CARDS: u64 = 0x5555_5555_5555_5555;
    let (mut by_title_hits, mut total) = (vec![Vec::new(); terms.len() + 1], 0);
    for block in (0..terms.first().map_or(0, |term| term.hits.len())).rev() {
        let bits = || terms.iter().map(|term| term.hits[block]);
        let mut matches = bits().fold(CARDS, |all, bits| all & (bits | bits >> 1));
        total += matches.count_ones() as usize;
        while let Some(bit) = matches.checked_ilog2() {
            matches ^= 1 << bit;
            let cards = &mut by_title_hits[bits().filter(|bits| bits >> bit & 2 != 0).count()];
            if cards.len() < limit {
                cards.push(block as u32 * 32 + bit / 2);
            }
        }
    }
    (by_title_hits.into_iter().rev().flatten().take(limit).collect(), total)
}
