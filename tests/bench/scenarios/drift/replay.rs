//! Runs the checks on the changes that real repositories merged, and prints every finding.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_board::git::{Repo, WorktreeStatus};
use git_board::guard::{self, CheckAnswer};
use git_board::model::drift::{Check, Checks};
use git_board::model::{Card, CardId, EventId, Time};
use serde_json::json;

use super::plant;
use crate::lab::Lab;

const CHECKS: [Check; 5] =
    [Check::Scope, Check::OffLimits, Check::Dependency, Check::DiffSize, Check::TestWeakened];

fn card(title: &str, scope: Vec<String>, size: u32) -> Card {
    let (id, stamp, at) = (CardId::derive(&[]), EventId::derive(&[]), Time(1_700_000_000));
    let card = json!({"id": id, "title": title, "state": "started", "priority": 2, "labels": [], "scope": scope, "size": size, "created": at, "updated": at, "stamp": stamp});
    serde_json::from_value(card).unwrap()
}

/// `GIT_BOARD_REPLAY_SKIP` and `GIT_BOARD_REPLAY_COUNT` choose among each repository's newest changes.
pub fn run(lab: &Lab, repositories: impl Iterator<Item = PathBuf>) {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let (skip, count) =
        (setting("GIT_BOARD_REPLAY_SKIP", "0"), setting("GIT_BOARD_REPLAY_COUNT", "250"));
    let rules = Checks::default();
    let (mut answers, mut planted) =
        (BTreeMap::<_, usize>::new(), BTreeMap::<_, [usize; 2]>::new());
    for path in repositories {
        let repo = Repo::at(&path).unwrap();
        let options = "--first-parent -m -M --shortstat --min-parents=1 --format=%x00%H%x20%s";
        let log = lab
            .at("")
            .git(&format!("-C '{}' log {options} --skip {skip} -n {count}", path.display()));
        for entry in log.split('\0').skip(1) {
            let (commit, title) = entry.lines().next().unwrap().split_once(' ').unwrap();
            let totals = entry.lines().skip(1).flat_map(|line| line.split(", ").skip(1));
            let size =
                totals.filter_map(|total| total.split(' ').next()?.parse::<u32>().ok()).sum();
            let head = repo.commit(commit.parse().unwrap()).unwrap();
            let edits = repo.diff(head.parent(), head.id).unwrap();
            let files = repo
                .changed_files(head.parent(), &edits, &WorktreeStatus::default(), |_| true)
                .unwrap();
            let folder = |path: &str| {
                format!(
                    "/{}",
                    globset::escape(path.rsplit_once('/').map_or(path, |(folder, _)| folder))
                )
            };
            let scope: std::collections::BTreeSet<_> =
                files.iter().map(|file| folder(&file.path.to_text())).collect();
            let card = card(title, scope.into_iter().collect(), size);
            for check in CHECKS {
                let outcome = guard::on_files(check, &rules, Some(&card), &files);
                *answers.entry((check, outcome.answer())).or_default() += 1;
                for said in
                    outcome.findings.iter().map(|finding| &finding.what).chain(&outcome.doubt)
                {
                    eprintln!("{} {} {check}: {said}", path.display(), &commit[..10]);
                }
            }
            for (kind, check, file) in plant::all(&files, size) {
                let drifted = [file];
                let outcome = guard::on_files(check, &rules, Some(&card), &drifted);
                let [tried, caught] = planted.entry(kind).or_default();
                *tried += 1;
                *caught += usize::from(outcome.answer() == CheckAnswer::Finding);
                if outcome.answer() != CheckAnswer::Finding {
                    eprintln!(
                        "{} {} missed: {kind} in {}",
                        path.display(),
                        &commit[..10],
                        drifted[0].path
                    );
                }
            }
        }
    }
    println!("\n| Check | Finding | Clean | Not applicable | Cannot tell |\n|---|--:|--:|--:|--:|");
    for check in CHECKS {
        let counts = CheckAnswer::ALL
            .iter()
            .map(|&answer| answers.get(&(check, answer)).unwrap_or(&0).to_string());
        println!("| `{check}` | {} |", counts.collect::<Vec<_>>().join(" | "));
    }
    println!("\n| Planted | Tried | Caught |\n|---|--:|--:|");
    planted.iter().for_each(|(kind, [tried, caught])| println!("| {kind} | {tried} | {caught} |"));
}
