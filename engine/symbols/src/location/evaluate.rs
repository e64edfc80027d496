//! The stack machine. Its entries are values or locations, as in AMD's superset of DWARF 5.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use gimli::{DieReference, Encoding, Format, UnitOffset, Value, ValueType};
use wavebreak_api::{Address, Space};

use super::amdgpu::{END_OF_USER_MEMORY, WORD_BITS, WORD_BYTES};
use super::dialect::{self, Subject};
use super::operation::{self, Operation, Standard, Step};
use super::{Frame, Location, Part, Storage, Unavailable, arithmetic};
use crate::{BaseKind, DieOffset, Expression, TypeKind, Variable};

const MOST_STEPS: usize = 20_000;
const MOST_PARTS: u64 = 4096;

/// Call frame information has no unit to take an encoding from.
pub(super) const RULE_ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 5 };

/// What an expression is given besides its frame.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// What `DW_OP_push_object_address` pushes.
    pub object: Option<Location>,
    /// What is on the stack at the start, as for a virtual base or a saved register.
    pub initial: Option<Location>,
    pub subject: Subject,
}

impl Expression {
    /// An expression that computes a number gives global memory at that address.
    pub fn evaluate(&self, frame: &dyn Frame, inputs: Inputs) -> Result<Location> {
        let mut steps = operation::decode(self.bytes(), self.encoding())?;
        if let Some(wave) = frame.wave() {
            steps = dialect::normalise(steps, self, wave, inputs.subject);
        }
        Evaluator::new(frame, Some(self), inputs).run(&steps)
    }

    /// The DWARF number of the register that this names, if that is all it does.
    pub fn register(&self) -> Option<u64> {
        only_register(self.bytes(), self.encoding())
    }
}

/// Evaluates an expression of the call frame information.
pub(crate) fn evaluate_rule(bytes: &[u8], frame: &dyn Frame, cfa: Option<Address>) -> Result<Location> {
    let inputs = Inputs { initial: cfa.map(Location::memory), ..Inputs::default() };
    Evaluator::new(frame, None, inputs).run(&operation::decode(bytes, RULE_ENCODING)?)
}

fn only_register(bytes: &[u8], encoding: Encoding) -> Option<u64> {
    match operation::decode(bytes, encoding).ok()?[..] {
        [Step { operation: Operation::Standard(Standard::Register { register }), .. }] => {
            Some(register.0.into())
        }
        _ => None,
    }
}

#[derive(Clone, Debug)]
enum Entry {
    Value(Value),
    Location(Location),
    /// A value too wide to compute with, such as a `long double`.
    Wide(Location),
    /// A composite to which pieces are still being added.
    Pieces(Vec<Part>),
}

struct Evaluator<'a> {
    frame: &'a dyn Frame,
    unit: Option<&'a Expression>,
    object: Option<Location>,
    stack: Vec<Entry>,
}

impl<'a> Evaluator<'a> {
    fn new(frame: &'a dyn Frame, unit: Option<&'a Expression>, inputs: Inputs) -> Evaluator<'a> {
        let stack = inputs.initial.into_iter().map(Entry::Location).collect();
        Evaluator { frame, unit, object: inputs.object, stack }
    }

    fn run(mut self, steps: &[Step]) -> Result<Location> {
        let mut index = 0;
        for _ in 0..MOST_STEPS {
            let Some(step) = steps.get(index) else { return self.pop_result() };
            index = match self.execute(step.operation) {
                Ok(None) => index + 1,
                Ok(Some(distance)) => {
                    let target = step.end.checked_add_signed(distance.into()).context(BAD_BRANCH)?;
                    steps.partition_point(|step| step.start < target)
                }
                Err(error) => {
                    // Only the piece that was being computed is lost.
                    self.abandon_piece(error.downcast()?);
                    index + steps[index..].iter().take_while(|step| !is_piece(step.operation)).count()
                }
            };
        }
        bail!("A DWARF expression does not end.")
    }

    fn abandon_piece(&mut self, reason: Unavailable) {
        let kept = self.stack.iter().rposition(|entry| matches!(entry, Entry::Pieces(_)));
        self.stack.truncate(kept.map_or(0, |index| index + 1));
        self.stack.push(Entry::Location(reason.into()));
    }

    /// Returns the distance of a branch that is taken.
    fn execute(&mut self, operation: Operation) -> Result<Option<i16>> {
        match operation {
            Operation::Standard(Standard::Skip { target }) => return Ok(Some(target)),
            Operation::Standard(Standard::Bra { target }) => {
                return Ok((self.pop_integer()? != 0).then_some(target));
            }
            Operation::Standard(Standard::Nop | Standard::Uninitialized) => {}
            Operation::Standard(Standard::Drop) => drop(self.pop()?),
            Operation::Standard(Standard::Swap) => self.top(2)?.swap(0, 1),
            Operation::Standard(Standard::Rot) => self.top(3)?.rotate_right(1),
            Operation::Standard(standard) => {
                let entry = self.standard(standard)?;
                self.stack.push(entry);
            }
            extension => {
                let entry = self.extension(extension)?;
                self.stack.push(entry);
            }
        }
        Ok(None)
    }

    /// The entry that an operation pushes.
    fn standard(&mut self, operation: Standard) -> Result<Entry> {
        let number = |value| Entry::Value(Value::Generic(value));
        Ok(match operation {
            Standard::UnsignedConstant { value } => number(value),
            Standard::SignedConstant { value } => number(value as u64),
            Standard::Address { address } => number(address.wrapping_add(self.frame.bias())),
            Standard::AddressIndex { index } => {
                number(self.indexed(index.0)?.wrapping_add(self.frame.bias()))
            }
            Standard::ConstantIndex { index } => number(self.indexed(index.0)?),
            Standard::Pick { index } => match &self.top(usize::from(index) + 1)?[0] {
                Entry::Pieces(_) => bail!("A DWARF expression copies an unfinished location."),
                entry => entry.clone(),
            },
            Standard::PlusConstant { value } => self.add(Value::Generic(value))?,
            Standard::Plus => self.pop_value().and_then(|addend| self.add(addend))?,
            Standard::Deref { base_type, size, space } => {
                let location = if space { self.pop_address_then_space()? } else { self.pop_location()? };
                self.load(&location, base_type, size.into())?
            }
            Standard::RegisterOffset { register, offset, base_type } => {
                self.register_value(register.0.into(), offset, base_type)?
            }
            Standard::TypedLiteral { base_type, value } => {
                self.load(&Location::implicit(&value), base_type, value.len())?
            }
            Standard::Convert { base_type } => self.convert(base_type)?,
            Standard::Reinterpret { base_type } => {
                Entry::Value(arithmetic::reinterpret(self.pop_value()?, self.computable(base_type)?)?)
            }
            Standard::EntryValue { expression } => self.entry_value(&expression)?,
            Standard::VariableValue { offset } => {
                let variable = self.variable(DieOffset::InSection(offset.0 as u64))?;
                let size = variable.ty.size().unwrap_or(8) as usize;
                number(self.frame.locate(&variable)?.read_unsigned(self.frame.contents(), size)?)
            }
            Standard::Piece { size_in_bits, bit_offset } => {
                self.piece(size_in_bits, bit_offset.unwrap_or(0))?
            }
            _ => self.compute(operation)?,
        })
    }

    fn compute(&mut self, operation: Standard) -> Result<Entry> {
        if let Some(unary) = arithmetic::unary(&operation) {
            Ok(Entry::Value(arithmetic::apply_unary(unary, self.pop_value()?)?))
        } else if let Some(binary) = arithmetic::binary(&operation) {
            let (right, left) = (self.pop_value()?, self.pop_value()?);
            Ok(Entry::Value(arithmetic::apply_binary(binary, left, right)?))
        } else {
            self.location(operation).map(Entry::Location)
        }
    }

    fn location(&mut self, operation: Standard) -> Result<Location> {
        Ok(match operation {
            Standard::Register { register } => self.frame.register(register.0.into()),
            Standard::FrameOffset { offset } => self.frame.frame_base()?.plus(offset as u64),
            Standard::CallFrameCFA => Location::memory(self.frame.cfa()?),
            Standard::TLS => Location::memory(self.frame.thread_local(self.pop_integer()?)?),
            Standard::PushObjectAddress => {
                self.object.clone().context("A DWARF expression lacks its object.")?
            }
            Standard::ImplicitValue { data } => Location::implicit(&data),
            Standard::StackValue => self.stack_value()?,
            Standard::ImplicitPointer { value, byte_offset } => {
                let pointee = self.frame.locate(&self.variable(DieOffset::InSection(value.0 as u64))?);
                let pointee = pointee.or_else(|error| error.downcast::<Unavailable>().map(Location::from))?;
                Storage::ImplicitPointer(Arc::new(pointee.plus(byte_offset as u64))).into()
            }
            Standard::Call { offset } => self.frame.locate(&self.variable(match offset {
                DieReference::UnitRef(offset) => DieOffset::InUnit(offset.0 as u64),
                DieReference::DebugInfoRef(offset) => DieOffset::InSection(offset.0 as u64),
            })?)?,
            Standard::ParameterRef { .. } => bail!(Unavailable::OptimizedOut),
            _ => bail!("A DWARF expression has an operation for another kind of machine."),
        })
    }

    fn extension(&mut self, operation: Operation) -> Result<Entry> {
        Ok(Entry::Location(match operation {
            Operation::PushLane => return Ok(Entry::Value(Value::Generic(self.lane()?))),
            Operation::FormAddress => {
                let (space, offset) = (self.pop_integer()?, self.pop_integer()?);
                in_space(space, offset)?
            }
            Operation::SpaceRegisterOffset { register, offset } => {
                in_space(self.pop_integer()?, self.register_integer(register)?.wrapping_add_signed(offset))?
            }
            Operation::Offset => self.pop_integer().and_then(|bytes| Ok(self.pop_location()?.plus(bytes)))?,
            Operation::OffsetBy(bytes) => self.pop_location()?.plus(bytes),
            Operation::BitOffset => {
                self.pop_integer().and_then(|bits| Ok(self.pop_location()?.plus_bits(bits)))?
            }
            Operation::EntryRegister(register) => self.frame.register_on_entry(register),
            Operation::Word(register) => self.word(register)?,
            Operation::PieceEnd => self.pop_result()?,
            Operation::Extend { bits, count } => {
                ensure!(count <= MOST_PARTS, TOO_MANY_PARTS);
                let location = self.pop_location()?;
                Location::composite((0..count).map(|_| Part { location: location.clone(), bits }))
            }
            Operation::SelectPieces { bits, count } => self.select_pieces(bits, count)?,
            Operation::Undefined | Operation::Standard(_) => Unavailable::OptimizedOut.into(),
        }))
    }

    /// An address keeps its address space through an addition, and a copied descriptor stays one.
    fn add(&mut self, addend: Value) -> Result<Entry> {
        if let Some(Entry::Location(location)) = self.stack.last()
            && (location.address().is_some() || matches!(location.storage, Storage::Implicit(_)))
        {
            return Ok(Entry::Location(self.pop_location()?.plus(arithmetic::integer(addend)?)));
        }
        Ok(Entry::Value(arithmetic::apply_binary(Value::add, self.pop_value()?, addend)?))
    }

    fn load(&self, location: &Location, base_type: UnitOffset, size: usize) -> Result<Entry> {
        let Some(ty) = self.value_type(base_type)? else { return Ok(Entry::Wide(location.clone())) };
        let bits = location.read_unsigned(self.frame.contents(), size.min(arithmetic::size_of(ty)))?;
        Ok(Entry::Value(arithmetic::from_bits(ty, bits)?))
    }

    fn register_value(&self, register: u64, offset: i64, base_type: UnitOffset) -> Result<Entry> {
        if base_type.0 != 0 {
            return self.load(&self.frame.register(register), base_type, usize::MAX);
        }
        Ok(Entry::Value(Value::Generic(self.register_integer(register)?.wrapping_add_signed(offset))))
    }

    fn register_integer(&self, register: u64) -> Result<u64> {
        self.frame
            .register(register)
            .read_unsigned(self.frame.contents(), register_size(self.frame, register))
    }

    fn word(&self, register: u64) -> Result<Location> {
        let per_lane = self.frame.wave().is_some_and(|wave| wave.is_per_lane(register));
        let offset = if per_lane { self.lane()? * WORD_BYTES } else { 0 };
        let location = self.frame.register(register).plus(offset).narrowed(WORD_BITS);
        Ok(Location::composite([Part { location, bits: WORD_BITS }]))
    }

    fn convert(&mut self, base_type: UnitOffset) -> Result<Entry> {
        let mut value = arithmetic::convert(self.pop_value()?, self.computable(base_type)?)?;
        if self.is_single_bit(base_type) {
            value = arithmetic::apply_binary(Value::and, value, Value::Generic(1))?;
        }
        Ok(Entry::Value(value))
    }

    /// LLVM names such a type by its width in bits, but gives it the size of a byte or none.
    fn is_single_bit(&self, base_type: UnitOffset) -> bool {
        let ty = self.unit.filter(|_| base_type.0 != 0).and_then(|unit| unit.base_type(base_type.0 as u64));
        ty.is_some_and(|ty| ty.name() == Some("DW_ATE_unsigned_1"))
    }

    fn entry_value(&self, expression: &[u8]) -> Result<Entry> {
        let encoding = self.unit()?.encoding();
        let (register, base_type) = match operation::decode(expression, encoding)?[..] {
            [Step { operation: Operation::Standard(only), .. }] => match only {
                Standard::Register { register } => (register, UnitOffset(0)),
                Standard::RegisterOffset { register, offset: 0, base_type } => (register, base_type),
                _ => bail!(Unavailable::OptimizedOut),
            },
            _ => bail!(Unavailable::OptimizedOut),
        };
        self.load(&self.frame.argument(register.0.into())?, base_type, usize::MAX)
    }

    fn stack_value(&mut self) -> Result<Location> {
        let bits = match self.pop()? {
            Entry::Value(value) => arithmetic::to_bits(value)?,
            Entry::Location(location) => self.frame.pointer_to(address_of(&location)?)?,
            Entry::Wide(location) => return Ok(location),
            Entry::Pieces(_) => bail!(NOT_A_VALUE),
        };
        Ok(Location::implicit(&bits.to_le_bytes()))
    }

    fn piece(&mut self, bits: u64, bit_offset: u64) -> Result<Entry> {
        let location = match self.stack.last() {
            None | Some(Entry::Pieces(_)) => Unavailable::OptimizedOut.into(),
            Some(_) => self.pop_location()?.plus_bits(bit_offset),
        };
        let mut parts = match self.stack.pop_if(|entry| matches!(entry, Entry::Pieces(_))) {
            Some(Entry::Pieces(parts)) => parts,
            _ => Vec::new(),
        };
        parts.extend(location.parts(bits));
        ensure!(parts.len() as u64 <= MOST_PARTS, TOO_MANY_PARTS);
        Ok(Entry::Pieces(parts))
    }

    fn select_pieces(&mut self, bits: u64, count: u64) -> Result<Location> {
        ensure!(count <= u64::BITS.into(), TOO_MANY_PARTS);
        let (mask, where_set, where_clear) =
            (self.pop_integer()?, self.pop_location()?, self.pop_location()?);
        Ok(Location::composite((0..count).map(|index| {
            let chosen = if mask >> index & 1 == 1 { &where_set } else { &where_clear };
            Part { location: chosen.plus_bits(index.saturating_mul(bits)).narrowed(bits), bits }
        })))
    }

    fn lane(&self) -> Result<u64> {
        Ok(self.frame.lane().ok_or(Unavailable::because("no lane is selected"))?.0.into())
    }

    fn unit(&self) -> Result<&'a Expression> {
        self.unit.context("An unwinding rule refers to debug information.")
    }

    fn indexed(&self, index: usize) -> Result<u64> {
        self.unit()?.indexed_address(index as u64).context("A DWARF expression names a missing address.")
    }

    fn variable(&self, offset: DieOffset) -> Result<Variable> {
        self.unit()?.variable(offset).context("A DWARF expression names a missing variable.")
    }

    /// `None` for a type that is too wide to compute with.
    fn value_type(&self, offset: UnitOffset) -> Result<Option<ValueType>> {
        if offset.0 == 0 {
            return Ok(Some(ValueType::Generic));
        }
        let ty =
            self.unit()?.base_type(offset.0 as u64).context("A DWARF expression names a missing type.")?;
        let encoding = match ty.kind() {
            TypeKind::Base(BaseKind::Float) => gimli::DW_ATE_float,
            TypeKind::Base(BaseKind::Signed | BaseKind::SignedChar) => gimli::DW_ATE_signed,
            _ => gimli::DW_ATE_unsigned,
        };
        Ok(ValueType::from_encoding(encoding, ty.size().unwrap_or(0).max(1)))
    }

    fn computable(&self, offset: UnitOffset) -> Result<ValueType> {
        Ok(self.value_type(offset)?.ok_or(Unavailable::OptimizedOut)?)
    }

    fn top(&mut self, count: usize) -> Result<&mut [Entry]> {
        let start = self.stack.len().checked_sub(count).context(EMPTY_STACK)?;
        Ok(&mut self.stack[start..])
    }

    fn pop(&mut self) -> Result<Entry> {
        self.stack.pop().context(EMPTY_STACK)
    }

    fn pop_value(&mut self) -> Result<Value> {
        match self.pop()? {
            Entry::Value(value) => Ok(value),
            Entry::Location(location) => Ok(Value::Generic(address_of(&location)?.offset)),
            Entry::Wide(_) => bail!(Unavailable::OptimizedOut),
            Entry::Pieces(_) => bail!(NOT_A_VALUE),
        }
    }

    fn pop_integer(&mut self) -> Result<u64> {
        arithmetic::integer(self.pop_value()?)
    }

    fn pop_location(&mut self) -> Result<Location> {
        match self.pop()? {
            Entry::Value(value) => {
                let offset = arithmetic::integer(value)?;
                let is_in_aperture = offset >= END_OF_USER_MEMORY && self.frame.wave().is_some();
                Ok(Location::memory(Address {
                    space: if is_in_aperture { Space::Generic } else { Space::Global },
                    offset,
                }))
            }
            Entry::Location(location) | Entry::Wide(location) => Ok(location),
            Entry::Pieces(parts) => Ok(Location::composite(parts)),
        }
    }

    fn pop_address_then_space(&mut self) -> Result<Location> {
        let (offset, space) = (self.pop_integer()?, self.pop_integer()?);
        in_space(space, offset)
    }

    fn pop_result(&mut self) -> Result<Location> {
        if self.stack.is_empty() { Ok(Unavailable::OptimizedOut.into()) } else { self.pop_location() }
    }
}

const BAD_BRANCH: &str = "A DWARF expression branches out of itself.";
const EMPTY_STACK: &str = "A DWARF expression takes more from its stack than is there.";
const NOT_A_VALUE: &str = "A DWARF expression computes with a location that is not an address.";
const TOO_MANY_PARTS: &str = "A DWARF expression has too many pieces.";

/// How many bytes of a register make its value as an integer.
pub(crate) fn register_size(frame: &dyn Frame, register: u64) -> usize {
    if frame.wave().is_some_and(|wave| wave.is_sgpr(register)) { WORD_BYTES as usize } else { 8 }
}

fn is_piece(operation: Operation) -> bool {
    matches!(operation, Operation::Standard(Standard::Piece { .. }))
}

fn address_of(location: &Location) -> Result<Address> {
    match location.unavailable(1) {
        Some(reason) => bail!(reason),
        None => location.address().context(NOT_A_VALUE),
    }
}

fn in_space(space: u64, offset: u64) -> Result<Location> {
    let space =
        Space::from_dwarf_number(space).with_context(|| format!("Address space {space} is unknown."))?;
    let is_narrow = !matches!(space, Space::Global | Space::Generic);
    Ok(Location::memory(Address { space, offset: if is_narrow { offset as u32 as u64 } else { offset } }))
}
