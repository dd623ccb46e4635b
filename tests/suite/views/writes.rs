//! The page's writes, without a browser.

use rstest::rstest;
use serde_json::json;

use super::http::{FORM, Service};
use super::{ask, submit};
use crate::support::{Repo, repo};

#[rstest]
fn a_write_needs_the_secret_and_the_pages_own_origin(repo: Repo) {
    let (submitted, held) = (submit(&repo, "Fix", "fix"), ask(&repo, "Which?"));
    let head = repo.git("rev-parse fix");
    let web = Service::web(&repo);
    let before = repo.git("rev-parse refs/board/main");
    let asked_by = repo.card(&held)["stamp"].as_str().unwrap().to_owned();
    let writes = [
        ("/add", "title=New".to_owned()),
        ("/edit", format!("card={held}&title=New")),
        ("/note", format!("card={held}&text=New")),
        ("/answer", format!("card={held}&asked_by={asked_by}&text=New")),
        ("/review", format!("card={submitted}&head={head}&passed=true")),
    ];
    for (path, form) in &writes {
        let request = format!("POST {path}");
        for origin in [
            "Accept: */*",
            "Origin: null",
            "Origin: http://example.com",
            "Origin: http://localhost:1",
            "Origin: https://localhost",
        ] {
            let reply = web.ask(&request, &["Host: localhost", origin, FORM], form);
            assert_eq!(reply.status, 403, "{path} {origin}");
        }
        let rebound = ["Host: example.com", "Origin: http://example.com", FORM];
        assert_eq!(web.ask(&request, &rebound, form).status, 403);
        let own = ["Host: localhost", "Origin: http://localhost", FORM];
        assert_eq!(web.ask_at_root(&request, &own, form).status, 403);
        web.get(&format!("{path}?{form}"));
    }
    assert_eq!(repo.git("rev-parse refs/board/main"), before);
    for (path, form) in &writes {
        let reply = web.post(path, form);
        assert_eq!(reply.status, 200, "{}", reply.body);
    }
}

#[rstest]
fn bad_input_is_refused_in_words(repo: Repo) {
    let id = submit(&repo, "Fix", "fix");
    let web = Service::web(&repo);
    let before = repo.git("rev-parse refs/board/main");
    for (path, form, why) in [
        ("/add", "title=+".to_owned(), "the title is empty"),
        ("/add", "title=a&priority=9".to_owned(), "a priority is 0 to"),
        ("/add", format!("title=a&body={}", "x".repeat(70_000)), "over the limit"),
        ("/answer", format!("card={id}&asked_by=x&text=Yes"), "has no question"),
        ("/review", format!("card={id}&passed=true"), "missing field `head`"),
        ("/review", format!("card={id}&passed=true&head=main"), "not the submitted head"),
    ] {
        let reply = web.post(path, &form);
        assert!(reply.status / 100 == 4 && reply.body.contains(why), "{}", reply.body);
    }
    assert_eq!(repo.git("rev-parse refs/board/main"), before);
}

#[rstest]
fn an_edit_undoes_none_that_was_made_meanwhile(repo: Repo) {
    let id = repo.id("add Fix --body Old --label a,b");
    let web = Service::web(&repo);
    repo.board(&format!("edit {id} --body Theirs --label c")).ok();
    let refused = web.post("/edit", &format!("card={id}&body=Mine&body_over="));
    assert!(refused.body.contains("somebody changed the body"), "{}", refused.body);
    let saved = web.post("/edit", &format!("card={id}&title=Mine&old_labels=a,+b&labels=b,+d,"));
    assert_eq!(saved.status, 200, "{}", saved.body);
    let card = repo.card(&id);
    let fields = json!([card["title"], card["body"], card["labels"]]);
    assert_eq!(fields, json!(["Mine", "Theirs", ["b", "c", "d"]]));
}
