//! Finding secrets in text, so that they are never stored.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use super::masked::MASK;
use super::strings;

/// A shorter value would mask ordinary words.
const SHORTEST: usize = 6;

/// Well-known shapes of secret, each as its markers and its pattern. A marker is plain text, and
/// every match of the pattern contains one. Compiling a pattern is slow, so that is done only for a
/// text that has one of its markers. Where the pattern has a group, only that group is secret.
const SHAPES: &[(&[&str], &str)] = &[
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (&["glpat-", "gldt-", "glrt-", "glptt-"], r"gl(?:pat|dt|rt|ptt)-[\w.-]{20,}"),
    (&["sk-"], r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    (&["k_live_", "k_test_", "whsec_"], r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}\b"),
    (&["AIza"], r"AIza[\w-]{35}"),
    (&["xox", "xapp-"], r"\b(?:xox[abeoprs]|xapp)-[\w-]{10,}"),
    (&["hooks.slack.com"], r"hooks\.slack\.com/services/([\w/]{20,})"),
    (&["npm_", "hf_"], r"\b(?:npm|hf)_[A-Za-z0-9]{30,}"),
    (&["pypi-"], r"\bpypi-[\w-]{50,}"),
    (&["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
    (
        &["PRIVATE KEY"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]*-----|\z)",
    ),
    (
        &["uthorization", "UTHORIZATION"],
        r#"(?i)authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token)\s+([\w.~+/=-]{8,})"#,
    ),
    (&["Bearer "], r"Bearer +([\w.~+/=-]{20,})"),
    (URL_WITH_USER, r"://[^\s/:@]*:([^\s/]+)@"),
    (URL_WITH_USER, r"https?://([\w.~%-]{16,})@"),
    (
        &["token=", "key=", "secret=", "password=", "sig=", "ignature="],
        r#"(?i)[?&][\w-]*(?:token|api_?key|secret|password|sig|signature)=([^\s&#"']{6,})"#,
    ),
    (
        &["PASSWORD", "SECRET", "TOKEN", "_KEY"],
        concat!(
            r"\b[A-Z0-9_]*(?:PASSWORD|SECRET|TOKEN|(?:API|ACCESS|SECRET|PRIVATE)_KEY)",
            r#"=["']?([^\s"'$<][^\s"']{5,})"#
        ),
    ),
    (
        &["--password", "--token", "--api-key", "--secret"],
        r#"--(?:password|token|api-key|secret)=["']?([^\s"'$<][^\s"']{5,})"#,
    ),
];

/// The marker of credentials in a URL. It is in every e-mail address too, so it counts only in a
/// text that also has `://`.
const URL_WITH_USER: &[&str] = &["@"];

fn has_marker(text: &[u8], markers: &[&str]) -> bool {
    let contains = |marker: &str| memmem::find(text, marker.as_bytes()).is_some();
    if markers == URL_WITH_USER && !contains("://") {
        return false;
    }
    markers.iter().any(|marker| contains(marker))
}

/// The patterns of the shapes that have a marker in `text`. Each is compiled once a process.
fn likely_shapes(text: &[u8]) -> impl Iterator<Item = &'static Regex> {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let shapes = SHAPES.iter().zip(&COMPILED);
    shapes
        .filter(|((markers, _), _)| has_marker(text, markers))
        .map(|((_, pattern), compiled)| compiled.get_or_init(|| compile(pattern)))
}

fn compile(pattern: &str) -> Regex {
    // A word also begins after a colour code or an escaped line end, which end in a letter.
    let pattern = match pattern.strip_prefix(r"\b") {
        Some(word) => format!(r"(?:\[[0-9;]*m|\\[nrt]|\b)({word})"),
        None => pattern.to_owned(),
    };
    RegexBuilder::new(&pattern).unicode(false).build().expect("the patterns are valid")
}

/// Whether the word after this one on a command line is a secret.
pub fn is_secret_option(word: &str) -> bool {
    ["--password", "--token", "--api-key", "--secret"].contains(&word)
}

/// Whether an environment variable looks as if it holds a secret.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    const ANYWHERE: [&str; 9] = [
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "APIKEY",
        "ACCESSKEY",
        "PRIVATEKEY",
    ];
    const WORDS: [&str; 7] = ["KEY", "PAT", "AUTH", "PASS", "PWD", "DSN", "COOKIE"];
    const POINTERS: [&str; 7] = ["FILE", "PATH", "DIR", "SOCK", "URL", "NAME", "TYPE"];
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_named = ANYWHERE.iter().any(|part| name.contains(part))
        || words.iter().any(|word| WORDS.contains(word));
    let is_pointer = name == "PWD"
        || name.starts_with("GIT_CONFIG_")
        || words.last().is_some_and(|last| POINTERS.contains(last));
    let is_count = name.ends_with("TOKENS") && value.parse::<u32>().is_ok();
    is_named && !is_pointer && !is_count && value.trim().len() >= SHORTEST
}

/// Replaces secrets with [`MASK`].
#[derive(Clone, Debug, Default)]
pub struct Masker {
    literals: Vec<Vec<u8>>,
    shapes: bool,
}

impl Masker {
    /// Masks the well-known shapes, and `values`. Output may wrap or prefix a value's lines, so
    /// each counts alone too.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let with_lines = |value: String| {
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 2 * SHORTEST);
            lines.chain([value.trim()]).map(|text| text.as_bytes().to_vec()).collect::<Vec<_>>()
        };
        Self { shapes: true, ..Self::only(values.into_iter().flat_map(with_lines)) }
    }

    /// Masks these texts and nothing else.
    pub fn only(literals: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self {
            literals: literals.into_iter().filter(|literal| !literal.is_empty()).collect(),
            shapes: false,
        }
    }

    /// A quick test of JSON as serde_json writes it. If this is false, no string in it has a
    /// secret.
    pub fn suspects(&self, json: &str) -> bool {
        let is_escaped = |byte: &u8| matches!(byte, b'"' | b'\\' | ..0x20);
        let occurs = |part: &[u8]| memmem::find(json.as_bytes(), part).is_some();
        self.literals.iter().any(|literal| literal.split(is_escaped).all(occurs))
            || likely_shapes(json.as_bytes()).next().is_some()
    }

    /// Where the secrets are, in order and apart from each other.
    fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for literal in &self.literals {
            spans.extend(memmem::find_iter(text, literal).map(|at| at..at + literal.len()));
        }
        if self.shapes {
            for found in likely_shapes(text).flat_map(|shape| shape.captures_iter(text)) {
                // The pattern's last group, or the whole match if it has none.
                let secret = found.iter().flatten().last();
                spans.extend(secret.map(|secret| secret.range()));
            }
        }
        spans.retain(|span| text[span.clone()] != *MASK.as_bytes());
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        spans
    }

    /// The `part` of `text` with its secrets masked, even those that reach beyond it. `None` if it
    /// has none.
    pub fn mask_part(&self, text: &[u8], part: Range<usize>) -> Option<Vec<u8>> {
        let mut spans = self.spans(text);
        spans.retain(|span| span.end > part.start && span.start < part.end);
        if spans.is_empty() {
            return None;
        }
        let mut masked = Vec::new();
        let mut copied = part.start;
        for span in spans {
            masked.extend_from_slice(&text[copied..span.start.max(copied)]);
            masked.extend_from_slice(MASK.as_bytes());
            copied = span.end.min(part.end);
        }
        masked.extend_from_slice(&text[copied..part.end]);
        Some(masked)
    }

    pub fn mask(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.mask_part(text, 0..text.len())
    }

    pub fn mask_str(&self, text: &str) -> String {
        self.mask(text.as_bytes())
            .map_or_else(|| text.to_owned(), |masked| String::from_utf8_lossy(&masked).into_owned())
    }

    /// Masks the users' text in an event, and says whether there was any to mask.
    pub fn mask_event(&self, event: &mut Value) -> bool {
        let mut changed = false;
        strings::visit_text(event, |text| {
            let masked = self.mask_str(text);
            changed |= masked != *text;
            *text = masked;
        });
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn well_known_shapes_are_masked() {
        let filler = "aB3".repeat(20);
        let tokens = [
            "ghp_",
            "github_pat_",
            "glpat-",
            "sk-ant-",
            "sk-",
            "sk_live_",
            "xoxb-",
            "npm_",
            "hf_",
            "pypi-",
        ];
        let mut cases: Vec<_> = tokens
            .iter()
            .map(|prefix| (format!("a {prefix}{filler} b"), "a [redacted] b"))
            .collect();
        cases.extend([
            (format!("AKIA{}", "Q7".repeat(8)), "[redacted]"),
            (format!("\x1b[31msk-{filler}\x1b[0m"), "\x1b[31m[redacted]\x1b[0m"),
            (format!("a\\nhf_{filler}"), "a\\n[redacted]"),
            (format!("AIza{}", &filler[..35]), "[redacted]"),
            (format!("eyJ{filler}.eyJ{filler}.{filler}"), "[redacted]"),
            (
                format!("-----BEGIN RSA {0}-----\nabc\n-----END RSA {0}-----\nx", "PRIVATE KEY"),
                "[redacted]\nx",
            ),
            ("postgres://app:p@ss@db/x".into(), "postgres://app:[redacted]@db/x"),
            (format!("https://{filler}@host/x"), "https://[redacted]@host/x"),
            (
                "https://h/x?a=1&access_token=abcdef12&b=2".into(),
                "https://h/x?a=1&access_token=[redacted]&b=2",
            ),
            (
                "-H 'Authorization: Basic YWJjOmRlZg=='".into(),
                "-H 'Authorization: Basic [redacted]'",
            ),
            (format!("Bearer {filler}"), "Bearer [redacted]"),
            (format!("hooks.slack.com/services/{filler}"), "hooks.slack.com/services/[redacted]"),
            (
                "DB_PASSWORD=hunter22 run --token=abcdef12".into(),
                "DB_PASSWORD=[redacted] run --token=[redacted]",
            ),
        ]);
        for (text, masked) in cases {
            assert_eq!(Masker::new([]).mask_str(&text), masked);
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let texts = [
            "task-management-system-overview-document",
            "ssh://git@host:22/x",
            "http://h:80/a@b",
            "API_TOKEN=$TOKEN",
            "Bearer tokens expire",
        ];
        for text in texts {
            assert_eq!(Masker::new([]).mask_str(text), text);
        }
    }

    #[test]
    fn variables_count_by_their_names() {
        for name in ["GH_TOKEN", "db_password", "AWS_SECRET_ACCESS_KEY", "API_TOKENS", "MYSQL_PWD"]
        {
            assert!(is_secret_variable(name, "abcdef"), "{name}");
        }
        for name in [
            "PWD",
            "PATH",
            "SSH_AUTH_SOCK",
            "GIT_AUTHOR_NAME",
            "TOKEN_FILE",
            "KEYBOARD",
            "GIT_CONFIG_KEY_0",
        ] {
            assert!(!is_secret_variable(name, "abcdef"), "{name}");
        }
    }

    #[test]
    fn a_secret_across_a_cut_leaves_no_half() {
        let masker = Masker::new(["hunter22".to_owned()]);
        assert_eq!(masker.mask_part(b"a hunter22 b", 0..5).unwrap(), b"a [redacted]");
        assert_eq!(masker.mask_part(b"a hunter22 b", 5..12).unwrap(), b"[redacted] b");
    }
}
