//! A `gh` that answers from files, and a project with one card for it.

use serde_json::{Value, json};

use crate::proof::steps::script;
use crate::support::{Repo, Team};

/// Pull request 7 exists once `opened` does. Its head is the tip of the remote's `fix`.
const GH: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
printf '%s\n' "$*" >>calls
pull() { sed "s/HEAD/$(git -C ../remote.git rev-parse fix)/g" pull; }
answer() { printf 'HTTP/2.0 200 OK\r\n\r\n{"data":{"repository":{"p0":%s}}}' "$1"; }
test -e silent && exit 1
test -e delay && sleep "$(cat delay)"
case "$2 $*" in
*/logs\ *) cat log ;;
*/merge-async\ *) . ./merge ;;
*/pulls\ *) touch opened; test ! -e loses-answer && echo '{}' ;;
*/pulls/7\ *) echo '{}' ;;
*object\(*) answer "$(cat base)" ;;
*pullRequests\(*) answer "{\"nodes\":[$(test -e opened && pull)]}" ;;
*) answer "$(pull)" ;;
esac
"#;

const MERGE: &str = r#"git -C ../remote.git branch -f main fix; echo '{"status":"merged"}'"#;
pub const BY_PULL_REQUEST: &str = "[land]\nvia = 'pull-request'\n";

pub struct Project {
    pub ana: Repo,
    pub ben: Repo,
    pub remote: Repo,
    pub id: String,
}

impl Project {
    /// Ana has committed a card's work on `fix`.
    pub fn new(team: &Team, policy: &str) -> Self {
        team.ana
            .commit(".board.toml", format!("{policy}[gates.test]\nrun = '! grep -r BAD *.txt'\n"));
        team.ana.git("push -q");
        team.ben.git("pull -q");
        script(&team.ana, "../bin/gh", GH);
        let path = team.ana.run("printenv PATH").ok().stdout;
        let path = format!("{}/bin:{}", team.ana.world.root().display(), path.trim());
        let [ana, ben] = [&team.ana, &team.ben].map(|repo| {
            repo.git("config board.forgeRepo forge.invalid/team/app");
            repo.with_env("PATH", &path)
        });
        let id = ana.id("start --new Fix");
        ana.git("switch -qc fix");
        ana.commit("fix.txt", "one\n");
        let project = Self { ana, ben, remote: team.remote.clone(), id };
        project.set("merge", MERGE);
        project.set("base", "{}");
        project.says(json!({}));
        project
    }

    /// As [`Self::new`], submitted with its pull request.
    pub fn opened(team: &Team, policy: &str) -> Self {
        let project = Self::new(team, policy);
        project.ana.board("done --open-pr").ok();
        project
    }

    pub fn set(&self, file: &str, content: &str) {
        self.ana.write(format!("../bin/{file}"), content);
    }

    /// The pull request is open and ready, but for `fields`.
    pub fn says(&self, fields: Value) {
        let mut pull = json!({
            "number": 7, "state": "OPEN", "createdAt": "2027-01-04T08:00:00Z",
            "url": "https://forge.invalid/team/app/pull/7", "baseRefName": "main",
            "headRefName": "fix", "headRefOid": "HEAD", "mergeStateStatus": "CLEAN",
        });
        pull.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.set("pull", &pull.to_string());
    }

    /// Has the board hear that the pull request has `fields`, and returns the card.
    pub fn hear(&self, fields: Value) -> Value {
        self.says(fields);
        self.ana.board("audit --forge").ok();
        self.ana.card(&self.id)
    }

    pub fn calls(&self) -> String {
        std::fs::read_to_string(self.ana.world.root().join("bin/calls")).unwrap_or_default()
    }

    pub fn count(&self, call: &str) -> usize {
        self.calls().matches(call).count()
    }

    /// Somebody commits to the pull request's branch. Returns the commit.
    pub fn suggest(&self, path: &str, content: &str) -> String {
        self.ben.git("fetch -q");
        self.ben.git("switch -qC suggestion origin/fix");
        self.ben.commit(path, content);
        self.ben.git("push -q origin HEAD:fix");
        self.remote.git("rev-parse fix")
    }

    /// The error of a `land` that fails.
    pub fn not_landed(&self) -> Value {
        let run = self.ana.board(&format!("--json land {}", self.id));
        assert_eq!(self.ana.state(&self.id), "submitted", "{run}");
        run.json()["error"].take()
    }

    #[track_caller]
    pub fn lands(&self) {
        assert_eq!(self.ana.json(&format!("land {}", self.id))["card"]["state"], "done");
    }
}

/// A check named `test`, as a field of a commit or of a pull request.
pub fn check(conclusion: &str, is_required: bool) -> Value {
    let run = json!({"name": "test", "conclusion": conclusion, "databaseId": 9, "isRequired": is_required});
    json!({"statusCheckRollup": {"contexts": {"nodes": [run]}}})
}

pub fn review(state: &str, head: &str, can_push: bool) -> Value {
    let review = json!({
        "state": state, "authorCanPushToRepository": can_push, "author": {"login": "cy"},
        "commit": {"oid": head}, "body": "Name it better",
    });
    json!({"latestOpinionatedReviews": {"nodes": [review]}})
}
