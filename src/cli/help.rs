//! The first screen of help: the everyday commands in full, and the rest by task.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;
use clap::builder::styling::Style;

const EVERYDAY: [&str; 8] = ["add", "ready", "start", "note", "done", "list", "show", "sync"];

const TASKS: [(&str, &[&str]); 9] = [
    ("Manage cards", &["search", "log", "edit", "hold", "release", "drop", "reopen", "plan"]),
    ("Prove work", &["run", "output", "check", "waive", "step", "report"]),
    ("Land work", &["diff", "review", "verdict", "land", "landed", "audit", "verify"]),
    ("Worktrees", &["align", "prune"]),
    ("Agents", &["work", "setup", "prime", "hook", "mcp", "ask", "answer"]),
    ("Watch", &["tui", "web", "stats", "doctor"]),
    ("Move data", &["import", "export", "redact"]),
    ("Set up", &["init", "hooks", "manual", "completions", "uninstall"]),
    ("Learn", &["demo"]),
];

pub fn overview(grammar: &Command) -> StyledStr {
    let bold = Style::new().bold();
    let mut text = StyledStr::new();
    let about =
        |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let _ =
        writeln!(text, "{}\n\n{bold}Usage:{bold:#} git board [--json] [COMMAND]\n", about(grammar));
    let _ = writeln!(text, "  {:14}Show what needs attention, and the card claimed here", "(none)");
    for command in EVERYDAY.iter().filter_map(|name| grammar.find_subcommand(name)) {
        let _ = writeln!(text, "  {bold}{:14}{bold:#}{}", command.get_name(), about(command));
    }
    text.push_str("\n");
    for (task, names) in TASKS {
        let _ = writeln!(text, "  {task:14}{bold}{}{bold:#}", names.join("  "));
    }
    text.push_str("`git board help COMMAND` explains one.");
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_on_a_screen_of_80_by_24() {
        let grammar = crate::cli::grammar();
        let text = overview(&grammar).to_string();
        assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 80), "{text}");
        let listed: Vec<_> = TASKS.iter().flat_map(|(_, names)| *names).chain(&EVERYDAY).collect();
        assert!(listed.iter().all(|name| grammar.find_subcommand(name).is_some()));
        for command in grammar.get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(listed.contains(&&command.get_name()), "{} is in no group", command.get_name());
        }
    }
}
