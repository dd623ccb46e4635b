//! What landed cards add to the remote, when their gates print a lot.

use std::fs;

use crate::lab::{Dir, Lab, sized};
use crate::measure::report_size;

const CARDS: usize = 300;
/// Prints 50 kB that are new each time, and that compress about as badly as text can.
const POLICY: &str = "[gates.test]\nrun = 'head -c 37500 /dev/urandom | base64'\n";

/// The bytes of a repository's objects, as its host has them after `git gc`.
fn packed_bytes(remote: &Dir) -> u64 {
    remote.git("gc -q --prune=now");
    let files = fs::read_dir(remote.path.join("objects/pack")).unwrap();
    files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

pub fn run(lab: &Lab) {
    let remote = lab.bare("noisy.git");
    let clone = lab.clone(&remote, "noisy");
    fs::write(clone.path.join(".board.toml"), POLICY).unwrap();
    fs::write(clone.path.join("app"), "").unwrap();
    clone.git("add -A");
    clone.git("commit -qm Begin");
    clone.git("push -q origin HEAD:main");
    clone.json("init");
    clone.json("sync");
    let before = packed_bytes(&remote);

    for n in 0..sized(CARDS) {
        let id = clone.begin_card(&format!("noisy-{n}"), "app");
        clone.json(&format!("done {id}"));
        let printed = clone.json(&format!("output {id}"))["stdout"].as_str().unwrap().len();
        assert!(printed >= 50_000, "the gate printed {printed} bytes");
        assert_eq!(clone.json(&format!("land {id}"))["card"]["state"], "done");
    }
    clone.json("sync");

    let megabytes = (packed_bytes(&remote) - before) as f64 / 1e6;
    report_size("The remote, after 300 landed cards whose gate prints 50 kB", megabytes, 1.5);
}
