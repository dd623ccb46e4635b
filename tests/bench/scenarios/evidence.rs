//! What recording a run costs in a large work tree, and under a flood of output.

use std::fmt::Write;

use crate::lab::Lab;
use crate::measure::{Job, compare, medians, report_memory};

const FILES: usize = 50_000;

fn path(n: usize) -> String {
    format!("part-{}/folder-{}/file-{n}", n / 1000, n / 50)
}

pub fn run(lab: &Lab) {
    lab.at("").git("init -q large-tree");
    let dir = lab.at("large-tree");
    let mut stream = "commit refs/heads/main\ncommitter a <a> 1 +0000\ndata 0\n".to_owned();
    for n in 0..FILES {
        write!(stream, "M 100644 inline {}\ndata 7\n{n:06}\n", path(n)).unwrap();
    }
    dir.import(&stream);
    dir.git("reset -q --hard");
    dir.git("clean -qf");
    dir.json("start --new Measure");
    // Git reads every file that is no older than the index.
    std::thread::sleep(std::time::Duration::from_secs(1));

    for (state, changed) in [("clean", 0), ("20 changed and 20 new", 20)] {
        for file in (0..changed).map(|n| dir.path.join(path(n * 2000))) {
            std::fs::write(&file, "changed\n").unwrap();
            std::fs::write(file.with_extension("new"), "new\n").unwrap();
        }
        let jobs = ["git-board run -- true", "git status"].map(|line| Job::new(&dir, line));
        let [ours, git] = medians(31, jobs);
        let scenario = format!("`run -- true`, 50,000 files, {state}");
        compare(&scenario, ours, ("`git status`", git), Some(2.0));
    }

    let mut flood = Job::new(&dir, "git-board run -- head -c 4000000000 /dev/zero");
    if let Some(megabytes) = flood.peak_megabytes() {
        report_memory("`run`, 4 GB of output", megabytes, 50.0);
    }
}
