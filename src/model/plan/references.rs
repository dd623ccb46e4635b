//! Finding the tasks and phases that a piece of prose names: `T003-T005`, `Phases 2 and 3`, `US1`.

use std::collections::HashMap;

use super::node::Node;
use super::pattern::pattern;
use super::title::{self, Unit, normal};

pattern!(MENTION =
    r"(?:\b(?P<word>tasks?|steps?|phases?|stages?|milestones?|waves?|(?:user )?stor(?:y|ies)|(?-i:US|T))[ #-]?|\b)"
    r"(?P<value>\d+(?:\.\d+)*[a-z]?)\b"
);
pattern!(RANGE = r"^ *(?:-|–|—|~|\.\.+|to|through) *$");
pattern!(LIST = r"^[ ,/+&]*(?:and|or)? *$");

/// The numbers that a mention is looked up among.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Series {
    Of(Unit),
    Story,
}

/// What a piece of prose names.
#[derive(Default)]
pub(super) struct Mentioned {
    pub nodes: Vec<usize>,
    /// Mentions, as written, that name nothing in the plan.
    pub unknown: Vec<String>,
}

pub(super) struct References<'n> {
    nodes: &'n [Node],
    numbers: HashMap<(Series, String), Vec<usize>>,
    /// The phases by the first word of their names, such as `Setup`.
    phases: HashMap<&'n str, Vec<usize>>,
    titles: HashMap<String, usize>,
}

impl<'n> References<'n> {
    pub fn new(nodes: &'n [Node], first: usize) -> Self {
        let mut all =
            Self { nodes, numbers: HashMap::new(), phases: HashMap::new(), titles: HashMap::new() };
        for (n, node) in nodes.iter().enumerate().skip(first) {
            all.titles
                .extend(node.id.iter().chain([&node.item.title]).map(|name| (normal(name), n)));
            let Some(number) = &node.number else { continue };
            all.add(Series::Of(number.unit), number.value.clone(), n);
            let name = title::split_number(&node.item.title).map_or("", |(_, name)| name);
            all.titles.entry(normal(name)).or_insert(n);
            if number.unit == Unit::Phase {
                title::stories(name).for_each(|story| all.add(Series::Story, story, n));
                all.phases.entry(words(name).next().unwrap_or_default()).or_default().push(n);
            }
        }
        all
    }

    fn add(&mut self, series: Series, value: String, n: usize) {
        let nodes = self.numbers.entry((series, value)).or_default();
        if nodes.last() != Some(&n) {
            nodes.push(n);
        }
    }

    /// The node with this number. Where numbers begin anew in each phase, it is the last one that
    /// is not after `near`.
    fn find(&self, series: Series, value: &str, near: usize) -> Option<usize> {
        let others: &[Unit] = match series {
            Series::Of(Unit::Task | Unit::Id) => &[Unit::Task, Unit::Id, Unit::Bare],
            Series::Of(Unit::Bare) => &[Unit::Task, Unit::Id, Unit::Step, Unit::Phase],
            Series::Of(Unit::Phase) => &[Unit::Bare],
            _ => &[],
        };
        let mut all = [series].into_iter().chain(others.iter().copied().map(Series::Of));
        let found = all.find_map(|series| self.numbers.get(&(series, title::value(value))))?;
        let n = found[found.partition_point(|&n| n <= near).saturating_sub(1)];
        // `Phase 2` may mean the heading `2.`, but not the task `2.`.
        let is_phase = self.nodes[n].item.is_heading
            || self.numbers.contains_key(&(series, title::value(value)));
        (is_phase || series != Series::Of(Unit::Phase)).then_some(n)
    }

    /// The nodes that `text` names by number. A number with no word before it counts only in a list
    /// or a range, or with `is_list` at the start of the text.
    pub fn by_number(&self, text: &str, near: usize, is_list: bool) -> Mentioned {
        let mut mentioned = Mentioned::default();
        let mut series = is_list.then_some(Series::Of(Unit::Bare));
        let mut previous: Option<usize> = None;
        let mut end = 0;
        for found in MENTION.captures_iter(text) {
            let whole = found.get_match();
            let between = &text[end..whole.start()];
            end = whole.end();
            let is_range = RANGE.is_match(between);
            series = match found.name("word") {
                Some(word) => Some(series_of(word.as_str())),
                // In `US1-004` the second number is a part of a name, and no end of a range.
                None if series == Some(Series::Story) && found["value"].starts_with('0') => None,
                None => series.filter(|_| is_range || LIST.is_match(between)),
            };
            let Some(series) = series else { continue };
            let node = self.find(series, &found["value"], near);
            match (previous.filter(|_| is_range), node) {
                (Some(first), Some(last)) => mentioned.nodes.extend(self.between(first, last)),
                (_, None) => mentioned.unknown.push(whole.as_str().to_owned()),
                _ => {}
            }
            mentioned.nodes.extend(node);
            previous = node;
        }
        mentioned
    }

    /// The nodes between two that are numbered as they are.
    fn between(&self, first: usize, last: usize) -> impl Iterator<Item = usize> {
        let form = |n: usize| {
            self.nodes[n]
                .number
                .as_ref()
                .map(|number| (number.unit, number.value.matches('.').count()))
        };
        (first + 1..last).filter(move |&n| form(n) == form(first))
    }

    /// The tasks that `text` names, or else the phases: `Setup (T001-T004)` means those four tasks.
    pub fn in_sentence(&self, text: &str) -> Vec<usize> {
        let is_dotted_first =
            text.trim_start().split(' ').next().is_some_and(|word| word.contains('.'));
        let mut nodes = self.by_number(text, 0, is_dotted_first).nodes;
        if nodes.iter().any(|&n| !self.nodes[n].item.is_heading) {
            nodes.retain(|&n| !self.nodes[n].item.is_heading);
        }
        if nodes.is_empty() {
            let named = words(text).filter_map(|word| self.phases.get(word));
            nodes.extend(named.filter(|phases| phases.len() == 1).flatten());
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The node whose whole title, or title after its number, is `text`.
    pub fn by_title(&self, text: &str) -> Option<usize> {
        self.titles.get(&normal(text)).copied().filter(|_| !text.trim().is_empty())
    }
}

/// Whether `text` begins with a numbered task or phase.
pub(super) fn begins_with_mention(text: &str) -> bool {
    let found = MENTION.captures(text.trim_start());
    found.is_some_and(|found| {
        found.get_match().start() == 0
            && (found.name("word").is_some() || found["value"].contains('.'))
    })
}

fn series_of(word: &str) -> Series {
    match word.to_lowercase().trim_end_matches('s') {
        "t" => Series::Of(Unit::Id),
        "task" => Series::Of(Unit::Task),
        "step" => Series::Of(Unit::Step),
        "phase" | "stage" | "milestone" | "wave" => Series::Of(Unit::Phase),
        _ => Series::Story,
    }
}

/// The words that could be a phase's name. `User` only begins "User Story".
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3 && *word != "User")
}
