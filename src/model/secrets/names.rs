//! Does a variable, a field or an option have the name of a secret?

use super::values::camel_case_words;

/// How much a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Secrecy {
    /// `DB_PASSWORD`, `clientSecret`, `x-api-key`: any value is a secret.
    Certain,
    /// `token`, `pass`, `CACHE_KEY`: the name has other meanings too.
    Possible,
}

/// Every name that [`secrecy`] accepts in a text has one of these, in small letters.
pub const MARKERS: [&str; 9] =
    ["pass", "pwd", "secret", "token", "key", "auth", "cookie", "credential", "_pat"];

/// A name that ends in one of these tells where a secret is or how it is used, and holds none.
const ABOUT: &str = "algorithm at count dir domain enabled endpoint env error expires expiry field \
    file format header host id in issuer label length limit method mode name path policy port \
    prefix provider region required scheme scope secure size sock source stdin store strategy \
    timeout ttl type uri url user username var version";

/// None for a name that does not suggest a secret.
pub fn secrecy(name: &str) -> Option<Secrecy> {
    let pieces = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty());
    let words: Vec<_> = pieces.flat_map(camel_case_words).map(str::to_ascii_lowercase).collect();
    let last = words.last()?.as_str();
    if ABOUT.split(' ').any(|word| word == last) {
        return None;
    }
    let joined = words.concat();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
    let has_word = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let has_part = |parts: &[&str]| parts.iter().any(|part| joined.contains(part));

    let is_certain = ends_in(&["password", "passwd", "passphrase", "secret", "authorization"])
        || ends_in(&["apikey", "accesskey", "accountkey", "privatekey", "secretkey", "keybase"])
        || last == "pwd"
        || words.len() > 1 && ["pass", "token"].contains(&last);
    let is_possible = has_part(&["password", "passwd", "secret", "credential", "apikey"])
        || ends_in(&["token"])
        || has_word(&["token", "tokens", "key", "pat", "auth", "pass", "pwd", "dsn", "cookie"]);
    match (is_certain, is_possible) {
        (true, _) => Some(Secrecy::Certain),
        (false, true) => Some(Secrecy::Possible),
        (false, false) => None,
    }
}

/// Whether an environment variable may hold a secret.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    /// A shorter value would mask parts of ordinary words.
    const SHORTEST: usize = 6;
    // This runs for every variable at every write, so most names are turned away early.
    let lower = name.to_ascii_lowercase();
    if !MARKERS.iter().chain(&["dsn"]).any(|marker| lower.contains(marker)) && lower != "pat" {
        return false;
    }
    let is_the_shells_or_gits =
        ["PWD", "OLDPWD"].contains(&name) || name.starts_with("GIT_CONFIG_");
    let is_count = lower.ends_with("tokens") && value.parse::<u32>().is_ok();
    secrecy(name).is_some() && !is_the_shells_or_gits && !is_count && value.trim().len() >= SHORTEST
}
