//! The commands that a shell line runs.

use tree_sitter::{Node, Parser};

use super::paths::file_name;

/// Programs that run their arguments, and their options that take a value.
fn wrapper(program: &str) -> Option<&'static [&'static str]> {
    Some(match program {
        "env" => &["-u", "-C"],
        "sudo" | "doas" => &["-u", "-g"],
        "nice" => &["-n"],
        "timeout" => &["-k", "-s"],
        "xargs" => &["-I", "-n", "-P", "-L", "-d"],
        "command" | "exec" | "nohup" | "time" => &[],
        _ => return None,
    })
}

/// Adds a command, and whatever it runs in its turn.
fn add(mut words: &[String], depth: usize, found: &mut Vec<Vec<String>>) {
    const DEEPEST: usize = 8;
    let Some(first) = words.first().filter(|_| depth < DEEPEST) else { return };
    let program = file_name(first).trim_end_matches(".exe");
    found.push([&[program.to_owned()], &words[1..]].concat());
    words = &words[1..];
    if ["sh", "bash", "zsh", "dash"].contains(&program) {
        let is_script =
            |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
        words.windows(2).filter(|pair| is_script(&pair[0])).for_each(|pair| {
            parse(&pair[1], depth + 1, found);
        });
    } else if program == "git" && words.starts_with(&["board".into(), "run".into()]) {
        add(words.splitn(2, |word| word == "--").nth(1).unwrap_or_default(), depth + 1, found);
    } else if let Some(valued) = wrapper(program) {
        while let Some(word) = words.first()
            && (word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('='))
        {
            if program == "command" && word.eq_ignore_ascii_case("-v") {
                return;
            }
            words =
                words.get(1 + usize::from(valued.contains(&word.as_str()))..).unwrap_or_default();
        }
        add(words, depth + 1, found);
    }
}

fn words(command: Node<'_>, line: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let name = command.child_by_field_name("name");
    let unquote = |node: Node<'_>| {
        let text = line.get(node.byte_range()).unwrap_or_default();
        shlex::split(text).filter(|words| words.len() == 1).map_or(text.to_owned(), |w| w.concat())
    };
    name.into_iter()
        .chain(command.children_by_field_name("argument", &mut cursor))
        .map(unquote)
        .collect()
}

fn parse(line: &str, depth: usize, found: &mut Vec<Vec<String>>) -> Option<()> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(line, None)?;
    let mut nodes = vec![tree.root_node()];
    while let Some(node) = nodes.pop() {
        if node.kind() == "command" {
            add(&words(node, line), depth, found);
        }
        nodes.extend(node.named_children(&mut node.walk()));
    }
    Some(())
}

/// Each command as its program's name and its arguments, unquoted. Comments, here-documents and
/// quoted text hold none, except in a substitution or as the script of `sh -c`.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    parse(line, 0, &mut found);
    found
}
