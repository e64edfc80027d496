//! AQL packets, laid out as in `hsa.h` and `hsa_ext_amd.h`.

use bytemuck::{Pod, Zeroable};

use super::Interrupt;
use super::signal::Signal;
use crate::abi::{exception, structures};
use crate::memory::{AddressSpace, Unmapped};

pub const BYTES: u64 = 64;

const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;

/// A buffer of PM4 commands. The runtime sends these to flush caches, as when it has loaded code.
const VENDOR_COMMANDS: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;

structures! {
    DispatchPacket {
        header: u16, dimensions: u16, group_size: [u16; 3], reserved: u16, grid_size: [u32; 3], private_bytes: u32,
        lds_bytes: u32, kernel: u64, arguments: u64, unused: u64, completion_signal: u64,
    }
}

pub struct Packet([u64; 8]);

pub enum Work {
    Waiting,
    Done,
    FlushCaches,
    Dispatch(DispatchPacket),
}

impl Packet {
    /// The host writes a packet's header last, and may ring the doorbell for a later packet before that.
    pub fn read(space: &AddressSpace, address: u64) -> Result<Option<Packet>, Unmapped> {
        if space.load(address)? as u8 == INVALID {
            return Ok(None);
        }
        Ok(Some(Packet(space.get(address)?)))
    }

    pub fn invalidate(space: &AddressSpace, address: u64) -> Result<(), Unmapped> {
        space.update(address, |first| first & !0xffff | u64::from(INVALID))
    }

    pub fn completion_signal(&self) -> u64 {
        self.0[7]
    }

    pub fn work(&self, space: &AddressSpace) -> Result<Work, Interrupt> {
        let [kind, _, vendor_format, ..] = self.0[0].to_le_bytes();
        let is_done = match (kind, vendor_format) {
            (DISPATCH, _) => return Ok(Work::Dispatch(bytemuck::cast(self.0))),
            (BARRIER_AND, _) => !self.dependencies_met(space)?.contains(&false),
            (BARRIER_OR, _) => self.dependencies_met(space)?.contains(&true),
            (VENDOR, VENDOR_COMMANDS) => return Ok(Work::FlushCaches),
            (VENDOR, VENDOR_BARRIER_VALUE) => self.value_is_reached(space)?,
            (VENDOR, _) => return Err(Interrupt::Exceptions(exception::UNSUPPORTED_VENDOR_PACKET)),
            _ => return Err(Interrupt::Exceptions(exception::UNSUPPORTED_PACKET)),
        };
        Ok(if is_done { Work::Done } else { Work::Waiting })
    }

    fn dependencies_met(&self, space: &AddressSpace) -> Result<Vec<bool>, Unmapped> {
        let signals = self.0[1..6].iter().filter_map(|&handle| Signal::at(space, handle));
        signals.map(|signal| Ok(signal.value()? == 0)).collect()
    }

    fn value_is_reached(&self, space: &AddressSpace) -> Result<bool, Interrupt> {
        let [_, handle, wanted, mask, condition, ..] = self.0;
        let Some(signal) = Signal::at(space, handle) else { return Ok(true) };
        let order = (signal.value()? & mask as i64).cmp(&(wanted as i64));
        let by_condition = [order.is_eq(), order.is_ne(), order.is_lt(), order.is_ge()];
        let reached = by_condition.get(condition as u32 as usize);
        reached.copied().ok_or(Interrupt::Exceptions(exception::UNSUPPORTED_VENDOR_PACKET))
    }
}
