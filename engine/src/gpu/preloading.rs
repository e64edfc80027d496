//! Frees the waves of kernels with preloaded arguments that the driver halted at their launch.
//!
//! Such a wave begins past its kernel's entry. The debug library of ROCm 6 looks for halted newcomers
//! only at the entry, so it takes this one for running, and would leave it halted for good.

use anyhow::{Context, Result};
use wavebreak_api::TaskNumber;

use super::Gpu;
use crate::memory::Memory;

/// In a kernel descriptor: how many words of its arguments the kernel wants in registers.
const PRELOAD_COUNT_AT: u64 = 58;
const PRELOAD_COUNT_MASK: u8 = 0x7f;
/// In `status`.
const HALT: u32 = 1 << 13;

pub(super) fn preloads_arguments(descriptor: u64, memory: &Memory) -> bool {
    let mut preload = [0];
    memory.read_fresh(descriptor.wrapping_add(PRELOAD_COUNT_AT), &mut preload);
    preload[0] & PRELOAD_COUNT_MASK != 0
}

impl Gpu {
    /// Once new waves may start again. Stopping and resuming those that were launched meanwhile frees them.
    pub(super) fn stop_waves_halted_at_launch(&mut self) -> Result<()> {
        self.refresh_waves()?;
        self.ask_to_stop(|wave| wave.may_be_halted)
    }

    /// Before a detach, with all waves stopped.
    pub fn free_waves_halted_at_launch(&mut self) -> Result<()> {
        let unhurt =
            self.waves().filter(|wave| wave.may_be_halted && !wave.is_running() && wave.signal().is_none());
        let numbers: Vec<_> = unhurt.map(|wave| wave.number).collect();
        numbers.into_iter().try_for_each(|number| self.lift_launch_halt(number))
    }

    /// Just before the wave is resumed: without its halt, it would not stay stopped.
    pub(super) fn lift_launch_halt(&mut self, number: TaskNumber) -> Result<()> {
        if !std::mem::take(&mut self.wave_mut(number)?.may_be_halted) {
            return Ok(());
        }
        let wave = self.wave(number)?;
        let register =
            self.register_set(wave)?.named("status").context("This GPU's waves have no $status.")?;
        self.update_register(wave, register, |status| status & !HALT).map(drop)
    }
}
