//! The threads of one traced process: which run, and what each has stopped for.
//!
//! This only keeps the books. What a stop means is decided in `run`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::ptrace as trace;
use nix::sys::signal::{Signal::SIGKILL, kill};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;
use wavebreak_api::{Exit, TaskNumber, ThreadInfo};

use super::children::Children;
use super::debug_registers::{self, Slot};
use super::mailbox;
use super::ptrace::{self, Pace, Status, Wait};
use super::system_calls;
use super::thread::{Fork, Halt, Thread};
use crate::task::TaskNumbers;

/// To find a report of any thread, the kernel goes through them all.
pub const MANY_THREADS: usize = 32;

/// A thread has come or gone.
pub enum Change {
    Started(TaskNumber, ThreadInfo),
    Exited(TaskNumber, ThreadInfo),
}

pub struct Threads {
    pub pid: Pid,
    table: BTreeMap<Pid, Thread>,
    by_number: FxHashMap<TaskNumber, Pid>,
    numbers: TaskNumbers,
    /// Taken from the table, but not yet reported dead.
    exiting: BTreeSet<Pid>,
    /// New threads whose first stop came before their creator's report. One that a called function
    /// creates is never reported.
    adopted_early: BTreeSet<Pid>,
    /// What every thread's debug registers hold.
    slots: Vec<Slot>,
    /// How a thread runs when it is not stepped.
    pub usual_pace: Pace,
    pub changes: Vec<Change>,
    pub children: Children,
    /// The first thread has ended before the others, as by `pthread_exit`, since this was last cleared.
    pub first_has_left: bool,
    /// Set once the whole process has ended.
    pub exit: Option<Exit>,
    /// They are from a core file, so there is nothing to wait for or to kill.
    pub(super) is_recorded: bool,
}

impl Threads {
    /// `pid` is traced and stopped.
    pub fn new(pid: Pid, numbers: TaskNumbers) -> Threads {
        let mut threads = Threads::none(pid, numbers);
        threads.add(pid);
        threads
    }

    pub(super) fn none(pid: Pid, numbers: TaskNumbers) -> Threads {
        Threads {
            pid,
            table: BTreeMap::new(),
            by_number: FxHashMap::default(),
            numbers,
            exiting: BTreeSet::new(),
            adopted_early: BTreeSet::new(),
            slots: Vec::new(),
            usual_pace: Pace::Run,
            changes: Vec::new(),
            children: Children::default(),
            first_has_left: false,
            exit: None,
            is_recorded: false,
        }
    }

    pub fn count(&self) -> usize {
        self.table.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Thread> {
        self.table.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.table.values_mut()
    }

    pub fn get(&mut self, tid: Pid) -> Result<&mut Thread> {
        self.table.get_mut(&tid).with_context(|| format!("The thread with LWP {tid} has ended."))
    }

    pub fn has(&self, number: TaskNumber) -> bool {
        let thread = self.by_number.get(&number).and_then(|tid| self.table.get(tid));
        thread.is_some_and(|thread| thread.number == number)
    }

    pub fn numbered(&mut self, number: TaskNumber) -> Result<&mut Thread> {
        let thread = self.by_number.get(&number).and_then(|tid| self.table.get_mut(tid));
        thread.filter(|thread| thread.number == number).with_context(|| format!("Unknown thread {number}."))
    }

    pub fn are_watching(&self) -> bool {
        !self.slots.is_empty()
    }

    /// Sets what stops every thread, beside sites. If that changes, all threads are left stopped.
    pub fn set_traps(&mut self, slots: Vec<Slot>, at_syscalls: bool) -> Result<()> {
        let pace = if at_syscalls { Pace::ToSyscall } else { Pace::Run };
        if (&slots, pace) == (&self.slots, self.usual_pace) {
            return Ok(());
        }
        self.stop_all()?;
        (self.slots, self.usual_pace) = (slots, pace);
        let programmed = self.table.values_mut().try_for_each(|thread| thread.set_slots(&self.slots));
        programmed.context("The processor cannot watch that address")
    }

    /// Takes note of everything that has happened, without waiting.
    pub fn collect(&mut self) -> Result<()> {
        while !self.is_recorded && self.exit.is_none() && self.note_next(Wait::Poll)? {}
        Ok(())
    }

    /// Stops every thread. Those that stop for a reason of their own meanwhile keep it as their `halt`.
    pub fn stop_all(&mut self) -> Result<()> {
        let running: Vec<Pid> =
            self.iter().filter(|thread| thread.is_running()).map(|thread| thread.tid).collect();
        for &tid in &running {
            // A thread that is gone is about to be reported so.
            let _ = trace::interrupt(tid);
        }
        running.into_iter().try_for_each(|tid| self.await_stop(tid))
    }

    /// Waits for all threads at once: one that ends or executes a program waits for us to reap the others.
    pub(super) fn await_stop(&mut self, tid: Pid) -> Result<()> {
        while self.exit.is_none() && self.table.get(&tid).is_some_and(Thread::is_running) {
            let own = (self.table.len() > MANY_THREADS).then(|| mailbox::look_briefly_for(tid)).flatten();
            match own {
                Some(status) => self.note_unless_killed(tid, status)?,
                None => drop(self.note_next(Wait::Block)?),
            }
        }
        Ok(())
    }

    pub fn unjudged_forks(&self) -> impl Iterator<Item = Fork> {
        self.iter()
            .filter_map(|thread| if let Some(Halt::Forked(fork)) = thread.halt { Some(fork) } else { None })
    }

    /// Whether the program's threads have been killed, by its end or by its executing another, although
    /// that may be unreported yet. Stops every thread.
    pub fn are_dying(&mut self) -> bool {
        // Only a kill takes a thread out of its stop, and on to the stop before its exit.
        let is_leaving = |thread: &Thread| match trace::getsiginfo(thread.tid) {
            Ok(stop) => stop.si_signo == libc::SIGTRAP && stop.si_code >> 8 == libc::PTRACE_EVENT_EXIT,
            Err(error) => error == Errno::ESRCH,
        };
        !self.is_recorded
            && (self.stop_all().is_err()
                || self.table.is_empty()
                || self.have_executed()
                || self.iter().any(is_leaving))
    }

    /// For threads that are dying. Returns whether the process goes on, with another program.
    pub fn await_successor(&mut self) -> bool {
        while self.exit.is_none() && !self.have_executed() && self.note_next(Wait::Block).is_ok() {}
        self.have_executed()
    }

    fn have_executed(&self) -> bool {
        self.table.get(&self.pid).is_some_and(|first| first.halt == Some(Halt::Executed))
    }

    /// For a process that is known to be ending.
    pub fn await_exit(&mut self) {
        while !self.is_recorded && self.exit.is_none() && self.note_next(Wait::Block).is_ok() {}
        self.exit.get_or_insert(Exit::Killed);
    }

    pub fn kill(&mut self) {
        let mut unreleased: Vec<_> = self.unjudged_forks().map(|fork| fork.child).collect();
        unreleased
            .extend(self.take_lodgers().into_iter().flat_map(|lodgers| lodgers.table.into_keys().rev()));
        if !self.is_recorded && self.exit.is_none() && kill(self.pid, SIGKILL).is_ok() {
            self.await_exit();
        }
        // Lodgers, and children that were forked but not yet let go, would stay stopped for ever.
        unreleased.into_iter().for_each(mailbox::kill_child);
        self.children.kill();
        self.exit = Some(Exit::Killed);
    }

    /// Returns whether there was anything to note.
    fn note_next(&mut self, wait: Wait) -> Result<bool> {
        let Some((tid, status)) =
            mailbox::next(|tid| self.claims(tid), wait).context("Lost track of the program")?
        else {
            return Ok(false);
        };
        self.note_unless_killed(tid, status).map(|()| true)
    }

    fn note_unless_killed(&mut self, tid: Pid, status: Status) -> Result<()> {
        match self.note(tid, status) {
            // It was killed in mid-report, and its end comes next.
            Err(error) if error.downcast_ref() == Some(&Errno::ESRCH) => Ok(()),
            result => result,
        }
    }

    fn note(&mut self, tid: Pid, status: Status) -> Result<()> {
        let halt = match status {
            _ if self.children.is_borrower(tid) => return self.children.note(tid, status),
            Status::Ended(exit) => {
                self.exiting.remove(&tid);
                self.remove(tid);
                if tid == self.pid {
                    self.exit = Some(exit);
                }
                return Ok(());
            }
            // From here on it cannot be stopped. The first thread lingers until all others have ended.
            Status::Event(libc::PTRACE_EVENT_EXIT) => {
                self.exiting.insert(tid);
                self.remove(tid);
                let ends_alone =
                    || ptrace::registers(tid).is_ok_and(|it| it.orig_rax == libc::SYS_exit as u64);
                self.first_has_left |= tid == self.pid && ends_alone();
                return Ok(ptrace::resume(tid, Pace::Run, None)?);
            }
            // A lodger has moved out.
            Status::Event(libc::PTRACE_EVENT_EXEC) if tid != self.pid => {
                self.remove(tid);
                return Ok(ptrace::detach(tid, None)?);
            }
            Status::Event(libc::PTRACE_EVENT_EXEC) => {
                // Whichever thread it was, it is now the only one, under the process's own id.
                self.table.retain(|&other, thread| other == tid || thread.is_lodger);
                if !self.table.contains_key(&tid) {
                    self.add(tid);
                }
                self.slots.clear();
                self.get(tid)?.note_exec();
                Some(Halt::Executed)
            }
            _ if !self.table.contains_key(&tid) => {
                self.adopted_early.insert(tid);
                return self.adopt(tid);
            }
            Status::Event(libc::PTRACE_EVENT_VFORK_DONE) => Some(Halt::VforkDone),
            Status::Event(
                event @ (libc::PTRACE_EVENT_CLONE | libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK),
            ) => self.note_offspring(tid, event)?,
            Status::Event(_) => None,
            Status::Syscall => Some(Halt::Syscall {
                number: ptrace::registers(tid)?.orig_rax as u32,
                returned: !system_calls::is_under_way(tid)?,
            }),
            Status::Signal(signal) if self.get(tid)?.sent == Some(signal) => {
                let thread = self.get(tid)?;
                thread.state.signal = thread.sent.take();
                None
            }
            Status::Signal(signal) => Some(Halt::of_signal(tid, signal)?),
        };
        let thread = self.get(tid)?;
        if matches!(halt, Some(Halt::Stepped | Halt::Watch)) && !thread.slots.is_empty() {
            thread.watch_hits = debug_registers::take_hits(tid, &thread.slots)?;
        }
        thread.pace = None;
        thread.halt = halt;
        // The kernel is sure to look at the restart code only after these stops.
        if matches!(halt, None | Some(Halt::Signal(_) | Halt::Keyboard)) {
            system_calls::restart_if_interrupted(tid)?;
        }
        thread.end_detour()
    }

    fn note_offspring(&mut self, creator: Pid, event: i32) -> Result<Option<Halt>> {
        let new = Pid::from_raw(trace::getevent(creator)? as i32);
        if self.adopted_early.remove(&new) {
            return Ok(None);
        }
        if mailbox::next_of(new) != Some(Status::Event(libc::PTRACE_EVENT_STOP)) {
            // It was killed at birth.
            ptrace::resume(new, Pace::Run, None)?;
            return Ok(None);
        }
        if self.is_own(new) {
            return self.adopt(new).map(|()| None);
        }
        let is_vfork = event == libc::PTRACE_EVENT_VFORK;
        if !is_vfork && system_calls::has_shared_memory(creator)? {
            self.adopt(new)?;
            self.get(new)?.is_lodger = true;
            return Ok(None);
        }
        Ok(Some(Halt::Forked(Fork { child: new, shares_memory: is_vfork, is_announced: false })))
    }

    pub(super) fn take_lodgers(&mut self) -> Option<Threads> {
        let table: BTreeMap<_, _> = self.table.extract_if(.., |_, thread| thread.is_lodger).collect();
        let first = *table.keys().next()?;
        Some(Threads { table, ..Threads::none(first, self.numbers.clone()) })
    }

    /// Whether the reports about `tid` are ours to take.
    fn claims(&self, tid: Pid) -> bool {
        let is_known = self.table.contains_key(&tid) || self.exiting.contains(&tid) || tid == self.pid;
        is_known || self.children.is_borrower(tid) || self.is_own(tid)
    }

    fn is_own(&self, tid: Pid) -> bool {
        std::path::Path::new(&format!("/proc/{}/task/{tid}", self.pid)).exists()
    }

    /// Takes in a new thread, which is at its first stop.
    fn adopt(&mut self, tid: Pid) -> Result<()> {
        let slots = self.slots.clone();
        let thread = self.add(tid);
        thread.set_slots(&slots)?;
        let change = Change::Started(thread.number, thread.info());
        self.changes.push(change);
        Ok(())
    }

    pub(super) fn add(&mut self, tid: Pid) -> &mut Thread {
        let number = self.numbers.next();
        self.by_number.insert(number, tid);
        self.table.entry(tid).insert_entry(Thread::new(number, tid)).into_mut()
    }

    fn remove(&mut self, tid: Pid) {
        if let Some(mut thread) = self.table.remove(&tid).filter(|_| tid != self.pid) {
            self.by_number.remove(&thread.number);
            self.changes.push(Change::Exited(thread.number, thread.info()));
        }
    }
}
