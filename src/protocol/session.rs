//! One editor's session: its requests, the interpreter's jobs and the engine's events, as one sequence.
//!
//! The interpreter does not return while the program runs, so it does a job on another thread. The
//! editor's requests wait meanwhile, but for those that the protocol lets overtake.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use anyhow::{Context, Result, ensure};
use wavebreak_api::{Event, Exit, Failure, Focus, PrintOptions, ProcessId, Stop, TaskInfo};
use wavebreak_engine::Engine;

use super::worker::{Job, MailConsole, Mailbox, Message};
use super::{Sink, Viewpoint};
use crate::command::{Completer, Interpreter, Interrupter, Outcome, Selection};
use crate::text::{Role, Text};

pub enum Report<Input> {
    Input(Input),
    Printed(Text),
    /// Any but a stop or an exit.
    Event(Event),
    /// The job has moved on from this, as a script does.
    Passed(Halt),
    /// The program stays like this until it is asked to move.
    Halted(Halt),
    /// The job reads a block, such as that of `define`. Dropping `answer` abandons it.
    LineWanted {
        prompt: String,
        answer: Sender<String>,
    },
    /// The job is done, or has failed with this message.
    Finished(Result<(), String>),
    /// The user has asked to leave, with this exit status.
    Quit(u8),
}

pub enum Halt {
    Stopped(Arc<Stop>),
    Exited { process: ProcessId, exit: Exit },
}

pub struct Session<Input> {
    pub engine: Engine,
    pub selection: Selection,
    pub interrupter: Interrupter,
    pub completer: Completer,
    pub mailbox: Mailbox<Input>,
    inbox: Receiver<Message<Input>>,
    worker: Sender<(Box<Interpreter>, Job)>,
    /// Absent during a job.
    interpreter: Option<Box<Interpreter>>,
    is_running: bool,
    reports: VecDeque<Report<Input>>,
    waiting_inputs: VecDeque<Input>,
    /// These two wait until it is known whether they are the job's last.
    halt: Option<Halt>,
    complaint: Option<Text>,
}

impl<Input: Send + 'static> Session<Input> {
    /// `sink` gets what the program writes.
    pub fn new(engine: Engine, sink: Sink) -> Result<Session<Input>> {
        let (selection, (mailbox, inbox)) = (Selection::default(), Mailbox::open(&engine));
        let console = MailConsole { mailbox: mailbox.clone(), sink, terminal: None, texts_printed: 0 };
        let interpreter = Interpreter::new(engine.clone(), selection.clone(), Box::new(console));
        mailbox.keep_collecting(&engine)?;
        Ok(Session {
            engine,
            selection,
            interrupter: interpreter.interrupter(),
            completer: interpreter.completer(),
            worker: mailbox.start_worker()?,
            mailbox,
            inbox,
            interpreter: Some(Box::new(interpreter)),
            is_running: false,
            reports: VecDeque::new(),
            waiting_inputs: VecDeque::new(),
            halt: None,
            complaint: None,
        })
    }

    /// Waits for what happens next. During a job, `overtakes` is asked about the oldest input, and
    /// told whether the program is running.
    pub fn next(&mut self, overtakes: impl Fn(&Input, bool) -> bool) -> Report<Input> {
        loop {
            if let Some(report) = self.reports.pop_front() {
                return report;
            }
            let (is_busy, is_running) = (self.is_busy(), self.is_running);
            if let Some(input) =
                self.waiting_inputs.pop_front_if(|input| !is_busy || overtakes(input, is_running))
            {
                return Report::Input(input);
            }
            let message = self.inbox.recv().expect("the session has a mailbox of its own");
            self.absorb(message);
        }
    }

    /// What a request that has just been served has caused, unless a job is under way. Never an input.
    pub fn consequence(&mut self) -> Option<Report<Input>> {
        self.interpreter.as_mut()?.poll_events();
        self.mailbox.collect_events();
        while self.reports.is_empty() {
            let message = self.inbox.try_recv().ok()?;
            self.absorb(message);
        }
        self.reports.pop_front()
    }

    /// A [`Report::Finished`] or a [`Report::Quit`] follows.
    pub fn begin(&mut self, job: Job) -> Result<()> {
        let interpreter = self.interpreter.take().ok_or(Failure::Running)?;
        self.worker.send((interpreter, job)).ok().context("The interpreter has ended.")
    }

    /// Stops the program, and abandons the job under way.
    pub fn interrupt(&self) {
        if self.is_busy() {
            self.interrupter.interrupt();
        }
    }

    /// Also waits for the job's end. Its reports are kept.
    pub fn interrupt_and_wait(&mut self) {
        self.interrupt();
        while let Some(message) = self.is_busy().then(|| self.inbox.recv().ok()).flatten() {
            match message {
                Message::LineWanted { .. } => {}
                // A script has gone on after the stop.
                Message::Event(Event::Running { .. }) => self.interrupter.interrupt(),
                message => self.absorb(message),
            }
        }
    }

    pub fn is_busy(&self) -> bool {
        self.interpreter.is_none()
    }

    pub fn ensure_idle(&self) -> Result<()> {
        ensure!(!self.is_busy(), Failure::Running);
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.is_running
    }

    /// For what is quick and does not run the program.
    pub fn interpreter(&mut self) -> Result<&mut Interpreter> {
        Ok(self.interpreter.as_deref_mut().ok_or(Failure::Running)?)
    }

    /// A task's innermost frame, in the lane that was last selected in it.
    pub fn focus_on(&self, task: &TaskInfo) -> Focus {
        self.interpreter.as_ref().map_or(task.focus, |interpreter| interpreter.focus_on(task))
    }

    pub fn viewpoint(&self, focus: Option<Focus>) -> Viewpoint {
        let options = self.interpreter.as_ref().map(|interpreter| interpreter.print_options());
        let options = PrintOptions { pretty: false, ..options.unwrap_or_default() };
        Viewpoint { engine: self.engine.clone(), focus, options }
    }

    fn absorb(&mut self, message: Message<Input>) {
        match message {
            Message::Input(input) => self.waiting_inputs.push_back(input),
            Message::Event(event) => self.absorb_event(event),
            Message::Printed(text) => {
                self.reports.extend(self.complaint.take().map(Report::Printed));
                match text.spans().next() {
                    Some((Role::Error, _)) if self.is_busy() => self.complaint = Some(text.clone()),
                    _ => self.reports.push_back(Report::Printed(text.clone())),
                }
            }
            Message::Waiting(job) => drop(job),
            Message::LineWanted { prompt, answer } => {
                self.reports.push_back(Report::LineWanted { prompt, answer })
            }
            Message::Finished(interpreter, outcome) => {
                self.interpreter.insert(interpreter).poll_events();
                self.finish(outcome);
            }
        }
    }

    fn absorb_event(&mut self, event: Event) {
        if let Some(interpreter) = &mut self.interpreter {
            interpreter.poll_events();
        }
        let halt = match event {
            Event::Stopped(stop) => Halt::Stopped(stop.into()),
            Event::Exited { process, exit, .. } => Halt::Exited { process, exit },
            event => {
                if matches!(event, Event::Started { .. } | Event::Running { .. }) {
                    self.reports.extend(self.halt.take().map(Report::Passed));
                }
                self.is_running |= matches!(event, Event::Running { .. });
                return self.reports.push_back(Report::Event(event));
            }
        };
        self.is_running = false;
        match self.is_busy() {
            true => self.reports.extend(self.halt.replace(halt).map(Report::Passed)),
            false => self.reports.push_back(Report::Halted(halt)),
        }
    }

    fn finish(&mut self, outcome: Outcome) {
        let failure = self.complaint.take_if(|_| outcome == Outcome::Failed);
        self.reports.extend(self.complaint.take().map(Report::Printed));
        self.reports.extend(self.halt.take().map(Report::Halted));
        self.reports.push_back(match (outcome, failure) {
            (Outcome::Quit(status), _) => Report::Quit(status),
            (_, Some(failure)) => Report::Finished(Err(failure.to_string().trim_end().into())),
            (_, None) => Report::Finished(Ok(())),
        });
    }
}
