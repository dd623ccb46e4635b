//! Suggestions for a command line that does not parse, such as one with another tool's verb.

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::error::{Code, Error};

const HELP: &str = "`git board help` lists the commands and their options";

/// What follows `git board` in each of our commands, and the words that other tools have for it.
const SYNONYMS: [(&str, &[&str]); 14] = [
    ("", &["status", "inbox"]),
    (" add", &["new", "create"]),
    (" start", &["claim", "take", "begin"]),
    (" edit ID --assignee NAME", &["assign"]),
    (" start --next", &["next"]),
    (" note", &["comment"]),
    (" done", &["complete", "finish", "submit", "close", "resolve"]),
    (" drop", &["delete", "remove", "rm", "abandon", "cancel"]),
    (" edit", &["update", "set"]),
    (" list", &["ls"]),
    (" show", &["view", "get"]),
    (" review ID --pass", &["approve"]),
    (" land", &["merge"]),
    (" sync", &["push", "pull", "fetch"]),
];

/// Our own words for a usage error, where clap's would mislead.
pub fn for_mistake(error: &clap::Error) -> Option<Error> {
    let words: Vec<_> =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let at = 1 + words.iter().skip(1).position(|word| word != "--json")?;
    let command = words[at].as_str();
    let rest = &words[at + 1..];
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (message, hint) = match (error.kind(), command) {
        (ErrorKind::InvalidSubcommand, _) if context(ContextKind::InvalidSubcommand) == command => {
            let meant =
                meant(command, error).map(|line| format!("did you mean `git board{line}`? "));
            (format!("there is no command {command:?}"), meant.unwrap_or_default() + HELP)
        }
        (ErrorKind::UnknownArgument, "run")
            if rest.first().is_some_and(|w| !w.starts_with('-')) =>
        {
            let line = shlex::try_join(rest.iter().map(String::as_str)).ok()?;
            let line = crate::env::output_masker().mask_str(&line);
            let hint =
                format!("a command that is no gate goes after `--`: git board run -- {line}");
            (summary(error), hint)
        }
        (ErrorKind::UnknownArgument, "edit")
            if ["--state", "--status"].contains(&context(ContextKind::InvalidArg).as_str()) =>
        {
            let hint = "`git board done` submits a card; `start`, `hold`, `release`, `drop` and \
                        `reopen` move it too";
            ("a card's state is not a field".into(), hint.into())
        }
        // clap would suggest `--help`, which git keeps for itself unless a command comes first.
        (ErrorKind::UnknownArgument, _) if command.starts_with('-') => return Some(usage(error)),
        _ => return None,
    };
    Some(Error::new(Code::Usage, message).hint(hint))
}

/// Any usage error, as one of ours.
pub fn usage(error: &clap::Error) -> Error {
    Error::new(Code::Usage, summary(error)).hint(HELP)
}

fn summary(error: &clap::Error) -> String {
    let text = error.render().to_string();
    text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

/// What follows `git board` in the line that a word stands for, by meaning or else by spelling.
fn meant(word: &str, error: &clap::Error) -> Option<String> {
    if let Some((line, _)) = SYNONYMS.iter().find(|(_, words)| words.contains(&word)) {
        return Some((*line).to_owned());
    }
    let ContextValue::Strings(similar) = error.get(ContextKind::SuggestedSubcommand)? else {
        return None;
    };
    let grammar = super::grammar();
    let is_shown = |name: &&String| grammar.find_subcommand(name).is_none_or(|c| !c.is_hide_set());
    similar.iter().rfind(is_shown).map(|name| format!(" {name}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn synonyms_lead_to_commands_and_are_none_themselves() {
        let grammar = crate::cli::grammar();
        for (line, words) in super::SYNONYMS {
            let command = line.split_whitespace().next();
            assert!(command.is_none_or(|name| grammar.find_subcommand(name).is_some()), "{line}");
            assert!(words.iter().all(|word| grammar.find_subcommand(word).is_none()), "{line}");
        }
    }
}
