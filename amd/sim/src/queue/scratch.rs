//! Scratch, the private memory of waves. The runtime allocates it when a queue asks.

use bytemuck::{Pod, Zeroable};
use wavebreak_isa::WaveSize;

use super::Interrupt;
use super::signal::Signal;
use crate::abi::structures;
use crate::hardware::Hardware;
use crate::memory::{AddressSpace, Unmapped};

/// Where the read index is in `amd_queue_t`.
const READ_INDEX_OFFSET: u64 = 128;
const USE_SCRATCH_ONCE: u32 = 1 << 4;

/// Values of the queue's inactive signal, which the runtime sets back to zero when it has acted.
const NEEDS_SCRATCH: u64 = 1;
const FOR_WAVE32: u64 = 0x400;
const SCRATCH_IS_FREE: u64 = 512;

structures! {
    Fields {
        read_index: u64, unused: u32, ring_size: u32, resource: [u32; 4], base: u64, bytes_per_die: u64,
        bytes_per_lane: u32, properties: u32, reserved: u64, inactive_signal: u64,
    }
}

/// The part of the runtime's `amd_queue_t` that is about scratch.
pub struct Descriptor {
    pub address: u64,
    /// Before the other fields were read, the runtime was not changing them.
    is_stable: bool,
    fields: Fields,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Scratch {
    pub resource: [u32; 4],
    pub base: u64,
    bytes_per_die: u64,
    bytes_per_wave: u64,
    /// Zero if the dispatch has no scratch.
    pub slots_per_engine: u32,
}

impl Scratch {
    pub fn offset_of(&self, die: u32, slot: u32) -> u64 {
        self.bytes_per_die.wrapping_mul(die.into()).wrapping_add(self.bytes_per_wave * u64::from(slot))
    }
}

impl Descriptor {
    pub fn read(space: &AddressSpace, read_index: u64) -> Result<Descriptor, Unmapped> {
        let signal = Signal::at(space, space.get::<Fields>(read_index)?.inactive_signal);
        let is_stable = signal.map_or(Ok(0), |signal| signal.value())? == 0;
        Ok(Descriptor {
            address: read_index.wrapping_sub(READ_INDEX_OFFSET),
            is_stable,
            fields: space.get(read_index)?,
        })
    }

    /// The queue's scratch, if there is enough for this many bytes in each lane.
    pub fn scratch(&self, hardware: &Hardware, bytes_per_lane: u32, size: WaveSize) -> Option<Scratch> {
        let Fields { ring_size, resource, base, bytes_per_die, .. } = self.fields;
        let slots = ring_size & 0xfff;
        let (slots_per_engine, bytes_per_wave) = if hardware.architecture.is_gfx9() {
            (slots / hardware.engines_per_die(), u64::from(ring_size >> 12 & 0x1fff) * 1024)
        } else {
            (slots, u64::from(ring_size >> 12 & 0x7fff) * 256)
        };
        // From ROCm 7 on the runtime leaves this out, and the dies' shares have no room between them.
        let bytes_per_die = match bytes_per_die {
            0 => u64::from(slots_per_engine * hardware.engines_per_die()) * bytes_per_wave,
            given => given,
        };
        let is_enough =
            slots_per_engine > 0 && bytes_per_wave >= u64::from(bytes_per_lane) * size.lanes() as u64;
        (self.is_stable && is_enough).then_some(Scratch {
            resource,
            base,
            bytes_per_die,
            bytes_per_wave,
            slots_per_engine,
        })
    }

    pub fn ask_for_scratch(
        &self,
        space: &AddressSpace,
        size: WaveSize,
    ) -> Result<Option<Interrupt>, Unmapped> {
        let request = if size == WaveSize::Wave32 { NEEDS_SCRATCH | FOR_WAVE32 } else { NEEDS_SCRATCH };
        if self.is_stable { self.tell_runtime(space, request) } else { Ok(None) }
    }

    /// The runtime lends large amounts for one dispatch only.
    pub fn give_back_borrowed_scratch(&self, space: &AddressSpace) -> Result<Option<Interrupt>, Unmapped> {
        let is_borrowed = self.fields.properties & USE_SCRATCH_ONCE != 0;
        if is_borrowed { self.tell_runtime(space, SCRATCH_IS_FREE) } else { Ok(None) }
    }

    fn tell_runtime(&self, space: &AddressSpace, value: u64) -> Result<Option<Interrupt>, Unmapped> {
        Signal::at(space, self.fields.inactive_signal).ok_or(Unmapped(0))?.set(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    #[test]
    fn each_die_has_its_own_scratch_whether_or_not_the_runtime_gives_its_size() {
        let hardware = Hardware::new(Options { compute_units: 128, ..Options::default() }).unwrap();
        let second_die = |bytes_per_die| {
            let fields = Fields { ring_size: 2 << 12 | 64, bytes_per_die, ..Fields::default() };
            let descriptor = Descriptor { address: 0, is_stable: true, fields };
            descriptor.scratch(&hardware, 4, WaveSize::Wave64).unwrap().offset_of(1, 0)
        };
        assert_eq!([0, 1 << 20].map(second_die), [64 * 2048, 1 << 20]);
    }
}
