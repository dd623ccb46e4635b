//! GitHub, through `gh api`. Reads use GraphQL, which answers for many pull requests at once.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::api::{
    Api, Comment, Lookup, MergeRequest, Merged, NewPull, Opinion, PullRequest, Status,
};
use super::client::{Client, Request};
use super::reply::{Reply, items, sha_at, silent, text_at, time_at};
use crate::env;
use crate::error::Result;
use crate::model::rules::pull_request::{Check, CheckResult, Mergeability, Queueing};
use crate::model::{Pull, Sha};

/// How many pull requests one query asks about.
const BATCH: usize = 50;
/// How often to ask how a merge has ended, a second apart.
const MERGE_POLLS: usize = 120;

const BASIC: &str = "number state createdAt url baseRefName headRefName headRefOid \
                     headRepository{nameWithOwner} mergeCommit{oid}";
const OPINIONS: &str = "latestOpinionatedReviews(first:50,writersOnly:true)";
const READINESS: &str =
    "isDraft mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue";
const REMOVAL: &str = "timelineItems(last:1,itemTypes:[REMOVED_FROM_MERGE_QUEUE_EVENT])\
                       {nodes{...on RemovedFromMergeQueueEvent{reason beforeCommit{oid}}}}";

pub struct GitHub(pub Client);

/// The selection of a commit's checks. With a pull request, it says which are required for that.
fn checks_selection(number: Option<u64>) -> String {
    let required = number.map_or(String::new(), |n| format!(" isRequired(pullRequestNumber:{n})"));
    format!(
        "statusCheckRollup{{contexts(first:100){{nodes{{\
         ...on CheckRun{{name status conclusion databaseId title summary{required} \
         checkSuite{{workflowRun{{event workflow{{name}}}}}}}} \
         ...on StatusContext{{context state description{required}}}}}}}}}"
    )
}

/// The last run of each check of a commit or a pull request. A check that ran again is listed again,
/// and two workflows may each have a job of one name.
fn last_runs(owner: &Value) -> Vec<&Value> {
    let mut runs: Vec<_> = items(&owner["statusCheckRollup"]["contexts"]["nodes"]).iter().collect();
    runs.sort_by_key(|node| Reverse(node["databaseId"].as_u64()));
    let mut seen = HashSet::new();
    runs.retain(|&node| seen.insert([&node["name"], &node["context"], &node["checkSuite"]]));
    runs.reverse();
    runs
}

fn check_result(node: &Value) -> CheckResult {
    match node["conclusion"].as_str().or(node["state"].as_str()) {
        Some("SUCCESS") => CheckResult::Passed,
        Some("NEUTRAL" | "SKIPPED") => CheckResult::Skipped,
        Some("FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE") => CheckResult::Failed,
        Some("CANCELLED" | "ACTION_REQUIRED" | "STALE") => CheckResult::Stopped,
        _ => CheckResult::Running,
    }
}

/// The checks of a commit or a pull request, without those that are known to be optional.
fn checks(owner: &Value) -> Vec<Check> {
    let check = |node: &Value| {
        let summary = ["title", "summary", "description"].map(|field| text_at(&node[field]));
        Some(Check {
            name: node["name"].as_str().or(node["context"].as_str())?.to_owned(),
            result: check_result(node),
            summary: summary.join("\n").trim().to_owned(),
            job: node["databaseId"].as_u64().map(|id| id.to_string()),
        })
    };
    let runs = last_runs(owner).into_iter();
    runs.filter(|node| node["isRequired"] != false).filter_map(check).collect()
}

fn mergeability(node: &Value) -> Mergeability {
    let lacks_review =
        matches!(text_at(&node["reviewDecision"]), "REVIEW_REQUIRED" | "CHANGES_REQUESTED");
    match text_at(&node["mergeStateStatus"]) {
        "DIRTY" => Mergeability::Conflict,
        _ if node["isDraft"] == true => Mergeability::Draft,
        "BLOCKED" | "BEHIND" if lacks_review => Mergeability::NeedsReview,
        "CLEAN" | "HAS_HOOKS" | "UNSTABLE" => Mergeability::Ready,
        "BEHIND" => Mergeability::Behind,
        "UNKNOWN" => Mergeability::Computing,
        // A required job that needs other jobs is not listed until they have ended.
        _ if last_runs(node).iter().any(|run| check_result(run) == CheckResult::Running) => {
            Mergeability::Computing
        }
        _ => Mergeability::Blocked,
    }
}

/// The reviews in a pull request's [`OPINIONS`] whose authors can push.
fn reviews_by_writers(node: &Value) -> impl Iterator<Item = &Value> {
    let reviews = items(&node["latestOpinionatedReviews"]["nodes"]).iter();
    reviews.filter(|review| review["authorCanPushToRepository"] == true)
}

fn author(node: &Value) -> String {
    format!("github:{}", node["author"]["login"].as_str().unwrap_or("ghost"))
}

fn opinion(review: &Value) -> Option<Opinion> {
    let approves = match text_at(&review["state"]) {
        "APPROVED" => true,
        "CHANGES_REQUESTED" => false,
        _ => return None,
    };
    Some(Opinion { by: author(review), approves, head: sha_at(&review["commit"]["oid"]) })
}

impl GitHub {
    fn path(&self, tail: &str) -> String {
        format!("repos/{}/{tail}", self.0.path)
    }

    /// Asks for `selection` of the repository. A pull request that does not exist is null. Any other
    /// error could hide a red check, so it spoils the answer.
    fn repository(&self, selection: &str, fragments: &str) -> Result<Value> {
        let mut reply = self.0.graphql(&(self.0.repository_query(selection)? + fragments))?;
        let is_whole =
            items(&reply.json["errors"]).iter().all(|error| error["type"] == "NOT_FOUND");
        if is_whole && reply.json["data"]["repository"].is_object() {
            return Ok(reply.json["data"]["repository"].take());
        }
        Err(self.0.no_answer(&reply))
    }

    /// The answer to each of `selections`, from as few queries as may be.
    fn each(&self, selections: &[String], fragments: &str) -> Result<Vec<Value>> {
        let mut answers = Vec::new();
        for batch in selections.chunks(BATCH) {
            let named: Vec<_> =
                batch.iter().enumerate().map(|(n, it)| format!("p{n}:{it}")).collect();
            let mut reply = self.repository(&named.join(" "), fragments)?;
            answers.extend((0..batch.len()).map(|n| reply[format!("p{n}")].take()));
        }
        Ok(answers)
    }

    fn of_pull(&self, number: u64, fields: &str) -> Result<Value> {
        Ok(self.each(&[format!("pullRequest(number:{number}){{{fields}}}")], "")?.remove(0))
    }

    fn checks_at(&self, revisions: &[String]) -> Result<Vec<Vec<Check>>> {
        let select = |revision| {
            format!(
                "object(expression:{}){{...on Commit{{{}}}}}",
                json!(revision),
                checks_selection(None)
            )
        };
        let selections: Vec<_> = revisions.iter().map(select).collect();
        Ok(self.each(&selections, "")?.iter().map(checks).collect())
    }

    fn pull_request(&self, node: &Value) -> Option<PullRequest> {
        let source = node["headRepository"]["nameWithOwner"].as_str();
        // A repository that was renamed answers to its old path too, and the URL has the new one.
        let url = text_at(&node["url"]);
        let is_here = |path: &&str| {
            path.eq_ignore_ascii_case(&self.0.path) || url.contains(&format!("/{path}/pull/"))
        };
        Some(PullRequest {
            pull: Pull {
                number: node["number"].as_u64()?,
                status: node["state"].as_str()?.parse().ok()?,
                opened: time_at(&node["createdAt"]),
            },
            url: url.to_owned(),
            base: node["baseRefName"].as_str()?.to_owned(),
            branch: node["headRefName"].as_str().map(str::to_owned),
            fork: source.filter(|path| !is_here(path)).map(str::to_owned),
            head: sha_at(&node["headRefOid"])?,
            merge_commit: sha_at(&node["mergeCommit"]["oid"]),
            body: text_at(&node["body"]).to_owned(),
        })
    }

    fn status(&self, node: &Value) -> Option<Status> {
        let removal = items(&node["timelineItems"]["nodes"]).last();
        let removal = removal.map(|event| {
            (text_at(&event["reason"]).to_owned(), sha_at(&event["beforeCommit"]["oid"]))
        });
        let reason = removal.as_ref().map(|(reason, _)| reason.to_lowercase());
        let queueing = match reason.as_deref() {
            _ if node["isInMergeQueue"] == true => Queueing::In,
            // It has left the queue for the base, and its state has yet to say so.
            Some("merged" | "merge") => Queueing::In,
            Some("failed_checks" | "ci_failure" | "merge_conflict") => Queueing::Ejected,
            // A time-out, a cleared queue or a changed rule is no fault of the work.
            Some(_) => Queueing::TakenOut,
            None => Queueing::Out,
        };
        Some(Status {
            request: self.pull_request(node)?,
            mergeability: mergeability(node),
            checks: checks(node),
            opinions: reviews_by_writers(node).filter_map(opinion).collect(),
            has_queue: node["isMergeQueueEnabled"] == true,
            queueing,
            removal,
        })
    }

    /// Adds how to merge, and the commit's message. A merge gives way to a method that is allowed.
    fn with_method(&self, call: Request, request: &MergeRequest<'_>) -> Result<Request> {
        let mut method = "squash";
        if !request.squash {
            let allowed =
                self.repository("mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed", "")?;
            let fields =
                [("merge", "mergeCommit"), ("squash", "squashMerge"), ("rebase", "rebaseMerge")];
            let first =
                fields.iter().find(|(_, field)| allowed[format!("{field}Allowed")] != false);
            method = first.map_or("merge", |(method, _)| method);
        }
        let (title, rest) = request.message.split_once("\n\n").unwrap_or((request.message, ""));
        let title = format!("{title} (#{})", request.status.request.pull.number);
        Ok(call
            .text("merge_method", method)
            .text("commit_title", &title)
            .text("commit_message", rest))
    }

    /// Asks how an asynchronous merge has ended, until it has.
    fn await_merge(&self, path: &str, mut reply: Reply) -> Result<Merged> {
        let uuid = text_at(&reply.json["details"]["uuid"]).to_owned();
        for _ in 0..MERGE_POLLS {
            match text_at(&reply.json["status"]) {
                "merged" => return Ok(Merged::Yes),
                "enqueued" => return Ok(Merged::Enqueued),
                "pending" if !uuid.is_empty() => std::thread::sleep(env::forge_seconds(1)),
                _ if reply.json["merged"] == true => return Ok(Merged::Yes),
                _ => return Err(reply.refusal()),
            }
            reply = self.0.call(Request::get(format!("{path}/{uuid}")))?;
            if !reply.is_success() {
                return Err(self.0.no_answer(&reply));
            }
        }
        Err(silent("the forge is still merging it").hint("git board audit --fetch --forge"))
    }

    /// For a server that has no asynchronous merge. Its plain merge lets an administrator past the
    /// rules, so it is used only where the server has said that they are met.
    fn merge_on_older_server(&self, request: &MergeRequest<'_>, missing: &Reply) -> Result<Merged> {
        let PullRequest { pull: Pull { number, .. }, head, .. } = &request.status.request;
        if request.status.has_queue {
            let id = self.of_pull(*number, "id")?["id"].take();
            let input = format!("{{pullRequestId:{id},expectedHeadOid:\"{head}\"}}");
            let mutation =
                format!("mutation{{enqueuePullRequest(input:{input}){{clientMutationId}}}}");
            let reply = self.0.graphql(&mutation)?;
            let is_accepted = reply.json["data"]["enqueuePullRequest"].is_object();
            return if is_accepted { Ok(Merged::Enqueued) } else { Err(reply.refusal()) };
        }
        if request.status.mergeability != Mergeability::Ready {
            let message = "it does not meet the rules of its base branch".to_owned();
            return Err(crate::error::Error { message, ..missing.refusal() });
        }
        let call = Request::write("PUT", self.path(&format!("pulls/{number}/merge")));
        let reply = self.0.call(self.with_method(call.text("sha", head.as_str()), request)?)?;
        if reply.json["merged"] == true { Ok(Merged::Yes) } else { Err(reply.refusal()) }
    }
}

impl Api for GitHub {
    fn find(&self, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>> {
        let select = |lookup: &Lookup| match lookup {
            Lookup::Number(number) => format!("pullRequest(number:{number}){{{BASIC} body}}"),
            Lookup::Branch(branch) => {
                format!(
                    "pullRequests(headRefName:{},last:10){{nodes{{{BASIC} body}}}}",
                    json!(branch)
                )
            }
        };
        let matches = |answer: &Value| {
            let nodes =
                answer["nodes"].as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
            nodes.iter().rev().filter_map(|node| self.pull_request(node)).collect()
        };
        let selections: Vec<_> = lookups.iter().map(select).collect();
        Ok(self.each(&selections, "")?.iter().map(matches).collect())
    }

    fn watch(&self, numbers: &[u64]) -> Result<Vec<Option<Status>>> {
        let fragment = format!(
            " fragment S on PullRequest{{{BASIC} {READINESS} {OPINIONS}{{nodes{{state \
             authorCanPushToRepository author{{login}} commit{{oid}}}}}} {REMOVAL}}}"
        );
        let select = |&number: &u64| {
            format!("pullRequest(number:{number}){{...S {}}}", checks_selection(Some(number)))
        };
        let selections: Vec<_> = numbers.iter().map(select).collect();
        Ok(self.each(&selections, &fragment)?.iter().map(|node| self.status(node)).collect())
    }

    fn branch_checks(&self, branches: &[String]) -> Result<HashMap<String, Vec<Check>>> {
        let refs: Vec<_> = branches.iter().map(|branch| format!("refs/heads/{branch}")).collect();
        Ok(branches.iter().cloned().zip(self.checks_at(&refs)?).collect())
    }

    fn commits(&self, number: u64) -> Result<Vec<Sha>> {
        let node = self.of_pull(number, "commits(last:100){nodes{commit{oid}}}")?;
        let commits = items(&node["commits"]["nodes"]).iter();
        Ok(commits.filter_map(|node| sha_at(&node["commit"]["oid"])).collect())
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let fields = format!(
            "{OPINIONS}{{nodes{{state body authorCanPushToRepository author{{login}}}}}} \
             reviewThreads(last:100){{nodes{{isResolved path line comments(first:20){{nodes{{\
             body author{{login}} pullRequestReview{{authorCanPushToRepository}}}}}}}}}}"
        );
        let node = self.of_pull(number, &fields)?;
        let comment = |node: &Value, place| Comment {
            by: author(node),
            place,
            text: text_at(&node["body"]).into(),
        };
        let requests = reviews_by_writers(&node).filter(|it| it["state"] == "CHANGES_REQUESTED");
        let mut comments: Vec<_> = requests.map(|review| comment(review, None)).collect();
        for thread in
            items(&node["reviewThreads"]["nodes"]).iter().filter(|it| it["isResolved"] != true)
        {
            let place = (text_at(&thread["path"]).to_owned(), thread["line"].as_u64());
            let by_writers = items(&thread["comments"]["nodes"])
                .iter()
                .filter(|it| it["pullRequestReview"]["authorCanPushToRepository"] == true);
            comments.extend(by_writers.map(|node| comment(node, Some(place.clone()))));
        }
        Ok(comments)
    }

    fn failures_in_queue(&self, commit: &Sha) -> Result<Vec<Check>> {
        let checks = self.checks_at(&[commit.to_string()])?.remove(0);
        Ok(checks.into_iter().filter(|check| check.result == CheckResult::Failed).collect())
    }

    /// A job of GitHub Actions has the id of its check. Other checks have only a summary.
    fn log(&self, check: &Check) -> Result<String> {
        let Some(job) = &check.job else { return Ok(check.summary.clone()) };
        let reply = self.0.call(Request::log(self.path(&format!("actions/jobs/{job}/logs"))))?;
        Ok(if reply.is_success() { reply.body } else { check.summary.clone() })
    }

    fn open(&self, new: &NewPull<'_>) -> Result<()> {
        let call = Request::write("POST", self.path("pulls"))
            .text("title", &new.wording.title)
            .text("body", &new.wording.body)
            .text("base", new.base);
        let call = match new.fork {
            Some(fork) => {
                let owner = fork.split('/').next().unwrap_or_default();
                call.text("head", &format!("{owner}:{}", new.branch)).text("head_repo", fork)
            }
            None => call.text("head", new.branch),
        };
        self.0.call(call)?.accepted()
    }

    fn update(&self, number: u64, body: Option<&str>, base: Option<&str>) -> Result<()> {
        let mut call = Request::write("PATCH", self.path(&format!("pulls/{number}")));
        if let Some(body) = body {
            call = call.text("body", body);
        }
        if let Some(base) = base {
            call = call.text("base", base);
        }
        self.0.call(call)?.accepted()
    }

    fn merge(&self, request: &MergeRequest<'_>) -> Result<Merged> {
        let PullRequest { pull, head, .. } = &request.status.request;
        let path = self.path(&format!("pulls/{}/merge-async", pull.number));
        let mut call =
            Request::write("PUT", &path).text("sha", head.as_str()).text("merge_action", "default");
        if !request.status.has_queue {
            call = self.with_method(call, request)?;
        }
        let reply = self.0.call(call)?;
        if reply.status == Some(404) {
            return self.merge_on_older_server(request, &reply);
        }
        self.await_merge(&path, reply)
    }
}
