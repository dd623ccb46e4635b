//! Times whole processes beside plain git, and prints a Markdown table.
//!
//! `cargo bench` runs every family of scenarios; `cargo bench -- WORD` those whose names contain WORD.
#![allow(clippy::disallowed_methods, clippy::print_stderr, clippy::print_stdout)]

mod board;
mod history;
mod lab;
mod log;
mod matrix;
mod measure;
mod scenarios;

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs this program too, without the flag.
    if !args.iter().any(|arg| arg == "--bench") {
        return;
    }
    let filters: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let is_picked =
        |name: &str| filters.is_empty() || filters.iter().any(|word| name.contains(word.as_str()));
    let picked: Vec<_> = scenarios::ALL.iter().filter(|(name, _)| is_picked(name)).collect();
    if picked.is_empty() {
        let names: Vec<_> = scenarios::ALL.iter().map(|(name, _)| *name).collect();
        eprintln!("no scenario matches; there are: {}", names.join(", "));
        std::process::exit(2);
    }
    let lab = lab::Lab::new();
    eprintln!("{}", lab.at("").git("--version"));
    if let times @ 2.. = lab::shrinkage() {
        println!("This is a trial: boards and queues are up to {times} times smaller than stated.");
    }
    for (name, run) in picked {
        measure::heading(name);
        let began = std::time::Instant::now();
        run(&lab);
        eprintln!("{name} took {}", measure::show(began.elapsed()));
    }
}
