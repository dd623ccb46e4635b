//! The real `gh`, against a GitHub on a loopback port.

use rstest::rstest;
use serde_json::{Value, json};

use super::{assert_has, notes, tip};
use crate::support::{Repo, repo};

/// An older server with two pages of issues, of which the first has two pages of comments.
fn answer(query: &str) -> Value {
    let page = |nodes: Value, next: Option<&str>| json!({"totalCount": 2, "nodes": nodes, "pageInfo": {"hasNextPage": next.is_some(), "endCursor": next}});
    let comments = |text, next| {
        page(json!([{"author": null, "body": text, "createdAt": "2026-03-01T09:00:00Z"}]), next)
    };
    let issue = |number, state, next| json!([{"number": number, "title": "Crash", "state": state, "labels": {"nodes": [{"name": "bug"}]}, "comments": comments("First", next)}]);
    let error = |message| json!({"errors": [{"message": message}]});
    let repository = if query.contains("blockedBy") {
        return error("Field 'blockedBy' doesn't exist on type 'Issue'");
    } else if query.contains("more-comments") {
        json!({"issue": {"comments": comments("Second", None)}})
    } else if query.contains("more-issues") && query.contains("limited") {
        return error("API rate limit exceeded");
    } else if query.contains("more-issues") {
        json!({"issues": page(issue(2, "CLOSED", None), None)})
    } else {
        json!({"issues": page(issue(1, "OPEN", Some("more-comments")), Some("more-issues"))})
    };
    json!({"data": {"repository": repository}})
}

#[rstest]
#[ignore = "needs gh"]
fn every_page_of_issues_and_comments_arrives_or_none(repo: Repo) {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let query = std::io::read_to_string(request.as_reader()).unwrap();
            let kind: tiny_http::Header = "Content-Type: application/json".parse().unwrap();
            let _ = request.respond(
                tiny_http::Response::from_string(answer(&query).to_string()).with_header(kind),
            );
        }
    });
    // gh speaks plain HTTP to github.localhost alone, and the proxy gives it a port.
    let variables = [
        ("HTTP_PROXY", &*proxy),
        ("HTTPS_PROXY", &proxy),
        ("GH_TOKEN", "dummy"),
        ("GH_TELEMETRY", "false"),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
    ];
    let repo = variables.into_iter().fold(repo, |repo, (name, value)| repo.with_env(name, value));

    let refused = repo.board("import --github github.localhost/team/limited").exits(1);
    assert!(refused.stderr.contains("rate limit") && tip(&repo).is_empty(), "{refused}");
    assert_has(
        &repo.json("import --github github.localhost/team/app"),
        json!({"added": 2, "notes": 3}),
    );
    assert_eq!(notes(&repo, "1")[1], "github 2026-03-01T09:00:00Z Second");
    assert_has(&repo.card("2"), json!({"state": "closed", "labels": ["bug"]}));
}
