//! What somebody types to narrow a view: `login label:auth owner:"Ana Lima" priority:1`.

use std::collections::HashSet;
use std::str::FromStr;

use crate::error::{Code, Error, Result};
use crate::model::summary::Summary;
use crate::model::text::searchable;
use crate::model::{Card, CurrentCard, Time};
use crate::store::{Filter, View};

const MAX_TERMS: usize = 32;

/// A filter as it was typed. Nothing in it minds case.
#[derive(Clone, Debug, Default)]
pub struct Query {
    words: Vec<String>,
    labels: Vec<String>,
    /// The start of an owner's name, and how many of `words` were typed before it.
    owner: Option<(String, usize)>,
    priorities: Vec<u8>,
}

/// The cards that a query lets through.
pub(super) enum Selection {
    /// The index can list these a column at a time.
    Indexed(Filter),
    /// All of them, best first.
    Found(Vec<Summary>),
}

/// Splits at white space that is not between double quotes.
fn terms(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let terms = text.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    terms.map(|term| term.replace('"', "")).filter(|term| !term.is_empty()).collect()
}

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: String| Err(Error::new(Code::InvalidInput, why));
        let terms = terms(&searchable(text));
        if terms.len() > MAX_TERMS {
            return refuse(format!("a filter takes at most {MAX_TERMS} terms"));
        }
        let mut query = Self::default();
        for term in terms {
            match term.split_once(':') {
                // Still being typed.
                Some(("label" | "owner" | "priority", "")) => {}
                Some(("label", label)) => query.labels.push(label.into()),
                Some(("owner", owner)) => query.owner = Some((owner.into(), query.words.len())),
                Some(("priority", priority)) => match priority.trim_start_matches('p').parse() {
                    Ok(n @ 0..=Card::LOWEST_PRIORITY) => query.priorities.push(n),
                    _ => return refuse(format!("a priority is 0 to {}", Card::LOWEST_PRIORITY)),
                },
                _ => query.words.push(term),
            }
        }
        Ok(query)
    }
}

impl Query {
    pub fn is_empty(&self) -> bool {
        !self.has_words()
            && self.labels.is_empty()
            && self.owner.is_none()
            && self.priorities.is_empty()
    }

    pub(super) fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    pub(super) fn select(&self, view: &View<'_>, now: Time) -> Result<Selection> {
        let labels = self.label_spellings(view)?;
        let mut words = self.words.clone();
        let owners = match &self.owner {
            Some((start, place)) => Some(owners_named(view.owners()?, start, &mut words, *place)),
            None => None,
        };
        if labels.iter().chain(&owners).any(Vec::is_empty) {
            return Ok(Selection::Found(Vec::new()));
        }
        // The index takes one exact spelling of a name.
        let only = |names: &Vec<String>| (names.len() == 1).then(|| names[0].clone());
        let filter = Filter {
            labels: labels.iter().filter_map(only).collect(),
            owner: owners.as_ref().and_then(only),
            priorities: self.priorities.clone(),
            ..Filter::default()
        };
        if words.is_empty() && labels.iter().chain(&owners).all(|names| names.len() == 1) {
            return Ok(Selection::Indexed(filter));
        }
        let mut cards = if words.is_empty() {
            view.list(&filter, None, now)?.cards
        } else {
            search(view, &words, now)?
        };
        cards.retain(|card: &Summary| {
            let is_owner = |name: &String| card.owner.as_ref() == Some(name);
            labels.iter().all(|names| names.iter().any(|label| card.labels.contains(label)))
                && owners.as_ref().is_none_or(|names| names.iter().any(is_owner))
                && (self.priorities.is_empty() || self.priorities.contains(&card.priority))
        });
        Ok(Selection::Found(cards))
    }

    /// For each label of the query, the ways in which the board spells it.
    fn label_spellings(&self, view: &View<'_>) -> Result<Vec<Vec<String>>> {
        let known = if self.labels.is_empty() { Vec::new() } else { view.labels()? };
        let spellings = |typed: &String| {
            known.iter().filter(|label| searchable(label) == *typed).cloned().collect()
        };
        Ok(self.labels.iter().map(spellings).collect())
    }
}

/// The owners whose names begin with `start`.
///
/// A name may be typed as it is displayed: with an ellipsis, or with spaces and no quotes. So the
/// words from `place` on are taken out of `words` for as long as they continue a name.
fn owners_named(
    owners: Vec<String>,
    start: &str,
    words: &mut Vec<String>,
    place: usize,
) -> Vec<String> {
    let begins =
        |name: &str, start: &str| searchable(name).starts_with(start.trim_end_matches('…'));
    let mut start = start.to_owned();
    while let Some(longer) = words.get(place).map(|word| format!("{start} {word}"))
        && owners.iter().any(|name| begins(name, &longer))
    {
        words.remove(place);
        start = longer;
    }
    owners.into_iter().filter(|name| begins(name, &start)).collect()
}

fn search(view: &View<'_>, words: &[String], now: Time) -> Result<Vec<Summary>> {
    let mut cards = view.search::<Summary>(words, None, now)?.cards;
    // Shorter words would too often begin an id by chance.
    if let [word] = words
        && word.len() >= 4
        && let Ok(named) = view.resolve(word)
        && cards.iter().all(|card| card.id != named.id)
    {
        cards.insert(0, Summary::from(&named.at(now)));
    }
    Ok(cards)
}

impl Selection {
    /// Removes the items whose cards are not selected.
    pub fn retain<T>(&self, items: &mut Vec<T>, card_of: impl Fn(&T) -> &CurrentCard) {
        match self {
            Self::Indexed(filter) => items.retain(|item| {
                let card = card_of(item);
                filter.admits(card) && (filter.owner.is_none() || filter.owner == card.owner)
            }),
            Self::Found(cards) => {
                let ids: HashSet<_> = cards.iter().map(|card| &card.id).collect();
                items.retain(|item| ids.contains(&card_of(item).id));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_a_term_whole() {
        let query: Query = r#" don't  owner:"Ana Lima" "a b" label: http://x"#.parse().unwrap();
        assert_eq!(query.words, ["don't", "a b", "http://x"]);
        assert_eq!(query.owner, Some(("ana lima".into(), 1)));
        assert!(query.labels.is_empty());
    }
}
