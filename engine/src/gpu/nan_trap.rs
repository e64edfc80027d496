//! Makes a wave trap on an invalid floating-point operation, by one of its control registers.

use anyhow::{Context, Result};
use wavebreak_api::{CodeAddress, TaskNumber};
use wavebreak_dbgapi::{Exceptions, ResumeMode, StopReasons};

use super::{Gpu, Wave, signal_for};

/// Where a wave's traps are enabled.
struct Switch {
    register: &'static str,
    traps_on_invalid: u32,
    /// While this is set, no arithmetic traps.
    dx10_clamp: u32,
}

/// The first that a wave has counts: from gfx12 on, those bits of `mode` mean something else.
const SWITCHES: [Switch; 2] = [
    Switch { register: "trap_ctrl", traps_on_invalid: 1 << 0, dx10_clamp: 0 },
    Switch { register: "mode", traps_on_invalid: 1 << 12, dx10_clamp: 1 << 8 },
];

impl Switch {
    /// With what `find` says of its register.
    fn among<T>(find: impl Fn(&str) -> Option<T>) -> Option<(&'static Switch, T)> {
        SWITCHES.iter().find_map(|switch| Some((switch, find(switch.register)?)))
    }

    fn changed_bits(&self) -> u32 {
        self.traps_on_invalid | self.dx10_clamp
    }
}

#[derive(Clone, Copy)]
pub struct NanTrap {
    /// Where the wave last was when it trapped.
    pub last_pc: Option<CodeAddress>,
    own_bits: u32,
}

impl Gpu {
    /// Does nothing to a wave that traps by its program's own wish. It must be stopped.
    pub fn trap_nans(&mut self, number: TaskNumber) -> Result<()> {
        if let Some(own_bits) = self.set_switch(number, |switch| switch.traps_on_invalid)? {
            self.wave_mut(number)?.nan_trap = Some(NanTrap { last_pc: None, own_bits });
        }
        Ok(())
    }

    /// Gives its own mode back to each stopped wave that is not to go on trapping.
    pub fn trap_nans_in(&mut self, goes_on: impl Fn(&Wave) -> bool) -> Result<()> {
        let ending = self.waves().filter(|wave| !wave.is_running() && !goes_on(wave));
        for (number, trap) in
            ending.filter_map(|wave| Some((wave.number, wave.nan_trap?))).collect::<Vec<_>>()
        {
            self.set_switch(number, |_| trap.own_bits)?;
            self.wave_mut(number)?.nan_trap = None;
        }
        Ok(())
    }

    /// The debug library lets other waves go when it detaches, but leaves one that has trapped halted for good.
    fn release_from_nan_traps(&mut self) -> Result<()> {
        let trapping: Vec<_> =
            self.waves().filter(|wave| wave.nan_trap.is_some()).map(|wave| wave.id).collect();
        self.trap_nans_in(|_| false)?;
        for id in trapping {
            let reasons = self.process.wave_stop_reasons(id).unwrap_or(StopReasons::empty());
            if reasons.contains(StopReasons::FP_INVALID_OPERATION)
                && signal_for(reasons - StopReasons::FP_INVALID_OPERATION).is_none()
            {
                self.process.resume_wave(id, ResumeMode::Normal, Exceptions::empty())?;
            }
        }
        Ok(())
    }

    /// Gives the bits of the wave's switch the values that `bits` chooses, and returns those that they had if
    /// they differ.
    fn set_switch(&self, number: TaskNumber, bits: impl Fn(&Switch) -> u32) -> Result<Option<u32>> {
        let wave = self.wave(number)?;
        let registers = self.register_set(wave)?;
        let (switch, register) =
            Switch::among(|name| registers.named(name)).context("This GPU's waves have no $mode.")?;
        let (mask, bits) = (switch.changed_bits(), bits(switch));
        let earlier = self.update_register(wave, register, |value| value & !mask | bits)? & mask;
        Ok((earlier != bits).then_some(earlier))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // It fails only when the process, or the debug library, has gone already.
        let _ = self.release_from_nan_traps();
    }
}

#[cfg(test)]
mod tests {
    use super::Switch;

    #[test]
    fn mode_is_left_alone_where_there_is_trap_ctrl() {
        let chosen = |names: &[&str]| {
            let (switch, ()) = Switch::among(|name| names.contains(&name).then_some(())).unwrap();
            (switch.register, switch.changed_bits())
        };
        assert_eq!(chosen(&["mode", "trapsts"]), ("mode", 0x1100));
        assert_eq!(chosen(&["mode", "trap_ctrl"]), ("trap_ctrl", 1));
    }
}
