//! The commands that a shell line runs.

use std::cell::Cell;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, Parser};

/// Bytes in a line that is parsed.
const LIMIT: usize = 1 << 20;
/// Bytes that reading one line may look at. Nested commands, and the parser itself, go over text again.
const EFFORT: usize = 32 * LIMIT;
/// Bytes that the parser is given at a time.
const CHUNK: usize = 256;
/// What a hundred steps of the parser count for.
const STEPS: usize = 8192;

/// The effort that is left, which is none once it was overdrawn.
struct Budget(Cell<Option<usize>>);

impl Budget {
    fn spend(&self, bytes: usize) -> Option<()> {
        self.0.update(|left| left?.checked_sub(bytes));
        self.0.get().map(drop)
    }
}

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
fn add(mut words: &[String], depth: usize, budget: &Budget, found: &mut Vec<Vec<String>>) {
    const DEEPEST: usize = 8;
    let Some(first) = words.first().filter(|_| depth < DEEPEST) else { return };
    let program = program_name(first).trim_end_matches(".exe");
    found.push([&[program.to_owned()], &words[1..]].concat());
    words = &words[1..];
    if ["sh", "bash", "zsh", "dash"].contains(&program) {
        let is_script =
            |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
        words.windows(2).filter(|pair| is_script(&pair[0])).for_each(|pair| {
            parse(&pair[1], depth + 1, budget, found);
        });
    } else if program == "git" && words.starts_with(&["board".into(), "run".into()]) {
        add(
            words.splitn(2, |word| word == "--").nth(1).unwrap_or_default(),
            depth + 1,
            budget,
            found,
        );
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
        add(words, depth + 1, budget, found);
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

fn parse(line: &str, depth: usize, budget: &Budget, found: &mut Vec<Vec<String>>) -> Option<()> {
    budget.spend(STEPS + line.len())?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The grammar's scanner hands characters to C's `isdigit`, which crashes on those beyond ASCII.
    let ascii: Vec<_> =
        line.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }).collect();
    let mut read = |at: usize, _| {
        let chunk = ascii.get(at..ascii.len().min(at + CHUNK));
        budget.spend(CHUNK).and(chunk).unwrap_or_default()
    };
    let mut proceed =
        |_: &_| budget.spend(STEPS).map_or(ControlFlow::Break(()), ControlFlow::Continue);
    let options = ParseOptions::new().progress_callback(&mut proceed);
    let tree = parser.parse_with_options(&mut read, None, Some(options))?;
    let mut nodes = vec![tree.root_node()];
    while let Some(node) = nodes.pop() {
        if node.kind() == "command" {
            budget.spend(node.byte_range().len())?;
            add(&words(node, line), depth, budget, found);
        }
        nodes.extend(node.named_children(&mut node.walk()));
    }
    budget.spend(0)
}

/// Each command as its program's name and its arguments, unquoted. Comments, here-documents and
/// quoted text hold none, except in a substitution or as the script of `sh -c`.
pub fn commands(line: &str) -> Result<Vec<Vec<String>>, String> {
    if line.len() > LIMIT {
        return Err(format!("the command line is over {LIMIT} bytes"));
    }
    let mut found = Vec::new();
    parse(line, 0, &Budget(Cell::new(Some(EFFORT))), &mut found)
        .ok_or("the command line is too intricate to read")?;
    Ok(found)
}

/// The name of the program that a command's first word runs, without its folder.
pub(super) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}
