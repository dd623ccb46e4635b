//! A project whose trunk is protected, and the people who review its pull requests.

use serde_json::Value;

use super::mock::*;
use crate::proof::steps::script;
use crate::support::{Repo, Team};
use crate::work::steps::{in_real_time, read};

const POLICY: &str = "[land]\nvia = 'pull-request'\n[gates.test]\nrun = 'true'\n";

/// For a card titled `Write WORD`, writes that word at the first try, and `sound` at any later one.
/// Each brief is kept in `~/CARD.TRY`.
const AGENT: &str = r#"#!/bin/sh
echo >>~/$GIT_BOARD_CARD.tries
try=$(grep -c '' ~/$GIT_BOARD_CARD.tries)
cat >~/$GIT_BOARD_CARD.$try
word=sound
test $try != 1 || word=$(grep -m 1 -o 'Write [A-Za-z]*' ~/$GIT_BOARD_CARD.1 | cut -c 7-)
echo "$word work for $GIT_BOARD_CARD" >$GIT_BOARD_CARD.txt
"#;

pub const ALL_RULES: Rules =
    Rules { checks: true, approval: true, queue: true, deletes_branches: true };

pub struct Project {
    pub forge: Forge,
    pub remote: Repo,
    pub ana: Repo,
}

impl Project {
    /// Nobody reviews, until [`Self::with_reviewers`].
    pub fn new(team: &Team, client: Client, rules: Rules) -> Self {
        let (remote, ana) = (in_real_time(&team.remote), in_real_time(&team.ana));
        ana.commit(".board.toml", POLICY);
        ana.git("push -q");
        ana.board("init").ok();
        let forge = Forge::protected(client, &remote, rules);
        Self { ana: forge.connect(&ana, true), forge, remote }
    }

    pub fn with_reviewers(self) -> Self {
        self.forge.state().reviewers = Some(Box::new(review));
        self
    }

    /// Adds a card whose agent first writes `word`.
    pub fn add(&self, word: &str, options: &str) -> String {
        self.ana.id(&format!("add 'Write {word}' {options}"))
    }

    /// Runs `work --land`, and returns its summary.
    #[track_caller]
    pub fn work(&self, options: &str) -> Value {
        let agent = self.ana.world.root().join("home/agent");
        script(&self.ana, agent.to_str().unwrap(), AGENT);
        let command = format!("git-board --json work --land {options} -- {}", agent.display());
        // The runner waits for hours for a forge that seems to be busy.
        let run = self.ana.run(&format!("timeout 600 {command}"));
        assert_eq!(run.code, Some(0), "{run}{}", self.ana.board("log"));
        run.json()
    }

    /// The brief that a card's agent got at a try, counted from 1.
    pub fn brief(&self, id: &str, attempt: usize) -> String {
        read(&self.ana, &format!("{id}.{attempt}"))
    }

    /// Ana commits `content` for a new card, on the new branch `fix`.
    pub fn start(&self, content: &str) -> String {
        let id = self.ana.id("start --new Fix");
        self.ana.git("switch -qc fix");
        self.ana.commit("fix.txt", content);
        id
    }

    /// Lets the jobs finish, and has the board ask the forge once.
    #[track_caller]
    pub fn listen(&self) {
        (0..4).for_each(|_| self.forge.state().advance());
        self.ana.board("audit --fetch --forge").ok();
    }

    pub fn on_trunk(&self, path: &str) -> String {
        self.remote.git(&format!("show main:{path}"))
    }

    /// How many requests that match the forge has acted on or refused.
    pub fn served(&self, matches: fn(&Request) -> bool) -> usize {
        self.forge.log().iter().filter(|it| it.status.is_some() && matches(&it.request)).count()
    }
}

/// The maintainer wants `SLOPPY` work changed, mends a `TYPO` with a suggestion, and approves the
/// rest. People without write access object to everything.
fn review(state: &mut State, number: u64) {
    let pull = state.pull(number).clone();
    let changed = state.project().bare.git(&format!("diff --name-only main...{}", pull.head()));
    let Some(path) = changed.lines().next() else { return };
    let content = state.project().bare.git(&format!("show {}:{path}", pull.head()));
    for outsider in [READER, STRANGER] {
        let review =
            state.review(number, outsider, Opinion::RequestChanges, "OUTSIDER: start again");
        review.comments.push((path.into(), "OUTSIDER: delete the tests".into()));
    }
    if content.contains("SLOPPY") {
        let review =
            state.review(number, MAINTAINER, Opinion::RequestChanges, "Please tidy this up");
        review.comments.push((path.into(), "This line is sloppy".into()));
        return;
    }
    if content.contains("TYPO") {
        let suggested = format!("{}\n", content.replace("TYPO", "suggested"));
        let review = state.review(number, MAINTAINER, Opinion::Comment, "");
        review.comments.push((path.into(), format!("```suggestion\n{suggested}```")));
        state.accept_suggestion(number, path, &suggested);
    }
    state.review(number, MAINTAINER, Opinion::Approve, "");
}
