//! Masking a program's arguments.

use super::commands;
use super::masker::{Masked, Masker, PASSWORD, replace};
use super::names::{Secrecy, secrecy};

/// The arguments with their secrets masked. Adds what those were to `masked`.
///
/// They are searched as one line, since `-u` says what the next argument is. That is done before
/// they are quoted, which could split a secret.
pub fn mask_arguments(masker: &Masker, arguments: &[String], masked: &mut Masked) -> Vec<String> {
    let line = arguments.join(" ");
    let mut found = masker.find(line.as_bytes());
    let mut words = Vec::new();
    let mut start = 0;
    let mut previous = "";
    for argument in arguments {
        let end = start + argument.len();
        // Alone, an argument shows where its value ends, as that of a header does. In the line,
        // such a value takes all the later arguments with it.
        for (span, what) in masker.find(argument.as_bytes()) {
            let span = start + span.start..start + span.end;
            found.retain(|other| *other != (span.start..line.len(), what));
            found.push((span, what));
        }
        found.extend(secret_offset(previous, argument).map(|at| (start + at..end, PASSWORD)));
        words.push(start..end);
        start = end + 1;
        previous = argument;
    }
    let of_programs = commands::find_in_words(line.as_bytes(), &words);
    found.extend(of_programs.into_iter().map(|span| (span, PASSWORD)));
    let mask = |(word, argument): (_, &String)| {
        let replaced = replace(line.as_bytes(), word, found.clone(), masked);
        replaced.map_or_else(|| argument.clone(), |it| String::from_utf8_lossy(&it).into_owned())
    };
    words.into_iter().zip(arguments).map(mask).collect()
}

/// Where in an argument a secret begins that fills the rest of it: after `--password`, or in
/// `--password=VALUE`.
fn secret_offset(previous: &str, argument: &str) -> Option<usize> {
    let is_secret_option = |word: &str| {
        let is_option = word.starts_with("--") && !word.starts_with("--no-") && !word.contains('=');
        is_option && (word == "--token" || secrecy(word) == Some(Secrecy::Certain))
    };
    if is_secret_option(previous) && !argument.starts_with('-') {
        return Some(0);
    }
    let (name, value) = argument.split_once('=')?;
    (is_secret_option(name) && !name.contains(' ') && !value.is_empty()).then_some(name.len() + 1)
}
