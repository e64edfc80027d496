//! A whole dispatch at a glance, and why it has faulted or hangs.
//!
//! Each view has a function from its reply to lines of text, for panes and reports as well as commands.

mod fault;
mod hang;
mod launch;
mod nan;
mod overview;
pub mod wording;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{Backtrace, ExplainFault, ExplainHang, FindLaunch, MergeStacks, SummariseWaves};
use wavebreak_api::{
    Catch, Caught, Claim, Focus, Frame, HitDetail, NamedPlace, NanOrigin, PlacedInstruction, PreciseMemory,
    Stop, StopReason, Verdict, Window, without_signature,
};

pub use fault::fault_lines;
pub use hang::hang_lines;
pub use launch::launch_lines;
pub use nan::nan_lines;
pub use overview::{stack_lines, tree_lines, wave_lines};

use super::Interpreter;
use super::arguments::{parse_switch, split_first};
use super::entry::{Area, Command, Completion, Setting};
use super::job::merged;
use super::watchpoints::catch;

pub const AREA: Area =
    Area { name: "explaining", title: "Overviews, faults and hangs", commands: COMMANDS, settings: SETTINGS };

/// How long `hang` lets a program run unless it is told otherwise.
pub const SAMPLING_MILLISECONDS: u64 = 1500;
pub const NO_FAULT: &str = "No wave has stopped for a memory fault.";
const DEEPEST_IN_HEADERS: usize = 32;

const COMMANDS: &[Command] = &[
    Command::new("waves", "", waves).help(
        "Group the waves by kernel, stack and state, the rarest group first.\n\
         `(0-23,0,0)/1-3` is waves 1 to 3 of those work-groups. Each group names a thread to select.",
    ),
    Command::new("stacks", "", stacks).help("Merge the stacks of all host threads and waves into one tree, with counts."),
    Command::new("fault", "[-rerun]", fault).completes(Completion::Words(&["-rerun"])).help(
        "Explain a wave's memory fault again: the selected wave's, or else the first.\n\
         `-rerun` turns precise memory on and runs the program from its beginning.",
    ),
    Command::new("hang", "[SECONDS]", hang).help(
        "Let the program run a little, and say whether it makes progress or who waits for what.\n\
         It runs for 1.5 seconds unless told otherwise. `$_stuck` is then 1 if it is stuck, and else 0.",
    ),
    Command::new("catch nan", "[KERNEL] [launch N] [if CONDITION]", catch_nan)
        .completes(Completion::Place)
        .help("Stop when a kernel, or any, makes a NaN out of numbers.\nEvery wave is stopped once as it begins, which slows large grids down."),
];

const SETTINGS: &[Setting] = &[Setting {
    name: "record-launches",
    usage: "on|off [KERNEL]",
    help: "Keep the host stack of each launch, or of one kernel's, for `backtrace launch`.",
    set: record_launches,
    show: |interpreter| {
        let settings = interpreter.settings()?;
        Ok(match settings.recorded_kernel {
            _ if !settings.record_launches => "Recording launches is off.".into(),
            Some(kernel) => format!("Recording launches is on, for {kernel}."),
            None => "Recording launches is on.".into(),
        })
    },
}];

impl Interpreter {
    /// Adds to the report of a stop what has been worked out about its cause.
    pub(super) fn explain_stop(&mut self, stop: &Stop) {
        if let Some(origin) = caught_nan(stop) {
            self.console.explanation_begins();
            self.say_lines(nan_lines(origin));
            self.point_to_frame_of(origin.instruction.value(), stop);
        } else if stop.focus.task.is_wave()
            && matches!(stop.reason, StopReason::Signal(signal) if signal.is_memory_fault())
        {
            self.console.explanation_begins();
            match self.call(ExplainFault { focus: Some(stop.focus) }) {
                Ok(None) => {}
                Ok(Some(fault)) => {
                    self.say_lines(fault_lines(&fault));
                    self.point_to_frame_of(fault.access.value().map(|access| &access.instruction), stop);
                }
                Err(error) => self.warn(format!("Cannot explain the fault: {error:#}")),
            }
        }
    }

    /// An explanation names the user's function, though the wave is in `sqrtf` or `atomicAdd`.
    fn point_to_frame_of(&mut self, instruction: Option<&PlacedInstruction>, stop: &Stop) {
        let Some(NamedPlace { function: Some(function), source: Some(_), .. }) =
            instruction.map(|instruction| &instruction.place)
        else {
            return;
        };
        let is_named = |frame: &Frame| frame.function.as_deref().map(without_signature) == Some(function);
        if is_named(&stop.frame) {
            return;
        }
        let window = Window { first: 0, limit: DEEPEST_IN_HEADERS };
        let stack = self.engine.call(Backtrace { focus: stop.focus, window, with_arguments: false });
        if let Some(frame) = stack.iter().flat_map(|stack| &stack.frames).find(|frame| is_named(frame)) {
            self.say(format!("  For the variables of {function}, type \"frame {}\".", frame.index.0));
        }
    }
}

pub fn caught_nan(stop: &Stop) -> Option<&NanOrigin> {
    match &stop.reason {
        StopReason::Breakpoint { detail: Some(HitDetail::Caught(Caught::Nan(origin))), .. } => Some(origin),
        _ => None,
    }
}

fn waves(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let lines = match interpreter.has_many_members() {
        true => merged::wave_lines(&interpreter.survey(SummariseWaves {})?),
        false => wave_lines(&interpreter.call(SummariseWaves {})?),
    };
    interpreter.say_lines(lines);
    Ok(())
}

fn stacks(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let lines = match interpreter.has_many_members() {
        true => merged::stack_lines(&interpreter.survey(MergeStacks {})?),
        false => stack_lines(&interpreter.call(MergeStacks {})?),
    };
    interpreter.say_lines(lines);
    Ok(())
}

fn fault(interpreter: &mut Interpreter, flag: &str) -> Result<()> {
    let explanation =
        interpreter.call(ExplainFault { focus: interpreter.selection.focus() })?.context(NO_FAULT)?;
    match flag {
        "" => interpreter.say_lines(fault_lines(&explanation)),
        "-rerun" if explanation.precise_memory == PreciseMemory::Unsupported => {
            bail!("A GPU here has no precise memory, so another run would tell no more.")
        }
        "-rerun" => {
            interpreter.change_settings(|settings| settings.precision.memory = true)?;
            interpreter.run("run")?;
        }
        _ => bail!("\"fault\" takes only -rerun."),
    }
    Ok(())
}

pub fn hang_request(seconds: &str) -> Result<ExplainHang> {
    let milliseconds = match seconds.parse::<f64>() {
        _ if seconds.is_empty() => SAMPLING_MILLISECONDS,
        Ok(seconds) if seconds > 0.0 => (1000.0 * seconds).ceil() as u64,
        _ => bail!("\"hang\" takes a number of seconds above 0."),
    };
    Ok(ExplainHang { milliseconds })
}

fn hang(interpreter: &mut Interpreter, seconds: &str) -> Result<()> {
    let request = hang_request(seconds)?;
    // The selected frame may return meanwhile.
    interpreter
        .selection
        .update(|selected| selected.focus.iter_mut().for_each(|focus| focus.frame = Default::default()));
    let outcome = match interpreter.has_many_members() {
        true => super::job::hang::explain(interpreter, request),
        false => hang_of_one(interpreter, request),
    };
    let source = interpreter.selected_frame().ok().and_then(|frame| frame.source);
    interpreter.point_at(source.as_ref());
    outcome
}

fn hang_of_one(interpreter: &mut Interpreter, request: ExplainHang) -> Result<()> {
    let report = interpreter.call(request)?;
    interpreter.say_lines(hang_lines(&report));
    interpreter.set_convenience("_stuck", i32::from(report.verdict == Verdict::Stuck));
    if report.stop_follows { interpreter.await_stop() } else { Ok(()) }
}

fn catch_nan(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    catch(interpreter, text, |kernel| Ok(Catch::Nan(Some(kernel.into()).filter(|_| !kernel.is_empty()))))
}

fn record_launches(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (switch, kernel) = split_first(text);
    let (on, kernel) = (parse_switch(switch)?, Some(kernel.to_string()).filter(|kernel| !kernel.is_empty()));
    ensure!(on || kernel.is_none(), "Only \"on\" takes a kernel.");
    interpreter
        .change_settings(|settings| (settings.record_launches, settings.recorded_kernel) = (on, kernel))
}

pub(super) fn backtrace_launch(interpreter: &mut Interpreter, focus: Focus) -> Result<()> {
    let claim = interpreter.call(FindLaunch { focus })?;
    if let Claim::Unknown(reason) = claim {
        bail!(launch::unknown_launch(&reason));
    }
    interpreter.say_lines(launch_lines(&claim));
    Ok(())
}
