//! The order that a plan states in words: in a task's own text, or in a section on dependencies.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::node::{Node, Problem};
use super::outline::{Outline, indent};
use super::pattern::pattern;
use super::references::{References, begins_with_mention};
use super::title::{Unit, split_number};
use crate::model::text::head;

/// Links that the words may state. Two ranges in one sentence multiply.
const MOST_LINKS: usize = 200_000;

pattern!(FIELD =
    r"(?:^[ \t>+_-]*|\| *|\()(?P<name>depends(?: on)?|dependenc(?:y|ies)|deps|blocked by|prerequisites?|requires|needs|after|依赖|依存)"
    r" *(?::|：) *\[?(?P<value>(?u:[^|])*)"
);
pattern!(
    NOTHING = r"^(?:none|nothing|no *(?:[.,(]|$)|no (?:other |hard )?(?:dep|block|prereq|task)|n/a|-+ *$|—|无|なし)"
);
pattern!(ONLY_NUMBERS = r"^(?:\d[a-z]\b|[\d.,&+ #-]|and)*(?:$|[(\]_])");
pattern!(BULLET = r"^[ \t]*[-*+] +(?P<text>(?u:[^\[].*))");
pattern!(PHRASE = r"\b(?:(?P<definite>depends? on|blocked by)|after|requires|needs) +");
pattern!(PHRASE_END = r"[();]|\. | - | – |—|parallel|\bblocks\b|\bbefore\b");
pattern!(SECTION = r"dependenc|\border(?:ing)?\b|parallel|execution strategy|依赖|依存|相依");
pattern!(ASIDE = r"example|team");
pattern!(CLAUSE_END = r"\. |;| - | – | — |,? but ");
pattern!(VERB =
    r"(?P<after>\b(?:depends?(?: only)? (?:up)?on|dependent on|requires?|needs?|after|blocked by|builds? (?:up)?on|extends)\b|←|依赖于?|相依於)"
    r"|(?P<before>\b(?:blocks?|before|enables|unblocks)\b|(?:-|=|─)+(?:>|►|▶|→)|→)|(?P<beside>\bparallel)"
);
pattern!(
    HEDGE =
        r"\b(?:no|not|cannot|never|may|or|if|recommend\w*|suggest\w*|optional\w*|ideally)\b|n't"
);
pattern!(EVERYTHING = r"\b(?:all|every\w*|whichever|desired|previous)\b");
pattern!(DIAGRAM_NODE = r#"(\w+)(?:[\[({]+((?u:[^\]}])*)[\]})]+)?"#);

/// One node waits for another.
pub(super) struct Link {
    pub waiter: usize,
    pub blocker: usize,
    pub line: usize,
}

#[derive(Default)]
pub(super) struct Stated {
    pub links: Vec<Link>,
    /// Nodes whose links are all that they wait for among their siblings.
    pub complete: HashSet<usize>,
    /// Sets of nodes that may run at the same time.
    pub parallel: Vec<Vec<usize>>,
    /// The order is in a drawing that was not understood.
    pub has_unread_drawing: bool,
    pub warnings: Vec<Problem>,
}

/// What the plan says of the nodes from `first` on. The one before is the document's title.
pub(super) fn read(outline: &Outline<'_>, nodes: &[Node], first: usize) -> Result<Stated, Problem> {
    let references = References::new(nodes, first);
    let mut reader = Reader { outline, nodes, references, stated: Stated::default(), line: 0 };
    for n in first..nodes.len() {
        reader.read_own_text(n)?;
    }
    for section in order_sections(outline, &nodes[first..]) {
        reader.read_section(section)?;
    }
    Ok(reader.stated)
}

/// The lines under each heading such as "Dependencies" that is no card, nor in a task.
fn order_sections(outline: &Outline<'_>, nodes: &[Node]) -> Vec<Range<usize>> {
    let cards: HashMap<_, _> =
        nodes.iter().map(|node| (node.block, node.item.is_heading)).collect();
    let in_task = outline.within(|n| cards.get(&n) == Some(&false));
    let mut sections = Vec::<Range<usize>>::new();
    for (n, block) in outline.blocks.iter().enumerate() {
        let is_prose = !in_task[n] && !cards.contains_key(&n) && outline.title != Some(n);
        let is_inner = sections.last().is_some_and(|outer| outer.contains(&block.lines.start));
        let is_on_order = || SECTION.is_match(block.title) && !ASIDE.is_match(block.title);
        if block.is_heading() && is_prose && !is_inner && is_on_order() {
            sections.push(outline.section(n));
        }
    }
    sections
}

struct Reader<'a, 't> {
    outline: &'a Outline<'t>,
    nodes: &'a [Node],
    references: References<'a>,
    stated: Stated,
    /// The line being read, counted from 1.
    line: usize,
}

fn without_emphasis(text: &str) -> String {
    text.replace(['*', '`'], "")
}

impl Reader<'_, '_> {
    fn link(&mut self, waiters: &[usize], blockers: &[usize]) -> Result<(), Problem> {
        if self.stated.links.len() + waiters.len() * blockers.len() > MOST_LINKS {
            return Err((
                self.line,
                format!("the plan is over the limit of {MOST_LINKS} dependencies"),
            ));
        }
        for &waiter in waiters {
            let links = blockers.iter().map(|&blocker| Link { waiter, blocker, line: self.line });
            self.stated.links.extend(links);
        }
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        self.stated.warnings.push((self.line, warning));
    }

    fn warn_of_unknown(&mut self, unknown: &[String]) {
        for name in unknown {
            self.warn(format!("the plan has no {name}, so nothing waits for it"));
        }
    }

    /// Reads `(depends on T001)` in a title, and `Blocked by: Task 2` in a body.
    fn read_own_text(&mut self, n: usize) -> Result<(), Problem> {
        let item = &self.nodes[n].item;
        // A field with no value has it in the list below. This is its name, and that list's least indent.
        let mut listing: Option<(String, usize)> = None;
        for line in item.line..=item.last_line {
            let written = self.outline.lines[line - 1];
            if written.fence.is_some() {
                continue;
            }
            self.line = line;
            let text = without_emphasis(written.text);
            if let Some((name, least_indent)) = &listing
                && let Some(bullet) = BULLET.captures(written.text)
                && indent(written.text) >= *least_indent
                && !FIELD.is_match(&text)
            {
                self.read_field(n, name, without_emphasis(&bullet["text"]).trim())?;
                continue;
            }
            listing.take_if(|_| !text.trim().is_empty());
            match FIELD.captures(&text) {
                Some(field) if field["value"].trim().is_empty() => {
                    let least_indent =
                        indent(written.text) + usize::from(BULLET.is_match(written.text));
                    listing = Some((field["name"].to_owned(), least_indent));
                }
                Some(field) => self.read_field(n, &field["name"], field["value"].trim())?,
                None => self.read_phrases(n, &text, line == item.line)?,
            }
        }
        Ok(())
    }

    fn read_field(&mut self, n: usize, name: &str, value: &str) -> Result<(), Problem> {
        if NOTHING.is_match(value) {
            self.stated.complete.insert(n);
            return Ok(());
        }
        let clause = CLAUSE_END.split(value).next().unwrap_or_default();
        // The other names are as often used for packages and requirements.
        let is_definite = name == "after"
            || ["depends", "blocked"].iter().any(|word| name.to_lowercase().starts_with(word));
        let is_list = is_definite || ONLY_NUMBERS.is_match(clause);
        let mut mentioned = self.references.by_number(clause, n, is_list);
        if mentioned.nodes.is_empty() {
            let whole = clause.trim_end_matches(['_', '.']);
            let names = [whole].into_iter().chain(whole.split([',', ')']));
            mentioned.nodes.extend(names.filter_map(|name| self.references.by_title(name)));
        }
        let is_understood = !mentioned.nodes.is_empty();
        if is_understood || is_definite {
            self.warn_of_unknown(&mentioned.unknown);
        }
        let is_everything = EVERYTHING.is_match(clause);
        if is_definite && !is_understood && mentioned.unknown.is_empty() && !is_everything {
            self.warn(format!("`{name}` names no task of the plan, so it stays in the text"));
        }
        // spec-kit says with `[P]` what may run at once, and its tasks name only some that they need.
        let is_id = self.nodes[n].number.as_ref().is_some_and(|number| number.unit == Unit::Id);
        let is_remark = is_id && self.line == self.nodes[n].item.line;
        if is_understood && mentioned.unknown.is_empty() && !is_everything && !is_remark {
            self.stated.complete.insert(n);
        }
        self.link(&[n], &mentioned.nodes)
    }

    fn read_phrases(&mut self, n: usize, text: &str, is_title: bool) -> Result<(), Problem> {
        for phrase in PHRASE.captures_iter(text) {
            let rest = head(&text[phrase.get_match().end()..], 400);
            if !begins_with_mention(rest) {
                continue;
            }
            let object = PHRASE_END.split(rest).next().unwrap_or_default();
            let mut mentioned = self.references.by_number(object, n, true);
            if is_title && phrase.name("definite").is_some() {
                self.warn_of_unknown(&mentioned.unknown);
            } else {
                // "Remove this after Task 9" does not make the task wait.
                mentioned.nodes.retain(|&blocker| blocker < n);
            }
            self.link(&[n], &mentioned.nodes)?;
        }
        Ok(())
    }

    fn read_section(&mut self, section: Range<usize>) -> Result<(), Problem> {
        let mut next = section.start;
        let lines = &self.outline.lines[section];
        for run in lines.chunk_by(|a, b| a.fence.is_some() == b.fence.is_some()) {
            let texts: Vec<_> = run.iter().map(|line| line.text).collect();
            self.line = next + 1;
            next += run.len();
            if run[0].fence.is_some() { self.read_code(&texts)? } else { self.read_prose(&texts)? }
        }
        Ok(())
    }

    fn read_prose(&mut self, lines: &[&str]) -> Result<(), Problem> {
        // In a table, the column that says what the first one's item waits for.
        let mut column = None;
        for line in lines {
            let text = without_emphasis(line);
            let text = text.trim().trim_start_matches(['-', '+', ' ']);
            if let Some(row) = text.strip_prefix('|') {
                let cells: Vec<_> = row.split('|').collect();
                let is_heading = |cell: &&str| FIELD.is_match(&format!("{}:", cell.trim()));
                column = cells.iter().position(is_heading).or(column);
                if let Some(cell) = column.and_then(|column| cells.get(column)) {
                    self.read_sentence(&format!("{} depends on {cell}", cells[0]))?;
                }
            } else {
                column = None;
                self.read_sentence(text)?;
            }
            self.line += 1;
        }
        Ok(())
    }

    /// Reads a line such as `US2 (P2): Can start after Setup - depends on US1`. A clause with no
    /// subject of its own has that of the line.
    fn read_sentence(&mut self, text: &str) -> Result<(), Problem> {
        let lead_end = [text.find(':'), VERB.find(text).map(|verb| verb.start())];
        let lead = &text[..lead_end.into_iter().flatten().min().unwrap_or(0)];
        let line_subject = self.references.in_sentence(lead);
        if HEDGE.is_match(lead) {
            return Ok(());
        }
        for clause in CLAUSE_END.split(text) {
            let verbs: Vec<_> = VERB.captures_iter(clause).collect();
            let Some(first) = verbs.first() else { continue };
            let mut subject = self.references.in_sentence(&clause[..first.get_match().start()]);
            if subject.is_empty() {
                subject.clone_from(&line_subject);
            }
            let mut start = 0;
            for (v, verb) in verbs.iter().enumerate() {
                let before = &clause[start..verb.get_match().start()];
                start = verb.get_match().end();
                if HEDGE.is_match(before) {
                    break;
                }
                let end = verbs.get(v + 1).map_or(clause.len(), |next| next.get_match().start());
                let words = &clause[start..end];
                let object = self.references.in_sentence(words);
                if verb.name("beside").is_some() {
                    // "T001-T005, parallel where marked" says no more than the marks do.
                    if !clause.contains("marked") && !clause.contains("[P]") {
                        self.stated.parallel.push([&subject[..], &object].concat());
                    }
                } else if verb.name("after").is_some() {
                    self.link(&subject, &object)?;
                    if !EVERYTHING.is_match(words) {
                        self.note_complete_phases(&subject, &object);
                    }
                } else if !object.is_empty() {
                    self.link(&object, &subject)?;
                    // In `A → B → C`, each is the subject of the next arrow.
                    subject = object;
                }
            }
        }
        Ok(())
    }

    /// A phase that is said to depend on other phases waits for no more than those.
    fn note_complete_phases(&mut self, waiters: &[usize], blockers: &[usize]) {
        let is_phase = |n: usize| {
            self.nodes[n].number.as_ref().is_some_and(|number| number.unit == Unit::Phase)
        };
        if let Some(&first) = blockers.first().filter(|&&first| is_phase(first)) {
            self.stated.complete.extend(waiters.iter().filter(|&&n| n > first && is_phase(n)));
        }
    }

    /// Reads Kiro's waves, a Mermaid graph, or lines with arrows. The first line is the fence.
    fn read_code(&mut self, lines: &[&str]) -> Result<(), Problem> {
        let code = lines[1..].join("\n");
        let json = serde_json::from_str(code.trim_end_matches(['`', '~', ' ', '\n']));
        if let Some(waves) =
            json.as_ref().ok().and_then(|json: &serde_json::Value| json["waves"].as_array())
        {
            return self.read_waves(waves);
        }
        let fence_line = self.line;
        let mut names = HashMap::new();
        let mut has_unread_branch = false;
        for line in &lines[1..] {
            self.line += 1;
            let links = self.stated.links.len();
            if lines[0].contains("mermaid") {
                self.read_sentence(&with_node_names(line, &mut names))?;
            } else {
                self.read_sentence(line)?;
            }
            let is_branch = line.contains(['├', '└', '┬', '┌']) || line.contains("+--");
            has_unread_branch |= is_branch && self.stated.links.len() == links;
        }
        if has_unread_branch && !self.references.in_sentence(&code).is_empty() {
            self.line = fence_line;
            self.stated.has_unread_drawing = true;
            self.warn(
                "this drawing is not understood; the order comes from the rest of the plan".into(),
            );
        }
        Ok(())
    }

    /// Each wave waits for the required tasks of the wave before it.
    fn read_waves(&mut self, waves: &[serde_json::Value]) -> Result<(), Problem> {
        let mut previous = Vec::new();
        for wave in waves {
            let names = wave["tasks"].as_array().or(wave.as_array()).into_iter().flatten();
            let names: Vec<_> = names.map(|name| name.to_string().replace('"', "")).collect();
            let mut mentioned = self.references.by_number(&names.join(", "), 0, true);
            self.warn_of_unknown(&mentioned.unknown);
            self.link(&mentioned.nodes, &previous)?;
            for &task in &mentioned.nodes {
                let around = std::iter::successors(Some(task), |&n| self.nodes[n].item.parent);
                self.stated.complete.extend(around);
            }
            mentioned.nodes.retain(|&n| !self.nodes[n].is_optional);
            if !mentioned.nodes.is_empty() {
                previous = mentioned.nodes;
            }
        }
        Ok(())
    }
}

/// A line of a Mermaid graph with each node's text in place of its name: `A --> B[Phase 2]` becomes
/// `Phase 1 --> Phase 2`. `names` remembers the texts.
fn with_node_names(line: &str, names: &mut HashMap<String, String>) -> String {
    let replace = |node: &regex::Captures<'_>| {
        if let Some(text) = node.get(2) {
            let text = text.as_str().trim_matches('"');
            let number = split_number(text).map(|(number, _)| number.written);
            names.insert(
                node[1].to_owned(),
                number.unwrap_or_else(|| text.replace([':', '-'], " ")),
            );
        }
        names.get(&node[1]).cloned().unwrap_or_else(|| node[1].to_owned())
    };
    DIAGRAM_NODE.replace_all(line, replace).into_owned()
}
