//! The command reference is the command line's own help.

use super::{assert_file_is, project};

const PREAMBLE: &str = "\
# Command reference

<!-- Generated from the command line's help: SNAPSHOTS=overwrite cargo test --test suite docs:: -->

`git board help COMMAND` prints the same text. Git keeps `git board --help` for itself, and looks for
a manual page.

Wherever a command takes an `ID`, any unique prefix of it will do, in either case.
";

fn describe(command: &mut clap::Command, page: &mut String) {
    let says_more = command.get_long_about().or(command.get_after_long_help()).is_some()
        || command.get_arguments().any(|argument| argument.get_long_help().is_some());
    let help =
        if says_more { command.render_long_help() } else { command.render_help() }.to_string();
    let help: Vec<_> = help.lines().map(str::trim_end).collect();
    let name = command.get_bin_name().unwrap();
    *page += &format!("\n## `{name}`\n\n```text\n{}\n```\n", help.join("\n"));
    let is_listed = |child: &&mut clap::Command| !child.is_hide_set() && child.get_name() != "help";
    command.get_subcommands_mut().filter(is_listed).for_each(|child| describe(child, page));
}

#[test]
fn the_reference_is_current() {
    let (mut grammar, mut page) = (git_board::cli::grammar().term_width(90), PREAMBLE.to_owned());
    grammar.build();
    describe(&mut grammar, &mut page);
    assert_file_is(&project().join("book/src/reference.md"), page);
}
