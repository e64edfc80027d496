//! Results of device functions, which LLVM returns in v0 and up, and GCC in v8 and up.

use anyhow::{Context, Result};
use wavebreak_api::Lane;
use wavebreak_symbols::Compiler;
use wavebreak_symbols::location::Unavailable;

use super::{Unions, is_passed_by_reference, leaves};
use crate::value::{Target, Type, Value, types};

const REGISTER_SIZE: u64 = 4;
/// Up to this size a value's bytes are packed into registers; beyond it each member has its own.
const LARGEST_PACKED: u64 = 8;
/// A value that needs more is written to memory.
const MOST_REGISTERS: usize = 16;
const FIRST_OF_GCC: usize = 8;

pub fn returned(target: &Target, lane: Lane, ty: &Type, compiler: Compiler) -> Result<Value> {
    let size = target.size_of(ty)?;
    let first = if compiler == Compiler::Gcc { FIRST_OF_GCC } else { 0 };
    // GCC returns every aggregate through memory.
    let is_in_registers = compiler != Compiler::Gcc || types::Scalar::of(ty).is_some();
    let Some(pieces) = pieces(target, ty, size).filter(|_| is_in_registers) else {
        let reason =
            "cannot be determined: it is not returned in registers in a way that the debug information tells";
        return Ok(Value::unavailable(ty.clone(), Unavailable::because(reason)));
    };
    let mut bytes = vec![0; size as usize];
    for (index, (offset, length)) in pieces.into_iter().enumerate() {
        let register = target
            .machine
            .register_named(&format!("v{}", first + index))
            .context("The wave has too few vector registers.")?;
        let place = &mut bytes[offset as usize..][..length as usize];
        target.machine.read_register(register, usize::from(lane.0) * REGISTER_SIZE as usize, place)?;
    }
    Ok(Value::of_bytes(ty.clone(), &bytes))
}

/// For each register in turn, the offset and length of the bytes that it holds.
fn pieces(target: &Target, ty: &Type, size: u64) -> Option<Vec<(u64, u64)>> {
    let split = |start: u64, length: u64, step: u64| {
        (0..length).step_by(step as usize).map(move |offset| (start + offset, step.min(length - offset)))
    };
    if is_passed_by_reference(target, ty) || size > MOST_REGISTERS as u64 * REGISTER_SIZE {
        return None;
    }
    let leaves = leaves(target, ty, Unions::StorageMember)?;
    let is_single_element =
        matches!(&leaves[..], [only] if only.ty.size() == Some(size) && only.bit_size.is_none());
    if size <= LARGEST_PACKED && !is_single_element {
        return Some(split(0, size, REGISTER_SIZE).collect());
    }
    let (mut pieces, mut end) = (Vec::new(), 0u64);
    for leaf in leaves {
        let (offset, length) = (leaf.bit_offset / 8, leaf.ty.size()?);
        // Bit-fields and unusual padding become members that only the compiler knows.
        if leaf.bit_size.is_some()
            || offset > end.next_multiple_of(length.max(1))
            || offset.checked_add(length)? > size
        {
            return None;
        }
        let is_byte_vector = types::as_array(&leaf.ty).is_some_and(|vector| vector.element.size() == Some(1));
        pieces.extend(split(offset, length, if is_byte_vector { 1 } else { REGISTER_SIZE }));
        end = offset + length;
    }
    (pieces.len() <= MOST_REGISTERS && end.next_multiple_of(target.alignment_of(ty)) == size)
        .then_some(pieces)
}
