//! What a wave sees of the device around it.

use crate::Region;

/// The address space of one process on one GPU.
pub trait Device {
    /// The mapping that holds `address`. An [`Interpreter`](crate::Interpreter) remembers the answers.
    fn region(&self, address: u64) -> Option<Region<'_>>;

    /// Reads from within one [copied](Region::copied) region, and tells whether that worked.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Writes within one [copied](Region::copied) region, and tells whether that worked.
    fn write(&self, address: u64, bytes: &[u8]) -> bool;

    /// The counter behind `clock()` and `wall_clock64()`.
    fn clock(&self) -> u64;
}

pub const WATCHPOINTS: usize = 4;

/// What the driver has set up for the waves of one queue.
#[derive(Clone, Copy, Debug, Default)]
pub struct Environment {
    /// The start of the 4 GiB of flat addresses that mean LDS.
    pub shared_aperture: u64,
    /// The start of the 4 GiB of flat addresses that mean a lane's private memory.
    pub private_aperture: u64,
    /// The answer to the message that asks for the queue's doorbell.
    pub doorbell_id: u32,
    pub watchpoints: [Option<Watchpoint>; WATCHPOINTS],
}

/// Watches every byte whose address equals `address` in the bits of `mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    pub address: u64,
    pub mask: u64,
    pub mode: WatchMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchMode {
    Read,
    /// Writes and atomics.
    NonRead,
    Atomic,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Atomic,
    Execute,
}
