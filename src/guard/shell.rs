//! The commands that a shell line runs.

use std::cell::Cell;
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, Parser};

const MAX_LINE_BYTES: usize = 1 << 20;
/// The work allowed for one line, in bytes read. The parser and nested commands reread text.
const BUDGET: usize = 32 * MAX_LINE_BYTES;
/// Bytes that the parser is given at a time.
const CHUNK: usize = 256;
/// The cost of starting the parser, and of each hundred steps that it takes.
const PARSER_COST: usize = 8192;
/// How many levels of commands that run commands are followed.
const MAX_DEPTH: usize = 8;

/// The work that is left, which keeps a pathological line from stalling an agent's hook. It is
/// `None` for good once it has been exceeded.
struct Budget(Cell<Option<usize>>);

impl Budget {
    fn spend(&self, bytes: usize) -> Option<()> {
        self.0.update(|left| left?.checked_sub(bytes));
        self.0.get().map(drop)
    }
}

/// For a program that runs its arguments as a command, those of its options that take a value.
fn wrapper_options(program: &str) -> Option<&'static [&'static str]> {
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

/// The command that a wrapper runs: `make test` for `timeout -k 5 60 make test`.
fn wrapped_command<'a>(program: &str, mut words: &'a [String]) -> Option<&'a [String]> {
    let options_with_value = wrapper_options(program)?;
    while let Some(word) = words.first()
        && (word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('='))
    {
        // `command -v NAME` only looks the name up.
        if program == "command" && word.eq_ignore_ascii_case("-v") {
            return None;
        }
        let skipped = if options_with_value.contains(&word.as_str()) { 2 } else { 1 };
        words = words.get(skipped..)?;
    }
    Some(words)
}

/// Adds a command, and any command that it runs.
fn add(words: &[String], depth: usize, budget: &Budget, found: &mut Vec<Vec<String>>) {
    let Some((first, arguments)) = words.split_first() else { return };
    if depth >= MAX_DEPTH {
        return;
    }
    let program = program_name(first).trim_end_matches(".exe");
    found.push([&[program.to_owned()], arguments].concat());
    if ["sh", "bash", "zsh", "dash"].contains(&program) {
        let takes_script =
            |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
        for pair in arguments.windows(2).filter(|pair| takes_script(&pair[0])) {
            parse(&pair[1], depth + 1, budget, found);
        }
    } else if program == "git" && arguments.starts_with(&["board".into(), "run".into()]) {
        let after_dashes = arguments.splitn(2, |word| word == "--").nth(1).unwrap_or_default();
        add(after_dashes, depth + 1, budget, found);
    } else if let Some(command) = wrapped_command(program, arguments) {
        add(command, depth + 1, budget, found);
    }
}

/// A command's name and arguments, unquoted.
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

/// Adds every command in `line`. Returns `None` if the budget ran out.
fn parse(line: &str, depth: usize, budget: &Budget, found: &mut Vec<Vec<String>>) -> Option<()> {
    budget.spend(PARSER_COST + line.len())?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // The grammar's scanner passes characters to C's `isdigit`, which crashes beyond ASCII.
    let ascii: Vec<_> =
        line.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }).collect();
    let mut read = |at: usize, _| {
        let chunk = ascii.get(at..ascii.len().min(at + CHUNK));
        budget.spend(CHUNK).and(chunk).unwrap_or_default()
    };
    let mut proceed =
        |_: &_| budget.spend(PARSER_COST).map_or(ControlFlow::Break(()), ControlFlow::Continue);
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
/// quoted text contain no commands, except in a substitution or as the script of `sh -c`.
pub fn commands(line: &str) -> Result<Vec<Vec<String>>, String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!("the command line is over {MAX_LINE_BYTES} bytes"));
    }
    let mut found = Vec::new();
    parse(line, 0, &Budget(Cell::new(Some(BUDGET))), &mut found)
        .ok_or("the command line is too intricate to read")?;
    Ok(found)
}

/// The name of the program that a command's first word runs, without its folder.
pub(super) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}
