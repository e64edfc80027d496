//! `-exec-`, `-target-` and console commands: all that may move the program.

use std::num::NonZero;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{ForceReturn, Kill};
use wavebreak_api::{Failure, Focus, FrameIndex, Motion, StepUnit};

use super::Handler::{Answers, Attaches, Connects, Console, Runs};
use super::call::number;
use super::{Call, Commands, Fields, Server};
use crate::protocol::{Job, job};

pub const COMMANDS: Commands = &[
    ("exec-abort", Answers(kill)),
    ("exec-continue", Runs(|_, call| moving(&call, Motion::Continue))),
    ("exec-finish", Runs(|_, call| moving(&call, Motion::Finish))),
    ("exec-interrupt", Answers(interrupt)),
    (
        "exec-jump",
        Runs(|server, call| {
            moving(&call, Motion::Jump(server.place(&call, call.exactly::<1>("PLACE")?[0])?))
        }),
    ),
    ("exec-next", Runs(|_, call| step(&call, StepUnit::LineOver))),
    ("exec-next-instruction", Runs(|_, call| step(&call, StepUnit::InstructionOver))),
    ("exec-return", Answers(force_return)),
    ("exec-run", Runs(|_, mut call| Ok(command(if call.take_flag("--start") { "start" } else { "run" })))),
    ("exec-step", Runs(|_, call| step(&call, StepUnit::LineInto))),
    ("exec-step-instruction", Runs(|_, call| step(&call, StepUnit::InstructionInto))),
    ("exec-until", Runs(until)),
    ("interpreter-exec", Console(console)),
    ("target-attach", Attaches(attach)),
    ("target-detach", Runs(detach)),
    ("target-select", Connects(select_target)),
];

fn command(line: impl Into<String>) -> Job {
    let line = line.into();
    job(move |interpreter| interpreter.run_untyped(&line))
}

fn moving(call: &Call, motion: Motion) -> Result<Job> {
    ensure!(!call.operands().contains(&"--reverse"), "wavebreak cannot run a program backwards.");
    let focus = call.focus.ok_or(Failure::NoProcess)?;
    Ok(job(move |interpreter| interpreter.move_program(focus, motion)))
}

fn step(call: &Call, unit: StepUnit) -> Result<Job> {
    let count = call.operands().into_iter().find(|word| !word.starts_with("--"));
    let count = count.map_or(Ok(1), |count| number(count, "the count").map(NonZero::<u32>::get))?;
    moving(call, Motion::Step { unit, count })
}

fn until(server: &mut Server, call: Call) -> Result<Job> {
    let Some(place) = call.at_most_one("[PLACE]")? else { return step(&call, StepUnit::LineForward) };
    let job = moving(&call, Motion::Until(server.place(&call, place)?))?;
    server.announced.heads_for_place = !server.session.is_busy();
    Ok(job)
}

fn interrupt(server: &mut Server, _: Call) -> Result<Fields> {
    server.session.interrupt();
    Ok(Fields::new())
}

fn kill(server: &mut Server, _: Call) -> Result<Fields> {
    let (process, _) = server.session.selection.get().process.ok_or(Failure::NoProcess)?;
    server.session.engine.call(Kill { process })?;
    Ok(Fields::new())
}

fn force_return(server: &mut Server, call: Call) -> Result<Fields> {
    let focus = call.focus.context("No selected frame.")?;
    let value = call.at_most_one("[EXPRESSION]")?.map(String::from);
    server.session.engine.call(ForceReturn { focus, value })?;
    Ok(Fields::new().tuple("frame", server.select(Focus { frame: FrameIndex(0), ..focus })?))
}

fn attach(_: &mut Server, call: Call) -> Result<Job> {
    let [pid] = call.exactly("PID")?;
    Ok(command(format!("attach {}", number::<u32>(pid, "the process id")?)))
}

fn detach(server: &mut Server, call: Call) -> Result<Job> {
    if let Some(name) = call.at_most_one("[PID|GROUP]")? {
        server.ensure_current(server.group_named(name)?)?;
    }
    server.settle();
    Ok(command("detach"))
}

fn select_target(_: &mut Server, call: Call) -> Result<Job> {
    let ["core", files @ ..] = &call.operands()[..] else {
        bail!("The only target to select is \"core FILE...\"; wavebreak debugs no remote stubs.")
    };
    // gdb takes all the rest for one name, spaces and all.
    let whole = files.join(" ");
    let files = if files.is_empty() || Path::new(&whole).is_file() { &[whole.as_str()] } else { files };
    Ok(command(format!("core-file {}", shell_words::join(files))))
}

fn console(server: &mut Server, call: Call) -> Result<Job> {
    match &call.operands()[..] {
        ["console", lines @ ..] if !lines.is_empty() => console_job(server, lines.join("\n"), call.focus),
        _ => call.misused("console COMMAND..."),
    }
}

/// `focus` holds for the command alone, unless that selects another.
pub fn console_job(server: &mut Server, text: String, focus: Option<Focus>) -> Result<Job> {
    server.session.ensure_idle()?;
    let selection = server.session.selection.clone();
    let before = selection.focus();
    server.announced.selection = before;
    Ok(job(move |interpreter| {
        let (focus, stop) = (focus.or(before), selection.get().stop.map(|stop| stop.epoch));
        selection.update(|selected| selected.focus = focus);
        let result = interpreter.run_typed(&text);
        selection.update(|selected| {
            if selected.focus == focus && selected.stop.as_ref().map(|stop| stop.epoch) == stop {
                selected.focus = before;
            }
        });
        result
    }))
}
