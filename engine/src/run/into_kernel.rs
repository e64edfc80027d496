//! Turns a host thread's `step` over a launch into a step to the first line of the kernel.
//!
//! The thread is stepped as ever. If it comes to one of the runtime's launching functions, the step
//! ends with the first waves that come from a newer packet than any that was queued at that moment.

use std::time::{Duration, Instant};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::{CodeAddress, Focus, QueueId, SourceLine, Task};
use wavebreak_symbols::LoadedModule;

use super::probe::Probe;
use super::regions::entrances;
use super::stepper::Awaiting;
use super::{Cause, Runner};
use crate::gpu::{Gpu, Packet, kernel_entries};
use crate::host::ptrace;
use crate::launching_functions::{OPENCL, launching_functions};
use crate::memory::{Owner, Trap};
use crate::process::Process;

/// OpenCL leaves it to a thread of its own to write the packet, which may take this long after the call.
const SUBMISSION_PATIENCE: Duration = Duration::from_secs(3);

pub struct IntoKernel {
    /// The number of each queue's next packet at the launch, once that has come.
    first_packets: Option<FxHashMap<QueueId, u64>>,
    /// The entries of the kernels that have a site. As on the host, code without lines is not entered.
    kernels: FxHashSet<CodeAddress>,
    /// That of an offloaded region, if the step begins on it.
    directive: Option<SourceLine>,
    /// The kernel that was given to OpenCL, and when.
    enqueued: Option<(String, Instant)>,
    /// The end of the thread's own step, which stands if no kernel comes of the launch.
    arrival: Option<(Cause, Probe)>,
}

impl IntoKernel {
    /// `None` if the program has no way to launch anything. OpenMP's runtimes may load ROCm only when they do.
    pub fn begin(process: &mut Process, focus: Focus) -> Result<Option<IntoKernel>> {
        let launchers = launching_functions(&process.modules);
        for &(_, entry) in &launchers {
            process.memory.plant(entry, &Trap::Host, Owner::Errand)?;
        }
        let pc = process.pc(focus.task)?;
        let region = process.modules.at(pc).and_then(|loaded| loaded.module.directive_at(loaded.to_file(pc)));
        let directive = region.map(|region| region.directive.clone());
        let kernels = FxHashSet::default();
        let mut step = IntoKernel { first_packets: None, kernels, directive, enqueued: None, arrival: None };
        if launchers.iter().any(|&(_, entry)| entry == pc) {
            step.note_launch(process, focus.task)?;
        }
        Ok((!launchers.is_empty()).then_some(step))
    }

    /// The thread is at the entry of a launching function.
    fn note_launch(&mut self, process: &mut Process, thread: Task) -> Result<()> {
        self.first_packets =
            Some(process.gpu.as_ref().map(Gpu::next_packets).transpose()?.unwrap_or_default());
        let registers = ptrace::registers(process.threads.numbered(thread.number())?.tid)?;
        if process.modules.at(CodeAddress(registers.rip)).is_some_and(|loaded| loaded.name.contains(OPENCL)) {
            self.enqueued = process.opencl_kernel_name(registers.rsi).map(|name| (name, Instant::now()));
        }
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.arrival.as_ref().map(|(_, probe)| probe.due)
    }

    /// Where the step ends in the kernel at `entry`, if that can be the one which it launches.
    fn ends_in(&self, loaded: &LoadedModule, entry: CodeAddress) -> Vec<CodeAddress> {
        let (module, entry) = (&loaded.module, loaded.to_file(entry));
        let is_another =
            |(name, _): &(String, _)| module.symbol_named(name).is_none_or(|own| own.address != entry);
        match (module.region_at(entry), &self.directive) {
            _ if self.enqueued.as_ref().is_some_and(is_another) => Vec::new(),
            (Some(region), Some(directive)) if region.directive.line != directive.line => Vec::new(),
            (Some(region), _) => entrances(loaded, region),
            (None, None) if !module.is_device_runtime(entry) => {
                vec![loaded.to_run_time(module.kernel_body(entry))]
            }
            (None, _) => Vec::new(),
        }
    }

    fn has_launched(&self, packet: Packet) -> bool {
        let first = |packets: &FxHashMap<_, _>| packets.get(&packet.queue).copied().unwrap_or(0);
        self.first_packets.as_ref().is_some_and(|packets| packet.number >= first(packets))
    }
}

impl Runner<'_> {
    pub(super) fn meet_step_into_kernel(&mut self, step: &mut IntoKernel, task: Task) -> Result<()> {
        if task == self.run.origin.task && step.first_packets.is_none() {
            step.note_launch(self.process, task)?;
        } else if task.is_wave() {
            let gpu = self.process.gpu()?;
            if gpu.wave(task.number())?.packet().is_some_and(|own| step.has_launched(own)) {
                let lane = gpu.active_lanes(task.number())?.lanes().next();
                self.run.findings.extend(lane.map(|lane| (task, Cause::Began(lane))));
            }
        }
        Ok(())
    }

    pub(super) fn tend_step_into_kernel(&mut self, mut step: IntoKernel) -> Result<Option<IntoKernel>> {
        if step.first_packets.is_none() {
            return Ok(Some(step));
        }
        self.await_kernels(&mut step)?;
        let thread = self.run.origin.task;
        let has_arrived = matches!(self.run.findings.get(&thread), Some(Cause::Arrived(_)));
        if has_arrived {
            step.arrival = self.run.findings.remove(&thread).map(|arrival| (arrival, Probe::new()));
            self.run.stepper.iter_mut().for_each(|stepper| stepper.awaiting = Awaiting::Others);
            self.run.scope.hold(thread);
        }
        let Some((arrival, probe)) = step.arrival.as_mut().filter(|_| self.run.findings.is_empty()) else {
            return Ok(Some(step));
        };
        let (arrival, looks) = (arrival.clone(), has_arrived || probe.take_turn());
        if self.run.interrupted || (looks && !self.is_kernel_coming(&step)?) {
            self.run.findings.insert(thread, arrival);
            return Ok(None);
        }
        Ok(Some(step))
    }

    /// The kernel's code may only be loaded by the launch itself.
    fn await_kernels(&mut self, step: &mut IntoKernel) -> Result<()> {
        let on_gpu = self.process.modules.iter().filter(|loaded| loaded.module.gpu_architecture().is_some());
        for loaded in on_gpu.filter(|loaded| loaded.module.has_debug_info()) {
            for entry in kernel_entries(loaded) {
                if step.kernels.contains(&entry) {
                    continue;
                }
                for end in step.ends_in(loaded, entry) {
                    self.process.memory.plant(
                        end,
                        &self.process.trap_at(end, &self.shared.library)?,
                        Owner::Errand,
                    )?;
                    step.kernels.insert(entry);
                }
            }
        }
        Ok(())
    }

    fn is_kernel_coming(&mut self, step: &IntoKernel) -> Result<bool> {
        let Some(gpu) = &mut self.process.gpu else { return Ok(false) };
        let may_be_unsubmitted = |(_, at): &(_, Instant)| at.elapsed() < SUBMISSION_PATIENCE;
        if !step.kernels.is_empty() && step.enqueued.as_ref().is_some_and(may_be_unsubmitted) {
            return Ok(true);
        }
        let unfinished = gpu.unfinished_dispatches()?;
        Ok(unfinished
            .iter()
            .any(|(&packet, entry)| step.has_launched(packet) && step.kernels.contains(entry)))
    }
}
