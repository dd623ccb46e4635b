fn main() -> std::process::ExitCode {
    git_board::cli::main()
}
