//! Keeps the host stacks that launched kernels, and finds a dispatch's among them.
//!
//! A launch is recorded as the runtime is entered, with the number that each queue's next packet then had.
//! So a packet comes from the last launch that was recorded before it existed.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::*;
use wavebreak_symbols::KERNEL_STUB_PREFIX;

use super::places;
use crate::launching_functions::launching_functions;
use crate::memory::{Owner, Trap};
use crate::process::{KnownStacks, Process};
use crate::shared::Shared;

const MOST_RECORDS: usize = 1 << 14;
const MOST_FRAMES: usize = 64;
/// These take a kernel's own symbol first, and have queued its packet when they return.
const DIRECT_LAUNCHES: [&str; 4] =
    ["hipLaunchKernel", "hipLaunchKernel_spt", "hipExtLaunchKernel", "hipLaunchCooperativeKernel"];

#[derive(Default)]
pub struct LaunchRecords {
    /// The oldest first.
    records: VecDeque<Record>,
    counts: FxHashMap<String, u64>,
}

struct Record {
    kernel: Option<String>,
    next_packets: FxHashMap<QueueId, u64>,
    launch: RecordedLaunch,
}

impl Process {
    /// Call when the settings or the libraries have changed.
    pub fn watch_launches(&self, shared: &mut Shared) {
        if !shared.settings.record_launches {
            return self.memory.lift(Owner::LaunchRecord);
        }
        for (name, entry) in launching_functions(&self.modules) {
            if let Err(error) = self.memory.plant(entry, &Trap::Host, Owner::LaunchRecord) {
                shared.warn_once(format!("Launches by {name} are not recorded: {error:#}"));
            }
        }
    }

    /// The thread is at the entry of a launching function.
    pub fn record_launch(&mut self, shared: &mut Shared, thread: Task) -> Result<()> {
        let kernel = self.launched_kernel(thread)?;
        let wanted = shared.settings.recorded_kernel.as_ref();
        if wanted.zip(kernel.as_ref()).is_some_and(|(wanted, kernel)| !is_named(kernel, wanted)) {
            return Ok(());
        }
        let Some(next_packets) = self.gpu.as_ref().map(|gpu| gpu.next_packets()).transpose()? else {
            return Ok(());
        };
        let focus = self.focus_on(thread, LaneMask::default(), None);
        let stack = self.stack(focus, MOST_FRAMES, &mut KnownStacks::default(), &mut shared.session)?;
        let stack = Arc::unwrap_or_clone(stack);
        let LaunchRecords { records, counts } = &mut self.notes.launches;
        let ordinal =
            kernel.clone().map(|kernel| *counts.entry(kernel).and_modify(|count| *count += 1).or_insert(1));
        records.drain(..(records.len() + 1).saturating_sub(MOST_RECORDS));
        records.push_back(Record {
            kernel,
            next_packets,
            launch: RecordedLaunch { thread: thread.number(), ordinal, stack },
        });
        Ok(())
    }

    fn launched_kernel(&mut self, thread: Task) -> Result<Option<String>> {
        let machine = self.machine(thread)?;
        let function = self.modules.symbol_offset(machine.pc()?.0);
        let handle = wavebreak_inspect::named_register(&*machine, "rdi")?;
        let symbol =
            self.modules.symbol_offset(u64::from_le_bytes(handle)).filter(|symbol| symbol.offset == 0);
        let is_direct = function.is_some_and(|function| DIRECT_LAUNCHES.contains(&function.name.as_str()));
        Ok(symbol
            .filter(|_| is_direct)
            .map(|symbol| without_signature(&symbol.name).replace(KERNEL_STUB_PREFIX, "")))
    }

    pub fn find_launch(&mut self, shared: &Shared, wave: Task) -> Result<Claim<RecordedLaunch>> {
        anyhow::ensure!(wave.is_wave(), "The selected thread is not a wave; choose one with `thread N`.");
        let wave = self.gpu()?.wave(wave.number())?;
        let Some((packet, entry)) = wave.packet().zip(wave.kernel_entry()) else {
            return Ok(Claim::Unknown("the wave began before the debugger attached".into()));
        };
        let kernel = places::kernel_name(&self.modules, entry);
        let next_packet = |record: &Record| record.next_packets.get(&packet.queue).copied().unwrap_or(0);
        let may_be_its = |record: &&Record| {
            next_packet(record) <= packet.number && record.kernel.as_ref().is_none_or(|own| *own == kernel)
        };
        let mut candidates = self.notes.launches.records.iter().rev().filter(may_be_its);
        let Some(last) = candidates.next() else {
            return Ok(Claim::Unknown(why_unrecorded(&shared.settings, &kernel)));
        };
        // Another thread may have been on its way to the queue, and a call that returns early may have been overtaken.
        let is_rival = |other: &Record| {
            other.launch.thread != last.launch.thread || other.next_packets == last.next_packets
        };
        let is_exact = last.kernel.is_some()
            && shared.settings.record_launches
            && !candidates.next().is_some_and(is_rival);
        Ok(Claim::new(last.launch.clone(), is_exact))
    }
}

/// `name` may leave out namespaces and template arguments.
fn is_named(kernel: &str, name: &str) -> bool {
    [kernel, kernel.split('<').next().unwrap_or(kernel)]
        .iter()
        .any(|full| *full == name || full.ends_with(&format!("::{name}")))
}

fn why_unrecorded(settings: &Settings, kernel: &str) -> String {
    match &settings.recorded_kernel {
        _ if !settings.record_launches => {
            "launches are not being recorded; give \"set record-launches on\" before the launch".into()
        }
        Some(wanted) if !is_named(kernel, wanted) => format!("only the launches of {wanted} are recorded"),
        _ => "it came before recording began, or from within the runtime".into(),
    }
}
