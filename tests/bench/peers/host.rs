//! The table of the host's rows.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::rows::{Floor, ROWS, Row, Subject};
use crate::session::{Cost, Stage};
use crate::{median, print_heading};

/// A peer that takes this many times the fastest's time in the first round is not run again.
const HOPELESS: f64 = 2.0;

pub fn compare(stage: &Stage, word: &str) -> Result<()> {
    let rows: Vec<_> = ROWS.iter().filter(|row| row.title.contains(word)).collect();
    if !rows.is_empty() {
        print_heading(
            "Work | wavebreak | Floor | Fastest peer | Wall | CPU | Memory | Goal | At 10x the size",
        );
    }
    rows.into_iter().try_for_each(|row| compare_row(stage, row))
}

fn compare_row(stage: &Stage, row: &Row) -> Result<()> {
    let (mut own, mut larger, mut floors) = (Vec::new(), Vec::new(), Vec::new());
    let mut peers: Vec<Vec<Cost>> = vec![Vec::new(); stage.peers.len()];
    let scale = row.size as f64 / row.peers_size as f64;
    for round in 0..stage.runs {
        own.push(stage.measure(&stage.own, row, row.size)?);
        floors.extend(row.floor.map(|floor| measure_floor(stage, floor, row.size)).transpose()?);
        let fastest = least(peers.iter().filter_map(|samples| Some(samples.first()?.seconds)));
        for (peer, samples) in stage.peers.iter().zip(&mut peers) {
            if round == 0 || samples[0].seconds < HOPELESS * fastest {
                samples.push(stage.measure(peer, row, row.peers_size)?.times(scale));
            }
        }
        if let Subject::Work(_) = row.subject {
            larger.push(stage.measure(&stage.own, row, 10 * row.size)?);
        }
    }

    let (own, peers) = (middle(&own), Vec::from_iter(peers.iter().map(|samples| middle(samples))));
    let named = stage.peers.iter().zip(&peers);
    let (peer, fastest) =
        named.min_by(|one, other| one.1.seconds.total_cmp(&other.1.seconds)).context("no peer")?;
    let floor = (!floors.is_empty()).then(|| time(median(floors)));
    let larger = (!larger.is_empty()).then(|| middle(&larger));
    let growth = |cost: Cost| format!("{:.1}x, {:.0} MB", cost.seconds / own.seconds, cost.peak_megabytes);
    println!(
        "| {} | {}, {:.0} MB | {} | {}, {} | {:.1}x | {:.1}x | {:.2} | {} | {} |",
        row.title,
        time(own.seconds),
        own.peak_megabytes,
        floor.unwrap_or_default(),
        peer.name,
        time(fastest.seconds),
        fastest.seconds / own.seconds,
        least(peers.iter().map(|cost| cost.cpu_seconds)) / own.cpu_seconds,
        own.peak_megabytes / least(peers.iter().map(|cost| cost.peak_megabytes)),
        row.goal,
        larger.map(growth).unwrap_or_default(),
    );
    Ok(())
}

fn measure_floor(stage: &Stage, floor: Floor, size: u64) -> Result<f64> {
    let (program, mode, count) = match floor {
        Floor::Traps => ("floor", "trap", size as f64),
        Floor::Steps => ("floor", "step", size as f64),
        Floor::LoopAlone => ("work", "time-one-line", 1.0),
    };
    let run = Command::new(stage.directory.join(program)).args([mode, &size.to_string()]).output()?;
    ensure!(run.status.success(), "{program} {mode} has failed");
    Ok(count * String::from_utf8(run.stdout)?.trim().parse::<f64>()?)
}

fn middle(samples: &[Cost]) -> Cost {
    Cost {
        seconds: median(samples.iter().map(|cost| cost.seconds)),
        cpu_seconds: median(samples.iter().map(|cost| cost.cpu_seconds)),
        peak_megabytes: median(samples.iter().map(|cost| cost.peak_megabytes)),
    }
}

fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", 1000.0 * seconds),
        ..1.0 => format!("{:.0} ms", 1000.0 * seconds),
        _ => format!("{seconds:.1} s"),
    }
}
