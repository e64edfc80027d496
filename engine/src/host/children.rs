//! The children of a process that are followed, until each is a process of its own.

use std::collections::BTreeSet;

use anyhow::Result;
use nix::sys::ptrace as trace;
use nix::unistd::Pid;

use super::mailbox;
use super::ptrace::{self, Pace, Status};

#[derive(Default)]
pub struct Children {
    /// Those of a vfork. Their parent cannot even be stopped until they execute a program or end,
    /// so they are never held up.
    borrowers: BTreeSet<Pid>,
    /// Stopped, each with a memory of its own.
    pub ready: Vec<Pid>,
}

impl Children {
    pub fn lend_memory_to(&mut self, child: Pid) -> Result<()> {
        self.borrowers.insert(child);
        Ok(ptrace::resume(child, Pace::Run, None)?)
    }

    pub fn is_borrower(&self, tid: Pid) -> bool {
        self.borrowers.contains(&tid)
    }

    pub fn note(&mut self, borrower: Pid, status: Status) -> Result<()> {
        match status {
            Status::Ended(_) => drop(self.borrowers.remove(&borrower)),
            Status::Event(libc::PTRACE_EVENT_EXEC) => self.ready.extend(self.borrowers.take(&borrower)),
            Status::Event(libc::PTRACE_EVENT_CLONE | libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK) => {
                let grandchild = Pid::from_raw(trace::getevent(borrower)? as i32);
                mailbox::next_of(grandchild);
                trace::detach(grandchild, None)?;
                ptrace::resume(borrower, Pace::Run, None)?;
            }
            Status::Signal(signal) => ptrace::resume(borrower, Pace::Run, Some(signal))?,
            Status::Event(_) | Status::Syscall => ptrace::resume(borrower, Pace::Run, None)?,
        }
        Ok(())
    }

    /// For when the parent has ended or is let go.
    pub fn await_borrowers(&mut self) {
        while let Some(&borrower) = self.borrowers.first() {
            if mailbox::next_of(borrower).is_none_or(|status| self.note(borrower, status).is_err()) {
                self.borrowers.remove(&borrower);
            }
        }
    }

    pub fn kill(&mut self) {
        let Children { borrowers, ready } = std::mem::take(self);
        borrowers.into_iter().chain(ready).for_each(mailbox::kill_child);
    }
}
