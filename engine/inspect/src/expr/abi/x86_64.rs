//! Arguments and results on the host: the System V ABI, section 3.2.3.

use anyhow::{Result, bail, ensure};
use wavebreak_api::{Address, CodeAddress};

use super::{Unions, is_passed_by_reference, leaves};

use crate::value::float::FloatFormat;
use crate::value::types::{self, Scalar};
use crate::value::{Target, Type, Value};
use crate::{CallResult, FunctionCall, Machine, RegisterId, named_register};

const INTEGER_REGISTERS: usize = 6;
const VECTOR_REGISTERS: usize = 8;
const RED_ZONE: u64 = 128;
const STACK_ALIGNMENT: u64 = 16;
const LARGEST_IN_REGISTERS: u64 = 16;

/// Where eight bytes of a value go. Where two parts meet, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    /// The upper half of the vector register before it.
    VectorUpper,
    Vector,
    Integer,
}

enum Passing {
    Registers(Vec<Class>),
    /// Passed in memory, but returned on the x87 stack.
    X87,
    Memory,
}

fn classify(target: &Target, ty: &Type) -> Result<Passing> {
    let size = target.size_of(ty)?;
    let is_x87 = |ty: &Type| Scalar::of(ty) == Some(Scalar::Float(FloatFormat::X87));
    if types::complex_part(ty).is_some_and(|part| is_x87(&part)) {
        return Ok(Passing::X87);
    }
    let is_small = size <= LARGEST_IN_REGISTERS && !is_passed_by_reference(target, ty);
    let Some(leaves) = is_small.then(|| leaves(target, ty, Unions::AllMembers)).flatten() else {
        return Ok(Passing::Memory);
    };
    let mut classes = vec![Class::Padding; size.div_ceil(8) as usize];
    for leaf in &leaves {
        let width = leaf.bit_size.unwrap_or(target.size_of(&leaf.ty)?.saturating_mul(8));
        if is_x87(&leaf.ty) {
            return Ok(if leaves.len() == 1 { Passing::X87 } else { Passing::Memory });
        } else if leaf.bit_size.is_none() && leaf.bit_offset % (target.alignment_of(&leaf.ty) * 8) != 0 {
            return Ok(Passing::Memory);
        }
        let is_vector =
            matches!(Scalar::of(&leaf.ty), Some(Scalar::Float(_))) || types::as_array(&leaf.ty).is_some();
        let words = (leaf.bit_offset % 64).saturating_add(width).div_ceil(64) as usize;
        for (index, class) in classes.iter_mut().skip(leaf.bit_offset as usize / 64).take(words).enumerate() {
            *class = (*class).max(match (is_vector, index) {
                (false, _) => Class::Integer,
                (true, 0) => Class::Vector,
                (true, _) => Class::VectorUpper,
            });
        }
    }
    if let [Class::Integer, upper @ Class::VectorUpper] = &mut classes[..] {
        *upper = Class::Vector;
    }
    Ok(Passing::Registers(classes))
}

/// The registers that may hold a result, just after a function has returned.
pub fn result_registers(machine: &dyn Machine) -> Result<CallResult> {
    Ok(CallResult {
        integers: [named_register(machine, "rax")?, named_register(machine, "rdx")?].map(u64::from_le_bytes),
        vectors: [named_register(machine, "xmm0")?, named_register(machine, "xmm1")?],
        x87: [named_register(machine, "st0")?, named_register(machine, "st1")?],
    })
}

pub fn returned(target: &Target, ty: &Type, result: &CallResult) -> Result<Value> {
    let bytes: Vec<u8> = match classify(target, ty)? {
        Passing::Memory => return Ok(Value::in_memory(ty.clone(), Address::global(result.integers[0]))),
        Passing::X87 => result.x87.iter().flat_map(|number| number.iter().copied().chain([0; 6])).collect(),
        Passing::Registers(classes) => {
            let (mut integers, mut vectors) = (result.integers.iter(), result.vectors.iter());
            let word = |class| match class {
                Class::Padding => None,
                Class::Integer => integers.next().map(|word| word.to_le_bytes()),
                Class::Vector => vectors.next().and_then(|vector| vector.first_chunk().copied()),
                Class::VectorUpper => result.vectors[0].last_chunk().copied(),
            };
            classes.into_iter().map(word).flat_map(Option::unwrap_or_default).collect()
        }
    };
    Ok(Value::of_bytes(ty.clone(), &bytes))
}

/// The registers that return `value`, and what they hold.
pub fn returning(target: &Target, value: &Value) -> Result<Vec<(RegisterId, Vec<u8>)>> {
    let Passing::Registers(classes) = classify(target, &value.ty)? else {
        bail!("A value of type `{}' is not returned in a register; use \"return\" alone.", value.ty);
    };
    let (mut integers, mut vectors) = (["rax", "rdx"].into_iter(), ["xmm0", "xmm1"].into_iter());
    let mut writes: Vec<(RegisterId, Vec<u8>)> = Vec::new();
    for (class, word) in classes.into_iter().zip(target.bytes(value)?.chunks(8)) {
        let name = match (class, writes.last_mut()) {
            (Class::Integer, _) => integers.next(),
            (Class::Vector, _) => vectors.next(),
            (Class::VectorUpper, Some((_, lower))) => {
                lower.extend(word);
                None
            }
            _ => None,
        };
        let mut bytes = word.to_vec();
        bytes.resize(8, 0);
        writes.extend(
            name.and_then(|name| target.machine.register_named(name)).map(|register| (register, bytes)),
        );
    }
    Ok(writes)
}

/// A call being laid out, below the red zone of the thread's innermost frame.
pub struct Arguments<'a> {
    target: Target<'a>,
    call: FunctionCall,
}

impl<'a> Arguments<'a> {
    pub fn new(target: Target<'a>, function: CodeAddress) -> Result<Arguments<'a>> {
        let stack_pointer = u64::from_le_bytes(named_register(target.machine, "rsp")?).wrapping_sub(RED_ZONE);
        let call = FunctionCall {
            function,
            integers: Vec::new(),
            vectors: Vec::new(),
            stack_pointer,
            stack: Vec::new(),
        };
        Ok(Arguments { target, call })
    }

    pub fn returns_in_memory(target: &Target, ty: &Type) -> Result<bool> {
        Ok(!types::is_void(ty) && matches!(classify(target, ty)?, Passing::Memory))
    }

    /// Room on the stack that lasts as long as the call.
    pub fn reserve(&mut self, size: u64, alignment: u64) -> Address {
        let below = self.call.stack_pointer.wrapping_sub(size);
        self.call.stack_pointer = below - below % alignment.max(STACK_ALIGNMENT);
        Address::global(self.call.stack_pointer)
    }

    /// Passes the address of `value`, or of a copy if it has none.
    pub fn push_reference(&mut self, value: &Value) -> Result<()> {
        let address = match value.address() {
            Some(address) => address,
            None => {
                let bytes = self.target.bytes(value)?;
                let address = self.reserve(bytes.len() as u64, self.target.alignment_of(&value.ty));
                self.target.machine.write_memory(address, None, &bytes)?;
                address
            }
        };
        self.push(&Value::pointer(&value.ty, address))
    }

    pub fn push(&mut self, value: &Value) -> Result<()> {
        ensure!(
            !is_passed_by_reference(&self.target, &value.ty),
            "Passing a {} by value would need its copy constructor, which is not supported.",
            value.ty
        );
        let mut bytes = match Scalar::of(&value.ty) {
            Some(Scalar::Integer { .. }) if value.width() < 64 => {
                (self.target.integer(value)? as i64).to_le_bytes().to_vec()
            }
            _ => self.target.bytes(value)?,
        };
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        match classify(&self.target, &value.ty)? {
            Passing::Registers(classes) if self.has_room_for(&classes) => {
                self.push_in_registers(&classes, &bytes)
            }
            _ => {
                let alignment = self.target.alignment_of(&value.ty).clamp(8, STACK_ALIGNMENT) as usize;
                self.call.stack.resize(self.call.stack.len().next_multiple_of(alignment), 0);
                self.call.stack.extend(bytes);
            }
        }
        Ok(())
    }

    fn has_room_for(&self, classes: &[Class]) -> bool {
        let count = |wanted| classes.iter().filter(|class| **class == wanted).count();
        self.call.integers.len() + count(Class::Integer) <= INTEGER_REGISTERS
            && self.call.vectors.len() + count(Class::Vector) <= VECTOR_REGISTERS
    }

    fn push_in_registers(&mut self, classes: &[Class], bytes: &[u8]) {
        for (class, word) in classes.iter().zip(bytes.as_chunks::<8>().0) {
            match (class, self.call.vectors.last_mut()) {
                (Class::Integer, _) => self.call.integers.push(u64::from_le_bytes(*word)),
                (Class::Vector, _) => {
                    self.call.vectors.push(u128::from(u64::from_le_bytes(*word)).to_le_bytes())
                }
                (Class::VectorUpper, Some(vector)) => vector[8..].copy_from_slice(word),
                _ => {}
            }
        }
    }

    pub fn call(mut self) -> Result<CallResult> {
        self.reserve(self.call.stack.len() as u64, STACK_ALIGNMENT);
        self.target.machine.call(&self.call)
    }
}
