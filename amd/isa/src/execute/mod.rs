//! Carries out one decoded instruction.

mod careful;
mod cross_lane;
mod scalar;
mod transfer;
mod vector;

use std::sync::atomic::{Ordering, fence};

use crate::host::Wide;
use crate::instruction::Action;
use crate::memory::Memory;
use crate::{Device, Environment, Fault, Wave};

/// Why an instruction does not simply lead on to the next.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Stop {
    /// It has run, and may have raised an exception or changed MODE or STATUS.
    Attention,
    Undecoded,
    End,
    Barrier,
    GridBarrier(u32),
    Sleep,
    Interrupt,
    Trap(u8),
    Fault(Fault),
    /// The instruction is known, but not what it does with these values.
    Unsupported,
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Fault(fault)
    }
}

/// All that an instruction needs besides its wave and LDS.
pub struct Machine<'a> {
    pub memory: Memory<'a>,
    scalars: scalar::Surroundings<'a>,
    pub wide: Option<Wide>,
    /// TRAPSTS bits that have been raised and not yet taken.
    arithmetic_exceptions: u32,
    alu_buffers: vector::Buffers,
    transfer_buffers: transfer::Buffers,
}

impl<'a> Machine<'a> {
    pub fn new(device: &'a dyn Device, environment: Environment) -> Machine<'a> {
        Machine {
            memory: Memory::new(device, environment.watchpoints),
            scalars: scalar::Surroundings { device, environment },
            wide: Wide::detect(),
            arithmetic_exceptions: 0,
            alu_buffers: vector::Buffers::ZERO,
            transfer_buffers: transfer::Buffers::ZERO,
        }
    }

    /// The wave's pc is already past the instruction.
    #[inline(always)]
    pub fn execute(&mut self, action: &Action, wave: &mut Wave, lds: &mut [u8]) -> Result<(), Stop> {
        match action {
            Action::Nothing => {}
            Action::Fence => fence(Ordering::SeqCst),
            Action::Scalar(alu) => self.scalar_alu(alu, wave),
            Action::WriteExec { alu, saved, saves_old } => self.write_exec(alu, *saved, *saves_old, wave),
            Action::Branch { condition, target } => scalar::branch(*condition, *target, wave),
            Action::Control(control) => self.control(control, wave)?,
            Action::ScalarLoad(load) => self.scalar_load(load, wave)?,
            Action::Vector(alu) => self.vector(alu, wave)?,
            Action::VectorPair(pair) => self.vector_pair(pair, wave)?,
            Action::CrossLane(operation) => self.cross_lane(operation, wave)?,
            Action::Transfer(transfer) => self.transfer(transfer, wave, lds)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn report_exceptions(&self) -> Result<(), Stop> {
        if self.arithmetic_exceptions | self.memory.watch_hits == 0 { Ok(()) } else { Err(Stop::Attention) }
    }

    /// The TRAPSTS bits of the arithmetic exceptions and of the watchpoint hits since the last call.
    pub fn take_exceptions(&mut self) -> (u32, u32) {
        (std::mem::take(&mut self.arithmetic_exceptions), std::mem::take(&mut self.memory.watch_hits))
    }
}
