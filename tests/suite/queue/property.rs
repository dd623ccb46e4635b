//! With outside pushes, kills and chance failures, the trunk moves only to trees that passed, each
//! sound card lands once, and each guilty one is named.
//!
//! `QUEUE_SEEDS=0..50` in the environment runs other seeds.

use std::fs;

use super::steps::*;
use crate::proof::steps::script;
use crate::support::{Team, team, world};

const CARDS: usize = 10;

/// Takes the first line off `~/NAME`, and does what it says. `kill` ends the running `land`.
fn mischief(name: &str) -> String {
    format!(
        "next=$(head -n 1 ~/{name}); tail -n +2 ~/{name} >~/rest; mv ~/rest ~/{name}
        case $next in
        fail) exit 1 ;;
        kill) kill -KILL $(cat ~/pid) ;;
        push) (unset GIT_DIR; cd ~/../ben && git pull -q && echo $$ >>outside && git add -A &&
            git commit -qm outside && git push -q) ;;
        esac\n"
    )
}

fn run_seed(seed: u64) {
    let Team { ana, remote, .. } = &team(world());
    let mut random = fastrand::Rng::with_seed(seed);
    adopt(ana);
    ana.git("push -q");
    ana.board("sync").ok();
    let mut names = Vec::new();
    for n in 0..CARDS {
        names.push(if random.u8(..5) == 0 { format!("bad{n}") } else { format!("good{n}") });
        submit(ana, &names[n]);
    }

    // Chance failures are never close together, since a card that keeps failing is rightly blamed.
    let mut plan = |words: &[&str]| -> String {
        (0..5)
            .map(|_| format!("{}\nnothing\nnothing\n", words[random.usize(..words.len())]))
            .collect()
    };
    ana.write("../home/in-gate", plan(&["fail", "kill", "push", "nothing"]));
    ana.write("../home/in-push", plan(&["kill", "kill", "nothing"]));
    during(ana, &mischief("in-gate"));
    // The server logs each tip that it is given, and may kill whoever pushed it.
    let hook = format!(
        "#!/bin/sh\nread old new ref\ntest $ref = refs/heads/main || exit 0\n\
         test $(git log -1 --format=%s $new) != outside || exit 0\n\
         git rev-parse $new^{{tree}} >>~/tips\n{}",
        mischief("in-push")
    );
    script(remote, "hooks/post-receive", &hook);

    let option = if random.bool() { "--squash" } else { "" };
    let line = format!("sh -c 'echo $$ >~/pid; exec git-board land --all {option}'");
    let mut kills = 0;
    while ana.run(&line).code.is_none() {
        kills += 1;
        assert!(kills <= 10, "seed {seed}");
    }

    let read = |name| fs::read_to_string(ana.world.root().join("home").join(name)).unwrap();
    let passed = read("passed");
    assert!(read("tips").lines().all(|tree| passed.contains(tree)), "seed {seed}");
    let (bad, good): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| name.starts_with("bad"));
    let mut on_trunk = landed(remote);
    on_trunk.retain(|subject| subject != "outside");
    on_trunk.sort();
    assert_eq!(on_trunk, good, "seed {seed}");
    let status = ana.json("");
    let mut named = titles_in(&status["attention"]);
    named.sort();
    assert_eq!(named, bad, "seed {seed}");
    assert_eq!(status["counts"]["done"], good.len(), "seed {seed}");
}

#[test]
fn the_queue_survives_mischief() {
    let seeds = std::env::var("QUEUE_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).for_each(run_seed);
}
