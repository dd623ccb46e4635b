//! GitLab's REST API, after its documentation and `lib/api` in its source.
//!
//! Neither gives the wording of system notes.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::http::{Reply, Request};
use super::records::*;
use super::state::{NotOpened, State};

/// The id of the project. Those of its forks follow.
const PROJECT: usize = 40;

/// The answer, or nothing if the mock lacks that part of the API.
pub fn answer(state: &mut State, request: &Request, origin: &str) -> Option<Reply> {
    let segments = request.segments();
    let segments: Vec<_> = segments.iter().map(String::as_str).collect();
    let ["api", "v4", "projects", project, ref route @ ..] = segments[..] else { return None };
    let is_named =
        |n: &usize| state.repositories[*n].path == project || (PROJECT + n).to_string() == project;
    let Some(project) = (0..state.repositories.len()).find(is_named) else {
        return Some(Reply::message(404, "404 Project Not Found"));
    };
    let list = |items: Vec<Value>| Some(Reply::page(request, origin, 20, items));
    let not_found = || Some(Reply::message(404, "404 Not found"));
    // A fork's pipelines run in the fork, and its merge requests are the project's.
    let runs_here = |job: &&Job| pipeline_project(state, job) == project;
    match (&*request.method, route) {
        ("GET", []) => Some(Reply::json(200, self::project(state, project))),
        ("POST", ["merge_requests"]) => Some(open(state, project, request, origin)),
        ("GET", ["pipelines"]) => {
            let pipelines =
                state.listed_jobs().filter(runs_here).filter(|job| job.is_required).rev();
            let is_asked = |it: &Value| {
                ["ref", "sha"]
                    .iter()
                    .all(|key| request.get(key).is_none_or(|value| it[key] == value))
            };
            list(pipelines.map(|job| pipeline(state, job)).filter(is_asked).collect())
        }
        ("GET", ["pipelines", id, "jobs"]) => {
            let jobs =
                state.listed_jobs().filter(runs_here).filter(|job| job.pipeline.to_string() == *id);
            let jobs: Vec<_> = jobs.rev().map(job).collect();
            if jobs.is_empty() { not_found() } else { list(jobs) }
        }
        ("GET", ["jobs", id, "trace"]) => {
            let found = state.listed_jobs().filter(runs_here).find(|job| job.id.to_string() == *id);
            found.map(trace).or_else(not_found)
        }
        _ if project != 0 => not_found(),
        ("GET", ["members", "all", id]) => {
            let name = *USERS.get(id.parse::<usize>().ok()?.checked_sub(1)?)?;
            let mut member = user(name);
            member["access_level"] = if can_write(name) { 30 } else { 20 }.into();
            if name == STRANGER { not_found() } else { Some(Reply::json(200, member)) }
        }
        ("GET", ["repository", "commits", id]) => {
            let parents = state.project().bare.git(&format!("log -1 --format=%P {id}"));
            let parents: Vec<_> = parents.split_whitespace().collect();
            Some(Reply::json(200, json!({"id": id, "parent_ids": parents})))
        }
        ("GET", ["merge_requests"]) => {
            let found = state.pulls.iter().rev().map(|pull| summary(state, pull, origin));
            list(found.filter(|item| is_asked_for(item, request)).collect())
        }
        (_, ["merge_trains", ..]) if !state.rules.queue => {
            Some(Reply::message(403, "403 Forbidden"))
        }
        ("GET", ["merge_trains"]) if request.get("scope")? == "active" => list(train(state)),
        ("POST", ["merge_trains", "merge_requests", iid]) => match state.find(iid.parse().ok()?) {
            Some(pull) => Some(board_train(state, pull.number, request)),
            None => not_found(),
        },
        (method, ["merge_requests", iid, route @ ..]) => {
            let Some(pull) = state.find(iid.parse().ok()?) else { return not_found() };
            match (method, route) {
                ("GET", []) => Some(Reply::json(200, whole(state, pull.number, origin))),
                ("PUT", []) => Some(update(state, pull.number, request, origin)),
                ("PUT", ["merge"]) => Some(merge(state, pull.number, request, origin)),
                ("GET", ["commits"]) => {
                    list(pull.commits.iter().rev().map(|id| json!({"id": id})).collect())
                }
                ("GET", ["approvals"]) => Some(Reply::json(200, approvals(state, pull))),
                ("GET", ["reviewers"]) => list(reviewers(pull)),
                ("GET", ["versions"]) => list(versions(pull)),
                ("GET", ["discussions"]) => list(discussions(pull)),
                _ => None,
            }
        }
        _ => None,
    }
}

fn time(at: Timestamp) -> String {
    format!("{at:.3}")
}

fn user(name: &str) -> Value {
    json!({"id": USERS.iter().position(|user| *user == name).unwrap() + 1, "username": name})
}

fn project(state: &State, index: usize) -> Value {
    json!({
        "id": PROJECT + index, "path_with_namespace": state.repositories[index].path,
        "default_branch": "main", "merge_method": "merge", "squash_option": "default_off",
        "merge_trains_enabled": state.rules.queue, "merge_pipelines_enabled": state.rules.queue,
        "only_allow_merge_if_pipeline_succeeds": state.rules.checks,
    })
}

fn is_asked_for(item: &Value, request: &Request) -> bool {
    let mut iids = request.query.iter().filter(|(key, _)| key == "iids[]").peekable();
    let fits =
        |key: &&str| request.get(key).is_none_or(|value| item[key] == value || value == "all");
    (iids.peek().is_none()
        || iids.any(|(_, iid)| iid.parse::<u64>().is_ok_and(|iid| item["iid"] == iid)))
        && ["state", "source_branch", "target_branch"].iter().all(fits)
}

/// A merge request as a list has it.
fn summary(state: &State, pull: &Pull, origin: &str) -> Value {
    let merge_status = match state.obstacle(pull) {
        Some(Obstacle::NotOpen) => "not_open",
        _ if pull.is_being_compared => "checking",
        None => "mergeable",
        Some(Obstacle::Draft) => "draft_status",
        Some(Obstacle::Conflict) => "conflict",
        Some(Obstacle::ChecksRunning) if !state.jobs_on(pull.head())[0].is_listed => "ci_must_pass",
        Some(Obstacle::ChecksRunning) => "ci_still_running",
        Some(Obstacle::ChecksFailed) => "ci_must_pass",
        Some(Obstacle::ChangesRequested) => "requested_changes",
        Some(Obstacle::NotApproved) => "not_approved",
    };
    let status = match pull.status {
        Status::Open => "opened",
        Status::Closed => "closed",
        Status::Merged => "merged",
    };
    json!({
        "id": 9000 + pull.number, "iid": pull.number, "state": status, "author": user(ME),
        "title": pull.title, "description": pull.body, "draft": pull.is_draft,
        "created_at": time(pull.opened), "project_id": PROJECT,
        "web_url": format!("{origin}/{}/-/merge_requests/{}", state.project().path, pull.number),
        "source_branch": pull.branch, "source_project_id": PROJECT + pull.source,
        "target_branch": pull.base, "target_project_id": PROJECT,
        "sha": pull.head(), "merge_commit_sha": pull.merge_commit, "squash_commit_sha": null,
        "detailed_merge_status": merge_status, "has_conflicts": pull.has_conflict,
        "merge_when_pipeline_succeeds": state.entry(pull.number).is_some(),
    })
}

/// The head pipeline is the merge request's latest, which may be the train's.
fn whole(state: &State, number: u64, origin: &str) -> Value {
    let mut item = summary(state, state.find(number).unwrap(), origin);
    let latest = state.listed_jobs().rev().find(|job| job.pull == Some(number) && job.is_required);
    item["head_pipeline"] = latest.map(|job| pipeline(state, job)).into();
    item
}

fn pipeline_project(state: &State, job: &Job) -> usize {
    job.pull.filter(|_| !job.is_for_queue).map_or(0, |number| state.find(number).unwrap().source)
}

fn status(job: &Job) -> &'static str {
    job.passed.map_or("running", |passed| if passed { "success" } else { "failed" })
}

/// The pipeline of a required job, which decides its status.
fn pipeline(state: &State, job: &Job) -> Value {
    let kind = if job.is_for_queue { "train" } else { "head" };
    let name = job.pull.map_or("main".into(), |iid| format!("refs/merge-requests/{iid}/{kind}"));
    json!({
        "id": job.pipeline, "project_id": PROJECT + pipeline_project(state, job), "sha": job.commit,
        "ref": name, "status": status(job),
        "created_at": time(job.began),
    })
}

fn job(job: &Job) -> Value {
    json!({"id": job.id, "name": job.name, "status": status(job), "allow_failure": !job.is_required})
}

fn trace(job: &Job) -> Reply {
    let end = "section_end:1799053200:step_script\r\x1b[0K\x1b[31;1mERROR: Job failed: exit code 1\n\x1b[0;m\n";
    Reply::text(200, &format!("section_start:1799053200:step_script\r\x1b[0K{}{end}", job.log))
}

/// Those who are no members can only comment.
fn opinions(pull: &Pull) -> impl Iterator<Item = &Review> {
    pull.opinions().into_iter().filter(|review| review.by != STRANGER)
}

/// An approval names no commit, and outlasts a push.
fn approvals(state: &State, pull: &Pull) -> Value {
    let approvals = opinions(pull).filter(|review| review.opinion == Opinion::Approve);
    let approvals: Vec<_> =
        approvals.map(|it| json!({"user": user(it.by), "approved_at": time(it.at)})).collect();
    let is_missing = state.rules.approval && !pull.has_writer_who(Opinion::Approve);
    json!({
        "approved": !is_missing, "approvals_required": u8::from(state.rules.approval),
        "approvals_left": u8::from(is_missing), "approved_by": approvals,
    })
}

fn reviewers(pull: &Pull) -> Vec<Value> {
    let reviewer = |review: &Review| {
        let state =
            if review.opinion == Opinion::Approve { "approved" } else { "requested_changes" };
        json!({"user": user(review.by), "state": state, "created_at": time(pull.opened)})
    };
    opinions(pull).map(reviewer).collect()
}

fn versions(pull: &Pull) -> Vec<Value> {
    let version = |(at, happening): &(Timestamp, Happening)| match happening {
        Happening::Pushed(head) => Some(json!({"head_commit_sha": head, "created_at": time(*at)})),
        _ => None,
    };
    pull.history.iter().rev().filter_map(version).collect()
}

fn discussions(pull: &Pull) -> Vec<Value> {
    let note = |at, by, body: &str, is_system: bool| json!({"created_at": time(at), "author": user(by), "body": body, "system": is_system, "resolvable": false});
    let mut notes = Vec::new();
    for review in &pull.reviews {
        for (path, body) in &review.comments {
            let mut note = note(review.at, review.by, body, false);
            note["resolvable"] = true.into();
            note["resolved"] = false.into();
            note["position"] = json!({"new_path": path, "new_line": 1, "head_sha": review.commit});
            notes.push(note);
        }
        if !review.body.is_empty() {
            notes.push(note(review.at, review.by, &review.body, false));
        }
        let said = match review.opinion {
            _ if review.by == STRANGER => continue,
            Opinion::Comment => continue,
            Opinion::Approve => "approved this merge request",
            Opinion::RequestChanges => "requested changes",
        };
        notes.push(note(review.at, review.by, said, true));
    }
    for (at, happening) in pull.history.iter().skip(1) {
        let removed = |why: &str| format!("removed this merge request from the merge train{why}");
        let said = match happening {
            Happening::Pushed(head) => {
                format!("added 1 commit\n\n<ul><li>{}</li></ul>", &head[..8])
            }
            Happening::Enqueued => "started a merge train".into(),
            Happening::Dequeued(Exit::Merged, _) => continue,
            Happening::Dequeued(Exit::ByHand, _) => removed(""),
            Happening::Dequeued(Exit::Pushed, _) => {
                removed(" because the source branch was updated.")
            }
            Happening::Dequeued(Exit::FailedChecks, _) => {
                removed(" because the pipeline did not succeed.")
            }
            Happening::Dequeued(Exit::Conflict, _) => {
                removed(" because the merge request has a conflict.")
            }
        };
        notes.push(note(*at, ME, &said, true));
    }
    notes.sort_by_key(|note| note["created_at"].to_string());
    notes
        .into_iter()
        .map(|note| json!({"individual_note": note["resolvable"] == false, "notes": [note]}))
        .collect()
}

fn train(state: &State) -> Vec<Value> {
    let car = |entry: &Entry| {
        json!({
            "id": entry.id, "merge_request": {"iid": entry.pull, "state": "opened"},
            "status": if entry.commit.is_some() { "fresh" } else { "idle" },
            "target_branch": "main", "created_at": time(entry.at), "merged_at": null,
        })
    };
    state.queue.iter().rev().map(car).collect()
}

/// GitLab takes a line of a description that begins with a slash for a command.
fn set_text(pull: &mut Pull, request: &Request) {
    if let Some(title) = request.get("title") {
        pull.is_draft =
            ["draft:", "[draft]", "(draft)"].iter().any(|it| title.to_lowercase().starts_with(it));
        pull.title = title;
    }
    if let Some(body) = request.get("description") {
        if body
            .split("```")
            .step_by(2)
            .any(|text| text.lines().any(|line| line.trim_end() == "/close"))
        {
            pull.status = Status::Closed;
        }
        pull.body = body;
    }
}

fn open(state: &mut State, source: usize, request: &Request, origin: &str) -> Reply {
    let required = ["source_branch", "target_branch", "title"].map(|name| request.get(name));
    let [Some(branch), Some(base), Some(title)] = required else {
        return Reply::json(
            400,
            json!({"error": "source_branch, target_branch or title is missing"}),
        );
    };
    let refused = |status, message: &str| Reply::json(status, json!({"message": [message]}));
    if title.chars().count() > 255 {
        return Reply::json(
            400,
            json!({"message": {"title": ["is too long (maximum is 255 characters)"]}}),
        );
    }
    let target = request.get("target_project_id").unwrap_or((PROJECT + source).to_string());
    assert_eq!(target, PROJECT.to_string(), "the product asked for a merge into the fork");
    match state.open(source, &branch, &base) {
        Ok(pull) => {
            set_text(pull, request);
            let number = pull.number;
            Reply::json(201, whole(state, number, origin))
        }
        Err(NotOpened::Exists(iid)) => refused(
            409,
            &format!("Another open merge request already exists for this source branch: !{iid}"),
        ),
        Err(NotOpened::NoBranch) => refused(400, "Source branch does not exist"),
        Err(NotOpened::NoBase) => refused(400, "Target branch does not exist"),
        Err(NotOpened::NoCommits) => panic!("the product asked for an empty merge request"),
    }
}

fn update(state: &mut State, number: u64, request: &Request, origin: &str) -> Reply {
    let pull = state.pull(number);
    set_text(pull, request);
    if let Some(base) = request.get("target_branch") {
        pull.base = base;
    }
    Reply::json(200, whole(state, number, origin))
}

fn moved(pull: &Pull, request: &Request) -> Option<Reply> {
    let message = format!("SHA does not match HEAD of source branch: {}", pull.head());
    request.get("sha").filter(|sha| sha != pull.head()).map(|_| Reply::message(409, &message))
}

/// As on GitLab, this goes around a merge train.
fn merge(state: &mut State, number: u64, request: &Request, origin: &str) -> Reply {
    if let Some(reply) = moved(state.pull(number), request) {
        return reply;
    }
    match state.merge(number, request.is_set("squash")) {
        Ok(_) => Reply::json(200, whole(state, number, origin)),
        Err(Obstacle::Conflict) => Reply::message(422, "Branch cannot be merged"),
        Err(_) => Reply::message(405, "405 Method Not Allowed"),
    }
}

fn board_train(state: &mut State, number: u64, request: &Request) -> Reply {
    if let Some(reply) = moved(state.pull(number), request) {
        return reply;
    }
    if state.entry(number).is_some() || state.enqueue(number, request.is_set("squash")).is_err() {
        return Reply::message(400, "Failed to merge");
    }
    Reply::json(201, train(state).into())
}
