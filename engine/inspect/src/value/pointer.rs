//! Pointers and references, and the address spaces that they point into.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use wavebreak_api::{Address, Space};
use wavebreak_symbols::location::amdgpu::END_OF_USER_MEMORY;
use wavebreak_symbols::location::{Location, Storage, Unavailable};
use wavebreak_symbols::{Pointer, Type, TypeKind};

use super::types::{self, BUILTIN, Scalar};
use super::{Contents, Home, Target, Value};

/// Zero is a good address in the narrow spaces.
fn null(space: Space) -> u64 {
    match space {
        Space::Global | Space::Generic => 0,
        Space::Local | Space::PrivateLane | Space::PrivateWave => u32::MAX.into(),
    }
}

impl Value {
    pub fn pointer(target: &Type, address: Address) -> Value {
        let space = Some(address.space).filter(|space| *space != Space::Global);
        Value::of_bits(target.pointer_to(space), address.offset.into())
    }

    /// Where a pointer that was optimised away would point.
    pub fn synthetic_target(&self) -> Option<Location> {
        let Contents::At(location) = &self.contents else { return None };
        let target = |storage: &Storage| match storage {
            Storage::ImplicitPointer(target) => Some(Location::clone(target)),
            _ => None,
        };
        match &location.storage {
            Storage::Composite(_) => target(&location.narrowed(self.width()).storage),
            storage => target(storage),
        }
    }

    pub fn address_of(&self) -> Result<Value> {
        if let Some(address) = self.address() {
            return Ok(Value::pointer(&self.ty, address));
        }
        match (self.missing(), &self.home, self.location().storage) {
            (Some(reason), ..) => Err(reason.into()),
            (_, Home::Program, Storage::Register(_)) => {
                bail!("Address requested for a value which is in a register.")
            }
            _ => bail!("Attempt to take address of value not located in memory."),
        }
    }
}

impl Target<'_> {
    /// The space of a pointer whose type names none.
    pub fn default_space(&self) -> Space {
        if self.lane.is_some() { Space::Generic } else { Space::Global }
    }

    /// Where a pointer or a reference points.
    pub fn pointed_address(&self, value: &Value) -> Result<Address> {
        let declared = match value.ty.stripped().kind() {
            TypeKind::Pointer(pointer) => pointer.space,
            _ => None,
        };
        let offset = self.integer_or_reference(value)?;
        Ok(match declared.unwrap_or(self.default_space()) {
            Space::Generic if offset < END_OF_USER_MEMORY => Address::global(offset),
            space => Address { space, offset },
        })
    }

    fn integer_or_reference(&self, value: &Value) -> Result<u64> {
        match value.ty.stripped().kind() {
            TypeKind::Pointer(_) => Ok(self.bits(value)? as u64),
            _ => Ok(self.integer(value)? as u64),
        }
    }

    pub fn is_null(&self, pointer: &Value) -> Result<bool> {
        if pointer.synthetic_target().is_some() {
            return Ok(false);
        }
        self.pointed_address(pointer).map(|address| address.offset == null(address.space))
    }

    /// The address that any value stands for, as `x` takes it.
    pub fn as_address(&self, value: &Value) -> Result<Address> {
        self.pointed_address(&self.decayed(value.clone())?)
    }

    /// An array or a function as a pointer to its start; anything else as it is.
    pub fn decayed(&self, value: Value) -> Result<Value> {
        match value.ty.stripped().kind() {
            TypeKind::Array(array) if self.types_only => {
                Ok(Value::pointer(&array.element, Address::default()))
            }
            TypeKind::Array(array) => value.part(array.element.clone(), 0).address_of(),
            TypeKind::Function(_) => value.address_of(),
            _ => Ok(value),
        }
    }

    /// What a reference refers to; anything else as it is.
    pub fn referent(&self, value: Value) -> Result<Value> {
        match types::as_reference(&value.ty) {
            Some(reference) => self.follow(&value, &reference.target),
            None => Ok(value),
        }
    }

    pub fn dereference(&self, value: &Value) -> Result<Value> {
        match value.ty.stripped().kind() {
            TypeKind::Pointer(pointer) if types::is_void(&pointer.target) => {
                bail!("Attempt to dereference a generic pointer.")
            }
            TypeKind::Pointer(pointer) => self.follow(value, &pointer.target),
            TypeKind::Array(array) => Ok(value.part(array.element.clone(), 0)),
            TypeKind::Function(_) => Ok(value.clone()),
            // As in gdb, a number points to an int.
            _ if matches!(Scalar::of(&value.ty), Some(Scalar::Integer { .. })) => {
                self.follow(value, &BUILTIN.int)
            }
            _ => match self.container(value)? {
                Some(container) => container.held(self),
                None => bail!("Attempt to take contents of a non-pointer value."),
            },
        }
    }

    fn follow(&self, pointer: &Value, target: &Type) -> Result<Value> {
        if let Some(location) = pointer.synthetic_target() {
            return Ok(Value::at(target.clone(), location));
        }
        match self.pointed_address(pointer) {
            Ok(address) => Ok(Value::in_memory(target.clone(), address)),
            Err(error) if types::as_reference(&pointer.ty).is_some() => {
                Ok(Value::unavailable(target.clone(), error.downcast::<Unavailable>()?))
            }
            Err(error) => Err(error),
        }
    }

    /// `pointer + count`.
    pub fn advanced(&self, value: &Value, pointer: &Pointer, count: i128) -> Result<Value> {
        let distance = (count as u64).wrapping_mul(self.size_of(&pointer.target)?);
        if let Some(location) = value.synthetic_target() {
            let moved = Storage::ImplicitPointer(Arc::new(location.plus(distance)));
            return Ok(Value { home: Home::Nowhere, ..Value::at(value.ty.clone(), moved.into()) });
        }
        Ok(Value::of_bits(value.ty.clone(), self.bits(value)?.wrapping_add(distance.into())))
    }

    /// The offset that a pointer into `space` needs in order to point where `pointer` does.
    pub fn offset_in(&self, space: Space, pointer: &Value) -> Result<u64> {
        let address = self.pointed_address(pointer)?;
        if address.offset == null(address.space) {
            return Ok(null(space));
        }
        if address.space == space
            || (address.space, space) == (Space::Global, Space::Generic)
            || self.types_only
        {
            return Ok(address.offset);
        }
        let unrelated = || {
            let (from, to) = (address.space.name(), space.name());
            anyhow!("Cannot convert a pointer from address space {from} to address space {to}.")
        };
        if address.space != Space::Generic && space != Space::Generic {
            return Err(unrelated());
        }
        self.machine
            .convert_address(address, self.lane, space)
            .map(|address| address.offset)
            .map_err(|_| unrelated())
    }

    /// Two pointers as offsets into one space, so that they can be compared.
    pub fn comparable(&self, left: &Value, right: &Value) -> Result<(u64, u64)> {
        let (first, second) = (self.pointed_address(left)?, self.pointed_address(right)?);
        if first.space == second.space {
            return Ok((first.offset, second.offset));
        }
        Ok((self.offset_in(Space::Generic, left)?, self.offset_in(Space::Generic, right)?))
    }
}
