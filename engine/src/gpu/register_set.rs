//! The registers that a wave has, described from what the debug library says of them.

use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::{FlagField, RegisterGroup, RegisterShape};
use wavebreak_dbgapi as dbgapi;
use wavebreak_inspect::{RegisterDescription, RegisterId};

use super::{Gpu, Wave};

const SPECIAL: [&str; 9] =
    ["pc", "exec", "vcc", "m0", "status", "mode", "trapsts", "flat_scratch", "xnack_mask"];
const LANE_MASKS: [&str; 3] = ["exec", "vcc", "xnack_mask"];

pub struct RegisterSet {
    pub descriptions: Vec<RegisterDescription>,
    pub ids: Vec<dbgapi::RegisterId>,
    pub by_dwarf_number: FxHashMap<u64, RegisterId>,
}

impl RegisterSet {
    fn of_wave(process: &dbgapi::Process, wave: dbgapi::WaveId) -> Result<RegisterSet> {
        let ids = process.wave_registers(wave)?;
        let descriptions: Vec<_> =
            ids.iter().map(|&id| Ok(describe(process.library().register(id)?))).collect::<Result<_>>()?;
        let numbers = descriptions.iter().enumerate();
        let by_dwarf_number = numbers
            .filter_map(|(index, register)| Some((register.dwarf_number?, RegisterId(index))))
            .collect();
        Ok(RegisterSet { descriptions, ids, by_dwarf_number })
    }

    pub fn named(&self, name: &str) -> Option<dbgapi::RegisterId> {
        self.descriptions.iter().rposition(|register| register.name == name).map(|index| self.ids[index])
    }
}

impl Gpu {
    /// All waves of a dispatch have the same.
    pub(super) fn register_set(&self, wave: &Wave) -> Result<Rc<RegisterSet>> {
        let shared = wave.dispatch.as_ref().map(|dispatch| &dispatch.registers);
        if let Some(registers) = shared.and_then(|cell| cell.get()) {
            return Ok(Rc::clone(registers));
        }
        let registers = Rc::new(RegisterSet::of_wave(&self.process, wave.id)?);
        Ok(Rc::clone(shared.map_or(&registers, |cell| cell.get_or_init(|| Rc::clone(&registers)))))
    }

    /// Changes a register of 32 bits, and returns what it held.
    pub(super) fn update_register(
        &self,
        wave: &Wave,
        register: dbgapi::RegisterId,
        change: impl FnOnce(u32) -> u32,
    ) -> Result<u32> {
        let mut bytes = [0; 4];
        self.process.read_register(wave.id, register, 0, &mut bytes)?;
        let old = u32::from_le_bytes(bytes);
        let new = change(old);
        if new != old {
            self.process.write_register(wave.id, register, 0, &new.to_le_bytes())?;
        }
        Ok(old)
    }
}

fn describe(register: dbgapi::Register) -> RegisterDescription {
    let name = register.name.as_str();
    let group = match name.trim_end_matches(|character: char| character.is_ascii_digit()) {
        "s" => RegisterGroup::Scalar,
        "v" => RegisterGroup::Vector,
        "a" => RegisterGroup::Accumulator,
        _ if SPECIAL.contains(&name) => RegisterGroup::Special,
        _ => RegisterGroup::System,
    };
    let shape = match register.type_name.as_str() {
        _ if LANE_MASKS.contains(&name) => RegisterShape::LaneMask,
        "void (*)()" => RegisterShape::CodePointer,
        "int32_t" => RegisterShape::Signed,
        flags if flags.starts_with("flags") => RegisterShape::Flags(flag_fields(flags)),
        array if array.ends_with(']') => RegisterShape::PerLane,
        _ => RegisterShape::Unsigned,
    };
    RegisterDescription {
        name: register.name,
        size: register.size,
        dwarf_number: register.dwarf,
        group,
        shape,
    }
}

/// Each field of the library's `flags32_t NAME { TYPE FIELD @FIRST[-LAST]; ... }`.
fn flag_fields(declaration: &str) -> Vec<FlagField> {
    let field = |text: &str| {
        let (before, bits) = text.rsplit_once('@')?;
        let (first, last) = bits.split_once('-').unwrap_or((bits, bits));
        let (first_bit, last_bit): (u8, u8) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        let name = before.split_whitespace().next_back()?.into();
        Some(FlagField { name, first_bit, width: last_bit.checked_sub(first_bit)? + 1 })
    };
    declaration.split(';').filter_map(field).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flag_declarations_give_names_and_bits() {
        let fields = flag_fields("flags32_t mode { enum way { UP = 0, DOWN = 1 } WAY.32 @2-3; bool ON @9; }");
        let fields: Vec<_> =
            fields.iter().map(|field| (field.name.as_str(), field.first_bit, field.width)).collect();
        assert_eq!(fields, [("WAY.32", 2, 2), ("ON", 9, 1)]);
    }
}
