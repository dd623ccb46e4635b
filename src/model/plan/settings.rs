//! An item's settings: `name: value` in parentheses after its title, or on a line below it.

use super::node::{Node, Problem, normal};
use crate::model::Card;

const NAMES: [&str; 6] = ["after", "scope", "priority", "label", "labels", "id"];
/// What other tools call them. Any other word before a colon on a line of the body is prose.
const LOOKALIKES: [&str; 8] =
    ["depends", "depends on", "blocked by", "needs", "requires", "tag", "tags", "prio"];

/// The name of the setting that `text` begins with, and what follows its colon.
fn parse_setting(text: &str) -> Option<(String, &str)> {
    let (name, value) = text.split_once(':')?;
    let name = normal(name);
    NAMES.contains(&name.as_str()).then(|| (name, value.strip_prefix("** ").unwrap_or(value)))
}

/// The word or two before a colon and a space, which is how a setting begins.
fn likely_name(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphabetic() && !" -".contains(c))?);
    (rest.starts_with(": ") && (1..=2).contains(&name.split_whitespace().count())).then_some(name)
}

/// Splits after each comma and semicolon that is outside braces.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split_inclusive(move |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0 && ",;".contains(c)
    })
}

fn without_separator(piece: &str) -> &str {
    piece.trim_end_matches([',', ';']).trim()
}

impl Node {
    /// Takes the settings in `text`, if it begins with one.
    fn set_all(&mut self, text: &str) -> Result<bool, Problem> {
        let mut settings = Vec::<(String, String)>::new();
        for piece in pieces(text) {
            match (parse_setting(piece), settings.last_mut()) {
                (Some((name, value)), _) => settings.push((name, value.to_owned())),
                (None, None) => return Ok(false),
                // The piece continues the last value. In `after` it may be a title with a colon.
                (None, Some((name, value))) => match likely_name(piece) {
                    Some(other) if name != "after" => {
                        return Err((self.item.line, not_a_setting(other)));
                    }
                    _ => *value += piece,
                },
            }
        }
        settings.iter().try_for_each(|(name, value)| self.set(name, without_separator(value)))?;
        Ok(!settings.is_empty())
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Problem> {
        let values = pieces(value)
            .map(|value| without_separator(value).trim_matches('`').to_owned())
            .filter(|value| !value.is_empty());
        match name {
            "scope" => self.item.scope.extend(values),
            "after" => self.waits.push(value.to_owned()),
            "id" => self.id = Some(value.to_owned()),
            "priority" => {
                let priority = value.trim_start_matches(['p', 'P']).parse().ok();
                let problem = || (self.item.line, format!("priority {value:?} is not 0 to 4"));
                self.item.priority =
                    Some(priority.filter(|&n| n <= Card::LOWEST_PRIORITY).ok_or_else(problem)?);
            }
            _ => self.item.labels.extend(values),
        }
        Ok(())
    }

    /// Takes the settings at the end of a title, and returns the rest of it.
    pub(super) fn set_from_title<'a>(&mut self, text: &'a str) -> Result<&'a str, Problem> {
        let mut title = text.trim();
        while let Some((rest, settings)) =
            title.strip_suffix(')').and_then(|text| text.rsplit_once('('))
            && self.set_all(settings)?
        {
            title = rest.trim_end();
        }
        let mut openings = title.match_indices(" (").chain(title.match_indices(" ["));
        if let Some(name) = openings.find_map(|(at, _)| likely_name(&title[at + 2..])) {
            self.item.warning = Some(if NAMES.contains(&normal(name).as_str()) {
                format!("`{name}` stays in the title: settings go in parentheses at its end")
            } else {
                format!("{}, so it stays in the title", not_a_setting(name))
            });
        }
        Ok(title)
    }

    /// Takes the settings on a line below the title, and says whether it is such a line.
    pub(super) fn set_from_line(&mut self, line: &str) -> Result<bool, Problem> {
        let line = line.trim().trim_start_matches(['-', '+']).trim_start_matches("* ");
        let name = likely_name(line).filter(|name| LOOKALIKES.contains(&normal(name).as_str()));
        if let Some(name) = name {
            self.item.warning = Some(format!("{}, so it stays in the body", not_a_setting(name)));
        }
        self.set_all(line)
    }
}

fn not_a_setting(name: &str) -> String {
    format!("`{name}` is not one of the settings after, scope, priority, label and id")
}
