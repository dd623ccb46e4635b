//! Secrets that only the program tells apart: `-p` is a password to `mongosh`, and none to `mkdir`.

use std::ops::Range;

use bstr::ByteSlice;

use super::names::{Secrecy, secrecy};
use super::values::{is_reference, looks_secret};

/// A command is not read beyond these, so that the search takes linear time.
const MOST_WORDS: usize = 200;
const LONGEST_COMMAND: usize = 4096;

/// How some programs take a secret. Each text is a list with spaces.
struct Usage {
    /// A name that ends in `*` stands for all that begin so.
    programs: &'static str,
    /// One of these must follow the program, if there are any.
    subcommands: &'static str,
    options: &'static str,
    value: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    /// `-p SECRET` or `-pSECRET`. Only the first counts: in `sshpass -p x ssh -p 22` the second is
    /// another program's.
    Password,
    /// `-pSECRET`. Alone, the option asks for a prompt.
    Attached,
    /// `-u USER:SECRET`, or a token alone.
    Login,
    /// `-b NAME=SECRET`. Without `=` it names a file.
    Cookies,
    /// `NAME SECRET`, with no option.
    Named,
}

const fn usage(programs: &'static str, options: &'static str, value: Value) -> Usage {
    Usage { programs, subcommands: "", options, value }
}

const USAGES: &[Usage] = &[
    usage("curl", "-u -U --user --proxy-user", Value::Login),
    usage("curl", "-b --cookie", Value::Cookies),
    usage("curl", "--oauth2-bearer --pass", Value::Password),
    usage("http https xh xhs", "-a --auth", Value::Login),
    usage("mysql* mariadb* 7z*", "-p", Value::Attached),
    usage("mongo* cqlsh cypher-shell sshpass", "-p", Value::Password),
    usage("sqlcmd osql bcp mosquitto_* zip unzip", "-P", Value::Password),
    usage("redis-cli valkey-cli", "-a --pass", Value::Password),
    usage("ldap*", "-w", Value::Password),
    usage("keytool jarsigner", "-storepass", Value::Password),
    usage("keytool jarsigner", "-keypass", Value::Password),
    usage("openssl", "-pass -passin -passout", Value::Login),
    Usage {
        subcommands: "login",
        ..usage("docker podman buildah skopeo helm az oc cf", "-p", Value::Password)
    },
    Usage { subcommands: "secret", ..usage("gh", "-b --body", Value::Password) },
    Usage {
        subcommands: "config configure user-secrets",
        ..usage("aws git npm pnpm yarn poetry pulumi dotnet", "", Value::Named)
    },
];

/// The secrets of the commands that `text` quotes or consists of.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for usage in USAGES {
        for start in usage.stems().flat_map(|stem| text.find_iter(stem)) {
            if start == 0 || !text[start - 1].is_ascii_alphanumeric() {
                spans.extend(usage.secrets(text, &split_command(text, start)));
            }
        }
    }
    spans
}

/// The secrets of a command whose `words` are known, as places in `line`. The program may be any
/// of them, as after `sudo`.
pub fn find_in_words(line: &[u8], words: &[Range<usize>]) -> Vec<Range<usize>> {
    let from = |first| USAGES.iter().flat_map(move |usage| usage.secrets(line, &words[first..]));
    (0..words.len()).flat_map(from).collect()
}

pub fn has_marker(text: &[u8]) -> bool {
    USAGES.iter().flat_map(Usage::stems).any(|stem| text.contains_str(stem))
}

impl Usage {
    fn stems(&self) -> impl Iterator<Item = &'static str> {
        self.programs.split(' ').map(|name| name.trim_end_matches('*'))
    }

    fn is_program(&self, path: &[u8]) -> bool {
        let file = path.rsplit_str("/").next().unwrap_or_default();
        let file = file.strip_suffix(b".exe").unwrap_or(file);
        self.programs.split(' ').any(|name| match name.strip_suffix('*') {
            Some(stem) => file.starts_with_str(stem),
            None => file == name.as_bytes(),
        })
    }

    /// The secrets among `words`, if the first is one of the programs.
    fn secrets(&self, text: &[u8], words: &[Range<usize>]) -> Vec<Range<usize>> {
        if !words.first().is_some_and(|program| self.is_program(&text[program.clone()])) {
            return Vec::new();
        }
        let is_subcommand = |word: &Range<usize>| {
            self.subcommands.split(' ').any(|name| text[word.clone()] == *name.as_bytes())
        };
        let first = if self.subcommands.is_empty() {
            Some(0)
        } else {
            words.iter().position(is_subcommand)
        };
        let values = (first.map_or(words.len(), |first| first + 1)..words.len())
            .filter_map(|n| self.value(text, words[n].clone(), words.get(n + 1).cloned()));
        let most = if self.value == Value::Password { 1 } else { usize::MAX };
        values.take(most).filter_map(|value| self.secret_in(text, value)).collect()
    }

    /// The value that `word` has or announces, if it is one of the options.
    fn value(
        &self,
        text: &[u8],
        word: Range<usize>,
        next: Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        let written = &text[word.clone()];
        let next = next.filter(|next| !text[next.clone()].starts_with(b"--"));
        if self.value == Value::Named {
            return next.filter(|_| secrecy(&written.to_str_lossy()) == Some(Secrecy::Certain));
        }
        self.options.split(' ').find_map(|option| {
            let is_short = option.len() == 2;
            // As in `curl -fsSu`. The value's own form shows whether it was that option.
            let ends_group = is_short
                && matches!(self.value, Value::Login | Value::Cookies)
                && matches!(written, [b'-', letters @ ..] if letters.iter().all(u8::is_ascii_alphabetic))
                && written.ends_with_str(&option[1..]);
            match written.strip_prefix(option.as_bytes()) {
                Some([]) => next.clone().filter(|_| self.value != Value::Attached),
                _ if ends_group => next.clone(),
                Some([b'=', ..]) => Some(word.start + option.len() + 1..word.end),
                Some(_) if is_short => Some(word.start + option.len()..word.end),
                _ => None,
            }
        })
    }

    fn secret_in(&self, text: &[u8], value: Range<usize>) -> Option<Range<usize>> {
        let value = unquoted(text, value);
        let written = &text[value.clone()];
        let secret = match (self.value, written.find_byte(b':')) {
            (Value::Login, Some(colon)) => unquoted(text, value.start + colon + 1..value.end),
            (Value::Login, None) if !looks_secret(&written.to_str_lossy()) => return None,
            (Value::Cookies, _) if !written.contains(&b'=') => return None,
            // `docker run --name mongo -p 27017:27017`
            (_, Some(_)) if written.iter().all(|byte| b"0123456789:.".contains(byte)) => {
                return None;
            }
            _ => value,
        };
        let is_blank = secret.is_empty() || is_reference(&text[secret.clone()].to_str_lossy());
        (!is_blank).then_some(secret)
    }
}

fn unquoted(text: &[u8], span: Range<usize>) -> Range<usize> {
    let is_quote = |byte: &&u8| b"\"'\\".contains(byte);
    let start = span.start + text[span.clone()].iter().take_while(is_quote).count();
    start..span.end - text[start..span.end].iter().rev().take_while(is_quote).count()
}

/// The words of the command that begins at `start`, with their quotes. It ends with its line, at
/// an operator of the shell, or where the quotes around it close.
fn split_command(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let text = &text[..text.len().min(start + LONGEST_COMMAND)];
    let mut words = Vec::new();
    let mut at = start;
    while words.len() < MOST_WORDS {
        match text[at..] {
            [b' ' | b'\t', ..] => at += 1,
            [b'\\', b'\n', ..] => at += 2,
            [b'|' | b'&', ..] => break,
            _ => {
                let length = word_length(&text[at..]);
                if length == 0 {
                    break;
                }
                words.push(at..at + length);
                at += length;
            }
        }
    }
    words
}

fn word_length(rest: &[u8]) -> usize {
    let is_boundary = |byte: &u8| byte.is_ascii_whitespace() || b",;)]}".contains(byte);
    let mut at = 0;
    while let Some(&byte) = rest.get(at) {
        let after = &rest[at + 1..];
        match byte {
            b'"' | b'\'' | b'`' | b';' if after.first().is_none_or(is_boundary) => break,
            b'"' | b'\'' => {
                let closing = after.find_byteset([byte, b'\n']).filter(|&end| after[end] == byte);
                at += closing.map_or(1, |inside| inside + 2);
            }
            _ if byte.is_ascii_whitespace() => break,
            _ => at += 1,
        }
    }
    at
}
