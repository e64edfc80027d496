//! The threads that run waves.
//!
//! The driver sits behind one lock. A worker takes a work-group out of it for a short turn, runs that without
//! the lock, and brings it back.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use nix::sys::eventfd::{EfdFlags, EventFd};

use crate::driver::Driver;

/// Fewer instructions than this, as in a single step, are run sooner than a worker would wake.
const WORTH_A_WORKER: u32 = 4096;
/// Waves that only wait for something, such as a stopped host, should not keep a core busy.
const DOZING_TURNS_BEFORE_A_NAP: u32 = 128;
const NAP: Duration = Duration::from_millis(1);

pub struct Workers {
    driver: Mutex<Driver>,
    work_arrived: Condvar,
    /// Workers have been woken, and have not yet run out of work. Changed only under the driver's lock.
    engaged: AtomicBool,
    bell: EventFd,
}

impl Workers {
    pub fn start(driver: Driver) -> io::Result<Arc<Workers>> {
        let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?;
        let workers = Arc::new(Workers {
            driver: Mutex::new(driver),
            work_arrived: Condvar::new(),
            engaged: false.into(),
            bell,
        });
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            let workers = workers.clone();
            thread::Builder::new().name("waves".into()).spawn(move || workers.work())?;
        }
        Ok(workers)
    }

    /// Rings when a worker has left news in the driver.
    pub fn bell(&self) -> &EventFd {
        &self.bell
    }

    pub fn lock_driver(&self) -> MutexGuard<'_, Driver> {
        self.driver.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sees to it that runnable waves run: a little on this thread if the workers are idle, the rest on them.
    pub fn get_going(&self, driver: &mut Driver) {
        let mut executed = 0;
        while executed < WORTH_A_WORKER && !self.engaged.load(Ordering::Relaxed) {
            let Some(mut turn) = driver.take_turn() else { break };
            turn.run();
            executed += turn.executed.max(1);
            driver.finish_turn(turn);
        }
        if driver.has_work() {
            self.engaged.store(true, Ordering::Relaxed);
            self.work_arrived.notify_one();
        }
    }

    fn work(&self) {
        let mut dozing_turns = 0;
        let mut driver = self.lock_driver();
        loop {
            let Some(mut turn) = driver.take_turn() else {
                self.engaged.store(driver.has_turns_out(), Ordering::Relaxed);
                driver = self.work_arrived.wait(driver).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let more_work = driver.has_work();
            drop(driver);
            if more_work {
                self.work_arrived.notify_one();
            }

            turn.run();
            dozing_turns = if turn.dozed { dozing_turns + 1 } else { 0 };
            if dozing_turns == DOZING_TURNS_BEFORE_A_NAP {
                dozing_turns = 0;
                thread::sleep(NAP);
            }

            driver = self.lock_driver();
            driver.finish_turn(turn);
            if driver.has_news() {
                self.bell.write(1).expect("the counter is far from full");
            }
        }
    }
}
