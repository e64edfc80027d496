//! The slow way through a vector operation, lane by lane, for all that is rare: flushed denormals, directed
//! rounding, exceptions, output modifiers, and hosts without a wide vector unit.

use crate::host::{Rounding, with_rounding};
use crate::instruction::Alu;
use crate::lanes::lanes_of;
use crate::semantics::{Float, Half, Inputs, MAX_SOURCES, Nature, Outputs, Type, Value, join};
use crate::wave::{mode, trapsts};

/// The bits of MODE that bear on floating point.
pub const FLOAT_CONTROLS: u32 = 0xff | EXCEPTION_ENABLES;
/// Round to nearest, and keep denormals.
pub const USUAL_FLOAT_MODES: u32 = 0xf0;
const DENORMAL_SHIFT: u32 = 4;
const KEEPS_DENORMAL_INPUTS: u32 = 1;
const KEEPS_DENORMAL_RESULTS: u32 = 2;
const EXCEPTION_ENABLES: u32 = trapsts::ARITHMETIC << mode::EXCEPTIONS_SHIFT;

#[inline(always)]
pub fn is_needed(alu: &Alu, mode: u32) -> bool {
    let is_usual = mode & FLOAT_CONTROLS == USUAL_FLOAT_MODES;
    alu.clamp | (alu.scale != 0) | (!is_usual & (alu.operation.nature != Nature::Bitwise))
}

/// Returns the exceptions raised. They are looked for only while MODE enables at least one.
#[inline(never)]
pub fn run(alu: &Alu, inputs: &Inputs, outputs: &mut Outputs, lanes: u64, mode: u32) -> u32 {
    let mut exceptions = 0;
    for lane in lanes_of(lanes) {
        let (value, flag) = one_lane(alu, inputs.map(|input| join(input, lane)), mode, &mut exceptions);
        outputs.dwords[0][lane] = value as u32;
        outputs.dwords[1][lane] = (value >> 32) as u32;
        outputs.flags = outputs.flags & !(1 << lane) | u64::from(flag) << lane;
    }
    if mode & EXCEPTION_ENABLES == 0 { 0 } else { exceptions }
}

fn one_lane(alu: &Alu, mut sources: [u64; MAX_SOURCES], mode: u32, exceptions: &mut u32) -> (u64, bool) {
    let nature = alu.operation.nature;
    if nature != Nature::Bitwise {
        for (bits, source) in sources.iter_mut().zip(&alu.sources) {
            if is_denormal(source.ty, *bits) {
                if denormal_mode(source.ty, mode) & KEEPS_DENORMAL_INPUTS == 0 {
                    *bits &= sign(source.ty);
                } else if nature == Nature::Rounded {
                    *exceptions |= trapsts::DENORMAL_INPUT;
                }
            }
        }
    }
    if nature == Nature::IntegerReciprocal && f32::decode(sources[0]) == 0.0 {
        *exceptions |= trapsts::INTEGER_DIVISION_BY_ZERO;
    }

    let Some(ty) = alu.operation.signature.result else { return alu.operation.kernel.one_lane(sources) };
    let (mut value, flag) = match nature {
        Nature::Rounded => rounded(alu, ty, sources, mode, exceptions),
        _ => alu.operation.kernel.one_lane(sources),
    };
    if alu.clamp || alu.scale != 0 {
        value = modified(alu, ty, value, mode);
    }
    if nature != Nature::Bitwise
        && is_denormal(ty, value)
        && denormal_mode(ty, mode) & KEEPS_DENORMAL_RESULTS == 0
    {
        value &= sign(ty);
        *exceptions |= trapsts::UNDERFLOW | trapsts::INEXACT;
    }
    (value, flag)
}

fn rounded(alu: &Alu, ty: Type, sources: [u64; MAX_SOURCES], mode: u32, exceptions: &mut u32) -> (u64, bool) {
    const ROUNDINGS: [Rounding; 4] =
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];
    let rounding = ROUNDINGS[mode_field(ty, mode) as usize];
    if rounding == Rounding::NearestEven && mode & EXCEPTION_ENABLES == 0 {
        return alu.operation.kernel.one_lane(sources);
    }
    let mut outcome = (0, false);
    let raised = with_rounding(rounding, &mut || outcome = alu.operation.kernel.one_lane(sources));
    // The host also flags the steps in between: keep what the result bears out.
    let result = widen(ty, outcome.0);
    *exceptions |= raised & !(trapsts::DENORMAL_INPUT | trapsts::INVALID | trapsts::UNDERFLOW);
    if result.is_nan() {
        *exceptions |= raised & trapsts::INVALID;
    } else if raised & trapsts::INEXACT != 0 && (result == 0.0 || is_denormal(ty, outcome.0)) {
        *exceptions |= trapsts::UNDERFLOW;
    }
    outcome
}

fn modified(alu: &Alu, ty: Type, bits: u64, mode: u32) -> u64 {
    let mut value = widen(ty, bits) * 2f64.powi(alu.scale.into());
    if alu.clamp {
        let is_zero = value <= 0.0 || value.is_nan() && mode & mode::DX10_CLAMP != 0;
        value = if is_zero { 0.0 } else { value.clamp(0.0, 1.0) };
    }
    match ty {
        Type::Half => Half::narrow(value).encode(),
        Type::Single => f32::narrow(value).encode(),
        _ => value.encode(),
    }
}

/// Single precision has the first two bits of each group of modes; the other formats share the next two.
fn mode_field(ty: Type, modes: u32) -> u32 {
    if ty == Type::Single { modes & 3 } else { modes >> 2 & 3 }
}

fn denormal_mode(ty: Type, mode: u32) -> u32 {
    mode_field(ty, mode >> DENORMAL_SHIFT)
}

fn widen(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::Half => Half::decode(bits).widen(),
        Type::Single => f32::decode(bits).widen(),
        _ => f64::decode(bits),
    }
}

fn is_denormal(ty: Type, bits: u64) -> bool {
    match ty {
        Type::Half => Half::decode(bits).is_denormal(),
        Type::Single => f32::decode(bits).is_denormal(),
        Type::Double => f64::decode(bits).is_denormal(),
        _ => false,
    }
}

fn sign(ty: Type) -> u64 {
    u64::from(ty.sign()) << (32 * (ty.dwords() - 1))
}
