//! Secrets that a pattern recognises: by their own form, or by what surrounds them.

use std::ops::Range;
use std::sync::OnceLock;

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use super::generated::{is_generated, is_hexadecimal_key, runs};
use super::kind::TextKind;
use super::values::{is_placeholder, is_reference, is_stock_password, is_words};

/// One way in which secrets are written.
struct Shape {
    /// What it is called in a message.
    what: &'static str,
    /// Plain texts, of which every match contains one. Compiling a pattern is slow, so that is done
    /// only for a text that has one of them.
    markers: &'static [&'static str],
    /// Where it has groups, only the last one that matched is secret.
    pattern: &'static str,
    form: Form,
}

/// What a match must also be, to count as a secret.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Something that a machine made. In prose, words and placeholders do not count.
    Token,
    /// Something that a person may have chosen. In prose, only stock passwords do not count.
    Password,
    /// As `Password`, in a URL.
    UrlPassword,
    /// `USER:PASSWORD` in a URL, where the password has a slash. That may be a host, a port and a
    /// path too.
    UrlPasswordWithSlash,
    /// A header with key material after it.
    PrivateKey,
    /// Something that is looked for only in output and command lines.
    Printed,
}

const fn shape(
    what: &'static str,
    form: Form,
    markers: &'static [&'static str],
    pattern: &'static str,
) -> Shape {
    Shape { what, markers, pattern, form }
}

const fn token(markers: &'static [&'static str], pattern: &'static str) -> Shape {
    shape("an access token", Form::Token, markers, pattern)
}

const fn printed(markers: &'static [&'static str], pattern: &'static str) -> Shape {
    shape("a password", Form::Printed, markers, pattern)
}

const SHAPES: &[Shape] = &[
    token(
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?:gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20})\w*",
    ),
    token(&["glpat-", "gldt-", "glrt-", "glptt-"], r"gl(?:pat|dt|rt|ptt)-[\w.-]{20,}"),
    token(&["sk-"], r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    token(&["k_live_", "k_test_", "whsec_"], r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    token(&["AKIA", "ASIA"], r"\bA[KS]IA[A-Z0-9]{16}\b"),
    token(&["AIza"], r"AIza[\w-]{35}"),
    token(&["xox", "xapp-"], r"\b(?:xox[abeoprs]|xapp)-[\w-]{10,}"),
    token(&["hooks.slack.com"], r"hooks\.slack\.com/services/([\w/]{20,})"),
    token(&["npm_", "hf_"], r"\b(?:npm|hf)_[A-Za-z0-9]{30,}"),
    token(&["pypi-"], r"\bpypi-[\w-]{50,}"),
    token(&["eyJ"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
    token(
        &["uthorization", "UTHORIZATION"],
        r#"(?i)authorization\\?["']?\s*[:=]\s*\\?["']?(?:bearer|basic|digest|token|apikey|bot) +([\w.~+/=-]{8,})"#,
    ),
    token(&["Bearer "], r"Bearer +([\w.~+/=-]{20,})"),
    token(&["sig=", "ignature="], r#"(?i)[?&][\w-]*(?:sig|signature)=([^\s&#"']{6,})"#),
    token(URL_WITH_USER, r"https?:\\*/\\*/([\w.~%-]{16,})@"),
    // A whole key, whatever stands before each of its lines.
    shape(
        "a private key",
        Form::PrivateKey,
        &["PRIVATE KEY"],
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?-----END [A-Z ]*-----",
    ),
    // A key that is cut short: its header, perhaps fields such as `Proc-Type`, and lines of base64.
    shape(
        "a private key",
        Form::PrivateKey,
        &["PRIVATE KEY"],
        concat!(
            r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----",
            r"(?:(?:\s|\\[nr])+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)*",
            r"(?:(?:\s|\\[nr])*[A-Za-z0-9+/=]{16,}|\r?\n[^\n]{0,60}?[A-Za-z0-9+/=]{60,})+",
        ),
    ),
    shape(
        "a password in a URL",
        Form::UrlPassword,
        URL_WITH_USER,
        r#":\\*/\\*/[^\s/:?#"]*:([^\s/"`]+)@"#,
    ),
    shape(
        "a password in a URL",
        Form::UrlPasswordWithSlash,
        URL_WITH_USER,
        r#":\\*/\\*/[^\s/:@?#\["]*:([^\s"`@]*/[^\s"`@]*(?:@[^\s"`@/]*)*)@"#,
    ),
    shape(
        "a password",
        Form::Password,
        &["curl"],
        concat!(
            r"curl(?:[^\n|;]|\\\n)*?\s(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =]+)",
            r#"(?:"[^":\n]*:([^"\n]+)"|'[^':\n]*:([^'\n]+)'|[^\s:]*:([^\s"'`]+))"#,
        ),
    ),
    printed(
        &["pass", "token", "key", "secret"],
        concat!(
            r"--(?:[a-z]+-)*(?:password|passwd|passphrase|token|api-?key|secret|(?:secret|access)-key)",
            r#" +(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'-][^\s"']{3,}))"#,
        ),
    ),
    // A key as the user's name, with no password.
    printed(&["curl"], r#"curl[^\n|;]*? (?:-u|--user)[ =]*["']?([\w-]{12,}):(?:[\s"']|\z)"#),
    // Oracle's `USER/PASSWORD@DATABASE`.
    printed(
        &["jdbc:oracle:", "sqlplus", "expdp", "impdp"],
        r#"(?:jdbc:oracle:\w+:|(?:sqlplus|expdp|impdp)(?: +-\w+)* +["']?)[\w$#]+/(?:(\S+)@|([^\s"'@]+))"#,
    ),
    // In a connection string a password may have spaces. It follows another field, or precedes one.
    printed(
        &["assword", "ASSWORD", "Pwd", "pwd", "PWD"],
        concat!(
            r#"=[^;\s]*(?: [^;\s]+)*; ?(?i:password|pwd)=([^;\s"'{\\][^;\r\n"'\\]*)"#,
            r#"|\b(?:[Pp]assword|Pwd|pwd)=([^;\s"'{\\][^;\r\n"'\\]*); ?\w[\w ]*="#,
        ),
    ),
    printed(&["ookie: "], r#"(?i)cookie: +([\w.-]+=[^\r\n"']+)"#),
    printed(&["@tcp("], r"\w:([^\s:]+)@tcp\("),
    printed(&["machine "], r"machine +\S+\s+login +\S+\s+password +(\S+)"),
    printed(&["</"], r"(?i)<[\w:-]*(?:password|secret|token|api[_-]?key)>([^<\s]{3,})</"),
    // Kubernetes and others put the name and the value in two fields.
    printed(
        &["value", "Value"],
        concat!(
            r#"(?i)(?:name|key)[\\"']*[:=] *[\\"']*[\w./-]*"#,
            r"(?:password|passwd|_pass|_pwd|secret|token|authorization|(?:api|access|secret|private)[_-]?key)",
            r#"[\\"']*[,\s]+[\\"']*(?:parameter)?value[\\"']*[:=] *"#,
            r#"(?:"((?:[^"\\\n]|\\.)+)|\\"([^"\n]+)\\"|'([^'\n]+)|([^\s"'\\][^\s"']{2,}))"#,
        ),
    ),
    // The same in JSON, with the value first.
    printed(
        &["value", "Value"],
        concat!(
            r#"(?i)\{\s*"value": *"((?:[^"\\\n]|\\.)+)",\s*"(?:name|key)": *"[\w./-]*"#,
            r#"(?:password|passwd|_pass|_pwd|secret|token|authorization|(?:api|access|secret|private)[_-]?key)""#,
        ),
    ),
    // A block of YAML.
    printed(
        &[": |", ": >"],
        r"(?i)(?:password|secret|token|api[_-]?key): [|>][+-]?\r?\n +([^\r\n]+)",
    ),
];

/// The marker of credentials in a URL. It is in every e-mail address too, so it counts only in a
/// text that also has `://`, or JSON's escaped slashes.
const URL_WITH_USER: &[&str] = &["@"];

impl Shape {
    fn may_be_in(&self, text: &[u8], kind: TextKind) -> bool {
        let is_sought = self.form != Form::Printed || kind == TextKind::Output;
        is_sought
            && (self.markers != URL_WITH_USER
                || text.contains_str("://")
                || text.contains_str("\\/"))
            && self.markers.iter().any(|marker| text.contains_str(marker))
    }

    /// `whole` is the match that `value` is the secret part of.
    fn accepts(&self, whole: &[u8], value: &str, kind: TextKind) -> bool {
        match (self.form, kind) {
            (Form::PrivateKey, _) => is_mostly_base64(value),
            (Form::UrlPassword, _) if is_port_and_query(value) => false,
            (Form::UrlPasswordWithSlash, _) if is_port_and_path(whole, value) => false,
            (_, TextKind::Output) => !is_reference(value),
            (Form::Token | Form::Printed | Form::UrlPasswordWithSlash, TextKind::Prose) => {
                let has_long_run = runs(value).any(|run| run.len() >= 16 && !is_words(run));
                let is_key = has_long_run || is_generated(value, 8) || is_hexadecimal_key(value);
                is_key && !is_placeholder(value)
            }
            (Form::Password | Form::UrlPassword, TextKind::Prose) => {
                let is_described =
                    is_words(value) && value.rsplit(['-', '_']).any(is_stock_password);
                !is_placeholder(value) && !is_stock_password(value) && !is_described
            }
        }
    }
}

/// In `http://localhost:3000?email=ana@example.com`, what is between `:` and `@` is no password.
fn is_port_and_query(value: &str) -> bool {
    let after_port = value.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_port = (1..=5).contains(&(value.len() - after_port.len()));
    has_port && after_port.starts_with(['?', '#', ',', ';', ')'])
}

/// In `http://localhost:4873/v2/react@19`, what is between `:` and `@` is no password either.
fn is_port_and_path(url: &[u8], value: &str) -> bool {
    let path = value.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_port = (1..=5).contains(&(value.len() - path.len())) && path.starts_with(['/', '\\']);
    let before = &url[..url.len() - value.len() - "@".len()];
    let is_host = before.contains(&b'.') || before.ends_with(b"localhost:");
    is_port_and_query(value) || has_port && (is_host || is_words(path))
}

/// Whether what follows a key's header is key material, and not a sentence about the header.
fn is_mostly_base64(key: &str) -> bool {
    let body = key.split("-----").nth(2).unwrap_or_default().replace("\\n", "\n");
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let has_lines = body.contains('\n');
    let mut material = 0;
    for line in body.lines().map(str::trim) {
        let runs = line.split(|c| !is_base64(c));
        let fills_line = |run: &str| has_lines && run.len() == line.len();
        let of_key = runs.filter(|run| fills_line(run) || run.len() >= 16 && !is_words(run));
        material += of_key.map(str::len).sum::<usize>();
    }
    material > 0 && 3 * material >= body.trim().len()
}

pub fn has_marker(text: &[u8], kind: TextKind) -> bool {
    SHAPES.iter().any(|shape| shape.may_be_in(text, kind))
}

/// Where the secrets in `text` are, and what each is called.
pub fn find(text: &[u8], kind: TextKind) -> Vec<(Range<usize>, &'static str)> {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let mut found = Vec::new();
    for (shape, compiled) in SHAPES.iter().zip(&COMPILED) {
        if !shape.may_be_in(text, kind) {
            continue;
        }
        for groups in compiled.get_or_init(|| compile(shape.pattern)).captures_iter(text) {
            if let Some(secret) = groups.iter().flatten().last()
                && shape.accepts(&groups[0], &secret.as_bytes().to_str_lossy(), kind)
            {
                found.push((secret.range(), shape.what));
            }
        }
    }
    found
}

fn compile(pattern: &str) -> Regex {
    // A word also begins after a colour code or an escaped line end, which end in a letter.
    let pattern = match pattern.strip_prefix(r"\b") {
        Some(word) => format!(r"(?:\[[0-9;]*m|\\[nrt]|\b)({word})"),
        None => pattern.to_owned(),
    };
    RegexBuilder::new(&pattern).unicode(false).build().expect("the patterns are valid")
}
