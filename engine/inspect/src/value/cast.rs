//! Conversions between types, by a cast or by assignment.

use anyhow::{Result, bail, ensure};
use wavebreak_api::{Address, Space};
use wavebreak_symbols::{Array, Member, Pointer, Type, TypeKind};

use super::float::Real;
use super::types::{self, Scalar};
use super::{NOT_A_NUMBER, Number, Shape, Target, Value};

impl Target<'_> {
    /// A C cast. A pointer keeps its address space, unless `ty` names another.
    pub fn cast(&self, value: &Value, ty: &Type) -> Result<Value> {
        match ty.stripped().kind() {
            TypeKind::Void => Ok(Value::void()),
            TypeKind::Pointer(_) if types::as_reference(ty).is_some() => self.cast_to_reference(value, ty),
            TypeKind::Pointer(pointer) => {
                let source = self.decayed(value.clone())?;
                self.reinterpret_pointer(&self.moved_to_class(source, &pointer.target)?, ty, pointer)
            }
            _ if types::is_bool(ty) => Ok(Value::of_bits(ty.clone(), self.is_true(value)?.into())),
            _ => self.cast_to_value(value, ty),
        }
    }

    /// `reinterpret_cast`.
    pub fn reinterpret(&self, value: &Value, ty: &Type) -> Result<Value> {
        match (types::as_pointer(ty), types::as_reference(ty)) {
            (Some(pointer), _) => self.reinterpret_pointer(&self.decayed(value.clone())?, ty, pointer),
            (_, Some(reference)) => Ok(value.retyped(reference.target.clone())),
            _ => self.cast(value, ty),
        }
    }

    /// `dynamic_cast`.
    pub fn cast_dynamically(&self, value: &Value, ty: &Type) -> Result<Value> {
        let TypeKind::Pointer(pointer) = ty.stripped().kind() else {
            bail!("Argument to dynamic_cast must be a pointer or reference type")
        };
        let null = Value::of_bits(ty.clone(), 0);
        let object = match types::as_pointer(ty) {
            Some(_) if self.is_null(value)? => return Ok(null),
            Some(_) => self.dereference(value)?,
            None => value.clone(),
        };
        let whole = self.most_derived(&object).unwrap_or(object);
        let found =
            if types::is_void(&pointer.target) { Some(whole) } else { self.upcast(&whole, &pointer.target) };
        match (found, types::as_pointer(ty)) {
            (Some(found), Some(_)) => self.reinterpret_pointer(&found.address_of()?, ty, pointer),
            (Some(found), None) => self.cast_to_reference(&found, ty),
            (None, Some(_)) => Ok(null),
            (None, None) => bail!("dynamic_cast failed"),
        }
    }

    /// The value as it would be stored in a variable of type `ty`.
    pub fn assigned(&self, value: &Value, ty: &Type) -> Result<Value> {
        match (ty.stripped().kind(), types::as_array(&value.ty)) {
            (TypeKind::Pointer(pointer @ Pointer { space: None, .. }), _) => {
                let space = Some(self.default_space());
                let stored = Type::unnamed(TypeKind::Pointer(Pointer { space, ..pointer.clone() }));
                Ok(self.cast(value, &stored)?.retyped(ty.clone()))
            }
            (TypeKind::String { .. }, _) => self.assigned_string(value, ty),
            (TypeKind::Array(array), None) if array.is_column_major => self.broadcast(value, ty),
            (_, Some(source)) if let Some((element, count)) = self.elements_of(ty) => {
                self.assigned_elements(value, source, ty, &element, count)
            }
            (TypeKind::Struct(description), Some(source))
                if description.bases.is_empty()
                    && source.count() == Some(description.members.len() as u64) =>
            {
                self.assigned_members(value, source, ty, &description.members)
            }
            (TypeKind::Struct(_), _) if Scalar::of(ty).is_none() => match self.upcast(value, ty) {
                Some(base) => Ok(base.retyped(ty.clone())),
                None => bail!("Invalid cast."),
            },
            _ => self.cast(value, ty),
        }
    }

    /// `value` is the array that `source` describes, and `ty` has `count` of `element`.
    fn assigned_elements(
        &self,
        value: &Value,
        source: &Array,
        ty: &Type,
        element: &Type,
        count: u64,
    ) -> Result<Value> {
        let given = source.count().unwrap_or(0);
        let is_string = types::encoding(element).is_some();
        ensure!(given <= count, "Too many array elements");
        ensure!(given == count || is_string, "Too few array elements: `{}' has {count}.", self.type_name(ty));
        let mut bytes = Vec::new();
        for index in 0..given {
            bytes.extend(self.assigned_bytes(&self.element(value, source, index.into())?, element)?);
        }
        bytes.resize(self.copied_size(ty)?, 0);
        let packed = Shape::scattered(ty).map(|shape| shape.packed().to_type());
        Ok(Value::of_bytes(packed.unwrap_or_else(|| ty.clone()), &bytes))
    }

    /// `{a, b}`, with an element for each member of `ty`.
    fn assigned_members(
        &self,
        value: &Value,
        source: &Array,
        ty: &Type,
        members: &[Member],
    ) -> Result<Value> {
        let mut bytes = vec![0; self.copied_size(ty)?];
        for (index, member) in (0..).zip(members) {
            let given = self.assigned_bytes(&self.element(value, source, index)?, &member.ty)?;
            let place =
                bytes.get_mut(member.bit_offset as usize / 8..).and_then(|rest| rest.get_mut(..given.len()));
            let (Some(place), None) = (place, member.bit_size) else { bail!("Invalid cast.") };
            place.copy_from_slice(&given);
        }
        Ok(Value::of_bytes(ty.clone(), &bytes))
    }

    pub(super) fn assigned_bytes(&self, value: &Value, ty: &Type) -> Result<Vec<u8>> {
        self.bytes(&self.assigned(value, ty)?)
    }

    /// The element type and count of an array, or of a struct that holds nothing else, as `float4` does.
    fn elements_of(&self, ty: &Type) -> Option<(Type, u64)> {
        match types::as_array(ty) {
            Some(array) => Some((array.element.clone(), array.count()?)),
            None => self.vector_layout(ty),
        }
    }

    fn cast_to_value(&self, value: &Value, ty: &Type) -> Result<Value> {
        if let Some(scalar) = Scalar::of(ty) {
            let is_vector = types::as_vector(&value.ty).is_some();
            let source = match types::complex_part(&value.ty) {
                Some(part) => value.part(part, 0),
                None if is_vector => value.clone(),
                None => self.decayed(value.clone())?,
            };
            match (scalar, self.number(&source)?) {
                (Scalar::Float(_), Some(number)) => return Ok(Value::of_real(ty.clone(), number.to_real())),
                (_, Some(number)) => return Ok(Value::of_bits(ty.clone(), number.to_integer() as u128)),
                (_, None) => {}
            }
        }
        if let Some(part) = types::complex_part(ty) {
            return self
                .complex_value(&part, self.complex(value)?)
                .map(|complex| complex.retyped(ty.clone()));
        }
        if let Some(array) = types::as_array(ty).filter(|array| array.count().is_none()) {
            let count = self.size_of(&value.ty)? / self.size_of(&array.element)?.max(1);
            return Ok(value.retyped(array.element.array_of(count)));
        }
        match self.upcast(value, ty).or_else(|| self.downcast(value, ty)) {
            Some(object) => Ok(object.retyped(ty.clone())),
            None if self.size_of(ty)? == self.size_of(&value.ty)? => Ok(value.retyped(ty.clone())),
            None => match value.address() {
                Some(address) => Ok(Value::in_memory(ty.clone(), address)),
                None => bail!("Invalid cast."),
            },
        }
    }

    fn cast_to_reference(&self, value: &Value, ty: &Type) -> Result<Value> {
        let Some(reference) = types::as_reference(ty) else { bail!("Invalid cast.") };
        let pointer = self.moved_to_class(value.address_of()?, &reference.target)?;
        self.reinterpret_pointer(&pointer, ty, reference)
    }

    fn reinterpret_pointer(&self, source: &Value, ty: &Type, pointer: &Pointer) -> Result<Value> {
        let Some(from) = types::as_pointer(&source.ty) else {
            let Some(Number::Integer { value, .. }) = self.number(source)? else { bail!("Invalid cast.") };
            return Ok(Value::of_bits(ty.clone(), value as u128));
        };
        match (pointer.space, from.space) {
            _ if source.synthetic_target().is_some() => Ok(source.retyped(ty.clone())),
            (Some(space), _) => Ok(Value::of_bits(ty.clone(), self.offset_in(space, source)?.into())),
            (None, None | Some(Space::Global | Space::Generic)) => {
                Ok(Value::of_bits(ty.clone(), self.bits(source)?))
            }
            (None, space) => {
                let kept = Type::unnamed(TypeKind::Pointer(Pointer { space, ..pointer.clone() }));
                Ok(Value::of_bits(kept, self.bits(source)?))
            }
        }
    }

    /// A pointer to a class, moved to its base or derived class `class`; anything else as it is.
    fn moved_to_class(&self, pointer: Value, class: &Type) -> Result<Value> {
        let from_class = types::as_pointer(&pointer.ty).and_then(|from| types::as_struct(&from.target));
        if from_class.is_none() || types::as_struct(class).is_none() || self.is_null(&pointer)? {
            return Ok(pointer);
        }
        let object = self.dereference(&pointer)?;
        match self.upcast(&object, class).or_else(|| self.downcast(&object, class)) {
            Some(moved) if moved.address().is_some() => moved.address_of(),
            _ => Ok(pointer),
        }
    }

    fn downcast(&self, object: &Value, derived: &Type) -> Option<Value> {
        types::as_struct(&object.ty).and(types::as_struct(derived))?;
        if let Some(found) = self.most_derived(object).and_then(|whole| self.upcast(&whole, derived)) {
            return Some(found);
        }
        let offset = self
            .upcast(&Value::in_memory(derived.clone(), Address::default()), &object.ty)?
            .address()?
            .offset;
        Some(Value::in_memory(derived.clone(), object.address()?.plus(offset.wrapping_neg())))
    }

    /// The real and imaginary parts of any number.
    pub fn complex(&self, value: &Value) -> Result<[Real; 2]> {
        let real = |part: &Value| match self.number(part)? {
            Some(number) => Ok(number.to_real()),
            None => bail!(NOT_A_NUMBER),
        };
        match types::complex_part(&value.ty) {
            Some(part) => Ok([
                real(&value.part(part.clone(), 0))?,
                real(&value.part(part.clone(), self.size_of(&part)?))?,
            ]),
            None => Ok([real(value)?, Real::Narrow(0.0)]),
        }
    }

    pub fn complex_value(&self, part: &Type, parts: [Real; 2]) -> Result<Value> {
        let halves = self.array_from(&parts.map(|real| Value::of_real(part.clone(), real)))?;
        Ok(halves.retyped(types::complex_of(part)))
    }
}
