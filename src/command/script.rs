//! Command files, blocks of commands, and the control flow in them.

use std::collections::VecDeque;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::Purpose;

use super::arguments::{parse_path, required, take_flag};
use super::entry::{Area, Command, Completion};
use super::{Interpreter, Outcome, command_file, definitions, settings, table};

pub const AREA: Area = Area { name: "scripts", title: "Scripts", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("source", "[-v] FILE", source)
        .completes(Completion::Path)
        .help("Run the commands in a file, up to the first that fails.\n`-v` prints each as it is run."),
    Command::new("if", "EXPRESSION", if_)
        .opens_block()
        .completes(Completion::Expression)
        .help("Run the commands up to `else` or `end` if the expression is not zero, and otherwise those after `else`."),
    Command::new("while", "EXPRESSION", while_)
        .opens_block()
        .completes(Completion::Expression)
        .help("Run the commands up to `end` for as long as the expression is not zero."),
    Command::new("loop_break", "", |interpreter, _| jump(interpreter, Jump::Break)).help("Leave the innermost `while`."),
    Command::new("loop_continue", "", |interpreter, _| jump(interpreter, Jump::Continue))
        .help("Start the next round of the innermost `while`."),
    Command::new("define", "NAME", definitions::define).opens_block().help(
        "Make a command of the lines up to `end`.\n\
         In them `$arg0`, `$arg1`... are its arguments and `$argc` is their number. `hook-COMMAND` and \
         `hookpost-COMMAND` run before and after a command, and `hook-stop` at each stop.",
    ),
    Command::new("document", "NAME", definitions::document)
        .opens_block()
        .help("Make the lines up to `end` the help of a command that you defined."),
    Command::new("show user", "[NAME]", definitions::show).help("Print the commands that you defined."),
    Command::new("alias", "NAME = COMMAND [ARGUMENTS]", definitions::alias)
        .completes(Completion::Command)
        .help("Give a command, with any first arguments, another name."),
    Command::new("eval", "FORMAT, EXPRESSION...", |interpreter, arguments| {
        let (command, result) = interpreter.capture(&format!("printf {arguments}"));
        result.and_then(|()| interpreter.run(&command.to_string()))
    })
    .help("Run the command that `printf` would print."),
    Command::new("init-if-undefined", "$NAME = EXPRESSION", initialise)
        .help("Give a convenience variable a value, unless it has one."),
    Command::new("with", "SETTING [VALUE] -- COMMAND", settings::with)
        .aliases(&["w"])
        .help("Run a command with a setting changed, as in `with print pretty -- info locals`."),
    Command::new("echo", "[TEXT]", echo).help("Print text, with C's escapes and no newline added."),
];

/// Far below what the thread's stack holds.
const DEEPEST_NESTING: usize = 200;
const LONGEST_COMMAND: usize = 1 << 20;
/// Of all the scripts under way. A file that sources itself is held once for each level.
const MOST_HELD_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Scripts {
    /// The lines still to run, of each script under way; innermost last.
    running: Vec<VecDeque<(usize, String)>>,
    held_bytes: usize,
    nesting: usize,
    loops: usize,
    /// Of `thread apply` and its kin.
    pub applications: usize,
    jump: Option<Jump>,
    /// Those of the breakpoint just hit, which run once the command that hit it is over.
    pub stop_commands: Vec<String>,
    /// While those run: whether one of them has resumed the program, which ends them.
    resumed_by_stop_commands: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
}

/// The file and line at which an error arose. Of files within files, only the innermost is named.
#[derive(Debug)]
struct InFile(String);

impl fmt::Display for InFile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: Error in sourced command file", self.0)
    }
}

impl Scripts {
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn is_repeating(&self) -> bool {
        self.loops + self.applications > 0
    }

    pub fn note_resumption(&mut self) {
        self.stop_commands.clear();
        self.resumed_by_stop_commands = self.resumed_by_stop_commands.and(Some(true));
    }
}

impl Interpreter {
    /// Runs lines up to the first that fails.
    pub(super) fn run_block(&mut self, lines: Vec<String>) -> Result<()> {
        self.for_each_line(lines.into_iter().enumerate(), |interpreter, _, line| interpreter.run_line(line))
    }

    /// Like `run_block`, even when a breakpoint's commands are being abandoned around it.
    pub(super) fn run_block_regardless(&mut self, lines: Vec<String>) -> Result<()> {
        let around = self.scripts.resumed_by_stop_commands;
        self.scripts.resumed_by_stop_commands = around.and(Some(false));
        let result = self.run_block(lines);
        self.scripts.resumed_by_stop_commands = self.scripts.resumed_by_stop_commands.max(around);
        result
    }

    pub(super) fn run_file(&mut self, path: &Path, text: &str) -> Result<()> {
        self.for_each_line(command_file::lines(text), |interpreter, number, line| {
            // As in gdb, only the last command decides the exit status.
            interpreter.complained = false;
            interpreter.run_line(line).map_err(|error| match error.is::<InFile>() {
                true => error,
                false => error.context(InFile(format!("{}:{number}", path.display()))),
            })
        })
    }

    /// Runs every line, whether or not earlier ones fail. The outcome is the last one's.
    pub(super) fn attempt_each(&mut self, lines: &[String]) -> Option<Outcome> {
        let mut outcome = None;
        let lines = lines.iter().flat_map(|text| text.lines()).map(String::from).enumerate();
        let attempted = self.for_each_line(lines, |interpreter, _, line| {
            outcome = Some(interpreter.attempt(|interpreter| interpreter.run_line(line)));
            Ok(())
        });
        attempted.ok().and(outcome)
    }

    fn for_each_line(
        &mut self,
        lines: impl IntoIterator<Item = (usize, String)>,
        mut run: impl FnMut(&mut Interpreter, usize, &str) -> Result<()>,
    ) -> Result<()> {
        let lines: VecDeque<_> = lines.into_iter().collect();
        let size: usize = lines.iter().map(|(_, line)| line.len() + 1).sum();
        ensure!(
            self.scripts.held_bytes + size <= MOST_HELD_BYTES,
            "The scripts under way hold over {} MiB of commands. Does one call itself?",
            MOST_HELD_BYTES >> 20
        );
        self.scripts.held_bytes += size;
        self.scripts.running.push(lines);
        let mut result = Ok(());
        while result.is_ok() && !self.is_unwinding() {
            let Some((number, line)) = self.scripts.running.last_mut().and_then(VecDeque::pop_front) else {
                break;
            };
            result = run(self, number, &line);
        }
        self.scripts.running.pop();
        self.scripts.held_bytes -= size;
        result
    }

    /// Whether the rest of the running block is to be skipped.
    fn is_unwinding(&self) -> bool {
        self.quit.is_some()
            || self.scripts.jump.is_some()
            || self.scripts.resumed_by_stop_commands == Some(true)
    }

    /// Bounds the depth of commands within commands.
    pub(super) fn nested(&mut self, work: impl FnOnce(&mut Interpreter) -> Result<()>) -> Result<()> {
        ensure!(self.scripts.nesting < DEEPEST_NESTING, "Commands are nested over {DEEPEST_NESTING} deep.");
        self.scripts.nesting += 1;
        let result = work(self);
        self.scripts.nesting -= 1;
        result
    }

    /// A loop rather than recursion: commands that end in `continue` may be hit without limit.
    pub(super) fn run_stop_commands(&mut self) -> Result<()> {
        while self.scripts.resumed_by_stop_commands.is_none() && !self.scripts.stop_commands.is_empty() {
            let commands = std::mem::take(&mut self.scripts.stop_commands);
            self.scripts.resumed_by_stop_commands = Some(false);
            let result = self.run_block(commands);
            self.scripts.resumed_by_stop_commands = None;
            result?;
        }
        Ok(())
    }

    /// The lines up to the matching `end`, from the running script or else from the user.
    pub(super) fn read_block(&mut self, invitation: &str) -> Result<Vec<String>> {
        self.read_to_end(invitation, depth_change)
    }

    /// Like `read_block`, for prose, in which a line may well begin with "if".
    pub(super) fn read_text_block(&mut self, invitation: &str) -> Result<Vec<String>> {
        self.read_to_end(invitation, |line| depth_change(line).min(0))
    }

    fn read_to_end(&mut self, invitation: &str, depth_change: fn(&str) -> isize) -> Result<Vec<String>> {
        if self.is_typed() && !invitation.is_empty() {
            self.say(format!("{invitation}\nEnd with a line saying just \"end\"."));
        }
        let (mut lines, mut depth) = (Vec::new(), 0usize);
        loop {
            let line = match self.scripts.running.last_mut() {
                // gdb lets the end of a file close a block.
                Some(script) => script.pop_front().map_or("end".into(), |(_, line)| line),
                None => self.console.read_line(&format!("{:depth$}>", "")).context("Quit")?,
            };
            let line = line.trim();
            match depth.checked_add_signed(depth_change(line)) {
                Some(deeper) => depth = deeper,
                None => return Ok(lines),
            }
            ensure!(depth < DEEPEST_NESTING, "Blocks are nested over {DEEPEST_NESTING} deep.");
            if !line.is_empty() && !line.starts_with('#') {
                lines.push(line.to_string());
            }
        }
    }

    fn holds(&mut self, condition: &str) -> Result<bool> {
        let value = self.evaluate_plainly(&format!("!!({condition})"), Purpose::Execute)?;
        Ok(value.number.with_context(|| format!("The condition is {}.", value.text))? != 0.0)
    }
}

pub fn check_length(bytes: usize) -> Result<()> {
    ensure!(bytes <= LONGEST_COMMAND, "A command may have {} MiB at most.", LONGEST_COMMAND >> 20);
    Ok(())
}

fn depth_change(line: &str) -> isize {
    match line {
        "end" => -1,
        _ => table::find(line).is_ok_and(|(command, _)| command.opens_block).into(),
    }
}

/// A block's lines, indented by `margin` and by their depth.
pub fn indented(lines: &[String], margin: usize) -> impl Iterator<Item = String> {
    lines.iter().scan(0usize, move |depth, line| {
        let own_depth = depth.saturating_sub(matches!(line.as_str(), "end" | "else").into());
        *depth = depth.saturating_add_signed(depth_change(line));
        Some(format!("{}{line}", " ".repeat(margin + 2 * own_depth)))
    })
}

fn source(interpreter: &mut Interpreter, mut file: &str) -> Result<()> {
    let traced = interpreter.preferences.trace_commands;
    let verbose = take_flag(&mut file, "-v");
    let path = parse_path(file)?;
    let text = command_file::read(&path)?;
    interpreter.preferences.trace_commands |= verbose;
    let result = interpreter.run_file(&path, &text);
    if verbose {
        interpreter.preferences.trace_commands = traced;
    }
    result
}

fn if_(interpreter: &mut Interpreter, condition: &str) -> Result<()> {
    required(condition, "a condition")?;
    let mut then = interpreter.read_block("")?;
    let mut depth = 0;
    let own_else = then.iter().position(|line| {
        depth += depth_change(line);
        depth == 0 && line == "else"
    });
    let otherwise = then.drain(own_else.unwrap_or(then.len())..).skip(1).collect();
    let chosen = if interpreter.holds(condition)? { then } else { otherwise };
    interpreter.run_block(chosen)
}

fn while_(interpreter: &mut Interpreter, condition: &str) -> Result<()> {
    required(condition, "a condition")?;
    let body = interpreter.read_block("")?;
    interpreter.scripts.loops += 1;
    let result = repeat(interpreter, condition, &body);
    interpreter.scripts.loops -= 1;
    result
}

fn repeat(interpreter: &mut Interpreter, condition: &str, body: &[String]) -> Result<()> {
    while !interpreter.is_unwinding() && interpreter.holds(condition)? {
        interpreter.check_interrupt()?;
        let result = interpreter.run_block(body.to_vec());
        if interpreter.scripts.jump.take() == Some(Jump::Break) || result.is_err() {
            return result;
        }
    }
    Ok(())
}

fn jump(interpreter: &mut Interpreter, jump: Jump) -> Result<()> {
    if interpreter.scripts.loops == 0 {
        bail!("There is no \"while\" loop here.");
    }
    interpreter.scripts.jump = Some(jump);
    Ok(())
}

fn initialise(interpreter: &mut Interpreter, assignment: &str) -> Result<()> {
    let name = assignment.split_once('=').map(|(name, _)| name).filter(|name| name.starts_with('$'));
    let name = name.context("Usage: init-if-undefined $NAME = EXPRESSION")?;
    if interpreter.evaluate(name, Purpose::Observe)?.type_name == "void" {
        interpreter.evaluate(assignment, Purpose::Execute)?;
    }
    Ok(())
}

fn echo(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let mut characters = text.chars().peekable();
    let mut printed = String::new();
    while let Some(character) = characters.next() {
        printed.push(match character {
            '"' => continue,
            '\\' => match characters.next() {
                None => break,
                Some('n') => '\n',
                Some('t') => '\t',
                Some(first @ '0'..='3') => {
                    let more = std::iter::from_fn(|| characters.next_if(|digit| digit.is_digit(8))).take(2);
                    char::from(more.fold(first as u8 - b'0', |code, digit| code * 8 + (digit as u8 - b'0')))
                }
                Some(escaped) => escaped,
            },
            _ => character,
        });
    }
    interpreter.print(printed.into());
    Ok(())
}
