fn main() -> std::process::ExitCode {
    wavefall::cli::main()
}
