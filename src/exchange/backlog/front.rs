//! YAML front matter.

use serde_json::Value;
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use crate::exchange::Parsed;
use crate::exchange::fields::Fields;
use crate::exchange::item::MAX_DEPTH;

/// A file's front matter, and what follows it.
pub fn split(text: &str) -> Parsed<(Fields, &str)> {
    let mut yaml_start = None;
    let mut line_end = 0;
    for line in text.split_inclusive('\n') {
        let line_start = line_end;
        line_end += line.len();
        match (line.trim_end(), yaml_start) {
            ("---", Some(start)) => {
                // With blank lines in front, an error names the line's number in the file.
                let padding = "\n".repeat(text[..start].lines().count());
                let fields = parse(&(padding + &text[start..line_start]))?;
                return Ok((fields, &text[line_end..]));
            }
            ("---", None) => yaml_start = Some(line_end),
            (line, None) if !line.is_empty() => break,
            _ => {}
        }
    }
    Err("it has no front matter between two lines of `---`".into())
}

/// Refuses YAML that would take too much memory or stack to load.
fn check_size(yaml: &str) -> Parsed<()> {
    let mut depth = 0_usize;
    for token in Scanner::new(yaml.chars()) {
        use TokenType::*;
        match token.1 {
            BlockSequenceStart | BlockMappingStart | FlowSequenceStart | FlowMappingStart => {
                depth += 1
            }
            BlockEnd | FlowSequenceEnd | FlowMappingEnd => depth = depth.saturating_sub(1),
            // A few aliases can stand for gigabytes.
            Alias(_) => {
                return Err(format!(
                    "line {} has a YAML alias; write its value out",
                    token.0.line()
                ));
            }
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(format!("its front matter is nested more than {MAX_DEPTH} deep"));
        }
    }
    Ok(())
}

pub fn parse(yaml: &str) -> Parsed<Fields> {
    let yaml: String = yaml.lines().map(|line| quote_names(line) + "\n").collect();
    check_size(&yaml)?;
    let documents = YamlLoader::load_from_str(&yaml)
        .map_err(|error| format!("line {} is not YAML: {}", error.marker().line(), error.info()))?;
    Fields::of(documents.into_iter().next().map(json).unwrap_or_default())
        .map_err(|_| "its front matter has no fields".into())
}

/// Backlog.md accepts `assignee: @ana`, which YAML does not.
fn quote_names(line: &str) -> String {
    let Some(at) = line.find('@') else { return line.to_owned() };
    let (before, names) = line.split_at(at);
    let quote = |name: &str| Value::from(name.trim().trim_matches(['\'', '"'])).to_string();
    match before.split_whitespace().collect::<Vec<_>>()[..] {
        ["assignee:" | "reporter:" | "-"] => format!("{before}{}", quote(names)),
        ["assignee:", "["] => {
            let names: Vec<_> =
                names.trim_end().trim_end_matches(']').split(',').map(quote).collect();
            format!("{before}{}]", names.join(", "))
        }
        _ => line.to_owned(),
    }
}

fn json(yaml: Yaml) -> Value {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.into(),
        Yaml::Integer(number) => number.into(),
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Array(items) => items.into_iter().map(json).collect(),
        Yaml::Hash(fields) => {
            let name = |key| match json(key) {
                Value::String(name) => name,
                // As JSON, a key within a key would double its escapes at each level.
                Value::Array(_) | Value::Object(_) => "?".to_owned(),
                other => other.to_string(),
            };
            Value::Object(fields.into_iter().map(|(key, value)| (name(key), json(value))).collect())
        }
        _ => Value::Null,
    }
}
