//! Masking a program's arguments.

use super::masker::{Masked, Masker, replace};
use super::names::{Secrecy, secrecy};

/// The arguments with their secrets masked. Adds what those were to `masked`.
///
/// They are searched as one line, since `-u` says what the next argument is. That is done before
/// they are quoted, which could split a secret.
pub fn mask_arguments(masker: &Masker, arguments: &[String], masked: &mut Masked) -> Vec<String> {
    let line = arguments.join(" ");
    let found = masker.find(line.as_bytes());
    let mut replaced = Vec::new();
    let mut start = 0;
    let mut previous = "";
    for argument in arguments {
        let end = start + argument.len();
        let mut secrets = found.clone();
        secrets.retain(|(span, _)| span.start < end && span.end > start);
        // Alone, an argument shows where its value ends, as that of a header does.
        let alone = masker.find(argument.as_bytes()).into_iter();
        secrets.extend(alone.map(|(span, what)| (start + span.start..start + span.end, what)));
        if let Some(offset) = secret_offset(previous, argument) {
            secrets.push((start + offset..end, "a password or key"));
        } else if is_user_option(previous) {
            // The password may have spaces, and so go on where the line's pattern ends.
            secrets.iter_mut().for_each(|(span, _)| span.end = end);
        }
        replaced.push(match replace(line.as_bytes(), start..end, secrets, masked) {
            Some(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            None => argument.clone(),
        });
        start = end + 1;
        previous = argument;
    }
    replaced
}

fn is_user_option(argument: &str) -> bool {
    argument.starts_with('-') && (argument.ends_with(['u', 'U']) || argument.ends_with("-user"))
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
