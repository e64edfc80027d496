//! Lets a forked child go, without the breakpoints that it inherited.

use anyhow::Result;
use nix::sys::ptrace::detach;
use nix::unistd::Pid;
use wavebreak_api::Event;

use super::Process;
use crate::memory::Memory;
use crate::shared::Shared;

impl Process {
    pub fn release_forked(&self, child: Pid, shared: &Shared) {
        if let Ok(copy) = Memory::open(child) {
            self.memory.clear_host_traps(&copy);
        }
        release(child, "fork", shared);
    }

    /// The child runs in our memory, so the traps stay out of it until `end_vfork`. No other thread may run
    /// meanwhile, or it could miss them.
    pub fn release_vforked(&mut self, child: Pid, shared: &Shared) -> Result<()> {
        self.threads.stop_all()?;
        self.memory.clear_host_traps(&self.memory);
        release(child, "vfork", shared);
        Ok(())
    }

    pub fn end_vfork(&self) {
        self.memory.restore_host_traps();
    }
}

fn release(child: Pid, kind: &str, shared: &Shared) {
    shared.emit(Event::Notice(format!("[Detaching after {kind} from child process {child}]")));
    // It may have been killed.
    let _ = detach(child, None);
}
