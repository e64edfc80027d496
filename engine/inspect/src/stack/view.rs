//! A machine as one of its lanes sees it, which is what locations are read and written through.

use anyhow::{Result, bail};
use wavebreak_api::{Address, Lane};
use wavebreak_symbols::location::amdgpu::WaveShape;
use wavebreak_symbols::location::{Contents, RegisterId};

use crate::Machine;

#[derive(Clone, Copy)]
pub struct LaneView<'a> {
    pub machine: &'a dyn Machine,
    /// `None` on the host.
    pub lane: Option<Lane>,
}

impl LaneView<'_> {
    fn check_within(&self, register: RegisterId, offset: usize, length: usize) -> Result<()> {
        let Some(description) = self.machine.registers().get(register.0) else {
            bail!("The value is in a register of another thread.");
        };
        if offset.saturating_add(length) > description.size {
            bail!("The value does not fit in register ${}.", description.name);
        }
        Ok(())
    }
}

impl Contents for LaneView<'_> {
    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        self.machine.read_memory(address, self.lane, bytes)
    }

    fn write_memory(&self, address: Address, bytes: &[u8]) -> Result<()> {
        self.machine.write_memory(address, self.lane, bytes)
    }

    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.check_within(register, offset, bytes.len())?;
        self.machine.read_register(register, offset, bytes)
    }

    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.check_within(register, offset, bytes.len())?;
        self.machine.write_register(register, offset, bytes)
    }
}

pub(super) fn wave_shape(machine: &dyn Machine) -> Option<WaveShape> {
    machine.wave().map(|wave| WaveShape::new(&wave.architecture, wave.info.size))
}
