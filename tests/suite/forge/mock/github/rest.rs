//! GitHub's REST API.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::super::http::{Reply, Request};
use super::super::records::*;
use super::super::state::{NotOpened, State};
use super::{HOST, refusal, time, url};

pub fn answer(state: &mut State, request: &Request) -> Option<Reply> {
    let segments = request.segments();
    let segments: Vec<_> = segments.iter().map(String::as_str).collect();
    let not_found = || Some(Reply::message(404, "Not Found"));
    let route = match segments[..] {
        ["signed-logs", id] => return log(state, id),
        ["repos", owner, name, ref route @ ..] => {
            if !format!("{owner}/{name}").eq_ignore_ascii_case(&state.project().path) {
                return not_found();
            }
            route
        }
        _ => return None,
    };
    match (&*request.method, route) {
        ("POST", ["pulls"]) => Some(open(state, request)),
        ("GET", ["issues", "comments"]) => Some(comments(state, request)),
        ("GET", ["actions", "jobs", id, "logs"]) => Some(
            Reply::text(302, "").header("Location", format!("http://logs.{HOST}/signed-logs/{id}")),
        ),
        (method, ["pulls", number, route @ ..]) => {
            let Some(pull) = state.find(number.parse().ok()?) else { return not_found() };
            let number = pull.number;
            match (method, route) {
                ("PATCH", []) => Some(update(state, number, request)),
                ("PUT", ["merge"]) => Some(merge(state, number, request)),
                (_, ["merge-async", ..]) if state.is_old => not_found(),
                ("PUT", ["merge-async"]) => Some(merge_async(state, number, request)),
                ("GET", ["merge-async", uuid]) => {
                    let index: usize = uuid.rsplit('-').next()?.parse().ok()?;
                    Some(Reply::json(200, state.merge_results.get(index)?.clone()))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn invalid(error: Value) -> Reply {
    Reply::json(422, json!({"message": "Validation Failed", "errors": [error]}))
}

fn invalid_field(field: &str) -> Reply {
    invalid(json!({"resource": "PullRequest", "field": field, "code": "invalid"}))
}

fn show(state: &State, number: u64) -> Value {
    let pull = state.find(number).unwrap();
    json!({
        "number": number, "node_id": format!("PR_{number}"), "title": pull.title, "body": pull.body,
        "state": if pull.status == Status::Open { "open" } else { "closed" },
        "html_url": url(state, &format!("/pull/{number}")), "created_at": time(pull.opened),
        "head": {"ref": pull.branch, "sha": pull.head()}, "base": {"ref": pull.base},
    })
}

fn open(state: &mut State, request: &Request) -> Reply {
    let [title, body, head, base] =
        ["title", "body", "head", "base"].map(|name| request.get(name).unwrap_or_default());
    if title.is_empty() || title.chars().count() > 256 {
        return invalid_field("title");
    }
    if body.chars().count() > 65_536 {
        return invalid_field("body");
    }
    let (owner, branch) = head.split_once(':').unwrap_or((state.project().owner(), &head));
    let Some(source) = state.repositories.iter().position(|it| it.owner() == owner) else {
        return invalid_field("head");
    };
    let exists = format!("A pull request already exists for {owner}:{branch}.");
    let branch = branch.to_owned();
    let custom =
        |message| invalid(json!({"resource": "PullRequest", "code": "custom", "message": message}));
    match state.open(source, &branch, &base) {
        Ok(pull) => {
            pull.title = title;
            pull.body = body;
            pull.is_draft = request.is_set("draft");
            let number = pull.number;
            Reply::json(201, show(state, number))
        }
        Err(NotOpened::Exists(_)) => custom(exists),
        Err(NotOpened::NoCommits) => custom(format!("No commits between {base} and {branch}")),
        Err(NotOpened::NoBranch) => invalid_field("head"),
        Err(NotOpened::NoBase) => invalid_field("base"),
    }
}

fn update(state: &mut State, number: u64, request: &Request) -> Reply {
    if request.get("base").is_some_and(|base| !state.project().branches().contains_key(&base)) {
        return invalid_field("base");
    }
    let pull = state.pull(number);
    for (name, field) in
        [("title", &mut pull.title), ("body", &mut pull.body), ("base", &mut pull.base)]
    {
        if let Some(value) = request.get(name) {
            *field = value;
        }
    }
    Reply::json(200, show(state, number))
}

const MOVED: &str = "Head branch was modified. Review and try the merge again.";
const QUEUE_ONLY: &str =
    "Repository rule violations found\n\nChanges must be made through the merge queue\n\n";

fn has_moved(pull: &Pull, request: &Request) -> bool {
    request.get("sha").is_some_and(|sha| sha != pull.head())
}

fn merge_directly(state: &mut State, number: u64, request: &Request) -> Result<String, String> {
    if state.has_queue(state.find(number).unwrap()) {
        return Err(QUEUE_ONLY.into());
    }
    match request.get("merge_method").as_deref() {
        Some("rebase") => Err("Rebase merges are not allowed on this repository.".into()),
        method => state.merge(number, method == Some("squash")).map_err(refusal),
    }
}

fn merge(state: &mut State, number: u64, request: &Request) -> Reply {
    if has_moved(state.pull(number), request) {
        return Reply::message(409, MOVED);
    }
    match merge_directly(state, number, request) {
        Ok(sha) => Reply::json(
            200,
            json!({"merged": true, "sha": sha, "message": "Pull Request successfully merged"}),
        ),
        Err(refusal) => Reply::message(405, &refusal),
    }
}

/// Only the pull request's own state is checked at once. What the rules say is in the result.
fn merge_async(state: &mut State, number: u64, request: &Request) -> Reply {
    assert!(!request.is_set("bypass_rules"), "the product asked to bypass the rules");
    let result = |status, message: &str| json!({"status": status, "details": {"message": message}});
    let merged = |sha| json!({"status": "merged", "details": {"message": "Merged.", "sha": sha}});
    let enqueued = || result("enqueued", "Added to the merge queue.");
    let pull = state.pull(number).clone();
    match state.obstacle(&pull) {
        _ if pull.status == Status::Merged => return Reply::json(200, merged(pull.merge_commit)),
        _ if state.entry(number).is_some() => return Reply::json(200, enqueued()),
        Some(obstacle @ (Obstacle::NotOpen | Obstacle::Draft)) => {
            return Reply::json(400, result("failed", &refusal(obstacle)));
        }
        _ => {}
    }
    let action = request.get("merge_action").unwrap_or("default".into());
    let outcome = if has_moved(&pull, request) {
        Err(MOVED.into())
    } else if action != "direct_merge" && state.has_queue(&pull) {
        state.enqueue(number, false).map(|()| enqueued()).map_err(refusal)
    } else {
        merge_directly(state, number, request).map(|sha| merged(Some(sha)))
    };
    let details = json!({
        "message": "Merge request accepted.", "merge_action": action, "expected_head_sha": pull.head(),
        "uuid": format!("00000000-0000-4000-8000-{:012}", state.merge_results.len()),
        "merge_method": request.get("merge_method").unwrap_or("default".into()),
    });
    state.merge_results.push(outcome.unwrap_or_else(|message| result("failed", &message)));
    Reply::json(202, json!({"status": "pending", "details": details}))
}

/// Each line has its time, and the runner's own lines follow the job's.
fn log(state: &State, id: &str) -> Option<Reply> {
    let job = state.jobs.iter().find(|job| job.id.to_string() == id)?;
    let end = [
        "##[error]Process completed with exit code 1.",
        "Post job cleanup.",
        "Cleaning up orphan processes",
    ];
    let lines = job.log.lines().chain(end).map(|line| format!("{:.7} {line}\n", job.began));
    Some(Reply::text(200, &format!("\u{feff}{}", lines.collect::<String>())))
}

/// The comments of all issues and pull requests, by their last change.
fn comments(state: &State, request: &Request) -> Reply {
    let since: Timestamp = request.get("since").map(|it| it.parse().unwrap()).unwrap_or_default();
    let mut all = Vec::new();
    for issue in &state.issues {
        let edits =
            issue.comments.iter().map(|(body, _, edited)| (*edited, "issues", issue.number, body));
        all.extend(edits);
    }
    for pull in &state.pulls {
        let remarks = pull.reviews.iter().filter(|it| it.opinion == Opinion::Comment);
        all.extend(remarks.map(|it| (it.at, "pull", pull.number, &it.body)));
    }
    all.retain(|(edited, ..)| *edited >= since);
    all.sort();
    if request.get("direction").is_some_and(|direction| direction == "desc") {
        all.reverse();
    }
    let origin = format!("http://api.{HOST}");
    let item = |(edited, kind, number, body)| {
        json!({
            "body": body, "updated_at": time(edited),
            "html_url": url(state, &format!("/{kind}/{number}#issuecomment-1")),
            "issue_url": format!("{origin}/repos/{}/issues/{number}", state.project().path),
        })
    };
    Reply::page(request, &origin, 30, all.into_iter().map(item).collect())
}
