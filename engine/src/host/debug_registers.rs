//! x86's four watchpoint registers (Intel's manual, volume 3, "Debug Registers").

use std::ops::Range;

use anyhow::{Result, ensure};
use nix::sys::ptrace as trace;
use nix::unistd::Pid;

const SLOTS: usize = 4;
const STATUS: usize = 6;
const CONTROL: usize = 7;

/// What one register watches: 1, 2, 4 or 8 bytes, aligned to their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub address: u64,
    pub size: u64,
    /// There is no way to watch reads alone.
    pub also_reads: bool,
}

impl Slot {
    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.address < range.end && range.start < self.address + self.size
    }

    fn control_bits(&self, index: usize) -> u64 {
        let length = match self.size {
            8 => 0b10,
            size => size - 1,
        };
        let access = if self.also_reads { 0b11 } else { 0b01 };
        1 << (2 * index) | (length << 2 | access) << (16 + 4 * index)
    }
}

/// The slots that cover the ranges exactly; each range comes with whether reads count.
pub fn allocate(ranges: impl IntoIterator<Item = (Range<u64>, bool)>) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    for (Range { start: mut address, end }, also_reads) in ranges {
        while address < end {
            let fits = |&size: &u64| address.is_multiple_of(size) && size <= end - address;
            let size = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
            let slot = Slot { address, size, also_reads };
            if !slots.contains(&slot) {
                slots.push(slot);
            }
            ensure!(
                slots.len() <= SLOTS,
                "The processor can watch {SLOTS} aligned pieces of up to 8 bytes in all; \
                 watch less, or delete a watchpoint."
            );
            address += size;
        }
    }
    Ok(slots)
}

pub fn program(tid: Pid, slots: &[Slot]) -> nix::Result<()> {
    // The kernel checks each address against the length that is in force.
    write(tid, CONTROL, 0)?;
    slots.iter().enumerate().try_for_each(|(index, slot)| write(tid, index, slot.address))?;
    write(tid, CONTROL, slots.iter().enumerate().map(|(index, slot)| slot.control_bits(index)).sum())
}

/// Those of the thread's `slots` that have just been touched.
pub fn take_hits(tid: Pid, slots: &[Slot]) -> nix::Result<Vec<Slot>> {
    let status = trace::read_user(tid, offset(STATUS))?;
    write(tid, STATUS, 0)?;
    Ok(slots
        .iter()
        .enumerate()
        .filter(|(index, _)| status >> index & 1 == 1)
        .map(|(_, &slot)| slot)
        .collect())
}

fn write(tid: Pid, register: usize, value: u64) -> nix::Result<()> {
    trace::write_user(tid, offset(register), value as i64)
}

fn offset(register: usize) -> trace::AddressType {
    (std::mem::offset_of!(libc::user, u_debugreg) + size_of::<u64>() * register) as trace::AddressType
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unaligned_range_takes_several_slots_and_a_long_one_is_refused() {
        let slots = allocate([(0x1003..0x1011, false), (0x1008..0x1010, false)]).unwrap();
        let pieces: Vec<_> = slots.iter().map(|slot| (slot.address, slot.size)).collect();
        assert_eq!(pieces, [(0x1003, 1), (0x1004, 4), (0x1008, 8), (0x1010, 1)]);
        assert!(allocate([(0..u64::MAX, false)]).is_err());
    }
}
