//! What a title says besides its words: a number such as `T012` or `Phase 2`, and marks such as `[P]`.

use unicode_normalization::UnicodeNormalization;

use super::pattern::pattern;
use crate::model::text::{head, one_line};

/// What a number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    /// `T012`
    Id,
    /// `Task 3`
    Task,
    /// `Step 3`
    Step,
    /// `Phase 3`, `Milestone 3` and the like.
    Phase,
    /// `3.` or `3.1`
    Bare,
}

/// The number that a title begins with.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Number {
    pub unit: Unit,
    /// In lower case and without leading zeros: `12a` for `T012a`.
    pub value: String,
    /// As the title has it: `T012a`.
    pub written: String,
}

pattern!(NUMBER =
    r"^(?:(?:\d+(?:\.\d+)*\.? +)?(?:"
    r"(?P<task>task|tarea|tarefa|tâche|aufgabe|任务|任務|タスク|Задача)"
    r"|(?P<step>step|paso|passo|schritt|étape|Étape|步骤|步驟|ステップ|Шаг)"
    r"|phase|stage|milestone|sprint|week|day|wave|part|chunk|batch|iteration"
    r"|fase|etapa|阶段|階段|フェーズ|Фаза|Этап"
    r")(?:[ #-]*(?P<named>\d+(?:\.\d+)*[a-z]?)| (?P<letter>(?-i:[IVX]+|[A-Z](?:-?\d+|\.\d+)?)))\b"
    r"|(?-i:T)-?(?P<id>\d+(?:\.\d+)*[a-z]?)\b"
    r"|第(?P<chinese>\d+|一|二|三|四|五|六|七|八|九|十)(?:阶段|階段)"
    r"|(?P<dotted>\d{1,3}(?:\.\d{1,3})+[a-z]?)[.):*]*(?: |$)"
    r"|(?P<whole>\d{1,3}[a-z]?)(?:[.)]\** |、))"
);
pattern!(
    /// Boxes, tags, emphasis and emoji, which may come before a number.
    LEAD = r"^(?:\[(?:[ x~-]|P|US\d+)\]|[ *_~`\[]|(?u:[\u{2190}-\u{2bff}\u{fe0f}\u{200d}\u{1f000}-\u{1faff}]))*"
);
pattern!(DONE =
    r"✅|✔|✓|☑|\[x\]|^~~|[(\[](?:done|completed?|finished|shipped|已完成)[)\]]"
    r"|(?: - |—|–) *\**(?:done|completed?)\**$|(?-i:\b(?:DONE|COMPLETED?))\**$"
);
pattern!(
    /// A mark that is a word of the sentence: "Show a ✓ beside it", "Move the order to COMPLETED".
    MARK_AS_WORD = r"\b(?:an?|the|with|as|is|to|into|from|and|or|when|state|status|mark(?:ed)?) "
    r"[`*]*(?:✅|✔|✓|☑|\[x\]|(?-i:DONE|COMPLETED?))"
);
pattern!(
    OTHER_MARKS =
        r"\[(?:[ ~-]|P|US\d+)\]|~~|\(P\)|(?u:[\u{fe0f}\u{23f3}\u{2b1c}\u{1f6a7}\u{1f504}])"
);
pattern!(PARALLEL = r"\[P\]|(?-i:\(P\))|[(\[](?:can run )?(?:in )?parallel(?:izable)?[)\]]");
pattern!(STORY = r"\b(?:story +|(?-i:US)-?)(\d+)");

/// A name without regard to its spacing, emphasis, case and Unicode form.
pub fn normal(text: &str) -> String {
    one_line(&text.replace(['`', '*'], "")).to_lowercase().nfc().collect()
}

/// A title that is bold as a whole, without that emphasis.
pub(super) fn without_bold(title: &str) -> &str {
    let inner = title.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    inner.filter(|inner| !inner.trim().is_empty() && !inner.contains("**")).unwrap_or(title)
}

/// A number's value as it is compared.
pub(super) fn value(written: &str) -> String {
    let zeros = written.len() - written.trim_start_matches('0').len();
    let is_digit_next = written[zeros..].starts_with(|c: char| c.is_ascii_digit());
    written[if is_digit_next { zeros } else { zeros.saturating_sub(1) }..].to_lowercase()
}

/// The number that a title begins with, and the rest of the title.
pub(super) fn split_number(title: &str) -> Option<(Number, &str)> {
    let title = &title[LEAD.find(title)?.end()..];
    let found = NUMBER.captures(title)?;
    let has = |name| found.name(name).is_some();
    let unit = match () {
        () if has("task") => Unit::Task,
        () if has("step") => Unit::Step,
        () if has("id") => Unit::Id,
        () if has("dotted") || has("whole") => Unit::Bare,
        () => Unit::Phase,
    };
    let groups = ["named", "letter", "id", "chinese", "dotted", "whole"];
    let digits = groups.iter().find_map(|name| found.name(name))?;
    let written = if has("chinese") { &found[0] } else { &title[..digits.end()] };
    let number = Number { unit, value: value(digits.as_str()), written: written.to_owned() };
    let is_separator = |c: char| c.is_whitespace() || ".:)]*`-–—：".contains(c);
    Some((number, title[found[0].len()..].trim_start_matches(is_separator)))
}

/// Whether a title is marked as finished by other means than a box: `✅`, `(done)`, a strike-through.
pub(super) fn is_marked_done(title: &str) -> bool {
    let name = split_number(title).map_or(title, |(_, name)| name);
    DONE.is_match(title) && !MARK_AS_WORD.is_match(name) || name.starts_with("~~")
}

pub(super) fn is_marked_parallel(title: &str) -> bool {
    PARALLEL.is_match(title)
}

/// The numbers of the user stories that a title names.
pub(super) fn stories(title: &str) -> impl Iterator<Item = String> {
    STORY.captures_iter(title).map(|found| value(&found[1]))
}

/// What stays of a title when its task is renumbered or marked.
#[derive(Debug, PartialEq)]
pub struct Wording {
    /// The task's number. A phase's is part of its words, since `Week 2: Report` is not `Week 1: Report`.
    pub number: Option<String>,
    /// In [`normal`] form.
    pub words: String,
}

impl Wording {
    pub fn of(title: &str) -> Self {
        let unmarked = DONE.replace_all(title, "");
        let unmarked = OTHER_MARKS.replace_all(&unmarked, "");
        match split_number(&unmarked) {
            Some((number, rest)) if number.unit != Unit::Phase && !rest.trim().is_empty() => {
                Self { number: Some(number.value), words: normal(rest) }
            }
            _ => Self { number: None, words: normal(&unmarked) },
        }
    }

    /// Whether the two are one numbered task, but for a remark after its words: `T001 Add it (see #12)`.
    pub fn differs_by_remark(&self, other: &Self) -> bool {
        let has_remark = |longer: &Self, shorter: &Self| {
            let added = longer.words.strip_prefix(shorter.words.trim_end_matches('.'));
            added.is_some_and(|added| !added.trim_start().starts_with(char::is_alphanumeric))
        };
        self.number.is_some()
            && self.number == other.number
            && (has_remark(self, other) || has_remark(other, self))
    }
}

/// The start of a long line, as a title: its first clause, or else its first words.
///
/// No word of ASCII is cut, since the masker would not know half a secret.
pub(super) fn shortened(line: &str) -> String {
    const SHORTEST: usize = 30;
    const LONGEST: usize = 140;
    let start = head(line, LONGEST);
    let is_balanced = |text: &str| {
        text.matches('`').count().is_multiple_of(2)
            && text.matches("**").count().is_multiple_of(2)
            && text.matches('(').count() == text.matches(')').count()
    };
    let clause_ends = [". ", ": ", "; ", " — ", " – ", " - ", "。", "：", "；"]
        .iter()
        .flat_map(|mark| start.match_indices(mark))
        .map(|(at, _)| at)
        .filter(|&at| at >= SHORTEST && is_balanced(&start[..at]) && !start[..at].ends_with(".g"));
    if let Some(end) = clause_ends.min() {
        return start[..end].to_owned();
    }
    let end = start.rfind(|c: char| c == ' ' || !c.is_ascii()).unwrap_or(0);
    format!("{}…", start[..end].trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_told_from_words() {
        for (title, expected) in [
            ("T012a [P] Add it", Some((Unit::Id, "12a"))),
            ("**[P] T001**: Add it", Some((Unit::Id, "1"))),
            ("✅ Phase 0: Prepare", Some((Unit::Phase, "0"))),
            ("3. Phase 1：基础", Some((Unit::Phase, "1"))),
            ("Task 2.10 - Add it", Some((Unit::Task, "2.10"))),
            ("Task N-1: Verify", Some((Unit::Task, "n-1"))),
            ("**Step 3: Commit**", Some((Unit::Step, "3"))),
            ("1.2 Add it", Some((Unit::Bare, "1.2"))),
            ("4. Add it", Some((Unit::Bare, "4"))),
            ("404 page", None),
            ("Task Breakdown", None),
            ("Partial refunds", None),
            ("Tidy up", None),
        ] {
            let number = split_number(title).map(|(number, _)| number);
            let found = number.as_ref().map(|number| (number.unit, number.value.as_str()));
            assert_eq!(found, expected, "{title}");
        }
    }

    #[test]
    fn a_long_line_is_cut_between_words() {
        let secret = "k".repeat(200);
        assert_eq!(shortened(&format!("Rotate the key {secret}")), "Rotate the key…");
        let two = format!("Move the invoices to the new table. Then {secret}");
        assert_eq!(shortened(&two), "Move the invoices to the new table");
    }
}
