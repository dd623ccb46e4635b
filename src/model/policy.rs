//! `.board.toml`: what a project asks of its cards.

use serde::Deserialize;

use crate::error::{Code, Error, Result};

/// The policy file's name, at the top of the work tree.
pub const FILE: &str = ".board.toml";

/// Bytes in a policy file.
pub const LIMIT: usize = 256 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    pub audit: Audit,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Audit {
    /// Confirm a card whose own branch landed, without waiting for `done`.
    pub confirm_landed: bool,
    /// Do not confirm a pull request that the forge merged at a later head than the submitted one.
    pub prove_final_head: bool,
}

impl Policy {
    /// Reads a policy. `source` says where it came from, for errors.
    pub fn parse(bytes: &[u8], source: &str) -> Result<Self> {
        let invalid = |offset: usize, problem: &str| {
            let line = 1 + memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count();
            Error::new(Code::Policy, format!("{source}, line {line}: {}", problem.trim()))
        };
        let text = str::from_utf8(bytes).map_err(|error| {
            invalid(error.valid_up_to(), "this is not UTF-8 text").hint("save the file as UTF-8")
        })?;
        toml::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            match nearest_key(error.message()) {
                Some((key, nearest)) => invalid(offset, &format!("unknown key `{key}`"))
                    .hint(format!("did you mean `{nearest}`?")),
                None => invalid(offset, error.message()).hint(format!("correct {FILE}")),
            }
        })
    }
}

/// From serde's "unknown field `a`, expected `b` or `c`", the field and the name most like it.
fn nearest_key(message: &str) -> Option<(&str, &str)> {
    let mut names = message.strip_prefix("unknown field ")?.split('`').skip(1).step_by(2);
    let key = names.next()?;
    Some((key, names.min_by_key(|name| strsim::damerau_levenshtein(&key.to_lowercase(), name))?))
}
