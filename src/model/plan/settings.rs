//! An item's settings: `name: value` in parentheses after its title, or on a line below it.

use super::node::{Node, Problem, Style, Wait};
use super::pattern::pattern;
use super::title::normal;
use crate::model::Card;

const NAMES: [&str; 6] = ["after", "scope", "priority", "label", "labels", "id"];
/// What other tools call them. Any other word before a colon on a line of the body is prose.
const LOOKALIKES: [&str; 8] =
    ["depends", "depends on", "blocked by", "needs", "requires", "tag", "tags", "prio"];

pattern!(OWN_SETTING = r"[(,;] *(?-i:after|scope|labels?|id): ");
pattern!(
    /// spec-kit's, which may have more text after it.
    STORY_PRIORITY = r"\((?-i:Priority): *(P\d+)\b"
);
pattern!(DEPENDENCY = r"\((depends on|blocked by) [a-z0-9`*]");

/// Whether a title has a setting that only this program's manual could have taught its author.
pub(super) fn has_own_setting(title: &str) -> bool {
    split_parentheses(title).is_some()
        && title.match_indices(" (").any(|(at, _)| {
            parse_setting(&title[at + 2..]).is_some() && OWN_SETTING.is_match(&title[at..])
        })
}

struct Setting {
    name: String,
    value: String,
    /// Its name is in plain lower case, as in the manual. `**Scope**: the server` may be prose.
    is_certain: bool,
}

/// The setting that `text` begins with.
fn parse_setting(text: &str) -> Option<Setting> {
    let (written, value) = text.split_once(':')?;
    let name = normal(written);
    NAMES.contains(&name.as_str()).then(|| Setting {
        value: value.strip_prefix("** ").unwrap_or(value).to_owned(),
        is_certain: written.trim() == name,
        name,
    })
}

/// The settings in `text`, which are none unless it begins with one.
fn parse_settings(text: &str) -> Result<Vec<Setting>, String> {
    let mut settings = Vec::<Setting>::new();
    for piece in pieces(text) {
        match (parse_setting(piece), settings.last_mut()) {
            (Some(setting), _) => settings.push(setting),
            (None, None) => break,
            // The piece continues the last value. In `after` it may be a title with a colon.
            (None, Some(last)) => match likely_name(piece) {
                Some(other) if last.name != "after" => return Err(not_a_setting(other)),
                _ => last.value += piece,
            },
        }
    }
    for setting in &mut settings {
        setting.value = without_separator(&setting.value).to_owned();
        if setting.name == "priority" && parse_priority(&setting.value).is_none() {
            return Err(format!("priority {:?} is not 0 to 4", setting.value));
        }
    }
    Ok(settings)
}

/// A number, a word such as `high`, or a rank such as spec-kit's `P1`, which goes on past `P4`.
fn parse_priority(value: &str) -> Option<u8> {
    let value = normal(value);
    let word = value
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .find(|word| !word.is_empty())?;
    let words = ["critical", "high", "medium", "low"];
    match (word.strip_prefix('p'), words.iter().position(|&known| known == word)) {
        (_, Some(priority)) => u8::try_from(priority).ok(),
        (Some(rank), _) => rank.parse::<u8>().ok().map(|rank| rank.min(Card::LOWEST_PRIORITY)),
        _ => value.parse().ok().filter(|&priority| priority <= Card::LOWEST_PRIORITY),
    }
}

/// A title without the parentheses at its end, and what is in them. A call such as `find(id: u8)`
/// has none.
fn split_parentheses(title: &str) -> Option<(&str, &str)> {
    let (rest, inside) = title.strip_suffix(')')?.rsplit_once('(')?;
    (!rest.ends_with(|c: char| c.is_ascii_alphanumeric())).then_some((rest.trim_end(), inside))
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
    /// Takes the settings in `text`, if it begins with one. A mistake in them refuses a checklist, if
    /// they are certainly meant as settings. Otherwise they stay in the text.
    fn set_all(&mut self, text: &str, style: Style) -> Result<bool, Problem> {
        let Some(first) = parse_setting(text) else { return Ok(false) };
        match parse_settings(text) {
            Ok(settings) => {
                settings.into_iter().for_each(|setting| self.set(setting));
                Ok(true)
            }
            Err(problem) if first.is_certain && style == Style::Checklist => {
                Err((self.item.line, problem))
            }
            Err(problem) => {
                self.warnings.push(format!("{problem}, so it stays in the text"));
                Ok(false)
            }
        }
    }

    fn set(&mut self, Setting { name, value, is_certain }: Setting) {
        let values = pieces(&value)
            .map(|value| without_separator(value).trim_matches('`').to_owned())
            .filter(|value| !value.is_empty());
        match name.as_str() {
            "scope" => self.item.scope.extend(values),
            "after" => self.waits.push(Wait { names: value.clone(), is_certain }),
            "id" => self.id = Some(value.clone()),
            "priority" => self.item.priority = parse_priority(&value),
            _ => self.item.labels.extend(values),
        }
    }

    /// Takes the settings at the end of a title, and returns the rest of it.
    pub(super) fn set_from_title<'a>(
        &mut self,
        text: &'a str,
        style: Style,
    ) -> Result<&'a str, Problem> {
        let mut title = text.trim();
        while let Some((rest, settings)) = split_parentheses(title)
            && !rest.is_empty()
            && self.set_all(settings, style)?
        {
            title = rest;
        }
        if let Some(story) = STORY_PRIORITY.captures(title) {
            self.item.priority = self.item.priority.or(parse_priority(&story[1]));
        } else if self.warnings.is_empty() {
            self.warnings.extend(doubt_about_title(title, style));
        }
        Ok(title)
    }

    /// Takes the settings on a line below the title, and says whether it is such a line.
    pub(super) fn set_from_line(&mut self, line: &str, style: Style) -> Result<bool, Problem> {
        let text = line.trim().trim_start_matches(['-', '+']).trim_start_matches("* ");
        if style == Style::Checklist {
            let name = likely_name(text).filter(|name| LOOKALIKES.contains(&normal(name).as_str()));
            self.warnings.extend(
                name.map(|name| format!("{}, so it stays in the body", not_a_setting(name))),
            );
            return self.set_all(text, style);
        }
        // Other plans have lines such as `- id: a UUID` and `**Scope**: only the server`.
        let Some(first) = parse_setting(text).filter(|first| !first.value.trim().is_empty()) else {
            return Ok(false);
        };
        if first.is_certain && text == line.trim() {
            return self.set_all(text, style);
        }
        if first.name == "priority" {
            self.item.priority = self.item.priority.or(parse_priority(&first.value));
        }
        Ok(false)
    }
}

/// A warning about what looks like a setting and is left in a title.
fn doubt_about_title(title: &str, style: Style) -> Option<String> {
    let is_checklist = style == Style::Checklist;
    if let Some(phrase) = DEPENDENCY.captures(title).filter(|_| is_checklist) {
        return Some(format!("`{}` gives a checklist no order: write (after: NAME)", &phrase[1]));
    }
    let mut openings = title.match_indices(" (").chain(title.match_indices(" ["));
    let name = openings.find_map(|(at, _)| likely_name(&title[at + 2..]))?;
    if NAMES.contains(&normal(name).as_str()) {
        return Some(format!("`{name}` stays in the title: settings go in parentheses at its end"));
    }
    is_checklist.then(|| format!("{}, so it stays in the title", not_a_setting(name)))
}

fn not_a_setting(name: &str) -> String {
    format!("`{name}` is not one of the settings after, scope, priority, label and id")
}
