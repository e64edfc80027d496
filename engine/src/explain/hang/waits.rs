//! Says of each wave of one dispatch what it waits for, and so whether the dispatch is stuck.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::*;

use super::trace::{Circle, Course, Trace, read_value};
use crate::explain::census::{Resident, Residents, wave_set};
use crate::explain::landmarks::Landmarks;
use crate::process::Process;
use crate::shared::Shared;

const MOST_READS: usize = 4;

/// What is known of a dispatch that cannot be run.
pub fn at_a_glance(residents: &Residents, reason: &str) -> DispatchProgress {
    let waves: Vec<_> = residents.waves.iter().collect();
    progress(residents, Verdict::Unknown(reason.into()), untraced(residents, &waves, &[]))
}

/// `before` is the dispatch in each earlier sample, if it had the same waves in all.
pub fn explain(
    process: &mut Process,
    shared: &mut Shared,
    residents: &Residents,
    before: Option<&[&Residents]>,
    traces: &[Trace],
) -> Result<DispatchProgress> {
    let traces: Vec<_> =
        traces.iter().filter(|trace| residents.waves.iter().any(|wave| wave.number == trace.wave)).collect();
    let mut rest: Vec<_> = residents.waves.iter().collect();
    let mut groups: Vec<(Activity, NamedPlace, Vec<&Resident>)> = Vec::new();
    for trace in &traces {
        let waves: Vec<_> = rest.extract_if(.., |wave| trace.covers(wave)).collect();
        let (activity, place) = match (&trace.course, waves.first()) {
            (Course::Circle(circle), Some(_)) => {
                (looping(process, shared, trace.wave, circle)?, circle.place.clone())
            }
            (Course::Blocked(_, instruction), Some(wave)) => {
                (Activity::Blocked { instruction: instruction.clone() }, wave.standing.stack[0].clone())
            }
            _ => continue,
        };
        match groups.iter_mut().find(|group| (&group.0, &group.1) == (&activity, &place)) {
            Some(group) => group.2.extend(waves),
            None => groups.push((activity, place, waves)),
        }
    }
    let describe = |(activity, place, mut waves): (_, _, Vec<&Resident>)| {
        waves.sort_by_key(|wave| wave.number);
        BusyWaves { activity, place, waves: wave_set(&waves) }
    };
    let mut groups: Vec<_> = groups.into_iter().map(describe).collect();
    groups.extend(untraced(residents, &rest, &groups));
    let verdict = verdict(&groups, &rest, before, &traces);
    Ok(progress(residents, verdict, groups))
}

fn verdict(
    groups: &[BusyWaves],
    rest: &[&Resident],
    before: Option<&[&Residents]>,
    traces: &[&Trace],
) -> Verdict {
    let progressing = |evidence: &str| Verdict::Progressing(evidence.into());
    let Some(before) = before else { return progressing("waves end and others begin") };
    let pcs = |residents: &&Residents| residents.waves.iter().map(|wave| (wave.number, wave.pc)).collect();
    let earlier: Vec<FxHashMap<_, _>> = before.iter().map(pcs).collect();
    let has_stayed = |wave: &&Resident| earlier.iter().all(|pcs| pcs.get(&wave.number) == Some(&wave.pc));
    let sees_change = |group: &BusyWaves| matches!(&group.activity, Activity::Looping { reads, .. } if reads.iter().any(|read| read.changed));
    match traces.last().map(|trace| &trace.course) {
        Some(Course::Onward(evidence)) => progressing(evidence),
        _ if groups.iter().any(sees_change) => progressing("the memory that its waves wait on changes"),
        None | Some(Course::Unknown) => {
            Verdict::Unknown("its waves could not be followed round a loop".into())
        }
        _ if rest.iter().all(|wave| wave.is_at_barrier() && has_stayed(wave)) => Verdict::Stuck,
        _ => progressing("its waves move on through their code"),
    }
}

fn looping(
    process: &mut Process,
    shared: &mut Shared,
    wave: TaskNumber,
    circle: &Circle,
) -> Result<Activity> {
    let Ok(task) = process.describe_task(Task::Wave(wave), false) else { return Ok(Activity::Running) };
    let (landmarks, machine) =
        (Landmarks::around(process, &mut shared.session, task.focus), process.machine(task.focus.task)?);
    let polled = circle.reads.iter().map(|read| PolledValue {
        address: read.address,
        within: landmarks.holding(process, read.address),
        kind: read.kind,
        value: read.value,
        changed: read_value(&*machine, read.address, read.size) != read.value,
    });
    let mut reads: Vec<_> = polled.collect();
    reads.sort_by_key(|read| (!read.changed, read.address.space));
    reads.truncate(MOST_READS);
    Ok(Activity::Looping { lanes: circle.lanes, reads })
}

/// By their places alone.
fn untraced(residents: &Residents, waves: &[&Resident], loops: &[BusyWaves]) -> Vec<BusyWaves> {
    let mut by_place: BTreeMap<_, Vec<&Resident>> = BTreeMap::new();
    for wave in waves {
        by_place.entry((wave.is_at_barrier(), &wave.standing.stack[0])).or_default().push(wave);
    }
    let describe = |((is_at_barrier, place), waves): ((bool, &NamedPlace), Vec<&Resident>)| {
        let activity = if is_at_barrier { at_barrier(residents, &waves, loops) } else { Activity::Running };
        BusyWaves { activity, place: place.clone(), waves: wave_set(&waves) }
    };
    by_place.into_iter().map(describe).collect()
}

/// A barrier waits for the waves of its work-group that are at none.
fn at_barrier(residents: &Residents, waiting: &[&Resident], loops: &[BusyWaves]) -> Activity {
    let work_groups: BTreeSet<_> = waiting.iter().map(|wave| wave.work_group()).collect();
    let is_awaited = |wave: &&Resident| !wave.is_at_barrier() && work_groups.contains(&wave.work_group());
    let awaited: Vec<_> = residents.waves.iter().filter(is_awaited).collect();
    // A wave in a loop is better told by the loop than by where in that it happens to be.
    let loop_of: FxHashMap<_, _> =
        loops.iter().flat_map(|group| group.waves.waves().map(|wave| (wave, &group.place))).collect();
    let places: BTreeSet<_> = awaited
        .iter()
        .map(|wave| loop_of.get(&wave.number).copied().unwrap_or(&wave.standing.stack[0]))
        .collect();
    Activity::AtBarrier {
        awaited: wave_set(&awaited).indices_in_group,
        awaited_at: places.into_iter().cloned().collect(),
    }
}

fn progress(residents: &Residents, verdict: Verdict, groups: Vec<BusyWaves>) -> DispatchProgress {
    DispatchProgress {
        dispatch: residents.outline.clone(),
        verdict,
        waiting_work_groups: residents.later_work_groups,
        fills_gpu: false,
        groups,
    }
}
