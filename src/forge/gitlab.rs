//! GitLab, through `glab api`. Its REST API answers for one merge request at a time.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::api::{
    Api, Comment, Lookup, MergeRequest, Merged, NewPull, Opinion, PullRequest, Status,
};
use super::client::{Client, Request};
use super::reply::{items, sha_at, silent, text_at, time_at};
use crate::error::Result;
use crate::model::rules::pull_request::{Check, CheckResult, Mergeability, Queueing};
use crate::model::{Pull, PullStatus, Sha};

const PAGE: usize = 100;
const MOST_PAGES: usize = 20;
/// The access level of a Developer, the lowest that can push.
const WRITER: u64 = 30;
/// How the notes begin that GitLab itself adds.
const APPROVED: &str = "approved this merge request";
const REQUESTED_CHANGES: &str = "requested changes";
const LEFT_TRAIN: &str = "removed this merge request from the merge train";
/// The reasons for leaving a train that are the work's fault.
const FAULTS: [&str; 2] = ["pipeline did not succeed", "conflict"];

pub struct GitLab {
    client: Client,
    /// Projects and members, which do not change within a command, by their paths in the API.
    known: RefCell<HashMap<String, Value>>,
}

fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

fn moment(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn name_of(user: &Value) -> String {
    format!("gitlab:{}", text_at(&user["username"]))
}

fn mergeability(item: &Value) -> Mergeability {
    match text_at(&item["detailed_merge_status"]) {
        "conflict" | "broken_status" => Mergeability::Conflict,
        _ if item["draft"] == true => Mergeability::Draft,
        "mergeable" => Mergeability::Ready,
        "not_approved" | "requested_changes" => Mergeability::NeedsReview,
        "need_rebase" => Mergeability::Behind,
        "checking" | "unchecked" | "preparing" | "approvals_syncing" => Mergeability::Computing,
        _ => Mergeability::Blocked,
    }
}

/// The last note of GitLab's own that begins with `words`, among those that `is_wanted` picks.
fn last_system_note<'a>(
    notes: &'a [Value],
    words: &str,
    is_wanted: impl Fn(&Value) -> bool,
) -> Option<&'a Value> {
    let is_match =
        |note: &&Value| note["system"] == true && text_at(&note["body"]).starts_with(words);
    notes
        .iter()
        .filter(is_match)
        .filter(|it| is_wanted(it))
        .max_by_key(|it| moment(&it["created_at"]))
}

/// The head that a merge request had at `time`. A review names no commit, so this is all that ties it
/// to one.
fn head_at(versions: &[Value], time: Option<Timestamp>) -> Option<Sha> {
    let version = match (versions, time) {
        ([only], _) => only,
        (_, time) => {
            let earlier =
                versions.iter().filter(|it| time.is_some() && moment(&it["created_at"]) <= time);
            earlier.max_by_key(|it| (moment(&it["created_at"]), it["id"].as_u64()))?
        }
    };
    sha_at(&version["head_commit_sha"])
}

impl GitLab {
    pub fn new(client: Client) -> Self {
        Self { client, known: RefCell::default() }
    }

    fn path(&self, tail: &str) -> String {
        format!("projects/{}{tail}", encoded(&self.client.path))
    }

    fn path_of(&self, number: u64, tail: &str) -> String {
        self.path(&format!("/merge_requests/{number}{tail}"))
    }

    /// Null if there is no such thing, or it is hidden from this user.
    fn get_once(&self, path: &str) -> Result<Value> {
        if let Some(known) = self.known.borrow().get(path) {
            return Ok(known.clone());
        }
        let reply = self.client.call(Request::get(path))?;
        let value = match reply.status {
            Some(404) => Value::Null,
            _ if reply.is_success() => reply.json,
            _ => return Err(self.client.no_answer(&reply)),
        };
        self.known.borrow_mut().insert(path.to_owned(), value.clone());
        Ok(value)
    }

    fn page(&self, path: &str) -> Result<Vec<Value>> {
        match self.client.get(path)? {
            Value::Array(items) => Ok(items),
            _ => Err(silent("glab gave no answer: it printed no list").hint("glab auth status")),
        }
    }

    fn list(&self, path: &str) -> Result<Vec<Value>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            all.extend(self.page(&format!("{path}{separator}per_page={PAGE}&page={page}"))?);
            if all.len() != page * PAGE {
                break;
            }
        }
        Ok(all)
    }

    fn can_write(&self, user: &Value) -> Result<bool> {
        let Some(id) = user["id"].as_u64() else { return Ok(false) };
        let member = self.get_once(&self.path(&format!("/members/all/{id}")))?;
        Ok(member["access_level"].as_u64().is_some_and(|level| level >= WRITER))
    }

    fn notes(&self, number: u64) -> Result<Vec<Value>> {
        let discussions = self.list(&self.path_of(number, "/discussions"))?;
        Ok(discussions.iter().flat_map(|it| items(&it["notes"])).cloned().collect())
    }

    fn merge_requests(&self, query: &str) -> Result<Vec<PullRequest>> {
        let found = self.page(&self.path(&format!("/merge_requests?{query}")))?;
        found.iter().filter_map(|item| self.merge_request(item).transpose()).collect()
    }

    fn merge_request(&self, item: &Value) -> Result<Option<PullRequest>> {
        let (Some(number), Some(base), Some(head)) =
            (item["iid"].as_u64(), item["target_branch"].as_str(), sha_at(&item["sha"]))
        else {
            return Ok(None);
        };
        let status = match text_at(&item["state"]) {
            "merged" => PullStatus::Merged,
            "closed" => PullStatus::Closed,
            _ => PullStatus::Open,
        };
        let mut fork = None;
        if let Some(source) = item["source_project_id"].as_u64()
            && item["target_project_id"] != source
        {
            let project = self.get_once(&format!("projects/{source}"))?;
            fork = Some(project["path_with_namespace"].as_str().unwrap_or("a hidden fork").into());
        }
        // A fast-forward merge has no merge commit: its squash, or else its head, is on the trunk.
        let landed = ["merge_commit_sha", "squash_commit_sha", "sha"]
            .iter()
            .find_map(|it| sha_at(&item[it]));
        Ok(Some(PullRequest {
            pull: Pull { number, status, opened: time_at(&item["created_at"]) },
            url: text_at(&item["web_url"]).to_owned(),
            base: base.to_owned(),
            branch: item["source_branch"].as_str().map(str::to_owned),
            fork,
            head,
            merge_commit: landed.filter(|_| status == PullStatus::Merged),
            body: text_at(&item["description"]).to_owned(),
        }))
    }

    /// A pipeline as one check. One that has failed is its jobs that were not allowed to.
    fn pipeline_checks(&self, pipeline: &Value) -> Result<Vec<Check>> {
        let result = match text_at(&pipeline["status"]) {
            "" | "skipped" => return Ok(Vec::new()),
            "success" => CheckResult::Passed,
            "failed" => CheckResult::Failed,
            "canceled" | "manual" => CheckResult::Stopped,
            _ => CheckResult::Running,
        };
        let check =
            |name: &str, job| Check { name: name.into(), result, summary: String::new(), job };
        let mut checks = Vec::new();
        if result == CheckResult::Failed {
            // A fork's pipeline runs in the fork.
            let project = pipeline["project_id"].as_u64();
            let project = project.map_or_else(|| self.path(""), |id| format!("projects/{id}"));
            let id = pipeline["id"].as_u64().unwrap_or_default();
            for job in self.list(&format!("{project}/pipelines/{id}/jobs"))? {
                if job["status"] == "failed" && job["allow_failure"] != true {
                    let path = job["id"].as_u64().map(|id| format!("{project}/jobs/{id}"));
                    checks.push(check(text_at(&job["name"]), path));
                }
            }
        }
        if checks.is_empty() {
            checks.push(check(Check::WHOLE_PIPELINE, None));
        }
        Ok(checks)
    }

    /// Whether the pipeline ran on `head`, or on its merge with the base.
    fn is_for_head(&self, pipeline: &Value, head: &Sha) -> Result<bool> {
        let Some(tested) = sha_at(&pipeline["sha"]) else { return Ok(false) };
        if tested == *head || !text_at(&pipeline["ref"]).ends_with("/merge") {
            return Ok(tested == *head);
        }
        let commit = self.get_once(&self.path(&format!("/repository/commits/{tested}")))?;
        Ok(items(&commit["parent_ids"]).iter().any(|parent| parent == head.as_str()))
    }

    /// A project may let authors approve their own work, which is no review.
    fn opinions(&self, number: u64, author: &Value) -> Result<Vec<Opinion>> {
        let approvals = self.client.get(&self.path_of(number, "/approvals"))?;
        let reviewers = self.page(&self.path_of(number, "/reviewers"))?;
        let objections = reviewers.iter().filter(|it| it["state"] == "requested_changes");
        let approvals = items(&approvals["approved_by"]).iter().map(|it| (it, true));
        let mut given: Vec<(&Value, bool)> = Vec::new();
        for (entry, approves) in objections.map(|it| (it, false)).chain(approvals) {
            let id = &entry["user"]["id"];
            let is_new = given.iter().all(|(other, _)| other["user"]["id"] != *id);
            if is_new && *id != author["id"] && self.can_write(&entry["user"])? {
                given.push((entry, approves));
            }
        }
        if given.is_empty() {
            return Ok(Vec::new());
        }
        let versions = self.list(&self.path_of(number, "/versions"))?;
        let notes = self.notes(number)?;
        let opinion = |(entry, approves): (&Value, bool)| {
            let words = if approves { APPROVED } else { REQUESTED_CHANGES };
            let is_theirs = |note: &Value| note["author"]["id"] == entry["user"]["id"];
            let mut note = last_system_note(&notes, words, is_theirs);
            if note.is_none() && !approves {
                // A request for changes comes with comments. An approval is never dated by a guess.
                note = notes
                    .iter()
                    .filter(|it| is_theirs(it))
                    .max_by_key(|it| moment(&it["created_at"]));
            }
            let time = moment(&entry["approved_at"]).or_else(|| moment(&note?["created_at"]));
            Opinion { by: name_of(&entry["user"]), approves, head: head_at(&versions, time) }
        };
        Ok(given.into_iter().map(opinion).collect())
    }

    /// `train` has the merge requests that are on one, if the project uses trains.
    fn status(&self, number: u64, train: Option<&[Value]>) -> Result<Option<Status>> {
        let item = self.client.get(&self.path_of(number, ""))?;
        let Some(request) = self.merge_request(&item)? else { return Ok(None) };
        let pipeline = &item["head_pipeline"];
        let mut checks = Vec::new();
        if self.is_for_head(pipeline, &request.head)? {
            checks = self.pipeline_checks(pipeline)?;
        }
        let is_on_train =
            train.into_iter().flatten().any(|car| car["merge_request"]["iid"] == number);
        let mut queueing = Queueing::Out;
        let mut removal = None;
        if is_on_train || item["state"] == "locked" {
            queueing = Queueing::In;
        } else if train.is_some()
            && let Some(note) = last_system_note(&self.notes(number)?, LEFT_TRAIN, |_| true)
        {
            let reason = text_at(&note["body"]).split_once(" because ").map(|(_, reason)| reason);
            let blames_work =
                reason.is_some_and(|it| FAULTS.iter().any(|fault| it.contains(fault)));
            queueing = if blames_work { Queueing::Ejected } else { Queueing::TakenOut };
            let is_of_train = text_at(&pipeline["ref"]).ends_with("/train");
            let tested = sha_at(&pipeline["sha"]).filter(|_| is_of_train);
            removal = reason.map(|reason| (reason.to_owned(), tested));
        }
        Ok(Some(Status {
            mergeability: mergeability(&item),
            checks,
            opinions: self.opinions(number, &item["author"])?,
            has_queue: train.is_some(),
            queueing,
            removal,
            request,
        }))
    }

    fn latest_checks(&self, filter: &str) -> Result<Vec<Check>> {
        let pipelines = self.page(&self.path(&format!("/pipelines?{filter}&per_page=1")))?;
        self.pipeline_checks(pipelines.first().unwrap_or(&Value::Null))
    }
}

impl Api for GitLab {
    /// Numbers go in one request. The API filters by only one source branch at a time.
    fn find(&self, lookups: &[Lookup]) -> Result<Vec<Vec<PullRequest>>> {
        let numbers = lookups.iter().filter_map(|lookup| match lookup {
            Lookup::Number(number) => Some(format!("&iids[]={number}")),
            Lookup::Branch(_) => None,
        });
        let mut numbered = Vec::new();
        for batch in numbers.collect::<Vec<_>>().chunks(PAGE) {
            numbered.extend(self.merge_requests(&format!("per_page={PAGE}{}", batch.concat()))?);
        }
        let answer = |lookup: &Lookup| match lookup {
            Lookup::Number(number) => {
                Ok(numbered.iter().filter(|it| it.pull.number == *number).cloned().collect())
            }
            Lookup::Branch(branch) => {
                self.merge_requests(&format!("per_page=10&source_branch={}", encoded(branch)))
            }
        };
        lookups.iter().map(answer).collect()
    }

    fn watch(&self, numbers: &[u64]) -> Result<Vec<Option<Status>>> {
        let lookups: Vec<_> = numbers.iter().copied().map(Lookup::Number).collect();
        let found = self.find(&lookups)?;
        let mut train = None;
        if !numbers.is_empty() && self.get_once(&self.path(""))?["merge_trains_enabled"] == true {
            train = Some(self.list(&self.path("/merge_trains?scope=active"))?);
        }
        let status = |matches: &Vec<PullRequest>| match matches.first() {
            Some(request) => self.status(request.pull.number, train.as_deref()),
            None => Ok(None),
        };
        found.iter().map(status).collect()
    }

    fn branch_checks(&self, branches: &[String]) -> Result<HashMap<String, Vec<Check>>> {
        let checks = |branch: &String| self.latest_checks(&format!("ref={}", encoded(branch)));
        branches.iter().map(|branch| Ok((branch.clone(), checks(branch)?))).collect()
    }

    fn commits(&self, number: u64) -> Result<Vec<Sha>> {
        let commits = self.page(&self.path_of(number, "/commits?per_page=100"))?;
        Ok(commits.iter().filter_map(|commit| sha_at(&commit["id"])).collect())
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for note in self.notes(number)? {
            let is_hidden = note["internal"] == true || note["confidential"] == true;
            let is_open = note["system"] != true && note["resolved"] != true;
            if is_open && !is_hidden && self.can_write(&note["author"])? {
                let position = &note["position"];
                let path = position["new_path"].as_str();
                comments.push(Comment {
                    by: name_of(&note["author"]),
                    place: path.map(|path| (path.to_owned(), position["new_line"].as_u64())),
                    text: text_at(&note["body"]).to_owned(),
                });
            }
        }
        Ok(comments)
    }

    fn failures_in_queue(&self, commit: &Sha) -> Result<Vec<Check>> {
        let checks = self.latest_checks(&format!("sha={commit}"))?;
        Ok(checks.into_iter().filter(|check| check.result == CheckResult::Failed).collect())
    }

    fn log(&self, check: &Check) -> Result<String> {
        let Some(job) = &check.job else { return Ok(String::new()) };
        let reply = self.client.call(Request::log(format!("{job}/trace")))?;
        Ok(if reply.is_success() { reply.body } else { String::new() })
    }

    /// A merge request from a fork is made in the fork.
    fn open(&self, new: &NewPull<'_>) -> Result<()> {
        let source = encoded(new.fork.unwrap_or(&self.client.path));
        let mut call = Request::write("POST", format!("projects/{source}/merge_requests"))
            .text("source_branch", new.branch)
            .text("target_branch", new.base)
            .text("title", &new.wording.title)
            .text("description", &new.wording.body);
        if new.fork.is_some() {
            let id = self.get_once(&self.path(""))?["id"].as_u64();
            let id =
                id.ok_or_else(|| silent(format!("GitLab knows no project {}", self.client.path)))?;
            call = call.typed("target_project_id", id);
        }
        self.client.call(call)?.accepted()
    }

    fn update(&self, number: u64, body: Option<&str>, base: Option<&str>) -> Result<()> {
        let mut call = Request::write("PUT", self.path_of(number, ""));
        if let Some(body) = body {
            call = call.text("description", body);
        }
        if let Some(base) = base {
            call = call.text("target_branch", base);
        }
        self.client.call(call)?.accepted()
    }

    /// `PUT …/merge` would skip the train.
    fn merge(&self, request: &MergeRequest<'_>) -> Result<Merged> {
        let Status { request: PullRequest { pull, head, .. }, has_queue, .. } = request.status;
        let mut call = if *has_queue {
            Request::write(
                "POST",
                self.path(&format!("/merge_trains/merge_requests/{}", pull.number)),
            )
        } else {
            Request::write("PUT", self.path_of(pull.number, "/merge"))
                .text("merge_commit_message", request.message)
                .text("squash_commit_message", request.message)
        };
        if request.squash {
            call = call.typed("squash", true);
        }
        let reply = self.client.call(call.text("sha", head.as_str()))?;
        reply.accepted()?;
        Ok(if reply.json["state"] == "merged" { Merged::Yes } else { Merged::Enqueued })
    }
}
