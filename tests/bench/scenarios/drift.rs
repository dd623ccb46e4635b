//! What `check` costs in a large tree. With `GIT_BOARD_REPLAY`, how often the checks speak.

mod plant;
mod replay;

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use crate::lab::Lab;
use crate::measure::{Job, compare, medians};

pub fn run(lab: &Lab) {
    match std::env::var_os("GIT_BOARD_REPLAY") {
        Some(paths) => replay::run(lab, std::env::split_paths(&paths)),
        None => check(lab),
    }
}

fn check(lab: &Lab) {
    let remote = lab.bare("wide.git");
    let mut stream = "blob\nmark :1\ndata 10\nfn a() {}\n\n".to_owned();
    stream +=
        "commit refs/heads/main\ncommitter ana <ana@example.com> 1700000000 +0000\ndata 5\nBegin\n";
    (0..50_000).for_each(|n| writeln!(stream, "M 100644 :1 src/d{}/f{n}.rs", n / 100).unwrap());
    remote.import(&stream);
    let clone = lab.clone(&remote, "wide");
    clone.json("init");
    clone.begin_card("work", "src/d0/f0.rs");
    clone.json("edit --scope src/d0 --size 50");
    for n in (1..10).chain(50_000..50_005) {
        fs::write(clone.path.join(format!("src/d0/f{n}.rs")), "fn b() {}\n").unwrap();
    }
    // Git reads again every file that is as new as its index, until the index is written anew.
    std::thread::sleep(Duration::from_secs(1));
    let [check, status] =
        medians(15, ["git-board check", "git status"].map(|line| Job::new(&clone, line)));
    compare("`check`, 50,000 files", check, ("`git status`", status), Some(2.0));
}
