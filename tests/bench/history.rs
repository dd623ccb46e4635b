//! Generated code history, as a `git fast-import` stream.

use std::fmt::Write;

use fastrand::Rng;

const FILES: usize = 500;
const LINES: usize = 80;
pub const TRUNK: &str = "refs/heads/main";

const WORDS: &str = "account buffer cache client config cursor deadline error export filter handler \
    header index invoice layout limit login order parser payment query queue record report request \
    retry schema search session signal socket stream timeout token upload window worker";

pub fn words(random: &mut Rng, count: usize) -> String {
    static ALL: std::sync::LazyLock<Vec<&str>> =
        std::sync::LazyLock::new(|| WORDS.split(' ').collect());
    Vec::from_iter((0..count).map(|_| ALL[random.usize(..ALL.len())])).join(" ")
}

/// Text with a large vocabulary, in which the nth word is about n times as rare as the first.
pub fn prose(random: &mut Rng, count: usize) -> String {
    let mut word = || match 50_000_f64.powf(random.f64()) as u64 {
        20..60 => words(random, 1),
        rank => {
            let mut letters = Rng::with_seed(rank);
            (0..2 + rank.ilog(4)).map(|_| letters.lowercase()).collect()
        }
    };
    Vec::from_iter((0..count).map(|_| word())).join(" ")
}

pub fn path(file: usize) -> String {
    format!("src/part{}/file{file}.rs", file % 25)
}

pub struct History {
    pub stream: String,
    /// The trunk's newest commit, as a mark.
    pub tip: usize,
    /// The time of the newest commit. Each comes a minute after the last.
    pub clock: i64,
    /// Files that [`Self::change`] leaves alone, because a branch is changing them.
    pub reserved: Vec<usize>,
    files: Vec<Vec<String>>,
    marks: usize,
    random: Rng,
}

impl History {
    /// A root commit, dated so that `commits` more end a day ago.
    pub fn new(commits: usize) -> Self {
        let clock = jiff::Timestamp::now().as_second() - 86_400 - 60 * commits as i64;
        let mut random = Rng::with_seed(7);
        let files = (0..FILES).map(|_| (0..LINES).map(|_| line(&mut random)).collect()).collect();
        let (stream, reserved) = Default::default();
        let mut history = Self { stream, tip: 0, clock, reserved, files, marks: 0, random };
        history.tip = history.commit(TRUNK, &[], &Vec::from_iter(0..FILES));
        history
    }

    /// Rewrites a few lines in each of one to three files, and returns those files.
    pub fn change(&mut self) -> Vec<usize> {
        let mut changed = Vec::new();
        for _ in 0..self.random.usize(1..=3) {
            let mut picks = std::iter::repeat_with(|| self.random.usize(..FILES));
            let is_free = |file: &usize| !self.reserved.contains(file) && !changed.contains(file);
            let file = picks.find(is_free).unwrap();
            let at = self.random.usize(..LINES - 4);
            self.files[file][at..at + 4].fill_with(|| line(&mut self.random));
            changed.push(file);
        }
        changed
    }

    /// Commits `files` as they now are, and returns the commit's mark.
    pub fn commit(&mut self, branch: &str, parents: &[usize], files: &[usize]) -> usize {
        (self.marks, self.clock) = (self.marks + 1, self.clock + 60);
        let (mark, clock, subject) = (self.marks, self.clock, words(&mut self.random, 5));
        let out = &mut self.stream;
        writeln!(out, "commit {branch}\nmark :{mark}").unwrap();
        writeln!(out, "committer ben <ben@example.com> {clock} +0000").unwrap();
        writeln!(out, "data {}\n{subject}", subject.len()).unwrap();
        for (command, parent) in ["from", "merge"].iter().zip(parents) {
            writeln!(out, "{command} :{parent}").unwrap();
        }
        for &file in files {
            let text = self.files[file].concat();
            writeln!(out, "M 644 inline {}\ndata {}\n{text}", path(file), text.len()).unwrap();
        }
        mark
    }

    /// Commits `files` on the trunk, as a merge of `head` if there is one.
    pub fn land(&mut self, head: Option<usize>, files: &[usize]) {
        let parents: Vec<_> = [self.tip].into_iter().chain(head).collect();
        self.tip = self.commit(TRUNK, &parents, files);
    }

    /// Adds an ordinary commit to the trunk, and returns the files that it changes.
    pub fn advance(&mut self) -> Vec<usize> {
        let files = self.change();
        self.land(None, &files);
        files
    }

    /// Runs `work`, whose changes never reach the trunk.
    pub fn aside(&mut self, work: impl FnOnce(&mut Self)) {
        let files = self.files.clone();
        work(self);
        self.files = files;
    }
}

fn line(random: &mut Rng) -> String {
    format!("    let {} = {}({});\n", words(random, 1), words(random, 1), random.u32(..100_000))
}
