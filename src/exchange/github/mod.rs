//! A GitHub repository's issues, as far as they have changed since the last import.
//!
//! An [`ImportMark`] says what the board has already. It moves only over what has arrived whole.
//! Say that issues 1 to 4 were last changed in that order, and GitHub fails on a part of the list:
//!
//! | What fails | Imported | The next import reads |
//! |---|---|---|
//! | The labels of 2 | 1, 3, 4 | 2, by its number, and what changes later |
//! | All of 2, so that its number is not known | 1, 3, 4 | The list from 1 on |
//! | The page with 3 and 4 | 1, 2 | The list from 2 on |

mod repository;

use std::collections::{BTreeMap, BTreeSet};

pub use repository::Repository;
use repository::{Node, PAGE_SIZE, Page};
use serde::Deserialize;
use serde_json::Value;

use super::fields::Fields;
use super::merge::ImportCounts;
use super::{ImportFormat, Input, forge};
use crate::error::{Code, Error, Result};
use crate::model::Time;
use crate::store::local::ImportMark;

/// How long a change may take to show in GitHub's lists, in seconds.
const LAG: i64 = 60;

/// How far a reading of the issues got.
pub struct Reading {
    mark: ImportMark,
    /// Issues that were last changed before this time were not listed.
    pub since: Option<Time>,
    /// The issues that arrived whole.
    numbers: BTreeSet<u64>,
    /// Why some may be missing.
    pub failure: Option<Error>,
}

impl Reading {
    /// The mark for the next import, once `input` has been written with the result `counts`.
    ///
    /// An issue that was left out or is broken stays pending, and so does one that links to an issue
    /// without a card: neither need change again before it can be imported.
    pub fn next_mark(&self, input: &Input, counts: &ImportCounts) -> ImportMark {
        let broken: BTreeSet<_> = counts.broken.iter().map(|record| &record.place).collect();
        let written = input.items.iter().filter(|item| !broken.contains(&item.place));
        let written = written.filter_map(|item| item.key.parse().ok()).collect();
        // A link into another repository has an address for a key, and will never have a card.
        let unlinked =
            counts.missing_links.iter().filter(|(_, target)| target.parse::<u64>().is_ok());
        let mut mark = self.mark.clone();
        mark.pending.extend(self.numbers.difference(&written));
        mark.pending.extend(unlinked.filter_map(|(key, _)| key.parse::<u64>().ok()));
        mark
    }
}

struct Reader<'a> {
    repository: &'a Repository,
    progress: &'a dyn Fn(usize, usize),
    /// Whatever changed before this time is in the lists that this reading gets.
    horizon: Option<Time>,
    mark: ImportMark,
    issues: BTreeMap<u64, Value>,
    /// What was wrong with each issue that has not arrived whole. The key 0 is for those without a number.
    problems: BTreeMap<u64, String>,
}

/// Reads the issues that `mark` does not cover, until all have come or GitHub stops answering.
pub fn read(
    repository: &Repository,
    mut mark: ImportMark,
    progress: &dyn Fn(usize, usize),
) -> Result<(Input, Reading)> {
    let mut first = repository.changed_issues(mark.issues_since, &Value::Null)?;
    if mark.repository.is_none() || mark.repository != first.about.identity {
        if mark.issues_since.is_some() {
            first = repository.changed_issues(None, &Value::Null)?;
        }
        mark = ImportMark { repository: first.about.identity.clone(), ..ImportMark::default() };
    }
    let mut input = Input::new(ImportFormat::GitHub);
    input.private_repository = first.about.private_address.take();
    let since = mark.issues_since;
    let horizon = first.about.time.map(|at| Time(at.0 - LAG));
    let mut reader = Reader {
        repository,
        progress,
        horizon,
        mark,
        issues: BTreeMap::new(),
        problems: BTreeMap::new(),
    };
    let stop = reader.read_all(first).err();
    let problem = reader.problems.last_key_value().map(|(number, problem)| {
        let issue = if *number == 0 { "an issue".into() } else { format!("issue {number}") };
        Error::new(Code::CannotTell, format!("GitHub failed on {issue}: {problem}"))
    });
    let numbers = reader.issues.keys().copied().collect();
    for (number, issue) in reader.issues {
        input.add(format!("issue {number}"), Fields::of(issue).and_then(forge::github));
    }
    Ok((input, Reading { mark: reader.mark, since, numbers, failure: stop.or(problem) }))
}

impl Reader<'_> {
    fn read_all(&mut self, first: Page) -> Result<()> {
        // The first import gets each comment with its issue.
        let comments_since = self.mark.comments_since;
        self.mark.comments_since = comments_since.or(self.horizon);
        self.read_changed(first)?;
        if let Some(since) = comments_since {
            // GitHub does not promise that editing a comment counts as a change to its issue.
            let commented = self.repository.commented_issues(since)?;
            self.mark.pending.extend(commented.iter().filter(|it| !self.issues.contains_key(it)));
            self.mark.comments_since = self.horizon.or(comments_since);
        }
        self.read_pending()
    }

    fn read_changed(&mut self, mut page: Page) -> Result<()> {
        let since = self.mark.issues_since;
        let mut has_gap = false;
        loop {
            for node in page.nodes {
                let changed = Time::deserialize(&node.fields["updatedAt"]).ok();
                let Some(number) = node.fields["number"].as_u64() else {
                    has_gap |= node.problem.is_some();
                    self.problems.extend(node.problem.map(|problem| (0, problem)));
                    continue;
                };
                self.take(number, node)?;
                if !has_gap {
                    self.move_mark(changed.min(self.horizon));
                }
                (self.progress)(self.issues.len(), self.issues.len().max(page.total));
            }
            let Some(after) = page.next else { break };
            page = self.repository.changed_issues(since, &after)?;
        }
        if !has_gap {
            self.move_mark(self.horizon);
        }
        Ok(())
    }

    fn move_mark(&mut self, to: Option<Time>) {
        self.mark.issues_since = to.or(self.mark.issues_since);
    }

    /// This is also a second try for the issues that have just failed.
    fn read_pending(&mut self) -> Result<()> {
        let pending: Vec<_> = self.mark.pending.iter().copied().collect();
        for numbers in pending.chunks(PAGE_SIZE) {
            for (number, node) in numbers.iter().zip(self.repository.issues(numbers)?) {
                self.take(*number, node)?;
            }
        }
        Ok(())
    }

    /// Keeps an issue if it is whole, since a missing field would read as one that was emptied.
    fn take(&mut self, number: u64, mut node: Node) -> Result<()> {
        self.mark.pending.insert(number);
        if node.fields.is_object() {
            self.repository.complete_comments(&mut node)?;
        }
        if let Some(problem) = node.problem {
            self.problems.insert(number, problem);
            return Ok(());
        }
        self.mark.pending.remove(&number);
        self.problems.remove(&number);
        if node.fields.is_object() {
            self.issues.insert(number, node.fields);
        }
        Ok(())
    }
}
