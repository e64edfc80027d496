//! The lines of `hang`.

use wavebreak_api::{Activity, BusyWaves, DispatchProgress, HangReport, PolledValue, ThreadWait, Verdict};

use super::wording;
use crate::command::describe;
use crate::counting::{counted, grouped, runs};
use crate::text::{Role, Text};

const MOST_GROUPS: usize = 12;
const MOST_QUEUED: usize = 4;

pub fn hang_lines(report: &HangReport) -> Vec<Text> {
    let samples =
        format!("{} over {} s", counted(report.samples, "sample"), report.milliseconds as f64 / 1000.0);
    let mut lines = vec![Text::from(match &report.verdict {
        Verdict::Stuck if report.dispatches.is_empty() => {
            format!("No progress seen in {samples}, and no kernel is running.")
        }
        Verdict::Stuck => format!("No progress in {samples}."),
        Verdict::Unknown(reason) => format!("Cannot tell whether the program makes progress: {reason}."),
        Verdict::Progressing(evidence) => format!("The program is making progress: {evidence}."),
    })];
    lines.extend(report.dispatches.iter().flat_map(|dispatch| dispatch_lines(dispatch, &report.verdict)));
    for queued in report.queued.iter().take(MOST_QUEUED) {
        let times = if queued.launches == 1 {
            "once".into()
        } else {
            format!("{} times", grouped(queued.launches as u64))
        };
        lines.push(
            Text::from(format!("Queued in queue {}: ", queued.queue))
                .with(Role::Function, &queued.kernel)
                .plain(format!(", {times}")),
        );
    }
    let more: usize = report.queued.iter().skip(MOST_QUEUED).map(|queued| queued.launches).sum();
    lines.extend((more > 0).then(|| format!("Queued behind those: {} more", grouped(more as u64)).into()));
    lines.extend(report.threads.iter().map(thread_line));
    lines
}

fn dispatch_lines(progress: &DispatchProgress, of_program: &Verdict) -> Vec<Text> {
    let DispatchProgress { dispatch, verdict, waiting_work_groups, fills_gpu, groups } = progress;
    let is_stuck = *verdict == Verdict::Stuck;
    let own = if is_stuck && verdict != of_program { "; it makes no progress itself" } else { "" };
    let mut lines =
        vec![wording::dispatch(dispatch).plain(format!(": {}{own}", wording::residency(dispatch)))];
    lines.extend(groups.iter().take(MOST_GROUPS).flat_map(group_lines));
    let more: usize = groups.iter().skip(MOST_GROUPS).map(|group| group.waves.count).sum();
    lines.extend((more > 0).then(|| format!("  {} elsewhere", counted(more, "wave")).into()));
    if is_stuck && *waiting_work_groups > 0 {
        let waiting = counted(*waiting_work_groups, "more work-group");
        // Where earlier ones have ended, so may these have: a GPU does not tell.
        let have_any_ended = dispatch.grid.is_some_and(|grid| {
            grid.work_groups.saturating_sub(*waiting_work_groups) > grid.resident_work_groups
        });
        let line = match have_any_ended || !fills_gpu {
            true => format!("  {waiting} may have ended; if not, no slot is free until one of these ends"),
            false => format!("  {waiting} cannot begin until one of these ends: no slot is free"),
        };
        lines.push(line.into());
    }
    lines
}

fn group_lines(BusyWaves { activity, place, waves }: &BusyWaves) -> Vec<Text> {
    let (verb, details) = match activity {
        Activity::Looping { lanes, reads } if reads.is_empty() => (
            "looping",
            vec![
                format!("{}: reading no shared memory, so nothing can end the loop", describe::lanes(*lanes))
                    .into(),
            ],
        ),
        Activity::Looping { lanes, reads } => (
            "looping",
            reads
                .iter()
                .map(|read| Text::from(format!("{}: ", describe::lanes(*lanes))).then(polled(read)))
                .collect(),
        ),
        Activity::Blocked { instruction } => {
            ("blocked", vec![format!("waiting for {instruction} to end").into()])
        }
        Activity::AtBarrier { awaited, awaited_at } => {
            let who = match awaited[..] {
                [] => "other waves".into(),
                [only] => format!("wave {only}"),
                _ => format!("waves {}", runs(awaited.iter().copied())),
            };
            let waiting = |place| {
                Text::from(format!("waiting for {who} of the same work-group, in "))
                    .then(wording::place(place))
            };
            ("at the barrier", awaited_at.iter().take(MOST_QUEUED).map(waiting).collect())
        }
        Activity::Running => ("seen", Vec::new()),
    };
    let heading = Text::from(format!("  {} {verb} in ", counted(waves.count, "wave")))
        .then(wording::place(place))
        .then(wording::whereabouts(waves));
    [heading].into_iter().chain(details.into_iter().map(|detail| Text::from("      ").then(detail))).collect()
}

fn polled(read: &PolledValue) -> Text {
    let within = read.within.as_ref().map(|within| match within.distance {
        0 => format!(" ({})", within.name),
        distance => format!(" ({} + {distance})", within.name),
    });
    let change = if read.changed { "changing" } else { "unchanged" };
    Text::from("reading ").with(Role::Address, read.address).plain(format!(
        "{} = {}, {change}",
        within.unwrap_or_default(),
        read.value
    ))
}

fn thread_line(ThreadWait { thread, call, place, moved }: &ThreadWait) -> Text {
    let opening = match call {
        Some(call) => {
            let verb = if *moved { "was last seen" } else { "waits" };
            Text::from(format!("Thread {thread} {verb} in ")).with(Role::Function, call).plain(", from ")
        }
        None => format!("Thread {thread} runs in ").into(),
    };
    opening.then(wording::place(place))
}
