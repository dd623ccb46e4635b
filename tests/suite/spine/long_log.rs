//! A log of many megabytes is folded in batches, and gives the index that small steps give.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::rc::Rc;

use git_board::store::Store;
use rstest::rstest;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::steps::{BOARD, event, store};
use crate::support::{Repo, Team, repo, team};

const CARDS: u32 = 600;

fn card(number: u32) -> String {
    format!("{:010}", number % CARDS)
}

/// The id of a card's event in one of the five rounds.
fn id(round: u32, number: u32) -> u32 {
    round * CARDS + number + 1
}

/// A card's event in one round. Each round is over a megabyte, so a card's events lie far apart.
fn line(round: u32, n: u32) -> String {
    let earlier = |round| format!("{:016}", id(round, n));
    let sha = format!("{n:040x}");
    let print = format!("{:08x}:0:{n:032x}", n % 7);
    let (kind, rest) = match round {
        // Some blockers and parents come later in the log than the cards that name them.
        0 => {
            let links = match n % 3 {
                0 => format!(r#""after":["{}"]"#, card(n * 7 + 1)),
                1 => format!(r#""parent":"{}""#, card(n + 301)),
                _ => r#""priority":1"#.into(),
            };
            ("create", format!(r#""title":"Card {n}","labels":["l{}"],{links}"#, n % 4))
        }
        _ if n % 5 == 4 => ("note", format!(r#""text":"Round {round}""#)),
        1 => ("start", format!(r#""over":"{}","lease":3600"#, earlier(0))),
        2 => {
            let files = format!(r#"[{{"path":"src/d{}/f{n}","print":"{print}"}}]"#, n % 3);
            let work =
                format!(r#"{{"head":"{sha}","commits":[],"print":"{print}","files":{files}}}"#);
            ("submit", format!(r#""claim":"{}","work":{work}"#, earlier(1)))
        }
        3 if n % 5 < 3 => {
            let landing = format!(r#""commit":"{sha}","committed":"2027-01-04T09:00:00Z""#);
            let seen = format!(r#""state":"done","method":"ancestry","trunk":"{sha}",{landing}"#);
            ("observe", format!(r#""subject":"{}",{seen}"#, earlier(2)))
        }
        // This has lost a race.
        3 => ("drop", format!(r#""over":"{}","reason":"Late""#, earlier(0))),
        _ => match n % 4 {
            0 => return line(0, n),
            1 => return format!(r#"{{"id":"{:016}","kind":"#, id(round, n)),
            2 => {
                let id = id(round, n);
                return format!(
                    r#"{{"kind":"trunk","id":"{id:016}","actor":"zoe","branch":"main"}}"#
                );
            }
            _ => ("edit", r#""field":"title","value":"Renamed""#.into()),
        },
    };
    event(kind, &card(n), id(round, n), &rest)
}

/// Writes the log to `name`, with a merge in every ten commits. Returns 20 tips, evenly spaced.
fn write_log(repo: &Repo, name: &str) -> Vec<String> {
    let subject = "x".repeat(2000);
    let (mut stream, mut mark) = (String::new(), 0);
    let mut commit = |line: &str, parents_back: &[u32]| {
        mark += 1;
        let message = format!("{subject}\n\n{line}\n\nBoard-Format: 2\n");
        stream += &format!("commit {name}\nmark :{mark}\ncommitter x <x> {mark} +0000\n");
        stream += &format!("data {}\n{message}", message.len());
        for (command, back) in ["from", "merge"].iter().zip(parents_back) {
            stream += &format!("{command} :{}\n", mark - back);
        }
    };
    for round in 0..5 {
        for n in 0..CARDS {
            commit(&line(round, n), if n % 10 == 5 { &[2] } else { &[] });
            if n % 10 == 5 {
                commit("", &[1, 2]);
            }
        }
    }
    repo.feed("git fast-import --quiet", stream.as_bytes()).ok();
    let tip = |steps_left: u32| repo.git(&format!("rev-parse {name}~{}", steps_left * CARDS / 4));
    (0..20).rev().map(tip).collect()
}

/// Every row of the index, by table, without counts of nothing and without what is put off.
fn tables(repo: &Repo) -> BTreeMap<String, Vec<String>> {
    let files = repo.path.join(".git/board/main").read_dir().unwrap();
    let mut paths = files.map(|file| file.unwrap().path());
    let index = paths.find(|path| path.extension().is_some_and(|end| end == "sqlite"));
    let db = Connection::open(index.unwrap()).unwrap();
    let rows = |sql: &str| -> Vec<Vec<Value>> {
        let mut query = db.prepare(sql).unwrap();
        let columns = query.column_count();
        let rows = query.query_map([], |row| (0..columns).map(|at| row.get(at)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    };
    let mut tables = BTreeMap::new();
    for row in rows("SELECT name FROM sqlite_schema WHERE type = 'table' UNION SELECT 'schema'") {
        let Value::Text(name) = &row[0] else { panic!("{row:?}") };
        let sql = match name.as_str() {
            "schema" => "SELECT sql FROM sqlite_schema".into(),
            "queue" => "SELECT card, seq FROM queue".into(),
            "counts" | "label_counts" => format!("SELECT * FROM {name} WHERE cards != 0"),
            _ => format!("SELECT * FROM {name}"),
        };
        let mut texts: Vec<_> = rows(&sql).iter().map(|row| format!("{row:?}")).collect();
        texts.sort();
        tables.insert(name.clone(), texts);
    }
    tables
}

/// The tables of a new index that has followed the ref to each of `tips` in turn.
fn fold_through(repo: &Repo, tips: &[&String]) -> BTreeMap<String, Vec<String>> {
    let _ = fs::remove_dir_all(repo.path.join(".git/board"));
    for tip in tips {
        repo.git(&format!("update-ref {BOARD} {tip}"));
        store(repo);
    }
    tables(repo)
}

#[rstest]
fn the_index_is_the_same_however_the_log_arrives(repo: Repo) {
    let tips = write_log(&repo, BOARD);
    let in_small_steps = fold_through(&repo, &Vec::from_iter(&tips));
    assert_eq!(in_small_steps["commits"].len(), 3300);
    assert_eq!(in_small_steps["touches"].len(), 4 * (480 + 360));

    for way in [vec![&tips[19]], vec![&tips[3], &tips[19]], vec![&tips[10], &tips[19]]] {
        let found = fold_through(&repo, &way);
        for (table, rows) in &in_small_steps {
            assert!(found[table] == *rows, "{table} differs after {} steps", way.len());
        }
    }
}

#[rstest]
fn progress_rises_to_the_number_of_commits_and_then_ends(repo: Repo) {
    write_log(&repo, BOARD);
    let reports = Rc::new(RefCell::new(Vec::new()));
    let heard = reports.clone();
    let opened = Rc::new(git_board::git::Repo::at(&repo.path).unwrap());
    let hear = move |done, total| heard.borrow_mut().push((done, total));
    Store::open_reporting(opened, Rc::new(hear)).unwrap();

    let mut reports = reports.take();
    assert_eq!(reports.pop(), Some((0, 0)));
    assert!(reports.is_sorted(), "{reports:?}");
    assert!(matches!(reports.last(), Some((3000..3300, 3300))), "{reports:?}");
}

#[rstest]
fn a_new_clone_reads_it_and_leaves_old_confirmations_to_an_audit(team: Team) {
    write_log(&team.remote, BOARD);
    team.ana.git("fetch -q origin refs/board/main:refs/board-remotes/origin/main");
    assert_eq!(team.ana.json("")["counts"]["done"], 360);

    let queued = |deferred_too| store(&team.ana).read(|view| view.queued(deferred_too)).unwrap();
    assert_eq!((queued(false).len(), queued(true).len()), (0, 360 - 20));
}

#[rstest]
fn a_missing_commit_is_an_error_and_leaves_no_index(repo: Repo) {
    repo.git("config fastimport.unpackLimit 10000");
    let early = &write_log(&repo, BOARD)[0];
    fs::remove_file(repo.path.join(".git/objects").join(&early[..2]).join(&early[2..])).unwrap();

    let run = repo.board("list");
    assert!(run.code != Some(0) && run.stderr.contains("history is incomplete"), "{run}");
    let files = repo.path.join(".git/board/main").read_dir().unwrap();
    assert!(!files.flatten().any(|file| file.file_name().to_string_lossy().contains("index")));
}

/// The guess at the middle of the log is then a commit that the walk never reaches.
#[rstest]
fn commits_that_the_ref_does_not_reach_are_left_out(repo: Repo) {
    let tips = write_log(&repo, BOARD);
    let alone = fold_through(&repo, &[&tips[3]]);
    assert_eq!(alone["commits"].len(), 660);
    assert!(alone == fold_through(&repo, &Vec::from_iter(&tips[..4])));
}
