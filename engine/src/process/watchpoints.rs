//! Keeps the hardware of host and GPU in step with the watchpoints and catchpoints.

use anyhow::{Context as _, Result};
use wavebreak_api::{Access, Catch, Event, Focus, FrameIndex, Origin, Trigger};
use wavebreak_dbgapi::Error;
use wavebreak_inspect::{Context, Session};

use super::Process;
use crate::breakpoint::{Watch, WatchScope};
use crate::host::debug_registers;
use crate::memory::Owner;
use crate::shared::Shared;
use crate::taskless::Taskless;

impl Process {
    /// Threads that run are stopped if anything changes; the run resumes them.
    pub fn arm_hardware(&mut self, shared: &mut Shared) -> Result<()> {
        if self.origin == Origin::Core {
            return Ok(());
        }
        let breakpoints = &shared.breakpoints;
        let watches = || breakpoints.enabled().filter_map(|(_, entry)| entry.watch.as_ref());
        let on_host = watches().filter(|watch| watch.is_on_host());
        let slots = debug_registers::allocate(
            on_host.flat_map(|watch| watch.ranges().map(|range| (range, watch.access != Access::Write))),
        )?;
        let is_syscall = |trigger: &Trigger| matches!(trigger, Trigger::Catch(Catch::Syscall(_)));
        self.threads
            .set_traps(slots, breakpoints.enabled().any(|(_, entry)| is_syscall(&entry.spec.trigger)))?;

        let ranges: Vec<_> = watches().filter(|watch| watch.is_on_gpu()).flat_map(Watch::ranges).collect();
        let Some(Err(error)) = self.gpu.as_mut().map(|gpu| gpu.watch(&ranges)) else { return Ok(()) };
        // A GPU that can watch nothing at all is no reason to leave the host unwatched.
        let is_blind = matches!(error.downcast_ref(), Some(Error::UnknownAgent | Error::NotSupported));
        if is_blind && watches().all(Watch::is_on_host) {
            warn_of_unwatched_gpu(shared, &error);
            return Ok(());
        }
        Err(error).context("Cannot watch that on the GPU")
    }

    /// Binds the watchpoints on globals anew, since their modules may have come, gone or moved.
    pub(super) fn rebind_watchpoints(&mut self, shared: &mut Shared) {
        let machine = Taskless { modules: self.modules.clone(), memory: Some(self.memory.clone()) };
        let session = &mut Session::default();
        let mut context =
            Context { machine: &machine, modules: &self.modules, frame: None, focus: None, session };
        for (_, entry) in shared.breakpoints.iter_mut() {
            let (Trigger::Watch(spec), Some(watch)) = (&entry.spec.trigger, &mut entry.watch) else {
                continue;
            };
            if watch.scope.is_none() {
                watch.rebind(spec, &mut context);
            }
        }
        if let Err(error) = self.arm_hardware(shared) {
            shared.warn_once(format!("Not every watchpoint is in force: {error:#}"));
        }
    }

    /// The frame that a watchpoint's expression belongs to, if that still exists.
    pub fn find_scope(&mut self, scope: WatchScope) -> Option<Focus> {
        let mut frames = self.frames(Focus { frame: FrameIndex(0), ..scope.focus });
        frames.find(|(_, frame)| scope.frame.is_none_or(|wanted| frame.id == wanted)).map(|(focus, _)| focus)
    }

    /// For when every frame and wave has gone.
    pub fn drop_scoped_watchpoints(&self, shared: &mut Shared) {
        let scoped = shared.breakpoints.iter_mut().filter_map(|(id, entry)| {
            entry.watch.as_ref()?.scope.filter(|scope| scope.focus.process == self.id).map(|_| id)
        });
        for id in scoped.collect::<Vec<_>>() {
            self.memory.lift(Owner::User(id));
            if shared.breakpoints.remove(id).is_ok() {
                shared.emit(Event::BreakpointDeleted(id));
            }
        }
    }
}

pub(super) fn warn_of_unwatched_gpu(shared: &mut Shared, error: &anyhow::Error) {
    shared.warn_once(format!("Not every watchpoint is in force on the GPU: {error:#}"));
}
