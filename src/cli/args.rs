//! Arguments that several commands share, so that each means the same everywhere.

use std::str::FromStr;

use clap::Args;

use crate::error::{Code, Error, Result};
use crate::model::{Time, limits};
use crate::ops::add::NewCard;
use crate::store::Assignee;
use crate::{env, input};

/// Whether `flag` was given before any `--`.
pub fn has_flag(flag: &str) -> bool {
    std::env::args_os().find(|arg| arg == flag || arg == "--").is_some_and(|arg| arg == flag)
}

/// Accepts text that begins with a dash. Text that looks like a mistyped option must follow `--`.
pub fn text(value: &str) -> Result<String, String> {
    let name = value.strip_prefix('-').and_then(|rest| rest.split('=').next()).unwrap_or_default();
    let is_option = name.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
        && !name.contains(char::is_whitespace);
    if is_option && !has_flag("--") {
        Err("no such option; put `--` before it to pass it as text".into())
    } else {
        Ok(value.into())
    }
}

/// Accepts `1` and `P1`.
pub fn priority(value: &str) -> Result<u8, &'static str> {
    let number = value.trim_start_matches(['p', 'P']).parse().ok();
    number
        .filter(|&number| number <= crate::model::Card::LOWEST_PRIORITY)
        .ok_or("expected 0 (highest) to 4")
}

/// The text itself, or standard input for `-`.
pub fn or_stdin(what: &str, value: &str) -> Result<String> {
    if value != "-" {
        return Ok(value.to_owned());
    }
    String::from_utf8(input::read(std::io::stdin(), what, limits::TEXT)?).map_err(|_| {
        Error::new(Code::InvalidInput, format!("the {what} is not UTF-8 text"))
            .hint("save it as UTF-8")
    })
}

/// Splits `[ID] TEXT`, where the text may have come as an option instead.
pub fn id_and_text(
    what: &str,
    words: &[String],
    option: Option<&str>,
) -> Result<(Option<String>, String)> {
    match (words, option) {
        ([], Some(text)) => Ok((None, or_stdin(what, text)?)),
        ([id], Some(text)) => Ok((Some(id.clone()), or_stdin(what, text)?)),
        ([text], None) => Ok((None, or_stdin(what, text)?)),
        ([id, text], None) => Ok((Some(id.clone()), or_stdin(what, text)?)),
        _ => Err(Error::new(Code::Usage, format!("expected one {what}"))
            .hint(format!("give the {what} in quotes, after the id if there is one"))),
    }
}

// `[ID] REASON`. A doc comment here would replace each command's own.
#[derive(Args)]
pub struct IdAndReason {
    /// The card [default: the one claimed here]
    #[arg(value_name = "ID", allow_hyphen_values = true, value_parser = text)]
    first: Option<String>,
    /// Why; `-` reads standard input
    #[arg(value_name = "REASON", allow_hyphen_values = true, value_parser = text)]
    second: Option<String>,
    /// The reason, as an option
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "second")]
    reason: Option<String>,
}

impl IdAndReason {
    /// The id and the reason, if the reason came as a bare word that may have been meant as an id.
    pub fn bare_reason(&self) -> Option<(String, String)> {
        self.first.clone().zip(self.second.clone())
    }

    /// Where the reason may be left out, a single word is the id.
    pub fn optional(self) -> Result<(Option<String>, Option<String>)> {
        let reason = self.second.or(self.reason).map(|reason| or_stdin("reason", &reason));
        Ok((self.first, reason.transpose()?))
    }
}

#[derive(Args)]
pub struct Limit {
    /// Show at most N; 0 is no limit [default: 20]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl Limit {
    pub fn get(&self) -> Option<usize> {
        match self.limit.unwrap_or(20) {
            0 => None,
            limit => Some(limit.min(u32::MAX as usize)),
        }
    }

    pub fn is_given(&self) -> bool {
        self.limit.is_some()
    }
}

// A new card's fields, apart from its title.
#[derive(Args)]
pub struct CardFields {
    /// Describe the card; `-` reads standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub body: Option<String>,
    /// From 0, the highest, to 4 [default for a new card: 2]
    #[arg(long, short, value_name = "0-4", value_parser = priority)]
    pub priority: Option<u8>,
    /// Add labels, separated by commas; may be repeated
    #[arg(long, short)]
    pub label: Vec<String>,
    /// Wait for another card; may be repeated
    #[arg(long, value_name = "ID")]
    pub after: Vec<String>,
    /// Make it part of another card, or `none`
    #[arg(long, value_name = "ID")]
    pub parent: Option<String>,
    /// Declare files that the work may touch; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub scope: Vec<String>,
    /// Add an acceptance criterion, which may end in `[gate: NAME]` or `[test: NAME]`; may be
    /// repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub criterion: Vec<String>,
    /// Link a related card, which does not block it; may be repeated
    #[arg(long, value_name = "ID")]
    pub related: Vec<String>,
    /// Link the card whose work turned this one up
    #[arg(long, value_name = "ID")]
    pub discovered_from: Vec<String>,
    /// Link the card that this one repeats
    #[arg(long, value_name = "ID")]
    pub duplicate_of: Vec<String>,
    /// When it is due: a date, a time, a duration from now, or `none`
    #[arg(long, value_name = "WHEN", value_parser = |value: &str| when(value, true))]
    pub due: Option<OrNone<Time>>,
    /// Keep it from being ready until then
    #[arg(long, value_name = "WHEN", value_parser = |value: &str| when(value, false))]
    pub defer: Option<OrNone<Time>>,
    /// How many changed lines are expected, or `none`
    #[arg(long, value_name = "LINES", value_parser = parse_or_none::<u32>)]
    pub size: Option<OrNone<u32>>,
    /// The workflow of .board.toml that it follows, or `none`
    #[arg(long, value_name = "NAME", value_parser = parse_or_none::<String>)]
    pub workflow: Option<OrNone<String>>,
    /// The branch that its work must land on, such as a release's, or `none` for the trunk
    #[arg(long, value_name = "BRANCH", value_parser = parse_or_none::<String>)]
    pub target: Option<OrNone<String>>,
    /// Keep it for this actor or agent, or `none` for anybody
    #[arg(long, value_name = "NAME", value_parser = parse_or_none::<String>)]
    pub assignee: Option<OrNone<String>>,
}

/// A value that `none` clears.
#[derive(Clone)]
pub struct OrNone<T>(pub Option<T>);

fn or_none<T, E>(value: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<OrNone<T>, E> {
    if value.eq_ignore_ascii_case("none") {
        return Ok(OrNone(None));
    }
    Ok(OrNone(Some(parse(value)?)))
}

pub fn parse_or_none<T: FromStr>(value: &str) -> Result<OrNone<T>, T::Err> {
    or_none(value, str::parse)
}

/// A date without a time means the end of that day if `day_end`, and otherwise its start.
fn when(value: &str, day_end: bool) -> Result<OrNone<Time>, &'static str> {
    or_none(value, |value| Time::parse(value, env::now(), &jiff::tz::TimeZone::system(), day_end))
}

/// The filter for `--assignee`, where `none` asks for the cards that have no assignee.
pub fn assignee_filter(option: Option<OrNone<String>>) -> Assignee {
    match option {
        None => Assignee::Any,
        Some(OrNone(Some(name))) => Assignee::Named(name.trim().to_owned()),
        Some(OrNone(None)) => Assignee::NobodyOr(Vec::new()),
    }
}

impl CardFields {
    pub fn card(self, title: String) -> Result<NewCard> {
        Ok(NewCard {
            title,
            body: self.body.map(|body| or_stdin("body", &body)).transpose()?,
            priority: self.priority,
            labels: self.label,
            after: self.after,
            parent: self.parent,
            scope: self.scope,
            criteria: self.criterion,
            related: self.related,
            discovered_from: self.discovered_from,
            duplicate_of: self.duplicate_of,
            due: self.due.and_then(|due| due.0),
            defer: self.defer.and_then(|defer| defer.0),
            size: self.size.and_then(|size| size.0),
            workflow: self.workflow.and_then(|workflow| workflow.0),
            target: self.target.and_then(|target| target.0),
            assignee: self.assignee.and_then(|assignee| assignee.0),
        })
    }
}
