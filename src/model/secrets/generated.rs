//! Telling what a machine made from technical words such as `argon2id` or `PBKDF2WithHmacSHA256`.

use super::values::camel_case_words;

/// Whether a value has a run of at least `shortest` letters and digits that looks random.
///
/// The run is cut at digits and before capitals. Most pieces of a name can be read: `secp256r1` has
/// `secp` and `r`. Most pieces of a key cannot: `Zq81mW0p` has `Zq`, `m`, `W` and `p`.
/// Hexadecimal does not count, since people quote hashes.
pub fn is_generated(value: &str, shortest: usize) -> bool {
    const LONG: usize = 16;
    runs(value).filter(|run| run.len() >= shortest && !is_hexadecimal(run)).any(|run| {
        let letters = run.split(|c: char| c.is_ascii_digit()).filter(|piece| !piece.is_empty());
        let pieces: Vec<_> = letters.flat_map(camel_case_words).collect();
        let unreadable = pieces.iter().filter(|piece| !is_readable(piece)).count();
        let fewest = if run.len() >= LONG { 2 } else { 3 };
        unreadable >= fewest && 2 * unreadable > pieces.len()
    })
}

/// Whether a value is a UUID, or has more hexadecimal digits in a row than a commit's short id.
pub fn is_hexadecimal_key(value: &str) -> bool {
    let is_uuid = runs(value).map(str::len).eq([8, 4, 4, 4, 12]) && runs(value).all(is_hexadecimal);
    is_uuid || runs(value).any(|run| run.len() >= 16 && is_hexadecimal(run))
}

pub fn runs(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric())
}

fn is_hexadecimal(run: &str) -> bool {
    run.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether letters could be a word or an abbreviation that is spoken as one.
fn is_readable(piece: &str) -> bool {
    let is_vowel = |c: char| "aeiouy".contains(c.to_ascii_lowercase());
    let has_one_case =
        !piece.chars().skip(1).any(char::is_uppercase) || !piece.chars().any(char::is_lowercase);
    piece.len() >= 3
        && has_one_case
        && piece.contains(is_vowel)
        && piece.split(is_vowel).all(|consonants| consonants.len() <= 3)
}
