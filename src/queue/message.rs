//! The message of the commit that lands a card.

use crate::git::Credits;
use crate::model::{Card, Sha, text};

/// The card's title, then the trailers of its commits, then ours.
///
/// A squash takes the place of the commits, so it has all their trailers, and names their other
/// authors. A merge keeps the commits, and has only the trailers that credit somebody.
pub fn of(card: &Card, head: &Sha, credits: &Credits, is_squash: bool) -> String {
    let mut trailers = credits.trailers.clone();
    if is_squash {
        let others =
            credits.authors.iter().filter(|&author| Some(author) != credits.authors.last());
        trailers.extend(others.map(|author| format!("Co-authored-by: {author}")));
    }
    let mut lines: Vec<String> = Vec::new();
    for trailer in trailers {
        let key = key_of(&trailer);
        let is_wanted = match key.as_str() {
            "card" | "head" => false,
            // Gerrit refuses a commit that has two.
            "change-id" => is_squash && !lines.iter().any(|line| key_of(line) == key),
            _ => is_squash || key.ends_with("-by"),
        };
        if is_wanted && !lines.iter().any(|line| line.eq_ignore_ascii_case(&trailer)) {
            lines.push(trailer);
        }
    }
    lines.extend([format!("Card: {}", card.id), format!("Head: {head}")]);
    format!("{}\n\n{}", text::inert(&card.title), lines.join("\n"))
}

fn key_of(trailer: &str) -> String {
    trailer.split(':').next().unwrap_or_default().trim().to_ascii_lowercase()
}
