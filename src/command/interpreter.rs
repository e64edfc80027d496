//! Runs command lines against the engine, and prints what comes of them on a console.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use anyhow::{Result, bail};
use serde::Serialize;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use wavebreak_api::request::Interrupt;
use wavebreak_api::{BreakpointId, Failure, Focus, Lane, LaunchSpec, Query, TaskNumber};
use wavebreak_engine::{Engine, Unread};

use super::describe::Table;
use super::entry::{Action, Command, Repeat};
use super::{Completer, Console, Selection, UiCommand};
use super::{
    definitions, display, gdb_only, help, memory, output, script, settings, source, table, text_views,
};
use crate::shutdown;
use crate::text::{Role, Text};

/// How a command line ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The reason has been printed.
    Failed,
    /// The user has asked to leave, with this exit status.
    Quit(u8),
}

pub struct Interpreter {
    /// Ask it directly for what only supports a command's output; see [`Interpreter::call`].
    pub(super) engine: Engine,
    pub(super) selection: Selection,
    pub(super) console: Box<dyn Console>,
    pub(super) events: Receiver<Unread>,
    pub(super) interrupted: Arc<AtomicBool>,
    pub(super) quit: Option<u8>,
    pub(super) batch: bool,
    /// The line has failed in a way that does not end a script.
    pub(super) complained: bool,
    /// Within `tcatch`.
    pub(super) catches_once: bool,
    /// An editor asked for the motion under way, and shows for itself where a step has led.
    pub(super) steps_quietly: bool,
    /// What has followed `set` since an editor last asked.
    pub(super) changed_settings: BTreeSet<&'static str>,
    /// What an empty line runs.
    repeat: Option<String>,

    pub(super) definitions: definitions::Definitions,
    pub(super) displays: display::Displays,
    pub(super) examining: memory::Examining,
    /// The lane last chosen in each wave.
    pub(super) lanes: HashMap<TaskNumber, Lane>,
    pub(super) launch: LaunchSpec,
    pub(super) listing: source::Listing,
    pub(super) output: output::Output,
    pub(super) preferences: settings::Preferences,
    pub(super) scripts: script::Scripts,
    /// The breakpoints of the last `rbreak`.
    pub(super) set_together: Vec<BreakpointId>,
    pub(super) views: super::grids::Views,
}

impl Interpreter {
    pub fn new(engine: Engine, selection: Selection, console: Box<dyn Console>) -> Interpreter {
        Interpreter {
            events: engine.subscribe_as_printer(),
            engine,
            selection,
            console,
            interrupted: Arc::default(),
            quit: None,
            batch: false,
            complained: false,
            repeat: None,
            definitions: Default::default(),
            displays: Default::default(),
            examining: Default::default(),
            catches_once: false,
            steps_quietly: false,
            changed_settings: Default::default(),
            lanes: Default::default(),
            launch: Default::default(),
            listing: Default::default(),
            output: Default::default(),
            preferences: Default::default(),
            scripts: Default::default(),
            set_together: Default::default(),
            views: Default::default(),
        }
    }

    /// Runs a line that the user typed, and returns when it is done: for `continue`, once the stop
    /// has been printed. An empty line repeats the last command.
    pub fn execute(&mut self, line: &str) -> Outcome {
        let line = match line.trim() {
            "" => self.repeat.clone().unwrap_or_default(),
            line => line.to_string(),
        };
        self.repeat = self.repetition_of(&line);
        self.attempt(|interpreter| interpreter.run_line(&line))
    }

    /// Prints what has happened since the last command, without waiting.
    pub fn poll_events(&mut self) {
        self.take_events();
    }

    pub fn prompt(&self) -> &str {
        &self.preferences.prompt
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter { engine: self.engine.clone(), interrupted: self.interrupted.clone() }
    }

    pub fn completer(&self) -> Completer {
        Completer::new(self.engine.clone(), self.selection.clone(), self.definitions.clone())
    }

    /// Does outermost work, and reports its failure.
    pub(super) fn attempt(&mut self, work: impl FnOnce(&mut Interpreter) -> Result<()>) -> Outcome {
        self.interrupted.store(false, Ordering::SeqCst);
        self.complained = false;
        let result = work(self);
        shutdown::stand_back_if_ending();
        if let Err(error) = result {
            self.complain(format!("{error:#}"));
        }
        self.quit.map_or(if self.complained { Outcome::Failed } else { Outcome::Done }, Outcome::Quit)
    }

    /// Runs a line of its own, typed or in a script, and then the commands of a breakpoint it hit.
    pub(super) fn run_line(&mut self, line: &str) -> Result<()> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        if self.preferences.trace_commands {
            self.say(format!("+{line}"));
        }
        self.recorded(line, |interpreter| {
            interpreter.take_events();
            let result = interpreter.run(line);
            interpreter.take_events();
            result
        })?;
        self.run_stop_commands()
    }

    /// Runs a command as part of another.
    pub(super) fn run(&mut self, line: &str) -> Result<()> {
        self.check_interrupt()?;
        script::check_length(line.len())?;
        self.nested(|interpreter| {
            let line = interpreter.definitions.expand_alias(line);
            if let Some(body) = interpreter.definitions.body_for(&line) {
                return interpreter.run_block(definitions::with_arguments(&body, &line)?);
            }
            match table::find(&line) {
                Ok((command, _)) if command.name == "set" && gdb_only::knows(&line) => {
                    gdb_only::answer(interpreter, &line)
                }
                Ok((command, arguments)) => interpreter.perform(command, arguments),
                Err(error) if error.is::<table::Undefined>() && gdb_only::knows(&line) => {
                    gdb_only::answer(interpreter, &line)
                }
                Err(error) => Err(error),
            }
        })
    }

    fn perform(&mut self, command: &Command, arguments: &str) -> Result<()> {
        if command.usage.is_empty() && !arguments.is_empty() {
            bail!("\"{}\" takes no arguments.", command.name);
        }
        if !matches!(command.name, "next" | "nexti" | "step" | "stepi") {
            self.listing.stepped_through = None;
        }
        self.run_hook(&format!("hook-{}", command.name))?;
        match command.action {
            Action::Run(handler) => handler(self, arguments)?,
            Action::Show(setting) => (setting.show)(self).map(|sentence| self.say(sentence))?,
            Action::Prefix => help::list_sub_commands(self, command.name),
        }
        self.changed_settings.extend(command.name.strip_prefix("set "));
        self.run_hook(&format!("hookpost-{}", command.name))
    }

    fn repetition_of(&self, line: &str) -> Option<String> {
        let line = self.definitions.expand_alias(line);
        if self.definitions.body_for(&line).is_some() {
            return Some(line);
        }
        let (command, arguments) = table::find(&line).ok()?;
        match command.repeat {
            Repeat::Nothing => None,
            // `list -` goes on backwards.
            Repeat::WithoutArguments if arguments != "-" => Some(command.name.into()),
            Repeat::Same | Repeat::WithoutArguments => Some(line),
        }
    }

    /// Asks the engine for what a command is about: `--json` reports the reply.
    pub(super) fn call<Q>(&mut self, request: Q) -> Result<Q::Answer>
    where
        Q: Query + Clone,
        Q::Answer: Serialize,
    {
        let answer = self.engine.call(request.clone())?;
        self.record_reply(request.into(), &answer);
        Ok(answer)
    }

    /// The selected thread, lane and frame; `otherwise` is gdb's complaint when there is no process.
    pub(super) fn focus_or(&self, otherwise: &'static str) -> Result<Focus> {
        self.selection.focus().ok_or_else(|| anyhow::anyhow!(otherwise))
    }

    /// For a command that moves the program or needs its process.
    pub(super) fn live_focus(&self) -> Result<Focus> {
        Ok(self.selection.focus().ok_or(Failure::NoProcess)?)
    }

    pub(super) fn check_interrupt(&self) -> Result<()> {
        match self.interrupted.load(Ordering::SeqCst) {
            true => Err(Failure::Cancelled.into()),
            false => Ok(()),
        }
    }

    /// Whether a person has just typed the command. gdb says more to them than to a script.
    pub(super) fn is_typed(&self) -> bool {
        !self.batch && !self.scripts.is_running()
    }

    /// Fails if the user declines. A script is not asked.
    pub(super) fn confirm(&mut self, question: &str) -> Result<()> {
        if self.is_typed() && self.preferences.confirm && self.console.confirm(question) == Some(false) {
            bail!("Not confirmed.");
        }
        Ok(())
    }

    /// Prints `text` and a newline.
    pub(super) fn say(&mut self, text: impl Into<Text>) {
        self.print(text.into().plain("\n"));
    }

    pub(super) fn say_lines(&mut self, lines: Vec<impl Into<Text>>) {
        lines.into_iter().for_each(|line| self.say(line));
    }

    pub(super) fn say_table(&mut self, table: Table, when_empty: impl Into<Text>) {
        self.say(if table.is_empty() { when_empty.into() } else { table.into() });
    }

    pub(super) fn say_saved(&mut self, path: &Path) {
        if self.is_typed() {
            self.say(format!("Saved to file '{}'.", path.display()));
        }
    }

    pub(super) fn warn(&mut self, warning: impl std::fmt::Display) {
        self.say(Text::warning(warning));
    }

    /// Reports a failure, after which a script carries on.
    pub(super) fn complain(&mut self, message: String) {
        let message = without_error_number(&message);
        self.complained = true;
        self.record_error(&message);
        self.say(Text::styled(Role::Error, message));
    }

    pub(super) fn ui(&mut self, command: UiCommand) -> Result<()> {
        match self.console.has_panes() {
            true => self.console.ui(command),
            false => text_views::show(self, command),
        }
    }
}

/// Rust ends the system's messages with `(os error 2)`, which tells the user nothing more.
fn without_error_number(message: &str) -> String {
    match message.rsplit_once(" (os error ") {
        Some((cause, number)) if number.ends_with(')') => format!("{cause}."),
        _ => message.into(),
    }
}

/// Ctrl-C, for use from another thread.
#[derive(Clone)]
pub struct Interrupter {
    engine: Engine,
    interrupted: Arc<AtomicBool>,
}

impl Interrupter {
    /// Makes SIGINT stop the program rather than end us.
    pub fn heed_sigint(self) -> Result<()> {
        let mut signals = Signals::new([SIGINT])?;
        let forward = move || signals.forever().for_each(|_| self.interrupt());
        std::thread::Builder::new().name("interrupt".into()).spawn(forward)?;
        Ok(())
    }

    /// Stops the program, and abandons the command that is under way.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        self.engine.cancel();
        // It fails only when there is nothing to stop.
        let _ = self.engine.call(Interrupt {});
    }
}
