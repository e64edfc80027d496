//! The engine's thread in this process, and the way to it.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use anyhow::Context;
use wavebreak_api::{Failure, Reply, Request};

use crate::bridge::Bridge;
use crate::event_loop::{self, Order};
use crate::handle::{Backend, Config, Engine, Listeners};
use crate::host::ChildSignal;
use crate::linger;

/// Deeply nested types and expressions are walked by recursion.
const STACK_SIZE: usize = 64 << 20;

struct Local {
    orders: Sender<Order>,
    bridge: Arc<Bridge>,
}

impl Engine {
    pub fn start(config: Config) -> anyhow::Result<Engine> {
        Local::start(config).map(Engine::of)
    }
}

impl Local {
    fn start(config: Config) -> anyhow::Result<Local> {
        let bridge = Arc::new(Bridge::new()?);
        let (report, installed) = mpsc::sync_channel(1);
        let (orders, inbox) = mpsc::channel();
        let engine_bridge = Arc::clone(&bridge);
        std::thread::Builder::new()
            .name(Engine::THREAD_NAME.into())
            .stack_size(STACK_SIZE)
            .spawn(move || match ChildSignal::install() {
                Ok(children) => {
                    drop(report);
                    event_loop::run(config, engine_bridge, &inbox, children);
                }
                Err(error) => drop(report.send(error)),
            })
            .context("cannot start the engine's thread")?;
        match installed.recv() {
            Ok(error) => Err(error).context("cannot watch for child processes"),
            Err(_) => Ok(Local { orders, bridge }),
        }
    }

    /// If the thread has ended, the order is dropped, which its sender sees as a closed channel.
    fn send(&self, order: Order) {
        if self.orders.send(order).is_ok() {
            let _ = self.bridge.wake.write(1);
        }
    }
}

impl Backend for Local {
    fn serve(&self, request: Request) -> Result<Reply, Failure> {
        let (reply, answer) = mpsc::sync_channel(1);
        self.send(Order::Serve { request: Box::new(request), cancels: self.bridge.cancels(), reply });
        let prompt = linger::briefly(|| answer.try_recv().ok());
        prompt
            .map_or_else(|| answer.recv(), Ok)
            .map_err(|_| Failure::Other("The debugger is shutting down.".into()))?
    }

    fn listeners(&self) -> &Listeners {
        &self.bridge.listeners
    }

    fn cancel(&self) {
        self.bridge.cancel();
    }

    fn before_attach(&self, hook: fn()) {
        self.bridge.before_attach.get_or_init(|| hook);
    }

    fn shut_down(&self) {
        self.cancel();
        let (done, ended) = mpsc::sync_channel(1);
        self.send(Order::ShutDown { done });
        // An error means that the thread had ended already.
        let _ = ended.recv();
    }
}
