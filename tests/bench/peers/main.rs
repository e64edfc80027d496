//! Times wavebreak beside other debuggers on host programs, in turns, and checks each answer.
//!
//! Usage: `cargo bench --bench peers -- [PEER...]`, where each peer is a gdb or an lldb; `gdb` by default.
//! `ROW=word` keeps to the rows whose title has that word, and `RUNS` is 3 unless set.

mod rows;
mod session;

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use rows::{ROWS, Row};
use session::{Cost, Debugger};

const WORK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/peers/work.c");

fn main() -> Result<()> {
    let mut paths: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    paths.extend(paths.is_empty().then(|| "gdb".into()));
    let peers = paths.iter().map(|path| debugger(path)).collect::<Result<Vec<_>>>()?;
    let own = debugger(env!("CARGO_BIN_EXE_wavebreak"))?;
    let runs = env::var("RUNS").map_or(Ok(3), |runs| runs.parse())?;

    let directory = tempfile::tempdir()?;
    let built = Command::new("cc")
        .args(["-g", "-pthread", WORK, "-o"])
        .arg(directory.path().join("work"))
        .status()?;
    ensure!(built.success(), "cannot build {WORK}");
    println!(
        "| Work | wavebreak | Fastest peer | Wall | CPU | Memory | Goal | At 10x the size |\n{}|",
        "|---".repeat(8)
    );
    for row in ROWS.iter().filter(|row| row.title.contains(&env::var("ROW").unwrap_or_default())) {
        compare(row, &own, &peers, runs, directory.path())?;
    }
    Ok(())
}

fn debugger(path: &str) -> Result<Debugger> {
    let version =
        Command::new(path).arg("--version").output().with_context(|| format!("cannot run {path}"))?;
    let version = String::from_utf8_lossy(&version.stdout);
    let number =
        version.split([' ', '\n']).find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
    let file = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let name = format!("{file} {}", number.unwrap_or_default().split('.').next().unwrap_or_default());
    Ok(Debugger { name, path: path.into(), is_lldb: file.contains("lldb") })
}

fn compare(row: &Row, own: &Debugger, peers: &[Debugger], runs: usize, directory: &Path) -> Result<()> {
    let turns: Vec<_> =
        [(own, row.size)].into_iter().chain(peers.iter().map(|peer| (peer, row.peers_size))).collect();
    let mut samples = vec![Vec::new(); turns.len()];
    for _ in 0..runs {
        for ((debugger, size), samples) in turns.iter().zip(&mut samples) {
            let (cost, scale) = (debugger.measure(row, *size, directory)?, row.size as f64 / *size as f64);
            samples.push(Cost {
                seconds: cost.seconds * scale,
                cpu_seconds: cost.cpu_seconds * scale,
                ..cost
            });
        }
    }
    let mut costs = samples.iter().map(|samples| median(samples));
    let ours = costs.next().unwrap_or_default();
    let (peer, best) = peers
        .iter()
        .zip(costs)
        .min_by(|one, other| one.1.seconds.total_cmp(&other.1.seconds))
        .context("no peer")?;
    let larger = row.mode.map(|_| own.measure(row, 10 * row.size, directory)).transpose()?;
    let growth =
        |cost: Cost| format!("{:.1}x the time, {:.0} MB", cost.seconds / ours.seconds, cost.peak_megabytes);
    println!(
        "| {} | {:.1} ms, {:.0} MB | {}, {:.0} ms | {:.1}x | {:.1}x | {:.2} | {} | {} |",
        row.title,
        1000.0 * ours.seconds,
        ours.peak_megabytes,
        peer.name,
        1000.0 * best.seconds,
        best.seconds / ours.seconds,
        best.cpu_seconds / ours.cpu_seconds,
        ours.peak_megabytes / best.peak_megabytes,
        row.goal,
        larger.map(growth).unwrap_or_default(),
    );
    Ok(())
}

fn median(samples: &[Cost]) -> Cost {
    let middle = |of: fn(&Cost) -> f64| {
        let mut values: Vec<_> = samples.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    Cost {
        seconds: middle(|cost| cost.seconds),
        cpu_seconds: middle(|cost| cost.cpu_seconds),
        peak_megabytes: middle(|cost| cost.peak_megabytes),
    }
}
