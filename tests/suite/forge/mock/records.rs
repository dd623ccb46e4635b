//! What a forge keeps, in a form that suits both.

use jiff::Timestamp;

/// Whose token the client has.
pub const ME: &str = "ana";
/// A reviewer with write access.
pub const MAINTAINER: &str = "mia";
/// Can read the repository, and is a member of its organisation.
pub const READER: &str = "rex";
/// Has no access of their own.
pub const STRANGER: &str = "sam";
/// A user's id is their place here, from 1.
pub const USERS: [&str; 4] = [ME, MAINTAINER, READER, STRANGER];

pub fn can_write(user: &str) -> bool {
    [ME, MAINTAINER].contains(&user)
}

/// How the trunk is protected. Without any rule, a pull request can be merged at once.
#[derive(Clone, Copy, Default)]
pub struct Rules {
    /// The jobs run on each head, and the required one must pass.
    pub checks: bool,
    /// A writer other than the author must approve.
    pub approval: bool,
    /// Merges go through a merge queue, or a merge train.
    pub queue: bool,
    /// A merged branch is deleted, and pull requests against it are aimed at its base.
    pub deletes_branches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    pub status: Status,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
    /// The repository that has its branch: 0, or a fork's place in the list.
    pub source: usize,
    pub branch: String,
    pub base: String,
    /// The last is its head.
    pub commits: Vec<String>,
    /// Its commits are read from its branch. Otherwise a test sets them.
    pub follows_branch: bool,
    pub has_conflict: bool,
    /// The base's tip and the head for which `has_conflict` was worked out.
    pub compared: (String, String),
    /// That was worked out for the present request, too late for its answer.
    pub is_being_compared: bool,
    pub merge_commit: Option<String>,
    pub reviews: Vec<Review>,
    pub history: Vec<(Timestamp, Happening)>,
    pub opened: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    Pushed(String),
    Enqueued,
    /// With the commit that the queue had made.
    Dequeued(Exit, Option<String>),
}

/// Why a pull request left the queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Merged,
    FailedChecks,
    Conflict,
    Pushed,
    ByHand,
}

impl Pull {
    pub fn head(&self) -> &str {
        self.commits.last().unwrap()
    }

    /// Each reviewer's last approval or request for changes.
    pub fn opinions(&self) -> Vec<&Review> {
        let last = |user: &&str| {
            let mut reviews = self.reviews.iter().rev();
            reviews.find(|review| review.by == *user && review.opinion != Opinion::Comment)
        };
        USERS.iter().filter_map(last).collect()
    }

    pub fn has_writer_who(&self, opinion: Opinion) -> bool {
        self.opinions().iter().any(|review| can_write(review.by) && review.opinion == opinion)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opinion {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Clone, Debug)]
pub struct Review {
    pub id: u64,
    pub by: &'static str,
    pub opinion: Opinion,
    pub commit: String,
    pub at: Timestamp,
    pub body: String,
    /// Comments on the first line of a file: its path, and the text.
    pub comments: Vec<(String, String)>,
}

/// One job's run on one commit.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: u64,
    /// The same for all jobs that began together.
    pub pipeline: u64,
    /// The pull request for which it ran. Without one, it ran for the trunk.
    pub pull: Option<u64>,
    pub is_for_queue: bool,
    pub commit: String,
    pub name: &'static str,
    pub is_required: bool,
    /// A job shows only some time after the push.
    pub is_listed: bool,
    /// Whether it passed, once it has finished.
    pub passed: Option<bool>,
    pub log: String,
    pub began: Timestamp,
    /// The step of the forge's time in which it began.
    pub began_in_step: u64,
}

/// A pull request's place in the queue.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: u64,
    pub pull: u64,
    pub squash: bool,
    pub at: Timestamp,
    /// The merge that is being tested.
    pub commit: Option<String>,
}

/// Why a pull request cannot be merged now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    NotOpen,
    Draft,
    Conflict,
    ChecksRunning,
    ChecksFailed,
    ChangesRequested,
    NotApproved,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub is_closed: bool,
    pub labels: Vec<&'static str>,
    pub blocked_by: Vec<u64>,
    /// Its parent and one more blocker are in a repository that the user may not see.
    pub has_hidden_links: bool,
    /// Each comment's text, when it was made, and when it was last edited.
    pub comments: Vec<(String, Timestamp, Timestamp)>,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// A field that fails when a query asks for it. With an empty name, the whole issue does.
    pub failing_field: Option<&'static str>,
}
