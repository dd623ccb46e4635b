//! The memory that a redaction needs when it rewrites the whole of a large log.

use std::time::Instant;

use crate::lab::Lab;
use crate::measure::{Job, report, report_memory};

pub fn run(lab: &Lab) {
    let project = lab.project(100_000);
    let follower = lab.clone(&project.remote, "follower");
    follower.json("init");
    let title = project.clone.json(&format!("show {}", project.old))["card"]["title"].take();
    let title = title.as_str().unwrap();

    let mut redact = Job::new(&project.clone, format!("git-board redact '{title}'"));
    let began = Instant::now();
    let peak = redact.peak_megabytes();
    report("`redact` of an early title, 100,000 cards, one run", began.elapsed());
    peak.into_iter().for_each(|peak| report_memory("the same, peak memory", peak, 100.0));

    let began = Instant::now();
    follower.json("sync");
    report("`sync` of another clone after that, one run", began.elapsed());
    for clone in [&project.clone, &follower] {
        assert_eq!(clone.json(&format!("show {}", project.old))["card"]["title"], "[redacted]");
    }
}
