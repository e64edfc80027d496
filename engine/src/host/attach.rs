//! Takes hold of every thread of a process that is already running.

use std::fs;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::errno::Errno;
use nix::sys::ptrace::{self as trace, Options};
use nix::unistd::{Pid, gettid};

use super::launch::WHILE_RUNNING;
use super::ptrace::Pace;
use super::threads::Threads;
use crate::ProcStatus;

/// The process is not ours to end, whatever becomes of us.
const WHILE_ATTACHED: Options = WHILE_RUNNING.difference(Options::PTRACE_O_EXITKILL);

/// The process that `id` names, or has a thread of that id, if nothing evident keeps us from tracing it.
pub fn attachable(id: u32) -> Result<Pid> {
    let process = i32::try_from(id).ok().and_then(|id| ProcStatus::of(Pid::from_raw(id)).process());
    let pid = process.with_context(|| format!("There is no process {id}."))?;
    ensure!(pid != Pid::this(), "Process {pid} is this debugger.");
    ensure!(
        ProcStatus::of(pid).is_alive(),
        "Cannot attach to process {pid}: it has ended, or its first thread has."
    );
    ensure_untraced(pid)?;
    Ok(pid)
}

pub fn refusal(pid: Pid) -> anyhow::Error {
    anyhow!("Cannot attach to process {pid}: {}.", crate::diagnosis::attach_refusal(pid))
}

impl Threads {
    /// Traces and stops them all. Whatever happens, those that are in the table are traced.
    pub fn seize_all(&mut self) -> Result<()> {
        trace::seize(self.pid, WHILE_ATTACHED).map_err(|_| refusal(self.pid))?;
        self.get(self.pid)?.pace = Some(Pace::Run);
        // A thread that we do not have yet can start others, of which we are not told.
        loop {
            let seized = self.seize_unknown();
            self.stop_all()?;
            ensure!(self.exit.is_none(), "Process {} has just ended.", self.pid);
            if seized? == 0 {
                return Ok(());
            }
        }
    }

    /// Returns how many there were.
    fn seize_unknown(&mut self) -> Result<usize> {
        let entries = fs::read_dir(format!("/proc/{}/task", self.pid))?.flatten();
        let listed = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw));
        let unknown: Vec<Pid> = listed.filter(|&tid| self.get(tid).is_err()).collect();
        let mut count = 0;
        for tid in unknown {
            match trace::seize(tid, WHILE_ATTACHED) {
                Ok(()) => {
                    self.add(tid).pace = Some(Pace::Run);
                    count += 1;
                }
                // It is ending, or else a thread of ours has started it, and is about to say so.
                Err(Errno::ESRCH | Errno::EPERM)
                    if ProcStatus::of(tid).tracer().is_none_or(|tracer| tracer == gettid()) => {}
                Err(error) => return ensure_untraced(tid).and(Err(error.into())),
            }
        }
        Ok(count)
    }
}

fn ensure_untraced(tid: Pid) -> Result<()> {
    let Some(tracer) = ProcStatus::of(tid).tracer() else { return Ok(()) };
    let owner = ProcStatus::of(tracer).process().unwrap_or(tracer);
    let status = ProcStatus::of(owner);
    let name = status.field("Name").unwrap_or_default();
    bail!("Cannot attach to process {tid}: process {owner} ({name}) traces it, and must detach first.")
}
