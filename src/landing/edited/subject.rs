//! Whether a trunk commit's message repeats the subject of one of the work's commits.

use std::cell::OnceCell;

use crate::error::Result;
use crate::git::Repo;
use crate::landing::history::History;
use crate::landing::sought::SoughtWork;

/// A shorter subject, such as "Fix", is in too many messages to say anything.
const SHORTEST_SUBJECT: usize = 5;

/// The subjects of the work's commits, read when they are first needed.
pub struct Subjects<'a> {
    repo: &'a Repo,
    history: &'a History,
    work: &'a SoughtWork<'a>,
    subjects: OnceCell<Vec<String>>,
}

impl<'a> Subjects<'a> {
    pub fn new(repo: &'a Repo, history: &'a History, work: &'a SoughtWork<'a>) -> Self {
        Self { repo, history, work, subjects: OnceCell::new() }
    }

    /// Whether the message of step `n`, or of a commit that it merged, has one of them.
    pub fn are_carried_by(&self, n: usize) -> Result<bool> {
        let subjects = self.subjects.get_or_init(|| self.read());
        if carries_any(&self.history.mainline().steps[n].message(self.repo)?, subjects) {
            return Ok(true);
        }
        for side in self.history.side_steps(self.repo, n)? {
            if carries_any(&side.message(self.repo)?, subjects) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read(&self) -> Vec<String> {
        let mut subjects = Vec::new();
        for own in &self.work.commits {
            if let Ok((_, message)) = self.repo.parents_and_message(own.commit) {
                subjects.extend(String::from_utf8_lossy(&message).lines().next().map(normalise));
            }
        }
        subjects
    }
}

/// Whether a line of `message` is one of `subjects`, as a squash or a cherry-pick leaves it: perhaps
/// after a bullet or a label, and perhaps before the number of a pull request.
fn carries_any(message: &str, subjects: &[String]) -> bool {
    let is_subject = |line: &str, subject: &String| {
        let Some(label) = line.strip_suffix(subject).map(str::trim) else { return false };
        subject.len() >= SHORTEST_SUBJECT
            && (label.is_empty() || label.ends_with(['*', '-', ':', ']']))
    };
    message.lines().map(normalise).any(|line| subjects.iter().any(|own| is_subject(&line, own)))
}

/// A line in lower case, without a closing full stop or `(#12)`.
fn normalise(line: &str) -> String {
    let title = line.rsplit_once(" (#").map_or(line, |(title, _)| title);
    title.trim().trim_end_matches('.').to_lowercase()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Add a cache (#12)", "Add a cache.", true)]
    #[case("Speed up\n\n* add a cache\n* Test it", "Add a cache", true)]
    #[case("feat(core): add a cache", "Add a cache", true)]
    #[case("Do not add a cache", "Add a cache", false)]
    #[case("Fix", "Fix", false)]
    fn subjects(#[case] message: &str, #[case] subject: &str, #[case] is_carried: bool) {
        assert_eq!(carries_any(message, &[normalise(subject)]), is_carried);
    }
}
