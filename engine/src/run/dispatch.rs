//! Runs a dispatch to its end, or until one of its work-items begins.
//!
//! The program's threads wait meanwhile, and dispatches that are queued behind it are held at their
//! first instruction, so that its results can be looked at before anything changes them.

use std::time::Instant;

use anyhow::Result;
use wavebreak_api::{CodeAddress, DispatchId, Event, Focus, FrameIndex, Task, WorkItem};
use wavebreak_symbols::ModuleMap;

use super::errand::Errand;
use super::probe::Probe;
use super::scope::{Members, Scope};
use super::stepper::{Ending, Stepper, return_of};
use super::{Cause, Run, Runner};
use crate::gpu::Packet;
use crate::memory::Owner;
use crate::plan::Plan;
use crate::process::Process;
use crate::shared::Shared;

pub struct DispatchRun {
    id: DispatchId,
    packet: Packet,
    /// With the place where it is awaited.
    sought: Option<(WorkItem, CodeAddress)>,
    probe: Probe,
}

impl DispatchRun {
    pub fn deadline(&self) -> Instant {
        self.probe.due
    }

    pub fn is_search(&self) -> bool {
        self.sought.is_some()
    }
}

impl Run {
    pub(super) fn follow_dispatch(
        &mut self,
        process: &mut Process,
        shared: &Shared,
        id: DispatchId,
        sought: Option<WorkItem>,
    ) -> Result<()> {
        let (packet, entry) = process.gpu()?.packet_of(id)?;
        let sought = sought.map(|item| (item, kernel_body(&process.modules, entry)));
        let mut behind = process.gpu()?.unfinished_dispatches()?;
        behind.retain(|other, _| other.is_queued_behind(packet));
        for site in behind.into_values().chain(sought.map(|(_, body)| body)) {
            if let Ok(trap) = process.trap_at(site, &shared.library) {
                process.memory.plant(site, &trap, Owner::Errand)?;
            }
        }
        self.scope = Scope { threads: Members::only(process.runtime_threads()), waves: Members::all() };
        self.errand = Some(Errand::Dispatch(DispatchRun { id, packet, sought, probe: Probe::new() }));
        Ok(())
    }
}

/// Where the kernel at `entry` has its first line.
pub fn kernel_body(modules: &ModuleMap, entry: CodeAddress) -> CodeAddress {
    modules
        .at(entry)
        .map_or(entry, |loaded| loaded.to_run_time(loaded.module.kernel_body(loaded.to_file(entry))))
}

impl Runner<'_> {
    pub(super) fn meet_dispatch_run(&mut self, run: &DispatchRun, task: Task, pc: CodeAddress) -> Result<()> {
        let wave = self.process.gpu()?.wave_mut(task.number())?;
        let Some(packet) = wave.packet() else { return Ok(()) };
        if packet.is_queued_behind(run.packet) {
            // A breakpoint here has its turn in the next run.
            wave.state.seen_at = None;
            self.run.scope.hold(task);
        } else if let Some((item, _)) = run.sought.filter(|&(_, body)| packet == run.packet && pc == body) {
            self.run.findings.extend(wave.lane_of(item).map(|lane| (task, Cause::Began(lane))));
        }
        Ok(())
    }

    pub(super) fn tend_dispatch(&mut self, mut run: DispatchRun) -> Result<Option<DispatchRun>> {
        if !self.run.findings.is_empty() || !run.probe.take_turn() {
            return Ok(Some(run));
        }
        let unfinished = self.process.gpu()?.unfinished_dispatches()?;
        if unfinished.contains_key(&run.packet) {
            return Ok(Some(run));
        }
        let missed = run.sought.map(|(item, _)| format!("; work-item {item} had finished already"));
        self.shared.emit(Event::Notice(format!(
            "[Dispatch {} has ended{}]",
            run.id,
            missed.unwrap_or_default()
        )));
        if !(unfinished.is_empty() && self.return_from_runtime()?) {
            self.run.findings.insert(self.run.origin.task, Cause::DispatchEnded);
        }
        Ok(None)
    }

    /// With the GPU idle, a thread that waits for it goes on until it is back in the program's own code.
    fn return_from_runtime(&mut self) -> Result<bool> {
        let Some(own) = self.process.host_frame().filter(|own| own.calls_runtime) else { return Ok(false) };
        let callee = Focus { frame: FrameIndex(own.focus.frame.0 - 1), ..own.focus };
        let Some(to) = return_of(self.process, callee) else { return Ok(false) };
        self.run.stepper = Some(Stepper::new(self.process, callee, Plan::finish(to), Ending::Stepped)?);
        (self.run.origin, self.run.scope) = (callee, Scope::everything());
        Ok(true)
    }
}
