//! Editing JSON that may have comments, at the places that `jsonc_parser` finds.
//!
//! Removing what was appended gives the same bytes again. The parser's own editor would spread a
//! one-line object over several lines, for good.

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult};
use serde::Serialize;
use serde_json::Value;

/// A value's place is a JSON pointer, such as `/hooks/Stop/0`.
pub struct Document {
    pub text: String,
}

/// An object or a list, as places in the text.
struct Container {
    range: Range,
    /// Each member with its name, or each item with its number.
    children: Vec<(String, Range)>,
    commas: Vec<usize>,
}

fn parse(text: &str) -> Result<ParseResult<'_>, String> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    jsonc_parser::parse_to_ast(text, &collect, &options)
        .map_err(|error| format!("it is not JSON: {error}"))
}

/// Of two members with one name, agents read the last.
fn child<'a, 'b>(node: &'a Node<'b>, name: &str) -> Option<&'a Node<'b>> {
    match node {
        Node::Object(object) => {
            Some(&object.properties.iter().rfind(|member| member.name.as_str() == name)?.value)
        }
        _ => node.as_array()?.elements.get(name.parse::<usize>().ok()?),
    }
}

impl Document {
    pub fn new(text: &str) -> Result<Self, String> {
        let text = match parse(text)?.value {
            Some(Node::Object(_)) => text.to_owned(),
            Some(_) => return Err("it is not a JSON object".into()),
            None if text.trim().is_empty() => "{}\n".into(),
            None => format!("{text}\n{{}}\n"),
        };
        Ok(Self { text })
    }

    /// The value at `place`, or null.
    pub fn get(&self, place: &str) -> Value {
        let top = parse(&self.text).ok().and_then(|parsed| parsed.value);
        top.map(Value::from).and_then(|top| top.pointer(place).cloned()).unwrap_or_default()
    }

    fn container(&self, place: &str) -> Option<Container> {
        let ParseResult { value, tokens, .. } = parse(&self.text).ok()?;
        let node = place.split('/').skip(1).try_fold(value.as_ref()?, child)?;
        let children = match node {
            Node::Object(object) => {
                let members = object.properties.iter();
                members.map(|member| (member.name.as_str().to_owned(), member.range())).collect()
            }
            _ => {
                let items = node.as_array()?.elements.iter().enumerate();
                items.map(|(number, item)| (number.to_string(), item.range())).collect()
            }
        };
        let commas = tokens?.into_iter().filter(|token| token.token == Token::Comma);
        let commas = commas.map(|comma| comma.range.start).collect();
        Some(Container { range: node.range(), children, commas })
    }

    /// Whether the object or list at `place` has neither a value nor a comment.
    pub fn is_empty(&self, place: &str) -> bool {
        self.container(place).is_some_and(|Container { range, .. }| {
            self.text[range.start + 1..range.end - 1].trim().is_empty()
        })
    }

    /// The white space that begins the line of the byte `at`.
    fn indent_at(&self, at: usize) -> &str {
        let line = self.text[..at].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    /// One level of indentation, as the top object has it.
    fn indent_step(&self) -> &str {
        let first = self.container("").and_then(|top| Some(top.children.first()?.1));
        first.map(|first| self.indent_at(first.start)).filter(|it| !it.is_empty()).unwrap_or("  ")
    }

    fn pretty(&self, value: &Value) -> String {
        let formatter =
            serde_json::ser::PrettyFormatter::with_indent(self.indent_step().as_bytes());
        let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
        value.serialize(&mut serializer).expect("a value can be written to memory");
        String::from_utf8_lossy(&serializer.into_inner()).into_owned()
    }

    /// Adds a member to the object at `place`, or with no name an item to the list there.
    pub fn append(&mut self, place: &str, name: Option<&str>, value: &Value) {
        let Some(Container { range, children, commas }) = self.container(place) else { return };
        let label = name.map_or(String::new(), |name| format!("{}: ", Value::from(name)));
        let close = range.end - 1;
        let at = self.text[..close].trim_end().len();
        let last = children.last().map(|(_, last)| *last);
        let ends_on_own_line = self.text[at..close].contains('\n');
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };

        let outer = self.indent_at(range.start);
        let indent = match last {
            Some(last) if self.indent_at(last.start) != outer => self.indent_at(last.start).into(),
            _ => format!("{outer}{}", self.indent_step()),
        };
        let on_lines = format!("\n{label}{}", self.pretty(value));
        let on_lines = on_lines.replace('\n', &format!("{newline}{indent}"));
        let mut added = if ends_on_own_line {
            on_lines
        } else if self.is_empty(place) {
            format!("{on_lines}{newline}{outer}")
        } else {
            format!(" {label}{value}")
        };

        let has_trailing_comma =
            last.is_some_and(|last| commas.iter().any(|comma| (last.end..close).contains(comma)));
        if has_trailing_comma {
            added.push(',');
        }
        self.text.insert_str(at, &added);
        if let Some(last) = last.filter(|_| !has_trailing_comma) {
            self.text.insert(last.end, ',');
        }
    }

    /// Gives the member or item at `place` another value.
    pub fn replace(&mut self, place: &str, value: &Value) {
        let Ok(ParseResult { value: Some(top), .. }) = parse(&self.text) else { return };
        let range = place.split('/').skip(1).try_fold(&top, child).map(Ranged::range);
        drop(top);
        if let Some(range) = range {
            self.text.replace_range(range.start..range.end, &value.to_string());
        }
    }

    /// Removes a member or an item, with its comma and the white space before it.
    pub fn remove(&mut self, place: &str) {
        let Some((parent, name)) = place.rsplit_once('/') else { return };
        let Some(Container { range, children, commas }) = self.container(parent) else { return };
        let Some(number) = children.iter().rposition(|(found, _)| found == name) else { return };
        let gone = children[number].1;
        let previous_end = children[..number].last().map_or(range.start, |(_, it)| it.end);
        let next_start = children.get(number + 1).map_or(range.end, |(_, it)| it.start);
        let comma_in = |gap: std::ops::Range<usize>| commas.iter().find(|at| gap.contains(at));

        let comma_after = comma_in(gone.end..next_start);
        if let Some(&comma) = comma_after {
            self.text.remove(comma);
        }
        // What shares its last line must not move up, where it could join a comment.
        let rest_of_line = self.text[gone.end..].lines().next().unwrap_or_default();
        let gap_start = self.text[..gone.start].trim_end().len();
        let begins_line = self.text[gap_start..gone.start].contains('\n');
        let keeps_gap = begins_line && !rest_of_line.trim().is_empty();
        self.text.replace_range(if keeps_gap { gone.start } else { gap_start }..gone.end, "");
        if let Some(&comma) = comma_in(previous_end..gone.start).filter(|_| comma_after.is_none()) {
            self.text.remove(comma);
        }

        if let Some(emptied) = self.container(parent).filter(|_| self.is_empty(parent)) {
            self.text.replace_range(emptied.range.start + 1..emptied.range.end - 1, "");
        }
    }
}
