//! Setting a process aside, taking it up again, and letting it go unharmed.

use anyhow::Result;
use wavebreak_api::{Event, Origin, Signal};

use super::Process;
use crate::host::thread::Fork;
use crate::memory::{Memory, Owner};
use crate::shared::Shared;

impl Process {
    /// Stops it, and takes out all that belongs to the user's breakpoints and steps. A child that it
    /// has just forked, be that `forked` or one not yet judged, loses its copies of the traps.
    pub fn hold(&mut self, shared: &mut Shared, forked: Option<Fork>) -> Result<()> {
        self.threads.stop_all()?;
        self.let_go_of_calls(shared)?;
        self.threads.rewind_traps(&self.memory)?;
        self.detours.erase(&self.memory);
        for fork in self.threads.unjudged_forks().chain(forked) {
            self.memory.clear_host_traps(&Memory::open(fork.child)?);
        }
        self.stop_waves(shared)?;
        if let Some(gpu) = &mut self.gpu {
            gpu.watch(&[])?;
            gpu.detours.erase(&self.memory);
        }
        self.memory.lift_owners(|owner| !matches!(owner, Owner::Loader | Owner::DebugLibrary(_)));
        self.threads.set_traps(Vec::new(), false)
    }

    /// Makes it the process that breakpoints apply to.
    pub fn activate(&mut self, shared: &mut Shared) -> Result<()> {
        if self.is_new() {
            self.load_image(shared)?;
            self.update_libraries(shared)?;
        }
        for (id, error) in self.bind_to_modules(shared) {
            shared
                .warn_once(format!("Breakpoint {id} waits for code to be loaded at its address. {error:#}"));
        }
        Ok(())
    }

    /// What becomes of a held parent whose child is followed.
    pub fn leave_behind(self, shared: &mut Shared) -> Result<()> {
        if shared.settings.hold_forks {
            self.memory.restore_host_traps();
            shared.held.push(self);
            return Ok(());
        }
        let (id, pid) = (self.id, self.pid());
        self.detach(shared)?;
        shared.emit(Event::Notice(format!("[Inferior {id} (process {pid}) detached]")));
        Ok(())
    }

    /// Call once this process has executed a program or ended: others may go on in its memory.
    pub fn leave_memory(&mut self, shared: &mut Shared) -> Result<()> {
        self.threads.release_lodgers(&self.memory).and(self.release_vfork_parent(shared))
    }

    fn release_vfork_parent(&mut self, shared: &mut Shared) -> Result<()> {
        let Some(parent) = self.vfork_parent.take() else { return Ok(()) };
        self.memory.lift_owners(|_| true);
        parent.leave_behind(shared)
    }

    /// Leaves it running, with nothing of ours in it. A step that fails does not keep the rest from being done.
    pub fn detach(mut self, shared: &mut Shared) -> Result<()> {
        if self.origin == Origin::Core {
            self.warn_of_kept_errors(shared);
            self.drop_scoped_watchpoints(shared);
            return Ok(());
        }
        let held = self.hold(shared, None);
        self.drop_scoped_watchpoints(shared);
        self.forget();
        self.memory.lift_owners(|_| true);
        // The debug library resumes the other waves.
        let passed = self
            .gpu
            .take()
            .map_or(Ok(()), |mut gpu| gpu.free_waves_halted_at_launch().and(gpu.pass_faults_on()));
        let detached = self.threads.detach(|signal: Signal| shared.settings.handling(signal).pass);
        held.and(passed).and(detached).and(self.release_vfork_parent(shared))
    }

    pub fn is_ours_to_end(&self) -> bool {
        self.origin == Origin::Launched
    }

    /// For when we are done with it: it ends only if we started it.
    pub fn dismiss(mut self, shared: &mut Shared) {
        if self.is_ours_to_end() {
            self.threads.kill();
        } else {
            // All that can be done for it has been, even after a failure.
            drop(self.detach(shared));
        }
    }
}
