//! Runs the interpreter on a thread of its own, one command at a time.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result, bail};
use wavebreak_api::request::{DeleteBreakpoint, SetBreakpoint};
use wavebreak_api::{BreakpointId, BreakpointSpec, Trigger};
use wavebreak_engine::Engine;

use super::effect::Call;
use super::message::{Message, Outbox};
use super::settings::{SavedState, StateFile};
use crate::command::{
    Completer, Console, Interpreter, Interrupter, Outcome, Selection, Startup, UiCommand, explain,
    parse_place,
};
use crate::counting::counted;
use crate::program_terminal::ProgramTerminal;
use crate::text::{Role, Text};

/// Scripts may call themselves deeply.
const STACK_SIZE: usize = 32 << 20;

pub enum Job {
    /// Typed on the command line, where it may also turn out to answer a question.
    Typed(String),
    /// From a key or a pane.
    Command(String),
    Call(Call),
    /// Prints what the engine has said since the last command.
    Poll,
}

pub struct Commands {
    pub waiting: VecDeque<Job>,
    pub is_busy: bool,
    pub prompt: String,
    jobs: Sender<Job>,
    interrupter: Interrupter,
    completer: Completer,
    engine: Engine,
    outbox: Outbox,
}

impl Commands {
    /// `remembers` restores what was saved for each program that is loaded.
    pub fn start(
        engine: Engine,
        selection: Selection,
        terminal: ProgramTerminal,
        outbox: Outbox,
        startup: Startup,
        remembers: bool,
    ) -> Result<Commands> {
        let console = Box::new(PaneConsole { outbox: outbox.clone(), terminal });
        let interpreter = Interpreter::new(engine.clone(), selection.clone(), console);
        let (interrupter, completer) = (interpreter.interrupter(), interpreter.completer());
        interrupter.clone().heed_sigint()?;
        let prompt = interpreter.prompt().to_owned();
        let (jobs, queue) = mpsc::channel();
        let worker = Worker {
            interpreter,
            engine: engine.clone(),
            selection,
            outbox: outbox.clone(),
            remembers,
            program: None,
        };
        thread::Builder::new()
            .name("commands".into())
            .stack_size(STACK_SIZE)
            .spawn(move || worker.run(startup, queue))?;
        Ok(Commands {
            waiting: VecDeque::new(),
            is_busy: true,
            prompt,
            jobs,
            interrupter,
            completer,
            engine,
            outbox,
        })
    }

    pub fn run(&mut self, job: Job) {
        self.is_busy |= !matches!(job, Job::Poll);
        self.jobs.send(job).ok();
    }

    /// Stops the program, abandons the command under way, and drops those that wait.
    pub fn interrupt(&mut self) {
        self.waiting.clear();
        let interrupter = self.interrupter.clone();
        thread::spawn(move || interrupter.interrupt());
    }

    /// For while the interpreter is waiting for the program to stop.
    pub fn toggle_at_once(&self, existing: Vec<BreakpointId>, place: String) {
        let (engine, outbox) = (self.engine.clone(), self.outbox.clone());
        thread::spawn(move || {
            let said = toggle(&engine, &existing, &place).map(Text::from);
            outbox.say(said.unwrap_or_else(|error| Text::styled(Role::Error, error)));
        });
    }

    /// `hang`, likewise.
    pub fn sample_at_once(&self, seconds: String) {
        let (engine, outbox) = (self.engine.clone(), self.outbox.clone());
        thread::spawn(move || {
            let report = explain::hang_request(&seconds).and_then(|request| Ok(engine.call(request)?));
            let lines = report.map(|report| explain::hang_lines(&report));
            outbox
                .send(Message::Sampled(lines.unwrap_or_else(|error| vec![Text::styled(Role::Error, error)])));
        });
    }

    /// The answer comes as a message.
    pub fn complete(&self, line: String) {
        let (completer, outbox) = (self.completer.clone(), self.outbox.clone());
        thread::spawn(move || {
            outbox.send(Message::Completed { completions: completer.complete(&line), line })
        });
    }
}

fn toggle(engine: &Engine, existing: &[BreakpointId], place: &str) -> Result<String> {
    if !existing.is_empty() {
        existing.iter().try_for_each(|&id| engine.call(DeleteBreakpoint { id }))?;
        return Ok(format!("Deleted {} at {place}.", counted(existing.len(), "breakpoint")));
    }
    let spec = BreakpointSpec::new(Trigger::At(parse_place(place, || bail!("Name the file as well."))?));
    let breakpoint = engine.call(SetBreakpoint { focus: None, spec, allow_pending: false })?;
    Ok(format!("Breakpoint {} at {place}.", breakpoint.id))
}

struct Worker {
    interpreter: Interpreter,
    engine: Engine,
    selection: Selection,
    outbox: Outbox,
    remembers: bool,
    /// The program whose saved state was last looked for.
    program: Option<PathBuf>,
}

impl Worker {
    fn run(mut self, startup: Startup, jobs: Receiver<Job>) {
        // Saved breakpoints are set between loading the program and `-ex run`.
        let mut outcome = self.interpreter.start(&Startup { commands: Vec::new(), ..startup.clone() });
        self.restore();
        self.outbox.send(Message::SelectionChanged);
        if !matches!(outcome, Outcome::Quit(_)) {
            outcome = self.interpreter.start(&Startup { commands: startup.commands, ..Startup::default() });
        }
        self.report(outcome);
        for job in jobs {
            let outcome = match job {
                Job::Typed(line) | Job::Command(line) => self.interpreter.execute(&line),
                Job::Call(call) => {
                    call(&self.engine).map_or_else(|failure| self.fail(failure), |()| Outcome::Done)
                }
                Job::Poll => {
                    let focus = self.selection.focus();
                    self.interpreter.poll_events();
                    if self.selection.focus() != focus {
                        self.outbox.send(Message::SelectionChanged);
                    }
                    continue;
                }
            };
            self.report(outcome);
        }
    }

    fn report(&mut self, outcome: Outcome) {
        self.restore();
        self.outbox.send(Message::Finished { outcome, prompt: self.interpreter.prompt().into() });
    }

    fn fail(&self, error: impl std::fmt::Display) -> Outcome {
        self.outbox.say(Text::styled(Role::Error, error));
        Outcome::Failed
    }

    fn restore(&mut self) {
        let program = self.selection.get().program.map(|program| program.path.clone());
        if !self.remembers || program == self.program {
            return;
        }
        let is_first = std::mem::replace(&mut self.program, program).is_none();
        let file = self.program.as_deref().and_then(StateFile::of);
        // Breakpoints outlive `file`, so a second program's state would be mixed with the first's.
        match file.filter(|_| is_first).map(|file| (file.read(), file)) {
            Some((Ok(state), file)) => {
                let count = self.set_breakpoints(&state);
                self.outbox.send(Message::Restored(Some((file, state))));
                if count > 0 {
                    self.outbox.say(Text::styled(
                        Role::Note,
                        format!("[Restored {} from the last session]", counted(count, "breakpoint")),
                    ));
                }
            }
            Some((Err(error), _)) => self.outbox.say(Text::warning(format!("{error:#}"))),
            None => self.outbox.send(Message::Restored(None)),
        }
    }

    /// Returns how many could be set.
    fn set_breakpoints(&self, state: &SavedState) -> usize {
        let mut count = 0;
        for spec in state.breakpoints.iter().filter_map(|saved| saved.spec()) {
            match self.engine.call(SetBreakpoint { focus: None, spec, allow_pending: true }) {
                Ok(_) => count += 1,
                Err(failure) => {
                    self.outbox.say(Text::warning(format!("a saved breakpoint is dropped: {failure}")))
                }
            }
        }
        count
    }
}

struct PaneConsole {
    outbox: Outbox,
    terminal: ProgramTerminal,
}

impl Console for PaneConsole {
    fn print(&mut self, text: &Text) {
        self.outbox.send(Message::Print(text.clone()));
    }

    fn confirm(&mut self, question: &str) -> Option<bool> {
        let (before, last_line) = question.split_at(question.rfind('\n').map_or(0, |end| end + 1));
        self.print(&before.into());
        loop {
            match self
                .read_line(&format!("{last_line} (y or n) "))
                .map(|answer| answer.trim().to_lowercase())
                .as_deref()
            {
                Some("y" | "yes") => return Some(true),
                Some("n" | "no") | None => return Some(false),
                Some(_) => self.print(&"Please answer y or n.\n".into()),
            }
        }
    }

    fn read_line(&mut self, prompt: &str) -> Option<String> {
        let (answer, answered) = mpsc::channel();
        self.outbox.send(Message::Question { prompt: prompt.into(), answer });
        answered.recv().ok()
    }

    fn program_terminal(&mut self) -> Result<Option<PathBuf>> {
        Ok(Some(self.terminal.path().into()))
    }

    fn program_resumed(&mut self) {
        self.outbox.send(Message::SelectionChanged);
    }

    fn program_stopped(&mut self) {
        self.terminal.drain();
        self.outbox.send(Message::SelectionChanged);
    }

    fn explanation_begins(&mut self) {
        self.outbox.send(Message::ExplanationBegins);
    }

    fn has_panes(&self) -> bool {
        true
    }

    fn ui(&mut self, command: UiCommand) -> Result<()> {
        let (result, answered) = mpsc::channel();
        self.outbox.send(Message::Ui { command, result });
        answered.recv().context("The screen has closed.")?
    }
}
