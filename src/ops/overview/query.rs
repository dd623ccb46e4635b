//! What somebody types to narrow a view: `login label:auth owner:"Ana Lima" priority:1`.

use std::str::FromStr;

use crate::error::{Code, Error, Result};
use crate::model::summary::Summary;
use crate::model::{Card, Time};
use crate::store::{Filter, View};

const MAX_TERMS: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Query {
    words: Vec<String>,
    filter: Filter,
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
        let terms = terms(text);
        if terms.len() > MAX_TERMS {
            return refuse(format!("a filter takes at most {MAX_TERMS} terms"));
        }
        let mut query = Self::default();
        for term in terms {
            match term.split_once(':') {
                // Still being typed.
                Some(("label" | "owner" | "priority", "")) => {}
                Some(("label", label)) => query.filter.labels.push(label.into()),
                Some(("owner", owner)) => query.filter.owner = Some(owner.into()),
                Some(("priority", priority)) => match priority.parse() {
                    Ok(n @ 0..=Card::LOWEST_PRIORITY) => query.filter.priorities.push(n),
                    _ => return refuse(format!("a priority is 0 to {}", Card::LOWEST_PRIORITY)),
                },
                _ => query.words.push(term),
            }
        }
        Ok(query)
    }
}

impl Query {
    pub(super) fn has_words(&self) -> bool {
        !self.words.is_empty()
    }

    /// Every card that matches, or `None` if the query lets all through.
    pub(super) fn find(&self, view: &View<'_>, now: Time) -> Result<Option<Vec<Summary>>> {
        let Filter { labels, owner, priorities, .. } = &self.filter;
        if self.words.is_empty() {
            if labels.is_empty() && owner.is_none() && priorities.is_empty() {
                return Ok(None);
            }
            return Ok(Some(view.list(&self.filter, None, now)?.cards));
        }
        let mut cards = view.search::<Summary>(&self.words, None, now)?.cards;
        // Shorter words would too often begin an id by chance.
        if let [word] = &self.words[..]
            && word.len() >= 4
            && let Ok(named) = view.resolve(word)
            && cards.iter().all(|card| card.id != named.id)
        {
            cards.insert(0, Summary::from(&named.at(now)));
        }
        cards.retain(|card| {
            labels.iter().all(|label| card.labels.contains(label))
                && (owner.is_none() || *owner == card.owner)
                && (priorities.is_empty() || priorities.contains(&card.priority))
        });
        Ok(Some(cards))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_a_term_whole() {
        let query: Query = r#" don't  owner:"Ana Lima" "a b" label: http://x"#.parse().unwrap();
        assert_eq!(query.words, ["don't", "a b", "http://x"]);
        assert_eq!(query.filter.owner.as_deref(), Some("Ana Lima"));
        assert!(query.filter.labels.is_empty());
    }
}
