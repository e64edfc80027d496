//! Sorts the kernel's reports by process. A wait gives whatever any traced thread has done, so
//! what belongs to another process is kept here until that one asks.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal::SIGKILL, kill};
use nix::unistd::Pid;

use super::ptrace::{self, Pace, Status, Wait};
use crate::linger;

// The kernel, too, keeps these reports for each tracing thread.
thread_local! {
    static KEPT: RefCell<Vec<(Pid, Status)>> = const { RefCell::new(Vec::new()) };
    /// Up while the kernel may have a report. To ask when it has none costs a look at every thread.
    static FLAG: Arc<AtomicBool> = Arc::default();
    /// No SIGCHLD tells of a stop, so the flag says nothing.
    static IS_POLLED: Cell<bool> = const { Cell::new(false) };
    static HAS_NEW_MAIL: Cell<bool> = const { Cell::new(false) };
}

/// For the handler of SIGCHLD to raise.
pub fn flag() -> Arc<AtomicBool> {
    FLAG.with(Arc::clone)
}

pub(super) fn is_polled() -> bool {
    IS_POLLED.get()
}

pub(super) fn set_polled(is_polled: bool) {
    if IS_POLLED.replace(is_polled) {
        FLAG.with(|flag| flag.store(true, Ordering::SeqCst));
    }
}

/// Whether `next` may have something new.
pub fn has_news() -> bool {
    if !is_polled() {
        return FLAG.with(|flag| flag.load(Ordering::SeqCst));
    }
    let report = ptrace::wait(None, Wait::Poll).ok().flatten();
    report.inspect(|&report| KEPT.with_borrow_mut(|kept| kept.push(report))).is_some()
}

/// The next change among the threads that `is_wanted`.
pub fn next(is_wanted: impl Fn(Pid) -> bool, wait: Wait) -> nix::Result<Option<(Pid, Status)>> {
    if let Some(report) = take_kept(&is_wanted) {
        return Ok(Some(report));
    }
    loop {
        if matches!(wait, Wait::Poll) && !FLAG.with(|flag| flag.swap(false, Ordering::SeqCst)) && !is_polled()
        {
            return Ok(None);
        }
        let report = ptrace::wait(None, wait);
        if report != Ok(None) {
            FLAG.with(|flag| flag.store(true, Ordering::SeqCst));
        }
        match report? {
            Some(report) if !is_wanted(report.0) => {
                KEPT.with_borrow_mut(|kept| kept.push(report));
                HAS_NEW_MAIL.set(true);
            }
            report => return Ok(report),
        }
    }
}

/// Waits for the next change of one thread.
pub fn next_of(tid: Pid) -> Option<Status> {
    let report = take_kept(|other| other == tid).or_else(|| ptrace::wait(Some(tid), Wait::Block).ok()?);
    report.map(|(_, status)| status)
}

/// The next change of one thread, if that comes at once.
pub fn look_briefly_for(tid: Pid) -> Option<Status> {
    let look = || ptrace::wait(Some(tid), Wait::Poll).ok()?;
    take_kept(|other| other == tid).or_else(|| linger::briefly(look)).map(|(_, status)| status)
}

/// Whether a report has been kept since the last call. No SIGCHLD will tell of it again.
pub fn take_new_mail() -> bool {
    HAS_NEW_MAIL.take()
}

/// Ends a child that has one thread.
pub fn kill_child(child: Pid) {
    let _ = kill(child, SIGKILL);
    while next_of(child).is_some_and(|status| !matches!(status, Status::Ended(_))) {
        let _ = ptrace::resume(child, Pace::Run, None);
    }
}

/// Once a program has been killed: a child whose birth it never reported would stay stopped for ever.
pub fn kill_unclaimed() {
    let is_newborn = |report: &mut (Pid, Status)| report.1 == Status::Event(libc::PTRACE_EVENT_STOP);
    let newborn: Vec<_> = KEPT.with_borrow_mut(|kept| kept.extract_if(.., is_newborn).collect());
    newborn.into_iter().for_each(|(child, _)| kill_child(child));
}

fn take_kept(is_wanted: impl Fn(Pid) -> bool) -> Option<(Pid, Status)> {
    KEPT.with_borrow_mut(|kept| {
        kept.iter().position(|&(tid, _)| is_wanted(tid)).map(|index| kept.remove(index))
    })
}
