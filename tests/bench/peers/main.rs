//! Times wavebreak beside other debuggers, in turns, and checks each answer.
//!
//! Usage: `cargo bench --bench peers -- [PEER...]`, where each peer is a gdb or an lldb; by default the machine's
//! gdb and those of `tests/peers/install`. `ROW=word` keeps to the rows whose title has that word, `RUNS` is 3
//! unless set, and `WAVEBREAK` names another binary to measure.

mod gates;
mod gpu;
mod gpu_rows;
mod gpu_session;
mod host;
mod processes;
mod rows;
mod screen;
mod session;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use session::{Debugger, Stage};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> Result<()> {
    let installed = install()?;
    let mut paths: Vec<PathBuf> =
        env::args().skip(1).filter(|word| word != "--bench").map(Into::into).collect();
    if paths.is_empty() {
        paths = vec!["gdb".into(), installed.join("peers/bin/gdb"), installed.join("peers/bin/lldb")];
    }
    let wavebreak = env::var_os("WAVEBREAK").map_or(env!("CARGO_BIN_EXE_wavebreak").into(), PathBuf::from);
    let directory = tempfile::tempdir()?;
    let stage = Stage {
        own: Debugger::at(&wavebreak)?,
        peers: paths.iter().map(|path| Debugger::at(path)).collect::<Result<_>>()?,
        directory: directory.path(),
        ceph: installed.join("ceph"),
        runs: env::var("RUNS").map_or(Ok(3), |runs| runs.parse())?,
    };
    let word = env::var("ROW").unwrap_or_default();

    ["work", "floor"].into_iter().try_for_each(|program| build(program, stage.directory))?;
    host::compare(&stage, &word)?;
    screen::compare(&stage, &word)?;
    gpu::compare(&std::path::absolute(wavebreak)?, &word, stage.runs, stage.directory)
}

fn install() -> Result<PathBuf> {
    let installed =
        Command::new(format!("{REPOSITORY}/tests/peers/install")).stderr(Stdio::inherit()).output()?;
    ensure!(installed.status.success(), "cannot install the peers");
    Ok(String::from_utf8(installed.stdout)?.trim_end().into())
}

fn build(program: &str, directory: &Path) -> Result<()> {
    let source = format!("{REPOSITORY}/tests/bench/peers/{program}.c");
    let built = Command::new("cc")
        .args(["-g", "-pthread", &source, "-o", program])
        .current_dir(directory)
        .status()?;
    ensure!(built.success(), "cannot build {source}");
    Ok(())
}

fn print_heading(heading: &str) {
    println!("\n| {heading} |\n{}|", "|---".repeat(heading.split('|').count()));
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
