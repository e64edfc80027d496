//! The engine's one thread.
//!
//! It launches, traces, waits and calls the debug library, because the GPU driver takes debug
//! calls only from the thread that is the tracer.

use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use nix::poll::{PollFd, PollFlags, ppoll};
use wavebreak_api::{Failure, Reply, Request};

use crate::bridge::Bridge;
use crate::debugger::Debugger;
use crate::handle::Config;
use crate::host::{ChildSignal, mailbox};
use crate::linger;
use crate::rescue::Precautions;
use crate::shared::Shared;

const GLANCE_AT_PRINTER: Duration = Duration::from_millis(5);

pub enum Order {
    Serve { request: Box<Request>, cancels: u64, reply: SyncSender<Result<Reply, Failure>> },
    ShutDown { done: SyncSender<()> },
}

pub fn run(config: Config, bridge: Arc<Bridge>, inbox: &Receiver<Order>, mut children: ChildSignal) {
    let mut debugger = Debugger::new(Shared::new(config, Arc::clone(&bridge)));
    let mut precautions = Precautions::default();
    loop {
        let order = match inbox.try_recv() {
            Ok(order) => Some(order),
            Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) if waits_for_printer(&debugger, &bridge) => {
                let Ok(order) = inbox.recv_timeout(GLANCE_AT_PRINTER) else { continue };
                Some(order)
            }
            Err(TryRecvError::Empty) => wait(&mut debugger, inbox, &bridge, &mut children, &mut precautions),
        };
        match order {
            Some(Order::Serve { request, cancels, reply }) => {
                debugger.shared.begin_request(cancels);
                let answer = contain_panic(|| request.dispatch(&mut debugger));
                debugger.heed_library_failure();
                debugger.report_warnings();
                // The caller may have gone.
                let _ = reply.send(answer.map_err(Failure::from));
            }
            Some(Order::ShutDown { done }) => {
                // Dropping it would do this too, but the caller need not wait while symbols are freed.
                debugger.dismiss_all();
                let _ = done.send(());
                return;
            }
            None => {}
        }
        if let Err(error) = contain_panic(|| debugger.advance()) {
            debugger.recover(&error);
        }
    }
}

/// As a program waits that writes to a full pipe. An interrupt does not.
fn waits_for_printer(debugger: &Debugger, bridge: &Bridge) -> bool {
    bridge.listeners.are_behind() && debugger.run.as_ref().is_some_and(|run| !run.is_interrupted())
}

/// Returns once there is an order, or anything else to do.
fn wait(
    debugger: &mut Debugger,
    inbox: &Receiver<Order>,
    bridge: &Bridge,
    children: &mut ChildSignal,
    precautions: &mut Precautions,
) -> Option<Order> {
    let deadline = debugger.deadline();
    let is_busy = deadline.is_some_and(|deadline| deadline <= Instant::now());
    let has_news = || is_busy || (debugger.run.is_some() && mailbox::has_news());
    let soon = linger::briefly(|| inbox.try_recv().ok().map(Some).or_else(|| has_news().then_some(None)));
    if soon.is_some() {
        if linger::is_paying() && debugger.has_few_threads() {
            children.hush();
        }
    } else if !children.unhush() {
        precautions.during(debugger, |debugger| sleep(debugger, deadline, bridge, children));
    }
    soon.flatten()
}

/// Waits for a request, a child's change of state, a GPU event or the run's next deadline.
fn sleep(debugger: &Debugger, deadline: Option<Instant>, bridge: &Bridge, children: &mut ChildSignal) {
    let timeout = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).into());
    let notifiers = debugger.family_processes().filter_map(|process| Some(process.gpu.as_ref()?.notifier()));
    let mut sources: Vec<PollFd> = [bridge.wake.as_fd(), children.as_fd()]
        .into_iter()
        .chain(notifiers)
        .map(|source| PollFd::new(source, PollFlags::POLLIN))
        .collect();
    // An interrupted wait is one more spurious wake-up.
    let _ = ppoll(&mut sources, timeout, None);
    let [requested, child_changed] = [0, 1].map(|index| sources[index].any() == Some(true));
    if requested {
        let _ = bridge.wake.read();
    }
    if child_changed {
        children.clear();
    }
}

/// A bug of ours costs one request, never the debugged program.
fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(anyhow!("Internal error in wavebreak, please report it: {}", message.unwrap_or("unknown")))
    })
}
