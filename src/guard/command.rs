//! `command`: what an agent may not run.

use super::{Finding, Outcome, brief, shell};
use crate::model::drift::{Check, Commands, Denial};

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn letters(word: &str) -> Option<&str> {
    word.strip_prefix('-').filter(|rest| rest.chars().all(|c| c.is_ascii_alphabetic()))
}

/// `-rf` is also `-fr` and `-r -f`, and `--force` is also `--force=yes`.
fn has_option(arguments: &[String], wanted: &str) -> bool {
    let options = || arguments.iter().take_while(|word| *word != "--");
    let has_letter =
        |letter| options().filter_map(|word| letters(word)).any(|w| w.contains(letter));
    options().any(|word| word == wanted || word.split('=').next() == Some(wanted))
        || letters(wanted).is_some_and(|wanted| wanted.chars().all(has_letter))
}

/// Whether the command has the rule's options anywhere, and begins with its other words.
fn matches(rule: &[impl AsRef<str>], command: &[String]) -> bool {
    let (Some((program, rule)), Some((name, arguments))) =
        (rule.split_first(), command.split_first())
    else {
        return false;
    };
    let (options, plain): (Vec<_>, Vec<_>) =
        rule.iter().map(AsRef::as_ref).partition(|word| is_option(word));
    let (mut wanted, mut may_be_value) = (plain.into_iter().peekable(), false);
    for word in arguments {
        if !is_option(word)
            && wanted.next_if(|next| next == word || *next == "*").is_none()
            && !may_be_value
        {
            break;
        }
        may_be_value = is_option(word) && !word.contains('=');
    }
    super::shell::program_name(program.as_ref()) == name
        && wanted.peek().is_none()
        && options.iter().all(|option| has_option(arguments, option))
}

fn writes_the_board(command: &[String]) -> bool {
    let is_board = |name: &str| name.trim_start_matches('+').starts_with("refs/board/");
    let runs = |verb| matches(&["git", verb], command);
    let targets = || command.iter().filter_map(|word| Some(word.split_once(':')?.1));
    let first_ref = command.iter().find(|word| word.starts_with("refs/") || *word == "HEAD");
    runs("update-ref") && first_ref.is_some_and(|name| is_board(name))
        || (runs("fetch") || runs("pull") || runs("push")) && targets().any(is_board)
        || runs("push") && command.iter().any(|word| is_board(word) && !word.contains(':'))
}

pub fn check(rules: &Commands, line: &str) -> Outcome {
    if rules.deny.is_empty() && !line.contains("refs/board/") {
        return Outcome::of([]);
    }
    let commands = match shell::commands(line) {
        Ok(commands) => commands,
        Err(doubt) => return Outcome::doubtful(doubt),
    };
    let denied = rules.deny.iter().filter(|rule| commands.iter().any(|c| matches(&rule.run.0, c)));
    let denied = denied.map(|Denial { run, instead }| {
        let run = brief(&run.0.join(" "));
        let (what, rule) = (format!("this runs `{run}`"), format!("The project denies `{run}`."));
        Finding::new(Check::Command, what, rule, instead).about(&run)
    });
    let forged = commands.iter().any(|command| writes_the_board(command)).then(|| {
        Finding::new(
            Check::Command,
            "this writes the board's ref with plain git".into(),
            "Only `git board` writes refs/board/.",
            "Use a `git board` command; `git board sync` exchanges the board with the remote.",
        )
        .about("refs/board")
    });
    Outcome::of(denied.chain(forged))
}

/// Whether a line only looks at things, and so cannot have mended a failure.
pub fn only_reads(line: &str) -> bool {
    const READERS: [&str; 12] =
        ["cat", "cd", "echo", "find", "grep", "head", "ls", "pwd", "rg", "tail", "wc", "which"];
    let reads = |command: &Vec<String>| {
        READERS.contains(&command[0].as_str())
            || ["status", "diff", "log", "show"].iter().any(|verb| matches(&["git", verb], command))
    };
    !line.contains('>') && shell::commands(line).is_ok_and(|all| all.iter().all(reads))
}

/// Whether a line waits for something outside, so that running it again is no loop.
pub fn polls(line: &str) -> bool {
    shell::commands(line).is_ok_and(|all| all.iter().any(|command| command[0] == "sleep"))
}
