//! The page's server and its file, without a browser.

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;

use rstest::rstest;

use super::http::Service;
use super::{HOSTILE, land, quoted, submit, submit_half_tested};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn only_reads_from_this_machine_are_answered(repo: Repo) {
    repo.id("add 'Secret plan'");
    let web = Service::web(&repo);
    for host in ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:7420", "[::1]"] {
        assert!(web.ask("GET /", &[&format!("Host: {host}")], "").body.contains("Secret plan"));
    }
    for host in ["Host: example.com", "Host: localhost.example.com:80", "Host: ", "Accept: */*"] {
        for path in ["/", "/board", "/card?id=a"] {
            assert_eq!(web.ask(&format!("GET {path}"), &[host], "").status, 403, "{host}");
        }
    }
    assert_eq!(web.ask("POST /", &["Host: localhost"], "").status, 403);
    for (path, status) in [("/README", 404), ("/card?id=", 404), ("/board?q=priority:x", 400)] {
        assert_eq!(web.get(path).status, status, "{path}");
    }
    let page = web.get("/");
    let policy = page.header("Content-Security-Policy").unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(repo.refusal(&format!("web --port {}", web.port)), "io");
}

#[rstest]
fn nothing_is_served_without_the_secret(repo: Repo) {
    let id = repo.id("add 'Secret plan'");
    let (web, other) = (Service::web(&repo), Service::web(&repo));
    assert_eq!(web.base.len(), 33);
    for base in ["", &other.base, &web.base[..32], &format!("/x{}", web.base)] {
        for path in ["/", "/board", &format!("/card?id={id}"), "/nothing"] {
            let reply = web.ask_at_root(&format!("GET {base}{path}"), &["Host: localhost"], "");
            assert_eq!(reply.status, 403, "{base}{path}");
            assert!(!reply.body.contains("Secret plan") && !reply.body.contains(&web.base[1..]));
        }
    }
    assert_eq!(web.get("").header("Location"), Some(&*format!("{}/", web.base)));
    assert_eq!(web.get("/").header("Referrer-Policy"), Some("same-origin"));
}

#[rstest]
fn idle_connections_are_closed(repo: Repo) {
    let web = Service::web(&repo);
    let mut idle = TcpStream::connect(("127.0.0.1", web.port)).unwrap();
    io::copy(&mut idle, &mut io::sink()).unwrap();
    assert_eq!(web.get("/").status, 200);
}

#[rstest]
fn a_request_that_does_not_end_holds_up_no_other_and_is_cut_off(repo: Repo) {
    repo.id("add Fix");
    let web = Service::web(&repo);
    let mut endless = TcpStream::connect(("127.0.0.1", web.port)).unwrap();
    endless.write_all(b"GET / HTTP/1.1\r\nCookie: ").unwrap();
    let cookie = |bytes| format!("Cookie: {}", "x".repeat(bytes));
    assert_eq!(web.ask("GET /", &["Host: localhost", &cookie(60_000)], "").status, 200);
    assert_eq!(web.ask("GET /", &["Host: localhost", &cookie(66_000)], "").status, 431);
    assert!(io::copy(&mut io::repeat(b'x').take(1 << 28), &mut endless).is_err());
    assert_eq!(web.get("/").status, 200);
}

#[rstest]
fn the_board_is_sent_again_only_when_it_or_the_trunk_moves(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    let web = Service::web(&repo);
    let since = |tag: &str| {
        web.ask("GET /board", &["Host: localhost", &format!("If-None-Match: {tag}")], "")
    };
    let settled = || {
        web.get("/board");
        web.get("/board").header("ETag").unwrap().to_owned()
    };
    let tag = settled();
    assert_eq!(since(&tag).status, 304);
    repo.id("add 'Warm cache'");
    assert!(since(&tag).body.contains("Warm cache"));

    let (tag, commit) = (settled(), land(&repo, "login"));
    repo.git("pack-refs --all");
    assert!(since(&tag).body.contains("<b>1</b> done"));
    let story = web.get(&format!("/card?id={id}")).body;
    let places = ["started on login", "Output", "submitted 1 commit", "observed done"];
    assert!(places.map(|step| story.find(step).unwrap()).is_sorted(), "{story}");
    assert!(story.contains(&format!("landed as {commit}")), "{story}");
}

#[rstest]
fn the_first_screen_leaves_the_panels_for_later(repo: Repo) {
    submit(&repo, "Fix login", "login");
    let page = Service::web(&repo).get("/").body;
    assert!(page.contains("Fix login") && !page.contains("From submitted to landed"));
}

#[rstest]
fn a_long_timeline_leads_to_all_of_it(repo: Repo) {
    let comments = (0..120).map(|n| serde_json::json!({"id": n, "text": format!("Note {n}.")}));
    let issue =
        serde_json::json!({"id": "a-1", "title": "Talk", "comments": Vec::from_iter(comments)});
    repo.write("issues.jsonl", issue.to_string());
    repo.board("import issues.jsonl").ok();
    let web = Service::web(&repo);
    let first = web.get("/card?id=a-1").body;
    assert!(first.contains("href=\"#history-") && !first.contains("Note 0."), "{first}");
    assert!(web.get("/history?id=a-1").body.contains("Note 0."));
}

#[rstest]
fn the_diff_marks_the_lines_that_no_test_ran(repo: Repo) {
    let id = submit_half_tested(&repo);
    let page = Service::web(&repo).get(&format!("/diff?id={id}")).body;
    let marked: Vec<_> = page.split("line added untested").skip(1).collect();
    assert!(marked.len() == 1 && !marked[0].contains("tested()"), "{page}");
    assert!(marked[0].contains("forgotten()</code><small>no test ran it"), "{page}");
}

#[rstest]
fn a_card_with_no_commits_says_so_in_place_of_a_diff(repo: Repo) {
    let id = repo.id("start --new Fix");
    let reply = Service::web(&repo).get(&format!("/diff?id={id}"));
    assert_eq!(reply.status, 200);
    assert!(reply.body.contains("no commit") && !reply.body.contains("<form"), "{}", reply.body);
}

#[rstest]
fn the_gap_says_how_long_each_submission_waited(repo: Repo) {
    submit(&repo, "Landed", "landed");
    submit(&repo, "Waiting", "waiting");
    repo.world.wait(2 * 3600);
    land(&repo, "landed");
    repo.world.wait(3 * 3600);
    let page = Service::web(&repo).get("/panels").body;
    let wait = |title: &str| {
        let row = page.split_once(&format!("<span>{title}</span>")).unwrap().1;
        row.split_once("</a>").unwrap().0.rsplit_once("</svg>").unwrap().1.to_owned()
    };
    assert_eq!([wait("Landed"), wait("Waiting")], ["<b>2h</b>", "<b>5h</b>"]);
}

#[rstest]
fn a_file_is_bounded_and_holds_every_card_that_it_links_to(repo: Repo) {
    let mut last = repo.id(&format!("add {0} --body {0} --label '<img>'", quoted(HOSTILE)));
    for n in 0..3 {
        last = repo.id(&format!("add 'Step {n}' --after {last}"));
    }
    repo.id("add Unlinked");
    assert_eq!(repo.json("web --out site/index.html --limit 2")["path"], "site/index.html");
    let page = fs::read_to_string(repo.path.join("site/index.html")).unwrap();
    assert!(page.contains("3 more are not in this file") && !page.contains("Unlinked"));
    assert_eq!(page.matches("<path d=\"M").count(), 3, "one edge for each link");
    for link in page.split("href=\"#card-").skip(1) {
        assert!(page.contains(&format!("<template id=\"story-{}\">", &link[..10])));
    }
    assert!(!page.contains("<img") && page.matches("</script>").count() == 1);
    assert_eq!(repo.refusal("web --out README/index.html"), "io");
}

#[rstest]
fn each_chart_counts_the_landings_of_its_window(repo: Repo) {
    for (branch, hours) in [("old", 5 * 24), ("earlier", 3 * 24), ("recent", 1)] {
        submit(&repo, branch, branch);
        land(&repo, branch);
        repo.world.wait(hours * 3600);
    }
    let page = Service::web(&repo).get("/panels").body;
    assert!(!page.contains("</b> landed"), "`landed` is another state");
    for figure in ["1 done in 24 hours", "2 done in 7 days", "<b>2</b> done"] {
        assert!(page.contains(figure), "no {figure:?} in {page}");
    }
}

#[rstest]
fn a_missing_board_is_not_passed_off_as_an_empty_one(repo: Repo) {
    assert!(repo.board("web --out board.html").ok().stderr.contains("has no board yet"));
    assert!(fs::read_to_string(repo.path.join("board.html")).unwrap().contains("has no board yet"));
    assert_eq!(repo.git("for-each-ref refs/board"), "");
}

#[rstest]
fn a_cycle_from_two_clones_is_drawn(team: Team) {
    let Team { ana, ben, .. } = team;
    let [first, second] = ["add First", "add Second"].map(|add| ana.id(add));
    ana.board("sync").ok();
    ben.board("init").ok();
    ana.board(&format!("edit {first} --after {second}")).ok();
    ben.board(&format!("edit {second} --after {first}")).ok();
    ana.board("sync").ok();
    ben.board("sync").ok();
    let web = Service::web(&ben);
    assert_eq!(web.get("/panels").body.matches("<path d=\"M").count(), 2);
    assert!(web.get("/board?q=nothing").body.contains("A cycle: "), "no filter hides it");
}

#[rstest]
fn the_evidence_beside_a_diff_is_of_that_tree(repo: Repo) {
    repo.commit(".board.toml", "[gates.test]\nrun = 'grep good work'\n");
    repo.git("switch -qc work");
    let id = repo.id("start --new Work");
    repo.commit("work", "good\n");
    repo.board("run test").ok();
    let web = Service::web(&repo);
    assert!(web.get(&format!("/diff?id={id}")).body.contains("Passed test"));
    repo.commit("work", "bad\n");
    let page = web.get(&format!("/diff?id={id}")).body;
    assert!(page.contains("Nothing has run on this change") && !page.contains("Passed"), "{page}");
}

#[rstest]
fn a_diff_says_what_it_cannot_show(repo: Repo) {
    let id = submit_half_tested(&repo);
    let (ben, web) = (repo.actor("ben"), Service::web(&repo));
    let says = |words: &str| {
        assert!(repo.board(&format!("diff {id}")).ok().stdout.contains(words), "{words}");
        assert!(web.get(&format!("/diff?id={id}")).body.contains(words), "{words}");
    };
    ben.git("switch -q half");
    ben.commit("measured", "no report\n");
    ben.board("audit").ok();
    says("Its branch has later commits");
    ben.board("done").ok();
    says("Cannot tell which lines no test ran");
    repo.git("switch -q main");
    repo.commit(".board.toml", "unknown = 1\n");
    assert!(web.get(&format!("/diff?id={id}")).body.contains(".board.toml"));
}

#[rstest]
fn each_delivery_can_be_read_and_only_the_present_one_reviewed(repo: Repo) {
    let ben = repo.actor("ben");
    ben.git("switch -qc work");
    let id = ben.id("start --new Work");
    ben.commit("first", "one\n");
    ben.board("done --more").ok();
    ben.commit("second", "two\n");
    ben.board("done").ok();
    let web = Service::web(&repo);
    let first = web.get(&format!("/diff?id={id}")).body;
    assert!(first.contains(&format!("#diff2-{id}")) && first.contains(">Pass<"), "{first}");
    let second = web.get(&format!("/diff?id={id}&delivery=2")).body;
    assert!(second.contains("data-path=\"second\"") && !second.contains(">Pass<"), "{second}");
}

#[rstest]
fn a_worker_is_told_a_reviewers_note_however_many_it_writes(repo: Repo) {
    let id = submit(&repo, "Fix login", "login");
    repo.board(&format!("note {id} 'login:1: too long'")).ok();
    for n in 1..=4 {
        repo.actor("ben").board(&format!("note {id} 'Step {n}'")).ok();
    }
    let brief = repo.board(&format!("prime {id}")).ok().stdout;
    assert!(brief.contains("too long") && !brief.contains("Step 1"), "{brief}");
}

#[rstest]
fn the_brief_for_rework_has_every_objection_and_the_untested_lines(repo: Repo) {
    let id = submit_half_tested(&repo);
    for (reviewer, comment) in [("ana", "Rename it"), ("ana", "And split it"), ("cat", "Too slow")]
    {
        repo.actor(reviewer).board(&format!("review {id} --fail '{comment}'")).ok();
    }
    let brief = repo.board(&format!("prime {id}")).ok().stdout;
    for told in ["(ana): Rename it; And split it", "(cat): Too slow", "no test ran app.py:2"] {
        assert!(brief.contains(told), "{brief}");
    }
}
