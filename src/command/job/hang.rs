//! `hang` for many members at once: who does what, and then the full story of one from each group.

use anyhow::Result;
use wavebreak_api::request::{ExplainHang, Interrupt, Resume};
use wavebreak_api::{Activity, Failure, HangReport, Members, Motion, StopReason, Survey, Verdict};

use super::merged::{absentees, answers};
use crate::command::Interpreter;
use crate::command::explain::{self, wording};
use crate::text::{Role, Text};

const MOST_DETAILED: usize = 4;

/// What a member does, for a subject in the singular and in the plural.
#[derive(PartialEq)]
struct Doing {
    verb: [&'static str; 2],
    rest: Text,
}

pub fn explain(interpreter: &mut Interpreter, request: ExplainHang) -> Result<()> {
    // Ranks are sampled all at once, and inferiors in turn: those must not be found waiting for us.
    let selected = interpreter.selection.get();
    let has_signal = selected.stop.is_some_and(|stop| matches!(stop.reason, StopReason::Signal(_)));
    let frees_all = selected.ranks.is_none() && !has_signal;
    if frees_all {
        interpreter
            .engine
            .call(Resume { focus: selected.focus.ok_or(Failure::NoProcess)?, motion: Motion::Continue })?;
    }
    let survey = interpreter.survey(request);
    let stop_follows = survey.iter().flat_map(answers).any(|(_, report)| report.stop_follows);
    if frees_all || stop_follows {
        interpreter.engine.call(Interrupt {})?;
        interpreter.await_stop()?;
    }
    let survey = survey?;
    interpreter.say_lines(hang_lines(&survey));
    let is_stuck = answers(&survey).all(|(_, report)| report.verdict == Verdict::Stuck);
    interpreter.set_convenience("_stuck", i32::from(is_stuck));
    Ok(())
}

pub fn hang_lines(survey: &Survey<HangReport>) -> Vec<Text> {
    let groups = Members::group(answers(survey).map(|(member, report)| (member, doing(report))));
    let sentence = |(members, Doing { verb, rest }): &(Members, Doing)| {
        let verb = verb[usize::from(members.0.len() > 1)];
        Text::styled(Role::Heading, survey.kind.name(members)).plain(format!(" {verb} ")).then(rest.clone())
    };
    let mut lines: Vec<_> = groups.iter().map(sentence).chain(absentees(survey)).collect();
    for (members, _) in groups.iter().take(MOST_DETAILED) {
        let Some((member, report)) = answers(survey).find(|(member, _)| members.0.contains(member)) else {
            continue;
        };
        lines.push(Text::styled(
            Role::Heading,
            format!("\nIn {}:", survey.kind.name(&Members::from_iter([member]))),
        ));
        lines.extend(explain::hang_lines(report).into_iter().map(|line| Text::from("  ").then(line)));
    }
    lines
}

/// Its waves that others wait for or, with none, its first thread.
fn doing(report: &HangReport) -> Doing {
    let waves = report.dispatches.iter().find_map(|dispatch| dispatch.groups.first());
    let (verb, rest) = match (&report.verdict, waves, report.threads.first()) {
        (Verdict::Progressing(_), ..) => (["makes", "make"], "progress".into()),
        (_, Some(waves), _) => {
            let verb = match waves.activity {
                Activity::Looping { .. } => ["spins in", "spin in"],
                Activity::AtBarrier { .. } => ["waits at the barrier in", "wait at the barrier in"],
                Activity::Blocked { .. } => ["is blocked in", "are blocked in"],
                Activity::Running => ["runs in", "run in"],
            };
            (verb, wording::place(&waves.place))
        }
        (_, _, Some(thread)) => match &thread.call {
            Some(call) => (
                ["is in", "are in"],
                Text::styled(Role::Function, call).plain(", from ").then(wording::place(&thread.place)),
            ),
            // Its line differs from one moment to the next.
            None => (
                ["runs in", "run in"],
                Text::styled(Role::Function, thread.place.function.as_deref().unwrap_or("??")),
            ),
        },
        _ => (["has", "have"], "no thread in the program's own code".into()),
    };
    Doing { verb, rest }
}
