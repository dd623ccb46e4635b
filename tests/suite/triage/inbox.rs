//! Bare `git board`, and `review` with no card.

use rstest::rstest;

use super::{squash, submit};
use crate::spine::steps::{column, titles};
use crate::support::{Repo, Team, repo, team};

#[rstest]
fn nothing_is_cut_without_a_way_to_the_rest(repo: Repo) {
    repo.commit(".board.toml", "[review]\nrequired = true\n");
    for n in 0..22 {
        submit(&repo, &format!("work{n}"), &[&format!("{n}.txt")]);
    }
    let asked = repo.id("add Asked");
    repo.board(&format!("ask {asked} 'Which `one`?'")).ok();

    let first = repo.json("");
    assert_eq!(
        (column(&first["attention"], "reason").len(), &first["attention_total"]),
        (10, &23.into())
    );
    assert_eq!(first["attention"][0]["command"], format!("git board answer {asked} TEXT"));
    assert!(repo.board("").ok().stdout.contains("and 13 more; `git board --limit 0` shows all"));
    let all = repo.json("--limit 0");
    let commands = column(&all["attention"], "command");
    assert_eq!(
        (commands.len(), &commands[..10]),
        (23, &column(&first["attention"], "command")[..])
    );
    assert_eq!(column(&all["cards"], "id").len(), 22);
    assert_eq!(repo.refusal("--limit 3 list"), "usage");

    assert_eq!(
        (titles(&repo, "review").len(), repo.json("review")["total"].take()),
        (20, 22.into())
    );
    assert_eq!(titles(&repo, "review -n 0").len(), 22);
}

#[rstest]
fn a_silent_worker_shows_until_the_card_moves_on(repo: Repo) {
    let id = repo.actor("bot").id("start --new Work --lease 1h");
    let item = || {
        let item = repo.json("")["attention"][0].clone();
        ["reason", "who", "command"]
            .map(|key| item[key].as_str().unwrap_or("-").to_owned())
            .join(", ")
    };
    repo.world.wait(44 * 60);
    assert_eq!(item(), "-, -, -");
    repo.world.wait(2 * 60);
    assert_eq!(item(), format!("silent, holder, git board release {id} --force"));
    assert!(repo.board("").ok().stdout.contains("bot has been silent for 46m;"));
    repo.actor("bot").board("note Thinking").ok();
    assert_eq!(item(), "-, -, -");
    repo.world.wait(3600);
    assert_eq!(item(), format!("silent, any_worker, git board start {id}"));
    repo.board(&format!("start {id}")).ok();
    assert_eq!(item(), "-, -, -");
}

#[rstest]
fn the_boards_own_problems_have_commands_that_mend_them(team: Team) {
    let Team { ana, ben, .. } = &team;
    let [a, b] = ["add A", "add B"].map(|args| ana.id(args));
    for clone in [ana, ben] {
        clone.board("sync").ok();
    }
    ben.board(&format!("edit {b} --after {a}")).ok();
    ana.board(&format!("edit {a} --after {b}")).ok();
    for clone in [ben, ana] {
        clone.board("sync").ok();
    }
    let offline = ana.with_env("GIT_CONFIG_PARAMETERS", "'board.offline=true'");
    offline.board("add C").ok();
    let status = ana.json("");
    assert_eq!(column(&status["problems"], "reason"), ["cycle", "unpublished"]);
    assert_eq!(
        (&status["cycles"][0], &status["unpublished"]),
        (&status["problems"][0]["cards"], &1.into())
    );
    for command in column(&status["problems"], "command") {
        ana.run(&command).ok();
    }
    assert_eq!(ana.json("")["problems"], serde_json::json!([]));
}

#[rstest]
fn review_lists_the_work_that_no_review_has_decided(repo: Repo) {
    let ben = repo.actor("ben");
    let names = ["passed", "failed", "again", "fresh", "merged"];
    let [passed, failed, again, ..] = names.map(|name| submit(&repo, name, &[name]));
    assert_eq!(titles(&ben, "review"), names);
    ben.board(&format!("review {passed} --pass")).ok();
    for id in [&failed, &again] {
        ben.board(&format!("review {id} --fail Wrong")).ok();
    }
    repo.git("switch -q again");
    repo.commit("again", "mended\n");
    repo.board(&format!("done {again}")).ok();
    squash(&repo, "merged");
    assert_eq!(titles(&ben, "review"), ["again", "fresh"]);
    assert_eq!(ben.json("review")["cards"][0]["again"], true);

    // Merged by hand, it still lacks the review that its failed one made necessary.
    squash(&repo, "again");
    assert_eq!((repo.state(&again).as_str(), titles(&ben, "review").len()), ("landed", 2));
    ben.board(&format!("review {again} --pass")).ok();
    assert_eq!(titles(&ben, "review"), ["fresh"]);
    assert_eq!(ben.refusal("review --pass"), "usage");
}
