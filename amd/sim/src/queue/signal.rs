//! HSA signals, laid out as in `amd_hsa_signal.h`.

use super::Interrupt;
use crate::hardware;
use crate::memory::{AddressSpace, Unmapped};

const VALUE: u64 = 8;
const MAILBOX: u64 = 16;
const EVENT: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

pub struct Signal<'a> {
    space: &'a AddressSpace,
    address: u64,
}

impl<'a> Signal<'a> {
    /// A handle of zero means no signal.
    pub fn at(space: &'a AddressSpace, handle: u64) -> Option<Signal<'a>> {
        (handle != 0).then_some(Signal { space, address: handle })
    }

    pub fn value(&self) -> Result<i64, Unmapped> {
        Ok(self.space.load(self.field(VALUE))? as i64)
    }

    pub fn set(&self, value: u64) -> Result<Option<Interrupt>, Unmapped> {
        self.change(|_| value)
    }

    /// Records that a packet which began at `started` has ended.
    pub fn complete(&self, started: u64) -> Result<Option<Interrupt>, Unmapped> {
        self.space.store(self.field(START_TIME), started)?;
        self.space.store(self.field(END_TIME), hardware::gpu_clock())?;
        self.change(|value| value.wrapping_sub(1))
    }

    /// Returns the interrupt that wakes the signal's waiters, if it has an event.
    fn change(&self, change: impl Fn(u64) -> u64) -> Result<Option<Interrupt>, Unmapped> {
        // Read first: the host may free the signal as soon as it sees the new value.
        let mailbox = self.space.load(self.field(MAILBOX))?;
        let event = self.space.load(self.field(EVENT))? as u32;
        self.space.update(self.field(VALUE), change)?;
        if mailbox == 0 {
            return Ok(None);
        }
        self.space.store(mailbox, event.into())?;
        Ok(Some(Interrupt::Event(event)))
    }

    fn field(&self, offset: u64) -> u64 {
        self.address.wrapping_add(offset)
    }
}
