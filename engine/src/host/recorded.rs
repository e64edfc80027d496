//! The registers of a thread, be it traced or from a core file.

use std::rc::Rc;

use anyhow::{Context, Result};
use nix::unistd::Pid;
use wavebreak_api::Signal;

use super::machine::word_at;
use super::ptrace;
use super::thread::Thread;
use super::threads::Threads;
use crate::task::TaskNumbers;

#[derive(Clone)]
pub struct RecordedThread {
    pub tid: u32,
    pub signal: Option<Signal>,
    /// The bytes of `user_regs_struct`.
    pub general: Vec<u8>,
    /// The `xsave` area, or as much of it as there is.
    pub extended: Vec<u8>,
}

impl Threads {
    /// Numbered as they were while they lived, as far as their ids tell.
    pub fn recorded(pid: u32, name: &str, recorded: &[Rc<RecordedThread>], numbers: TaskNumbers) -> Threads {
        let mut threads = Threads::none(Pid::from_raw(pid as i32), numbers);
        threads.is_recorded = true;
        let mut in_order = recorded.to_vec();
        in_order.sort_by_key(|thread| thread.tid.wrapping_sub(pid));
        for recorded in in_order {
            let thread = threads.add(Pid::from_raw(recorded.tid as i32));
            (thread.given_name, thread.recorded) = (Some(name.into()), Some(Rc::clone(&recorded)));
        }
        threads
    }
}

impl Thread {
    pub fn has_id(&self, tid: u32) -> bool {
        self.tid.as_raw() as u32 == tid
    }

    /// The bytes of `user_regs_struct`.
    pub fn general_state(&self) -> Result<Vec<u8>> {
        if let Some(recorded) = &self.recorded {
            return Ok(recorded.general.clone());
        }
        ptrace::general_state(self.tid)
            .with_context(|| format!("Cannot read the registers of LWP {}", self.tid))
    }

    pub(super) fn general_register(&self, offset: usize) -> Result<u64> {
        Ok(word_at(&self.general_state()?, offset))
    }

    pub fn record(&self) -> Result<RecordedThread> {
        Ok(RecordedThread {
            tid: self.tid.as_raw() as u32,
            signal: self.state.signal,
            general: self.general_state()?,
            extended: ptrace::extended_state(self.tid)?,
        })
    }
}
