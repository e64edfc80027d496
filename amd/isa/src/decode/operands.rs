//! The operand codes that all formats share: registers, inline constants and literals.

use std::fmt::{self, Display};

use super::{Decoder, Result};
use crate::instruction::{Place, Scalar, ScalarTarget, Special, VectorRegister};
use crate::semantics::{Float, Half, Type, Value};
use crate::wave::sgpr;
use crate::{Architecture, WaveSize};

pub const VCC: u32 = sgpr::VCC as u32;
pub const EXEC: u32 = sgpr::EXEC as u32;
pub const LITERAL: u32 = 255;
/// The code of v0.
pub const VECTOR: u32 = 256;
const GFX11_NULL: u32 = 124;
const GFX11_M0: u32 = 125;

/// The values of the codes from 240 on. The last is 1/2π.
const INLINE_FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532];
const SPECIALS: [(u32, &str, Scalar); 7] = [
    (235, "src_shared_base", Scalar::Special(Special::SharedBase)),
    (236, "src_shared_limit", Scalar::Special(Special::SharedLimit)),
    (237, "src_private_base", Scalar::Special(Special::PrivateBase)),
    (238, "src_private_limit", Scalar::Special(Special::PrivateLimit)),
    (251, "src_vccz", Scalar::Special(Special::VccIsZero)),
    (252, "src_execz", Scalar::Special(Special::ExecIsZero)),
    (253, "src_scc", Scalar::Scc),
];

impl Decoder<'_> {
    /// The type of a lane mask.
    pub fn mask_type(&self) -> Type {
        if self.size == WaveSize::Wave64 { Type::Bits64 } else { Type::Bits32 }
    }

    pub fn is_null(&self, code: u32) -> bool {
        code == GFX11_NULL && !self.is_gfx9()
    }

    /// Where `dwords` scalar registers from `code` on are in the wave.
    pub fn scalar_registers(&self, code: u32, dwords: usize) -> Result<u8> {
        self.require(code as usize + dwords <= sgpr::COUNT && !self.is_null(code))?;
        Ok(if code == GFX11_M0 && !self.is_gfx9() { sgpr::M0 as u8 } else { code as u8 })
    }

    pub fn target(&self, code: u32, ty: Type) -> Result<ScalarTarget> {
        if self.is_null(code) {
            return Ok(ScalarTarget::Nowhere);
        }
        let first = self.scalar_registers(code, ty.dwords())?;
        Ok(if ty.dwords() == 2 { ScalarTarget::Pair(first) } else { ScalarTarget::Register(first) })
    }

    pub fn listed_target(&mut self, code: u32, ty: Type) -> Result<ScalarTarget> {
        self.list(self.spell(code, ty.dwords()));
        self.target(code, ty)
    }

    pub fn value(&mut self, code: u32, ty: Type) -> Result<Scalar> {
        Ok(match code {
            0..128 => match self.target(code, ty)? {
                ScalarTarget::Nowhere => Scalar::Constant(0),
                ScalarTarget::Register(number) => Scalar::Register(number),
                ScalarTarget::Pair(first) => Scalar::Pair(first),
            },
            128..=208 => Scalar::Constant(inline_integer(code) as u64),
            240..=248 => Scalar::Constant(inline_float(code, ty)),
            LITERAL => Scalar::Constant(match (self.literal()?, ty) {
                (literal, Type::Double) => u64::from(literal) << 32,
                (literal, Type::Signed64) => literal as i32 as u64,
                (literal, _) => literal.into(),
            }),
            _ => self.supported(SPECIALS.iter().find(|special| special.0 == code))?.2,
        })
    }

    pub fn listed_value(&mut self, code: u32, ty: Type) -> Result<Scalar> {
        let value = self.value(code, ty)?;
        self.list(self.spell(code, ty.dwords()));
        Ok(value)
    }

    pub fn place(&mut self, code: u32, ty: Type) -> Result<Place> {
        Ok(match code.checked_sub(VECTOR) {
            Some(number) => Place::Vector(VectorRegister::general(number)),
            None => Place::Scalar(self.value(code, ty)?),
        })
    }

    pub fn listed_vector(&mut self, number: u32, accumulator: bool, dwords: usize) -> VectorRegister {
        self.list(registers(if accumulator { "a" } else { "v" }, number, dwords));
        VectorRegister { number: number as u16, accumulator }
    }

    /// An operand's text. A literal must have been read already.
    pub fn spell(&self, code: u32, dwords: usize) -> impl Display + use<> {
        let (architecture, literal) = (self.architecture, self.literal.unwrap_or(0));
        fmt::from_fn(move |formatter| match code {
            0..128 => spell_register(formatter, architecture, code, dwords),
            128..=208 => inline_integer(code).fmt(formatter),
            240..=248 if dwords == 2 => write!(formatter, "{:?}", INLINE_FLOATS[code as usize - 240]),
            240..=248 => write!(formatter, "{:?}", INLINE_FLOATS[code as usize - 240] as f32),
            LITERAL => write!(formatter, "{literal:#x}"),
            VECTOR.. => registers("v", code - VECTOR, dwords).fmt(formatter),
            _ => SPECIALS
                .iter()
                .find(|special| special.0 == code)
                .map_or("?", |special| special.1)
                .fmt(formatter),
        })
    }
}

fn inline_integer(code: u32) -> i64 {
    if code <= 192 { code as i64 - 128 } else { 192 - code as i64 }
}

fn inline_float(code: u32, ty: Type) -> u64 {
    let value = INLINE_FLOATS[code as usize - 240];
    match ty {
        Type::Half | Type::HalfPair => Half::narrow(value).encode(),
        Type::Bits64 | Type::Signed64 | Type::Double => value.encode(),
        _ => f32::narrow(value).encode(),
    }
}

fn registers(prefix: &str, first: u32, count: usize) -> impl Display {
    fmt::from_fn(move |formatter| match count {
        1 => write!(formatter, "{prefix}{first}"),
        _ => write!(formatter, "{prefix}[{first}:{}]", first as usize + count - 1),
    })
}

fn spell_register(
    formatter: &mut fmt::Formatter,
    architecture: Architecture,
    code: u32,
    dwords: usize,
) -> fmt::Result {
    let pair = match (code, architecture.is_gfx9()) {
        (102 | 103, true) => "flat_scratch",
        (104 | 105, true) => "xnack_mask",
        (106 | 107, _) => "vcc",
        (126 | 127, _) => "exec",
        (108..124, _) => return registers("ttmp", code - sgpr::TTMP as u32, dwords).fmt(formatter),
        (124, true) | (GFX11_M0, false) => return formatter.write_str("m0"),
        (GFX11_NULL, false) => return formatter.write_str("null"),
        _ => return registers("s", code, dwords).fmt(formatter),
    };
    let half = ["_lo", "_hi"][code as usize % 2];
    write!(formatter, "{pair}{}", if dwords == 1 { half } else { "" })
}
