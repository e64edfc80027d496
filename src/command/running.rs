//! Starting, resuming and stepping the program.

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{ChangeBreakpoint, ForceReturn, Launch, Resume};
use wavebreak_api::{
    BreakpointChange, Focus, FrameIndex, LaunchSpec, Motion, Signal, StepUnit, StepWidth, StopReason,
};

use super::arguments::{name_of_choice, parse_choice, required};
use super::entry::{Area, Command, Completion, Setting};
use super::{Interpreter, breakpoints, describe};
use crate::text::Text;

pub const AREA: Area =
    Area { name: "running", title: "Running the program", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("run", "[ARGUMENTS]", |interpreter, arguments| launch(interpreter, arguments, Halt::Never))
        .aliases(&["r"])
        .completes(Completion::Path)
        .help(
            "Start the program.\n\
             A shell expands the arguments and sets up redirections such as `< input`. Without arguments, \
             those of the last run are used.",
        ),
    Command::new("start", "[ARGUMENTS]", |interpreter, arguments| launch(interpreter, arguments, Halt::AtMain))
        .completes(Completion::Path)
        .help("Start the program and stop at `main`."),
    Command::new("starti", "[ARGUMENTS]", |interpreter, arguments| launch(interpreter, arguments, Halt::AtEntry))
        .completes(Completion::Path)
        .help("Start the program and stop before its first instruction."),
    Command::new("continue", "[N]", continue_).aliases(&["c", "fg"]).repeats().help(
        "Resume every thread and wave.\nWith N, pass the breakpoint that was just hit N - 1 more times.",
    ),
    Command::new("next", "[N]", |interpreter, count| step(interpreter, StepUnit::LineOver, count))
        .aliases(&["n"])
        .repeats()
        .help("Run to the next line, over calls.\nA wave passes over lines where the selected lane is inactive."),
    Command::new("step", "[N]", |interpreter, count| step(interpreter, StepUnit::LineInto, count))
        .aliases(&["s"])
        .repeats()
        .help("Run to the next line, into calls."),
    Command::new("nexti", "[N]", |interpreter, count| step(interpreter, StepUnit::InstructionOver, count))
        .aliases(&["ni"])
        .repeats()
        .help("Run one instruction, or a whole call."),
    Command::new("stepi", "[N]", |interpreter, count| step(interpreter, StepUnit::InstructionInto, count))
        .aliases(&["si"])
        .repeats()
        .help("Run one instruction."),
    Command::new("finish", "", finish)
        .aliases(&["fin"])
        .repeats()
        .help("Run until the selected frame returns, and print its value.\nIn a kernel's own frame, run its dispatch to the end and stop on the host."),
    Command::new("until", "[PLACE]", until).aliases(&["u"]).completes(Completion::Place).repeats().help(
        "Like `next`, but run a loop to its end.\nWith a place, run to it in this frame, or until the frame returns.",
    ),
    Command::new("advance", "PLACE", advance)
        .completes(Completion::Place)
        .repeats()
        .help("Run to a place, or until the selected frame returns."),
    Command::new("jump", "PLACE", jump).aliases(&["j"]).completes(Completion::Place).help("Resume at another place in this function."),
    Command::new("return", "[EXPRESSION]", force_return)
        .completes(Completion::Expression)
        .help("Make the selected host frame return at once, with a value if one is given."),
    Command::new("signal", "SIGNAL", signal).help(
        "Resume with a signal, by name or number.\n`signal 0` withholds the one that the program stopped for.",
    ),
];

const SETTINGS: &[Setting] = &[
    Setting {
        name: "step-width",
        usage: "wave|agent|process|group",
        help: "What moves when a wave is stepped.\n\
               `wave`, at first: that wave, and its work-group at a barrier. `agent`: every wave of its GPU. \
               `process`: every GPU and host thread. `group`: that, in every MPI rank of the set, for host steps too.",
        set: |interpreter, width| set_step_width(interpreter, parse_choice(width, &STEP_WIDTHS)?),
        show: |interpreter| {
            let name = step_width_name(interpreter.settings()?.step_width);
            Ok(format!("The step width is \"{name}\"."))
        },
    },
    Setting {
        name: "scheduler-locking",
        usage: "off|on|step|replay",
        help: "gdb's name for the step width.\n\
               `on` and `step` mean `wave`; `off` and `replay` mean `process`. `continue` always moves everything.",
        set: lock_scheduler,
        show: |interpreter| {
            let is_narrow = interpreter.settings()?.step_width == StepWidth::Wave;
            let mode = if is_narrow { "step" } else { "off" };
            Ok(format!("Mode for locking scheduler during execution is \"{mode}\"."))
        },
    },
];

const STEP_WIDTHS: [(&str, StepWidth); 4] = [
    ("wave", StepWidth::Wave),
    ("agent", StepWidth::Agent),
    ("process", StepWidth::Process),
    ("group", StepWidth::Group),
];

impl Interpreter {
    /// Moves the program from the selected focus, and returns once it has stopped or ended.
    pub(super) fn resume(&mut self, motion: Motion) -> Result<()> {
        let focus = self.live_focus()?;
        self.engine.call(Resume { focus, motion })?;
        self.await_stop()
    }
}

#[derive(PartialEq)]
enum Halt {
    Never,
    AtMain,
    AtEntry,
}

fn launch(interpreter: &mut Interpreter, arguments: &str, halt: Halt) -> Result<()> {
    refuse_background(arguments)?;
    let program = interpreter.selection.get().program;
    let program = program.context("No executable file specified.  Use the \"file\" command.")?;
    interpreter.discard_process(
        "The program being debugged has been started already. Start it from the beginning?",
    )?;
    if !arguments.is_empty() {
        interpreter.launch.arguments = arguments.into();
    }
    if halt == Halt::AtMain {
        breakpoints::set_temporary(interpreter, program.fortran_main.as_deref().unwrap_or("main"))?;
    }
    if interpreter.is_typed() {
        let line = format!("Starting program: {} {}", program.path.display(), interpreter.launch.arguments);
        interpreter.say(line.trim_end());
    }
    let mut spec = LaunchSpec { stop_at_entry: halt == Halt::AtEntry, ..interpreter.launch.clone() };
    if spec.terminal.is_none() {
        spec.terminal = interpreter.console.program_terminal()?;
    }
    interpreter.engine.call(Launch { spec })?;
    interpreter.await_stop()
}

fn refuse_background(arguments: &str) -> Result<()> {
    let is_background = arguments.ends_with('&') && !arguments.ends_with("\\&");
    ensure!(
        !is_background,
        "Commands cannot run in the background; leave out the \"&\", and stop with Ctrl-C."
    );
    Ok(())
}

fn continue_(interpreter: &mut Interpreter, crossing: &str) -> Result<()> {
    interpreter.live_focus()?;
    let stop = interpreter.selection.get().stop;
    refuse_background(crossing)?;
    let mut remark = String::new();
    if !crossing.is_empty() {
        let count = interpreter.integer::<u32>(crossing)?.saturating_sub(1);
        let breakpoints = interpreter.breakpoints("")?;
        remark = match stop.as_ref().map(|stop| &stop.reason) {
            Some(&StopReason::Breakpoint { id, .. })
                if breakpoints.iter().any(|breakpoint| breakpoint.id == id) =>
            {
                interpreter.call(ChangeBreakpoint { id, change: BreakpointChange::IgnoreCount(count) })?;
                breakpoints::ignoring_text(id, count) + "  "
            }
            _ => "Not stopped at any breakpoint; argument ignored.\n".into(),
        };
    }
    if interpreter.is_typed() {
        interpreter.say(remark + "Continuing.");
    }
    interpreter.resume(Motion::Continue)
}

fn step(interpreter: &mut Interpreter, unit: StepUnit, count: &str) -> Result<()> {
    match interpreter.integer_or(count, 1)? {
        0 => Ok(()),
        count => interpreter.resume(Motion::Step { unit, count }),
    }
}

fn finish(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let focus = interpreter.live_focus()?;
    let frame = interpreter.selected_frame()?;
    interpreter.engine.call(Resume { focus, motion: Motion::Finish })?;
    if interpreter.is_typed() {
        interpreter.say(Text::from("Run till exit from ").then(describe::numbered_frame(&frame)));
    }
    interpreter.await_stop()
}

fn until(interpreter: &mut Interpreter, place: &str) -> Result<()> {
    if place.is_empty() {
        return step(interpreter, StepUnit::LineForward, "");
    }
    let place = interpreter.place(place)?;
    interpreter.resume(Motion::Until(place))
}

fn advance(interpreter: &mut Interpreter, place: &str) -> Result<()> {
    let place = interpreter.place(required(place, "a location")?)?;
    interpreter.resume(Motion::Advance(place))
}

fn jump(interpreter: &mut Interpreter, place: &str) -> Result<()> {
    let place = interpreter.place(required(place, "starting address")?)?;
    interpreter.resume(Motion::Jump(place))
}

fn force_return(interpreter: &mut Interpreter, value: &str) -> Result<()> {
    let focus = interpreter.focus_or("No selected frame.")?;
    let function = interpreter.selected_frame()?.function.unwrap_or_else(|| "the selected frame".into());
    interpreter.confirm(&format!("Make {function} return now?"))?;
    interpreter.call(ForceReturn { focus, value: (!value.is_empty()).then(|| value.into()) })?;
    let frame = interpreter.select(Focus { frame: FrameIndex(0), ..focus })?;
    if interpreter.is_typed() {
        interpreter.show_frame(&frame);
    }
    Ok(())
}

fn signal(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let signal = match required(name, "signal number")? {
        "0" => None,
        name => Some(parse_signal(name)?),
    };
    interpreter.live_focus()?;
    if interpreter.is_typed() {
        let what = signal.map_or("no signal".into(), |signal| format!("signal {}", signal.name()));
        interpreter.say(format!("Continuing with {what}."));
    }
    interpreter.resume(Motion::Deliver(signal))
}

pub fn parse_signal(name: &str) -> Result<Signal> {
    let signal = Signal::all().find(|signal| signal.name() == name || signal.0.to_string() == name);
    signal.with_context(|| {
        format!("Unknown signal \"{name}\"; give a name such as SIGUSR1, or a number up to 64.")
    })
}

fn lock_scheduler(interpreter: &mut Interpreter, mode: &str) -> Result<()> {
    let (narrow, wide) = (StepWidth::Wave, StepWidth::Process);
    let width = parse_choice(mode, &[("off", wide), ("on", narrow), ("step", narrow), ("replay", wide)])?;
    if mode == "on" {
        interpreter
            .warn("Only the stepping of waves is locked; \"continue\" still moves every thread and wave.");
    }
    set_step_width(interpreter, width)
}

fn set_step_width(interpreter: &mut Interpreter, width: StepWidth) -> Result<()> {
    interpreter.change_settings(|settings| settings.step_width = width)
}

pub fn step_width_name(width: StepWidth) -> &'static str {
    name_of_choice(width, &STEP_WIDTHS)
}
