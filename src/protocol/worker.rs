//! Runs the interpreter beside the protocol's own thread, and tells that all that happens, in order.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::Result;
use wavebreak_api::Event;
use wavebreak_engine::Engine;

use super::streams::{Sink, Source, as_text};
use crate::command::{Console, Interpreter, Outcome};
use crate::program_terminal::ProgramTerminal;
use crate::text::Text;

/// As much as the main thread has, which the interpreter's limit on nesting is made for.
const STACK_SIZE: usize = 8 << 20;
const WORKER: &str = "interpreter";
/// How many texts a job may print before it waits for them to be passed on.
const BACKLOG: usize = 256;

/// Work for the interpreter that may take long, or run the program.
pub type Job = Box<dyn FnOnce(&mut Interpreter) -> Outcome + Send>;

pub fn job(work: impl FnOnce(&mut Interpreter) -> Result<()> + Send + 'static) -> Job {
    Box::new(|interpreter| interpreter.undertake(work))
}

pub enum Message<Input> {
    Input(Input),
    Event(Event),
    Printed(Text),
    /// The job goes on once this is dropped.
    Waiting(Sender<()>),
    LineWanted {
        prompt: String,
        answer: Sender<String>,
    },
    Finished(Box<Interpreter>, Outcome),
}

/// A message never overtakes an event that the engine sent before it.
pub struct Mailbox<Input> {
    messages: Sender<Message<Input>>,
    events: Arc<Mutex<Receiver<Event>>>,
}

impl<Input> Clone for Mailbox<Input> {
    fn clone(&self) -> Self {
        Mailbox { messages: self.messages.clone(), events: self.events.clone() }
    }
}

impl<Input: Send + 'static> Mailbox<Input> {
    pub(super) fn open(engine: &Engine) -> (Mailbox<Input>, Receiver<Message<Input>>) {
        let (messages, inbox) = mpsc::channel();
        (Mailbox { messages, events: Arc::new(Mutex::new(engine.subscribe())) }, inbox)
    }

    /// Has events arrive even when no other message follows them.
    pub(super) fn keep_collecting(&self, engine: &Engine) -> Result<()> {
        let (mailbox, wake_ups) = (self.clone(), engine.subscribe());
        let collect = move || wake_ups.iter().for_each(|_| mailbox.collect_events());
        thread::Builder::new().name("events".into()).spawn(collect)?;
        Ok(())
    }

    pub(super) fn collect_events(&self) {
        let events = self.events.lock().unwrap_or_else(PoisonError::into_inner);
        events.try_iter().for_each(|event| drop(self.messages.send(Message::Event(event))));
    }

    pub fn deliver(&self, input: Input) {
        self.post(Message::Input(input));
    }

    fn post(&self, message: Message<Input>) {
        self.collect_events();
        // Nobody reads it once the session is over.
        let _ = self.messages.send(message);
    }

    /// Starts the thread that does jobs. Each takes the interpreter along, and sends it back at its end.
    pub(super) fn start_worker(&self) -> Result<Sender<(Box<Interpreter>, Job)>> {
        let (mailbox, (sender, jobs)) = (self.clone(), mpsc::channel::<(Box<Interpreter>, Job)>());
        thread::Builder::new().name(WORKER.into()).stack_size(STACK_SIZE).spawn(move || {
            for (mut interpreter, job) in jobs {
                let outcome = job(&mut interpreter);
                mailbox.post(Message::Finished(interpreter, outcome));
            }
        })?;
        Ok(sender)
    }
}

pub struct MailConsole<Input> {
    pub mailbox: Mailbox<Input>,
    pub sink: Sink,
    pub terminal: Option<ProgramTerminal>,
    pub texts_printed: usize,
}

impl<Input: Send + 'static> Console for MailConsole<Input> {
    fn print(&mut self, text: &Text) {
        self.mailbox.post(Message::Printed(text.clone()));
        self.texts_printed += 1;
        // Outside a job, this is the very thread that would be waited for.
        if self.texts_printed.is_multiple_of(BACKLOG) && thread::current().name() == Some(WORKER) {
            let (waiting, dropped) = mpsc::channel();
            self.mailbox.post(Message::Waiting(waiting));
            let _ = dropped.recv();
        }
    }

    fn confirm(&mut self, _question: &str) -> Option<bool> {
        None
    }

    fn read_line(&mut self, prompt: &str) -> Option<String> {
        let (answer, answered) = mpsc::channel();
        self.mailbox.post(Message::LineWanted { prompt: prompt.into(), answer });
        answered.recv().ok()
    }

    fn program_terminal(&mut self) -> Result<Option<PathBuf>> {
        if self.terminal.is_none() {
            self.terminal = Some(ProgramTerminal::open(as_text(self.sink.clone(), Source::Program))?);
        }
        Ok(self.terminal.as_ref().map(|terminal| terminal.path().into()))
    }

    fn program_stopped(&mut self) {
        self.terminal.iter().for_each(ProgramTerminal::drain);
    }
}
