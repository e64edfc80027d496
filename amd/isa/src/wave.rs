//! The registers of one wave.

use crate::instruction::VectorRegister;
pub use crate::lanes::MAX_LANES;
use crate::{Architecture, Lanes};

/// Places in [`Wave::sgprs`], the same on every architecture.
pub mod sgpr {
    pub const VCC: usize = 106;
    /// The first of 16.
    pub const TTMP: usize = 108;
    pub const M0: usize = 124;
    pub const EXEC: usize = 126;
    pub const COUNT: usize = 128;
    /// Where the gfx9 family keeps FLAT_SCRATCH.
    pub(crate) const GFX9_FLAT_SCRATCH: usize = 102;
}

/// Bits of [`Wave::status`].
pub mod status {
    pub const SCC: u32 = 1 << 0;
    /// The wave is in the trap handler.
    pub const PRIV: u32 = 1 << 5;
    pub const TRAP_ENABLED: u32 = 1 << 6;
    pub const EXECZ: u32 = 1 << 9;
    pub const VCCZ: u32 = 1 << 10;
    pub const HALT: u32 = 1 << 13;
}

/// Bits of [`Wave::mode`]. Bits 7:0 are the kernel descriptor's rounding and denormal modes.
pub mod mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const SINGLE_STEP: u32 = 1 << 11;
    /// Bits 8:0 of TRAPSTS, shifted by this, are the bits that make those exceptions trap.
    pub const EXCEPTIONS_SHIFT: u32 = 12;
    /// On gfx9, m0 is added to the numbers of vector registers.
    pub(crate) const INDEXING: u32 = 1 << 27;
}

/// Bits of [`Wave::trapsts`].
pub mod trapsts {
    /// Invalid, denormal input, division by zero, overflow, underflow, inexact, integer division by zero.
    pub const ARITHMETIC: u32 = 0x7f;
    pub const INVALID: u32 = 1 << 0;
    pub const DENORMAL_INPUT: u32 = 1 << 1;
    pub const UNDERFLOW: u32 = 1 << 4;
    pub const INEXACT: u32 = 1 << 5;
    pub const INTEGER_DIVISION_BY_ZERO: u32 = 1 << 6;
    /// One bit for each watchpoint.
    pub const WATCH: [u32; crate::WATCHPOINTS] = [1 << 7, 1 << 12, 1 << 13, 1 << 14];
    pub const MEMORY_VIOLATION: u32 = 1 << 8;
    pub const ILLEGAL_INSTRUCTION: u32 = 1 << 11;
    /// A single step has ended, on gfx1100.
    pub const AFTER_INSTRUCTION: u32 = 1 << 20;
    /// The same on gfx942.
    pub const GFX942_AFTER_INSTRUCTION: u32 = 1 << 25;
    pub const PAGE_FAULT: u32 = 1 << 28;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    #[inline(always)]
    pub fn lanes(self) -> usize {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }

    /// The mask with a bit for every lane.
    #[inline(always)]
    pub fn all_lanes(self) -> u64 {
        match self {
            Self::Wave32 => u32::MAX as u64,
            Self::Wave64 => u64::MAX,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Wave {
    pub architecture: Architecture,
    pub size: WaveSize,
    pub pc: u64,
    /// s0 onwards, and the named registers of [`sgpr`].
    pub sgprs: [u32; sgpr::COUNT],
    /// The VGPRs, then the AGPRs.
    pub vgprs: Vec<Lanes>,
    /// Where a0 is in `vgprs`.
    pub first_agpr: usize,
    pub status: u32,
    pub mode: u32,
    pub trapsts: u32,
    /// What HW_ID reads as.
    pub hardware_id: u32,
    /// A single step ended in an exit of its own, such as a barrier: the next run reports the step.
    pub step_pending: bool,
    gfx11_flat_scratch: u64,
}

impl Wave {
    /// A wave whose registers are all zero. `vector_registers` counts VGPRs and AGPRs together.
    pub fn new(architecture: Architecture, size: WaveSize, vector_registers: usize) -> Wave {
        Wave {
            architecture,
            size,
            pc: 0,
            sgprs: [0; sgpr::COUNT],
            vgprs: vec![Lanes::ZERO; vector_registers],
            first_agpr: vector_registers,
            status: 0,
            mode: 0,
            trapsts: 0,
            hardware_id: 0,
            step_pending: false,
            gfx11_flat_scratch: 0,
        }
    }

    #[inline(always)]
    pub fn sgpr_pair(&self, first: usize) -> u64 {
        self.sgprs[first] as u64 | (self.sgprs[first + 1] as u64) << 32
    }

    #[inline(always)]
    pub fn set_sgpr_pair(&mut self, first: usize, value: u64) {
        self.sgprs[first] = value as u32;
        self.sgprs[first + 1] = (value >> 32) as u32;
    }

    /// The active lanes.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.sgpr_pair(sgpr::EXEC) & self.size.all_lanes()
    }

    #[inline(always)]
    pub fn vcc(&self) -> u64 {
        self.sgpr_pair(sgpr::VCC) & self.size.all_lanes()
    }

    /// The address of the wave's private memory.
    #[inline]
    pub fn flat_scratch(&self) -> u64 {
        if self.architecture.is_gfx9() {
            self.sgpr_pair(sgpr::GFX9_FLAT_SCRATCH)
        } else {
            self.gfx11_flat_scratch
        }
    }

    pub fn set_flat_scratch(&mut self, address: u64) {
        if self.architecture.is_gfx9() {
            self.set_sgpr_pair(sgpr::GFX9_FLAT_SCRATCH, address);
        } else {
            self.gfx11_flat_scratch = address;
        }
    }

    #[inline(always)]
    pub fn in_trap_handler(&self) -> bool {
        self.status & status::PRIV != 0
    }

    /// HALT takes effect only once the trap handler has returned.
    #[inline(always)]
    pub fn is_halted(&self) -> bool {
        self.status & (status::HALT | status::PRIV) == status::HALT
    }

    #[inline(always)]
    pub(crate) fn scc(&self) -> bool {
        self.status & status::SCC != 0
    }

    #[inline(always)]
    pub(crate) fn set_status(&mut self, bit: u32, on: bool) {
        self.status = self.status & !bit | if on { bit } else { 0 };
    }

    /// Brings the bits of STATUS that mirror other registers up to date.
    #[inline(always)]
    pub(crate) fn refresh_status(&mut self) {
        self.set_status(status::EXECZ, self.exec() == 0);
        self.set_status(status::VCCZ, self.vcc() == 0);
    }

    /// A register that the wave does not have reads as zero.
    #[inline(always)]
    pub(crate) fn vgpr(&self, number: usize) -> &Lanes {
        self.vgprs.get(number).unwrap_or(&Lanes::ZERO)
    }

    #[inline(always)]
    pub(crate) fn vector(&self, register: VectorRegister) -> &Lanes {
        self.vgpr(register.index(self.first_agpr))
    }

    /// Hardware drops writes to a register that the wave does not have.
    #[inline(always)]
    pub(crate) fn vector_mut(&mut self, register: VectorRegister) -> Option<&mut Lanes> {
        self.vgprs.get_mut(register.index(self.first_agpr))
    }
}
