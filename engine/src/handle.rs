//! The front ends' handle to the engine's thread.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Context;
use nix::sys::eventfd::{EfdFlags, EventFd};
use wavebreak_api::request::{AskEach, AskProcess};
use wavebreak_api::{Event, Failure, ProcessId, Query, Reply, Request, Survey};

use crate::event_loop;

/// Deeply nested types and expressions are walked by recursion.
const STACK_SIZE: usize = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Where AMD's debug library is, in place of the usual search.
    pub dbgapi: Option<PathBuf>,
}

/// Any number of threads may hold a clone and ask at once; requests are served in turn.
#[derive(Clone)]
pub struct Engine {
    orders: Sender<Order>,
    link: Arc<Link>,
}

pub(crate) enum Order {
    Serve { request: Box<Request>, cancels: u64, reply: SyncSender<Result<Reply, Failure>> },
    ShutDown { done: SyncSender<()> },
}

/// What the handles and the engine's thread share.
pub(crate) struct Link {
    pub wake: EventFd,
    subscribers: Mutex<Vec<Sender<Event>>>,
    /// How often `cancel` has been called. A request is cancelled once this has moved on.
    cancels: AtomicU64,
    pub before_attach: OnceLock<fn()>,
}

impl Link {
    pub fn emit(&self, event: Event) {
        let mut subscribers = self.subscribers.lock().unwrap_or_else(PoisonError::into_inner);
        subscribers.retain(|subscriber| subscriber.send(event.clone()).is_ok());
    }

    pub fn cancels(&self) -> u64 {
        self.cancels.load(Ordering::Relaxed)
    }
}

/// Tells work that no request stands directly behind that the user wants it to end.
#[derive(Clone)]
pub(crate) struct Cancellation(pub Arc<Link>);

impl Cancellation {
    /// Tells whether the user has cancelled since this call.
    pub fn watch(&self) -> impl Fn() -> bool {
        let before = self.0.cancels();
        move || self.0.cancels() != before
    }
}

impl Engine {
    pub const THREAD_NAME: &str = "engine";

    pub fn start(config: Config) -> anyhow::Result<Engine> {
        let wake = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        let link = Arc::new(Link {
            wake,
            subscribers: Mutex::default(),
            cancels: AtomicU64::new(0),
            before_attach: OnceLock::new(),
        });
        let children = crate::host::ChildSignal::install().context("cannot watch for child processes")?;
        let (orders, inbox) = mpsc::channel();
        let engine_link = Arc::clone(&link);
        std::thread::Builder::new()
            .name(Engine::THREAD_NAME.into())
            .stack_size(STACK_SIZE)
            .spawn(move || event_loop::run(config, engine_link, &inbox, children))
            .context("cannot start the engine's thread")?;
        Ok(Engine { orders, link })
    }

    /// Sends a request and waits for its answer. No request waits for the program to stop.
    pub fn call<Q: Query>(&self, request: Q) -> Result<Q::Answer, Failure> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.send(Order::Serve { request: Box::new(request.into()), cancels: self.link.cancels(), reply });
        let reply = answer.recv().map_err(|_| Failure::Other("The debugger is shutting down.".into()))??;
        typed::<Q>(reply)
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
        self.link.subscribers.lock().unwrap_or_else(PoisonError::into_inner).push(sender);
        receiver
    }

    /// Makes the long requests sent so far fail with `Cancelled` as soon as they can. Never waits.
    pub fn cancel(&self) {
        self.link.cancels.fetch_add(1, Ordering::Relaxed);
    }

    /// Has `hook` run before each attach touches its process. Only the first hook counts.
    pub fn before_attach(&self, hook: fn()) {
        self.link.before_attach.get_or_init(|| hook);
    }

    /// Kills a launched program, detaches from an attached one, and ends the engine's thread. Later requests fail.
    pub fn shut_down(&self) {
        self.cancel();
        let (done, ended) = mpsc::sync_channel(1);
        self.send(Order::ShutDown { done });
        // An error means that the thread had ended already.
        let _ = ended.recv();
    }

    /// If the thread has ended, the order is dropped, which its sender sees as a closed channel.
    fn send(&self, order: Order) {
        if self.orders.send(order).is_ok() {
            let _ = self.link.wake.write(1);
        }
    }
}

fn typed<Q: Query>(reply: Reply) -> Result<Q::Answer, Failure> {
    Q::answer(reply).ok_or_else(|| Failure::Other("The engine has answered another question.".into()))
}
