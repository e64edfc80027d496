//! Turns a host thread's `step` over a launch into a step to the first line of the kernel.
//!
//! The thread is stepped as ever. If it comes to one of the runtime's launching functions, the step
//! ends with the first waves that come from a newer packet than any that was queued at that moment.

use std::time::Instant;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_api::{CodeAddress, Lane, QueueId, Task};
use wavebreak_symbols::ModuleMap;

use super::dispatch::kernel_body;
use super::probe::Probe;
use super::stepper::Awaiting;
use super::{Cause, Runner};
use crate::gpu::{Packet, kernel_entries};
use crate::memory::{Owner, Trap};
use crate::process::Process;

const LAUNCHING_FUNCTIONS: [(&str, &[&str]); 2] = [
    (
        "libamdhip64.",
        &[
            "hipLaunchKernel",
            "hipLaunchKernel_spt",
            "hipExtLaunchKernel",
            "hipLaunchCooperativeKernel",
            "hipModuleLaunchKernel",
            "hipModuleLaunchCooperativeKernel",
            "hipExtModuleLaunchKernel",
            "hipGraphLaunch",
        ],
    ),
    ("libOpenCL.", &["clEnqueueNDRangeKernel", "clEnqueueTask"]),
];

/// Those that are loaded, by name and entry.
pub fn launching_functions(modules: &ModuleMap) -> Vec<(&'static str, CodeAddress)> {
    let mut found = Vec::new();
    for (library, names) in LAUNCHING_FUNCTIONS {
        for loaded in modules.iter().filter(|loaded| loaded.name.contains(library)) {
            let entry = |&name| Some((name, loaded.to_run_time(loaded.module.symbol_named(name)?.address)));
            found.extend(names.iter().filter_map(entry));
        }
    }
    found
}

pub struct IntoKernel {
    /// The number of each queue's next packet at the launch, once that has come.
    first_packets: Option<FxHashMap<QueueId, u64>>,
    /// The entries of the kernels that have a site. As on the host, code without lines is not entered.
    kernels: FxHashSet<CodeAddress>,
    /// The end of the thread's own step, which stands if no kernel comes of the launch.
    arrival: Option<(Cause, Probe)>,
}

impl IntoKernel {
    pub fn begin(process: &Process) -> Result<IntoKernel> {
        for (_, entry) in launching_functions(&process.modules) {
            process.memory.plant(entry, &Trap::Host, Owner::Errand)?;
        }
        Ok(IntoKernel { first_packets: None, kernels: FxHashSet::default(), arrival: None })
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.arrival.as_ref().map(|(_, probe)| probe.due)
    }

    fn has_launched(&self, packet: Packet) -> bool {
        let first = |packets: &FxHashMap<_, _>| packets.get(&packet.queue).copied().unwrap_or(0);
        self.first_packets.as_ref().is_some_and(|packets| packet.number >= first(packets))
    }
}

impl Runner<'_> {
    pub(super) fn meet_step_into_kernel(&mut self, step: &mut IntoKernel, task: Task) -> Result<()> {
        let gpu = self.process.gpu()?;
        if task == self.run.origin.task && step.first_packets.is_none() {
            step.first_packets = Some(gpu.next_packets()?);
        } else if task.is_wave()
            && gpu.wave(task.number())?.packet().is_some_and(|own| step.has_launched(own))
        {
            self.run.findings.insert(task, Cause::Began(Lane(0)));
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
        let modules = &self.process.modules;
        let on_gpu = modules.iter().filter(|loaded| loaded.module.gpu_architecture().is_some());
        let entries = on_gpu.filter(|loaded| loaded.module.has_debug_info()).flat_map(kernel_entries);
        for entry in entries.filter(|&entry| step.kernels.insert(entry)) {
            let body = kernel_body(modules, entry);
            self.process.memory.plant(
                body,
                &self.process.trap_at(body, &self.shared.library)?,
                Owner::Errand,
            )?;
        }
        Ok(())
    }

    fn is_kernel_coming(&mut self, step: &IntoKernel) -> Result<bool> {
        let unfinished = self.process.gpu()?.unfinished_dispatches()?;
        Ok(unfinished
            .iter()
            .any(|(&packet, entry)| step.has_launched(packet) && step.kernels.contains(entry)))
    }
}
