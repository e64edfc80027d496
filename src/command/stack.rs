//! The call stack, its frames and their variables.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{Backtrace, Backtraces, ListKernelArguments, ListSavedRegisters, ListVariables};
use wavebreak_api::{
    Focus, Frame, FrameIndex, FrameKind, KernelArgument, Stack, StackEnd, VariableKind, Window,
};

use super::apply::ApplyFlags;
use super::arguments::{parse_regex, required, split_first, split_ids, take_flag};
use super::entry::{Area, Command, Completion, Setting, limit};
use super::{Interpreter, describe};
use crate::text::{Role, Text};

pub const AREA: Area = Area { name: "stack", title: "The stack", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("backtrace", "[full] [N|-N] | launch", backtrace).aliases(&["bt", "where"]).completes(Completion::Words(&["full", "launch"])).repeats().at_once(backtraces).help(
        "Print the call stack.\nN keeps the innermost frames and -N the outermost. `full` adds each frame's locals. \
         `launch` prints the host stack that launched the selected wave's dispatch; see `set record-launches`.",
    ),
    Command::new("info stack", "[full] [N|-N]", backtrace).aliases(&["s"]).help("The same as `backtrace`."),
    Command::new("frame", "[N]", frame).aliases(&["f"]).help("Select a frame, or print the selected one."),
    Command::new("frame level", "N", frame).help("The same as `frame N`."),
    Command::new("frame function", "NAME", frame_of_function)
        .completes(Completion::Place)
        .help("Select the innermost frame of a function."),
    Command::new("frame apply", "all|COUNT|-COUNT|level N... [-q|-c|-s] COMMAND", apply)
        .help("Run a command in several frames.\nThe flags are those of `thread apply`."),
    Command::new("faas", "COMMAND", |interpreter, command| apply(interpreter, &format!("all -s {command}")))
        .help("Short for `frame apply all -s`."),
    Command::new("select-frame", "N", |interpreter, level| select_level(interpreter, level).map(drop))
        .help("Select a frame without printing it."),
    Command::new("up", "[N]", |interpreter, count| move_and_show(interpreter, count, 1))
        .repeats()
        .help("Select the frame that called this one."),
    Command::new("down", "[N]", |interpreter, count| move_and_show(interpreter, count, -1))
        .aliases(&["do", "dow", "dwn"])
        .repeats()
        .help("Select the frame that this one called."),
    Command::new("up-silently", "[N]", |interpreter, count| move_by(interpreter, count, 1).map(drop))
        .help("Like `up`, but print nothing."),
    Command::new("down-silently", "[N]", |interpreter, count| move_by(interpreter, count, -1).map(drop))
        .help("Like `down`, but print nothing."),
    Command::new("info frame", "[N]", describe_frame).aliases(&["f"]).help("Describe a frame in detail."),
    Command::new("info locals", "[-q] [REGEX]", |interpreter, text| variables(interpreter, VariableKind::Locals, text))
        .repeats()
        .help("Print the selected frame's local variables."),
    Command::new("info args", "[-q] [REGEX]", |interpreter, text| variables(interpreter, VariableKind::Arguments, text))
        .repeats()
        .help("Print the selected frame's arguments."),
    Command::new("info kernargs", "", kernel_arguments).help(
        "Print the arguments that the selected wave's kernel was launched with.\nThis needs no debug information, and works in any frame.",
    ),
];

const SETTINGS: &[Setting] = &[limit!(
    "backtrace limit",
    preferences.backtrace_limit,
    "An upper bound on the number of backtrace levels",
    "The most frames that `backtrace` prints."
)];

const NO_STACK: &str = "No stack.";

/// A runaway recursion's stack is printed in parts of this many frames, so that Ctrl-C can end it.
const FRAMES_AT_ONCE: usize = 256;

impl Interpreter {
    pub(super) fn selected_frame(&mut self) -> Result<Frame> {
        self.frame_at(self.focus_or(NO_STACK)?)
    }

    pub(super) fn frame_at(&mut self, focus: Focus) -> Result<Frame> {
        frame_by(focus, |request| Ok(self.engine.call(request)?))
    }

    /// Makes `focus` the selected one, and returns its frame.
    pub(super) fn select(&mut self, focus: Focus) -> Result<Frame> {
        let frame = frame_by(focus, |request| self.call(request))?;
        self.selection.update(|selected| selected.focus = Some(focus));
        self.point_at(frame.source.as_ref());
        Ok(frame)
    }

    /// Prints a frame with its level, and its source line.
    pub(super) fn show_frame(&mut self, frame: &Frame) {
        self.say(describe::numbered_frame(frame));
        if let Some(source) = &frame.source {
            self.show_source_line(source);
        }
    }

    /// The innermost frames, without their arguments.
    fn outline(&mut self, limit: usize) -> Result<Vec<Frame>> {
        let (focus, window) = (self.focus_or(NO_STACK)?, Window { first: 0, limit });
        Ok(self.engine.call(Backtrace { focus, window, with_arguments: false })?.frames)
    }

    /// The innermost `count` frames, or if it is negative the outermost.
    fn frame_window(&mut self, count: &str) -> Result<Window> {
        let count: isize = self.integer_or(count, isize::MAX)?;
        let deepest = self.preferences.backtrace_limit.unwrap_or(usize::MAX);
        let limit = count.unsigned_abs().min(deepest);
        let first = if count < 0 { self.outline(deepest)?.len().saturating_sub(limit) } else { 0 };
        Ok(Window { first, limit })
    }
}

/// The focused frame with its arguments, from whoever answers the request.
pub fn frame_by(focus: Focus, ask: impl FnOnce(Backtrace) -> Result<Stack>) -> Result<Frame> {
    let window = Window { first: focus.frame.0 as usize, limit: 1 };
    let mut stack = ask(Backtrace { focus, window, with_arguments: true })?;
    stack.frames.pop().with_context(|| format!("No frame at level {}.", focus.frame))
}

fn backtrace(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let focus = interpreter.focus_or(NO_STACK)?;
    if text == "launch" {
        return super::explain::backtrace_launch(interpreter, focus);
    }
    let is_full = |word: &&str| matches!(*word, "full" | "-full" | "ful" | "fu" | "f");
    let (full, count): (Vec<_>, Vec<_>) = text.split_whitespace().partition(is_full);
    let mut rest = interpreter.frame_window(&count.join(" "))?;
    loop {
        let window = Window { first: rest.first, limit: rest.limit.min(FRAMES_AT_ONCE) };
        let Stack { frames, end } = interpreter.call(Backtrace { focus, window, with_arguments: true })?;
        interpreter.check_interrupt()?;
        if full.is_empty() {
            interpreter.print(frame_lines(&frames));
        } else {
            frames.iter().try_for_each(|frame| show_in_full(interpreter, focus, frame))?;
        }
        rest = Window { first: rest.first + window.limit, limit: rest.limit - window.limit };
        match end {
            StackEnd::More if rest.limit > 0 => continue,
            StackEnd::More if interpreter.is_typed() => interpreter.say("(More stack frames follow...)"),
            end => last_line(&end).into_iter().for_each(|line| interpreter.print(line)),
        }
        return Ok(());
    }
}

/// Of the stacks that fit one request. Waves that are alike share theirs, and so its text.
fn backtraces(interpreter: &mut Interpreter, focuses: &[Focus]) -> Vec<Option<Text>> {
    let limit = interpreter.preferences.backtrace_limit.unwrap_or(usize::MAX).min(FRAMES_AT_ONCE);
    let stacks = interpreter.engine.call(Backtraces { focuses: focuses.to_vec(), limit }).unwrap_or_default();
    let alike = stacks.chunk_by(|one, next| one.as_ref().map(Arc::as_ptr) == next.as_ref().map(Arc::as_ptr));
    let texts = alike.flat_map(|stacks| {
        let whole = stacks[0].as_ref().filter(|stack| stack.end != StackEnd::More);
        vec![
            whole.map(|stack| frame_lines(&stack.frames).then(last_line(&stack.end).unwrap_or_default()));
            stacks.len()
        ]
    });
    texts.collect()
}

fn frame_lines(frames: &[Frame]) -> Text {
    frames
        .iter()
        .fold(Text::default(), |lines, frame| lines.then(describe::numbered_frame(frame)).plain("\n"))
}

/// Only a stack that ends early has one.
fn last_line(end: &StackEnd) -> Option<Text> {
    let StackEnd::Stopped(reason) = end else { return None };
    Some(describe::stopped_backtrace(reason).plain("\n"))
}

fn show_in_full(interpreter: &mut Interpreter, focus: Focus, frame: &Frame) -> Result<()> {
    interpreter.check_interrupt()?;
    interpreter.say(describe::numbered_frame(frame));
    if frame.source.is_none() {
        interpreter.say("No symbol table info available.");
        return Ok(());
    }
    let (focus, options) = (Focus { frame: frame.index, ..focus }, interpreter.preferences.print.clone());
    let locals = interpreter.call(ListVariables { focus, kind: VariableKind::Locals, options })?;
    if locals.is_empty() {
        interpreter.say("No locals.");
    }
    for local in locals {
        interpreter.say(Text::from("        ").then(assignment(&local)));
    }
    Ok(())
}

pub fn assignment(variable: &wavebreak_api::Value) -> Text {
    Text::styled(Role::Variable, &variable.name).plain(" = ").then(describe::value(variable))
}

fn variables(interpreter: &mut Interpreter, kind: VariableKind, mut pattern: &str) -> Result<()> {
    let focus = interpreter.focus_or("No frame selected.")?;
    let quiet = take_flag(&mut pattern, "-q");
    let regex = parse_regex(pattern)?;
    let mut variables =
        interpreter.call(ListVariables { focus, kind, options: interpreter.preferences.print.clone() })?;
    variables.retain(|variable| regex.is_match(&variable.name));
    variables.iter().for_each(|variable| interpreter.say(assignment(variable)));
    if variables.is_empty() && !quiet {
        let matching = if pattern.is_empty() { "" } else { "matching " };
        let message = match kind {
            _ if interpreter.selected_frame()?.source.is_none() => "No symbol table info available.".into(),
            VariableKind::Locals => format!("No {matching}locals."),
            VariableKind::Arguments => format!("No {matching}arguments."),
        };
        interpreter.say(message);
    }
    Ok(())
}

fn kernel_arguments(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let (focus, options) =
        (interpreter.focus_or("No wave selected.")?, interpreter.preferences.print.clone());
    let arguments = interpreter.call(ListKernelArguments { focus, options })?;
    if arguments.is_empty() {
        interpreter.say("The kernel has no arguments.");
        return Ok(());
    }
    let mut table = describe::Table::new(&["Offset", "Size", "Type", "Name", "Value"]);
    for KernelArgument { offset, size, value } in &arguments {
        let name = Text::styled(Role::Variable, &value.name);
        let (offset, size, ty) = (offset.to_string(), size.to_string(), value.type_name.clone());
        table.row([offset.into(), size.into(), ty.into(), name, describe::value(value)]);
    }
    interpreter.say(table);
    Ok(())
}

fn focus_at_level(interpreter: &mut Interpreter, level: &str) -> Result<Focus> {
    let focus = interpreter.focus_or(NO_STACK)?;
    Ok(Focus { frame: FrameIndex(interpreter.integer_or(level, focus.frame.0)?), ..focus })
}

fn select_level(interpreter: &mut Interpreter, level: &str) -> Result<Frame> {
    let focus = focus_at_level(interpreter, level)?;
    interpreter.select(focus)
}

fn frame(interpreter: &mut Interpreter, level: &str) -> Result<()> {
    select_level(interpreter, level).map(|frame| interpreter.show_frame(&frame))
}

fn frame_of_function(interpreter: &mut Interpreter, name: &str) -> Result<()> {
    let name = required(name, "a function name")?;
    let is_named = |function: &str| {
        function.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
    };
    let found = interpreter
        .outline(usize::MAX)?
        .into_iter()
        .find(|frame| frame.function.as_deref().is_some_and(is_named));
    frame(
        interpreter,
        &found.with_context(|| format!("No frame for function \"{name}\"."))?.index.to_string(),
    )
}

fn move_and_show(interpreter: &mut Interpreter, count: &str, direction: i64) -> Result<()> {
    move_by(interpreter, count, direction).map(|frame| interpreter.show_frame(&frame))
}

/// As in gdb, going past the end is an error only when no count was given.
fn move_by(interpreter: &mut Interpreter, count: &str, direction: i64) -> Result<Frame> {
    let current = i64::from(interpreter.focus_or(NO_STACK)?.frame.0);
    let wanted = current + direction * i64::from(interpreter.integer_or(count, 1i32)?);
    let level = interpreter.outline(wanted.max(0) as usize + 1)?.last().context(NO_STACK)?.index;
    if count.is_empty() {
        ensure!(wanted >= 0, "Bottom (innermost) frame selected; you cannot go down.");
        ensure!(wanted == i64::from(level.0), "Initial frame selected; you cannot go up.");
    }
    select_level(interpreter, &level.to_string())
}

fn apply(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let focus = interpreter.focus_or(NO_STACK)?;
    let (which, rest) = split_first(required(text, "all, a count or levels")?);
    let (levels, rest) = if which == "level" { split_ids(rest) } else { ("", rest) };
    let window = interpreter.frame_window(if matches!(which, "all" | "level") { "" } else { which })?;
    let levels = interpreter.ids(levels)?;
    let (flags, command) = ApplyFlags::split(rest)?;
    let frames = interpreter.engine.call(Backtrace { focus, window, with_arguments: true })?.frames;
    let frames = frames.iter().filter(|frame| levels.contains(frame.index.0));
    let targets =
        frames.map(|frame| (Focus { frame: frame.index, ..focus }, describe::numbered_frame(frame)));
    interpreter.apply(targets, flags, command)
}

fn describe_frame(interpreter: &mut Interpreter, level: &str) -> Result<()> {
    let focus = focus_at_level(interpreter, level)?;
    let frame = interpreter.frame_at(focus)?;
    let window = Window { first: focus.frame.0 as usize, limit: 2 };
    let caller =
        interpreter.call(Backtrace { focus, window, with_arguments: false })?.frames.into_iter().nth(1);
    let frame_at = |frame: &Frame| frame.address.map(|address| format!("frame at {address}"));
    let address = frame_at(&frame).map(|address| format!(", {address}")).unwrap_or_default();
    interpreter.say(format!("Stack level {}{address}:", frame.index));

    let pc = if focus.task.is_wave() { "pc" } else { "rip" };
    let mut position = Text::from(format!(" {pc} = ")).with(Role::Address, frame.pc);
    if let Some(function) = &frame.function {
        position = position.plain(" in ").with(Role::Function, function);
    }
    if let Some(source) = &frame.source {
        position = position.plain(" (").then(describe::source_line(source)).plain(")");
    }
    if let Some(caller) = caller.as_ref().filter(|_| frame.kind != FrameKind::Inlined) {
        position = position.plain(format!("; saved {pc} = ")).with(Role::Address, caller.pc);
    }
    interpreter.say(position);
    interpreter.say(match (caller, frame.kind) {
        (Some(caller), FrameKind::Inlined) => format!(" inlined into frame {}", caller.index),
        (Some(caller), _) => {
            format!(" called by {}", frame_at(&caller).unwrap_or(format!("frame {}", caller.index)))
        }
        (None, _) => " Outermost frame".into(),
    });
    for argument in &frame.arguments {
        let address = argument.address.map(|address| format!(", at {address}")).unwrap_or_default();
        interpreter.say(Text::from(" argument ").then(assignment(argument)).plain(address));
    }
    let saved = interpreter.call(ListSavedRegisters { focus })?;
    if !saved.is_empty() {
        let places: Vec<_> = saved.iter().map(|(name, address)| format!("{name} at {address}")).collect();
        interpreter.say(format!(" Saved registers:\n  {}", places.join(", ")));
    }
    Ok(())
}
