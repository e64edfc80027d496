//! Runs the instructions of a function's call frame information up to an address.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use gimli::{DwCfa, Reader as _};
use wavebreak_api::Space;

use super::entry::{Description, Section};
use super::row::{CfaRule, Row, Rule};
use crate::location::Bytes;

const DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
const DEF_ASPACE_CFA_SF: DwCfa = DwCfa(0x31);
/// Three instructions keep an operand in these bits of their opcode.
const OPERAND_BITS: u8 = 0x3f;

const MOST_REMEMBERED: usize = 64;
const MOST_RULES: usize = 2048;

pub(super) fn row_at(section: Section, description: &Description, pc: u64) -> Result<Row> {
    let common = &description.common;
    let row = Row {
        return_column: common.return_column,
        is_signal_frame: common.is_signal_frame,
        ..Row::default()
    };
    let address = description.range.start;
    let mut interpreter =
        Interpreter { section, description, address, row, initial: Row::default(), remembered: Vec::new() };
    interpreter.run(common.instructions, pc)?;
    interpreter.initial = interpreter.row.clone();
    interpreter.run(description.instructions, pc)?;
    Ok(interpreter.row)
}

struct Interpreter<'a> {
    section: Section<'a>,
    description: &'a Description<'a>,
    address: u64,
    row: Row,
    initial: Row,
    remembered: Vec<Row>,
}

impl Interpreter<'_> {
    fn run(&mut self, mut bytes: Bytes, pc: u64) -> Result<()> {
        while !bytes.is_empty() && self.address <= pc {
            self.execute(&mut bytes)?;
            ensure!(self.row.rules.len() <= MOST_RULES, "too many registers");
        }
        Ok(())
    }

    fn execute(&mut self, bytes: &mut Bytes) -> Result<()> {
        let byte = bytes.read_u8()?;
        let packed = u64::from(byte & OPERAND_BITS);
        let opcode = DwCfa(if byte > OPERAND_BITS { byte & !OPERAND_BITS } else { byte });
        match opcode {
            gimli::DW_CFA_nop => {}
            gimli::DW_CFA_GNU_args_size => bytes.skip_leb128()?,
            gimli::DW_CFA_advance_loc => self.advance(packed),
            gimli::DW_CFA_advance_loc1 => self.advance(bytes.read_u8()?.into()),
            gimli::DW_CFA_advance_loc2 => self.advance(bytes.read_u16()?.into()),
            gimli::DW_CFA_advance_loc4 => self.advance(bytes.read_u32()?.into()),
            gimli::DW_CFA_set_loc => {
                self.address = self.section.pointer(bytes, self.description.common.pointer_encoding)?
            }
            gimli::DW_CFA_remember_state => {
                ensure!(self.remembered.len() < MOST_REMEMBERED, "too many remembered states");
                self.remembered.push(self.row.clone());
            }
            gimli::DW_CFA_restore_state => self.row = self.remembered.pop().context("no remembered state")?,
            gimli::DW_CFA_def_cfa_expression => self.row.cfa = CfaRule::Expression(block(bytes)?),
            gimli::DW_CFA_def_cfa
            | gimli::DW_CFA_def_cfa_sf
            | gimli::DW_CFA_def_cfa_register
            | gimli::DW_CFA_def_cfa_offset
            | gimli::DW_CFA_def_cfa_offset_sf
            | DEF_ASPACE_CFA
            | DEF_ASPACE_CFA_SF => self.row.cfa = self.cfa_rule(opcode, bytes)?,
            _ => {
                let register = if byte > OPERAND_BITS { packed } else { bytes.read_uleb128()? };
                let rule = self.register_rule(opcode, register, bytes)?;
                self.row.set(register, rule);
            }
        }
        Ok(())
    }

    fn advance(&mut self, units: u64) {
        self.address =
            self.address.saturating_add(units.saturating_mul(self.description.common.code_alignment));
    }

    fn factored(&self, units: i64) -> i64 {
        units.wrapping_mul(self.description.common.data_alignment)
    }

    fn cfa_rule(&self, opcode: DwCfa, bytes: &mut Bytes) -> Result<CfaRule> {
        let current = || match self.row.cfa {
            CfaRule::Register { register, offset, space } => Ok((register, offset, space)),
            _ => bail!("a change to a frame address that is not in a register"),
        };
        let register = match opcode {
            gimli::DW_CFA_def_cfa_offset | gimli::DW_CFA_def_cfa_offset_sf => current()?.0,
            _ => bytes.read_uleb128()?,
        };
        let offset = match opcode {
            gimli::DW_CFA_def_cfa_register => current()?.1,
            gimli::DW_CFA_def_cfa | gimli::DW_CFA_def_cfa_offset | DEF_ASPACE_CFA => {
                bytes.read_uleb128()? as i64
            }
            _ => self.factored(bytes.read_sleb128()?),
        };
        let space = match opcode {
            gimli::DW_CFA_def_cfa | gimli::DW_CFA_def_cfa_sf => Space::Global,
            DEF_ASPACE_CFA | DEF_ASPACE_CFA_SF => {
                Space::from_dwarf_number(bytes.read_uleb128()?).context("an unknown address space")?
            }
            _ => current()?.2,
        };
        Ok(CfaRule::Register { register, offset, space })
    }

    fn register_rule(&self, opcode: DwCfa, register: u64, bytes: &mut Bytes) -> Result<Option<Rule>> {
        Ok(Some(match opcode {
            gimli::DW_CFA_restore | gimli::DW_CFA_restore_extended => {
                return Ok(self.initial.rule(register).cloned());
            }
            gimli::DW_CFA_undefined => Rule::Undefined,
            gimli::DW_CFA_same_value => Rule::SameValue,
            gimli::DW_CFA_offset | gimli::DW_CFA_offset_extended => {
                Rule::Offset(self.factored(bytes.read_uleb128()? as i64))
            }
            gimli::DW_CFA_offset_extended_sf => Rule::Offset(self.factored(bytes.read_sleb128()?)),
            gimli::DW_CFA_GNU_negative_offset_extended => {
                Rule::Offset(self.factored(bytes.read_uleb128()? as i64).wrapping_neg())
            }
            gimli::DW_CFA_val_offset => Rule::ValueOffset(self.factored(bytes.read_uleb128()? as i64)),
            gimli::DW_CFA_val_offset_sf => Rule::ValueOffset(self.factored(bytes.read_sleb128()?)),
            gimli::DW_CFA_register => Rule::Register(bytes.read_uleb128()?),
            gimli::DW_CFA_expression => Rule::Expression(block(bytes)?),
            gimli::DW_CFA_val_expression => Rule::ValueExpression(block(bytes)?),
            _ => bail!("instruction {:#x}", opcode.0),
        }))
    }
}

fn block(bytes: &mut Bytes) -> Result<Arc<[u8]>> {
    let size = bytes.read_uleb128()?;
    Ok(bytes.split(size as usize)?.slice().into())
}
