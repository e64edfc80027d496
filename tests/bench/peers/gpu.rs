//! Times wavebreak beside GDB with AMD's debug library, on the simulator, in turns.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::gpu_rows::{JOBS, Row, STOPS, Speaker};
use crate::gpu_session::{Cost, Stage, WITH_ROCM};
use crate::{median, print_heading};

const WORK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/peers/gpu_work.hip");
const BUILD_GDB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/build-gdb");
const COUNTS_HEADING: &str = "Driver calls | Suspensions";

/// Prints the tables of the rows whose title has `word`.
pub fn compare(wavebreak: &Path, word: &str, runs: usize, directory: &Path) -> Result<()> {
    let chosen =
        |rows: &'static [Row]| rows.iter().filter(|row| row.title.contains(word)).collect::<Vec<_>>();
    let (stops, jobs) = (chosen(&STOPS), chosen(&JOBS));
    if stops.is_empty() && jobs.is_empty() {
        return Ok(());
    }
    build_program(directory)?;
    let stage = Stage { directory, wavebreak, gdb: &optimised_gdb()? };
    println!("\nOn the simulator. Of two figures, the first is wavebreak's and the second GDB's.");
    if !stops.is_empty() {
        print_heading(&format!(
            "Work | Wall, ms | Faster | Own CPU, ms | Less CPU | Simulator's CPU, ms | {COUNTS_HEADING} | Memory | \
             Goal | At 10x the size"
        ));
    }
    stops.iter().try_for_each(|row| compare_stop(&stage, row, runs))?;
    if !jobs.is_empty() {
        print_heading(&format!(
            "Work | Alone, ms | Longer | Own CPU, ms | {COUNTS_HEADING} | Memory | Goal | At 10x the size"
        ));
    }
    jobs.iter().try_for_each(|row| compare_job(&stage, row, runs))
}

fn build_program(directory: &Path) -> Result<()> {
    let builds: [&[&str]; 2] = [&["-o", "gpu_work"], &["-o", "kernel.co", "--genco", "-DONLY_KERNEL"]];
    for flags in builds {
        let mut command = Command::new(WITH_ROCM);
        command.args(["--hip", "hipcc", "--offload-arch=gfx90a", "-g", "-O0", WORK]).args(flags);
        ensure!(command.current_dir(directory).status()?.success(), "cannot build {WORK}");
    }
    Ok(())
}

fn optimised_gdb() -> Result<PathBuf> {
    let built = Command::new(BUILD_GDB).env("CFLAGS", "-O2").stderr(Stdio::inherit()).output()?;
    ensure!(built.status.success(), "cannot build GDB");
    Ok(String::from_utf8(built.stdout)?.trim_end().into())
}

fn compare_stop(stage: &Stage, row: &Row, runs: usize) -> Result<()> {
    let [ours, theirs] = medians(stage, row, row.size, runs, [Speaker::Wavebreak, Speaker::Gdb].map(Some))?;
    let larger = stage.measure(row, 10 * row.size, Some(Speaker::Wavebreak))?;
    println!(
        "| {} | {} | {:.1}x | {} | {:.1}x | {} | {} | {} | {:.1}x the time, {:.1}x the CPU, {:.0} MB |",
        row.title,
        milliseconds(ours.wall, theirs.wall),
        theirs.wall / ours.wall,
        milliseconds(ours.debugger, theirs.debugger),
        theirs.debugger / ours.debugger,
        milliseconds(ours.simulator, theirs.simulator),
        counts_and_memory(ours, theirs),
        row.goal,
        larger.wall / ours.wall,
        larger.debugger / ours.debugger,
        larger.peak_megabytes,
    );
    Ok(())
}

fn compare_job(stage: &Stage, row: &Row, runs: usize) -> Result<()> {
    let turns = [None, Some(Speaker::Wavebreak), Some(Speaker::Gdb)];
    let [alone, ours, theirs] = medians(stage, row, row.size, runs, turns)?;
    let [larger_alone, larger] = medians(stage, row, 10 * row.size, 1, [None, Some(Speaker::Wavebreak)])?;
    let longer = |cost: Cost, alone: Cost| format!("{:+.1}%", 100.0 * (cost.wall / alone.wall - 1.0));
    println!(
        "| {} | {:.0} | {} / {} | {} | {} | {} | {}, {:.1}x the CPU, {:.0} MB |",
        row.title,
        1000.0 * alone.wall,
        longer(ours, alone),
        longer(theirs, alone),
        milliseconds(ours.debugger, theirs.debugger),
        counts_and_memory(ours, theirs),
        row.goal,
        longer(larger, larger_alone),
        larger.debugger / ours.debugger,
        larger.peak_megabytes,
    );
    Ok(())
}

fn medians<const COUNT: usize>(
    stage: &Stage,
    row: &Row,
    size: u64,
    runs: usize,
    turns: [Option<Speaker>; COUNT],
) -> Result<[Cost; COUNT]> {
    let mut samples = turns.map(|_| Vec::new());
    for _ in 0..runs {
        for (&speaker, samples) in turns.iter().zip(&mut samples) {
            samples.push(stage.measure(row, size, speaker)?);
        }
    }

    Ok(samples.map(|samples| Cost::combine(&samples, median)))
}

fn milliseconds(ours: f64, theirs: f64) -> String {
    format!("{:.1} / {:.1}", 1000.0 * ours, 1000.0 * theirs)
}

fn counts_and_memory(ours: Cost, theirs: Cost) -> String {
    format!(
        "{} / {} | {} / {} | {:.2}",
        ours.driver_calls,
        theirs.driver_calls,
        ours.suspensions,
        theirs.suspensions,
        ours.peak_megabytes / theirs.peak_megabytes
    )
}
