//! The front ends' handle to an engine: the one in this process, or something that stands for many.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wavebreak_api::request::{AskEach, AskProcess};
use wavebreak_api::{Event, Failure, ProcessId, Query, Reply, Request, Survey};

const MOST_UNREAD_LINES: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Where AMD's debug library is, in place of the usual search.
    pub dbgapi: Option<PathBuf>,
}

/// Any number of threads may hold a clone and ask at once; requests are served in turn.
#[derive(Clone)]
pub struct Engine(Arc<dyn Backend>);

/// What is behind an [`Engine`], whose methods of the same names say what these do.
pub trait Backend: Send + Sync {
    fn serve(&self, request: Request) -> Result<Reply, Failure>;
    fn listeners(&self) -> &Listeners;
    fn cancel(&self);
    fn before_attach(&self, hook: fn());
    fn shut_down(&self);
}

/// Returns whether it wants more.
type Listener = Box<dyn FnMut(&Event) -> bool + Send>;

#[derive(Default)]
pub struct Listeners {
    all: Mutex<Vec<Listener>>,
    /// Each unread line holds a clone.
    backlog: Arc<()>,
}

/// An event for a printer. It counts as read once it is dropped.
pub struct Unread {
    pub event: Event,
    share_of_backlog: Option<Arc<()>>,
}

impl Unread {
    pub fn holds_up_runs(&self) -> bool {
        self.share_of_backlog.is_some()
    }
}

impl Listeners {
    pub fn emit(&self, event: &Event) {
        self.lock().retain_mut(|listener| listener(event));
    }

    /// Whether printers have so many unread lines that the program should wait.
    pub fn are_behind(&self) -> bool {
        Arc::strong_count(&self.backlog) > MOST_UNREAD_LINES
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Listener>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine {
    pub const THREAD_NAME: &str = "engine";

    pub fn of(backend: impl Backend + 'static) -> Engine {
        Engine(Arc::new(backend))
    }

    /// Sends a request and waits for its answer. No request waits for the program to stop.
    pub fn call<Q: Query>(&self, request: Q) -> Result<Q::Answer, Failure> {
        typed::<Q>(self.serve(request.into())?)
    }

    /// As [`Engine::call`], for one who only passes requests on.
    pub fn serve(&self, request: Request) -> Result<Reply, Failure> {
        self.0.serve(request)
    }

    /// Sends a request to one of the processes that are followed.
    pub fn ask_process<Q: Query>(&self, process: ProcessId, request: Q) -> Result<Q::Answer, Failure> {
        typed::<Q>(self.call(AskProcess { process, request: Box::new(request.into()) })?)
    }

    /// Sends a request to each process of the job.
    pub fn ask_each<Q: Query>(&self, request: Q) -> Result<Survey<Q::Answer>, Failure> {
        let Survey { kind, answers } = self.call(AskEach { request: Box::new(request.into()) })?;
        let answers = answers.into_iter().map(|(member, reply)| (member, reply.and_then(typed::<Q>)));
        Ok(Survey { kind, answers: answers.collect() })
    }

    /// Every event from now on.
    pub fn subscribe(&self) -> Receiver<Event> {
        let (sender, receiver) = mpsc::channel();
        self.listen(move |event| sender.send(event.clone()).is_ok());
        receiver
    }

    /// As [`Engine::subscribe`], but a run waits while many lines of `dprintf` are unread.
    pub fn subscribe_as_printer(&self) -> Receiver<Unread> {
        let (sender, receiver) = mpsc::channel();
        self.listen_as_printer(move |unread| sender.send(unread).is_ok());
        receiver
    }

    /// As [`Engine::listen`], but a run waits while many lines of `dprintf` are unread.
    pub fn listen_as_printer(&self, mut listener: impl FnMut(Unread) -> bool + Send + 'static) {
        let backlog = Arc::clone(&self.0.listeners().backlog);
        self.listen(move |event| {
            let share_of_backlog = matches!(event, Event::Printed(_)).then(|| Arc::clone(&backlog));
            listener(Unread { event: event.clone(), share_of_backlog })
        });
    }

    /// Calls `listener` as each event happens, until it returns false. It must not call the engine.
    pub fn listen(&self, listener: impl FnMut(&Event) -> bool + Send + 'static) {
        self.0.listeners().lock().push(Box::new(listener));
    }

    /// Makes the long requests sent so far fail with `Cancelled` as soon as they can. Never waits.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Has `hook` run before each attach touches its process. Only the first hook counts.
    pub fn before_attach(&self, hook: fn()) {
        self.0.before_attach(hook);
    }

    /// Kills a launched program, detaches from an attached one, and ends the engine's thread. Later requests fail.
    pub fn shut_down(&self) {
        self.0.shut_down();
    }
}

fn typed<Q: Query>(reply: Reply) -> Result<Q::Answer, Failure> {
    Q::answer(reply).ok_or_else(|| Failure::Other("The engine has answered another question.".into()))
}
