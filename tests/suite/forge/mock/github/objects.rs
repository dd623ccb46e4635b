//! The objects of GitHub's GraphQL API.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::super::graphql::{connection, failure};
use super::super::records::*;
use super::super::state::State;
use super::{refusal, time, url};

/// The fields that take arguments, or lead to objects that lead back.
pub fn resolve(state: &mut State, object: &Value, field: &str, arguments: &Value) -> Option<Value> {
    let missing = |what: &str| failure("NOT_FOUND", &format!("Could not resolve to {what}."));
    let number = arguments["number"].as_u64().unwrap_or_default();
    Some(match (object["__typename"].as_str()?, field) {
        ("Root", "repository") => {
            let path = format!("{}/{}", arguments["owner"].as_str()?, arguments["name"].as_str()?);
            if path.eq_ignore_ascii_case(&state.project().path) {
                repository(state, 0)
            } else {
                missing(&format!("a Repository with the name '{path}'"))
            }
        }
        ("Root", "enqueuePullRequest") => enqueue(state, &arguments["input"])?,
        ("Repository", "pullRequest") => state.find(number).map_or_else(
            || missing(&format!("a PullRequest with the number of {number}")),
            |found| pull(state, found),
        ),
        ("Repository", "pullRequests") => {
            let fits = |node: &Value| {
                let fits = |name: &str| arguments[name].is_null() || arguments[name] == node[name];
                let states = arguments["states"].as_array();
                fits("headRefName")
                    && fits("baseRefName")
                    && states.is_none_or(|states| states.contains(&node["state"]))
            };
            connection(state.pulls.iter().map(|it| pull(state, it)).filter(fits))
        }
        ("Repository", "object") => {
            let name = arguments["expression"].as_str().or(arguments["oid"].as_str())?;
            let found =
                state.project().bare.run(&format!("git rev-parse -q --verify {name}^{{commit}}"));
            (found.code == Some(0)).then(|| commit(found.stdout.trim())).into()
        }
        ("Repository", "issue") => state.issues.iter().find(|it| it.number == number).map_or_else(
            || missing(&format!("an Issue with the number of {number}")),
            |found| issue(state, found),
        ),
        ("Repository", "issues") => issues(state, arguments),
        ("Commit", "statusCheckRollup") => rollup(state, object["oid"].as_str()?),
        ("PullRequest", "statusCheckRollup") => rollup(state, object["headRefOid"].as_str()?),
        ("PullRequest", "latestOpinionatedReviews") => {
            let opinions = state.find(object["number"].as_u64()?)?.opinions().into_iter();
            let shown = opinions.filter(|it| arguments["writersOnly"] != true || can_write(it.by));
            connection(shown.map(review))
        }
        ("PullRequest", "timelineItems")
            if arguments["itemTypes"] == json!(["REMOVED_FROM_MERGE_QUEUE_EVENT"]) =>
        {
            connection(state.find(object["number"].as_u64()?)?.history.iter().filter_map(removal))
        }
        ("CheckRun", "isRequired") => {
            let Some(pull) = arguments["pullRequestNumber"].as_u64().and_then(|n| state.find(n))
            else {
                return Some(failure("UNPROCESSABLE", "A pull request ID or number is required."));
            };
            (pull.base == "main" && object["__required"] == true).into()
        }
        _ => return None,
    })
}

fn enqueue(state: &mut State, input: &Value) -> Option<Value> {
    let number = input["pullRequestId"].as_str()?.strip_prefix("PR_")?.parse().ok()?;
    let refused = |message: &str| Some(failure("UNPROCESSABLE", message));
    if input["expectedHeadOid"].as_str().is_some_and(|head| head != state.pull(number).head()) {
        return refused("Head branch was modified");
    }
    if state.entry(number).is_some() {
        return refused("Pull request is already in the queue");
    }
    match state.enqueue(number, false) {
        Ok(()) => {
            Some(json!({"__typename": "EnqueuePullRequestPayload", "clientMutationId": null}))
        }
        Err(obstacle) => refused(&refusal(obstacle)),
    }
}

fn user(login: &str) -> Value {
    json!({"__typename": "User", "login": login})
}

fn commit(id: &str) -> Value {
    json!({"__typename": "Commit", "oid": id})
}

fn repository(state: &State, index: usize) -> Value {
    let path = &state.repositories[index].path;
    json!({
        "__typename": "Repository", "id": format!("R_{index}_{}", state.times_recreated), "nameWithOwner": path,
        "url": format!("http://{}/{path}", super::HOST), "isPrivate": state.is_private,
        "mergeCommitAllowed": true, "squashMergeAllowed": true, "rebaseMergeAllowed": false,
    })
}

fn pull(state: &State, pull: &Pull) -> Value {
    let is_failing = state.jobs_on(pull.head()).iter().any(|job| job.passed != Some(true));
    let merge_state = match state.obstacle(pull) {
        _ if pull.is_being_compared => "UNKNOWN",
        None if is_failing => "UNSTABLE",
        None => "CLEAN",
        Some(Obstacle::NotOpen) => "UNKNOWN",
        Some(Obstacle::Draft) => "DRAFT",
        Some(Obstacle::Conflict) => "DIRTY",
        Some(_) => "BLOCKED",
    };
    let decision = if pull.has_writer_who(Opinion::RequestChanges) {
        "CHANGES_REQUESTED"
    } else if pull.has_writer_who(Opinion::Approve) {
        "APPROVED"
    } else {
        "REVIEW_REQUIRED"
    };
    let commits = pull.commits.iter();
    json!({
        "__typename": "PullRequest", "id": format!("PR_{}", pull.number), "number": pull.number,
        "url": url(state, &format!("/pull/{}", pull.number)), "author": user(ME),
        "state": format!("{:?}", pull.status).to_uppercase(), "createdAt": time(pull.opened),
        "title": pull.title, "body": pull.body, "isDraft": pull.is_draft,
        "baseRefName": pull.base, "headRefName": pull.branch, "headRefOid": pull.head(),
        "headRepository": repository(state, pull.source), "isCrossRepository": pull.source != 0,
        "mergeCommit": pull.merge_commit.as_deref().map(commit), "mergeStateStatus": merge_state,
        "reviewDecision": (state.rules.approval && pull.base == "main").then_some(decision),
        "isMergeQueueEnabled": state.has_queue(pull),
        "isInMergeQueue": state.entry(pull.number).is_some(),
        "commits": connection(commits.map(|id| json!({"commit": commit(id)}))),
        "reviews": connection(pull.reviews.iter().map(review)),
        "reviewThreads": connection(pull.reviews.iter().flat_map(threads)),
    })
}

fn review(review: &Review) -> Value {
    let state = match review.opinion {
        Opinion::Approve => "APPROVED",
        Opinion::RequestChanges => "CHANGES_REQUESTED",
        Opinion::Comment => "COMMENTED",
    };
    json!({
        "__typename": "PullRequestReview", "databaseId": review.id, "state": state,
        "body": review.body, "author": user(review.by), "commit": commit(&review.commit),
        "authorCanPushToRepository": can_write(review.by), "submittedAt": time(review.at),
        "authorAssociation": if review.by == STRANGER { "NONE" } else { "MEMBER" },
    })
}

fn threads(of: &Review) -> impl Iterator<Item = Value> {
    of.comments.iter().map(move |(path, body)| {
        let comment = json!({
            "__typename": "PullRequestReviewComment", "body": body, "author": user(of.by),
            "pullRequestReview": review(of),
        });
        json!({
            "__typename": "PullRequestReviewThread", "isResolved": false, "path": path, "line": 1,
            "comments": connection([comment]),
        })
    })
}

fn removal((at, happening): &(Timestamp, Happening)) -> Option<Value> {
    let Happening::Dequeued(exit, tested) = happening else { return None };
    let reason = match exit {
        Exit::Merged => "merged",
        Exit::FailedChecks => "failed_checks",
        Exit::Conflict => "merge_conflict",
        Exit::Pushed | Exit::ByHand => "manual",
    };
    Some(json!({
        "__typename": "RemovedFromMergeQueueEvent", "id": format!("RFMQE_{}", at.as_millisecond()),
        "reason": reason, "createdAt": time(*at), "beforeCommit": tested.as_deref().map(commit),
    }))
}

/// Null where nothing has run.
fn rollup(state: &State, commit: &str) -> Value {
    let run = |job: &&Job| {
        json!({
            "__typename": "CheckRun", "__required": job.is_required, "name": job.name,
            "databaseId": job.id, "title": null, "summary": null,
            "status": if job.passed.is_some() { "COMPLETED" } else { "IN_PROGRESS" },
            "conclusion": job.passed.map(|passed| if passed { "SUCCESS" } else { "FAILURE" }),
            "startedAt": time(job.began),
            "checkSuite": {"__typename": "CheckSuite", "workflowRun": {
                "__typename": "WorkflowRun", "event": "pull_request",
                "workflow": {"__typename": "Workflow", "name": "CI"},
            }},
        })
    };
    let jobs: Vec<_> = state.listed_jobs().filter(|job| job.commit == commit).collect();
    let rollup =
        json!({"__typename": "StatusCheckRollup", "contexts": connection(jobs.iter().map(run))});
    (!jobs.is_empty()).then_some(rollup).into()
}

/// A cursor holds the value by which the list is sorted, so an issue that changes moves to the end.
fn issues(state: &State, arguments: &Value) -> Value {
    let since = arguments["filterBy"]["since"].as_str().map(|since| since.parse().unwrap());
    let by_update = arguments["orderBy"] == json!({"field": "UPDATED_AT", "direction": "ASC"});
    let node = |it: &Issue| {
        let mut node = issue(state, it);
        let key = time(if by_update { it.updated } else { it.created });
        node["__cursor"] = format!("{key} {:09}", it.number).into();
        node
    };
    let listed =
        state.issues.iter().filter(|it| since.is_none_or(|since: Timestamp| it.updated >= since));
    let mut nodes: Vec<_> = listed.map(node).collect();
    nodes.sort_by_key(|node| node["__cursor"].to_string());
    connection(nodes)
}

fn issue(state: &State, issue: &Issue) -> Value {
    let address = |number: u64| url(state, &format!("/issues/{number}"));
    let comment = |(body, at, _): &(String, Timestamp, Timestamp)| json!({"__typename": "IssueComment", "author": null, "body": body, "createdAt": time(*at)});
    let blockers = issue.blocked_by.iter().map(|n| json!({"number": n, "url": address(*n)}));
    let mut node = json!({
        "__typename": "Issue", "number": issue.number, "url": address(issue.number),
        "title": issue.title, "body": "", "author": user(STRANGER), "milestone": null,
        "state": if issue.is_closed { "CLOSED" } else { "OPEN" },
        "stateReason": issue.is_closed.then_some("COMPLETED"),
        "createdAt": time(issue.created), "updatedAt": time(issue.updated),
        "closedAt": issue.is_closed.then(|| time(issue.updated)),
        "labels": connection(issue.labels.iter().map(|name| json!({"name": name}))),
        "assignees": connection([]), "parent": null, "blockedBy": connection(blockers),
        "comments": connection(issue.comments.iter().map(comment)),
    });
    if issue.has_hidden_links {
        let hidden = failure("FORBIDDEN", "Resource not accessible by integration");
        node["blockedBy"]["nodes"].as_array_mut().unwrap().push(hidden.clone());
        node["parent"] = hidden;
    }
    let failed = failure("SERVICE_UNAVAILABLE", "Something went wrong while executing your query.");
    match issue.failing_field {
        Some("") => return failed,
        Some(field) => node[field] = failed,
        None => {}
    }
    node
}
