//! Dispatches over time: which are queued or under way, and which launch of its kernel each is.

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use wavebreak_api::{BreakpointId, CodeAddress, DispatchId, Lane, QueueId, TaskNumber, WorkItem};
use wavebreak_dbgapi as dbgapi;
use wavebreak_symbols::{LoadedModule, ModuleMap};

use super::Gpu;
use super::waves::Wave;

// The layout of a kernel dispatch packet is HSA's; that of a kernel descriptor is LLVM's.
const PACKET_SIZE: u64 = 64;
const KERNEL_DISPATCH: u8 = 2;
const PACKET_DESCRIPTOR: u64 = 32;
const DESCRIPTOR_ENTRY_OFFSET: u64 = 16;
const MOST_PACKETS: usize = 1 << 17;

/// Names a dispatch from when it is queued, whereas it has an id only while it has waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Packet {
    pub queue: QueueId,
    pub number: u64,
}

impl Packet {
    fn of(dispatch: &dbgapi::Dispatch) -> Packet {
        Packet { queue: QueueId(dispatch.queue.0), number: dispatch.packet_id }
    }

    pub fn is_queued_behind(self, other: Packet) -> bool {
        self.queue == other.queue && self.number > other.number
    }
}

/// The launches that one breakpoint has seen.
#[derive(Default)]
pub(super) struct Tally {
    seen: FxHashMap<Packet, Sighting>,
    /// By name, since each GPU has its own copy of a kernel.
    of_kernel: FxHashMap<String, u64>,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    /// Among the launches of its kernel, from 1.
    pub ordinal: u64,
    pub first_wave: TaskNumber,
}

impl Wave {
    pub fn packet(&self) -> Option<Packet> {
        self.dispatch.as_ref().map(|dispatch| Packet::of(&dispatch.facts))
    }

    pub fn kernel_entry(&self) -> Option<CodeAddress> {
        self.dispatch.as_ref().map(|dispatch| CodeAddress(dispatch.facts.kernel_entry))
    }

    pub fn lane_of(&self, item: WorkItem) -> Option<Lane> {
        let dispatch = &self.dispatch.as_ref()?.facts;
        let (group, item) = item.within(dispatch.grid_size, dispatch.work_group_size.map(u32::from))?;
        self.info.lane_of(group, item)
    }
}

impl Gpu {
    pub fn waves_of(&self, dispatch: DispatchId) -> impl Iterator<Item = &Wave> {
        self.waves().filter(move |wave| wave.info.position.is_some_and(|at| at.dispatch == dispatch))
    }

    /// A dispatch's packet, and the entry of its kernel.
    pub fn packet_of(&self, id: DispatchId) -> Result<(Packet, CodeAddress)> {
        let dispatch = self.process.dispatch(dbgapi::DispatchId(id.0));
        let dispatch = dispatch.ok().with_context(|| format!("Dispatch {id} has ended."))?;
        Ok((Packet::of(&dispatch), CodeAddress(dispatch.kernel_entry)))
    }

    /// The number that each queue's next packet will have.
    pub fn next_packets(&self) -> Result<FxHashMap<QueueId, u64>> {
        Ok(self.queues()?.into_iter().filter_map(|queue| Some((queue.id, queue.write?))).collect())
    }

    /// Each dispatch that is queued or has waves, with the entry of its kernel.
    pub fn unfinished_dispatches(&mut self) -> Result<FxHashMap<Packet, CodeAddress>> {
        self.hold()?;
        let mut found = FxHashMap::default();
        // A packet leaves its queue only once all of its waves have begun, so queues come first.
        for queue in self.queues()? {
            let slots = (queue.size / PACKET_SIZE).max(1);
            for number in (queue.read.unwrap_or(0)..queue.write.unwrap_or(0)).take(MOST_PACKETS) {
                let entry =
                    self.kernel_of_packet(queue.address.offset.wrapping_add(number % slots * PACKET_SIZE));
                found.extend(entry.map(|entry| (Packet { queue: queue.id, number }, entry)));
            }
        }
        self.refresh_waves()?;
        found.extend(self.waves().filter_map(|wave| wave.packet().zip(wave.kernel_entry())));
        Ok(found)
    }

    fn kernel_of_packet(&self, packet: u64) -> Option<CodeAddress> {
        let word = |base: u64, offset| {
            let mut bytes = [0; 8];
            let count = self.memory.read_fresh(base.wrapping_add(offset), &mut bytes);
            (count == bytes.len()).then(|| u64::from_le_bytes(bytes))
        };
        word(packet, 0).filter(|&header| header as u8 == KERNEL_DISPATCH)?;
        let descriptor = word(packet, PACKET_DESCRIPTOR)?;
        Some(CodeAddress(descriptor).plus(word(descriptor, DESCRIPTOR_ENTRY_OFFSET)?))
    }

    /// Counts the wave's dispatch for a breakpoint, unless it has been counted or is unknown.
    pub fn tally(&mut self, id: BreakpointId, number: TaskNumber, modules: &ModuleMap) -> Option<Sighting> {
        let wave = self.waves.get(&number)?;
        let (packet, entry) = wave.packet().zip(wave.kernel_entry())?;
        let Tally { seen, of_kernel } = self.tallies.entry(id).or_default();
        Some(*seen.entry(packet).or_insert_with(|| {
            let name = modules.symbol_offset(entry.0).map_or_else(|| entry.to_string(), |symbol| symbol.name);
            let count = of_kernel.entry(name).or_default();
            *count += 1;
            Sighting { ordinal: *count, first_wave: number }
        }))
    }
}

/// The entry of each kernel in a code object.
pub fn kernel_entries(loaded: &LoadedModule) -> impl Iterator<Item = CodeAddress> {
    let symbols =
        loaded.module.kernels().iter().filter_map(|kernel| loaded.module.symbol_named(&kernel.linkage_name));
    symbols.map(|symbol| loaded.to_run_time(symbol.address))
}

/// Where waves begin, for each kernel whose waves may come to `address`.
pub fn kernels_reaching(modules: &ModuleMap, address: CodeAddress) -> Vec<CodeAddress> {
    let Some(loaded) = modules.at(address) else { return Vec::new() };
    let entries: Vec<_> = kernel_entries(loaded).collect();
    let holder =
        loaded.module.symbol_at(loaded.to_file(address)).map(|symbol| loaded.to_run_time(symbol.address));
    let entries = holder.filter(|holder| entries.contains(holder)).map_or(entries, |kernel| vec![kernel]);
    entries
        .into_iter()
        .map(|entry| loaded.to_run_time(loaded.module.first_instruction(loaded.to_file(entry))))
        .collect()
}
