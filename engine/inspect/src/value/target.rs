//! The stopped program, as values are read from it and written to it.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_api::{Address, Lane};
use wavebreak_symbols::location::{Location, Part, Unavailable};
use wavebreak_symbols::{Language, LoadedModule, ModuleMap, Type, TypeKind, Variable};

use super::types::{self, DEEPEST_TYPE, Scalar};
use super::{Contents, Home, NOT_PRESENT, Number, Shape, Value, fortran, low_bits};
use crate::{LaneView, Machine, Site, StackFrame};

/// The most that is copied at once, as by assigning a struct.
const LARGEST_COPY: u64 = 64 << 20;
/// GCC allows no more, and a damaged size must not overflow what is reckoned from it.
const LARGEST_ALIGNMENT: u64 = 1 << 28;
/// How much of a value the history keeps.
const LARGEST_RECORD: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub machine: &'a dyn Machine,
    pub modules: &'a ModuleMap,
    pub frame: Option<&'a StackFrame>,
    pub lane: Option<Lane>,
    /// Only types matter, as in `sizeof`: everything reads as zero and nothing is changed.
    pub types_only: bool,
    /// Values and types are written as in Fortran.
    pub is_fortran: bool,
}

impl<'a> Target<'a> {
    pub fn view(&self) -> LaneView<'a> {
        LaneView { machine: self.machine, lane: self.lane }
    }

    pub fn site<'b>(&self, module: &'b LoadedModule) -> Site<'b>
    where
        'a: 'b,
    {
        Site { machine: self.machine, modules: self.modules, frame: self.frame, module, lane: self.lane }
    }

    /// A variable of `module`; a local one must belong to this target's frame.
    pub fn variable(&self, module: &LoadedModule, variable: &Variable) -> Value {
        if let Some(value) = self.region_variable(module, variable) {
            return value;
        }
        let site = self.site(module);
        let location = site.locate(variable);
        let location = (self.device_variable(module, variable, &location))
            .or_else(|| self.library_variable(module, variable, &location))
            .unwrap_or(location);
        if self.is_construct_unentered(module, variable) {
            return Value::unavailable(variable.ty.clone(), Unavailable::because(fortran::NOT_ENTERED));
        }
        // An optional argument that was left out is passed as a null address.
        let is_left_out = variable.is_parameter
            && location.address() == Some(Address::global(0))
            && variable.ty.language() == Some(Language::Fortran);
        let location = if is_left_out { Unavailable::because(NOT_PRESENT).into() } else { location };
        self.settled(Value::at(variable.ty.clone(), location), site)
    }

    /// What `sizeof` gives. As in GNU C, void and functions have size 1.
    pub fn size_of(&self, ty: &Type) -> Result<u64> {
        ty.size().or_else(|| self.modules.resolve(ty).size()).map_or_else(
            || match ty.stripped().kind() {
                TypeKind::Void | TypeKind::Function(_) => Ok(1),
                TypeKind::Array(array) if array.count().is_none() => Ok(0),
                TypeKind::Unknown(reason) => bail!("The type cannot be understood: {reason}."),
                _ => bail!("The size of incomplete type `{ty}' is unknown; no loaded file describes it."),
            },
            Ok,
        )
    }

    pub fn alignment_of(&self, ty: &Type) -> u64 {
        let (mut pending, mut alignment) = (vec![ty.clone()], 1);
        for _ in 0..DEEPEST_TYPE * DEEPEST_TYPE {
            let Some(ty) = pending.pop().map(|ty| self.modules.resolve(&ty)) else { break };
            match ty.kind() {
                TypeKind::Array(array) if !array.is_vector => pending.push(array.element.clone()),
                TypeKind::Struct(description) => {
                    pending.extend(description.members.iter().map(|member| member.ty.clone()));
                    pending.extend(description.bases.iter().map(|base| base.ty.clone()));
                }
                TypeKind::MemberPointer { .. } => alignment = alignment.max(8),
                _ => alignment = alignment.max(types::complex_part(&ty).unwrap_or(ty).size().unwrap_or(1)),
            }
        }
        alignment.min(LARGEST_ALIGNMENT)
    }

    /// Fills `bytes` from the start of the value.
    pub fn read(&self, value: &Value, bytes: &mut [u8]) -> Result<()> {
        if self.types_only {
            bytes.fill(0);
            return Ok(());
        }
        match Shape::scattered(&value.ty) {
            Some(shape) => self.gather(value, &shape, bytes),
            None => value.location().read(&self.view(), bytes),
        }
    }

    pub(super) fn copied_size(&self, ty: &Type) -> Result<usize> {
        let size = self.size_of(ty)?;
        ensure!(
            size <= LARGEST_COPY,
            "value requires {size} bytes, which is more than can be copied at once"
        );
        Ok(size as usize)
    }

    pub fn bytes(&self, value: &Value) -> Result<Vec<u8>> {
        let size = self.copied_size(&value.ty)?;
        if let (Some(_), Some(scalar)) = (value.bit_size, Scalar::of(&value.ty)) {
            let extended = Number::decode(scalar, self.bits(value)?, value.width()).to_integer();
            return Ok(extended.to_le_bytes()[..size.min(16)].to_vec());
        }
        let mut bytes = vec![0; size];
        self.read(value, &mut bytes)?;
        Ok(bytes)
    }

    /// A scalar's contents, not sign-extended.
    pub fn bits(&self, value: &Value) -> Result<u128> {
        match &value.contents {
            Contents::Bits(bits) => Ok(*bits),
            Contents::At(_) if self.types_only => Ok(0),
            Contents::At(location) => {
                let mut bytes = [0; 16];
                location.read_bits(&self.view(), value.width(), &mut bytes)?;
                Ok(u128::from_le_bytes(bytes))
            }
        }
    }

    pub fn number(&self, value: &Value) -> Result<Option<Number>> {
        let Some(scalar) = Scalar::of(&value.ty) else { return Ok(None) };
        Ok(Some(Number::decode(scalar, self.bits(value)?, value.width())))
    }

    pub fn integer(&self, value: &Value) -> Result<i128> {
        let number = self.number(value)?.ok_or_else(|| anyhow!("Value can't be converted to integer."))?;
        Ok(number.to_integer())
    }

    pub fn is_true(&self, value: &Value) -> Result<bool> {
        match Scalar::of(&value.ty) {
            Some(Scalar::Integer { .. }) => Ok(self.bits(value)? != 0),
            Some(Scalar::Float(format)) => Ok(!format.decode(self.bits(value)?).is_zero()),
            Some(Scalar::Pointer) => Ok(!self.is_null(value)?),
            None if types::as_fortran_array(&value.ty).is_some() => {
                bail!("An array is neither true nor false; any() and all() make one truth of it.")
            }
            None if types::as_array(&value.ty).is_some() || types::as_function(&value.ty).is_some() => {
                Ok(true)
            }
            None => match self.container(value)?.map(|container| container.truth(self)).transpose()? {
                Some(Some(truth)) => Ok(truth),
                _ => bail!("A value of type `{}' is neither true nor false.", value.ty),
            },
        }
    }

    /// Writes `source`, which has the type of `destination` already, into the program.
    pub fn write(&self, destination: &Value, source: &Value) -> Result<()> {
        let bytes = self.bytes(source)?;
        if let Some(shape) = Shape::scattered(&destination.ty) {
            return self.scatter(destination, &shape, &bytes);
        }
        if let Some(width) = destination.bit_size {
            let number = self.integer(source)?;
            let fits = matches!(number.checked_shr(width), None | Some(0))
                || number >> width.saturating_sub(1) == -1;
            ensure!(fits, "Value does not fit in {width} bits.");
        }
        let width = destination.bit_size.map_or(bytes.len() as u64 * 8, u64::from);
        destination.location().write_bits(&self.view(), width, &bytes)
    }

    /// A copy that later changes to the program leave alone.
    pub fn snapshot(&self, value: &Value) -> Result<Value> {
        if let Some(shape) = Shape::scattered(&value.ty).filter(|_| value.missing().is_none()) {
            let size = self.size_of(&value.ty)?;
            let mut bytes = vec![0; size.min(LARGEST_RECORD) as usize];
            self.read(value, &mut bytes)?;
            let gathered = Value::at(shape.packed().to_type(), self.copy(&Location::implicit(&bytes), size)?);
            return Ok(Value { home: Home::Recorded(None), ..gathered });
        }
        let home = Home::Recorded(value.address());
        let contents = match value.contents {
            Contents::At(_) if types::as_function(&value.ty).is_some() => value.contents.clone(),
            Contents::At(_) if value.bit_size.is_some() && value.missing().is_none() => Contents::Bits(
                self.integer(value)? as u128 & low_bits(self.size_of(&value.ty)?.min(16) as u32 * 8),
            ),
            Contents::At(ref location) => {
                Contents::At(self.copy(location, self.size_of(&value.ty).unwrap_or(0))?)
            }
            Contents::Bits(bits) => Contents::Bits(bits),
        };
        Ok(Value { ty: value.ty.clone(), contents, home, bit_size: None })
    }

    fn copy(&self, location: &Location, size: u64) -> Result<Location> {
        let kept = size.min(LARGEST_RECORD);
        let mut parts = location.parts(kept * 8);
        for part in parts.iter_mut().filter(|part| part.location.is_writable(part.bits)) {
            let mut bytes = vec![0; part.bits.div_ceil(8) as usize];
            part.location.read_bits(&self.view(), part.bits, &mut bytes)?;
            part.location = Location::implicit(&bytes);
        }
        if kept < size {
            let location = Unavailable::because("beyond the first MiB, which is all that was kept").into();
            parts.push(Part { location, bits: (size - kept).saturating_mul(8) });
        }
        Ok(if parts.len() == 1 { parts.remove(0).location } else { Location::composite(parts) })
    }

    /// Reads code units up to a zero, which is left out.
    pub fn c_string(&self, address: Address, width: usize, limit: usize) -> (Vec<u8>, StringEnd) {
        let mut text = Vec::new();
        let mut chunk = [0; 256];
        loop {
            let count = self.machine.read_some(address.plus(text.len() as u64), self.lane, &mut chunk);
            for unit in chunk[..count].chunks_exact(width) {
                if unit.iter().all(|&byte| byte == 0) {
                    return (text, StringEnd::Zero);
                } else if text.len() / width >= limit {
                    return (text, StringEnd::Limit);
                }
                text.extend(unit);
            }
            if count < chunk.len() {
                let end = StringEnd::Unreadable(address.plus(text.len() as u64));
                return (text, end);
            }
        }
    }

    /// The bytes of a `char` array, a `char *`, a `std::string` or a Fortran string.
    pub fn text(&self, value: &Value) -> Result<Vec<u8>> {
        self.text_in_units(value, 1)
    }

    /// Likewise, where each character takes `width` bytes.
    pub fn text_in_units(&self, value: &Value, width: usize) -> Result<Vec<u8>> {
        if fortran::is_string(&value.ty) {
            value.missing().map_or(Ok(()), Err)?;
            ensure!(value.ty.size().is_some(), fortran::UNKNOWN_LENGTH);
            return self.bytes(value);
        }
        if let Some(super::Container::String(characters)) = self.container(value)? {
            return self.bytes(&characters);
        }
        if types::as_array(&value.ty).is_some_and(|array| array.count().unwrap_or(0) > 0) {
            let bytes = self.bytes(value)?;
            let units = bytes.chunks_exact(width).take_while(|unit| unit.iter().any(|&byte| byte != 0));
            return Ok(units.flatten().copied().collect());
        }
        match self.c_string(self.as_address(value)?, width, LARGEST_RECORD as usize) {
            (_, StringEnd::Unreadable(address)) => bail!("Cannot access memory at address {address}"),
            (text, _) => Ok(text),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringEnd {
    Zero,
    Limit,
    Unreadable(Address),
}
