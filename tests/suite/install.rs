//! Help, manual pages and completions.

use rstest::rstest;

use crate::support::{Repo, repo};

#[rstest]
fn help_leads_with_the_everyday_commands(repo: Repo) {
    let help = repo.board("-h").ok().stdout;
    assert!(help.lines().count() <= 24, "{help}");
    assert!(help.find("  start").unwrap() < help.find("uninstall").unwrap(), "{help}");
    assert_eq!(repo.board("help").ok().stdout, help);
    assert!(repo.board("help hold").ok().stdout.starts_with("Set cards aside"));
}

#[rstest]
fn commands_options_and_card_ids_complete(repo: Repo) {
    let id = repo.id("add 'Fix\tlogin \u{1b}[2J'");
    let complete = |words: &str| repo.board(&format!("__complete -- {words}")).ok().stdout;
    assert!(complete("reo").starts_with("reopen\t"));
    assert!(complete("list --ow").starts_with("--owner\t"));
    let card = format!("{id}\tFix login\n");
    assert_eq!(complete(&format!("show {}", id[..2].to_uppercase())), card);
    assert_eq!(complete("add x --after ''"), card);
}

#[cfg(unix)]
#[rstest]
#[ignore = "needs man"]
fn git_finds_the_manual_once_it_is_installed(repo: Repo) {
    let bin = repo.world.root().join("prefix/bin");
    std::fs::create_dir_all(&bin).unwrap();
    repo.run(&format!("cp '{}' '{}'", crate::support::BINARY, bin.display())).ok();
    let repo =
        repo.with_env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    repo.run("git board manual").ok();
    let page = repo.run("git board --help").ok().stdout;
    assert!(
        page.contains("status that is observed") && page.contains("git-board-start(1)"),
        "{page}"
    );
}

#[cfg(unix)]
#[rstest]
fn the_manual_goes_beside_the_link_that_a_package_manager_made(repo: Repo) {
    let bin = repo.world.root().join("prefix/bin");
    std::fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink(crate::support::BINARY, bin.join("git-board")).unwrap();
    repo.with_env("PATH", &bin).board("manual").ok();
    assert!(bin.join("../share/man/man1/git-board-start.1").is_file());
}

#[cfg(unix)]
#[rstest]
#[case::bash(
    r#"bash -c 'eval "$(git-board completions bash)"; COMP_WORDS=(git board show PREFIX); COMP_CWORD=3; _git_board; echo "${COMPREPLY[@]}"'"#
)]
#[case::zsh(
    r#"zsh -c 'compdef() {}; _describe() { print -l ${(P)2} }; eval "$(git-board completions zsh)"; words=(board show PREFIX); CURRENT=3; _git-board'"#
)]
#[case::fish(
    r#"fish -c 'git-board completions fish | source; complete -C "git board show PREFIX"'"#
)]
#[ignore = "needs bash, zsh and fish"]
fn each_shell_completes_a_card(repo: Repo, #[case] line: &str) {
    let id = repo.id("add 'Fix login'");
    let run = repo.run(&line.replace("PREFIX", &id[..2])).ok();
    assert!(run.stdout.starts_with(&id), "{run}");
}
