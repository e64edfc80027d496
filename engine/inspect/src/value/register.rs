//! Registers as values: their types, and the names of their parts.

use anyhow::{Result, bail};
use wavebreak_api::{FlagField, RegisterShape};
use wavebreak_symbols::{Enum, Enumerator, StructKeyword, TypeKind};

use super::types::{self, BUILTIN, sized_integer, vector_of};
use super::{Target, Type, Value};
use crate::{RegisterDescription, RegisterId, StackFrame};

/// The name of the enumerations whose enumerators are the masks of a register's fields.
pub const FLAGS_TYPE: &str = "register_flags";

const GENERAL: [&str; 8] = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp"];
/// Names that mean a register even when there is no process to ask.
const FAMILIAR: [&str; 7] = ["pc", "sp", "fp", "ps", "rip", "eax", "eflags"];

impl Target<'_> {
    /// The register or part of one with this name, as it is in the frame.
    pub fn register(&self, name: &str) -> Result<Option<Value>> {
        match self.frame {
            Some(frame) => Ok(self.register_in(frame, name)),
            None if FAMILIAR.contains(&name) || GENERAL.contains(&name) => bail!("No registers."),
            None => Ok(None),
        }
    }

    fn register_in(&self, frame: &StackFrame, name: &str) -> Option<Value> {
        let at = |register, ty| Value::at(ty, frame.register_location(self.machine, register));
        if let Some(register) = self.machine.register_named(name).or_else(|| self.alias(name)) {
            return Some(at(register, register_type(&self.machine.registers()[register.0])));
        }
        let (whole, offset, ty) = part_of_register(name)?;
        let register = self.machine.register_named(&whole)?;
        Some(at(register, ty.clone()).part(ty, offset))
    }

    fn alias(&self, name: &str) -> Option<RegisterId> {
        self.machine.register_named(match (name, self.machine.wave()) {
            ("pc", None) => "rip",
            ("sp", None) => "rsp",
            ("fp", None) => "rbp",
            ("ps", None) => "eflags",
            ("sp", Some(_)) => "s32",
            ("fp", Some(_)) => "s33",
            _ => return None,
        })
    }
}

/// x86-64's names for parts of registers: the whole register, the part's offset in it and its type.
fn part_of_register(name: &str) -> Option<(String, u64, Type)> {
    let (whole, offset, size) = match name.as_bytes() {
        [b'r', b'1' | b'8' | b'9', .., size @ (b'd' | b'w' | b'l' | b'b')] => {
            let size = match size {
                b'd' => 4,
                b'w' => 2,
                _ => 1,
            };
            (name[..name.len() - 1].to_owned(), 0, size)
        }
        [b'e', _, _] => (name.replacen('e', "r", 1), 0, 4),
        [letter @ b'a'..=b'd', half @ (b'l' | b'h')] => {
            (format!("r{}x", *letter as char), u64::from(*half == b'h'), 1)
        }
        [_, _, b'l'] => (format!("r{}", &name[..2]), 0, 1),
        [_, _] => (format!("r{name}"), 0, 2),
        _ => return None,
    };
    let is_general = GENERAL.contains(&whole.as_str());
    (is_general || name.starts_with('r')).then(|| (whole, offset, sized_integer(size, true)))
}

fn register_type(description: &RegisterDescription) -> Type {
    let size = description.size as u64;
    match &description.shape {
        RegisterShape::Signed => sized_integer(size, true),
        RegisterShape::Unsigned | RegisterShape::LaneMask => sized_integer(size, false),
        RegisterShape::CodePointer => types::unprototyped(None, Type::void()).pointer_to(None),
        RegisterShape::DataPointer => Type::void().pointer_to(None),
        RegisterShape::Float => Type::base("i387_ext", wavebreak_symbols::BaseKind::Float, 10),
        RegisterShape::Flags(fields) => flags(fields, size),
        RegisterShape::PerLane => vector_of(&sized_integer(4, true), size / 4),
        RegisterShape::Packed => packed(size),
    }
}

fn flags(fields: &[FlagField], size: u64) -> Type {
    let mask = |field: &FlagField| Enumerator {
        name: field.name.clone(),
        value: ((1 << field.width) - 1) << field.first_bit,
    };
    let enumerators = fields.iter().map(mask).collect();
    let description = Enum { underlying: None, is_signed: false, is_scoped: false, enumerators };
    Type::new(Some(FLAGS_TYPE), Some(size), TypeKind::Enum(description))
}

/// gdb's union of the ways to read an SSE or AVX register.
fn packed(size: u64) -> Type {
    let floats = [
        ("bfloat16", &BUILTIN.brain),
        ("half", &BUILTIN.half),
        ("float", &BUILTIN.float),
        ("double", &BUILTIN.double),
    ];
    let floats = floats.map(|(name, ty)| (name.to_owned(), ty.clone()));
    let integers = [1, 2, 4, 8, 16].map(|size| (format!("int{}", size * 8), sized_integer(size, true)));
    let view = |(name, element): (String, Type)| match size / element.size().unwrap_or(1) {
        1 => (format!("u{name}"), sized_integer(size, false)),
        count => (format!("v{count}_{name}"), vector_of(&element, count)),
    };
    types::record(
        &format!("vec{}", size * 8),
        StructKeyword::Union,
        floats.into_iter().chain(integers).map(view),
    )
}
