//! Acting through the page in a real browser.

use rstest::rstest;
use serde_json::json;

use super::chromium::{Chromium, ESCAPE};
use super::http::Service;
use super::{HOSTILE, ask, resubmit, submit};
use crate::support::{Repo, repo};

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn a_change_is_read_commented_on_failed_and_passed(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&format!("{}#card-{id}", web.url()));
    browser.sees("dialog h2", "Fix login");
    browser.press("d");
    let diff = browser.sees(".files", HOSTILE);
    assert!(!diff.contains(['\x1b', '\u{202e}']), "{diff:?}");
    browser.click(".evidence summary");
    browser.sees(".evidence .output", "<b>42 tests");

    browser.click(".line button[data-new='2']");
    browser.press("Escape this");
    browser.fill("aside textarea", "Nearly");
    // Closing the diff by mistake loses no comment.
    browser.press(ESCAPE);
    browser.holds("location.hash === ''");
    browser.eval(&format!("location.hash = '#diff-{id}'"));
    browser.click("button[value=false]");
    browser.sees("#said", &format!("Failed {id}"));
    let brief = repo.actor("ben").board(&format!("prime {id}")).ok().stdout;
    assert!(brief.contains("Review failed (ana): Nearly login:2: Escape this"), "{brief}");

    browser.click(".tabs a[href^='#diff']");
    browser.click(".line button[data-new='1']");
    browser.press("Fine");
    resubmit(&repo, &id, "login");
    browser.sees(".evidence", "The submission is now");
    assert!(!browser.sees(".files", "work").contains("other work"), "what is read stays");
    browser.click("button[value=true]");
    browser.sees(".refusal", "is not the submitted head");
    browser.click(".reread");
    browser.sees(".files", "other work");
    browser.click(".files a[href^='#changes']");
    assert!(!browser.sees(".files", "since ana's review").contains("onerror"));
    browser.click("button[value=true]");
    browser.sees("#said", &format!("Passed {id}"));
    let review = &repo.json(&format!("report {id}"))["reviews"][1];
    let expected = json!([true, repo.git("rev-parse login"), "login:1: Fine"]);
    assert_eq!(json!([review["passed"], review["head"], review["text"]]), expected);
    browser.is_unharmed();
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn a_question_is_answered_and_a_card_added_edited_and_noted(repo: Repo) {
    let asked = ask(&repo, HOSTILE);
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&web.url());
    browser.click("#attention .link");
    browser.sees("form[action=answer]", HOSTILE);
    browser.fill("form[action=answer] textarea", "The second & last");
    browser.click("form[action=answer] button");
    browser.sees("dialog .state", "open");
    let brief = repo.board(&format!("prime {asked}")).ok().stdout;
    assert!(brief.contains("Answer (ana): The second & last"), "{brief}");
    browser.press(ESCAPE);
    browser.holds("location.hash === ''");

    browser.press("a");
    browser.fill("[name=title]", " ");
    browser.fill("[name=body]", "One\n**two**");
    browser.click("form .primary");
    browser.sees(".refusal", "the title is empty");
    browser.fill("[name=title]", HOSTILE);
    browser.fill("[name=labels]", "a, b");
    browser.click("form .primary");
    browser.sees(".prose strong", "two");
    let id = browser.sees("dialog .id", "");

    browser.press("e");
    browser.fill("[name=priority]", "0");
    browser.fill("[name=labels]", "b");
    browser.fill("[name=assignee]", "ben");
    repo.board(&format!("edit {id} --title Theirs")).ok();
    browser.click("form .primary");
    browser.sees("#said", "Edited");
    browser.fill("form[action=note] textarea", "Soon");
    browser.click("form[action=note] button");
    browser.sees(".timeline", "Soon");
    let card = repo.card(&id);
    let fields = json!([card["title"], card["body"], card["priority"], card["labels"]]);
    assert_eq!(fields, json!(["Theirs", "One\n**two**", 0, ["b"]]));
    assert_eq!(card["assignee"], "ben");
    browser.is_unharmed();
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn a_page_of_another_origin_cannot_write_even_with_the_secret(repo: Repo) {
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    let form =
        format!("<form method=post action={}add><input name=title value=New><button>", web.url());
    repo.write("form.html", form);
    browser.visit(&format!("file://{}/form.html", repo.path.display()));
    browser.click("button");
    browser.sees("body", "only the board's own page may write");
    assert_eq!(repo.git("for-each-ref refs/board"), "");
}

#[cfg(unix)]
#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn the_slots_show_while_their_runner_lives(repo: Repo) {
    let runner = super::Runner::start(&repo);
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&web.url());
    let slots = browser.sees("#slots", "working");
    assert!(["1 of 2", "Slow job", "idle"].iter().all(|text| slots.contains(text)), "{slots}");
    drop(runner);
    browser.holds("document.querySelector('#slots').innerText === ''");
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn a_task_list_is_no_draft_and_an_edit_keeps_marks_of_direction(repo: Repo) {
    let id = repo.id("add Migrate --body '- [ ] delete the table'");
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&format!("{}?q=priority:9#card-{id}", web.url()));
    browser.sees(".prose", "delete the table");
    browser.sees("#status", "Filter: a priority is");
    browser.visit(&format!("{}#card-{id}", web.url()));
    browser.sees(".prose", "delete the table");
    let body = "Keep \u{2067}שלום\u{2069}";
    repo.board(&format!("edit {id} --body '{body}'")).ok();
    assert_eq!(browser.sees(".prose", "Keep"), "Keep שלום");

    browser.press("e");
    browser.fill("[name=title]", "Not this");
    browser.click("button[type=reset]");
    browser.sees(".timeline", "added");
    browser.press("e");
    browser.fill("[name=assignee]", "none");
    browser.eval("document.querySelector('[name=body]').value += '!'");
    browser.click("form .primary");
    browser.sees("#said", "Edited");
    let card = repo.card(&id);
    let fields = json!([card["title"], card["body"], card["assignee"]]);
    assert_eq!(fields, json!(["Migrate", format!("{body}!"), null]));
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn an_answer_is_for_the_question_that_was_read(repo: Repo) {
    let id = ask(&repo, "May I add a test?");
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&format!("{}#card-{id}", web.url()));
    browser.fill("form[action=answer] textarea", "Yes");
    repo.board(&format!("answer {id} 'Go on'")).ok();
    repo.actor("ben").board(&format!("ask {id} 'May I drop the table?'")).ok();
    browser.sees(".timeline", "drop the table");
    browser.eval(
        "[...document.querySelectorAll('textarea')].find((it) => it.value).form.requestSubmit()",
    );
    browser.sees("dialog", "has another question now");
    assert_eq!(repo.state(&id), "held");
}

#[cfg(unix)]
#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn the_end_of_a_long_diff_with_a_hostile_name_gets_a_note(repo: Repo) {
    let name = "<img src=x onerror=window.owned=1>";
    repo.git("switch -qc long");
    let id = repo.id("start --new Long");
    repo.write(name, (1..=5000).map(|n| format!("line {n}\n")).collect::<String>());
    repo.git("add -A");
    repo.git("commit -qm Long");
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&format!("{}#diff-{id}", web.url()));
    browser.sees(".file summary", name);
    browser.eval("document.querySelector(\"[data-new='5000']\").click()");
    browser.press("Enough");
    browser.click("button[formaction=note]");
    browser.sees("#said", "Noted on");
    let brief = repo.board("prime").ok().stdout;
    assert!(brief.contains(&format!("{name}:5000: Enough")), "{brief}");
    browser.is_unharmed();
}
