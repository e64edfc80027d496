//! Work on symbols that must not hold up the engine's thread: indexing, and fetching from debuginfod.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use wavebreak_api::{Event, Progress};
use wavebreak_symbols::Module;

use crate::bridge::Bridge;

/// Work that is done sooner is never mentioned.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// Smaller debug information is searched quickly enough without an index.
const WORTH_INDEXING: u64 = 16 << 20;
const PERCENT: u64 = 100;

pub struct Background {
    bridge: Arc<Bridge>,
    fetches: Option<Sender<Weak<Module>>>,
    has_fetched: Arc<AtomicBool>,
}

impl Background {
    pub fn new(bridge: Arc<Bridge>) -> Background {
        Background { bridge, fetches: None, has_fetched: Arc::default() }
    }

    /// Unpacks and indexes a large module with the processor time that nothing else wants.
    pub fn index(&self, module: &Arc<Module>) {
        let (size, is_packed) = module.debug_info_size();
        if size < if is_packed { WORTH_INDEXING / 4 } else { WORTH_INDEXING } {
            return;
        }
        let (alive, ended) = mpsc::channel();
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            let (module, alive) = (Arc::downgrade(module), alive.clone());
            spawn("indexer", move || {
                let index_one = || module.upgrade().is_some_and(|module| module.index_next_unit());
                // The first step unpacks the sections, which requests may be waiting for.
                index_one();
                lower_priority();
                while index_one() {}
                drop(alive);
            });
        }
        let (bridge, work) =
            (Arc::clone(&self.bridge), format!("Reading symbols from {}", short_name(module)));
        let module = Arc::downgrade(module);
        spawn("progress", move || {
            let fraction = || Ok(module.upgrade().map_or(1.0, |module| module.index_progress()));
            // This `fraction` cannot fail.
            let _ = report_until_ended(&bridge, &work, &ended, fraction);
        });
    }

    /// Waits for a module's debug information from debuginfod, for as long as `keep_waiting` allows.
    pub fn fetch_now(&self, module: &Arc<Module>, keep_waiting: impl Fn() -> Result<()>) -> Result<()> {
        let (alive, ended) = mpsc::channel();
        let fetched = Arc::clone(module);
        spawn("debuginfod", move || {
            fetched.fetch_debug_info();
            drop(alive);
        });
        let work = format!("Fetching debug information for {}", short_name(module));
        report_until_ended(&self.bridge, &work, &ended, || keep_waiting().map(|()| 0.0))
    }

    /// Has a library's debug information fetched in its turn; `take_fetched` tells when some has come.
    pub fn fetch_later(&mut self, module: &Arc<Module>) {
        let start = || {
            let (sender, queue) = mpsc::channel::<Weak<Module>>();
            let (bridge, has_fetched) = (Arc::clone(&self.bridge), Arc::clone(&self.has_fetched));
            spawn("debuginfod", move || {
                let modules = queue.into_iter().filter_map(|module| module.upgrade());
                for module in modules.filter(|module| module.fetch_debug_info()) {
                    has_fetched.store(true, Ordering::Release);
                    let _ = bridge.wake.write(1);
                    bridge.emit(Event::Notice(format!("Fetched debug information for {}.", module.name())));
                }
            });
            sender
        };
        // If the thread could not start, the library stays as it is.
        let _ = self.fetches.get_or_insert_with(start).send(Arc::downgrade(module));
    }

    pub fn take_fetched(&self) -> bool {
        self.has_fetched.swap(false, Ordering::Acquire)
    }
}

/// Reports progress until every sender of `ended` has gone, or `fraction` fails.
fn report_until_ended(
    bridge: &Bridge,
    work: &str,
    ended: &Receiver<()>,
    fraction: impl Fn() -> Result<f64>,
) -> Result<()> {
    let (mut reported, mut outcome) = (None, Ok(()));
    while outcome.is_ok() && ended.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        outcome = fraction().map(|fraction| {
            let done = (fraction * PERCENT as f64) as u64;
            if reported.replace(done) != Some(done) {
                bridge.emit(Event::Progress(Some(Progress { work: work.into(), done, total: PERCENT })));
            }
        });
    }
    if reported.is_some() {
        bridge.emit(Event::Progress(None));
    }
    outcome
}

/// All of this work is optional, so a thread that cannot be had is no error.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    let _ = thread::Builder::new().name(name.into()).spawn(work);
}

#[allow(unsafe_code)]
fn lower_priority() {
    const NICENESS: i32 = 10;
    // SAFETY: it takes no pointers, and on Linux it concerns only the calling thread.
    unsafe { libc::nice(NICENESS) };
}

fn short_name(module: &Module) -> impl std::fmt::Display {
    Path::new(module.name()).file_name().unwrap_or_default().display()
}
