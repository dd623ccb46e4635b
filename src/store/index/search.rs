//! Searching titles, bodies and notes.
//!
//! A term may be any part of a word. The table `texts` holds every title, body and note, and
//! scanning it always gives the right answer, but slowly on a large board. A *digest* makes that
//! quicker. The log is divided into *spans* of [`SPAN`] events, and a span's digest lists the
//! distinct words of its texts. Each word has *postings*, which say in which cards it occurs, and
//! whether in the title.
//!
//! Cards are known here by their `n`. Say that card 1 has the title "fix login" and the body "login
//! fails", and card 2 has the title "logout". The digest of span 0 is then:
//!
//! ```text
//! digests.words    fix␀login␀fails␀logout␀
//!
//! word      offset in `words`    postings.cards
//! fix       0                    title of 1
//! login     4                    title of 1, rest of 1
//! fails     10                   rest of 1
//! logout    16                   title of 2
//! ```
//!
//! A search for "log" scans `words`, finds the term in the words at offsets 4 and 16, and reads
//! those two rows of `postings`. It then scans the texts of any events that came after the digest
//! was made.
//!
//! Digests are made just before a search, by `Store::prepare_search`, so that writes do not pay for
//! them. A write only discards a digest that it makes wrong.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::{CardList, Listed, View};
use crate::error::Result;
use crate::model::Time;
use crate::model::text::searchable;

/// How many events a digest covers. A longer span is quicker to search and slower to digest again.
const SPAN: i64 = 16_384;
/// A span is digested again once it has more than this many events that its digest lacks.
const MOST_UNDIGESTED: i64 = 256;
/// Stands between a title and its body in `texts`, and after each word of a digest.
const SEPARATOR: u8 = 0;

fn ends_word(byte: &u8) -> bool {
    *byte == SEPARATOR || byte.is_ascii_whitespace()
}

/// The `seq` of the last event that belongs to a span.
fn end_of_span(span: i64) -> i64 {
    (span + 1) * SPAN - 1
}

/// The key of a word's row in `postings`: the span, and the word's offset in that span's digest.
fn postings_key(span: i64, offset: usize) -> i64 {
    span << 40 | offset as i64
}

/// One place where a word occurs: twice the card's `n`, plus one if it is in the title.
#[derive(Clone, Copy)]
struct Posting(u32);

impl Posting {
    fn new(card: i64, is_in_title: bool) -> Self {
        Self(2 * card as u32 + u32::from(is_in_title))
    }
}

/// A row of `texts`: a card's title and body, or one of its notes.
struct Text<'a> {
    card: i64,
    /// Empty for a note.
    title: &'a [u8],
    rest: &'a [u8],
}

/// Each card takes two bits of a `u64` in [`Term::found`].
const CARDS_PER_BLOCK: usize = 32;

/// One of the terms that are searched for.
struct Term {
    finder: Finder<'static>,
    /// A set of postings, as one bit for each. So a card has two neighbouring bits: the lower says
    /// that the term is in its body or a note, and the higher that it is in its title.
    found: Vec<u64>,
}

impl Term {
    fn new(text: &str, last_card: usize) -> Self {
        let finder = Finder::new(&searchable(text)).into_owned();
        Self { finder, found: vec![0; last_card / CARDS_PER_BLOCK + 1] }
    }

    /// Whether every occurrence lies inside one word, so that digests can find it.
    fn fits_in_a_word(&self) -> bool {
        let text = self.finder.needle();
        !text.is_empty() && !text.iter().any(ends_word)
    }

    fn record(&mut self, Posting(bit): Posting) {
        if let Some(block) = self.found.get_mut(bit as usize / 64) {
            *block |= 1 << (bit % 64);
        }
    }

    fn scan(&mut self, text: &Text<'_>) {
        if self.finder.find(text.title).is_some() {
            self.record(Posting::new(text.card, true));
        } else if self.finder.find(text.rest).is_some() {
            self.record(Posting::new(text.card, false));
        }
    }
}

/// The events of one span that its digest does not cover.
struct Undigested {
    span: i64,
    seqs: RangeInclusive<i64>,
}

impl Undigested {
    /// A full span gets no more events, so its digest is worth completing however few it lacks.
    fn is_worth_digesting(&self) -> bool {
        let count = self.seqs.end() + 1 - self.seqs.start();
        let is_span_full = *self.seqs.end() == end_of_span(self.span);
        count > MOST_UNDIGESTED || is_span_full
    }
}

impl View<'_> {
    /// Stores the text of the event at `seq` for the card `n`.
    pub(super) fn keep_text(&self, seq: i64, n: i64, text: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", (seq, n, searchable(text)))?;
        Ok(())
    }

    /// Forgets the texts of the events after `seq`.
    pub(super) fn forget_texts(&self, seq: i64) -> Result<()> {
        self.run("DELETE FROM texts WHERE seq > ?", [seq])?;
        self.forget_digests(seq + 1..=i64::MAX)
    }

    /// Discards the digests that cover any of these events. Their postings can then no longer be
    /// reached, and are deleted when the span is digested again.
    pub(super) fn forget_digests(&self, seqs: RangeInclusive<i64>) -> Result<()> {
        let sql = "DELETE FROM digests WHERE span BETWEEN ? AND ? AND last >= ?";
        self.run(sql, (seqs.start() / SPAN, seqs.end() / SPAN, seqs.start()))?;
        Ok(())
    }

    /// The events that no digest covers, for each span that has any.
    fn undigested(&self) -> Result<Vec<Undigested>> {
        let sql = "SELECT span, last FROM digests";
        let rows = self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let last_digested = HashMap::<i64, i64>::from_iter(rows);
        let last_event = self.events_logged()? as i64;
        let mut undigested = Vec::new();
        for span in 0..=last_event / SPAN {
            let first = last_digested.get(&span).map_or(span * SPAN, |last| last + 1);
            let seqs = first..=last_event.min(end_of_span(span));
            if !seqs.is_empty() {
                undigested.push(Undigested { span, seqs });
            }
        }
        Ok(undigested)
    }

    /// The spans for which [`Self::digest`] should be called before a search.
    pub fn spans_to_digest(&self) -> Result<Vec<i64>> {
        let mut undigested = self.undigested()?;
        undigested.retain(Undigested::is_worth_digesting);
        Ok(undigested.iter().map(|events| events.span).collect())
    }

    fn each_text(&self, seqs: RangeInclusive<i64>, mut visit: impl FnMut(Text<'_>)) -> Result<()> {
        let sql = "SELECT seq, n, text FROM texts WHERE seq BETWEEN ? AND ?";
        self.all(sql, seqs.into_inner(), |row| {
            let seq: i64 = row.get(0)?;
            let card = row.get(1)?;
            let text = row.get_ref(2)?.as_bytes()?;
            // The title and body are kept under the card's first event, whose `seq` is its `n`.
            let title_length = if seq == card { memchr(SEPARATOR, text).unwrap_or(0) } else { 0 };
            let (title, rest) = text.split_at(title_length);
            visit(Text { card, title, rest });
            Ok(())
        })?;
        Ok(())
    }

    /// Each distinct word in the texts of these events, with its postings as they are stored: four
    /// bytes each, little-endian.
    fn postings_by_word(&self, seqs: RangeInclusive<i64>) -> Result<HashMap<Vec<u8>, Vec<u8>>> {
        let mut by_word = HashMap::<Vec<u8>, Vec<u8>>::new();
        self.each_text(seqs, |text| {
            for (part, is_title) in [(text.title, true), (text.rest, false)] {
                let posting = Posting::new(text.card, is_title).0.to_le_bytes();
                for word in part.split(ends_word).filter(|word| !word.is_empty()) {
                    match by_word.get_mut(word) {
                        // The word came earlier in the same text.
                        Some(postings) if postings.ends_with(&posting) => {}
                        Some(postings) => postings.extend(posting),
                        None => drop(by_word.insert(word.to_vec(), posting.to_vec())),
                    }
                }
            }
        })?;
        Ok(by_word)
    }

    /// Makes a span's digest anew, from all of its events so far.
    pub fn digest(&self, span: i64) -> Result<()> {
        let last = end_of_span(span).min(self.events_logged()? as i64);
        let old_keys = [postings_key(span, 0), postings_key(span + 1, 0)];
        self.run("DELETE FROM postings WHERE place >= ? AND place < ?", old_keys)?;
        let mut words = Vec::new();
        for (word, postings) in self.postings_by_word(span * SPAN..=last)? {
            let key = postings_key(span, words.len());
            self.run("INSERT INTO postings VALUES (?, ?)", (key, postings))?;
            words.extend(word);
            words.push(SEPARATOR);
        }
        self.run("INSERT OR REPLACE INTO digests VALUES (?, ?, ?)", (span, last, words))?;
        Ok(())
    }

    fn search_digests(&self, terms: &mut [Term]) -> Result<()> {
        self.all("SELECT span, words FROM digests", [], |row| {
            let span = row.get(0)?;
            let words = row.get_ref(1)?.as_bytes()?;
            terms.iter_mut().try_for_each(|term| self.search_digest(span, words, term))
        })?;
        Ok(())
    }

    /// Records the postings of each word in one span's digest that contains the term.
    fn search_digest(&self, span: i64, words: &[u8], term: &mut Term) -> Result<()> {
        let mut next_word = 0;
        while let Some(distance) = term.finder.find(&words[next_word..]) {
            let at = next_word + distance;
            let word_start = memrchr(SEPARATOR, &words[..at]).map_or(0, |separator| separator + 1);
            let sql = "SELECT cards FROM postings WHERE place = ?";
            self.one(sql, [postings_key(span, word_start)], |row| {
                let (postings, _) = row.get_ref(0)?.as_bytes()?.as_chunks();
                for &posting in postings {
                    term.record(Posting(u32::from_le_bytes(posting)));
                }
                Ok(())
            })?;
            next_word = memchr(SEPARATOR, &words[at..]).map_or(words.len(), |end| at + end + 1);
        }
        Ok(())
    }

    /// The cards that have each of `terms` in their title, body or notes. Those with the most terms
    /// in their title come first, and among equals the newest.
    pub fn search<T: Listed>(
        &self,
        terms: &[String],
        limit: Option<usize>,
        now: Time,
    ) -> Result<CardList<T>> {
        let last_event = self.events_logged()?;
        let mut terms: Vec<_> = terms.iter().map(|text| Term::new(text, last_event)).collect();
        let to_scan = if terms.iter().all(Term::fits_in_a_word) {
            self.search_digests(&mut terms)?;
            self.undigested()?.into_iter().map(|events| events.seqs).collect()
        } else {
            vec![0..=last_event as i64]
        };
        for seqs in to_scan {
            self.each_text(seqs, |text| terms.iter_mut().for_each(|term| term.scan(&text)))?;
        }

        let (best, total) = rank(&terms, limit.unwrap_or(usize::MAX));
        let sql = format!("SELECT {} FROM cards WHERE n = ?", T::COLUMNS);
        let mut cards = Vec::new();
        for n in best {
            cards.extend(self.one(&sql, [n], |row| T::read(row, now))?);
        }
        Ok(CardList { cards, total })
    }
}

/// The best `limit` of the cards that have every term, and how many cards have every term.
///
/// This takes a block of 32 cards at a time, from the newest.
fn rank(terms: &[Term], limit: usize) -> (Vec<u32>, usize) {
    /// The lower of each card's two bits.
    const LOWER_BITS: u64 = 0x5555_5555_5555_5555;
    let blocks = terms.first().map_or(0, |term| term.found.len());
    // At index `i`, the newest cards that have `i` of the terms in their title.
    let mut by_terms_in_title = vec![Vec::new(); terms.len() + 1];
    let mut total = 0;
    for block in (0..blocks).rev() {
        // A card's lower bit stays set if each term has either of that card's bits.
        let mut matching = LOWER_BITS;
        for term in terms {
            matching &= term.found[block] | term.found[block] >> 1;
        }
        total += matching.count_ones() as usize;
        // The highest bit that is set belongs to the newest card.
        while let Some(bit) = matching.checked_ilog2() {
            matching ^= 1 << bit;
            let title_bit = 1 << (bit + 1);
            let in_title = terms.iter().filter(|term| term.found[block] & title_bit != 0).count();
            let cards = &mut by_terms_in_title[in_title];
            if cards.len() < limit {
                cards.push((block * CARDS_PER_BLOCK) as u32 + bit / 2);
            }
        }
    }
    let best_first = by_terms_in_title.into_iter().rev().flatten();
    (best_first.take(limit).collect(), total)
}
