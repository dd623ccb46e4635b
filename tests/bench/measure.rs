//! Interleaved timing, and the table's rows.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::lab::Dir;

/// A command to time.
pub struct Job<'a> {
    dir: &'a Dir,
    line: String,
    exit: i32,
    input: Option<PathBuf>,
    prepare: Option<Box<dyn FnMut() + 'a>>,
}

impl<'a> Job<'a> {
    pub fn new(dir: &'a Dir, line: impl Into<String>) -> Self {
        Self { dir, line: line.into(), exit: 0, input: None, prepare: None }
    }

    /// The exit code that it must end with, if not 0.
    pub fn exits(self, exit: i32) -> Self {
        Self { exit, ..self }
    }

    /// Gives it a file as its standard input.
    pub fn fed(self, input: PathBuf) -> Self {
        Self { input: Some(input), ..self }
    }

    fn command(&self) -> Command {
        let mut command = self.dir.command(&self.line);
        if let Some(input) = &self.input {
            command.stdin(File::open(input).unwrap());
        }
        command
    }

    /// Runs `prepare`, untimed, before each run.
    pub fn after(self, prepare: impl FnMut() + 'a) -> Self {
        Self { prepare: Some(Box::new(prepare)), ..self }
    }

    /// From the process's start to its exit, once.
    pub fn time(&mut self) -> Duration {
        if let Some(prepare) = &mut self.prepare {
            prepare();
        }
        let mut command = self.command();
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let began = Instant::now();
        let status = command.status().unwrap();
        let elapsed = began.elapsed();
        assert_eq!(status.code(), Some(self.exit), "{}: {:?}", self.line, self.command().output());
        elapsed
    }

    /// The most resident memory that Linux reported during one run, in megabytes.
    pub fn peak_megabytes(&mut self) -> Option<f64> {
        if let Some(prepare) = &mut self.prepare {
            prepare();
        }
        let mut child = self.command().stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let (status, mut peak) = (format!("/proc/{}/status", child.id()), None);
        while child.try_wait().unwrap().is_none() {
            let text = std::fs::read_to_string(&status).unwrap_or_default();
            let line = text.lines().find_map(|line| line.strip_prefix("VmHWM:"));
            let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok());
            peak = kib.map(|kib| kib * 1024.0 / 1e6).or(peak);
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(child.wait().unwrap().code(), Some(self.exit), "{}", self.line);
        peak
    }
}

/// Each job's median. Every round runs them all in a new order, so that they share the machine's
/// noise. One round more comes first, to warm the caches.
pub fn medians<const N: usize>(rounds: usize, mut jobs: [Job<'_>; N]) -> [Duration; N] {
    let mut times = [const { Vec::new() }; N];
    let (mut order, mut random) = (Vec::from_iter(0..N), fastrand::Rng::with_seed(1));
    for _ in 0..=rounds {
        random.shuffle(&mut order);
        order.iter().for_each(|&n| times[n].push(jobs[n].time()));
    }
    times.map(|mut times| median(times.split_off(1)))
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}

/// Begins a family's output.
pub fn heading(name: &str) {
    println!("\n## {name}");
    IS_IN_TABLE.store(false, Ordering::Relaxed);
}

static IS_IN_TABLE: AtomicBool = AtomicBool::new(false);

fn row(cells: std::fmt::Arguments<'_>) {
    if !IS_IN_TABLE.swap(true, Ordering::Relaxed) {
        println!("\n| Scenario | Measured | Baseline | Ratio | Target | Result |");
        println!("|---|--:|---|--:|--:|---|");
    }
    println!("| {cells} |");
}

pub fn show(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.1 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}

fn verdict(value: f64, most: f64) -> &'static str {
    if value <= most { "met" } else { "**missed**" }
}

/// A time against a baseline, and the highest ratio that meets the target, if there is one.
pub fn compare(scenario: &str, time: Duration, baseline: (&str, Duration), most: Option<f64>) {
    let ratio = time.as_secs_f64() / baseline.1.as_secs_f64();
    let target = most.map_or("|".into(), |most| format!("≤ {most} | {}", verdict(ratio, most)));
    let (time, (name, base)) = (show(time), (baseline.0, show(baseline.1)));
    row(format_args!("{scenario} | {time} | {name}: {base} | {ratio:.2} | {target}"));
}

/// A time with nothing to compare it to.
pub fn report(scenario: &str, time: Duration) {
    row(format_args!("{scenario} | {} | | | |", show(time)));
}

pub fn report_count(scenario: &str, count: f64, most: f64) {
    row(format_args!("{scenario} | {count:.3} | | | ≤ {most} | {}", verdict(count, most)));
}

pub fn report_size(scenario: &str, megabytes: f64, most: f64) {
    let result = verdict(megabytes, most);
    row(format_args!("{scenario} | {megabytes:.2} MB | | | ≤ {most} MB | {result}"));
}

pub fn report_memory(scenario: &str, megabytes: f64, most: f64) {
    let result = verdict(megabytes, most);
    row(format_args!("{scenario} | {megabytes:.0} MB | | | ≤ {most} MB | {result}"));
}
