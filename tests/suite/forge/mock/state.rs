//! What a forge does, whichever API asks for it.
//!
//! The forge's time moves one step with each request, so no test depends on a machine's speed.

use jiff::{SignedDuration, Timestamp};

use super::records::*;
use super::repository::Repository;

/// Each job: its name, whether it is required, and the word in any file that makes it fail.
const JOBS: [(&str, bool, &str); 2] = [("test", true, "RED"), ("lint", false, "UNTIDY")];
/// Makes the required job fail in the queue alone.
const FAILS_IN_QUEUE: &str = "CLASH";
const STEPS_UNTIL_LISTED: u64 = 2;
const STEPS_OF_A_JOB: u64 = 3;

/// What people do once a pull request has a new head.
pub type Reviewers = Box<dyn FnMut(&mut State, u64) + Send>;

#[derive(Default)]
pub struct State {
    /// The project's, and then its forks.
    pub repositories: Vec<Repository>,
    /// Where the project's repository keeps the heads of pull requests.
    pub pull_refs: &'static str,
    pub rules: Rules,
    pub is_private: bool,
    /// How often the repository was deleted and made anew, which changes its id.
    pub times_recreated: usize,
    pub pulls: Vec<Pull>,
    pub issues: Vec<Issue>,
    pub jobs: Vec<Job>,
    pub queue: Vec<Entry>,
    pub reviewers: Option<Reviewers>,
    /// No job starts or finishes, and the queue stands still.
    pub is_stalled: bool,
    /// A GitHub Enterprise server without asynchronous merges or links between issues.
    pub is_old: bool,
    /// The result of each asynchronous merge on GitHub.
    pub merge_results: Vec<serde_json::Value>,
    step: u64,
    last_id: u64,
    pub now: Timestamp,
}

impl State {
    pub fn new(project: Repository, pull_refs: &'static str) -> Self {
        let now = project.bare.now();
        Self { repositories: vec![project], pull_refs, now, ..Self::default() }
    }

    pub fn project(&self) -> &Repository {
        &self.repositories[0]
    }

    pub fn id(&mut self) -> u64 {
        self.last_id += 1;
        1000 + self.last_id
    }

    /// The time, which is later with each call.
    pub fn tick(&mut self) -> Timestamp {
        self.now = self.project().bare.now().max(self.now + SignedDuration::from_millis(1));
        self.now
    }

    pub fn find(&self, number: u64) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.number == number)
    }

    pub fn pull(&mut self, number: u64) -> &mut Pull {
        self.pulls.iter_mut().find(|pull| pull.number == number).unwrap()
    }

    fn record(&mut self, number: u64, happening: Happening) {
        let now = self.tick();
        self.pull(number).history.push((now, happening));
    }

    fn next_number(&self) -> u64 {
        let pulls = self.pulls.iter().map(|pull| pull.number);
        pulls.chain(self.issues.iter().map(|issue| issue.number)).max().unwrap_or(0) + 1
    }

    /// Lists a pull request whose commits are what the test says, whatever git has.
    pub fn list(&mut self, branch: &str, base: &str, commits: Vec<String>) -> &mut Pull {
        let pull = Pull {
            number: self.next_number(),
            status: Status::Open,
            title: branch.into(),
            body: String::new(),
            is_draft: false,
            source: 0,
            branch: branch.into(),
            base: base.into(),
            commits,
            follows_branch: false,
            has_conflict: false,
            compared: Default::default(),
            is_being_compared: false,
            merge_commit: None,
            reviews: Vec::new(),
            history: Vec::new(),
            opened: self.tick(),
        };
        self.pulls.push_mut(pull)
    }

    /// Opens a pull request from a branch of the repository `source`.
    pub fn open(
        &mut self,
        source: usize,
        branch: &str,
        base: &str,
    ) -> Result<&mut Pull, NotOpened> {
        let is_same = |pull: &&Pull| {
            pull.status == Status::Open
                && (pull.source, &*pull.branch, &*pull.base) == (source, branch, base)
        };
        if let Some(pull) = self.pulls.iter().find(is_same) {
            return Err(NotOpened::Exists(pull.number));
        }
        let head =
            self.repositories[source].branches().remove(branch).ok_or(NotOpened::NoBranch)?;
        if !self.project().branches().contains_key(base) {
            return Err(NotOpened::NoBase);
        }
        if source == 0 && self.project().commits(base, &head).is_empty() {
            return Err(NotOpened::NoCommits);
        }
        let pull = self.list(branch, base, Vec::new());
        pull.source = source;
        pull.follows_branch = true;
        let number = pull.number;
        self.take_head(number, &head);
        Ok(self.pull(number))
    }

    pub fn review(
        &mut self,
        number: u64,
        by: &'static str,
        opinion: Opinion,
        body: &str,
    ) -> &mut Review {
        let review = Review {
            id: self.id(),
            by,
            opinion,
            commit: self.pull(number).head().to_owned(),
            at: self.tick(),
            body: body.into(),
            comments: Vec::new(),
        };
        self.pull(number).reviews.push_mut(review)
    }

    /// Accepts a reviewer's suggestion, which commits it to the pull request's branch.
    pub fn accept_suggestion(&mut self, number: u64, path: &str, content: &str) -> String {
        let Pull { source, branch, .. } = self.pull(number).clone();
        let message = "Apply suggestions from code review";
        let commit = self.repositories[source].edit(&branch, path, content, message);
        self.take_head(number, &commit);
        commit
    }

    /// Somebody else's change reaches the trunk, and the jobs run on it.
    pub fn commit_to_trunk(&mut self, path: &str, content: &str) {
        let commit = self.project().edit("main", path, content, &format!("Change {path}"));
        self.start_jobs(None, &commit, false);
    }

    pub fn add_issue(&mut self, title: &str) -> &mut Issue {
        let (number, now) = (self.next_number(), self.tick());
        let issue =
            Issue { number, title: title.into(), created: now, updated: now, ..Issue::default() };
        self.issues.push_mut(issue)
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        self.issues.iter_mut().find(|issue| issue.number == number).unwrap()
    }

    /// The issue, marked as changed now.
    pub fn edit_issue(&mut self, number: u64) -> &mut Issue {
        self.issue(number).updated = self.tick();
        self.issue(number)
    }

    /// One step of the forge's time.
    pub fn advance(&mut self) {
        self.step += 1;
        self.tick();
        self.follow_branches();
        if !self.is_stalled {
            self.finish_jobs();
            self.serve_queue();
        }
    }

    /// Notices pushes, deleted branches and conflicts.
    fn follow_branches(&mut self) {
        let followed =
            self.pulls.iter().filter(|it| it.status == Status::Open && it.follows_branch);
        let followed: Vec<_> = followed.map(|pull| pull.number).collect();
        if followed.is_empty() {
            return;
        }
        let branches: Vec<_> = self.repositories.iter().map(Repository::branches).collect();
        for number in followed {
            let pull = self.pull(number);
            let tips = branches[0].get(&pull.base).zip(branches[pull.source].get(&pull.branch));
            let Some((base, head)) = tips else {
                pull.status = Status::Closed;
                self.queue.retain(|entry| entry.pull != number);
                continue;
            };
            if pull.head() != head {
                self.take_head(number, head);
            }
            let pull = self.pull(number);
            let compared = (base.clone(), pull.head().to_owned());
            pull.is_being_compared = pull.compared != compared;
            if pull.is_being_compared {
                let tree = self.project().merged_tree(base, &compared.1);
                self.pull(number).has_conflict = tree.is_none();
                self.pull(number).compared = compared;
            }
        }
    }

    fn take_head(&mut self, number: u64, head: &str) {
        let Pull { source, base, .. } = self.pull(number).clone();
        let (project, name) = (self.project(), format!("{}/{number}/head", self.pull_refs));
        if source == 0 {
            project.bare.git(&format!("update-ref {name} {head}"));
        } else {
            let fork = self.repositories[source].bare.path.display();
            project.bare.git(&format!("fetch -q '{fork}' +{head}:{name}"));
        }
        let commits = Some(project.commits(&base, head)).filter(|commits| !commits.is_empty());
        self.pull(number).commits = commits.unwrap_or(vec![head.into()]);
        self.record(number, Happening::Pushed(head.into()));
        self.dequeue(number, Exit::Pushed);
        self.start_jobs(Some(number), head, false);
        if let Some(mut reviewers) = self.reviewers.take() {
            reviewers(self, number);
            self.reviewers = Some(reviewers);
        }
    }

    fn start_jobs(&mut self, pull: Option<u64>, commit: &str, is_for_queue: bool) {
        if !self.rules.checks {
            return;
        }
        let pipeline = self.id();
        for (name, is_required, _) in JOBS {
            let job = Job {
                id: self.id(),
                pipeline,
                pull,
                is_for_queue,
                commit: commit.into(),
                name,
                is_required,
                is_listed: false,
                passed: None,
                log: String::new(),
                began: self.tick(),
                began_in_step: self.step,
            };
            self.jobs.push(job);
        }
    }

    /// A log is long and in colour, and has the fault near its end.
    fn finish_jobs(&mut self) {
        for job in &mut self.jobs {
            job.is_listed = self.step >= job.began_in_step + STEPS_UNTIL_LISTED;
        }
        let is_due = |job: &&mut Job| {
            job.passed.is_none() && self.step >= job.began_in_step + STEPS_OF_A_JOB
        };
        for job in self.jobs.iter_mut().filter(is_due) {
            let (.., word) = JOBS.iter().find(|(name, ..)| *name == job.name).unwrap();
            let mut faults = self.repositories[0].grep(&job.commit, word);
            if job.is_for_queue && job.is_required {
                faults += &self.repositories[0].grep(&job.commit, FAILS_IN_QUEUE);
            }
            job.log = format!("Starting {}\n", job.name);
            job.log.extend((0..2000).map(|n| format!("case {n} ... \x1b[32mok\x1b[0m\n")));
            job.log.extend(
                faults.lines().map(|it| format!("\x1b[31m{} failed\x1b[0m at {it}\n", job.name)),
            );
            job.passed = Some(faults.is_empty());
        }
    }

    pub fn listed_jobs(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.jobs.iter().filter(|job| job.is_listed)
    }

    pub fn jobs_on(&self, commit: &str) -> Vec<&Job> {
        self.jobs.iter().filter(|job| job.commit == commit).collect()
    }

    /// Whether the required jobs passed on a commit, once they have finished.
    pub fn has_passed(&self, commit: &str) -> Option<bool> {
        let required = self.jobs_on(commit).into_iter().filter(|job| job.is_required);
        required.map(|job| job.passed).try_fold(true, |all, passed| Some(all & passed?))
    }

    pub fn has_queue(&self, pull: &Pull) -> bool {
        self.rules.queue && pull.base == "main"
    }

    pub fn entry(&self, number: u64) -> Option<&Entry> {
        self.queue.iter().find(|entry| entry.pull == number)
    }

    /// The rules hold for the trunk alone.
    pub fn obstacle(&self, pull: &Pull) -> Option<Obstacle> {
        let is_protected = pull.base == "main";
        let needs_approval = is_protected && self.rules.approval;
        let passed = self.has_passed(pull.head());
        let obstacles = [
            (pull.status != Status::Open, Obstacle::NotOpen),
            (pull.is_draft, Obstacle::Draft),
            (pull.has_conflict, Obstacle::Conflict),
            (is_protected && passed.is_none(), Obstacle::ChecksRunning),
            (is_protected && passed == Some(false), Obstacle::ChecksFailed),
            (
                needs_approval && pull.has_writer_who(Opinion::RequestChanges),
                Obstacle::ChangesRequested,
            ),
            (needs_approval && !pull.has_writer_who(Opinion::Approve), Obstacle::NotApproved),
        ];
        obstacles.into_iter().find(|(applies, _)| *applies).map(|(_, obstacle)| obstacle)
    }

    /// Merges at once if the rules allow it, and returns the new tip of the base.
    pub fn merge(&mut self, number: u64, squash: bool) -> Result<String, Obstacle> {
        if let Some(obstacle) = self.obstacle(self.find(number).unwrap()) {
            return Err(obstacle);
        }
        let commit = self.make_merge(number, None, squash).ok_or(Obstacle::Conflict)?;
        self.finish_merge(number, &commit);
        Ok(commit)
    }

    pub fn enqueue(&mut self, number: u64, squash: bool) -> Result<(), Obstacle> {
        if let Some(obstacle) = self.obstacle(self.find(number).unwrap()) {
            return Err(obstacle);
        }
        let entry = Entry { id: self.id(), pull: number, squash, at: self.tick(), commit: None };
        self.queue.push(entry);
        self.record(number, Happening::Enqueued);
        Ok(())
    }

    /// Takes a pull request out of the queue, if it is there. Those behind it are tested again.
    pub fn dequeue(&mut self, number: u64, exit: Exit) {
        let Some(place) = self.queue.iter().position(|entry| entry.pull == number) else { return };
        let entry = self.queue.remove(place);
        self.queue[place..].iter_mut().for_each(|behind| behind.commit = None);
        self.record(number, Happening::Dequeued(exit, entry.commit));
    }

    /// Merges the entries at the front that have passed, and tests each other on the one before it.
    fn serve_queue(&mut self) {
        while let Some(Entry { pull, commit: Some(commit), .. }) = self.queue.first().cloned() {
            match self.has_passed(&commit) {
                None => break,
                Some(false) => self.dequeue(pull, Exit::FailedChecks),
                Some(true) => {
                    self.queue.remove(0);
                    self.record(pull, Happening::Dequeued(Exit::Merged, Some(commit.clone())));
                    self.finish_merge(pull, &commit);
                }
            }
        }
        while let Some(place) = self.queue.iter().position(|entry| entry.commit.is_none()) {
            let Entry { pull, squash, .. } = self.queue[place];
            let before = self.queue[..place].last().and_then(|entry| entry.commit.clone());
            let Some(commit) = self.make_merge(pull, before, squash) else {
                self.dequeue(pull, Exit::Conflict);
                continue;
            };
            self.start_jobs(Some(pull), &commit, true);
            self.queue[place].commit = Some(commit);
        }
    }

    /// The commit that merges a pull request into `onto`, or else into its base.
    fn make_merge(&self, number: u64, onto: Option<String>, squash: bool) -> Option<String> {
        let (pull, project) = (self.find(number)?, self.project());
        let onto = onto.unwrap_or_else(|| project.branches()[&pull.base].clone());
        let tree = project.merged_tree(&onto, pull.head())?;
        Some(if squash {
            project.commit_tree(&tree, &[&onto], &format!("{} (#{number})", pull.title))
        } else {
            let message = format!("Merge pull request #{number} from {}", pull.branch);
            project.commit_tree(&tree, &[&onto, pull.head()], &message)
        })
    }

    fn finish_merge(&mut self, number: u64, commit: &str) {
        let Pull { source, branch, base, .. } = self.pull(number).clone();
        let git = self.project().bare.clone();
        git.git(&format!("update-ref refs/heads/{base} {commit} {commit}^"));
        self.pull(number).status = Status::Merged;
        self.pull(number).merge_commit = Some(commit.into());
        // The queue's merges were made on the earlier tip, unless this is the one that they follow.
        let follows = |first: &String| git.git(&format!("rev-parse {first}^")) == commit;
        if base == "main"
            && !self.queue.first().and_then(|it| it.commit.as_ref()).is_none_or(follows)
        {
            self.queue.iter_mut().for_each(|entry| entry.commit = None);
        }
        if self.rules.deletes_branches && source == 0 {
            git.git(&format!("update-ref -d refs/heads/{branch}"));
            let stacked =
                self.pulls.iter_mut().filter(|it| it.status == Status::Open && it.base == branch);
            stacked.for_each(|pull| pull.base = base.clone());
        }
    }
}

#[derive(Debug)]
pub enum NotOpened {
    Exists(u64),
    NoBranch,
    NoBase,
    NoCommits,
}
