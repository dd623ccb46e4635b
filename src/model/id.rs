//! Ids of cards, events and code commits. Each is checked on the way in, so it is safe in a ref
//! name, a command line and a terminal.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Crockford's base32, in lower case.
const ALPHABET: &str = "0123456789abcdefghjkmnpqrstvwxyz";

/// The first `length` base32 characters of a hash, five bits at a time from its first byte.
fn base32(hash: blake3::Hash, length: usize) -> String {
    let bits = hash.as_bytes()[..16].iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    (1..=length)
        .map(|n| ALPHABET.as_bytes()[(bits >> (128 - 5 * n)) as usize & 31] as char)
        .collect()
}

fn is_base32(text: &str, length: usize) -> bool {
    text.len() == length
        && text.bytes().all(|byte| {
            matches!(byte, b'0'..=b'9' | b'a'..=b'z') && !matches!(byte, b'i' | b'l' | b'o' | b'u')
        })
}

fn is_sha(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

fn hash(parts: &[&[u8]]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize()
}

/// Sixteen base32 characters derived from `parts`.
pub fn token(parts: &[&[u8]]) -> String {
    base32(hash(parts), 16)
}

macro_rules! checked_id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                if $valid(&text) { Ok(Self(text)) } else { Err(concat!("not ", $what)) }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_id!(
    /// Ten base32 characters.
    CardId, "a card id", |text| is_base32(text, 10)
);
checked_id!(
    /// Sixteen base32 characters.
    EventId, "an event id", |text| is_base32(text, 16)
);
checked_id!(
    /// The full hexadecimal name of a git object.
    Sha, "an object name", is_sha
);

impl CardId {
    pub fn derive(parts: &[&[u8]]) -> Self {
        Self(base32(hash(parts), 10))
    }
}

impl EventId {
    pub fn derive(parts: &[&[u8]]) -> Self {
        Self(token(parts))
    }
}

impl Sha {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(data_encoding::HEXLOWER.encode(bytes))
    }

    /// The abbreviation that people read.
    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}
