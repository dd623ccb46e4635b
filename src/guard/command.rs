//! `command`: what an agent may not run.

use super::options::{Options, is_option};
use super::{CheckFinding, CheckOutcome, brief, shell};
use crate::model::drift::{Check, Commands, Denial};

const BOARD_REFS: &str = "refs/board/";

/// Whether the first arguments that are not options are `wanted`, in which `*` matches any word.
///
/// A word that follows an option may be that option's value, so it is skipped if it does not
/// match. Thus `-C repo push origin` begins with `push`, and `stash push` does not.
fn begins_with(arguments: &[String], wanted: &[&str]) -> bool {
    let mut wanted = wanted.iter().peekable();
    let mut may_be_value = false;
    for word in arguments {
        if is_option(word) {
            may_be_value = !word.contains('=');
            continue;
        }
        let is_wanted = wanted.next_if(|&next| next == word || *next == "*").is_some();
        if !is_wanted && !may_be_value {
            break;
        }
        may_be_value = false;
    }
    wanted.peek().is_none()
}

/// Whether the command has the rule's options anywhere, and begins with its other words.
fn matches(rule: &[impl AsRef<str>], command: &[String]) -> bool {
    let Some((denied_program, rule)) = rule.split_first() else { return false };
    let Some((program, arguments)) = command.split_first() else { return false };
    let rule: Vec<_> = rule.iter().map(|word| word.as_ref().to_owned()).collect();
    let operands: Vec<_> = rule.iter().map(String::as_str).filter(|it| !is_option(it)).collect();
    if shell::program_name(denied_program.as_ref()) != program || !begins_with(arguments, &operands)
    {
        return false;
    }
    let options = Options::of(program, |verb| begins_with(arguments, &[verb]));
    options.are_given(&rule, arguments)
}

fn writes_the_board(command: &[String]) -> bool {
    let runs = |verb| matches(&["git", verb], command);
    let is_board = |name: &str| name.trim_start_matches('+').starts_with(BOARD_REFS);
    let first_ref = command.iter().find(|word| word.starts_with("refs/") || *word == "HEAD");
    let mut destinations = command.iter().filter_map(|word| Some(word.split_once(':')?.1));

    let updates_it = runs("update-ref") && first_ref.is_some_and(|name| is_board(name));
    let is_destination =
        (runs("fetch") || runs("pull") || runs("push")) && destinations.any(is_board);
    let pushes_it =
        runs("push") && command.iter().any(|word| is_board(word) && !word.contains(':'));
    updates_it || is_destination || pushes_it
}

fn denied(Denial { run, instead }: &Denial) -> CheckFinding {
    let run = brief(&run.0.join(" "));
    let what = format!("this runs `{run}`");
    let rule = format!("The project denies `{run}`.");
    CheckFinding::new(Check::Command, what, rule, instead).about(&run)
}

pub fn check(rules: &Commands, line: &str) -> CheckOutcome {
    if rules.deny.is_empty() && !line.contains(BOARD_REFS) {
        return CheckOutcome::clean();
    }
    let commands = match shell::commands(line) {
        Ok(commands) => commands,
        Err(doubt) => return CheckOutcome::doubtful(doubt),
    };
    let is_broken = |rule: &&Denial| commands.iter().any(|command| matches(&rule.run.0, command));
    let mut findings: Vec<_> = rules.deny.iter().filter(is_broken).map(denied).collect();
    if commands.iter().any(|command| writes_the_board(command)) {
        let finding = CheckFinding::new(
            Check::Command,
            "this writes the board's ref with plain git".into(),
            "Only `git board` writes refs/board/.",
            "Use a `git board` command; `git board sync` exchanges the board with the remote.",
        );
        findings.push(finding.about("refs/board"));
    }
    CheckOutcome::of(findings)
}

/// Whether a line changes nothing, and so cannot have fixed a failure.
pub fn only_reads(line: &str) -> bool {
    const READERS: [&str; 12] =
        ["cat", "cd", "echo", "find", "grep", "head", "ls", "pwd", "rg", "tail", "wc", "which"];
    let reads = |command: &Vec<String>| {
        READERS.contains(&command[0].as_str())
            || ["status", "diff", "log", "show"].iter().any(|verb| matches(&["git", verb], command))
    };
    !line.contains('>') && shell::commands(line).is_ok_and(|all| all.iter().all(reads))
}

/// Whether a line sleeps. It is then waiting for something, and repeating it is not a loop.
pub fn polls(line: &str) -> bool {
    shell::commands(line).is_ok_and(|all| all.iter().any(|command| command[0] == "sleep"))
}
