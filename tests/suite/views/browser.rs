//! Reading the page in a real browser.

use rstest::rstest;
use serde_json::json;

use super::chromium::{Chromium, ENTER, ESCAPE};
use super::http::Service;
use super::{HOSTILE, ask, land, quoted, submit};
use crate::support::{Repo, repo};

/// A submitted card with hostile text everywhere, and a card that waits for it.
fn fill(repo: &Repo) -> String {
    let hostile = submit(repo, HOSTILE, "hostile");
    let body = format!(
        "## Goal\n\n{}\n\n{HOSTILE}\n\n[run](javascript:window.owned=1) ![x](http://127.0.0.1/x)\n\n\
         |a|\n|-:|\n|b|\n\nשלום, world\n\n**The end**",
        "word ".repeat(2000)
    );
    repo.board(&format!("edit {hostile} --body {}", quoted(&body))).ok();
    repo.id(&format!("add 'Warm cache' --label perf --after {hostile}"));
    repo.actor(HOSTILE).board(&format!("note {hostile} {}", quoted(HOSTILE))).ok();
    hostile
}

/// What the live page and the file have in common.
fn use_the_page(browser: &Chromium, url: &str, hostile: &str) {
    browser.visit(&format!("{url}#card-{}", &hostile[..6]));
    assert_eq!(browser.sees("dialog[open] h2", "img"), HOSTILE);
    browser.sees("dialog .timeline", "submitted 1 commit");
    browser.sees("dialog .next", &format!("git board land {hostile}"));
    assert_eq!(browser.sees(".prose h2", "Goal"), "Goal");
    browser.sees(".prose strong", "The end");
    browser.sees(".prose", "onerror");
    let links = browser.eval("[...document.querySelectorAll('.prose a')].map((link) => link.href)");
    assert_eq!(links, json!(["http://127.0.0.1/x"]));
    browser.holds(
        "((paragraph) => { const text = new Range(); text.selectNodeContents(paragraph); \
         return text.getBoundingClientRect().left > paragraph.getBoundingClientRect().left + 200 \
         })(document.querySelector('.prose table + p'))",
    );

    browser.press(" ");
    browser.holds("document.querySelector('#sheet').scrollTop > 0");
    browser.click(".relatives a");
    browser.sees("dialog[open] h2", "Warm cache");
    browser.sees(".relatives a", HOSTILE);
    browser.press(ESCAPE);
    browser.holds("location.hash === ''");
    browser.sees("#submitted", HOSTILE);
    browser.sees("#gap", "<img");

    browser.press(&format!("/label:PERF{ENTER}"));
    browser.holds("document.activeElement.matches('.card')");
    assert_eq!(browser.eval("document.querySelector('#flow').innerText.includes('img')"), false);
    assert_eq!(browser.eval("location.search"), "?q=label%3APERF");
    browser.press(ENTER);
    browser.sees("dialog[open] h2", "Warm cache");
    browser.press(ESCAPE);

    let background = || browser.eval("getComputedStyle(document.documentElement).backgroundColor");
    let light = background();
    browser.press("t");
    assert_ne!(background(), light);

    browser.become_a_phone();
    browser.visit(&format!("{url}#card-{hostile}"));
    browser.sees(".prose strong", "The end");
    browser.eval("document.querySelector('.timeline').scrollIntoView()");
    browser.holds("document.querySelector('#close').getBoundingClientRect().top >= 0");
    browser.click("#close");
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 360);
    browser.is_unharmed();
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn the_live_page_follows_the_board_and_no_other(repo: Repo) {
    let (hostile, web, browser) = (fill(&repo), Service::web(&repo), Chromium::start(&repo));
    use_the_page(&browser, &web.url(), &hostile);

    browser.press(&format!("jl{ENTER}"));
    browser.sees("dialog[open] .state", "submitted");
    let commit = land(&repo, "hostile");
    browser.sees("dialog .timeline", &format!("landed as {commit}"));
    browser.sees("#done", HOSTILE);
    browser.sees("#gap .done", "<img");

    let port = web.port;
    drop(web);
    let other = repo.world.init("other", "");
    let _web = Service::web_with(&other, &format!("--port {port}"));
    browser.sees("dialog[open] .status", "Not live: this is not the server's address");
    browser.sees("#done", HOSTILE);
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn the_file_works_alone(repo: Repo) {
    let (hostile, browser) = (fill(&repo), Chromium::start(&repo));
    repo.board("web --out board.html").ok();
    use_the_page(&browser, &format!("file://{}/board.html", repo.path.display()), &hostile);
    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
    assert_eq!(browser.eval("document.forms.length"), 0);
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn a_filter_shows_finished_cards_and_every_list_leads_to_its_end(repo: Repo) {
    let issue = |n| json!({"id": format!("a-{n}"), "title": "Old parser", "status": "closed"});
    repo.write("issues.jsonl", (0..5).map(|n| format!("{}\n", issue(n))).collect::<String>());
    repo.board("import issues.jsonl").ok();
    repo.actor("Ana Lima de Oliveira").id("start --new Lexer");
    let questions = ["First?", "Second?", "Third?"].map(|question| ask(&repo, question));
    let (web, browser) = (Service::web_with(&repo, "--port 0 --limit 2"), Chromium::start(&repo));
    let count = |list: &str, cards: usize| {
        browser.holds(&format!("document.querySelectorAll('{list} .card').length === {cards}"));
    };

    browser.visit(&web.url());
    count("#attention", 2);
    browser.click("#attention .more button");
    count("#attention", 3);
    browser.click("#attention .why code");
    let command = format!("git board answer {} TEXT", questions[0]);
    assert_eq!(browser.eval("[`${getSelection()}`, location.hash]"), json!([command, ""]));

    repo.board("web --out board.html --limit 2").ok();
    for url in [format!("file://{}/board.html", repo.path.display()), web.url()] {
        browser.visit(&url);
        browser.fill("#filter", "owner:Ana Lima de Oliveira");
        browser.press(ENTER);
        browser.sees(".card:focus", "Lexer");
        browser.fill("#filter", "nothing");
        browser.sees("#board", "No card matches");
        browser.fill("#filter", "parser");
        browser.press(ENTER);
        browser.sees(".card:focus", "Old parser");
        assert!(!browser.sees("#board", "Old parser").contains("Lexer"));
        if url.starts_with("file:") {
            assert_eq!(browser.sees(".lane.closed h2 b", "2"), "2");
            browser.sees("#closed", "3 more are not in this file, and its filter does not search");
        }
    }
    for cards in [4, 5] {
        browser.click("#closed .more button");
        count("#closed", cards);
    }
    browser.is_unharmed();
}

#[rstest]
#[ignore = "needs chromium and chromedriver"]
fn a_redraw_keeps_the_readers_place(repo: Repo) {
    repo.commit(".board.toml", "[gates.test]\nrun = 'seq 200; test -e mended'\n");
    let id = repo.id("start --new Fix --scope 'src/**'");
    repo.write("stray", "work\n");
    repo.board("check");
    for _ in 0..4 {
        repo.board("run test").exits(1);
    }
    let (web, browser) = (Service::web(&repo), Chromium::start(&repo));
    browser.visit(&web.url());
    browser.sees("#started .failed", "gate test failed");
    browser.press(&format!("j{ENTER}"));
    browser.sees(".timeline", "tripped the scope check (open)");
    browser.fill("dialog textarea", "Half a note");
    browser.click(".timeline summary");
    browser.sees(".timeline .output", "200");
    browser.eval(
        "(window.output = document.querySelector('.output'), output.scrollTop = -300, \
         output.focus(), getSelection().selectAllChildren(document.querySelector('dialog h2')))",
    );

    std::fs::rename(repo.path.join("stray"), repo.path.join("mended")).unwrap();
    repo.board("run test").ok();
    repo.board(&format!("edit {id} --label new")).ok();
    browser.sees(".timeline", "+new");
    browser.sees(".timeline .settled", "tripped the scope check (mended)");
    browser.holds("!document.querySelector('.failed')");
    let place = "[output.scrollTop, document.activeElement === output, `${getSelection()}`.trim(), \
                 document.querySelector('dialog textarea').value]";
    assert_eq!(browser.eval(place), json!([-300, true, "Fix", "Half a note"]));

    browser.press(ESCAPE);
    browser.sees("#started .card:focus", "Fix");
    repo.board(&format!("release {id}")).ok();
    browser.sees("#open .card:focus", "Fix");
    browser.is_unharmed();
}
