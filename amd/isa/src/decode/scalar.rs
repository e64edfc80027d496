//! The scalar formats: SOP1, SOP2, SOPC, SOPK, SOPP and SMEM.

use super::operands::{EXEC, LITERAL};
use super::{Decoder, Result, bit, bits, sign_extended};
use crate::Architecture;
use crate::instruction::{
    Action, Condition, Control, Field, HardwareRegister, Scalar, ScalarAlu, ScalarLoad, ScalarTarget, Special,
};
use crate::semantics::{self, ScalarOperation, Type};
use crate::wave::{mode, sgpr};

const ROUNDING_MODES: Field = Field::new(0, 4);
const DENORMAL_MODES: Field = Field::new(4, 4);

/// The ids of `s_sendmsg` and `s_sendmsg_rtn`.
mod message {
    pub const INTERRUPT: u32 = 1;
    pub const GFX11_RELEASE_VGPRS: u32 = 3;
    pub const GFX9_DOORBELL: u32 = 10;
    pub const GFX11_DOORBELL: u32 = 128;
    pub const GFX11_REAL_TIME: u32 = 131;
}

impl Decoder<'_> {
    pub fn scalar(&mut self, dword: u32) -> Result<Action> {
        let (target, second, first) = (bits(dword, 22, 16), bits(dword, 15, 8), bits(dword, 7, 0));
        match bits(dword, 29, 23) {
            0x7f => self.program_control(bits(dword, 22, 16), bits(dword, 15, 0)),
            0x7e => match self.opcode("SOPC", bits(dword, 22, 16))? {
                "set_gpr_idx_on" => {
                    let index = self.listed_value(first, Type::Bits32)?;
                    Ok(Action::Control(Control::StartIndexing { index, operands: second as u8 }))
                }
                name => self.arithmetic(name, target, &[first, second]),
            },
            0x7d => self.one_source(second, target, first),
            opcode @ 0x60.. => self.with_constant(opcode - 0x60, target, bits(dword, 15, 0)),
            opcode => {
                let name = self.opcode("SOP2", opcode)?;
                self.arithmetic(name, target, &[first, second])
            }
        }
    }

    /// A source for which the format has no field is the old value of the target.
    fn arithmetic(&mut self, name: &str, target: u32, codes: &[u32]) -> Result<Action> {
        let operation = self.scalar_operation(name)?;
        let mut alu =
            ScalarAlu { operation, sources: [Scalar::Constant(0); 2], target: ScalarTarget::Nowhere };
        if let Some(ty) = alu.operation.signature.result {
            alu.target = self.listed_target(target, ty)?;
        }
        for (position, &ty) in alu.operation.signature.sources.iter().take(2).enumerate() {
            alu.sources[position] = match codes.get(position) {
                Some(&code) => self.listed_value(code, ty)?,
                None => self.value(target, ty)?,
            };
        }
        Ok(Action::Scalar(alu))
    }

    fn scalar_operation(&self, name: &str) -> Result<ScalarOperation> {
        self.supported(semantics::scalar(name))
    }

    fn computed(&self, name: &str, target: ScalarTarget, sources: [Scalar; 2]) -> Result<ScalarAlu> {
        Ok(ScalarAlu { operation: self.scalar_operation(name)?, sources, target })
    }

    fn moved(&self, target: ScalarTarget, source: Scalar) -> Result<Action> {
        self.computed("mov_b64", target, [source, Scalar::Constant(0)]).map(Action::Scalar)
    }

    fn one_source(&mut self, opcode: u32, target: u32, source: u32) -> Result<Action> {
        let name = self.opcode("SOP1", opcode)?;
        let (stem, width) = self.supported(name.rsplit_once('_'))?;
        let ty = if width == "b64" { Type::Bits64 } else { Type::Bits32 };
        if let Some((logic, kind @ ("saveexec" | "wrexec"))) = stem.rsplit_once('_') {
            let saved = self.listed_target(target, ty)?;
            let sources = [self.listed_value(source, ty)?, self.value(EXEC, ty)?];
            let alu = self.computed(&format!("{logic}_{width}"), self.target(EXEC, ty)?, sources)?;
            return Ok(Action::WriteExec { alu, saved, saves_old: kind == "saveexec" });
        }
        let control = match stem {
            "cmov" => return self.arithmetic(&format!("cselect_{width}"), target, &[source]),
            "getpc" => {
                let target = self.listed_target(target, ty)?;
                return self.moved(target, Scalar::Constant(self.relative(0)));
            }
            "sendmsg_rtn" => {
                let target = self.listed_target(target, ty)?;
                return match source {
                    message::GFX11_DOORBELL => self.moved(target, Scalar::Special(Special::Doorbell)),
                    message::GFX11_REAL_TIME => self.moved(target, Scalar::Special(Special::Clock)),
                    _ => Err(self.unsupported()),
                };
            }
            "setpc" => Control::Jump { link: ScalarTarget::Nowhere, target: self.listed_value(source, ty)? },
            "swappc" => Control::Jump {
                link: self.listed_target(target, ty)?,
                target: self.listed_value(source, ty)?,
            },
            "rfe" => Control::ReturnFromTrap(self.listed_value(source, ty)?),
            "movrels" | "movreld" => Control::IndexedMove {
                target: self.listed_registers(target, ty.dwords())?,
                source: self.listed_registers(source, ty.dwords())?,
                dwords: ty.dwords() as u8,
                indexes_source: stem == "movrels",
            },
            _ => return self.arithmetic(name, target, &[source]),
        };
        Ok(Action::Control(control))
    }

    pub fn listed_registers(&mut self, code: u32, dwords: usize) -> Result<u8> {
        self.list(self.spell(code, dwords));
        self.scalar_registers(code, dwords)
    }

    /// The address that a branch's operand means.
    fn relative(&self, dwords: u32) -> u64 {
        self.pc.wrapping_add(4).wrapping_add_signed(4 * i64::from(dwords as i16))
    }

    fn with_constant(&mut self, opcode: u32, register: u32, constant: u32) -> Result<Action> {
        let name = self.opcode("SOPK", opcode)?;
        let control = match name {
            "version" => return Ok(Action::Nothing),
            _ if name.starts_with("waitcnt") => return Ok(Action::Nothing),
            "getreg_b32" => {
                let target = self.listed_target(register, Type::Bits32)?;
                let (register, field) = self.hardware_register(constant)?;
                Control::GetHardware { register, field, target }
            }
            "setreg_b32" | "setreg_imm32_b32" => {
                let source =
                    self.listed_value(if name == "setreg_b32" { register } else { LITERAL }, Type::Bits32)?;
                let (register, field) = self.hardware_register(constant)?;
                Control::SetHardware { register, field, source }
            }
            "call_b64" => {
                let link = self.listed_target(register, Type::Bits64)?;
                self.list(constant);
                Control::Jump { link, target: Scalar::Constant(self.relative(constant)) }
            }
            _ => return self.constant_arithmetic(name, register, constant),
        };
        Ok(Action::Control(control))
    }

    fn constant_arithmetic(&mut self, name: &str, register: u32, constant: u32) -> Result<Action> {
        let (target, old) =
            (self.listed_target(register, Type::Bits32)?, self.value(register, Type::Bits32)?);
        self.list(format_args!("{constant:#x}"));
        let constant =
            Scalar::Constant(if name.ends_with("u32") { constant.into() } else { constant as i16 as u64 });
        let alu = match name {
            "movk_i32" => return self.moved(target, constant),
            "cmovk_i32" => self.computed("cselect_b32", target, [constant, old]),
            "addk_i32" => self.computed("add_i32", target, [old, constant]),
            "mulk_i32" => self.computed("mul_i32", target, [old, constant]),
            _ => self.computed(&name.replace("cmpk", "cmp"), ScalarTarget::Nowhere, [old, constant]),
        };
        alu.map(Action::Scalar)
    }

    fn hardware_register(&self, operand: u32) -> Result<(HardwareRegister, Field)> {
        use Architecture::{Gfx90a, Gfx942, Gfx1100};
        let register = match (bits(operand, 5, 0), self.architecture) {
            (1, _) => HardwareRegister::Mode,
            (2, _) => HardwareRegister::Status,
            (3, _) => HardwareRegister::Trapsts,
            (4, Gfx90a | Gfx942) | (23, Gfx1100) => HardwareRegister::Identity,
            (15, _) => HardwareRegister::Apertures,
            (20, Gfx1100) => HardwareRegister::FlatScratchLow,
            (21, Gfx1100) => HardwareRegister::FlatScratchHigh,
            (29, Gfx1100) => HardwareRegister::Cycles,
            // IB_STS, XCC_ID, HW_ID2 and IB_STS2.
            (7, _) | (20, Gfx942) | (24 | 28, Gfx1100) => HardwareRegister::Zero,
            _ => return Err(self.unsupported()),
        };
        Ok((register, Field::new(bits(operand, 10, 6) as u8, bits(operand, 15, 11) as u8 + 1)))
    }

    fn program_control(&mut self, opcode: u32, operand: u32) -> Result<Action> {
        let name = self.opcode("SOPP", opcode)?;
        if let Some(condition) = branch_condition(name) {
            self.list(operand);
            return Ok(Action::Branch { condition, target: self.relative(operand) });
        }
        let set_mode = |field, value: u32| Control::SetHardware {
            register: HardwareRegister::Mode,
            field,
            source: Scalar::Constant(value.into()),
        };
        if matches!(name, "trap" | "sethalt" | "round_mode" | "denorm_mode") {
            self.list(operand);
        }
        let control = match name {
            "nop"
            | "waitcnt"
            | "waitcnt_depctr"
            | "wait_idle"
            | "wait_event"
            | "delay_alu"
            | "clause"
            | "setprio"
            | "wakeup"
            | "set_inst_prefetch_distance"
            | "icache_inv"
            | "incperflevel"
            | "decperflevel"
            | "ttracedata"
            | "ttracedata_imm" => return Ok(Action::Nothing),
            "sendmsg" => return self.message(operand),
            "endpgm" => Control::End,
            "barrier" => Control::Barrier,
            "sleep" => Control::Sleep,
            "trap" => Control::Trap(operand as u8),
            "sethalt" => Control::SetHalt(bit(operand, 0)),
            "round_mode" => set_mode(ROUNDING_MODES, operand),
            "denorm_mode" => set_mode(DENORMAL_MODES, operand),
            "set_gpr_idx_off" => set_mode(Field::new(mode::INDEXING.trailing_zeros() as u8, 1), 0),
            _ => return Err(self.unsupported()),
        };
        Ok(Action::Control(control))
    }

    fn message(&self, id: u32) -> Result<Action> {
        match (id, self.is_gfx9()) {
            (message::INTERRUPT, _) => Ok(Action::Control(Control::Interrupt)),
            (message::GFX11_RELEASE_VGPRS, false) => Ok(Action::Nothing),
            (message::GFX9_DOORBELL, true) => {
                self.moved(ScalarTarget::Register(sgpr::EXEC as u8), Scalar::Special(Special::Doorbell))
            }
            _ => Err(self.unsupported()),
        }
    }

    pub fn scalar_memory(&mut self, dword: u32) -> Result<Action> {
        let second = self.next_dword()?;
        let data = bits(dword, 12, 6);
        let dwords = match self.opcode("SMEM", bits(dword, 25, 18))? {
            "load_dword" | "load_b32" => 1,
            "load_dwordx2" | "load_b64" => 2,
            "load_dwordx4" | "load_b128" => 4,
            "load_dwordx8" | "load_b256" => 8,
            "load_dwordx16" | "load_b512" => 16,
            "memtime" | "memrealtime" => {
                let target = self.listed_target(data, Type::Bits64)?;
                return self.moved(target, Scalar::Special(Special::Clock));
            }
            "dcache_inv" | "dcache_wb" | "dcache_inv_vol" | "dcache_wb_vol" | "gl1_inv" => {
                return Ok(Action::Fence);
            }
            _ => return Err(self.unsupported()),
        };
        let first = self.listed_registers(data, dwords)?;
        let base = self.listed_value(2 * bits(dword, 5, 0), Type::Bits64)?;
        let (offset, displacement) = self.load_offset(dword, second)?;
        Ok(Action::ScalarLoad(ScalarLoad { base, offset, displacement, first, dwords: dwords as u8 }))
    }

    /// What a scalar load adds to its base: a register, a constant or both.
    fn load_offset(&mut self, dword: u32, second: u32) -> Result<(Scalar, i32)> {
        let (register, immediate) = (bits(second, 31, 25), sign_extended(second, 21));
        let (register, displacement) = match (self.is_gfx9(), bit(dword, 14), bit(dword, 17)) {
            (false, ..) if self.is_null(register) && immediate != 0 => (None, immediate),
            (false, ..) | (true, true, true) => (Some(register), immediate),
            (true, true, false) => (Some(register), 0),
            (true, false, true) => (None, immediate),
            (true, false, false) => (Some(bits(second, 6, 0)), 0),
        };
        let offset = match register {
            Some(code) => self.listed_value(code, Type::Bits32)?,
            None => {
                self.list(displacement);
                Scalar::Constant(0)
            }
        };
        self.list_modifier(register.is_some() && displacement != 0, format_args!("offset:{displacement}"));
        Ok((offset, displacement))
    }
}

fn branch_condition(name: &str) -> Option<Condition> {
    Some(match name {
        "branch" => Condition::Always,
        "cbranch_scc0" => Condition::Scc(false),
        "cbranch_scc1" => Condition::Scc(true),
        "cbranch_vccz" => Condition::AnyVcc(false),
        "cbranch_vccnz" => Condition::AnyVcc(true),
        "cbranch_execz" => Condition::AnyExec(false),
        "cbranch_execnz" => Condition::AnyExec(true),
        _ => return None,
    })
}
