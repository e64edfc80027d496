//! Tells a program that hangs from one that is slow, and says who waits for what.
//!
//! Samples show whether waves come and go. Where they stay, a few are single-stepped to see whether
//! they go round in circles; and the last sample shows whether all the others are in those circles too.

mod host;
mod sampling;
mod trace;
mod waits;

use std::time::Duration;

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::{
    AgentInfo, DispatchOutline, DispatchProgress, HangReport, QueueId, QueuedKernel, ThreadWait, Verdict,
};

use super::census::{Census, Residents};
use super::places;
use crate::debugger::Debugger;
use crate::gpu::Packet;
use crate::process::Process;
use crate::shared::Shared;
use sampling::Sampling;
use trace::Trace;

const SAMPLES: u32 = 3;
/// The one at which waves are stepped; counted from 0.
const TRACED_SAMPLE: usize = 1;
const MOST_CORES_IN_COMPUTE_UNIT: usize = 4;

struct Sample {
    census: Census,
    threads: Vec<ThreadWait>,
    next_packets: FxHashMap<QueueId, u64>,
}

impl Sample {
    fn take(process: &mut Process, shared: &Shared) -> Result<Sample> {
        let next_packets =
            process.gpu.as_ref().map(|gpu| gpu.next_packets()).transpose()?.unwrap_or_default();
        Ok(Sample { census: Census::take(process, shared)?, threads: host::waits(process), next_packets })
    }

    /// The dispatch, if it has just the same waves here.
    fn same(&self, residents: &Residents) -> Option<&Residents> {
        let numbers =
            |residents: &Residents| residents.waves.iter().map(|wave| wave.number).collect::<Vec<_>>();
        self.census.dispatches.iter().find(|own| numbers(own) == numbers(residents))
    }
}

pub fn explain_hang(debugger: &mut Debugger, duration: Duration) -> Result<HangReport> {
    let report = match sampling::obstacle(debugger)? {
        Some(obstacle) => {
            let (process, shared) = debugger.stopped()?;
            let sample = Sample::take(process, shared)?;
            let dispatches =
                sample.census.dispatches.iter().map(|residents| waits::at_a_glance(residents, &obstacle));
            let (dispatches, queued) = (dispatches.collect(), queued(process)?);
            HangReport {
                dispatches,
                queued,
                threads: sample.threads,
                samples: 1,
                ..empty(Verdict::Unknown(obstacle))
            }
        }
        None => {
            let mut sampling = Sampling::begin(debugger)?;
            let report = observe(&mut sampling, duration);
            let stop_follows = sampling.end()?;
            let cut_short =
                || empty(Verdict::Progressing("the program has stopped or ended meanwhile".into()));
            HangReport { stop_follows, ..report?.unwrap_or_else(cut_short) }
        }
    };
    debugger.process.iter_mut().for_each(|process| process.notes.last_hang = Some(report.clone()));
    Ok(report)
}

fn empty(verdict: Verdict) -> HangReport {
    let (dispatches, queued, threads) = Default::default();
    HangReport { verdict, samples: 0, milliseconds: 0, dispatches, queued, threads, stop_follows: false }
}

/// `None` if the program stops or ends by itself.
fn observe(sampling: &mut Sampling, duration: Duration) -> Result<Option<HangReport>> {
    let (mut samples, mut traces) = (Vec::<Sample>::new(), Vec::new());
    for index in 0..SAMPLES as usize {
        if !sampling.run_for(duration / SAMPLES)? {
            return Ok(None);
        }
        let (process, shared) = sampling.pause()?;
        let sample = Sample::take(process, shared)?;
        for residents in sample.census.dispatches.iter().filter(|_| index == TRACED_SAMPLE) {
            if samples[0].same(residents).is_some() {
                traces.extend(trace::cover(process, shared, residents)?);
            }
        }
        samples.push(sample);
    }
    let (process, shared) = sampling.pause()?;
    let report = conclude(process, shared, &samples, &traces)?;
    Ok(Some(HangReport { samples: SAMPLES, milliseconds: duration.as_millis() as u64, ..report }))
}

fn conclude(
    process: &mut Process,
    shared: &mut Shared,
    samples: &[Sample],
    traces: &[Trace],
) -> Result<HangReport> {
    let (last, earlier) = samples.split_last().context("There is no sample.")?;
    let agents = process.gpu.as_ref().map(|gpu| gpu.agents()).transpose()?.unwrap_or_default();
    let mut dispatches = Vec::new();
    for residents in &last.census.dispatches {
        let before = earlier.iter().map(|sample| sample.same(residents)).collect::<Option<Vec<_>>>();
        let mut progress = waits::explain(process, shared, residents, before.as_deref(), traces)?;
        if let Some(agent) = agents.iter().find(|agent| agent.id == residents.outline.agent) {
            progress.fills_gpu = fills(&residents.outline, agent);
            if has_room(&last.census, agent) {
                progress.waiting_work_groups = 0;
            }
        }
        dispatches.push(progress);
    }
    let has_moved = |wait: &ThreadWait| earlier.iter().any(|sample| !sample.threads.contains(wait));
    let threads: Vec<_> =
        last.threads.iter().map(|wait| ThreadWait { moved: has_moved(wait), ..wait.clone() }).collect();
    let verdict = verdict(samples, &dispatches, &threads);
    Ok(HangReport { dispatches, threads, queued: queued(process)?, ..empty(verdict) })
}

/// Whether a compute unit is surely empty, so that the work-groups which are not on the agent have ended.
fn has_room(census: &Census, agent: &AgentInfo) -> bool {
    let outlines = census.dispatches.iter().map(|residents| &residents.outline);
    let work_groups = outlines
        .filter(|outline| outline.agent == agent.id)
        .map(|outline| outline.grid.map_or(outline.waves, |grid| grid.resident_work_groups as usize));
    work_groups.sum::<usize>() < agent.cores / MOST_CORES_IN_COMPUTE_UNIT
}

/// By its waves alone: how many work-groups the registers and shared memory allow is not told.
fn fills(dispatch: &DispatchOutline, agent: &AgentInfo) -> bool {
    let work_groups = dispatch.grid.map_or(1, |grid| grid.resident_work_groups.max(1));
    dispatch.waves + dispatch.waves / work_groups as usize > agent.threads
}

/// A dispatch that is stuck may only be waiting for one that is not.
fn verdict(samples: &[Sample], dispatches: &[DispatchProgress], threads: &[ThreadWait]) -> Verdict {
    let on_gpu = dispatches.iter().map(|dispatch| dispatch.verdict.clone()).max();
    let has_worked = |sample: &Sample| {
        sample.next_packets != samples[0].next_packets || !sample.census.dispatches.is_empty()
    };
    on_gpu.unwrap_or_else(|| match threads.iter().find(|wait| wait.moved || wait.call.is_none()) {
        _ if samples.iter().any(has_worked) => Verdict::Progressing("the GPU has finished work".into()),
        Some(wait) => {
            Verdict::Unknown(format!("no kernel is running, and thread {} is busy on the host", wait.thread))
        }
        None => Verdict::Stuck,
    })
}

fn queued(process: &mut Process) -> Result<Vec<QueuedKernel>> {
    let Some(gpu) = &mut process.gpu else { return Ok(Vec::new()) };
    let mut packets: Vec<_> = gpu.unfinished_dispatches()?.into_iter().collect();
    packets.sort_by_key(|(packet, _)| (packet.queue, packet.number));
    let mut begun: FxHashSet<_> = gpu.waves().filter_map(|wave| wave.packet()).collect();
    for queue in gpu.queues()? {
        // Waves whose dispatch is unknown may be of the oldest packet, which stays until they have all begun.
        let is_in_doubt = gpu.waves().any(|wave| wave.info.queue == queue.id && wave.packet().is_none());
        begun.extend(queue.read.filter(|_| is_in_doubt).map(|number| Packet { queue: queue.id, number }));
    }
    packets.retain(|(packet, _)| !begun.contains(packet));
    let runs = packets.chunk_by(|one, next| (one.0.queue, one.1) == (next.0.queue, next.1));
    let describe = |run: &[(Packet, _)]| QueuedKernel {
        queue: run[0].0.queue,
        kernel: places::kernel_name(&process.modules, run[0].1),
        launches: run.len(),
    };
    Ok(runs.map(describe).collect())
}
