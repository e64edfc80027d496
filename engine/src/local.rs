//! The engine's thread in this process, and the way to it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use nix::sys::eventfd::{EfdFlags, EventFd};
use wavebreak_api::{Event, Failure, Reply, Request};

use crate::event_loop;
use crate::handle::{Backend, Config, Engine, Listeners};
use crate::host::ChildSignal;
use crate::linger;

/// Deeply nested types and expressions are walked by recursion.
const STACK_SIZE: usize = 64 << 20;

pub struct Local {
    orders: Sender<Order>,
    link: Arc<Link>,
}

pub enum Order {
    Serve { request: Box<Request>, cancels: u64, reply: SyncSender<Result<Reply, Failure>> },
    ShutDown { done: SyncSender<()> },
}

/// What the handles and the engine's thread share.
pub struct Link {
    pub wake: EventFd,
    listeners: Listeners,
    /// How often `cancel` has been called. A request is cancelled once this has moved on.
    cancels: AtomicU64,
    pub before_attach: OnceLock<fn()>,
}

impl Link {
    pub fn emit(&self, event: Event) {
        self.listeners.emit(&event);
    }

    pub fn cancels(&self) -> u64 {
        self.cancels.load(Ordering::Relaxed)
    }
}

/// Tells work that no request stands directly behind that the user wants it to end.
#[derive(Clone)]
pub struct Cancellation(pub Arc<Link>);

impl Cancellation {
    /// Tells whether the user has cancelled since this call.
    pub fn watch(&self) -> impl Fn() -> bool {
        let before = self.0.cancels();
        move || self.0.cancels() != before
    }
}

impl Local {
    pub fn start(config: Config) -> anyhow::Result<Local> {
        let wake = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        let (listeners, cancels, before_attach) = Default::default();
        let link = Arc::new(Link { wake, listeners, cancels, before_attach });
        let (report, installed) = mpsc::sync_channel(1);
        let (orders, inbox) = mpsc::channel();
        let engine_link = Arc::clone(&link);
        std::thread::Builder::new()
            .name(Engine::THREAD_NAME.into())
            .stack_size(STACK_SIZE)
            .spawn(move || match ChildSignal::install() {
                Ok(children) => {
                    drop(report);
                    event_loop::run(config, engine_link, &inbox, children);
                }
                Err(error) => drop(report.send(error)),
            })
            .context("cannot start the engine's thread")?;
        match installed.recv() {
            Ok(error) => Err(error).context("cannot watch for child processes"),
            Err(_) => Ok(Local { orders, link }),
        }
    }

    /// If the thread has ended, the order is dropped, which its sender sees as a closed channel.
    fn send(&self, order: Order) {
        if self.orders.send(order).is_ok() {
            let _ = self.link.wake.write(1);
        }
    }
}

impl Backend for Local {
    fn serve(&self, request: Request) -> Result<Reply, Failure> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.send(Order::Serve { request: Box::new(request), cancels: self.link.cancels(), reply });
        let prompt = linger::briefly(|| answer.try_recv().ok());
        prompt
            .map_or_else(|| answer.recv(), Ok)
            .map_err(|_| Failure::Other("The debugger is shutting down.".into()))?
    }

    fn listeners(&self) -> &Listeners {
        &self.link.listeners
    }

    fn cancel(&self) {
        self.link.cancels.fetch_add(1, Ordering::Relaxed);
    }

    fn before_attach(&self, hook: fn()) {
        self.link.before_attach.get_or_init(|| hook);
    }

    fn shut_down(&self) {
        self.cancel();
        let (done, ended) = mpsc::sync_channel(1);
        self.send(Order::ShutDown { done });
        // An error means that the thread had ended already.
        let _ = ended.recv();
    }
}
