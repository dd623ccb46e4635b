//! Regular expressions that are compiled on first use.

/// Declares a `static` pattern. Its classes and its case folding know only ASCII.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident = $($part:literal)+) => {
        $(#[$doc])*
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!("(?i-u)", $($part),+)).expect("the pattern is valid")
        });
    };
}

pub(super) use pattern;
