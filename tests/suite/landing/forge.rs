//! `audit --forge`, through the real `gh` and `glab`.

use rstest::rstest;
use serde_json::Value;

use super::histories::*;
use super::verify::forge_confirmation;
use crate::forge::mock::{Client, Fault, Forge, Pull, Status};
use crate::support::Repo;

/// A submitted card, its open pull request, and a runner that lacks its commits.
struct Review {
    project: Project,
    forge: Forge,
    ci: Repo,
    id: String,
}

/// Lists pull request 7 from `fix`, as opened an hour ago.
fn list(forge: &Forge, head: String) {
    let mut state = forge.state();
    let pull = state.list("fix", "main", vec![head]);
    pull.number = 7;
    pull.opened -= jiff::SignedDuration::from_hours(1);
}

impl Review {
    fn new(client: Client, options: &str) -> Self {
        let project = project::default();
        let forge = Forge::new(client, &project.remote);
        let id = project.start(one_commit);
        project.ana.board(&format!("done {options}")).ok();
        project.hand_over();
        list(&forge, tip(&project.ana));
        Self { ci: forge.connect(&project.runner("ci"), true), project, forge, id }
    }

    fn pull(&self, change: impl FnOnce(&mut Pull)) {
        change(&mut self.forge.state().pulls[0]);
    }

    fn merged_as(&self, commit: String) {
        self.pull(|pull| (pull.status, pull.merge_commit) = (Status::Merged, Some(commit)));
    }

    /// Lands it beside a changed line, where its fingerprints no longer match.
    fn merge(&self) {
        self.merged_as(self.project.push(|ben| {
            one_commit_beside_another(ben);
            tip(ben)
        }));
    }

    /// Accepts a suggestion, and squashes.
    fn amend_and_merge(&self) {
        let ben = &self.project.ben;
        ben.git("switch -q fix");
        edit(ben, "app", "app ten", "app TEN");
        self.pull(|pull| pull.commits.push(tip(ben)));
        ben.git("switch -q main");
        self.merged_as(self.project.land(By::Squash));
    }

    fn audit(&self) -> String {
        self.ci.board("audit --fetch --forge").ok();
        standing(&self.ci, &self.id)
    }

    /// Audits, and asserts that the card stays submitted with a flag that says `words`.
    #[track_caller]
    fn is_refused(&self, code: i32, words: &str) {
        let flag = flag(&self.ci, "audit --fetch --forge", code);
        assert!(flag["reason"].as_str().unwrap().contains(words), "{flag}");
        assert_eq!(self.ci.state(&self.id), "submitted");
    }

    fn attention(&self) -> Value {
        self.ci.json("")["attention"][0]["reason"].clone()
    }
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_merged_pull_request_confirms_what_history_cannot(
    #[values(Client::Gh, Client::Glab)] client: Client,
    #[values("", "--pr 7", "--pr https://example.com/team/app/pull/7/files")] options: &str,
) {
    let review = Review::new(client, options);
    review.merge();
    assert_eq!(audited(&review.ci, &review.id), "submitted");
    assert_eq!(review.forge.log().len(), 0);
    assert_eq!(review.audit(), "done by forge");
    assert_eq!(review.ci.card(&review.id)["observation"]["commit"], tip(&review.project.ben));
    assert_eq!(flag(&review.ci, "verify", 3)["remedy"], "git board verify --forge");
    assert_eq!(review.ci.json("verify --forge")["verified"], 1);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_later_head_confirms_as_amended_and_a_revert_is_still_seen(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "");
    review.amend_and_merge();
    assert_eq!(review.audit(), "done by amended");
    review.project.push(|ben| undo_quietly(ben, "HEAD"));
    assert_eq!(audited(&review.ci, &review.id), "reverted by revert");
    review.project.push(|ben| ben.git("revert HEAD"));
    assert_eq!(audited(&review.ci, &review.id), "done by rebase");
    assert_eq!(review.ci.json("verify --forge")["verified"], 1);
}

/// The forge names only the suggestion's commit, which is in another file than the work.
#[rstest]
#[ignore = "needs gh and glab"]
fn after_a_merge_by_rebase_only_a_revert_of_its_own_commits_counts(
    #[values(("HEAD~", "reverted by revert"), ("HEAD~2", "done by amended"))] case: (&str, &str),
) {
    let (undone, expected) = case;
    let review = Review::new(Client::Gh, "");
    let ben = &review.project.ben;
    ben.git("switch -q fix");
    edit(ben, "lib", "lib 10", "lib ten");
    review.pull(|pull| pull.commits.push(tip(ben)));
    ben.git("switch -q main");
    review.merged_as(review.project.push(|ben| {
        edit(ben, "app", "app 11", "app eleven");
        elsewhere(ben);
        one_commit(ben);
        edit(ben, "lib", "lib 10", "lib ten");
        tip(ben)
    }));
    assert_eq!(review.audit(), "done by amended");
    review.project.push(|ben| undo_quietly(ben, undone));
    assert_eq!(audited(&review.ci, &review.id), expected);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_merge_that_was_reverted_before_the_audit_is_never_done(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "");
    review.amend_and_merge();
    review.project.push(|ben| ben.git("revert HEAD"));
    assert_eq!(review.audit(), "reverted by revert");
    assert_eq!(observations(&review.ci, &review.id), 1);
    review.project.push(|ben| ben.git("revert HEAD"));
    assert_eq!(review.audit(), "done by amended");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_conflict_resolved_on_the_forge_confirms_as_amended(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let project = project::default();
    let forge = Forge::new(client, &project.remote);
    let id = project.submit(two_commits);
    let merge = project.push(|ben| {
        edit(ben, "app", "app 10", "app X");
        ben.git("switch -q fix");
        ben.git("merge -q -X theirs main");
        ben.git("switch -q main");
        land(ben, "fix", By::Merge)
    });
    list(&forge, project.ben.git("rev-parse fix"));
    forge.state().pull(7).status = Status::Merged;
    forge.state().pull(7).merge_commit = Some(merge);
    let ana = forge.connect(&project.ana, true);
    assert_eq!(audited(&ana, &id), "submitted");
    ana.board("audit --forge").ok();
    assert_eq!(standing(&ana, &id), "done by amended");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn policy_can_demand_the_final_head(#[values(Client::Gh, Client::Glab)] client: Client) {
    let review = Review::new(client, "");
    review.project.push(|ben| ben.commit(".board.toml", "[audit]\nprove-final-head = true\n"));
    review.amend_and_merge();
    review.is_refused(0, "policy wants");
    let ana = &review.project.ana;
    ana.git("pull -q ../ben fix");
    ana.board("done").ok();
    assert!(audited(ana, &review.id).starts_with("done"));
}

#[rstest]
#[case::wrong_base(|pull: &mut Pull| pull.base = "release".into(), 0, "merged into release")]
#[case::other_head(|pull: &mut Pull| pull.commits = vec!["1".repeat(40)], 0, "does not descend")]
#[case::no_merge_commit(|pull: &mut Pull| pull.merge_commit = None, 3, "pull request 7")]
#[case::not_on_the_trunk(|pull: &mut Pull| pull.merge_commit = Some("2".repeat(40)), 3, "not on the trunk")]
#[ignore = "needs gh and glab"]
fn merged_is_not_enough(
    #[values(Client::Gh, Client::Glab)] client: Client,
    #[case] change: fn(&mut Pull),
    #[case] code: i32,
    #[case] words: &str,
) {
    let review = Review::new(client, "--pr 7");
    review.merge();
    review.pull(change);
    review.is_refused(code, words);
}

#[rstest]
#[ignore = "needs gh and glab"]
fn history_outranks_the_forge_where_a_merge_left_the_work_out(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "");
    review.merged_as(review.project.push(|ben| {
        elsewhere(ben);
        ben.git("merge -q -s ours fix");
        tip(ben)
    }));
    review.is_refused(0, "left its change out");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn an_earlier_pull_request_from_a_branch_of_the_same_name_is_not_this_one(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "");
    review.merge();
    review.pull(|pull| pull.commits = vec!["1".repeat(40)]);
    review.is_refused(0, "compare the card's work");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_pull_request_left_open_or_closed_is_stranded_work(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "");
    assert_eq!((review.audit().as_str(), review.attention()), ("submitted", Value::Null));
    review.ci.world.wait(4 * 86_400);
    assert_eq!(review.attention(), "pull_stale");
    review.pull(|pull| pull.status = Status::Closed);
    assert_eq!((review.audit().as_str(), review.attention()), ("submitted", "pull_closed".into()));
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_missing_pull_request_costs_no_other_its_answer(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "--pr 7");
    let ana = &review.project.ana;
    let other = ana.id("start --new Other");
    ana.git("switch -qc other main");
    ana.commit("notes", "note\n");
    ana.board(&format!("done {other} --pr 9")).ok();
    ana.board("sync").ok();
    review.merge();
    let flag = flag(&review.ci, "audit --fetch --forge", 3);
    assert_eq!(flag["reason"], "the forge knows no pull request 9");
    assert_eq!(standing(&review.ci, &review.id), "done by forge");
    if matches!(client, Client::Gh) {
        assert_eq!(review.forge.log().len(), 1);
    }
}

#[rstest]
#[ignore = "needs gh and glab"]
fn a_forge_that_does_not_answer_is_cannot_tell(
    #[values(Client::Gh, Client::Glab)] client: Client,
    #[values(Fault::Dropped, Fault::OutOfQuota, Fault::BadGateway, Fault::Unauthorized)]
    fault: Fault,
) {
    let review = Review::new(client, "");
    review.merge();
    review.forge.inject(fault, 0..usize::MAX, |_| true);
    review.is_refused(3, "gave no answer");
    assert_ne!(review.forge.log().len(), 0);
    review.forge.remove_faults();
    assert_eq!(review.audit(), "done by forge");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn not_being_logged_in_is_cannot_tell(#[values(Client::Gh, Client::Glab)] client: Client) {
    let mut review = Review::new(client, "");
    review.merge();
    review.ci = review.forge.connect(&review.ci, false);
    review.is_refused(3, "gave no answer");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn verify_asks_the_forge_about_a_confirmation_in_its_name(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "");
    review.project.push(elsewhere);
    review.ci.board("sync").ok();
    forge_confirmation(&review.ci, &review.id, "forge");
    assert_eq!(flag(&review.ci, "verify --forge", 1)["kind"], "disputed");
}

#[rstest]
#[case("github.localhost", "installing gh")]
#[case("gitlab.localhost", "installing glab")]
fn a_missing_client_is_cannot_tell(project: Project, #[case] host: &str, #[case] remedy: &str) {
    project.submit(one_commit);
    project.ana.git(&format!("config board.forgeRepo {host}/team/app"));
    let ana = project.ana.with_env("PATH", project.ana.path.join("nowhere"));
    assert_eq!(flag(&ana, "audit --forge", 3)["remedy"], remedy);
}

#[rstest]
fn a_remote_that_is_no_forge_is_cannot_tell(project: Project) {
    project.submit(one_commit);
    let flag = flag(&project.ana, "audit --forge", 3);
    assert_eq!(flag["remedy"], "git config board.forgeRepo HOST/OWNER/NAME");
}

#[rstest]
#[ignore = "needs gh and glab"]
fn land_merges_through_the_forge_only_at_the_reviewed_head(
    #[values(Client::Gh, Client::Glab)] client: Client,
) {
    let review = Review::new(client, "--pr 7");
    let id = &review.id;
    let ana = review.forge.connect(&review.project.ana, true);
    ana.actor("ben").board(&format!("review {id} --pass")).ok();
    ana.git("push -q origin fix");
    review.pull(|pull| pull.commits.push("1".repeat(40)));
    assert_eq!(ana.refusal(&format!("land {id} --squash")), "verdict");
    assert_eq!(ana.state(id), "submitted");
    review.pull(|pull| drop(pull.commits.pop()));
    assert_eq!(ana.json(&format!("land {id} --squash"))["card"]["state"], "done");
}
