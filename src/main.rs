//! The `wavebreak` binary.

fn main() -> std::process::ExitCode {
    wavebreak::main()
}
