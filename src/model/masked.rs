//! Comparing a text with a copy of it in which secrets have been masked.

use memchr::memmem;

/// What stands in a secret's place.
pub const MASK: &str = "[redacted]";

/// Whether `stored` is `source`, with any number of its parts masked, or none.
pub fn is_masked_copy(stored: &str, source: &str) -> bool {
    stored == source
        || stored.contains(MASK) && masked_parts(source.as_bytes(), stored.as_bytes()).is_some()
}

/// If `masked` is `original` with some stretches replaced by [`MASK`], those stretches.
pub fn masked_parts<'a>(original: &'a [u8], masked: &[u8]) -> Option<Vec<&'a [u8]>> {
    // The text before each mask. What follows the last one begins at `end_of_masks`.
    let mut pieces = Vec::new();
    let mut end_of_masks = 0;
    for at in memmem::find_iter(masked, MASK) {
        pieces.push(&masked[end_of_masks..at]);
        end_of_masks = at + MASK.len();
    }
    let Some((first, middle)) = pieces.split_first() else {
        return (original == masked).then(Vec::new);
    };
    let mut rest = original.strip_prefix(*first)?.strip_suffix(&masked[end_of_masks..])?;
    let mut stretches: Vec<&[u8]> = Vec::new();
    for piece in middle {
        // A short piece may also occur inside the secret, so searching for it can stop too early.
        // A secret tends to recur, so first see whether the previous one stands here again.
        let recurs =
            |secret: &[u8]| rest.strip_prefix(secret).is_some_and(|after| after.starts_with(piece));
        let length = match stretches.last() {
            Some(previous) if recurs(previous) => previous.len(),
            _ => memmem::find(rest, piece)?,
        };
        stretches.push(&rest[..length]);
        rest = &rest[length + piece.len()..];
    }
    stretches.push(rest);
    stretches.retain(|stretch| *stretch != MASK.as_bytes());
    Some(stretches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blanking_counts_as_a_redaction() {
        assert_eq!(masked_parts(b"a SECRET b", b"a [redacted] b"), Some(vec![&b"SECRET"[..]]));
        assert_eq!(masked_parts(b"a SECRET b", b"a [redacted] c"), None);
        assert_eq!(masked_parts(b"a", b"b"), None);
    }
}
