//! The scalar unit: arithmetic, loads, branches and hardware registers.

use super::{Machine, Stop};
use crate::instruction::{
    Condition, Control, Field, HardwareRegister, Scalar, ScalarAlu, ScalarLoad, ScalarTarget, Special,
};
use crate::lanes::first_lane;
use crate::wave::{mode, sgpr, status};
use crate::{Access, Device, Environment, Wave};

const PC_MASK: u64 = (1 << 48) - 1 & !3;
/// While gfx9 indexes vector registers, these parts of m0 hold the index and choose the operands.
pub const INDEX: Field = Field::new(0, 8);
pub const INDEXED_OPERANDS: Field = Field::new(12, 4);

/// Where the scalars that are not in the wave come from.
pub struct Surroundings<'a> {
    pub device: &'a dyn Device,
    pub environment: Environment,
}

impl Surroundings<'_> {
    #[inline(always)]
    pub fn read(&self, scalar: Scalar, wave: &Wave) -> u64 {
        match scalar {
            Scalar::Register(number) => wave.sgprs[number as usize % sgpr::COUNT].into(),
            Scalar::Pair(first) => wave.sgpr_pair(first.into()),
            Scalar::Constant(value) => value,
            Scalar::Scc => wave.scc().into(),
            Scalar::Special(special) => self.special(special, wave),
        }
    }

    #[inline(never)]
    fn special(&self, special: Special, wave: &Wave) -> u64 {
        match special {
            Special::VccIsZero => (wave.vcc() == 0).into(),
            Special::ExecIsZero => (wave.exec() == 0).into(),
            Special::SharedBase => self.environment.shared_aperture,
            Special::SharedLimit => self.environment.shared_aperture | u32::MAX as u64,
            Special::PrivateBase => self.environment.private_aperture,
            Special::PrivateLimit => self.environment.private_aperture | u32::MAX as u64,
            Special::Clock => self.device.clock(),
            Special::Doorbell => self.environment.doorbell_id.into(),
        }
    }
}

#[inline(always)]
pub fn write(target: ScalarTarget, value: u64, wave: &mut Wave) {
    match target {
        ScalarTarget::Nowhere => {}
        ScalarTarget::Register(number) => wave.sgprs[number as usize % sgpr::COUNT] = value as u32,
        ScalarTarget::Pair(first) => wave.set_sgpr_pair(first.into(), value),
    }
}

#[inline(always)]
pub fn branch(condition: Condition, target: u64, wave: &mut Wave) {
    let taken = match condition {
        Condition::Always => true,
        Condition::Scc(expected) => wave.scc() == expected,
        Condition::AnyVcc(expected) => (wave.vcc() != 0) == expected,
        Condition::AnyExec(expected) => (wave.exec() != 0) == expected,
    };
    if taken {
        wave.pc = target;
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn scalar_alu(&self, alu: &ScalarAlu, wave: &mut Wave) {
        let [a, b] = &alu.sources;
        let scalars = &self.scalars;
        let (value, flag) =
            (alu.operation.function)(scalars.read(*a, wave), scalars.read(*b, wave), u64::from(wave.scc()));
        write(alu.target, value, wave);
        if alu.operation.signature.has_flag {
            wave.set_status(status::SCC, flag);
        }
    }

    #[inline]
    pub(super) fn write_exec(&self, alu: &ScalarAlu, saved: ScalarTarget, saves_old: bool, wave: &mut Wave) {
        let old = wave.sgpr_pair(sgpr::EXEC);
        self.scalar_alu(alu, wave);
        write(saved, if saves_old { old } else { wave.sgpr_pair(sgpr::EXEC) }, wave);
    }

    #[inline]
    pub(super) fn scalar_load(&mut self, load: &ScalarLoad, wave: &mut Wave) -> Result<(), Stop> {
        let offset = self.scalars.read(load.offset, wave) as u32;
        let base = self.scalars.read(load.base, wave).wrapping_add(offset.into());
        let address = base.wrapping_add_signed(load.displacement.into()) & !3;
        let registers = &mut wave.sgprs[load.first.into()..][..load.dwords.into()];
        self.memory.read(address, registers, Access::Read)?;
        self.report_exceptions()
    }

    #[inline]
    pub(super) fn control(&self, control: &Control, wave: &mut Wave) -> Result<(), Stop> {
        match *control {
            Control::End => return Err(Stop::End),
            Control::Barrier => return Err(Stop::Barrier),
            Control::GridBarrier(others) => {
                return Err(Stop::GridBarrier(wave.vector(others)[first_lane(wave.exec())]));
            }
            Control::Sleep => return Err(Stop::Sleep),
            Control::Interrupt => return Err(Stop::Interrupt),
            Control::Trap(id) => return Err(Stop::Trap(id)),
            Control::SetHalt(on) => wave.set_status(status::HALT, on),
            Control::Jump { target, link } => {
                let target = self.scalars.read(target, wave) & PC_MASK;
                write(link, wave.pc, wave);
                wave.pc = target;
                return Ok(());
            }
            Control::ReturnFromTrap(target) => {
                wave.pc = self.scalars.read(target, wave) & PC_MASK;
                wave.set_status(status::PRIV, false);
            }
            Control::GetHardware { register, field, target } => {
                write(target, field.extract(self.hardware_register(register, wave)).into(), wave);
            }
            Control::SetHardware { register, field, source } => {
                let old = self.hardware_register(register, wave);
                set_hardware_register(
                    register,
                    field.insert(old, self.scalars.read(source, wave) as u32),
                    wave,
                );
            }
            Control::StartIndexing { index, operands } => {
                let m0 = INDEX.insert(wave.sgprs[sgpr::M0], self.scalars.read(index, wave) as u32);
                wave.sgprs[sgpr::M0] = INDEXED_OPERANDS.insert(m0, operands.into());
                wave.mode |= mode::INDEXING;
            }
            Control::IndexedMove { source, target, dwords, indexes_source } => {
                let (index, dwords) = (wave.sgprs[sgpr::M0] as usize, usize::from(dwords));
                let source = usize::from(source) + if indexes_source { index } else { 0 };
                let target = usize::from(target) + if indexes_source { 0 } else { index };
                if source.max(target) + dwords > sgpr::COUNT {
                    return Err(Stop::Unsupported);
                }
                wave.sgprs.copy_within(source..source + dwords, target);
            }
        }
        Err(Stop::Attention)
    }

    fn hardware_register(&self, register: HardwareRegister, wave: &mut Wave) -> u32 {
        wave.refresh_status();
        match register {
            HardwareRegister::Mode => wave.mode,
            HardwareRegister::Status => wave.status,
            HardwareRegister::Trapsts => wave.trapsts,
            HardwareRegister::Identity => wave.hardware_id,
            HardwareRegister::Apertures => {
                let Environment { shared_aperture, private_aperture, .. } = self.scalars.environment;
                (shared_aperture >> 48 << 16 | private_aperture >> 48) as u32
            }
            HardwareRegister::Cycles => self.scalars.device.clock() as u32 & 0xf_ffff,
            HardwareRegister::FlatScratchLow => wave.flat_scratch() as u32,
            HardwareRegister::FlatScratchHigh => (wave.flat_scratch() >> 32) as u32,
            HardwareRegister::Zero => 0,
        }
    }
}

/// Writes to registers that are read-only, or are so outside the trap handler, have no effect.
fn set_hardware_register(register: HardwareRegister, value: u32, wave: &mut Wave) {
    match register {
        HardwareRegister::Mode => wave.mode = value,
        HardwareRegister::Status if wave.in_trap_handler() => wave.status = value | status::PRIV,
        HardwareRegister::Trapsts => wave.trapsts = value,
        HardwareRegister::FlatScratchLow => {
            wave.set_flat_scratch(wave.flat_scratch() >> 32 << 32 | value as u64)
        }
        HardwareRegister::FlatScratchHigh => {
            wave.set_flat_scratch((value as u64) << 32 | wave.flat_scratch() as u32 as u64);
        }
        _ => {}
    }
}
