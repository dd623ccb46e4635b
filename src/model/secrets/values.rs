//! Does a value look like a secret, or like something that people write?

/// Whether a value stands in for a secret: `$TOKEN`, `<password>`, `sk-xxxx`, `your-key-here`.
pub fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 8] =
        ["example", "placeholder", "redacted", "your-", "your_", "xxxx", "...", "…"];
    let lower = value.to_ascii_lowercase();
    is_reference(value)
        || value.starts_with('<') && value.ends_with('>')
        || WORDS.iter().any(|word| lower.contains(word))
        || value.chars().all(|c| "*xX.-_".contains(c))
}

/// Whether a value names a variable or a blank, as shells and templates write those.
pub fn is_reference(value: &str) -> bool {
    const BRACKETS: [(&str, &str); 4] = [("<", ">"), ("{", "}"), ("[", "]"), ("%", "%")];
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.starts_with(['{', '(']) || !name.is_empty() && is_words(name));
    let inside = |(open, close): &(&str, &str)| value.strip_prefix(open)?.strip_suffix(close);
    is_variable || value.starts_with("{{") || BRACKETS.iter().filter_map(inside).any(is_words)
}

/// Whether a value is no more than words and numbers, such as `postgres`, `db.local:5432` or
/// `getAccessToken`. A piece that mixes letters with digits, as `hunter22` does, is not a word.
pub fn is_words(value: &str) -> bool {
    const LONGEST_NUMBER: usize = 11;
    let is_separator = |c: char| c.is_whitespace() || "-_./\\:,@~'".contains(c);
    let is_number =
        |piece: &str| piece.len() <= LONGEST_NUMBER && piece.bytes().all(|b| b.is_ascii_digit());
    value.split(is_separator).all(|piece| is_number(piece) || is_word(piece))
}

/// Whether a piece is one word, or several in camel case.
fn is_word(piece: &str) -> bool {
    const LONGEST: usize = 15;
    if !piece.chars().all(char::is_alphabetic) {
        return false;
    }
    let words = camel_case_words(piece);
    let letters = piece.chars().count();
    // In random letters the case changes all the time, so their "words" are very short.
    let has_long_words = words.len() <= 2 || letters >= 4 * words.len() - 2;
    has_long_words && words.iter().all(|word| word.chars().count() <= LONGEST)
}

/// Splits before each capital that follows a small letter.
pub fn camel_case_words(piece: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut follows_small_letter = false;
    for (at, c) in piece.char_indices() {
        if follows_small_letter && c.is_uppercase() {
            words.push(&piece[start..at]);
            start = at;
        }
        follows_small_letter = c.is_lowercase();
    }
    words.push(&piece[start..]);
    words
}

/// Whether a value could be a key or a chosen password, and is nothing that prose has.
pub fn looks_secret(value: &str) -> bool {
    !is_words(value) && !is_placeholder(value)
}

/// Whether the value of a variable that is named like a secret should be masked in prose.
///
/// A passphrase is made of words, but is too long to turn up by chance. A path or a URL is not.
pub fn is_distinctive(value: &str) -> bool {
    const LONG: usize = 16;
    let is_place = value.starts_with(['/', '.', '~']) || value.contains("://");
    !is_words(value) || value.len() >= LONG && !is_place
}

/// Whether a password is one that manuals and development set-ups use.
pub fn is_stock_password(value: &str) -> bool {
    const STOCK: &str = "admin bar changeme dev guest key mysql p pass passwd password pat postgres \
        pw pwd redis root secret test token x-oauth-basic";
    STOCK.split(' ').any(|stock| stock.eq_ignore_ascii_case(value))
}
