//! GitHub's API, after its published OpenAPI description and GraphQL schema.
//!
//! Neither gives the wording of refusals, or the reasons for leaving a merge queue.

mod objects;
mod rest;

use jiff::Timestamp;

use super::graphql;
use super::http::{Reply, Request};
use super::records::Obstacle;
use super::state::State;

/// gh speaks plain HTTP to this name alone.
pub const HOST: &str = "github.localhost";

/// The answer, or nothing if the mock lacks that part of the API.
pub fn answer(state: &mut State, request: &Request, complaints: &mut Vec<String>) -> Option<Reply> {
    let Some(query) = request.graphql() else { return rest::answer(state, request) };
    if state.is_old && query.contains("blockedBy") {
        let message = "Field 'blockedBy' doesn't exist on type 'Issue'";
        let error =
            serde_json::json!({"message": message, "extensions": {"code": "undefinedField"}});
        return Some(Reply::json(200, serde_json::json!({"errors": [error]})));
    }
    let answer = graphql::execute(&request.body, &mut |object, field, arguments| {
        objects::resolve(state, object, field, arguments)
    });
    complaints.extend(answer.complaints);
    Some(Reply::json(200, answer.body))
}

fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

fn url(state: &State, tail: &str) -> String {
    format!("http://{HOST}/{}{tail}", state.project().path)
}

fn refusal(obstacle: Obstacle) -> String {
    let rule = match obstacle {
        Obstacle::NotOpen => return "Pull request is closed".into(),
        Obstacle::Draft => return "Pull Request is still a draft".into(),
        Obstacle::Conflict => return "Pull Request has merge conflicts".into(),
        Obstacle::ChecksRunning => "Required status check \"test\" is in progress.",
        Obstacle::ChecksFailed => "Required status check \"test\" is failing.",
        Obstacle::ChangesRequested => "1 review requesting changes by reviewers with write access.",
        Obstacle::NotApproved => {
            "At least 1 approving review is required by reviewers with write access."
        }
    };
    format!("Repository rule violations found\n\n{rule}\n\n")
}
