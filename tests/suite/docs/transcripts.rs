//! Runs every `console` block of every page, and compares the page with what happened.
//!
//! A page is one session. It begins in `~/project`, a repository with one commit on `main` and no
//! remote, as the git user `ana`.
//!
//! - A line that begins with `$ ` is run by `sh`, with its here-document if it ends in `<<'EOF'`.
//!   The lines below it are its stdout and stderr, then `[exit N]` unless it succeeded.
//! - `cd` and `export NAME=VALUE` last for the rest of the page.
//! - Outside the blocks, a line `<!-- run: COMMAND -->` runs a command that readers need not see,
//!   and `<!-- wait: 5h -->` lets time pass.
//! - When a command first prints a card's id, that id replaces the one that the page had in its
//!   place, from there on. So a new page can begin with made-up ids, such as `aaaaaaaaaa`.

use std::fs;
use std::path::Path;

use git_board::model::{CardId, Seconds};

use super::{assert_file_is, pages};
use crate::support::{Repo, world};

#[test]
fn pages_show_what_the_commands_print() {
    std::thread::scope(|scope| {
        for page in pages() {
            let name = page.file_name().unwrap().display().to_string();
            std::thread::Builder::new()
                .name(name)
                .spawn_scoped(scope, move || check(&page))
                .unwrap();
        }
    });
}

fn check(page: &Path) {
    let text = fs::read_to_string(page).unwrap();
    if text.lines().any(|line| line == "```console") {
        assert_file_is(page, Session::new().replay(&text));
    }
}

struct Session {
    shell: Repo,
    /// Card ids in order of appearance: as the page had them, and as they are.
    old_ids: Vec<String>,
    new_ids: Vec<String>,
}

impl Session {
    fn new() -> Self {
        Self { shell: world().init("project", ""), old_ids: Vec::new(), new_ids: Vec::new() }
    }

    /// The page, with each command's real output.
    fn replay(&mut self, text: &str) -> String {
        let (mut page, mut lines, mut in_block) = (String::new(), text.lines().peekable(), false);
        while let Some(line) = lines.next() {
            let line = self.renamed(line);
            page += &format!("{line}\n");
            if line.starts_with("```") {
                in_block = line == "```console";
            } else if let Some(command) = line.strip_prefix("$ ").filter(|_| in_block) {
                let mut script = format!("{command}\n");
                while command.ends_with("<<'EOF'") && !script.ends_with("\nEOF\n") {
                    let line =
                        self.renamed(lines.next().expect("a here-document ends in EOF")) + "\n";
                    page += &line;
                    script += &line;
                }
                let is_output = |line: &&str| !line.starts_with("$ ") && *line != "```";
                let old: Vec<_> = std::iter::from_fn(|| lines.next_if(is_output)).collect();
                let (output, code) = self.run(&script);
                self.learn_ids(&old.join("\n"), &output);
                page.extend(output.lines().map(|line| format!("{}\n", line.trim_end())));
                page.extend((code != 0).then(|| format!("[exit {code}]\n")));
            } else if let Some(command) = directive(&line, "run") {
                let (output, code) = self.run(command);
                assert_eq!(code, 0, "{command}\n{output}");
            } else if let Some(duration) = directive(&line, "wait") {
                self.shell.world.wait(duration.parse::<Seconds>().unwrap().0.into());
            }
        }
        page
    }

    fn run(&mut self, script: &str) -> (String, i32) {
        if let Some((name, value)) = script.strip_prefix("export ").and_then(|s| s.split_once('='))
        {
            self.shell = self.shell.with_env(name, &shlex::split(value).unwrap()[0]);
        }
        let root = self.shell.world.root().to_owned();
        let folder = root.join("home/pwd");
        let script = format!("exec 2>&1; trap 'pwd -P >\"$HOME/pwd\"' EXIT\n{script}");
        let output = self.shell.command("sh").args(["-c", &script]).output().unwrap();
        self.shell = self.shell.cd(fs::read_to_string(folder).unwrap().trim_end());
        let text = String::from_utf8(output.stdout).unwrap();
        (text.replace(root.to_str().unwrap(), "~"), output.status.code().unwrap())
    }

    fn learn_ids(&mut self, old: &str, new: &str) {
        let unseen = |text: &str, seen: &[String]| {
            let mut ids: Vec<String> = Vec::new();
            for word in words(text).map(str::to_owned) {
                let is_id = CardId::try_from(word.clone()).is_ok();
                ids.extend(
                    (is_id && !seen.contains(&word) && !ids.contains(&word)).then_some(word),
                );
            }
            ids
        };
        for (old, new) in unseen(old, &self.old_ids).into_iter().zip(unseen(new, &self.new_ids)) {
            self.old_ids.push(old);
            self.new_ids.push(new);
        }
    }

    fn renamed(&self, line: &str) -> String {
        let pairs = self.old_ids.iter().zip(&self.new_ids);
        pairs.fold(line.to_owned(), |line, (old, new)| line.replace(old, new))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

/// The argument of `<!-- NAME: ARGUMENT -->`.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.strip_prefix("<!-- ")?.strip_prefix(name)?.strip_prefix(": ")?.strip_suffix(" -->")
}
