//! The page in a real browser.

use rstest::rstest;
use serde_json::json;

use super::chromium::Chromium;
use super::http::Service;
use super::{HOSTILE, land, quoted, submit, until};
use crate::support::{Repo, repo};

/// WebDriver's names for keys.
const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";

/// What the live page and the file have in common.
fn use_the_page(browser: &Chromium, url: &str, hostile: &str) {
    browser.visit(&format!("{url}#card-{}", &hostile[..6]));
    assert_eq!(browser.sees("dialog[open] h2", "img"), HOSTILE);
    browser.sees("dialog .timeline", "submitted 1 commit");
    assert_eq!(browser.eval("document.querySelector('dialog pre').textContent"), "<b>42 tests\n");
    browser.press(ESCAPE);
    until("true", || browser.eval("location.hash === ''"));
    browser.sees("#submitted", HOSTILE);
    browser.sees("#gap", "<img");

    browser.press("/label:perf");
    until("false", || browser.eval("document.querySelector('#flow').innerText.includes('img')"));
    assert_eq!(browser.eval("location.search"), "?q=label%3Aperf");
    browser.press(&format!("{ENTER}{ENTER}"));
    browser.sees("dialog[open] h2", "Warm cache");
    browser.press(ESCAPE);

    let background = || browser.eval("getComputedStyle(document.documentElement).backgroundColor");
    let light = background();
    browser.press("t");
    assert_ne!(background(), light);

    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true});
    browser.post(
        "/goog/cdp/execute",
        json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": phone}),
    );
    browser.visit(url);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 360);
    assert_eq!(browser.eval("[window.owned, document.images.length]"), json!([null, 0]));
    // A script's error, or anything that the policy blocked, would be here.
    assert_eq!(browser.post("/se/log", json!({"type": "browser"})), json!([]));
}

fn fill(repo: &Repo) -> String {
    let hostile = submit(repo, HOSTILE, "hostile");
    repo.id(&format!("add 'Warm cache' --label perf --after {hostile}"));
    repo.actor(HOSTILE).board(&format!("note {hostile} {}", quoted(HOSTILE))).ok();
    hostile
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn the_live_page_follows_the_board(repo: Repo) {
    let (hostile, web, browser) = (fill(&repo), Service::web(&repo), Chromium::start(&repo));
    use_the_page(&browser, &web.url(), &hostile);

    browser.press(&format!("jl{ENTER}"));
    browser.sees("dialog[open] .state", "submitted");
    let commit = land(&repo, "hostile");
    browser.sees("dialog .timeline", &format!("landed as {commit}"));
    browser.sees("#done", HOSTILE);
    drop(web);
    browser.sees("#status", "Not live");
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn the_file_works_alone(repo: Repo) {
    let (hostile, browser) = (fill(&repo), Chromium::start(&repo));
    repo.board("web --out board.html").ok();
    use_the_page(&browser, &format!("file://{}/board.html", repo.path.display()), &hostile);
    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
}
